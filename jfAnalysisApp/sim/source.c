#include "sim/source.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "io/disk.h"
#include "io/expt.h"
#include "io/jungfrau_files.h"
#include "io/strip_files.h"
#include "model/photon_energy.h"
#include "sim/internal.h"

typedef jf_raw_sim_settings own_settings;

/* The analyser's defaults, so that the geometry fits its converted frames. */
static const jf_jungfrau_settings mounting = {.expand_edges = true, .gap_x = 8, .gap_y = 36};

static const jf_choice exposures[] = {{.label = "Diffraction"}, {.label = "SinglePhotons"},
                                      {.label = "DarkG0"},      {.label = "DarkG1"},
                                      {.label = "DarkG2"},      {0}};
static const jf_param raw_rows[] = {
    CHOICE("Exposure", exposure, "What the raw frames show", NULL, exposures),
    WHOLE("PhotonsPerFrame", photons, "Single photons on a frame", "1000", 0, 1e7),
    REAL("ChargeCloud", cloud, "A photon's spread, as a standard deviation", "0.15", 0, 3,
         "pixels"),
    REAL("ReadNoise", noise, "Scales the usual noise", "1", 0, 100, NULL),
    WHOLE("DarkFrames", dark_frames, "Frames in each file of darks; 0 writes none", "20", 0,
          JF_MAX_DARK_FRAMES)};
static const jf_param_group raw_group = {"Raw JUNGFRAU frames", raw_rows, JF_COUNT(raw_rows)};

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
        groups[count++] = &raw_group;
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
    source->diffraction = jf_simulator_create(words, error);
    if (!source->diffraction)
        return false;
    source->series = jf_simulator_series(source->diffraction);
    source->header = *jf_simulator_header(source->diffraction);
    return true;
}

static uint32_t nearest_modules(int32_t pixels, int32_t module, int32_t gap)
{
    return (uint32_t)fmax(round((double)(pixels + gap) / (module + gap)), 1);
}

/* The detector that the words ask for is rounded to whole modules. */
static bool create_jungfrau(jf_sim_source *source, const char *words, jf_error *error)
{
    jf_sim_settings asked;
    jf_raw_layout layout;
    if (!jf_sim_read_settings(words, &asked, error))
        return false;
    const jf_raw_size size = {
        JF_MODULE_WIDTH * nearest_modules(asked.width, JF_SIM_MODULE_WIDTH, JF_SIM_GAP_WIDTH),
        JF_MODULE_HEIGHT * nearest_modules(asked.height, JF_SIM_MODULE_HEIGHT, JF_SIM_GAP_HEIGHT)};
    source->series = (jf_frame_series){(uint32_t)asked.frames, size.width, size.height, JF_UINT16};
    return jf_raw_layout_make(&layout, &mounting, size, error) &&
           jf_sim_jungfrau_create(&source->jungfrau, &layout,
                                  JF_KEV_ANGSTROMS / asked.typed.wavelength, source->raw.noise,
                                  (uint64_t)asked.seed, error);
}

static bool create_raw(jf_sim_source *source, char *words, jf_error *error)
{
    jf_param_defaults(&(jf_param_table){(const jf_param_group *const[]){&raw_group}, 1},
                      &source->raw);
    if (!take_words(&raw_group, words, &source->raw, error) ||
        !create_jungfrau(source, words, error))
        return false;
    if (source->raw.exposure != JF_DIFFRACTION)
        return true;
    char *converted;
    if (asprintf(&converted, "%s Width=%u Height=%u Gaps=Disable DataType=Float32", words,
                 source->jungfrau.layout.width, source->jungfrau.layout.height) < 0)
        return jf_fail(error, "out of memory");
    source->diffraction = jf_simulator_create(converted, error);
    free(converted);
    if (source->diffraction)
        source->header.model = jf_simulator_header(source->diffraction)->model;
    return source->diffraction != NULL;
}

static bool create_strips(jf_sim_source *source, const char *words, jf_error *error)
{
    const bool packed = source->mode == JF_INPUT_PACKED_STRIPS;
    jf_strip_sim_settings settings;
    jf_param_defaults(&jf_strip_simulator_table, &settings);
    settings.form = packed ? JF_STRIPS_PACKED : JF_STRIPS_DENSE;
    if (!jf_param_read_words(&jf_strip_simulator_table, words, &settings, error))
        return false;
    if (packed == (settings.form == JF_STRIPS_DENSE))
        return jf_fail(error, "Form is Dense with InputMode=Strips, and Packed or Fixed with "
                              "InputMode=PackedStrips");
    source->strips = jf_strip_simulator_create(&settings, error);
    if (source->strips)
        source->series = jf_strip_simulator_series(source->strips);
    return source->strips != NULL;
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
    source->mode = (jf_input_mode)mode;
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
    jf_simulator_destroy(source->diffraction);
    jf_raw_calibration_free(&source->jungfrau.calibration);
    free(source->strips);
    free(source);
}

static bool draw_raw(const jf_sim_source *source, uint32_t index, uint16_t *words, jf_error *error)
{
    const jf_sim_jungfrau *detector = &source->jungfrau;
    const jf_sim_flood flood = {(size_t)source->raw.photons, source->raw.cloud, NULL};
    if (source->raw.exposure == JF_SINGLE_PHOTONS)
        return jf_sim_jungfrau_flood(detector, index, &flood, words, error);
    if (source->raw.exposure >= JF_FIRST_DARK) {
        jf_sim_jungfrau_dark(detector, index, source->raw.exposure - JF_FIRST_DARK, words);
        return true;
    }
    float *photons = jf_allocate((size_t)detector->layout.width * detector->layout.height,
                                 sizeof *photons, error);
    const bool drawn = photons && jf_simulator_draw(source->diffraction, index, photons, error);
    if (drawn)
        jf_sim_jungfrau_expose(detector, index, photons, words);
    free(photons);
    return drawn;
}

bool jf_sim_source_draw(const jf_sim_source *source, uint32_t index, void *array, jf_error *error)
{
    if (source->mode == JF_INPUT_JUNGFRAU_RAW)
        return draw_raw(source, index, array, error);
    if (source->diffraction)
        return jf_simulator_draw(source->diffraction, index, array, error);
    if (source->strips)
        jf_strip_simulator_draw(source->strips, index, array);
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

static bool write_model(const jf_sim_source *source, const char *folder, jf_error *error)
{
    jf_model model = *jf_simulator_model(source->diffraction);
    model.trusted_min = source->header.trusted_min, model.trusted_max = source->header.trusted_max;
    return jf_expt_write(jf_path_in(folder, "model.expt").text, &model, "", error);
}

bool jf_sim_source_write_setup(const jf_sim_source *source, const char *folder, jf_error *error)
{
    return jf_make_folders(folder, error) &&
           (!source->diffraction || write_model(source, folder, error)) &&
           (source->mode != JF_INPUT_JUNGFRAU_RAW ||
            jf_raw_calibration_write(jf_path_in(folder, "calibration.h5").text,
                                     &source->jungfrau.calibration, error)) &&
           (!source->strips || write_strip_files(source->strips, folder, error));
}
