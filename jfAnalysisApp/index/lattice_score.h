/* What a refined lattice amounts to. */
#ifndef JF_INDEX_LATTICE_SCORE_H
#define JF_INDEX_LATTICE_SCORE_H

#include "index/fit.h"

enum { JF_MOST_FITTED = 1500 };

/* The log odds against strays fitting as well, once the fit's freedom is paid for. */
double jf_significance(const jf_fit *fit, const jf_model *model, const jf_chosen *chosen);
/* Two right axes put the spots on rows of the reciprocal lattice, and make a fit significant
 * whatever the third is. This asks that along every short row they also gather at its points. */
bool jf_fixes_every_axis(const jf_fit *fit, const jf_model *model, const jf_chosen *chosen);
/* Refuses a rotation whose crystal turns the other way, or at quite another rate, than its scan. A
 * fit would take that for mosaic spread. */
bool jf_rotation_matches_scan(const jf_fit *fit, const jf_model *model, const jf_chosen *chosen,
                              jf_error *error);
/* How far neighbouring spots miss their predictions in the same direction, in standard errors.
 * Spots that are merely noisy do not. */
double jf_likeness_of_misses(const jf_fit *fit, const jf_model *model, const jf_chosen *chosen);
/* Constrains the fit to the highest of these classes that the spots allow. */
void jf_choose_symmetry(jf_fit *fit, const jf_fit_rules *rules, const jf_chosen *chosen,
                        const jf_symmetry *list, int count);

#endif
