#include "features/runs/rotation/sides.h"

#include <math.h>

#include "base/algebra.h"

/* A shadow that is found by chance changes little, so it need not be sure. */
static const double shadow_sigmas = 2;
/* Of the reflections. The sides see other parts of the lattice, so they are never quite alike. */
static const double lean_sigma = 0.02;
/* A stretch's weight over the next one's. A slow shadow shows only in several together. */
static const float memory = 0.6F, least_remembered = 0.01F;
/* The usual counts hold the latest too, so only this share of their variance sets them apart. */
static const double usual_weight = 0.3;

/* A straight edge crosses so many rings of a sector. */
enum { EDGE_RINGS = 6 };
/* Beyond an edge: the least reflections that are missed, and the greatest share that is left. An
 * edge that is found by chance costs only the outermost few. */
static const double least_missed = 3.5, stray_share = 0.1;

/* A lean is the first side's reflections less the second's. These are sums over shells. */
typedef struct leans {
    double reflections, seen, usual, usual_variance;
} leans;

typedef struct shadow {
    int first;                /* shell that it covers or has left; past the last if there is none */
    jf_side clear, was_clear; /* now and as a rule */
} shadow;

void jf_sides_join(jf_sides *sides, const jf_sides *more)
{
    for (int side = 0; side < 2; side++) {
        sides->open[side] += more->open[side];
        sides->lately[side] += more->lately[side];
        sides->usual[side] += more->usual[side];
    }
}

void jf_sides_end_stretch(jf_sides *sides, bool is_usual)
{
    for (int side = 0; side < 2; side++) {
        const float lately = memory * (sides->lately[side] + sides->open[side]);
        sides->lately[side] = lately > least_remembered ? lately : 0;
        sides->usual[side] += is_usual ? sides->open[side] : 0;
        sides->open[side] = 0;
    }
}

static void add_shell(leans *sums, const jf_sides *sides)
{
    const double first = sides->open[0] + sides->lately[0];
    const double second = sides->open[1] + sides->lately[1];
    const double now = first + second, past = sides->usual[0] + sides->usual[1];
    if (past == 0)
        return;
    sums->reflections += now;
    sums->seen += first - second;
    sums->usual += now * (sides->usual[0] - sides->usual[1]) / past;
    sums->usual_variance += now * now / past;
}

static jf_side fuller_side(double lean)
{
    return lean < 0 ? JF_SECOND_SIDE : JF_FIRST_SIDE;
}

/* The sides are alike before a shadow has come and after it has gone, so the other lean tells. */
static shadow shadow_of(int first, const leans *sums)
{
    const jf_side now = fuller_side(sums->seen), before = fuller_side(sums->usual);
    if (jf_square(sums->usual) < jf_square(shadow_sigmas) * sums->usual_variance)
        return (shadow){first, now, now};
    return (shadow){first, fabs(sums->seen) < fabs(sums->usual) / 2 ? before : now, before};
}

static shadow find_shadow(const jf_sides *cells, int sector)
{
    shadow found = {.first = JF_B_SHELLS};
    leans sums = {0};
    double best = jf_square(shadow_sigmas);
    for (int first = JF_B_SHELLS - 1; first >= 0; first--) {
        add_shell(&sums, &cells[first * JF_B_SECTORS + sector]);
        const double square = jf_square(sums.seen - sums.usual);
        const double variance = sums.reflections / (1 + memory) +
                                usual_weight * sums.usual_variance +
                                jf_square(lean_sigma * sums.reflections);
        if (square > best * variance)
            best = square / variance, found = shadow_of(first, &sums);
    }
    return found;
}

static shadow opposite_of(shadow own)
{
    return (shadow){own.first, !own.clear, !own.was_clear};
}

/* A shadow's fringe takes too few reflections to show, but enough to raise B. So the shadow is
 * taken to reach a sector further each way, and a shell further in. */
static shadow with_fringes(const shadow *sectors, int sector)
{
    enum { LAST = JF_B_SECTORS - 1 };
    const shadow before = sector > 0 ? sectors[sector - 1] : opposite_of(sectors[LAST]);
    const shadow after = sector < LAST ? sectors[sector + 1] : opposite_of(sectors[0]);
    const shadow deeper = before.first <= after.first ? before : after;
    shadow own = sectors[sector].first < JF_B_SHELLS ? sectors[sector] : deeper;
    if (own.first < JF_B_SHELLS)
        own.first = JF_MIN(own.first, deeper.first) - 1;
    return own;
}

static jf_fair_part clear_part(const shadow *own, const jf_sides *sides)
{
    const float *usual = sides->usual;
    return (jf_fair_part){own->clear, (usual[own->was_clear] + 1.0) / (usual[0] + usual[1] + 2.0)};
}

void jf_find_fair_parts(const jf_sides cells[JF_B_CELLS], jf_fair_part parts[JF_B_CELLS])
{
    shadow sectors[JF_B_SECTORS];
    for (int sector = 0; sector < JF_B_SECTORS; sector++)
        sectors[sector] = find_shadow(cells, sector);
    for (int cell = 0; cell < JF_B_CELLS; cell++) {
        const shadow own = with_fringes(sectors, cell % JF_B_SECTORS);
        parts[cell] = cell / JF_B_SECTORS < own.first ? (jf_fair_part){JF_BOTH_SIDES, 1}
                                                      : clear_part(&own, &cells[cell]);
    }
}

/* If the rings just within have changed too, the whole pattern has. */
static bool is_edge(jf_yield beyond, const jf_yield *rings, int ring)
{
    jf_yield within = {1, 1};
    for (int i = JF_MAX(ring - 2 * EDGE_RINGS, 0); i < ring; i++)
        jf_yield_join(&within, rings[i]);
    const double change = within.seen / within.expected;
    const double covered = beyond.expected * fmin(change, 1), freed = beyond.seen / fmax(change, 1);
    return stray_share * (covered - least_missed) >= beyond.seen ||
           stray_share * (freed - least_missed) >= beyond.expected;
}

int jf_find_shadow_edge(const jf_yield *rings, int count)
{
    jf_yield beyond = {0};
    int edge = count;
    for (int ring = count - 1; ring >= EDGE_RINGS; ring--) {
        jf_yield_join(&beyond, rings[ring]);
        if (fabs(beyond.seen - beyond.expected) >= least_missed && is_edge(beyond, rings, ring))
            edge = ring - EDGE_RINGS;
    }
    return edge;
}
