/* The angles at which a turning crystal's reflections are recorded. One that is centred within a
 * sweep has half of its rocking curve there, which is what merging asks: JF_LEAST_PARTIALITY. */
#ifndef JF_MERGE_STRATEGY_GONIOMETER_H
#define JF_MERGE_STRATEGY_GONIOMETER_H

#include "base/algebra.h"
#include "merge/strategy/coverage.h"

enum { JF_TURN = 360 };

typedef struct jf_goniometer {
    jf_basis frame; /* Kabsch's m1, m2 and m3, of which the second is the axis */
    jf_vec3 s0;
    double min_zeta;
    bool has_panel; /* without one, every ray is recorded */
    jf_geometry geometry;
    jf_projection projection;
    jf_window window;
    const jf_coverage *coverage; /* or NULL */
    double most;                 /* the greatest 1/d² that it can record */
} jf_goniometer;

/* The coverage may be NULL. Refuses a model that lacks an axis or a wavelength. */
bool jf_goniometer_of(const jf_model *model, const jf_coverage *coverage, double min_zeta,
                      jf_goniometer *goniometer, jf_error *error);
/* For a point of the reciprocal lattice at angle 0. Returns how many times in a turn, and gives the
 * whole degrees, from 0 to 359. */
int jf_angles_of(const jf_goniometer *goniometer, jf_vec3 point, uint16_t degrees[2]);

#endif
