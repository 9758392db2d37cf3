#include "stages/strips/psi_words.h"

#include "stages/strips/marking.h"

enum { ADC_VALUES = 1 << JF_GOTTHARD2_ADC_BITS, NO_READING = -1 };

static const float one_sigma_below = 0.1587F; /* the share of a normal distribution */
static const float least_accepted = 0.9F, most_spread = 1.0F / 3; /* of a flat baseline */

typedef struct baseline {
    float level, spread;
} baseline;

/* The receiver fills a lost packet with ones, which no count of 24 bits has. */
jf_psi_tally jf_mythen3_read(const jf_psi_words *words, int64_t *readings)
{
    const jf_strip_arrangement *shape = &words->arrangement;
    const uint32_t first = (uint32_t)words->settings->counter;
    const bool has_spare_bits = words->settings->bits < 32;
    jf_psi_tally tally = {0};
    for (uint32_t i = 0; i < shape->strips * shape->modules; i++) {
        const int64_t count =
            jf_strip_reading(words->type, words->data, i * shape->counters + first);
        const bool is_lost = has_spare_bits && count == UINT32_MAX;
        readings[i] = is_lost ? NO_READING : count;
        tally.lost += is_lost;
    }
    return tally;
}

/* It interpolates within a bin, since the noise may be of only an ADU or two. */
static float quantile(const uint32_t *histogram, float rank)
{
    uint32_t bin = 0;
    for (; bin < ADC_VALUES - 1 && (float)histogram[bin] < rank; bin++)
        rank -= (float)histogram[bin];
    return (float)bin - 0.5F + rank / (float)JF_MAX(histogram[bin], 1);
}

/* From the lower half of the strips in G0, which photons do not reach. */
static baseline measure_baseline(const uint16_t *words, uint32_t count)
{
    uint32_t histogram[ADC_VALUES] = {0}, in_g0 = 0;
    for (uint32_t i = 0; i < count; i++)
        if (words[i] < ADC_VALUES)
            histogram[words[i]]++, in_g0++;
    const float level = quantile(histogram, 0.5F * (float)in_g0);
    return (baseline){level, level - quantile(histogram, one_sigma_below * (float)in_g0)};
}

bool jf_looks_like_gotthard2(const jf_psi_words *words)
{
    const jf_strip_settings *settings = words->settings;
    const jf_strip_constants *constants = words->calibration->constants.data;
    const uint16_t *first = words->data;
    if (words->type != JF_UINT16 || words->arrangement.strips % JF_PSI_MODULE_STRIPS ||
        settings->max_width >= JF_PSI_MODULE_STRIPS)
        return false;
    uint32_t accepted = 0;
    for (uint32_t i = 0; i < JF_PSI_MODULE_STRIPS; i++) {
        if (jf_gotthard2_stage(first[i]) < 0 && first[i] != UINT16_MAX)
            return false;
        const double noise = constants ? constants[i].noise : settings->noise;
        accepted += first[i] > settings->threshold * noise;
    }
    if ((float)accepted < least_accepted * JF_PSI_MODULE_STRIPS)
        return false;
    const baseline found = measure_baseline(first, JF_PSI_MODULE_STRIPS);
    return found.spread < most_spread * found.level;
}

/* A strip that has left G0 holds at least what G0 can. */
static int64_t read_word(uint32_t word, const jf_strip_stages *own, jf_psi_tally *tally)
{
    const int stage = jf_gotthard2_stage(word);
    tally->lost += stage < 0;
    if (stage < 0)
        return NO_READING;
    const float adu = ((float)(word % ADC_VALUES) - own->pedestal[stage]) * own->to_g0[stage];
    tally->unmeasured += isnan(adu) != 0;
    return jf_real_reading(isnan(adu) ? ADC_VALUES - 1 - own->pedestal[0] : adu);
}

jf_psi_tally jf_gotthard2_read(const jf_psi_words *words, int64_t *readings)
{
    const jf_strip_stages *calibrated = words->calibration->stages.data;
    const uint16_t *data = words->data;
    const uint32_t strips = words->arrangement.strips * words->arrangement.modules;
    jf_psi_tally tally = {0};
    for (uint32_t first = 0; first < strips; first += JF_PSI_MODULE_STRIPS) {
        const uint32_t count = JF_MIN(strips - first, JF_PSI_MODULE_STRIPS);
        const baseline board = calibrated ? (baseline){0} : measure_baseline(data + first, count);
        const jf_strip_stages flat = {{board.level, NAN, NAN}, {1, NAN, NAN}};
        tally.spread = fmaxf(tally.spread, board.spread);
        for (uint32_t i = first; i < first + count; i++) {
            const uint32_t strip = jf_gotthard2_strip(words->arrangement.strips, i);
            readings[strip] = read_word(data[i], calibrated ? &calibrated[strip] : &flat, &tally);
        }
    }
    return tally;
}
