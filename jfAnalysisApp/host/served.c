#include "host/served.h"

#include <string.h>

static bool write_analyser(void *object, const jf_param *param, const jf_value *value,
                           jf_error *error)
{
    const bool accepted = jf_analyser_write(object, param, value, error);
    jf_analyser_await_display(object);
    return accepted;
}

static jf_severity read_analyser(void *object, const jf_param *param, jf_value *value)
{
    return jf_analyser_read(object, param, value);
}

jf_served jf_serve_analyser(jf_analyser *analyser)
{
    return (jf_served){&jf_analyser_table, analyser, write_analyser, read_analyser,
                       .posts_snapshots = true};
}

bool jf_served_write(const jf_served *served, const jf_param *param, const jf_value *value,
                     jf_error *error)
{
    const bool accepted = served->write(served->object, param, value, error);
    if (served->note_write)
        served->note_write(served->listener, param, accepted);
    return accepted;
}

bool jf_row_holds(const jf_param *param, const void *values, const jf_value *value)
{
    jf_value held;
    jf_param_load(param, values, &held);
    return param->kind == JF_TEXT ? strcmp(held.text, value->text) == 0
                                  : held.number == value->number;
}

jf_value jf_value_from_chars(const char *chars, size_t count)
{
    jf_value value = {0};
    snprintf(value.text, sizeof value.text, "%.*s", (int)JF_MIN(count, sizeof value.text), chars);
    return value;
}
