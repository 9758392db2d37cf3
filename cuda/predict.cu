/* Predicts, orders and truncates a frame's reflections, and matches its spots to them. */
#include <cub/device/device_radix_sort.cuh>

#include "backend.cuh"
#include "stages/match.h"
#include "threads.cuh"

namespace jf
{
namespace
{

constexpr uint32_t search_threads = 128, most_parts = 1024, list_blocks = 64, list_threads = 256;

struct rows_out {
    jf_counts *counts;
    uint32_t *part_counts;
    jf_reflection *rows;
    uint32_t room;
    jf_match_grid grid;

    __device__ void write(uint32_t place, const jf_reflection &row) const
    {
        rows[place] = row;
        grid.next[place] =
            atomicExch(&grid.first[jf_match_square_at(grid.window, row.x, row.y)], place + 1);
    }
};

/* The last line that starts at or before a point. */
__device__ uint32_t line_of(const uint32_t (&starts)[search_threads], uint32_t point)
{
    uint32_t line = 0;
    for (uint32_t step = search_threads / 2; step > 0; step /= 2)
        if (starts[line + step] <= point)
            line += step;
    return line;
}

/* Each lattice has as many blocks, which share its lines in order. A thread first finds one line's
 * points near the Ewald sphere; then the threads share all those points evenly. Run once to count,
 * and once to write. */
template <bool writes>
__global__ void __launch_bounds__(search_threads)
    search(const __grid_constant__ jf_prediction all, rows_out out)
{
    __shared__ jf_line lines[search_threads];
    __shared__ uint32_t starts[search_threads];
    if (writes && (out.counts->predicted_found > out.room || out.part_counts[blockIdx.x] == 0))
        return;
    const uint32_t parts = gridDim.x / static_cast<uint32_t>(all.lattices),
                   lattice = blockIdx.x / parts;
    const jf_predict_plan &plan = all.plans[lattice];
    const share own = share_of_part(jf_line_count(&plan), blockIdx.x % parts, parts);
    const uint32_t start = writes ? sum_of_earlier_blocks(out.part_counts) : 0;
    uint32_t made = 0;
    for (uint32_t first_line = own.first; first_line < own.end; first_line += search_threads) {
        const jf_line line = first_line + threadIdx.x < own.end
                                 ? jf_line_at(&plan, first_line + threadIdx.x)
                                 : jf_line{};
        const scanned points = block_scan(static_cast<uint32_t>(line.count));
        lines[threadIdx.x] = line;
        starts[threadIdx.x] = points.before;
        __syncthreads();
        for (uint32_t first = 0; first < points.total; first += search_threads) {
            const uint32_t point = first + threadIdx.x, at = line_of(starts, point);
            jf_reflection rows[2];
            const int count =
                point >= points.total
                    ? 0
                    : jf_predict_point(
                          &plan, lines[at].h, lines[at].k,
                          jf_line_l(&lines[at], static_cast<int32_t>(point - starts[at])), rows);
            const scanned places = block_scan(static_cast<uint32_t>(count));
            if (writes && count > 0)
                out.write(start + made + places.before, rows[0]);
            if (writes && count > 1)
                out.write(start + made + places.before + 1, rows[1]);
            made += places.total;
        }
    }
    if (!writes && threadIdx.x == 0) {
        out.part_counts[blockIdx.x] = made;
        atomicAdd(&out.counts->predicted_found, made);
        atomicAdd(&out.counts->found_of[lattice], made);
    }
}

/* One thread for each place in the buffer; the unused ones sort last. */
__global__ void make_keys(row_list list, uint64_t *keys, uint32_t *places)
{
    for (uint32_t i = thread_in_grid(); i < list.room; i += threads_in_grid()) {
        keys[i] =
            i < list.written() ? jf_rank_key(list.rows, i, list.counts->found_of) : UINT64_MAX;
        places[i] = i;
    }
}

/* One thread for each word that goes to the host. */
__global__ void deliver_rows(row_list list, jf_reflection *out)
{
    constexpr uint32_t row_words = sizeof(jf_reflection) / sizeof(uint64_t);
    const uint32_t words = list.kept() * row_words;
    for (uint32_t i = thread_in_grid(); i < words; i += threads_in_grid())
        reinterpret_cast<uint64_t *>(out)[i] = reinterpret_cast<const uint64_t *>(
            list.rows + list.place_of(i / row_words))[i % row_words];
}

/* One thread for each spot. */
__global__ void match_spots(jf_match_grid grid, const jf_reflection *rows, double radius,
                            uint32_t limit, jf_spot *spots, jf_counts *counts)
{
    await_last_kernel();
    uint32_t matched = 0;
    uint64_t squares = 0;
    for (uint32_t i = thread_in_grid(); i < min(counts->spots_found, limit);
         i += threads_in_grid()) {
        uint64_t square = 0;
        matched += jf_match_spot(&grid, rows, radius, &spots[i], &square);
        squares += square;
    }
    matched = warp_sum(matched), squares = warp_sum(squares);
    if (lane_number() == 0 && matched > 0) {
        atomicAdd(&counts->matched, matched);
        atomic_add(&counts->match_squares, squares);
    }
}

/* The sort is stable, so equal keys keep the order of h, k, l and δ. */
const uint32_t *rank_rows(slot &own, const jf_job &job, jf_error *error)
{
    const uint32_t room = own.room.reflections;
    if (!own.rank_keys.reserve(size_t{2} * room, error) ||
        !own.rank_rows.reserve(size_t{2} * room, error))
        return nullptr;
    uint64_t *keys = own.rank_keys.get();
    uint32_t *places = own.rank_rows.get();
    make_keys<<<list_blocks, list_threads, 0, own.work>>>(rows_of(own, job), keys, places);
    size_t bytes = 0;
    const auto sort = [&](void *scratch) {
        return JF_CUDA(cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, keys + room, places,
                                                       places + room, room, 0, 64, own.work));
    };
    return JF_LAUNCHED() && sort(nullptr) && own.sorting.reserve(bytes, error) &&
                   sort(own.sorting.get())
               ? places + room
               : nullptr;
}

uint32_t parts_a_lattice(const jf_prediction &all)
{
    uint32_t lines = 0;
    for (int lattice = 0; lattice < all.lattices; lattice++)
        lines = JF_MAX(lines, jf_line_count(&all.plans[lattice]));
    return JF_MIN(divide_up(lines, warp_threads), most_parts / static_cast<uint32_t>(all.lattices));
}

} // namespace

