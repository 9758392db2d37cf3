#include "features/runs/grid/blob_shape.h"

#include <stdlib.h>

#include "base/algebra.h"

static const double seam_share = 0.3; /* of a blob's best quality */

static void widen(jf_extent *extent, int32_t place)
{
    extent->from = JF_MIN(extent->from, place);
    extent->to = JF_MAX(extent->to, place + 1);
}

bool jf_has_a_hit(const jf_blob_request *request, jf_hill hill)
{
    for (int32_t i = 0; i < hill.count; i++)
        if (jf_score_at(&request->map, hill.cells[i]).spots >= (float)request->least_peak)
            return true;
    return false;
}

/* Fills in the best cell and the intensity, and returns the best share of indexed spots. */
static double find_best_cell(const jf_blob_request *request, jf_hill hill, jf_blob *blob)
{
    const float least_spots = jf_has_a_hit(request, hill) ? (float)request->least_peak : 1;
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

/* A blob is ranked against the sharpest of the grid, but its shape is judged against its own, or a
 * smeared one would be all noise. */
jf_blob jf_measure_blob(jf_blob_request request, jf_hill hill, jf_spot_choice choice)
{
    jf_blob ranked = {0}, blob = {.x.from = INFINITY, .y.from = INFINITY};
    const double indexed = find_best_cell(&request, hill, &ranked);
    if (ranked.quality == 0)
        return ranked;
    const jf_cell_score best = jf_score_at(&request.map, ranked.best_cell);
    request.sharpest = fmaxf(request.sharpest, best.breadth + best.doubt);
    find_best_cell(&request, hill, &blob);
    const double extent = outline(&request, hill, &blob) / blob.quality;
    find_centre(&request, hill, INT32_MAX, &blob);
    if (is_on_a_seam(&request, &blob))
        find_centre(&request, hill, 1, &blob);
    blob.best = best, blob.is_faint = !jf_has_a_hit(&request, hill);
    blob.sharpness = ranked.quality / best.signal;
    blob.signature = jf_signature_of(&request.map.cells[blob.best_cell], choice);
    blob.quality = ranked.quality * (request.has_lattice ? jf_lattice_factor(indexed) : 1) *
                   (request.ranks_by_total ? extent : 1);
    return blob;
}
