#include "sim/strips.h"

#include <string.h>

#include "sim/internal.h"

enum {
    HEADER_BYTES = 7,
    FIXED_ROOM = 3 * JF_CHANNEL_STRIPS / 2 + 1, /* every other strip in a group of its own */
    ROW_BYTES = 8192,
    CHIP_STRIPS = 128, /* share a gain */
    WIDEST_HIT = 5,
    LEAST_SIGNAL = 8 /* twice the greatest noise, so a good strip with a signal is accepted */
};
enum { CONSTANTS_STREAM = -1, GAINS_STREAM = -2, BASELINE_STREAM = -3 };

struct jf_strip_simulator {
    jf_strip_sim_settings settings;
    jf_random random;
    uint32_t pairs, channel_count;
    jf_frame_series series;
    jf_strip_table fixed;
    jf_strip_channel fixed_channels[];
};

typedef jf_strip_sim_settings own_settings;

static const jf_choice forms[] = {{.label = "Dense"}, {.label = "Packed"}, {.label = "Fixed"}, {0}};
static const jf_param rows[] = {
    CHOICE("Form", form, "Packed arrays carry their table; Fixed ones share one", NULL, forms),
    WHOLE("Frames", frames, "Events in the series", "10", 1, 1000000),
    WHOLE("Modules", modules, "Modules of the detector", "16", 1, JF_MAX_SIDE),
    WHOLE("Strips", strips, "Strips of a module", "768", 1, JF_MAX_SIDE),
    WHOLE("StripBits", bits, "Width of a dense reading", "8", 8, 32),
    REAL("Occupancy", occupancy, "Fraction of the strips with a signal", "0.03", 0, 1, NULL),
    REAL("BadStrips", bad, "Fraction of the strips that are bad", "0.005", 0, 1, NULL),
    WHOLE("Seed", seed, "Of the random numbers", "1", 0, INT32_MAX)};
static const jf_param_group group = {"Strips", rows, JF_COUNT(rows)};
const jf_param_table jf_strip_simulator_table = {(const jf_param_group *const[]){&group}, 1};

/* A module's signals, one strip after another. Runs of hit and quiet strips alternate. */
typedef struct signals {
    jf_random random;
    double mean_quiet; /* strips between hits */
    uint32_t quiet, left;
    uint32_t bits;
} signals;

static uint32_t draw_quiet_run(signals *own)
{
    const double run = log(jf_random_uniform(&own->random)) / -log1p(1 / own->mean_quiet);
    return run < JF_MAX_SIDE ? (uint32_t)run : JF_MAX_SIDE;
}

static signals signals_of(const jf_strip_simulator *simulator, uint32_t index, uint32_t module)
{
    const double occupancy = simulator->settings.occupancy, mean_hit = (1 + WIDEST_HIT) / 2.0;
    signals own = {.random = jf_random_branch(jf_random_branch(simulator->random, index), module),
                   .mean_quiet = occupancy > 0 ? mean_hit * (1 - occupancy) / occupancy : 1e30,
                   .bits = (uint32_t)simulator->settings.bits};
    own.quiet = draw_quiet_run(&own);
    return own;
}

/* 0 for a quiet strip. Amplitudes have a long tail, which reaches the greatest reading. */
static uint32_t next_signal(signals *own)
{
    if (own->left == 0 && own->quiet > 0) {
        own->quiet--;
        return 0;
    }
    if (own->left == 0)
        own->left = 1 + jf_random_below(&own->random, WIDEST_HIT);
    if (--own->left == 0)
        own->quiet = draw_quiet_run(own);
    const double scale = ldexp(1, (int)own->bits - 8);
    const double signal = LEAST_SIGNAL - 35 * scale * log(jf_random_uniform(&own->random));
    return (uint32_t)fmin(signal, 256 * scale - 1);
}

