/* The output thread: it hands results to the host in order, and throttles the display. */
#include <stdlib.h>

#include "analyser/inside.h"

static const double poll_seconds = 0.002, rest_seconds = 2;

typedef struct publisher {
    jf_analyser *analyser;
    double last_display, last_frame;
    bool board_is_behind; /* an analysed frame is out whose results are not on the board */
} publisher;

void jf_request_display(jf_analyser *analyser)
{
    if (!analyser->display_due)
        pthread_cond_signal(&analyser->output_work);
    analyser->display_due = true;
}

void jf_refresh_board(jf_analyser *analyser)
{
    jf_pipeline_state state;
    jf_pipeline_read_state(analyser->pipeline, &state);
    jf_board_note_recorder(&analyser->board, analyser->recorder
                                                 ? jf_recorder_read(analyser->recorder)
                                                 : (jf_recorder_state){0});
    jf_gather_describe(analyser);
    jf_mode_board_refresh(&analyser->board.modes, jf_pipeline_modes(analyser->pipeline),
                          analyser->merging.stream, &analyser->board.state);
    jf_board_note_health(&analyser->board, analyser->health);
    jf_board_refresh(&analyser->board, &analyser->setup, &state);
}

static double next_display(const publisher *own)
{
    const double rate = own->analyser->setup.settings.display_rate;
    return own->last_display + (rate > 0 ? 1 / rate : 0);
}

static void display(publisher *own)
{
    jf_analyser *analyser = own->analyser;
    const uint64_t finished = analyser->finished;
    own->last_display = jf_now();
    analyser->display_due = false;
    jf_answers_before_display(analyser);
    jf_refresh_board(analyser);
    pthread_mutex_unlock(&analyser->lock);
    if (analyser->host.display)
        analyser->host.display(analyser->host.context);
    pthread_mutex_lock(&analyser->lock);
    analyser->displayed = finished;
    jf_answers_after_display(analyser);
    pthread_cond_broadcast(&analyser->progress);
}

static void deliver_hits(publisher *own)
{
    jf_analyser *analyser = own->analyser;
    jf_merging *merging = &analyser->merging;
    const uint64_t asked = merging->asked;
    const bool is_awaited = merging->settled < asked;
    merging->has_news = false;
    pthread_mutex_unlock(&analyser->lock);
    (is_awaited ? jf_event_stream_drain : jf_event_stream_deliver)(merging->stream);
    pthread_mutex_lock(&analyser->lock);
    analyser->display_due = true;
    if (!is_awaited)
        return;
    display(own);
    merging->settled = asked;
    pthread_cond_broadcast(&analyser->progress);
}

static void remove_first(jf_analyser *analyser)
{
    jf_entry *entry = analyser->first;
    analyser->first = entry->next;
    if (!analyser->first)
        analyser->last = NULL;
    if (analyser->first_to_pass == entry)
        analyser->first_to_pass = entry->next;
    analyser->held_bytes -= jf_idle_bytes(entry);
    if (jf_holds_frame(entry))
        analyser->all_bytes -= jf_held_bytes(&entry->frame);
    analyser->finished++;
    analyser->display_due = true;
    pthread_cond_broadcast(&analyser->progress);
    jf_conditions_release(&entry->conditions);
    free(entry);
}

static void show(jf_analyser *analyser, const jf_result *result)
{
    jf_error cause;
    if (!jf_board_show(&analyser->board, result, &cause))
        jf_health_note_loss(analyser->health, &cause, "Frame %d: its lists cannot be shown",
                            result->frame.id);
}

static jf_result *collect(jf_analyser *analyser, const jf_entry *entry)
{
    pthread_mutex_unlock(&analyser->lock);
    jf_result *result = jf_pipeline_collect(analyser->pipeline);
    result->families = entry->families & ~(unsigned)JF_EVENT_LISTS;
    result->scalars.settings_version = entry->settings_version;
    result->scalars.model_version = entry->experiment.version;
    result->experiment = &entry->experiment;
    result->conditions = &entry->conditions;
    jf_result_place(result, &entry->place);
    pthread_mutex_lock(&analyser->lock);
    return result;
}

/* Without the lock. Returns the time at which the result was ready. */
static double hand_over(jf_analyser *analyser, const jf_entry *entry, jf_result *result)
{
    const jf_host *host = &analyser->host;
    const bool is_held = jf_holds_frame(entry);
    jf_merge_hits(analyser, result);
    jf_answers_judge(&analyser->answers, &entry->ticket, result);
    const double out = jf_now();
    jf_record_result(analyser, result);
    if (is_held && host->pass_on && !entry->is_passed_on)
        host->pass_on(host->context, result);
    if (entry->place.is_last)
        jf_end_merging(analyser);
    if (is_held && host->frame_done)
        host->frame_done(host->context, result);
    jf_answers_paint(analyser, &entry->ticket, result);
    return out;
}

