/* A healthy crystal's spots rise and fall as it turns, most of all a plate's. So a fall alone
 * raises an alarm only if it is very deep, or against half a turn before, when the beam took the
 * same path. Decay is told by the B factor, which does not depend on that path. */
#include "analyser/watch.h"

#include <stdio.h>
#include <string.h>

#include "analyser/falloff.h"
#include "analyser/trend.h"

enum {
    KEPT_WEDGES = 4096,   /* over half a turn of the narrowest */
    LEAST_SPOTS = 100,    /* in a wedge that others are compared with */
    LEAST_OVERLOADS = 3,  /* in a wedge */
    WEDGES_FOR_DECAY = 2, /* in a row */
    WEDGES_OF_A_LEAP = 2  /* a fall within so few is not decay's */
};
static const double assumed_step = 0.1, decay_sigmas = 2;

typedef struct wedge {
    int64_t number, last_place;
    double frames, spots, overloads;
} wedge;

struct jf_watch {
    jf_watch_settings settings;
    jf_bragg_settings rule;
    int64_t frames_a_wedge, wedges_a_half_turn; /* the second is 0 if it is not known */
    wedge open, closed[KEPT_WEDGES];
    double best; /* spots a frame */
    jf_falloff reference, falloff;
    int wedges_decayed;
    jf_watch_state state;
    jf_trend trend;
};

jf_watch *jf_watch_create(const jf_watch_settings *settings, const jf_bragg_settings *rule,
                          jf_error *error)
{
    jf_watch *watch = jf_allocate(1, sizeof *watch, error);
    if (watch) {
        watch->settings = *settings;
        watch->rule = *rule;
    }
    return watch;
}

void jf_watch_start(jf_watch *watch, double step)
{
    const double degrees = step != 0 ? fabs(step) : assumed_step;
    const double frames = fmin(fmax(round(watch->settings.wedge / degrees), 1), INT32_MAX);
    memset(&watch->frames_a_wedge, 0, sizeof *watch - offsetof(jf_watch, frames_a_wedge));
    watch->frames_a_wedge = (int64_t)frames;
    watch->wedges_a_half_turn = step != 0 ? llround(fmin(180 / (frames * degrees), INT32_MAX)) : 0;
    watch->trend.places_a_point = 1;
}

static void raise_alarm(jf_watch *watch, int32_t *alarm, const char *format, double figure)
{
    char cause[JF_TEXT_SIZE / 4], *message = watch->state.message;
    const size_t used = strlen(message);
    if (*alarm)
        return;
    *alarm = 1;
    snprintf(cause, sizeof cause, format, figure);
    snprintf(message + used, JF_TEXT_SIZE - used, "%s%s by frame %lld", used ? ". " : "", cause,
             (long long)watch->open.last_place);
}

/* The spots a frame some wedges ago; 0 if there were too few to compare with. */
static double spots_before(const jf_watch *watch, int64_t wedges)
{
    const int64_t number = watch->open.number - wedges;
    const wedge *old = &watch->closed[JF_MAX(number, 0) % KEPT_WEDGES];
    return old->number == number && old->spots >= LEAST_SPOTS ? old->spots / old->frames : 0;
}

/* Wedges do not divide half a turn exactly, so the poorest of three stands for it. */
static double spots_half_a_turn_before(const jf_watch *watch)
{
    const int64_t wedges = watch->wedges_a_half_turn;
    return wedges < 2 ? 0
                      : fmin(spots_before(watch, wedges), fmin(spots_before(watch, wedges - 1),
                                                               spots_before(watch, wedges + 1)));
}

static void judge_b_factor(jf_watch *watch)
{
    if (watch->reference.frames == 0 && watch->open.spots >= LEAST_SPOTS)
        watch->reference = watch->falloff;
    const jf_b_rise rise = jf_falloff_compare(&watch->reference, &watch->falloff);
    const double limit = watch->settings.decay_limit;
    if (rise.sigma < limit)
        watch->state.b_rise = rise.value;
    const bool decayed = rise.value - decay_sigmas * rise.sigma > limit;
    watch->wedges_decayed = decayed ? JF_MIN(watch->wedges_decayed + 1, WEDGES_FOR_DECAY) : 0;
    if (watch->wedges_decayed == WEDGES_FOR_DECAY)
        raise_alarm(watch, &watch->state.decays, "Decay: the B factor has risen by %.1f A^2",
                    rise.value);
}

