#include "sim/raw_source.h"

#include <stdlib.h>

#include "sim/internal.h"

#define ROW(label, type, field, text, value, to)                                                   \
    .name = (label), .role = JF_SETTING, .kind = (type), .description = (text),                    \
    .offset = offsetof(jf_raw_source_settings, field), .initial = (value), .most = (to)

static const double kev_angstroms = 12.398419843;
/* The analyser's defaults, so that the geometry fits its converted frames. */
static const jf_jungfrau_settings mounting = {.expand_edges = true, .gap_x = 8, .gap_y = 36};

static const jf_choice exposures[] = {{.label = "Diffraction"}, {.label = "SinglePhotons"},
                                      {.label = "DarkG0"},      {.label = "DarkG1"},
                                      {.label = "DarkG2"},      {0}};
static const jf_param rows[] = {
    {ROW("Exposure", JF_CHOICE, exposure, "What the raw frames show", NULL, 0),
     .choices = exposures},
    {ROW("PhotonsPerFrame", JF_INTEGER, photons, "Single photons on a frame", "1000", 1e7)},
    {ROW("ChargeCloud", JF_REAL, cloud, "A photon's spread, as a standard deviation", "0.15", 3),
     .unit = "pixels"},
    {ROW("ReadNoise", JF_REAL, noise, "Scales the usual noise", "1", 100)},
    {ROW("DarkFrames", JF_INTEGER, dark_frames, "Frames in each file of darks; 0 writes none", "20",
         JF_MAX_DARK_FRAMES)}};
const jf_param_group jf_raw_source_group = {"Raw JUNGFRAU frames", rows, JF_COUNT(rows)};

static uint32_t nearest_modules(int32_t pixels, int32_t module, int32_t gap)
{
    return (uint32_t)fmax(round((double)(pixels + gap) / (module + gap)), 1);
}

static bool create_detector(jf_raw_source *source, const char *others, jf_error *error)
{
    jf_sim_settings asked;
    jf_raw_layout layout;
    if (!jf_sim_read_settings(others, &asked, error))
        return false;
    const jf_raw_size size = {
        JF_MODULE_WIDTH * nearest_modules(asked.width, JF_SIM_MODULE_WIDTH, JF_SIM_GAP_WIDTH),
        JF_MODULE_HEIGHT * nearest_modules(asked.height, JF_SIM_MODULE_HEIGHT, JF_SIM_GAP_HEIGHT)};
    source->series = (jf_frame_series){(uint32_t)asked.frames, size.width, size.height, JF_UINT16};
    return jf_raw_layout_make(&layout, &mounting, size, error) &&
           jf_sim_jungfrau_create(&source->detector, &layout,
                                  kev_angstroms / asked.typed.wavelength, source->settings.noise,
                                  (uint64_t)asked.seed, error);
}

static bool create_diffraction(jf_raw_source *source, const char *others, jf_error *error)
{
    const jf_raw_layout *layout = &source->detector.layout;
    char *words;
    if (asprintf(&words, "%s Width=%u Height=%u Gaps=Disable DataType=Int32", others, layout->width,
                 layout->height) < 0)
        return jf_fail(error, "out of memory");
    source->diffraction = jf_simulator_create(words, error);
    free(words);
    return source->diffraction != NULL;
}

jf_raw_source *jf_raw_source_create(const jf_raw_source_settings *settings, const char *others,
                                    jf_error *error)
{
    jf_raw_source *source = jf_allocate(1, sizeof *source, error);
    if (!source)
        return NULL;
    source->settings = *settings;
    if (create_detector(source, others, error) &&
        (settings->exposure != JF_DIFFRACTION || create_diffraction(source, others, error)))
        return source;
    jf_raw_source_destroy(source);
    return NULL;
}

void jf_raw_source_destroy(jf_raw_source *source)
{
    if (!source)
        return;
    jf_simulator_destroy(source->diffraction);
    jf_sim_jungfrau_free(&source->detector);
    free(source);
}

static bool draw_diffraction(const jf_raw_source *source, uint32_t index, uint16_t *words,
                             jf_error *error)
{
    const jf_raw_layout *layout = &source->detector.layout;
    int32_t *photons = jf_allocate((size_t)layout->width * layout->height, sizeof *photons, error);
    const bool drawn = photons && jf_simulator_draw(source->diffraction, index, photons, error);
    if (drawn)
        jf_sim_jungfrau_expose(&source->detector, index, photons, words);
    free(photons);
    return drawn;
}

static bool draw_rain(const jf_raw_source *source, uint32_t index, uint16_t *words,
                      jf_true_photon *truth, jf_error *error)
{
    const size_t count = (size_t)source->settings.photons;
    jf_true_photon *own = truth ? NULL : jf_allocate(count, sizeof *own, error);
    const jf_sim_rain rain = {count, source->settings.cloud, truth ? truth : own};
    const bool drawn =
        rain.truth && jf_sim_jungfrau_rain(&source->detector, index, &rain, words, error);
    free(own);
    return drawn;
}

bool jf_raw_source_draw(const jf_raw_source *source, uint32_t index, uint16_t *words,
                        jf_true_photon *truth, jf_error *error)
{
    const int32_t exposure = source->settings.exposure;
    if (exposure == JF_DIFFRACTION)
        return draw_diffraction(source, index, words, error);
    if (exposure == JF_SINGLE_PHOTONS)
        return draw_rain(source, index, words, truth, error);
    jf_sim_jungfrau_dark(&source->detector, index, exposure - JF_FIRST_DARK, words);
    return true;
}
