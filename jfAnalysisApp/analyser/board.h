/* What the operator sees: one frame's results, the counters and the status. It has no lock of its
 * own. */
#ifndef JF_ANALYSER_BOARD_H
#define JF_ANALYSER_BOARD_H

#include "analyser/mode_board.h"
#include "analyser/setup.h"
#include "features/recorder/recorder.h"
#include "features/stages/speed.h"
#include "pipeline/pipeline.h"

enum { JF_MOST_REFUSALS = 16 };

/* A write that was refused, and that has not been put right since. */
typedef struct jf_refusal {
    const jf_param *param;
    jf_error error;
} jf_refusal;

typedef struct jf_collection_tally {
    int32_t collection;
    int64_t images, came, span;
    bool has_ended;
    const char *doubt;
    jf_error problem; /* until ClearStatus or the next collection */
} jf_collection_tally;

/* Start from zeros. */
typedef struct jf_board {
    jf_state state;
    jf_meters meters;
    jf_result shown; /* its lists point into the buffers */
    jf_buffer spots, millers, reflections, intensities, profile, photons, clusters, occupancy;
    int32_t intensity_count;
    jf_defect *defects;
    size_t defect_count;
    jf_refusal refusals[JF_MOST_REFUSALS]; /* the latest last */
    size_t refusal_count;
    jf_severity frame_severity; /* of the latest frame */
    jf_error frame_problem;
    double overload_until; /* frames before this time do not clear the warning */
    bool overloaded;
    jf_model found; /* the latest lattice that indexed a frame */
    jf_geometry_sums geometry_sums;
    jf_collection_tally collection;
    jf_error recorder_fault, gather_problem;
    jf_health_report health; /* its latest loss is emptied by ClearStatus */
    jf_mode_board modes;
} jf_board;

void jf_board_free(jf_board *board);

/* Counts a frame that is out, whatever became of it. */
void jf_board_count(jf_board *board, const jf_result *result, double arrived, double out);
/* These follow the collections in the order of their frames. */
void jf_board_follow_collection(jf_board *board, const jf_frame_place *place);
void jf_board_end_collection(jf_board *board, const jf_collection_end *end);
/* Puts a frame's results on display. A list that there is no memory for shows as empty. */
bool jf_board_show(jf_board *board, const jf_result *result, jf_error *error);
/* Notes how a write went; `error` is NULL if it was accepted. */
void jf_board_note_write(jf_board *board, const jf_param *param, const jf_error *error);
void jf_board_note_recorder(jf_board *board, jf_recorder_state recorder);
void jf_board_note_health(jf_board *board, jf_health *health);
void jf_board_forget_lattices(jf_board *board);
void jf_board_clear_status(jf_board *board);
void jf_board_reset_counters(jf_board *board);

/* Brings the state rows up to date. */
void jf_board_refresh(jf_board *board, const jf_setup *setup, const jf_pipeline_state *pipeline);
size_t jf_board_read_list(const jf_board *board, const jf_param *param, double *values,
                          size_t capacity);

#endif
