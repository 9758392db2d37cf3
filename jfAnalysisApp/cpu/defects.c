/* Gathers the defect sums ring by ring, and judges pixels from them. */
#include <stdlib.h>

#include "cpu/cpu.h"

enum { RINGS_A_STEP = 8, BINS = 1024 };

typedef struct ring_work {
    jf_cpu *cpu;
    const jf_rings *rings;
    const jf_image *image;
    jf_lit_rule rule;
} ring_work;

/* The value at position count/2 in ascending order, by radix selection. Counts span few values, so
 * one round nearly always settles it. */
JF_VECTORISED static int32_t median_of(const int32_t *values, uint32_t count)
{
    int32_t lowest = INT32_MAX, highest = INT32_MIN;
    for (uint32_t i = 0; i < count; i++) {
        lowest = JF_MIN(lowest, values[i]);
        highest = JF_MAX(highest, values[i]);
    }
    uint32_t position = count / 2, span = (uint32_t)highest - (uint32_t)lowest;
    while (count > 0 && span > 0) {
        /* Two copies, so that equal neighbours do not wait for each other's increments. */
        uint32_t bins[BINS][2], shift = 0, bin = 0;
        while (span >> shift >= BINS)
            shift++;
        memset(bins, 0, ((span >> shift) + 1) * sizeof *bins);
        for (uint32_t i = 0; i < count; i++)
            if ((uint32_t)(values[i] - lowest) <= span)
                bins[(uint32_t)(values[i] - lowest) >> shift][i & 1]++;
        for (; bins[bin][0] + bins[bin][1] <= position; bin++)
            position -= bins[bin][0] + bins[bin][1];
        lowest += (int32_t)(bin << shift);
        span = (1U << shift) - 1;
    }
    return lowest;
}

/* False if the ring is not usable. `valid` is room for a copy of its values. */
JF_VECTORISED static bool measure_ring(jf_lit_rule rule, const uint32_t *start,
                                       const int32_t *values, int32_t *valid,
                                       jf_cell_levels levels[JF_SECTORS])
{
    uint32_t count = 0, cell_counts[JF_SECTORS];
    int32_t cell_medians[JF_SECTORS];
    for (int sector = 0; sector < JF_SECTORS; sector++) {
        const uint32_t first = count;
        for (uint32_t i = start[sector] - start[0]; i < start[sector + 1] - start[0]; i++) {
            valid[count] = values[i];
            count += jf_cpu_is_valid(values[i]);
        }
        cell_counts[sector] = count - first;
        cell_medians[sector] = median_of(valid + first, count - first);
    }
    if (count < JF_MIN_RING_PIXELS)
        return false;
    const int32_t median = median_of(valid, count);
    for (uint32_t i = 0; i < count; i++)
        valid[i] = abs(valid[i] - median);
    const int32_t mad = median_of(valid, count);
    for (int sector = 0; sector < JF_SECTORS; sector++)
        levels[sector] = jf_levels_of(rule, median, mad, cell_counts[sector], cell_medians[sector]);
    return true;
}

enum { RUN = 16 };

/* Adds a run of pixels at once if each is valid, is not lit and fits its recent count. */
static inline bool add_plain_run(const int32_t *restrict values, int32_t most,
                                 uint16_t *restrict recent)
{
    uint32_t unusual = 0;
    for (size_t i = 0; i < RUN; i++)
        unusual |= (uint32_t)values[i] | ((uint32_t)most - (uint32_t)values[i]) |
                   ((uint32_t)values[i] + recent[i]);
    for (size_t i = 0; unusual <= UINT16_MAX && i < RUN; i++)
        recent[i] = (uint16_t)(recent[i] + values[i]);
    return unusual <= UINT16_MAX;
}

