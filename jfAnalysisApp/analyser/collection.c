#include "analyser/collection.h"

#include "analyser/frame_ids.h"

/* The first id does not come this much too late, so it has come again. */
enum { LEAST_STEP_BACK = 4, PAUSE_RATIO = 10 };
static const double highest_number = 1e15;

/* A frame that a source sends twice in a row has the same id and time stamp. */
static bool is_sent_again(const jf_collections *own, const jf_frame *frame)
{
    return frame->time_stamp != 0 && own->latest.id == frame->id &&
           own->latest.time_stamp == frame->time_stamp;
}

static int64_t number_by_id(const jf_collections *own, const jf_frame *frame)
{
    return own->latest_number + jf_ids_between(own->latest.id, frame->id);
}

static bool ids_start_again(const jf_collections *own, const jf_frame *frame)
{
    const int64_t number = number_by_id(own, frame) + own->present.base;
    return number < 0 || (number == 0 && own->span > LEAST_STEP_BACK) ||
           jf_ids_start_afresh(&own->latest, frame, true);
}

/* A source that has itself been restarted may use a serial again. */
static bool source_starts_again(const jf_collections *own, const jf_frame *frame)
{
    const jf_origin *origin = frame->origin;
    if (!own->present.collection ||
        own->present.serial != (origin ? origin->acquisition.serial : 0))
        return true;
    if (!origin)
        return frame->first || ids_start_again(own, frame);
    return origin->acquisition.numbering != JF_BY_IDS && !origin->doubt &&
           origin->image_number < own->latest_number && frame->time_stamp > own->latest.time_stamp;
}

/* A counter that went back to where it began has lost the frames before this one. */
static int64_t first_number(const jf_collections *own, const jf_frame *frame)
{
    const bool began_as_usual = own->first_id == 0 || own->first_id == 1;
    const bool is_set_back = own->present.collection && !own->present.serial && !frame->first &&
                             frame->id < own->latest.id && frame->id > own->first_id;
    return began_as_usual && is_set_back && frame->id > 1 ? frame->id - own->first_id : 0;
}

static bool scan_changes(const jf_collections *own, const jf_place_rules *rules)
{
    const jf_scan was = own->present.experiment.model.scan, is = rules->experiment.model.scan;
    return was.start != is.start || was.step != is.step ||
           own->scan_restarts != rules->scan_restarts;
}

static void start_scan(jf_collections *own, const jf_place_rules *rules, int64_t first)
{
    own->present.scan_first = first;
    own->scan_restarts = rules->scan_restarts;
    own->scan++;
    own->has_paused = false;
}

static void start_collection(jf_collections *own, const jf_place_rules *rules, int64_t base)
{
    own->present.collection++;
    own->present.base = base;
    own->present.doubt = NULL;
    own->span = 0;
    own->interval = 0;
    start_scan(own, rules, 0);
}

/* Over pvAccess a pause may be a wait for a trigger, or the start of the next sweep. */
static void look_for_pause(jf_collections *own, const jf_frame *frame)
{
    const int64_t step = jf_ids_between(own->latest.id, frame->id);
    const double interval = (frame->time_stamp - own->latest.time_stamp) / (double)JF_MAX(step, 1);
    if (step <= 0 || interval <= 0)
        return;
    const double longer = fmax(interval, own->interval), shorter = fmin(interval, own->interval);
    own->has_paused |= shorter > 0 && longer > fmax(PAUSE_RATIO * shorter, JF_PAUSE_SECONDS);
    own->interval = interval;
}

static bool has_only_ids(const jf_frame *frame)
{
    return !frame->origin || frame->origin->acquisition.numbering == JF_BY_IDS;
}

/* A name outranks the ids, but not a driver's start, which brings its own angle and geometry. With
 * neither, a new scan is the only sign that the user can give. */
static bool starts_collection(const jf_collections *own, const jf_frame *frame, bool is_new_stretch,
                              bool is_new_scan)
{
    if (!frame->has_collection)
        return is_new_stretch || (is_new_scan && !frame->origin);
    return !own->has_name || own->name != frame->collection ||
           (is_new_stretch && !has_only_ids(frame));
}

