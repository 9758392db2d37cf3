/* The L-test of Padilla and Yeates, Acta Cryst. D59 (2003) 1124: L = (I - I')/(I + I'), for
 * neighbours an even number of indices apart, which anisotropy and most pseudo-translations treat
 * alike. */
#ifndef JF_MERGE_SYMMETRY_TWINNING_H
#define JF_MERGE_SYMMETRY_TWINNING_H

#include "merge/symmetry/sample.h"

/* The mean |L|. */
#define JF_L_OF_TWIN 0.375
#define JF_L_OF_ACENTRIC 0.5
#define JF_L_OF_CENTRIC (2 / JF_PI)

/* Both are NaN with too few pairs. */
typedef struct jf_l_test {
    double mean, sigma;
} jf_l_test;

/* Nothing is averaged, so that rotations which the crystal lacks do not make a twin of it. */
bool jf_run_l_test(const jf_sample *sample, jf_rotations rotations, jf_l_test *test,
                   jf_error *error);

static inline bool jf_is_twinned(jf_l_test test)
{
    return test.mean + 2 * test.sigma < 0.46;
}

static inline bool jf_may_be_twinned(jf_l_test test)
{
    return jf_is_twinned(test) || test.mean < (JF_L_OF_TWIN + JF_L_OF_ACENTRIC) / 2;
}

/* The share of the smaller of two twins that gives this mean. */
double jf_twin_fraction(double mean);

#endif
