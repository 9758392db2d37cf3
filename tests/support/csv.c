#include "support/csv.h"

#include <epicsUnitTest.h>
#include <stdlib.h>
#include <string.h>

#include "support/contents.h"

csv csv_read(const char *path)
{
    csv table = {.text = file_contents(path, NULL)};
    table.cells = must_allocate((strlen(table.text) + 1) * sizeof *table.cells);
    size_t count = 0;
    for (char *cell = table.text; *cell;) {
        char *end = cell + strcspn(cell, ",\r\n");
        table.cells[count++] = cell;
        if (*end != ',' && !table.columns)
            table.columns = count;
        if (*end != ',' && count % JF_MAX(table.columns, 1))
            testAbort("%s has a row of the wrong length", path);
        cell = end + (*end == ',' ? 1 : strspn(end, "\r\n"));
        *end = '\0';
    }
    table.rows = table.columns ? count / table.columns - 1 : 0;
    return table;
}

void csv_free(csv *table)
{
    free(table->cells);
    free(table->text);
    *table = (csv){0};
}

const char *csv_text(const csv *table, size_t row, const char *column)
{
    for (size_t i = 0; i < table->columns && row < table->rows; i++)
        if (strcmp(table->cells[i], column) == 0)
            return table->cells[(row + 1) * table->columns + i];
    testAbort("there is no %s in row %zu", column, row);
    return "";
}

double csv_number(const csv *table, size_t row, const char *column)
{
    return strtod(csv_text(table, row, column), NULL);
}
