/* What the steps of `jfanalyse process` share. Each pass over a file has an analyser of its own, so
 * that nothing of one header is left for the next. */
#ifndef JF_CLI_PROCESS_JOB_H
#define JF_CLI_PROCESS_JOB_H

#include "cli/merge/merging.h"
#include "cli/playback.h"
#include "cli/process/cells.h"
#include "features/runs/intensities/reflection_state.h"
#include "features/runs/run.h"

/* What a pass has seen of some frames. */
typedef struct jf_frames_seen {
    uint64_t frames, analysed, hits, indexed, spots;
    jf_error reason; /* why one of them has no lattice */
    int32_t reason_spots;
} jf_frames_seen;

typedef struct jf_frame_name {
    int32_t collection, image_number;
} jf_frame_name;

/* The frames of a file that are to be analysed; or, since a run has one step, those of them between
 * two changes of the step. */
typedef struct jf_file_part {
    const char *path;
    uint32_t first, frames;
    bool is_split;  /* from others of its file */
    bool is_stills; /* in a file of sweeps */
} jf_file_part;

typedef struct jf_process_input {
    jf_file_part part;
    jf_frames_seen seen;
    jf_frame_name *names; /* of each, while they are integrated */
    jf_dataset dataset;
    jf_reflection_state state;
    jf_error flaw; /* why it has not given all that it should; or empty */
} jf_process_input;

typedef struct jf_known_cell {
    jf_unit_cell cell;
    int32_t centring; /* jf_centring */
} jf_known_cell;

typedef struct jf_process_job {
    const jf_call *call;
    jf_process_input *inputs;
    size_t input_count;
    uint32_t frames;
    bool rotates;
    bool needs_cell; /* the user has given none, and none has been found yet */
    bool has_found_cell;
    jf_known_cell found;
    const jf_file_part *cell_source; /* the sweep that it is of; or NULL */
    jf_model given;                  /* the first file's, for a lattice that the user gave */
    double megabytes;                /* of ReflectionMemory, that are left */
    jf_error backend;
    jf_progress progress;
    jf_coverage coverage; /* the latest sweep's detector */
    jf_error strategy;    /* as its frames alone gave it, for want of a merge; or empty */
    jf_merging merging;
    jf_error unmerged; /* why there is no merge; or empty */
} jf_process_job;

/* One file as it is played, under the user's settings and those that `process` adds. */
typedef struct jf_pass {
    jf_call call;
    jf_playback playback;
} jf_pass;

typedef enum jf_pass_kind {
    JF_SURVEY, /* of the header */
    JF_SEARCH, /* for the cell */
    JF_INTEGRATION
} jf_pass_kind;

/* pass.c. Close it even if this fails. */
bool jf_pass_open(jf_pass *pass, const jf_process_job *job, jf_file_part part, jf_pass_kind kind,
                  jf_error *error);
/* Makes it ready for frames, with the job's progress line. */
bool jf_pass_begin(jf_pass *pass, const jf_process_job *job, jf_error *error);
bool jf_pass_end(jf_pass *pass, jf_process_job *job, jf_error *error);
void jf_pass_close(jf_pass *pass);
void jf_see_frame(jf_frames_seen *seen, const jf_result *result);
jf_error jf_name_of_part(const jf_file_part *part);
/* Why frames that were analysed gave no lattice. */
jf_error jf_explain_no_lattice(const jf_process_job *job, const jf_frames_seen *seen);

/* survey.c: fills in the job from the headers, and refuses what cannot be processed. */
bool jf_survey_inputs(jf_process_job *job, jf_error *error);
/* still_cell.c: finds the cell that most of some stills have. */
bool jf_find_cell_of_stills(jf_process_job *job, jf_error *error);
/* merging.c: adds the merged files. A merge that cannot be had is a failure only if a setting has
 * asked for it. */
bool jf_merge_processed(jf_process_job *job, jf_exported *exported, jf_error *error);
/* summary.c */
void jf_print_processed(const jf_process_job *job, double seconds, const char *files);

#endif
