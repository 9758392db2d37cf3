/* Single photons on the CPU. */
#ifndef JF_CPU_PHOTONS_H
#define JF_CPU_PHOTONS_H

#include "stages/jungfrau/raw_stage.h"

/* Start from zeros; free each buffer's data. */
typedef struct jf_cpu_photons {
    jf_buffer centres; /* a bitmap */
    jf_buffer row_starts, list;
} jf_cpu_photons;

bool jf_cpu_find_photons(jf_cpu_photons *buffers, const jf_photon_plan *plan,
                         const jf_photon_source *source, jf_pool *pool, jf_raw_outcome *outcome,
                         jf_error *error);

#endif
