#include "pipeline/lattices/indexing.h"

#include <stdlib.h>
#include <string.h>

/* A frame of a rotation whose lattice is known needs only this many spots on it. */
enum { LEAST_IN_SWEEP = 3 };

static void set_status(jf_result *result, jf_index_status status, const jf_error *reason,
                       bool warns)
{
    result->scalars.index.status = (int32_t)status;
    result->scalars.index.indexed = status == JF_INDEXED;
    result->index_reason = *reason;
    if (warns && !result->message.text[0])
        jf_error_set(&result->message, "not indexed: %s", reason->text);
}

bool jf_admit_to_indexing(const jf_config *config, jf_result *result)
{
    if (config->index.mode == JF_INDEX_OFF || result->frame.no_pixels)
        return false;
    jf_error reason;
    jf_index_status status = jf_index_check(&config->index, &config->model, &reason);
    if (status == JF_INDEXED && !config->spots.enable) {
        status = JF_INDEX_TOO_FEW_SPOTS;
        jf_error_set(&reason, "there are no spots while SpotEnable is Disable");
    } else if (status == JF_INDEXED && config->doubts_geometry &&
               config->index.mode == JF_INDEX_ANY_CELL) {
        status = JF_INDEX_NO_GEOMETRY;
        jf_error_set(&reason, "the driver contradicts the geometry, and only a known cell could "
                              "confirm it");
    } else if (status == JF_INDEXED && config->model.scan.step != 0 &&
               isnan(result->scalars.angle)) {
        status = JF_INDEX_NO_GEOMETRY;
        jf_error_set(&reason, "the frame's angle is unknown");
    }
    if (status != JF_INDEXED)
        set_status(result, status, &reason, true);
    return status == JF_INDEXED;
}

static bool make_request(jf_index_slot *own, const jf_config *config, const jf_result *result,
                         jf_index_request *request, jf_error *error)
{
    const size_t count = (size_t)result->scalars.spots;
    if (!jf_buffer_reserve(&own->peaks, (count + 1) * sizeof(jf_peak), error) ||
        !jf_buffer_reserve(&own->millers, (count + 1) * sizeof(jf_miller), error))
        return false;
    jf_peak *peaks = own->peaks.data;
    for (size_t i = 0; i < count; i++) {
        const jf_spot *spot = &result->spots[i];
        peaks[i] =
            (jf_peak){spot->x, spot->y, result->scalars.angle, 0, (double)spot->intensity, 0};
    }
    *request = jf_request_of(config, peaks, count);
    return true;
}

/* As a file needs it: with a size, and with a scan that reaches this frame or with none. */
static jf_model complete_model(jf_model model, const jf_result *result)
{
    model.geometry = jf_sized_geometry(model.geometry, &result->frame);
    model.has_scan = model.scan.step != 0;
    const double frames =
        model.has_scan ? (result->scalars.angle - model.scan.start) / model.scan.step + 1 : 1;
    model.scan.frames = (uint32_t)fmin(fmax(fmax(frames, 1), model.scan.frames), 1e6);
    return model;
}

jf_index_scalars jf_index_scalars_of(const jf_solution *solution)
{
    const jf_crystal *first = &solution->crystals[0];
    if (solution->lattices == 0)
        return (jf_index_scalars){.status = (int32_t)solution->status};
    return (jf_index_scalars){.status = (int32_t)solution->status,
                              .indexed = 1,
                              .lattices = solution->lattices,
                              .spots = solution->indexed,
                              .cell = first->cell,
                              .reduced = first->reduced,
                              .conventional = first->conventional,
                              .centring = solution->fits[0].centring,
                              .bravais = (int32_t)solution->fits[0].symmetry.bravais,
                              .residual = first->residual,
                              .mosaicity = first->mosaicity};
}

static void report(const jf_solution *solution, bool warns, jf_result *result)
{
    result->scalars.index = jf_index_scalars_of(solution);
    result->millers = solution->lattices > 0 ? solution->millers : NULL;
    if (solution->lattices > 0) {
        result->found = complete_model(solution->models[0], result);
        result->evidence = solution->evidence;
        result->scalars.index.twist = jf_twist_between(&result->geometry, &result->found.geometry);
    }
    memcpy(result->crystals, solution->crystals, sizeof result->crystals);
    set_status(result, solution->status, &solution->reason,
               warns || solution->contradicts || solution->status == JF_INDEX_FAILED);
}

