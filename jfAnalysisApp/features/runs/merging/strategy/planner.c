/* The strategy as a feature. It comes from the merge while that is of the latest frames, and is
 * then made on the merging thread. Otherwise it comes from the indexer, and has a thread of its
 * own. */
#include "features/runs/merging/strategy/planner.h"

#include <stdio.h>
#include <string.h>

#include "analyser/analyser.h"
#include "features/runs/merging/merge_listener.h"
#include "features/runs/merging/strategy/first_sweep.h"
#include "features/runs/runs.h"

typedef enum strategy_status { UNKNOWN, COLLECT, ENOUGH, FALLS_SHORT } strategy_status;

typedef struct own_state {
    int32_t status; /* strategy_status */
    double start, range, completeness, multiplicity, d_min;
    char group[JF_TEXT_SIZE], message[JF_TEXT_SIZE];
} own_state;

typedef struct planner {
    jf_services services;
    jf_window mapped; /* under queue_lock: what the coverage was last asked for with */
    int32_t mapped_mask;
    jf_first_sweep first;
    jf_strategy_answer next, studied; /* the second is the merging thread's own */
    bool is_of_run, is_of_grid;       /* the frame that is being consumed */
    bool has_left_run;                /* for frames that may be of another crystal than the merge */
} planner;

/* Of one frame. */
typedef struct mapping {
    bool is_due, is_previewed;
} mapping;

/* The work of one run, which may own nothing. */
typedef struct membership {
    planner *feature;
    bool is_grid, has_begun;
} membership;

extern const jf_feature jf_strategy_feature;

void jf_read_coverage(const jf_analyser *analyser, jf_coverage *coverage)
{
    const planner *own = jf_find_feature(analyser, &jf_strategy_feature);
    pthread_mutex_lock(own->services.lock);
    *coverage = own->first.coverage;
    pthread_mutex_unlock(own->services.lock);
}

static jf_strategy_request request_of(const jf_merge_goals *goals, const jf_config *config)
{
    return (jf_strategy_request){goals->completeness / 100, goals->multiplicity, goals->d_min,
                                 .min_zeta = config->predict.min_zeta};
}

static void follow_settings(planner *own)
{
    const jf_merge_request *now = jf_merge_request_of(own);
    jf_strategy_request is = request_of(&now->goals, &own->services.shared->config);
    const jf_strategy_request was = own->first.request;
    if (is.d_min == 0)
        is.d_min = now->merge.d_min;
    if (is.completeness == was.completeness && is.multiplicity == was.multiplicity &&
        is.d_min == was.d_min && is.min_zeta == was.min_zeta &&
        strcmp(now->merge.space_group, own->first.space_group) == 0)
        return;
    own->first.request = is;
    memcpy(own->first.space_group, now->merge.space_group, JF_TEXT_SIZE);
    jf_ask_for_first_sweep(&own->first, JF_KNOWN_AFRESH);
}

/* The merge */

static const jf_strategy *study(void *self, const jf_merged *merged, const jf_merge_goals *goals)
{
    planner *own = self;
    jf_strategy_answer *made = &own->studied;
    jf_coverage coverage;
    jf_config config;
    jf_read_coverage(own->services.analyser, &coverage);
    jf_analyser_read_config(own->services.analyser, &config);
    jf_strategy_request request = request_of(goals, &config);
    request.coverage = &coverage;
    made->is_planned = jf_plan_next_sweep(merged, &request, &made->strategy, &made->failure);
    jf_note_failed_plan(&own->services, made);
    return made->is_planned ? &made->strategy : NULL;
}

static void forget(void *self)
{
    ((planner *)self)->next.is_planned = false;
}

static void show(void *self)
{
    planner *own = self;
    if (!own->has_left_run)
        own->next = own->studied;
}

/* Frames */

/* The reduced frame of a preview shows every gap and masked pixel, from either back end.
 * This feature follows the preview in features/all.c, and shares its reduction if there is one. */
