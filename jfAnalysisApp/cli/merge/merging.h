/* What `merge` and `process` share: a merger under the user's settings, its files and its summary.
 *
 *   open; add each crystal; finish; save; print; close */
#ifndef JF_CLI_MERGE_MERGING_H
#define JF_CLI_MERGE_MERGING_H

#include "cli/call.h"
#include "cli/progress.h"
#include "io/export/merged/merged.h"

typedef struct jf_merging {
    const jf_call *call;
    jf_merge_settings settings;
    jf_merger_plan plan;
    jf_merger *merger;
    jf_progress progress;
    jf_merged merged;
    jf_strategy strategy;
    bool has_strategy;
} jf_merging;

/* `rows` is about how many reflections of sweeps will come. Close it even if this fails. */
bool jf_merging_open(jf_merging *merging, const jf_call *call, size_t rows, jf_error *error);
bool jf_merging_add(jf_merging *merging, const jf_observed_crystal *crystal,
                    const jf_observation *rows, size_t count, jf_error *error);
/* `coverage` may be NULL. */
bool jf_merging_finish(jf_merging *merging, const jf_coverage *coverage, jf_error *error);
/* Into a folder that has been claimed. It adds to the list of files. */
bool jf_merging_save(jf_merging *merging, jf_exported *exported, jf_error *error);
void jf_merging_close(jf_merging *merging);

/* By as much of the path's end as fits, and by the part of that file unless this is empty. */
void jf_name_sweep(jf_observed_crystal *sweep, const char *path, const char *part);

/* summary.c */
void jf_print_merged(const jf_merging *merging);

#endif
