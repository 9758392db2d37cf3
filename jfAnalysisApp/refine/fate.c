/* What has become of a crystal whose fit has begun to fail. A jump and a smooth change are both
 * fitted, and the jump is believed only if it explains the spots clearly better. */
#include <string.h>

#include "refine/course.h"

enum { BENDING_ROUNDS = 8, BENDING_SPOTS = 400 };
/* The credit that a jump must gain, and how that grows with the spots after it. */
static const double least_gain = 20, gain_a_spot = 0.3;

static double credit_of(const jf_tally *tally, int64_t first, int64_t end)
{
    return jf_marks_in(tally, (jf_range){first, end}).credit;
}

/* Finds the best frame for a jump to `next`, and returns the credit of the tally's frames then. */
static double weigh_jump(jf_course *course, const jf_sighted *next, int64_t *frame)
{
    const jf_tally *before = &course->tally;
    const jf_range all = before->range;
    jf_tally *after = &course->other_tally;
    jf_fit_begin(&course->trial, &next->guess, all);
    memcpy(course->trial.noise, next->noise, sizeof next->noise);
    jf_tally_make(after, &course->trial, all);
    const int64_t change = jf_find_change(before, after);
    *frame = change < all.end ? JF_MAX(change, jf_first_open(course)) : *frame;
    return credit_of(before, all.first, *frame) +
           fmax(credit_of(after, *frame, all.end), next->marks.credit);
}

/* Lets the crystal move as fast as it must to reach the frames from `drop` on. */
static bool bend(jf_sweep_fit *fit, int64_t drop)
{
    const jf_round round = {drop - jf_frames_in(fit->sample, JF_OVERLAP_DEGREES), BENDING_SPOTS,
                            .freedom = JF_LOOSE};
    fit->imposed.bravais = JF_TRICLINIC;
    jf_fit_widen(fit);
    for (int i = 0; i < BENDING_ROUNDS; i++)
        if (!jf_fit_round(fit, round))
            return false;
    return true;
}

jf_fate jf_find_fate(jf_course *course, int64_t drop)
{
    const jf_range all = course->tally.range, tail = {drop, all.end};
    const jf_guess own = jf_own_guess(course, drop);
    jf_tally *tally = &course->other_tally;
    jf_sweep_fit bent = course->fit;
    jf_sighted next = {.range = tail};
    course->lost = drop;
    jf_fate fate = {.has_jumped = jf_find_crystal(course, &own, tail, &next), .frame = drop};
    const double jumped = fate.has_jumped ? weigh_jump(course, &next, &fate.frame) : 0;
    fate.next = next.guess;
    if (!bend(&bent, drop))
        return fate;
    jf_tally_make(tally, &bent, all);
    const jf_marks marks = jf_marks_in(tally, tail);
    if (fate.has_jumped ? jumped > credit_of(tally, all.first, all.end) + least_gain +
                                       gain_a_spot * marks.members
                        : jf_find_drop(tally, &course->usual, drop) < all.end)
        return fate;
    course->fit = bent, course->tally = *tally, course->usual = marks;
    course->class_due = 0;
    return (jf_fate){.has_bent = true};
}
