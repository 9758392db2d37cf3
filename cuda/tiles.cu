/* Both box passes, only around the candidates. A warp takes one tile's candidates: pass one over
 * all pixels within their windows, kept in shared memory, then pass two on the candidates. */
#include "backend.cuh"
#include "windows.cuh"

namespace jf
{
namespace
{

constexpr int columns_a_lane = 3, most_half = 15, most_rows = tile_side + 2 * most_half;
constexpr uint32_t warps_a_processor = 24;

/* Inclusive; it may stick out of the image. */
struct area {
    int32_t left, top, right, bottom;

    __device__ area widened(int32_t by) const
    {
        return {left - by, top - by, right + by, bottom + by};
    }
};

struct tile_memory {
    ulonglong2 prefix[columns_a_lane * warp_threads + 1]; /* up to each column, after a zero */
    uint64_t marked[most_rows];                           /* by pass one, over its area */
};

/* Slides windows down an area up to 62 wide. Each lane keeps the sums of three columns. */
template <typename Pixel, bool leaves_out>
class area_windows
{
public:
    /* `left_out` has a row for each row of the windows' reach, starting at its first column. */
    __device__ area_windows(const jf_image &whole, area tested, int32_t reach,
                            const uint64_t *marked)
        : image(whole), all(tested.widened(reach)), half(reach), left_out(marked),
          x(all.left + columns_a_lane * static_cast<int32_t>(lane_number()))
    {
#pragma unroll
        for (int i = 0; i < columns_a_lane; i++)
            inside |= uint32_t{static_cast<uint32_t>(x + i) < image.width && x + i <= all.right}
                      << i;
    }

    struct stored_row {
        uint32_t words[columns_a_lane], counted;
    };

    __device__ stored_row fetch(int32_t y) const
    {
        stored_row row = {{}, 0};
        if (!inside || static_cast<uint32_t>(y) >= image.height || y < all.top || y > all.bottom)
            return row;
        const Pixel *pixels =
            static_cast<const Pixel *>(image.pixels) + (y * static_cast<int32_t>(image.width) + x);
#pragma unroll
        for (int i = 0; i < columns_a_lane; i++)
            if (inside >> i & 1)
                row.words[i] = __ldg(pixels + i);
        row.counted = inside & ~bits_from(image.mask, image.pitch, x, static_cast<uint32_t>(y));
        if (leaves_out)
            row.counted &=
                ~static_cast<uint32_t>(left_out[y - all.top] >> columns_a_lane * lane_number());
        return row;
    }

    template <int sign>
    __device__ void add(const stored_row &row)
    {
#pragma unroll
        for (int i = 0; i < columns_a_lane; i++)
            if (row.counted >> i & 1 && jf_word_is_valid(&image, row.words[i])) {
                const auto value = static_cast<int32_t>(row.words[i]);
                counts[i] += sign;
                sums[i] += sign * value;
                squares[i] += static_cast<uint64_t>(int64_t{sign * value} * value);
            }
    }

    /* Sums all but the last row of the first windows. */
    __device__ void run_up()
    {
        constexpr int batch = 5;
        for (int32_t first = all.top; first < all.top + 2 * half; first += batch) {
            stored_row rows[batch];
#pragma unroll
            for (int i = 0; i < batch; i++)
                rows[i] = fetch(first + i < all.top + 2 * half ? first + i : -1);
#pragma unroll
            for (int i = 0; i < batch; i++)
                add<1>(rows[i]);
        }
    }

