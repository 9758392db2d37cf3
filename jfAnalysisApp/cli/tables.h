/* The CSV files of results. */
#ifndef JF_CLI_TABLES_H
#define JF_CLI_TABLES_H

#include "analyser/analyser.h"

typedef enum jf_table {
    JF_FRAMES_CSV,
    JF_PREDICTED_CSV,
    JF_SPOTS_CSV,
    JF_DEFECTS_CSV,
    JF_TABLES
} jf_table;

typedef struct jf_tables {
    const char *folder;
    FILE *files[JF_TABLES];
} jf_tables;

/* Creates a folder with its parents. */
bool jf_make_folders(const char *folder, jf_error *error);

/* Without pixels there are no spots or defects. Close the tables even if this fails. */
bool jf_tables_open(jf_tables *tables, const char *folder, bool has_pixels, jf_error *error);
bool jf_tables_add_frame(jf_tables *tables, const jf_result *result, jf_error *error);
void jf_tables_add_defects(jf_tables *tables, const jf_defect *defects, size_t count);
/* False if anything was not written. */
bool jf_tables_close(jf_tables *tables, jf_error *error);

#endif
