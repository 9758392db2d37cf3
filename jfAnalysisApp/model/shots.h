/* What a file says of each frame, where its frames differ in more than a steady turn. */
#ifndef JF_MODEL_SHOTS_H
#define JF_MODEL_SHOTS_H

#include "base/algebra.h"
#include "model/geometry.h"

/* Degrees at the start of a frame, which is NaN if unknown, and during it. */
typedef struct jf_oscillation {
    double angle, width;
} jf_oscillation;

/* Pixels that follow each other in a row of the detector. */
typedef struct jf_pixel_run {
    uint16_t x, y, length;
} jf_pixel_run;

/* Where a frame's mask is the opposite of the first frame's. */
typedef struct jf_mask_changes {
    const jf_pixel_run *runs;
    size_t count;
} jf_mask_changes;

/* Where the carriage of a detector is. */
typedef struct jf_station {
    jf_basis axes;
    jf_vec3 origin; /* mm */
} jf_station;

/* A list is NULL, with a count of 0, where one value or a jf_scan serves for all frames. */
typedef struct jf_shots {
    jf_oscillation *oscillations;
    double *wavelengths; /* Å; NaN if unknown */
    jf_station *stations;
    jf_pixel_run *runs;
    uint32_t *run_ends; /* for each frame, where its changes to the mask end in `runs` */
    size_t oscillation_count, wavelength_count, station_count, mask_count;
    double shortest, longest; /* of those wavelengths */
} jf_shots;

JF_BEGIN_C

/* Each takes any number of a frame, NaN too. `scan` serves where there is no list. */
jf_oscillation jf_shot_oscillation(const jf_shots *shots, jf_scan scan, double frame);
double jf_shot_wavelength(const jf_shots *shots, double frame);
jf_mask_changes jf_shot_mask_changes(const jf_shots *shots, double frame);
/* Takes a panel from the first frame's station to this one's. False if they are the same. */
bool jf_move_to_shot(const jf_shots *shots, double frame, jf_geometry *panel);

void jf_shots_free(jf_shots *shots);

JF_END_C

/* Whether two frames may be of one sweep, whose goniometer did not turn quite evenly. */
static inline bool jf_is_like_width(double one, double other)
{
    return fabs(one - other) <= 0.15 * fmax(fabs(one), fabs(other));
}

#endif
