#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyser/frame_ids.h"
#include "base/worker.h"
#include "host/subscriber_table.h"

/* pvAccess searches ever more slowly, and gives up after a refusal, so the search is begun anew. */
static const double retry_seconds = 3;
/* The first update is a whole frame, which a slow link takes long to bring. */
static const double first_update_seconds = 30;
/* Settings that come in a burst, as autosave's do, make one subscription. */
static const double settle_seconds = 0.05, display_seconds = 0.1;

enum { GAP_BITS = 64 };

struct jf_subscriber {
    const jf_stream_calls *streams;
    jf_subscriber_host host;
    pthread_t thread;
    pthread_mutex_t subscribing; /* for `stream`; taken before `lock` */
    jf_stream *stream;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t wake;
    jf_subscriber_values values;
    jf_error cause;   /* of a connection that is down, or of an unreadable update */
    jf_error refusal; /* of the latest write */
    double next_try;
    bool halted, has_news;
    bool awaits_old_frame, has_latest;
    uint64_t gaps;
    jf_frame latest;
    jf_acquisition acquisition;
};

static bool is_wanted(const jf_subscription *asked)
{
    return asked->enable && asked->name[0];
}

static void note_connection(void *context, bool is_up, const char *cause)
{
    jf_subscriber *own = context;
    pthread_mutex_lock(&own->lock);
    /* Up is shown with the first update: a frame that comes before that one would be left out. */
    own->awaits_old_frame = true;
    own->values.connection = JF_CONNECTION_DOWN;
    own->next_try = jf_now() + (is_up ? first_update_seconds : retry_seconds);
    jf_error_set(&own->cause, "%s", is_up ? "its server has sent nothing yet" : cause);
    own->has_news = true;
    pthread_mutex_unlock(&own->lock);
}

/* Only a PV whose first update cannot be read is given up. */
static void note_unreadable(void *context, const char *cause)
{
    jf_subscriber *own = context;
    pthread_mutex_lock(&own->lock);
    const bool is_first = own->awaits_old_frame;
    own->values.counts.unreadable += !is_first;
    jf_error_set(&own->cause, "%s", cause);
    own->has_news = true;
    pthread_mutex_unlock(&own->lock);
    if (is_first)
        note_connection(own, false, cause);
}

/* Bit n of `gaps` is set while the id n before the latest has not come. */
static uint64_t gaps_after(uint64_t gaps, int64_t step)
{
    return step < GAP_BITS ? gaps << step | ((UINT64_C(1) << step) - 2) : ~UINT64_C(1);
}

static void count_frame(jf_subscriber *own, jf_update *update)
{
    jf_subscriber_counts *counts = &own->values.counts;
    jf_frame *frame = &update->frame;
    const int64_t step = own->has_latest ? jf_ids_between(own->latest.id, frame->id) : 1;
    const uint64_t filled = step < 0 && -step < GAP_BITS ? own->gaps & UINT64_C(1) << -step : 0;
    const bool is_first = own->has_latest && jf_ids_start_afresh(&own->latest, frame, filled != 0);
    if (!own->values.asked.group[0] && !is_first && (step > 0 || filled))
        counts->missing = fmax(counts->missing + (double)JF_MAX(step - 1, -1), 0);
    if (is_first || !own->has_latest)
        own->gaps = 0;
    else
        own->gaps = step > 0 ? gaps_after(own->gaps, step) : own->gaps & ~filled;
    if (step > 0 || is_first)
        own->latest = *frame;
    own->has_latest = true;
    own->values.latest_id = frame->id;
    counts->frames++;
    counts->overruns += update->overrun;
}

static double number_in(const jf_update *update, const char *attribute)
{
    return update->read_attribute(update->source, attribute, jf_attribute_from_text);
}

/* A plugin in the detector's IOC knows what an NTNDArray does not say. The first acquisition to
 * come may have begun before the subscription. Word of unseen losses does not come this way, so
 * only the last image confirms the numbers. */
static void read_origin(jf_subscriber *own, jf_update *update)
{
    const double collection = number_in(update, JF_NAME_PREFIX "Collection");
    const double number = number_in(update, JF_NAME_PREFIX "ImageNumber");
    const double planned = number_in(update, JF_NAME_PREFIX "PlannedImages");
    jf_acquisition *acquisition = &own->acquisition;
    update->origin = (jf_origin){0};
    if (!(collection >= 1 && collection <= INT32_MAX && fabs(number) <= INT32_MAX))
        return;
    if (acquisition->serial != (uint64_t)collection)
        *acquisition = (jf_acquisition){(uint64_t)collection, .is_shared = true, JF_BY_ARRIVAL,
                                        .began = acquisition->serial || number == 0 ? jf_now() : 0};
    acquisition->images = planned >= 0 && planned <= INT32_MAX ? (int64_t)planned : 0;
    update->origin = (jf_origin){*acquisition, (int64_t)number,
                                 .doubt = number < 0 ? "the detector's IOC did not know it" : NULL};
}

