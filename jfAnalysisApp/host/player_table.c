#include "host/player_table.h"

#define AT(field) offsetof(jf_player_values, field)

static const jf_choice sources[] = {
    {.label = "Auto"}, {.label = "File"}, {.label = "Simulator"}, {0}};
static const jf_choice codecs[] = {
    {.label = "None"}, {.label = "AsStored"}, {.label = "BSLZ4"}, {0}};
static const jf_choice image_modes[] = {
    {.label = "Single"}, {.label = "Multiple"}, {.label = "Continuous"}, {0}};
static const jf_choice done_acquire[] = {{.label = "Done"}, {.label = "Acquire"}, {0}};
static const jf_choice states[] = {{.label = "Idle"},         {.label = "Acquire"},
                                   {.label = "Readout"},      {.label = "Correct"},
                                   {.label = "Saving"},       {.label = "Aborting"},
                                   {"Error", JF_MAJOR},       {.label = "Waiting"},
                                   {.label = "Initializing"}, {0}};

/* InputMode and ReplayDataset precede ReplayFile, which start-up must open with them. */
static const jf_param replay_rows[] = {
    {"InputMode", JF_SETTING, JF_CHOICE, AT(cache.input_mode),
     "The kind of detector that is played; set the analysis's to match", .choices = jf_input_modes},
    {"Source", JF_SETTING, JF_CHOICE, AT(cache.source),
     "What plays; Auto is ReplayFile if one is named, else the simulator", .choices = sources},
    {"ReplayDataset", JF_SETTING, JF_TEXT, AT(cache.dataset),
     .description = "The frames' path inside the file; empty finds it"},
    {"ReplayFile", JF_SETTING, JF_TEXT, AT(cache.file), .description = "The HDF5 file to play",
     .flags = JF_NAMES_FILE},
    {"SimSettings", JF_SETTING, JF_TEXT, AT(cache.simulation),
     .description = "The simulator's settings, as Name=Value words", .flags = JF_GUARDED},
    {"ReplayCodec", JF_SETTING, JF_CHOICE, AT(cache.codec),
     "How frames are compressed: not at all, as the file has them, or always as bslz4",
     .choices = codecs},
    {"CacheMemory", JF_SETTING, JF_INTEGER, AT(cache.cache_megabytes),
     "Memory for frames kept to play again", "2000", .most = 1e6, .unit = "MB"},
    {"FirstFrame", JF_SETTING, JF_INTEGER, AT(first_frame),
     "The frame that each acquisition starts at, counted from 0", .most = INT32_MAX},
    {"Loop", JF_SETTING, JF_CHOICE, AT(loop), "Go on from frame 0 after the last frame", "Yes",
     .choices = jf_no_yes},
    {"LoseFrames", JF_SETTING, JF_REAL, AT(lost_share),
     "Share of the frames that get an id but are never sent", .most = 100, .unit = "%",
     .precision = 1},
    {"LoseSeed", JF_SETTING, JF_INTEGER, AT(loss_seed),
     "Chooses which frames of an acquisition are lost", "1", .most = INT32_MAX},
    {"Load", JF_COMMAND, JF_INTEGER, 0, "Fill the cache now, so that the first pass keeps its rate",
     .most = 1},
    {"NumFrames", JF_STATE, JF_INTEGER, AT(frames), .description = "Frames in the series"},
    {"NumCached", JF_STATE, JF_INTEGER, AT(cached), .description = "Frames in the cache"},
    {"NumLost", JF_STATE, JF_INTEGER, AT(lost), .description = "Frames lost in this acquisition"},
    {"ReplayRate", JF_STATE, JF_REAL, AT(rate), "The mean rate of this acquisition", .unit = "Hz",
     .precision = 1},
};

static const jf_param acquisition_rows[] = {
    {"ImageMode", JF_SETTING, JF_CHOICE, AT(image_mode), "One frame, NumImages, or until stopped",
     "Multiple", .choices = image_modes},
    {"NumImages", JF_SETTING, JF_INTEGER, AT(images),
     "Frames to play; 0 plays to the end of the series", .most = INT32_MAX},
    {"AcquirePeriod", JF_SETTING, JF_REAL, AT(period),
     "Time from frame to frame; 0 plays as fast as frames are taken, with none dropped",
     .most = 3600, .unit = "s", .precision = 6},
};

/* Acquire is last, so that a client that sees it fall finds the other rows final. */
static const jf_param progress_rows[] = {
    {"MaxSizeX", JF_STATE, JF_INTEGER, AT(width), "The frames' width", .unit = "px"},
    {"MaxSizeY", JF_STATE, JF_INTEGER, AT(height), "The frames' height", .unit = "px"},
    {"ArrayCounter", JF_SETTING, JF_INTEGER, AT(array_counter), "The id of the latest frame",
     .least = INT32_MIN, .most = INT32_MAX},
    {"NumImagesCounter", JF_STATE, JF_INTEGER, AT(played),
     .description = "Frames played in this acquisition"},
    {"StatusMessage", JF_STATE, JF_TEXT, AT(message),
     .description = "What is playing, or what went wrong", .flags = JF_CARRIES_STATUS},
    {"DetectorState", JF_STATE, JF_CHOICE, AT(state),
     "Idle, Acquire, Error, or Initializing during Load", .choices = states},
    {"Acquire", JF_SETTING, JF_CHOICE, AT(acquire), "Start or stop playing",
     .choices = done_acquire, .flags = JF_WHILE_BUSY},
};

const jf_param_group jf_replay_group = {"Replay", replay_rows, JF_COUNT(replay_rows)};
const jf_param_group jf_acquisition_group = {"Acquisition", acquisition_rows,
                                             JF_COUNT(acquisition_rows)};
const jf_param_group jf_progress_group = {"Progress", progress_rows, JF_COUNT(progress_rows)};

static const jf_param_group *const groups[] = {&jf_replay_group, &jf_acquisition_group,
                                               &jf_progress_group};
const jf_param_table jf_player_table = {groups, JF_COUNT(groups)};
