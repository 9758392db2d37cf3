/* CSV files with a header row and no quoting. A file or column that is absent aborts the test. */
#ifndef JF_TESTS_CSV_H
#define JF_TESTS_CSV_H

#include "base/base.h"

typedef struct csv {
    char *text;
    char **cells; /* the header's come first */
    size_t columns, rows;
} csv;

csv csv_read(const char *path);
void csv_free(csv *table);
const char *csv_text(const csv *table, size_t row, const char *column);
double csv_number(const csv *table, size_t row, const char *column);

#endif
