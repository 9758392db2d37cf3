#include "pipeline/inputs/dense_strips.h"

#include <math.h>

#include "pipeline/pinned.h"

/* The default width, whose saturation codes PSI's detectors do not have. */
enum { TRACKER_BITS = 8 };
/* By which a baseline may be rougher than the calibration's noise. */
static const double most_roughness = 1.5;

bool jf_dense_fits(const jf_frame *frame, const jf_strip_settings *settings,
                   const jf_strip_calibration *calibration, jf_strip_arrangement *arrangement,
                   jf_error *error)
{
    if (!jf_strip_arrange(frame, settings, calibration, arrangement, error))
        return false;
    if (calibration->layout.strips == 0 ||
        jf_strip_layout_fits(&calibration->layout, arrangement->strips, arrangement->modules,
                             error))
        return true;
    const jf_error misfit = *error;
    return arrangement->may_have_counters &&
           jf_fail(error, "%s; if that is MYTHEN3 with several counters, set StripCounters",
                   misfit.text);
}

static double mean_noise(const jf_strip_calibration *calibration)
{
    const jf_strip_constants *constants = calibration->constants.data;
    double sum = 0;
    for (uint32_t i = 0; i < calibration->layout.strips; i++)
        sum += constants[i].noise;
    return sum / calibration->layout.strips;
}

static void warn_of_words(const jf_psi_words *words, jf_psi_tally tally, jf_error *warning)
{
    const jf_strip_calibration *calibration = words->calibration;
    if (tally.lost)
        jf_error_set(warning, "%u strips have no reading, as after a lost packet", tally.lost);
    else if (tally.spread > 0 && calibration->layout.strips &&
             tally.spread > most_roughness * mean_noise(calibration))
        jf_error_set(warning,
                     "GOTTHARD2's baseline varies by %.0f ADU, which is more than its noise, and "
                     "StripFile has no pedestal_g0",
                     tally.spread);
    else if (tally.unmeasured)
        jf_error_set(warning,
                     "%u strips of GOTTHARD2 are in a gain stage that StripFile does not "
                     "calibrate, so their charges are too low",
                     tally.unmeasured);
}

/* 16-bit words in PSI's row are either detector's. PSI's software joins GOTTHARD2's boards only for
 * the 25 µm sensor. */
void jf_dense_recognise(jf_psi_words *words)
{
    jf_strip_arrangement *shape = &words->arrangement;
    if (shape->detector == JF_STRIPS_AUTO && jf_looks_like_gotthard2(words))
        shape->detector = JF_STRIPS_GOTTHARD2, shape->may_have_counters = false;
    else if (shape->detector == JF_STRIPS_AUTO && shape->is_psi_row && words->type == JF_UINT16)
        shape->detector = JF_STRIPS_MYTHEN3;
    if (shape->detector == JF_STRIPS_GOTTHARD2 && shape->is_psi_row && shape->modules == 2 &&
        words->calibration->layout.strips == 0)
        shape->strips = JF_GOTTHARD2_25UM_STRIPS, shape->modules = 1;
}

bool jf_dense_read(jf_psi_words words, jf_buffer *room, jf_strip_event *event,
                   jf_dense_outcome *outcome, jf_error *error)
{
    const jf_strip_arrangement *shape = &words.arrangement;
    const bool is_mythen = shape->detector == JF_STRIPS_MYTHEN3;
    if (shape->may_have_counters)
        jf_error_set(
            &outcome->warning,
            "the row is taken for %u modules, but may hold MYTHEN3's counters: set StripCounters",
            shape->modules);
    if (!is_mythen && shape->detector != JF_STRIPS_GOTTHARD2)
        return true;
    event->bytes = sizeof(int64_t) * shape->strips * shape->modules;
    if (!jf_reserve_pinned(room, event->bytes, error))
        return false;
    const jf_psi_tally tally =
        (is_mythen ? jf_mythen3_read : jf_gotthard2_read)(&words, room->data);
    event->data = room->data;
    event->type = JF_INT64;
    if (!is_mythen || outcome->applied.bits == TRACKER_BITS)
        outcome->applied.bits = is_mythen ? JF_MYTHEN3_BITS : 32;
    outcome->applied.noise = fmax(outcome->applied.noise, tally.spread);
    warn_of_words(&words, tally, &outcome->warning);
    return true;
}
