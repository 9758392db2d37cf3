#include "refine/course.h"

enum {
    OLDER_SPOTS = 200,    /* that a round goes through again; */
    LAST_SPOTS = 6000,    /* the same if it ends a segment while frames come, */
    FINAL_SPOTS = 100000, /* and when they have ended */
    TAIL_SPOTS = 40,      /* tell what has become of a crystal */
    SETTLING_MEMBERS = 100
};

/* In degrees: how far settling lags, and how long a gap or a doubt may last. */
static const double least_lag = 4, most_lag = 45, least_gap = 5, least_doubt = 2, most_doubt = 20;
/* In rocking widths: spots nearer to the latest frame have not ended, unless they are pieces. */
static const double unended = 5;
/* Strays earn less than this each. */
static const double chance_credit = 0.1;

void jf_course_init(jf_course *course)
{
    course->fit = (jf_sweep_fit){&course->sample, course->blocks[0], .system = course->system};
    course->trial = (jf_sweep_fit){&course->sample, course->blocks[1], .system = course->system};
}

void jf_course_begin(jf_course *course, const jf_model *given, int64_t first)
{
    jf_sample_begin(&course->sample, given, first);
    course->unclaimed = course->lost = first;
    course->usual = (jf_marks){0};
    course->is_ending = course->last.is_setup_known = false;
}

static jf_round round_since(const jf_course *course, int64_t frame, size_t older)
{
    return (jf_round){frame - jf_frames_in(&course->sample, JF_OVERLAP_DEGREES), .older = older,
                      .freedom = 1};
}

/* A fit has further to go before its first frame is settled. Its class is chosen again whenever it
 * has grown by a third. */
static void refine(jf_course *course, jf_round round)
{
    jf_sweep_fit *fit = &course->fit;
    const int64_t length = fit->range.end - fit->range.first;
    for (int i = 0; i < 2 && !course->has_segment; i++)
        jf_fit_round(fit, round);
    if (!jf_fit_round(fit, round) || length < course->class_due)
        return;
    course->class_due = length + length / 3 + 1;
    jf_choose_class(fit);
    jf_fit_round(fit, round);
}

static void stop_following(jf_course *course, int64_t unclaimed, const jf_guess *next)
{
    course->last = *next;
    course->has_last = true;
    course->is_following = course->has_segment = false;
    course->unclaimed = course->lost = unclaimed;
}

/* `next` is what is likely to be on the frames from `end` on; NULL is the same crystal. */
static void end_segment(jf_course *course, int64_t end, const jf_guess *next)
{
    jf_sweep_fit *fit = &course->fit;
    const jf_round round = round_since(course, JF_MIN(end, fit->range.end) - course->sample.span,
                                       course->is_final ? FINAL_SPOTS : LAST_SPOTS);
    jf_fit_reach(fit, end);
    refine(course, round);
    course->class_due = 0;
    refine(course, round);
    if (course->has_segment || end == course->sample.frames.end ||
        !jf_is_moment(course, fit->range, course->sample.frames))
        jf_settle_fit(course, end);
    const jf_guess same = jf_own_guess(course, end);
    stop_following(course, end, next ? next : &same);
}

/* Where the frames end whose spots can be judged. */
static int64_t latest_whole(const jf_course *course)
{
    const jf_sample *sample = &course->sample;
    const double degrees = fmin(unended * course->fit.mosaicity, least_gap);
    const int64_t whole = sample->frames.end - (int64_t)(degrees / fabs(sample->given.scan.step));
    return JF_MIN(JF_MAX(JF_MAX(whole, course->needed), course->fit.range.end), sample->frames.end);
}

static bool has_other_axes(const jf_guess *found, const jf_guess *own)
{
    const jf_basis a = jf_axes_of_lattice(&found->lattice), b = jf_axes_of_lattice(&own->lattice);
    bool differs = found->lattice.centring != own->lattice.centring;
    for (int i = 0; i < 3; i++)
        differs |= jf_length(jf_subtract(a.v[i], b.v[i])) > JF_SAME_CRYSTAL * jf_length(b.v[i]);
    return differs;
}

/* The indexer's cell and axes are taken until a frame is settled. After that a smaller cell is of
 * no use, and a larger one must show by its spots. */
static bool is_better(const jf_course *course, const jf_sighted *rival, const jf_marks *marks)
{
    const jf_guess own = jf_guess_at(&course->fit, rival->range.first);
    const jf_basis theirs = jf_reduced_axes(&rival->guess.lattice),
                   ours = jf_reduced_axes(&own.lattice);
    const bool is_multiple = jf_is_multiple(&ours, &theirs, 100 * JF_SAME_CRYSTAL);
    const bool is_part = jf_is_multiple(&theirs, &ours, 100 * JF_SAME_CRYSTAL);
    const bool is_same = is_multiple && is_part && !has_other_axes(&rival->guess, &own);
    if (rival->marks.credit > (is_same && !course->has_segment ? 1.1 : 1.5) * marks->credit + 25)
        return true;
    if (course->has_segment)
        return is_multiple && !is_part && rival->marks.members > 1.02 * marks->members + 10;
    return (is_multiple || is_part) && !is_same && rival->marks.members > 0.9 * marks->members;
}

