/* Two scans share only X. Blobs are paired by where they lie along it and by their intensities,
 * one to one as far as that goes, so that two crystals give no ghosts at each other's heights. */
#include "analyser/centring.h"

#include <math.h>
#include <stdlib.h>

/* How far one crystal's two views may differ. A turn brings other reflections into the beam. */
static const double same_x_cells = 0.5, alike_ratio = 2;

typedef struct pairing {
    const jf_scan_blobs *scans;
    int uses[2][JF_MAX_CRYSTALS];
    int pairs[JF_MAX_CRYSTALS][2];
    int count;
} pairing;

static double shift_between(const jf_blob *a, const jf_blob *b)
{
    return fabs(a->x.centre - b->x.centre);
}

/* Infinite if they cannot be one crystal. */
static double mismatch(const jf_scan_blobs *scans, int first, int second)
{
    const jf_blob *a = &scans[0].blobs[first], *b = &scans[1].blobs[second];
    if (a->x.from >= b->x.to || b->x.from >= a->x.to)
        return INFINITY;
    return shift_between(a, b) / same_x_cells +
           fabs(log(a->intensity / b->intensity)) / log(alike_ratio);
}

static bool lies_within(const jf_blob *blob, const jf_blob *other)
{
    return blob->x.centre >= other->x.from && blob->x.centre <= other->x.to;
}

/* With `hidden`, one of the two is taken already: a crystal may lie behind another in one scan. */
static bool may_pair(const pairing *own, int first, int second, bool hidden)
{
    const jf_blob *a = &own->scans[0].blobs[first], *b = &own->scans[1].blobs[second];
    const bool a_is_free = own->uses[0][first] == 0, b_is_free = own->uses[1][second] == 0;
    return hidden ? (a_is_free && lies_within(a, b)) || (b_is_free && lies_within(b, a))
                  : a_is_free && b_is_free;
}

static bool pair_closest(pairing *own, bool hidden)
{
    int *pair = own->pairs[own->count];
    double least = INFINITY;
    for (int first = 0; first < own->scans[0].count; first++)
        for (int second = 0; second < own->scans[1].count; second++) {
            const double cost = may_pair(own, first, second, hidden)
                                    ? mismatch(own->scans, first, second)
                                    : INFINITY;
            if (cost < least)
                least = cost, pair[0] = first, pair[1] = second;
        }
    if (isinf(least))
        return false;
    own->uses[0][pair[0]]++;
    own->uses[1][pair[1]]++;
    own->count++;
    return true;
}

/* A crystal that is spread over more cells, as a plate is face-on, loses more of its weak spots. */
static bool are_alike(const jf_blob *a, const jf_blob *b)
{
    const jf_blob *weaker = a->intensity < b->intensity ? a : b, *stronger = weaker == a ? b : a;
    const double spread = fmax(weaker->cells / stronger->cells, 1);
    return stronger->intensity < alike_ratio * spread * weaker->intensity;
}

/* A weaker crystal can always hide. A stronger one must bring the blob nearer to their sum. */
static bool may_hold_both(const jf_blob *shared, const jf_blob *hidden, const jf_blob *other)
{
    const double alone = other->intensity, both = alone + hidden->intensity;
    return hidden->intensity < alone || shared->intensity > sqrt(alone * both);
}

static bool is_paired(const pairing *own, int scan, int blob, int partner)
{
    for (int i = 0; i < own->count; i++)
        if (own->pairs[i][scan] == blob && own->pairs[i][!scan] == partner)
            return true;
    return false;
}

/* Whether another blob of this scan could be all that the other scan shows of the pair. */
static bool has_rival(const pairing *own, const int pair[2], int scan)
{
    const jf_scan_blobs *seen = &own->scans[scan];
    const jf_blob *blob = &seen->blobs[pair[scan]];
    const jf_blob *partner = &own->scans[!scan].blobs[pair[!scan]];
    const double reach = same_x_cells + shift_between(blob, partner);
    for (int i = 0; i < seen->count; i++) {
        const jf_blob *other = &seen->blobs[i];
        if (other == blob ||
            (is_paired(own, scan, i, pair[!scan]) && may_hold_both(partner, blob, other)))
            continue;
        if (shift_between(other, partner) < reach && are_alike(other, partner))
            return true;
    }
    return false;
}

