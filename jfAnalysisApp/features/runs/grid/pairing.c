/* Two scans share only X. Blobs are paired by where they lie along it and by their shares of the
 * intensity there, which a change of exposure leaves alone. That is done one to one as far as it
 * goes, so that two crystals give no ghosts at each other's heights. */
#include "features/runs/grid/pairing.h"

#include <math.h>

/* How far one crystal's two views may differ. A turn brings other reflections into the beam. */
static const double same_x_cells = 0.5, alike_ratio = 2, alike_breadth = 0.15;
/* A shared blob this many times a crystal's size holds others beside it, not behind it. */
static const double abreast_ratio = 1.5;
/* A crystal with this share of a blob's intensity decides where its centre is. */
static const double ruling_share = 0.75;

/* A blob, in measures that hold for either scan's step. */
typedef struct view {
    const jf_blob *blob;
    double volume, area, width, height;
    double share;      /* of the volume of all that its scan shows at its X */
    int company;       /* how many those are, with itself */
    bool reaches_end;  /* one of them touches the first or last row */
    uint64_t partners; /* a bit for each blob of the other scan */
} view;

typedef struct pairing {
    view views[2][JF_MAX_CRYSTALS];
    int counts[2];
} pairing;

static bool overlap(const jf_blob *a, const jf_blob *b)
{
    return a->x.from < b->x.to && b->x.from < a->x.to;
}

bool jf_is_best_unmatched(const jf_scan_blobs *scans, int scan)
{
    for (int i = 0; i < scans[!scan].count && scans[scan].count > 0; i++)
        if (overlap(&scans[scan].blobs[0], &scans[!scan].blobs[i]))
            return false;
    return scans[scan].count > 0;
}

static view view_of(const jf_grid_settings *grid, const jf_scan_blobs *scans, int scan,
                    const jf_blob *blob)
{
    const double step = fabs(grid->step[JF_Y + scan]);
    view own = {.blob = blob,
                .volume = blob->intensity * step,
                .area = blob->cells * step,
                .width = (blob->x.to - blob->x.from) * fabs(grid->step[JF_X]),
                .height = (blob->y.to - blob->y.from) * step};
    double intensity = 0;
    for (int i = 0; i < scans[scan].count; i++) {
        const jf_blob *other = &scans[scan].blobs[i];
        if (!overlap(blob, other))
            continue;
        intensity += other->intensity;
        own.company++;
        own.reaches_end |= other->y.from == 0 || other->y.to == grid->size[JF_Y + scan];
    }
    own.share = blob->intensity / intensity;
    return own;
}

static double shift_between(const view *a, const view *b)
{
    return fabs(a->blob->x.centre - b->blob->x.centre);
}

static bool lies_within(const view *own, const view *other)
{
    return own->blob->x.centre >= other->blob->x.from && own->blob->x.centre <= other->blob->x.to;
}

/* A smear stays when the crystal turns. */
static double unlikeness(const view *a, const view *b)
{
    const jf_cell_score *one = &a->blob->best, *other = &b->blob->best;
    return fmaxf(fabsf(one->breadth - other->breadth) - one->doubt - other->doubt, 0) /
           alike_breadth;
}

/* With `hidden`, one of the two is taken already: a crystal may lie behind another in one scan. */
static double mismatch(const view *a, const view *b, bool hidden)
{
    const bool may_pair =
        hidden ? (!a->partners && lies_within(a, b)) || (!b->partners && lies_within(b, a))
               : !a->partners && !b->partners && overlap(a->blob, b->blob);
    if (!may_pair)
        return INFINITY;
    return shift_between(a, b) / same_x_cells + fabs(log(a->share / b->share)) / log(alike_ratio) +
           unlikeness(a, b);
}

