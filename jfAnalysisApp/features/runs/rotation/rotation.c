#include "analyser/table.h"
#include "features/runs/trend.h"

static const jf_choice decay[] = {{.label = "OK"}, {"Decay", JF_MAJOR}, {0}};
static const jf_choice drift[] = {{.label = "OK"}, {"Leaving", JF_MAJOR}, {0}};
static const jf_choice overloads[] = {{.label = "OK"}, {"Overloads", JF_MINOR}, {0}};

static const jf_param watch_rows[] = {
    JF_SETTING_ROW(WatchWedge, JF_REAL, answers.watch.wedge, "Rotation that is judged at a time",
                   .initial = "5", JF_RANGE(0.1, 90), .unit = "deg", .precision = 1),
    JF_SETTING_ROW(WatchDecayLimit, JF_REAL, answers.watch.decay_limit,
                   "Rise of the B factor that is decay", .initial = "10", JF_RANGE(0.1, 1000),
                   .unit = "A^2", .precision = 1),
    JF_SETTING_ROW(WatchDriftLimit, JF_REAL, answers.watch.drift_limit,
                   "Least share of the best wedge's spots. 0 is off", .initial = "10",
                   JF_RANGE(0, 100), .unit = "%", .precision = 1),
    JF_SETTING_ROW(WatchHalfTurnLimit, JF_REAL, answers.watch.half_turn_limit,
                   "Least share of those half a turn before. 0 is off", .initial = "50",
                   JF_RANGE(0, 100), .unit = "%", .precision = 1),
    JF_SETTING_ROW(WatchOverloadLimit, JF_REAL, answers.watch.overload_limit,
                   "Greatest share of saturated spots. 100 is off", .initial = "1",
                   JF_RANGE(0, 100), .unit = "%", .precision = 1),
    JF_STATE_ROW(DecayAlarm, JF_CHOICE, answers.watch.decays, "Whether the crystal has decayed",
                 .choices = decay),
    JF_STATE_ROW(DriftAlarm, JF_CHOICE, answers.watch.drifts,
                 "Whether the crystal is leaving the beam", .choices = drift),
    JF_STATE_ROW(OverloadAlarm, JF_CHOICE, answers.watch.overloads,
                 "Whether too many spots are saturated", .choices = overloads),
    JF_STATE_ROW(WatchMessage, JF_TEXT, answers.watch.message, "What raised each alarm, and when"),
    JF_STATE_ROW(WatchBFactor, JF_REAL, answers.watch.b_rise, "The rise of the B factor so far",
                 .unit = "A^2", .precision = 1),
    JF_LIST_ROW(WatchFrame, JF_WATCH_LIST, 0, "Each point's frame, counted from 0",
                .length = JF_TREND_POINTS),
    JF_LIST_ROW(WatchSpots, JF_WATCH_LIST, 1, "Bragg spots against frame",
                .length = JF_TREND_POINTS, .unit = "spots", .precision = 1),
    JF_LIST_ROW(WatchResolution, JF_WATCH_LIST, 2,
                "Resolution against frame. NaN where it is not measurable",
                .length = JF_TREND_POINTS, .unit = "A", .precision = 2),
    JF_LIST_ROW(WatchOverloads, JF_WATCH_LIST, 3, "Saturated Bragg spots against frame",
                .length = JF_TREND_POINTS, .unit = "spots", .precision = 1),
};

const jf_param_group jf_monitor_rows = {"Rotation watch", watch_rows, JF_COUNT(watch_rows)};
