/* From the blobs of one scan, or of two at different angles, to crystals. */
#ifndef JF_FEATURES_RUNS_GRID_CENTRING_H
#define JF_FEATURES_RUNS_GRID_CENTRING_H

#include "features/runs/grid/pairing.h"

typedef struct jf_grid_crystal {
    double score, peak, total, cells, quality;
    jf_extent in_cells[JF_AXES], in_units[JF_AXES];
    double strength;   /* its quality, were that the root of its intensity */
    double luck;       /* the share by which another orientation would change its quality */
    bool is_faint;     /* no scan has a hit on it */
    bool may_be_ghost; /* one crystal's height at another's depth */
} jf_grid_crystal;

/* Takes both scans. Returns the number of crystals, which are in no order. */
int jf_centre_crystals(const jf_grid_settings *grid, const jf_scan_blobs *scans,
                       jf_grid_crystal crystals[JF_MAX_CRYSTALS]);

#endif
