#include "features/runs/rotation/sides.h"

#include <math.h>

#include "base/algebra.h"

/* A shadow that is found by chance changes little, so it need not be sure. */
static const double shadow_sigmas = 2;
/* Of the reflections. The sides see other parts of the lattice, so they are never quite alike. */
static const double lean_sigma = 0.05;

/* A straight edge crosses so many rings of a sector. */
enum { EDGE_RINGS = 6 };
/* Beyond an edge: the least reflections that are missed, and the greatest share that is left. An
 * edge that is found by chance costs only the outermost few. */
static const double least_missed = 3.5, stray_share = 0.1;

/* A lean is one side's reflections less the other's. These are sums over shells. */
typedef struct leans {
    double reflections, seen, usual, variance;
} leans;

static void add_shell(leans *sums, const jf_sides *sides)
{
    const double now = sides->open[0] + sides->open[1], past = sides->usual[0] + sides->usual[1];
    if (past == 0)
        return;
    sums->reflections += now;
    sums->seen += (double)sides->open[0] - sides->open[1];
    sums->usual += now * ((double)sides->usual[0] - sides->usual[1]) / past;
    sums->variance += now * (1 + now / past);
}

/* Twice the fuller side is what there would be with no shadow at all. */
jf_moved_shadow jf_sides_find_shadow(const jf_sides *shells, int count)
{
    jf_moved_shadow shadow = {count, 1};
    leans sums = {0};
    double best = jf_square(shadow_sigmas);
    for (int first = count - 1; first >= 0; first--) {
        add_shell(&sums, &shells[first]);
        const double all = sums.reflections, square = jf_square(sums.seen - sums.usual);
        const double variance = sums.variance + jf_square(lean_sigma * all);
        if (square > best * variance) {
            best = square / variance;
            shadow = (jf_moved_shadow){first, (all + fabs(sums.usual)) / (all + fabs(sums.seen))};
        }
    }
    return shadow;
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
