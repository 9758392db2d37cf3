#include "refine/course.h"

#include <string.h>

enum {
    BENDING_ROUNDS = 8,
    BENDING_SPOTS = 400,
    OLDER_SPOTS = 200,
    LAST_ROUNDS = 3,
    LAST_SPOTS = 12000,   /* of a round that ends a segment while frames come, */
    FINAL_SPOTS = 100000, /* and when they have ended */
    TAIL_SPOTS = 40,      /* tell what has become of a crystal */
    SETTLING_MEMBERS = 100
};

/* In degrees: how far settling lags, and how long a gap or a doubt may last. */
static const double least_lag = 4, most_lag = 45, least_gap = 5, least_doubt = 2, most_doubt = 20;
/* Spots from so many degrees before a change are gone through again. */
static const double overlap = 2.5;
/* In rocking widths: spots nearer to the latest frame have not ended, unless they are pieces. */
static const double unended = 5;
/* As `freedom` is in jf_round. */
static const double loose = 30;
/* Strays earn less than this each. */
static const double chance_credit = 0.1;
/* Lattices within this share of their axes are one. */
static const double same_crystal = 0.02;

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
    return (jf_round){frame - jf_frames_in(&course->sample, overlap), .older = older, .freedom = 1};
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

/* What has been learnt of the setup goes on to the next crystal. */
static jf_guess own_guess(const jf_course *course, int64_t frame)
{
    jf_guess guess = jf_guess_at(&course->fit, frame);
    guess.is_setup_known = course->has_segment;
    if (course->has_segment)
        memcpy(guess.expected, guess.setup, sizeof guess.setup);
    return guess;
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
    for (int i = 0; i < LAST_ROUNDS - 1; i++) {
        refine(course, round);
        course->class_due = i == 0 ? 0 : course->class_due;
    }
    if (course->has_segment ||
        end - fit->range.first >= jf_frames_in(&course->sample, JF_LEAST_DEGREES) ||
        end == course->sample.frames.end)
        jf_settle_fit(course, end);
    const jf_guess same = own_guess(course, end);
    stop_following(course, end, next ? next : &same);
}

/* The first frame at which the segment may still end. */
static int64_t first_open(const jf_course *course)
{
    return JF_MAX(course->settled, course->fit.range.first + 1);
}

/* Where the frames end whose spots can be judged. */
static int64_t latest_whole(const jf_course *course)
{
    const jf_sample *sample = &course->sample;
    const double degrees = fmin(unended * course->fit.mosaicity, least_gap);
    const int64_t whole = sample->frames.end - (int64_t)(degrees / fabs(sample->given.scan.step));
    return JF_MIN(JF_MAX(JF_MAX(whole, course->needed), course->fit.range.end), sample->frames.end);
}

static double credit_of(const jf_tally *tally, int64_t first, int64_t end)
{
    return jf_marks_in(tally, (jf_range){first, end}).credit;
}

/* Lets the crystal move as fast as it must to reach the frames from `drop` on. */
static bool bend(jf_sweep_fit *fit, int64_t drop)
{
    const jf_round round = {drop - jf_frames_in(fit->sample, overlap), BENDING_SPOTS,
                            .freedom = loose};
    fit->imposed.bravais = JF_TRICLINIC;
    jf_fit_widen(fit);
    for (int i = 0; i < BENDING_ROUNDS; i++)
        if (!jf_fit_round(fit, round))
            return false;
    return true;
}

/* The credit of the first tally's frames if the crystal jumps to `next` at the best frame. */
static double weigh_jump(jf_course *course, const jf_sighted *next, int64_t *jump)
{
    const jf_tally *before = &course->tallies[0];
    jf_tally *after = &course->tallies[2];
    jf_sweep_fit *trial = &course->trial;
    const jf_range all = before->range;
    jf_sighted again;
    if (!jf_try_guess(course, &next->guess, (jf_range){next->range.first, all.end}, &again))
        return 0;
    jf_sweep_fit reaching = *trial;
    jf_fit_begin(&reaching, &again.guess, all);
    memcpy(reaching.noise, trial->noise, sizeof trial->noise);
    jf_tally_make(after, &reaching, all);
    *jump = JF_MAX(jf_find_change(before, after), first_open(course));
    return credit_of(before, all.first, *jump) +
           fmax(credit_of(after, *jump, all.end), again.marks.credit);
}

