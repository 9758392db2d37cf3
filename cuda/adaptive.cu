/* Adaptive: a pixel that reaches its ring's threshold is a candidate, and is then held against its
 * window. Saturated pixels are candidates that stay, and are counted here. */
#include "rings.cuh"
#include "stages/adaptive.h"
#include "windows.cuh"

namespace jf
{
namespace
{

constexpr uint32_t warps_a_word = 4, word_blocks_a_processor = 8;

struct candidates {
    uint32_t *bitmap;
    uint32_t *places; /* of its words that are not empty, in any order */
    jf_counts *counts;
};

/* Squares are split at bit 32, so that their sums cannot overflow. */
struct ring_sums {
    unsigned long long count, sum, low_squares, high_squares;

    __device__ void add(int32_t value, uint32_t times)
    {
        const auto square = static_cast<uint64_t>(int64_t{value} * value);
        count += times;
        sum += static_cast<uint64_t>(int64_t{value} * times);
        low_squares += uint64_t{static_cast<uint32_t>(square)} * times;
        high_squares += (square >> 32) * times;
    }

    __device__ ring_sums of_warp() const
    {
        return {warp_sum(count), warp_sum(sum), warp_sum(low_squares), warp_sum(high_squares)};
    }

    __device__ void add_warp_to(ring_sums &total) const
    {
        if (!__any_sync(whole_warp, count > 0))
            return;
        const ring_sums warp = of_warp();
        if (lane_number() == 0) {
            atomicAdd(&total.count, warp.count);
            atomicAdd(&total.sum, warp.sum);
            atomicAdd(&total.low_squares, warp.low_squares);
            atomicAdd(&total.high_squares, warp.high_squares);
        }
    }

