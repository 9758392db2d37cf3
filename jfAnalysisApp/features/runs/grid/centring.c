#include "features/runs/grid/centring.h"

#include <math.h>

static double blend(double first, double second, double share)
{
    return first + share * (second - first);
}

static jf_grid_crystal crystal_of(const jf_blob *blob)
{
    return (jf_grid_crystal){.peak = blob->peak,
                             .total = blob->total,
                             .cells = blob->cells,
                             .quality = blob->quality,
                             .in_cells = {blob->x, blob->y},
                             .luck = blob->best.luck,
                             .strength =
                                 blob->quality * sqrtf(blob->best.intensity) / blob->best.signal,
                             .is_faint = blob->is_faint};
}

/* A blob that stands for several crystals tells nothing of one but its row. */
static jf_grid_crystal join(const jf_blob_pair *pair)
{
    const jf_grid_crystal a = crystal_of(pair->blobs[0]), b = crystal_of(pair->blobs[1]);
    const jf_extent one = a.in_cells[JF_X], other = b.in_cells[JF_X];
    const double share = 0.5 + 0.5 * pair->is_shared[0] - 0.5 * pair->is_shared[1];
    const jf_extent both = {(one.centre + other.centre) / 2, fmin(one.from, other.from),
                            fmax(one.to, other.to)};
    const jf_extent x = share == 0 ? one : share == 1 ? other : both;
    return (jf_grid_crystal){.peak = blend(a.peak, b.peak, share),
                             .total = blend(a.total, b.total, share),
                             .cells = blend(a.cells, b.cells, share),
                             .quality = blend(a.quality, b.quality, share),
                             .in_cells = {x, a.in_cells[JF_Y], b.in_cells[JF_Y]},
                             .luck = hypot(a.luck, b.luck) / 2,
                             .strength = blend(a.strength, b.strength, share),
                             .is_faint = a.is_faint && b.is_faint,
                             .may_be_ghost = pair->may_be_ghost};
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

int jf_centre_crystals(const jf_grid_settings *grid, const jf_scan_blobs *scans,
                       jf_grid_crystal crystals[JF_MAX_CRYSTALS])
{
    jf_blob_pair pairs[JF_MAX_CRYSTALS];
    const int count = grid->size[JF_Z] ? jf_pair_blobs(grid, scans, pairs) : scans[0].count;
    for (int i = 0; i < count; i++) {
        crystals[i] = grid->size[JF_Z] ? join(&pairs[i]) : crystal_of(&scans[0].blobs[i]);
        complete(grid, &crystals[i]);
    }
    return count;
}
