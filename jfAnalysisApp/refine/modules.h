/* A detector's modules each lie some tenths of a pixel from where one flat panel puts them. Their
 * offsets are what the spots on each still miss by, once that panel has been refined. */
#ifndef JF_REFINE_MODULES_H
#define JF_REFINE_MODULES_H

#include "base/algebra.h"
#include "model/geometry.h"

enum { JF_MOST_MODULES = 64 };

/* Along x and y, in pixels. */
typedef struct jf_module_layout {
    int counts[2], pitches[2], gaps[2];
} jf_module_layout;

/* Of a module's spots, each weighed as in the fit. */
typedef struct jf_module_sums {
    double members, weights, misses[2];
} jf_module_sums;

typedef struct jf_module_offsets {
    jf_module_layout layout;
    jf_vec3 of[JF_MOST_MODULES]; /* pixels, to add to a prediction */
} jf_module_offsets;

/* By its size. A detector that is not known has one module. */
jf_module_layout jf_module_layout_of(const jf_geometry *geometry);
/* The nearest. */
int jf_module_at(const jf_module_layout *layout, double x, double y);
/* From each module's sums. All are 0 unless the spots insist. */
jf_module_offsets jf_find_offsets(const jf_module_layout *layout, const jf_module_sums *sums);

static inline int jf_module_count(const jf_module_layout *layout)
{
    return layout->counts[0] * layout->counts[1];
}

static inline jf_vec3 jf_offset_at(const jf_module_offsets *offsets, double x, double y)
{
    return offsets->of[jf_module_at(&offsets->layout, x, y)];
}

#endif
