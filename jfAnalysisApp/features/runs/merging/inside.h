/* The feature's `self`, which the run's side and the merging thread share under the features' lock.
 *
 *   intake.c   queues each run's observations, and never waits
 *   service.c  the thread: takes them in, merges, and writes the files
 *   status.c   puts the latest answer into the state */
#ifndef JF_FEATURES_RUNS_MERGING_INSIDE_H
#define JF_FEATURES_RUNS_MERGING_INSIDE_H

#include "features/runs/merging/goals.h"
#include "features/runs/merging/holding.h"
#include "features/runs/merging/merge_state.h"
#include "features/runs/runs.h"
#include "features/runs/whole_reflections.h"

/* What one run gives, since it last began. */
typedef struct jf_intake {
    struct jf_intake *next;
    int32_t run;
    uint32_t dataset; /* as in jf_latest_reflections */
    uint64_t series;
    jf_holding_plan plan;
    jf_observation_queue queue;
    bool takes_frames, awaits_rows, awaits_folder;
    bool is_void; /* a false start, or forgotten */
    jf_error gap; /* the first reason why some of its reflections are not merged */
    bool is_cut;  /* its later blocks are of no use */

    /* Once its frames have ended. */
    jf_merge_request request;
    bool has_files;
    char folder[JF_TEXT_SIZE];
} jf_intake;

typedef struct jf_merge_answer {
    bool is_merged, is_final;
    jf_merge_request request;
    jf_holding_counts counts;
    jf_error refusal; /* why it is not merged; empty if there are no reflections */
    jf_error gap, gpu_fault;
    double frames;
    size_t stills, unlike_stills; /* crystals, and those that are unlike the rest */
    jf_goal_verdict verdict;
    jf_merge_figures figures;
    jf_merge_plots plots;
} jf_merge_answer;

typedef struct jf_merging {
    jf_services services;
    jf_merge_listener listener;
    struct jf_merge_service *service; /* from the first MergeEnable on; the writer's */
    pthread_cond_t changed;
    bool is_stopping;

    /* Runs that are merged together are a series. Only the latest is on display. */
    uint64_t series;
    int32_t run;
    bool is_grid, is_gathered_sweep;
    int64_t frames_missed;   /* by the present run, while MergeEnable was off */
    jf_intake *first, *open; /* the unfinished, from the oldest; and the one that takes frames */
    bool has_ended_run;      /* the series has */
    bool is_stale;           /* the answer held a run that has been taken back */

    bool is_writing;
    double merging_since; /* when the oldest block came that the thread has, or 0 */
    jf_merge_answer answer;
    uint64_t version; /* of that */
    char path[JF_TEXT_SIZE];
    jf_error file_failure;
    int32_t cleared; /* the status that ClearStatus found */
} jf_merging;

static inline const jf_merging_settings *jf_merging_settings_of(const jf_merging *own)
{
    return own->services.settings;
}

/* intake.c */
bool jf_connect_to_runs(jf_merging *own, jf_error *error);
/* With the lock. The present run goes on from nothing. */
void jf_start_series(jf_merging *own);

/* service.c. The first two take no lock. */
bool jf_start_service(jf_merging *feature, jf_error *error);
void jf_stop_service(jf_merging *feature);
bool jf_merging_is_busy(const void *self);

/* status.c, with the lock. */
void jf_clear_answer(jf_merge_answer *answer);
void jf_withdraw_answer(jf_merging *own);
bool jf_is_same_request(const jf_merge_request *one, const jf_merge_request *other);
/* Whether what the series holds must be merged again. */
bool jf_answer_is_outdated(const jf_merging *own);
void jf_report_merging(void *self, jf_report *report);

#endif