/* `cell` is NULL in an unusable ring. */
JF_VECTORISED static void add_cell(jf_cpu *cpu, const jf_cell_levels *cell, const int32_t *values,
                                   uint32_t start, uint32_t count)
{
    const uint32_t *order = cpu->maps[JF_MAP_LEARNING].rings->order + start;
    const int32_t most_unlit = cell ? (int32_t)fminf(floorf(cell->threshold), UINT16_MAX) : -1;
    uint16_t *recent = cpu->recent + start;
    for (uint32_t first = 0; first < count; first += RUN) {
        if (first + RUN <= count && add_plain_run(values + first, most_unlit, recent + first))
            continue;
        for (uint32_t i = first; i < JF_MIN(first + RUN, count); i++)
            if (values[i] != JF_CPU_MASKED)
                jf_learn_pixel(cell, values[i], &recent[i], &cpu->sums.pixels[order[i]]);
    }
}

static void learn_ring(const ring_work *work, uint32_t ring, int32_t *values)
{
    const jf_rings *rings = work->rings;
    const uint32_t *start = rings->cell_start + ring * JF_SECTORS;
    jf_defect_sums *sums = &work->cpu->sums;
    jf_cell_levels levels[JF_SECTORS];
    jf_cpu_load_ring(work->cpu, JF_MAP_LEARNING, work->image, ring, values);
    const bool usable = measure_ring(work->rule, start, values, values + rings->longest, levels);
    for (uint32_t sector = 0; sector < JF_SECTORS; sector++) {
        const jf_cell_levels *cell = usable ? &levels[sector] : NULL;
        if (cell)
            jf_cell_sums_add(&sums->cells[ring * JF_SECTORS + sector], 1, cell->level,
                             cell->local_level);
        add_cell(work->cpu, cell, values + (start[sector] - start[0]), start[sector],
                 start[sector + 1] - start[sector]);
    }
}

static void learn_rings(void *context, size_t step, int worker)
{
    const ring_work *work = context;
    const uint32_t first = (uint32_t)step * RINGS_A_STEP;
    for (uint32_t ring = first; ring < JF_MIN(first + RINGS_A_STEP, work->rings->count); ring++)
        learn_ring(work, ring, work->cpu->scratch[worker].data);
}

bool jf_cpu_learn(jf_cpu *cpu, const jf_job *job, jf_outcome *outcome, jf_error *error)
{
    (void)outcome;
    const jf_image image = jf_cpu_image(cpu, job, JF_MAP_LEARNING);
    ring_work work = {cpu, cpu->maps[JF_MAP_LEARNING].rings, &image, job->lit};
    if (!jf_cpu_reserve_scratch(cpu, 2 * sizeof(int32_t) * work.rings->longest, error))
        return false;
    jf_pool_run(cpu->pool, (work.rings->count - 1) / RINGS_A_STEP + 1, learn_rings, &work);
    cpu->sums.frames++;
    return true;
}

bool jf_cpu_watch(jf_cpu *cpu, const jf_job *job, jf_outcome *outcome, jf_error *error)
{
    const jf_image image = jf_cpu_image(cpu, job, JF_MAP_LEARNING);
    if (!jf_buffer_reserve(&cpu->signs, job->learnt.count * sizeof(jf_sign), error))
        return false;
    jf_sign *signs = cpu->signs.data;
    for (uint32_t word = 0; word < job->learnt.count; word++) {
        const jf_sign sign = {word, jf_contrary_pixels(&image, &job->learnt.words[word])};
        if (sign.pixels)
            signs[outcome->counts.signs++] = sign;
    }
    outcome->signs = signs;
    return true;
}

bool jf_cpu_clear_sums(jf_backend *backend, jf_error *error)
{
    jf_cpu *cpu = (jf_cpu *)backend;
    const jf_pixel_map *map = &cpu->maps[JF_MAP_LEARNING];
    const size_t pixel_count = (size_t)map->window.width * map->window.height;
    jf_defect_sums_free(&cpu->sums);
    free(cpu->recent);
    cpu->recent = jf_allocate(pixel_count, sizeof *cpu->recent, error);
    return cpu->recent &&
           jf_defect_sums_create(&cpu->sums, map->rings->count * JF_SECTORS, pixel_count, error);
}

static jf_learnt learnt_of(const jf_cpu *cpu, int32_t highest)
{
    const jf_pixel_map *map = &cpu->maps[JF_MAP_LEARNING];
    return (jf_learnt){map->window.width,   map->window.height, map->mask->pitch, map->mask->words,
                       map->rings->cell_of, cpu->sums.cells,    cpu->sums.pixels, highest};
}