/* Returns whether the indexer's lattice has taken the place of the fit's. */
static bool heed_indexer(jf_course *course)
{
    const jf_sweep_fit *fit = &course->fit;
    const int64_t first = JF_MAX(course->settled, fit->range.first);
    const jf_range range = {
        JF_MAX(JF_MIN(first, fit->range.end - course->sample.span), fit->range.first),
        fit->range.end};
    const jf_guess own = jf_own_guess(course, range.end),
                   found = jf_found_guess(course, course->segment_count > 0 ? &own : NULL);
    jf_sighted rival;
    course->is_found_new = false;
    if ((course->has_segment && !has_other_axes(&found, &own)) ||
        !jf_try_guess(course, &found, range, &rival))
        return false;
    jf_tally_make(&course->other_tally, fit, range);
    const jf_marks marks = jf_marks_in(&course->other_tally, range);
    if (!is_better(course, &rival, &marks))
        return false;
    if (course->has_segment)
        end_segment(course, first, &rival.guess);
    else
        stop_following(course, course->unclaimed, &rival.guess);
    return true;
}

/* A frame needs enough spots after it. */
static void settle(jf_course *course, const jf_tally *tally)
{
    const jf_sample *sample = &course->sample;
    const int64_t end = course->fit.range.end;
    int64_t sure = jf_find_last_members(tally, SETTLING_MEMBERS);
    sure = JF_MIN(sure, sample->frames.end - jf_frames_in(sample, least_lag));
    sure = JF_MIN(sure, end - jf_frames_in(sample, least_doubt));
    sure = JF_MAX(sure, end - jf_frames_in(sample, most_lag));
    jf_settle_fit(course, JF_MAX(sure, JF_MIN(course->needed, end)));
}

/* The tally's frames have the crystal, and those from `trusted` on are new to its fit. Returns
 * whether there is more to do. */
static bool take_on(jf_course *course, int64_t trusted)
{
    const jf_tally *tally = &course->tally;
    const jf_marks marks = jf_marks_in(tally, tally->range);
    const bool is_behind = tally->range.end < latest_whole(course);
    if (marks.members >= SETTLING_MEMBERS)
        course->usual = marks;
    refine(course, round_since(course, trusted, OLDER_SPOTS));
    if (course->is_found_new && heed_indexer(course))
        return true;
    if (course->is_ending && !is_behind)
        end_segment(course,
                    JF_MAX(jf_find_absence_at_end(tally, &course->usual), jf_first_open(course)),
                    NULL);
    else
        settle(course, tally);
    return is_behind;
}

/* Whether there is no use in waiting for more frames after a drop. */
static bool cannot_wait(const jf_course *course, jf_range tail)
{
    return course->needed > tail.first || tail.end < latest_whole(course) ||
           tail.end - tail.first >= jf_frames_in(&course->sample, most_doubt);
}

/* The fit fails from `drop` on. Either the crystal has moved smoothly, or it has jumped, or it has
 * gone; enough frames must have come to tell which. */
static bool doubt(jf_course *course, int64_t drop)
{
    const jf_range tail = {drop, course->tally.range.end};
    const int64_t length = tail.end - tail.first;
    const bool is_urgent = cannot_wait(course, tail);
    if (is_urgent || (length >= jf_frames_in(&course->sample, least_doubt) &&
                      jf_marks_in(&course->tally, tail).spots >= TAIL_SPOTS)) {
        const jf_fate fate = jf_find_fate(course, drop);
        if (fate.has_bent)
            return take_on(course, drop);
        if (fate.has_jumped || is_urgent || length >= jf_frames_in(&course->sample, least_gap)) {
            end_segment(course, fate.frame, fate.has_jumped ? &fate.next : NULL);
            return true;
        }
    }
    jf_fit_reach(&course->fit, drop);
    refine(course, round_since(course, drop, 0));
    jf_settle_fit(course, course->needed);
    return false;
}

/* Carries the fit on to the horizon, and tallies the open frames and a few before them. */
static void look_ahead(jf_course *course, int64_t horizon)
{
    jf_sweep_fit *fit = &course->fit;
    const int64_t trusted = fit->range.end;
    const int64_t recent = course->settled - jf_frames_in(&course->sample, JF_OVERLAP_DEGREES);
    const int64_t first = JF_MAX(fit->range.first, JF_MIN(recent, trusted - 1));
    jf_fit_reach(fit, horizon);
    jf_tally_make(&course->tally, fit, (jf_range){first, horizon});
    if (course->usual.spots == 0)
        course->usual = jf_marks_in(&course->tally, (jf_range){first, trusted});
}

/* Where the crystal has left the beam, or has faded among strays; else the tally's end. */
static int64_t find_absence(const jf_course *course)
{
    const jf_tally *tally = &course->tally;
    const jf_marks marks = jf_marks_in(tally, tally->range);
    if (marks.spots >= SETTLING_MEMBERS && marks.credit < chance_credit * marks.spots &&
        course->usual.credit < 2 * chance_credit * course->usual.spots)
        return jf_first_open(course);
    return jf_find_gap(tally, &course->usual, jf_first_open(course),
                       (double)jf_frames_in(&course->sample, least_gap));
}

static bool follow(jf_course *course)
{
    const int64_t trusted = course->fit.range.end;
    const int64_t horizon =
        JF_MIN(jf_sample_window(&course->sample, trusted).end, latest_whole(course));
    look_ahead(course, horizon);
    const int64_t drop = jf_find_drop(&course->tally, &course->usual, jf_first_open(course));
    const int64_t absence = find_absence(course);
    if (absence < horizon && absence <= drop) {
        end_segment(course, absence, NULL);
        return true;
    }
    return drop < horizon ? doubt(course, drop) : take_on(course, trusted);
}

bool jf_course_step(jf_course *course)
{
    if (course->is_following)
        return follow(course);
    return course->unclaimed < course->sample.frames.end && jf_seek(course);
}