static void solve_still(jf_index_slot *own, int device, jf_pool *pool, const jf_config *config,
                        const jf_result *result)
{
    jf_solution *solution = &own->solution;
    jf_index_request request;
    solution->status = JF_INDEX_FAILED, solution->lattices = 0;
    if (!make_request(own, config, result, &request, &solution->reason) ||
        (!own->indexer && !(own->indexer = jf_indexer_create(device, pool, &solution->reason))))
        return;
    request.pixels = jf_class_gauge_aim(&own->gauge, pool, config, result);
    jf_index(own->indexer, &request, solution);
    if (own->gauge.has_failed)
        *solution = (jf_solution){.status = JF_INDEX_FAILED, .reason = own->gauge.error};
    jf_note_solution(&own->gauge.note, solution);
}

void jf_index_still(jf_index_slot *own, jf_cell_memory *memory, int device, jf_pool *pool,
                    const jf_config *config, jf_result *result)
{
    const jf_solution *solution = &own->solution;
    jf_cell_memory_recall(memory, &own->gauge.note);
    do
        solve_still(own, device, pool, config, result);
    while (!jf_cell_memory_settle(memory, &own->gauge.note));
    result->has_evidence = solution->lattices > 0 && !result->frame.repeat;
    report(solution, false, result);
}

/* Of several lattices, one that the crystal has slipped away from stays in the wedge for a while.
 * Returns whether any was dropped. */
static bool drop_absent(jf_solution *solution, const jf_index_request *request,
                        const int32_t *counts)
{
    const int lattices = solution->lattices;
    int most = 0, kept = 0;
    for (int i = 0; i < lattices; i++)
        most = JF_MAX(most, counts[i]);
    for (int i = 0; i < lattices; i++) {
        if (counts[i] < fmax(LEAST_IN_SWEEP, request->settings->min_fraction * most))
            continue;
        solution->crystals[kept] = solution->crystals[i];
        solution->models[kept] = solution->models[i];
        solution->fits[kept++] = solution->fits[i];
    }
    solution->lattices = kept > 0 ? kept : lattices;
    return solution->lattices < lattices;
}

/* Makes the sweep's solution this frame's. */
static void label_frame(jf_index_slot *own, const jf_index_request *request)
{
    const jf_index_settings *settings = request->settings;
    jf_solution *solution = &own->solution;
    int32_t counts[JF_MAX_LATTICES];
    jf_label_peaks(request, solution, own->millers.data, counts);
    if (drop_absent(solution, request, counts))
        jf_label_peaks(request, solution, own->millers.data, counts);
    solution->millers = own->millers.data;
    solution->indexed = 0;
    for (int i = 0; i < solution->lattices; i++)
        solution->indexed += solution->crystals[i].spots = counts[i];
    if (solution->indexed >= fmax(LEAST_IN_SWEEP, settings->min_fraction * (double)request->count))
        return;
    solution->status =
        request->count < (size_t)settings->min_spots ? JF_INDEX_TOO_FEW_SPOTS : JF_INDEX_NO_LATTICE;
    jf_error_set(&solution->reason, "the scan's lattice fits %d of this frame's %zu spots",
                 solution->indexed, request->count);
}

void jf_consult_sweep(jf_index_slot *own, jf_sweep *sweep, int device, const jf_config *config,
                      const atomic_bool *others_wait, jf_result *result)
{
    jf_solution *solution = &own->solution;
    const int32_t version = sweep->version;
    solution->status = JF_INDEX_FAILED, solution->lattices = 0;
    jf_class_gauge_aim(&own->gauge, NULL, config, result);
    if (jf_sweep_add(sweep, device, config, result, others_wait, &solution->reason))
        *solution = jf_read_wedge_classes(&sweep->classes, &own->gauge)
                        ? sweep->solution
                        : (jf_solution){.status = JF_INDEX_FAILED, .reason = own->gauge.error};
    for (int i = 0; i < solution->lattices; i++) { /* each frame may have its own of both */
        solution->models[i].geometry.wavelength = solution->fits[i].geometry.wavelength =
            config->model.geometry.wavelength;
        solution->models[i].scan.step = config->model.scan.step;
    }
    result->has_evidence = solution->lattices > 0 && sweep->version != version;
    result->scalars.index.version = sweep->version;
}

void jf_index_by_sweep(jf_index_slot *own, const jf_config *config, jf_result *result)
{
    jf_solution *solution = &own->solution;
    const int32_t version = result->scalars.index.version;
    const bool is_lost =
        solution->status == JF_INDEX_NO_LATTICE || solution->status == JF_INDEX_NO_GEOMETRY;
    jf_index_request request;
    if (!make_request(own, config, result, &request, &solution->reason))
        solution->status = JF_INDEX_FAILED, solution->lattices = 0;
    if (solution->lattices > 0)
        label_frame(own, &request);
    report(solution, is_lost, result);
    result->scalars.index.version = version;
}

void jf_index_slot_free(jf_index_slot *own)
{
    jf_indexer_destroy(own->indexer);
    jf_class_gauge_free(&own->gauge);
    free(own->peaks.data);
    free(own->millers.data);
    *own = (jf_index_slot){0};
}
