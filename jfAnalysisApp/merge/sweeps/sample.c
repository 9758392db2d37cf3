#include "merge/sweeps/sample.h"

#include <stdlib.h>

enum { SURVEYED_ROWS = 20000, ROWS_AT_ONCE = 1024, GROUPS_AT_ONCE = 256 };
/* An I/σ beyond which other errors leave an observation no more telling. */
static const double full_strength = 20;

/* The shells, evenly in 1/d². */
typedef struct survey {
    double most_inverse_d_squared, reach; /* the second is where the data become weak */
    double rows[JF_LEVEL_BINS], chances[JF_LEVEL_BINS];
} survey;

typedef struct drawing {
    jf_scaling_sample *sample;
    const jf_scaling_question *question;
    const jf_layout *layout;
    survey shells;
} drawing;

static double inverse_d_squared_of(const drawing *own, size_t number)
{
    const jf_observation *row = &own->question->sweeps.rows[number];
    const jf_vec3 point = jf_reciprocal_point(&own->layout->sweeps[row->sweep], row);
    return jf_dot(point, point);
}

static size_t bin_of(const survey *shells, double inverse_d_squared)
{
    return (size_t)JF_MIN(JF_LEVEL_BINS * inverse_d_squared / shells->most_inverse_d_squared,
                          JF_LEVEL_BINS - 1);
}

/* Gives each shell a chance that goes with its strength. */
static void survey_shells(drawing *own, double limit)
{
    const jf_sweeps *sweeps = &own->question->sweeps;
    const size_t stride = sweeps->row_count / SURVEYED_ROWS + 1;
    survey *shells = &own->shells;
    shells->most_inverse_d_squared = 1e-6;
    for (size_t i = 0; i < sweeps->row_count; i += stride)
        shells->most_inverse_d_squared =
            fmax(shells->most_inverse_d_squared, fmin(inverse_d_squared_of(own, i), limit));
    for (size_t i = 0; i < sweeps->row_count; i += stride) {
        const jf_estimate estimate = jf_blend(&sweeps->rows[i], INFINITY);
        const double inverse_d_squared = inverse_d_squared_of(own, i);
        const size_t bin = bin_of(shells, inverse_d_squared);
        if (inverse_d_squared > limit)
            continue;
        shells->rows[bin] += (double)stride;
        shells->chances[bin] +=
            (double)stride * fmin(fmax(estimate.value / estimate.sigma, -3), full_strength);
    }
    for (int bin = 0; bin < JF_LEVEL_BINS; bin++) {
        shells->chances[bin] = fmax(shells->chances[bin] / fmax(shells->rows[bin], 1), 0.1);
        if (bin == 0 || shells->chances[bin] > 2)
            shells->reach = (bin + 1) * shells->most_inverse_d_squared / JF_LEVEL_BINS;
    }
}

/* In proportion, so that about this many rows are drawn. */
static void limit_chances(survey *shells, double most_rows)
{
    double low = 0, high = 20;
    for (int step = 0; step < 30; step++) {
        double rows = 0;
        const double middle = (low + high) / 2;
        for (int bin = 0; bin < JF_LEVEL_BINS; bin++)
            rows += shells->rows[bin] * fmin(middle * shells->chances[bin], 1);
        *(rows > most_rows ? &high : &low) = middle;
    }
    for (int bin = 0; bin < JF_LEVEL_BINS; bin++)
        shells->chances[bin] *= high;
}

/* A row that is not drawn gets a key of 0. */
static void draw_lots(void *context, size_t share, int worker)
{
    const drawing *own = context;
    const jf_grouping *all = &own->sample->grouping;
    const double limit = own->question->d_min > 0 ? 1 / jf_square(own->question->d_min) : INFINITY;
    (void)worker;
    for (size_t i = share * ROWS_AT_ONCE; i < JF_MIN((share + 1) * ROWS_AT_ONCE, all->count); i++) {
        const double inverse_d_squared = inverse_d_squared_of(own, i);
        if (inverse_d_squared > limit ||
            jf_lot_of_key(all->rows[i].key) >=
                own->shells.chances[bin_of(&own->shells, inverse_d_squared)])
            all->rows[i].key = 0;
    }
}