/* Returns the frame's number in its stretch. */
static int64_t follow(jf_collections *own, const jf_place_rules *rules, jf_frame *frame,
                      double sent)
{
    const jf_origin *origin = frame->origin;
    const bool is_new_stretch = source_starts_again(own, frame);
    const bool is_current = is_new_stretch || sent >= rules->experiment_written;
    const bool is_new_scan = is_current && scan_changes(own, rules);
    const int64_t number = origin           ? origin->image_number
                           : is_new_stretch ? first_number(own, frame)
                                            : number_by_id(own, frame);
    if (is_new_stretch) {
        own->earlier = own->present;
        own->present.serial = origin ? origin->acquisition.serial : 0;
        own->present.base = own->span;
        own->first_id = (int32_t)((uint32_t)frame->id - (uint32_t)number);
    }
    if (starts_collection(own, frame, is_new_stretch, is_new_scan)) {
        start_collection(own, rules, is_new_stretch ? 0 : -number);
        if (frame->has_collection && !is_new_stretch && number > own->latest_number + 1)
            own->present.doubt = "frames were lost just where CollectionAttribute changed";
    } else if (is_new_scan) {
        start_scan(own, rules, number + own->present.base);
    } else if (!origin && !frame->has_collection && rules->feed == JF_FEED_WHOLE) {
        look_for_pause(own, frame);
    }
    if (is_current)
        own->present.experiment = rules->experiment;
    if (frame->has_collection)
        own->has_name = true, own->name = frame->collection;
    frame->first = is_new_stretch;
    return number;
}

/* ADEiger spends an id on each threshold, and none on an image that is lost; and any driver's
 * counter may be written. */
static void follow_id_drift(jf_collections *own, const jf_place_rules *rules, const jf_frame *frame,
                            int64_t number)
{
    const int64_t ids = jf_ids_between(own->latest.id, frame->id);
    const bool has_begun =
        !has_only_ids(frame) && own->scan_first_id == rules->scan_first_id &&
        jf_ids_between(rules->scan_first_id, own->latest.id) + own->id_drift >= 0;
    if (has_begun && !frame->first)
        own->id_drift += number - own->latest_number - ids;
    else if (!has_begun || ids <= 0 || frame->id == rules->scan_first_id)
        own->id_drift = 0;
    else if (frame->origin->threshold > 0 && ids == 2)
        own->id_drift--;
    own->scan_first_id = rules->scan_first_id;
}

static void describe_source(const jf_stretch *stretch, const jf_frame *frame, double sent,
                            jf_frame_place *place)
{
    const jf_origin *origin = frame->origin;
    place->sent = sent;
    place->doubt = origin && origin->doubt ? origin->doubt : stretch->doubt;
    place->numbering = origin ? origin->acquisition.numbering : JF_BY_IDS;
    if (!origin)
        return;
    const jf_acquisition *acquisition = &origin->acquisition;
    place->images_before = acquisition->images_before;
    place->began = acquisition->began;
    place->shared_serial = acquisition->is_shared ? acquisition->serial : 0;
    place->is_last = origin->image_number + 1 == acquisition->first_image + acquisition->images;
    if (stretch->base != 0) /* the collection is not the acquisition */
        return;
    place->first_image = acquisition->first_image;
    place->images = acquisition->images;
}

static void number_by_attribute(const jf_place_rules *rules, const jf_frame *frame,
                                jf_frame_place *place)
{
    const double number = round(frame->place) - rules->first_number;
    const bool is_sound = frame->has_place && number >= 0 && number < highest_number;
    place->numbering = JF_BY_ATTRIBUTE;
    place->image_number = is_sound ? (int64_t)number : JF_UNKNOWN_IMAGE;
    place->doubt = is_sound ? NULL : "RunPlaceAttribute is absent, or below RunFirstId";
}

