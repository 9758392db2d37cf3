/* Marks the strong pixels, by any of the four algorithms. */
#include "rings.cuh"

namespace jf
{
namespace
{

constexpr int32_t any_count = -JF_MAX_COUNTS;

/* ---- Adaptive's ring thresholds ---- */

/* Squares are split at bit 32, so that their sums cannot overflow. */
struct ring_sums {
    uint64_t count = 0, sum = 0, low_squares = 0, high_squares = 0;

    __device__ void add(int32_t value)
    {
        const auto square = static_cast<uint64_t>(int64_t{value} * value);
        count++;
        sum += static_cast<uint64_t>(int64_t{value});
        low_squares += static_cast<uint32_t>(square);
        high_squares += square >> 32;
    }
};

__device__ jf_ring_moments sum_over_block(const ring_sums &own)
{
    __shared__ uint64_t of_warp[4][JF_SECTORS];
    uint64_t sums[4] = {own.count, own.sum, own.low_squares, own.high_squares};
    __syncthreads();
    for (int i = 0; i < 4; i++) {
        sums[i] = warp_sum(sums[i]);
        if (lane_number() == 0)
            of_warp[i][warp_number()] = sums[i];
    }
    __syncthreads();
    for (int i = 0; i < 4; i++)
        sums[i] = warp_sum(lane_number() < JF_SECTORS ? of_warp[i][lane_number()] : 0);
    return {(jf_uint128{sums[3]} << 32) + sums[2], static_cast<int64_t>(sums[1]),
            static_cast<int64_t>(sums[0])};
}

/* Few pixels are clipped, so each round takes their sums away from the whole ring's. */
__device__ int32_t ring_threshold(const jf_spot_settings &settings, const cell_pixels &pixels)
{
    ring_sums own;
    pixels.gather([&](int32_t value) {
        if (jf_is_valid(value))
            own.add(value);
    });
    const jf_ring_moments whole = sum_over_block(own);
    if (whole.count < JF_MIN_RING_PIXELS)
        return settings.photon_floor;
    jf_ring_moments kept = whole;
    for (int round = 0; round < JF_CLIP_ROUNDS; round++) {
        const int32_t clip = jf_ring_clip(kept);
        own = {};
        pixels.for_each([&](uint32_t, int32_t value) {
            if (value > clip && value != JF_SATURATED_VALUE)
                own.add(value);
        });
        const jf_ring_moments clipped = sum_over_block(own);
        kept = {whole.squares - clipped.squares, whole.sum - clipped.sum,
                whole.count - clipped.count};
    }
    return jf_ring_threshold(&settings, kept);
}

__global__ void __launch_bounds__(ring_threads, 3)
    mark_candidates(ring_table rings, const __grid_constant__ jf_spot_settings settings,
                    const __grid_constant__ jf_image image, uint32_t *candidates)
{
    extern __shared__ uint16_t ring_cache[];
    const cell_pixels pixels(image, rings, ring_cache);
    const int32_t least = ring_threshold(settings, pixels);
    pixels.for_each([&](uint32_t place, int32_t value) {
        if (value >= least) {
            const uint32_t x = pixels.order[place] % image.width,
                           y = pixels.order[place] / image.width;
            atomicOr(&candidates[y * image.pitch + x / 32], 1U << x % 32);
        }
    });
}

/* ---- Tests on the few pixels that a bitmap marks ---- */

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
                                        jf_window_moments(&image, from, x, y, plan.half + 2));
    return jf_passes(&plan, test == sieve_test::dispersed ? JF_TEST_DISPERSED : JF_TEST_DISPERSION,
                     value, false, jf_window_moments(&image, nullptr, x, y, JF_SCREEN_HALF));
}

constexpr uint32_t sieve_words = 256;

