#include "io/text_table.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/number_text.h"
#include "io/disk.h"

enum { MAX_CELLS = 256, MAX_TITLE_LINES = 1000, CELL_SIZE = 64, ABSENT = -1 };

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

typedef struct cursor {
    const char *at;
    uint32_t line;
    char separator; /* a space stands for any run of spaces and tabs */
} cursor;

typedef struct span {
    const char *text;
    size_t length;
} span;

typedef struct record {
    const char *start;
    span cells[MAX_CELLS];
    size_t count, filled; /* all cells, and those up to the last that is not empty */
    uint32_t line;
    bool comment, open_quote;
} record;

typedef struct header {
    cursor after;
    uint32_t line;
    size_t cells, matches;
    int place[JF_MAX_WANTED_COLUMNS];
    const char *repeated;
} header;

typedef struct reader {
    const jf_column *columns;
    size_t count;
    header head;
    uint32_t point_line, comma_line; /* the first with each decimal mark */
    bool comma_is_decimal;           /* some comma cannot be one that parts thousands */
    jf_buffer values, lines;
    size_t rows;
    jf_error *error;
} reader;

static bool ends_line(char letter)
{
    return letter == '\0' || letter == '\n' || letter == '\r';
}

static const char *after_line_end(const char *text)
{
    text += *text == '\r';
    return text + (*text == '\n');
}

static bool ends_cell(const cursor *from, char letter)
{
    return ends_line(letter) || letter == from->separator ||
           (from->separator == ' ' && letter == '\t');
}

static void skip_padding(cursor *from)
{
    while (*from->at == ' ' || (*from->at == '\t' && from->separator != '\t'))
        from->at++;
}

static span trimmed(span cell)
{
    for (; cell.length && isspace((unsigned char)*cell.text); cell.length--)
        cell.text++;
    while (cell.length && isspace((unsigned char)cell.text[cell.length - 1]))
        cell.length--;
    return cell;
}

/* From an opening quote to its closing one. Only numbers and names are read, so a doubled quote
 * can stay doubled. */
static bool skip_quoted(cursor *from, const record *row)
{
    for (from->at++; *from->at && from->at - row->start < JF_MAX_LINE_BYTES; from->at++) {
        from->line += *from->at == '\n' || (*from->at == '\r' && from->at[1] != '\n');
        if (*from->at == '"' && *++from->at != '"')
            return true;
    }
    return false;
}

static span take_cell(cursor *from, record *row)
{
    const char *start = from->at;
    if (*start == '"' && !row->comment)
        row->open_quote |= !skip_quoted(from, row);
    while (!ends_cell(from, *from->at))
        from->at++;
    const span cell = trimmed((span){start, (size_t)(from->at - start)});
    const bool quoted = cell.length > 1 && *cell.text == '"' && cell.text[cell.length - 1] == '"';
    return quoted ? trimmed((span){cell.text + 1, cell.length - 2}) : cell;
}

/* A spreadsheet shows a failed cell as #N/A, #REF!, #NAME? and the like. */
static bool starts_comment(const char *text)
{
    if (*text != '#')
        return false;
    const size_t letters = strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    const char after = text[1 + letters];
    return strncmp(text, "#N/A", 4) != 0 && !(letters > 2 && (after == '!' || after == '?'));
}

/* A comment is split too, since NumPy writes the header as one. */
static void take_record(cursor *from, record *row)
{
    row->count = row->filled = 0, row->line = from->line, row->open_quote = false;
    if (strncmp(from->at, BYTE_ORDER_MARK, 3) == 0)
        from->at += 3;
    row->start = from->at;
    skip_padding(from);
    row->comment = starts_comment(from->at);
    from->at += row->comment;
    for (skip_padding(from); !ends_line(*from->at); skip_padding(from)) {
        const span cell = take_cell(from, row);
        if (row->count < MAX_CELLS)
            row->cells[row->count] = cell;
        row->count++;
        if (cell.length)
            row->filled = row->count;
        from->at += !ends_line(*from->at);
        if (from->separator != ' ' && ends_line(*from->at) && from->at[-1] == from->separator &&
            row->count++ < MAX_CELLS)
            row->cells[row->count - 1] = (span){from->at, 0};
    }
    from->at = after_line_end(from->at);
    from->line++;
}

/* In any letter case, and with a space or a hyphen for an underscore. */
static bool spells(span cell, const char *word)
{
    bool is_same = cell.length == strlen(word);
    for (size_t i = 0; is_same && i < cell.length; i++)
        is_same = strncasecmp(cell.text + i, word + i, 1) == 0 ||
                  (word[i] == '_' && (cell.text[i] == ' ' || cell.text[i] == '-'));
    return is_same;
}

