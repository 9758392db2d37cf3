/* Marks the pixels that reach LocalBox's floor, and lists the tiles
 * that hold any. Saturated pixels are among them, and are counted here. */
#include "backend.cuh"
#include "octets.cuh"

namespace jf
{
namespace
{

struct marks {
    uint32_t *candidates, *tile_flags, *tiles;
    jf_counts *counts;

    __device__ void list_tile(const jf_image &image, uint32_t x, uint32_t y) const
    {
        const uint32_t tile = y / tile_side * image.pitch + x / tile_side;
        if (atomicExch(&tile_flags[tile], 1) == 0)
            tiles[atomicAdd(&counts->tiles, 1)] = tile;
    }
};

constexpr int rows_a_thread = 4;
constexpr uint32_t floor_threads = 128;

/* A thread takes eight columns of a few rows. */
template <typename Pixel>
__global__ void __launch_bounds__(floor_threads)
    mark_above_floor(const __grid_constant__ jf_image image, int32_t floor, marks out)
{
    const uint32_t across = image.pitch * 32 / octet_pixels;
    const uint32_t x = thread_in_grid() % across * octet_pixels,
                   top = thread_in_grid() / across * rows_a_thread;
    const column_reader<Pixel> reader(image, static_cast<int32_t>(x), JF_MAX_COUNTS);
    stored_octet<Pixel> rows[rows_a_thread];
    uint32_t any = 0, saturated = 0;
#pragma unroll
    for (int row = 0; row < rows_a_thread; row++)
        rows[row] = reader.fetch(static_cast<int32_t>(top) + row);
#pragma unroll
    for (int row = 0; row < rows_a_thread; row++) {
        const octet eight = reader.decode(rows[row]);
        const uint32_t marked = eight.at_least(floor) | eight.saturated;
        if (marked)
            reader.write_bits(out.candidates, static_cast<int32_t>(top) + row, marked);
        any |= marked;
        saturated += count_bits(eight.saturated);
    }
    if (any)
        out.list_tile(image, x, top);
    if (saturated)
        atomicAdd(&out.counts->saturated, saturated);
}

} // namespace

bool mark_candidates(slot &own, const jf_spot_plan &plan, const jf_image &image, jf_error *error)
{
    if (!own.tiles.reserve(tile_count(image.width, image.height), error))
        return false;
    const marks out = {own.strong, own.tile_flags, own.tiles.get(), own.counts};
    const size_t threads =
        size_t{image.pitch} * 32 / octet_pixels * divide_up(image.height, rows_a_thread);
    const auto kernel = image.wide ? mark_above_floor<uint32_t> : mark_above_floor<uint16_t>;
    kernel<<<divide_up(threads, floor_threads), floor_threads, 0, own.work>>>(
        image, plan.settings.photon_floor, out);
    return JF_LAUNCHED();
}

} // namespace jf
