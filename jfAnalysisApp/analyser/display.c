/* Decides when the host is shown the readbacks, and shows them: on a thread of its own to a host
 * that posts snapshots, and otherwise on the output thread, as jf_host promises. */
#include "analyser/inside.h"
#include "base/worker.h"

static const double poll_seconds = 0.002, hurried_seconds = 0.002;
/* How long a display waits for the next analysed frame, when the last one was not copied. */
static const double patience_seconds = 0.1;

static double period_of(const jf_analyser *analyser)
{
    const double rate = analyser->setup.settings.display_rate;
    return rate > 0 ? 1 / rate : 0;
}

static bool is_behind(const jf_analyser *analyser)
{
    return analyser->display.skipped_frame && analyser->unfinished > 0;
}

/* Copying its lists is spared only at high rates, while a later frame will take its place. */
bool jf_display_wants_frame(jf_analyser *analyser, double now)
{
    jf_display *own = &analyser->display;
    const bool is_followed = analyser->unfinished > 1 && !jf_may_give_up_frames(analyser);
    const bool is_due = analyser->finished < own->awaited || own->answered < own->asked ||
                        now >= own->last_whole + period_of(analyser);
    own->skipped_frame = is_followed && !is_due && now < own->last_analysed + hurried_seconds;
    own->last_analysed = now;
    return !own->skipped_frame;
}

bool jf_display_holds_output(const jf_analyser *analyser)
{
    return analyser->display.post && period_of(analyser) == 0 &&
           analyser->display.copied < analyser->finished;
}

void jf_display_note_entry(jf_analyser *analyser)
{
    jf_display *own = &analyser->display;
    own->last_entry = jf_now();
    own->busy_since = INFINITY;
    if (own->is_due && own->last_entry >= own->last_whole + period_of(analyser))
        jf_call_display(analyser);
    jf_request_display(analyser);
}

/* Called and left with `lock` held. */
static void display(jf_analyser *analyser)
{
    jf_display *own = &analyser->display;
    const uint64_t finished = analyser->finished, asked = own->asked;
    jf_poster *post = own->post;
    own->is_due = false;
    own->last_call = jf_now();
    if (!is_behind(analyser))
        own->last_whole = own->last_call;
    const double horizon = fmin(own->last_call, own->busy_since);
    pthread_mutex_unlock(&analyser->lock);

    pthread_mutex_lock(&analyser->feature_lock);
    jf_refresh_readbacks(analyser);
    if (post)
        jf_snapshot_take(own->snapshot, analyser, horizon);
    pthread_mutex_unlock(&analyser->feature_lock);

    pthread_mutex_lock(&analyser->lock);
    if (post && own->copied < finished) /* it may have been held, under an earlier DisplayRate */
        jf_call_output(analyser);
    own->copied = finished;
    pthread_mutex_unlock(&analyser->lock);
    if (post)
        post(analyser->host.context, own->snapshot);
    else if (analyser->host.display)
        analyser->host.display(analyser->host.context);

    pthread_mutex_lock(&analyser->lock);
    own->displayed = finished;
    own->answered = JF_MAX(own->answered, asked);
    pthread_cond_broadcast(&analyser->progress);
}

static bool source_has_finished(jf_analyser *analyser, double now)
{
    const jf_display *own = &analyser->display;
    if (!analyser->host.source_finished || analyser->first ||
        own->displayed == analyser->finished || now < own->last_entry + poll_seconds)
        return false;
    pthread_mutex_unlock(&analyser->lock);
    const bool finished = analyser->host.source_finished(analyser->host.context);
    pthread_mutex_lock(&analyser->lock);
    return finished;
}

double jf_display_when_due(jf_analyser *analyser)
{
    const jf_display *own = &analyser->display;
    if (own->answered == own->asked) {
        if (!own->is_due)
            return INFINITY;
        const double now = jf_now();
        const double due =
            period_of(analyser) +
            (is_behind(analyser) ? own->last_call + patience_seconds : own->last_whole);
        if (now < due && !source_has_finished(analyser, now))
            return fmin(due, now + poll_seconds);
    }
    display(analyser);
    return 0;
}

void jf_display_last(jf_analyser *analyser)
{
    jf_display *own = &analyser->display;
    if (own->is_due)
        display(analyser);
    own->answered = UINT64_MAX;
    pthread_cond_broadcast(&analyser->progress);
}

static void *display_thread(void *argument)
{
    jf_analyser *analyser = argument;
    pthread_mutex_lock(&analyser->lock);
    while (!analyser->has_output_ended)
        jf_condition_wait(&analyser->display_work, &analyser->lock, jf_display_when_due(analyser));
    jf_display_last(analyser);
    pthread_mutex_unlock(&analyser->lock);
    return NULL;
}

bool jf_analyser_post_with(jf_analyser *analyser, jf_poster *post, jf_error *error)
{
    jf_display *own = &analyser->display;
    own->snapshot = jf_snapshot_create(analyser->table, error);
    pthread_mutex_lock(&analyser->lock);
    const bool started = own->snapshot && jf_thread_start(&own->thread, "jfDisplay", display_thread,
                                                          analyser, error);
    own->post = started ? post : NULL;
    pthread_mutex_unlock(&analyser->lock);
    if (started)
        jf_analyser_await_display(analyser);
    return started;
}

void jf_analyser_await_display(jf_analyser *analyser)
{
    pthread_mutex_lock(&analyser->lock);
    for (const uint64_t asked = jf_request_display_now(analyser);
         analyser->display.answered < asked;)
        pthread_cond_wait(&analyser->progress, &analyser->lock);
    pthread_mutex_unlock(&analyser->lock);
}

void jf_analyser_drain(jf_analyser *analyser)
{
    pthread_mutex_lock(&analyser->lock);
    const uint64_t taken = analyser->display.awaited = analyser->taken;
    jf_await_entries(analyser, taken);
    const bool is_displayed = analyser->display.displayed >= taken;
    pthread_mutex_unlock(&analyser->lock);
    if (!is_displayed)
        jf_analyser_await_display(analyser);
    JF_FOR_EACH_FEATURE (analyser, each, drain)
        each->calls->drain(each->self);
}
