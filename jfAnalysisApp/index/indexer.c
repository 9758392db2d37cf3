/* One lattice after another, each among the spots that the earlier ones left. */
#include <stdlib.h>

#include "index/lattice_search.h"

enum { LEAST_FOR_ANOTHER_FORM = 40 };
static const double longest_axis = 3000, shortest_axis = 2;
/* Lattices closer than this share of an axis, or about 3 degrees, are blocks of one crystal. */
static const double same_crystal = 0.055;

struct jf_indexer {
    jf_searcher searcher;
    jf_reciprocal_spots spots;
    jf_buffer millers;
    const jf_reciprocal_spot *fitted[JF_MOST_FITTED];
};

jf_indexer *jf_indexer_create_on(jf_gpu_searcher *gpu, jf_pool *pool, jf_error *error)
{
    jf_indexer *indexer = jf_allocate(1, sizeof *indexer, error);
    if (indexer)
        indexer->searcher = (jf_searcher){.pool = pool, .gpu = gpu};
    else if (gpu)
        gpu->destroy(gpu);
    return indexer;
}

void jf_indexer_destroy(jf_indexer *indexer)
{
    if (!indexer)
        return;
    if (indexer->searcher.gpu)
        indexer->searcher.gpu->destroy(indexer->searcher.gpu);
    free(indexer->searcher.keys.data);
    jf_reciprocal_spots_free(&indexer->spots);
    free(indexer->millers.data);
    free(indexer);
}

jf_index_request jf_request_of(const jf_config *config, const jf_peak *peaks, size_t count)
{
    return (jf_index_request){.settings = &config->index,
                              .widths = &config->predict,
                              .model = &config->model,
                              .ice_width = config->spots.ice_width,
                              .peaks = peaks,
                              .count = count};
}

static bool read_target(const jf_index_settings *settings, jf_target *target, jf_error *error)
{
    jf_basis axes;
    if (!jf_axes_of(&settings->cell, &axes, error))
        return false;
    *target = jf_target_of(&axes, (jf_centring)settings->centring);
    target->may_be_centred = settings->centring == JF_CENTRING_P;
    const jf_unit_cell reduced = jf_cell_of(&target->reduced);
    return (reduced.a >= shortest_axis && reduced.c <= longest_axis) ||
           jf_fail(error,
                   "the cell reduces to axes of %.4g to %.4g A, and the limits are %g and %g",
                   reduced.a, reduced.c, shortest_axis, longest_axis);
}

jf_index_status jf_index_check(const jf_index_settings *settings, const jf_model *model,
                               jf_error *reason)
{
    jf_target target;
    jf_error_set(reason, "IndexMode is Off");
    if (settings->mode == JF_INDEX_OFF)
        return JF_INDEX_IS_OFF;
    jf_error_set(reason, "there is no geometry: set Distance, Wavelength and PixelSize, or "
                         "HeaderFile or ModelFile");
    if (!model->has_geometry || !jf_geometry_check(&model->geometry, reason))
        return JF_INDEX_NO_GEOMETRY;
    jf_error_set(reason, "there is no rotation axis: set AxisX, AxisY and AxisZ");
    if (jf_turns(model) && !model->has_axis)
        return JF_INDEX_NO_GEOMETRY;
    reason->text[0] = '\0';
    return settings->mode == JF_INDEX_ANY_CELL || read_target(settings, &target, reason)
               ? JF_INDEXED
               : JF_INDEX_BAD_CELL;
}

static bool find_lattice(jf_lattice_search *search, jf_error *error)
{
    if (!jf_search_lattice(search, error))
        return false;
    if (search->has_fit)
        jf_choose_setting(search);
    return true;
}

/* The rule for a frame is a little stricter than that for a spot. */
static bool has_enough_spots(const jf_lattice_search *search)
{
    const jf_index_settings *settings = search->request->settings;
    const jf_reciprocal_spots *spots = search->spots;
    const double needed = fmax(settings->min_spots, settings->min_fraction * (double)spots->open);
    size_t close = 0;
    for (size_t i = 0; search->has_fit && i < spots->count && (double)close < needed; i++) {
        if (!jf_is_open(&spots->all[i]))
            continue;
        const jf_residual residual =
            jf_residual_of(&search->fit, search->request->model, &spots->all[i]);
        close += jf_is_indexed(&search->fit, &residual, 0.75 * settings->tolerance);
    }
    return (double)close >= needed;
}

static bool is_new(const jf_solution *solution, const jf_fit *fit)
{
    for (int i = 0; i < solution->lattices; i++)
        if (jf_same_lattice(&solution->fits[i].basis, &fit->basis, same_crystal))
            return false;
    return true;
}

/* Takes the lattice's spots, and sees the others with its geometry. */
static void take_spots(const jf_lattice_search *search, jf_model *refined)
{
    jf_reciprocal_spots *spots = search->spots;
    refined->geometry = search->fit.geometry;
    for (jf_reciprocal_spot *spot = spots->all; spot < spots->all + spots->count; spot++) {
        if (!jf_is_open(spot))
            continue;
        const jf_residual residual = jf_residual_of(&search->fit, refined, spot);
        spot->is_taken =
            jf_is_indexed(&search->fit, &residual, search->request->settings->tolerance);
        spot->q = jf_subtract(residual.point, residual.gap);
        spots->open -= spot->is_taken;
    }
}

