/* JUNGFRAU's gains, pedestals and noise: as files give them, as dark frames do, and as the back
 * ends read them. */
#ifndef JF_STAGES_JUNGFRAU_CALIBRATION_H
#define JF_STAGES_JUNGFRAU_CALIBRATION_H

#include "stages/jungfrau/jungfrau.h"

/* An image for each gain stage, one after the other, with NaN where nothing is known. */
typedef struct jf_stage_maps {
    jf_raw_size size;
    float *values; /* NULL if there are no maps */
} jf_stage_maps;

/* Start from zeros. */
typedef struct jf_raw_calibration {
    jf_stage_maps gain;            /* ADU/keV; without it the nominal gains apply */
    jf_stage_maps pedestal, noise; /* ADU */
    double energy;                 /* keV, if a file gave one; else 0 */
} jf_raw_calibration;

/* A calibration in the order of one raw frame's pixels. */
typedef struct jf_raw_tables {
    jf_raw_size size;
    jf_raw_constants *constants; /* an image for each stage */
    float *noise;                /* in G0 */
} jf_raw_tables;

/* One pixel's readings in the stage whose pedestal is being taken. */
typedef struct jf_dark_sums {
    uint64_t squares;
    uint32_t sum, count;
} jf_dark_sums;

typedef struct jf_darks {
    jf_raw_size size;
    int32_t module_order, stage;
    uint32_t frames;
    const jf_dark_sums *sums;
} jf_darks;

JF_BEGIN_C

extern const float jf_nominal_gains[JF_GAIN_STAGES];

/* Full of NaN. */
bool jf_stage_maps_create(jf_stage_maps *maps, jf_raw_size size, jf_error *error);
void jf_stage_maps_free(jf_stage_maps *maps);
/* Maps fit pixels of the same shape, and as many modules if either is a stack. Absent maps fit
 * any. The error calls the two `name` and `other_name`. */
bool jf_stage_maps_fit(const jf_stage_maps *maps, const char *name, jf_raw_size other,
                       const char *other_name, jf_error *error);

void jf_raw_calibration_free(jf_raw_calibration *calibration);
/* Renews one stage's pedestals and noise, and counts the pixels that got none. If most did not,
 * that is an error, and nothing changes. Maps of another detector are dropped. */
bool jf_raw_calibration_take(jf_raw_calibration *calibration, const jf_darks *darks,
                             size_t *missing, jf_error *error);

/* Refuses a calibration that has no pedestals or does not fit. */
bool jf_raw_calibration_fits(const jf_raw_calibration *calibration, jf_raw_size frames,
                             jf_error *error);
bool jf_raw_tables_make(jf_raw_tables *tables, const jf_raw_calibration *calibration,
                        const jf_raw_layout *layout, jf_error *error);
void jf_raw_tables_free(jf_raw_tables *tables);

JF_END_C

/* What one word adds. */
JF_SHARED jf_dark_sums jf_dark_term(uint32_t word, int32_t stage)
{
    const uint32_t counts = jf_word_stage(word) == stage,
                   reading = counts * (word & JF_MOST_READING);
    const jf_dark_sums term = {(uint64_t)reading * reading, reading, counts};
    return term;
}

static inline void jf_dark_sums_add(jf_dark_sums *sums, jf_dark_sums term)
{
    sums->squares += term.squares;
    sums->sum += term.sum;
    sums->count += term.count;
}

#endif
