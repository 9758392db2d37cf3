/* Simulated sweeps as whole reflections, without pixels, and the truth behind them. Needs gemmi.
 *
 *   sweep_plan plan = usual_sweep_plan("P 43 21 2", cell, seed); change what is wanted;
 *   sweep_rows made = make_sweep_rows(&plan); use made.sweeps; free_sweep_rows(&made) */
#ifndef JF_TESTS_SWEEP_ROWS_H
#define JF_TESTS_SWEEP_ROWS_H

#include "merge/observations.h"
#include "model/cell.h"
#include "model/gemmi.h"

enum { MOST_MADE_SWEEPS = 8 };

/* A zero turns an effect off. */
typedef struct sweep_plan {
    /* The crystal. */
    const char *space_group;
    jf_unit_cell cell;
    uint64_t structure_seed; /* of the true intensities */
    double b_factor;         /* Å²: they fall as exp(-B/2d²) */
    double anisotropy;       /* Å² more along c* */
    double anomalous;        /* about the r.m.s. of (I+ - I-) / 2<I> */
    /* The next two need a lattice with a twofold axis that the group lacks: one is picked. */
    double pseudo_correlation; /* of the intensities that it relates */
    double twin_fraction;
    double scatter; /* of the logarithm of each intensity: it too spoils a pseudo-symmetry */
    double pseudo_translation; /* below 1: ± this share, by the parity of h + l */

    /* The experiment. Each sweep has an orientation of its own, at random. */
    uint64_t seed;
    uint32_t sweeps;
    double start, range, step; /* degrees */
    double wavelength, d_min;  /* Å; the detector's edge is at that resolution */
    bool keeps_orientation;    /* the sweeps then follow one another */
    bool keeps_axes;           /* all on jf_primitive of the cell; else on any primitive axes */
    double cell_error;         /* the r.m.s. strain of the lattice that is reported */

    /* What spoils it. */
    double counts;     /* of a mean reflection, without the B factor */
    double background; /* the variance that it adds */
    double swing;      /* of the logarithm of the scale, about the turn */
    double decay;      /* Å² of B by the end of the last sweep */
    double damage;     /* the r.m.s. change by then in the amplitudes, as a share of their mean */
    double absorption; /* μ times the mean semi-axis of an ellipsoid */
    double proportional_error;
    double outliers;                      /* the share of the rows that have a zinger or a shadow */
    uint32_t first_bad_frame, bad_frames; /* of the first sweep: dim, and at random */
} sweep_plan;

typedef struct row_truth {
    int32_t hkl[3];   /* on the plan's axes */
    double intensity; /* without any scale */
    double scale;     /* the row's estimates are about the product of the two */
    bool is_outlier;  /* or on a bad frame */
} row_truth;

typedef struct sweep_rows {
    sweep_plan plan;
    jf_sweeps sweeps; /* rows are by sweep, and then by z */
    row_truth *truths;
    jf_space_group *group;
    jf_change changes[MOST_MADE_SWEEPS]; /* from each sweep's axes to the plan's */
    jf_basis axes, reduced;              /* the plan's, and primitive ones of that lattice */
    jf_change aliases[24];               /* the group with that twofold axis, on `reduced` */
    int alias_count;                     /* the axis itself is first */
} sweep_rows;

/* 90° of a fair crystal to 2.5 Å, with a little of each everyday fault, but no outliers. */
sweep_plan usual_sweep_plan(const char *space_group, jf_unit_cell cell, uint64_t seed);
/* Ends the test if the plan cannot be carried out. */
sweep_rows make_sweep_rows(const sweep_plan *plan);
void free_sweep_rows(sweep_rows *made);

/* Of any indices on the plan's axes; 0 if they are absent. */
double true_intensity(const sweep_rows *made, const int32_t hkl[3]);

#endif
