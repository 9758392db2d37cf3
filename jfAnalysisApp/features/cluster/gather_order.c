/* Takes the lanes' results in the order of their frames, and counts them. A frame that follows the
 * last one goes at once. After a gap, it waits until no worker can still bring an earlier one. */
#include <stdlib.h>

#include "analyser/frame_ids.h"
#include "analyser/inside.h"
#include "features/runs/bragg.h"

/* A worker that answers, but whose analysis is stuck, holds the others up for no longer. */
static const double longest_wait = 10;

double jf_own_horizon(const jf_analyser *analyser)
{
    return analyser->first ? analyser->first->arrived : jf_now();
}

/* The analyser's own lane comes last. */
static const jf_worker_link *lane_at(const jf_gather *gather, size_t index)
{
    return index < gather->lane_count ? gather->lanes[index] : &gather->own;
}

static bool is_awaited(const jf_worker_link *lane)
{
    return !lane->is_alias && (lane->is_up || jf_now() < lane->awaited_until);
}

/* Before this time nothing more is to come through a lane that is empty. */
static double horizon_of(const jf_analyser *analyser, const jf_worker_link *lane)
{
    const jf_gather *gather = &analyser->gather;
    if (lane != &gather->own)
        return is_awaited(lane) ? lane->horizon : INFINITY;
    const bool may_get_frames = gather->feed != JF_FEED_NONE || analyser->first;
    return jf_is_gathering(gather) && may_get_frames ? jf_own_horizon(analyser) : INFINITY;
}

double jf_gather_horizon(const jf_analyser *analyser)
{
    const jf_gather *gather = &analyser->gather;
    double horizon = gather->taken_arrival > 0 ? gather->taken_arrival : INFINITY;
    for (size_t i = 0; i <= gather->lane_count; i++) {
        const jf_worker_link *lane = lane_at(gather, i);
        horizon =
            fmin(horizon, lane->first ? lane->first->digest.arrived : horizon_of(analyser, lane));
    }
    return fmin(jf_own_horizon(analyser), fmax(horizon, jf_now() - 2 * longest_wait));
}

static bool comes_before(const jf_digest *one, const jf_digest *other)
{
    return one->time_stamp != other->time_stamp
               ? one->time_stamp < other->time_stamp
               : jf_ids_between(one->scalars.frame_id, other->scalars.frame_id) > 0;
}

static const jf_worker_link *earliest_lane(const jf_gather *gather)
{
    const jf_worker_link *earliest = NULL;
    for (size_t i = 0; i <= gather->lane_count; i++) {
        const jf_worker_link *lane = lane_at(gather, i);
        if (lane->first &&
            (!earliest || comes_before(&lane->first->digest, &earliest->first->digest)))
            earliest = lane;
    }
    return earliest;
}

static bool is_due(const jf_analyser *analyser, const jf_digest *digest)
{
    const jf_gather *gather = &analyser->gather;
    const double awaited = digest->arrived + analyser->setup.settings.gather.wait;
    const jf_frame frame = {.id = digest->scalars.frame_id, .time_stamp = digest->time_stamp};
    /* A run's first frame sets all the others' places, so it is never taken on trust. */
    const bool begins_run =
        jf_run_is_active(analyser->answers.run) && analyser->answers.last_frame == 0;
    if ((!begins_run && jf_stream_leaves_no_gap(gather->stream, &frame)) ||
        jf_now() >= digest->arrived + longest_wait ||
        gather->pending_bytes >= JF_MOST_PENDING_BYTES / 2)
        return true;
    for (size_t i = 0; i <= gather->lane_count; i++)
        if (!lane_at(gather, i)->first && horizon_of(analyser, lane_at(gather, i)) < awaited)
            return false;
    return true;
}

static double next_giving_up(const jf_gather *gather)
{
    double next = INFINITY;
    for (size_t i = 0; i < gather->lane_count; i++)
        if (!gather->lanes[i]->is_up && is_awaited(gather->lanes[i]))
            next = fmin(next, gather->lanes[i]->awaited_until);
    return next;
}

