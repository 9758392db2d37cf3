/* A simulated JUNGFRAU: it turns photons into raw words, by a seeded calibration of its own. The
 * same seed and index give the same words, and several threads may draw at once. */
#ifndef JF_SIM_JUNGFRAU_H
#define JF_SIM_JUNGFRAU_H

#include "stages/jungfrau/calibration.h"

typedef struct jf_sim_jungfrau {
    jf_raw_layout layout;
    jf_raw_calibration calibration; /* the truth, which can be saved; the caller frees it */
    uint64_t seed;
} jf_sim_jungfrau;

/* Where a single photon fell, in the converted frame; a pixel's centre is at + 0.5. */
typedef struct jf_true_photon {
    double x, y;
} jf_true_photon;

/* A flood field of single photons, which fall evenly on the modules. */
typedef struct jf_sim_flood {
    size_t count;
    double cloud;          /* pixels, the standard deviation of a photon's charge */
    jf_true_photon *truth; /* room for `count`, or NULL */
} jf_sim_flood;

/* `energy` is a photon's, in keV; `noise` scales the usual noise, and may be 0. */
bool jf_sim_jungfrau_create(jf_sim_jungfrau *detector, const jf_raw_layout *layout, double energy,
                            double noise, uint64_t seed, jf_error *error);

/* `photons` is a frame of the converted size. Its gaps are not read, a negative value makes an
 * error word, and a double pixel gathers its parts. */
void jf_sim_jungfrau_expose(const jf_sim_jungfrau *detector, uint32_t index, const float *photons,
                            uint16_t *words);
/* With every pixel forced into one gain stage. */
void jf_sim_jungfrau_dark(const jf_sim_jungfrau *detector, uint32_t index, int32_t stage,
                          uint16_t *words);
bool jf_sim_jungfrau_flood(const jf_sim_jungfrau *detector, uint32_t index,
                           const jf_sim_flood *flood, uint16_t *words, jf_error *error);

#endif
