#include "features/runs/grid/parting.h"

#include <string.h>

enum { MOST_PARTS = 8, ROUNDS = 6, LEAST_VOTES = 4 };
/* Two crowds of centres are two crystals if they lie this many of the tighter one's spreads
 * apart. The halves of an even smear, as a bent crystal gives, are 3.5 spreads apart. */
static const double least_spreads = 4;
/* Under ice a crystal loses its faint spots, whose centres then lie to one side. */
static const double least_gap_under_ice = 1.2;
/* Of a crowd's weight: the least that a fringe has on the far side too. */
static const double least_fringe = 0.25;

/* The centres of some sites. */
typedef struct crowd {
    double weight, x, y, xx, xy, yy;
    int32_t votes;
} crowd;

/* A line of the map: a point is past it if across_x·x + across_y·y is over `offset`. */
typedef struct border {
    double across_x, across_y, offset;
} border;

static bool is_past(border line, const jf_site_trace *trace)
{
    return line.across_x * trace->x + line.across_y * trace->y > line.offset;
}

/* From sums to a mean and the moments about it. */
static void settle(crowd *own)
{
    const double scale = own->weight > 0 ? 1 / own->weight : 0;
    own->x *= scale, own->y *= scale;
    own->xx = own->xx * scale - own->x * own->x;
    own->xy = own->xy * scale - own->x * own->y;
    own->yy = own->yy * scale - own->y * own->y;
}

/* Faint spots come and go anywhere, so a site vouches for a crystal by being bright, or by lasting.
 */
static int32_t votes_of(const jf_site_trace *own)
{
    return own->is_sound ? own->is_bright + (own->sightings >= JF_LASTING_SIGHTINGS) : 0;
}

static void gather_sides(const jf_parting *parting, int part, border line, crowd sides[2])
{
    sides[0] = sides[1] = (crowd){0};
    for (int32_t site = 0; site < parting->traces.sites.count; site++) {
        const jf_site_trace *own = &parting->traces.of_site[site];
        if (parting->part_of_site[site] != part)
            continue;
        crowd *side = &sides[is_past(line, own)];
        const double x = own->weight * own->x, y = own->weight * own->y;
        side->weight += own->weight, side->x += x, side->y += y;
        side->xx += x * own->x, side->xy += x * own->y, side->yy += y * own->y;
        side->votes += votes_of(own);
    }
    settle(&sides[0]);
    settle(&sides[1]);
}

static border border_across(double angle, double x, double y)
{
    return (border){cos(angle), sin(angle), cos(angle) * x + sin(angle) * y};
}

/* Two means (Lloyd, 1982), from a cut across the longest axis. */
static border find_border(const jf_parting *parting, int part, crowd sides[2])
{
    const crowd *a = &sides[0], *b = &sides[1];
    gather_sides(parting, part, (border){.offset = INFINITY}, sides);
    border line = border_across(atan2(2 * a->xy, a->xx - a->yy) / 2, a->x, a->y);
    for (int round = 1;; round++) {
        gather_sides(parting, part, line, sides);
        if (round == ROUNDS)
            return line;
        line = border_across(atan2(b->y - a->y, b->x - a->x), (a->x + b->x) / 2, (a->y + b->y) / 2);
    }
}

static double variance_across(const crowd *own, border line)
{
    const double x = line.across_x, y = line.across_y;
    return x * x * own->xx + 2 * x * y * own->xy + y * y * own->yy;
}

/* The pieces of smeared spots come and go all around their crystal, and not to one side. */
static bool is_a_fringe(const jf_parting *parting, int part, border line, const crowd *tight,
                        const crowd *loose)
{
    const double middle = line.across_x * tight->x + line.across_y * tight->y;
    const border mirrored = {line.across_x, line.across_y, 2 * middle - line.offset};
    crowd sides[2];
    gather_sides(parting, part, mirrored, sides);
    return sides[mirrored.offset > middle].weight > least_fringe * loose->weight;
}

static bool split(jf_parting *parting, int part, int new_part, double least_gap)
{
    crowd sides[2];
    const border line = find_border(parting, part, sides);
    const double gap = hypot(sides[1].x - sides[0].x, sides[1].y - sides[0].y);
    const int tight = variance_across(&sides[0], line) > variance_across(&sides[1], line);
    if (JF_MIN(sides[0].votes, sides[1].votes) < LEAST_VOTES || gap < least_gap ||
        gap * gap < least_spreads * least_spreads * variance_across(&sides[tight], line) ||
        is_a_fringe(parting, part, line, &sides[tight], &sides[!tight]))
        return false;
    for (int32_t site = 0; site < parting->traces.sites.count; site++)
        if (parting->part_of_site[site] == part && is_past(line, &parting->traces.of_site[site]))
            parting->part_of_site[site] = (uint8_t)new_part;
    return true;
}

static bool is_partly_icy(const jf_heat_map *map, jf_hill hill)
{
    for (int32_t i = 0; i < hill.count; i++)
        if (map->cells[hill.cells[i]].is_icy)
            return true;
    return false;
}

int jf_part_hill(jf_parting *parting, const jf_heat_map *map, jf_hill hill)
{
    int parts = 1;
    memset(parting->part_of_site, 0, (size_t)parting->traces.sites.count);
    const double least_gap = is_partly_icy(map, hill) ? least_gap_under_ice : JF_LEAST_GAP;
    for (int part = 0; part < parts; part++)
        while (parts < MOST_PARTS && split(parting, part, parts, least_gap))
            parts++;
    return parts;
}
