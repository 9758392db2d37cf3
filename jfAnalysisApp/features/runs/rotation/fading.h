/* How much of the crystal is in the beam, against how much a healthy one would have there.
 *
 * A plate's intensity falls many times over as it turns face on, but only in a way that its shape
 * allows: it is great over a narrow range of angles, and the same again half a turn later. */
#ifndef JF_FEATURES_RUNS_ROTATION_FADING_H
#define JF_FEATURES_RUNS_ROTATION_FADING_H

#include "features/runs/rotation/levels.h"

enum { JF_SLICES_A_WEDGE = 5, JF_KEPT_SLICES = 16, JF_FACES = 36, JF_EDGES = 72 };

typedef struct jf_slice {
    jf_levels levels;
    double frames, inverse_d2; /* the second is a sum */
} jf_slice;

/* Start from zeros, and add to `slices[0]`. Intensities are relative to the first wedge's. */
typedef struct jf_fading {
    jf_slice slices[JF_KEPT_SLICES]; /* the latest first */
    jf_slice wedge;
    jf_levels past;
    float past_frames[JF_LEVELS];
    int floor;                 /* of the last wedge that had enough spots */
    double inverse_d2, change; /* its mean, and its log intensity */
    double first_angle;
    double best, latest[2]; /* intensities, less their errors: of all wedges, and of the last two */
    double faces[JF_FACES]; /* the best from each direction or its opposite; 0 until it is seen */
    double thicknesses[JF_EDGES]; /* the least of a plate, by the angle at which it is edge on */
} jf_fading;

/* The intensities that the present one is held against, which are 0 where they are not known. */
typedef struct jf_usual {
    double best, recent; /* of all wedges; of the last but one */
    double opposite;     /* of the same face, on earlier half turns */
    double of_plate;     /* the least that a plate with this past could give */
} jf_usual;

void jf_fading_add(jf_fading *fading, const jf_sighting *sighting);
/* Angles are the degrees turned in the run. */
jf_usual jf_fading_usual(const jf_fading *fading, double angle);
/* The intensity of the latest wedge. What a rise of B has taken is not counted as lost. */
double jf_fading_of_wedge(const jf_fading *fading, double b_rise);
/* The intensity now, if it is under `limit` and beyond doubt under `bound`; or else infinity. */
double jf_fading_under(const jf_fading *fading, double limit, double bound, double b_rise);
void jf_fading_end_slice(jf_fading *fading);
/* After its last slice. `angle` is at its middle. */
void jf_fading_end_wedge(jf_fading *fading, double angle);

#endif
