/* Parts the crystals of one hill by their orientations: each has its own crowd of sites. */
#ifndef JF_FEATURES_RUNS_GRID_PARTING_H
#define JF_FEATURES_RUNS_GRID_PARTING_H

#include "features/runs/grid/traces.h"

/* Cells between the centres of crystals that can be told apart. */
#define JF_LEAST_GAP 0.75

typedef struct jf_parting {
    uint8_t part_of_site[JF_MOST_SITES];
    jf_traces traces;
} jf_parting;

/* Traces the hill's sites, and gives them their parts. Returns the number of those. */
int jf_part_hill(jf_parting *parting, const jf_heat_map *map, jf_hill hill);

#endif
