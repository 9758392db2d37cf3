/* Joins strong pixels into spots. The pixels are listed in row order and joined by union-find with
 * the earlier pixel as the root, so the spots come out in order with no sorting. */
#include "backend.cuh"
#include "stages/fragments.h"
#include "threads.cuh"

namespace jf
{
namespace
{

constexpr uint32_t block_threads = 256, rows_a_block = block_threads / warp_threads,
                   list_blocks = 256;

struct lists {
    const uint32_t *strong;
    uint32_t pitch, height, room;
    jf_window window;
    jf_counts *counts;
    uint32_t *row_counts, *block_counts;
    uint32_t *word_ranks; /* the list place of each word's first strong pixel */
    uint32_t *positions;  /* y in the high half */
    uint32_t *parents;
    jf_spot_sums *sums;
    jf_spot *spots;

    /* None if they do not fit, or are too many to be spots. */
    __device__ uint32_t listed() const
    {
        return counts->strong > room || jf_is_crowded(window, counts->strong) ? 0 : counts->strong;
    }

    __device__ bool is_strong(uint32_t x, uint32_t y) const
    {
        return x < pitch * 32 && jf_bit(strong, pitch, x, y);
    }

    __device__ uint32_t rank(uint32_t x, uint32_t y) const
    {
        const uint32_t word = y * pitch + x / 32;
        return word_ranks[word] + count_bits(strong[word] & ((1U << x % 32) - 1));
    }
};

/* One warp for each row. */
__global__ void count_rows(lists all)
{
    await_last_kernel();
    const uint32_t y = blockIdx.x * rows_a_block + warp_number();
    uint32_t count = 0;
#pragma unroll 4
    for (uint32_t word = lane_number(); y < all.height && word < all.pitch; word += warp_threads)
        count += count_bits(all.strong[y * all.pitch + word]);
    const scanned in_block = block_scan(count);
    if (lane_number() == 0)
        all.row_counts[y] = in_block.before;
    if (threadIdx.x == 0) {
        all.block_counts[blockIdx.x] = in_block.total;
        atomicAdd(&all.counts->strong, in_block.total);
    }
}

/* One warp for each row. A pixel's first parent is the start of its run within its word. */
__global__ void list_pixels(lists all)
{
    await_last_kernel();
    if (all.listed() == 0 || all.block_counts[blockIdx.x] == 0)
        return;
    const uint32_t y = blockIdx.x * rows_a_block + warp_number();
    uint32_t next = sum_of_earlier_blocks(all.block_counts) + all.row_counts[y];
    for (uint32_t column = 8 * lane_number(); y < all.height && column < all.pitch;
         column += 8 * warp_threads)
        prefetch_near(all.strong + y * all.pitch + column);
    for (uint32_t first = 0; y < all.height && first < all.pitch; first += warp_threads) {
        const uint32_t column = first + lane_number();
        const uint32_t word = column < all.pitch ? all.strong[y * all.pitch + column] : 0;
        const uint32_t through = warp_running_sum(count_bits(word));
        uint32_t place = next + through - count_bits(word), run_start = 0;
        next += __shfl_sync(whole_warp, through, warp_threads - 1);
        if (word)
            all.word_ranks[y * all.pitch + column] = place;
        for (uint32_t bits = word; bits; bits &= bits - 1, place++) {
            const uint32_t bit = lowest_bit(bits);
            if (!(word << 1 >> bit & 1))
                run_start = place;
            all.positions[place] = y << 16 | (column * 32 + bit);
            all.parents[place] = run_start;
        }
    }
}

/* Halves the path as it goes. Racing threads only ever store an ancestor, so any of them may win.
 */
__device__ uint32_t find_root(volatile uint32_t *parents, uint32_t pixel)
{
    for (uint32_t parent; (parent = parents[pixel]) != pixel;) {
        const uint32_t grandparent = parents[parent];
        if (grandparent != parent)
            parents[pixel] = grandparent;
        pixel = grandparent;
    }
    return pixel;
}

__device__ void unite(uint32_t *parents, uint32_t one, uint32_t other)
{
    while ((one = find_root(parents, one)) != (other = find_root(parents, other)))
        if (atomicCAS(&parents[max(one, other)], max(one, other), min(one, other)) ==
            max(one, other))
            return;
}

/* A link that the pixel to the left already makes is left out. */
__device__ void join_earlier(const lists &all, uint32_t i, uint32_t x, uint32_t y,
                             bool corners_touch)
{
    const bool left = all.is_strong(x - 1, y), above = y > 0 && all.is_strong(x, y - 1);
    const bool above_left = y > 0 && all.is_strong(x - 1, y - 1),
               above_right = y > 0 && all.is_strong(x + 1, y - 1);
    const bool corners = corners_touch && !above;
    /* Listed first, so that the lanes of a warp make their links side by side. */
    uint32_t links[2] = {i, i};
    if (left ? x % 32 == 0 : corners && above_left)
        links[1] = left ? i - 1 : all.rank(x - 1, y - 1);
    if (above ? !left || !above_left : corners && above_right)
        links[0] = all.rank(above ? x : x + 1, y - 1);
    for (const uint32_t link : links)
        if (link != i)
            unite(all.parents, i, link);
}

/* One thread for each strong pixel, here and in the next kernel. */
__global__ void join_neighbours(lists all, const __grid_constant__ jf_spot_plan plan,
                                const __grid_constant__ jf_image image)
{
    await_last_kernel();
    for (uint32_t i = thread_in_grid(), count = all.listed(); i < count; i += threads_in_grid()) {
        const uint32_t x = all.positions[i] & 0xFFFF, y = all.positions[i] >> 16;
        const int32_t value = jf_image_value(&image, x, y);
        join_earlier(all, i, x, y, jf_uses_box(&plan));
        all.sums[i] = jf_spot_sums_of_pixel(&plan, value, x, y);
    }
}

__global__ void add_to_roots(lists all)
{
    await_last_kernel();
    for (uint32_t i = thread_in_grid(), count = all.listed(); i < count; i += threads_in_grid()) {
        const uint32_t root = find_root(all.parents, i);
        if (root == i)
            continue;
        const jf_spot_sums own = all.sums[i];
        jf_spot_sums *sums = &all.sums[root];
        atomic_add(&sums->weight, own.weight);
        atomic_add(&sums->moment_x, own.moment_x);
        atomic_add(&sums->moment_y, own.moment_y);
        atomicMax(reinterpret_cast<unsigned long long *>(&sums->peak),
                  static_cast<unsigned long long>(own.peak));
        atomicAdd(&sums->pixels, 1);
        atomicMin(&sums->left, own.left);
        atomicMax(&sums->right, own.right);
        atomicMax(&sums->bottom, own.bottom);
    }
}

__device__ jf_pixel_tally tally_of_lane(jf_pixel_tally own, int32_t lane)
{
    return {__shfl_sync(whole_warp, own.count, lane), __shfl_sync(whole_warp, own.sum, lane),
            __shfl_sync(whole_warp, own.brighter, lane)};
}

/* By a warp, a row for each lane. A small spot's lines end within these. */
__device__ void prefetch_around(const jf_image &image, const jf_fragment_site &site)
{
    constexpr uint32_t reach = warp_threads / 2;
    const jf_box box = jf_box_around(image.width, image.height, site.x, site.y, reach);
    const uint32_t row = min(box.top + lane_number(), box.bottom);
    const uint32_t columns[] = {box.left, site.x, box.right};
    for (const uint32_t x : columns) {
        const size_t place = size_t{row} * image.width + x;
        prefetch_near(static_cast<const char *>(image.pixels) + place * (image.wide ? 4 : 2));
        prefetch_near(image.mask + row * image.pitch + x / 32);
    }
}

/* By a warp. Each lane reads half a line, one row of a block and one pixel of the rim. Spare lanes
 * repeat another's work, so the rim is counted twice. */
__device__ bool is_fragment(const jf_spot_plan &plan, const jf_image &image,
                            const jf_fragment_site site)
{
    static_assert(2 * JF_BEARINGS == warp_threads);
    prefetch_around(image, site);
    const auto lane = static_cast<int32_t>(lane_number());
    const auto bearing = static_cast<int32_t>(lane_number() % JF_BEARINGS);
    const int32_t block = lane % JF_SLOPE_BLOCKS;
    const jf_pixel_tally row =
        jf_block_row(&image, &site, block, min(lane / JF_SLOPE_BLOCKS, JF_BLOCK_SIDE - 1));
    const int32_t rim = jf_rim_value(&image, &site, bearing);
    const jf_pixel_tally half = jf_half_line(&image, &site, bearing, lane == bearing ? 1 : -1);
    jf_pixel_tally whole = {};
    for (int32_t i = 0; i < JF_BLOCK_SIDE; i++)
        whole = jf_joined_tallies(whole, tally_of_lane(row, block + i * JF_SLOPE_BLOCKS));
    const jf_pixel_tally core = tally_of_lane(whole, JF_CORE_BLOCK),
                         line = jf_joined_tallies(half, tally_of_lane(half, lane ^ JF_BEARINGS));
    const double ground = jf_ground_with_core(&plan, &site, core);
    const auto lanes_with = [](bool holds) { return count_bits(__ballot_sync(whole_warp, holds)); };
    return lanes_with(jf_is_ridge(line, ground)) > 0 ||
           jf_is_on_slope(lanes_with(jf_is_higher_block(whole, core)) > 0,
                          lanes_with(jf_is_valid(rim) && rim > ground),
                          lanes_with(jf_is_valid(rim)));
}

/* Adaptive's form of make_spots<false>. A block queues its spots, and its warps take one each. A
 * fragment loses its weight, and so makes no spot. */
template <bool wide>
__global__ void __launch_bounds__(block_threads)
    count_whole_spots(lists all, const __grid_constant__ jf_spot_plan plan, jf_image image)
{
    __shared__ jf_fragment_site sites[block_threads];
    __shared__ uint32_t roots[block_threads];
    image.wide = wide; /* as a constant, so that no branch parts the reads */
    await_last_kernel();
    const share own = share_of_block(all.listed());
    uint32_t made = 0;
    for (uint32_t first = own.first; first < own.end; first += block_threads) {
        const uint32_t i = min(first + threadIdx.x, own.end - 1), top = all.positions[i] >> 16;
        const jf_spot_sums sums = all.sums[i];
        jf_spot spot;
        const bool kept = all.parents[i] == first + threadIdx.x &&
                          jf_make_spot(&plan, &sums, top, &spot),
                   waits = kept && jf_may_be_fragment(&sums);
        const scanned queued = block_scan(waits);
        if (waits)
            sites[queued.before] = jf_fragment_site_of(&plan, &sums, top), roots[queued.before] = i;
        made += static_cast<uint32_t>(__syncthreads_count(kept));
        uint32_t dropped = 0; /* by this warp, so no more than its lanes */
#pragma unroll 1
        for (uint32_t next = warp_number(); next < queued.total;
             next += block_threads / warp_threads)
            if (is_fragment(plan, image, sites[next]) && lane_number() == dropped++)
                all.sums[roots[next]].weight = 0;
        made -= static_cast<uint32_t>(__syncthreads_count(lane_number() < dropped));
    }
    if (threadIdx.x == 0) {
        all.block_counts[blockIdx.x] = made;
        atomicAdd(&all.counts->spots_found, made);
    }
}

/* The blocks share the pixels in order. Run once to count the spots, and once to write them. */
template <bool writes>
__global__ void make_spots(lists all, const __grid_constant__ jf_spot_plan plan)
{
    await_last_kernel();
    const share own = share_of_block(all.listed());
    const uint32_t start = writes ? sum_of_earlier_blocks(all.block_counts) : 0;
    uint32_t made = 0;
    for (uint32_t first = own.first; first < own.end; first += block_threads) {
        const uint32_t i = first + threadIdx.x;
        jf_spot spot;
        const bool kept = i < own.end && all.parents[i] == i &&
                          jf_make_spot(&plan, &all.sums[i], all.positions[i] >> 16, &spot);
        const scanned places = block_scan(kept);
        if (writes && kept)
            all.spots[start + made + places.before] = spot;
        made += places.total;
    }
    if (!writes && threadIdx.x == 0) {
        all.block_counts[blockIdx.x] = made;
        atomicAdd(&all.counts->spots_found, made);
    }
}

constexpr uint32_t cut_threads = 1024, digit_bits = 10;

/* The least intensity that is kept, by radix selection; `ties` of the spots with it are. */
__device__ int64_t find_cut(const jf_spot *spots, uint32_t count, uint32_t &ties)
{
    __shared__ uint32_t bins[cut_threads], chosen, above;
    int64_t cut = 0;
    for (int shift = 4 * digit_bits; shift >= 0; shift -= digit_bits) {
        bins[threadIdx.x] = 0;
        __syncthreads();
        for (uint32_t i = threadIdx.x; i < count; i += cut_threads)
            if (spots[i].intensity >> shift >> digit_bits == cut)
                atomicAdd(&bins[~(spots[i].intensity >> shift) & (cut_threads - 1)], 1);
        __syncthreads();
        const uint32_t own = bins[threadIdx.x], before = block_scan(own).before;
        if (before < ties && ties <= before + own)
            chosen = cut_threads - 1 - threadIdx.x, above = before;
        __syncthreads();
        cut = cut << digit_bits | chosen;
        ties -= above;
    }
    return cut;
}

/* One block moves the `limit` most intense spots to the front, in their order. */
__global__ void __launch_bounds__(cut_threads)
    keep_most_intense(const jf_counts *counts, uint32_t limit, jf_spot *spots)
{
    await_last_kernel();
    const uint32_t count = counts->spots_found;
    if (count <= limit)
        return;
    uint32_t ties = limit, tied = 0, kept = 0;
    const int64_t cut = find_cut(spots, count, ties);
    for (uint32_t first = 0; first < count; first += cut_threads) {
        const bool inside = first + threadIdx.x < count;
        const jf_spot spot = inside ? spots[first + threadIdx.x] : jf_spot{};
        const scanned tie = block_scan(spot.intensity == cut);
        const bool keeps =
            spot.intensity > cut || (spot.intensity == cut && tied + tie.before < ties);
        const scanned place = block_scan(keeps);
        if (keeps)
            spots[kept + place.before] = spot;
        tied += tie.total, kept += place.total;
    }
}

} // namespace

bool group(slot &own, const jf_spot_plan &plan, const jf_image &image, jf_error *error)
{
    const uint32_t row_blocks = divide_up(image.height, rows_a_block), room = own.room.strong;
    if (!own.row_counts.reserve(size_t{row_blocks} * rows_a_block, error) ||
        !own.block_counts.reserve(JF_MAX(row_blocks, list_blocks), error) ||
        !own.word_ranks.reserve(size_t{image.pitch} * image.height, error) ||
        !own.positions.reserve(room, error) || !own.parents.reserve(room, error) ||
        !own.spot_sums.reserve(room, error) || !own.spots.reserve(room, error))
        return false;
    const lists all = {
        own.strong,           image.pitch,         image.height,         room,
        plan.window,          own.counts,          own.row_counts.get(), own.block_counts.get(),
        own.word_ranks.get(), own.positions.get(), own.parents.get(),    own.spot_sums.get(),
        own.spots.get()};
    const auto launch = [&](auto kernel, uint32_t blocks, auto... more) {
        return launch_chained(kernel, blocks, block_threads, own, error, all, more...);
    };
    const auto limit = static_cast<uint32_t>(plan.settings.max_spots);
    return launch(count_rows, row_blocks) && launch(list_pixels, row_blocks) &&
           launch(join_neighbours, list_blocks, plan, image) && launch(add_to_roots, list_blocks) &&
           (plan.settings.algorithm == JF_ADAPTIVE
                ? launch(image.wide ? count_whole_spots<true> : count_whole_spots<false>,
                         list_blocks, plan, image)
                : launch(make_spots<false>, list_blocks, plan)) &&
           launch(make_spots<true>, list_blocks, plan) &&
           (!own.room.cuts_spots || launch_chained(keep_most_intense, 1, cut_threads, own, error,
                                                   own.counts, limit, own.spots.get()));
}

} // namespace jf
