/* Tables of numbers in text files, as spreadsheets, scripts and people save them.
 *
 * Columns are found by name, in any order and letter case; others are ignored. Cells are parted by
 * commas, semicolons, tabs or spaces, and may be quoted and have decimal commas. Titles above the
 * header, blank rows and lines that start with # are passed over. */
#ifndef JF_IO_TEXT_TABLE_H
#define JF_IO_TEXT_TABLE_H

#include "base/base.h"

enum { JF_MAX_TABLE_BYTES = 1 << 30, JF_MAX_LINE_BYTES = 1 << 16, JF_MAX_WANTED_COLUMNS = 16 };

typedef enum jf_column_kind {
    JF_COLUMN_NUMBER, /* finite */
    JF_COLUMN_WHOLE,  /* within the range of int32_t */
    JF_COLUMN_FLAG    /* 0 or 1, also spelt true, false, yes or no */
} jf_column_kind;

typedef struct jf_column {
    const char *name;
    jf_column_kind kind;
    bool optional;     /* the file need not have it */
    bool may_be_blank; /* a cell may be empty or "nan" */
} jf_column;

typedef struct jf_text_table {
    size_t rows, columns;            /* the columns asked for, in that order */
    bool has[JF_MAX_WANTED_COLUMNS]; /* whether the file has each */
    double *values;                  /* row by row; NaN where blank or absent */
    uint32_t *lines;                 /* each row's line in the file, from 1 */
} jf_text_table;

/* Errors give the line, and leave the path to the caller. A header alone gives no rows. After a
 * failure there is nothing to free. */
bool jf_text_table_read(const char *path, const jf_column *columns, size_t count, size_t max_rows,
                        jf_text_table *table, jf_error *error);
void jf_text_table_free(jf_text_table *table);

static inline const double *jf_text_table_row(const jf_text_table *table, size_t row)
{
    return table->values + row * table->columns;
}

#endif
