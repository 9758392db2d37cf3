/* Both passes of LocalBox, only around the candidates. A block takes one tile's candidates and
 * copies their surroundings to shared memory; its warps share the rows of pass one, which covers
 * all pixels within the candidates' windows, and then those of pass two. */
#include "backend.cuh"
#include "windows.cuh"

namespace jf
{
namespace
{

constexpr int32_t warps = 4, lanes = warp_threads, blocks_a_processor = 5;
constexpr int32_t columns_a_lane = 3, most_half = 15;

/* Inclusive; it may stick out of the image. */
struct area {
    int32_t left, top, right, bottom;

    __device__ area widened(int32_t by) const
    {
        return {left - by, top - by, right + by, bottom + by};
    }

    __device__ int32_t width() const
    {
        return right - left + 1;
    }

    __device__ int32_t height() const
    {
        return bottom - top + 1;
    }
};

struct tile_memory {
    /* Twice the count plus one, or 0 for a pixel that is not summed. */
    int32_t terms[tile_side + 4 * most_half][columns_a_lane * lanes];
    ulonglong2 prefix[warps][columns_a_lane * lanes + 1]; /* up to each column, after a zero */
    uint32_t marked[tile_side + 2 * most_half][2];        /* by pass one, over its area */
};

__device__ int32_t lane()
{
    return static_cast<int32_t>(lane_number());
}

__device__ int32_t warp()
{
    return static_cast<int32_t>(warp_number());
}

template <typename Pixel>
__device__ void copy_surroundings(const jf_image &image, area all, tile_memory &shared)
{
    constexpr int batch = 8;
    for (int32_t column = lane(); column - lane() < all.width(); column += lanes) {
        const auto x = static_cast<uint32_t>(all.left + column);
        for (int32_t first = warp(); first < all.height(); first += batch * warps) {
            uint32_t words[batch], masks[batch];
#pragma unroll
            for (int i = 0; i < batch; i++) {
                const auto y = static_cast<uint32_t>(all.top + first + i * warps);
                const bool inside = x < image.width && y < image.height &&
                                    first + i * warps < all.height() && column < all.width();
                words[i] =
                    inside ? __ldg(static_cast<const Pixel *>(image.pixels) + (y * image.width + x))
                           : 0;
                masks[i] = inside ? __ldg(image.mask + (y * image.pitch + x / 32)) : whole_warp;
            }
#pragma unroll
            for (int i = 0; i < batch; i++)
                if (first + i * warps < all.height())
                    shared.terms[first + i * warps][column] =
                        jf_word_is_valid(&image, words[i]) && !(masks[i] >> x % 32 & 1)
                            ? static_cast<int32_t>(2 * words[i] + 1)
                            : 0;
        }
    }
}

/* A lane's three columns of the windows on one row. */
struct column_sums {
    uint32_t sums[columns_a_lane] = {}, counts[columns_a_lane] = {};
    uint64_t squares[columns_a_lane] = {};

    template <int32_t sign>
    __device__ void add(const int32_t *row)
    {
#pragma unroll
        for (int i = 0; i < columns_a_lane; i++) {
            const int32_t term = row[columns_a_lane * lane() + i], value = term >> 1;
            sums[i] += static_cast<uint32_t>(sign * value);
            counts[i] += static_cast<uint32_t>(sign * (term & 1));
            squares[i] += static_cast<uint64_t>(int64_t{sign * value} * value);
        }
    }

