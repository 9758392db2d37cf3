#include "features/runs/intensities/run_dataset.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/worker.h"
#include "features/runs/intensities/run_folder.h"
#include "features/runs/whole_reflections.h"
#include "io/export/export.h"

struct jf_run_dataset {
    jf_services *services;
    void (*when_over)(void *services);
    pthread_t thread;
    /* Not a condition, since the integrator may announce its news under the features' lock. */
    sem_t news;
    atomic_bool has_news, is_dropped, is_aside;

    /* With the features' lock. */
    jf_integrator *integrator; /* NULL once it has given all */
    bool is_keeping, has_ended;
    jf_dataset_files files;
    jf_dataset_progress progress;

    /* The thread's. */
    jf_reflection_list list;
    jf_whole_reflection rows[JF_MOST_LISTED_REFLECTIONS];
};

static void wake(void *context)
{
    jf_run_dataset *own = context;
    if (!atomic_exchange(&own->has_news, true))
        sem_post(&own->news);
}

/* Returns whether no more frames will come, and none is being kept. */
static bool await_news(jf_run_dataset *own)
{
    while (sem_wait(&own->news) != 0)
        continue;
    own->has_news = false;
    pthread_mutex_lock(own->services->lock);
    const bool is_alone = (own->has_ended || own->is_dropped) && !own->is_keeping;
    pthread_mutex_unlock(own->services->lock);
    return is_alone;
}

static void send_list(jf_run_dataset *own)
{
    own->list.previous = jf_integrator_crystal(own->integrator, own->list.previous_number);
    for (const jf_reflection_listener *each = jf_reflection_listeners(own->services->analyser);
         each->context && !own->is_aside; each++)
        if (each->take_list)
            each->take_list(each->context, &own->list);
    own->list.first += own->list.count;
    own->list.previous_number = own->rows[0].crystal;
}

/* False if there are no new rows. */
static bool fetch_list(jf_run_dataset *own)
{
    jf_reflection_list *list = &own->list;
    const size_t count =
        jf_integrator_read(own->integrator, list->first, own->rows, JF_COUNT(own->rows));
    list->count = 0;
    while (list->count < count && own->rows[list->count].crystal == own->rows[0].crystal)
        list->count++;
    if (count > 0)
        list->crystal = jf_integrator_crystal(own->integrator, own->rows[0].crystal);
    return count > 0;
}

/* Returns whether the data set is complete; otherwise it has been dropped. */
static bool send_lists(jf_run_dataset *own)
{
    jf_integrator_state state = {0};
    for (bool was_told = false; !state.is_complete;) {
        const bool is_alone = await_news(own);
        if (is_alone && own->is_dropped)
            return false;
        if (is_alone && !was_told)
            jf_integrator_end(own->integrator);
        was_told |= is_alone;
        jf_integrator_read_state(own->integrator, &state);
        while (!own->is_dropped && fetch_list(own))
            send_list(own);
        jf_ask_for_display(own->services);
    }
    return !own->is_dropped;
}

static void tell_folder(const jf_run_dataset *own, const char *folder)
{
    for (const jf_reflection_listener *each = jf_reflection_listeners(own->services->analyser);
         each->context; each++)
        if (each->take_folder)
            each->take_folder(each->context, own->list.dataset, own->is_aside ? "" : folder);
}

/* Stills may have been merged that found no room here. */
static jf_path make_folder(const jf_run_dataset *own, jf_dataset_progress *progress)
{
    const jf_integrator_state *made = &progress->integrator;
    jf_path folder = {""};
    if (own->files.folder[0] && (made->reflections > 0 || made->is_full) &&
        jf_make_run_folder(own->files.folder, &folder, &progress->failure))
        progress->phase = JF_DATASET_WRITING;
    tell_folder(own, folder.text);
    return folder;
}

static void write_files(const jf_run_dataset *own, const jf_dataset *dataset, const char *folder,
                        jf_dataset_progress *progress)
{
    const jf_export_part part = {dataset, own->files.frames_path};
    jf_exported exported = {0};
    jf_error cause;
    if (!jf_export(folder, &part, 1, &exported, &cause))
        progress->failure = cause;
    snprintf(progress->path, sizeof progress->path, "%.*s", JF_TEXT_SIZE - 1, folder);
    progress->note = exported.note;
}

static void hand_over(const jf_run_dataset *own, jf_dataset *dataset)
{
    for (const jf_reflection_listener *each = jf_reflection_listeners(own->services->analyser);
         each->context; each++)
        if (each->take_dataset)
            each->take_dataset(each->context, dataset);
}

