/* The mean intensity that one sweep has by resolution, direction and angle. It needs no symmetry,
 * and so puts observations on one scale before that is known. */
#ifndef JF_MERGE_SYMMETRY_WILSON_H
#define JF_MERGE_SYMMETRY_WILSON_H

#include "merge/observations.h"

enum { JF_MOST_WILSON_TERMS = 48 };

typedef struct jf_wilson_model {
    jf_basis reciprocal;
    double least[2], span[2]; /* of 1/d, and of z */
    int knots[2];
    double terms[JF_MOST_WILSON_TERMS]; /* of the logarithm */
    double parities[8][2];              /* at low resolution, and at high */
} jf_wilson_model;

bool jf_fit_wilson_model(const jf_observed_crystal *sweep, const jf_observation *const *rows,
                         size_t count, jf_wilson_model *model, jf_error *error);

double jf_expected_intensity(const jf_wilson_model *model, const jf_observation *row);
/* What a pseudo-translation by half an axis multiplies that by. */
double jf_parity_factor(const jf_wilson_model *model, const jf_observation *row);
/* From 0 at the first of the rows to 1 at the last. */
double jf_progress_of(const jf_wilson_model *model, const jf_observation *row);

#endif
