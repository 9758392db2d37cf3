/* The output thread: it hands results to the features and the host, in order. */
#include <stdlib.h>

#include "analyser/inside.h"
#include "base/worker.h"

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
    jf_display_note_entry(analyser);
    pthread_cond_broadcast(&analyser->progress);
    jf_hold_settings(&entry->conditions.settings, NULL);
    free(entry);
}

static jf_result *collect(jf_analyser *analyser, const jf_entry *entry)
{
    pthread_mutex_unlock(&analyser->lock);
    jf_result *result = jf_pipeline_collect(analyser->pipeline);
    result->scalars.settings_version = entry->settings_version;
    result->scalars.model_version = entry->experiment.version;
    jf_describe_entry(analyser, entry, entry->families, result);
    pthread_mutex_lock(&analyser->lock);
    return result;
}

/* With no lock held. */
static void hand_over(jf_analyser *analyser, jf_entry *entry, jf_result *result)
{
    const jf_host *host = &analyser->host;
    pthread_mutex_lock(&analyser->feature_lock);
    JF_FOR_EACH_FEATURE (analyser, each, annotate)
        each->calls->annotate(each->self, jf_per_frame(entry, each), result);
    pthread_mutex_unlock(&analyser->feature_lock);
    result->ready = jf_now();
    if (jf_holds_frame(entry) && host->pass_on && !entry->is_passed_on)
        host->pass_on(host->context, result);
    if (jf_holds_frame(entry) && host->frame_done)
        host->frame_done(host->context, result);
}

/* Called with no lock, and left with `lock` held. A snapshot has all of this or none. */
static void consume(jf_analyser *analyser, jf_entry *entry, const jf_result *result)
{
    const bool is_analysed = entry->state == JF_IN_FLIGHT && !entry->is_passed_on;
    pthread_mutex_lock(&analyser->feature_lock);
    JF_FOR_EACH_FEATURE (analyser, each, consume)
        each->calls->consume(each->self, jf_per_frame(entry, each), result);
    pthread_mutex_lock(&analyser->lock);
    if (entry->state != JF_TURNED_AWAY)
        jf_status_count(&analyser->status, result);
    if (is_analysed && jf_display_wants_frame(analyser, result->ready)) {
        pthread_mutex_unlock(&analyser->lock);
        jf_show_frame(analyser, result);
        pthread_mutex_lock(&analyser->lock);
    }
    pthread_mutex_unlock(&analyser->feature_lock);
}

static void publish(jf_analyser *analyser, jf_entry *entry)
{
    const bool in_flight = entry->state == JF_IN_FLIGHT;
    jf_result unanalysed, *result = in_flight ? collect(analyser, entry) : NULL;
    jf_begin_passing(analyser);
    analyser->display.busy_since = jf_now();
    if (entry->state == JF_OVERDUE)
        jf_pass_on_oldest(analyser);
    if (!in_flight || entry->is_passed_on)
        jf_describe_unanalysed(analyser, entry, result = &unanalysed);
    pthread_mutex_unlock(&analyser->lock);
    hand_over(analyser, entry, result);
    consume(analyser, entry, result);
    jf_end_passing(analyser);
    if (in_flight) {
        analyser->unfinished--;
        jf_pipeline_release(analyser->pipeline);
    }
}

static void end_collection(jf_analyser *analyser, jf_entry *entry)
{
    analyser->display.busy_since = jf_now();
    pthread_mutex_unlock(&analyser->lock);
    pthread_mutex_lock(&analyser->feature_lock);
    JF_FOR_EACH_FEATURE (analyser, each, end_collection)
        each->calls->end_collection(each->self, jf_per_frame(entry, each), &entry->end);
    pthread_mutex_unlock(&analyser->feature_lock);
    if (entry->ended.done)
        entry->ended.done(entry->ended.context);
    pthread_mutex_lock(&analyser->lock);
}

/* Returns when the next is due, or 0 if that is at once. */
static double tick(jf_analyser *analyser)
{
    double next = INFINITY;
    analyser->output_called = false;
    pthread_mutex_unlock(&analyser->lock);
    pthread_mutex_lock(&analyser->feature_lock);
    const double now = jf_now();
    JF_FOR_EACH_FEATURE (analyser, each, tick)
        next = fmin(next, each->calls->tick(each->self, now));
    pthread_mutex_unlock(&analyser->feature_lock);
    pthread_mutex_lock(&analyser->lock);
    return next <= now ? 0 : next;
}

static bool first_is_ready(const jf_analyser *analyser)
{
    const jf_entry *first = analyser->first;
    return first && first->state != JF_WAITING && first->state != JF_TAKEN &&
           !jf_display_holds_output(analyser);
}

void *jf_output_thread(void *argument)
{
    jf_analyser *analyser = argument;
    pthread_mutex_lock(&analyser->lock);
    while (!analyser->stopping || analyser->first) {
        const double next_tick = tick(analyser);
        const double next_display =
            analyser->display.post ? INFINITY : jf_display_when_due(analyser);
        if (next_tick > 0 && first_is_ready(analyser)) {
            (analyser->first->state == JF_ENDING ? end_collection : publish)(analyser,
                                                                             analyser->first);
            remove_first(analyser);
        } else if (!analyser->output_called) {
            jf_condition_wait(&analyser->output_work, &analyser->lock,
                              fmin(next_tick, next_display));
        }
    }
    analyser->has_output_ended = true;
    if (analyser->display.post)
        jf_call_display(analyser);
    else
        jf_display_last(analyser);
    pthread_mutex_unlock(&analyser->lock);
    return NULL;
}
