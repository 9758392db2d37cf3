/* One lattice after another, each among the spots that the earlier ones left. */
#include <stdlib.h>

#include "index/lattice_search.h"
#include "index/report.h"

enum { LEAST_FOR_ANOTHER_FORM = 40 };
static const double longest_axis = 3000, shortest_axis = 2;
/* Lattices closer than this share of an axis, or about 3 degrees, are blocks of one crystal. */
static const double same_crystal = 0.055;

struct jf_indexer {
    jf_searcher searcher;
    jf_sightings sightings;
    jf_buffer millers;
    const jf_sighting *fitted[JF_MOST_FITTED];
};

jf_indexer *jf_indexer_create(int device, jf_pool *pool, jf_error *error)
{
    jf_indexer *indexer = jf_allocate(1, sizeof *indexer, error);
    if (!indexer)
        return NULL;
    indexer->searcher.pool = pool;
    if (device == JF_ON_CPU || (indexer->searcher.gpu = jf_gpu_searcher_create(device, error)))
        return indexer;
    free(indexer);
    return NULL;
}

void jf_indexer_destroy(jf_indexer *indexer)
{
    if (!indexer)
        return;
    jf_gpu_searcher_destroy(indexer->searcher.gpu);
    free(indexer->searcher.keys.data);
    jf_sightings_free(&indexer->sightings);
    free(indexer->millers.data);
    free(indexer);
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

/* The rule for a frame is a little stricter than that for a spot. */
static bool has_enough_spots(const jf_hunt *hunt)
{
    const jf_index_settings *settings = hunt->request->settings;
    const jf_sightings *sightings = hunt->sightings;
    const double needed =
        fmax(settings->min_spots, settings->min_fraction * (double)sightings->open);
    size_t close = 0;
    for (size_t i = 0; hunt->has_fit && i < sightings->count && (double)close < needed; i++) {
        jf_miss miss;
        if (!jf_is_open(&sightings->all[i]))
            continue;
        jf_compare(&hunt->fit, hunt->request->model, &sightings->all[i], jf_vec(0, 0, 0), &miss);
        close += jf_is_indexed(&hunt->fit, &miss, 0.75 * settings->tolerance);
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
static void take_spots(const jf_hunt *hunt, jf_model *refined)
{
    jf_sightings *sightings = hunt->sightings;
    refined->geometry = hunt->fit.geometry;
    for (jf_sighting *spot = sightings->all; spot < sightings->all + sightings->count; spot++) {
        jf_miss miss;
        if (!jf_is_open(spot))
            continue;
        jf_compare(&hunt->fit, refined, spot, jf_vec(0, 0, 0), &miss);
        spot->is_taken = jf_is_indexed(&hunt->fit, &miss, hunt->request->settings->tolerance);
        spot->q = jf_subtract(miss.point, miss.gap);
        sightings->open -= spot->is_taken;
    }
}

static const jf_fit *earlier_fit(const jf_index_request *request, int lattice)
{
    return request->earlier && lattice < request->earlier->lattices
               ? &request->earlier->fits[lattice]
               : NULL;
}

/* Further crystals are most likely of the first one's form. */
static bool find_further(jf_hunt *hunt, jf_solution *solution, jf_error *error)
{
    const jf_index_request *given = hunt->request;
    const jf_fit *first = &solution->fits[0];
    const jf_basis axes = jf_changed(&first->basis, &first->setting);
    const jf_target like_first = jf_target_of(&axes, (jf_centring)first->centring);
    jf_index_settings settings = *given->settings;
    jf_model refined = *given->model;
    jf_index_request request = *given;
    settings.beam_tolerance = 0;
    request.settings = &settings, request.model = &refined;
    jf_hunt next = *hunt;
    next.request = &request, next.first = first;
    for (int tries = 0; solution->lattices < settings.max_lattices && tries <= JF_MAX_LATTICES;
         tries++) {
        const jf_sightings *left = hunt->sightings;
        take_spots(&next, &refined);
        next.target = &like_first, next.earlier = earlier_fit(given, solution->lattices);
        if (left->open < (size_t)settings.min_spots)
            break;
        if (!jf_hunt_lattice(&next, error))
            return false;
        next.target = NULL;
        if (!hunt->target && !next.has_fit && left->open >= LEAST_FOR_ANOTHER_FORM &&
            3 * left->open >= left->count && !jf_hunt_lattice(&next, error))
            return false;
        if (!has_enough_spots(&next))
            break;
        if (is_new(solution, &next.fit))
            solution->fits[solution->lattices++] = next.fit;
    }
    return true;
}

static jf_index_status too_few(const jf_sightings *sightings, int needed, jf_error *reason)
{
    if (sightings->open < sightings->count)
        jf_error_set(reason, "only %zu of %zu spots are off the ice rings, and indexing needs %d",
                     sightings->open, sightings->count, needed);
    else
        jf_error_set(reason, "there are %zu spots, and indexing needs %d", sightings->count,
                     needed);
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
    jf_hunt hunt = {.request = request,
                    .searcher = &indexer->searcher,
                    .sightings = &indexer->sightings,
                    .target = is_known ? &target : NULL,
                    .earlier = earlier_fit(request, 0),
                    .fitted = {indexer->fitted, 0}};
    if (indexer->sightings.open < (size_t)settings->min_spots)
        return too_few(&indexer->sightings, settings->min_spots, reason);
    if (!jf_hunt_lattice(&hunt, reason))
        return JF_INDEX_FAILED;
    if (!has_enough_spots(&hunt)) {
        jf_error_set(reason,
                     "no lattice fits the %zu spots: check %s%sthe beam centre and the distance",
                     indexer->sightings.count, is_known ? "the cell, " : "IndexMaxCell, ",
                     jf_turns(request->model) ? "the rotation axis and its sign, " : "");
        return JF_INDEX_NO_LATTICE;
    }
    if (!jf_turns_as_told(&hunt.fit, request->model, &hunt.fitted, reason))
        return JF_INDEX_NO_GEOMETRY;
    solution->fits[solution->lattices++] = hunt.fit;
    solution->evidence = jf_weigh_geometry(&hunt.fit, request, &hunt.fitted);
    return find_further(&hunt, solution, reason) ? JF_INDEXED : JF_INDEX_FAILED;
}

static bool take_in(jf_indexer *indexer, const jf_index_request *request, jf_error *error)
{
    if (request->count > JF_MAX_PEAKS)
        return jf_fail(error, "there are %zu spots, and the limit is %d", request->count,
                       JF_MAX_PEAKS);
    return jf_sightings_read(&indexer->sightings, request, error) &&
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
        jf_report(request, &indexer->sightings, solution, indexer->millers.data);
    else
        solution->lattices = 0;
}
