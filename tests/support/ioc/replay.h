/* Steps that tests of a running IOC share. */
#ifndef JF_TESTS_REPLAY_H
#define JF_TESTS_REPLAY_H

#include "support/ioc/ioc.h"
#include "support/ioc/pvs.h"

/* Makes the simulator the source, and gives the analysis its model and its mask. */
void replay_simulation(const char *settings);
/* Starts an IOC whose source holds all of its frames ready, so that it plays as fast as a detector.
 * Hot pixels, spots and prediction are on, and the series has been played once. */
typedef struct fast_replay {
    const char *simulation, *settings, *commands;
    bool pageable, compressed;
} fast_replay;
void replay_start_fast(ioc_kind kind, const fast_replay *chosen);
/* Plays that many frames, and returns when their results are out. */
void replay_frames(int count);

/* Makes the insulin rotation the source, with the settings that match DIALS's. */
void replay_insulin(void);
enum { INSULIN_FRAMES = 10 };
/* A column of DIALS's results for those frames. */
void read_insulin_column(const char *name, double values[INSULIN_FRAMES]);

#endif
