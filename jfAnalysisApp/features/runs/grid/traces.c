#include "features/runs/grid/traces.h"

#include "features/runs/ice_flags.h"

enum { FEW_STRAYS = 3 };

static void widen(jf_cell_box *box, int32_t x, int32_t y)
{
    *box = (jf_cell_box){JF_MIN(box->left, x), JF_MIN(box->top, y), JF_MAX(box->right, x + 1),
                         JF_MAX(box->bottom, y + 1)};
}

static void give_sites(jf_traces *traces, jf_grid_cell *cell)
{
    jf_sites *sites = &traces->sites;
    int32_t known[JF_MOST_KEPT_OF_A_CELL];
    jf_sites_of(sites, cell, known);
    for (int32_t i = 0, count = cell->kept; i < count; i++) {
        jf_kept_spot *spot = &cell->spots[i];
        int32_t site = known[i];
        if (site == JF_NO_SITE && (site = jf_add_site(sites, spot->x, spot->y)) != JF_NO_SITE)
            traces->of_site[site] = (jf_site_trace){0}, traces->last_cell[site] = -1;
        spot->site = (int16_t)site;
    }
}

static void note_sites(jf_traces *traces, const jf_grid_cell *neighbour, int32_t cell)
{
    for (int32_t i = 0; i < neighbour->kept; i++)
        if (neighbour->spots[i].site != JF_NO_SITE)
            traces->last_cell[neighbour->spots[i].site] = cell;
}

static void find_repeats(jf_traces *traces, const jf_heat_map *map, int32_t cell)
{
    const jf_grid_cell *own = &map->cells[cell];
    for (int side = 0; side < JF_CELL_SIDES; side++) {
        const int32_t other = jf_neighbour_of(map, cell, side);
        if (other >= 0 && traces->is_in_hill[other])
            note_sites(traces, &map->cells[other], cell);
    }
    for (jf_kept_spot *spot = own->spots; spot < own->spots + own->kept; spot++) {
        if (spot->site == JF_NO_SITE)
            continue;
        const bool is_repeated = traces->last_cell[spot->site] == cell;
        spot->stay = is_repeated ? JF_STAY_REPEATED : JF_STAY_FLEETING;
        traces->of_site[spot->site].sightings += is_repeated;
    }
}

/* Fleeting spots are a small crystal's if there are more of them than the ice accounts for. */
static bool has_strays(const jf_grid_cell *cell)
{
    int32_t fleeting = 0;
    for (const jf_kept_spot *spot = cell->spots; spot < cell->spots + cell->kept; spot++)
        fleeting += (spot->stay == JF_STAY_FLEETING) & jf_is_sound(spot);
    return fleeting <= FEW_STRAYS + cell->ice_spots / JF_ICE_SPOTS_A_STRAY;
}

static void add_to_trace(jf_site_trace *trace, const jf_kept_spot *spot, int32_t x, int32_t y)
{
    trace->counts += spot->counts;
    trace->x += (double)spot->counts * x, trace->y += (double)spot->counts * y;
    trace->is_bright |= spot->edge != JF_EDGE_UNSEEN;
    trace->is_sound |= jf_is_sound(spot) & (spot->stay != JF_STAY_STRAY);
}

/* A fleeting spot at a site that is repeated elsewhere is there by chance. */
static void trace_cell(jf_traces *traces, const jf_heat_map *map, int32_t cell)
{
    const jf_grid_cell *own = &map->cells[cell];
    const bool are_strays = own->ice_spots > 0 && has_strays(own);
    for (jf_kept_spot *spot = own->spots; spot < own->spots + own->kept; spot++) {
        if (spot->site == JF_NO_SITE)
            continue;
        jf_site_trace *trace = &traces->of_site[spot->site];
        const bool is_repeated = spot->stay == JF_STAY_REPEATED;
        if (is_repeated && trace->sightings >= JF_LASTING_SIGHTINGS)
            spot->stay = JF_STAY_LASTING;
        else if (!is_repeated && are_strays)
            spot->stay = JF_STAY_STRAY;
        if (is_repeated || trace->sightings == 0)
            add_to_trace(trace, spot, cell % map->columns, cell / map->columns);
    }
}

void jf_trace_sites(jf_traces *traces, const jf_heat_map *map, jf_hill hill)
{
    const int32_t *cell, *end = hill.cells + hill.count;
    jf_cell_box box = {INT32_MAX, INT32_MAX, 0, 0};
    traces->sites.count = 0;
    for (cell = hill.cells; cell < end; cell++) {
        give_sites(traces, &map->cells[*cell]);
        traces->is_in_hill[*cell] = true;
        widen(&box, *cell % map->columns, *cell / map->columns);
    }
    for (int32_t y = box.top; y < box.bottom; y++) /* so that neighbours are still in the cache */
        for (int32_t x = box.left; x < box.right; x++)
            if (traces->is_in_hill[y * map->columns + x])
                find_repeats(traces, map, y * map->columns + x);
    for (cell = hill.cells; cell < end; cell++) {
        trace_cell(traces, map, *cell);
        traces->is_in_hill[*cell] = false;
    }
    for (jf_site_trace *own = traces->of_site; own < traces->of_site + traces->sites.count; own++) {
        own->x /= own->counts, own->y /= own->counts;
        own->weight = own->is_sound ? sqrt(own->counts) : 0;
    }
}
