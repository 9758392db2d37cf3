/* The rotation watch as a feature: its PVs, and its part in a run. */
#include <string.h>

#include "analyser/analyser.h"
#include "features/runs/rotation/lattice_watch.h"
#include "features/runs/rotation/watch.h"
#include "features/runs/runs.h"
#include "features/runs/trend.h"

typedef jf_watch_limits own_settings;
typedef jf_watch_state own_state;

typedef struct rotation_feature {
    jf_services services;
    jf_lattice_watch *lattices; /* for every run, since a run's work may own nothing */
} rotation_feature;

/* The work of one run. */
typedef struct rotation_monitor {
    jf_lattice_watch *lattices;
    jf_config config;
    own_settings settings;
    jf_bragg_settings rule;
    jf_watch watch;
    jf_trend trend;
} rotation_monitor;

static bool join(const void *self, jf_run_plan *plan, void **work, jf_error *error)
{
    const rotation_feature *own = self;
    if (plan->settings.mode != JF_RUN_ROTATION)
        return true;
    if (!jf_lattice_watch_start(own->lattices, error))
        return false;
    plan->has_one_width = true; /* since it compares frames */
    rotation_monitor *monitor = *work = jf_allocate(1, sizeof *monitor, error);
    if (monitor) {
        monitor->lattices = own->lattices;
        monitor->config = own->services.shared->config;
        monitor->settings = *(const own_settings *)jf_own_settings(self);
        monitor->rule = plan->rule;
    }
    return monitor != NULL;
}

static void begin(void *work, double step)
{
    rotation_monitor *monitor = work;
    jf_watch_begin(&monitor->watch, &monitor->settings, &monitor->rule, step);
    jf_lattice_watch_begin(monitor->lattices, &monitor->config, &monitor->settings);
    memset(&monitor->trend, 0, sizeof monitor->trend);
    monitor->trend.places_a_point = 1;
}

static void add(void *work, int64_t place, jf_frame_outcome outcome, const jf_result *result)
{
    rotation_monitor *monitor = work;
    const jf_scalars *scalars = &result->scalars;
    if (!jf_is_judged(outcome))
        return;
    const int32_t overloads = jf_watch_add(&monitor->watch, place, result);
    jf_lattice_watch_add(monitor->lattices, place, &monitor->watch.sample, result);
    jf_trend_add(&monitor->trend, place,
                 (double[]){scalars->bragg_spots,
                            scalars->has_resolution ? scalars->resolution : NAN, overloads});
}

static void end(void *work, bool is_final, const char *doubt)
{
    rotation_monitor *monitor = work;
    (void)doubt;
    if (!is_final)
        return;
    jf_watch_end(&monitor->watch);
    jf_lattice_watch_end(monitor->lattices);
}

static const jf_consumer_calls calls = {join, begin, add, end};

static void ask_for_display(void *self)
{
    jf_ask_for_display(self);
}

static bool start(void *self, jf_error *error)
{
    rotation_feature *own = self;
    own->lattices = jf_lattice_watch_create(ask_for_display, self, error);
    return own->lattices && jf_add_consumer(self, &calls, error);
}

static void destroy(void *self)
{
    jf_lattice_watch_destroy(((rotation_feature *)self)->lattices);
}

static void drain(void *self)
{
    const rotation_feature *own = self;
    if (jf_lattice_watch_wait(own->lattices))
        jf_analyser_await_display(own->services.analyser);
}

static void report(void *self, jf_report *report)
{
    const rotation_monitor *monitor = jf_consumer_of(self, &calls)->work;
    own_state *state = jf_own_state(self);
    if (!monitor) {
        *state = (own_state){0};
        return;
    }
    jf_alarms alarms = monitor->watch.alarms;
    jf_error error;
    if (!jf_lattice_watch_read(monitor->lattices, &alarms, &error))
        jf_note_problem(&report->problem, JF_WARNING, error.text);
    jf_alarms_read(&alarms, state);
}

