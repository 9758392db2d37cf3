/* Finds the crystals in one scan. */
#ifndef JF_FEATURES_RUNS_GRID_BLOBS_H
#define JF_FEATURES_RUNS_GRID_BLOBS_H

#include "features/runs/grid/parting.h"
#include "features/runs/grid/seams.h"
#include "features/runs/grid/signature.h"

enum { JF_MAX_CRYSTALS = 32 };
/* A crystal with so many is good, whatever the luck of its orientation. */
enum { JF_AMPLE_SPOTS = 40 };

/* Along one axis, in cells. */
typedef struct jf_extent {
    double centre, from, to;
} jf_extent;

typedef struct jf_blob {
    double peak, total, cells; /* the first two in spots */
    double quality;            /* of its best cell, or of all, as it is ranked */
    double sharpness;          /* the share of that which a smear has left */
    double intensity, mass;
    jf_extent x, y;
    jf_signature signature; /* of its best cell */
    jf_cell_score best;
    int32_t best_cell;
    bool is_faint; /* no cell has the spots of a hit */
} jf_blob;

typedef struct jf_blob_request {
    jf_heat_map map;
    int32_t least_peak;
    double threshold; /* the share of its own best quality at which a blob ends */
    bool ranks_by_total;
    bool has_lattice; /* if no cell has one, a failure to index tells no crystal from another */
    float most_readable, sharpest; /* of the whole grid */
} jf_blob_request;

/* Working memory. Start from zeros. */
typedef struct jf_blob_finder {
    jf_watershed shed;
    jf_parting parting;
    jf_seams seams;
    jf_cell_score part_scores[JF_MAX_CELLS];
} jf_blob_finder;

/* Returns their number; the best comes first. Faint ones are among them, unless the best hit has
 * ample spots. */
int jf_find_blobs(jf_blob_finder *finder, const jf_blob_request *request,
                  jf_blob blobs[JF_MAX_CRYSTALS]);

#endif