/* The first update after each connection is the PV's present value: a frame that was analysed
 * here before, went to another IOC of the group, or was taken before anyone listened. */
static void take_update(void *context, const jf_update *received)
{
    jf_subscriber *own = context;
    jf_update update = *received;
    pthread_mutex_lock(&own->lock);
    const bool is_old = own->awaits_old_frame;
    const jf_feed feed = own->values.asked.group[0] ? JF_FEED_SHARE : JF_FEED_WHOLE;
    own->awaits_old_frame = false;
    own->values.connection = JF_CONNECTION_UP;
    own->values.counts.connections += is_old;
    own->values.counts.old += is_old && update.frame.owner;
    if (!is_old && update.frame.owner) {
        count_frame(own, &update);
        read_origin(own, &update);
    }
    own->has_news = true;
    pthread_mutex_unlock(&own->lock);
    if (is_old)
        own->host.feed(own->host.context, feed);
    if (update.frame.owner && is_old)
        own->streams->release(update.frame.owner);
    else if (update.frame.owner)
        own->host.take(own->host.context, &update);
}

/* With `subscribing` held, or no other thread left. */
static void unsubscribe(jf_subscriber *own)
{
    if (own->stream)
        own->streams->close(own->stream);
    own->stream = NULL;
}

/* A server's groups span its PVs, and keep the trigger and block of their first member. So those
 * go into the name that it is given. */
static void write_request(const jf_subscription *asked, char *text, size_t size)
{
    const char *trigger = jf_distributor_triggers[asked->trigger].label;
    char share[3 * JF_TEXT_SIZE] = "", pv[JF_TEXT_SIZE] = "";
    for (size_t i = 0; asked->name[i]; i++)
        pv[i] = isalnum((unsigned char)asked->name[i]) ? asked->name[i] : '_';
    if (asked->group[0])
        snprintf(share, sizeof share, "_[distributor=group:%s_%s_%s_%d;trigger:%s;updates:%d]",
                 asked->group, pv, trigger, asked->block, trigger, asked->block);
    snprintf(text, size, "record[queueSize=%d]field(%s)", asked->queue_size, share);
}

static bool is_due_to_subscribe(const jf_subscriber *own)
{
    return own->values.connection == JF_CONNECTION_DOWN && jf_now() >= own->next_try;
}

static void subscribe_if_due(jf_subscriber *own)
{
    const jf_stream_listener listener = {own, note_connection, take_update, note_unreadable};
    char request[4 * JF_TEXT_SIZE];
    jf_error error;
    pthread_mutex_lock(&own->subscribing);
    pthread_mutex_lock(&own->lock);
    const jf_subscription asked = own->values.asked;
    const bool is_due = is_due_to_subscribe(own);
    if (is_due)
        own->next_try = jf_now() + retry_seconds;
    pthread_mutex_unlock(&own->lock);
    if (is_due) {
        unsubscribe(own);
        write_request(&asked, request, sizeof request);
        own->stream = own->streams->open(asked.name, request, &listener, &error);
        if (!own->stream)
            note_connection(own, false, error.text);
    }
    pthread_mutex_unlock(&own->subscribing);
}

static void *keep_subscribed(void *context)
{
    jf_subscriber *own = context;
    pthread_mutex_lock(&own->lock);
    while (!own->halted) {
        const bool has_news = own->has_news;
        own->has_news = false;
        pthread_mutex_unlock(&own->lock);
        if (has_news)
            own->host.changed(own->host.context);
        if (own->host.is_ready(own->host.context))
            subscribe_if_due(own);
        pthread_mutex_lock(&own->lock);
        if (!own->halted)
            jf_condition_wait(&own->wake, &own->lock, jf_now() + display_seconds);
    }
    pthread_mutex_unlock(&own->lock);
    return NULL;
}

static void free_subscriber(jf_subscriber *own)
{
    pthread_cond_destroy(&own->wake);
    pthread_mutex_destroy(&own->lock);
    pthread_mutex_destroy(&own->subscribing);
    free(own);
}

jf_subscriber *jf_subscriber_create(const jf_stream_calls *streams, const jf_subscriber_host *host,
                                    jf_error *error)
{
    jf_subscriber *own = jf_allocate(1, sizeof *own, error);
    if (!own)
        return NULL;
    own->streams = streams;
    own->host = *host;
    jf_param_defaults(&jf_subscriber_table, &own->values);
    pthread_mutex_init(&own->subscribing, NULL);
    pthread_mutex_init(&own->lock, NULL);
    jf_condition_init(&own->wake);
    if (jf_thread_start(&own->thread, "jfSubscriber", keep_subscribed, own, error))
        return own;
    free_subscriber(own);
    return NULL;
}

void jf_subscriber_destroy(jf_subscriber *subscriber)
{
    if (!subscriber)
        return;
    pthread_mutex_lock(&subscriber->lock);
    subscriber->halted = true;
    pthread_cond_signal(&subscriber->wake);
    pthread_mutex_unlock(&subscriber->lock);
    pthread_join(subscriber->thread, NULL);
    unsubscribe(subscriber);
    free_subscriber(subscriber);
}

