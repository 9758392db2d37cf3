#include "features/runs/rotation/alarms.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/number_text.h"

enum { LEAST_OVERLOADS = 3 }; /* in a wedge */
/* The spots that are found fall at most as this power of the intensity. */
static const double steepest_loss = 1.5;
/* To wait until the intensity is surely under its limit would be too late. It must only be surely
 * under so many times the limit. */
static const double leeway = 1.16;
/* A real plate is not quite flat, nor quite centred: it may give this share of a perfect one's. */
static const double plate_margin = 0.5;
/* With no angles, a plate may have this share of its best. */
static const double thinnest_plate = 0.2;

__attribute__((format(printf, 4, 5))) static void say(jf_alarms *alarms, jf_topic topic,
                                                      int64_t place, const char *format, ...)
{
    char *sentence = alarms->sentences[topic];
    va_list arguments;
    va_start(arguments, format);
    jf_format_list(sentence, sizeof alarms->sentences[0], format, arguments);
    va_end(arguments);
    const size_t used = strlen(sentence);
    snprintf(sentence + used, sizeof alarms->sentences[0] - used, " by frame %lld",
             (long long)place);
}

/* Unlike the others this alarm is taken back, since a crystal may turn into the beam. */
void jf_judge_diffraction(jf_alarms *alarms, int64_t place, jf_diffraction verdict)
{
    int32_t *is_blank = &alarms->state.is_blank;
    if (alarms->verdict == JF_DIFFRACTS || alarms->verdict == verdict)
        return;
    alarms->verdict = verdict;
    alarms->sentences[JF_OF_DIFFRACTION][0] = '\0';
    if (verdict != JF_DIFFRACTS)
        say(alarms, JF_OF_DIFFRACTION, place, "No diffraction: %s",
            verdict == JF_NO_SPOTS ? "no spots have come and gone" : "only ice has given spots");
    else if (*is_blank)
        say(alarms, JF_OF_LATE_START, place, "The first frames were blank, and spots had come");
    *is_blank = verdict != JF_DIFFRACTS;
}

/* A rise that is likely but not yet sure is named, since few spots may never make it sure. */
void jf_judge_decay(jf_alarms *alarms, int64_t place, const jf_decay *decay)
{
    jf_watch_state *state = &alarms->state;
    const double likely = alarms->has_geometry ? jf_decay_likely_rise(decay) : 0;
    state->b_rise = alarms->has_geometry ? jf_decay_rise(decay, alarms->limits.decay) : 0;
    alarms->sentences[JF_OF_LIKELY_DECAY][0] = '\0';
    if (state->decays)
        return;
    if (!jf_decay_exceeds(decay, alarms->limits.decay)) {
        if (likely > alarms->limits.decay)
            say(alarms, JF_OF_LIKELY_DECAY, place, "The B factor may have risen by %.0f A^2",
                likely);
        return;
    }
    state->decays = 1;
    alarms->sentences[JF_OF_WEAK_STRETCH][0] = '\0';
    if (alarms->has_geometry)
        say(alarms, JF_OF_DECAY, place, "Decay: the B factor has risen by %.1f A^2", state->b_rise);
    else
        say(alarms, JF_OF_DECAY, place, "Decay: the outer spots have faded more than the inner");
}

/* A strong crystal keeps its spots long after it has faded, so a limit on them is taken as the
 * share of the intensity at which the weakest crystal would meet it. */
static double intensity_share(double per_cent_of_spots)
{
    return pow(per_cent_of_spots / 100, 1 / steepest_loss);
}

/* The intensity under which a crystal is leaving. A helical scan may pass one limit, so it takes
 * both where both apply. */
static double least_intensity(const jf_alarms *alarms, const jf_usual *usual)
{
    const double drift = intensity_share(alarms->limits.drift);
    const double half_turn = intensity_share(alarms->limits.half_turn);
    if (alarms->state.decays)
        return fmin(drift * usual->recent, usual->of_plate);
    if (!alarms->knows_angles)
        return drift * thinnest_plate * usual->best;
    if (usual->opposite == 0)
        return fmin(drift * usual->best, plate_margin * usual->of_plate);
    return usual->opposite *
           (drift > 0 && (half_turn == 0 || drift < half_turn) ? drift : half_turn);
}

static bool is_deeper(jf_fall fall, jf_fall other)
{
    return other.share == 0 || fall.share < other.share;
}

static void end_fall(jf_alarms *alarms)
{
    if (is_deeper(alarms->fall, alarms->deepest))
        alarms->deepest = alarms->fall;
    alarms->fall = (jf_fall){0};
    say(alarms, JF_OF_WEAK_STRETCH, alarms->deepest.place,
        "A weaker stretch: the intensity fell to %.0f%%", alarms->deepest.share);
}

