/* What a test asks of the mock detector, whichever it is. There is one at a time, and drivers.h
 * starts it.
 *
 * A series is one acquisition. Its images are numbered from 0, through all its triggers, and come
 * at the driver's AcquirePeriod, or as fast as they can where that is too short to keep. */
#ifndef JF_TESTS_DETECTORS_MOCK_H
#define JF_TESTS_DETECTORS_MOCK_H

#include "base/base.h"

typedef struct mock_detector {
    uint32_t width, height;
    double pixel_mm, thickness_mm;
    char material[16]; /* "Si" or "CdTe" */
    int32_t count_cutoff;
    /* The rest is an EIGER's. */
    unsigned bits;                  /* 8, 16 or 32 */
    uint32_t roi_width, roi_height; /* what ROIMode=4M leaves of the middle; 0 for half */
} mock_detector;

/* A PILATUS sends these as they are, an EIGER as all ones and as one less. */
enum { MOCK_GAP = -1, MOCK_BAD_PIXEL = -2 };

typedef struct mock_image {
    uint32_t series;        /* from 1, as ADEiger's SequenceId */
    uint32_t number;        /* from 0 */
    unsigned threshold;     /* 1 or 2 */
    uint32_t width, height; /* the whole detector's, whatever ROIMode is */
} mock_image;

typedef struct mock_images {
    /* Fills `counts`, which starts as zeros. It runs on a thread of the mock's. */
    void (*draw)(const mock_image *image, int32_t *counts, void *context);
    void *context;
    /* Unless this is 0, image n is drawn as number n % cycle of series 0. An EIGER then draws and
     * encodes each only once, as it is armed. */
    uint32_t cycle;
} mock_images;

/* For all later series. Until then the images are blank. */
void mock_send(mock_images images);
/* These images of the next series are taken, but never reach the driver. An EIGER loses them on
 * its streams alone, and counts them as dropped; camserver writes no file. */
void mock_lose(const uint32_t *numbers, size_t count);

/* The first series to come to this image waits before it, until mock_release or an abort. The
 * detector's own clock does not show the wait; ADPilatus bears it for ImageFileTmot. */
void mock_hold_before(uint32_t number);
/* Returns when a series waits there. */
void mock_await_hold(void);
/* Lets the waiting series go on; if none waits, cancels the hold. */
void mock_release(void);

/* A pulse on the trigger input. It is kept until the armed detector is ready for it. */
void mock_trigger(void);

/* The latest series, and how many images it has taken so far, lost ones included. */
uint32_t mock_series(void);
uint32_t mock_images_taken(void);

#endif
