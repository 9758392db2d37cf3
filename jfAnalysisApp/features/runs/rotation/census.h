/* The reflections of a whole rotation: whether they come from a crystal, and whether from ice. */
#ifndef JF_FEATURES_RUNS_ROTATION_CENSUS_H
#define JF_FEATURES_RUNS_ROTATION_CENSUS_H

#include "features/runs/rotation/sighting.h"
#include "model/ring_scan.h"

/* Start from zeros, and add each frame's `pixels`. */
typedef struct jf_census {
    double pixels;
    /* Reflections, each where none was before. */
    double bright, bright_bragg; /* with a body: all, and the Bragg spots off the rings */
    double bright_clear, clear;  /* of those that are clear of ice, likewise, and all */
    jf_radial_counts rings;      /* every reflection, by 1/d */
} jf_census;

typedef enum jf_diffraction {
    JF_TOO_EARLY_TO_SAY,
    JF_DIFFRACTS,
    JF_NO_SPOTS,
    JF_ONLY_ICE
} jf_diffraction;

void jf_census_add(jf_census *census, const jf_sighting *sighting, bool is_off_rings);
jf_diffraction jf_census_verdict(const jf_census *census);
/* Whether its reflections crowd into rings, wherever the geometry puts those. */
bool jf_census_has_ice(const jf_census *census);

#endif
