/* Whole reflections as a feature: their PVs, and their part in a run. A data set begins with the
 * run's first frame, whose settings it keeps. */
#include <string.h>

#include "analyser/analyser.h"
#include "base/worker.h"
#include "features/runs/intensities/reflection_list.h"
#include "features/runs/intensities/reflection_state.h"
#include "features/runs/intensities/run_folder.h"
#include "features/runs/runs.h"
#include "features/runs/whole_reflections.h"
#include "model/shots.h"

/* Those of false starts are gone within moments, and do not count as unfinished. */
enum { MOST_UNFINISHED = 3, MOST_DATASETS = 16 };
static const double exit_seconds = 5;
/* Test shots are fewer. */
enum { LEAST_IN_SWEEP = 10 };

typedef struct own_settings {
    char folder[JF_TEXT_SIZE];
    double megabytes, kept_megabytes;
} own_settings;

typedef jf_reflection_state own_state;

/* A run since it last began. */
typedef struct attempt {
    jf_run_dataset *dataset; /* or NULL */
    jf_dataset_files files;
    jf_frame_notes notes;
    int64_t frames;
    double width;    /* degrees, of the latest */
    int32_t cleared; /* the status that ClearStatus found */
} attempt;

typedef struct intensities {
    jf_services services;
    jf_run_dataset *datasets[MOST_DATASETS]; /* with gaps */
    pthread_cond_t one_is_over;
    jf_dataset_name name; /* the latest */
    bool takes_frames, is_serial;
    attempt latest;
} intensities;

/* The work of one run, which may own nothing. */
typedef struct membership {
    intensities *feature;
    int32_t mode;
    bool has_begun;
} membership;

extern const jf_feature jf_intensities_feature;

static bool is_unfinished(const jf_run_dataset *dataset)
{
    return dataset && !jf_run_dataset_is_over(dataset);
}

static bool is_busy(const void *self)
{
    const intensities *own = self;
    for (size_t i = 0; i < MOST_DATASETS; i++)
        if (is_unfinished(own->datasets[i]))
            return true;
    return false;
}

static void when_over(void *self)
{
    pthread_cond_broadcast(&((intensities *)self)->one_is_over);
    jf_runs_note_progress(self);
}

/* Frees those that are over. NULL if there are too many others. */
static jf_run_dataset **find_room(intensities *own)
{
    jf_run_dataset **room = NULL;
    int unfinished = 0;
    for (jf_run_dataset **each = own->datasets; each < own->datasets + MOST_DATASETS; each++) {
        if (is_unfinished(*each)) {
            unfinished += !jf_run_dataset_is_dropped(*each);
            continue;
        }
        if (*each)
            jf_run_dataset_free(*each);
        *each = NULL;
        room = each;
    }
    return unfinished < MOST_UNFINISHED ? room : NULL;
}

static jf_integrator_plan plan_of(const intensities *own)
{
    const own_settings *settings = jf_own_settings(own);
    jf_config config;
    jf_analyser_read_config(own->services.analyser, &config);
    config.predict.enable = true; /* that setting is for the frames' own lists */
    return (jf_integrator_plan){.predict = config.predict,
                                .integrate = config.integrate,

                                .keeps_mosaicity = config.index.keeps_mosaicity,
                                .holds_geometry = config.index.beam_tolerance == 0,
                                .threads = config.engine.threads,
                                .kept_bytes = 1e6 * settings->kept_megabytes,
                                .dataset_bytes = 1e6 * settings->megabytes};
}

/* A script may name the next sample's folder before this run has ended, or its own only late. */
static void choose_folder(intensities *own)
{
    const own_settings *settings = jf_own_settings(own);
    if (!own->latest.files.folder[0])
        memcpy(own->latest.files.folder, settings->folder, JF_TEXT_SIZE);
}

