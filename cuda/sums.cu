/* The defect sums between frames: folding them on to the first device, and judging them there. */
#include "rings.cuh"

namespace jf
{
namespace
{

constexpr uint32_t block_threads = 256, keeping_blocks = 512;
/* A review reads every pixel's sums, and its heavy work is for a few. That must not claim the
 * registers of so many threads that the rest wait for memory. */
constexpr uint32_t blocks_a_processor = 4;
constexpr size_t piece_bytes = 32 << 20;

/* A block is a ring and each warp a sector. Carries the recent counts into the wide sums, and adds
 * up the ring's chance counts if there is somewhere to put them. */
__global__ void settle_rings(ring_table rings, uint16_t *recent, jf_pixel_sums *pixels,
                             const jf_cell_sums *cells, jf_chance *chances)
{
    const uint32_t cell = blockIdx.x * JF_SECTORS + warp_number(), start = rings.cell_start[cell];
    jf_chance chance = {0, 0, 0};
    const jf_cell_sums own = cells[cell];
    const uint32_t end = start + rings.cell_count[cell];
#pragma unroll 4
    for (uint32_t i = start + lane_number(); i < end; i += warp_threads) {
        jf_pixel_sums *pixel = &pixels[rings.order[i]];
        pixel->value += recent[i];
        recent[i] = 0;
        jf_chance_add(&chance, &own, pixel);
    }
    chance = {warp_sum(chance.lit), warp_sum(chance.seen), warp_sum(chance.counts)};
    if (chances && lane_number() == 0) {
        atomic_add(&chances[blockIdx.x].lit, chance.lit);
        atomic_add(&chances[blockIdx.x].seen, chance.seen);
        jf_add_to(&chances[blockIdx.x].counts, chance.counts);
    }
}

__device__ void add(jf_pixel_sums &sums, const jf_pixel_sums &more)
{
    jf_pixel_sums_add(&sums, &more);
}

__device__ void add(jf_cell_sums &sums, const jf_cell_sums &more)
{
    jf_cell_sums_add(&sums, more.frames, more.level, more.local_level);
}

__device__ void add(uint64_t &frames, const uint64_t &more)
{
    frames += more;
}

/* One thread for each element, in this kernel and the next three. */
template <typename T>
__global__ void add_elements(T *sums, const T *more, uint32_t count)
{
    if (thread_in_grid() < count)
        add(sums[thread_in_grid()], more[thread_in_grid()]);
}

__global__ void __launch_bounds__(block_threads, blocks_a_processor)
    count_shapes(jf_learnt learnt, uint32_t *shapes)
{
    const uint32_t index = thread_in_grid();
    if (index >= learnt.width * learnt.height)
        return;
    for (uint32_t own = jf_shapes_at(&learnt, index); own; own &= own - 1)
        atomicAdd(&shapes[lowest_bit(own)], 1);
}

__global__ void __launch_bounds__(block_threads, blocks_a_processor)
    judge_pixels(jf_verdict_rule rule, jf_learnt learnt, uint8_t *verdicts)
{
    const uint32_t index = thread_in_grid();
    if (index < learnt.width * learnt.height)
        verdicts[index] = static_cast<uint8_t>(
            jf_judge(&rule, &learnt, index % learnt.width, index / learnt.width));
}

__global__ void pack_verdicts(jf_verdict_rule rule, jf_learnt learnt, const uint8_t *judged,
                              jf_verdict_word *words)
{
    const uint32_t place = thread_in_grid() / 32, x = place % learnt.pitch * 32 + lane_number(),
                   y = place / learnt.pitch;
    if (y >= learnt.height)
        return;
    const uint32_t verdict =
        x < learnt.width ? jf_final_verdict(&rule, &learnt, judged, x, y) : JF_SOUND;
    jf_verdict_word word = {place, {}};
    for (int bit = 0; bit < JF_VERDICT_BITS; bit++)
        word.bits[bit] = __ballot_sync(whole_warp, (verdict >> bit & 1) != 0);
    if (lane_number() == 0)
        words[place] = word;
}

/* The blocks share the words in order. Run once to count those that hold a verdict, and once to
 * write them to the host. The total follows the blocks' counts. */
template <bool writes>
__global__ void keep_judged(const jf_verdict_word *words, uint32_t count, uint32_t *block_counts,
                            jf_verdict_word *kept)
{
    const share own = share_of_block(count);
    uint32_t next = writes ? sum_of_earlier_blocks(block_counts) : 0;
    for (uint32_t first = own.first; first < own.end; first += block_threads) {
        const jf_verdict_word word =
            first + threadIdx.x < own.end ? words[first + threadIdx.x] : jf_verdict_word{};
        const scanned places = block_scan(jf_judged_pixels(&word) != 0);
        if (writes && jf_judged_pixels(&word))
            reinterpret_cast<uint4 *>(kept)[next + places.before] = {word.place, word.bits[0],
                                                                     word.bits[1], word.bits[2]};
        next += places.total;
    }
    if (threadIdx.x == 0 && (!writes || blockIdx.x == gridDim.x - 1))
        block_counts[blockIdx.x + writes] = next;
}

/* One thread for each pixel that is asked for. */
__global__ void pick_pixels(const jf_pixel_sums *pixels, const uint32_t *indices, uint32_t count,
                            jf_pixel_sums *picked)
{
    if (thread_in_grid() < count)
        picked[thread_in_grid()] = pixels[indices[thread_in_grid()]];
}

/* One thread for each tile. */
__global__ void sum_tiles(jf_learnt learnt, jf_tiling grid, jf_tile *tiles)
{
    const uint32_t tile = thread_in_grid();
    if (tile < grid.count)
        tiles[tile] = jf_tile_at(&learnt, grid.side, tile % grid.columns, tile / grid.columns);
}

jf_learnt learnt_of(const gpu &all, int32_t highest)
{
    const device &first = all.devices[0];
    const device_map &map = first.maps[JF_MAP_LEARNING];
    return {map.window.width,
            map.window.height,
            map.pitch,
            map.mask.get(),
            all.cell_of.get(),
            first.sums.cells.get(),
            first.sums.pixels.get(),
            highest};
}

size_t pixel_count(const gpu &all)
{
    const jf_window window = all.devices[0].maps[JF_MAP_LEARNING].window;
    return size_t{window.width} * window.height;
}

size_t cell_count(const gpu &all)
{
    return size_t{all.devices[0].maps[JF_MAP_LEARNING].ring_count} * JF_SECTORS;
}

bool settle(device &owner, jf_chance *chances, jf_error *error)
{
    device_sums &sums = owner.sums;
    if (sums.is_settled && !chances)
        return true;
    settle_rings<<<owner.maps[JF_MAP_LEARNING].ring_count, ring_threads>>>(
        table_of(owner, JF_MAP_LEARNING), sums.recent.get(), sums.pixels.get(), sums.cells.get(),
        chances);
    sums.is_settled = JF_LAUNCHED() && JF_CUDA(cudaStreamSynchronize(nullptr));
    return sums.is_settled;
}

bool clear(const gpu &all, device &owner, jf_error *error)
{
    device_sums &sums = owner.sums;
    return sums.pixels.assign_zeros(pixel_count(all), error) &&
           sums.recent.assign_zeros(owner.maps[JF_MAP_LEARNING].places, error) &&
           sums.cells.assign_zeros(cell_count(all), error) && sums.frames.assign_zeros(1, error);
}

/* `more` may lie on the host or on any device; it comes over in pieces. */
template <typename T>
bool add_array(gpu &all, const device_array<T> &sums, const T *more, size_t count, jf_error *error)
{
    constexpr size_t each = piece_bytes / sizeof(T);
    for (size_t first = 0; first < count; first += each) {
        const auto length = static_cast<uint32_t>(JF_MIN(each, count - first));
        if (!all.staging.assign(reinterpret_cast<const uint8_t *>(more + first), length * sizeof(T),
                                error))
            return false;
        add_elements<<<divide_up(length, block_threads), block_threads>>>(
            sums.get() + first, reinterpret_cast<const T *>(all.staging.get()), length);
    }
    return JF_LAUNCHED() && JF_CUDA(cudaStreamSynchronize(nullptr));
}

bool add_to_first(gpu &all, const jf_pixel_sums *pixels, const jf_cell_sums *cells,
                  const uint64_t *frames, jf_error *error)
{
    const device_sums &sums = all.devices[0].sums;
    return enter_when_idle(all.devices[0], error) &&
           add_array(all, sums.pixels, pixels, pixel_count(all), error) &&
           add_array(all, sums.cells, cells, cell_count(all), error) &&
           add_array(all, sums.frames, frames, 1, error);
}

/* Leaves all that was learnt on the first device, which is then the current one. */
bool fold_devices(gpu &all, jf_error *error)
{
    for (int i = 1; i < all.device_count; i++) {
        device &other = all.devices[i];
        if (!enter_when_idle(other, error) || !settle(other, nullptr, error) ||
            !add_to_first(all, other.sums.pixels.get(), other.sums.cells.get(),
                          other.sums.frames.get(), error) ||
            !enter_when_idle(other, error) || !clear(all, other, error))
            return false;
    }
    return enter_when_idle(all.devices[0], error);
}

bool take_census(gpu &all, jf_tally &tally, jf_error *error)
{
    if (!all.shapes.assign_zeros(JF_SHAPES, error))
        return false;
    count_shapes<<<divide_up(pixel_count(all), block_threads), block_threads>>>(
        learnt_of(all, tally.highest), all.shapes.get());
    return JF_LAUNCHED() && all.shapes.read(tally.shapes, JF_SHAPES, error);
}

} // namespace

bool clear_sums(jf_backend *backend, jf_error *error)
{
    const gpu &all = *static_cast<gpu *>(backend);
    return on_each_device(backend, error, [&](device &own) { return clear(all, own, error); });
}

bool read_sums(jf_backend *backend, jf_defect_sums *sums, jf_error *error)
{
    gpu &all = *static_cast<gpu *>(backend);
    const device_sums &own = all.devices[0].sums;
    return fold_devices(all, error) && settle(all.devices[0], nullptr, error) &&
           own.pixels.read(sums->pixels, sums->pixel_count, error) &&
           own.cells.read(sums->cells, sums->cell_count, error) &&
           own.frames.read(&sums->frames, 1, error);
}

bool add_sums(jf_backend *backend, const jf_defect_sums *sums, jf_error *error)
{
    return add_to_first(*static_cast<gpu *>(backend), sums->pixels, sums->cells, &sums->frames,
                        error);
}

bool read_tiles(jf_backend *backend, jf_tile *tiles, jf_error *error)
{
    gpu &all = *static_cast<gpu *>(backend);
    const jf_tiling grid = jf_tiling_of(all.devices[0].maps[JF_MAP_LEARNING].window);
    const size_t bytes = grid.count * sizeof *tiles;
    if (!fold_devices(all, error) || !settle(all.devices[0], nullptr, error) ||
        !all.staging.reserve(bytes, error))
        return false;
    sum_tiles<<<divide_up(grid.count, block_threads), block_threads>>>(
        learnt_of(all, 0), grid, reinterpret_cast<jf_tile *>(all.staging.get()));
    return JF_LAUNCHED() && all.staging.read(reinterpret_cast<uint8_t *>(tiles), bytes, error);
}

bool tally(jf_backend *backend, jf_tally *tally, jf_error *error)
{
    gpu &all = *static_cast<gpu *>(backend);
    const device_sums &own = all.devices[0].sums;
    const size_t rings = cell_count(all) / JF_SECTORS;
    return fold_devices(all, error) && all.chances.assign_zeros(rings, error) &&
           settle(all.devices[0], all.chances.get(), error) &&
           all.chances.read(tally->rings, rings, error) && take_census(all, *tally, error) &&
           own.cells.read(tally->cells, cell_count(all), error) &&
           own.frames.read(&tally->frames, 1, error);
}

const jf_verdict_word *judge(jf_backend *backend, const jf_verdict_rule *rule, size_t *count,
                             jf_error *error)
{
    gpu &all = *static_cast<gpu *>(backend);
    const device &first = all.devices[0];
    const device_map &map = first.maps[JF_MAP_LEARNING];
    const uint32_t words = map.pitch * map.window.height;
    if (!all.least_lit.assign(rule->least_lit, map.ring_count, error) ||
        !all.block_counts.reserve(keeping_blocks + 1, error))
        return nullptr;
    jf_verdict_rule on_device = *rule;
    on_device.least_lit = all.least_lit.get();
    on_device.chances = all.chances.get(); /* the tally left them there */
    const jf_learnt learnt = learnt_of(all, rule->highest);
    judge_pixels<<<divide_up(pixel_count(all), block_threads), block_threads>>>(on_device, learnt,
                                                                                all.judged.get());
    pack_verdicts<<<divide_up(size_t{words} * 32, block_threads), block_threads>>>(
        on_device, learnt, all.judged.get(), all.verdicts.get());
    for (const auto kernel : {keep_judged<false>, keep_judged<true>})
        kernel<<<keeping_blocks, block_threads>>>(all.verdicts.get(), words, all.block_counts.get(),
                                                  all.verdicts_out.get());
    uint32_t kept = 0;
    if (!JF_LAUNCHED() || !JF_CUDA(cudaMemcpy(&kept, all.block_counts.get() + keeping_blocks,
                                              sizeof kept, cudaMemcpyDefault)))
        return nullptr;
    *count = kept;
    return all.verdicts_out.get();
}

bool read_pixels(jf_backend *backend, const uint32_t *indices, size_t count, jf_pixel_sums *sums,
                 jf_error *error)
{
    gpu &all = *static_cast<gpu *>(backend);
    if (count == 0)
        return true;
    if (!all.indices.reserve(JF_MAX_EVIDENCE, error) ||
        !all.indices.assign(indices, count, error) ||
        !all.staging.reserve(JF_MAX_EVIDENCE * sizeof *sums, error))
        return false;
    pick_pixels<<<divide_up(count, block_threads), block_threads>>>(
        all.devices[0].sums.pixels.get(), all.indices.get(), static_cast<uint32_t>(count),
        reinterpret_cast<jf_pixel_sums *>(all.staging.get()));
    return JF_LAUNCHED() &&
           all.staging.read(reinterpret_cast<uint8_t *>(sums), count * sizeof *sums, error);
}

} // namespace jf
