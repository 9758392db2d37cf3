#include "features/runs/grid/blobs.h"

#include <string.h>

/* Of the spots of its best cell, the least that a part must have. */
static const double least_part = 0.25;
/* A faint blob is kept with so many lasting spots, and this share of the best quality. */
enum { LEAST_LASTING = 2 };
static const double least_faint = 0.1;

/* The best blobs so far. */
typedef struct ranking {
    jf_blob *best;
    int count;
} ranking;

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
    const jf_blob blob = jf_measure_blob(request, hill, choice);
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
    if (is_turning)
        part_at_seams(finder, request, hill, parts);
    else
        part_by_sites(finder, request, hill, parts);
}

/* If crystals make a hit only together, the best has the credit. */
static void rank_hill(jf_blob_finder *finder, const jf_blob_request *request, jf_hill hill,
                      ranking *ranks)
{
    const bool is_hit = jf_has_a_hit(request, hill);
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

/* In the end only the crystals' best cells say how sharp one should be. Broad spots look narrower
 * where they are faint, so a crystal would count as smeared beside its own edge. */
static int rank_again(jf_blob *blobs, int count)
{
    double sharpest = INFINITY;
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
    return rank_again(blobs, drop_faint(blobs, ranks.count));
}
