/* Arms runs, feeds them the analyser's frames, and has their answers displayed at once. */
#include "features/runs/runs.h"

#include <string.h>

#include "analyser/analyser.h"
#include "features/runs/whole_reflections.h"

typedef jf_run_settings own_settings;
typedef jf_run_state own_state;

/* The run that a frame came in. */
typedef struct frame_context {
    int32_t run;   /* its number; 0 for none */
    bool is_still; /* it takes each frame for a crystal of its own */
    bool is_active, is_serial, contradicts_scan;
    bool is_for_gatherer; /* whose run needs its whole reflections */
} frame_context;

struct jf_runs {
    jf_services services;
    jf_consumer consumers[JF_MOST_CONSUMERS + 1]; /* ends with one that has no calls */
    jf_reflection_listener listeners[JF_MOST_REFLECTION_LISTENERS + 1];
    jf_latest_reflections latest_reflections;
    jf_remote_frames remote;
    jf_ice_finder remote_ice;

    jf_run *run;          /* the latest, or NULL */
    int32_t number, mode; /* of that run */
    bool has_answer;
    double armed, last_frame, answer_milliseconds;
    pthread_cond_t ended;

    /* Changed with both locks. */
    frame_context next_frame;
    bool takes_only_remote;
    double serves_stills_until;
};

extern const jf_feature jf_run_feature;

static jf_runs *find_runs(const jf_services *services)
{
    return jf_find_feature(services->analyser, &jf_run_feature);
}

jf_consumer *jf_consumer_of(const void *self, const jf_consumer_calls *calls)
{
    jf_consumer *consumer = find_runs(self)->consumers;
    while (consumer->calls && consumer->calls != calls)
        consumer++;
    return consumer;
}

bool jf_add_consumer(const void *self, const jf_consumer_calls *calls, jf_error *error)
{
    jf_consumer *consumer = jf_consumer_of(self, calls);
    if (consumer == &find_runs(self)->consumers[JF_MOST_CONSUMERS])
        return jf_fail(error, "a run's consumers need a larger JF_MOST_CONSUMERS");
    *consumer = (jf_consumer){calls, .self = self};
    return (calls->join && calls->add) || jf_fail(error, "a run's consumer needs `join` and `add`");
}

bool jf_listen_for_reflections(jf_analyser *analyser, jf_reflection_listener listener,
                               jf_error *error)
{
    jf_runs *runs = jf_find_feature(analyser, &jf_run_feature);
    size_t count = 0;
    while (runs->listeners[count].context)
        count++;
    if (count == JF_MOST_REFLECTION_LISTENERS)
        return jf_fail(error, "the listeners need a larger JF_MOST_REFLECTION_LISTENERS");
    runs->listeners[count] = listener;
    return true;
}

const jf_reflection_listener *jf_reflection_listeners(const jf_analyser *analyser)
{
    return ((const jf_runs *)jf_find_feature(analyser, &jf_run_feature))->listeners;
}

jf_latest_reflections *jf_latest_reflections_of(const void *self)
{
    return &find_runs(self)->latest_reflections;
}

jf_runs *jf_runs_use_remote_frames(const jf_services *services, jf_remote_frames remote)
{
    jf_runs *runs = find_runs(services);
    runs->remote = remote;
    return runs;
}

void jf_runs_take_only_remote(jf_runs *runs, bool only_remote)
{
    runs->takes_only_remote = only_remote;
}

bool jf_runs_are_active(const jf_runs *runs)
{
    return jf_run_is_active(runs->run);
}

bool jf_runs_await_first_frame(const jf_runs *runs)
{
    return jf_run_is_active(runs->run) && runs->last_frame == 0;
}

static bool needs_reflections(const jf_runs *own)
{
    for (const jf_consumer *each = own->consumers; each->calls; each++)
        if (each->needs_reflections && each->needs_reflections(each->self))
            return true;
    return false;
}

bool jf_runs_need_reflections(const void *self)
{
    return needs_reflections(find_runs(self));
}

bool jf_runs_need_stills(const jf_runs *runs)
{
    return jf_run_is_active(runs->run) && runs->mode == JF_RUN_SERIAL && needs_reflections(runs);
}

void jf_runs_serve_stills(jf_runs *runs, double until)
{
    runs->serves_stills_until = until;
}

/* A lattice that is given serves a rotation, but each still lies its own way. A rotation's whole
 * reflections need no predictions of each frame, so it gets none that nobody asked for. */
void jf_imply_reflections(jf_config *config, bool is_still)
{
    jf_index_settings *index = &config->index;
    const jf_unit_cell *cell = &index->cell;
    if (index->mode == JF_INDEX_OFF && (is_still || !config->model.has_lattice)) {
        index->mode = cell->a + cell->b + cell->c > 0 ? JF_INDEX_KNOWN_CELL : JF_INDEX_ANY_CELL;
        index->feeds_prediction = true;
        config->model.has_lattice = false;
        config->predict.enable &= config->integrate.enable;
    }
    config->predict.enable |= is_still;
    config->integrate.enable = true;
}