static void plan(void *self, void *per_frame, const jf_frame *frame, jf_config *config)
{
    planner *own = self;
    const jf_window window = {frame->offset_x, frame->offset_y, frame->width, frame->height};
    if ((config->index.mode == JF_INDEX_OFF && !jf_is_merge_enabled(own)) || frame->no_pixels ||
        !jf_takes_images(config) ||
        (!frame->first && config->mask_version == own->mapped_mask &&
         memcmp(&window, &own->mapped, sizeof window) == 0))
        return;
    own->mapped = window, own->mapped_mask = config->mask_version;
    *(mapping *)per_frame = (mapping){true, config->preview_side > 0};
    if (config->preview_side == 0)
        config->preview_side = JF_COVERAGE_SIDE;
}

/* Others take a frame that has blocks for one that is to be previewed. */
static void annotate(void *self, void *per_frame, jf_result *result)
{
    const mapping *map = per_frame;
    if (!map->is_due || !result->blocks)
        return;
    jf_coverage_of_blocks(&((planner *)self)->first.coverage, result->window, result->reduction,
                          result->blocks);
    if (!map->is_previewed)
        result->blocks = NULL;
}

/* A grid passes over several crystals, and its last need not be the one that is chosen. */
static void consume(void *self, void *per_frame, const jf_result *result)
{
    planner *own = self;
    const bool is_of_run = own->is_of_run, is_of_grid = own->is_of_grid;
    own->is_of_run = own->is_of_grid = false;
    (void)per_frame;
    if (!jf_is_analysed(result) || is_of_grid)
        return;
    const jf_screening_news news = jf_screen(&own->first.screening, result);
    own->has_left_run = !is_of_run && (own->has_left_run || news == JF_KNOWN_AFRESH);
    own->next.is_planned &= !own->has_left_run;
    if (news != JF_NO_NEWS)
        follow_settings(own);
    jf_ask_for_first_sweep(&own->first, news);
}

static void forget_crystal(planner *own)
{
    own->first.screening = (jf_screening){.collection = own->first.screening.collection};
    own->next.is_planned = false;
    jf_ask_for_first_sweep(&own->first, JF_KNOWN_AFRESH);
}

static bool join(const void *self, jf_run_plan *run, void **work, jf_error *error)
{
    membership *member = *work = jf_allocate(1, sizeof *member, error);
    if (member)
        *member = (membership){(planner *)self, .is_grid = run->settings.mode == JF_RUN_GRID};
    return member != NULL;
}

static void begin(void *work, double width)
{
    membership *member = work;
    (void)width;
    if (!member->has_begun)
        forget_crystal(member->feature);
    member->has_begun = true;
}

static void add(void *work, int64_t place, jf_frame_outcome outcome, const jf_result *result)
{
    const membership *member = work;
    (void)place, (void)outcome, (void)result;
    member->feature->is_of_run = true, member->feature->is_of_grid = member->is_grid;
}

static const jf_consumer_calls calls = {join, begin, add, NULL};

/* The feature */

/* RunWait waits for a first answer, but not for a better one. */
static bool is_busy(const void *self)
{
    return jf_awaits_first_sweep(&((const planner *)self)->first);
}

static void drain(void *self)
{
    planner *own = self;
    pthread_mutex_lock(own->services.lock);
    follow_settings(own);
    pthread_mutex_unlock(own->services.lock);
    jf_first_sweep_drain(&own->first);
}

static bool start(void *self, jf_error *error)
{
    jf_first_sweep_open(&((planner *)self)->first, self);
    jf_listen_to_merging(self, (jf_merge_listener){self, study, show, forget});
    if (!jf_add_consumer(self, &calls, error))
        return false;
    jf_consumer_of(self, &calls)->is_busy = is_busy;
    return true;
}

static void destroy(void *self)
{
    jf_end_merging(self);
    jf_first_sweep_close(&((planner *)self)->first);
}

