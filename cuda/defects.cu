/* Adds a frame to the defect sums. One histogram of each cell, around a sampled value, nearly
 * always holds every median that is needed; where it does not, radix selection finds them. */
#include "rings.cuh"

namespace jf
{
namespace
{

constexpr uint32_t bins_a_lane = bins / warp_threads;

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

/* The median distance of the valid counts from a value, a byte at a time, over this warp's cell or
 * over the ring. */
template <typename Pixel>
__device__ __noinline__ int32_t exact_median(histograms &shared, const jf_image &image,
                                             const uint32_t *order, uint32_t count, bool of_ring,
                                             int32_t from)
{
    uint32_t(&own)[bins] = shared.cells[warp_number()];
    uint32_t found = 0, position = 0;
#pragma unroll 1
    for (int shift = 24; shift >= 0; shift -= 8) {
        cell_pixels<Pixel>::clear(own);
#pragma unroll 4
        for (uint32_t place = lane_number(); place < count; place += warp_threads) {
            const uint32_t word = static_cast<const Pixel *>(image.pixels)[order[place]];
            const uint32_t leading = __sad(static_cast<int32_t>(word), from, 0) >> shift;
            if (jf_word_is_valid(&image, word) && leading / bins == found)
                atomicAdd(&own[leading % bins], 1);
        }
        cell_pixels<Pixel>::sum_cells(shared);
        const uint32_t *counts = of_ring ? shared.ring : own;
        const selected next =
            select_bin([&](uint32_t bin) { return counts[bin]; },
                       [&](uint32_t total) { return shift == 24 ? total / 2 : position; });
        found = found * bins + next.bin;
        position = next.position;
    }
    return static_cast<int32_t>(found);
}

/* The first and the last bin hold everything beyond the plain counts, so they settle nothing. */
template <typename Pixel>
__device__ medians measure(histograms &shared, const jf_image &image,
                           const cell_pixels<Pixel> &pixels)
{
    const selected cell = select_median(shared.cells[warp_number()]),
                   ring = select_median(shared.ring);
    const selected mad = select_bin(
        [&](uint32_t distance) {
            return (ring.bin + distance < bins ? shared.ring[ring.bin + distance] : 0) +
                   (distance > 0 && distance <= ring.bin ? shared.ring[ring.bin - distance] : 0);
        },
        [](uint32_t total) { return total / 2; });
    medians found = {cell.total, ring.total, pixels.base + static_cast<int32_t>(cell.bin) - 1,
                     pixels.base + static_cast<int32_t>(ring.bin) - 1,
                     static_cast<int32_t>(mad.bin)};
    const bool unsettled =
        (cell.total >= JF_MIN_CELL_PIXELS && (cell.bin == 0 || cell.bin > plain_codes)) ||
        (mad.bin >= ring.bin && shared.ring[0] > 0) || ring.bin + mad.bin > plain_codes;
    if (__syncthreads_or(unsettled && ring.total >= JF_MIN_RING_PIXELS)) {
        const auto median_distance = [&](bool of_ring, int32_t from) {
            return exact_median<Pixel>(shared, image, pixels.order, pixels.count, of_ring, from);
        };
        found.cell = median_distance(false, -JF_MAX_COUNTS) - JF_MAX_COUNTS;
        found.ring = median_distance(true, -JF_MAX_COUNTS) - JF_MAX_COUNTS;
        found.mad = median_distance(true, found.ring);
    }
    return found;
}

struct sums_out {
    jf_pixel_sums *pixels;
    jf_cell_sums *cells;
    uint16_t *recent;
    uint64_t *frames;
};

/* Below this, a plain count added to a recent count under it still fits 16 bits. */
constexpr uint32_t recent_limit = 0x8000;

template <typename Pixel>
__device__ void carry_eight(const cell_pixels<Pixel> &pixels, uint32_t first, const sums_out &sums)
{
#pragma unroll 1
    for (uint32_t place = first; place < min(first + cell_alignment, pixels.count); place++)
        jf_add_to(&sums.pixels[pixels.order[place]].value, sums.recent[pixels.start + place]);
}

/* Plain counts that are not lit, nearly all of them, are added eight at a time. */
template <typename Pixel>
__device__ void add_coded(const cell_pixels<Pixel> &pixels, const jf_cell_levels &levels,
                          const sums_out &sums)
{
    const uint32_t least_lit = pixels.code_of_least(
        static_cast<int32_t>(fminf(floorf(levels.threshold), JF_MAX_COUNTS)) + 1);
    const uint32_t bases = static_cast<uint32_t>(pixels.base) * 0x10001;
    for (uint32_t first = lane_number() * cell_alignment; first < pixels.count;
         first += warp_threads * cell_alignment) {
        const auto recent = reinterpret_cast<uint4 *>(sums.recent + pixels.start + first);
        uint4 held = *recent;
        const uint2 codes = pixels.eight_codes(first);
        if ((held.x | held.y | held.z | held.w) & recent_limit * 0x10001) {
            carry_eight(pixels, first, sums);
            held = {};
        }
        *recent = {held.x + bases + __byte_perm(codes.x, 0, 0x4140),
                   held.y + bases + __byte_perm(codes.x, 0, 0x4342),
                   held.z + bases + __byte_perm(codes.y, 0, 0x4140),
                   held.w + bases + __byte_perm(codes.y, 0, 0x4342)};
        /* That was right for lit plain counts too; for the other codes it is taken back. */
        for (uint32_t bits = pixels.from_code(codes, least_lit); bits; bits &= bits - 1) {
            const uint32_t bit = lowest_bit(bits), place = first + bit,
                           code = (bit < 4 ? codes.x : codes.y) >> bit % 4 * 8 & 0xFF;
            const uint32_t pair = bit < 2 ? held.x : bit < 4 ? held.y : bit < 6 ? held.z : held.w;
            auto own = static_cast<uint16_t>(pair >> bit % 2 * 16);
            if (place < pixels.count)
                jf_learn_pixel(&levels, pixels.value_at(place), &own,
                               &sums.pixels[pixels.order[place]]);
            if (code >= plain_codes)
                sums.recent[pixels.start + place] = own;
        }
    }
}

template <typename Pixel>
__global__ void __launch_bounds__(ring_threads, rings_a_processor)
    learn_rings(ring_table rings, jf_lit_rule rule, const __grid_constant__ jf_image image,
                const uint32_t *damaged, sums_out sums)
{
    extern __shared__ __align__(cell_alignment) uint8_t ring_codes[];
    __shared__ histograms shared;
    if (*damaged)
        return;
    cell_pixels<Pixel> pixels(image, rings, ring_codes);
    pixels.survey(shared);
    for (uint32_t place = lane_number() * 16; place < pixels.count; place += warp_threads * 16)
        prefetch_far(sums.recent + pixels.start + place);
    const medians found = measure(shared, image, pixels);
    const bool usable = found.ring_count >= JF_MIN_RING_PIXELS;
    const jf_cell_levels levels =
        jf_levels_of(rule, found.ring, found.mad, found.cell_count, found.cell);
    if (thread_in_grid() == 0)
        ++*sums.frames;
    if (usable && lane_number() == 0)
        jf_cell_sums_add(&sums.cells[pixels.cell], 1, levels.level, levels.local_level);
    if (usable && pixels.coded && static_cast<uint32_t>(pixels.base) < recent_limit - bins)
        return add_coded(pixels, levels, sums);
    pixels.for_each_value([&](uint32_t place, int32_t value) {
        uint16_t *recent = &sums.recent[pixels.start + place];
        jf_pixel_sums *own = &sums.pixels[pixels.order[place]];
        if (usable)
            jf_learn_pixel(&levels, value, recent, own);
        else
            jf_learn_pixel(nullptr, value, recent, own);
    });
}

} // namespace

bool learn(slot &own, jf_lit_rule rule, const jf_image &image, jf_error *error)
{
    device_sums &sums = own.owner->sums;
    sums.is_settled = false;
    return launch_on_rings(
        image.wide ? learn_rings<uint32_t> : learn_rings<uint16_t>, own, JF_MAP_LEARNING, error,
        rule, image, &own.counts->damaged,
        sums_out{sums.pixels.get(), sums.cells.get(), sums.recent.get(), sums.frames.get()});
}

} // namespace jf
