/* What a grid keeps of each frame: its strongest Bragg spots. Hot pixels, ice and the bounds of
 * crystals show only among many frames, and the spots are then judged again. */
#ifndef JF_FEATURES_RUNS_GRID_CELL_SPOTS_H
#define JF_FEATURES_RUNS_GRID_CELL_SPOTS_H

#include "features/runs/bragg.h"
#include "features/runs/frame_tally.h"

enum { JF_MOST_KEPT_SPOTS = 1 << 20, JF_MOST_KEPT_OF_A_CELL = 1024 };

/* A Bragg spot falls away to the background, and a cluster of hot pixels ends at once. */
typedef enum jf_spot_edge { JF_EDGE_UNSEEN, JF_EDGE_SOFT, JF_EDGE_ABRUPT } jf_spot_edge;

/* How a spot fares in the cells beside its own. */
typedef enum jf_spot_stay {
    JF_STAY_UNKNOWN,
    JF_STAY_STRAY, /* fleeting, and taken for ice */
    JF_STAY_FLEETING,
    JF_STAY_REPEATED,
    JF_STAY_LASTING /* repeated too often for chance */
} jf_spot_stay;

typedef struct jf_kept_spot {
    float x, y;
    float counts, peak; /* above the background */
    float signal;       /* its part in its cell's quality */
    float breadth;      /* the logarithm of its whole counts over its peak's, times its pieces */
    float depth;        /* the logarithm of its peak over its edge; 0 if it is saturated */
    int16_t site;       /* while its crystal is being parted */
    int8_t lattice;
    uint8_t edge;     /* jf_spot_edge */
    uint8_t nearness; /* jf_ice_nearness */
    uint8_t stay;     /* jf_spot_stay */
    bool is_small, is_hot;
} jf_kept_spot;

typedef struct jf_grid_cell {
    jf_frame_outcome outcome;
    int32_t bragg_spots, ice_spots; /* as its frame was scored */
    int32_t kept;
    jf_kept_spot *spots;
    float all_spots, all_signal; /* over those of the spots that were kept */
    float readable;              /* the share of the pixels */
    float angle;                 /* of the sample, in degrees; or NaN */
    int32_t mask_version, hot_pixels;
    int32_t ice_version; /* of the survey, when its spots were last held against the rings */
    bool was_searched;   /* for a lattice, with a fair chance */
    bool is_icy;         /* most of its spots are ice, which hides the fainter of the rest */
} jf_grid_cell;

/* Fills in a judged cell, with up to `room` spots at `spots`. */
void jf_keep_spots(jf_grid_cell *cell, const jf_bragg_settings *rule, const jf_result *result,
                   jf_kept_spot *spots, int32_t room);

#endif