/* Carries a ring's recent counts into the wide sums. A masked pixel has none. */
static void settle_ring(void *context, size_t ring, int worker)
{
    (void)worker;
    const jf_cpu *cpu = context;
    const jf_rings *rings = cpu->maps[JF_MAP_LEARNING].rings;
    const uint32_t first = rings->cell_start[ring * JF_SECTORS],
                   end = rings->cell_start[(ring + 1) * JF_SECTORS];
    for (uint32_t place = first; place < end; place++)
        cpu->sums.pixels[rings->order[place]].value += cpu->recent[place];
    memset(cpu->recent + first, 0, (end - first) * sizeof *cpu->recent);
}

static void settle(jf_cpu *cpu)
{
    jf_pool_run(cpu->pool, cpu->maps[JF_MAP_LEARNING].rings->count, settle_ring, cpu);
}

bool jf_cpu_read_sums(jf_backend *backend, jf_defect_sums *sums, jf_error *error)
{
    (void)error;
    jf_cpu *cpu = (jf_cpu *)backend;
    settle(cpu);
    sums->frames = cpu->sums.frames;
    memcpy(sums->cells, cpu->sums.cells, sums->cell_count * sizeof *sums->cells);
    memcpy(sums->pixels, cpu->sums.pixels, sums->pixel_count * sizeof *sums->pixels);
    return true;
}

bool jf_cpu_add_sums(jf_backend *backend, const jf_defect_sums *sums, jf_error *error)
{
    jf_cpu *cpu = (jf_cpu *)backend;
    cpu->sums.fingerprint = sums->fingerprint; /* the caller has checked it */
    return jf_defect_sums_fold(&cpu->sums, sums, error);
}

typedef struct tiling {
    jf_learnt learnt;
    jf_tiling grid;
    jf_tile *tiles;
} tiling;

static void sum_tiles(void *context, size_t row, int worker)
{
    (void)worker;
    const tiling *work = context;
    for (uint32_t column = 0; column < work->grid.columns; column++)
        work->tiles[row * work->grid.columns + column] =
            jf_tile_at(&work->learnt, work->grid.side, column, (uint32_t)row);
}

bool jf_cpu_read_tiles(jf_backend *backend, jf_tile *tiles, jf_error *error)
{
    (void)error;
    jf_cpu *cpu = (jf_cpu *)backend;
    tiling work = {learnt_of(cpu, 0), jf_tiling_of(cpu->maps[JF_MAP_LEARNING].window), tiles};
    settle(cpu);
    jf_pool_run(cpu->pool, work.grid.rows, sum_tiles, &work);
    return true;
}

enum { WORDS_A_STEP = 256 };

typedef struct census {
    jf_cpu *cpu;
    jf_tally *tally;
    uint32_t *often_lit;
    size_t words;
} census;

/* The pixels that may have a shape are marked while their sums are in the cache. */
static void tally_ring(void *context, size_t ring, int worker)
{
    const census *work = context;
    const jf_defect_sums *sums = &work->cpu->sums;
    const jf_rings *rings = work->cpu->maps[JF_MAP_LEARNING].rings;
    const uint32_t *masked = work->cpu->masked_places[JF_MAP_LEARNING].data;
    jf_chance chance = {0};
    settle_ring(work->cpu, ring, worker);
    for (size_t cell = ring * JF_SECTORS; cell < (ring + 1) * JF_SECTORS; cell++)
        for (uint32_t i = rings->cell_start[cell]; i < rings->cell_start[cell + 1]; i++) {
            const uint32_t index = rings->order[i];
            const jf_pixel_sums *pixel = &sums->pixels[index];
            if (masked[i / 32] >> i % 32 & 1)
                continue;
            jf_chance_add(&chance, &sums->cells[cell], pixel);
            if (jf_is_often_lit(pixel, jf_seen(&sums->cells[cell], pixel)))
                __atomic_fetch_or(&work->often_lit[index / 32], 1U << index % 32, __ATOMIC_RELAXED);
        }
    work->tally->rings[ring] = chance;
}

