/* Parts the crystals of a still hill by their orientations: each has its own crowd of sites. */
#ifndef JF_FEATURES_RUNS_GRID_PARTING_H
#define JF_FEATURES_RUNS_GRID_PARTING_H

#include "features/runs/grid/traces.h"

/* Cells between the centres of crystals that can be told apart. */
#define JF_LEAST_GAP 0.75

typedef struct jf_parting {
    uint8_t part_of_site[JF_MOST_SITES];
    jf_traces traces;
} jf_parting;

/* Gives parts to the sites of a hill that has been traced. Returns the number of parts. */
int jf_part_hill(jf_parting *parting, const jf_heat_map *map, jf_hill hill);

#endif