/* A group's name stands in the request, whose own punctuation it must not hold. */
static bool check_name(const jf_param *param, jf_value *value, jf_error *error)
{
    const bool is_group = param->offset == offsetof(jf_subscriber_values, asked.group);
    char word[JF_TEXT_SIZE] = "", more = 0;
    if (sscanf(value->text, "%511s %c", word, &more) == 2)
        return jf_fail(error, "%s must be one word", param->name);
    memcpy(value->text, word, sizeof word);
    for (const char *letter = word; is_group && *letter; letter++)
        if (!isalnum((unsigned char)*letter) && !strchr("_-", *letter))
            return jf_fail(error, "PvGroup may hold only letters, digits, _ and -");
    return true;
}

/* With `subscribing` held, which lets it read the settings. */
static void change_setting(jf_subscriber *own, const jf_param *param, const jf_value *value)
{
    if (jf_row_holds(param, &own->values, value))
        return;
    unsubscribe(own);
    own->host.feed(own->host.context, JF_FEED_NONE);
    pthread_mutex_lock(&own->lock);
    jf_param_store(param, &own->values, value);
    own->values.connection = is_wanted(&own->values.asked) ? JF_CONNECTION_DOWN : JF_CONNECTION_OFF;
    own->next_try = jf_now() + settle_seconds;
    own->has_latest = false;
    jf_error_set(&own->cause, "it has not been found");
    pthread_mutex_unlock(&own->lock);
}

/* Returns when the earlier subscription has ended. */
static bool write_row(void *object, const jf_param *param, const jf_value *value, jf_error *error)
{
    jf_subscriber *subscriber = object;
    jf_value checked = *value;
    if (param->role != JF_SETTING && param->role != JF_COMMAND)
        return jf_fail(error, "%s cannot be set", param->name);
    const bool ok = jf_param_check(param, value, error) &&
                    (param->kind != JF_TEXT || check_name(param, &checked, error));
    pthread_mutex_lock(&subscriber->subscribing);
    if (ok && param->role == JF_SETTING)
        change_setting(subscriber, param, &checked);
    pthread_mutex_unlock(&subscriber->subscribing);
    pthread_mutex_lock(&subscriber->lock);
    if (ok && param->role == JF_COMMAND && value->number != 0)
        subscriber->values.counts = (jf_subscriber_counts){0};
    subscriber->refusal = ok ? (jf_error){{0}} : *error;
    pthread_mutex_unlock(&subscriber->lock);
    return ok;
}

static jf_severity describe(const jf_subscriber *own, jf_error *message)
{
    const jf_subscriber_values *values = &own->values;
    const jf_subscription *asked = &values->asked;
    const bool has_lost =
        values->counts.overruns + values->counts.missing + values->counts.unreadable > 0;
    if (own->refusal.text[0])
        *message = own->refusal;
    else if (values->connection == JF_CONNECTION_OFF)
        jf_error_set(message, "Off: %s", asked->enable ? "PvName is empty" : "PvEnable is Disable");
    else if (values->connection == JF_CONNECTION_DOWN)
        jf_error_set(message, "No frames can come from %.200s: %s", asked->name, own->cause.text);
    else if (values->counts.overruns > 0)
        jf_error_set(message, "Frames came faster than the network or this IOC took them, and the "
                              "server left some out");
    else if (values->counts.unreadable > 0)
        jf_error_set(message, "%.0f updates could not be read: %s", values->counts.unreadable,
                     own->cause.text);
    else if (has_lost)
        jf_error_set(message, "%.0f frames never came", values->counts.missing);
    else
        jf_error_set(message, "Taking %s of %s", asked->group[0] ? "a share" : "every frame",
                     asked->name);
    if (own->refusal.text[0] || values->connection == JF_CONNECTION_DOWN)
        return JF_MAJOR;
    return has_lost && values->connection == JF_CONNECTION_UP ? JF_MINOR : JF_NO_ALARM;
}

static jf_severity read_row(void *object, const jf_param *param, jf_value *value)
{
    jf_subscriber *subscriber = object;
    jf_severity severity = JF_NO_ALARM;
    jf_error message;
    *value = (jf_value){0};
    pthread_mutex_lock(&subscriber->lock);
    if (param->flags & JF_CARRIES_STATUS) {
        severity = describe(subscriber, &message);
        memcpy(subscriber->values.message, message.text, sizeof message.text);
    }
    if (param->role != JF_COMMAND)
        jf_param_load(param, &subscriber->values, value);
    pthread_mutex_unlock(&subscriber->lock);
    return param->kind == JF_CHOICE ? param->choices[(int)value->number].severity : severity;
}

jf_served jf_serve_subscriber(jf_subscriber *subscriber)
{
    return (jf_served){&jf_subscriber_table, subscriber, write_row, .read = read_row};
}
