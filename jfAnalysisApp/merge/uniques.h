/* Merged reflections, and their statistics by shell. */
#ifndef JF_MERGE_UNIQUES_H
#define JF_MERGE_UNIQUES_H

#include "model/dataset.h"
#include "model/gemmi.h"

enum { JF_MOST_MERGE_SHELLS = 20 };

/* A reflection with all its equivalents. An estimate that is lacking has a sigma of 0. */
typedef struct jf_unique {
    int16_t hkl[3];       /* on the conventional axes; not yet in CCP4's asymmetric unit */
    uint16_t is_centric;  /* it then has neither `plus` nor `minus` */
    uint32_t count;       /* of observations, less the outliers */
    uint32_t first_frame; /* of sweeps: the earliest of those, with the sweeps laid end to end */
    float inverse_d_squared;
    jf_estimate mean, plus, minus; /* `plus` is of those indices, and `minus` of their mate */
    float anomalous;               /* the difference between the mates, for CCanom */
    /* The variances of `mean` and of that, as the observations' own disagreement gives them: a
     * quarter of the squared difference between two half sets. NaN without those. */
    float scatter, anomalous_scatter;
    float sum, deviation; /* of the observations, and of their distances from `mean` */
} jf_unique;

/* What cannot be known is NaN. Friedel mates are joined, save in `cc_anomalous`. */
typedef struct jf_shell {
    double d_max, d_min; /* Å */
    double observations, uniques, possible;
    double completeness, anomalous_completeness; /* fractions */
    double multiplicity, mean_intensity, i_over_sigma;
    double r_merge, r_meas, r_pim, r_split, cc_half, cc_anomalous;
} jf_shell;

typedef struct jf_merge_statistics {
    jf_shell overall, shells[JF_MOST_MERGE_SHELLS]; /* from low resolution to high */
    uint32_t shell_count;
    double wilson_b;        /* Å²; NaN at too low a resolution */
    double cc_half_limit;   /* Å at which CC½ falls to 0.3, or the data end; NaN if not known */
    bool ends_before_limit; /* the crystal diffracts further than was measured */
} jf_merge_statistics;

/* Start from zeros, and free `all`. */
typedef struct jf_uniques {
    jf_unique *all;
    size_t count;
    jf_merge_statistics statistics;
} jf_uniques;

JF_BEGIN_C

/* Fills in `is_centric`, `inverse_d_squared` and the statistics. It takes out the reflections that
 * are absent or have no observations, and those beyond `d_min` or, if that is 0, the CC½ limit. */
bool jf_assess_uniques(jf_uniques *uniques, const jf_space_group *group, const jf_unit_cell *cell,
                       double d_min, jf_error *error);

JF_END_C

#endif
