/* What is known of the stills so far. The first ones are solved together, again and again: they
 * give the cell, the symmetry and the first references. Each later one is fitted once, and is then
 * only in the sums. The references are renewed at fixed counts, so nothing depends on the pieces in
 * which the stills are handed over. */
#ifndef JF_MERGE_STILLS_SOLUTION_H
#define JF_MERGE_STILLS_SOLUTION_H

#include "merge/stills/laue_search.h"

/* Of the crystals that were merged. */
typedef struct jf_still_totals {
    double wavelengths, with_wavelength;
    size_t outliers;
    jf_cell_sums cells;
} jf_still_totals;

/* Start from zeros, with the pool. */
typedef struct jf_solution {
    jf_pool *pool;
    jf_common_cell cell;
    jf_still_units units;
    jf_orbits orbits;
    jf_still_laue laue;
    jf_running_sums sums; /* in what the group that was found and the given one both have */
    jf_wilson_curve curve;
    jf_population population;
    float log_scale, falloff; /* the first crystals' means, on which the results are put */
    float broadening;         /* takes heights of rocking curves to their areas; like `falloff` */
    size_t next_renewal;      /* of the references, as a count of crystals */
    jf_batch batch;

    jf_stills_account account; /* all that have been taken */
    jf_still_totals totals;
    jf_buffer fates;
} jf_solution;

/* Starts afresh from these. `given` may be NULL; one that the cell cannot have is passed over. */
bool jf_solve_stills(jf_solution *own, const jf_stills *stills, const jf_space_group *given,
                     jf_error *error);
bool jf_fold_stills(jf_solution *own, const jf_stills *stills, jf_error *error);
/* Leaves it as it started. */
void jf_solution_free(jf_solution *own);

/* The subgroup that is the given group's Laue group and shares most with these rotations; or -1. */
int jf_place_given_group(const jf_lattice_group *lattice, const jf_space_group *given,
                         jf_rotations rotations);

#endif