jf_prospect jf_runs_foresee(const void *self, const jf_result *result)
{
    return jf_runs_are_gathered(self) ? JF_NOT_OF_RUN
                                      : jf_run_foresee(find_runs(self)->run, result);
}

bool jf_runs_are_gathered(const void *self)
{
    return find_runs(self)->takes_only_remote;
}

void jf_runs_note_progress(const void *self)
{
    pthread_cond_broadcast(&find_runs(self)->ended);
    jf_ask_for_display_now(self);
}

static bool is_busy(const jf_runs *own)
{
    for (const jf_consumer *each = own->consumers; each->calls; each++)
        if (each->is_busy && each->is_busy(each->self))
            return true;
    return jf_run_is_active(own->run);
}

/* For a run that has begun, ended or given an answer. */
static void announce(jf_runs *own)
{
    const bool is_active = jf_run_is_active(own->run);
    pthread_mutex_lock(own->services.queue_lock);
    own->next_frame = (frame_context){
        own->number, .is_still = is_active && own->mode != JF_RUN_ROTATION, .is_active = is_active,
        .is_serial = is_active && own->mode == JF_RUN_SERIAL};
    pthread_mutex_unlock(own->services.queue_lock);
    pthread_cond_broadcast(&own->ended);
    jf_ask_for_display_now(&own->services);
}

static void note_answer(jf_runs *own)
{
    own->has_answer = true;
    announce(own);
}

static void admit(void *self, void *per_frame)
{
    const jf_runs *own = self;
    frame_context *context = per_frame;
    *context = own->next_frame;
    if (own->takes_only_remote)
        context->run = 0;
    context->is_for_gatherer = own->serves_stills_until > 0 &&
                               jf_now() < own->serves_stills_until &&
                               (context->is_serial || !context->is_active);
    if (context->is_for_gatherer)
        context->is_still = context->is_active = context->is_serial = true;
}

/* Spots of different crystals must not be gathered as those of one sweep. A run needs the frame
 * metrics for their background level. */
static void plan(void *self, void *per_frame, const jf_frame *frame, jf_config *config)
{
    frame_context *context = per_frame;
    const bool is_grid = context->is_still && !context->is_serial;
    (void)frame;
    if (context->is_for_gatherer || (context->is_active && !is_grid && needs_reflections(self)))
        jf_imply_reflections(config, context->is_serial || config->model.scan.step == 0);
    config->profile.enable |= context->is_active;
    config->integrate.fits_stills = context->is_active;
    if (!context->is_still || config->index.mode == JF_INDEX_OFF || config->model.scan.step == 0)
        return;
    config->model.scan.step = 0;
    context->contradicts_scan = context->is_serial;
}

/* To the run and its consumers such a frame is a still. AngleWidth stays as it was. */
static void annotate(void *self, void *per_frame, jf_result *result)
{
    (void)self;
    if (!((frame_context *)per_frame)->contradicts_scan)
        return;
    if (!result->message.text[0])
        jf_error_set(
            &result->message,
            "it is indexed as a still, since RunMode is Serial, but the scan has a step of "
            "%g degrees: set that to 0, or RunMode to Rotation",
            result->place.width);
    result->place.width = 0;
}

static void count_frame(jf_runs *own, const jf_result *result, double now)
{
    if (jf_run_is_active(own->run))
        own->last_frame = now;
    if (jf_run_count(own->run, result, now))
        note_answer(own);
}

static bool is_of_run(const jf_runs *own, const frame_context *context)
{
    return own->run && context->run == own->number;
}

static void consume(void *self, void *per_frame, const jf_result *result)
{
    if (is_of_run(self, per_frame))
        count_frame(self, result, result->ready);
}

void jf_runs_classify(jf_runs *runs, jf_result *result)
{
    result->scalars.bragg_spots = result->scalars.vetoed = 0;
    result->scalars.frame_class = JF_CLASS_UNJUDGED;
    jf_classify(jf_bragg_rule(runs->services.analyser), &runs->remote_ice, result);
}

/* As with the analyser's own frames, one that came before RunArm is no part of the run. */
void jf_runs_count_remote(jf_runs *runs, const jf_result *result)
{
    if (runs->run && result->place.sent >= runs->armed)
        count_frame(runs, result, jf_now());
}

static void end_collection(void *self, void *per_frame, const jf_collection_end *end)
{
    jf_runs *own = self;
    if (is_of_run(own, per_frame) && jf_run_end_collection(own->run, end, jf_now()))
        note_answer(own);
}

