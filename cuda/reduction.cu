/* Reduces a frame for the preview. */
#include "backend.cuh"
#include "threads.cuh"

namespace jf
{
namespace
{

constexpr uint32_t block_threads = 128;

/* A thread is a block of pixels. Neighbours read neighbouring runs of a row, so a warp uses all of
 * each cache line. */
__global__ void reduce_blocks(const jf_image image, const jf_reduction plan, jf_block *blocks)
{
    const uint32_t place = thread_in_grid();
    if (place >= plan.columns * plan.rows)
        return;
    const uint32_t left = place % plan.columns * plan.binning,
                   top = place / plan.columns * plan.binning;
    const uint32_t right = JF_MIN(left + plan.binning, image.width);
    const uint32_t bottom = JF_MIN(top + plan.binning, image.height);
    jf_block block = jf_empty_block();
    for (uint32_t y = top; y < bottom; y++)
        for (uint32_t x = left; x < right; x++) {
            const int32_t value = jf_image_value(&image, x, y);
            jf_widen_block(&block, value, value);
        }
    blocks[place] = block;
}

} // namespace

bool reduce(slot &own, const jf_image &image, jf_reduction plan, jf_error *error)
{
    const uint32_t count = plan.columns * plan.rows;
    if (!own.blocks.reserve(count, error))
        return false;
    reduce_blocks<<<divide_up(count, block_threads), block_threads, 0, own.work>>>(
        image, plan, own.blocks.get());
    return JF_LAUNCHED() && own.blocks_out.fetch(own.blocks.get(), count, own.work, error);
}

} // namespace jf