/* The fit, which the first tally is of, fails from `drop` on. Either the crystal has moved
 * smoothly, or it has jumped, or it has gone. Returns whether that has been decided. */
static bool resolve_doubt(jf_course *course, int64_t drop, bool cannot_wait)
{
    const jf_range all = course->tallies[0].range, tail = {drop, all.end};
    const jf_guess own = own_guess(course, drop);
    jf_sweep_fit bent = course->fit;
    jf_sighted next;
    int64_t jump = all.end;
    course->lost = drop;
    const bool has_next = jf_find_crystal(course, &own, tail, &next);
    const double jumped = has_next ? weigh_jump(course, &next, &jump) : 0;
    if (bend(&bent, drop)) {
        jf_tally_make(&course->tallies[1], &bent, all);
        const jf_marks whole = jf_marks_in(&course->tallies[1], all);
        const jf_marks near = jf_marks_in(&course->tallies[1], tail);
        if (has_next ? whole.credit + 20 + 0.3 * near.members > jumped
                     : jf_find_drop(&course->tallies[1], &course->usual, drop) == all.end) {
            course->fit = bent;
            course->class_due = 0;
            refine(course, round_since(course, drop, OLDER_SPOTS));
            course->usual = near;
            return true;
        }
    }
    if (!has_next && !cannot_wait &&
        tail.end - tail.first < jf_frames_in(&course->sample, least_gap))
        return false;
    end_segment(course, has_next && jump < all.end ? jump : drop, has_next ? &next.guess : NULL);
    return true;
}

/* It waits for enough of the frames after a drop. */
static bool doubt(jf_course *course, int64_t drop)
{
    const jf_tally *tally = &course->tallies[0];
    const int64_t length = tally->range.end - drop;
    const bool cannot_wait = course->needed > drop || tally->range.end < latest_whole(course) ||
                             length >= jf_frames_in(&course->sample, most_doubt);
    const bool has_enough =
        length >= jf_frames_in(&course->sample, least_doubt) &&
        jf_marks_in(tally, (jf_range){drop, tally->range.end}).spots >= TAIL_SPOTS;
    if ((cannot_wait || has_enough) && resolve_doubt(course, drop, cannot_wait))
        return true;
    jf_fit_reach(&course->fit, drop);
    refine(course, round_since(course, drop, 0));
    return false;
}

/* Whether the indexer's lattice has other axes than the fit's. */
static bool is_rival(const jf_guess *found, const jf_guess *own)
{
    const jf_basis a = jf_axes_of_lattice(&found->lattice), b = jf_axes_of_lattice(&own->lattice);
    bool differs = found->lattice.centring != own->lattice.centring;
    for (int i = 0; i < 3; i++)
        differs |= jf_length(jf_subtract(a.v[i], b.v[i])) > same_crystal * jf_length(b.v[i]);
    return differs;
}

/* The indexer's cell and axes are taken until a frame is settled. After that a smaller cell is of
 * no use, and a larger one must show by its spots. */
static bool is_better(const jf_course *course, const jf_sighted *rival, const jf_marks *own)
{
    const jf_lattice lattice = jf_guess_at(&course->fit, rival->range.first).lattice;
    const jf_basis theirs = jf_reduced_axes(&rival->guess.lattice),
                   ours = jf_reduced_axes(&lattice);
    const bool is_multiple = jf_is_multiple(&ours, &theirs, 100 * same_crystal);
    const bool is_part = jf_is_multiple(&theirs, &ours, 100 * same_crystal);
    if (rival->marks.credit > 1.5 * own->credit + 25)
        return true;
    if (course->has_segment)
        return is_multiple && !is_part && rival->marks.members > 1.02 * own->members + 10;
    return (is_multiple || is_part) && rival->marks.members > 0.9 * own->members &&
           (course->segment_count == 0 || is_multiple != is_part);
}

