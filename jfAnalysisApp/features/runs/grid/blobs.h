/* Finds the crystals in one scan. */
#ifndef JF_FEATURES_RUNS_GRID_BLOBS_H
#define JF_FEATURES_RUNS_GRID_BLOBS_H

#include "features/runs/grid/blob_shape.h"
#include "features/runs/grid/parting.h"
#include "features/runs/grid/seams.h"

enum { JF_MAX_CRYSTALS = 32 };
/* A crystal with so many is good, whatever the luck of its orientation. */
enum { JF_AMPLE_SPOTS = 40 };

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
