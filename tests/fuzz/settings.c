/* Settings as users type them. An input is one byte for the table, then text. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "features/all.h"
#include "fuzz/fuzz.h"
#include "host/player.h"
#include "sim/events.h"
#include "sim/internal.h"
#include "sim/strips.h"

enum { SETTINGS_BYTES = 1 << 16 };

static const jf_param_table *const tables[] = {&jf_analyser_table, &jf_player_table,
                                               &jf_simulator_table, &jf_strip_simulator_table,
                                               &jf_sim_events_table};

static const char *flaw_of(const jf_param *param, const jf_value *value, void *settings)
{
    char shown[JF_TEXT_SIZE], shown_again[JF_TEXT_SIZE];
    jf_value again;
    jf_error error;
    if (!isfinite(value->number))
        return "a value is not finite";
    jf_param_format(param, value, shown);
    if (!jf_param_parse(param, shown, &again, &error))
        return "a value is refused as it is shown";
    jf_param_format(param, &again, shown_again);
    if (strcmp(shown, shown_again) != 0 ||
        fabs(again.number - value->number) > 1e-11 * fabs(value->number))
        return "a value is shown as another";
    jf_param_store(param, settings, value);
    jf_param_load(param, settings, &again);
    const bool kept = param->kind == JF_TEXT ? strcmp(again.text, value->text) == 0
                                             : again.number == value->number;
    return kept ? NULL : "a value is stored as another";
}

static fuzz_verdict examine_one(const jf_param_table *table, const char *text, void *settings)
{
    jf_value value;
    jf_error error = {""};
    const jf_param *param = jf_param_parse_assignment(table, text, &value, &error);
    return param ? (fuzz_verdict){true, flaw_of(param, &value, settings)} : fuzz_refused(&error);
}

static fuzz_verdict examine_words(const jf_param_table *table, const char *text, void *settings)
{
    jf_error error = {""};
    const bool read = table == &jf_simulator_table
                          ? jf_sim_read_settings(text, settings, &error)
                          : jf_param_read_words(table, text, settings, &error);
    return read ? (fuzz_verdict){true, NULL} : fuzz_refused(&error);
}

static fuzz_verdict examine(fuzz_input input)
{
    const jf_param_table *table = tables[fuzz_take(&input) % JF_COUNT(tables)];
    char *text = fuzz_text(input);
    void *settings = fuzz_allocate(SETTINGS_BYTES);
    const fuzz_verdict one = examine_one(table, text, settings);
    const fuzz_verdict words = examine_words(table, text, settings);
    free(settings);
    free(text);
    return (fuzz_verdict){one.accepted || words.accepted, one.flaw ? one.flaw : words.flaw};
}

/* One for each setting of each table. */
static bool write_seed(size_t index, FILE *stream)
{
    const jf_param *param;
    for (size_t table = 0; table < JF_COUNT(tables); table++)
        for (size_t row = 0; (param = jf_param_at(tables[table], row)); row++)
            if (param->role == JF_SETTING && index-- == 0)
                return fprintf(stream, "%c%s=%s", (int)table, param->name,
                               param->initial ? param->initial : "0") > 0;
    return false;
}

const fuzz_target fuzz_settings = {"settings", examine, write_seed};