    __device__ void write_prefix(ulonglong2 *prefix) const
    {
        prefix_over_warp<columns_a_lane>(
            [&](int i) {
                return packed_sums(static_cast<int32_t>(counts[i]), static_cast<int32_t>(sums[i]),
                                   squares[i]);
            },
            [&](int i, ulonglong2 through) { prefix[columns_a_lane * lane() + 1 + i] = through; });
    }
};

/* Gives `test_row` the column sums on each of this warp's share of some rows of `terms`. */
template <typename Test>
__device__ void slide_down(const tile_memory &shared, int32_t first_row, int32_t rows, int32_t half,
                           Test test_row)
{
    const int32_t each = max((rows + warps - 1) / warps, 4);
    const int32_t top = first_row + warp() * each, end = min(top + each, first_row + rows);
    if (top >= end)
        return;
    column_sums sums;
#pragma unroll 6
    for (int32_t row = top - half; row < top + half; row++)
        sums.add<1>(shared.terms[row]);
    for (int32_t row = top; row < end; row++) {
        sums.add<1>(shared.terms[row + half]);
        test_row(sums, row);
        sums.add<-1>(shared.terms[row - half]);
    }
}

__device__ bool passes(const jf_spot_plan &plan, const ulonglong2 *prefix, int32_t column,
                       int32_t value, bool left_out)
{
    return jf_passes(&plan, JF_TEST_BOX, value, left_out,
                     moments_between(prefix[column - plan.half], prefix[column + plan.half + 1]));
}

/* Takes the pixels that pass out of `terms`. */
__device__ void first_pass(const jf_spot_plan &plan, area tested, tile_memory &shared)
{
    const int32_t half = plan.half;
    ulonglong2 *prefix = shared.prefix[warp()];
    slide_down(shared, half, tested.height(), half, [&](const column_sums &sums, int32_t row) {
        int32_t terms[2];
        bool asked[2];
#pragma unroll
        for (int32_t part = 0; part < 2; part++) {
            terms[part] = part * lanes + lane() < tested.width()
                              ? shared.terms[row][half + part * lanes + lane()]
                              : 0;
            asked[part] = terms[part] != 0 && terms[part] >> 1 >= plan.settings.photon_floor;
        }
        if (__any_sync(whole_warp, asked[0] || asked[1]))
            sums.write_prefix(prefix);
#pragma unroll
        for (int32_t part = 0; part < 2; part++) {
            const uint32_t marked = __ballot_sync(
                whole_warp, asked[part] && passes(plan, prefix, half + part * lanes + lane(),
                                                  terms[part] >> 1, false));
            if (lane() == 0)
                shared.marked[row - half][part] = marked;
        }
    });
    __syncthreads();
    const int32_t row = static_cast<int32_t>(threadIdx.x / 2),
                  part = static_cast<int32_t>(threadIdx.x % 2);
    for (uint32_t bits = row < tested.height() ? shared.marked[row][part] : 0; bits;
         bits &= bits - 1)
        shared.terms[half + row][half + part * lanes + static_cast<int32_t>(lowest_bit(bits))] = 0;
    __syncthreads();
}

/* Lane i holds row i of the tile's candidates. */
__device__ void second_pass(const jf_spot_plan &plan, const jf_image &image, area tested,
                            uint32_t own_row, tile_memory &shared, uint32_t *strong)
{
    const int32_t margin = 2 * plan.half, shift = tested.left % 32;
    slide_down(
        shared, margin, tested.height(), plan.half, [&](const column_sums &sums, int32_t row) {
            const auto x = static_cast<uint32_t>(tested.left + lane()),
                       y = static_cast<uint32_t>(tested.top + row - margin);
            const uint32_t candidates =
                __shfl_sync(whole_warp, own_row, static_cast<int>(y % tile_side)) >> shift;
            if (!candidates)
                return;
            const bool asked = candidates >> lane() & 1;
            const int32_t value = asked ? jf_image_value(&image, x, y) : 0;
            sums.write_prefix(shared.prefix[warp()]);
            const uint32_t kept = __ballot_sync(
                whole_warp, asked && (value == JF_SATURATED_VALUE ||
                                      passes(plan, shared.prefix[warp()], margin + lane(), value,
                                             shared.terms[row][margin + lane()] == 0)));
            if (lane() == 0)
                strong[y * image.pitch + x / 32] = kept << shift;
        });
}

template <typename Pixel>
__global__ void __launch_bounds__(warps *lanes, blocks_a_processor)
    test_listed_tiles(const __grid_constant__ jf_spot_plan plan,
                      const __grid_constant__ jf_image image, const uint32_t *tiles,
                      const jf_counts *counts, uint32_t *strong)
{
    await_last_kernel();
    __shared__ tile_memory shared;
    if (lane() == 0)
        shared.prefix[warp()][0] = {0, 0};
    for (uint32_t i = blockIdx.x; i < counts->tiles; i += gridDim.x) {
        const uint32_t word = tiles[i] % image.pitch, top = tiles[i] / image.pitch * tile_side,
                       y = top + lane_number();
        const uint32_t candidates = y < image.height ? strong[y * image.pitch + word] : 0;
        const uint32_t rows = __ballot_sync(whole_warp, candidates != 0),
                       columns = warp_or(candidates);
        const area tested = {static_cast<int32_t>(word * 32 + lowest_bit(columns)),
                             static_cast<int32_t>(top + lowest_bit(rows)),
                             static_cast<int32_t>(word * 32 + highest_bit(columns)),
                             static_cast<int32_t>(top + highest_bit(rows))};
        copy_surroundings<Pixel>(image, tested.widened(2 * plan.half), shared);
        __syncthreads();
        first_pass(plan, tested.widened(plan.half), shared);
        second_pass(plan, image, tested, candidates, shared, strong);
        __syncthreads();
    }
}

} // namespace

bool test_tiles(slot &own, const jf_spot_plan &plan, const jf_image &image, jf_error *error)
{
    const auto kernel = image.wide ? test_listed_tiles<uint32_t> : test_listed_tiles<uint16_t>;
    const uint32_t blocks = JF_MIN(tile_count(image.width, image.height),
                                   4 * blocks_a_processor * own.owner->processors);
    return launch_chained(kernel, blocks, warps * lanes, own, error, plan, image, own.tiles.get(),
                          own.counts, own.strong);
}

} // namespace jf
