/* Stills as they were given. */
#ifndef JF_MERGE_STILLS_STILL_H
#define JF_MERGE_STILLS_STILL_H

#include "base/algebra.h"
#include "model/dataset.h"

/* Fewer reflections give a crystal no scale. */
enum { JF_LEAST_STILL_ROWS = 5 };

typedef struct jf_still_row {
    int16_t hkl[3];
    jf_estimate intensity;
} jf_still_row;

typedef struct jf_still {
    jf_basis axes; /* primitive */
    jf_vec3 beam;
    double wavelength;
    size_t first_row, rows;
    int32_t state, half;
    bool has_orientation;
} jf_still;

typedef struct jf_stills {
    const jf_still *each;
    const jf_still_row *rows;
    size_t count;
} jf_stills;

#endif
