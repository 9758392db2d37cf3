/* Numbers the sites on the detector at which spots were seen, to know a spot that comes again. */
#ifndef JF_FEATURES_RUNS_GRID_SITES_H
#define JF_FEATURES_RUNS_GRID_SITES_H

#include <math.h>

#include "features/runs/grid/cell_spots.h"

enum { JF_MOST_SITES = 16384, JF_NO_SITE = -1, JF_SITE_TILE = 1024 };

/* Set `count` to 0 to empty it. */
typedef struct jf_sites {
    int32_t count;
    float x[JF_MOST_SITES], y[JF_MOST_SITES];
    /* The latest site near each pixel. A larger detector is folded on to it. */
    uint16_t tile[JF_SITE_TILE][JF_SITE_TILE];
} jf_sites;

static inline int32_t jf_latest_site(const jf_sites *sites, float x, float y)
{
    return sites->tile[(uint32_t)y % JF_SITE_TILE][(uint32_t)x % JF_SITE_TILE];
}

/* Gives the site, or JF_NO_SITE, without a branch. */
static inline int32_t jf_site_if_near(const jf_sites *sites, int32_t site, float x, float y)
{
    const bool is_near =
        (site < sites->count) & (fabsf(sites->x[site] - x) < 2) & (fabsf(sites->y[site] - y) < 2);
    return site | (is_near - 1);
}

static inline int32_t jf_site_at(const jf_sites *sites, float x, float y)
{
    return jf_site_if_near(sites, jf_latest_site(sites, x, y), x, y);
}

/* For each of a cell's spots. The tile has a loop of its own, in which its cache misses overlap. */
static inline void jf_sites_of(const jf_sites *sites, const jf_grid_cell *cell,
                               int32_t found[restrict JF_MOST_KEPT_OF_A_CELL])
{
    const jf_kept_spot *spots = cell->spots;
    for (int32_t i = 0; i < cell->kept; i++)
        found[i] = jf_latest_site(sites, spots[i].x, spots[i].y);
    for (int32_t i = 0; i < cell->kept; i++)
        found[i] = jf_site_if_near(sites, found[i], spots[i].x, spots[i].y);
}

/* Gives JF_NO_SITE if there is no room. */
static inline int32_t jf_add_site(jf_sites *sites, float x, float y)
{
    if (sites->count == JF_MOST_SITES)
        return JF_NO_SITE;
    for (uint32_t down = 0; down < 3; down++)
        for (uint32_t across = 0; across < 3; across++)
            sites->tile[((uint32_t)y + down - 1) % JF_SITE_TILE]
                       [((uint32_t)x + across - 1) % JF_SITE_TILE] = (uint16_t)sites->count;
    sites->x[sites->count] = x;
    sites->y[sites->count] = y;
    return sites->count++;
}

#endif
