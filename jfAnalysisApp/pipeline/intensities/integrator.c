#include "pipeline/intensities/integrator.h"

#include <stdlib.h>

#include "base/worker.h"
#include "pipeline/engine.h"
#include "pipeline/intensities/delay_line.h"

enum {
    LEAST_KEPT = 8, /* fewer would be integrated before there is a model to speak of */
    MOST_KEPT = 4096,
    MOST_AHEAD = 4 /* frames that are not hurried need no more room than keeps the thread busy */
};
/* Of the room for frames, the share that may wait for their model. The rest is for those that come
 * while the thread is busy. */
static const double waiting_share = 0.6;

struct jf_integrator {
    jf_integrator_plan plan;
    jf_harvest harvest;
    atomic_bool is_dropped;

    /* The caller's. */
    bool has_frames, turns; /* as its first frame that was analysed does */
    int64_t last_place;
    jf_kept_frame *staged;
    const jf_result *staged_for;
    int device;

    /* These are made for the first frame of a rotation. */
    jf_delay_line line; /* the thread's */
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t changed;
    jf_frame_list queued, spare;
    size_t made, room;
    double frame_bytes;
    bool has_ended;
};

jf_integrator *jf_integrator_create(const jf_integrator_plan *plan, jf_error *error)
{
    jf_integrator *own = jf_allocate(1, sizeof *own, error);
    if (!own)
        return NULL;
    own->plan = *plan;
    own->last_place = INT64_MIN;
    jf_harvest_open(&own->harvest, &own->plan);
    pthread_mutex_init(&own->lock, NULL);
    pthread_cond_init(&own->changed, NULL);
    return own;
}

static void announce_and_unlock(jf_integrator *own)
{
    pthread_cond_broadcast(&own->changed);
    pthread_mutex_unlock(&own->lock);
}

static size_t most_waiting(const jf_integrator *own)
{
    return (size_t)(waiting_share * (double)own->room);
}

/* Takes back the frames that are done with. False after the last; true with no frame if the room
 * has shrunk under those that wait. */
static bool await_work(jf_integrator *own, jf_kept_frame **frame, size_t *most)
{
    pthread_mutex_lock(&own->lock);
    if (!own->queued.first && jf_is_at_work(&own->line)) {
        pthread_mutex_unlock(&own->lock);
        jf_rest_delay_line(&own->line);
        pthread_mutex_lock(&own->lock);
    }
    jf_move_frames(&own->line.spent, &own->spare, own->line.spent.count);
    pthread_cond_broadcast(&own->changed);
    while (!own->queued.first && !own->has_ended && own->line.waiting.count <= most_waiting(own))
        pthread_cond_wait(&own->changed, &own->lock);
    const bool goes_on = !own->has_ended || (own->queued.first && !atomic_load(&own->is_dropped));
    *frame = goes_on ? jf_take_first_frame(&own->queued) : NULL;
    *most = most_waiting(own);
    announce_and_unlock(own);
    return goes_on;
}

/* The frames' memory goes as soon as the run is done with it. */
static void *integrate_frames(void *argument)
{
    jf_integrator *own = argument;
    jf_kept_frame *frame;
    for (size_t most; await_work(own, &frame, &most); jf_make_room(&own->line, most))
        if (frame)
            jf_delay_frame(&own->line, frame);
    if (atomic_load(&own->is_dropped))
        jf_rest_delay_line(&own->line);
    else
        jf_drain_delay_line(&own->line);
    jf_note_complete(&own->harvest);
    jf_free_frames(&own->line.spent, own->line.work.blocks.measurer);
    jf_free_frames(&own->spare, own->line.work.blocks.measurer);
    return NULL;
}

