/* Puts a view's mask and rings on a device. */
#include "rings.cuh"

namespace jf
{
namespace
{

/* One warp for each cell. */
__global__ void drop_masked(const uint32_t *all_pixels, const uint32_t *cell_start,
                            const uint32_t *mask, uint32_t width, uint32_t *order,
                            uint32_t *cell_count)
{
    const uint32_t cell = thread_in_grid() / warp_threads, start = cell_start[cell],
                   end = cell_start[cell + 1];
    uint32_t count = 0;
    for (uint32_t first = start; first < end; first += warp_threads) {
        const uint32_t index = all_pixels[min(first + lane_number(), end - 1)];
        const bool kept = first + lane_number() < end &&
                          !jf_bit(mask, jf_bitmap_pitch(width), index % width, index / width);
        const uint32_t keeping = __ballot_sync(whole_warp, kept);
        if (kept)
            order[start + count + count_bits(keeping & ((1U << lane_number()) - 1))] = index;
        count += count_bits(keeping);
    }
    if (lane_number() == 0)
        cell_count[cell] = count;
}

} // namespace

bool load_view(device_view &loaded, const jf_view &view, bool same_rings, jf_error *error)
{
    loaded.window = view.window;
    loaded.pitch = view.mask->pitch;
    if (!loaded.mask.assign(view.mask->words, size_t{view.mask->pitch} * view.mask->height, error))
        return false;
    if (!view.rings)
        return true;
    const size_t pixels = size_t{view.window.width} * view.window.height,
                 cells = view.rings->count * JF_SECTORS;
    loaded.ring_count = view.rings->count;
    loaded.longest_ring = view.rings->longest;
    if (!same_rings &&
        !(loaded.all_pixels.assign(view.rings->order, pixels, error) &&
          loaded.cell_start.assign(view.rings->cell_start, cells + 1, error) &&
          loaded.order.reserve(pixels, error) && loaded.cell_count.reserve(cells, error)))
        return false;
    drop_masked<<<loaded.ring_count, ring_threads>>>(
        loaded.all_pixels.get(), loaded.cell_start.get(), loaded.mask.get(), view.window.width,
        loaded.order.get(), loaded.cell_count.get());
    return JF_LAUNCHED() && JF_CUDA(cudaStreamSynchronize(nullptr));
}

ring_table table_of(const device &owner, jf_view_role role)
{
    const device_view &view = owner.views[role];
    return {view.order.get(), view.cell_start.get(), view.cell_count.get(),
            JF_MIN(view.longest_ring,
                   static_cast<uint32_t>(owner.ring_cache_bytes / sizeof(uint16_t)))};
}

} // namespace jf
