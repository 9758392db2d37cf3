/* Sums a frame's bins of q and its samples. */
#include "cpu/cpu.h"

/* Within a step, a bin's pixels are counted in the top bits of its sum. Neighbours take turns among
 * some copies of the bins, so that they do not wait for each other's additions. */
enum { ROWS_A_STEP = 16, COUNT_SHIFT = 44, COPIES = 4, SAMPLES_A_STEP = 16 };

typedef struct profiling {
    jf_cpu *cpu;
    const jf_profile_map *map;
    const jf_image *image;
    double gain;
} profiling;

/* How a worker's scratch memory is used. */
typedef struct workspace {
    jf_bin_sums *totals;
    int64_t *counts, *weights, *terms;
    int32_t *values;
} workspace;

static size_t workspace_bytes(const jf_profile_map *map)
{
    return (map->bins + 1) * (sizeof(jf_bin_sums) + 2 * COPIES * sizeof(int64_t)) +
           map->pitch * (sizeof(int64_t) + sizeof(int32_t));
}

static workspace workspace_of(const profiling *work, int worker)
{
    const size_t bins = work->map->bins + 1;
    workspace own = {.totals = work->cpu->scratch[worker].data};
    own.counts = (int64_t *)(own.totals + bins);
    own.weights = own.counts + COPIES * bins;
    own.terms = own.weights + COPIES * bins;
    own.values = (int32_t *)(own.terms + work->map->pitch);
    return own;
}

static inline void scatter(const int64_t *restrict terms, const uint16_t *restrict bin_of,
                           size_t count, int64_t *restrict sums)
{
    for (size_t x = 0; x < count; x += COPIES)
        for (size_t copy = 0; copy < COPIES; copy++)
            sums[(size_t)bin_of[x + copy] * COPIES + copy] += terms[x + copy];
}

JF_VECTORISED static void add_row(const profiling *work, const workspace *own, uint32_t y)
{
    const size_t pitch = work->map->pitch;
    const uint16_t *bin_of = work->map->bin_of + y * pitch;
    const int32_t *restrict values = own->values;
    int64_t *restrict terms = own->terms;
    for (size_t x = 0; x < pitch; x++)
        terms[x] = jf_is_valid(values[x]) ? values[x] + ((int64_t)1 << COUNT_SHIFT) : 0;
    scatter(terms, bin_of, pitch, own->counts);
    if (!work->map->weights)
        return;
    const uint16_t *weights = work->map->weights + y * pitch;
    for (size_t x = 0; x < pitch; x++)
        terms[x] = (int64_t)weights[x] * jf_is_valid(values[x]);
    scatter(terms, bin_of, pitch, own->weights);
}

static void add_rows(void *context, size_t step, int worker)
{
    const profiling *work = context;
    const workspace own = workspace_of(work, worker);
    const uint32_t first = (uint32_t)step * ROWS_A_STEP;
    memset(own.counts, 0, (size_t)(own.terms - own.counts) * sizeof *own.counts);
    for (uint32_t y = first; y < JF_MIN(first + ROWS_A_STEP, work->image->height); y++) {
        jf_cpu_load_row(work->image, y, own.values);
        add_row(work, &own, y);
    }
    for (size_t i = 0; i < (size_t)work->map->bins * COPIES; i++) {
        const int64_t pixels = (own.counts[i] + ((int64_t)1 << (COUNT_SHIFT - 1))) >> COUNT_SHIFT;
        own.totals[i / COPIES].counts += own.counts[i] - (pixels << COUNT_SHIFT);
        own.totals[i / COPIES].weight += work->map->weights ? own.weights[i] : pixels;
    }
}

/* Leaves the totals in the first worker's memory. */
static const jf_bin_sums *sum_bins(profiling *work)
{
    const int workers = jf_pool_threads(work->cpu->pool);
    const uint32_t bins = work->map->bins;
    jf_bin_sums *totals = workspace_of(work, 0).totals;
    for (int worker = 0; worker < workers; worker++)
        memset(workspace_of(work, worker).totals, 0, bins * sizeof *totals);
    jf_pool_run(work->cpu->pool, (work->image->height - 1) / ROWS_A_STEP + 1, add_rows, work);
    for (int worker = 1; worker < workers; worker++) {
        const jf_bin_sums *own = workspace_of(work, worker).totals;
        for (uint32_t bin = 0; bin < bins; bin++)
            totals[bin].counts += own[bin].counts, totals[bin].weight += own[bin].weight;
    }
    return totals;
}

static jf_moments clipped(const int32_t *values, size_t count, double gain)
{
    int32_t limit = JF_MAX_COUNTS;
    for (int round = 0;; round++) {
        jf_background background = {0};
        for (size_t i = 0; i < count; i++)
            jf_background_add(&background, values[i], limit);
        if (!jf_lower_limit(&background, gain, round, &limit))
            return background.kept;
    }
}

static void sum_samples(void *context, size_t step, int worker)
{
    const profiling *work = context;
    const jf_samples *samples = &work->map->samples;
    int32_t *values = work->cpu->scratch[worker].data;
    for (size_t sample = step * SAMPLES_A_STEP;
         sample < JF_MIN((step + 1) * SAMPLES_A_STEP, JF_SAMPLES); sample++) {
        const uint32_t first = samples->start[sample], count = samples->start[sample + 1] - first;
        for (uint32_t i = 0; i < count; i++)
            values[i] = jf_sampled_value(work->image, samples->pixels[first + i]);
        work->cpu->samples[sample] = clipped(values, count, work->gain);
    }
}

bool jf_cpu_profile(jf_cpu *cpu, const jf_job *job, jf_outcome *outcome, jf_error *error)
{
    const jf_image image = jf_cpu_image(cpu, job, JF_MAP_SPOTS);
    profiling work = {cpu, cpu->maps[JF_MAP_SPOTS].profile, &image, job->gain};
    if (!jf_cpu_reserve_scratch(
            cpu, JF_MAX(workspace_bytes(work.map), JF_MAX_SAMPLE_PIXELS * sizeof(int32_t)), error))
        return false;
    jf_pool_run(cpu->pool, (JF_SAMPLES - 1) / SAMPLES_A_STEP + 1, sum_samples, &work);
    const jf_bin_sums *bins = work.map->bins ? sum_bins(&work) : NULL;
    outcome->figures = jf_pixel_figures_of(work.map, bins, cpu->samples, job->gain, cpu->profile);
    return true;
}
