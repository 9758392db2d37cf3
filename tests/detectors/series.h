/* The part that both mocks share: a thread that takes a series of images, trigger by trigger, and
 * hands each to the detector's outlet. It also does all that mock.h offers to the test. */
#ifndef JF_TESTS_DETECTORS_SERIES_H
#define JF_TESTS_DETECTORS_SERIES_H

#include <time.h>

#include "detectors/mock.h"

typedef struct exposure {
    uint32_t number;
    bool lost;
    struct timespec series_date; /* of the first trigger */
    uint64_t start_ns;           /* since then */
} exposure;

/* The three functions run on the series' thread, with no lock held. */
typedef struct series_plan {
    uint32_t triggers, images_per_trigger;
    double exposure_seconds, period_seconds;
    void (*begin)(void);
    void (*deliver)(const exposure *taken);
    void (*end)(bool whole);
} series_plan;

/* Forgets all that the test has asked for. */
void series_open(void);
/* The series gets the number mock_series() + 1. Any earlier one must have been stopped. */
void series_arm(const series_plan *plan);
bool series_is_armed(void);
bool series_is_exposing(void);
/* Returns when every trigger so far has had its images; after the last, when the series is over. */
void series_await_triggers(void);
/* Returns when the series, if there is one, is over. */
void series_stop(void);

/* The source of the pixels. `edition` changes with every mock_send. */
mock_images series_images(unsigned *edition);
/* The whole detector's counts, which the caller frees. */
int32_t *series_draw(const mock_images *images, mock_image image);

#endif
