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

void jf_merger_destroy(jf_merger *merger)
{
    if (!merger)
        return;
    jf_averager_destroy(merger->cpu_averager);
    jf_still_merger_destroy(merger->stills);
    free(merger->rows.data);
    free(merger);
}

/* A last one that has no rows does not count. */
static size_t measured_sweeps(const jf_merger *own)
{
    return own->sweep_count - (own->sweep_count > 0 && own->rows_of_latest == 0);
}

void jf_merger_expect(jf_merger *merger, const jf_merge_settings *settings)
{
    merger->expected = *settings;
    if (merger->stills)
        jf_still_merger_expect(merger->stills, settings);
}

static bool begin_still(jf_merger *own, const jf_observed_crystal *crystal, jf_error *error)
{
    if (!own->stills && (own->stills = jf_still_merger_create(&own->plan, error)))
        jf_still_merger_expect(own->stills, &own->expected);
    return own->stills && jf_still_merger_begin(own->stills, crystal, error);
}

bool jf_merger_begin_crystal(jf_merger *merger, const jf_observed_crystal *crystal, jf_error *error)
{
    const size_t place = measured_sweeps(merger);
    const bool is_still = crystal->model.scan.step == 0;
    if (is_still ? place > 0 : merger->stills != NULL)
        return jf_fail(error, "stills cannot be merged with sweeps");
    if (is_still)
        return begin_still(merger, crystal, error);
    if (place == JF_MOST_SWEEPS)
        return jf_fail(error, "at most %d sweeps can be merged", JF_MOST_SWEEPS);
    merger->crystals[place] = *crystal;
    merger->sweep_count = place + 1, merger->rows_of_latest = 0;
    return true;
}

void jf_merger_renew_crystal(jf_merger *merger, const jf_observed_crystal *crystal)
{
    if (merger->sweep_count > 0)
        merger->crystals[merger->sweep_count - 1] = *crystal;
}

bool jf_merger_add(jf_merger *merger, const jf_observation *rows, size_t count, jf_error *error)
{
    if (merger->stills)
        return jf_still_merger_add(merger->stills, rows, count, error);
    const size_t total = merger->row_count + count;
    if (total > MOST_ROWS || (double)(total * sizeof *rows) > merger->plan.most_bytes)
        return jf_fail(error, "the reflections to merge need more than their %.3g MB",
                       fmin(merger->plan.most_bytes, (double)MOST_ROWS * sizeof *rows) / 1e6);
    if (!jf_buffer_reserve(&merger->rows, total * sizeof *rows, error))
        return false;
    jf_observation *to = (jf_observation *)merger->rows.data + merger->row_count;
    for (size_t i = 0; i < count; i++)
        to[i] = rows[i], to[i].sweep = (uint16_t)(merger->sweep_count - 1);
    merger->row_count = total, merger->rows_of_latest += count;
    return true;
}

void jf_merger_keep_sweeps(jf_merger *merger, size_t count)
{
    const jf_observation *rows = merger->rows.data;
    while (merger->row_count > 0 && rows[merger->row_count - 1].sweep >= count)
        merger->row_count--;
    merger->sweep_count = JF_MIN(measured_sweeps(merger), count);
    merger->rows_of_latest = 0;
    for (size_t i = merger->row_count; i > 0 && rows[i - 1].sweep == merger->sweep_count - 1; i--)
        merger->rows_of_latest++;
}

void jf_merger_give_up_gpu(jf_merger *merger)
{
    merger->plan.averager = merger->cpu_averager;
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

bool jf_merge(jf_merger *merger, const jf_merge_settings *settings, jf_merged *merged,
              jf_error *error)
{
    *merged = (jf_merged){0};
    if (merger->stills ? jf_merge_stills(merger->stills, settings, merged, error)
                       : merge_sweeps(merger, settings, merged, error))
        return true;
    jf_merged_free(merged);
    return false;
}

void jf_merged_free(jf_merged *merged)
{
    free(merged->uniques.all);
    free(merged->sweeps);
    free(merged->changes);
    free(merged->frames);
    for (int state = 0; state < JF_MERGED_STATES; state++)
        free(merged->states[state].all);
    *merged = (jf_merged){0};
}