static double blend(double first, double second, double share)
{
    return first + share * (second - first);
}

/* A blob that stands for several crystals tells nothing of one but its row. */
static jf_grid_crystal join(const pairing *own, const int pair[2])
{
    const jf_blob *a = &own->scans[0].blobs[pair[0]], *b = &own->scans[1].blobs[pair[1]];
    const double share =
        0.5 + 0.5 * (own->uses[0][pair[0]] > 1) - 0.5 * (own->uses[1][pair[1]] > 1);
    const jf_extent both = {(a->x.centre + b->x.centre) / 2, fmin(a->x.from, b->x.from),
                            fmax(a->x.to, b->x.to)};
    const jf_extent x = share == 0 ? a->x : share == 1 ? b->x : both;
    return (jf_grid_crystal){.peak = blend(a->peak, b->peak, share),
                             .total = blend(a->total, b->total, share),
                             .cells = blend(a->cells, b->cells, share),
                             .in_cells = {x, a->y, b->y},
                             .may_be_ghost = has_rival(own, pair, 0) || has_rival(own, pair, 1)};
}

static int pair_blobs(const jf_scan_blobs *scans, jf_grid_crystal *crystals)
{
    pairing own = {.scans = scans};
    while (own.count < JF_MAX_CRYSTALS && (pair_closest(&own, false) || pair_closest(&own, true)))
        continue;
    for (int i = 0; i < own.count; i++)
        crystals[i] = join(&own, own.pairs[i]);
    return own.count;
}

static jf_extent scaled(jf_extent extent, double factor, double shift)
{
    const double one = extent.from * factor + shift, other = extent.to * factor + shift;
    return (jf_extent){extent.centre * factor + shift, fmin(one, other), fmax(one, other)};
}

/* The second scan sees Y cos(angle) + Z sin(angle). This cosine is exactly 0 at a right angle. */
static jf_extent depth_of(jf_extent y, jf_extent seen, double degrees)
{
    const double sine = sin(degrees * JF_DEGREE), cosine = sin((90 - degrees) * JF_DEGREE);
    const jf_extent a = scaled(seen, 1 / sine, 0), b = scaled(y, -cosine / sine, 0);
    return (jf_extent){a.centre + b.centre, a.from + b.from, a.to + b.to};
}

static void complete(const jf_grid_settings *grid, jf_grid_crystal *crystal)
{
    jf_extent *units = crystal->in_units;
    crystal->score = grid->ranks_by_total ? crystal->total : crystal->peak;
    for (int axis = 0; axis < JF_AXES; axis++)
        units[axis] = scaled(crystal->in_cells[axis], grid->step[axis],
                             grid->start[axis] - grid->step[axis] / 2);
    units[JF_Z] =
        grid->size[JF_Z] ? depth_of(units[JF_Y], units[JF_Z], grid->angle) : (jf_extent){0};
}

static int by_score(const void *first, const void *second)
{
    const jf_grid_crystal *a = first, *b = second;
    return a->score != b->score ? (a->score < b->score) - (a->score > b->score)
                                : (a->total < b->total) - (a->total > b->total);
}

int jf_centre_crystals(const jf_grid_settings *grid, const jf_scan_blobs *scans,
                       jf_grid_crystal crystals[JF_MAX_CRYSTALS])
{
    const int count = grid->size[JF_Z] ? pair_blobs(scans, crystals) : scans[0].count;
    for (int i = 0; i < count; i++) {
        const jf_blob *blob = &scans[0].blobs[i];
        if (!grid->size[JF_Z])
            crystals[i] = (jf_grid_crystal){.peak = blob->peak,
                                            .total = blob->total,
                                            .cells = blob->cells,
                                            .in_cells = {blob->x, blob->y}};
        complete(grid, &crystals[i]);
    }
    qsort(crystals, (size_t)count, sizeof *crystals, by_score);
    int kept = JF_MIN(count, 1);
    for (int i = 1; i < count; i++)
        if (!crystals[i].may_be_ghost)
            crystals[kept++] = crystals[i];
    return kept;
}
