#include "features/runs/rotation/levels.h"

enum { LEVELS_AN_E_FOLD = 6 };

/* The weakest spots have lost their tails in the background. */
static const double weakest_share = 0.15;
/* Spots further under the mean log intensity than this tell little. */
static const double telling_depth = 0.25;
/* Of a spot's height. A few that happen to lie low must not pass for a narrow spread. */
static const double least_square = 0.3;
static const double mates_share = 1.2; /* as measured on slices of 0.05° and 0.1° */

/* A range of a set's levels. Less the shift, they are the past's. */
typedef struct overlap {
    int shift, first, end;
} overlap;

void jf_levels_add(jf_levels *levels, const jf_sighting *sighting)
{
    const int level = JF_MIN((int)(LEVELS_AN_E_FOLD * sighting->log_strength), JF_LEVELS - 1);
    levels->counts[level]++;
    levels->end = JF_MAX(levels->end, level + 1);
    levels->spots++;
    levels->reflections += jf_is_new_reflection(sighting);
}

void jf_levels_join(jf_levels *levels, const jf_levels *more)
{
    const int end = more->end;
    levels->spots += more->spots;
    levels->reflections += more->reflections;
    levels->end = JF_MAX(levels->end, end);
    for (int level = 0; level < end; level++)
        levels->counts[level] += more->counts[level];
}

int jf_levels_floor(const jf_levels *levels)
{
    int level = 0;
    for (double under = 0; under < weakest_share * levels->spots; level++)
        under += levels->counts[level];
    return level;
}

static overlap overlap_of(jf_exposed_levels now, double change)
{
    const int shift = (int)lround(fmin(fmax(change * LEVELS_AN_E_FOLD, -JF_LEVELS), JF_LEVELS));
    return (overlap){shift, JF_MAX(now.floor, shift), JF_LEVELS + JF_MIN(shift, 0)};
}

/* A level's spots, were they dealt out evenly over the frames of both the set and the past. */
typedef struct dealt {
    float of_set, share_of_past;
} dealt;

/* Returns the levels that tell something. */
static overlap deal(jf_past_levels past, jf_exposed_levels now, overlap own, dealt *levels)
{
    const float frames = (float)now.frames;
    float spots = 0, sum = 0;
    own.end = JF_MIN(own.end, JF_MAX(now.levels->end, past.levels->end + own.shift));
    while (own.first < own.end && past.frames[own.first - own.shift] == 0)
        own.first++;
    for (int level = own.first; level < own.end; level++) {
        const uint32_t count = past.levels->counts[level - own.shift] + now.levels->counts[level];
        const float share = frames / (frames + past.frames[level - own.shift]);
        levels[level] = (dealt){share * (float)count, 1 - share};
        spots += levels[level].of_set, sum += levels[level].of_set * (float)level;
    }
    if (spots > 0)
        own.first = JF_MAX(own.first, (int)(sum / spots + 0.5 - telling_depth * LEVELS_AN_E_FOLD));
    return own;
}

/* How many spots tell as much as one that is independent. On fine slices that is more than one
 * reflection gives, since its parts are much alike, and so are its Friedel mate's. */
static double repeats_of(const jf_levels *one, const jf_levels *other)
{
    const double mean =
        (one->spots + other->spots) / fmax(one->reflections + other->reflections, 1);
    return mean + mates_share * fmax(mean - 2, 0);
}

/* Each spot scores its height over the lowest level. The set's score is held against its share of
 * all the spots' scores, which is fair even if it has no spot at all. */
jf_level_estimate jf_levels_compare(jf_past_levels past, jf_exposed_levels now, double guess)
{
    dealt levels[JF_LEVELS];
    const overlap own = deal(past, now, overlap_of(now, guess), levels);
    double excess = 0, spots = 0, variance = 0;
    for (int level = own.first; level < own.end; level++) {
        const double height = (level + 0.5 - own.first) * (1.0 / LEVELS_AN_E_FOLD);
        const double weight = levels[level].share_of_past * levels[level].of_set;
        excess += height * ((float)now.levels->counts[level] - levels[level].of_set);
        spots += weight, variance += weight * height * height;
    }
    if (!(spots > 0))
        return (jf_level_estimate){guess, INFINITY};
    const double repeats = repeats_of(past.levels, now.levels);
    return (jf_level_estimate){(double)own.shift / LEVELS_AN_E_FOLD + excess / spots,
                               sqrt(repeats * fmax(variance, least_square * spots)) / spots};
}

jf_yield jf_levels_yield(jf_past_levels past, jf_exposed_levels now, double change)
{
    const overlap own = overlap_of(now, change);
    const int end = JF_MIN(own.end, JF_MAX(now.levels->end, past.levels->end + own.shift));
    float seen = 0, rate = 0;
    for (int level = own.first; level < end; level++)
        if (past.frames[level - own.shift] > 0) {
            seen += (float)now.levels->counts[level];
            rate += (float)past.levels->counts[level - own.shift] / past.frames[level - own.shift];
        }
    const double repeats = fmax(repeats_of(past.levels, now.levels), 1);
    return (jf_yield){seen / repeats, rate * now.frames / repeats};
}

void jf_levels_keep(jf_levels *past, jf_exposed_levels now, double change)
{
    const overlap own = overlap_of(now, change);
    past->spots += now.levels->spots;
    past->reflections += now.levels->reflections;
    const int end = JF_MIN(own.end, now.levels->end);
    past->end = JF_MAX(past->end, end - own.shift);
    for (int level = own.first; level < end; level++)
        past->counts[level - own.shift] += now.levels->counts[level];
}

void jf_levels_keep_frames(float *past, jf_exposed_levels now, double change)
{
    const overlap own = overlap_of(now, change);
    for (int level = own.first; level < own.end; level++)
        past[level - own.shift] += (float)now.frames;
}
