/* The mean of some pixels, less those that stand out above the rest. */
#ifndef JF_STAGES_BACKGROUND_H
#define JF_STAGES_BACKGROUND_H

#include "stages/spots.h"

enum { JF_BACKGROUND_ROUNDS = 8 };

/* Of the valid pixels up to some limit; at most 65,536 of them. Start from zeros. */
typedef struct jf_background {
    jf_moments kept;
    int32_t highest; /* or 0, if that is more */
} jf_background;

/* With no branch, so that the reads of neighbours overlap. */
JF_SHARED void jf_background_add_if(jf_background *background, bool counts, int32_t value)
{
    const int32_t kept = counts ? value : 0;
    background->kept.count += counts, background->kept.sum += kept;
    background->kept.squares += (uint64_t)((int64_t)kept * kept);
    background->highest = JF_MAX(background->highest, kept);
}

JF_SHARED void jf_background_add(jf_background *background, int32_t value, int32_t limit)
{
    jf_background_add_if(background, value != JF_ERROR_VALUE && value <= limit, value);
}

/* Lowers the limit for the next round; false if that would leave out nothing more. Poisson counts
 * of any mean pass it less than once in 30,000, so that clipping does not lower their mean. */
JF_SHARED bool jf_lower_limit(const jf_background *background, double gain, int round,
                              int32_t *limit)
{
    const jf_moments kept = background->kept;
    if (kept.count == 0 || round == JF_BACKGROUND_ROUNDS)
        return false;
    const double mean = (double)kept.sum / kept.count;
    const double variance = fmax((double)kept.squares / kept.count - mean * mean, gain * mean);
    const double next = fmax(floor(mean + 4 * sqrt(fmax(variance, 0.0)) + 3 * gain), 0.0);
    if (next >= background->highest)
        return false;
    *limit = (int32_t)next;
    return true;
}

#endif
