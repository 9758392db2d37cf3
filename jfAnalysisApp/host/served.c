#include "host/served.h"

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

static bool write_player(void *object, const jf_param *param, const jf_value *value,
                         jf_error *error)
{
    return jf_player_write(object, param, value, error);
}

static jf_severity read_player(void *object, const jf_param *param, jf_value *value)
{
    return jf_player_read(object, param, value);
}

jf_served jf_serve_player(jf_player *player)
{
    return (jf_served){&jf_player_table, player, write_player, .read = read_player};
}

bool jf_served_write(const jf_served *served, const jf_param *param, const jf_value *value,
                     jf_error *error)
{
    const bool accepted = served->write(served->object, param, value, error);
    if (served->note_write)
        served->note_write(served->listener, param, accepted);
    return accepted;
}

jf_value jf_value_from_chars(const char *chars, size_t count)
{
    jf_value value = {0};
    snprintf(value.text, sizeof value.text, "%.*s", (int)JF_MIN(count, sizeof value.text), chars);
    return value;
}
