#include "features/runs/grid/seams.h"

#include <string.h>

#include "base/algebra.h"

enum { DIRECTIONS = 12, MOST_STRIPS = 256, STRIPS_A_CELL = 2, LEAST_CELLS = 2, FEW_SPOTS = 10 };
/* Bulk is blurred over a cell, or these shares of a piece's length and width if they are more: a
 * large crystal has many lines, and one of them is faint by chance. */
static const double blurred_length = 0.125, blurred_width = 0.25;
/* The sum of a waist's and a break's, each in standard deviations. */
static const double least_evidence = 1.5;
/* How much the bulk of one crystal varies from line to line, besides its luck. */
static const double unevenness = 0.15;
/* A break leaves under this share of what cells at the same lag have in common elsewhere. */
static const double broken_share = 0.5;
/* These spots count as unshared, so that a few cannot set a high rate. */
static const double rate_caution = 5;

/* Lays strips across a piece: a cell lies at x·column + y·row - start of them. */
typedef struct ruler {
    double x, y, start;
    int strips;
    double blur; /* in strips */
} ruler;

typedef struct sharing {
    float shared, spots;
} sharing;

typedef struct strip {
    int32_t cells;
    double bulk, luck; /* the second is weighted by the first */
    /* The links that end here or before, that step over it, and that begin here or after. */
    sharing before[JF_LAGS], across[JF_LAGS], after[JF_LAGS];
} strip;

typedef struct seam {
    ruler along;
    int strip;
    double evidence;
} seam;

static double place_of(const ruler *along, const jf_heat_map *map, int32_t cell)
{
    const int32_t column = cell % map->columns, row = cell / map->columns;
    return along->x * column + along->y * row - along->start;
}

static int strip_of(const ruler *along, const jf_heat_map *map, int32_t cell)
{
    return (int)lround(place_of(along, map, cell));
}

static ruler ruler_over(const jf_heat_map *map, jf_hill piece, double angle)
{
    const ruler unit = {.x = cos(angle), .y = sin(angle)};
    double least = INFINITY, most = -INFINITY;
    for (int32_t i = 0; i < piece.count; i++) {
        const double place = place_of(&unit, map, piece.cells[i]);
        least = fmin(least, place), most = fmax(most, place);
    }
    const double scale = fmin(STRIPS_A_CELL, (MOST_STRIPS - 2) / (most - least));
    const double length = most - least + 1, width = piece.count / length;
    const double blur = fmax(1, fmax(blurred_length * length, blurred_width * width));
    return (ruler){scale * unit.x, scale * unit.y, scale * least, (int)(scale * (most - least)) + 2,
                   scale * blur};
}

/* A cell's bulk is the square of its mean spot's signal. That follows the volume of one crystal,
 * and does not add up where two overlap. */
static void add_bulk(strip *strips, const ruler *along, const jf_heat_map *map, int32_t cell)
{
    const jf_cell_score score = jf_score_at(map, cell);
    const double bulk = jf_square(score.signal / fmaxf(score.spots, FEW_SPOTS));
    const double place = place_of(along, map, cell);
    const int own = strip_of(along, map, cell);
    strips[own].cells++;
    const int reach = (int)along->blur + 1;
    for (int i = JF_MAX(own - reach, 0); i <= own + reach && i < along->strips; i++) {
        const double part = bulk * fmax(1 - fabs(i - place) / along->blur, 0);
        strips[i].bulk += part, strips[i].luck += part * score.luck;
    }
}

static void add_sharing(sharing *sum, sharing more)
{
    sum->shared += more.shared, sum->spots += more.spots;
}

/* Negative if there is none. Adjacent lines of a snake run opposite ways, so their cells are no
 * fixed angle apart. */
static int32_t cell_at_lag(const jf_heat_map *map, int32_t cell, int lag)
{
    const int axis = lag % 2, steps = 1 + lag / 2;
    return steps == 1 && map->zigzags[axis] ? -1 : jf_cell_along(map, cell, axis, steps);
}

static void add_links(strip *strips, const ruler *along, const jf_seams *seams,
                      const jf_heat_map *map, int32_t cell)
{
    for (int lag = 0; lag < JF_LAGS; lag++) {
        const int32_t other = cell_at_lag(map, cell, lag);
        if (other < 0 || !seams->is_in_piece[other])
            continue;
        const sharing link = {seams->links[cell][lag].shared, seams->links[cell][lag].spots};
        const int own = strip_of(along, map, cell), far = strip_of(along, map, other);
        add_sharing(&strips[JF_MAX(own, far)].before[lag], link);
        add_sharing(&strips[JF_MIN(own, far)].after[lag], link);
        for (int i = JF_MIN(own, far) + 1; i < JF_MAX(own, far); i++)
            add_sharing(&strips[i].across[lag], link);
    }
}

