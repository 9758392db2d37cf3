/* Merging's part in a run. A still's reflections come with its frame, so that they outlast
 * ReflectionMemory; a sweep's come from the thread of its data set. */
#include <stdlib.h>
#include <string.h>

#include "features/runs/merging/inside.h"

/* 256 MB. A sweep's are bounded by ReflectionMemory. */
enum { MOST_WAITING_ROWS = 1 << 23 };

/* The work of one run, which may own nothing. */
typedef struct membership {
    jf_merging *feature;
    int32_t mode;
    bool has_begun;
} membership;

static void note_gap(jf_intake *intake, const jf_error *cause)
{
    if (!intake->gap.text[0])
        intake->gap = *cause;
}

static void end_frames(jf_merging *own)
{
    jf_intake *intake = own->open;
    if (!intake)
        return;
    intake->takes_frames = false;
    intake->request = jf_merging_settings_of(own)->request;
    intake->has_files = jf_latest_reflections_of(own)->has_files;
    own->open = NULL;
    own->has_ended_run = true;
    pthread_cond_broadcast(&own->changed);
}

static void take_run_back(jf_merging *own)
{
    if (!own->open)
        return;
    own->open->is_void = true;
    own->open = NULL;
    own->is_stale = true;
    jf_withdraw_answer(own);
    pthread_cond_broadcast(&own->changed);
}

void jf_start_series(jf_merging *own)
{
    take_run_back(own);
    own->series++;
    own->has_ended_run = own->is_stale = false;
    jf_withdraw_answer(own);
    pthread_cond_broadcast(&own->changed);
}

static bool join(const void *self, jf_run_plan *plan, void **work, jf_error *error)
{
    membership *member = *work = jf_allocate(1, sizeof *member, error);
    if (member)
        *member = (membership){(jf_merging *)self, .mode = plan->settings.mode};
    return member != NULL;
}

/* A run that RunArm cuts short is still finished, as one that is stopped is. */
static void begin(void *work, double width)
{
    membership *member = work;
    jf_merging *own = member->feature;
    (void)width;
    own->frames_missed = 0;
    if (member->has_begun) {
        take_run_back(own);
        return;
    }
    member->has_begun = true;
    end_frames(own);
    own->run++;
    own->is_grid = member->mode == JF_RUN_GRID;
    own->is_gathered_sweep = member->mode == JF_RUN_ROTATION && jf_runs_are_gathered(own);
    own->cleared = JF_MERGE_OK;
    if (!jf_merging_settings_of(own)->accumulates)
        jf_start_series(own);
}

static void open_intake(jf_merging *own)
{
    const jf_merging_settings *settings = jf_merging_settings_of(own);
    const uint32_t dataset = jf_latest_reflections_of(own)->dataset;
    jf_intake **end = &own->first;
    jf_error cause;
    while (*end)
        end = &(*end)->next;
    if (!(*end = own->open = jf_allocate(1, sizeof **end, &cause))) {
        jf_health_note_loss(own->services.health, &cause, "Run %d: a frame is not merged",
                            own->run);
        return;
    }
    **end = (jf_intake){.run = own->run,
                        .dataset = dataset,
                        .series = own->series,
                        .plan = {JF_ON_CPU, own->services.shared->config.engine.threads,
                                 .most_bytes = 1e6 * settings->megabytes},
                        .takes_frames = true,
                        .awaits_rows = dataset != 0,
                        .awaits_folder = dataset != 0};
    if (own->frames_missed > 0)
        jf_error_set(&own->open->gap, "MergeEnable was off for its first %lld frames",
                     (long long)own->frames_missed);
    pthread_cond_broadcast(&own->changed);
}

static void add_still(jf_intake *intake, const jf_result *result)
{
    const jf_still_crystals *still = result->still;
    jf_error cause = {"its stills came faster than they could be merged"};
    intake->awaits_rows = false;
    for (int i = 0; i < still->count; i++) {
        const jf_measured_crystal *crystal = &still->crystals[i];
        jf_observation_block *block =
            intake->queue.rows > MOST_WAITING_ROWS
                ? NULL
                : jf_pack_observations(crystal, (uint32_t)i,
                                       still->reflections + crystal->first_reflection,
                                       crystal->reflections, &cause);
        if (!block) {
            note_gap(intake, &cause);
            return;
        }
        block->crystal.first_frame = result->scalars.image_number;
        jf_queue_observations(&intake->queue, block);
    }
}