static header header_of(const reader *self, const record *row, cursor after)
{
    header head = {.after = after, .line = row->line, .cells = row->filled};
    for (size_t column = 0; column < self->count; column++) {
        head.place[column] = ABSENT;
        for (size_t i = 0; i < JF_MIN(row->count, MAX_CELLS); i++) {
            if (!spells(row->cells[i], self->columns[column].name))
                continue;
            if (head.place[column] != ABSENT)
                head.repeated = self->columns[column].name;
            head.matches += head.place[column] == ABSENT;
            head.place[column] = (int)i;
        }
    }
    return head;
}

static bool starts_with_number(const char *line)
{
    return isdigit((unsigned char)line[strspn(line, " \t\",;+-.")]);
}

/* A title may name every column too. Only empty rows may lie between, or data would be lost. */
static bool follows(const header *title, const char *line)
{
    return title->matches && title->after.at <= line &&
           title->after.at + strspn(title->after.at, " \t\r\n,;") >= line;
}

/* The line above the numbers, and the separator, that give the most of the names. */
static void find_header(reader *self, const char *text)
{
    static const char separators[] = " \t;,"; /* the last wins a tie */
    record row;
    for (cursor line = {text, 1, 0}; *line.at && line.line <= MAX_TITLE_LINES; line.line++) {
        if (self->head.matches > 1 && starts_with_number(line.at))
            return;
        for (const char *separator = separators; *separator; separator++) {
            cursor from = {line.at, line.line, *separator};
            take_record(&from, &row);
            const header head = header_of(self, &row, from);
            const bool wins_tie =
                self->head.line == line.line || (!row.comment && follows(&self->head, line.at));
            if (head.matches > self->head.matches ||
                (head.matches == self->head.matches && wins_tie))
                self->head = head;
        }
        line.at = after_line_end(line.at + strcspn(line.at, "\r\n"));
    }
}

static bool refuse_no_header(const reader *self)
{
    char names[JF_TEXT_SIZE / 2] = "";
    for (size_t i = 0, used = 0; i < self->count && used < sizeof names; i++)
        used += (size_t)snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "",
                                 self->columns[i].name);
    return jf_fail(self->error,
                   "it has no header line that names its columns (%s) in its first %d lines", names,
                   MAX_TITLE_LINES);
}

static bool check_header(const reader *self)
{
    const header *head = &self->head;
    if (!head->matches)
        return refuse_no_header(self);
    if (head->cells > MAX_CELLS)
        return jf_fail(self->error, "line %u: more than %d columns", head->line, MAX_CELLS);
    if (head->repeated)
        return jf_fail(self->error, "line %u: two columns are named %s", head->line,
                       head->repeated);
    for (size_t i = 0; i < self->count; i++)
        if (head->place[i] == ABSENT && !self->columns[i].optional)
            return jf_fail(self->error, "line %u: no column is named %s", head->line,
                           self->columns[i].name);
    return true;
}

/* As in 1,234, but not 0,234 or 1234,567. */
static bool could_part_thousands(const char *number, const char *comma)
{
    const char *digits = number + strspn(number, "+-");
    return *digits != '0' && comma > digits && comma - digits <= 3 && strlen(comma) == 4;
}

static bool parse_number(reader *self, span cell, uint32_t line, double *value)
{
    char text[CELL_SIZE], *end;
    if (!cell.length || cell.length >= sizeof text)
        return false;
    memcpy(text, cell.text, cell.length);
    text[cell.length] = '\0';
    char *comma = strchr(text, ',');
    if (comma) {
        self->comma_is_decimal |= !could_part_thousands(text, comma);
        self->comma_line = self->comma_line ? self->comma_line : line;
        *comma = '.';
    } else if (!self->point_line && strchr(text, '.')) {
        self->point_line = line;
    }
    *value = jf_read_number(text, &end);
    return !*end && isfinite(*value) && !strpbrk(text, "xX");
}

static bool parse_cell(reader *self, const jf_column *column, span cell, uint32_t line,
                       double *value)
{
    if (column->may_be_blank && (!cell.length || spells(cell, "nan")))
        return true;
    if (column->kind == JF_COLUMN_FLAG) {
        *value = spells(cell, "true") || spells(cell, "yes");
        return *value == 1 || spells(cell, "false") || spells(cell, "no") ||
               (parse_number(self, cell, line, value) && (*value == 0 || *value == 1));
    }
    return parse_number(self, cell, line, value) &&
           (column->kind == JF_COLUMN_NUMBER ||
            (*value == floor(*value) && fabs(*value) <= INT32_MAX));
}

static bool refuse_cell(const reader *self, const jf_column *column, uint32_t line)
{
    static const char *const kinds[] = {"a number", "a whole number", "0 or 1"};
    return jf_fail(self->error, "line %u: %s is not %s", line, column->name, kinds[column->kind]);
}

