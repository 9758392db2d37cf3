/* Feeds the frames' events to the event stream, and its lists to the listener. The stream calls
 * the host, so the features' lock is released around it. */
#include <stdatomic.h>
#include <string.h>

#include "analyser/analyser.h"
#include "analyser/feature.h"
#include "features/events/event_stream.h"

typedef struct own_results {
    int32_t offered, combined, invalid, late, lost;
} own_results;

typedef jf_event_state own_state;

typedef struct events {
    jf_services services;
    jf_event_stream *stream; /* the output thread is its owner */
    jf_hit_listener *listener;
    void *context;
    int32_t source; /* 1 + the input mode of the run's events; 0 for none */
    bool was_fed;
    atomic_bool has_news;    /* the stream has lists or a new state */
    uint64_t asked, settled; /* requests to wait for the stream */
    pthread_cond_t has_settled;
    jf_error problem; /* until it is cleared */
} events;

extern const jf_feature jf_event_feature;

static size_t event_count(const jf_result *result)
{
    return result->combined.count;
}

static void fill_event(const jf_result *result, size_t row, double *values)
{
    jf_event_fill_row(&result->combined.hits[row], values);
}

static const jf_list_format event_format = {
    "hits",     jf_event_columns, JF_EVENT_COLUMNS,       event_count,
    fill_event, .address = 10,    .rows_per_array = 4096, .family = JF_EVENT_LISTS};

void jf_analyser_listen_for_hits(jf_analyser *analyser, jf_hit_listener *listener, void *context)
{
    events *own = jf_find_feature(analyser, &jf_event_feature);
    pthread_mutex_lock(own->services.lock);
    own->listener = listener;
    own->context = context;
    pthread_mutex_unlock(own->services.lock);
}

static void wake(void *self)
{
    ((events *)self)->has_news = true;
    jf_ask_for_tick(self);
}

static void pass_on(void *self, const jf_hit_list *list)
{
    const events *own = self;
    pthread_mutex_lock(own->services.lock);
    jf_hit_listener *listener = own->listener;
    void *context = own->context;
    pthread_mutex_unlock(own->services.lock);
    if (listener)
        listener(context, list);
}

static void note_fallback(void *self, const jf_error *warning)
{
    jf_health *health = ((jf_services *)self)->health;
    jf_health_note_fallback(health, warning->text);
    jf_health_note_failure(health, warning);
}

static bool start(void *self, jf_error *error)
{
    events *own = self;
    pthread_cond_init(&own->has_settled, NULL);
    own->stream =
        jf_event_stream_create(&(jf_event_host){own, wake, pass_on, note_fallback}, error);
    return own->stream != NULL;
}

static void destroy(void *self)
{
    events *own = self;
    jf_event_stream_destroy(own->stream);
    pthread_cond_destroy(&own->has_settled);
}

/* Identities of one mode mean nothing in another, so a change ends the run. */
static void follow_source(events *own, const jf_config *config)
{
    const int32_t source = jf_list_families(config) & JF_EVENT_LISTS ? 1 + config->input.mode : 0;
    if (source == own->source)
        return;
    jf_event_stream_flush(own->stream);
    own->source = source;
    own->was_fed = true;
}

static void add_events(events *own, jf_result *result)
{
    const jf_config *config = result->events.config;
    pthread_mutex_unlock(own->services.lock);
    const jf_event_counts counts = jf_event_stream_add(
        own->stream,
        &(jf_event_feed){&result->frame, &config->events, &config->engine, result->events.list,
                         config->input.mode == JF_INPUT_EVENTS, result->events.bad_rows});
    pthread_mutex_lock(own->services.lock);
    *(own_results *)jf_own_results(&jf_event_feature, result) =
        (own_results){(int32_t)counts.offered, (int32_t)counts.combined, (int32_t)counts.invalid,
                      (int32_t)counts.late, (int32_t)counts.lost};
    if (counts.lost > 0 && !result->message.text[0])
        jf_error_set(&result->message, "its %.0f hits were lost: see HitMessage", counts.lost);
    else if (counts.late > 0 && !result->message.text[0])
        jf_error_set(&result->message,
                     "hits came after their bucket was published (%.0f): raise HitLateness",
                     counts.late);
}

