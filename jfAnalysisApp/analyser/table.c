/* The parameter table, and the rows that belong to no one stage. */
#include "analyser/table.h"

#include "base/pool.h"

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
static const jf_choice transfers[] = {
    {.label = "None"}, {.label = "Pinned"}, {.label = "Staged"}, {0}};

static const jf_param engine_rows[] = {
    JF_SETTING_ROW(Backend, JF_CHOICE, config.engine.backend,
                   "Where to analyse. Auto takes the GPU if there is one", .choices = backends),
    JF_SETTING_ROW(Devices, JF_TEXT, devices,
                   "GPUs to spread frames over, such as 0,1. Empty is GPU 0"),
    JF_SETTING_ROW(CpuThreads, JF_INTEGER, config.engine.threads,
                   "Threads for CPU analysis and staging. 0 chooses", JF_RANGE(0, JF_MAX_THREADS)),
    JF_SETTING_ROW(DisplayRate, JF_REAL, display_rate,
                   "Most updates a second of the result PVs. 0 posts every frame", .initial = "10",
                   JF_RANGE(0, 1000), .unit = "Hz", .precision = 1),
    JF_SETTING_ROW(HoldMemory, JF_REAL, hold_megabytes,
                   "Dropped frames that may wait their turn. Past this all go on unanalysed",
                   .initial = "1000", JF_RANGE(0, 1e6), .unit = "MB"),
    JF_COMMAND_ROW(ClearStatus, JF_CLEAR_STATUS, "Forget refused settings and past errors"),
    JF_COMMAND_ROW(ResetCounters, JF_RESET_COUNTERS, "Zero the frame counters and latencies"),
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
    JF_STATE_ROW(StatusMessage, JF_TEXT, status_message, "That problem in a sentence"),
    JF_STATE_ROW(LastError, JF_TEXT, last_error, "The latest error, kept until ClearStatus"),
    JF_STATE_ROW(BackendInUse, JF_CHOICE, backend, "Where the analysis runs",
                 .choices = backends_in_use),
    JF_STATE_ROW(BackendMessage, JF_TEXT, backend_message, "Which processor is in use, and why"),
    JF_STATE_ROW(NumOffered, JF_REAL, offered, "Frames received: the next four together"),
    JF_STATE_ROW(NumAnalysed, JF_REAL, analysed, "Frames analysed"),
    JF_STATE_ROW(NumDropped, JF_REAL, dropped, "Frames not analysed because of overload"),
    JF_STATE_ROW(NumRefused, JF_REAL, refused, "Frames that were refused or that failed"),
    JF_STATE_ROW(
        NumSkipped, JF_REAL, skipped,
        "Frames left out. By MinCallbackTime, EnableCallbacks, or as an image's further threshold"),
};

#define STAGE_ROW(name, stage, description)                                                        \
    JF_STATE_ROW(name, JF_REAL, stage_milliseconds[stage], description, .unit = "ms",              \
                 .precision = 3)

static const jf_param speed_rows[] = {
    JF_STATE_ROW(Transfer, JF_CHOICE, transfer, "How the last frame reached the GPU",
                 .choices = transfers),
    JF_STATE_ROW(FrameRate, JF_REAL, frame_rate, "Frames analysed a second", .unit = "Hz",
                 .precision = 1),
    JF_STATE_ROW(DataRate, JF_REAL, data_rate, "Pixels analysed, as uncompressed bytes",
                 .unit = "GB/s", .precision = 2),
    JF_STATE_ROW(Latency, JF_REAL, latency,
                 "Median time from array in to result out, since ResetCounters", .unit = "ms",
                 .precision = 3),
    JF_STATE_ROW(LatencyTail, JF_REAL, latency_tail, "The 99th percentile of that time",
                 .unit = "ms", .precision = 3),
    STAGE_ROW(UploadTime, JF_STAGE_UPLOAD, "Time to copy a frame to the GPU"),
    STAGE_ROW(DecodeTime, JF_STAGE_DECODE, "Time to decompress and convert a frame"),
    STAGE_ROW(HotTime, JF_STAGE_DEFECTS, "Time to learn defects from a frame"),
    STAGE_ROW(ThresholdTime, JF_STAGE_THRESHOLD, "Time to mark a frame's strong pixels"),
    STAGE_ROW(GroupTime, JF_STAGE_GROUP, "Time to group them into spots, or to cluster strips"),
    STAGE_ROW(PredictTime, JF_STAGE_PREDICT, "Time to predict a frame's reflections"),
    STAGE_ROW(IntegrateTime, JF_STAGE_INTEGRATE, "Time to integrate them"),
    STAGE_ROW(ProfileTime, JF_STAGE_PROFILE, "Time for profile, ice and background"),
    STAGE_ROW(IndexTime, JF_STAGE_INDEX, "Time to index a frame, GPU and host"),
};

static const jf_param file_rows[] = {
    JF_SETTING_ROW(
        ResultsFile, JF_TEXT, results_file,
        "HDF5 file for every frame's results. Each write starts a new one; empty ends it"),
    JF_COMMAND_ROW(ResultsFlush, JF_FLUSH_RESULTS, "Put the results so far in the file now"),
    JF_STATE_ROW(ResultsPath, JF_TEXT, results_path, "That file, numbered if the name was taken"),
    JF_STATE_ROW(ResultsWritten, JF_REAL, results_written, "Frames in it"),
    JF_STATE_ROW(ResultsLost, JF_REAL, results_lost, "Frames that could not be written to it"),
};

static const jf_param_group recording_rows = {"Results file", file_rows, JF_COUNT(file_rows)};
const jf_param_group jf_engine_rows = {"Engine and status", engine_rows, JF_COUNT(engine_rows)};
const jf_param_group jf_speed_rows = {"Speed", speed_rows, JF_COUNT(speed_rows)};

static const jf_param_group *const groups[] = {
    &jf_engine_rows,   &jf_input_rows,      &jf_geometry_rows,  &jf_defect_rows,  &jf_spot_rows,
    &jf_index_rows,    &jf_predict_rows,    &jf_integrate_rows, &jf_metric_rows,  &jf_shadow_rows,
    &jf_jungfrau_rows, &jf_photon_rows,     &jf_strip_rows,     &jf_event_rows,   &jf_bragg_rows,
    &jf_run_rows,      &jf_grid_rows,       &jf_serial_rows,    &jf_monitor_rows, &jf_preview_rows,
    &jf_gather_rows,   &jf_collection_rows, &recording_rows,    &jf_speed_rows};

const jf_param_table jf_analyser_table = {groups, JF_COUNT(groups)};

void jf_config_defaults(jf_config *config)
{
    jf_settings settings = {0};
    jf_param_defaults(&jf_analyser_table, &settings);
    *config = settings.config;
}