static void fill_strips(strip *strips, const ruler *along, const jf_seams *seams,
                        const jf_heat_map *map, jf_hill piece)
{
    memset(strips, 0, (size_t)along->strips * sizeof *strips);
    for (int32_t i = 0; i < piece.count; i++) {
        add_bulk(strips, along, map, piece.cells[i]);
        add_links(strips, along, seams, map, piece.cells[i]);
    }
    for (int up = 1, down = along->strips - 2; down >= 0; up++, down--)
        for (int lag = 0; lag < JF_LAGS; lag++) {
            add_sharing(&strips[up].before[lag], strips[up - 1].before[lag]);
            add_sharing(&strips[down].after[lag], strips[down + 1].after[lag]);
        }
}

static const strip *bulkiest(const strip *first, const strip *end)
{
    const strip *most = first;
    for (const strip *each = first; each < end; each++)
        most = each->bulk > most->bulk ? each : most;
    return most;
}

/* A convex crystal has none, from any side. Negative where the piece bulges. */
static double waist_at(const strip *first, const strip *own, const strip *end)
{
    const strip *one = bulkiest(first, own), *other = bulkiest(own + 1, end);
    const strip *lesser = one->bulk < other->bulk ? one : other;
    return log(lesser->bulk / own->bulk) / hypot(lesser->luck / lesser->bulk, unevenness);
}

/* A lag counts as much as it shares on either side. The root of a count has a deviation of a half
 * (Anscombe, 1948). */
static double break_at(const strip *own)
{
    double seen = 0, due = 0;
    for (int lag = 0; lag < JF_LAGS; lag++) {
        sharing sides = own[-1].before[lag];
        add_sharing(&sides, own[1].after[lag]);
        const double rate = sides.shared / (sides.spots + rate_caution);
        seen += rate * own->across[lag].shared, due += rate * rate * own->across[lag].spots;
    }
    return fmax(2 * (sqrt(broken_share * due) - sqrt(seen + 0.375)), 0);
}

static void try_strips(const strip *strips, const ruler *along, int32_t cells, seam *best)
{
    int32_t before = strips[0].cells;
    for (int i = 1; i < along->strips - 1; before += strips[i++].cells) {
        if (JF_MIN(before, cells - before - strips[i].cells) < LEAST_CELLS)
            continue;
        const double evidence =
            waist_at(strips, &strips[i], strips + along->strips) + break_at(&strips[i]);
        if (evidence > best->evidence)
            *best = (seam){*along, i, evidence};
    }
}

static seam find_seam(jf_seams *seams, const jf_heat_map *map, jf_hill piece)
{
    strip strips[MOST_STRIPS];
    seam best = {0};
    for (int32_t i = 0; i < piece.count; i++)
        seams->is_in_piece[piece.cells[i]] = true;
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        const ruler along = ruler_over(map, piece, JF_PI * direction / DIRECTIONS);
        fill_strips(strips, &along, seams, map, piece);
        try_strips(strips, &along, piece.count, &best);
    }
    for (int32_t i = 0; i < piece.count; i++)
        seams->is_in_piece[piece.cells[i]] = false;
    return best;
}

/* Takes the cells on side -1 or 1 off the front of `rest`. */
static jf_hill take_side(jf_hill *rest, const jf_heat_map *map, const seam *cut, int side)
{
    jf_hill own = {rest->cells, 0};
    for (int32_t i = 0; i < rest->count; i++) {
        const int32_t cell = rest->cells[i];
        if (side * (strip_of(&cut->along, map, cell) - cut->strip) > 0)
            rest->cells[i] = own.cells[own.count], own.cells[own.count++] = cell;
    }
    rest->cells += own.count, rest->count -= own.count;
    return own;
}

static void link_cell(jf_seams *seams, jf_sites *sites, const jf_heat_map *map, int32_t cell)
{
    jf_link_start start;
    jf_start_links(&start, sites, &map->cells[cell]);
    for (int lag = 0; lag < JF_LAGS; lag++)
        seams->links[cell][lag] = jf_link_to(&start, map, cell_at_lag(map, cell, lag));
}

int jf_cut_hill(jf_seams *seams, jf_sites *sites, const jf_heat_map *map, jf_hill hill)
{
    int count = 1;
    for (int32_t i = 0; i < hill.count; i++)
        link_cell(seams, sites, map, hill.cells[i]);
    seams->pieces[0] = hill;
    for (jf_hill *piece = seams->pieces; piece < seams->pieces + count; piece++)
        while (count < JF_MOST_PIECES) {
            jf_hill rest = *piece;
            const seam cut = find_seam(seams, map, rest);
            if (cut.evidence < least_evidence)
                break;
            *piece = take_side(&rest, map, &cut, -1);
            seams->pieces[count++] = take_side(&rest, map, &cut, 1);
        }
    return count;
}
