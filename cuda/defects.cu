/* Adds a frame to the defect sums. One histogram of each cell, around a sampled value, nearly
 * always holds every median that is needed; where it does not, radix selection finds them. */
#include "rings.cuh"

namespace jf
{
namespace
{

constexpr uint32_t bins = 256, bins_a_lane = bins / warp_threads;

struct histograms {
    uint32_t cells[JF_SECTORS][bins];
    uint32_t ring[bins];
    int32_t samples[warp_threads];
};

struct medians {
    uint32_t cell_count, ring_count;
    int32_t cell, ring, mad;
};

/* The bin that holds a position in ascending order, and the position within that bin. */
struct selected {
    uint32_t bin, position, total;
};

/* A warp finds `position_of(total)` among the bins that `count_of` gives. */
template <typename Count, typename Position>
__device__ selected select_bin(Count count_of, Position position_of)
{
    uint32_t counts[bins_a_lane], own = 0;
#pragma unroll
    for (uint32_t i = 0; i < bins_a_lane; i++)
        own += counts[i] = count_of(lane_number() * bins_a_lane + i);
    const uint32_t through = warp_running_sum(own),
                   total = __shfl_sync(whole_warp, through, warp_threads - 1);
    const uint32_t wanted = position_of(total);
    uint32_t position = wanted - (through - own), bin = 0;
#pragma unroll
    for (uint32_t i = 0; i + 1 < bins_a_lane; i++)
        if (bin == i && position >= counts[i])
            position -= counts[i], bin++;
    const int holder = static_cast<int>(
        min(count_bits(__ballot_sync(whole_warp, through <= wanted)), warp_threads - 1));
    return {__shfl_sync(whole_warp, lane_number() * bins_a_lane + bin, holder),
            __shfl_sync(whole_warp, position, holder), total};
}

__device__ selected select_median(const uint32_t (&counts)[bins])
{
    return select_bin([&](uint32_t bin) { return counts[bin]; },
                      [](uint32_t total) { return total / 2; });
}

/* Fills the cells' histograms and the ring's. `bin_of` may give `bins` to leave a value out. */
template <typename Bin>
__device__ void fill_histograms(histograms &shared, const cell_pixels &pixels, Bin bin_of)
{
    uint32_t(&own)[bins] = shared.cells[warp_number()];
    for (uint32_t bin = lane_number(); bin < bins; bin += warp_threads)
        own[bin] = 0;
    __syncwarp();
    pixels.for_each([&](uint32_t, int32_t value) {
        const uint32_t bin = jf_is_valid(value) ? bin_of(value) : bins;
        if (bin < bins)
            atomicAdd(&own[bin], 1);
    });
    __syncthreads();
    if (threadIdx.x < bins) {
        uint32_t count = 0;
        for (const auto &cell : shared.cells)
            count += cell[threadIdx.x];
        shared.ring[threadIdx.x] = count;
    }
    __syncthreads();
}

/* The median of a key of 32 bits, a byte at a time, over this warp's cell or over the ring. */
template <typename Key>
__device__ uint32_t exact_median(histograms &shared, const cell_pixels &pixels, bool of_ring,
                                 Key key_of)
{
    uint32_t found = 0, position = 0;
#pragma unroll 1
    for (int shift = 24; shift >= 0; shift -= 8) {
        fill_histograms(shared, pixels, [&](int32_t value) {
            const uint32_t leading = key_of(value) >> shift;
            return leading / bins == found ? leading % bins : bins;
        });
        const uint32_t *counts = of_ring ? shared.ring : shared.cells[warp_number()];
        const selected next =
            select_bin([&](uint32_t bin) { return counts[bin]; },
                       [&](uint32_t total) { return shift == 24 ? total / 2 : position; });
        found = found * bins + next.bin;
        position = next.position;
    }
    return found;
}

__device__ void measure_exactly(histograms &shared, const cell_pixels &pixels, medians &found)
{
    const auto from_lowest = [](int32_t value) {
        return static_cast<uint32_t>(value + JF_MAX_COUNTS);
    };
    found.cell =
        static_cast<int32_t>(exact_median(shared, pixels, false, from_lowest) - JF_MAX_COUNTS);
    found.ring =
        static_cast<int32_t>(exact_median(shared, pixels, true, from_lowest) - JF_MAX_COUNTS);
    found.mad = static_cast<int32_t>(exact_median(shared, pixels, true, [&](int32_t value) {
        return static_cast<uint32_t>(abs(value - found.ring));
    }));
}

/* The median of two pixels from each cell. Any value would do; a good one saves time. */
__device__ int32_t typical_value(histograms &shared, const cell_pixels &pixels)
{
    if (lane_number() < 2)
        shared.samples[2 * warp_number() + lane_number()] =
            pixels.count > 0 ? pixels.value_at(pixels.count / 4 * (1 + 2 * lane_number()))
                             : JF_ERROR_VALUE;
    __syncthreads();
    const int32_t own = shared.samples[lane_number()];
    const uint32_t valid = __ballot_sync(whole_warp, jf_is_valid(own));
    uint32_t rank = 0;
    for (uint32_t lane = 0; lane < warp_threads; lane++)
        rank += valid >> lane & 1 && (shared.samples[lane] < own ||
                                      (shared.samples[lane] == own && lane < lane_number()));
    const uint32_t middle = __ballot_sync(whole_warp, rank == count_bits(valid) / 2) & valid;
    return middle ? shared.samples[lowest_bit(middle)] : 0;
}

/* The first and the last bin also hold everything beyond them, so they settle nothing. */
__device__ medians measure(histograms &shared, const cell_pixels &pixels)
{
    constexpr int32_t last = bins - 1;
    const int32_t base = typical_value(shared, pixels) - last / 2;
    fill_histograms(shared, pixels, [&](int32_t value) {
        return static_cast<uint32_t>(max(min(value - base, last), 0));
    });
    const selected cell = select_median(shared.cells[warp_number()]),
                   ring = select_median(shared.ring);
    const selected mad = select_bin(
        [&](uint32_t distance) {
            return (ring.bin + distance < bins ? shared.ring[ring.bin + distance] : 0) +
                   (distance > 0 && distance <= ring.bin ? shared.ring[ring.bin - distance] : 0);
        },
        [](uint32_t total) { return total / 2; });
    medians found = {cell.total, ring.total, base + static_cast<int32_t>(cell.bin),
                     base + static_cast<int32_t>(ring.bin), static_cast<int32_t>(mad.bin)};
    const bool unsettled =
        (cell.total >= JF_MIN_CELL_PIXELS && (cell.bin == 0 || cell.bin == last)) ||
        mad.bin >= ring.bin || ring.bin + mad.bin >= last;
    if (__syncthreads_or(unsettled && ring.total >= JF_MIN_RING_PIXELS))
        measure_exactly(shared, pixels, found);
    return found;
}

struct sums_out {
    jf_pixel_sums *pixels;
    jf_cell_sums *cells;
    uint16_t *recent;
    uint64_t *frames;
};

__device__ void add_pixels(const cell_pixels &pixels, const jf_cell_levels *levels,
                           const sums_out &sums)
{
    constexpr int batch = 4;
    uint16_t *recent = sums.recent + pixels.start;
    for (uint32_t first = lane_number(); first < pixels.count; first += batch * warp_threads) {
        uint16_t held[batch];
        uint32_t indices[batch];
#pragma unroll
        for (int i = 0; i < batch; i++) {
            const uint32_t place = min(first + i * warp_threads, pixels.count - 1);
            held[i] = recent[place];
            indices[i] = __ldg(pixels.order + place);
        }
#pragma unroll
        for (int i = 0; i < batch; i++) {
            const uint32_t place = first + i * warp_threads;
            if (place < pixels.count) {
                jf_learn_pixel(levels, pixels.value_at(place), &held[i], &sums.pixels[indices[i]]);
                recent[place] = held[i];
            }
        }
    }
}

__global__ void __launch_bounds__(ring_threads, 3)
    learn_rings(ring_table rings, jf_lit_rule rule, const __grid_constant__ jf_image image,
                const uint32_t *damaged, sums_out sums)
{
    extern __shared__ uint16_t ring_cache[];
    __shared__ histograms shared;
    if (*damaged)
        return;
    const cell_pixels pixels(image, rings, ring_cache);
    pixels.gather([](int32_t) {});
    for (uint32_t place = lane_number() * 32; place < pixels.count; place += warp_threads * 32)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(sums.recent + pixels.start + place));
    const medians found = measure(shared, pixels);
    if (thread_in_grid() == 0)
        ++*sums.frames;
    if (found.ring_count < JF_MIN_RING_PIXELS) {
        add_pixels(pixels, nullptr, sums);
        return;
    }
    const jf_cell_levels levels =
        jf_levels_of(rule, found.ring, found.mad, found.cell_count, found.cell);
    add_pixels(pixels, &levels, sums);
    if (lane_number() == 0)
        jf_cell_sums_add(&sums.cells[pixels.cell], 1, levels.level, levels.local_level);
}

} // namespace

bool learn(slot &own, jf_lit_rule rule, const jf_image &image, jf_error *error)
{
    const device_sums &sums = own.owner->sums;
    return launch_on_rings(
        learn_rings, own, JF_VIEW_LEARNING, error, rule, image, &own.counts->damaged,
        sums_out{sums.pixels.get(), sums.cells.get(), sums.recent.get(), sums.frames.get()});
}

} // namespace jf
