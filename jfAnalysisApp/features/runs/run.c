#include "features/runs/run.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_OVERRUN = 16 };

typedef struct part {
    jf_consumer *consumer;
    void *work;
} part;

struct jf_run {
    jf_run_plan plan;
    int64_t expected; /* 0 if there is no set length */
    jf_run_places places;
    double width; /* degrees, of its frames */
    bool reached_end;
    double quiet_from;
    double held_until; /* 0, or when a full grid that no frame has overrun gives its answer */
    jf_run_end end;
    int64_t repeated, stray;
    jf_frame_tally tally;
    jf_sparse_hits sparse;
    part parts[JF_MOST_CONSUMERS + 1]; /* ends with one that has no consumer */
};

/* The frames so far, if there are any, count as strays. */
static void start_counting(jf_run *run, double width)
{
    run->stray += run->tally.span - run->tally.counts[JF_OUTCOME_MISSING];
    run->tally.span = 0;
    memset(run->tally.counts, 0, sizeof run->tally.counts);
    run->sparse.added = 0;
    run->reached_end = false;
    run->held_until = 0;
    run->width = width;
    for (const part *each = run->parts; each->consumer; each++) {
        each->consumer->changes++, each->consumer->answers++;
        if (each->work && each->consumer->calls->begin)
            each->consumer->calls->begin(each->work, width);
    }
}

jf_run *jf_run_create(const jf_run_plan *plan, jf_consumer *consumers, jf_error *error)
{
    jf_run *run = jf_allocate(1, sizeof *run, error);
    if (!run)
        return NULL;
    run->plan = *plan;
    for (part *next = run->parts; consumers->calls; next++, consumers++) {
        next->consumer = consumers;
        if (!consumers->calls->join(consumers->self, &run->plan, &next->work, error)) {
            jf_run_destroy(run);
            return NULL;
        }
    }
    run->places.shape = run->plan.shape;
    run->expected = run->plan.shape.frames;
    run->quiet_from = plan->shape.armed;
    return run;
}

void jf_run_start(jf_run *run)
{
    for (const part *each = run->parts; each->consumer; each++)
        each->consumer->work = each->work;
    start_counting(run, 0);
}

void jf_run_destroy(jf_run *run)
{
    for (size_t i = 0; run && run->parts[i].consumer; i++)
        free(run->parts[i].work);
    free(run);
}

bool jf_run_is_active(const jf_run *run)
{
    return run && run->end == JF_NOT_ENDED;
}

/* Only a grid's answer rests on its places. */
static jf_error doubt_of(const jf_run *run)
{
    return run->plan.shape.first_scan > 0 ? jf_doubt_of_places(&run->places) : (jf_error){""};
}

static void give_answer(jf_run *run)
{
    const jf_error doubt = doubt_of(run);
    for (const part *each = run->parts; each->consumer; each++)
        if (each->work && each->consumer->calls->end) {
            each->consumer->changes++, each->consumer->answers++;
            each->consumer->calls->end(each->work, !jf_run_is_active(run), doubt.text);
        }
}

void jf_run_end_by(jf_run *run, jf_run_end cause)
{
    if (!jf_run_is_active(run))
        return;
    run->end = cause == JF_END_TIMED_OUT && run->reached_end ? JF_END_LAST_FRAME : cause;
    give_answer(run);
}

static void enter(jf_run *run, int64_t place, const jf_result *result, double now)
{
    const jf_frame_outcome outcome = jf_outcome_of(result);
    if (!jf_tally_covers(&run->tally, place) || (run->expected > 0 && place >= run->expected)) {
        run->stray++;
        return;
    }
    run->repeated += jf_tally_outcome(&run->tally, place) != JF_OUTCOME_MISSING;
    if (!jf_tally_enter(&run->tally, place, outcome))
        return;
    const int64_t *counts = run->tally.counts;
    if (outcome == JF_OUTCOME_HIT)
        jf_note_hit(&run->sparse, place, counts[JF_OUTCOME_HIT] + counts[JF_OUTCOME_BLANK] - 1,
                    result);
    run->quiet_from = fmax(run->quiet_from, now);
    for (const part *each = run->parts; each->consumer; each++)
        if (each->work) {
            each->consumer->changes++;
            each->consumer->calls->add(each->work, place, outcome, result);
        }
}

static void take_back_ice(jf_run *run, const jf_ice *known)
{
    for (int64_t i = 0; i < JF_MIN(run->sparse.added, JF_KEPT_HITS); i++) {
        jf_sparse_hit *hit = &run->sparse.hits[i];
        if (!jf_tally_covers(&run->tally, hit->place) ||
            !jf_proves_ice(hit, &run->plan.rule, known))
            continue;
        jf_tally_replace(&run->tally, hit->place, JF_OUTCOME_BLANK);
        for (const part *each = run->parts; each->consumer; each++)
            if (each->work && each->consumer->take_back) {
                each->consumer->changes++;
                each->consumer->take_back(each->work, hit);
            }
        hit->count = 0;
    }
}

/* A frame just past the end tells that the last was lost. One far past it tells nothing. */
static bool is_at_the_end(const jf_run *run, int64_t place)
{
    return run->expected > 0 && run->tally.span > 0 && place >= run->expected - 1 &&
           place < run->expected + MOST_OVERRUN;
}