static void annotate(void *self, void *per_frame, jf_result *result)
{
    events *own = self;
    const jf_config *config = result->events.config;
    (void)per_frame;
    if (config)
        follow_source(own, config);
    else if (result->frame.first && !result->frame.repeat)
        jf_event_stream_flush(own->stream);
    if (config && own->source)
        add_events(own, result);
}

static void deliver(events *own, bool waits)
{
    pthread_mutex_unlock(own->services.lock);
    jf_event_stream_deliver(own->stream, waits);
    pthread_mutex_lock(own->services.lock);
    jf_ask_for_display(&own->services);
}

/* Publishes the buckets that are still open. */
static void end_collection(void *self, void *per_frame, const jf_collection_end *end)
{
    events *own = self;
    (void)per_frame, (void)end;
    if (!own->source)
        return;
    jf_event_stream_flush(own->stream);
    deliver(own, true);
}

static void consume(void *self, void *per_frame, const jf_result *result)
{
    if (result->place.is_last)
        end_collection(self, per_frame, NULL);
}

static double tick(void *self, double now)
{
    events *own = self;
    const uint64_t asked = own->asked;
    (void)now;
    if (atomic_exchange(&own->has_news, false) || own->settled < asked) {
        deliver(own, own->settled < asked);
        own->settled = asked;
        pthread_cond_broadcast(&own->has_settled);
    }
    return INFINITY;
}

static void drain(void *self)
{
    events *own = self;
    pthread_mutex_lock(own->services.lock);
    const uint64_t request = own->asked += own->was_fed;
    while (own->settled < request) {
        jf_ask_for_tick(self);
        pthread_cond_wait(&own->has_settled, own->services.lock);
    }
    pthread_mutex_unlock(own->services.lock);
    if (request > 0)
        jf_analyser_await_display(own->services.analyser);
}

static bool flush(void *self, const jf_value *value, jf_error *error)
{
    (void)value, (void)error;
    jf_event_stream_flush(((events *)self)->stream);
    drain(self);
    return true;
}

static void report(void *self, jf_report *report)
{
    events *own = self;
    own_state *state = jf_own_state(self);
    const own_state before = *state;
    jf_event_stream_read(own->stream, state);
    if (strcmp(state->message, before.message) != 0 || state->counts.late > before.counts.late ||
        state->counts.lost > before.counts.lost)
        jf_error_set(&own->problem, "%s", state->message);
    jf_note_problem(&report->problem, JF_WARNING, own->problem.text);
}

static void clear_status(void *self)
{
    ((events *)self)->problem.text[0] = '\0';
}

static void reset_counters(void *self)
{
    jf_event_stream_reset_counters(((events *)self)->stream);
}

static const jf_choice overflows[] = {{.label = "Drop"}, {.label = "Wait"}, {0}};

