/* Feeds the frames' hits to the hit stream, and its lists to the listener. */
#include "analyser/inside.h"
#include "analyser/lists.h"

void jf_analyser_listen_for_hits(jf_analyser *analyser, jf_hit_listener *listener, void *context)
{
    pthread_mutex_lock(&analyser->lock);
    analyser->merging.listener = listener;
    analyser->merging.context = context;
    pthread_mutex_unlock(&analyser->lock);
}

static void wake(void *context)
{
    jf_analyser *analyser = context;
    pthread_mutex_lock(&analyser->lock);
    analyser->merging.has_news = true;
    pthread_cond_signal(&analyser->output_work);
    pthread_mutex_unlock(&analyser->lock);
}

static void pass_on(void *context, const jf_hit_list *list)
{
    jf_analyser *analyser = context;
    pthread_mutex_lock(&analyser->lock);
    const jf_merging merging = analyser->merging;
    pthread_mutex_unlock(&analyser->lock);
    if (merging.listener)
        merging.listener(merging.context, list);
}

static void note_fallback(void *context, const jf_error *warning)
{
    const jf_analyser *analyser = context;
    jf_health_note_fallback(analyser->health, warning->text);
    jf_health_note_failure(analyser->health, warning);
}

bool jf_start_merging(jf_analyser *analyser, jf_error *error)
{
    const jf_event_host host = {analyser, wake, pass_on, note_fallback};
    analyser->merging.stream = jf_event_stream_create(&host, error);
    return analyser->merging.stream != NULL;
}

/* Identities of one mode mean nothing in another, so a change ends the run. */
static void follow_source(jf_analyser *analyser, const jf_config *config)
{
    jf_merging *merging = &analyser->merging;
    const int32_t source = jf_list_families(config) & JF_EVENT_LISTS ? 1 + config->input.mode : 0;
    if (source == merging->source)
        return;
    jf_event_stream_flush(merging->stream);
    pthread_mutex_lock(&analyser->lock);
    merging->source = source;
    merging->was_fed = true;
    pthread_mutex_unlock(&analyser->lock);
}

void jf_merge_hits(jf_analyser *analyser, jf_result *result)
{
    const jf_merging *merging = &analyser->merging;
    const jf_config *config = result->hits.config;
    if (config)
        follow_source(analyser, config);
    else if (result->frame.first && !result->frame.repeat)
        jf_event_stream_flush(merging->stream);
    if (!config || !merging->source)
        return;
    const jf_event_counts counts = jf_event_stream_add(
        merging->stream,
        &(jf_event_feed){&result->frame, &config->events, &config->engine, result->hits.list,
                         config->input.mode == JF_INPUT_EVENTS, result->hits.bad_rows});
    result->scalars.hits =
        (jf_event_scalars){(int32_t)counts.offered, (int32_t)counts.merged, (int32_t)counts.invalid,
                           (int32_t)counts.late, (int32_t)counts.lost};
    if (counts.lost > 0 && !result->message.text[0])
        jf_error_set(&result->message, "its %.0f hits were lost: see HitMessage", counts.lost);
    else if (counts.late > 0 && !result->message.text[0])
        jf_error_set(&result->message,
                     "hits came after their bucket was published (%.0f): raise HitLateness",
                     counts.late);
}

void jf_end_merging(jf_analyser *analyser)
{
    if (!analyser->merging.source)
        return;
    jf_event_stream_flush(analyser->merging.stream);
    jf_event_stream_drain(analyser->merging.stream);
}

void jf_await_hits(jf_analyser *analyser)
{
    jf_merging *merging = &analyser->merging;
    pthread_mutex_lock(&analyser->lock);
    const uint64_t request = merging->asked += merging->was_fed;
    while (merging->settled < request) {
        pthread_cond_signal(&analyser->output_work);
        pthread_cond_wait(&analyser->progress, &analyser->lock);
    }
    pthread_mutex_unlock(&analyser->lock);
}