/* From now on `progress` is the only account of it. */
static jf_integrator *take_integrator(jf_run_dataset *own, const jf_dataset_progress *progress)
{
    jf_integrator *integrator = own->integrator;
    pthread_mutex_lock(own->services->lock);
    own->integrator = NULL;
    own->progress = *progress;
    pthread_mutex_unlock(own->services->lock);
    jf_ask_for_display(own->services);
    return integrator;
}

static void conclude(jf_run_dataset *own, jf_dataset_progress *progress)
{
    jf_dataset dataset = {0};
    own->list.is_last = true;
    send_list(own);
    jf_integrator_read_state(own->integrator, &progress->integrator);
    progress->integrator.kept_bytes = 0;
    const jf_path folder = make_folder(own, progress);
    jf_integrator *integrator = take_integrator(own, progress);
    jf_integrator_finish(integrator, &dataset);
    jf_integrator_destroy(integrator);
    if (progress->phase == JF_DATASET_WRITING)
        write_files(own, &dataset, folder.text, progress);
    if (!own->is_aside)
        hand_over(own, &dataset);
    jf_dataset_free(&dataset);
}

/* These stand after the next run has begun. */
static void note_losses(const jf_run_dataset *own, const jf_dataset_progress *progress)
{
    jf_health *health = own->services->health;
    if (progress->integrator.failure.text[0])
        jf_health_note_loss(health, &progress->integrator.failure, "Run %d lacks reflections",
                            own->list.run);
    if (progress->failure.text[0])
        jf_health_note_loss(health, &progress->failure, "Run %d lacks files", own->list.run);
}

static void *serve(void *context)
{
    jf_run_dataset *own = context;
    jf_dataset_progress progress = {.phase = JF_DATASET_INTEGRATING};
    if (send_lists(own)) {
        conclude(own, &progress);
    } else {
        tell_folder(own, "");
        jf_integrator_destroy(take_integrator(own, &progress));
    }
    note_losses(own, &progress);
    progress.phase = JF_DATASET_DONE;
    pthread_mutex_lock(own->services->lock);
    own->progress = progress;
    own->when_over(own->services);
    pthread_mutex_unlock(own->services->lock);
    return NULL;
}

static void release(jf_run_dataset *own)
{
    sem_destroy(&own->news);
    free(own);
}

jf_run_dataset *jf_run_dataset_start(jf_services *services, jf_integrator_plan plan,
                                     jf_dataset_name name, void (*when_over)(void *services),
                                     jf_error *error)
{
    jf_run_dataset *own = jf_allocate(1, sizeof *own, error);
    if (!own)
        return NULL;
    own->services = services;
    own->when_over = when_over;
    own->progress.phase = JF_DATASET_INTEGRATING;
    own->list = (jf_reflection_list){own->rows, .run = name.run, .dataset = name.dataset};
    sem_init(&own->news, 0, 0);
    plan.announce = wake, plan.context = own;
    own->integrator = jf_integrator_create(&plan, error);
    if (own->integrator && jf_thread_start(&own->thread, "jfReflections", serve, own, error))
        return own;
    if (own->integrator)
        jf_integrator_destroy(own->integrator);
    release(own);
    return NULL;
}

void jf_run_dataset_keep(jf_run_dataset *own, const jf_result *result)
{
    own->is_keeping = true;
    pthread_mutex_unlock(own->services->lock);
    jf_integrator_keep(own->integrator, result);
    pthread_mutex_lock(own->services->lock);
    own->is_keeping = false;
    if (own->has_ended || own->is_dropped)
        wake(own);
}

void jf_run_dataset_add(jf_run_dataset *own, int64_t place, const jf_result *result)
{
    jf_integrator_add(own->integrator, place, result);
}

void jf_run_dataset_end(jf_run_dataset *own, const jf_dataset_files *files)
{
    own->files = *files;
    own->has_ended = true;
    wake(own);
}

void jf_run_dataset_set_aside(jf_run_dataset *own, const jf_dataset_files *files)
{
    own->is_aside = true;
    jf_run_dataset_end(own, files);
}

void jf_run_dataset_drop(jf_run_dataset *own)
{
    own->is_dropped = true;
    wake(own);
}

void jf_run_dataset_read(jf_run_dataset *own, jf_dataset_progress *progress)
{
    *progress = own->progress;
    if (own->integrator)
        jf_integrator_read_state(own->integrator, &progress->integrator);
}

bool jf_run_dataset_has_files(const jf_run_dataset *own)
{
    return own->files.folder[0] != '\0';
}

bool jf_run_dataset_is_dropped(const jf_run_dataset *own)
{
    return own->is_dropped;
}

bool jf_run_dataset_is_over(const jf_run_dataset *own)
{
    return own->progress.phase == JF_DATASET_DONE;
}

void jf_run_dataset_free(jf_run_dataset *own)
{
    pthread_join(own->thread, NULL);
    release(own);
}
