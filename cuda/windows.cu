/* Window tests on every pixel. A warp walks down a strip 256 columns wide, each lane keeping
 * running sums of eight columns in registers; the lanes at the sides only feed their neighbours. */
#include "backend.cuh"
#include "octets.cuh"

namespace jf
{
namespace
{

constexpr uint32_t warps_a_block = 4, block_threads = warps_a_block * warp_threads;

struct strips {
    uint32_t across, rows; /* strips side by side, and the rows of each */

    __host__ __device__ static constexpr uint32_t width(uint32_t side_lanes)
    {
        return (warp_threads - 2 * side_lanes) * octet_pixels;
    }

    /* Rows enough to repay a strip's run-up, and few enough to give each processor its warps. */
    strips(const jf_image &image, uint32_t side_lanes, uint32_t warps, uint32_t least_rows)
        : across(divide_up(image.pitch * 32, width(side_lanes))),
          rows(JF_MAX(divide_up(image.height, JF_MAX(warps / across, 1)), least_rows))
    {
    }

    uint32_t blocks(const jf_image &image) const
    {
        return divide_up(size_t{across} * divide_up(image.height, rows), warps_a_block);
    }
};

/* What one lane does. */
struct stretch {
    int32_t x, top, bottom;
    bool writes;

    __device__ stretch(const strips &all, const jf_image &image, uint32_t side_lanes)
    {
        const uint32_t warp = blockIdx.x * warps_a_block + warp_number();
        x = static_cast<int32_t>(warp % all.across * strips::width(side_lanes) +
                                 (lane_number() - side_lanes) * octet_pixels);
        top = static_cast<int32_t>(warp / all.across * all.rows);
        bottom = min(top + static_cast<int32_t>(all.rows), static_cast<int32_t>(image.height));
        writes = lane_number() - side_lanes < warp_threads - 2 * side_lanes;
    }
};

/* ---- Exact sums, for any window up to 31 wide ---- */

constexpr uint32_t exact_side_lanes = 2;
constexpr int count_bits_in_sum = 10, rows_prefetched = 6;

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

/* Sums along the strip up to each column: the sum with the count in its low bits, and the squares.
 * They may wrap, as their differences stay right. */
using row_prefix = ulonglong2[octet_pixels][warp_threads];

__device__ void write_prefix(const column_sums &columns, row_prefix &prefix)
{
    ulonglong2 running[octet_pixels], total = {0, 0};
#pragma unroll
    for (int i = 0; i < octet_pixels; i++) {
        total.x += static_cast<uint64_t>(int64_t{columns.sums[i]} * (1 << count_bits_in_sum)) +
                   (columns.counts[i / 4] >> i % 4 * 8 & 0xFF);
        total.y += columns.squares[i];
        running[i] = total;
    }
    const ulonglong2 before = {warp_running_sum(total.x) - total.x,
                               warp_running_sum(total.y) - total.y};
    __syncwarp();
#pragma unroll
    for (int i = 0; i < octet_pixels; i++)
        prefix[i][lane_number()] = {before.x + running[i].x, before.y + running[i].y};
    __syncwarp();
}

__device__ jf_moments window_at(const row_prefix &prefix, int32_t pixel, int32_t half)
{
    const int32_t lane = static_cast<int32_t>(lane_number()), last = pixel + half,
                  before = pixel - half - 1;
    const ulonglong2 high = prefix[last & 7][lane + (last >> 3)],
                     low = prefix[before & 7][lane + (before >> 3)];
    const auto packed = static_cast<int64_t>(high.x - low.x);
    return {static_cast<int32_t>(packed & ((1 << count_bits_in_sum) - 1)),
            packed >> count_bits_in_sum, high.y - low.y};
}

/* What a step down the strip reads. */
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

/* Sums the window of the row above the strip's first. */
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
__global__ void __launch_bounds__(block_threads, 4)
    test_strips(const __grid_constant__ jf_spot_plan plan, const __grid_constant__ jf_image image,
                const __grid_constant__ window_pass pass, strips all)
{
    __shared__ row_prefix prefixes[warps_a_block];
    const stretch own(all, image, exact_side_lanes);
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
        uint32_t asked = 0, passed = pass.marks_saturated ? centre.saturated : 0;
#pragma unroll
        for (int i = 0; i < octet_pixels; i++)
            asked |= uint32_t{centre.values[i] >= pass.floor} << i;
        asked &= own.writes ? centre.valid & now.wanted : 0;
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

/* ---- The dispersion screen: 7 x 7, in 32 bits ---- */

constexpr uint32_t screen_side_lanes = 1;
constexpr int screen_rows = 2 * JF_SCREEN_HALF + 1;

/* Replaces each column's sum by the sum over the seven columns around it. */
template <typename T>
__device__ void sum_across(const T (&columns)[octet_pixels], T (&windows)[octet_pixels])
{
    T padded[octet_pixels + 2 * JF_SCREEN_HALF];
#pragma unroll
    for (int i = 0; i < JF_SCREEN_HALF; i++) {
        padded[i] = __shfl_up_sync(whole_warp, columns[octet_pixels - JF_SCREEN_HALF + i], 1);
        padded[JF_SCREEN_HALF + octet_pixels + i] = __shfl_down_sync(whole_warp, columns[i], 1);
    }
#pragma unroll
    for (int i = 0; i < octet_pixels; i++)
        padded[JF_SCREEN_HALF + i] = columns[i];
    windows[0] = 0;
#pragma unroll
    for (int i = 0; i < screen_rows; i++)
        windows[0] += padded[i];
#pragma unroll
    for (int i = 1; i < octet_pixels; i++)
        windows[i] = windows[i - 1] + padded[i + screen_rows - 1] - padded[i - 1];
}

__device__ uint32_t screen_octet(float screen, const int32_t (&sums)[octet_pixels],
                                 const uint32_t (&squares)[octet_pixels])
{
    int32_t window_sums[octet_pixels];
    uint32_t window_squares[octet_pixels], kept = 0;
    sum_across(sums, window_sums);
    sum_across(squares, window_squares);
#pragma unroll
    for (int i = 0; i < octet_pixels; i++)
        if (jf_may_be_dispersed(screen, window_sums[i], window_squares[i]))
            kept |= 1U << i;
    return kept;
}

/* The last seven rows stay in registers, so every pixel is read once. Each is fetched seven rows
 * before it is needed. */
template <typename Pixel>
__global__ void __launch_bounds__(block_threads, 3)
    screen_strips(float screen, const __grid_constant__ jf_image image, strips all, uint32_t *kept,
                  uint32_t *saturated_count)
{
    const stretch own(all, image, screen_side_lanes);
    if (own.top >= own.bottom)
        return;
    const column_reader<Pixel> reader(image, own.x, JF_SCREEN_CLAMP);
    stored_octet<Pixel> ahead[screen_rows];
    uint32_t behind[screen_rows][octet_pixels / 2] = {}, squares[octet_pixels] = {}, saturated = 0;
    int32_t sums[octet_pixels] = {};
    uint32_t validity = 0; /* a byte for each of the last rows */
#pragma unroll
    for (int row = 0; row < screen_rows; row++)
        ahead[row] = reader.fetch(own.top - JF_SCREEN_HALF + row);
    for (int32_t first = own.top - JF_SCREEN_HALF; first < own.bottom + JF_SCREEN_HALF;
         first += screen_rows) {
#pragma unroll
        for (int row = 0; row < screen_rows; row++) {
            const int32_t y = first + row, centre = y - JF_SCREEN_HALF;
            const octet entering = reader.decode(ahead[row]);
            ahead[row] =
                reader.fetch(y + screen_rows < own.bottom + JF_SCREEN_HALF ? y + screen_rows : -1);
#pragma unroll
            for (int i = 0; i < octet_pixels; i++) {
                const int32_t leaving = static_cast<int16_t>(behind[row][i / 2] >> i % 2 * 16);
                sums[i] += entering.values[i] - leaving;
                squares[i] += static_cast<uint32_t>((entering.values[i] - leaving) *
                                                    (entering.values[i] + leaving));
            }
#pragma unroll
            for (int i = 0; i < octet_pixels / 2; i++)
                behind[row][i] =
                    __byte_perm(static_cast<uint32_t>(entering.values[2 * i]),
                                static_cast<uint32_t>(entering.values[2 * i + 1]), 0x5410);
            validity = validity << 8 | entering.valid;
            saturated += y >= own.top && y < own.bottom ? count_bits(entering.saturated) : 0;
            if (centre < own.top || centre >= own.bottom)
                continue;
            const uint32_t eight = screen_octet(screen, sums, squares);
            if (own.writes)
                reader.write_bits(kept, centre, eight & validity >> 8 * JF_SCREEN_HALF);
        }
    }
    if (saturated && own.writes)
        atomicAdd(saturated_count, saturated);
}

} // namespace

bool test_windows(slot &own, const jf_spot_plan &plan, const jf_image &image,
                  const window_pass &pass, jf_error *error)
{
    const strips all(image, exact_side_lanes, 16 * own.owner->processors, 12);
    const auto kernel =
        pass.test == JF_TEST_BOX
            ? (image.wide ? test_strips<uint32_t, true> : test_strips<uint16_t, true>)
            : (image.wide ? test_strips<uint32_t, false> : test_strips<uint16_t, false>);
    kernel<<<all.blocks(image), block_threads, 0, own.work>>>(plan, image, pass, all);
    return JF_LAUNCHED();
}

bool screen_dispersion(slot &own, const jf_spot_plan &plan, const jf_image &image, uint32_t *kept,
                       jf_error *error)
{
    const strips all(image, screen_side_lanes, 12 * own.owner->processors, 15);
    const auto kernel = image.wide ? screen_strips<uint32_t> : screen_strips<uint16_t>;
    kernel<<<all.blocks(image), block_threads, 0, own.work>>>(plan.dispersion_screen, image, all,
                                                              kept, &own.counts->saturated);
    return JF_LAUNCHED();
}

} // namespace jf