/* A share of a stream does not show which frame was the first; the gatherer numbers its frames. */
static void choose_number(const jf_place_rules *rules, const jf_frame *frame, int64_t counted,
                          jf_frame_place *place)
{
    const bool is_of_share = !frame->origin && rules->feed == JF_FEED_SHARE;
    if (rules->has_number_attribute)
        number_by_attribute(rules, frame, place);
    else
        place->image_number = place->doubt || is_of_share ? JF_UNKNOWN_IMAGE : counted;
}

/* NaN if it is not known. */
static double steps_into_scan(jf_collections *own, const jf_stretch *stretch,
                              const jf_place_rules *rules, const jf_frame *frame,
                              const jf_frame_place *place)
{
    const bool has_first_id = rules->scan_first_id >= 0;
    if (has_first_id ? frame->origin && frame->origin->doubt && !has_only_ids(frame)
                     : place->image_number == JF_UNKNOWN_IMAGE || own->has_paused)
        return NAN;
    const int64_t frames = rules->scan_frames;
    const int64_t steps = has_first_id
                              ? jf_ids_between(rules->scan_first_id, frame->id) + own->id_drift
                              : place->image_number - stretch->scan_first;
    if (frames == 0)
        return (double)steps;
    const int64_t within = (steps % frames + frames) % frames;
    own->scan += own->scan_round != steps - within && !frame->repeat;
    own->scan_round = steps - within;
    return (double)within;
}

/* A file may be played from any frame on, and round again, unless a setting does the counting. */
static double shot_of(jf_collections *own, const jf_stretch *stretch, const jf_place_rules *rules,
                      const jf_frame *frame, double steps)
{
    const jf_origin *origin = frame->origin;
    if (!origin || !origin->is_recorded || origin->doubt || rules->scan_first_id >= 0 ||
        rules->scan_frames > 0)
        return steps;
    own->scan += stretch->experiment.has_headers_scan && !frame->repeat &&
                 origin->recorded_image < own->recorded_image;
    own->recorded_image = origin->recorded_image;
    return (double)origin->recorded_image;
}

static void find_angle(jf_collections *own, const jf_stretch *stretch, const jf_place_rules *rules,
                       const jf_frame *frame, jf_frame_place *place)
{
    const jf_scan *scan = &stretch->experiment.model.scan;
    const double counted = steps_into_scan(own, stretch, rules, frame, place);
    place->shot = shot_of(own, stretch, rules, frame, counted);
    const double steps = stretch->experiment.has_headers_scan ? place->shot : counted;
    place->scan = own->scan;
    place->width = scan->step;
    place->has_attributes_angle = rules->has_angle_attribute;
    const char *doubt = NULL;
    if (rules->has_angle_attribute) {
        place->angle = frame->has_angle ? frame->angle : NAN;
        doubt = "it has no number in the attribute that AngleAttribute names";
    } else if (stretch->experiment.doubts.scan) {
        place->angle = NAN;
        doubt = "the scan is a file's, and the detector was armed with another";
    } else {
        place->angle = scan->step == 0 ? scan->start : scan->start + steps * scan->step;
        if (own->has_paused)
            doubt = "the frames paused, and a new sweep may have begun: write ScanRestart "
                    "before each, or set ScanFirstId or AngleAttribute";
    }
    if (isnan(place->angle) && !place->doubt)
        place->doubt = doubt;
}

/* It keeps its place, and is analysed with the experiment as it is now. */
static jf_frame_place place_repeat(jf_collections *own, const jf_place_rules *rules,
                                   const jf_frame *frame)
{
    jf_frame_place place = own->latest_place;
    jf_stretch stretch = own->present;
    stretch.experiment = rules->experiment;
    place.is_last = place.is_further_threshold = false;
    place.doubt = place.image_number == JF_UNKNOWN_IMAGE ? place.doubt : NULL;
    if (rules->has_number_attribute)
        number_by_attribute(rules, frame, &place);
    else if (place.image_number != JF_UNKNOWN_IMAGE)
        place.image_number = JF_MAX(place.image_number + jf_ids_between(own->latest.id, frame->id),
                                    JF_UNKNOWN_IMAGE);
    find_angle(own, &stretch, rules, frame, &place);
    return place;
}

