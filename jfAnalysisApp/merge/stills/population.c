#include "merge/stills/population.h"

enum { N = JF_STILL_PARAMETERS, TERMS = JF_ERROR_TERMS };

/* What is assumed at first counts as much as this many crystals that were measured well. */
static const double assumed_crystals = 2;
static const float least_terms[TERMS] = {0.25F, 1e-5F, 1e-4F, 1e-4F, 1e-5F};

jf_population jf_first_population(const jf_still_units *units)
{
    const double b_spread = 10; /* Å² */
    const double spreads[N] = {
        [JF_LOG_SCALE] = 1,     [JF_FALLOFF] = fmin(b_spread * jf_square(units->length) / 2, 1),
        [JF_LOG_WIDTH] = 0.3,   [JF_WIDTH_SLOPE] = 0.2,
        [JF_WIDTH_CURVE] = 0.1, [JF_WIDTH_COSINE] = 0.1,
        [JF_WIDTH_SINE] = 0.1,  [JF_TAILS] = 0.1,
        [JF_TILT_X] = 0.5,      [JF_TILT_Y] = 0.5,
        [JF_SWELLING] = 0.3,    [JF_STRETCH] = 0.1,
        [JF_SHEAR] = 0.1};
    jf_population own = {.means = {[JF_LOG_WIDTH] = 0.2, [JF_WIDTH_SLOPE] = 0.3, [JF_TAILS] = 0.3},
                         .error_terms = {[JF_COUNTING] = 1,
                                         [JF_STRUCTURE] = 0.01F,
                                         [JF_PROPORTIONAL] = 0.1F,
                                         [JF_FLANK] = 0.1F,
                                         [JF_FLOOR] = 0.01F}};
    for (int i = 0; i < N; i++)
        own.variances[i] = jf_square(spreads[i]);
    return own;
}

/* Newton's step. A crystal's parameters were drawn to the old means by as much as it knew little,
 * so their plain mean would creep. */
static void learn_means(jf_population *own, const jf_population *first, const jf_batch *batch)
{
    double system[N][N + 1] = {{0}}, step[N];
    for (const jf_fitted *each = batch->fitted; each < batch->fitted + batch->count; each++)
        for (int i = 0; i < N && each->outcome == JF_STILL_MERGED; i++) {
            system[i][N] += (each->parameters[i] - own->means[i]) / own->variances[i];
            for (int j = i; j < N; j++)
                system[i][j] +=
                    ((i == j) - each->covariance[i][j] / own->variances[j]) / own->variances[i];
        }
    for (int i = 0; i < N; i++) {
        const double hold = 1 / (4 * first->variances[i]);
        system[i][i] += hold, system[i][N] += hold * (first->means[i] - own->means[i]);
    }
    if (!jf_solve(system[0], N, N + 1, step))
        return;
    for (int i = 0; i < N; i++)
        own->means[i] += fmax(fmin(step[i], 0.5), -0.5);
    own->means[JF_TAILS] = fmax(fmin(own->means[JF_TAILS], 1), 0);
}

/* MacKay's rule: the squares, over the number of crystals in which the data decided. */
static void learn_variances(double *variances, const jf_population *own, const jf_population *first,
                            const jf_batch *batch)
{
    for (int i = 0; i < N; i++) {
        double count = 0, sum = 0, squares = 0, decided = 0;
        for (const jf_fitted *each = batch->fitted; each < batch->fitted + batch->count; each++)
            if (each->outcome == JF_STILL_MERGED) {
                count++, sum += each->parameters[i], squares += jf_square(each->parameters[i]);
                decided += 1 - each->covariance[i][i] / own->variances[i];
            }
        squares -= jf_square(sum) / fmax(count, 1);
        variances[i] =
            (squares + assumed_crystals * first->variances[i]) / (decided + assumed_crystals);
    }
}

/* Fisher's scoring of the squared residuals. Each term changes by a factor. */
static void learn_errors(jf_population *own, const jf_population *first, const jf_batch *batch)
{
    const double hold = 10; /* in observations */
    double system[TERMS][TERMS + 1] = {{0}}, step[TERMS];
    for (const jf_fitted *each = batch->fitted; each < batch->fitted + batch->count; each++)
        for (int i = 0; i < TERMS && each->outcome == JF_STILL_MERGED; i++)
            for (int j = i; j <= TERMS; j++)
                system[i][j] += each->error_system[i][j];
    for (int i = 0; i < TERMS; i++) {
        system[i][i] += hold;
        system[i][TERMS] += hold * logf(first->error_terms[i] / own->error_terms[i]);
    }
    if (!jf_solve(system[0], TERMS, TERMS + 1, step))
        return;
    for (int i = 0; i < TERMS; i++)
        own->error_terms[i] =
            fmaxf(own->error_terms[i] * (float)fmax(fmin(1 + step[i], 5), 0.2), least_terms[i]);
}

void jf_population_learn(jf_population *own, const jf_still_units *units, const jf_batch *batch)
{
    const jf_population first = jf_first_population(units);
    double variances[N];
    learn_variances(variances, own, &first, batch);
    learn_means(own, &first, batch);
    memcpy(own->variances, variances, sizeof variances);
    learn_errors(own, &first, batch);
}

void jf_population_count(jf_population *own, const jf_batch *batch)
{
    const double least_share = 0.01;
    double counts[JF_MOST_ROTATIONS] = {0};
    for (const jf_fitted *each = batch->fitted; each < batch->fitted + batch->count; each++)
        counts[each->rotation] += each->outcome == JF_STILL_MERGED;
    for (int i = 0; i < JF_MOST_ROTATIONS; i++)
        own->log_shares[i] = (float)log(counts[i] + 1 + least_share * (double)batch->count);
}