static void end_run(jf_runs *own, jf_run_end cause)
{
    jf_run_end_by(own->run, cause);
    note_answer(own);
}

void jf_runs_stop_at_exit(const void *self)
{
    jf_run_end_by(find_runs(self)->run, JF_END_STOPPED);
}

/* The time-out waits for frames that came in time, and each of those brings another tick. */
static double tick(void *self, double now)
{
    jf_runs *own = self;
    const double deadline = jf_run_deadline(own->run);
    if (now < deadline)
        return deadline;
    if (deadline <=
        (own->remote.self ? own->remote.horizon(own->remote.self) : jf_read_queue(self).horizon))
        end_run(own, JF_END_TIMED_OUT);
    return INFINITY;
}

static bool can_judge_frames(const jf_config *config, const jf_bragg_settings *rule,
                             jf_error *error)
{
    if (!jf_takes_images(config))
        return jf_fail(error, "a run judges frames by their spots, and this InputMode has none");
    if (!config->spots.enable)
        return jf_fail(error, "a run judges frames by their spots, but SpotEnable is Disable");
    if (rule->must_index && config->index.mode == JF_INDEX_OFF)
        return jf_fail(error, "BraggMustIndex is Yes, but IndexMode is Off");
    return jf_bragg_check(rule, error);
}

static jf_run *create_run(jf_runs *own, jf_error *error)
{
    const jf_settings *shared = own->services.shared;
    const own_settings *settings = own->services.settings;
    jf_run_plan plan = {
        *settings, *jf_bragg_rule(own->services.analyser),
        .shape = {settings->frames, .first_id = shared->run_first_id, .armed = jf_now()}};
    memcpy(plan.place_attribute, shared->place_attribute, JF_TEXT_SIZE);
    return can_judge_frames(&shared->config, &plan.rule, error)
               ? jf_run_create(&plan, own->consumers, error)
               : NULL;
}

static bool arm(void *self, const jf_value *value, jf_error *error)
{
    jf_runs *own = self;
    jf_run *run = create_run(own, error), *earlier = own->run;
    (void)value;
    if (!run)
        return false;
    const int32_t mode = ((const own_settings *)own->services.settings)->mode;
    if (own->remote.self)
        own->remote.prepare(own->remote.self, mode == JF_RUN_SERIAL && needs_reflections(own));
    pthread_mutex_lock(own->services.lock);
    jf_run_start(own->run = run);
    own->number++;
    own->mode = mode;
    own->has_answer = false;
    own->last_frame = own->answer_milliseconds = 0;
    own->armed = jf_now();
    jf_restart_veto(own->services.analyser);
    if (own->remote.self)
        own->remote.note_arming(own->remote.self);
    announce(own);
    pthread_mutex_unlock(own->services.lock);
    jf_ask_for_tick(self);
    jf_run_destroy(earlier);
    return true;
}

void jf_analyser_wait_for_run(jf_analyser *analyser)
{
    jf_runs *own = jf_find_feature(analyser, &jf_run_feature);
    pthread_mutex_lock(own->services.lock);
    while (is_busy(own))
        pthread_cond_wait(&own->ended, own->services.lock);
    pthread_mutex_unlock(own->services.lock);
    jf_analyser_await_display(analyser);
}

static bool stop_run(void *self, const jf_value *value, jf_error *error)
{
    jf_runs *own = self;
    (void)value, (void)error;
    jf_analyser_drain(own->services.analyser);
    if (own->remote.self)
        own->remote.await(own->remote.self);
    pthread_mutex_lock(own->services.lock);
    if (jf_run_is_active(own->run))
        end_run(own, JF_END_STOPPED);
    pthread_mutex_unlock(own->services.lock);
    jf_analyser_await_display(own->services.analyser);
    return true;
}

static void report(void *self, jf_report *report)
{
    jf_runs *own = self;
    own_state *state = jf_own_state(self);
    (void)report;
    if (own->has_answer && own->answer_milliseconds == 0 && own->last_frame > 0)
        own->answer_milliseconds = 1e3 * (jf_now() - own->last_frame);
    jf_run_read_state(own->run, state);
    state->busy = is_busy(own);
    state->number = own->number;
    state->answer_milliseconds = own->answer_milliseconds;
}

static bool start(void *self, jf_error *error)
{
    (void)error;
    pthread_cond_init(&((jf_runs *)self)->ended, NULL);
    return true;
}

static void destroy(void *self)
{
    jf_runs *own = self;
    jf_run_destroy(own->run);
    pthread_cond_destroy(&own->ended);
}

static const jf_choice modes[] = {
    {.label = "Serial"}, {.label = "Grid"}, {.label = "Rotation"}, {0}};
