#include "features/runs/grid/blobs.h"

#include <stdlib.h>
#include <string.h>

#include "base/algebra.h"

/* Of the spots of its best cell, the least that a part must have. */
static const double least_part = 0.25;
/* A faint blob is kept with so many lasting spots, and this share of the best quality. */
enum { LEAST_LASTING = 2 };
static const double least_faint = 0.1;
static const double seam_share = 0.3; /* of a blob's best quality */

/* The best blobs so far. */
typedef struct ranking {
    jf_blob *best;
    int count;
} ranking;

static void widen(jf_extent *extent, int32_t place)
{
    extent->from = JF_MIN(extent->from, place);
    extent->to = JF_MAX(extent->to, place + 1);
}

static bool has_a_hit(const jf_blob_request *request, jf_hill hill)
{
    for (int32_t i = 0; i < hill.count; i++)
        if (jf_score_at(&request->map, hill.cells[i]).spots >= (float)request->least_peak)
            return true;
    return false;
}

/* Fills in the best cell and the intensity, and returns the best share of indexed spots. */
static double survey(const jf_blob_request *request, jf_hill hill, jf_blob *blob)
{
    const float least_spots = has_a_hit(request, hill) ? (float)request->least_peak : 1;
    double indexed = -1;
    for (int32_t i = 0; i < hill.count; i++) {
        const jf_cell_score score = jf_score_at(&request->map, hill.cells[i]);
        const double quality = jf_quality_of(&score, request->sharpest);
        blob->intensity += score.intensity;
        if (score.spots < least_spots)
            continue;
        indexed = fmax(indexed, score.indexed);
        if (quality > blob->quality)
            blob->quality = quality, blob->best_cell = hill.cells[i];
    }
    return indexed;
}

/* Takes in the cells above the threshold, and returns the sum of their quality. */
static double outline(const jf_blob_request *request, jf_hill hill, jf_blob *blob)
{
    double total = 0;
    for (int32_t i = 0; i < hill.count; i++) {
        const jf_cell_score score = jf_score_at(&request->map, hill.cells[i]);
        const double quality = jf_quality_of(&score, request->sharpest);
        if (quality <= request->threshold * blob->quality)
            continue;
        blob->peak = fmax(blob->peak, score.spots), blob->total += score.spots, blob->cells++;
        total += quality;
        widen(&blob->x, hill.cells[i] % request->map.columns);
        widen(&blob->y, hill.cells[i] / request->map.columns);
    }
    return total;
}

/* Intensity follows the volume in the beam, even where ice hides the faint spots. Quality goes with
 * its root, so a smear and the threshold count twice. */
static double mass_at(const jf_blob_request *request, int32_t cell)
{
    const jf_cell_score score = jf_score_at(&request->map, cell);
    return score.intensity * jf_square(jf_sharpness_of(&score, request->sharpest));
}

/* Of the cells within `reach` of the best. */
static void find_centre(const jf_blob_request *request, jf_hill hill, int32_t reach, jf_blob *blob)
{
    const int32_t columns = request->map.columns, best = blob->best_cell;
    const double least = jf_square(request->threshold) * mass_at(request, best);
    blob->mass = blob->x.centre = blob->y.centre = 0;
    for (int32_t i = 0; i < hill.count; i++) {
        const int32_t x = hill.cells[i] % columns, y = hill.cells[i] / columns;
        const double mass = mass_at(request, hill.cells[i]);
        if (mass < least || abs(x - best % columns) > reach || abs(y - best / columns) > reach)
            continue;
        blob->mass += mass;
        blob->x.centre += mass * (x + 0.5), blob->y.centre += mass * (y + 0.5);
    }
    blob->x.centre /= blob->mass, blob->y.centre /= blob->mass;
}

/* The centre of two crystals that could not be parted, or of a bent one, may lie on neither. */
static bool is_on_a_seam(const jf_blob_request *request, const jf_blob *blob)
{
    const int32_t cell = (int32_t)blob->y.centre * request->map.columns + (int32_t)blob->x.centre;
    const jf_cell_score score = jf_score_at(&request->map, cell);
    return !jf_cell_is_hole(&request->map, cell) &&
           jf_quality_of(&score, request->sharpest) < seam_share * blob->quality;
}

/* The blob has no quality if no cell has a spot. It is ranked against the sharpest of
 * the grid, but its shape is judged against its own, or a smeared one would be all noise. */