static void count_shapes(void *context, size_t step, int worker)
{
    (void)worker;
    const census *work = context;
    const jf_learnt learnt = learnt_of(work->cpu, work->tally->highest);
    const size_t end = JF_MIN((step + 1) * WORDS_A_STEP, work->words);
    for (size_t word = step * WORDS_A_STEP; word < end; word++)
        for (uint32_t bits = work->often_lit[word]; bits; bits &= bits - 1) {
            const uint32_t index = (uint32_t)word * 32 + jf_lowest_bit(bits);
            uint32_t shapes = jf_shapes_at(&learnt, index);
            for (; shapes; shapes &= shapes - 1)
                __atomic_fetch_add(&work->tally->shapes[jf_lowest_bit(shapes)], 1,
                                   __ATOMIC_RELAXED);
        }
}

bool jf_cpu_tally(jf_backend *backend, jf_tally *tally, jf_error *error)
{
    jf_cpu *cpu = (jf_cpu *)backend;
    const size_t words = cpu->sums.pixel_count / 32 + 1;
    if (!jf_buffer_zero(&cpu->often_lit, words * sizeof(uint32_t), error))
        return false;
    census work = {cpu, tally, cpu->often_lit.data, words};
    memset(tally->shapes, 0, sizeof tally->shapes);
    jf_pool_run(cpu->pool, cpu->maps[JF_MAP_LEARNING].rings->count, tally_ring, &work);
    jf_pool_run(cpu->pool, words / WORDS_A_STEP + 1, count_shapes, &work);
    tally->frames = cpu->sums.frames;
    memcpy(tally->cells, cpu->sums.cells, cpu->sums.cell_count * sizeof *tally->cells);
    return true;
}

typedef struct judging {
    const jf_verdict_rule *rule;
    jf_learnt learnt;
    jf_verdict_word *words;
    uint8_t *judged;
} judging;

static void judge_row(void *context, size_t y, int worker)
{
    (void)worker;
    const judging *work = context;
    for (uint32_t x = 0; x < work->learnt.width; x++)
        work->judged[y * work->learnt.width + x] =
            (uint8_t)jf_judge(work->rule, &work->learnt, x, (uint32_t)y);
}

static void pack_row(void *context, size_t y, int worker)
{
    (void)worker;
    const judging *work = context;
    jf_verdict_word *words =
        memset(work->words + y * work->learnt.pitch, 0, work->learnt.pitch * sizeof *words);
    for (uint32_t x = 0; x < work->learnt.width; x++) {
        const uint32_t verdict =
            jf_final_verdict(work->rule, &work->learnt, work->judged, x, (uint32_t)y);
        for (int bit = 0; verdict != JF_SOUND && bit < JF_VERDICT_BITS; bit++)
            words[x / 32].bits[bit] |= (verdict >> bit & 1) << x % 32;
    }
}

const jf_verdict_word *jf_cpu_judge(jf_backend *backend, const jf_verdict_rule *rule, size_t *count,
                                    jf_error *error)
{
    jf_cpu *cpu = (jf_cpu *)backend;
    const jf_learnt learnt = learnt_of(cpu, rule->highest);
    const size_t word_bytes = sizeof(jf_verdict_word) * learnt.pitch * learnt.height;
    if (!jf_buffer_reserve(&cpu->verdicts, word_bytes + cpu->sums.pixel_count, error))
        return NULL;
    judging work = {rule, learnt, cpu->verdicts.data, (uint8_t *)cpu->verdicts.data + word_bytes};
    jf_pool_run(cpu->pool, learnt.height, judge_row, &work);
    jf_pool_run(cpu->pool, learnt.height, pack_row, &work);
    *count = 0;
    for (uint32_t place = 0; place < learnt.pitch * learnt.height; place++) {
        work.words[*count] = work.words[place];
        work.words[*count].place = place;
        *count += jf_judged_pixels(&work.words[*count]) != 0;
    }
    return work.words;
}

bool jf_cpu_read_pixels(jf_backend *backend, const uint32_t *indices, size_t count,
                        jf_pixel_sums *sums, jf_error *error)
{
    (void)error;
    for (size_t i = 0; i < count; i++)
        sums[i] = ((jf_cpu *)backend)->sums.pixels[indices[i]];
    return true;
}
