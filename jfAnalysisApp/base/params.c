#include "base/params.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/number_text.h"

enum { LONGEST_NAME = 40, NEAR_EDITS = 3 };

const jf_choice jf_disable_enable[] = {{.label = "Disable"}, {.label = "Enable"}, {0}};
const jf_choice jf_no_yes[] = {{.label = "No"}, {.label = "Yes"}, {0}};

size_t jf_param_count(const jf_param_table *table)
{
    size_t count = 0;
    for (size_t group = 0; group < table->count; group++)
        count += table->groups[group]->count;
    return count;
}

const jf_param *jf_param_at(const jf_param_table *table, size_t index)
{
    for (size_t group = 0; group < table->count; group++) {
        if (index < table->groups[group]->count)
            return &table->groups[group]->rows[index];
        index -= table->groups[group]->count;
    }
    return NULL;
}

static size_t edit_distance(const char *typed, const char *name)
{
    const size_t length = strnlen(name, LONGEST_NAME);
    size_t row[LONGEST_NAME + 1];
    for (size_t j = 0; j <= LONGEST_NAME; j++)
        row[j] = j;
    for (size_t i = 0; i < LONGEST_NAME && typed[i]; i++) {
        const int letter = tolower((unsigned char)typed[i]);
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            const size_t replaced = diagonal + (letter != tolower((unsigned char)name[j - 1]));
            diagonal = row[j];
            row[j] = JF_MIN(replaced, JF_MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

static void explain_unknown(const jf_param_table *table, const char *name, jf_error *error)
{
    const size_t typed = strnlen(name, LONGEST_NAME);
    size_t fewest = NEAR_EDITS + 1;
    const jf_param *param;
    jf_error_set(error, "nothing is named \"%.60s\"", name);
    for (size_t i = 0; (param = jf_param_at(table, i)); i++) {
        const size_t length = strnlen(param->name, LONGEST_NAME);
        if (JF_MAX(length, typed) - JF_MIN(length, typed) >= fewest)
            continue;
        const size_t edits = edit_distance(name, param->name);
        if (edits < fewest) {
            fewest = edits;
            jf_error_set(error, "nothing is named \"%.60s\"; the nearest name is %s", name,
                         param->name);
        }
    }
}

const jf_param *jf_param_find(const jf_param_table *table, const char *name, jf_error *error)
{
    const jf_param *param;
    for (size_t i = 0; (param = jf_param_at(table, i)); i++)
        if (strcasecmp(param->name, name) == 0)
            return param;
    explain_unknown(table, name, error);
    return NULL;
}

static int count_choices(const jf_param *param)
{
    int count = 0;
    while (param->choices[count].label)
        count++;
    return count;
}

static void list_choices(const jf_param *param, char text[JF_TEXT_SIZE])
{
    text[0] = '\0';
    for (const jf_choice *choice = param->choices; choice->label; choice++) {
        const size_t used = strlen(text);
        snprintf(text + used, JF_TEXT_SIZE - used, "%s%s", used ? ", " : "", choice->label);
    }
}

static bool refuse_choice(const jf_param *param, const char *given, jf_error *error)
{
    char choices[JF_TEXT_SIZE];
    list_choices(param, choices);
    return jf_fail(error, "%s cannot be \"%.60s\": choose from %s", param->name, given, choices);
}

/* A full buffer is what Channel Access leaves of a longer string. */
static bool check_length(const jf_param *param, const jf_value *value, jf_error *error)
{
    return strnlen(value->text, JF_TEXT_SIZE) < JF_TEXT_SIZE - 1 ||
           jf_fail(error, "%s is longer than %d characters", param->name, JF_TEXT_SIZE - 2);
}

bool jf_param_check(const jf_param *param, const jf_value *value, jf_error *error)
{
    const double number = value->number;
    if (param->kind == JF_TEXT)
        return check_length(param, value, error);
    if (param->kind == JF_CHOICE) {
        char given[32];
        jf_format(given, sizeof given, "%g", number);
        if (!(number >= 0 && number < count_choices(param) && number == floor(number)))
            return refuse_choice(param, given, error);
    } else if (!(number >= param->least && number <= param->most)) {
        return jf_fail(error, "%s cannot be %.10g: it runs from %.10g to %.10g", param->name,
                       number, param->least, param->most);
    } else if (param->kind == JF_INTEGER && number != floor(number)) {
        return jf_fail(error, "%s cannot be %.10g: it is a whole number", param->name, number);
    }
    return true;
}

static bool parse_number(const char *text, double *number)
{
    char *end;
    *number = jf_read_number(text, &end);
    return end != text && *end == '\0';
}

static bool parse_label(const jf_param *param, const char *text, double *number)
{
    for (int i = 0; param->choices[i].label; i++)
        if (strcasecmp(param->choices[i].label, text) == 0) {
            *number = i;
            return true;
        }
    return false;
}

static void copy_trimmed(char trimmed[JF_TEXT_SIZE], const char *text, size_t length)
{
    for (; length > 0 && isspace((unsigned char)text[0]); length--)
        text++;
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    snprintf(trimmed, JF_TEXT_SIZE, "%.*s", (int)JF_MIN(length, JF_TEXT_SIZE), text);
}

bool jf_param_parse(const jf_param *param, const char *text, jf_value *value, jf_error *error)
{
    *value = (jf_value){0};
    copy_trimmed(value->text, text, strlen(text));
    if (!check_length(param, value, error))
        return false;
    if (param->kind == JF_CHOICE) {
        if (!parse_label(param, value->text, &value->number) &&
            !parse_number(value->text, &value->number))
            return refuse_choice(param, value->text, error);
    } else if (param->kind != JF_TEXT && !parse_number(value->text, &value->number)) {
        return jf_fail(error, "%s cannot be \"%.60s\": it is a number, such as 2%s", param->name,
                       value->text, param->kind == JF_REAL ? " or 1.5" : "");
    }
    return jf_param_check(param, value, error);
}

void jf_param_format(const jf_param *param, const jf_value *value, char text[JF_TEXT_SIZE])
{
    if (param->kind == JF_TEXT)
        snprintf(text, JF_TEXT_SIZE, "%s", value->text);
    else if (param->kind == JF_CHOICE)
        snprintf(text, JF_TEXT_SIZE, "%s", param->choices[(int)value->number].label);
    else
        jf_format(text, JF_TEXT_SIZE, "%.12g", value->number);
}

double jf_param_number(const jf_param *param, const void *values)
{
    const void *field = (const char *)values + param->offset;
    return param->kind == JF_REAL ? *(const double *)field : *(const int32_t *)field;
}

void jf_param_load(const jf_param *param, const void *values, jf_value *value)
{
    const bool is_text = param->kind == JF_TEXT;
    value->number = is_text ? 0 : jf_param_number(param, values);
    snprintf(value->text, JF_TEXT_SIZE, "%s", is_text ? (const char *)values + param->offset : "");
}

void jf_param_store(const jf_param *param, void *values, const jf_value *value)
{
    void *field = (char *)values + param->offset;
    if (param->kind == JF_TEXT)
        snprintf(field, JF_TEXT_SIZE, "%s", value->text);
    else if (param->kind == JF_REAL)
        *(double *)field = value->number;
    else
        *(int32_t *)field = (int32_t)value->number;
}

jf_value jf_param_default(const jf_param *param)
{
    jf_value value = {0};
    jf_error unused; /* jf_check_features and the tests hold each default to its range */
    if (param->initial)
        jf_param_parse(param, param->initial, &value, &unused);
    return value;
}

void jf_param_defaults(const jf_param_table *table, void *settings)
{
    const jf_param *param;
    for (size_t i = 0; (param = jf_param_at(table, i)); i++) {
        const jf_value value = jf_param_default(param);
        if (param->role == JF_SETTING)
            jf_param_store(param, settings, &value);
    }
}

const jf_param *jf_param_parse_assignment(const jf_param_table *table, const char *assignment,
                                          jf_value *value, jf_error *error)
{
    const char *equals = strchr(assignment, '=');
    if (!equals) {
        jf_error_set(error, "\"%.60s\" is not of the form Name=Value", assignment);
        return NULL;
    }
    char name[JF_TEXT_SIZE];
    copy_trimmed(name, assignment, (size_t)(equals - assignment));
    const jf_param *param = jf_param_find(table, name, error);
    if (param && param->role != JF_SETTING && param->role != JF_COMMAND) {
        jf_error_set(error, "%s is a result and cannot be set", param->name);
        return NULL;
    }
    return param && jf_param_parse(param, equals + 1, value, error) ? param : NULL;
}

static void print_setting(const jf_param *param, FILE *stream)
{
    char text[JF_TEXT_SIZE];
    const char *zero = param->kind == JF_CHOICE ? param->choices[0].label
                       : param->kind == JF_TEXT ? ""
                                                : "0";
    snprintf(text, sizeof text, "%s=%s", param->name, param->initial ? param->initial : zero);
    fprintf(stream, "  %-28s %s", text, param->description);
    if (param->kind == JF_CHOICE)
        list_choices(param, text);
    if (param->kind == JF_CHOICE || param->unit)
        fprintf(stream, " [%s]", param->kind == JF_CHOICE ? text : param->unit);
    fputc('\n', stream);
}

void jf_param_print_settings(const jf_param_table *table, FILE *stream)
{
    for (size_t g = 0; g < table->count; g++) {
        const jf_param_group *group = table->groups[g];
        bool titled = false;
        for (size_t i = 0; i < group->count; i++) {
            if (group->rows[i].role != JF_SETTING)
                continue;
            if (!titled)
                fprintf(stream, "\n%s:\n", group->title);
            titled = true;
            print_setting(&group->rows[i], stream);
        }
    }
}

/* Copies a word without its quotes. Returns the text after it, or NULL. */
static const char *take_word(const char *text, char word[JF_TEXT_SIZE], jf_error *error)
{
    size_t length = 0;
    bool is_quoted = false;
    for (; *text && (is_quoted || !isspace((unsigned char)*text)) && length < JF_TEXT_SIZE; text++)
        if (*text == '"')
            is_quoted = !is_quoted;
        else
            word[length++] = *text;
    word[JF_MIN(length, JF_TEXT_SIZE - 1)] = 0;
    if (length == JF_TEXT_SIZE)
        jf_error_set(error, "\"%.40s...\" is too long for a setting", word);
    else if (is_quoted)
        jf_error_set(error, "%.60s lacks its closing quote", word);
    return length == JF_TEXT_SIZE || is_quoted ? NULL : text;
}

bool jf_param_read_words(const jf_param_table *table, const char *text, void *settings,
                         jf_error *error)
{
    static const char spaces[] = " \t\r\n\f\v";
    for (text += strspn(text, spaces); *text; text += strspn(text, spaces)) {
        char word[JF_TEXT_SIZE] = "";
        jf_value value;
        text = take_word(text, word, error);
        const jf_param *param = text ? jf_param_parse_assignment(table, word, &value, error) : NULL;
        if (!param)
            return false;
        if (param->role != JF_SETTING)
            return jf_fail(error, "%s is a command, not a setting", param->name);
        jf_param_store(param, settings, &value);
    }
    return true;
}
