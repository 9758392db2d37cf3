/* The rotation monitor, as a consumer of runs. */
#include "features/runs/rotation/rotation_monitor.h"
#include "features/runs/runs.h"
#include "features/runs/trend.h"

typedef jf_monitor_settings own_settings;
typedef jf_monitor_state own_state;

typedef struct rotations {
    jf_services services;
    jf_consumer consumer;
} rotations;

static bool join(const void *self, jf_run_plan *plan, void **work, jf_error *error)
{
    if (plan->settings.mode != JF_RUN_ROTATION)
        return true;
    plan->has_one_width = true; /* since it compares frames */
    *work = jf_monitor_create(jf_own_settings(self), &plan->rule, error);
    return *work != NULL;
}

static void begin(void *monitor, double width)
{
    jf_monitor_start(monitor, width);
}

static void add(void *monitor, int64_t place, jf_frame_outcome outcome, const jf_result *result)
{
    if (jf_is_judged(outcome))
        jf_monitor_add(monitor, place, result);
}

static void end(void *monitor, bool is_final, const char *doubt)
{
    (void)doubt;
    if (is_final)
        jf_monitor_finish(monitor);
}

static bool start(void *self, jf_error *error)
{
    static const jf_consumer_calls calls = {join, begin, add, end};
    return jf_add_consumer(self, &((rotations *)self)->consumer, &calls, error);
}

static void report(void *self, jf_report *report)
{
    const jf_rotation_monitor *monitor = ((rotations *)self)->consumer.work;
    (void)report;
    *(own_state *)jf_own_state(self) = (own_state){0};
    if (monitor)
        jf_monitor_read_state(monitor, jf_own_state(self));
}

static size_t read_trend(const void *self, size_t column, double *values, size_t capacity)
{
    const jf_rotation_monitor *monitor = ((const rotations *)self)->consumer.work;
    return monitor ? jf_monitor_read_trend(monitor, column, values, capacity) : 0;
}

static uint64_t changes(const void *self)
{
    return ((const rotations *)self)->consumer.changes;
}

static const jf_choice decay[] = {{.label = "OK"}, {"Decay", JF_MAJOR}, {0}};
static const jf_choice drift[] = {{.label = "OK"}, {"Leaving", JF_MAJOR}, {0}};
static const jf_choice overloads[] = {{.label = "OK"}, {"Overloads", JF_MINOR}, {0}};

static const jf_param rows[] = {
    JF_OWN_SETTING_ROW(WatchWedge, JF_REAL, wedge, "Rotation that is judged at a time",
                       .initial = "5", JF_RANGE(0.1, 90), .unit = "deg", .precision = 1),
    JF_OWN_SETTING_ROW(WatchDecayLimit, JF_REAL, decay_limit, "Rise of the B factor that is decay",
                       .initial = "10", JF_RANGE(0.1, 1000), .unit = "A^2", .precision = 1),
    JF_OWN_SETTING_ROW(WatchDriftLimit, JF_REAL, drift_limit,
                       "Least share of the best wedge's spots. 0 is off", .initial = "10",
                       JF_RANGE(0, 100), .unit = "%", .precision = 1),
    JF_OWN_SETTING_ROW(WatchHalfTurnLimit, JF_REAL, half_turn_limit,
                       "Least share of those half a turn before. 0 is off", .initial = "50",
                       JF_RANGE(0, 100), .unit = "%", .precision = 1),
    JF_OWN_SETTING_ROW(WatchOverloadLimit, JF_REAL, overload_limit,
                       "Greatest share of saturated spots. 100 is off", .initial = "1",
                       JF_RANGE(0, 100), .unit = "%", .precision = 1),
    JF_OWN_STATE_ROW(DecayAlarm, JF_CHOICE, decays, "Whether the crystal has decayed",
                     .choices = decay),
    JF_OWN_STATE_ROW(DriftAlarm, JF_CHOICE, drifts, "Whether the crystal is leaving the beam",
                     .choices = drift),
    JF_OWN_STATE_ROW(OverloadAlarm, JF_CHOICE, overloads, "Whether too many spots are saturated",
                     .choices = overloads),
    JF_OWN_STATE_ROW(WatchMessage, JF_TEXT, message, "What raised each alarm, and when"),
    JF_OWN_STATE_ROW(WatchBFactor, JF_REAL, b_rise, "The rise of the B factor so far",
                     .unit = "A^2", .precision = 1),
    JF_LIST_ROW(WatchFrame, read_trend, 0, "Each point's frame, counted from 0",
                .length = JF_TREND_POINTS, .list_version = changes),
    JF_LIST_ROW(WatchSpots, read_trend, 1, "Bragg spots against frame", .length = JF_TREND_POINTS,
                .unit = "spots", .precision = 1, .list_version = changes),
    JF_LIST_ROW(WatchResolution, read_trend, 2,
                "Resolution against frame. NaN where it is not measurable",
                .length = JF_TREND_POINTS, .unit = "A", .precision = 2, .list_version = changes),
    JF_LIST_ROW(WatchOverloads, read_trend, 3, "Saturated Bragg spots against frame",
                .length = JF_TREND_POINTS, .unit = "spots", .precision = 1,
                .list_version = changes),
};

const jf_feature jf_rotation_feature = {JF_ROWS("Rotation watch", rows),
                                        .settings_size = sizeof(own_settings),
                                        .state_size = sizeof(own_state),
                                        .self_size = sizeof(rotations),
                                        .start = start,
                                        .report = report};
