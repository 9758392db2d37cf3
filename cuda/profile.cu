/* Sums a frame's bins of q and its samples, in one launch. */
#include "backend.cuh"
#include "background.cuh"
#include "octets.cuh"

namespace jf
{
namespace
{

constexpr uint32_t block_warps = 16, block_threads = block_warps * warp_threads;
constexpr uint32_t sample_blocks = divide_up(JF_SAMPLES, block_warps);
constexpr uint32_t rows_at_once = 4, rows_a_warp = 2 * rows_at_once;
constexpr uint32_t block_width = warp_threads * octet_pixels,
                   block_height = block_warps * rows_a_warp;
static_assert(block_width * block_height <= 1 << 15, "a block's sums must fit 32 bits");

struct profile_table {
    const uint16_t *bin_of, *weights;
    uint32_t bins;
    const uint32_t *samples, *sample_start;
    double gain;
    jf_bin_sums *bins_out;
    jf_moments *samples_out;
};

/* Shared memory adds only 32 bits at a time, so counts are split at bit 16. */
struct block_bin {
    uint32_t low, weight;
    int32_t high;
};

__device__ uint32_t half_word(const uint4 &eight, int place)
{
    const uint32_t pair = place < 2 ? eight.x : place < 4 ? eight.y : place < 6 ? eight.z : eight.w;
    return pair >> place % 2 * 16 & 0xFFFF;
}

/* Neighbours in one bin are added together first. */
__device__ void add_octet(const octet &eight, const uint4 &bin_of, const uint4 &weights,
                          uint32_t bins, block_bin *sums)
{
    int32_t counts = 0;
    uint32_t weight = 0;
#pragma unroll
    for (int i = 0; i < octet_pixels; i++) {
        const uint32_t bin = half_word(bin_of, i);
        counts += eight.values[i];
        weight += (eight.valid >> i & 1) * half_word(weights, i);
        if (i + 1 < octet_pixels && half_word(bin_of, i + 1) == bin)
            continue;
        if (bin < bins) {
            atomicAdd(&sums[bin].low, static_cast<uint32_t>(counts) & 0xFFFF);
            atomicAdd(&sums[bin].weight, weight);
            if (counts >> 16)
                atomicAdd(&sums[bin].high, counts >> 16);
        }
        counts = 0, weight = 0;
    }
}

/* A thread takes eight columns of a few rows. */
template <typename Pixel, bool weighted>
__device__ void add_rows(const jf_image &image, const profile_table &table, uint32_t x,
                         uint32_t top, block_bin *sums)
{
    constexpr uint32_t ones = 0x10001;
    const column_reader<Pixel> reader(image, static_cast<int32_t>(x), JF_MAX_COUNTS);
    const auto mapped = [&](const uint16_t *map, int32_t y) {
        return reader.holds(y) ? __ldg(reinterpret_cast<const uint4 *>(map) + reader.place(y))
                               : uint4{};
    };
    stored_octet<Pixel> rows[rows_at_once];
    uint4 bin_of[rows_at_once];
#pragma unroll
    for (uint32_t row = 0; row < rows_at_once; row++) {
        rows[row] = reader.fetch(static_cast<int32_t>(top + row));
        bin_of[row] = mapped(table.bin_of, static_cast<int32_t>(top + row));
    }
#pragma unroll
    for (uint32_t row = 0; row < rows_at_once; row++) {
        const octet eight = reader.decode(rows[row]);
        if (eight.valid)
            add_octet(eight, bin_of[row],
                      weighted ? mapped(table.weights, static_cast<int32_t>(top + row))
                               : uint4{ones, ones, ones, ones},
                      table.bins, sums);
    }
}

template <typename Pixel, bool weighted>
__device__ void sum_bins(const jf_image &image, const profile_table &table, uint32_t block)
{
    extern __shared__ block_bin block_sums[];
    for (uint32_t bin = threadIdx.x; bin < table.bins; bin += block_threads)
        block_sums[bin] = {};
    __syncthreads();
    const uint32_t across = divide_up(image.width, block_width);
    const uint32_t x = block % across * block_width + lane_number() * octet_pixels;
    const uint32_t top = block / across * block_height + warp_number() * rows_a_warp;
#pragma unroll 1
    for (uint32_t y = top; y < top + rows_a_warp; y += rows_at_once)
        add_rows<Pixel, weighted>(image, table, x, y, block_sums);
    __syncthreads();
    for (uint32_t bin = threadIdx.x; bin < table.bins; bin += block_threads) {
        const block_bin own = block_sums[bin];
        if (own.weight == 0)
            continue;
        jf_add_to(&table.bins_out[bin].counts, int64_t{own.high} * 0x10000 + own.low);
        jf_add_to(&table.bins_out[bin].weight, own.weight);
    }
}

/* A warp is a sample. */
__device__ void sum_sample(const jf_image &image, const profile_table &table, uint32_t sample)
{
    const uint32_t first = table.sample_start[sample], end = table.sample_start[sample + 1];
    const jf_moments kept = warp_background(table.gain, [&](auto use) {
#pragma unroll 4
        for (uint32_t i = first + lane_number(); i < end; i += warp_threads)
            use(jf_sampled_value(&image, table.samples[i]));
    });
    if (lane_number() == 0)
        table.samples_out[sample] = kept;
}

/* The first blocks take the samples, and each of the others a rectangle of the frame. */
template <typename Pixel, bool weighted>
__global__ void __launch_bounds__(block_threads, 2)
    sum_profile(const __grid_constant__ jf_image image, const __grid_constant__ profile_table table)
{
    const uint32_t sample = thread_in_grid() / warp_threads;
    if (blockIdx.x >= sample_blocks)
        sum_bins<Pixel, weighted>(image, table, blockIdx.x - sample_blocks);
    else if (sample < JF_SAMPLES)
        sum_sample(image, table, sample);
}

} // namespace

bool load_profile(device_profile &loaded, const jf_profile_map *map, jf_error *error)
{
    loaded.map = map;
    if (!map || map->serial == loaded.serial)
        return true;
    const size_t places = size_t{map->pitch} * map->layout.place.window.height;
    const bool ok =
        loaded.samples.assign(map->samples.pixels, map->samples.start[JF_SAMPLES], error) &&
        loaded.sample_start.assign(map->samples.start, JF_SAMPLES + 1, error) &&
        (!map->bin_of || loaded.bin_of.assign(map->bin_of, places, error)) &&
        (!map->weights || loaded.weights.assign(map->weights, places, error));
    loaded.serial = ok ? map->serial : 0;
    return ok;
}

bool profile(slot &own, const jf_image &image, double gain, jf_error *error)
{
    const device_profile &loaded = own.owner->profile;
    const uint32_t bins = loaded.map->bins;
    if (!own.bins_out.reserve(JF_MAX_PROFILE_BINS, error) ||
        !own.samples_out.reserve(JF_SAMPLES, error))
        return false;
    const auto kernel =
        loaded.map->weights
            ? (image.wide ? sum_profile<uint32_t, true> : sum_profile<uint16_t, true>)
            : (image.wide ? sum_profile<uint32_t, false> : sum_profile<uint16_t, false>);
    const uint32_t blocks =
        bins ? divide_up(image.width, block_width) * divide_up(image.height, block_height) : 0;
    kernel<<<sample_blocks + blocks, block_threads, bins * sizeof(block_bin), own.work>>>(
        image, {loaded.bin_of.get(), loaded.weights.get(), bins, loaded.samples.get(),
                loaded.sample_start.get(), gain, own.bins, own.samples_out.get()});
    return JF_LAUNCHED();
}

} // namespace jf
