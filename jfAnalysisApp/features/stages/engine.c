/* The choice of processor, the status and the frame counters. */
#include <stdlib.h>
#include <string.h>

#include "analyser/feature.h"
#include "base/pool.h"

typedef struct own_settings {
    char devices[JF_TEXT_SIZE];
} own_settings;

typedef struct own_state {
    int32_t backend;
    char backend_message[JF_TEXT_SIZE];
} own_state;

static bool retry_gpu(void *self, const jf_value *value, jf_error *error)
{
    const jf_services *services = self;
    (void)value, (void)error;
    jf_draft_setup(services)->settings.config.engine.attempt +=
        jf_health_doubts_gpu(services->health);
    return true;
}

static bool choose_devices(void *self, const jf_value *value, jf_error *error)
{
    jf_engine_settings *engine = &jf_draft_setup(self)->settings.config.engine;
    const char *text = value->text;
    const char *const separators = " ,;";
    engine->device_count = 0;
    memset(engine->devices, 0, sizeof engine->devices);
    for (const char *next = text + strspn(text, separators); *next;
         next += strspn(next, separators)) {
        char *end;
        const long device = strtol(next, &end, 10);
        if (end == next || device < 0 || device > 255 || engine->device_count == JF_MAX_DEVICES)
            return jf_fail(error, "\"%.60s\" is not a list of up to %d GPU numbers, such as 0,1",
                           text, JF_MAX_DEVICES);
        engine->devices[engine->device_count++] = (int32_t)device;
        next = end;
    }
    return true;
}

static void report(void *self, jf_report *report)
{
    own_state *state = jf_own_state(self);
    state->backend = report->pipeline.backend;
    snprintf(state->backend_message, JF_TEXT_SIZE, "%s", report->pipeline.description);
}

static const jf_choice backends[] = {{.label = "Auto"}, {.label = "CPU"}, {.label = "GPU"}, {0}};
static const jf_choice backends_in_use[] = {
    {.label = "None"}, {.label = "CPU"}, {.label = "GPU"}, {0}};
static const jf_choice statuses[] = {
    {"OK", JF_NO_ALARM}, {"Warning", JF_MINOR}, {"Error", JF_MAJOR}, {0}};
static const jf_choice frame_statuses[] = {{"OK", JF_NO_ALARM},
                                           {"Dropped", JF_MINOR},
                                           {"Refused", JF_MAJOR},
                                           {"Crowded", JF_MINOR},
                                           {"Failed", JF_MAJOR},
                                           {"Skipped", JF_NO_ALARM},
                                           {0}};

static const jf_param rows[] = {
    JF_SETTING_ROW(Backend, JF_CHOICE, config.engine.backend,
                   "Where to analyse. Auto takes the GPU if there is one", .choices = backends,
                   .apply = retry_gpu),
    JF_OWN_SETTING_ROW(Devices, JF_TEXT, devices,
                       "GPUs to spread frames over, such as 0,1. Empty is GPU 0",
                       .apply = choose_devices),
    JF_SETTING_ROW(CpuThreads, JF_INTEGER, config.engine.threads,
                   "Threads for CPU analysis and staging. 0 chooses", JF_RANGE(0, JF_MAX_THREADS)),
    JF_SETTING_ROW(DisplayRate, JF_REAL, display_rate,
                   "Most updates a second of the result PVs. 0 posts every frame", .initial = "10",
                   JF_RANGE(0, 1000), .unit = "Hz", .precision = 1),
    JF_SETTING_ROW(HoldMemory, JF_REAL, hold_megabytes,
                   "Dropped frames that may wait their turn. Past this all go on unanalysed",
                   .initial = "1000", JF_RANGE(0, 1e6), .unit = "MB"),
    JF_COMMAND_ROW(ClearStatus, jf_clear_status, "Forget refused settings and past errors"),
    JF_COMMAND_ROW(ResetCounters, jf_reset_counters, "Zero the frame counters and latencies",
                   .flags = JF_AFTER_FRAMES),
    JF_RESULT_ROW(FrameId, JF_INTEGER, frame_id, "The id of the frame these results are of"),
    JF_RESULT_ROW(FrameStatus, JF_CHOICE, status, "Whether the frame was analysed",
                  .choices = frame_statuses),
    JF_RESULT_ROW(SettingsVersion, JF_INTEGER, settings_version,
                  "Goes up with every change of a setting"),
    JF_RESULT_ROW(MaskVersion, JF_INTEGER, mask_version, "Goes up when the mask in use changes"),
    JF_RESULT_ROW(ModelVersion, JF_INTEGER, model_version,
                  "Goes up with geometry, scan or lattice"),
    JF_STATE_ROW(Status, JF_CHOICE, status, "The worst of the present problems",
                 .choices = statuses),
    JF_STATE_ROW(StatusMessage, JF_TEXT, status_message, "That problem in a sentence",
                 .flags = JF_CARRIES_STATUS),
    JF_STATE_ROW(LastError, JF_TEXT, last_error, "The latest error, kept until ClearStatus"),
    JF_OWN_STATE_ROW(BackendInUse, JF_CHOICE, backend, "Where the analysis runs",
                     .choices = backends_in_use),
    JF_OWN_STATE_ROW(BackendMessage, JF_TEXT, backend_message,
                     "Which processor is in use, and why"),
    JF_STATE_ROW(NumOffered, JF_REAL, frames.offered, "Frames received: the next four together"),
    JF_STATE_ROW(NumAnalysed, JF_REAL, frames.analysed, "Frames analysed"),
    JF_STATE_ROW(NumDropped, JF_REAL, frames.dropped, "Frames not analysed because of overload"),
    JF_STATE_ROW(NumRefused, JF_REAL, frames.refused, "Frames that were refused or that failed"),
    JF_STATE_ROW(
        NumSkipped, JF_REAL, frames.skipped,
        "Frames left out. By MinCallbackTime, EnableCallbacks, or as an image's further threshold"),
};

const jf_feature jf_engine_feature = {JF_ROWS("Engine and status", rows),
                                      .settings_size = sizeof(own_settings),
                                      .state_size = sizeof(own_state), .report = report};
