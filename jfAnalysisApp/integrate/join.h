/* Joins a reflection's partials into a whole one, by summation and by fitting its profile. */
#ifndef JF_INTEGRATE_JOIN_H
#define JF_INTEGRATE_JOIN_H

#include "integrate/estimate.h"
#include "integrate/rocking.h"
#include "model/dataset.h"

enum { JF_MOST_PARTIALS = 2048 };

/* A reflection on its way through the frames. Those count from the start of its crystal's scan. */
typedef struct jf_passage {
    jf_reflection row;
    double centre, width; /* frames; the second is a standard deviation */
    double speed_error;   /* relative, of its passage through the sphere */
    int32_t first, count;
    jf_partial *partials; /* one for each frame. It has no pixels if that frame was not measured */
} jf_passage;

/* What there is to learn from a whole reflection. */
typedef struct jf_witness {
    jf_rocking_witness of_rocking; /* with a slope of 0 if it is too weak */
    jf_partial stacked;            /* its fullest frames as one */
} jf_witness;

/* Both are false if nothing of it was measured. The first leaves the witness's basis and width. */
bool jf_join_passage(const jf_passage *passage, const jf_integrate_plan *plan, double scatter,
                     jf_whole_reflection *whole, jf_witness *witness);
bool jf_join_still(const jf_reflection *row, const jf_partial *partial,
                   const jf_integrate_plan *plan, jf_whole_reflection *whole);

#endif
