/* Measures one crystal in one scan: its best cell, outline and centre. */
#ifndef JF_FEATURES_RUNS_GRID_BLOB_SHAPE_H
#define JF_FEATURES_RUNS_GRID_BLOB_SHAPE_H

#include "features/runs/grid/signature.h"
#include "features/runs/grid/watershed.h"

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

bool jf_has_a_hit(const jf_blob_request *request, jf_hill hill);
/* The map's scores must be of the chosen spots. The blob has no quality if no cell has one. */
jf_blob jf_measure_blob(jf_blob_request request, jf_hill hill, jf_spot_choice choice);

#endif
