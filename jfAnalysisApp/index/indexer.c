/* One lattice after another, each among the spots that the earlier ones left. */
#include <stdlib.h>

#include "index/ice_spots.h"
#include "index/lattice_search.h"
#include "index/refusal.h"

enum { LEAST_FOR_ANOTHER_FORM = 40 };
/* Lattices closer than this share of an axis, or about 3 degrees, are blocks of one crystal. What
 * is left of a crystal's spots can fit a lattice further off, but far more loosely. */
static const double same_crystal = 0.055, same_if_loose = 0.15;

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
    return settings->mode == JF_INDEX_ANY_CELL || jf_read_target(settings, &target, reason)
               ? JF_INDEXED
               : JF_INDEX_BAD_CELL;
}

static bool find_lattice(jf_lattice_search *search, jf_error *error)
{
    if (!jf_search_lattice(search, error))
        return false;
    if (search->finding != JF_NOT_FOUND)
        jf_choose_setting(search);
    return true;
}

/* The rule for a frame is a little stricter than that for a spot. It stops at `enough`. */
static double count_close(const jf_lattice_search *search, double enough)
{
    const jf_reciprocal_spots *spots = search->spots;
    const double tolerance = 0.75 * search->request->settings->tolerance;
    double close = 0;
    for (size_t i = 0; i < spots->count && close < enough; i++) {
        if (!jf_is_open_spot(&spots->all[i]))
            continue;
        const jf_residual residual =
            jf_residual_of(&search->fit, search->request->model, &spots->all[i]);
        close += jf_is_indexed(&search->fit, &residual, tolerance);
    }
    return close;
}

/* A lattice may have less than the share of the spots that a frame needs, if others make that up.
 * So its own are taken off those that the frame is `lacking`. */
static bool has_enough_spots(const jf_lattice_search *search, double *lacking)
{
    const int least = search->request->settings->min_spots;
    const double close =
        search->finding == JF_NOT_FOUND ? 0 : count_close(search, fmax(least, *lacking));
    if (close < least)
        return false;
    *lacking -= close;
    return true;
}

static bool is_new(const jf_solution *solution, const jf_fit *fit)
{
    for (const jf_fit *own = solution->fits; own < solution->fits + solution->lattices; own++)
        if (jf_same_lattice(&own->basis, &fit->basis,
                            fit->scatter > 3 * own->scatter ? same_if_loose : same_crystal))
            return false;
    return true;
}

/* Takes the lattice's spots, and sees the others with its geometry. Returns their intensity. */
static double take_spots(const jf_lattice_search *search, jf_model *refined)
{
    jf_reciprocal_spots *spots = search->spots;
    double intensity = 0;
    refined->geometry = search->fit.geometry;
    for (jf_reciprocal_spot *spot = spots->all; spot < spots->all + spots->count; spot++) {
        if (!jf_is_open_spot(spot))
            continue;
        const jf_residual residual = jf_residual_of(&search->fit, refined, spot);
        spot->is_taken =
            jf_is_indexed(&search->fit, &residual, search->request->settings->tolerance);
        spot->q = jf_subtract(residual.point, residual.gap);
        spots->open -= spot->is_taken;
        intensity += jf_membership(&search->fit, &residual) * JF_MAX(spot->peak->intensity, 1);
    }
    return intensity;
}

static const jf_fit *earlier_fit(const jf_index_request *request, int lattice)
{
    return request->earlier && lattice < request->earlier->lattices
               ? &request->earlier->fits[lattice]
               : NULL;
}

/* A still's lattices go by falling intensity. A rotation's keep their numbers. */
static void add_lattice(const jf_lattice_search *search, double intensity, jf_solution *solution)
{
    const bool sorts = !jf_turns(search->request->model);
    int place = solution->lattices++;
    for (; sorts && place > 0 && solution->fits[place - 1].intensity < intensity; place--)
        solution->fits[place] = solution->fits[place - 1];
    solution->fits[place] = search->fit;
    solution->fits[place].intensity = intensity;
}