/* Returns whether that gave an answer. */
static bool look_for_end(jf_run *run, bool is_at_end)
{
    const double time_to_overrun = jf_time_to_overrun(&run->places);
    const jf_frame_tally *tally = &run->tally;
    const bool is_first_at_end = is_at_end && !run->reached_end;
    run->reached_end |= is_at_end;
    const bool is_full =
        tally->span - tally->counts[JF_OUTCOME_MISSING] == run->expected && run->expected > 0;
    if (is_full && time_to_overrun > 0) {
        run->held_until = run->quiet_from + time_to_overrun;
        return false;
    }
    if (is_full)
        jf_run_end_by(run, JF_END_LAST_FRAME);
    else if (is_first_at_end)
        give_answer(run);
    return is_first_at_end || !jf_run_is_active(run);
}

/* `places` are the run's, or a copy of them. */
static int64_t locate(const jf_run *run, jf_run_places *places, const jf_result *result,
                      bool *starts_again)
{
    const jf_frame_place *place = &result->place;
    const bool is_other_sweep = run->plan.has_one_width &&
                                !jf_is_like_width(place->width, run->width) &&
                                !result->frame.repeat;
    if (is_other_sweep)
        *places = (jf_run_places){.shape = places->shape};
    const int64_t found = jf_place_in_run(places, &result->frame, place, starts_again);
    *starts_again |= is_other_sweep;
    return found;
}

static int64_t find_place(jf_run *run, const jf_result *result)
{
    bool starts_again;
    const int64_t found = locate(run, &run->places, result, &starts_again);
    if (starts_again)
        start_counting(run, result->place.width);
    return found;
}

static bool is_ignored(const jf_run *run, const jf_result *result)
{
    return result->place.is_further_threshold ||
           (result->place.sent < run->places.shape.armed && !result->frame.repeat);
}

jf_prospect jf_run_foresee(const jf_run *run, const jf_result *result)
{
    if (!jf_run_is_active(run) || is_ignored(run, result) || result->frame.repeat)
        return JF_NOT_OF_RUN;
    jf_run_places places = run->places;
    bool starts_again;
    locate(run, &places, result, &starts_again);
    return starts_again ? JF_STARTS_AGAIN : JF_GOES_ON;
}

static bool take_answer_back(jf_run *run, const jf_result *result)
{
    if (result->frame.repeat || !jf_overruns_grid(&run->places, &result->place))
        return false;
    run->stray++;
    give_answer(run);
    return true;
}

bool jf_run_count(jf_run *run, const jf_result *result, double now)
{
    if (is_ignored(run, result))
        return false;
    const bool ends_hold = jf_run_is_active(run) && run->held_until > 0 &&
                           result->place.collection > run->places.latest.collection;
    if (ends_hold)
        jf_run_end_by(run, JF_END_LAST_FRAME);
    if (!jf_run_is_active(run))
        return take_answer_back(run, result) || ends_hold;
    if (result->ice.is_news)
        take_back_ice(run, &result->ice);
    const int64_t place = find_place(run, result);
    if (result->frame.repeat &&
        (place < 0 || jf_tally_outcome(&run->tally, place) != JF_OUTCOME_DROPPED)) {
        run->repeated++;
        return false;
    }
    enter(run, place, result, now);
    return look_for_end(run, is_at_the_end(run, place));
}

bool jf_run_end_collection(jf_run *run, const jf_collection_end *end, double now)
{
    if (!jf_run_is_active(run))
        return false;
    jf_end_collection_in_run(&run->places, end);
    if (run->places.span <= run->tally.span && run->held_until == 0)
        return false;
    jf_tally_extend(&run->tally, run->places.span);
    run->quiet_from = fmax(run->quiet_from, now);
    return look_for_end(run, run->places.span == run->expected);
}

double jf_run_deadline(const jf_run *run)
{
    if (!jf_run_is_active(run))
        return INFINITY;
    if (run->held_until > 0)
        return run->held_until;
    if (run->reached_end)
        return run->quiet_from + run->plan.settings.late_timeout;
    return run->plan.settings.timeout > 0 ? run->quiet_from + run->plan.settings.timeout : INFINITY;
}

static jf_run_phase phase_of(const jf_run_state *state, bool has_begun)
{
    if (state->active)
        return has_begun ? JF_RUN_RUNNING : JF_RUN_ARMED;
    return has_begun && state->missing + state->dropped + state->refused == 0 ? JF_RUN_COMPLETE
                                                                              : JF_RUN_INCOMPLETE;
}

void jf_run_read_state(const jf_run *run, jf_run_state *state)
{
    if (!run) {
        *state = (jf_run_state){.message = "No run has been armed"};
        return;
    }
    const int64_t *counts = run->tally.counts, span = run->tally.span;
    const bool active = jf_run_is_active(run);
    const int64_t unreached = active && !run->reached_end ? 0 : JF_MAX(run->expected - span, 0);
    *state = (jf_run_state){.active = active,
                            .end = (int32_t)run->end,
                            .expected = (double)run->expected,
                            .analysed = (double)(counts[JF_OUTCOME_HIT] + counts[JF_OUTCOME_BLANK]),
                            .hits = (double)counts[JF_OUTCOME_HIT],
                            .blank = (double)counts[JF_OUTCOME_BLANK],
                            .dropped = (double)counts[JF_OUTCOME_DROPPED],
                            .refused = (double)counts[JF_OUTCOME_REFUSED],
                            .missing = (double)(counts[JF_OUTCOME_MISSING] + unreached),
                            .repeated = (double)run->repeated,
                            .stray = (double)run->stray};
    const jf_error doubt = active ? (jf_error){""} : doubt_of(run);
    state->phase = (int32_t)(doubt.text[0] ? JF_RUN_INCOMPLETE : phase_of(state, span > 0));
    jf_describe_run(state, run->plan.place_attribute, doubt.text);
}
