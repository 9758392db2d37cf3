/* The CSV files of results. */
#ifndef JF_CLI_TABLES_H
#define JF_CLI_TABLES_H

#include "cli/out_folder.h"
#include "features/stages/stages.h"

typedef struct jf_table {
    char name[JF_OUT_NAME_SIZE]; /* empty if it is not wanted */
    jf_csv csv;
    const jf_list_format *format; /* of a list */
} jf_table;

enum { JF_FRAMES_CSV, JF_DEFECTS_CSV, JF_SPECTRUM_CSV, JF_FIRST_LIST_CSV };

typedef struct jf_tables {
    bool only_indexing;
    jf_table all[JF_FIRST_LIST_CSV + JF_MAX_LISTS];
} jf_tables;

/* These two only name the tables. Without pixels there are only frames and predictions. A spot list
 * has the indexing results, the lattices, and spots that are added one by one. */
jf_tables jf_tables_for_frames(unsigned families, bool has_pixels);
jf_tables jf_tables_for_list(const jf_list_format *spots);

/* The folder must have been claimed. Close the tables even if this fails. */
bool jf_tables_open(jf_tables *tables, const jf_call *call, jf_error *error);
bool jf_tables_add_frame(jf_tables *tables, const jf_result *result, jf_error *error);
bool jf_tables_add_events(jf_tables *tables, const jf_hit_list *list, jf_error *error);
void jf_tables_add_spot(jf_tables *tables, int32_t frame, const double *values);
/* False if anything was not written. */
bool jf_tables_close(jf_tables *tables, jf_error *error);

#endif
