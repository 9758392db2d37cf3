#include "pipeline/lattices/sweep.h"

#include <stdlib.h>

#include "pipeline/engine.h"

enum { RENEWALS_A_WEDGE = 5 };
static const double glance_seconds = 0.0005;
/* Before this, even a strong crystal has too few spots to rule out a weak class. */
static const double least_degrees_for_pixels = 0.45;

static void index_wedge(void *context)
{
    jf_sweep *sweep = context;
    jf_index_request request = jf_request_of(&sweep->asked, sweep->peaks.data, sweep->peak_count);
    request.earlier = &sweep->earlier, request.pixels = &sweep->reader.reader;
    jf_index(sweep->indexer, &request, &sweep->answer);
}

/* A crystal that has left the beam, or has too few spots just here, keeps its lattice. */
static void take_answer(jf_sweep *sweep)
{
    const jf_index_status status = sweep->answer.status;
    const bool keeps = sweep->solution.lattices > 0 && status == JF_INDEX_TOO_FEW_SPOTS;
    const double step = fabs(sweep->config.model.scan.step);
    const bool is_early = (double)sweep->frames * step < sweep->config.index.wedge;
    sweep->is_busy = false;
    sweep->has_failed = status == JF_INDEX_FAILED;
    if (sweep->is_stale || keeps || sweep->has_failed)
        return;
    if ((double)sweep->frames_asked * step >= least_degrees_for_pixels)
        jf_heed_wedge_reader(&sweep->classes, &sweep->reader);
    sweep->version += sweep->answer.lattices + sweep->solution.lattices > 0;
    sweep->solution = sweep->answer;
    if (sweep->answer.lattices > 0)
        sweep->last_found = sweep->answer;
    if (is_early && (status == JF_INDEX_TOO_FEW_SPOTS || status == JF_INDEX_NO_LATTICE))
        sweep->solution.status = JF_INDEX_GATHERING;
}

static bool ask(jf_sweep *sweep, int device, jf_error *error)
{
    const jf_config *config = &sweep->config;
    const double period = config->index.wedge / RENEWALS_A_WEDGE / fabs(config->model.scan.step);
    if ((double)sweep->frames * fabs(config->model.scan.step) > config->index.wedge)
        jf_wedge_trim(&sweep->wedge, config->index.wedge); /* screening images lie far apart */
    if ((!sweep->worker && !(sweep->worker = jf_worker_create("jfSweep", error))) ||
        (!sweep->indexer && !(sweep->indexer = jf_indexer_create(device, NULL, error))) ||
        !jf_wedge_list(&sweep->wedge, &sweep->peaks, &sweep->peak_count, error))
        return false;
    sweep->asked = *config, sweep->frames_asked = sweep->frames;
    sweep->earlier = sweep->last_found;
    sweep->reader = jf_wedge_reader_of(&sweep->classes);
    sweep->due = sweep->frames + (uint64_t)fmax(fmin(round(period), (double)sweep->frames), 1);
    sweep->is_busy = true, sweep->is_stale = false;
    jf_worker_start(sweep->worker, index_wedge, sweep);
    return true;
}

static void await_answer(jf_sweep *sweep, const jf_config *config, const atomic_bool *others_wait)
{
    while (sweep->is_busy) {
        const bool has_time =
            !config->hurried || (sweep->solution.lattices == 0 && !atomic_load(others_wait));
        if (jf_worker_wait(sweep->worker, has_time ? glance_seconds : 0))
            take_answer(sweep);
        else if (!has_time)
            return;
    }
}

/* One frame reports a failure. The lattice is kept, and the next frame asks again. */
static bool take_failure(jf_sweep *sweep, jf_error *error)
{
    if (!sweep->has_failed)
        return false;
    sweep->has_failed = false;
    sweep->due = 0;
    *error = sweep->answer.reason;
    return true;
}

static bool is_same_scan(const jf_config *one, const jf_config *other)
{
    const jf_index_settings *a = &one->index, *b = &other->index;
    const jf_unit_cell u = a->cell, v = b->cell;
    const jf_geometry was = jf_shared_geometry(one), is = jf_shared_geometry(other);
    return jf_same_geometry(&was, &is) && jf_same_vector(one->model.axis, other->model.axis) &&
           a->mode == b->mode && a->centring == b->centring && u.a == v.a && u.b == v.b &&
           u.c == v.c && u.alpha == v.alpha && u.beta == v.beta && u.gamma == v.gamma;
}

static void gather_afresh(jf_sweep *sweep, const char *reason)
{
    jf_wedge_clear(&sweep->wedge);
    sweep->frames = sweep->due = 0;
    sweep->is_stale = true;
    sweep->agreement = (jf_agreement){0};
    sweep->classes = (jf_wedge_classes){0};
    sweep->solution = (jf_solution){.status = JF_INDEX_GATHERING};
    jf_error_set(&sweep->solution.reason, "%s", reason);
}

/* The spots from before a slip would hold the lattice where it was for half a wedge. A
 * screening image lies too far from the last for a poor fit to mean a slip. */
static void notice_movement(jf_sweep *sweep, const jf_config *config, const jf_result *result)
{
    if (fabs(result->scalars.angle - sweep->wedge.joiner.angle) >
        config->index.wedge + fabs(config->model.scan.step))
        sweep->agreement = (jf_agreement){0};
    else if (sweep->solution.lattices > 0 &&
             !jf_still_agrees(&sweep->agreement, config, &sweep->solution, result))
        gather_afresh(sweep, "the crystal has moved, and is being indexed again");
}

bool jf_sweep_add(jf_sweep *sweep, int device, const jf_config *config, const jf_result *result,
                  const atomic_bool *others_wait, jf_error *error)
{
    const jf_frame *frame = &result->frame;
    if (((frame->first || config->begins_scan) && !frame->repeat) ||
        !is_same_scan(&sweep->config, config))
        jf_sweep_forget(sweep);
    sweep->config = *config;
    await_answer(sweep, config, others_wait);
    if (frame->repeat && sweep->frames > 0)
        return true;
    notice_movement(sweep, config, result);
    if (!jf_wedge_add(&sweep->wedge, result->spots, (size_t)result->scalars.spots,
                      result->scalars.angle, config->model.scan.step, error))
        return false;
    jf_wedge_set_wavelength(&sweep->wedge, config->model.geometry.wavelength);
    sweep->frames++;
    if (take_failure(sweep, error))
        return false;
    if (!sweep->is_busy && (sweep->frames >= sweep->due || frame->last) &&
        !ask(sweep, device, error))
        return false;
    await_answer(sweep, config, others_wait);
    return !take_failure(sweep, error);
}

void jf_sweep_forget(jf_sweep *sweep)
{
    gather_afresh(sweep, "the scan's first spots are being indexed");
    sweep->last_found.lattices = 0;
}

void jf_sweep_rest(jf_sweep *sweep)
{
    if (sweep->is_busy && jf_worker_wait(sweep->worker, INFINITY))
        take_answer(sweep);
    jf_indexer_destroy(sweep->indexer);
    sweep->indexer = NULL;
    sweep->has_failed = false;
}

void jf_sweep_free(jf_sweep *sweep)
{
    jf_sweep_rest(sweep);
    jf_worker_destroy(sweep->worker);
    jf_wedge_free(&sweep->wedge);
    free(sweep->peaks.data);
}
