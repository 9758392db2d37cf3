/* Plain, slow versions of the stages, written from their definitions alone. Both back ends are held
 * to them. They abort the test if memory runs out, and the caller frees every array. */
#ifndef JF_TESTS_REFERENCE_H
#define JF_TESTS_REFERENCE_H

#include "stages/defects.h"
#include "stages/integrate.h"
#include "stages/samples.h"

enum { PLAIN_ERROR = INT32_MIN, PLAIN_SATURATED = INT32_MAX };

/* The working image. */
typedef struct plain_image {
    jf_window window;
    int width, height;
    size_t count;
    int32_t *values;
    bool *masked;
    bool *all_ones; /* errors that may yet turn out to be overflows */
    int32_t trusted_max;
    bool may_overflow;
} plain_image;

typedef struct plain_spots {
    jf_spot *list; /* after the cut to MaxSpots; without d and the match flag */
    size_t count, found;
    size_t strong;
    bool crowded;
} plain_spots;

typedef struct plain_reflection {
    int32_t h, k, l;
    double x, y, delta, partiality, excitation, d, zeta, lorentz, polarisation, sensor, air;
    bool marginal; /* within rounding of a cut, so it may come or go */
} plain_reflection;

typedef struct plain_reflections {
    plain_reflection *list; /* by h, k, l and delta, never cut */
    size_t count;
} plain_reflections;

typedef struct plain_match {
    int32_t matched;
    double fraction, rms;
} plain_match;

/* A set of touching pixels. */
typedef struct plain_group {
    size_t *pixels; /* room for the whole image */
    size_t count;
} plain_group;

__extension__ typedef __int128 plain_wide;

/* Zeros, with one spare element, so that even an empty array has a first. */
void *plain_allocate(size_t count, size_t size);

plain_image plain_classify(const jf_frame *frame, const jf_config *config);
void plain_image_free(plain_image *image);
bool plain_is_valid(int32_t value);
/* At a point of the detector. */
double plain_d(const jf_geometry *geometry, double x, double y);
/* Moves the pixels that touch `first` from `members` to the group. */
void plain_take_group(bool *members, jf_window window, size_t first, bool corners,
                      plain_group *group);

/* One flag a pixel, after the d range. */
bool *plain_threshold(const plain_image *image, const jf_config *config, const jf_rings *rings);
/* Makes the overflows saturated, and strong if the algorithm has it so. No pixel has a verdict. */
void plain_find_overflows(plain_image *image, bool *strong, const jf_config *config);
/* Whether a gap runs on from a pixel, where those that are `unread` may belong to one. */
bool plain_is_in_gap(const bool *unread, jf_window window, long x, long y);
plain_spots plain_find_spots(const plain_image *image, const bool *strong, const jf_config *config);

/* Sorts the values. */
int64_t plain_median(int64_t *values, size_t count);
/* Adds one frame to the sums. */
void plain_learn(jf_defect_sums *sums, const plain_image *image, const jf_rings *rings,
                 const jf_defect_settings *settings);
/* What is known of the frames behind some sums. */
typedef struct plain_history {
    bool swept;            /* their angles span 10 degrees */
    bool has_other_scenes; /* none holds over half of them */
    int32_t trusted_max;
    bool may_overflow;
} plain_history;

/* One verdict a pixel. */
jf_verdict *plain_judge(const jf_defect_sums *sums, const bool *masked, const jf_rings *rings,
                        const jf_defect_settings *settings, plain_history history);

/* `angle` is in degrees at the start of the frame. */
plain_reflections plain_predict(const jf_config *config, jf_window window, double angle);
plain_match plain_match_spots(const jf_spot *spots, size_t spot_count,
                              const jf_reflection *reflections, size_t reflection_count,
                              double radius, bool *is_matched);

/* Leaves the values that clipping keeps at the front, and returns their number. */
size_t plain_clip(int32_t *values, size_t count, double gain);
/* One site's sums, for spots that have no halo. `counts` is what each site holds, or NULL. */
jf_partial plain_partial(const plain_image *image, const jf_integrate_plan *plan,
                         const jf_site *sites, const double *counts, size_t count, size_t own);
/* With radii that are set: integrates one of `rows`, which are all of the frame's. False if it is
 * given up. */
bool plain_integrate(const plain_image *image, const jf_config *config, const jf_reflection *rows,
                     size_t count, const jf_reflection *own, jf_intensity *intensity);

/* One value for each of the settings' bins, which end at `most_q`. */
double *plain_profile(const plain_image *image, const jf_config *config, double most_q);
double plain_background_level(const plain_image *image, const jf_samples *samples, double gain);
double plain_ice_score(const plain_image *image, const jf_samples *samples, double gain);
/* 0 if it is not measurable. */
double plain_resolution(const jf_spot *spots, size_t count);

#endif
