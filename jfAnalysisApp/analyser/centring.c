/* Two scans share only X. Blobs are paired by where they lie along it and by how strong they are,
 * one to one as far as that goes, so that two crystals give no ghosts at each other's heights. */
#include "analyser/centring.h"

#include <math.h>
#include <stdlib.h>

typedef struct pairing {
    const jf_scan_blobs *scans;
    int uses[2][JF_MAX_CRYSTALS];
    int pairs[JF_MAX_CRYSTALS][2];
    int count;
} pairing;

/* Infinite if they cannot be one crystal. A scan's strengths are relative to its best, since a
 * crystal's thickness changes as it turns. */
static double mismatch(const jf_scan_blobs *scans, int first, int second)
{
    const jf_blob *a = &scans[0].blobs[first], *b = &scans[1].blobs[second];
    if (a->x.from >= b->x.to || b->x.from >= a->x.to)
        return INFINITY;
    const double half_width = (a->x.to - a->x.from + b->x.to - b->x.from) / 4;
    const double ratio = a->peak / scans[0].blobs[0].peak / (b->peak / scans[1].blobs[0].peak);
    return fabs(a->x.centre - b->x.centre) / half_width + fabs(log(ratio)) / 2;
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
                             .in_cells = {x, a->y, b->y}};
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

int jf_centre_crystals(const jf_grid_settings *grid, const jf_scan_blobs scans[2],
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
    return count;
}