static jf_blob measure(jf_blob_request request, jf_hill hill, jf_spot_choice choice)
{
    jf_blob ranked = {0}, blob = {.x.from = INFINITY, .y.from = INFINITY};
    const double indexed = survey(&request, hill, &ranked);
    if (ranked.quality == 0)
        return ranked;
    const jf_cell_score best = jf_score_at(&request.map, ranked.best_cell);
    request.sharpest = fmaxf(request.sharpest, best.breadth + best.doubt);
    survey(&request, hill, &blob);
    const double extent = outline(&request, hill, &blob) / blob.quality;
    find_centre(&request, hill, INT32_MAX, &blob);
    if (is_on_a_seam(&request, &blob))
        find_centre(&request, hill, 1, &blob);
    blob.best = best, blob.is_faint = !has_a_hit(&request, hill);
    blob.sharpness = ranked.quality / best.signal;
    blob.signature = jf_signature_of(&request.map.cells[blob.best_cell], choice);
    blob.quality = ranked.quality * (request.has_lattice ? jf_lattice_factor(indexed) : 1) *
                   (request.ranks_by_total ? extent : 1);
    return blob;
}

/* Puts a blob in its place among the best. */
static void rank(ranking *ranks, jf_blob blob)
{
    int place = ranks->count;
    if (blob.quality == 0)
        return;
    for (; place > 0 && blob.quality > ranks->best[place - 1].quality; place--)
        if (place < JF_MAX_CRYSTALS)
            ranks->best[place] = ranks->best[place - 1];
    if (place < JF_MAX_CRYSTALS)
        ranks->best[place] = blob;
    ranks->count = JF_MIN(ranks->count + 1, JF_MAX_CRYSTALS);
}

static bool touch(jf_extent one, jf_extent other)
{
    return one.from <= other.to && other.from <= one.to;
}

static jf_extent joined(jf_extent one, jf_extent other, double share)
{
    return (jf_extent){one.centre + share * (other.centre - one.centre), fmin(one.from, other.from),
                       fmax(one.to, other.to)};
}

static jf_blob merged(jf_blob better, const jf_blob *other, bool by_total)
{
    better.mass += other->mass, better.intensity += other->intensity;
    better.total += other->total, better.cells += other->cells;
    better.is_faint &= other->is_faint;
    better.peak = fmax(better.peak, other->peak);
    better.quality += by_total ? other->quality : 0;
    better.x = joined(better.x, other->x, other->mass / better.mass);
    better.y = joined(better.y, other->y, other->mass / better.mass);
    return better;
}

/* A valley may run through a crystal, where it lies beside another or under ice. */
static void rank_or_merge(ranking *ranks, jf_blob blob, bool by_total)
{
    if (blob.is_faint && blob.best.lasting < LEAST_LASTING)
        return;
    for (int i = 0; i < ranks->count; i++) {
        jf_blob *other = &ranks->best[i];
        if (!touch(blob.x, other->x) || !touch(blob.y, other->y) ||
            !jf_same_orientation(&blob.signature, &other->signature))
            continue;
        blob = blob.quality > other->quality ? merged(blob, other, by_total)
                                             : merged(*other, &blob, by_total);
        memmove(other, other + 1, (size_t)(--ranks->count - i--) * sizeof *other);
    }
    rank(ranks, blob);
}

/* On a map that is empty but for the part's own spots. */
static jf_blob measure_part(jf_blob_finder *finder, jf_blob_request request, jf_hill hill,
                            jf_spot_choice choice)
{
    request.map.scores = finder->part_scores;
    for (int32_t i = 0; i < hill.count; i++)
        finder->part_scores[hill.cells[i]] =
            jf_score_cell(&request.map.cells[hill.cells[i]], choice, request.most_readable);
    const jf_blob blob = measure(request, hill, choice);
    for (int32_t i = 0; i < hill.count; i++)
        finder->part_scores[hill.cells[i]] = (jf_cell_score){0};
    return blob;
}

/* Sites at which two crystals' spots meet by chance make a part too, and so do a smear's pieces. */
static bool is_a_crystal(const jf_heat_map *map, const ranking *parts, const jf_blob *own)
{
    for (const jf_blob *better = parts->best; better < own; better++)
        if (hypot(own->x.centre - better->x.centre, own->y.centre - better->y.centre) <
            JF_LEAST_GAP)
            return false;
    return own == parts->best || own->is_faint ||
           own->peak >= least_part * jf_score_at(map, own->best_cell).spots;
}

/* Gives `count` if all are faint. */
static int first_hit(const jf_blob *blobs, int count)
{
    int first = 0;
    while (first < count && blobs[first].is_faint)
        first++;
    return first;
}