static void add(void *work, int64_t place, jf_frame_outcome outcome, const jf_result *result)
{
    jf_merging *own = ((membership *)work)->feature;
    (void)place, (void)outcome;
    if (own->is_grid || own->is_gathered_sweep || result->frame.repeat)
        return;
    if (!jf_merging_settings_of(own)->enable) {
        take_run_back(own);
        own->frames_missed++;
        return;
    }
    if (own->open && own->open->dataset != jf_latest_reflections_of(own)->dataset)
        take_run_back(own);
    if (!own->open)
        open_intake(own);
    if (!own->open || !jf_is_analysed(result))
        return;
    own->open->plan.device = result->device;
    if (result->still)
        add_still(own->open, result);
    else if (jf_runs_are_gathered(own) && result->scalars.index.indexed)
        note_gap(own->open, &(jf_error){"a worker indexed stills before it was asked to integrate "
                                        "them, or while it had a run of another kind"});
}

static void end(void *work, bool is_final, const char *doubt)
{
    (void)doubt;
    if (is_final)
        end_frames(((membership *)work)->feature);
}

/* With the lock. */
static jf_intake *find_intake(const jf_merging *own, uint32_t dataset)
{
    jf_intake *intake = own->first;
    while (intake && (intake->dataset != dataset || intake->is_void))
        intake = intake->next;
    return intake;
}

static bool wants_list(const jf_merging *own, const jf_reflection_list *list)
{
    pthread_mutex_lock(own->services.lock);
    const jf_intake *intake = find_intake(own, list->dataset);
    const bool wants = intake && intake->awaits_rows;
    pthread_mutex_unlock(own->services.lock);
    return wants;
}

/* The crystal before has its final model once another follows it, or the run ends. */
static bool pack_list(const jf_reflection_list *list, jf_observation_block *blocks[2],
                      jf_error *error)
{
    const uint32_t number = list->count > 0 ? list->rows->crystal : 0;
    const bool ends_crystal = list->first > 0 && (list->is_last || number != list->previous_number);
    return (!ends_crystal || (blocks[0] = jf_pack_observations(
                                  &list->previous, list->previous_number, NULL, 0, error))) &&
           (list->count == 0 || (blocks[1] = jf_pack_observations(&list->crystal, number,
                                                                  list->rows, list->count, error)));
}

static void take_list(void *self, const jf_reflection_list *list)
{
    jf_merging *own = self;
    jf_observation_block *blocks[2] = {NULL, NULL};
    jf_error cause;
    if (!wants_list(own, list))
        return;
    const bool is_packed = pack_list(list, blocks, &cause);
    pthread_mutex_lock(own->services.lock);
    jf_intake *intake = find_intake(own, list->dataset);
    for (size_t i = 0; i < JF_COUNT(blocks); i++)
        if (intake && blocks[i] && !jf_is_of_still(blocks[i]))
            jf_queue_observations(&intake->queue, blocks[i]);
        else
            free(blocks[i]);
    if (intake && !is_packed)
        note_gap(intake, &cause);
    if (intake && list->is_last) {
        intake->awaits_rows = false;
        pthread_cond_broadcast(&own->changed);
    }
    pthread_mutex_unlock(own->services.lock);
}

static void take_folder(void *self, uint32_t dataset, const char *folder)
{
    jf_merging *own = self;
    pthread_mutex_lock(own->services.lock);
    jf_intake *intake = find_intake(own, dataset);
    if (intake) {
        snprintf(intake->folder, sizeof intake->folder, "%s", folder);
        intake->awaits_rows = intake->awaits_folder = false;
        pthread_cond_broadcast(&own->changed);
    }
    pthread_mutex_unlock(own->services.lock);
}

static bool needs_reflections(const void *self)
{
    return jf_merging_settings_of(self)->enable;
}

bool jf_connect_to_runs(jf_merging *own, jf_error *error)
{
    static const jf_consumer_calls calls = {join, begin, add, end};
    if (!jf_add_consumer(own, &calls, error))
        return false;
    jf_consumer *consumer = jf_consumer_of(own, &calls);
    consumer->is_busy = jf_merging_is_busy, consumer->needs_reflections = needs_reflections;
    return jf_listen_for_reflections(
        own->services.analyser,
        (jf_reflection_listener){own, .take_list = take_list, .take_folder = take_folder}, error);
}