static void judge_spots(jf_watch *watch)
{
    const jf_watch_settings *settings = &watch->settings;
    jf_watch_state *state = &watch->state;
    const double spots = watch->open.spots / watch->open.frames;
    const double usual = state->decays ? spots_before(watch, WEDGES_OF_A_LEAP) : watch->best;
    const double opposite = spots_half_a_turn_before(watch);
    const bool is_damaged = state->decays || state->b_rise > settings->decay_limit / 2;
    if (100 * spots < settings->drift_limit * usual)
        raise_alarm(watch, &state->drifts,
                    "The crystal is leaving the beam: its spots are down to %.0f%%",
                    100 * spots / usual);
    else if (100 * spots < settings->half_turn_limit * opposite && !state->drifts)
        raise_alarm(watch,
                    is_damaged || watch->falloff.reach == 0 ? &state->decays : &state->drifts,
                    "The spots are down to %.0f%% of half a turn before", 100 * spots / opposite);
    if (watch->open.spots >= LEAST_SPOTS)
        watch->best = fmax(watch->best, spots);
}

static void judge_overloads(jf_watch *watch)
{
    const double share =
        100 * watch->open.overloads / fmax(watch->open.spots, watch->open.overloads);
    if (watch->open.overloads >= LEAST_OVERLOADS && share > watch->settings.overload_limit)
        raise_alarm(watch, &watch->state.overloads, "Overloads: %.1f%% of the spots are saturated",
                    share);
}

/* A few frames say too little of a whole wedge's spots. */
static void close_wedge(jf_watch *watch, int64_t next)
{
    if (watch->open.frames > 0)
        judge_overloads(watch);
    if (4 * watch->open.frames >= (double)watch->frames_a_wedge) {
        judge_b_factor(watch);
        judge_spots(watch);
        watch->closed[watch->open.number % KEPT_WEDGES] = watch->open;
    }
    watch->open = (wedge){.number = next};
    watch->falloff = (jf_falloff){.reach = watch->falloff.reach};
}

/* A weak spot's sum is too low, for its tails are not counted, and its peak too high, for it is the
 * luckiest pixel. Either alone would make a change of volume look like one of B. */
static double strength_of(const jf_spot *spot, double background)
{
    const double sum = (double)spot->intensity - background * spot->pixels;
    return sqrt(fmax(sum, 0) * fmax(spot->peak - background, 0));
}

/* Returns the number of overloaded Bragg spots. */
static int32_t add_spots(jf_watch *watch, const jf_result *result)
{
    int32_t overloads = 0;
    if (watch->falloff.reach == 0 && result->has_geometry)
        watch->falloff.reach = jf_most_inverse_d_squared(&result->geometry, result->window);
    watch->falloff.frames += result->has_geometry;
    for (int32_t i = 0; i < result->scalars.spots; i++) {
        const jf_spot *spot = &result->spots[i];
        if (!jf_is_bragg_spot(&watch->rule, spot))
            continue;
        overloads += (spot->flags & JF_SPOT_SATURATED) != 0;
        if (spot->d > 0)
            jf_falloff_add(&watch->falloff, spot->d, strength_of(spot, result->scalars.background));
    }
    return overloads;
}

/* A frame that comes late counts in the wedge that is open. */
void jf_watch_add(jf_watch *watch, int64_t place, const jf_result *result)
{
    const jf_scalars *scalars = &result->scalars;
    if (place / watch->frames_a_wedge > watch->open.number)
        close_wedge(watch, place / watch->frames_a_wedge);
    const int32_t overloads = add_spots(watch, result);
    watch->open.frames++;
    watch->open.spots += scalars->bragg_spots;
    watch->open.overloads += overloads;
    watch->open.last_place = JF_MAX(watch->open.last_place, place);
    jf_trend_add(&watch->trend, place,
                 (double[]){scalars->bragg_spots,
                            scalars->has_resolution ? scalars->resolution : NAN, overloads});
}

void jf_watch_finish(jf_watch *watch)
{
    close_wedge(watch, watch->open.number + 1);
}

void jf_watch_read_state(const jf_watch *watch, jf_watch_state *state)
{
    *state = watch->state;
    if (!state->message[0])
        snprintf(state->message, JF_TEXT_SIZE, "%s",
                 watch->best > 0 ? "No alarm" : "No wedge has had enough spots to judge by");
}

size_t jf_watch_read_trend(const jf_watch *watch, size_t column, double *values, size_t capacity)
{
    return jf_trend_read(&watch->trend, column, values, capacity);
}
