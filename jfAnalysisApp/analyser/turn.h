/* Whether the sample was turned between a grid's two scans, as GridAngle says. If it was not, the
 * second is a repeat of the first, and its rows are no depths. */
#ifndef JF_ANALYSER_TURN_H
#define JF_ANALYSER_TURN_H

#include "analyser/bragg.h"

enum { JF_MOST_TURN_SPOTS = 1024 };

typedef struct jf_turn_spot {
    double x, y;
} jf_turn_spot;

/* Start from zeros. */
typedef struct jf_turn {
    double angles[2]; /* degrees at the latest frame of each scan; NaN if unknown */
    double swept;     /* degrees that the frames' own rotation adds up to */
    /* The first scan's best cell: its place in the scan, and its Bragg spots. */
    int32_t place, score, spot_count;
    jf_turn_spot spots[JF_MOST_TURN_SPOTS];
    int32_t seen_again; /* of those spots, at that place in the second scan */
} jf_turn;

/* For each frame that was judged. `place` counts from the start of its scan. */
void jf_turn_add(jf_turn *turn, int scan, int32_t place, const jf_bragg_settings *rule,
                 const jf_result *result);
/* After frames of both scans. Of the best cell's spots, `hot_spots` are hot pixels. */
bool jf_turn_check(const jf_turn *turn, double degrees, int32_t hot_spots, jf_error *doubt);

#endif