static void start_dataset(intensities *own)
{
    attempt *latest = &own->latest;
    jf_run_dataset **room = find_room(own);
    jf_error cause = {"those of the runs before are still being finished; RunWait waits for them"};
    own->name.dataset++;
    if (room)
        latest->dataset = *room =
            jf_run_dataset_start(&own->services, plan_of(own), own->name, when_over, &cause);
    if (latest->dataset) {
        jf_latest_reflections_of(own)->dataset = own->name.dataset;
    } else {
        latest->notes.failure = cause;
        jf_health_note_loss(own->services.health, &cause, "Run %d lacks reflections",
                            own->name.run);
    }
    choose_folder(own);
    memcpy(latest->files.frames_path, own->services.shared->header_file, JF_TEXT_SIZE);
}

static bool wants_frame(const intensities *own)
{
    return own->takes_frames &&
           (own->services.shared->config.integrate.enable || jf_runs_need_reflections(own));
}

static void forget_attempt(intensities *own)
{
    jf_latest_reflections *shared = jf_latest_reflections_of(own);
    own->latest = (attempt){0};
    *shared = (jf_latest_reflections){.has_files = shared->has_files};
}

/* NULL if there can be none. */
static jf_run_dataset *need_dataset(intensities *own)
{
    if (!own->latest.dataset && !own->latest.notes.failure.text[0])
        start_dataset(own);
    return own->latest.dataset;
}

/* With frames of this width. A sweep that had another is no false start, and keeps its files. */
static void start_again(intensities *own, double width)
{
    attempt *latest = &own->latest;
    if (!latest->notes.has_frames)
        return;
    choose_folder(own);
    const bool is_sweep =
        latest->frames >= LEAST_IN_SWEEP && !jf_is_like_width(width, latest->width);
    if (latest->dataset && is_sweep && latest->files.folder[0])
        jf_run_dataset_set_aside(latest->dataset, &latest->files);
    else if (latest->dataset)
        jf_run_dataset_drop(latest->dataset);
    forget_attempt(own);
}

static void end_frames(intensities *own)
{
    if (own->takes_frames && own->latest.dataset) {
        choose_folder(own);
        jf_run_dataset_end(own->latest.dataset, &own->latest.files);
    }
    jf_latest_reflections_of(own)->has_files = own->latest.dataset && own->latest.files.folder[0];
    own->takes_frames = false;
}

static bool join(const void *self, jf_run_plan *plan, void **work, jf_error *error)
{
    const jf_services *services = self;
    membership *member = *work = jf_allocate(1, sizeof *member, error);
    if (member)
        *member = (membership){jf_find_feature(services->analyser, &jf_intensities_feature),
                               .mode = plan->settings.mode};
    return member != NULL;
}

/* A run that RunArm cuts short keeps its reflections, as one that is stopped does. */
static void begin(void *work, double width)
{
    membership *member = work;
    intensities *own = member->feature;
    if (member->has_begun) {
        start_again(own, width);
        return;
    }
    member->has_begun = true;
    end_frames(own);
    own->name.run++;
    own->takes_frames = member->mode != JF_RUN_GRID;
    own->is_serial = member->mode == JF_RUN_SERIAL;
    forget_attempt(own);
}

/* The pixels are gone before the run counts the frame, and so before it can tell of a false start.
 */
static void annotate(void *self, void *per_frame, jf_result *result)
{
    intensities *own = self;
    (void)per_frame;
    const jf_prospect prospect = wants_frame(own) ? jf_runs_foresee(self, result) : JF_NOT_OF_RUN;
    if (prospect == JF_STARTS_AGAIN)
        start_again(own, result->place.width);
    if (prospect != JF_NOT_OF_RUN && need_dataset(own))
        jf_run_dataset_keep(own->latest.dataset, result);
}

/* With the settings that the frame was given. */
static void note_frame(intensities *own, const jf_result *result)
{
    jf_config config = own->services.shared->config;
    config.model.has_lattice = result->experiment && result->experiment->model.has_lattice;
    if (jf_runs_need_reflections(own))
        jf_imply_reflections(&config, own->is_serial || result->place.width == 0);
    jf_note_frame(&own->latest.notes, &config, result);
}