    __device__ jf_ring_moments moments() const
    {
        return {(jf_uint128{high_squares} << 32) + low_squares, static_cast<int64_t>(sum),
                static_cast<int64_t>(count)};
    }
};

/* A warp's own search, which may lower its ring's threshold. Its state is kept out of registers,
 * which the usual path has none to spare of. */
template <typename Pixel>
__device__ int32_t cell_threshold(const jf_spot_settings &settings,
                                  const cell_pixels<Pixel> &pixels, int32_t of_ring)
{
    __shared__ jf_ring_search searches[JF_SECTORS];
    jf_ring_search &search = searches[warp_number()];
    if (lane_number() == 0)
        search = jf_ring_search_start();
    __syncwarp();
#pragma unroll 1
    for (;;) {
        ring_sums own = {};
        pixels.for_each_from_code(0, [&](uint32_t, int32_t value) {
            if (value != JF_ERROR_VALUE && value <= search.limit)
                own.add(value, 1);
        });
        const jf_ring_moments kept = own.of_warp().moments();
        if (search.rounds == 0 && kept.count < JF_LEAST_SEARCHED_CELL)
            return of_ring;
        __syncwarp();
        const bool goes_on = lane_number() == 0 && jf_ring_search_on(&search, kept, settings.gain);
        __syncwarp();
        if (!__any_sync(whole_warp, goes_on))
            return min(of_ring, jf_cell_threshold(&settings, &search));
    }
}

/* Each round sums the counts up to a limit: the plain ones from the histogram, the others one by
 * one. One thread then works out the next limit, and in the end the threshold. */
template <typename Pixel>
__device__ int32_t ring_threshold(const jf_spot_settings &settings,
                                  const cell_pixels<Pixel> &pixels, const histograms &counts)
{
    __shared__ ring_sums total;
    __shared__ jf_ring_search search;
    __shared__ int32_t limit;
    __shared__ bool is_done, is_uneven;
    if (threadIdx.x == 0)
        total = {}, search = jf_ring_search_start(), limit = search.limit, is_done = false;
    __syncthreads();
#pragma unroll 1
    while (!is_done) {
        ring_sums own = {};
        for (uint32_t code = lane_number(); warp_number() == 0 && code < plain_codes;
             code += warp_threads)
            if (counts.ring[code + 1] > 0 && pixels.base + static_cast<int32_t>(code) <= limit)
                own.add(pixels.base + static_cast<int32_t>(code), counts.ring[code + 1]);
        pixels.for_each_from_code(plain_codes, [&](uint32_t, int32_t value) {
            if (value != JF_ERROR_VALUE && value <= limit &&
                static_cast<uint32_t>(value - pixels.base) >= plain_codes)
                own.add(value, 1);
        });
        own.add_warp_to(total);
        __syncthreads();
        if (threadIdx.x == 0) {
            const jf_ring_moments kept = total.moments();
            const bool is_short = search.rounds == 0 && kept.count < JF_MIN_RING_PIXELS;
            is_done = is_short || !jf_ring_search_on(&search, kept, settings.gain);
            limit = is_short  ? settings.photon_floor
                    : is_done ? jf_ring_threshold(&settings, &search)
                              : search.limit;
            is_uneven = is_done && !is_short && jf_is_uneven(&settings, &search);
            total = {};
        }
        __syncthreads();
    }
    return is_uneven ? cell_threshold(settings, pixels, limit) : limit;
}

template <typename Pixel>
__global__ void __launch_bounds__(ring_threads, rings_a_processor)
    mark_above_ring(ring_table rings, const __grid_constant__ jf_spot_settings settings,
                    const __grid_constant__ jf_image image, candidates out)
{
    extern __shared__ __align__(cell_alignment) uint8_t ring_codes[];
    __shared__ histograms counts;
    cell_pixels<Pixel> pixels(image, rings, ring_codes);
    pixels.survey(counts);
    const int32_t least = ring_threshold(settings, pixels, counts);
    pixels.for_each_from_code(pixels.code_of_least(least), [&](uint32_t place, int32_t value) {
        if (value < least)
            return;
        const uint32_t x = pixels.order[place] % image.width, y = pixels.order[place] / image.width;
        const uint32_t word = y * image.pitch + x / 32;
        if (value == JF_SATURATED_VALUE)
            atomicAdd(&out.counts->saturated, 1);
        if (atomicOr(&out.bitmap[word], 1U << x % 32) == 0)
            out.places[atomicAdd(&out.counts->words, 1)] = word;
    });
}

/* By a warp, with a lane for each near pixel. The spare lanes hold errors, which show nothing. */
__device__ jf_candidate look_around(const jf_spot_plan &plan, const jf_image &image, uint32_t x,
                                    uint32_t y, int32_t value)
{
    const uint32_t place = min(lane_number(), uint32_t{JF_NEAR_PIXELS - 1});
    const int32_t read = jf_near_value(&image, x, y, place);
    const int32_t near = lane_number() == place ? read : JF_ERROR_VALUE;
    jf_candidate pixel = {value, jf_window_ceiling(&plan, value), {}};
    const jf_relief own =
        jf_relief_at(&plan, &pixel, place, near,
                     __shfl_sync(whole_warp, near, static_cast<int>(jf_facing_place(place))));
    const auto anywhere = [](bool holds) { return __any_sync(whole_warp, holds) != 0; };
    pixel.relief = {anywhere(own.falls_away),
                    anywhere(own.is_overlooked),
                    anywhere(own.has_low_banks),
                    anywhere(own.has_high_banks),
                    static_cast<int32_t>(count_bits(__ballot_sync(whole_warp, own.far_below))),
                    warp_sum(own.rise)};
    return pixel;
}

/* By a warp, with a lane for each column of the window. Lane i also holds row i of its mask. */
template <typename Pixel>
__device__ bool stands_out(const jf_spot_plan &plan, const jf_image &image, uint32_t x, uint32_t y,
                           const jf_candidate &pixel)
{
    constexpr uint32_t batch = 16;
    const jf_box box =
        jf_box_around(image.width, image.height, x, y, static_cast<uint32_t>(plan.half));
    const uint32_t column = min(box.left + lane_number(), box.right);
    const uint32_t masked_row =
        box.top + lane_number() <= box.bottom
            ? bits_from(image.mask, image.pitch, static_cast<int32_t>(box.left),
                        box.top + lane_number()) |
                  ~1U << (box.right - box.left)
            : whole_warp;
    int32_t sum = 0;
    uint32_t kept = 0, valid = 0;
    uint64_t squares = 0;
    for (uint32_t first = 0; box.top + first <= box.bottom; first += batch) {
        uint32_t words[batch];
#pragma unroll
        for (uint32_t i = 0; i < batch; i++)
            words[i] = __ldg(static_cast<const Pixel *>(image.pixels) +
                             (min(box.top + first + i, box.bottom) * image.width + column));
#pragma unroll
        for (uint32_t i = 0; i < batch; i++) {
            const uint32_t masked =
                __shfl_sync(whole_warp, masked_row, static_cast<int>(first + i));
            const bool is_valid =
                !(masked >> lane_number() & 1) && jf_word_is_valid(&image, words[i]);
            const bool is_kept = is_valid && static_cast<int32_t>(words[i]) <= pixel.ceiling;
            const int32_t term = is_kept ? static_cast<int32_t>(words[i]) : 0;
            valid += is_valid, kept += is_kept, sum += term;
            squares += static_cast<uint64_t>(int64_t{term} * term);
        }
    }
    const ulonglong2 own = packed_sums(static_cast<int32_t>(kept), sum, squares);
    const jf_moments window = moments_between({0, 0}, {warp_sum(own.x), warp_sum(own.y)});
    return jf_stands_out(&plan, &pixel, window,
                         static_cast<int32_t>(warp_sum(valid)) - window.count);
}

/* By a warp. */
template <typename Pixel>
__device__ bool is_strong(const jf_spot_plan &plan, const jf_image &image, uint32_t x, uint32_t y,
                          int32_t value)
{
    const jf_candidate pixel = look_around(plan, image, x, y, value);
    return !jf_is_in_valley(pixel.relief) &&
           (jf_is_steep_summit(pixel.relief) || stands_out<Pixel>(plan, image, x, y, pixel));
}

/* A block takes a word at a time. Each warp has every fourth bit, so they share a spot's row. */
template <typename Pixel>
__global__ void __launch_bounds__(warps_a_word *warp_threads, word_blocks_a_processor)
    test_candidates(const __grid_constant__ jf_spot_plan plan,
                    const __grid_constant__ jf_image image, candidates all)
{
    await_last_kernel();
    for (uint32_t i = blockIdx.x, count = all.counts->words; i < count; i += gridDim.x) {
        const uint32_t place = all.places[i], y = place / image.pitch;
        for (uint32_t bits = all.bitmap[place] & 0x11111111U << warp_number(); bits;
             bits &= bits - 1) {
            const uint32_t x = place % image.pitch * 32 + lowest_bit(bits);
            const int32_t value =
                jf_word_value(&image, jf_stored_word(&image, y * image.width + x));
            if (value != JF_SATURATED_VALUE && !is_strong<Pixel>(plan, image, x, y, value) &&
                lane_number() == 0)
                atomicAnd(&all.bitmap[place], ~(1U << x % 32));
        }
    }
}

} // namespace

bool mark_adaptively(slot &own, const jf_spot_plan &plan, const jf_image &image, jf_error *error)
{
    const candidates all = {own.strong, own.marked.get(), own.counts};
    return launch_on_rings(image.wide ? mark_above_ring<uint32_t> : mark_above_ring<uint16_t>, own,
                           JF_MAP_SPOTS, error, plan.settings, image, all) &&
           launch_chained(image.wide ? test_candidates<uint32_t> : test_candidates<uint16_t>,
                          word_blocks_a_processor * own.owner->processors,
                          warps_a_word * warp_threads, own, error, plan, image, all);
}

} // namespace jf