static void report_strategy(const jf_strategy *strategy, own_state *state)
{
    const strategy_status status = strategy->range > 0 ? COLLECT : ENOUGH;
    *state = (own_state){(int32_t)(strategy->reaches_goal ? status : FALLS_SHORT),
                         strategy->start,
                         strategy->range,
                         100 * strategy->completeness,
                         strategy->multiplicity,
                         .d_min = strategy->d_min};
    snprintf(state->group, sizeof state->group, "%s", strategy->space_group);
    snprintf(state->message, sizeof state->message, "%s", strategy->message);
}

static const char *why_unknown(const planner *own, const jf_config *config)
{
    const char *lack = jf_screening_lack(&own->first.screening);
    if (lack && config->index.mode == JF_INDEX_OFF &&
        (own->has_left_run || !jf_is_merge_enabled(own)))
        return "it needs IndexMode, or a run with MergeEnable";
    const char *failure = own->first.answer.failure.text;
    return lack ? lack : failure[0] ? failure : "it is being worked out";
}

static void report(void *self, jf_report *report)
{
    planner *own = self;
    own_state *state = jf_own_state(self);
    follow_settings(own);
    const jf_strategy_answer *shown = own->next.is_planned ? &own->next : &own->first.answer;
    if (shown->is_planned) {
        report_strategy(&shown->strategy, state);
        return;
    }
    *state = (own_state){UNKNOWN, NAN, NAN, NAN, NAN, .d_min = NAN};
    snprintf(state->message, sizeof state->message, "No strategy: %.480s",
             why_unknown(own, &report->config));
}

static bool reset(void *self, const jf_value *value, jf_error *error)
{
    planner *own = self;
    (void)value, (void)error;
    pthread_mutex_lock(own->services.lock);
    forget_crystal(own);
    own->has_left_run = true;
    pthread_mutex_unlock(own->services.lock);
    return true;
}

static const jf_choice statuses[] = {
    {.label = "Unknown"}, {.label = "Collect"}, {.label = "Enough"}, {.label = "FallsShort"}, {0}};

static const jf_param rows[] = {
    JF_COMMAND_ROW(StrategyReset, reset, "Forget the crystal, as when it is unmounted",
                   .flags = JF_AFTER_FRAMES),
    JF_OWN_STATE_ROW(StrategyStart, JF_REAL, start, "The sweep to collect next: its lowest angle",
                     .unit = "deg", .precision = 1),
    JF_OWN_STATE_ROW(StrategyRange, JF_REAL, range, "Its rotation. 0 if no more is needed",
                     .unit = "deg", .precision = 1),
    JF_OWN_STATE_ROW(StrategyCompleteness, JF_REAL, completeness,
                     "Completeness that the merge will then have", .unit = "%", .precision = 1),
    JF_OWN_STATE_ROW(StrategyMultiplicity, JF_REAL, multiplicity, "Multiplicity likewise",
                     .precision = 2),
    JF_OWN_STATE_ROW(StrategyResolution, JF_REAL, d_min, "Resolution to which those are counted",
                     .unit = "A", .precision = 2),
    JF_OWN_STATE_ROW(StrategyGroup, JF_TEXT, group, "The group that the sweep is planned for"),
    JF_OWN_STATE_ROW(StrategyMessage, JF_TEXT, message, "The strategy, or why there is none"),
    JF_OWN_STATE_ROW(StrategyStatus, JF_CHOICE, status, "Whether that sweep reaches the goals",
                     .choices = statuses, .flags = JF_ANNOUNCES),
};

const jf_feature jf_strategy_feature = {JF_ROWS("Strategy", rows),
                                        .state_size = sizeof(own_state),
                                        .self_size = sizeof(planner),
                                        .per_frame_size = sizeof(mapping),
                                        .start = start,
                                        .destroy = destroy,
                                        .drain = drain,
                                        .plan = plan,
                                        .annotate = annotate,
                                        .consume = consume,
                                        .report = report};
