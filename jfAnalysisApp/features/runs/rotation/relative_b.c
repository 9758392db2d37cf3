#include "features/runs/rotation/relative_b.h"

#include <string.h>

#include "base/algebra.h"

enum { LEAST_CELLS = 4, ROUNDS = 2 };
enum { FIRST_ICY_RING = 3 * JF_RINGS_A_SHELL, FLANK = 6 };

/* Sets of sectors: along the axis, and on each diagonal. Across the axis, a shadow on both sides
 * passes for anisotropy, and does no harm. */
static const unsigned edge_directions[] = {1 << 2 | 1 << 3, 1 << 1, 1 << 4};

/* In ln 1/d²: the innermost shell ends at 7.4 Å, and each further one at 0.84 of the last one's d.
 */
static const float first_edge = -4.35F, shell_width = 0.35F;

/* Spots near the threshold are measured too high or too low. So a change of volume does not show in
 * all shells quite alike, but to within this share of its logarithm. */
static const double unevenness = 0.07;

/* In the innermost shell the molecule's shape makes some directions far stronger than others. So
 * a sector's log intensity has this error too, and there is no B without spots beyond so many Å. */
static const double shape_sigma = 0.42, poorest_d = 5;
/* Å² by which B may well change from one stretch to the next. It steadies a fit to few spots. */
static const double step_sigma = 20;

static const double ring_contrast = 1.4, ring_sigmas = 3, most_on_ice = 0.3, stray_share = 0.1;

/* The normal equations of a fit of the terms. */
typedef double equations[JF_B_TERMS][JF_B_TERMS + 1];

void jf_relative_b_add(jf_relative_b *shells, const jf_sighting *sighting)
{
    const float rings = (sighting->log_reach - first_edge) * (JF_RINGS_A_SHELL / shell_width);
    const float all = sighting->inverse_d2, along = sighting->along * sighting->along;
    const float skew = sighting->along * sighting->across;
    jf_b_ring *ring = &shells->rings[(int)JF_MIN(JF_MAX(rings, 0), JF_B_RINGS - 1)];
    const int turn = (4 * along > all) + (4 * along > 3 * all);
    const bool side = sighting->along > 0;
    jf_b_arc *arc = &ring->arcs[skew > 0 ? JF_B_SECTORS - 1 - turn : turn];
    jf_levels_add(side ? &arc->second_side : &arc->open, sighting);
    arc->sides.open[side] += (float)jf_is_new_reflection(sighting);
    jf_area_set_add(&arc->areas, sighting->area);
    arc->levers[JF_THINNING]++;
    arc->levers[JF_B_SKEW] += skew;
    arc->levers[JF_B_ALONG] += along / 2;
    arc->levers[JF_B_ACROSS] += (all - along) / 2;
    ring->reflections += jf_is_new_reflection(sighting);
    ring->on_ice += jf_is_new_reflection(sighting) && sighting->is_on_ice;
    shells->reflections += jf_is_new_reflection(sighting);
}

/* A ring may have ice if frames have shown it there, if it stands out from the gaps on both sides,
 * if a neighbour's strays could fill it, or if it lies beyond the crystal's last ring. */
static bool may_have_ice(const jf_relative_b *shells, int index)
{
    if (index < FIRST_ICY_RING || index + FLANK >= JF_B_RINGS)
        return false;
    const jf_b_ring *ring = &shells->rings[index];
    double inner = INFINITY, outer = INFINITY, most = 0;
    for (int i = 1; i <= FLANK; i++) {
        inner = JF_MIN(inner, ring[-i].reflections);
        outer = JF_MIN(outer, ring[i].reflections);
        most = fmax(most, JF_MAX(ring[-i].reflections, ring[i].reflections));
    }
    const double own = ring->reflections, gap = JF_MAX(inner, outer);
    return ring->on_ice > most_on_ice * own ||
           own > ring_contrast * gap + ring_sigmas * sqrt(gap + 1) || own < stray_share * most ||
           inner == 0;
}

static int cell_of(int ring, int sector)
{
    return ring / JF_RINGS_A_SHELL * JF_B_SECTORS + sector;
}

static void join(jf_b_arc *cell, const jf_b_arc *arc)
{
    jf_levels_join(&cell->past, &arc->past);
    jf_levels_join(&cell->open, &arc->open);
    for (int term = 0; term < JF_B_TERMS; term++)
        cell->levers[term] += arc->levers[term];
}

static void find_fair_parts(jf_relative_b *shells)
{
    jf_sides sides[JF_B_CELLS] = {0};
    for (int index = 0; index < JF_B_RINGS; index++) {
        const jf_b_ring *ring = &shells->rings[index];
        for (int sector = 0; sector < JF_B_SECTORS; sector++)
            if (!ring->arcs[sector].is_left_out)
                jf_sides_join(&sides[cell_of(index, sector)], &ring->arcs[sector].sides);
    }
    jf_find_fair_parts(sides, shells->parts);
}

