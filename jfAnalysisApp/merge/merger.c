#include "merge/merger.h"

#include <stdlib.h>

#include "merge/stills/still_merger.h"
#include "merge/sweeps/averager.h"
#include "merge/sweeps/sweeps.h"

enum { MOST_FRAMES = 1 << 20, MOST_ROWS = INT32_MAX };

struct jf_merger {
    jf_merger_plan plan;
    jf_averager *cpu_averager;
    jf_observed_crystal crystals[JF_MOST_SWEEPS];
    size_t sweep_count, row_count, rows_of_latest;
    jf_buffer rows;
    jf_merge_settings expected;
    jf_still_merger *stills; /* from the first of them */
};

jf_merger *jf_merger_create(const jf_merger_plan *plan, jf_error *error)
{
    jf_merger *own = jf_allocate(1, sizeof *own, error);
    if (!own)
        return NULL;
    own->plan = *plan;
    own->cpu_averager = jf_cpu_averager_create(plan->pool, error);
    if (!plan->averager)
        own->plan.averager = own->cpu_averager;
    if (own->cpu_averager)
        return own;
    free(own);
    return NULL;
}

void jf_merger_destroy(jf_merger *own)
{
    if (!own)
        return;
    jf_averager_destroy(own->cpu_averager);
    jf_still_merger_destroy(own->stills);
    free(own->rows.data);
    free(own);
}

/* A last one that has no rows does not count. */
static size_t measured_sweeps(const jf_merger *own)
{
    return own->sweep_count - (own->sweep_count > 0 && own->rows_of_latest == 0);
}

void jf_merger_expect(jf_merger *own, const jf_merge_settings *settings)
{
    own->expected = *settings;
    if (own->stills)
        jf_still_merger_expect(own->stills, settings);
}

static bool begin_still(jf_merger *own, const jf_observed_crystal *crystal, jf_error *error)
{
    if (!own->stills && (own->stills = jf_still_merger_create(&own->plan, error)))
        jf_still_merger_expect(own->stills, &own->expected);
    return own->stills && jf_still_merger_begin(own->stills, crystal, error);
}

bool jf_merger_begin_crystal(jf_merger *own, const jf_observed_crystal *crystal, jf_error *error)
{
    const size_t place = measured_sweeps(own);
    const bool is_still = crystal->model.scan.step == 0;
    if (is_still ? place > 0 : own->stills != NULL)
        return jf_fail(error, "stills cannot be merged with sweeps");
    if (is_still)
        return begin_still(own, crystal, error);
    if (place == JF_MOST_SWEEPS)
        return jf_fail(error, "at most %d sweeps can be merged", JF_MOST_SWEEPS);
    own->crystals[place] = *crystal;
    own->sweep_count = place + 1, own->rows_of_latest = 0;
    return true;
}

void jf_merger_renew_crystal(jf_merger *own, const jf_observed_crystal *crystal)
{
    if (own->sweep_count > 0)
        own->crystals[own->sweep_count - 1] = *crystal;
}

bool jf_merger_add(jf_merger *own, const jf_observation *rows, size_t count, jf_error *error)
{
    if (own->stills)
        return jf_still_merger_add(own->stills, rows, count, error);
    const size_t total = own->row_count + count;
    if (total > MOST_ROWS || (double)(total * sizeof *rows) > own->plan.most_bytes)
        return jf_fail(error, "the reflections to merge need more than their %.3g MB",
                       fmin(own->plan.most_bytes, (double)MOST_ROWS * sizeof *rows) / 1e6);
    if (!jf_buffer_reserve(&own->rows, total * sizeof *rows, error))
        return false;
    jf_observation *to = (jf_observation *)own->rows.data + own->row_count;
    for (size_t i = 0; i < count; i++)
        to[i] = rows[i], to[i].sweep = (uint16_t)(own->sweep_count - 1);
    own->row_count = total, own->rows_of_latest += count;
    return true;
}

void jf_merger_keep_sweeps(jf_merger *own, size_t count)
{
    const jf_observation *rows = own->rows.data;
    while (own->row_count > 0 && rows[own->row_count - 1].sweep >= count)
        own->row_count--;
    own->sweep_count = JF_MIN(measured_sweeps(own), count);
    own->rows_of_latest = 0;
    for (size_t i = own->row_count; i > 0 && rows[i - 1].sweep == own->sweep_count - 1; i--)
        own->rows_of_latest++;
}

void jf_merger_give_up_gpu(jf_merger *own)
{
    own->plan.averager = own->cpu_averager;
}

static bool merge_sweeps(const jf_merger *own, const jf_merge_settings *settings, jf_merged *merged,
                         jf_error *error)
{
    const jf_sweeps sweeps = {own->crystals, own->rows.data, measured_sweeps(own), own->row_count};
    double frames = 0;
    for (size_t i = 0; i < sweeps.count; i++)
        frames += sweeps.crystals[i].model.scan.frames;
    return frames > MOST_FRAMES
               ? jf_fail(error, "at most %d frames of sweeps can be merged", MOST_FRAMES)
               : jf_merge_sweeps(&sweeps, &own->plan, settings, merged, error);
}

bool jf_merge(jf_merger *own, const jf_merge_settings *settings, bool is_final, jf_merged *merged,
              jf_error *error)
{
    *merged = (jf_merged){0};
    (void)is_final;
    if (own->stills ? jf_merge_stills(own->stills, settings, merged, error)
                    : merge_sweeps(own, settings, merged, error))
        return true;
    jf_merged_free(merged);
    return false;
}

void jf_merged_free(jf_merged *own)
{
    free(own->uniques.all);
    free(own->sweeps);
    free(own->changes);
    free(own->frames);
    for (int state = 0; state < JF_MERGED_STATES; state++)
        free(own->states[state].all);
    *own = (jf_merged){0};
}
