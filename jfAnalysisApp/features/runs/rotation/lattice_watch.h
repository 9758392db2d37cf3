/* Follows the lattice of a rotation that is not being indexed, to see a slip however slow.
 *
 * A sample of each wedge's reflections is queued for a thread of its own, so no frame waits.
 * Nothing that it finds acts on the frames, so the verdict does not depend on how far behind it is.
 *
 *   jf_lattice_watch_begin(lattices, &config, &limits);
 *   jf_lattice_watch_add(lattices, place, &watch->sample, result);     after each jf_watch_add
 *   jf_lattice_watch_end(lattices);
 *
 * One thread at a time makes those calls. Any thread may wait or read. */
#ifndef JF_FEATURES_RUNS_ROTATION_LATTICE_WATCH_H
#define JF_FEATURES_RUNS_ROTATION_LATTICE_WATCH_H

#include "features/runs/rotation/alarms.h"
#include "features/runs/rotation/wedge_sample.h"

typedef struct jf_lattice_watch jf_lattice_watch;

/* Its thread calls `notify`, with no lock, when there is more to read. */
jf_lattice_watch *jf_lattice_watch_create(void (*notify)(void *), void *context, jf_error *error);
/* Starts that thread, unless it has started. It must come before the calls above. */
bool jf_lattice_watch_start(jf_lattice_watch *watch, jf_error *error);
void jf_lattice_watch_destroy(jf_lattice_watch *watch);

/* Forgets the run before. The config gives the indexer's settings. */
void jf_lattice_watch_begin(jf_lattice_watch *watch, const jf_config *config,
                            const jf_watch_limits *limits);
void jf_lattice_watch_add(jf_lattice_watch *watch, int64_t place, const jf_frame_sample *frame,
                          const jf_result *result);
void jf_lattice_watch_end(jf_lattice_watch *watch);

/* Until every queued wedge has been judged. True if a verdict is still to be read. */
bool jf_lattice_watch_wait(jf_lattice_watch *watch);
/* Adds its verdict to those alarms. False if a wedge was lost for want of memory. */
bool jf_lattice_watch_read(jf_lattice_watch *watch, jf_alarms *alarms, jf_error *error);

#endif