/* The lanes' threads wake the output thread as their horizons move. */
double jf_gather_deadline(const jf_analyser *analyser)
{
    const double giving_up = next_giving_up(&analyser->gather);
    const jf_worker_link *lane = earliest_lane(&analyser->gather);
    if (!lane)
        return giving_up;
    const double arrived = lane->first->digest.arrived;
    const double awaited = arrived + analyser->setup.settings.gather.wait;
    return fmin(giving_up, awaited > jf_now() ? awaited : arrived + longest_wait);
}

static jf_remote_result *take_parcel(jf_gather *gather, jf_worker_link *lane)
{
    jf_remote_result *parcel = lane->first;
    jf_scalars *scalars = &parcel->digest.scalars;
    if (!(lane->first = parcel->next))
        lane->last = NULL;
    gather->pending_bytes -= parcel->bytes;
    /* Workers number their masks apart, and a run only asks whether one has changed. */
    if (scalars->status == JF_FRAME_OK) {
        gather->stream->mask_version += lane->mask_version != scalars->mask_version;
        lane->mask_version = scalars->mask_version;
    }
    return parcel;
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
static void place_gathered(jf_analyser *analyser, const jf_digest *digest, jf_stream_entry entry,
                           jf_result *result, jf_experiment *experiment)
{
    const jf_origin origin = origin_of(&analyser->gather, digest, entry);
    jf_place_rules rules = jf_rules_in_force(analyser);
    jf_frame_place place = {.image_number = JF_UNKNOWN_IMAGE, .sent = digest->arrived};
    *experiment = rules.experiment;
    rules.has_number_attribute |= result->frame.has_place;
    result->frame.origin = &origin;
    if (!entry.is_bygone && origin.image_number >= (origin.doubt ? JF_UNKNOWN_IMAGE : 0))
        place = jf_place_frame(&analyser->gather.collections, &rules, &result->frame, experiment);
    result->frame.origin = NULL;
    place.width = digest->scalars.angle_width;
    place.angle = digest->scalars.angle - place.width / 2;
    jf_result_place(result, &place);
    result->scalars.angle = digest->scalars.angle;
    result->experiment = experiment;
}

/* The gatherer's own rule tells hits from blanks, since it is the run's rule too. */
static void count_parcel(jf_analyser *analyser, const jf_worker_link *lane,
                         const jf_remote_result *parcel)
{
    jf_gather *gather = &analyser->gather;
    jf_result result;
    jf_remote_result_unpack(parcel, &result);
    result.scalars.bragg_spots = result.scalars.vetoed = 0;
    result.scalars.frame_class = JF_CLASS_UNJUDGED;
    jf_classify(&analyser->setup.settings.answers.bragg, &result);
    const jf_stream_entry entry = jf_stream_enter(gather->stream, &result, parcel->digest.arrived);
    jf_experiment experiment;
    place_gathered(analyser, &parcel->digest, entry, &result, &experiment);
    if (entry.is_new)
        jf_record_gathered(analyser, lane, &result);
    result.scalars.mask_version = gather->stream->mask_version;
    jf_answers_count_gathered(analyser, &result);
}

bool jf_gather_count_next(jf_analyser *analyser)
{
    jf_gather *gather = &analyser->gather;
    jf_worker_link *lane = (jf_worker_link *)earliest_lane(gather);
    if (!lane || !is_due(analyser, &lane->first->digest))
        return false;
    jf_remote_result *parcel = take_parcel(gather, lane);
    gather->taken_arrival = parcel->digest.arrived;
    count_parcel(analyser, lane, parcel);
    free(parcel);
    gather->taken_arrival = 0;
    gather->last_count = jf_now();
    gather->folder.has_news = analyser->display_due = true;
    return true;
}

void jf_gather_settle(jf_analyser *analyser)
{
    static const double look_seconds = 0.01;
    pthread_mutex_lock(&analyser->lock);
    const double awaited = jf_now() + analyser->setup.settings.gather.wait;
    while (jf_is_gathering(&analyser->gather) && jf_gather_horizon(analyser) < awaited)
        jf_wait_until(analyser, &analyser->gather.wake, jf_now() + look_seconds);
    pthread_mutex_unlock(&analyser->lock);
}
