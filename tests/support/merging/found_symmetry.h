/* The symmetry that is found for simulated sweeps, held against the truth. */
#ifndef JF_TESTS_FOUND_SYMMETRY_H
#define JF_TESTS_FOUND_SYMMETRY_H

#include "merge/symmetry/symmetry.h"
#include "support/merging/sweep_rows.h"

typedef struct found_symmetry {
    bool is_found;
    jf_error error;
    jf_crystal_symmetry symmetry;
    jf_change changes[MOST_MADE_SWEEPS];
    bool has_equivalents; /* the true ones and no others, in all the sweeps */
    bool has_absences;    /* those too, and the true absences */
} found_symmetry;

found_symmetry find_symmetry_of_rows(const sweep_rows *made, const char *given);
found_symmetry find_symmetry_of_plan(const sweep_plan *plan, const char *given);

#endif
