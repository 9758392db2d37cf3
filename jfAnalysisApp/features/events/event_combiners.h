/* Spreads a batch of events over the engine's devices, whose results are combined in turn. The CPU
 * takes the small batches, and all of them once a GPU has failed. */
#ifndef JF_FEATURES_EVENTS_EVENT_COMBINERS_H
#define JF_FEATURES_EVENTS_EVENT_COMBINERS_H

#include "stages/config.h"
#include "stages/events/combiner.h"

/* Start from zeros. It has a pool of its own, so that no frame waits for combining. */
typedef struct jf_event_combiners {
    jf_engine_settings engine;
    jf_pool *pool;
    jf_combiner *cpu, *devices[JF_MAX_DEVICES];
    int device_count;
    bool devices_tried;
} jf_event_combiners;

/* `list` lives until the next call. A device that fails during this one is named in `warning`. */
bool jf_event_combiners_run(jf_event_combiners *combiners, const jf_engine_settings *engine,
                            double window, jf_hit_span batch, jf_hit_span *list, jf_error *warning,
                            jf_error *error);
void jf_event_combiners_stop(jf_event_combiners *combiners);

#endif