/* Quiet strips read under 2, and so under twice the least noise. */
static void draw_dense(const jf_strip_simulator *simulator, uint32_t index, void *array)
{
    const jf_frame_series series = simulator->series;
    jf_random baseline =
        jf_random_branch(jf_random_branch(simulator->random, index), BASELINE_STREAM);
    for (uint32_t module = 0; module < series.height; module++) {
        signals source = signals_of(simulator, index, module);
        for (size_t at = (size_t)module * series.width, end = at + series.width; at < end; at++) {
            const uint32_t signal = next_signal(&source);
            const uint32_t reading = signal ? signal : jf_random_below(&baseline, 2);
            if (series.type == JF_UINT8)
                ((uint8_t *)array)[at] = (uint8_t)reading;
            else if (series.type == JF_UINT16)
                ((uint16_t *)array)[at] = (uint16_t)reading;
            else
                ((uint32_t *)array)[at] = reading;
        }
    }
}

/* Writes a channel's header and payload in logical order, and returns the payload's length. */
static uint32_t draw_channel(signals *source, uint32_t strips, uint8_t *bytes)
{
    uint8_t *payload = bytes + HEADER_BYTES, *count = NULL;
    uint32_t length = 0;
    for (uint32_t strip = 0; strip < strips; strip++) {
        const uint32_t signal = next_signal(source);
        if (signal && (!count || *count == UINT8_MAX)) {
            payload[length++] = (uint8_t)strip;
            count = &payload[length++];
            *count = 0;
        }
        if (signal) {
            payload[length++] = (uint8_t)signal;
            ++*count;
        } else {
            count = NULL;
        }
    }
    bytes[0] = (uint8_t)(HEADER_BYTES + length);
    bytes[1] = (uint8_t)((HEADER_BYTES + length) >> 8);
    return length;
}

static size_t table_bytes(const jf_strip_simulator *simulator)
{
    return simulator->settings.form == JF_STRIPS_FIXED
               ? 0
               : sizeof(jf_strip_preamble) + simulator->channel_count * sizeof(jf_strip_channel);
}

static void store_channel(const jf_strip_simulator *simulator, uint32_t row,
                          jf_strip_channel channel, const uint8_t *bytes, uint8_t *array)
{
    uint8_t *buffer = array + table_bytes(simulator);
    for (uint32_t i = 0; i < HEADER_BYTES + channel.length; i++)
        buffer[(channel.offset - HEADER_BYTES + i) ^ (JF_BUFFER_WORD_BYTES - 1)] = bytes[i];
    if (buffer != array)
        memcpy(array + sizeof(jf_strip_preamble) + row * sizeof channel, &channel, sizeof channel);
}

/* Returns the bytes used. With no array it only measures. */
static size_t draw_packed(const jf_strip_simulator *simulator, uint32_t index, uint8_t *array)
{
    const jf_strip_sim_settings *settings = &simulator->settings;
    uint8_t bytes[HEADER_BYTES + FIXED_ROOM] = {0};
    uint32_t used = 0, row = 0;
    for (uint32_t module = 0; module < (uint32_t)settings->modules; module++) {
        signals source = signals_of(simulator, index, module);
        for (uint32_t pair = 0; pair < simulator->pairs; pair++, row++) {
            const uint32_t left = (uint32_t)settings->strips - pair * JF_CHANNEL_STRIPS;
            const uint32_t length = draw_channel(&source, JF_MIN(left, JF_CHANNEL_STRIPS), bytes);
            const jf_strip_channel channel = {module, pair, used + HEADER_BYTES, length};
            if (array)
                store_channel(simulator, row, channel, bytes, array);
            used = channel.offset + (settings->form == JF_STRIPS_FIXED ? FIXED_ROOM : length);
        }
    }
    return table_bytes(simulator) + used;
}

jf_frame jf_strip_simulator_draw(const jf_strip_simulator *simulator, uint32_t index, void *array)
{
    const jf_frame_series series = simulator->series;
    const jf_frame frame = {.data = array,
                            .bytes =
                                (size_t)series.width * series.height * jf_pixel_size(series.type),
                            .type = series.type,
                            .width = series.width,
                            .height = series.height,
                            .id = (int32_t)index};
    if (simulator->settings.form == JF_STRIPS_DENSE) {
        draw_dense(simulator, index % series.frames, array);
        return frame;
    }
    jf_strip_preamble preamble = {.version = JF_STRIP_FORMAT_VERSION,
                                  .channels = simulator->channel_count};
    memcpy(preamble.magic, JF_STRIP_MAGIC, sizeof preamble.magic);
    memset(array, 0, frame.bytes);
    if (simulator->settings.form == JF_STRIPS_PACKED)
        memcpy(array, &preamble, sizeof preamble);
    draw_packed(simulator, index % series.frames, array);
    return frame;
}