static bool choose_rows(drawing *own, jf_error *error)
{
    const jf_scaling_question *question = own->question;
    jf_grouping *all = &own->sample->grouping;
    jf_equivalents *equivalents =
        jf_list_equivalents(question->group, question->changes, question->sweeps.count, error);
    const bool listed =
        equivalents && jf_grouping_list(all, &question->sweeps, equivalents, question->pool, error);
    free(equivalents);
    if (!listed)
        return false;
    jf_pool_run(question->pool, all->count / ROWS_AT_ONCE + 1, draw_lots, own);
    size_t kept = 0;
    for (size_t i = 0; i < all->count; i++)
        if (all->rows[i].key)
            all->rows[kept++] = all->rows[i];
    all->count = kept;
    return jf_grouping_sort(all, error);
}

static int by_time(const void *one, const void *other, void *rows)
{
    const jf_observation *first = (jf_observation *)rows + ((const jf_keyed_row *)one)->row;
    const jf_observation *second = (jf_observation *)rows + ((const jf_keyed_row *)other)->row;
    return first->sweep != second->sweep ? first->sweep - second->sweep
                                         : (first->z > second->z) - (first->z < second->z);
}

/* Each group's in the order of measuring, so that a file's own order makes no difference. */
static void take_rows(void *context, size_t share, int worker)
{
    const drawing *own = context;
    const jf_scaling_sample *sample = own->sample;
    const jf_observation *all = own->question->sweeps.rows;
    const uint32_t *starts = sample->grouping.starts;
    const size_t first = share * GROUPS_AT_ONCE,
                 end = JF_MIN(first + GROUPS_AT_ONCE, sample->grouping.group_count);
    jf_keyed_row *keyed = sample->grouping.rows;
    (void)worker;
    for (size_t i = first; i < end; i++)
        qsort_r(keyed + starts[i], starts[i + 1] - starts[i], sizeof *keyed, by_time, (void *)all);
    for (size_t i = starts[first]; i < starts[end]; i++) {
        sample->rows[i] = all[keyed[i].row];
        jf_find_terms(&own->layout->sweeps[sample->rows[i].sweep], &sample->rows[i],
                      &sample->terms[i]);
    }
}

bool jf_draw_scaling_sample(jf_scaling_sample *sample, const jf_scaling_question *question,
                            jf_layout *layout, jf_error *error)
{
    drawing own = {sample, question, .layout = layout};
    survey_shells(&own, question->d_min > 0 ? 1 / jf_square(question->d_min) : INFINITY);
    limit_chances(&own.shells, (double)question->most_rows);
    jf_layout_reach(layout, own.shells.reach);
    sample->most_inverse_d_squared = (float)own.shells.most_inverse_d_squared;
    sample->pool = question->pool;
    if (!choose_rows(&own, error))
        return false;
    const size_t count = sample->grouping.count;
    if (!(sample->rows = jf_allocate(count, sizeof *sample->rows, error)) ||
        !(sample->terms = jf_allocate(count, sizeof *sample->terms, error)) ||
        !(sample->scaled = jf_allocate(count, sizeof *sample->scaled, error)))
        return false;
    jf_pool_run(sample->pool, sample->grouping.group_count / GROUPS_AT_ONCE + 1, take_rows, &own);
    return true;
}

typedef struct scaling_task {
    const jf_scaling_sample *sample;
    const jf_scaling *scaling;
} scaling_task;

static void scale_rows(void *context, size_t share, int worker)
{
    const scaling_task *task = context;
    const jf_scaling_sample *own = task->sample;
    const size_t end = JF_MIN((share + 1) * ROWS_AT_ONCE, own->grouping.count);
    (void)worker;
    for (size_t i = share * ROWS_AT_ONCE; i < end; i++)
        own->scaled[i] = jf_scale_row(task->scaling, &own->rows[i], &own->terms[i],
                                      own->grouping.rows[i].is_mate);
}

void jf_scale_sample(const jf_scaling_sample *sample, const jf_scaling *scaling)
{
    jf_pool_run(sample->pool, sample->grouping.count / ROWS_AT_ONCE + 1, scale_rows,
                &(scaling_task){sample, scaling});
}

void jf_scaling_sample_free(jf_scaling_sample *sample)
{
    jf_grouping_free(&sample->grouping);
    free(sample->rows);
    free(sample->terms);
    free(sample->scaled);
}
