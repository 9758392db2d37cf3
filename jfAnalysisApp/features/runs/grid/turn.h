/* Whether the sample was turned between a grid's two scans, as GridAngle says. If it was not, the
 * second is a repeat of the first, and its rows are no depths. */
#ifndef JF_FEATURES_RUNS_GRID_TURN_H
#define JF_FEATURES_RUNS_GRID_TURN_H

#include "features/runs/bragg.h"
#include "features/runs/grid/pairing.h"

enum { JF_TURN_TILE = 1024 };

typedef struct jf_scan_angles {
    bool are_known;
    double start, width, lowest, highest; /* degrees */
} jf_scan_angles;

/* Start from zeros. */
typedef struct jf_turn_signs {
    jf_scan_angles angles[2];
    int32_t best_scores[2];
    /* Where the first scan's best cell has Bragg spots. A larger detector is folded onto it. */
    bool has_spot[JF_TURN_TILE][JF_TURN_TILE];
    int32_t seen_again; /* the most of them that one cell of the second scan shows */
} jf_turn_signs;

/* For each frame that was judged. `place` counts from the start of its scan. */
void jf_turn_signs_add(jf_turn_signs *signs, int scan, int32_t place, const jf_bragg_settings *rule,
                       const jf_result *result);
/* After frames of both scans. `hot_spots` is how many spots of both are hot pixels. */
bool jf_turn_signs_check(const jf_turn_signs *signs, const jf_grid_settings *grid,
                         int32_t hot_spots, jf_error *doubt);

#endif
