/* One run's data set in the making: its integrator, and a thread that hands the reflections to the
 * listeners, and at the end writes the files. It may outlast its run.
 *
 *   start; keep and add for each frame; end or drop; free once it is over
 *
 * All calls but the last need the features' lock. */
#ifndef JF_FEATURES_RUNS_INTENSITIES_RUN_DATASET_H
#define JF_FEATURES_RUNS_INTENSITIES_RUN_DATASET_H

#include "analyser/feature.h"
#include "pipeline/intensities/integrator.h"

typedef enum jf_dataset_phase {
    JF_DATASET_OFF,
    JF_DATASET_INTEGRATING,
    JF_DATASET_WRITING,
    JF_DATASET_DONE
} jf_dataset_phase;

typedef struct jf_dataset_files {
    char folder[JF_TEXT_SIZE];      /* that the run's own is made in; empty for no files */
    char frames_path[JF_TEXT_SIZE]; /* empty if it is not known */
} jf_dataset_files;

typedef struct jf_dataset_progress {
    jf_dataset_phase phase;
    jf_integrator_state integrator;
    char path[JF_TEXT_SIZE]; /* the run's own folder, once the files are done */
    jf_error note, failure;  /* of the files; the first is as in jf_exported */
} jf_dataset_progress;

/* As in its lists. */
typedef struct jf_dataset_name {
    int32_t run;
    uint32_t dataset;
} jf_dataset_name;

typedef struct jf_run_dataset jf_run_dataset;

/* `when_over` is its thread's last call, made with the features' lock. */
jf_run_dataset *jf_run_dataset_start(jf_services *services, jf_integrator_plan plan,
                                     jf_dataset_name name, void (*when_over)(void *services),
                                     jf_error *error);
/* It releases the lock meanwhile. */
void jf_run_dataset_keep(jf_run_dataset *own, const jf_result *result);
void jf_run_dataset_add(jf_run_dataset *own, int64_t place, const jf_result *result);
void jf_run_dataset_end(jf_run_dataset *own, const jf_dataset_files *files);
/* Ends it for its files alone: the listeners hear no more of it. */
void jf_run_dataset_set_aside(jf_run_dataset *own, const jf_dataset_files *files);
/* Gives up the reflections, unless the files have been begun. */
void jf_run_dataset_drop(jf_run_dataset *own);

void jf_run_dataset_read(jf_run_dataset *own, jf_dataset_progress *progress);
bool jf_run_dataset_has_files(const jf_run_dataset *own);
bool jf_run_dataset_is_dropped(const jf_run_dataset *own);
bool jf_run_dataset_is_over(const jf_run_dataset *own);
/* Waits for its thread, which needs the lock unless it is over. */
void jf_run_dataset_free(jf_run_dataset *own);

#endif