static void part_by_sites(jf_blob_finder *finder, const jf_blob_request *request, jf_hill hill,
                          ranking *parts)
{
    const int count = jf_part_hill(&finder->parting, &request->map, hill);
    for (int part = 0; count > 1 && part < count; part++)
        rank(parts, measure_part(finder, *request, hill,
                                 (jf_spot_choice){finder->parting.part_of_site, (uint8_t)part}));
}

/* A piece's best cell may hold its neighbour's spots too, so it gives no signature. */
static void part_at_seams(jf_blob_finder *finder, const jf_blob_request *request, jf_hill hill,
                          ranking *parts)
{
    jf_seams *seams = &finder->seams;
    const int count = jf_cut_hill(seams, &finder->parting.traces.sites, &request->map, hill);
    for (int i = 0; count > 1 && i < count; i++) {
        jf_blob blob = measure_part(finder, *request, seams->pieces[i], (jf_spot_choice){0});
        blob.signature.count = 0;
        rank(parts, blob);
    }
}

/* Ranks no part if the hill is one crystal. */
static void find_parts(jf_blob_finder *finder, const jf_blob_request *request, jf_hill hill,
                       ranking *parts)
{
    jf_traces *traces = &finder->parting.traces;
    const bool is_turning = jf_is_turning(&traces->sites, &request->map, hill);
    jf_trace_sites(traces, &request->map, hill);
    (is_turning ? part_at_seams : part_by_sites)(finder, request, hill, parts);
}

/* If crystals make a hit only together, the best has the credit. */
static void rank_hill(jf_blob_finder *finder, const jf_blob_request *request, jf_hill hill,
                      ranking *ranks)
{
    const bool is_hit = has_a_hit(request, hill);
    if (!is_hit && hill.count < JF_LASTING_SIGHTINGS)
        return;
    jf_blob blobs[JF_MAX_CRYSTALS];
    ranking parts = {blobs, 0};
    if (hill.count > 1)
        find_parts(finder, request, hill, &parts);
    if (parts.count == 0)
        rank_or_merge(ranks, measure_part(finder, *request, hill, (jf_spot_choice){0}),
                      request->ranks_by_total);
    if (is_hit && parts.count > 0 && first_hit(blobs, parts.count) == parts.count)
        blobs[0].is_faint = false;
    for (int i = 0; i < parts.count; i++)
        if (is_a_crystal(&request->map, &parts, &blobs[i]))
            rank_or_merge(ranks, blobs[i], request->ranks_by_total);
}

/* Beside a crystal with ample spots, a few bright ones are more likely salt. */
static int drop_faint(jf_blob *blobs, int count)
{
    const int first = first_hit(blobs, count);
    int kept = 0;
    const bool has_ample = first < count && blobs[first].peak >= JF_AMPLE_SPOTS;
    for (int i = 0; i < count; i++)
        if (!(blobs[i].is_faint && has_ample))
            blobs[kept++] = blobs[i];
    return kept;
}

/* A cell that holds two crystals, or few spots, has had no say in how sharp one should be. */
static int rank_again(jf_blob *blobs, int count, double sharpest)
{
    float strongest = 0;
    for (int i = 0; i < count; i++)
        strongest = fmaxf(strongest, blobs[i].best.signal);
    for (int i = 0; i < count; i++)
        if (blobs[i].best.signal >= JF_CONTENDER_SHARE * strongest)
            sharpest = fmin(sharpest, blobs[i].best.breadth + blobs[i].best.doubt);
    ranking ranks = {blobs, 0};
    for (int i = 0; i < count; i++) {
        jf_blob blob = blobs[i];
        const double sharpness = jf_sharpness_of(&blob.best, sharpest);
        blob.quality *= sharpness / blob.sharpness, blob.sharpness = sharpness;
        if (!blob.is_faint || blob.quality >= least_faint * blobs[0].quality)
            rank(&ranks, blob);
    }
    return ranks.count;
}

int jf_find_blobs(jf_blob_finder *finder, const jf_blob_request *request,
                  jf_blob blobs[JF_MAX_CRYSTALS])
{
    const double foot = request->threshold * request->least_peak / 2; /* of a faint crystal too */
    const int32_t hills = jf_find_hills(&finder->shed, &request->map, foot);
    ranking ranks = {blobs, 0};
    for (int32_t i = 0; i < hills; i++)
        rank_hill(finder, request, finder->shed.hills[i], &ranks);
    return rank_again(blobs, drop_faint(blobs, ranks.count), request->sharpest);
}
