/* Follows each spot from cell to cell of a hill. A crystal's spots keep their sites as the beam
 * moves across it, so each site has a centre of mass in the map: that of its crystal. */
#ifndef JF_FEATURES_RUNS_GRID_TRACES_H
#define JF_FEATURES_RUNS_GRID_TRACES_H

#include "features/runs/grid/sites.h"
#include "features/runs/grid/watershed.h"

/* Two grains of ice often meet at one site, and three seldom. */
enum { JF_LASTING_SIGHTINGS = 3 };

typedef struct jf_site_trace {
    double counts, x, y; /* the last two in cells */
    double weight;
    int32_t sightings; /* that a neighbouring cell repeats */
    bool is_bright, is_sound;
} jf_site_trace;

/* Start from zeros. */
typedef struct jf_traces {
    jf_site_trace of_site[JF_MOST_SITES];
    int32_t last_cell[JF_MOST_SITES]; /* that has each site in a cell beside it */
    bool is_in_hill[JF_MAX_CELLS];
    jf_sites sites;
} jf_traces;

/* Gives the hill's spots their sites and their stays. */
void jf_trace_sites(jf_traces *traces, const jf_heat_map *map, jf_hill hill);

#endif
