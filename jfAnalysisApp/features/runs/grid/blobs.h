/* Finds the crystals in one scan's heat map. */
#ifndef JF_FEATURES_RUNS_GRID_BLOBS_H
#define JF_FEATURES_RUNS_GRID_BLOBS_H

#include "base/base.h"

enum { JF_MAX_CELLS = 65535, JF_MAX_CRYSTALS = 32 };

/* Along one axis, in cells. */
typedef struct jf_extent {
    double centre, from, to;
} jf_extent;

typedef struct jf_blob {
    double peak, total, cells;
    double intensity; /* of its Bragg spots: unlike a score, it follows the crystal's volume */
    jf_extent x, y;
} jf_blob;

typedef struct jf_blob_request {
    const float *scores; /* row by row; negative where nothing was measured */
    const float *intensities;
    int32_t columns, rows;
    int32_t least_peak;
    double threshold; /* the share of its own peak at which a blob ends */
    bool ranks_by_total;
} jf_blob_request;

/* Working memory. */
typedef struct jf_blob_finder {
    int32_t heights[JF_MAX_CELLS];
    int32_t order[JF_MAX_CELLS], spare[JF_MAX_CELLS];
    int32_t parents[JF_MAX_CELLS]; /* towards a cell's peak; negative until it is reached */
    jf_blob sums[JF_MAX_CELLS];    /* at each peak's cell */
} jf_blob_finder;

/* Returns their number; the best comes first. */
int jf_find_blobs(jf_blob_finder *finder, const jf_blob_request *request,
                  jf_blob blobs[JF_MAX_CRYSTALS]);

#endif
