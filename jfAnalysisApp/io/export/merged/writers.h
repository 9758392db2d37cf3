/* One of a merge's files each. Errors leave the path to the caller. */
#ifndef JF_IO_EXPORT_MERGED_WRITERS_H
#define JF_IO_EXPORT_MERGED_WRITERS_H

#include "io/export/merged/merged.h"

typedef struct jf_merged_subject {
    const jf_merged *merged;
    const jf_uniques *uniques;   /* all, or those of a state */
    const jf_strategy *strategy; /* may be NULL */
} jf_merged_subject;

typedef bool jf_merged_writer(const char *path, const jf_merged_subject *subject, jf_error *error);

jf_merged_writer jf_write_merged_mtz;
jf_merged_writer jf_write_shell_table, jf_write_frame_table, jf_write_crystal_table; /* tables.c */
jf_merged_writer jf_write_summary;

#endif
