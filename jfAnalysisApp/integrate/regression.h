/* A weighted linear fit of a few terms, whose evidence adds up and can fade. */
#ifndef JF_INTEGRATE_REGRESSION_H
#define JF_INTEGRATE_REGRESSION_H

#include "base/base.h"

enum { JF_MOST_TERMS = 9 };

/* Start from zeros. The last column is the right-hand side. */
typedef struct jf_regression {
    double system[JF_MOST_TERMS][JF_MOST_TERMS + 1];
} jf_regression;

void jf_regression_fade(jf_regression *fit, double share);
/* As if the evidence had come with true values that are greater by these. */
void jf_regression_shift(jf_regression *fit, int terms, const double *changes);
/* `values` come as the priors' means, with these standard deviations. They stay if the fit fails.
 */
void jf_regression_solve(const jf_regression *fit, int terms, const double *spreads,
                         double *values);

/* Inline, since its loops unroll for the few terms that most callers have. */
static inline void jf_regression_add(jf_regression *fit, int terms, const double *basis,
                                     double value, double weight)
{

    for (int row = 0; row < terms; row++) {
        const double weighted = weight * basis[row];
        for (int column = row; column < terms; column++)
            fit->system[row][column] += weighted * basis[column];
        fit->system[row][JF_MOST_TERMS] += weighted * value;
    }
}

/* The weight of a residual under Student's tails, for its square over its variance. */
JF_SHARED double jf_trust(double squared)
{
    return 1 / (1 + squared / 16);
}

#endif
