#include "features/runs/grid/links.h"

enum { FEW_CELLS = 4, CELLS_TRIED = 16, STRIDES_A_HILL = 3, LEAST_SPOTS = 4, AMPLE_LINKS = 3 };
static const float most_turn = 0.3F; /* degrees, through which most spots last */
/* Of a link within a still crystal. Noise takes a little off each. */
static const float least_shared = 0.5F, least_likeness = 0.98F;
static const float shared_by_chance = 0.15F; /* at most, on a crowded frame */
/* Of the links along an axis. The others may join two crystals. */
static const float least_steady = 0.33F;

/* The spots of some links, and of those of them that a still crystal would give. */
typedef struct vote {
    float all, steady;
    int32_t links;
} vote;

void jf_start_links(jf_link_start *start, jf_sites *sites, const jf_grid_cell *cell)
{
    start->sites = sites, sites->count = 0;
    for (const jf_kept_spot *spot = cell->spots; spot < cell->spots + cell->kept; spot++)
        if (jf_is_sound(spot))
            start->counts[jf_add_site(sites, spot->x, spot->y)] = spot->counts;
}

/* The likeness is Bhattacharyya's coefficient. */
jf_link jf_link_to(const jf_link_start *start, const jf_heat_map *map, int32_t cell)
{
    int32_t found[JF_MOST_KEPT_OF_A_CELL];
    float shared = 0, spots = 0, start_counts = 0, end_counts = 0, both = 0;
    if (cell < 0)
        return (jf_link){0};
    const jf_grid_cell *end = &map->cells[cell];
    jf_sites_of(start->sites, end, found);
    for (int32_t i = 0; i < end->kept; i++) {
        const jf_kept_spot *spot = &end->spots[i];
        if (!jf_is_sound(spot))
            continue;
        spots++;
        if (found[i] == JF_NO_SITE)
            continue;
        shared++, start_counts += start->counts[found[i]], end_counts += spot->counts;
        both += sqrtf(start->counts[found[i]] * spot->counts);
    }
    return (jf_link){shared, fminf(spots, (float)start->sites->count),
                     shared > 0 ? both / sqrtf(start_counts * end_counts) : 0};
}

/* Crystals of a cell or two share no spots either, so only the angles can tell those from one that
 * turns. */
static bool may_be_specks(const jf_heat_map *map, jf_hill hill)
{
    float lowest = INFINITY, highest = -INFINITY;
    if (hill.count > FEW_CELLS)
        return false;
    for (int32_t i = 0; i < hill.count; i++) {
        const jf_grid_cell *cell = &map->cells[hill.cells[i]];
        if (jf_is_judged(cell->outcome))
            lowest = fminf(lowest, cell->angle), highest = fmaxf(highest, cell->angle);
    }
    return highest - lowest <= most_turn;
}

/* With `may_part`, spots that are not shared may be another crystal's, and have no say. */
static void cast_vote(vote *own, jf_link link, bool may_part)
{
    const float spots = may_part ? link.shared : link.spots;
    if (spots < fmaxf(LEAST_SPOTS, shared_by_chance * link.spots))
        return;
    own->links++, own->all += spots;
    if (link.shared >= least_shared * spots && link.likeness > least_likeness)
        own->steady += spots;
}

/* In a large hill of few spots, the only links that count may be where two crystals add up. */
static bool is_unsteady(const vote axes[2], jf_hill hill)
{
    const int32_t least_links = JF_MIN(hill.count / FEW_CELLS, AMPLE_LINKS);
    bool unsteady = false;
    for (int axis = 0; axis < 2; axis++)
        unsteady |=
            axes[axis].links >= least_links && axes[axis].steady < least_steady * axes[axis].all;
    return unsteady;
}

/* The angles are only what a script has said, so the spots decide. A slow turn shows only between
 * the distant cells of a large hill. */
bool jf_is_turning(jf_sites *sites, const jf_heat_map *map, jf_hill hill)
{
    const bool are_specks = may_be_specks(map, hill);
    const int32_t stride = (int32_t)(sqrt(hill.count) / STRIDES_A_HILL);
    const int32_t skip = 1 + hill.count / (2 * CELLS_TRIED); /* through the stronger half */
    vote near[2] = {0}, far[2] = {0};
    for (int32_t i = 0; i < JF_MIN(hill.count, skip * CELLS_TRIED); i += skip) {
        const int32_t cell = hill.cells[i];
        jf_link_start start;
        jf_start_links(&start, sites, &map->cells[cell]);
        for (int axis = 0; axis < 2; axis++) {
            cast_vote(&near[axis], jf_link_to(&start, map, jf_cell_along(map, cell, axis, 1)),
                      are_specks);
            if (stride > 1)
                cast_vote(&far[axis],
                          jf_link_to(&start, map, jf_cell_along(map, cell, axis, stride)), true);
        }
    }
    return is_unsteady(near, hill) || is_unsteady(far, hill);
}
