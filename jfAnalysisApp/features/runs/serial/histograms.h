/* What the hits of a serial run add up to: histograms of their cells, and a virtual powder pattern.
 */
#ifndef JF_FEATURES_RUNS_SERIAL_HISTOGRAMS_H
#define JF_FEATURES_RUNS_SERIAL_HISTOGRAMS_H

#include "features/runs/bragg.h"
#include "features/runs/frame_tally.h"
#include "features/runs/sparse_hits.h"

enum { JF_LENGTH_BINS = 1200, JF_ANGLE_BINS = 720, JF_POWDER_BINS = 1000, JF_POWDER_SIDE = 255 };

enum { JF_CELL_AXES = 3 };

typedef struct jf_powder_state {
    int32_t width, height;
    double highest;
} jf_powder_state;

typedef enum jf_histogram_column {
    JF_CELL_LENGTHS,                                 /* a, b and c */
    JF_CELL_ANGLES = JF_CELL_LENGTHS + JF_CELL_AXES, /* alpha, beta and gamma */
    JF_LENGTH_MIDDLES = JF_CELL_ANGLES + JF_CELL_AXES,
    JF_ANGLE_MIDDLES,
    JF_POWDER_MIDDLES,
    JF_POWDER_SPOTS,
    JF_POWDER_INTENSITY,
    JF_POWDER_IMAGE
} jf_histogram_column;

/* Start from zeros, with `longest_cell`. The first hit sets the powder pattern's ranges. */
typedef struct jf_histograms {
    double longest_cell, highest_q;
    double lengths[JF_CELL_AXES][JF_LENGTH_BINS], angles[JF_CELL_AXES][JF_ANGLE_BINS];
    double spots[JF_POWDER_BINS], intensity[JF_POWDER_BINS];
    jf_window window;
    uint32_t binning;
    jf_powder_state powder;
    double image[JF_POWDER_SIDE * JF_POWDER_SIDE];
} jf_histograms;

/* Its jf_consumer_calls. */
void jf_histograms_begin(void *work, double width);
void jf_histograms_add(void *work, int64_t place, jf_frame_outcome outcome, const jf_result *hit);
void jf_histograms_take_back(void *work, const jf_sparse_hit *hit);
size_t jf_histograms_read(const jf_histograms *histograms, size_t column, double *values,
                          size_t capacity);

#endif