/* Further crystals are most likely of the first one's form. */
static bool find_next(jf_lattice_search *next, jf_target *like_first, jf_error *error)
{
    const jf_reciprocal_spots *left = next->spots;
    const bool takes_any = next->request->settings->mode == JF_INDEX_ANY_CELL;
    next->target = like_first;
    if (!find_lattice(next, error))
        return false;
    if (takes_any && next->finding == JF_OTHER_CELL)
        next->finding = JF_FOUND;
    if (!takes_any || next->finding != JF_NOT_FOUND || left->open < LEAST_FOR_ANOTHER_FORM ||
        3 * left->open < left->count)
        return true;
    next->target = NULL;
    return find_lattice(next, error);
}

/* It goes past MaxLattices while the frame is `lacking` spots. */
static bool find_further(const jf_lattice_search *search, double *lacking, jf_solution *solution)
{
    const jf_index_request *given = search->request;
    const jf_basis axes = jf_changed(&search->fit.basis, &search->fit.setting);
    jf_target like_first = jf_target_of(&axes, (jf_centring)search->fit.centring);
    jf_index_settings settings = *given->settings;
    jf_model refined = *given->model;
    jf_index_request request = *given;
    settings.beam_tolerance = 0;
    request.settings = &settings, request.model = &refined;
    jf_lattice_search next = *search;
    next.request = &request, next.first = &search->fit;
    for (int tries = 0; tries <= JF_MAX_LATTICES + 1; tries++) {
        const double intensity = take_spots(&next, &refined);
        if (next.finding == JF_FOUND && is_new(solution, &next.fit))
            add_lattice(&next, intensity, solution);
        if (solution->lattices >= (*lacking > 0 ? JF_MAX_LATTICES : settings.max_lattices) ||
            next.spots->open < (size_t)settings.min_spots)
            break;
        next.earlier = earlier_fit(given, solution->lattices);
        if (!find_next(&next, &like_first, &solution->reason))
            return false;
        if (!has_enough_spots(&next, lacking))
            break;
    }
    solution->lattices = JF_MIN(solution->lattices, settings.max_lattices);
    return true;
}

static jf_index_status find_lattices(jf_indexer *indexer, const jf_index_request *request,
                                     jf_solution *solution)
{
    const jf_index_settings *settings = request->settings;
    jf_error *reason = &solution->reason;
    jf_target target;
    const bool is_known =
        settings->mode == JF_INDEX_KNOWN_CELL && jf_read_target(settings, &target, reason);
    jf_lattice_search search = {.request = request,
                                .searcher = &indexer->searcher,
                                .spots = &indexer->spots,
                                .target = is_known ? &target : NULL,
                                .earlier = earlier_fit(request, 0),
                                .fitted = {indexer->fitted, 0}};
    double lacking = settings->min_fraction * (double)indexer->spots.open;
    if (indexer->spots.open < (size_t)settings->min_spots)
        return jf_refuse_few_spots(&indexer->spots, settings->min_spots, reason);
    if (!find_lattice(&search, reason) || !jf_check_known_cell(&search, reason))
        return JF_INDEX_FAILED;
    if (search.target && jf_is_bent_part(&search))
        search.finding = JF_NOT_FOUND;
    if (!has_enough_spots(&search, &lacking) || (search.finding != JF_FOUND && lacking > 0))
        search.finding = JF_NOT_FOUND;
    else if (!jf_rotation_matches_scan(&search.fit, request->model, &search.fitted, reason))
        return JF_INDEX_NO_GEOMETRY;
    if (search.finding != JF_FOUND)
        return jf_refuse_lattice(&search, is_known ? &target : NULL, solution);
    solution->evidence = jf_weigh_geometry(&search.fit, request, &search.fitted);
    if (!find_further(&search, &lacking, solution))
        return JF_INDEX_FAILED;
    return lacking > 0 ? jf_refuse_small_share(&indexer->spots, reason) : JF_INDEXED;
}

static bool take_in(jf_indexer *indexer, const jf_index_request *request, jf_error *error)
{
    if (request->count > JF_MAX_PEAKS)
        return jf_fail(error, "there are %zu spots, and the limit is %d", request->count,
                       JF_MAX_PEAKS);
    if (!jf_reciprocal_spots_read(&indexer->spots, request, error))
        return false;
    jf_mark_ice_spots(&indexer->spots, request);
    return jf_buffer_reserve(&indexer->millers, (request->count + 1) * sizeof(jf_miller), error);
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