static const jf_fit *earlier_fit(const jf_index_request *request, int lattice)
{
    return request->earlier && lattice < request->earlier->lattices
               ? &request->earlier->fits[lattice]
               : NULL;
}

/* Further crystals are most likely of the first one's form. */
static bool find_further(jf_lattice_search *search, jf_solution *solution, jf_error *error)
{
    const jf_index_request *given = search->request;
    const jf_fit *first = &solution->fits[0];
    const jf_basis axes = jf_changed(&first->basis, &first->setting);
    const jf_target like_first = jf_target_of(&axes, (jf_centring)first->centring);
    jf_index_settings settings = *given->settings;
    jf_model refined = *given->model;
    jf_index_request request = *given;
    settings.beam_tolerance = 0;
    request.settings = &settings, request.model = &refined;
    jf_lattice_search next = *search;
    next.request = &request, next.first = first;
    for (int tries = 0; solution->lattices < settings.max_lattices && tries <= JF_MAX_LATTICES;
         tries++) {
        const jf_reciprocal_spots *left = search->spots;
        take_spots(&next, &refined);
        next.target = &like_first, next.earlier = earlier_fit(given, solution->lattices);
        if (left->open < (size_t)settings.min_spots)
            break;
        if (!find_lattice(&next, error))
            return false;
        next.target = NULL;
        if (!search->target && !next.has_fit && left->open >= LEAST_FOR_ANOTHER_FORM &&
            3 * left->open >= left->count && !find_lattice(&next, error))
            return false;
        if (!has_enough_spots(&next))
            break;
        if (is_new(solution, &next.fit))
            solution->fits[solution->lattices++] = next.fit;
    }
    return true;
}

static jf_index_status too_few(const jf_reciprocal_spots *spots, int needed, jf_error *reason)
{
    if (spots->open < spots->count)
        jf_error_set(reason, "only %zu of %zu spots are off the ice rings, and indexing needs %d",
                     spots->open, spots->count, needed);
    else
        jf_error_set(reason, "there are %zu spots, and indexing needs %d", spots->count, needed);
    return JF_INDEX_TOO_FEW_SPOTS;
}

static jf_index_status find_lattices(jf_indexer *indexer, const jf_index_request *request,
                                     jf_solution *solution)
{
    const jf_index_settings *settings = request->settings;
    jf_error *reason = &solution->reason;
    jf_target target;
    const bool is_known =
        settings->mode == JF_INDEX_KNOWN_CELL && read_target(settings, &target, reason);
    jf_lattice_search search = {.request = request,
                                .searcher = &indexer->searcher,
                                .spots = &indexer->spots,
                                .target = is_known ? &target : NULL,
                                .earlier = earlier_fit(request, 0),
                                .fitted = {indexer->fitted, 0}};
    if (indexer->spots.open < (size_t)settings->min_spots)
        return too_few(&indexer->spots, settings->min_spots, reason);
    if (!find_lattice(&search, reason))
        return JF_INDEX_FAILED;
    if (!has_enough_spots(&search)) {
        jf_error_set(reason,
                     "no lattice fits the %zu spots: check %s%sthe beam centre and the distance",
                     indexer->spots.count, is_known ? "the cell, " : "IndexMaxCell, ",
                     jf_turns(request->model) ? "the rotation axis and its sign, " : "");
        return JF_INDEX_NO_LATTICE;
    }
    if (!jf_rotation_matches_scan(&search.fit, request->model, &search.fitted, reason))
        return JF_INDEX_NO_GEOMETRY;
    solution->fits[solution->lattices++] = search.fit;
    solution->evidence = jf_weigh_geometry(&search.fit, request, &search.fitted);
    return find_further(&search, solution, reason) ? JF_INDEXED : JF_INDEX_FAILED;
}

static bool take_in(jf_indexer *indexer, const jf_index_request *request, jf_error *error)
{
    if (request->count > JF_MAX_PEAKS)
        return jf_fail(error, "there are %zu spots, and the limit is %d", request->count,
                       JF_MAX_PEAKS);
    return jf_reciprocal_spots_read(&indexer->spots, request, error) &&
           jf_buffer_reserve(&indexer->millers, (request->count + 1) * sizeof(jf_miller), error);
}

void jf_index(jf_indexer *indexer, const jf_index_request *request, jf_solution *solution)
{
    *solution = (jf_solution){0};
    solution->status = jf_index_check(request->settings, request->model, &solution->reason);
    if (solution->status != JF_INDEXED)
        return;
    solution->status = take_in(indexer, request, &solution->reason)
                           ? find_lattices(indexer, request, solution)
                           : JF_INDEX_FAILED;
    if (solution->status == JF_INDEXED)
        jf_report(request, &indexer->spots, solution, indexer->millers.data);
    else
        solution->lattices = 0;
}
