/* Finds which crystal is on some frames, from the lattices that are known. */
#include <string.h>

#include "refine/course.h"

enum { ROUNDS = 10, TRIAL_ROUNDS = 5, TRIAL_SPOTS = 500, LEAST_MEMBERS = 9, MOST_STEPS_BACK = 8 };

/* In log odds: what a fit to strays does not reach. */
static const double least_evidence = 25;
/* A crystal that has slipped keeps some of its spots on the old lattice. So for some intervals a
 * fit needs this share of the credit that the crystal had, and the indexer has time to do better.
 */
static const double least_of_usual = 0.4, wary_intervals = 6;
/* Frames wait for a lattice for this many intervals. */
static const double patience = 20;
/* As `freedom` is in jf_round. */
static const double rigid = 0.01, loose = 30;
/* Lattices within this share of their axes end in the same fit. */
static const double same_guess = 0.002;

static bool is_present(const jf_marks *marks)
{
    return marks->members >= LEAST_MEMBERS && jf_evidence_of(marks) > least_evidence;
}

/* A long range may have frames with no such crystal, whose chance spots would bend the fit. */
static bool converge(jf_sweep_fit *fit, const jf_guess *guess, jf_range range)
{
    const bool is_long = jf_sample_window(fit->sample, range.first).end < range.end;
    const jf_round round = {range.first, TRIAL_SPOTS, 0, is_long ? rigid : loose};
    jf_fit_begin(fit, guess, range);
    for (int i = 0; i < ROUNDS; i++)
        if (!jf_fit_round(fit, round) || (i >= TRIAL_ROUNDS && fit->latest.likelihood < 0))
            return false;
    return true;
}

bool jf_try_guess(jf_course *course, const jf_guess *guess, jf_range range, jf_sighted *sighted)
{
    jf_tally *tally = &course->tallies[2];
    if (!converge(&course->trial, guess, range))
        return false;
    jf_tally_make(tally, &course->trial, range);
    sighted->range = jf_find_presence(tally);
    sighted->marks = jf_marks_in(tally, sighted->range);
    sighted->guess = jf_guess_at(&course->trial, sighted->range.first);
    return is_present(&sighted->marks);
}

jf_guess jf_found_guess(const jf_course *course)
{
    jf_guess guess = course->found;
    if (course->segment_count == 0)
        return guess;
    const jf_segment *segment = &course->segments[(course->segment_count - 1) % JF_KEPT_SEGMENTS];
    const jf_lattice last = jf_lattice_at(
        &segment->path, segment->path.first + segment->path.spacing * segment->path.knots);
    guess.lattice = jf_lattice_like(&guess.lattice, &last);
    memcpy(guess.expected, course->last.expected, sizeof guess.expected);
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
    if (course->has_found && !(own && is_same_guess(own, &course->found))) {
        const jf_guess found = jf_found_guess(course);
        jf_sighted other;
        if (jf_try_guess(course, &found, range, &other) &&
            (!is_there || other.marks.credit > 1.25 * sighted->marks.credit))
            *sighted = other, is_there = true;
    }
    const bool is_wary =
        !course->is_ending &&
        course->sample.frames.end < course->lost + jf_frames_in(course, wary_intervals);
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
    course->unclaimed = JF_MAX(course->unclaimed, end - jf_frames_in(course, patience));
    course->settled = JF_MAX(course->settled, JF_MAX(course->unclaimed, course->needed));
    return false;
}