/* A row of another length may have its cells under the wrong names. */
static bool check_record(const reader *self, const record *row)
{
    if (row->open_quote)
        return jf_fail(self->error, "line %u: a quote is never closed", row->line);
    if (row->count < self->head.cells || row->filled > self->head.cells)
        return jf_fail(self->error, "line %u has %s cells than the header on line %u", row->line,
                       row->count < self->head.cells ? "fewer" : "more", self->head.line);
    return true;
}

/* A long table gets room for the most rows at once, since growing by steps would overshoot that. */
static bool add_row(reader *self, const record *row, size_t max_rows)
{
    const size_t rows = self->rows > max_rows / 3 ? max_rows : self->rows + 1;
    if (!check_record(self, row) ||
        !jf_buffer_reserve(&self->values, rows * self->count * sizeof(double), self->error) ||
        !jf_buffer_reserve(&self->lines, rows * sizeof row->line, self->error))
        return false;
    double *values = (double *)self->values.data + self->rows * self->count;
    for (size_t i = 0; i < self->count; i++) {
        const int place = self->head.place[i];
        values[i] = NAN;
        if (place != ABSENT &&
            !parse_cell(self, &self->columns[i], row->cells[place], row->line, &values[i]))
            return refuse_cell(self, &self->columns[i], row->line);
    }
    ((uint32_t *)self->lines.data)[self->rows++] = row->line;
    return true;
}

/* As in files that were joined end to end. */
static bool repeats_header(const reader *self, const record *row)
{
    for (size_t i = 0; i < self->count; i++) {
        const int place = self->head.place[i];
        if (place != ABSENT &&
            ((size_t)place >= row->count || !spells(row->cells[place], self->columns[i].name)))
            return false;
    }
    return true;
}

static bool read_rows(reader *self, size_t max_rows)
{
    record row;
    for (cursor from = self->head.after; *from.at;) {
        take_record(&from, &row);
        if (row.comment || (!row.filled && !row.open_quote) || repeats_header(self, &row))
            continue;
        if (self->rows == max_rows)
            return jf_fail(self->error, "line %u: more than the limit of %zu rows", row.line,
                           max_rows);
        if (!add_row(self, &row, max_rows))
            return false;
    }
    return true;
}

static bool check_decimal_marks(const reader *self)
{
    if (self->comma_line && self->point_line)
        return jf_fail(self->error,
                       "a number on line %u has a comma and one on line %u a point; use one "
                       "decimal mark, and none between thousands",
                       self->comma_line, self->point_line);
    if (self->comma_line && !self->comma_is_decimal)
        return jf_fail(self->error,
                       "line %u: a number's comma could mark decimals or thousands; use a decimal "
                       "point, and no mark between thousands",
                       self->comma_line);
    return true;
}

static bool check_lines(const char *text, jf_error *error)
{
    for (uint32_t line = 1; *text; line++) {
        const size_t length = strcspn(text, "\r\n");
        if (length > JF_MAX_LINE_BYTES)
            return jf_fail(error, "line %u: its length is past the limit of %d bytes", line,
                           JF_MAX_LINE_BYTES);
        text = after_line_end(text + length);
    }
    return true;
}

static bool parse(reader *self, const char *text, size_t bytes, size_t max_rows)
{
    if (memchr(text, '\0', bytes))
        return jf_fail(self->error, "it is not plain text; save it as CSV in UTF-8");
    if (!check_lines(text, self->error))
        return false;
    self->head.after = (cursor){.at = text + bytes};
    find_header(self, text);
    return check_header(self) && read_rows(self, max_rows) && check_decimal_marks(self);
}

bool jf_text_table_read(const char *path, const jf_column *columns, size_t count, size_t max_rows,
                        jf_text_table *table, jf_error *error)
{
    *table = (jf_text_table){0};
    if (count > JF_MAX_WANTED_COLUMNS)
        return jf_fail(error, "more than %d columns are asked for", JF_MAX_WANTED_COLUMNS);
    size_t bytes;
    char *text = jf_read_whole(path, JF_MAX_TABLE_BYTES, &bytes, error);
    reader self = {.columns = columns, .count = count, .error = error};
    const bool read = text && parse(&self, text, bytes, max_rows);
    free(text);
    *table = (jf_text_table){self.rows, count, .values = self.values.data, self.lines.data};
    for (size_t i = 0; i < count; i++)
        table->has[i] = self.head.place[i] != ABSENT;
    if (!read)
        jf_text_table_free(table);
    return read;
}

void jf_text_table_free(jf_text_table *table)
{
    free(table->values);
    free(table->lines);
    *table = (jf_text_table){0};
}