static jf_frame_series series_of(const jf_strip_simulator *simulator)
{
    const jf_strip_sim_settings *settings = &simulator->settings;
    const uint32_t frames = (uint32_t)settings->frames;
    if (settings->form == JF_STRIPS_DENSE)
        return (jf_frame_series){frames, (uint32_t)settings->strips, (uint32_t)settings->modules,
                                 settings->bits > 16  ? JF_UINT32
                                 : settings->bits > 8 ? JF_UINT16
                                                      : JF_UINT8};
    size_t most = 0;
    for (uint32_t index = 0; index < (settings->form == JF_STRIPS_FIXED ? 1 : frames); index++) {
        const size_t bytes = draw_packed(simulator, index, NULL);
        most = JF_MAX(most, bytes);
    }
    return (jf_frame_series){frames, ROW_BYTES, (uint32_t)(most / ROW_BYTES + 1), JF_UINT8};
}

static bool check_settings(const jf_strip_sim_settings *settings, jf_error *error)
{
    /* So that the fullest packed event is still within the limit of an array. */
    const int most = JF_MAX_STRIPS / 2;
    if (settings->modules * (settings->strips + JF_CHANNEL_STRIPS) > most)
        return jf_fail(error, "Modules x (Strips + %d) is past the limit of %d", JF_CHANNEL_STRIPS,
                       most);
    return settings->form == JF_STRIPS_DENSE || settings->bits == 8 ||
           jf_fail(error, "packed readings have 8 bits, so StripBits cannot be %d", settings->bits);
}

jf_strip_simulator *jf_strip_simulator_create(const jf_strip_sim_settings *settings,
                                              jf_error *error)
{
    if (!check_settings(settings, error))
        return NULL;
    const uint32_t pairs = (uint32_t)(settings->strips + JF_CHANNEL_STRIPS - 1) / JF_CHANNEL_STRIPS;
    const uint32_t count = pairs * (uint32_t)settings->modules;
    jf_strip_simulator *own = jf_allocate(1, sizeof *own + count * sizeof(jf_strip_channel), error);
    if (!own)
        return NULL;
    own->settings = *settings;
    own->random = (jf_random){(uint64_t)settings->seed};
    own->pairs = pairs;
    own->channel_count = count;
    own->series = series_of(own);
    own->fixed = (jf_strip_table){own->fixed_channels, count, HEADER_BYTES};
    for (uint32_t row = 0; row < count; row++)
        own->fixed_channels[row] = (jf_strip_channel){
            row / pairs, row % pairs, row * (HEADER_BYTES + FIXED_ROOM) + HEADER_BYTES, FIXED_ROOM};
    return own;
}

jf_frame_series jf_strip_simulator_series(const jf_strip_simulator *simulator)
{
    return simulator->series;
}

const jf_strip_table *jf_strip_simulator_fixed_table(const jf_strip_simulator *simulator)
{
    return simulator->settings.form == JF_STRIPS_FIXED ? &simulator->fixed : NULL;
}

bool jf_strip_simulator_calibration(const jf_strip_simulator *simulator,
                                    jf_strip_calibration *calibration, jf_error *error)
{
    const jf_strip_sim_settings *settings = &simulator->settings;
    jf_random random = jf_random_branch(simulator->random, CONSTANTS_STREAM);
    jf_random gains = jf_random_branch(simulator->random, GAINS_STREAM);
    jf_strip_row row = {0};
    *calibration = (jf_strip_calibration){0};
    for (; row.module < (uint32_t)settings->modules; row.module++)
        for (row.strip = 0; row.strip < (uint32_t)settings->strips; row.strip++) {
            if (row.strip % CHIP_STRIPS == 0)
                row.gain = (float)(0.8 + 0.4 * jf_random_uniform(&gains));
            row.noise = (float)(2 + 2 * jf_random_uniform(&random));
            row.good = jf_random_uniform(&random) > settings->bad;
            if (!jf_strip_calibration_add(calibration, &row, error)) {
                jf_strip_calibration_free(calibration);
                return false;
            }
        }
    return true;
}