/* What was made stays for the next try. */
static bool start_thread(jf_integrator *own, int device, jf_error *error)
{
    jf_segment_work *work = &own->line.work;
    jf_blocks *blocks = &work->blocks;
    const int threads = own->plan.threads ? own->plan.threads : jf_default_threads();
    own->line.harvest = &own->harvest;
    work->settings = &own->plan, work->is_dropped = &own->is_dropped;
    own->device = blocks->measurer ? own->device : device;
    own->has_thread =
        (own->line.tracker || (own->line.tracker = jf_tracker_create(error))) &&
        (own->line.worker || (own->line.worker = jf_worker_create("jfBlocks", error))) &&
        (work->predictors || (work->predictors = jf_pool_create(threads / 2, error))) &&
        (blocks->pool || (blocks->pool = jf_pool_create(threads, error))) &&
        (blocks->measurer ||
         (blocks->measurer = jf_measurer_create(device, blocks->pool, error))) &&
        jf_thread_start(&own->thread, "jfIntegrate", integrate_frames, own, error);
    return own->has_thread;
}

/* With the lock. */
static void shrink_room(jf_integrator *own, size_t room)
{
    own->room = room < LEAST_KEPT ? 0 : room;
    pthread_cond_broadcast(&own->changed);
}

/* With the lock. NULL if there is none. Frames beyond the room are freed as they come back. */
static jf_kept_frame *take_frame(jf_integrator *own, jf_error *error)
{
    jf_kept_frame *frame;
    while (own->made > own->room && (frame = jf_take_first_frame(&own->spare)))
        jf_free_frame(frame, own->line.work.blocks.measurer), own->made--;
    if ((frame = jf_take_first_frame(&own->spare)) || own->made >= own->room)
        return frame;
    own->made += (frame = jf_allocate(1, sizeof *frame, error)) != NULL;
    return frame;
}

/* NULL if there is no room, with an error unless that is only for now. */
static jf_kept_frame *find_room(jf_integrator *own, const jf_result *result, jf_error *error)
{
    const double most = fmin(own->plan.kept_bytes, own->line.work.blocks.measurer->spare_bytes);
    const double bytes = (double)jf_bytes_to_keep(&result->image);
    jf_kept_frame *frame = NULL;
    pthread_mutex_lock(&own->lock);
    if (bytes > own->frame_bytes)
        own->frame_bytes = bytes, shrink_room(own, (size_t)fmin(most / bytes, MOST_KEPT));
    while (!result->is_hurried && own->queued.count >= MOST_AHEAD)
        pthread_cond_wait(&own->changed, &own->lock);
    while (!(frame = take_frame(own, error)) && !result->is_hurried && own->room > 0 &&
           !error->text[0])
        pthread_cond_wait(&own->changed, &own->lock);
    if (own->room == 0)
        jf_error_set(error, "%d frames of %.3g MB do not fit the %.3g MB for frames that are kept",
                     LEAST_KEPT, bytes / 1e6, most / 1e6);
    pthread_mutex_unlock(&own->lock);
    return frame;
}

/* The memory has less than it seemed to. The frames that have some must do. */
static void give_up_staged(jf_integrator *own)
{
    jf_free_frame(own->staged, own->line.work.blocks.measurer);
    own->staged = NULL;
    pthread_mutex_lock(&own->lock);
    shrink_room(own, JF_MAX(own->made - 1, LEAST_KEPT));
    own->made--;
    pthread_mutex_unlock(&own->lock);
}

static bool can_be_kept(jf_integrator *own, const jf_result *result)
{
    return jf_is_analysed(result) && result->image.pixels && result->turns &&
           result->has_geometry && isfinite(result->place.angle) && !result->frame.repeat &&
           !own->has_ended && (!own->has_frames || own->turns) &&
           !jf_harvest_state(&own->harvest).is_full;
}

static bool keep(jf_integrator *own, const jf_result *result, jf_error *error)
{
    if (!own->has_thread && !start_thread(own, result->device, error))
        return false;
    if ((result->device == JF_ON_CPU) != (own->device == JF_ON_CPU))
        return jf_fail(error, "the back end changed during the run");
    if (!own->staged && !(own->staged = find_room(own, result, error)))
        return false;
    if (jf_keep_frame(own->staged, own->line.work.blocks.measurer, result,
                      own->plan.predict.mosaicity, error))
        return true;
    if (!own->staged->memory)
        give_up_staged(own);
    return false;
}

