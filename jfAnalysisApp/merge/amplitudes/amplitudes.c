#include "merge/amplitudes/amplitudes.h"

#include <stdlib.h>

#include "base/algebra.h"
#include "merge/amplitudes/expected.h"

/* With x = F/√σ, the posterior is exp(-(x² - h)²/2), times x if acentric. Its moments are tabulated
 * as logarithms against asinh h, in which they end in straight lines on both sides. */
#define TABLE_END 6.0
#define TAIL 7.0 /* standard deviations that the integrals take in */
/* No prior is below this share of a measurement or of its sigma. One that the data plainly
 * contradict, as on an ice ring or beyond the crystal's limit, would pull the amplitude to 0. */
#define LEAST_PRIOR 0.05

enum { TABLE_STEPS = 384, INTEGRAL_STEPS = 64 };

typedef struct log_moments {
    double mean, deviation;
} log_moments;

typedef struct moment_table {
    log_moments at[2][TABLE_STEPS + 1]; /* acentric, and centric */
} moment_table;

/* By Simpson's rule. */
static log_moments integrate(double h, bool is_centric)
{
    const double below = fmin(h, 0), first = sqrt(fmax(h - TAIL, 0));
    const double step = (sqrt(h + hypot(below, TAIL)) - first) / INTEGRAL_STEPS;
    double sum = 0, x = 0, xx = 0;
    for (int i = 0; i <= INTEGRAL_STEPS; i++) {
        const double offset = i * step, at = first + offset;
        const double rule = i == 0 || i == INTEGRAL_STEPS ? 1 : 2 + 2 * (i % 2);
        const double weight =
            rule * (is_centric ? 1 : at) * exp((below * below - jf_square(at * at - h)) / 2);
        sum += weight, x += weight * offset, xx += weight * offset * offset;
    }
    return (log_moments){log(first + x / sum), log(xx / sum - jf_square(x / sum)) / 2};
}

static void tabulate(moment_table *table)
{
    for (int kind = 0; kind < 2; kind++)
        for (int i = 0; i <= TABLE_STEPS; i++)
            table->at[kind][i] = integrate(sinh(TABLE_END * (2.0 * i / TABLE_STEPS - 1)), kind);
}

static jf_estimate amplitude_of(const moment_table *table, jf_estimate intensity, double expected,
                                bool is_centric)
{
    const double sigma = intensity.sigma;
    if (!(sigma > 0))
        return (jf_estimate){0, 0};
    const double prior = fmax(expected, LEAST_PRIOR * fmax(intensity.value, sigma));
    const double h = intensity.value / sigma - sigma / (is_centric ? 2 * prior : prior);
    const double place = (asinh(h) / TABLE_END + 1) * TABLE_STEPS / 2;
    const double below = fmin(fmax(floor(place), 0), TABLE_STEPS - 1), share = place - below;
    const log_moments *a = &table->at[is_centric][(size_t)below], *b = a + 1;
    return (jf_estimate){
        (float)(sqrt(sigma) * exp(a->mean + share * (b->mean - a->mean))),
        (float)(sqrt(sigma) * exp(a->deviation + share * (b->deviation - a->deviation)))};
}

jf_amplitude *jf_amplitudes_of(const jf_uniques *uniques, const jf_space_group *group,
                               const jf_unit_cell *cell, jf_error *error)
{
    moment_table table;
    float *expected = jf_expected_intensities(uniques, group, cell, error);
    jf_amplitude *all = expected ? jf_allocate(uniques->count, sizeof *all, error) : NULL;
    tabulate(&table);
    for (size_t i = 0; all && i < uniques->count; i++) {
        const jf_unique *own = &uniques->all[i];
        all[i] = (jf_amplitude){amplitude_of(&table, own->mean, expected[i], own->is_centric),
                                amplitude_of(&table, own->plus, expected[i], false),
                                amplitude_of(&table, own->minus, expected[i], false)};
    }
    free(expected);
    return all;
}
