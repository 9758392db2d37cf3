#include "features/runs/rotation/sides.h"

#include <math.h>

#include "base/algebra.h"

/* A shadow that is found by chance changes little, so it need not be sure. */
static const double shadow_sigmas = 2.5;
/* Of the reflections. The sides see other parts of the lattice, so they are never quite alike. */
static const double lean_sigma = 0.05;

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