static const jf_param rows[] = {
    JF_SETTING_ROW(HitEnable, JF_CHOICE, config.combines_events,
                   "Merge photons and strip clusters. Event lists always are",
                   .choices = jf_disable_enable),
    JF_SETTING_ROW(HitSelect, JF_CHOICE, config.events.selects,
                   "Keep only hits with a flag of the mask", .choices = jf_disable_enable),
    JF_SETTING_ROW(HitSelectMask, JF_INTEGER, config.events.mask, "Those flag bits. -1 is all 32",
                   .initial = "1", JF_RANGE(INT32_MIN, INT32_MAX)),
    JF_SETTING_ROW(HitWindow, JF_REAL, config.events.window,
                   "A time bucket's length. 0 merges nothing", .initial = "1", JF_RANGE(0, 1e18),
                   .precision = 3),
    JF_SETTING_ROW(HitLateness, JF_REAL, config.events.lateness,
                   "How long a bucket stays open after its end", JF_RANGE(0, 1e18), .precision = 3),
    JF_SETTING_ROW(HitFrameTime, JF_REAL, config.events.frame_time,
                   "The time from one frame to the next", .initial = "1", JF_RANGE(1e-12, 1e15),
                   .precision = 3),
    JF_SETTING_ROW(HitOverflow, JF_CHOICE, config.events.waits,
                   "What hits do when their queue is full", .initial = "Wait",
                   .choices = overflows),
    JF_SETTING_ROW(HitQueueSize, JF_INTEGER, config.events.queue_size,
                   "Hits that may wait for merging", .initial = "2097152",
                   JF_RANGE(1, JF_MAX_HELD_EVENTS)),
    JF_SETTING_ROW(HitMaxOpen, JF_INTEGER, config.events.max_open,
                   "Rows of open buckets. More are published early", .initial = "4194304",
                   JF_RANGE(1, JF_MAX_HELD_EVENTS)),
    JF_COMMAND_ROW(HitFlush, flush, "End the run and publish the open buckets",
                   .flags = JF_AFTER_FRAMES),
    JF_OWN_RESULT_ROW(NumHits, JF_INTEGER, offered, "The frame's hits and bad rows"),
    JF_OWN_RESULT_ROW(NumHitsMerged, JF_INTEGER, combined, "Of those, taken for merging"),
    JF_OWN_RESULT_ROW(NumHitsInvalid, JF_INTEGER, invalid, "Of those, with an impossible value"),
    JF_OWN_RESULT_ROW(NumHitsLate, JF_INTEGER, late, "Of those, for a closed bucket"),
    JF_OWN_RESULT_ROW(NumHitsLost, JF_INTEGER, lost, "Of those, lost to a full queue"),
    JF_OWN_STATE_ROW(HitsOffered, JF_REAL, counts.offered, "Hits received: the next five together"),
    JF_OWN_STATE_ROW(HitsUnselected, JF_REAL, counts.unselected, "Hits left out by HitSelectMask"),
    JF_OWN_STATE_ROW(HitsInvalid, JF_REAL, counts.invalid, "Hits with an impossible value"),
    JF_OWN_STATE_ROW(HitsLate, JF_REAL, counts.late, "Hits that came for a closed bucket"),
    JF_OWN_STATE_ROW(HitsLost, JF_REAL, counts.lost, "Hits lost to a full queue"),
    JF_OWN_STATE_ROW(HitsMerged, JF_REAL, counts.combined, "Hits taken for merging"),
    JF_OWN_STATE_ROW(HitsOpen, JF_REAL, open, "Rows held for open buckets"),
    JF_OWN_STATE_ROW(HitsPublished, JF_REAL, published, "Rows of all published lists"),
    JF_OWN_STATE_ROW(HitEarlyLists, JF_REAL, early_lists, "Lists that HitMaxOpen forced out"),
    JF_OWN_STATE_ROW(HitRuns, JF_REAL, runs, "Runs that have ended"),
    JF_OWN_STATE_ROW(HitMessage, JF_TEXT, message, "Why hits were late or lost"),
};

const jf_feature jf_event_feature = {JF_ROWS("Hit merging", rows),
                                     .lists = {&event_format},
                                     .results_size = sizeof(own_results),
                                     .state_size = sizeof(own_state),
                                     .self_size = sizeof(events),
                                     .start = start,
                                     .destroy = destroy,
                                     .drain = drain,
                                     .annotate = annotate,
                                     .consume = consume,
                                     .end_collection = end_collection,
                                     .tick = tick,
                                     .report = report,
                                     .clear_status = clear_status,
                                     .reset_counters = reset_counters};
