/* Finds which crystal is on some frames, from the lattices that are known. */
#include <string.h>

#include "refine/course.h"

enum { ROUNDS = 11, TRIAL_ROUNDS = 6, TRIAL_SPOTS = 250, LEAST_MEMBERS = 9, MOST_STEPS_BACK = 8 };

/* In log odds: what a fit to strays does not reach, and how that grows with their number. */
static const double least_evidence = 25, evidence_a_spot = 0.06;

/* A crystal that has slipped keeps some spots on the old lattice. So for some degrees a fit needs
 * this share of the credit that the crystal had, which gives the indexer time to do better. */
static const double least_of_usual = 0.6, wary_degrees = 30;
/* The freedom of a round for a crystal that is not to vary. */
static const double rigid = 0.05;
/* Spots are taken in from the beam outwards, since a wrong index is likelier further out. */
static const double left_out[] = {0.9, 0.9, 0.8, 0.6, 0.3};
/* Lattices within this share of their axes end in the same fit. */
static const double same_guess = 0.002;

static bool is_present(const jf_course *course, const jf_sighted *sighted, jf_range searched)
{
    return sighted->marks.members >= LEAST_MEMBERS &&
           jf_evidence_of(&sighted->marks) >
               least_evidence + evidence_a_spot * sighted->marks.spots &&
           !jf_is_moment(course, sighted->range, searched);
}

/* A long range may have frames with no such crystal, whose chance spots would bend the fit. A
 * detector that is free could make up for indices that are all out by one. */
static bool converge(jf_sweep_fit *fit, const jf_guess *guess, jf_range range)
{
    const bool is_long = jf_sample_window(fit->sample, range.first).end < range.end;
    jf_round round = {range.first, TRIAL_SPOTS, .freedom = is_long ? rigid : JF_LOOSE};
    jf_fit_begin(fit, guess, range);
    fit->holds_setup |= guess->is_setup_known;
    for (int i = 0; i < ROUNDS; i++) {
        round.left_out = i < (int)JF_COUNT(left_out) ? left_out[i] : 0;
        if (!jf_fit_round(fit, round) || (i >= TRIAL_ROUNDS && fit->latest.likelihood < 0))
            return false;
    }
    return true;
}

bool jf_try_guess(jf_course *course, const jf_guess *guess, jf_range range, jf_sighted *sighted)
{
    jf_tally *tally = &course->other_tally;
    if (!converge(&course->trial, guess, range))
        return false;
    jf_tally_make(tally, &course->trial, range);
    sighted->range = jf_find_presence(tally);
    sighted->marks = jf_marks_in(tally, sighted->range);
    sighted->guess = jf_guess_at(&course->trial, sighted->range.first);
    memcpy(sighted->noise, course->trial.noise, sizeof sighted->noise);
    return is_present(course, sighted, range);
}

jf_guess jf_found_guess(const jf_course *course, const jf_guess *own)
{
    jf_guess guess = course->found;
    if (own) {
        guess.lattice = jf_lattice_like(&guess.lattice, &own->lattice);
        memcpy(guess.expected, own->expected, sizeof guess.expected);
    }
    return guess;
}

static bool is_same_guess(const jf_guess *one, const jf_guess *other)
{
    const jf_basis a = jf_reduced_axes(&one->lattice), b = jf_reduced_axes(&other->lattice);
    return jf_same_lattice(&a, &b, same_guess);
}

/* The indexer must do clearly better, since its cell may be a part of the true one for a while. */
bool jf_find_crystal(jf_course *course, const jf_guess *own, jf_range range, jf_sighted *sighted)
{
    if (jf_sample_count(&course->sample, range) < LEAST_MEMBERS)
        return false;
    bool is_there = own && jf_try_guess(course, own, range, sighted);
    if (course->has_found && !(is_there && is_same_guess(own, &course->found))) {
        const jf_guess found = jf_found_guess(course, own);
        jf_sighted other;
        if (jf_try_guess(course, &found, range, &other) &&
            (!is_there || other.marks.credit > 1.25 * sighted->marks.credit))
            *sighted = other, is_there = true;
    }
    const bool is_wary =
        !course->is_ending &&
        course->sample.frames.end < course->lost + jf_frames_in(&course->sample, wary_degrees);
    return is_there &&
           (!is_wary || jf_share_of_usual(&sighted->marks, &course->usual) > least_of_usual);
}

static jf_range window_before(const jf_course *course, int64_t end)
{
    const int64_t first = course->unclaimed;
    const int64_t length = jf_sample_window(&course->sample, first).end - first;
    return (jf_range){JF_MAX(end - length, first), end};
}

/* A crystal that slips fits only some frames as it is, but may have been on the earlier ones. */
static void trace_back(jf_course *course, jf_sighted *sighted)
{
    jf_sighted earlier;
    for (int i = 0; i < MOST_STEPS_BACK && sighted->range.first > course->unclaimed; i++) {
        const jf_range window = window_before(course, sighted->range.first);
        if (!jf_try_guess(course, &sighted->guess, window, &earlier) ||
            jf_share_of_usual(&earlier.marks, &sighted->marks) < least_of_usual)
            return;
        *sighted = earlier;
    }
}

static bool begin_to_follow(jf_course *course, const jf_sighted *sighted)
{
    jf_range range = jf_sample_window(&course->sample, sighted->range.first);
    range.end = JF_MIN(range.end, sighted->range.end);
    if (!converge(&course->fit, &sighted->guess, range))
        return false;
    course->fit.holds_setup = course->sample.holds_geometry;
    course->is_following = true;
    course->usual = (jf_marks){0};
    course->class_due = 0;
    return true;
}

bool jf_seek(jf_course *course)
{
    const int64_t end = course->sample.frames.end;
    const jf_guess *own = course->has_last ? &course->last : NULL;
    const jf_range all = {course->unclaimed, end}, latest = window_before(course, end);
    jf_sighted sighted;
    course->is_found_new = false;
    if (jf_find_crystal(course, own, all, &sighted) ||
        (latest.first - all.first > end - latest.first &&
         jf_find_crystal(course, own, latest, &sighted))) {
        trace_back(course, &sighted);
        if (begin_to_follow(course, &sighted))
            return true;
    }
    course->unclaimed =
        JF_MAX(course->unclaimed, end - jf_frames_in(&course->sample, JF_PATIENCE_DEGREES));
    course->settled = JF_MAX(course->settled, JF_MAX(course->unclaimed, course->needed));
    return false;
}