/* Workers send the whole reflections of stills, but only if a consumer needs them. */
static void add(void *work, int64_t place, jf_frame_outcome outcome, const jf_result *result)
{
    intensities *own = ((membership *)work)->feature;
    (void)outcome;
    if (!wants_frame(own))
        return;
    const bool has_none =
        jf_runs_are_gathered(own) && !(own->is_serial && jf_runs_need_reflections(own));
    own->latest.notes.is_gathered |= has_none;
    if (has_none || result->frame.repeat)
        return;
    note_frame(own, result);
    own->latest.width = result->place.width, own->latest.frames++;
    if (need_dataset(own))
        jf_run_dataset_add(own->latest.dataset, place, result);
}

static void end(void *work, bool is_final, const char *doubt)
{
    (void)doubt;
    if (is_final)
        end_frames(((membership *)work)->feature);
}

static const jf_consumer_calls calls = {join, begin, add, end};

static bool start(void *self, jf_error *error)
{
    jf_condition_init(&((intensities *)self)->one_is_over);
    if (!jf_add_consumer(self, &calls, error))
        return false;
    jf_consumer_of(self, &calls)->is_busy = is_busy;
    return true;
}

/* Only files are worth waiting for. */
static void destroy(void *self)
{
    intensities *own = self;
    const double deadline = jf_now() + exit_seconds;
    pthread_mutex_lock(own->services.lock);
    end_frames(own);
    for (jf_run_dataset **each = own->datasets; each < own->datasets + MOST_DATASETS; each++) {
        while (is_unfinished(*each) && jf_run_dataset_has_files(*each) && jf_now() < deadline)
            jf_condition_wait(&own->one_is_over, own->services.lock, deadline);
        if (*each)
            jf_run_dataset_drop(*each);
    }
    pthread_mutex_unlock(own->services.lock);
    for (size_t i = 0; i < MOST_DATASETS; i++)
        if (own->datasets[i])
            jf_run_dataset_free(own->datasets[i]);
    pthread_cond_destroy(&own->one_is_over);
}

/* A gatherer may share its workers' settings, and stills are merged without the data set. */
static bool is_worth_warning(const intensities *own, jf_reflection_status status)
{
    const bool has_files = ((const own_settings *)jf_own_settings(own))->folder[0];
    if (status == JF_REFLECTIONS_FULL && !own->latest.notes.rotates)
        return has_files || own->services.shared->config.integrate.enable;
    return status != JF_REFLECTIONS_NO_PIXELS || has_files;
}

static void report(void *self, jf_report *report)
{
    const intensities *own = self;
    own_state *state = jf_own_state(self);
    jf_dataset_progress progress = {.phase = JF_DATASET_OFF};
    if (own->latest.dataset)
        jf_run_dataset_read(own->latest.dataset, &progress);
    const jf_error problem = jf_describe_reflections(&own->latest.notes, &progress, state);
    const bool is_hopeless = state->status == JF_REFLECTIONS_NO_LATTICE ||
                             state->status == JF_REFLECTIONS_FAILED ||
                             progress.integrator.is_complete;
    jf_latest_reflections_of(own)->lack =
        is_hopeless && state->reflections == 0 ? problem : (jf_error){""};
    if (state->status != own->latest.cleared &&
        is_worth_warning(own, (jf_reflection_status)state->status))
        jf_note_problem(&report->problem,
                        state->status == JF_REFLECTIONS_FAILED ? JF_PAST_ERROR : JF_PAST_WARNING,
                        problem.text);
}

static void clear_status(void *self)
{
    ((intensities *)self)->latest.cleared = ((own_state *)jf_own_state(self))->status;
}

static bool check_folder(void *self, const jf_value *folder, jf_error *error)
{
    (void)self;
    return !folder->text[0] || jf_check_folder_of_runs(folder->text, error);
}

static const jf_choice phases[] = {
    {.label = "Off"}, {.label = "Integrating"}, {.label = "Writing"}, {.label = "Done"}, {0}};