/* Until it ends, a weaker stretch cannot be told from the start of a drift. */
static void note_fall(jf_alarms *alarms, int64_t place, const jf_fade *fade, double usual)
{
    const double limit = intensity_share(alarms->limits.half_turn) * usual;
    const double now = jf_fading_under(fade->fading, limit, leeway * limit, fade->b_rise);
    const bool is_under = now < limit;
    if (!is_under && alarms->fall.share == 0)
        return;
    const double wedge = jf_fading_of_wedge(fade->fading, fade->b_rise); /* later, but steadier */
    const jf_fall fall = {100 * (wedge < limit ? wedge : now) / usual, place};
    if (is_under && fall.share > 0 && is_deeper(fall, alarms->fall)) {
        alarms->fall = fall;
        say(alarms, JF_OF_WEAK_STRETCH, place, "The intensity has fallen to %.0f%%", fall.share);
    } else if (!is_under && wedge > limit) {
        end_fall(alarms);
    }
}

void jf_judge_fade(jf_alarms *alarms, int64_t place, const jf_fade *fade)
{
    if (alarms->state.drifts || alarms->verdict != JF_DIFFRACTS || fade->fading->best == 0)
        return;
    const jf_usual past = jf_fading_usual(fade->fading, fade->angle);
    const bool has_opposite = alarms->knows_angles && !alarms->state.decays && past.opposite > 0;
    const double usual = has_opposite ? past.opposite : past.best;
    const double limit = least_intensity(alarms, &past);
    const double now = jf_fading_under(fade->fading, limit, leeway * limit, fade->b_rise);
    alarms->state.drifts = now < limit;
    if (alarms->state.drifts) {
        say(alarms, JF_OF_DRIFT, place,
            "The crystal is leaving the beam: its intensity is down to %.0f%%%s", 100 * now / usual,
            has_opposite ? " of half a turn before" : "");
        alarms->sentences[JF_OF_WEAK_STRETCH][0] = '\0';
    } else if (!alarms->state.decays) {
        note_fall(alarms, place, fade, usual);
    }
}

void jf_judge_movement(jf_alarms *alarms, int64_t place, bool has_jumped, double turn)
{
    jf_watch_state *state = &alarms->state;
    const jf_movement movement = isinf(turn)                  ? JF_CHANGED
                                 : turn > alarms->limits.slip ? JF_SLIPPED
                                 : has_jumped                 ? JF_MOVED
                                                              : JF_STEADY;
    state->slip = isinf(turn) ? 0 : turn;
    if ((int32_t)movement <= state->movement || alarms->limits.slip == 0)
        return;
    state->movement = (int32_t)movement;
    if (movement == JF_CHANGED)
        say(alarms, JF_OF_MOVEMENT, place,
            "Another crystal is in the beam: the lattice has changed");
    else if (movement == JF_SLIPPED)
        say(alarms, JF_OF_MOVEMENT, place, "The crystal has slipped %.1f degrees", turn);
    else
        say(alarms, JF_OF_MOVEMENT, place,
            "The crystal has slipped, or another is in the beam: the pattern has jumped");
}

void jf_note_doubted_turn(jf_alarms *alarms, int64_t place, double turn)
{
    char *sentence = alarms->sentences[JF_OF_DOUBTED_TURN];
    if (alarms->limits.slip == 0 || turn <= alarms->limits.slip)
        sentence[0] = '\0';
    else if (!sentence[0])
        say(alarms, JF_OF_DOUBTED_TURN, place,
            "A wrong rotation axis, or a steady slip from the start, has turned the lattice");
}

void jf_adopt_movement(jf_alarms *alarms, const jf_alarms *other)
{
    if (other->sentences[JF_OF_DOUBTED_TURN][0])
        memcpy(alarms->sentences[JF_OF_DOUBTED_TURN], other->sentences[JF_OF_DOUBTED_TURN],
               sizeof alarms->sentences[0]);
    alarms->state.slip = fmax(alarms->state.slip, other->state.slip);
    if (other->state.movement <= alarms->state.movement)
        return;
    alarms->state.movement = other->state.movement;
    memcpy(alarms->sentences[JF_OF_MOVEMENT], other->sentences[JF_OF_MOVEMENT],
           sizeof alarms->sentences[0]);
}

void jf_judge_overloads(jf_alarms *alarms, int64_t place, jf_wedge_counts wedge)
{
    if (alarms->state.overloads || wedge.overloads < LEAST_OVERLOADS)
        return;
    const double share = 100 * wedge.overloads / fmax(wedge.spots, wedge.overloads);
    alarms->state.overloads = share > alarms->limits.overload;
    if (alarms->state.overloads)
        say(alarms, JF_OF_OVERLOADS, place, "Overloads: %.1f%% of the spots are saturated", share);
}

static void append(char *message, const char *sentence)
{
    const size_t used = strlen(message);
    if (sentence[0])
        snprintf(message + used, JF_TEXT_SIZE - used, "%s%s", used ? ". " : "", sentence);
}

void jf_alarms_read(const jf_alarms *alarms, jf_watch_state *state)
{
    *state = alarms->state;
    for (int topic = 0; topic < JF_TOPICS; topic++) {
        if (topic == JF_OF_LATE_START && !state->message[0])
            append(state->message, alarms->verdict == JF_DIFFRACTS
                                       ? "No alarm"
                                       : "No wedge has had enough spots to judge by");
        append(state->message, alarms->sentences[topic]);
    }
}
