#include "refine/modules.h"

enum { LEAST_MEMBERS = 5 };
static const double sure_chi_squared = 16;

/* Of PILATUS, EIGER and EIGER2 detectors. */
static const jf_module_layout makes[] = {{.pitches = {487 + 7, 195 + 17}, .gaps = {7, 17}},
                                         {.pitches = {1030 + 10, 514 + 37}, .gaps = {10, 37}},
                                         {.pitches = {1028 + 12, 512 + 38}, .gaps = {12, 38}}};

/* 0 if those pixels are not a whole number of them. */
static int modules_in(const jf_module_layout *make, int axis, int64_t pixels)
{
    const int64_t span = pixels + make->gaps[axis];
    return span % make->pitches[axis] == 0 ? (int)(span / make->pitches[axis]) : 0;
}

jf_module_layout jf_module_layout_of(const jf_geometry *geometry)
{
    for (size_t i = 0; i < JF_COUNT(makes); i++) {
        jf_module_layout layout = makes[i];
        layout.counts[0] = modules_in(&layout, 0, geometry->width);
        layout.counts[1] = modules_in(&layout, 1, geometry->height);
        const int64_t count = (int64_t)layout.counts[0] * layout.counts[1];
        if (count > 0 && count <= JF_MOST_MODULES)
            return layout;
    }
    return (jf_module_layout){{1, 1}, {1, 1}, {0, 0}};
}

static int place_along(const jf_module_layout *layout, int axis, double pixels)
{
    const double place = (pixels + layout->gaps[axis] / 2.0) / layout->pitches[axis];
    return place > 0 ? (int)JF_MIN(place, layout->counts[axis] - 1) : 0;
}

int jf_module_at(const jf_module_layout *layout, double x, double y)
{
    return place_along(layout, 1, y) * layout->counts[0] + place_along(layout, 0, x);
}

/* The variance of the true offsets: what their means have beyond chance, if that is clear. */
static double variance_among(const jf_module_sums *sums, int count)
{
    double chi_squared = 0, freedom = 0, weights = 0;
    for (const jf_module_sums *own = sums; own < sums + count; own++) {
        if (own->members < LEAST_MEMBERS)
            continue;
        chi_squared += (jf_square(own->misses[0]) + jf_square(own->misses[1])) / own->weights;
        freedom += 2, weights += 2 * own->weights;
    }
    return chi_squared > 2 * freedom + sure_chi_squared ? (chi_squared - freedom) / weights : 0;
}

jf_module_offsets jf_find_offsets(const jf_module_layout *layout, const jf_module_sums *sums)
{
    jf_module_offsets offsets = {.layout = *layout};
    const double variance = variance_among(sums, jf_module_count(layout));
    for (int i = 0; i < jf_module_count(layout); i++)
        if (sums[i].members >= LEAST_MEMBERS)
            offsets.of[i] = jf_scale(jf_vec(sums[i].misses[0], sums[i].misses[1], 0),
                                     variance / (1 + variance * sums[i].weights));
    return offsets;
}