static void take_side(jf_b_arc *arc, jf_side side)
{
    if (side == JF_BOTH_SIDES)
        jf_levels_join(&arc->open, &arc->second_side);
    else if (side == JF_SECOND_SIDE)
        arc->open = arc->second_side;
}

/* Leaves out the rings with ice, and the arcs and the sides on which a shadow has moved. */
static void choose_spots(jf_relative_b *shells)
{
    for (int index = 0; index < JF_B_RINGS; index++) {
        jf_b_ring *ring = &shells->rings[index];
        const bool is_unfit = ring->reflections == 0 || may_have_ice(shells, index);
        for (jf_b_arc *arc = ring->arcs; arc < ring->arcs + JF_B_SECTORS; arc++)
            arc->is_left_out = is_unfit || jf_area_sets_meet(&arc->areas, &shells->shaded);
    }
    find_fair_parts(shells);
    for (int index = 0; index < JF_B_RINGS; index++) {
        jf_b_ring *ring = &shells->rings[index];
        for (int sector = 0; sector < JF_B_SECTORS && ring->reflections > 0; sector++)
            take_side(&ring->arcs[sector], shells->parts[cell_of(index, sector)].side);
    }
}

static void gather_cells(jf_relative_b *shells)
{
    jf_levels all = {0};
    memset(shells->cells, 0, sizeof shells->cells);
    for (int index = 0; index < JF_B_RINGS; index++) {
        const jf_b_ring *ring = &shells->rings[index];
        for (int sector = 0; sector < JF_B_SECTORS; sector++)
            if (!ring->arcs[sector].is_left_out)
                join(&shells->cells[cell_of(index, sector)], &ring->arcs[sector]);
    }
    for (jf_b_arc *cell = shells->cells; cell < shells->cells + JF_B_CELLS; cell++) {
        const double spots = fmax(cell->levers[JF_THINNING], 1);
        for (int term = 0; term < JF_B_TERMS; term++)
            cell->levers[term] /= spots;
        jf_levels_join(&all, &cell->open);
    }
    shells->floor = jf_levels_floor(&all);
}

/* The open spots of a cell, or of one of its arcs. */
static jf_exposed_levels exposed(const jf_relative_b *shells, int cell, const jf_b_arc *arc)
{
    const double frames = shells->frames * shells->parts[cell].share;
    return (jf_exposed_levels){&arc->open, frames, shells->floor};
}

/* Of a cell's log intensity, by the latest terms. */
static double change_of(const jf_relative_b *shells, int cell)
{
    double fall = 0;
    for (int term = 0; term < JF_B_TERMS; term++)
        fall += shells->latest[term] * shells->cells[cell].levers[term];
    return -fall;
}

static jf_yield yield_of(const jf_relative_b *shells, int ring, int sector)
{
    const jf_b_arc *arc = &shells->rings[ring].arcs[sector];
    const int cell = cell_of(ring, sector);
    return jf_levels_yield((jf_past_levels){&arc->past, shells->past_frames[cell]},
                           exposed(shells, cell, arc), change_of(shells, cell));
}

static int find_edge(const jf_relative_b *shells, unsigned sectors)
{
    jf_yield yields[JF_B_RINGS] = {{0}};
    for (int ring = 0; ring < JF_B_RINGS; ring++)
        for (int sector = 0; sector < JF_B_SECTORS; sector++)
            if (sectors >> sector & 1 && !shells->rings[ring].arcs[sector].is_left_out)
                jf_yield_join(&yields[ring], yield_of(shells, ring, sector));
    return jf_find_shadow_edge(yields, JF_B_RINGS);
}

/* An edge shows only where its shadow is deepest, so no sector counts from there outwards. */
static void hide_cells(jf_relative_b *shells)
{
    shells->hidden_cells = 0;
    for (size_t i = 0; i < JF_COUNT(edge_directions); i++) {
        const int hidden = JF_B_CELLS - cell_of(find_edge(shells, edge_directions[i]), 0);
        shells->hidden_cells = JF_MAX(shells->hidden_cells, hidden);
    }
}

static void add_cell(equations sums, const double *levers, double fall, double weight)
{
    for (int i = 0; i < JF_B_TERMS; i++) {
        for (int j = i; j < JF_B_TERMS; j++)
            sums[i][j] += weight * levers[i] * levers[j];
        sums[i][JF_B_TERMS] += weight * levers[i] * fall;
    }
}

