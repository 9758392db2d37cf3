/* Simulated stills as reflections, without pixels, and the truth behind them. Needs gemmi.
 *
 * They are not what the merger assumes: the rocking curve is a hyperbolic secant whose width varies
 * around the beam, the spectrum jumps from shot to shot, and the lattice that is reported is wrong.
 *
 *   still_plan plan = usual_still_plan("P 63", cell, seed); change what is wanted;
 *   still_rows made = begin_still_rows(&plan); make_still(&made, i) ...; free_still_rows(&made) */
#ifndef JF_TESTS_STILL_ROWS_H
#define JF_TESTS_STILL_ROWS_H

#include "merge/symmetry/lattice_group.h"
#include "merge/uniques.h"
#include "support/merging/sweep_rows.h"

/* A zero turns an effect off. Spreads are standard deviations from crystal to crystal. */
typedef struct still_plan {
    sweep_plan crystal; /* its group, cell, intensities, wavelength, d_min, counts and background */
    uint64_t seed;
    double mosaicity, domain_width, bandwidth; /* degrees, 1/Å and a fraction */
    double width_spread, scale_spread;         /* of logarithms */
    double b_spread, cell_spread;              /* Å², and a fraction */
    double orientation_error, cell_error;      /* of the lattice that is reported; likewise */
    double proportional_error, zingers;
    double strangers, other_cells; /* shares of the crystals: with other intensities; 7% larger */
    double state_change; /* splits them in turn: the r.m.s. share by which state 1 differs */
    bool keeps_axes;     /* but for an ambiguity; else each is on any primitive axes */
} still_plan;

typedef struct still_rows {
    still_plan plan;
    sweep_rows structure;
    jf_lattice_group lattice; /* on its reduced axes */
    int32_t reach[3];         /* of the indices on those */
    float *intensities;

    /* The latest still. */
    jf_observed_crystal crystal;
    jf_observation *rows;
    size_t count;
    jf_change change; /* from its axes to the reduced ones */
    int rotation;     /* of the lattice, which is part of that */
    double scale, b_factor;
    bool is_stranger, has_other_cell;
} still_rows;

still_plan usual_still_plan(const char *space_group, jf_unit_cell cell, uint64_t seed);
/* Ends the test if the plan cannot be carried out. */
still_rows begin_still_rows(const still_plan *plan);
/* It depends only on the plan and the number. */
void make_still(still_rows *made, size_t number);
void free_still_rows(still_rows *made);

/* For indices on the reduced axes, and a state of 0 or 1. */
double true_still_intensity(const still_rows *made, const int32_t hkl[3], int state);

/* Merged reflections beside the truth, in the indexing that suits them best. Ten shells each get a
 * scale, and the figures are means over those. */
typedef struct still_score {
    double error;       /* r.m.s., over the mean intensity */
    double correlation; /* with the truth */
    double spread;      /* the r.m.s. of the errors over their sigmas */
    double anomalous;   /* the correlation of I(+) - I(-) with the truth's, over all shells */
} still_score;

still_score score_merged_stills(const still_rows *made, const jf_uniques *uniques,
                                const jf_unit_cell *cell, const char *space_group, int state);
/* Of a plain mean of the first stills, rightly indexed and without the odd crystals. */
still_score score_plain_mean(still_rows *made, size_t count);

#endif
