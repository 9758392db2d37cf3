/* One format each. The list is not empty, and errors leave the path to the caller. */
#ifndef JF_IO_EXPORT_WRITERS_H
#define JF_IO_EXPORT_WRITERS_H

#include "io/export/measurement.h"

typedef bool jf_export_writer(const char *path, const jf_measurements *list, jf_error *error);

jf_export_writer jf_write_integrated_expt; /* io/expt_writer.c */
jf_export_writer jf_write_refl;
jf_export_writer jf_write_unmerged_mtz;
jf_export_writer jf_write_stream;

size_t jf_count_unmerged(const jf_measurements *sweeps);

#endif
