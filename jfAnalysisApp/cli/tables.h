/* The CSV files of results. */
#ifndef JF_CLI_TABLES_H
#define JF_CLI_TABLES_H

#include "features/all.h"
#include "features/stages/stages.h"
#include "io/disk.h"

typedef struct jf_table {
    const char *name; /* without ".csv" */
    FILE *file;
    const jf_list_format *format; /* of a list */
    jf_list_family family;
} jf_table;

enum { JF_FRAMES_CSV, JF_DEFECTS_CSV, JF_SPECTRUM_CSV, JF_FIRST_LIST_CSV };

typedef struct jf_tables {
    const char *folder;
    bool only_indexing;
    jf_table all[JF_FIRST_LIST_CSV + JF_MAX_LISTS]; /* those not wanted have no file */
} jf_tables;

/* These two only name the tables. Without pixels there are only frames and predictions. A spot list
 * has the indexing results, the lattices, and spots that are added one by one. */
jf_tables jf_tables_for_frames(const char *folder, unsigned families, bool has_pixels);
jf_tables jf_tables_for_list(const char *folder, const jf_list_format *spots);

/* The folder must have been claimed. Close the tables even if these fail. */
bool jf_tables_open_named(jf_tables *tables, jf_error *error);
bool jf_tables_open(jf_tables *tables, const char *folder, unsigned families, bool has_pixels,
                    jf_error *error);
bool jf_tables_add_frame(jf_tables *tables, const jf_result *result, jf_error *error);
bool jf_tables_add_events(jf_tables *tables, const jf_hit_list *list, jf_error *error);
void jf_tables_add_spectrum(jf_tables *tables, const double *counts, size_t bins, double step);
void jf_tables_add_spot(jf_tables *tables, int32_t frame, const double *values);
void jf_tables_add_defects(jf_tables *tables, const jf_defect *defects, size_t count);
/* False if anything was not written. */
bool jf_tables_close(jf_tables *tables, jf_error *error);

#endif