static bool pair_closest(pairing *own, bool hidden, int pair[2])
{
    double least = INFINITY;
    pair[0] = pair[1] = -1;
    for (int first = 0; first < own->counts[0]; first++)
        for (int second = 0; second < own->counts[1]; second++) {
            const double cost = mismatch(&own->views[0][first], &own->views[1][second], hidden);
            if (cost < least)
                least = cost, pair[0] = first, pair[1] = second;
        }
    if (pair[0] < 0)
        return false;
    for (int scan = 0; scan < 2; scan++)
        own->views[scan][pair[scan]].partners |= (uint64_t)1 << pair[!scan];
    return true;
}

static bool is_shared(const view *own)
{
    return own->partners & (own->partners - 1);
}

/* A crystal that is spread over more cells, as a plate is face-on, loses more of its weak spots. */
static bool are_alike(double ratio, const view *a, const view *b)
{
    const double spread = ratio < 1 ? a->area / b->area : b->area / a->area;
    return fmax(ratio, 1 / ratio) < alike_ratio * fmax(spread, 1);
}

/* A weaker crystal can always hide. A stronger one must bring the blob nearer to their sum. */
static bool may_hold_both(const view *shared, const view *hidden, const view *other)
{
    const double alone = other->volume, both = alone + hidden->volume;
    return hidden->volume < alone || shared->volume > sqrt(alone * both);
}

/* Whether `partner` could show `other` alone. Shares mean nothing if its scan has missed a crystal
 * or cut one off, so then the volumes themselves must differ too. */
static bool is_rival(const view *other, const view *own, const view *partner)
{
    const bool shares_it = other->partners & own->partners;
    const bool may_miss = partner->company < own->company || partner->reaches_end;
    if (shift_between(other, partner) >= same_x_cells + shift_between(own, partner) ||
        (shares_it && may_hold_both(partner, own, other)))
        return false;
    return (!shares_it && are_alike(other->share / partner->share, other, partner)) ||
           (may_miss && are_alike(other->volume / partner->volume, other, partner));
}

/* A crystal that a scan does not show may lie behind a stronger one, or outside the scan. Only the
 * intensity that it adds can tell. */
static bool may_lie_outside(const view *own, const view *stronger, const view *partner)
{
    return stronger->partners & own->partners && stronger->volume > own->volume &&
           partner->volume < sqrt(stronger->volume * (stronger->volume + own->volume));
}

static bool is_in_doubt(const pairing *all, const int pair[2], int scan)
{
    const view *own = &all->views[scan][pair[scan]], *partner = &all->views[!scan][pair[!scan]];
    for (const view *other = all->views[scan]; other < all->views[scan] + all->counts[scan];
         other++)
        if (other != own && unlikeness(other, partner) < 1 + unlikeness(own, partner) &&
            (is_rival(other, own, partner) || may_lie_outside(own, other, partner)))
            return true;
    return is_shared(partner) && own->share < ruling_share &&
           partner->height > abreast_ratio * fmax(own->width, own->height);
}

int jf_pair_blobs(const jf_grid_settings *grid, const jf_scan_blobs *scans,
                  jf_blob_pair pairs[JF_MAX_CRYSTALS])
{
    _Static_assert(JF_MAX_CRYSTALS <= 64, "each has a bit in `partners`");
    pairing own = {.counts = {scans[0].count, scans[1].count}};
    int found[JF_MAX_CRYSTALS][2], count = 0;
    for (int scan = 0; scan < 2; scan++)
        for (int i = 0; i < scans[scan].count; i++)
            own.views[scan][i] = view_of(grid, scans, scan, &scans[scan].blobs[i]);
    while (count < JF_MAX_CRYSTALS &&
           (pair_closest(&own, false, found[count]) || pair_closest(&own, true, found[count])))
        count++;
    for (int i = 0; i < count; i++) {
        const view *a = &own.views[0][found[i][0]], *b = &own.views[1][found[i][1]];
        pairs[i] = (jf_blob_pair){{a->blob, b->blob},
                                  {is_shared(a), is_shared(b)},
                                  is_in_doubt(&own, found[i], 0) || is_in_doubt(&own, found[i], 1)};
    }
    return count;
}
