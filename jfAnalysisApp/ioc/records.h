/* Writes the rows of parameter tables as EPICS records, autosave lists and reference tables. */
#ifndef JF_IOC_RECORDS_H
#define JF_IOC_RECORDS_H

#include "host/served.h"

typedef enum jf_device_support { JF_FOR_ASYN, JF_FOR_STANDALONE } jf_device_support;

void jf_write_records(FILE *file, const jf_param_table *table, jf_device_support support);
void jf_write_autosave_list(FILE *file, const jf_param_table *table);
/* Markdown: a heading and a table for each group. */
void jf_write_reference(FILE *file, const jf_param_table *table);

#endif