/* A block takes one word a thread, queues their pixels, and tests one pixel a thread. */
template <sieve_test test>
__global__ void __launch_bounds__(sieve_words)
    sieve_pixels(const __grid_constant__ jf_spot_plan plan, const __grid_constant__ jf_image image,
                 const uint32_t *from, uint32_t *to)
{
    __shared__ uint16_t queue[sieve_words * 32];
    __shared__ uint32_t kept[sieve_words];
    const bool inside = thread_in_grid() < image.pitch * image.height;
    const uint32_t word = inside ? from[thread_in_grid()] : 0;
    scanned queued = block_scan(count_bits(word));
    for (uint32_t bits = word; bits; bits &= bits - 1)
        queue[queued.before++] = static_cast<uint16_t>(threadIdx.x * 32 + lowest_bit(bits));
    kept[threadIdx.x] = 0;
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < queued.total; i += sieve_words) {
        const uint32_t place = blockIdx.x * sieve_words + queue[i] / 32, bit = queue[i] % 32;
        if (keeps<test>(plan, image, from, place % image.pitch * 32 + bit, place / image.pitch))
            atomicOr(&kept[queue[i] / 32], 1U << bit);
    }
    __syncthreads();
    if (inside)
        to[thread_in_grid()] = kept[threadIdx.x];
}

template <sieve_test test>
bool sieve(slot &own, const jf_spot_plan &plan, const jf_image &image, const uint32_t *from,
           uint32_t *to, jf_error *error)
{
    sieve_pixels<test>
        <<<divide_up(size_t{image.pitch} * image.height, sieve_words), sieve_words, 0, own.work>>>(
            plan, image, from, to);
    return JF_LAUNCHED();
}

bool mark_by_box(slot &own, const jf_spot_plan &plan, const jf_image &image, jf_error *error)
{
    const bool adaptive = plan.settings.algorithm == JF_ADAPTIVE;
    const int32_t floor = adaptive ? any_count : plan.settings.photon_floor;
    const window_pass first = {
        JF_TEST_BOX, floor, nullptr, nullptr, false, own.marked.get(), &own.counts->saturated};
    const window_pass second = {
        JF_TEST_BOX,      floor,  own.marked.get(), adaptive ? own.candidates : nullptr, true,
        own.strong.get(), nullptr};
    return (!adaptive || launch_on_rings(mark_candidates, own, JF_VIEW_SPOTS, error, plan.settings,
                                         image, own.candidates)) &&
           test_windows(own, plan, image, first, error) &&
           test_windows(own, plan, image, second, error);
}

template <sieve_test test>
bool mark_by_dispersion(slot &own, const jf_spot_plan &plan, const jf_image &image, jf_error *error)
{
    uint32_t *strong = own.strong.get();
    if (plan.half == JF_SCREEN_HALF)
        return screen_dispersion(own, plan, image, strong, error) &&
               sieve<test>(own, plan, image, strong, strong, error);
    const window_pass pass = {test == sieve_test::dispersed ? JF_TEST_DISPERSED
                                                            : JF_TEST_DISPERSION,
                              any_count,
                              nullptr,
                              nullptr,
                              false,
                              strong,
                              &own.counts->saturated};
    return test_windows(own, plan, image, pass, error);
}

bool mark(slot &own, const jf_spot_plan &plan, const jf_image &image, jf_error *error)
{
    if (jf_uses_box(&plan))
        return mark_by_box(own, plan, image, error);
    if (plan.settings.algorithm == JF_DISPERSION)
        return mark_by_dispersion<sieve_test::dispersion>(own, plan, image, error);
    return mark_by_dispersion<sieve_test::dispersed>(own, plan, image, error) &&
           sieve<sieve_test::core>(own, plan, image, own.strong.get(), own.marked.get(), error) &&
           sieve<sieve_test::above_surroundings>(own, plan, image, own.marked.get(),
                                                 own.strong.get(), error);
}

} // namespace

bool threshold(slot &own, const jf_spot_plan &plan, const jf_image &image, jf_error *error)
{
    const size_t words = size_t{image.pitch} * image.height;
    return own.strong.reserve(words, error) && own.marked.reserve(words, error) &&
           mark(own, plan, image, error) &&
           (!plan.limits_resolution ||
            sieve<sieve_test::resolution>(own, plan, image, own.strong.get(), own.strong.get(),
                                          error));
}

} // namespace jf
