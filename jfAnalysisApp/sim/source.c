#include "sim/source.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "io/disk.h"
#include "io/expt.h"
#include "io/jungfrau_files.h"
#include "io/strip_files.h"
#include "sim/events.h"

struct jf_sim_source {
    jf_sim_parts parts;
    jf_sim_events events;
    jf_frame_series series;
    jf_header header; /* its mask is the simulator's */
};

static const jf_param mode_row = {"InputMode", JF_SETTING, JF_CHOICE,
                                  .description = "The kind of detector; each has its own settings",
                                  .choices = jf_input_modes};
static const jf_param_group mode_group = {"Source", &mode_row, 1};

bool jf_sim_note_mode(const char *word, jf_input_mode *mode, jf_error *error)
{
    const size_t length = strlen(mode_row.name);
    jf_value value;
    if (strncasecmp(word, mode_row.name, length) != 0 || word[length] != '=')
        return true;
    if (!jf_param_parse(&mode_row, word + length + 1, &value, error))
        return false;
    *mode = (jf_input_mode)value.number;
    return true;
}

jf_param_table jf_sim_source_table(jf_input_mode mode,
                                   const jf_param_group *groups[JF_SIM_MOST_GROUPS])
{
    const jf_param_table *own = mode == JF_INPUT_EVENTS    ? &jf_sim_events_table
                                : jf_input_is_strips(mode) ? &jf_strip_simulator_table
                                                           : &jf_simulator_table;
    size_t count = 0;
    groups[count++] = &mode_group;
    if (mode == JF_INPUT_JUNGFRAU_RAW)
        groups[count++] = &jf_raw_source_group;
    for (size_t i = 0; i < own->count && count < JF_SIM_MOST_GROUPS; i++)
        groups[count++] = own->groups[i];
    return (jf_param_table){groups, count};
}

/* Stores the words that name a row of the group, and blanks them out of the text. */
static bool take_words(const jf_param_group *group, char *text, void *settings, jf_error *error)
{
    static const char spaces[] = " \t\r\n";
    const jf_param_table table = {&group, 1};
    for (text += strspn(text, spaces); *text; text += strspn(text, spaces)) {
        const size_t length = strcspn(text, spaces);
        char word[JF_TEXT_SIZE], name[JF_TEXT_SIZE];
        jf_error unknown;
        snprintf(word, sizeof word, "%.*s", (int)JF_MIN(length, sizeof word), text);
        snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
        if (jf_param_find(&table, name, &unknown)) {
            if (!jf_param_read_words(&table, word, settings, error))
                return false;
            memset(text, ' ', length);
        }
        text += length;
    }
    return true;
}

static bool create_photons(jf_sim_source *source, const char *words, jf_error *error)
{
    source->parts.diffraction = jf_simulator_create(words, error);
    if (!source->parts.diffraction)
        return false;
    source->series = jf_simulator_series(source->parts.diffraction);
    source->header = *jf_simulator_header(source->parts.diffraction);
    return true;
}

static bool create_raw(jf_sim_source *source, char *words, jf_error *error)
{
    jf_raw_source_settings settings;
    jf_param_defaults(&(jf_param_table){(const jf_param_group *const[]){&jf_raw_source_group}, 1},
                      &settings);
    if (take_words(&jf_raw_source_group, words, &settings, error))
        source->parts.raw = jf_raw_source_create(&settings, words, error);
    if (!source->parts.raw)
        return false;
    source->series = source->parts.raw->series;
    source->parts.diffraction = source->parts.raw->diffraction;
    if (source->parts.diffraction)
        source->header.model = jf_simulator_header(source->parts.diffraction)->model;
    return true;
}

static bool create_strips(jf_sim_source *source, const char *words, jf_error *error)
{
    const bool packed = source->parts.mode == JF_INPUT_PACKED_STRIPS;
    jf_strip_sim_settings settings;
    jf_param_defaults(&jf_strip_simulator_table, &settings);
    settings.form = packed ? JF_STRIPS_PACKED : JF_STRIPS_DENSE;
    if (!jf_param_read_words(&jf_strip_simulator_table, words, &settings, error))
        return false;
    if (packed == (settings.form == JF_STRIPS_DENSE))
        return jf_fail(error, "Form is Dense with InputMode=Strips, and Packed or Fixed with "
                              "InputMode=PackedStrips");
    source->parts.strips = jf_strip_simulator_create(&settings, error);
    if (source->parts.strips)
        source->series = jf_strip_simulator_series(source->parts.strips);
    return source->parts.strips != NULL;
}