bool predict(slot &own, const jf_job &job, jf_error *error)
{
    const uint32_t room = own.room.reflections;
    if (!own.part_counts.reserve(most_parts, error) || !own.reflections.reserve(room, error) ||
        !own.match_next.reserve(room, error) ||
        !own.reflections_out.reserve(rows_of(own, job).limit, error))
        return false;
    const rows_out out = {own.counts, own.part_counts.get(), own.reflections.get(), room,
                          grid_of(own, job)};
    const uint32_t parts =
        parts_a_lattice(job.prediction) * static_cast<uint32_t>(job.prediction.lattices);
    search<false><<<parts, search_threads, 0, own.work>>>(job.prediction, out);
    search<true><<<parts, search_threads, 0, own.work>>>(job.prediction, out);
    own.ranking = own.room.ranks ? rank_rows(own, job, error) : nullptr;
    if (own.room.ranks && !own.ranking)
        return false;
    deliver_rows<<<list_blocks, list_threads, 0, own.work>>>(rows_of(own, job),
                                                             own.reflections_out.get());
    return JF_LAUNCHED();
}

bool match(slot &own, const jf_job &job, jf_error *error)
{
    return launch_chained(match_spots, 4 * list_blocks, 64, own, error, grid_of(own, job),
                          own.reflections.get(), job.prediction.plans[0].settings.match_radius,
                          static_cast<uint32_t>(job.spots.settings.max_spots), own.spots.get(),
                          own.counts);
}

} // namespace jf
