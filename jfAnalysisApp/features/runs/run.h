/* One run, from arming to its answer. It has no lock, thread or clock of its own: times are the
 * caller's, in seconds.
 *
 *   jf_run_count(run, result, now);           as each frame's result is out
 *   jf_run_end_collection(run, end, now);     where the source tells of it
 *   jf_run_end_by(run, cause);                at jf_run_deadline, or on command */
#ifndef JF_FEATURES_RUNS_RUN_H
#define JF_FEATURES_RUNS_RUN_H

#include "analyser/answer_values.h"
#include "analyser/table.h"

typedef struct jf_run jf_run;

jf_run *jf_run_create(const jf_answer_settings *settings, double now, jf_error *error);
void jf_run_destroy(jf_run *run);

/* The run may be NULL. */
bool jf_run_is_active(const jf_run *run);
jf_run_mode jf_run_mode_of(const jf_run *run);
/* These are true if that gave an answer, which should be displayed at once. A grid that has ended
 * takes its answer back if its frames go on coming. */
bool jf_run_count(jf_run *run, const jf_result *result, double now);
bool jf_run_end_collection(jf_run *run, const jf_collection_end *end, double now);
/* When it ends unless a frame comes first; infinite if never. The run may be NULL. */
double jf_run_deadline(const jf_run *run);
void jf_run_end_by(jf_run *run, jf_run_end cause);

/* Fills in all that belongs to a run, save its number and its answer's time. It may be NULL. */
void jf_run_read_state(const jf_run *run, jf_answer_state *state);
size_t jf_run_read_list(const jf_run *run, jf_list list, size_t column, double *values,
                        size_t capacity);
/* Goes up when a list changes. */
uint64_t jf_run_list_changes(const jf_run *run, jf_list list);

#endif