void jf_integrator_keep(jf_integrator *own, const jf_result *result)
{
    jf_error cause = {""};
    own->staged_for = can_be_kept(own, result) && keep(own, result, &cause) ? result : NULL;
    if (cause.text[0])
        jf_note_failure(&own->harvest, &cause);
}

static void queue_staged(jf_integrator *own, int64_t place)
{
    own->staged->tracked.number = place;
    own->staged->tracked.holds_geometry = own->plan.holds_geometry;
    pthread_mutex_lock(&own->lock);
    jf_append_frame(&own->queued, own->staged);
    announce_and_unlock(own);
    own->staged = NULL;
}

void jf_integrator_add(jf_integrator *own, int64_t place, const jf_result *result)
{
    const bool is_kept = own->staged_for == result, is_analysed = jf_is_analysed(result);
    own->staged_for = NULL;
    if (place <= own->last_place || own->has_ended)
        return;
    if (is_analysed && !own->has_frames)
        own->has_frames = true, own->turns = result->turns;
    own->last_place = is_analysed ? place : own->last_place;
    const bool is_alike = is_analysed && own->turns == result->turns;
    if (is_kept)
        queue_staged(own, place);
    else if (is_alike && result->still)
        jf_harvest_still(&own->harvest, place, result);
    else if (is_alike && (!own->turns || !result->has_geometry))
        jf_count_frames_left_out(&own->harvest, 1, 0);
    else
        jf_count_frames_left_out(&own->harvest, 0, 1);
}

void jf_integrator_end(jf_integrator *own)
{
    if (own->has_ended)
        return;
    pthread_mutex_lock(&own->lock);
    if (own->staged)
        jf_append_frame(&own->spare, own->staged);
    own->staged = NULL;
    own->has_ended = true;
    announce_and_unlock(own);
    if (!own->has_thread)
        jf_note_complete(&own->harvest);
}

static void await_thread(jf_integrator *own)
{
    if (own->has_thread)
        pthread_join(own->thread, NULL);
    own->has_thread = false;
}

void jf_integrator_finish(jf_integrator *own, jf_dataset *dataset)
{
    await_thread(own);
    jf_harvest_hand_over(&own->harvest, dataset);
}

void jf_integrator_destroy(jf_integrator *own)
{
    if (!own)
        return;
    jf_segment_work *work = &own->line.work;
    jf_blocks *blocks = &work->blocks;
    atomic_store(&own->is_dropped, true);
    jf_integrator_end(own);
    await_thread(own);
    jf_free_frames(&own->queued, blocks->measurer);
    jf_free_frames(&own->line.waiting, blocks->measurer);
    jf_worker_destroy(own->line.worker);
    jf_segment_work_free(work);
    if (blocks->measurer)
        blocks->measurer->calls->destroy(blocks->measurer);
    jf_pool_destroy(blocks->pool);
    jf_pool_destroy(work->predictors);
    jf_tracker_destroy(own->line.tracker);
    jf_harvest_close(&own->harvest);
    pthread_cond_destroy(&own->changed);
    pthread_mutex_destroy(&own->lock);
    free(own);
}

size_t jf_integrator_read(jf_integrator *own, size_t from, jf_whole_reflection *rows,
                          size_t capacity)
{
    return jf_harvest_read(&own->harvest, from, rows, capacity);
}

jf_measured_crystal jf_integrator_crystal(jf_integrator *own, size_t number)
{
    return jf_harvest_crystal(&own->harvest, number);
}

void jf_integrator_read_state(jf_integrator *own, jf_integrator_state *state)
{
    *state = jf_harvest_state(&own->harvest);
    pthread_mutex_lock(&own->lock);
    state->kept_bytes = (double)own->made * own->frame_bytes;
    pthread_mutex_unlock(&own->lock);
}
