/* From the words of PSI's strip detectors to plain readings, one for each strip. A strip with no
 * reading gets a negative one. */
#ifndef JF_STAGES_STRIPS_PSI_WORDS_H
#define JF_STAGES_STRIPS_PSI_WORDS_H

#include "stages/strips/arrangement.h"

enum { JF_MYTHEN3_BITS = 24, JF_GOTTHARD2_ADC_BITS = 12 };

typedef struct jf_psi_words {
    const void *data;
    jf_pixel_type type;
    jf_strip_arrangement arrangement;
    const jf_strip_settings *settings;
    const jf_strip_calibration *calibration; /* it fits, or is empty */
} jf_psi_words;

typedef struct jf_psi_tally {
    uint32_t lost;       /* strips whose packet never came */
    uint32_t unmeasured; /* strips in a gain stage that has no calibration */
    float spread;        /* of the strips about a baseline that came from the frame; otherwise 0 */
} jf_psi_tally;

JF_BEGIN_C

jf_psi_tally jf_mythen3_read(const jf_psi_words *words, int64_t *readings);

/* Whether words that nothing names stand on a flat baseline, which as plain readings would join
 * into one cluster too wide to keep. */
bool jf_looks_like_gotthard2(const jf_psi_words *words);
/* The readings are G0's ADU above the pedestal. */
jf_psi_tally jf_gotthard2_read(const jf_psi_words *words, int64_t *readings);

JF_END_C

/* 0, 1 or 2; or -1 for a word that GOTTHARD2 does not make, such as a lost packet's. */
static inline int jf_gotthard2_stage(uint32_t word)
{
    const uint32_t bits = word >> JF_GOTTHARD2_ADC_BITS;
    return bits > 3 ? -1 : (int)JF_MIN(bits, 2);
}

/* A module of two boards' length is the 25 µm sensor, whose strips go to the boards in turn. */
static inline uint32_t jf_gotthard2_strip(uint32_t module_length, uint32_t element)
{
    const uint32_t within = element % module_length;
    return module_length == JF_GOTTHARD2_25UM_STRIPS
               ? element - within + within % JF_PSI_MODULE_STRIPS * 2 +
                     within / JF_PSI_MODULE_STRIPS
               : element;
}

#endif