static size_t read_trend(const void *self, size_t column, double *values, size_t capacity)
{
    const rotation_monitor *monitor = jf_consumer_of(self, &calls)->work;
    return monitor ? jf_trend_read(&monitor->trend, column, values, capacity) : 0;
}

static uint64_t changes(const void *self)
{
    return jf_consumer_of(self, &calls)->changes;
}

static const jf_choice diffraction[] = {{.label = "OK"}, {"None", JF_MAJOR}, {0}};
static const jf_choice movements[] = {
    {.label = "OK"}, {"Moved", JF_MAJOR}, {"Slipped", JF_MINOR}, {"Changed", JF_MAJOR}, {0}};
static const jf_choice decay[] = {{.label = "OK"}, {"Decay", JF_MAJOR}, {0}};
static const jf_choice drift[] = {{.label = "OK"}, {"Leaving", JF_MAJOR}, {0}};
static const jf_choice overloads[] = {{.label = "OK"}, {"Overloads", JF_MINOR}, {0}};

static const jf_param rows[] = {
    JF_OWN_SETTING_ROW(WatchWedge, JF_REAL, wedge, "Rotation that is judged at a time",
                       .initial = "5", JF_RANGE(0.1, 90), .unit = "deg", .precision = 1),
    JF_OWN_SETTING_ROW(WatchDecayLimit, JF_REAL, decay, "Rise of the B factor that is decay",
                       .initial = "10", JF_RANGE(0.1, 1000), .unit = "A^2", .precision = 1),
    JF_OWN_SETTING_ROW(WatchDriftLimit, JF_REAL, drift,
                       "Least share of the best wedge's spots. 0 is off", .initial = "10",
                       JF_RANGE(0, 100), .unit = "%", .precision = 1),
    JF_OWN_SETTING_ROW(WatchHalfTurnLimit, JF_REAL, half_turn,
                       "Least share of those half a turn before. 0 is off", .initial = "50",
                       JF_RANGE(0, 100), .unit = "%", .precision = 1),
    JF_OWN_SETTING_ROW(WatchOverloadLimit, JF_REAL, overload,
                       "Greatest share of saturated spots. 100 is off", .initial = "1",
                       JF_RANGE(0, 100), .unit = "%", .precision = 1),
    JF_OWN_SETTING_ROW(WatchSlipLimit, JF_REAL, slip,
                       "Turn of the crystal that is a slip. 0 is off", .initial = "1",
                       JF_RANGE(0, 180), .unit = "deg", .precision = 2),
    JF_OWN_STATE_ROW(DiffractionAlarm, JF_CHOICE, is_blank,
                     "Whether the rotation shows no diffraction", .choices = diffraction),
    JF_OWN_STATE_ROW(DecayAlarm, JF_CHOICE, decays, "Whether the crystal has decayed",
                     .choices = decay),
    JF_OWN_STATE_ROW(DriftAlarm, JF_CHOICE, drifts, "Whether the crystal is leaving the beam",
                     .choices = drift),
    JF_OWN_STATE_ROW(CrystalAlarm, JF_CHOICE, movement,
                     "Whether the crystal has slipped or changed", .choices = movements),
    JF_OWN_STATE_ROW(OverloadAlarm, JF_CHOICE, overloads, "Whether too many spots are saturated",
                     .choices = overloads),
    JF_OWN_STATE_ROW(WatchMessage, JF_TEXT, message, "What raised each alarm, and when"),
    JF_OWN_STATE_ROW(WatchBFactor, JF_REAL, b_rise, "The rise of the B factor so far",
                     .unit = "A^2", .precision = 1),
    JF_OWN_STATE_ROW(WatchSlip, JF_REAL, slip, "The crystal's turn on its mount so far",
                     .unit = "deg", .precision = 2),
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
                                        .self_size = sizeof(rotation_feature),
                                        .start = start,
                                        .destroy = destroy,
                                        .drain = drain,
                                        .report = report};
