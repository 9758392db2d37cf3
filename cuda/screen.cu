/* The quick dispersion screen: 7 x 7 windows in 32-bit sums. The last seven rows stay in registers,
 * so every pixel is read once. */
#include "backend.cuh"
#include "column_walk.cuh"

namespace jf
{
namespace
{

constexpr uint32_t side_lanes = 1, blocks_a_processor = 4;
constexpr int window_rows = 2 * JF_SCREEN_HALF + 1;

/* Sums the seven columns around each of a lane's eight. */
__device__ void sum_across(const uint32_t (&columns)[octet_pixels],
                           uint32_t (&windows)[octet_pixels])
{
    uint32_t padded[octet_pixels + 2 * JF_SCREEN_HALF];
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
    for (int i = 0; i < window_rows; i++)
        windows[0] += padded[i];
#pragma unroll
    for (int i = 1; i < octet_pixels; i++)
        windows[i] = windows[i - 1] + padded[i + window_rows - 1] - padded[i - 1];
}

struct columns {
    uint32_t sums[octet_pixels] = {};
    uint32_t squares[octet_pixels] = {};

    /* `row` holds the row that leaves, two values to a word, and then the one that entered. */
    __device__ void slide(const octet &entering, uint32_t (&row)[octet_pixels / 2])
    {
#pragma unroll
        for (int i = 0; i < octet_pixels; i++) {
            const int32_t value = entering.values[i],
                          leaving = static_cast<int16_t>(row[i / 2] >> i % 2 * 16);
            sums[i] += static_cast<uint32_t>(value - leaving);
            squares[i] +=
                static_cast<uint32_t>(value * value) - static_cast<uint32_t>(leaving * leaving);
        }
#pragma unroll
        for (int i = 0; i < octet_pixels / 2; i++)
            row[i] = __byte_perm(static_cast<uint32_t>(entering.values[2 * i]),
                                 static_cast<uint32_t>(entering.values[2 * i + 1]), 0x5410);
    }

    __device__ uint32_t screen(uint32_t slope) const
    {
        uint32_t window_sums[octet_pixels];
        uint32_t window_squares[octet_pixels], kept = 0, all_squares = 0;
        sum_across(sums, window_sums);
        sum_across(squares, window_squares);
#pragma unroll
        for (int i = octet_pixels - 1; i >= 0; i--) {
            kept = __funnelshift_l(jf_screen_margin(slope, window_sums[i], window_squares[i]), kept,
                                   1);
            all_squares |= window_squares[i];
        }
        return all_squares >= JF_SCREEN_SQUARES ? all_eight : kept;
    }
};

template <typename Pixel, bool aligned>
__global__ void __launch_bounds__(band_threads, blocks_a_processor)
    screen_bands(uint32_t slope, const __grid_constant__ jf_image image, bands all, uint32_t *kept,
                 uint32_t *saturated_count)
{
    /* Rows are fetched this far ahead, and asked into the cache further ahead still. */
    constexpr int ahead = sizeof(Pixel) == 2 ? 3 : 2;
    const stretch own(all, image, side_lanes);
    if (own.top >= own.bottom)
        return;
    const column_reader<Pixel, aligned> reader(image, own.x, JF_SCREEN_CLAMP);
    stored_octet<Pixel> fetched[window_rows];
    uint32_t rows[window_rows][octet_pixels / 2] = {}, saturated = 0;
    columns sums;
    for (int row = ahead; row < 2 * window_rows; row++)
        reader.prefetch(own.top - JF_SCREEN_HALF + row);
#pragma unroll
    for (int row = 0; row < ahead; row++)
        fetched[row] = reader.fetch(own.top - JF_SCREEN_HALF + row);
    for (int32_t first = own.top - JF_SCREEN_HALF;; first += window_rows) {
#pragma unroll
        for (int row = 0; row < window_rows; row++) {
            const int32_t y = first + row, centre = y - JF_SCREEN_HALF;
            if (centre >= own.bottom) {
                if (saturated && own.writes)
                    atomicAdd(saturated_count, saturated);
                return;
            }
            fetched[(row + ahead) % window_rows] = reader.fetch(y + ahead);
            if (y + 2 * window_rows < own.bottom + JF_SCREEN_HALF)
                reader.prefetch(y + 2 * window_rows);
            const octet entering = reader.decode(fetched[row]);
            sums.slide(entering, rows[row]);
            if (entering.saturated && y >= own.top && y < own.bottom)
                saturated += count_bits(entering.saturated);
            if (centre < own.top)
                continue;
            const uint32_t eight = sums.screen(slope);
            if (own.writes)
                reader.write_bits(kept, centre, eight);
        }
    }
}

} // namespace

bool screen_dispersion(slot &own, const jf_spot_plan &plan, const jf_image &image, jf_error *error)
{
    const bands all(image, side_lanes,
                    blocks_a_processor * warps_a_band_block * own.owner->processors, 8);
    const bool aligned = image.width % 4 == 0;
    const auto kernel =
        image.wide ? (aligned ? screen_bands<uint32_t, true> : screen_bands<uint32_t, false>)
                   : (aligned ? screen_bands<uint16_t, true> : screen_bands<uint16_t, false>);
    kernel<<<all.blocks(image), band_threads, 0, own.work>>>(plan.dispersion_screen, image, all,
                                                             own.strong, &own.counts->saturated);
    return JF_LAUNCHED();
}

} // namespace jf
