/* GOTTHARD2's pedestals and noise, from a file of its dark frames. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "io/frames.h"
#include "io/strip_columns.h"
#include "stages/strips/psi_words.h"

enum { LEAST_FRAMES = 20, MOST_FRAMES = 10000, MOST_STRIPS = 64 * JF_PSI_MODULE_STRIPS };

/* Of one strip's words in G0. */
typedef struct dark_sums {
    double count, sum, squares;
} dark_sums;

typedef struct dark_series {
    uint32_t frames, strips, module_length;
} dark_series;

static bool add_frames(jf_frame_file *file, dark_series darks, dark_sums *sums, jf_error *error)
{
    uint16_t *words = jf_allocate(jf_frame_file_buffer_size(file), 1, error);
    bool read = words != NULL;
    for (uint32_t index = 0; read && index < darks.frames; index++) {
        read = jf_frame_file_read(file, index, false, words, &(jf_frame){0}, error);
        for (uint32_t i = 0; read && i < darks.strips; i++)
            if (jf_gotthard2_stage(words[i]) == 0) {
                dark_sums *own = &sums[jf_gotthard2_strip(darks.module_length, i)];
                own->count++;
                own->sum += words[i];
                own->squares += (double)words[i] * words[i];
            }
    }
    free(words);
    return read;
}

static double noise_of(const dark_sums *own)
{
    return own->count > 1
               ? sqrt((own->squares - own->sum * own->sum / own->count) / (own->count - 1))
               : 0;
}

static int by_noise(const void *a, const void *b)
{
    return (noise_of(a) > noise_of(b)) - (noise_of(a) < noise_of(b));
}

/* A strip that seems quieter than the usual one mostly is so by chance, and would give false
 * clusters. One that never changes, or is seldom in G0, is bad. */
static bool add_strips(const dark_sums *sums, dark_series darks, double usual_noise,
                       jf_strip_calibration *calibration, jf_error *error)
{
    for (uint32_t i = 0; i < darks.strips; i++) {
        const double noise = noise_of(&sums[i]), pedestal = sums[i].sum / fmax(sums[i].count, 1);
        const jf_strip_stages stages = {{(float)pedestal, NAN, NAN}, {1, NAN, NAN}};
        const jf_strip_row row = {.module = i / darks.module_length,
                                  .strip = i % darks.module_length,
                                  .noise = (float)fmax(noise, usual_noise),
                                  .gain = 1,
                                  .good = 2 * sums[i].count >= darks.frames && noise > 0};
        if (!jf_strip_calibration_add(calibration, &row, error) ||
            !jf_strip_calibration_add_stages(calibration, stages, error))
            return false;
    }
    return true;
}

static bool measure(jf_frame_file *file, dark_series darks, jf_strip_calibration *calibration,
                    jf_error *error)
{
    const size_t strips = darks.strips;
    dark_sums *sums = jf_allocate(2 * strips, sizeof *sums, error);
    bool measured = sums && add_frames(file, darks, sums, error);
    if (measured) {
        dark_sums *sorted = memcpy(sums + strips, sums, strips * sizeof *sums);
        qsort(sorted, strips, sizeof *sorted, by_noise);
        const double usual_noise = noise_of(&sorted[strips / 2]);
        measured =
            usual_noise > 0
                ? add_strips(sums, darks, usual_noise, calibration, error)
                : jf_fail(error,
                          "most of its strips have no noise in G0, so these are not dark frames");
    }
    free(sums);
    return measured;
}

bool jf_strip_calibration_from_darks(const char *path, jf_strip_calibration *calibration,
                                     jf_error *error)
{
    jf_frame_file *file = jf_frame_file_open(JF_INPUT_STRIPS, path, NULL, error);
    const jf_frame_series series = file ? jf_frame_file_series(file) : (jf_frame_series){0};
    const uint64_t strips = (uint64_t)series.width * series.height;
    const bool are_darks = series.type == JF_UINT16 && series.frames >= LEAST_FRAMES &&
                           strips > 0 && series.width % JF_PSI_MODULE_STRIPS == 0 &&
                           strips <= MOST_STRIPS;
    const dark_series darks = {JF_MIN(series.frames, MOST_FRAMES), (uint32_t)strips,
                               series.width == JF_GOTTHARD2_25UM_STRIPS ? series.width
                                                                        : JF_PSI_MODULE_STRIPS};
    const bool read =
        are_darks
            ? measure(file, darks, calibration, error)
            : jf_fail(error,
                      "it has no array named noise, nor %d or more of GOTTHARD2's dark frames",
                      LEAST_FRAMES);
    jf_frame_file_close(file);
    return read;
}
