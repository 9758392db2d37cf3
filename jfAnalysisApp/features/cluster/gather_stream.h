/* The gathered frames as one sequence, through ids that start again, come late or come twice. */
#ifndef JF_FEATURES_CLUSTER_GATHER_STREAM_H
#define JF_FEATURES_CLUSTER_GATHER_STREAM_H

#include "features/runs/frame_tally.h"

enum { JF_REMEMBERED_COUNTS = 16 };

/* The last frame before the ids started again. */
typedef struct jf_count_end {
    double time_stamp;
    int32_t id;
    int64_t place;
} jf_count_end;

/* Start from zeros. */
typedef struct jf_gathered_stream {
    bool has_begun;
    jf_frame latest;
    int64_t latest_place;
    uint64_t count;
    int64_t count_start; /* its first place */
    bool has_usual_start;
    int32_t usual_start;                     /* 0 or 1, once a count has been seen to begin there */
    jf_count_end ends[JF_REMEMBERED_COUNTS]; /* the latest first */
    size_t end_count;
    double restart_stamp, restart_arrival; /* of the frame that followed ends[0] */
    int32_t restart_id;
    int64_t unplaced; /* came too late for their gap to have been seen */
    int64_t repeated;
    int64_t acknowledged_missing, acknowledged_repeated; /* by ClearStatus or RunArm */
    int32_t mask_version;                                /* counts the changes of every worker's */
    jf_frame_tally tally;
} jf_gathered_stream;

typedef struct jf_stream_entry {
    bool is_new;
    bool is_before_restart; /* the ids have started again since, so its own would mislead a run */
    uint64_t count;         /* goes up whenever they do */
    int64_t number;         /* in that count */
} jf_stream_entry;

/* Whether no frame that is still to come can belong before this one. */
bool jf_stream_leaves_no_gap(const jf_gathered_stream *stream, const jf_frame *frame);
/* It sets the frame's `first`. */
jf_stream_entry jf_stream_enter(jf_gathered_stream *stream, jf_result *result, double arrived);
void jf_stream_restart(jf_gathered_stream *stream);

#endif
