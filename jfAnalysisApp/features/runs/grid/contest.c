#include "features/runs/grid/contest.h"

#include <stdlib.h>

/* A rival is ruled out if this many times the best one's luck would not make it much better: by
 * this logarithm of quality, which is about twice the intensity. */
static const double luck_allowed = 2.5, much_better = 0.4;

/* The faint come last. */
static int by_quality(const void *first, const void *second)
{
    const jf_grid_crystal *a = first, *b = second;
    if (a->is_faint != b->is_faint)
        return a->is_faint - b->is_faint;
    return (a->quality < b->quality) - (a->quality > b->quality);
}

/* Intensity rests on the bright spots, which neither ice nor the background hides. */
static void break_tie(jf_grid_crystal *first, jf_grid_crystal *second)
{
    const jf_grid_crystal leader = *first;
    if (!second->is_faint && second->strength > leader.strength &&
        log(leader.quality / second->quality) < hypot(leader.luck, second->luck))
        *first = *second, *second = leader;
}

static bool lie_apart(const jf_grid_crystal *a, const jf_grid_crystal *b)
{
    double distance = 0;
    for (int axis = 0; axis < JF_AXES; axis++)
        distance = hypot(distance, a->in_cells[axis].centre - b->in_cells[axis].centre);
    return distance > JF_LEAST_GAP;
}

static bool is_rival(const jf_grid_crystal *best, const jf_grid_crystal *other)
{
    const double lead = log(fmin(best->quality / other->quality, best->strength / other->strength));
    return best->peak < JF_AMPLE_SPOTS && lie_apart(best, other) &&
           luck_allowed * best->luck - fmax(lead, 0) > much_better;
}

int jf_rank_crystals(jf_grid_crystal *crystals, int count, jf_grid_crystal *rival)
{
    *rival = (jf_grid_crystal){0};
    qsort(crystals, (size_t)count, sizeof *crystals, by_quality);
    if (count == 0 || crystals[0].is_faint)
        return 0;
    if (count > 1)
        break_tie(&crystals[0], &crystals[1]);
    int kept = 1;
    for (int i = 1; i < count; i++) {
        if (crystals[i].quality > rival->quality && is_rival(&crystals[0], &crystals[i]))
            *rival = crystals[i];
        if (!crystals[i].is_faint && !crystals[i].may_be_ghost)
            crystals[kept++] = crystals[i];
    }
    return kept;
}
