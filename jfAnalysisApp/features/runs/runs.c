#include "analyser/table.h"

static const jf_choice classes[] = {
    {.label = "Unjudged"}, {.label = "Blank"}, {.label = "Hit"}, {0}};
static const jf_choice modes[] = {
    {.label = "Serial"}, {.label = "Grid"}, {.label = "Rotation"}, {0}};
static const jf_choice phases[] = {{.label = "Idle"},        {.label = "Armed"},
                                   {.label = "Running"},     {.label = "Complete"},
                                   {"Incomplete", JF_MINOR}, {0}};
static const jf_choice ends[] = {
    {.label = "None"}, {.label = "LastFrame"}, {.label = "Stopped"}, {.label = "TimedOut"}, {0}};

static const jf_param bragg_rows[] = {
    JF_SETTING_ROW(BraggMinSpots, JF_INTEGER, answers.bragg.min_spots,
                   "Bragg spots that make a frame a hit", .initial = "10", JF_RANGE(1, 1000000)),
    JF_SETTING_ROW(BraggDMin, JF_REAL, answers.bragg.d_min,
                   "No spot at a smaller d counts. 0 is off", JF_RANGE(0, 1e4), .unit = "A",
                   .precision = 2),
    JF_SETTING_ROW(BraggDMax, JF_REAL, answers.bragg.d_max,
                   "No spot at a larger d counts. 0 is off", JF_RANGE(0, 1e6), .unit = "A",
                   .precision = 2),
    JF_SETTING_ROW(BraggMustIndex, JF_CHOICE, answers.bragg.must_index,
                   "A hit must also be indexed", .choices = jf_no_yes),
    JF_SETTING_ROW(VetoEnable, JF_CHOICE, answers.bragg.vetoes, "Hold back blank frames",
                   .choices = jf_disable_enable),
    JF_SETTING_ROW(VetoKeepEvery, JF_INTEGER, answers.bragg.keep_every,
                   "Pass on every Nth blank all the same. 0 passes none", .initial = "100",
                   JF_RANGE(0, INT32_MAX)),
    JF_RESULT_ROW(NumBraggSpots, JF_INTEGER, bragg_spots, "Spots that are not ice or a hot pixel"),
    JF_RESULT_ROW(FrameClass, JF_CHOICE, frame_class, "Whether the frame diffracts",
                  .choices = classes),
    JF_RESULT_ROW(Vetoed, JF_INTEGER, vetoed, "1 if the veto holds the frame back"),
    JF_STATE_ROW(NumVetoed, JF_REAL, answers.vetoed, "Frames held back by the veto"),
};

static const jf_param run_rows[] = {
    JF_SETTING_ROW(RunMode, JF_CHOICE, answers.run.mode, "What the next run is", .choices = modes),
    JF_SETTING_ROW(
        RunFrames, JF_INTEGER, answers.run.frames,
        "Frames to expect. 0 goes on until RunStop or the time-out. A grid has its own size",
        JF_RANGE(0, INT32_MAX)),
    JF_SETTING_ROW(
        RunFirstId, JF_INTEGER, answers.run.first_id,
        "Id or attribute of the first frame. -1 takes the collection's first, or an attribute's 0",
        .initial = "-1", JF_RANGE(-1, INT32_MAX)),
    JF_SETTING_ROW(RunPlaceAttribute, JF_TEXT, answers.run.place_attribute,
                   "NDAttribute that numbers the frames. Empty asks the driver, or uses their ids"),
    JF_SETTING_ROW(RunTimeout, JF_REAL, answers.run.timeout,
                   "Time with no frame that ends a run. 0 is never", .initial = "60",
                   JF_RANGE(0, 1e6), .unit = "s", .precision = 1),
    JF_SETTING_ROW(RunLateTimeout, JF_REAL, answers.run.late_timeout,
                   "The same once its last frame has come", .initial = "0.2", JF_RANGE(0, 1e6),
                   .unit = "s", .precision = 2),
    JF_COMMAND_ROW(RunArm, JF_ARM_RUN, "Forget the last run and start one"),
    JF_COMMAND_ROW(RunStop, JF_STOP_RUN, "End the run with the frames so far"),
    JF_COMMAND_ROW(RunWait, JF_AWAIT_RUN, "Completes when no run is active"),
    JF_STATE_ROW(RunEnd, JF_CHOICE, answers.run.end, "What ended the run", .choices = ends),
    JF_STATE_ROW(RunMessage, JF_TEXT, answers.run.message, "The run in a sentence"),
    JF_STATE_ROW(RunNumber, JF_INTEGER, answers.run.number, "Goes up with each RunArm"),
    JF_STATE_ROW(RunExpected, JF_REAL, answers.run.expected, "Frames expected. 0 is no set length"),
    JF_STATE_ROW(RunAnalysed, JF_REAL, answers.run.analysed, "Frames judged: hits and blanks"),
    JF_STATE_ROW(RunHits, JF_REAL, answers.run.hits, "Frames that diffract"),
    JF_STATE_ROW(RunBlank, JF_REAL, answers.run.blank, "Frames that do not diffract"),
    JF_STATE_ROW(RunDropped, JF_REAL, answers.run.dropped, "Frames lost to overload, or skipped"),
    JF_STATE_ROW(RunRefused, JF_REAL, answers.run.refused, "Frames that could not be judged"),
    JF_STATE_ROW(RunMissing, JF_REAL, answers.run.missing, "Frames that never came"),
    JF_STATE_ROW(RunRepeated, JF_REAL, answers.run.repeated,
                 "Frames whose place was already filled"),
    JF_STATE_ROW(RunStray, JF_REAL, answers.run.stray, "Frames with no place in the run"),
    JF_STATE_ROW(RunAnswerTime, JF_REAL, answers.run.answer_milliseconds,
                 "Time from the last result to the answer", .unit = "ms", .precision = 3),
    JF_STATE_ROW(RunState, JF_CHOICE, answers.run.phase, "How far the run has come",
                 .choices = phases),
    JF_STATE_ROW(RunActive, JF_CHOICE, answers.run.active, "Yes from RunArm until the run ends",
                 .choices = jf_no_yes),
};

const jf_param_group jf_bragg_rows = {"Hit or blank", bragg_rows, JF_COUNT(bragg_rows)};
const jf_param_group jf_run_rows = {"Runs", run_rows, JF_COUNT(run_rows)};