    __device__ void write_prefix(ulonglong2 *prefix) const
    {
        prefix_over_warp<columns_a_lane>(
            [&](int i) { return packed_sums(counts[i], sums[i], squares[i]); },
            [&](int i, ulonglong2 through) {
                prefix[columns_a_lane * lane_number() + 1 + i] = through;
            });
    }

private:
    const jf_image &image;
    const area all;
    const int32_t half;
    const uint64_t *left_out;
    const int32_t x;
    uint32_t inside = 0;
    int32_t counts[columns_a_lane] = {}, sums[columns_a_lane] = {};
    uint64_t squares[columns_a_lane] = {};
};

template <typename Pixel>
__device__ int32_t value_or_error(const jf_image &image, area within, int32_t x, int32_t y)
{
    if (x > within.right || static_cast<uint32_t>(x) >= image.width ||
        static_cast<uint32_t>(y) >= image.height)
        return JF_ERROR_VALUE;
    const auto column = static_cast<uint32_t>(x), row = static_cast<uint32_t>(y);
    const int32_t value = jf_word_value(
        &image, __ldg(static_cast<const Pixel *>(image.pixels) + (row * image.width + column)));
    return jf_bit(image.mask, image.pitch, column, row) ? JF_ERROR_VALUE : value;
}

/* Each row is read a step ahead. `test_row` gets the windows once they are centred on it. */
template <typename Windows, typename Test>
__device__ void slide_down(Windows windows, area tested, int32_t half, Test test_row)
{
    auto entering = windows.fetch(tested.top + half);
    windows.run_up();
    for (int32_t y = tested.top; y <= tested.bottom; y++) {
        windows.template add<1>(entering);
        entering = windows.fetch(y + half + 1);
        const auto leaving = windows.fetch(y - half);
        test_row(windows, y);
        windows.template add<-1>(leaving);
    }
}

template <typename Pixel>
__device__ void first_pass(const jf_spot_plan &plan, const jf_image &image, int32_t floor,
                           area tested, tile_memory &shared)
{
    const int32_t lane = static_cast<int32_t>(lane_number()), width = 2 * plan.half + 1;
    const bool wide = tested.right - tested.left >= static_cast<int32_t>(warp_threads);
    slide_down(area_windows<Pixel, false>(image, tested, plan.half, nullptr), tested, plan.half,
               [&](const auto &windows, int32_t y) {
                   const int32_t values[2] = {
                       value_or_error<Pixel>(image, tested, tested.left + lane, y),
                       wide ? value_or_error<Pixel>(image, tested, tested.left + lane + 32, y)
                            : JF_ERROR_VALUE};
                   const auto is_asked = [&](int part) {
                       return values[part] >= floor && values[part] != JF_SATURATED_VALUE;
                   };
                   const auto passing = [&](int part) {
                       const int32_t column = lane + 32 * part;
                       return __ballot_sync(
                           whole_warp,
                           is_asked(part) &&
                               jf_passes(&plan, JF_TEST_BOX, values[part], false,
                                         moments_between(shared.prefix[column],
                                                         shared.prefix[column + width])));
                   };
                   uint64_t marked = 0;
                   if (floor < 1 || __any_sync(whole_warp, is_asked(0) || is_asked(1))) {
                       windows.write_prefix(shared.prefix);
                       marked = passing(0) | (wide ? uint64_t{passing(1)} << 32 : 0);
                   }
                   if (lane == 0)
                       shared.marked[y - tested.top] = marked;
               });
    __syncwarp();
}

/* Lane i holds row i of the tile's candidates, and gets back those that are strong. */
template <typename Pixel>
__device__ uint32_t second_pass(const jf_spot_plan &plan, const jf_image &image, area tested,
                                uint32_t own_row, tile_memory &shared)
{
    const int32_t lane = static_cast<int32_t>(lane_number()), shift = tested.left % 32;
    slide_down(area_windows<Pixel, true>(image, tested, plan.half, shared.marked), tested,
               plan.half, [&](const auto &windows, int32_t y) {
                   const uint32_t candidates = __shfl_sync(whole_warp, own_row, y % 32) >> shift;
                   if (!candidates)
                       return;
                   const int32_t value =
                       value_or_error<Pixel>(image, tested, tested.left + lane, y);
                   const bool left_out =
                       shared.marked[y - tested.top + plan.half] >> (lane + plan.half) & 1;
                   windows.write_prefix(shared.prefix);
                   const uint32_t strong = __ballot_sync(
                       whole_warp,
                       candidates >> lane & 1 &&
                           (value == JF_SATURATED_VALUE ||
                            jf_passes(&plan, JF_TEST_BOX, value, left_out,
                                      moments_between(shared.prefix[lane],
                                                      shared.prefix[lane + 2 * plan.half + 1]))));
                   if (lane == y % 32)
                       own_row = strong << shift;
               });
    return own_row;
}

/* The windows' rows come from device memory one after the other, so they are asked for early. */
template <typename Pixel>
__device__ void prefetch(const jf_image &image, area all)
{
    const int32_t left = max(all.left, 0),
                  right = min(all.right, static_cast<int32_t>(image.width) - 1);
    for (int32_t y = max(all.top, 0) + static_cast<int32_t>(lane_number());
         y <= min(all.bottom, static_cast<int32_t>(image.height) - 1); y += 32) {
        const Pixel *row =
            static_cast<const Pixel *>(image.pixels) + static_cast<uint32_t>(y) * image.width;
        for (int32_t x = left; x < right + 16; x += 16)
            asm volatile("prefetch.global.L2 [%0];" ::"l"(row + min(x, right)));
    }
}

template <typename Pixel>
__global__ void __launch_bounds__(warp_threads, warps_a_processor)
    test_listed_tiles(const __grid_constant__ jf_spot_plan plan,
                      const __grid_constant__ jf_image image, int32_t floor, const uint32_t *tiles,
                      const jf_counts *counts, uint32_t *strong)
{
    __shared__ tile_memory shared;
    if (lane_number() == 0)
        shared.prefix[0] = {0, 0};
    for (uint32_t i = blockIdx.x; i < counts->tiles; i += gridDim.x) {
        const uint32_t word = tiles[i] % image.pitch, top = tiles[i] / image.pitch * tile_side,
                       y = top + lane_number();
        const uint32_t candidates = y < image.height ? strong[y * image.pitch + word] : 0;
        const uint32_t rows = __ballot_sync(whole_warp, candidates), columns = warp_or(candidates);
        const area tested = {static_cast<int32_t>(word * 32 + lowest_bit(columns)),
                             static_cast<int32_t>(top + lowest_bit(rows)),
                             static_cast<int32_t>(word * 32 + highest_bit(columns)),
                             static_cast<int32_t>(top + highest_bit(rows))};
        prefetch<Pixel>(image, tested.widened(2 * plan.half));
        first_pass<Pixel>(plan, image, floor, tested.widened(plan.half), shared);
        const uint32_t kept = second_pass<Pixel>(plan, image, tested, candidates, shared);
        if (candidates)
            strong[y * image.pitch + word] = kept;
        __syncwarp();
    }
}

} // namespace

bool test_tiles(slot &own, const jf_spot_plan &plan, const jf_image &image, int32_t floor,
                jf_error *error)
{
    const auto kernel = image.wide ? test_listed_tiles<uint32_t> : test_listed_tiles<uint16_t>;
    const uint32_t warps = JF_MIN(tile_count(image.width, image.height),
                                  2 * warps_a_processor * own.owner->processors);
    kernel<<<warps, warp_threads, 0, own.work>>>(plan, image, floor, own.tiles.get(), own.counts,
                                                 own.strong);
    return JF_LAUNCHED();
}

} // namespace jf
