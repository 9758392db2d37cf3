/* Puts a map's mask and rings on a device. */
#include <cstdlib>

#include "rings.cuh"

namespace jf
{
namespace
{

/* One warp for each cell. */
__global__ void drop_masked(const uint32_t *all_pixels, const uint32_t *all_starts,
                            const uint32_t *mask, uint32_t width, const uint32_t *cell_start,
                            uint32_t *order, uint32_t *cell_count)
{
    const uint32_t cell = thread_in_grid() / warp_threads, end = all_starts[cell + 1];
    uint32_t count = 0;
    for (uint32_t first = all_starts[cell]; first < end; first += warp_threads) {
        const uint32_t index = all_pixels[min(first + lane_number(), end - 1)];
        const bool kept = first + lane_number() < end &&
                          !jf_bit(mask, jf_bitmap_pitch(width), index % width, index / width);
        const uint32_t keeping = __ballot_sync(whole_warp, kept);
        if (kept)
            order[cell_start[cell] + count + count_bits(keeping & ((1U << lane_number()) - 1))] =
                index;
        count += count_bits(keeping);
    }
    if (lane_number() == 0)
        cell_count[cell] = count;
}

bool load_rings(device_map &loaded, const jf_rings &rings, jf_error *error)
{
    const size_t cells = rings.count * JF_SECTORS;
    auto *starts = static_cast<uint32_t *>(jf_allocate(cells + 1, sizeof(uint32_t), error));
    if (!starts)
        return false;
    for (size_t cell = 0; cell < cells; cell++)
        starts[cell + 1] =
            starts[cell] +
            divide_up(rings.cell_start[cell + 1] - rings.cell_start[cell], cell_alignment) *
                cell_alignment;
    loaded.ring_count = rings.count;
    loaded.longest_ring =
        divide_up(rings.longest, cell_alignment) * cell_alignment + JF_SECTORS * cell_alignment;
    loaded.places = starts[cells];
    const bool ok = loaded.all_pixels.assign(rings.order, rings.cell_start[cells], error) &&
                    loaded.all_starts.assign(rings.cell_start, cells + 1, error) &&
                    loaded.cell_start.assign(starts, cells + 1, error) &&
                    loaded.order.reserve(loaded.places, error) &&
                    loaded.cell_count.reserve(cells, error);
    free(starts);
    return ok;
}

} // namespace

bool load_map(device_map &loaded, const jf_pixel_map &map, bool same_rings, jf_error *error)
{
    loaded.window = map.window;
    loaded.pitch = map.mask->pitch;
    if (!loaded.mask.assign(map.mask->words, size_t{map.mask->pitch} * map.mask->height, error))
        return false;
    if (!map.rings)
        return true;
    if (!same_rings && !load_rings(loaded, *map.rings, error))
        return false;
    drop_masked<<<loaded.ring_count, ring_threads>>>(
        loaded.all_pixels.get(), loaded.all_starts.get(), loaded.mask.get(), map.window.width,
        loaded.cell_start.get(), loaded.order.get(), loaded.cell_count.get());
    return JF_LAUNCHED() && JF_CUDA(cudaStreamSynchronize(nullptr));
}

ring_table table_of(const device &owner, jf_map_role role)
{
    const device_map &map = owner.maps[role];
    return {map.order.get(), map.cell_start.get(), map.cell_count.get(),
            JF_MIN(map.longest_ring, static_cast<uint32_t>(owner.ring_cache_bytes))};
}

} // namespace jf
