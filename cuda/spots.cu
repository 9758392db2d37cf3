/* Marks the strong pixels, by any of the four algorithms. */
#include "backend.cuh"
#include "windows.cuh"

namespace jf
{
namespace
{

constexpr int32_t any_count = -JF_MAX_COUNTS;

/* jf_window_moments for a window of known size, with a whole row's reads in flight at once. */
template <int reach, typename Pixel>
__device__ jf_moments sum_window(const jf_image &image, const uint32_t *left_out, uint32_t x,
                                 uint32_t y)
{
    const int32_t left = static_cast<int32_t>(x) - reach;
    const jf_box box = jf_box_around(image.width, image.height, x, y, reach);
    const uint32_t inside = ((2U << (box.right - box.left)) - 1)
                            << (static_cast<int32_t>(box.left) - left);
    jf_moments moments = {0, 0, 0};
    for (uint32_t row = box.top; row <= box.bottom; row++) {
        const Pixel *pixels = static_cast<const Pixel *>(image.pixels) + row * image.width;
        prefetch_near(pixels + box.left), prefetch_near(pixels + box.right),
            prefetch_near(image.mask + row * image.pitch + x / 32);
    }
#pragma unroll 2
    for (uint32_t row = box.top; row <= box.bottom; row++) {
        const Pixel *pixels = static_cast<const Pixel *>(image.pixels) + row * image.width + left;
        uint32_t words[2 * reach + 1];
#pragma unroll
        for (int i = 0; i <= 2 * reach; i++)
            words[i] = inside >> i & 1 ? __ldg(pixels + i) : 0;
        const uint32_t counted = inside & ~bits_from(image.mask, image.pitch, left, row) &
                                 ~(left_out ? bits_from(left_out, image.pitch, left, row) : 0);
#pragma unroll
        for (int i = 0; i <= 2 * reach; i++)
            if (counted >> i & 1 && jf_word_is_valid(&image, words[i]))
                jf_moments_add(&moments, static_cast<int32_t>(words[i]));
    }
    return moments;
}

template <int reach>
__device__ jf_moments sum_window(const jf_image &image, const uint32_t *left_out, uint32_t x,
                                 uint32_t y)
{
    return image.wide ? sum_window<reach, uint32_t>(image, left_out, x, y)
                      : sum_window<reach, uint16_t>(image, left_out, x, y);
}

enum class sieve_test { dispersed, dispersion, core, above_surroundings, resolution };

template <sieve_test test>
__device__ bool keeps(const jf_spot_plan &plan, const jf_image &image, const uint32_t *from,
                      uint32_t x, uint32_t y)
{
    if (test == sieve_test::resolution)
        return jf_in_resolution_range(&plan, x, y);
    if (test == sieve_test::core)
        return jf_is_core(&plan, &image, from, x, y);
    const int32_t value = jf_image_value(&image, x, y);
    if (test == sieve_test::above_surroundings)
        return jf_is_above_surroundings(&plan.settings, value,
                                        plan.half == JF_SCREEN_HALF
                                            ? sum_window<JF_SCREEN_HALF + 2>(image, from, x, y)
                                            : jf_window_moments(&image, from, x, y, plan.half + 2));
    const jf_moments window = sum_window<JF_SCREEN_HALF>(image, nullptr, x, y);
    return jf_is_valid(value) &&
           jf_passes(&plan, test == sieve_test::dispersed ? JF_TEST_DISPERSED : JF_TEST_DISPERSION,
                     value, false, window);
}

constexpr uint32_t sieve_threads = 256, sieve_blocks_a_processor = 4, words_a_thread = 5,
                   queue_length = 2048;

/* Where one of this block's words lies in a bitmap. The blocks take turns, a warp's words at a
 * time, so that each gets its share of the spots. */
__device__ uint32_t place_of(uint32_t own_word)
{
    return (own_word / warp_threads * gridDim.x + blockIdx.x) * warp_threads +
           own_word % warp_threads;
}

/* Tests the few pixels that a bitmap marks. A block queues the unmasked pixels of its words, as
 * many at a time as fit, and tests one pixel a thread. */
template <sieve_test test>
__global__ void __launch_bounds__(sieve_threads, sieve_blocks_a_processor)
    sieve_pixels(const __grid_constant__ jf_spot_plan plan, const __grid_constant__ jf_image image,
                 const uint32_t *from, uint32_t *to, jf_counts *counts)
{
    await_last_kernel();
    __shared__ uint16_t queue[queue_length];
    __shared__ uint32_t kept[sieve_threads * words_a_thread];
    const uint32_t word_count = image.pitch * image.height;
    uint32_t words[words_a_thread], count = 0;
#pragma unroll
    for (uint32_t i = 0; i < words_a_thread; i++) {
        const uint32_t place = place_of(i * sieve_threads + threadIdx.x);
        words[i] = place < word_count ? from[place] & ~image.mask[place] : 0;
        kept[i * sieve_threads + threadIdx.x] = 0;
    }
#pragma unroll
    for (const uint32_t word : words)
        count += count_bits(word);
    scanned queued = block_scan(count);
    if ((test == sieve_test::dispersed || test == sieve_test::dispersion) && threadIdx.x == 0)
        atomicAdd(&counts->screened, queued.total);
    for (uint32_t done = 0; done < queued.total; done += queue_length) {
#pragma unroll
        for (uint32_t i = 0; i < words_a_thread; i++)
            for (; words[i] && queued.before < done + queue_length; words[i] &= words[i] - 1)
                queue[queued.before++ - done] = static_cast<uint16_t>(
                    (i * sieve_threads + threadIdx.x) * 32 + lowest_bit(words[i]));
        __syncthreads();
        for (uint32_t i = threadIdx.x; i < min(queued.total - done, queue_length);
             i += sieve_threads) {
            const uint32_t place = place_of(queue[i] / 32), bit = queue[i] % 32;
            if (keeps<test>(plan, image, from, place % image.pitch * 32 + bit, place / image.pitch))
                atomicOr(&kept[queue[i] / 32], 1U << bit);
        }
        __syncthreads();
    }
    for (uint32_t i = threadIdx.x; i < sieve_threads * words_a_thread && place_of(i) < word_count;
         i += sieve_threads)
        to[place_of(i)] = kept[i];
}

template <sieve_test test>
bool sieve(slot &own, const jf_spot_plan &plan, const jf_image &image, const uint32_t *from,
           uint32_t *to, jf_error *error)
{
    const size_t words = size_t{image.pitch} * image.height;
    const uint32_t to_fill_device =
        JF_MIN(sieve_blocks_a_processor * own.owner->processors, divide_up(words, warp_threads));
    const uint32_t blocks =
        JF_MAX(divide_up(words, sieve_threads * words_a_thread), to_fill_device);
    return launch_chained(sieve_pixels<test>, blocks, sieve_threads, own, error, plan, image, from,
                          to, own.counts);
}

bool mark_by_box(slot &own, const jf_spot_plan &plan, const jf_image &image, jf_error *error)
{
    const int32_t floor = plan.settings.photon_floor;
    const window_pass first = {JF_TEST_BOX,      floor,  nullptr, nullptr, false,
                               own.marked.get(), nullptr};
    const window_pass second = {JF_TEST_BOX, floor,      own.marked.get(), own.strong,
                                true,        own.strong, nullptr};
    return mark_candidates(own, plan, image, error) &&
           (own.room.dense ? test_windows(own, plan, image, first, error) &&
                                 test_windows(own, plan, image, second, error)
                           : test_tiles(own, plan, image, error));
}

template <sieve_test test>
bool mark_by_dispersion(slot &own, const jf_spot_plan &plan, const jf_image &image, jf_error *error)
{
    if (plan.half == JF_SCREEN_HALF && !own.room.dense)
        return screen_dispersion(own, plan, image, error) &&
               sieve<test>(own, plan, image, own.strong, own.strong, error);
    const window_pass pass = {test == sieve_test::dispersed ? JF_TEST_DISPERSED
                                                            : JF_TEST_DISPERSION,
                              any_count,
                              nullptr,
                              nullptr,
                              false,
                              own.strong,
                              &own.counts->saturated};
    return test_windows(own, plan, image, pass, error);
}

bool mark(slot &own, const jf_spot_plan &plan, const jf_image &image, jf_error *error)
{
    if (plan.settings.algorithm == JF_ADAPTIVE)
        return mark_adaptively(own, plan, image, error);
    if (plan.settings.algorithm == JF_LOCAL_BOX)
        return mark_by_box(own, plan, image, error);
    if (plan.settings.algorithm == JF_DISPERSION)
        return mark_by_dispersion<sieve_test::dispersion>(own, plan, image, error);
    return mark_by_dispersion<sieve_test::dispersed>(own, plan, image, error) &&
           sieve<sieve_test::core>(own, plan, image, own.strong, own.marked.get(), error) &&
           sieve<sieve_test::above_surroundings>(own, plan, image, own.marked.get(), own.strong,
                                                 error);
}

} // namespace

bool threshold(slot &own, const jf_spot_plan &plan, const jf_image &image, jf_error *error)
{
    return own.marked.reserve(size_t{image.pitch} * image.height, error) &&
           mark(own, plan, image, error) &&
           (!plan.limits_resolution ||
            sieve<sieve_test::resolution>(own, plan, image, own.strong, own.strong, error));
}

} // namespace jf
