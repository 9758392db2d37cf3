/* Plain versions of JUNGFRAU's conversion and of single photons; see reference.h. */
#ifndef JF_TESTS_REFERENCE_JUNGFRAU_H
#define JF_TESTS_REFERENCE_JUNGFRAU_H

#include "stages/jungfrau/calibration.h"
#include "stages/jungfrau/photons.h"

/* Where one raw pixel lies in the converted frame. */
typedef struct plain_place {
    int module;
    int x, y;                     /* the part beside its own chip */
    int left, top, width, height; /* all its parts */
} plain_place;

typedef struct plain_detector {
    int width, height;   /* converted */
    plain_place *places; /* in raw order */
} plain_detector;

/* An image to look for photons in. */
typedef struct plain_signals {
    int width, height;
    float *values, *noise; /* NaN where there is none */
    int *modules;
    int *xs, *ys; /* what each column and row is reported as */
} plain_signals;

plain_detector plain_mount(const jf_jungfrau_settings *settings, jf_raw_size raw);
/* The calibration has the raw frame's shape. NaN is an error, and infinity saturated. */
float plain_kev(const jf_raw_calibration *calibration, size_t pixel, uint16_t word);
int32_t plain_counts(float photons, bool zero_negatives);

plain_signals plain_new_signals(int width, int height);
void plain_free_signals(plain_signals *signals);
/* `masked` is an image of the converted frame, or NULL. */
plain_signals plain_raw_signals(const jf_jungfrau_settings *settings,
                                const jf_raw_calibration *calibration, const uint16_t *words,
                                const bool *masked);
jf_photon *plain_photons(const plain_signals *signals, float sigmas, size_t *count);

#endif
