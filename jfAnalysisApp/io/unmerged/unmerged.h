/* An unmerged MTZ file, ours or another program's, as what is merged; see docs/files.md. Errors
 * leave the path to the caller. */
#ifndef JF_IO_UNMERGED_UNMERGED_H
#define JF_IO_UNMERGED_UNMERGED_H

#include "merge/observations.h"

/* The crystals are sweeps, or all stills. Each one's rows follow those of the one before. A sweep
 * whose angles are not known lacks `has_scan`, and its step is 1. */
typedef struct jf_unmerged {
    jf_observed_crystal *crystals;
    size_t *ends; /* of each crystal's rows */
    jf_observation *rows;
    size_t count, row_count;
    size_t left_out; /* reflections that are flagged, incomplete or without an estimate */
} jf_unmerged;

/* End with jf_unmerged_free, which a failure does not need. */
bool jf_unmerged_read(const char *path, jf_unmerged *file, jf_error *error);
void jf_unmerged_free(jf_unmerged *file);

static inline jf_sweeps jf_sweeps_of_unmerged(const jf_unmerged *file)
{
    return (jf_sweeps){file->crystals, file->rows, file->count, file->row_count};
}

#endif