/* Copying the lists is spared while a later frame is sure to take this one's place. */
static void finish_analysis(publisher *own, const jf_entry *entry, const jf_result *result)
{
    jf_analyser *analyser = own->analyser;
    analyser->unfinished--;
    own->board_is_behind = analyser->unfinished > 0 && !analyser->draining &&
                           !analyser->answers.is_urgent && own->last_frame < next_display(own);
    if (!own->board_is_behind && !entry->is_passed_on)
        show(analyser, result);
    jf_pipeline_release(analyser->pipeline);
}

static void publish(publisher *own)
{
    jf_analyser *analyser = own->analyser;
    const jf_entry *entry = analyser->first;
    const bool in_flight = entry->state == JF_IN_FLIGHT;
    jf_result unanalysed, *result = in_flight ? collect(analyser, entry) : NULL;
    jf_begin_passing(analyser);
    if (entry->state == JF_OVERDUE)
        jf_pass_on_oldest(analyser);
    if (!in_flight || entry->is_passed_on)
        jf_describe_unanalysed(analyser, entry, result = &unanalysed);
    pthread_mutex_unlock(&analyser->lock);
    own->last_frame = hand_over(analyser, entry, result);
    pthread_mutex_lock(&analyser->lock);
    jf_end_passing(analyser);
    if (entry->state != JF_TURNED_AWAY)
        jf_board_count(&analyser->board, result, entry->arrived, own->last_frame);
    if (!entry->frame.repeat)
        jf_board_follow_collection(&analyser->board, &result->place);
    jf_answers_count(analyser, &entry->ticket, result, own->last_frame);
    jf_share_result(analyser, &entry->ticket, result, entry->arrived);
    if (in_flight)
        finish_analysis(own, entry, result);
    remove_first(analyser);
}

static void end_collection(jf_analyser *analyser)
{
    const jf_entry *entry = analyser->first;
    pthread_mutex_unlock(&analyser->lock);
    jf_record_end(analyser, &entry->end);
    jf_end_merging(analyser);
    if (entry->ended.done)
        entry->ended.done(entry->ended.context);
    pthread_mutex_lock(&analyser->lock);
    jf_board_end_collection(&analyser->board, &entry->end);
    jf_answers_end_collection(analyser, &entry->ticket, &entry->end);
    remove_first(analyser);
}

static bool source_has_finished(jf_analyser *analyser)
{
    if (!analyser->host.source_finished || analyser->first ||
        analyser->displayed == analyser->finished)
        return false;
    pthread_mutex_unlock(&analyser->lock);
    const bool finished = analyser->host.source_finished(analyser->host.context);
    pthread_mutex_lock(&analyser->lock);
    return finished;
}

static bool first_is_ready(const jf_analyser *analyser)
{
    const jf_entry *first = analyser->first;
    return first && first->state != JF_WAITING && first->state != JF_TAKEN;
}

/* The time-out waits for the frames in the queue, and for the lanes, which call when they move. */
static double run_timeout(const jf_analyser *analyser, double now)
{
    const double deadline = jf_run_deadline(analyser->answers.run);
    const bool awaits_lanes = deadline <= now && jf_gather_horizon(analyser) < deadline;
    return analyser->first || awaits_lanes ? INFINITY : deadline;
}

static void wait_for_work(publisher *own, bool can_display)
{
    jf_analyser *analyser = own->analyser;
    const double now = jf_now();
    const double timeout = fmin(run_timeout(analyser, now), jf_gather_deadline(analyser));
    if (can_display) {
        jf_wait_until(analyser, &analyser->output_work,
                      fmin(next_display(own), now + poll_seconds));
        if (jf_now() >= own->last_frame + poll_seconds && source_has_finished(analyser))
            own->last_display = -INFINITY;
    } else if (analyser->board.meters.window_start == 0) {
        jf_wait_until(analyser, &analyser->output_work, timeout);
    } else if (now < own->last_frame + rest_seconds) {
        jf_wait_until(analyser, &analyser->output_work,
                      fmin(own->last_frame + rest_seconds, timeout));
    } else {
        jf_meters_rest(&analyser->board.meters, &analyser->board.state);
        analyser->display_due = true;
    }
}

void *jf_output_thread(void *argument)
{
    jf_analyser *analyser = argument;
    publisher own = {.analyser = analyser, .last_display = -INFINITY};
    pthread_mutex_lock(&analyser->lock);
    while (!analyser->stopping || analyser->first || analyser->displayed < analyser->finished) {
        jf_answers_check_timeout(analyser);
        own.board_is_behind &= analyser->unfinished > 0;
        const bool can_display = analyser->display_due && !own.board_is_behind;
        const bool drained = analyser->draining && analyser->finished >= analyser->awaited;
        const bool urgent = (drained || analyser->stopping) && !first_is_ready(analyser);
        if (analyser->merging.has_news || analyser->merging.settled < analyser->merging.asked)
            deliver_hits(&own);
        else if (analyser->answers.is_urgent ||
                 (can_display && (urgent || jf_now() >= next_display(&own))))
            display(&own);
        else if (jf_gather_count_next(analyser))
            continue;
        else if (!first_is_ready(analyser))
            wait_for_work(&own, can_display);
        else if (analyser->first->state == JF_ENDING)
            end_collection(analyser);
        else
            publish(&own);
    }
    pthread_mutex_unlock(&analyser->lock);
    return NULL;
}
