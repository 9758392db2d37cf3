/* Window tests on every pixel, from exact sums, for any window up to 31 wide. */
#include "backend.cuh"
#include "column_walk.cuh"
#include "windows.cuh"

namespace jf
{
namespace
{

constexpr uint32_t side_lanes = 2;
constexpr int rows_prefetched = 6;

struct column_sums {
    int32_t sums[octet_pixels] = {};
    uint64_t squares[octet_pixels] = {};
    uint32_t counts[2] = {}; /* a byte for each column */

    __device__ static uint32_t bits_to_bytes(uint32_t four)
    {
        return (four & 15) * 0x00204081 & 0x01010101;
    }

    __device__ void slide(const octet &entering, const octet &leaving)
    {
#pragma unroll
        for (int i = 0; i < octet_pixels; i++) {
            const int32_t change = entering.values[i] - leaving.values[i];
            sums[i] += change;
            squares[i] +=
                static_cast<uint64_t>(int64_t{change} * (entering.values[i] + leaving.values[i]));
        }
        counts[0] += bits_to_bytes(entering.valid) - bits_to_bytes(leaving.valid);
        counts[1] += bits_to_bytes(entering.valid >> 4) - bits_to_bytes(leaving.valid >> 4);
    }
};

/* Totals along the band up to each column. */
using row_prefix = ulonglong2[octet_pixels][warp_threads];

__device__ void write_prefix(const column_sums &columns, row_prefix &prefix)
{
    prefix_over_warp<octet_pixels>(
        [&](int i) {
            return packed_sums(static_cast<int32_t>(columns.counts[i / 4] >> i % 4 * 8 & 0xFF),
                               columns.sums[i], columns.squares[i]);
        },
        [&](int i, ulonglong2 through) { prefix[i][lane_number()] = through; });
}

__device__ jf_moments window_at(const row_prefix &prefix, int32_t pixel, int32_t half)
{
    const int32_t lane = static_cast<int32_t>(lane_number()), last = pixel + half,
                  before = pixel - half - 1;
    return moments_between(prefix[before & 7][lane + (before >> 3)],
                           prefix[last & 7][lane + (last >> 3)]);
}

/* What a step down the band reads. */
template <typename Pixel>
struct step {
    stored_octet<Pixel> entering, centre, leaving;
    uint32_t entering_left_out, centre_left_out, leaving_left_out, wanted;
};

template <typename Pixel>
__device__ step<Pixel> fetch_step(const column_reader<Pixel> &reader, const window_pass &pass,
                                  int32_t y, int32_t half)
{
    step<Pixel> next = {
        reader.fetch(y + half), reader.fetch(y), reader.fetch(y - half - 1), 0, 0, 0, all_eight};
    if (pass.left_out) {
        next.entering_left_out = reader.bits(pass.left_out, y + half);
        next.centre_left_out = reader.bits(pass.left_out, y);
        next.leaving_left_out = reader.bits(pass.left_out, y - half - 1);
    }
    if (pass.wanted)
        next.wanted = reader.bits(pass.wanted, y);
    reader.prefetch(y + half + rows_prefetched);
    return next;
}

template <typename Pixel>
__device__ octet decode_without(const column_reader<Pixel> &reader,
                                const stored_octet<Pixel> &stored, uint32_t left_out,
                                bool any_left_out)
{
    octet eight = reader.decode(stored);
    if (any_left_out) {
        eight.valid &= ~left_out;
#pragma unroll
        for (int i = 0; i < octet_pixels; i++)
            eight.values[i] = left_out >> i & 1 ? 0 : eight.values[i];
    }
    return eight;
}

/* Sums the window of the row above the band's first. */
template <typename Pixel>
__device__ column_sums run_up(const column_reader<Pixel> &reader, const window_pass &pass,
                              int32_t top, int32_t half)
{
    constexpr int batch = 4;
    column_sums columns;
    for (int32_t y = top - half - 1; y < top + half; y++)
        reader.prefetch(y);
    for (int32_t first = top - half - 1; first < top + half; first += batch) {
        stored_octet<Pixel> rows[batch];
        uint32_t left_out[batch];
#pragma unroll
        for (int i = 0; i < batch; i++) {
            const int32_t y = first + i < top + half ? first + i : -1;
            rows[i] = reader.fetch(y);
            left_out[i] = pass.left_out ? reader.bits(pass.left_out, y) : 0;
        }
#pragma unroll
        for (int i = 0; i < batch; i++)
            columns.slide(decode_without(reader, rows[i], left_out[i], pass.left_out), {});
    }
    return columns;
}

template <typename Pixel, bool box>
__global__ void __launch_bounds__(band_threads, 4)
    test_strips(const __grid_constant__ jf_spot_plan plan, const __grid_constant__ jf_image image,
                const __grid_constant__ window_pass pass, bands all)
{
    __shared__ row_prefix prefixes[warps_a_band_block];
    const stretch own(all, image, side_lanes);
    if (own.top >= own.bottom)
        return;
    const column_reader<Pixel> reader(image, own.x,
                                      sizeof(Pixel) == 2 ? UINT16_MAX : JF_MAX_COUNTS);
    const jf_window_test test = box                              ? JF_TEST_BOX
                                : pass.test == JF_TEST_DISPERSED ? JF_TEST_DISPERSED
                                                                 : JF_TEST_DISPERSION;
    column_sums columns = run_up(reader, pass, own.top, plan.half);
    step<Pixel> next = fetch_step(reader, pass, own.top, plan.half);
    uint32_t saturated = 0;
    for (int32_t y = own.top; y < own.bottom; y++) {
        const step<Pixel> now = next;
        next = fetch_step(reader, pass, y + 1, plan.half);
        columns.slide(decode_without(reader, now.entering, now.entering_left_out, pass.left_out),
                      decode_without(reader, now.leaving, now.leaving_left_out, pass.left_out));
        const octet centre = reader.decode(now.centre);
        const uint32_t asked = own.writes ? centre.at_least(pass.floor) & now.wanted : 0;
        uint32_t passed = pass.marks_saturated ? centre.saturated : 0;
        if (__any_sync(whole_warp, asked)) {
            write_prefix(columns, prefixes[warp_number()]);
#pragma unroll
            for (int i = 0; i < octet_pixels; i++)
                if (asked >> i & 1)
                    passed |= uint32_t{jf_passes(&plan, test, centre.values[i],
                                                 now.centre_left_out >> i & 1,
                                                 window_at(prefixes[warp_number()], i, plan.half))}
                              << i;
        }
        if (own.writes) {
            reader.write_bits(pass.passed, y, passed);
            saturated += count_bits(centre.saturated);
        }
    }
    if (saturated && pass.saturated)
        atomicAdd(pass.saturated, saturated);
}

} // namespace

bool test_windows(slot &own, const jf_spot_plan &plan, const jf_image &image,
                  const window_pass &pass, jf_error *error)
{
    const bands all(image, side_lanes, 16 * own.owner->processors, 12);
    const auto kernel =
        pass.test == JF_TEST_BOX
            ? (image.wide ? test_strips<uint32_t, true> : test_strips<uint16_t, true>)
            : (image.wide ? test_strips<uint32_t, false> : test_strips<uint16_t, false>);
    kernel<<<all.blocks(image), band_threads, 0, own.work>>>(plan, image, pass, all);
    return JF_LAUNCHED();
}

} // namespace jf
