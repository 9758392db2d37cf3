/* Integrates a frame's reflections, one at a time. */
#include "cpu/cpu.h"

enum { ROWS_A_STEP = 64 };

typedef struct integration {
    jf_cpu *cpu;
    const jf_job *job;
    const jf_image *image;
    const jf_counts *counts;
    jf_match_grid grid;
    uint32_t rows;
} integration;

/* False if a neighbour is too near to be told apart. */
static bool lay_out(const integration *work, const jf_shoebox *box, uint32_t place,
                    jf_shoebox_row *pixels)
{
    const jf_integrate_settings *radii = &work->job->integration.settings;
    const jf_reflection *rows = work->cpu->reflections.data, *other;
    for (int32_t row = 0; row < box->side; row++)
        pixels[row] = jf_shoebox_row_at(radii, box, row);
    jf_neighbours walk = jf_neighbours_of(radii, &work->grid, box, place);
    while ((other = jf_next_neighbour(&work->grid, rows, &walk))) {
        if (!jf_is_within(box, other, radii->outer_radius + radii->radius))
            continue;
        if (jf_is_within(box, other, radii->min_separation))
            return false;
        for (int32_t row = 0; row < box->side; row++)
            jf_yield_to(radii, box, row, other, &pixels[row]);
    }
    return true;
}

jf_moments jf_cpu_background(const int32_t *values, size_t count, double gain)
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

static jf_intensity integrate_row(const integration *work, uint32_t number, int32_t *around)
{
    const jf_integrate_plan *plan = &work->job->integration;
    const double gain = work->job->gain;
    const uint32_t place = jf_cpu_place_of_row(work->cpu, work->job, work->counts, number);
    const jf_shoebox box =
        jf_shoebox_of(&plan->settings, (const jf_reflection *)work->cpu->reflections.data + place);
    const jf_window window = work->grid.window;
    jf_shoebox_row pixels[JF_MAX_SHOEBOX_SIDE];
    jf_peak_sums peak = {0};
    size_t count = 0;
    if (!lay_out(work, &box, place, pixels))
        return jf_given_up();
    for (int32_t row = 0; row < box.side; row++) {
        for (uint64_t bits = pixels[row].peak; bits; bits &= bits - 1)
            jf_peak_add(&peak,
                        jf_shoebox_value(work->image, window, &box, __builtin_ctzll(bits), row));
        for (uint64_t bits = pixels[row].background; bits; bits &= bits - 1)
            around[count++] =
                jf_shoebox_value(work->image, window, &box, __builtin_ctzll(bits), row);
    }
    return jf_intensity_of(peak, jf_cpu_background(around, count, gain), gain, number);
}

static void integrate_rows(void *context, size_t step, int worker)
{
    const integration *work = context;
    jf_intensity *intensities = work->cpu->intensities.data;
    const uint32_t first = (uint32_t)step * ROWS_A_STEP;
    for (uint32_t row = first; row < JF_MIN(first + ROWS_A_STEP, work->rows); row++)
        intensities[row] = integrate_row(work, row, work->cpu->scratch[worker].data);
}

bool jf_cpu_integrate(jf_cpu *cpu, const jf_job *job, jf_outcome *outcome, jf_error *error)
{
    const jf_image image = jf_cpu_image(cpu, job, JF_MAP_SPOTS);
    const uint32_t rows = JF_MIN(outcome->counts.predicted_found, jf_job_most_rows(job));
    integration work = {cpu, job, &image, &outcome->counts, jf_cpu_grid(cpu, job), rows};
    if (!jf_buffer_reserve(&cpu->intensities, rows * sizeof(jf_intensity), error) ||
        !jf_cpu_reserve_scratch(cpu, sizeof(int32_t) * JF_MAX_SHOEBOX_SIDE * JF_MAX_SHOEBOX_SIDE,
                                error))
        return false;
    jf_pool_run(cpu->pool, rows / ROWS_A_STEP + 1, integrate_rows, &work);
    outcome->intensities = cpu->intensities.data;
    outcome->integrated = jf_keep_integrated(cpu->intensities.data, rows);
    return true;
}