/* Returns whether the indexer's lattice has taken the place of the fit's. */
static bool heed_indexer(jf_course *course)
{
    const jf_sweep_fit *fit = &course->fit;
    const int64_t first = JF_MAX(course->settled, fit->range.first);
    const jf_range range = {
        JF_MAX(JF_MIN(first, fit->range.end - course->sample.span), fit->range.first),
        fit->range.end};
    const jf_guess own = own_guess(course, range.end),
                   found = jf_found_guess(course, course->segment_count > 0 ? &own : NULL);
    jf_sighted rival;
    course->is_found_new = false;
    if (!is_rival(&found, &own) || !jf_try_guess(course, &found, range, &rival))
        return false;
    jf_tally_make(&course->tallies[1], fit, range);
    const jf_marks marks = jf_marks_in(&course->tallies[1], range);
    if (!is_better(course, &rival, &marks))
        return false;
    if (course->has_segment)
        end_segment(course, first, &rival.guess);
    else
        stop_following(course, course->unclaimed, &rival.guess);
    return true;
}

/* A frame needs enough spots after it, and one of them on it or later. */
static void settle(jf_course *course, const jf_tally *tally)
{
    const int64_t end = course->fit.range.end;
    int64_t sure =
        JF_MIN(jf_find_last_members(tally, SETTLING_MEMBERS),
               JF_MIN(course->sample.frames.end - jf_frames_in(&course->sample, least_lag),
                      end - jf_frames_in(&course->sample, least_doubt)));
    sure = JF_MAX(sure, end - jf_frames_in(&course->sample, most_lag));
    jf_settle_fit(course, JF_MAX(sure, JF_MIN(course->needed, end)));
}

/* Carries the fit on to the horizon, and tallies the frames that are still open and a few before.
 */
static void look_ahead(jf_course *course, int64_t horizon)
{
    jf_sweep_fit *fit = &course->fit;
    const int64_t trusted = fit->range.end;
    const int64_t recent = course->settled - jf_frames_in(&course->sample, overlap);
    const int64_t first = JF_MAX(fit->range.first, JF_MIN(recent, trusted - 1));
    jf_fit_reach(fit, horizon);
    jf_tally_make(&course->tallies[0], fit, (jf_range){first, horizon});
    if (course->usual.spots == 0)
        course->usual = jf_marks_in(&course->tallies[0], (jf_range){first, trusted});
}

/* Where the crystal has left the beam, or has faded among strays; else the tally's end. */
static int64_t find_absence(const jf_course *course)
{
    const jf_tally *tally = &course->tallies[0];
    const jf_marks marks = jf_marks_in(tally, tally->range);
    if (marks.spots >= SETTLING_MEMBERS && marks.credit < chance_credit * marks.spots &&
        course->usual.credit < 2 * chance_credit * course->usual.spots)
        return first_open(course);
    return jf_find_gap(tally, &course->usual, first_open(course),
                       (double)jf_frames_in(&course->sample, least_gap));
}

/* The first tally's frames have the crystal. Those from `trusted` on are new to its fit. */
static bool take_on(jf_course *course, int64_t trusted)
{
    const jf_tally *tally = &course->tallies[0];
    const jf_marks marks = jf_marks_in(tally, tally->range);
    const bool is_behind = tally->range.end < latest_whole(course);
    if (marks.members >= SETTLING_MEMBERS)
        course->usual = marks;
    refine(course, round_since(course, trusted, OLDER_SPOTS));
    if (course->is_found_new && heed_indexer(course))
        return true;
    if (course->is_ending && !is_behind)
        end_segment(course,
                    JF_MAX(jf_find_absence_at_end(tally, &course->usual), first_open(course)),
                    NULL);
    else
        settle(course, tally);
    return is_behind;
}

static bool follow(jf_course *course)
{
    const int64_t trusted = course->fit.range.end;
    const int64_t horizon =
        JF_MIN(jf_sample_window(&course->sample, trusted).end, latest_whole(course));
    look_ahead(course, horizon);
    const int64_t drop = jf_find_drop(&course->tallies[0], &course->usual, first_open(course));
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
