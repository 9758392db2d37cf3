/* Compares the intensities of a set of spots with those of the past.
 *
 * Their means would not do, since weak spots go unfound. But over any level that both sets reach,
 * as many spots lie as high once the change of intensity is taken out. */
#ifndef JF_FEATURES_RUNS_ROTATION_LEVELS_H
#define JF_FEATURES_RUNS_ROTATION_LEVELS_H

#include "features/runs/rotation/sighting.h"

enum { JF_LEVELS = 96 };

/* Start from zeros. */
typedef struct jf_levels {
    uint32_t spots, reflections;
    int end;                    /* no spot is at this level, or higher */
    uint32_t counts[JF_LEVELS]; /* of spots, by log intensity */
} jf_levels;

/* The sigma is infinite if nothing is known. */
typedef struct jf_level_estimate {
    double value, sigma;
} jf_level_estimate;

/* Some levels, and the frames that they came from. Those under `floor` do not count. */
typedef struct jf_exposed_levels {
    const jf_levels *levels;
    double frames;
    int floor;
} jf_exposed_levels;

/* Earlier sets, each brought to the scale of the first. Their floors differ on that scale, so each
 * level has frames of its own. */
typedef struct jf_past_levels {
    const jf_levels *levels;
    const float *frames;
} jf_past_levels;

typedef struct jf_yield {
    double seen, expected;
} jf_yield;

void jf_levels_add(jf_levels *levels, const jf_sighting *sighting);
void jf_levels_join(jf_levels *levels, const jf_levels *more);
/* The level under which spots may go unfound, or be measured badly. */
int jf_levels_floor(const jf_levels *levels);

/* The change: the logarithm of a set's intensities over the past's. It lies on the right side of
 * the guess, but is exact only near it. */
jf_level_estimate jf_levels_compare(jf_past_levels past, jf_exposed_levels now, double guess);
/* The set's reflections, and those that the past gives it after that change. */
jf_yield jf_levels_yield(jf_past_levels past, jf_exposed_levels now, double change);
/* These two add a set to the past. */
void jf_levels_keep(jf_levels *past, jf_exposed_levels now, double change);
void jf_levels_keep_frames(float *past, jf_exposed_levels now, double change);

static inline void jf_yield_join(jf_yield *yield, jf_yield more)
{
    yield->seen += more.seen, yield->expected += more.expected;
}

#endif