/* Compares each cell with its past, near the latest terms. False if they can give no B. */
static bool compare(const jf_relative_b *shells, equations sums)
{
    int count = 0;
    double reach = 0;
    for (int i = 0; i < JF_B_CELLS - shells->hidden_cells; i++) {
        const jf_b_arc *cell = &shells->cells[i];
        if (cell->levers[JF_THINNING] == 0)
            continue;
        const jf_level_estimate change =
            jf_levels_compare((jf_past_levels){&cell->past, shells->past_frames[i]},
                              exposed(shells, i, cell), change_of(shells, i));
        if (isinf(change.sigma))
            continue;
        const double shape = i < JF_B_SECTORS ? jf_square(shape_sigma) : 0;
        add_cell(sums, cell->levers, -change.value, 1 / (jf_square(change.sigma) + shape));
        reach = 2 * (cell->levers[JF_B_ALONG] + cell->levers[JF_B_ACROSS]);
        count++;
    }
    return count >= LEAST_CELLS && reach > 1 / jf_square(poorest_d);
}

/* Draws a part of B towards that of the stretch before. */
static void steady(equations sums, const double *before, int term)
{
    sums[term][term] += 1 / jf_square(step_sigma);
    sums[term][JF_B_TERMS] += before[term] / jf_square(step_sigma);
}

static bool fit_steadily(equations sums, const double *before, double *terms)
{
    equations own;
    memcpy(own, sums, sizeof own);
    for (int term = JF_B_SKEW; term < JF_B_TERMS; term++)
        steady(own, before, term);
    return jf_solve(&own[0][0], JF_B_TERMS, JF_B_TERMS + 1, terms);
}

/* The rises themselves are not steadied, so that each stretch's have errors of their own. */
static jf_b_rise rise_of(equations sums, const double *before)
{
    const double weight = sums[JF_THINNING][JF_THINNING];
    double terms[JF_B_TERMS];
    equations rises;
    steady(sums, before, JF_B_SKEW);
    memcpy(rises, sums, sizeof rises);
    if (!jf_eliminate(&rises[0][0], JF_B_TERMS, JF_B_TERMS + 1, JF_B_ALONG) ||
        !jf_solve(&sums[0][0], JF_B_TERMS, JF_B_TERMS + 1, terms))
        return (jf_b_rise){0};
    const double aa = rises[JF_B_ALONG][JF_B_ALONG], ac = rises[JF_B_ALONG][JF_B_ACROSS];
    const double cc = rises[JF_B_ACROSS][JF_B_ACROSS], lever = sqrt((aa + 2 * ac + cc) / weight);
    return (jf_b_rise){
        terms[JF_B_ALONG], terms[JF_B_ACROSS], aa, ac, cc, unevenness * terms[JF_THINNING] / lever};
}

static jf_b_rise measure(jf_relative_b *shells)
{
    double before[JF_B_TERMS];
    equations sums;
    memcpy(before, shells->latest, sizeof before);
    gather_cells(shells);
    hide_cells(shells);
    for (int round = 0; round < ROUNDS; round++) {
        memset(sums, 0, sizeof sums);
        if (!compare(shells, sums) || !fit_steadily(sums, before, shells->latest))
            return (jf_b_rise){0};
    }
    return rise_of(sums, before);
}

static void add_to_past(jf_relative_b *shells)
{
    for (int cell = 0; cell < JF_B_CELLS - shells->hidden_cells; cell++) {
        const double change = change_of(shells, cell);
        jf_b_ring *rings = &shells->rings[cell / JF_B_SECTORS * JF_RINGS_A_SHELL];
        jf_levels_keep_frames(shells->past_frames[cell],
                              exposed(shells, cell, &shells->cells[cell]), change);
        for (jf_b_ring *ring = rings; ring < rings + JF_RINGS_A_SHELL; ring++) {
            jf_b_arc *arc = &ring->arcs[cell % JF_B_SECTORS];
            if (arc->open.spots > 0)
                jf_levels_keep(&arc->past, exposed(shells, cell, arc), change);
        }
    }
    shells->has_past = true;
}

static void open_arc(const jf_relative_b *shells, int cell, jf_b_arc *arc)
{
    jf_sides_end_stretch(&arc->sides, shells->parts[cell].side == JF_BOTH_SIDES &&
                                          cell < JF_B_CELLS - shells->hidden_cells);
    if (arc->open.spots + arc->second_side.spots > 0)
        arc->open = arc->second_side = (jf_levels){0};
}

static void open_stretch(jf_relative_b *shells)
{
    shells->frames = shells->reflections = 0;
    for (int index = 0; index < JF_B_RINGS; index++) {
        jf_b_ring *ring = &shells->rings[index];
        for (int sector = 0; sector < JF_B_SECTORS && ring->reflections > 0; sector++)
            open_arc(shells, cell_of(index, sector), &ring->arcs[sector]);
    }
}

/* The first stretch is compared with itself, which gives the errors of its rises of 0. */
jf_b_rise jf_relative_b_end_stretch(jf_relative_b *shells)
{
    const bool is_first = !shells->has_past;
    choose_spots(shells);
    if (is_first) {
        gather_cells(shells);
        add_to_past(shells);
    }
    const jf_b_rise rise = measure(shells);
    if (!is_first)
        add_to_past(shells);
    open_stretch(shells);
    return rise;
}
