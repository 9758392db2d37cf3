/* A results file's tables of collections, models and settings: one data set for each column. */
#ifndef JF_FEATURES_RECORDER_RESULTS_TABLES_H
#define JF_FEATURES_RECORDER_RESULTS_TABLES_H

#include "features/recorder/description.h"
#include "io/hdf5/h5_series.h"

#define JF_RESULTS_ENTRY "/entry_1"

typedef struct jf_results_tables jf_results_tables;

/* The writer must last as long as the tables, and notes HDF5's failures. */
jf_results_tables *jf_results_tables_create(jf_h5_writer *writer, const jf_param_table *rows,
                                            jf_error *error);
/* Takes NULL. */
void jf_results_tables_free(jf_results_tables *tables);

/* The rows that the tables lack, and then the new values of those that they had. */
bool jf_results_tables_append(jf_results_tables *tables, const jf_description *news,
                              jf_error *error);
bool jf_results_tables_update(jf_results_tables *tables, const jf_description *news,
                              jf_error *error);

/* Gives a data set its description, and the labels of its choices unless those are NULL. */
void jf_label_column(jf_h5_writer *writer, const char *path, const char *description,
                     const jf_choice *choices);

#endif
