#include "analyser/table.h"

static const jf_param rows[] = {
    JF_SETTING_ROW(GatherWorkers, JF_TEXT, gather.workers,
                   "Prefixes of the IOCs to gather from. Such as W1:Ana1: W2:Ana1:"),
    JF_SETTING_ROW(GatherWait, JF_REAL, gather.wait,
                   "Longest that a frame's way may lag. A gap in the ids waits this long for it",
                   .initial = "0.5", JF_RANGE(0, 10), .unit = "s", .precision = 2),
    JF_SETTING_ROW(
        GatherFile, JF_TEXT, gather.file,
        "HDF5 file for the gathered results. Each write starts a new one; empty ends it"),
    JF_SETTING_ROW(GatherFoldPeriod, JF_REAL, gather.fold_period,
                   "Least time between folds. They are made in pauses; 0 folds only on command",
                   .initial = "60", JF_RANGE(0, 1e6), .unit = "s"),
    JF_COMMAND_ROW(GatherFold, JF_FOLD_SUMS, "Judge defects from all workers' sums"),
    JF_STATE_ROW(GatherMessage, JF_TEXT, gather.message, "Gathering in a sentence"),
    JF_STATE_ROW(GatherWorkersUp, JF_INTEGER, gather.workers_up, "Workers that answer"),
    JF_STATE_ROW(GatherFrames, JF_REAL, gather.frames,
                 "Frames that have a result. The workers' and this IOC's, each counted once"),
    JF_STATE_ROW(GatherDropped, JF_REAL, gather.dropped, "Those that overload left unanalysed"),
    JF_STATE_ROW(GatherMissing, JF_REAL, gather.missing, "Holes in the ids: frames with no result"),
    JF_STATE_ROW(GatherRepeated, JF_REAL, gather.repeated,
                 "Results of frames that already had one"),
    JF_STATE_ROW(GatherFolded, JF_REAL, gather.folded_frames, "Frames in the last fold's sums"),
    JF_STATE_ROW(GatherPath, JF_TEXT, gather.file_path,
                 "GatherFile, numbered if the name was taken"),
    JF_STATE_ROW(GatherWritten, JF_REAL, gather.file_written, "Frames in that file"),
};

const jf_param_group jf_gather_rows = {"Gathering", rows, JF_COUNT(rows)};