static jf_frame_place place_in(jf_collections *own, const jf_stretch *stretch,
                               const jf_place_rules *rules, const jf_frame *frame, int64_t number,
                               double sent)
{
    jf_frame_place place = {.collection = stretch->collection,
                            .lacks_name = rules->has_name_attribute && !frame->has_collection};
    describe_source(stretch, frame, sent, &place);
    choose_number(rules, frame, JF_MAX(number + stretch->base, JF_UNKNOWN_IMAGE), &place);
    find_angle(own, stretch, rules, frame, &place);
    return place;
}

/* A plugin with several threads may let the next acquisition's first frame overtake it. */
static bool is_overtaken(const jf_collections *own, const jf_frame *frame)
{
    const uint64_t serial = frame->origin ? frame->origin->acquisition.serial : 0;
    return serial && serial == own->earlier.serial && serial != own->present.serial &&
           frame->time_stamp <= own->latest.time_stamp;
}

static jf_frame_place place_next(jf_collections *own, const jf_place_rules *rules, jf_frame *frame,
                                 double sent)
{
    const int32_t threshold = frame->origin ? frame->origin->threshold : 0;
    const int64_t number = follow(own, rules, frame, sent);
    follow_id_drift(own, rules, frame, number);
    jf_frame_place place = place_in(own, &own->present, rules, frame, number, sent);
    place.is_further_threshold =
        !frame->first && number == own->latest_number && threshold != own->latest_threshold;
    frame->skip |= place.is_further_threshold;
    frame->last |= place.is_last && place.images != 1;
    place.is_open_ended =
        place.images == 0 && !frame->last && (frame->origin || rules->feed != JF_FEED_NONE);
    own->span = JF_MAX(own->span, number + own->present.base + 1);
    own->latest = *frame;
    own->latest_number = number;
    own->latest_threshold = threshold;
    return own->latest_place = place;
}

jf_frame_place jf_place_frame(jf_collections *collections, const jf_place_rules *rules,
                              jf_frame *frame, jf_experiment *experiment)
{
    const jf_origin *origin = frame->origin;
    const double sent = origin && origin->sent > 0 ? origin->sent : jf_now();
    const jf_stretch *stretch = &collections->present;
    jf_frame_place place;
    frame->repeat |= is_sent_again(collections, frame);
    if (frame->repeat && stretch->collection) {
        *experiment = rules->experiment;
        place = place_repeat(collections, rules, frame);
    } else if (is_overtaken(collections, frame)) {
        *experiment = collections->earlier.experiment;
        place =
            place_in(collections, &collections->earlier, rules, frame, origin->image_number, sent);
    } else {
        place = place_next(collections, rules, frame, sent);
        *experiment = stretch->experiment;
    }
    frame->origin = collections->latest.origin = NULL;
    return place;
}

bool jf_is_new_source(const jf_collections *collections, const jf_frame *frame)
{
    return !frame->repeat && !is_overtaken(collections, frame) &&
           source_starts_again(collections, frame);
}

bool jf_can_count_angles(const jf_collections *collections, const jf_place_rules *rules)
{
    return rules->feed != JF_FEED_SHARE || rules->experiment.model.scan.step == 0 ||
           rules->scan_first_id >= 0 || rules->has_angle_attribute || rules->has_number_attribute ||
           collections->present.serial;
}

bool jf_end_collection(const jf_collections *collections, const jf_acquisition_end *ended,
                       jf_collection_end *end)
{
    const jf_frame_place *latest = &collections->latest_place;
    const bool has_own_numbers = latest->numbering == JF_BY_ATTRIBUTE;
    *end = (jf_collection_end){
        collections->present.collection,
        has_own_numbers ? 0 : JF_MAX(collections->present.base + ended->images, collections->span),
        has_own_numbers ? NULL : ended->doubt};
    return ended->serial == collections->present.serial;
}
