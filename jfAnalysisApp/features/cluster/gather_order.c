/* Takes the links' results in the order of their frames, and counts them. A frame that follows the
 * last one goes at once. After a gap, it waits until no worker can still bring an earlier one. */
#include <stdlib.h>

#include "analyser/frame_ids.h"
#include "features/cluster/gather.h"

/* A worker that answers, but whose analysis is stuck, holds the others up for no longer. */
static const double longest_wait = 10;

/* The analyser's own link comes last. */
static const jf_worker_link *link_at(const jf_gather *gather, size_t index)
{
    return index < gather->link_count ? gather->links[index] : &gather->own;
}

static bool is_awaited(const jf_worker_link *link)
{
    return !link->is_alias && (link->is_up || jf_now() < link->awaited_until);
}

/* Before this time nothing more is to come through a link that is empty. */
static double horizon_of(const jf_gather *gather, const jf_worker_link *link)
{
    if (link != &gather->own)
        return is_awaited(link) ? link->horizon : INFINITY;
    const jf_queue_state queue = jf_read_queue(&gather->services);
    const bool may_get_frames = queue.feed != JF_FEED_NONE || queue.has_frames;
    return jf_is_gathering(gather) && may_get_frames ? queue.horizon : INFINITY;
}

double jf_gather_horizon(void *self)
{
    const jf_gather *gather = self;
    double horizon = INFINITY;
    for (size_t i = 0; i <= gather->link_count; i++) {
        const jf_worker_link *link = link_at(gather, i);
        horizon =
            fmin(horizon, link->first ? link->first->digest.arrived : horizon_of(gather, link));
    }
    return fmin(jf_read_queue(&gather->services).horizon,
                fmax(horizon, jf_now() - 2 * longest_wait));
}

static bool comes_before(const jf_digest *one, const jf_digest *other)
{
    return one->time_stamp != other->time_stamp
               ? one->time_stamp < other->time_stamp
               : jf_ids_between(one->scalars.frame_id, other->scalars.frame_id) > 0;
}

static const jf_worker_link *earliest_link(const jf_gather *gather)
{
    const jf_worker_link *earliest = NULL;
    for (size_t i = 0; i <= gather->link_count; i++) {
        const jf_worker_link *link = link_at(gather, i);
        if (link->first &&
            (!earliest || comes_before(&link->first->digest, &earliest->first->digest)))
            earliest = link;
    }
    return earliest;
}

static bool is_due(const jf_gather *gather, const jf_digest *digest)
{
    const double awaited = digest->arrived + jf_gather_settings_of(gather)->wait;
    const jf_frame frame = {.id = digest->scalars.frame_id, .time_stamp = digest->time_stamp};
    /* A run's first frame sets all the others' places, so it is never taken on trust. */
    const bool begins_run = jf_runs_await_first_frame(gather->runs);
    if ((!begins_run && jf_stream_leaves_no_gap(gather->stream, &frame)) ||
        jf_now() >= digest->arrived + longest_wait ||
        gather->pending_bytes >= JF_MOST_PENDING_BYTES / 2)
        return true;
    for (size_t i = 0; i <= gather->link_count; i++)
        if (!link_at(gather, i)->first && horizon_of(gather, link_at(gather, i)) < awaited)
            return false;
    return true;
}

/* The links' threads wake the output thread as their horizons move. */
static double next_deadline(const jf_gather *gather)
{
    double giving_up = INFINITY;
    for (size_t i = 0; i < gather->link_count; i++)
        if (!gather->links[i]->is_up && is_awaited(gather->links[i]))
            giving_up = fmin(giving_up, gather->links[i]->awaited_until);
    const jf_worker_link *link = earliest_link(gather);
    if (!link)
        return giving_up;
    const double arrived = link->first->digest.arrived;
    const double awaited = arrived + jf_gather_settings_of(gather)->wait;
    return fmin(giving_up, awaited > jf_now() ? awaited : arrived + longest_wait);
}