static const jf_choice phases[] = {{.label = "Idle"},        {.label = "Armed"},
                                   {.label = "Running"},     {.label = "Complete"},
                                   {"Incomplete", JF_MINOR}, {0}};
static const jf_choice ends[] = {
    {.label = "None"}, {.label = "LastFrame"}, {.label = "Stopped"}, {.label = "TimedOut"}, {0}};

static const jf_param rows[] = {
    JF_OWN_SETTING_ROW(RunMode, JF_CHOICE, mode, "What the next run is", .choices = modes),
    JF_OWN_SETTING_ROW(
        RunFrames, JF_INTEGER, frames,
        "Frames to expect. 0 goes on until RunStop or the time-out. A grid has its own size",
        JF_RANGE(0, INT32_MAX)),
    JF_SETTING_ROW(
        RunFirstId, JF_INTEGER, run_first_id,
        "Id or attribute of the first frame. -1 takes the collection's first, or an attribute's 0",
        .initial = "-1", JF_RANGE(-1, INT32_MAX)),
    JF_SETTING_ROW(RunPlaceAttribute, JF_TEXT, place_attribute,
                   "NDAttribute that numbers the frames. Empty asks the driver, or uses their ids"),
    JF_OWN_SETTING_ROW(RunTimeout, JF_REAL, timeout,
                       "Time with no frame that ends a run. 0 is never", .initial = "60",
                       JF_RANGE(0, 1e6), .unit = "s", .precision = 1),
    JF_OWN_SETTING_ROW(RunLateTimeout, JF_REAL, late_timeout,
                       "The same once its last frame has come", .initial = "0.2", JF_RANGE(0, 1e6),
                       .unit = "s", .precision = 2),
    JF_COMMAND_ROW(RunArm, arm, "Forget the last run and start one"),
    JF_COMMAND_ROW(RunStop, stop_run, "End the run with the frames so far",
                   .flags = JF_AFTER_FRAMES),
    JF_COMMAND_ROW(RunWait, NULL, "Completes when RunBusy is No", .flags = JF_AWAITS_IDLE),
    JF_OWN_STATE_ROW(RunEnd, JF_CHOICE, end, "What ended the run", .choices = ends),
    JF_OWN_STATE_ROW(RunMessage, JF_TEXT, message, "The run in a sentence"),
    JF_OWN_STATE_ROW(RunNumber, JF_INTEGER, number, "Goes up with each RunArm"),
    JF_OWN_STATE_ROW(RunExpected, JF_REAL, expected, "Frames expected. 0 is no set length"),
    JF_OWN_STATE_ROW(RunAnalysed, JF_REAL, analysed, "Frames judged: hits and blanks"),
    JF_OWN_STATE_ROW(RunHits, JF_REAL, hits, "Frames that diffract"),
    JF_OWN_STATE_ROW(RunBlank, JF_REAL, blank, "Frames that do not diffract"),
    JF_OWN_STATE_ROW(RunDropped, JF_REAL, dropped, "Frames lost to overload, or skipped"),
    JF_OWN_STATE_ROW(RunRefused, JF_REAL, refused, "Frames that could not be judged"),
    JF_OWN_STATE_ROW(RunMissing, JF_REAL, missing, "Frames that never came"),
    JF_OWN_STATE_ROW(RunRepeated, JF_REAL, repeated, "Frames whose place was already filled"),
    JF_OWN_STATE_ROW(RunStray, JF_REAL, stray, "Frames with no place in the run"),
    JF_OWN_STATE_ROW(RunAnswerTime, JF_REAL, answer_milliseconds,
                     "Time from the last result to the answer", .unit = "ms", .precision = 3),
    JF_OWN_STATE_ROW(RunState, JF_CHOICE, phase, "How far the run has come", .choices = phases,
                     .flags = JF_ANNOUNCES),
    JF_OWN_STATE_ROW(RunActive, JF_CHOICE, active, "Yes from RunArm until the run ends",
                     .choices = jf_no_yes, .flags = JF_ANNOUNCES),
    JF_OWN_STATE_ROW(RunBusy, JF_CHOICE, busy,
                     "Yes from RunArm until the run's reflections and files are done too",
                     .choices = jf_no_yes, .flags = JF_ANNOUNCES | JF_WHILE_BUSY),
};

const jf_feature jf_run_feature = {JF_ROWS("Runs", rows),
                                   .settings_size = sizeof(own_settings),
                                   .state_size = sizeof(own_state),
                                   .self_size = sizeof(jf_runs),
                                   .per_frame_size = sizeof(frame_context),
                                   .start = start,
                                   .destroy = destroy,
                                   .admit = admit,
                                   .plan = plan,
                                   .annotate = annotate,
                                   .consume = consume,
                                   .end_collection = end_collection,
                                   .tick = tick,
                                   .report = report};