static bool create_events(jf_sim_source *source, const char *words, jf_error *error)
{
    jf_sim_events *events = &source->events;
    jf_param_defaults(&jf_sim_events_table, events);
    if (!jf_param_read_words(&jf_sim_events_table, words, events, error))
        return false;
    source->series = (jf_frame_series){(uint32_t)events->frames, JF_EVENT_COLUMNS,
                                       (uint32_t)events->rows, JF_FLOAT64};
    return true;
}

static bool create_parts(jf_sim_source *source, jf_input_mode usual, char *words, jf_error *error)
{
    int32_t mode = (int32_t)usual;
    if (!take_words(&mode_group, words, &mode, error))
        return false;
    source->parts.mode = (jf_input_mode)mode;
    return mode == JF_INPUT_PHOTONS        ? create_photons(source, words, error)
           : mode == JF_INPUT_JUNGFRAU_RAW ? create_raw(source, words, error)
           : mode == JF_INPUT_EVENTS       ? create_events(source, words, error)
                                           : create_strips(source, words, error);
}

jf_sim_source *jf_sim_source_create(jf_input_mode mode, const char *settings, jf_error *error)
{
    const size_t size = strlen(settings) + 1;
    jf_sim_source *source = jf_allocate(1, sizeof *source, error);
    char *words = jf_allocate(size, 1, error);
    const bool made =
        source && words && create_parts(source, mode, memcpy(words, settings, size), error);
    free(words);
    if (made)
        return source;
    jf_sim_source_destroy(source);
    return NULL;
}

void jf_sim_source_destroy(jf_sim_source *source)
{
    if (!source)
        return;
    if (!source->parts.raw)
        jf_simulator_destroy(source->parts.diffraction);
    jf_raw_source_destroy(source->parts.raw);
    jf_strip_simulator_destroy(source->parts.strips);
    free(source);
}

const jf_sim_parts *jf_sim_source_parts(const jf_sim_source *source)
{
    return &source->parts;
}

jf_frame_series jf_sim_source_series(const jf_sim_source *source)
{
    return source->series;
}

const jf_header *jf_sim_source_header(const jf_sim_source *source)
{
    return &source->header;
}

bool jf_sim_source_draw(const jf_sim_source *source, uint32_t index, void *array, jf_error *error)
{
    const jf_sim_parts *parts = &source->parts;
    if (parts->raw)
        return jf_raw_source_draw(parts->raw, index, array, NULL, error);
    if (parts->diffraction)
        return jf_simulator_draw(parts->diffraction, index, array, error);
    if (parts->strips)
        jf_strip_simulator_draw(parts->strips, index, array);
    else
        jf_sim_events_draw(&source->events, index, array);
    return true;
}

static bool write_strip_files(const jf_strip_simulator *strips, const char *folder, jf_error *error)
{
    const jf_strip_table *table = jf_strip_simulator_fixed_table(strips);
    jf_strip_calibration calibration;
    const bool written =
        jf_strip_simulator_calibration(strips, &calibration, error) &&
        jf_strip_calibration_write(jf_path_in(folder, "strips.csv").text, &calibration, error);
    jf_strip_calibration_free(&calibration);
    return written &&
           (!table || jf_strip_table_write(jf_path_in(folder, "channels.csv").text, table, error));
}

bool jf_sim_source_write_setup(const jf_sim_source *source, const char *folder, jf_error *error)
{
    const jf_sim_parts *parts = &source->parts;
    return jf_make_folders(folder, error) &&
           (!parts->diffraction ||
            jf_expt_write(jf_path_in(folder, "model.expt").text, &source->header.model, error)) &&
           (!parts->raw || jf_raw_calibration_write(jf_path_in(folder, "calibration.h5").text,
                                                    &parts->raw->detector.calibration, error)) &&
           (!parts->strips || write_strip_files(parts->strips, folder, error));
}
