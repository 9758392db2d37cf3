/* What the operator sees of collections. analyser/collection.h decides them. */
#include "analyser/feature.h"

typedef struct own_state {
    char message[JF_TEXT_SIZE];
} own_state;

typedef struct collection_tally {
    int32_t collection;
    int64_t images, came, span;
    bool has_ended;
    const char *doubt;
    jf_error problem; /* until ClearStatus or the next collection */
} collection_tally;

typedef struct collections {
    jf_services services;
    collection_tally latest;
    int32_t last_void; /* the last collection that ended with a doubt */
} collections;

static void consume(void *self, void *per_frame, const jf_result *result)
{
    collection_tally *tally = &((collections *)self)->latest;
    const jf_frame_place *place = &result->place;
    (void)per_frame;
    if (result->frame.repeat)
        return;
    if (place->collection > tally->collection)
        *tally = (collection_tally){.collection = place->collection};
    if (place->collection != tally->collection || place->is_further_threshold)
        return;
    tally->images = place->images;
    tally->came++;
    tally->span = JF_MAX(tally->span, place->image_number + 1 - place->first_image);
    tally->doubt = place->doubt ? place->doubt : tally->doubt;
}

static void end_collection(void *self, void *per_frame, const jf_collection_end *end)
{
    collections *own = self;
    collection_tally *tally = &own->latest;
    (void)per_frame;
    tally->has_ended = true;
    tally->span = JF_MAX(tally->span, end->span);
    if (!end->doubt)
        return;
    own->last_void = end->collection;
    tally->doubt = end->doubt;
    jf_error_set(&tally->problem,
                 "The image numbers and angles of collection %d are unknown, since %s",
                 end->collection, end->doubt);
    jf_note_last_error(self, tally->problem.text);
}

static void describe_collection(char *text, const collection_tally *tally)
{
    char planned[40] = "", lost[40] = "";
    if (tally->images > 0)
        snprintf(planned, sizeof planned, " of %lld", (long long)tally->images);
    if (tally->span > tally->came)
        snprintf(lost, sizeof lost, ", %lld did not", (long long)(tally->span - tally->came));
    if (tally->collection == 0)
        snprintf(text, JF_TEXT_SIZE, "No frame has come");
    else
        snprintf(text, JF_TEXT_SIZE, "Collection %d%s: %lld%s images came%s%s%s", tally->collection,
                 tally->has_ended ? " has ended" : "", (long long)tally->came, planned, lost,
                 tally->doubt ? ". Places are unknown, since " : "",
                 tally->doubt ? tally->doubt : "");
}

static void report(void *self, jf_report *report)
{
    const collections *own = self;
    jf_scalars *shown = report->results;
    describe_collection(((own_state *)jf_own_state(self))->message, &own->latest);
    jf_note_problem(&report->problem, JF_PAST_ERROR, own->latest.problem.text);
    if (own->last_void && shown->collection == own->last_void)
        shown->image_number = JF_UNKNOWN_IMAGE, shown->angle = NAN;
}

static void clear_status(void *self)
{
    ((collections *)self)->latest.problem.text[0] = '\0';
}

static const jf_param rows[] = {
    JF_SETTING_ROW(CollectionAttribute, JF_TEXT, collection_attribute,
                   "NDAttribute that names the collection. Empty takes each acquisition as one"),
    JF_RESULT_ROW(Collection, JF_INTEGER, collection, "The frame's acquisition, counted from 1"),
    JF_RESULT_ROW(ImageNumber, JF_INTEGER, image_number, "Its place there, from 0. -1 is unknown"),
    JF_RESULT_ROW(PlannedImages, JF_INTEGER, planned_images,
                  "Images that it is set to take. 0 is unknown"),
    JF_RESULT_ROW(AngleWidth, JF_REAL, angle_width, "Rotation during the frame. 0 is a still",
                  .unit = "deg", .precision = 4),
    JF_OWN_STATE_ROW(CollectionMessage, JF_TEXT, message, "The latest collection in a sentence"),
};

const jf_feature jf_collection_feature = {
    JF_ROWS("Collections", rows),     .state_size = sizeof(own_state),
    .self_size = sizeof(collections), .consume = consume,
    .end_collection = end_collection, .report = report,
    .clear_status = clear_status};
