#include "refine/deviation.h"

#include <stdlib.h>

typedef struct miss {
    double by[3];
} miss;

/* Drops those that lie over 1.5 interquartile ranges beyond the quartiles. Returns the rest. */
static size_t drop_outliers(miss *misses, size_t count, double *sorted)
{
    double least[3], most[3];
    size_t kept = 0;
    for (int axis = 0; axis < 3; axis++) {
        for (size_t i = 0; i < count; i++)
            sorted[i] = misses[i].by[axis];
        jf_sort_numbers(sorted, count);
        const double low = sorted[count / 4], high = sorted[3 * count / 4];
        least[axis] = low - 1.5 * (high - low), most[axis] = high + 1.5 * (high - low);
    }
    for (size_t i = 0; i < count; i++) {
        bool is_within = true;
        for (int axis = 0; axis < 3; axis++)
            is_within &= misses[i].by[axis] >= least[axis] && misses[i].by[axis] <= most[axis];
        if (is_within)
            misses[kept++] = misses[i];
    }
    return kept;
}

static double rms_along(const miss *misses, size_t count, int axis)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += jf_square(misses[i].by[axis]);
    return sqrt(sum / fmax((double)count, 1));
}

bool jf_find_deviation(const jf_joined *spots, const jf_placed_spot *placed, size_t count,
                       int lattice, jf_deviation *deviation, jf_error *error)
{
    miss *misses = jf_allocate(count, sizeof *misses, error);
    double *sorted = misses ? jf_allocate(count + 1, sizeof *sorted, error) : NULL;
    const bool has_room = sorted != NULL;
    size_t kept = 0;
    *deviation = (jf_deviation){0};
    for (size_t i = 0; has_room && i < count; i++) {
        const jf_peak *peak = &spots[i].peak;
        if (placed[i].miller.lattice != lattice)
            continue;
        misses[kept] =
            (miss){{peak->x - placed[i].x, peak->y - placed[i].y, peak->angle - placed[i].z}};
        deviation->spots++;
        deviation->sharp += hypot(misses[kept].by[0], misses[kept].by[1]) < 1;
        kept += isnan(placed[i].z) ? 0 : 1;
    }
    deviation->counted = kept = has_room ? drop_outliers(misses, kept, sorted) : 0;
    deviation->rms =
        jf_vec(rms_along(misses, kept, 0), rms_along(misses, kept, 1), rms_along(misses, kept, 2));
    free(misses), free(sorted);
    return has_room;
}