static jf_remote_result *take_remote(jf_gather *gather, jf_worker_link *link)
{
    jf_remote_result *remote = link->first;
    jf_scalars *scalars = &remote->digest.scalars;
    if (!(link->first = remote->next))
        link->last = NULL;
    gather->pending_bytes -= remote->bytes;
    /* Workers number their masks apart, and a run only asks whether one has changed. */
    if (scalars->status == JF_FRAME_OK) {
        gather->stream->mask_version += link->mask_version != scalars->mask_version;
        link->mask_version = scalars->mask_version;
    }
    return remote;
}

/* What the detector's own plugin said of the frame, if it did; or else what the ids say. */
static jf_origin origin_of(jf_gather *gather, const jf_digest *digest, jf_stream_entry entry)
{
    const uint64_t present = gather->collections.present.serial;
    if (!digest->serial)
        return (jf_origin){
            {entry.count, .numbering = JF_BY_IDS}, entry.number, .sent = digest->arrived};
    if (digest->serial != present)
        gather->began = present || digest->scalars.image_number == 0 ? digest->arrived : 0;
    return (jf_origin){
        {digest->serial, .numbering = JF_BY_ARRIVAL,
         .images = JF_MAX(digest->scalars.planned_images, 0), .began = gather->began},
        digest->scalars.image_number,
        digest->scalars.image_number < 0 ? "the detector's IOC did not know it" : NULL,
        .sent = digest->arrived};
}

/* The angle stays the worker's, since that is what the frame was analysed with. */
static void place_gathered(jf_gather *gather, const jf_digest *digest, jf_stream_entry entry,
                           jf_result *result, jf_experiment *experiment)
{
    const jf_origin origin = origin_of(gather, digest, entry);
    jf_place_rules rules = jf_read_place_rules(&gather->services);
    jf_frame_place place = {.image_number = JF_UNKNOWN_IMAGE, .sent = digest->arrived};
    *experiment = rules.experiment;
    rules.has_number_attribute |= result->frame.has_place;
    result->frame.origin = &origin;
    if (!entry.is_before_restart && origin.image_number >= (origin.doubt ? JF_UNKNOWN_IMAGE : 0))
        place = jf_place_frame(&gather->collections, &rules, &result->frame, experiment);
    result->frame.origin = NULL;
    place.width = digest->scalars.angle_width;
    place.angle = digest->scalars.angle - place.width / 2;
    jf_result_place(result, &place);
    result->scalars.angle = digest->scalars.angle;
    result->experiment = experiment;
}

static void count_remote(jf_gather *gather, const jf_worker_link *link,
                         const jf_remote_result *remote)
{
    jf_result result;
    jf_remote_result_unpack(remote, &result);
    result.table = gather->services.table;
    jf_runs_classify(gather->runs, &result);
    const jf_stream_entry entry = jf_stream_enter(gather->stream, &result, remote->digest.arrived);
    jf_experiment experiment;
    place_gathered(gather, &remote->digest, entry, &result, &experiment);
    if (entry.is_new && gather->file.recorder)
        jf_record_gathered(gather, link == &gather->own ? NULL : link->settings, &result);
    result.scalars.mask_version = gather->stream->mask_version;
    jf_runs_count_remote(gather->runs, &result);
}

double jf_gather_count_next(void *self, double now)
{
    jf_gather *gather = self;
    if (gather->is_stopping)
        return INFINITY;
    jf_worker_link *link = (jf_worker_link *)earliest_link(gather);
    if (!link || !is_due(gather, &link->first->digest))
        return next_deadline(gather);
    jf_remote_result *remote = take_remote(gather, link);
    count_remote(gather, link, remote);
    free(remote);
    gather->last_count = now;
    gather->fold.has_news = true;
    jf_ask_for_display(&gather->services);
    return now;
}

void jf_gather_settle(void *self)
{
    jf_gather *gather = self;
    static const double look_seconds = 0.01;
    pthread_mutex_lock(gather->services.lock);
    const double awaited = jf_now() + jf_gather_settings_of(gather)->wait;
    while (jf_is_gathering(gather) && !gather->is_stopping && jf_gather_horizon(gather) < awaited)
        jf_condition_wait(&gather->wake, gather->services.lock, jf_now() + look_seconds);
    pthread_mutex_unlock(gather->services.lock);
}