static const jf_choice statuses[] = {{.label = "OK"},
                                     {"NoLattice", JF_MINOR},
                                     {"FramesLost", JF_MINOR},
                                     {"Full", JF_MINOR},
                                     {"NoPixels", JF_MINOR},
                                     {"Failed", JF_MAJOR},
                                     {0}};

static const jf_param rows[] = {
    JF_OWN_SETTING_ROW(ReflectionFolder, JF_TEXT, folder,
                       "Folder for each run's DIALS, MTZ and stream files. Empty writes none",
                       .flags = JF_NAMES_FILE, .apply = check_folder),
    JF_OWN_SETTING_ROW(ReflectionMemory, JF_REAL, megabytes,
                       "Most memory for a run's whole reflections", .initial = "2000",
                       JF_RANGE(0.01, 1e7), .unit = "MB"),
    JF_OWN_SETTING_ROW(KeptFrameMemory, JF_REAL, kept_megabytes,
                       "Most memory for a rotation's frames until they are integrated",
                       .initial = "16000", JF_RANGE(1, 1e7), .unit = "MB"),
    JF_OWN_STATE_ROW(ReflectionStatus, JF_CHOICE, status, "Whether the run lacks any, and why",
                     .choices = statuses),
    JF_OWN_STATE_ROW(ReflectionMessage, JF_TEXT, message, "The whole reflections in a sentence"),
    JF_OWN_STATE_ROW(ReflectionPath, JF_TEXT, path, "The folder that has the run's files"),
    JF_OWN_STATE_ROW(WholeReflections, JF_REAL, reflections, "Whole reflections of the run so far"),
    JF_OWN_STATE_ROW(ReflectionCrystals, JF_REAL, crystals,
                     "Their crystals: the stills' lattices, or a sweep's parts"),
    JF_OWN_STATE_ROW(ReflectionFrames, JF_REAL, frames, "Frames that have been integrated"),
    JF_OWN_STATE_ROW(ReflectionUnindexed, JF_REAL, unindexed,
                     "Frames left out for lack of a lattice"),
    JF_OWN_STATE_ROW(ReflectionFramesLost, JF_REAL, lost,
                     "Frames that were not analysed, had no beam, or found no room"),
    JF_OWN_STATE_ROW(ReflectionDMin, JF_REAL, d_min, "Resolution at which prediction stops",
                     .unit = "A", .precision = 2),
    JF_OWN_STATE_ROW(ReflectionMosaicity, JF_REAL, mosaicity,
                     "The latest mosaic spread, a standard deviation", .unit = "deg",
                     .precision = 3),
    JF_OWN_STATE_ROW(ReflectionSpotWidth, JF_REAL, spot_width,
                     "The latest width of a spot, a standard deviation", .unit = "px",
                     .precision = 2),
    JF_OWN_STATE_ROW(ReflectionRmsd, JF_REAL, rmsd,
                     "R.m.s. distance of spots from the refined model", .unit = "px",
                     .precision = 3),
    JF_OWN_STATE_ROW(ReflectionMemoryUsed, JF_REAL, megabytes, "Memory that the reflections take",
                     .unit = "MB", .precision = 1),
    JF_OWN_STATE_ROW(KeptFrameMemoryUsed, JF_REAL, kept_megabytes,
                     "Memory of the frames that wait to be integrated", .unit = "MB",
                     .precision = 1),
    JF_OWN_STATE_ROW(ReflectionState, JF_CHOICE, phase,
                     "How far the reflections and files have come", .choices = phases,
                     .flags = JF_ANNOUNCES),
};

const jf_feature jf_intensities_feature = {JF_ROWS("Whole reflections", rows),
                                           .lists = {&jf_whole_reflection_format},
                                           .settings_size = sizeof(own_settings),
                                           .state_size = sizeof(own_state),
                                           .self_size = sizeof(intensities),
                                           .start = start,
                                           .destroy = destroy,
                                           .annotate = annotate,
                                           .report = report,
                                           .clear_status = clear_status};
