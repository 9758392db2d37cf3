/* Watches a rotation, a wedge at a time, for decay, for a crystal that leaves the beam and for
 * overloads. */
#ifndef JF_ANALYSER_WATCH_H
#define JF_ANALYSER_WATCH_H

#include "analyser/bragg.h"

typedef struct jf_watch jf_watch;

/* Release it with free(). */
jf_watch *jf_watch_create(const jf_watch_settings *settings, const jf_bragg_settings *rule,
                          jf_error *error);
/* Forgets any frames. `step` is in degrees a frame, or 0 if it is not known. */
void jf_watch_start(jf_watch *watch, double step);
/* For a frame that was judged. */
void jf_watch_add(jf_watch *watch, int64_t place, const jf_result *result);
/* Judges the last wedge, which may be short. */
void jf_watch_finish(jf_watch *watch);

void jf_watch_read_state(const jf_watch *watch, jf_watch_state *state);
/* The columns are the place, the Bragg spots, the resolution and the overloaded spots. */
size_t jf_watch_read_trend(const jf_watch *watch, size_t column, double *values, size_t capacity);

#endif
