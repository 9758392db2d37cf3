/* Hit and indexing rates: over the latest frames, over a whole run, and against frame. */
#ifndef JF_FEATURES_RUNS_SERIAL_RATES_H
#define JF_FEATURES_RUNS_SERIAL_RATES_H

#include "features/runs/frame_tally.h"
#include "features/runs/sparse_hits.h"
#include "features/runs/trend.h"

enum { JF_MAX_RATE_WINDOW = 100000 };

/* Frames as the split attribute sorts them, and all of them. */
typedef enum jf_sort { JF_SORT_OFF, JF_SORT_ON, JF_SORT_ALL, JF_SORTS } jf_sort;

typedef struct jf_rate_counts {
    double frames, hits, indexed;
} jf_rate_counts;

typedef struct jf_rate_state {
    jf_rate_counts totals[JF_SORTS];
    double hit_rate[JF_SORTS], index_rate[JF_SORTS];
} jf_rate_state;

typedef struct jf_rated_frame {
    uint8_t sort; /* jf_sort; JF_SORT_ALL if it has none */
    bool hit, indexed;
} jf_rated_frame;

typedef struct jf_rates {
    int32_t window;
    int64_t added;
    jf_rated_frame latest[JF_MAX_RATE_WINDOW];
    jf_rate_counts rolling[JF_SORTS], totals[JF_SORTS];
    jf_trend trend; /* of the hit rate and the indexing rate */
} jf_rates;

/* The jf_consumer_calls of a jf_rates whose window is set. */
void jf_rates_begin(void *work, double width);
void jf_rates_add(void *work, int64_t place, jf_frame_outcome outcome, const jf_result *result);
void jf_rates_take_back(void *work, const jf_sparse_hit *hit);
void jf_rates_read_state(const jf_rates *rates, jf_rate_state *state);

#endif
