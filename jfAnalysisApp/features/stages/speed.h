/* Rates and latencies of the frames analysed. */
#ifndef JF_FEATURES_STAGES_SPEED_H
#define JF_FEATURES_STAGES_SPEED_H

#include "analyser/table.h"

/* Bins are 1% wide, from a microsecond to several minutes. */
enum { JF_LATENCY_BINS = 2000 };

/* Start from zeros. */
typedef struct jf_meters {
    uint64_t latencies[JF_LATENCY_BINS], latency_count;
    double window_start, frames, bytes; /* of the rate now being measured */
} jf_meters;

/* Counts one analysed frame, which arrived and was out at these times. */
void jf_meters_count(jf_meters *meters, const jf_result *result, double arrived, double out,
                     jf_state *state);
/* No frame has come for a while. */
void jf_meters_rest(jf_meters *meters, jf_state *state);
void jf_meters_read_latency(const jf_meters *meters, jf_state *state);

#endif
