/* A spot, as the rotation watch sees it. */
#ifndef JF_FEATURES_RUNS_ROTATION_SIGHTING_H
#define JF_FEATURES_RUNS_ROTATION_SIGHTING_H

#include "features/runs/bragg.h"
#include "features/runs/rotation/trails.h"

typedef struct jf_sighting {
    jf_trail_step step;
    bool is_clear;       /* too far from every ring to be ice, even under a poor geometry */
    bool is_on_ice;      /* on a ring that this frame shows */
    bool has_body;       /* its pixels around the peak are too bright for chance */
    uint8_t area;        /* of the background's samples */
    float log_reach;     /* ln 1/d² */
    float inverse_d2;    /* 1/Å² */
    float along, across; /* 1/Å: along the rotation axis, and across it and the beam */
    float log_strength;
} jf_sighting;

/* What the sightings of one frame share. */
typedef struct jf_view {
    jf_geometry geometry; /* a guess, if the frame has none */
    bool has_geometry;
    const jf_ice *ice;
    jf_window window;
    jf_vec3 axis, across; /* the rotation's, and the way in which it would turn the beam */
    jf_impact beam;
    double background;
    float most_log_strength; /* that a saturated spot is given */
    double spots;            /* that are likely to be looked at, were all in view */
    double share;            /* of its area that is looked at */
} jf_view;

/* `step` is in degrees, or 0 if it is not known. */
jf_view jf_view_of(const jf_result *result, double step);
/* Of the detector's area. A smaller share lies within a larger one. */
bool jf_is_in_share(const jf_view *view, double share, const jf_spot *spot);
bool jf_has_body(const jf_view *view, const jf_spot *spot);
jf_sighting jf_sighting_of(const jf_view *view, const jf_spot *spot, jf_trail_step step);

static inline bool jf_is_new_reflection(const jf_sighting *sighting)
{
    return sighting->step >= JF_TRAIL_RETURNS;
}

#endif
