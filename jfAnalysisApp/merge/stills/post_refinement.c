#include "merge/stills/post_refinement.h"

#include <stdlib.h>

enum { N = JF_STILL_PARAMETERS, TERMS = JF_ERROR_TERMS, LANES = 8, SPAN = 64 };
enum { FIRST_STEPS = 10, LATER_STEPS = 3 };

static const double sure_margin = 20; /* of the logarithm of the likelihood */
static const float outlying = 36;     /* χ² */

/* Rows, laid out for vectors. Those that pad the last have a vast variance. */
typedef struct span {
    float excitation[SPAN], x[SPAN], y[SPAN], q[SPAN], value[SPAN], variance[SPAN];
    float usual[SPAN];             /* the mean intensity at its resolution */
    float mean[SPAN], doubt[SPAN]; /* of the reference: a jf_belief */
    float scale[SPAN], partiality[SPAN], slope[SPAN];
    float contrast_weight[SPAN], contrast[SPAN];
} span;

typedef struct fit {
    const jf_refinement_plan *plan;
    jf_fitted *crystal;
    span *spans;
    size_t span_count;
    float terms[TERMS]; /* the population's, with the crystal's roughness */
} fit;

typedef struct fitting {
    const jf_batch *batch;
    const jf_refinement_plan *plan;
    span *spans;
    size_t spans_each; /* worker */
} fitting;

/* Of the contrasts that were seen, and those that a reference expects. */
typedef struct agreement {
    double product, expected;
} agreement;

static inline jf_still_point point_at(const span *own, int i)
{
    return (jf_still_point){own->excitation[i], own->x[i], own->y[i], own->q[i]};
}

static void lay_out(fit *own)
{
    static const jf_batch_row padding = {.point.q = 1, .variance = 1e30F};
    const jf_fitted *crystal = own->crystal;
    own->span_count = (crystal->count + SPAN - 1) / SPAN;
    for (size_t i = 0; i < own->span_count * SPAN; i++) {
        const jf_batch_row *row = i < crystal->count ? &crystal->rows[i] : &padding;
        span *to = &own->spans[i / SPAN];
        const size_t at = i % SPAN;
        to->excitation[at] = row->point.excitation, to->q[at] = row->point.q;
        to->x[at] = row->point.x, to->y[at] = row->point.y;
        to->value[at] = row->value, to->variance[at] = row->variance;
        to->mean[at] = to->usual[at] = jf_wilson_mean(own->plan->curve, row->point.q);
        to->doubt[at] = to->usual[at] * to->usual[at];
    }
}

static void take_terms(fit *own)
{
    for (int i = 0; i < TERMS; i++)
        own->terms[i] = own->plan->population->error_terms[i] *
                        (i < JF_PROPORTIONAL ? 1 : own->crystal->roughness);
}

static jf_reference reference_of(const fit *own, uint32_t signed_unique)
{
    const jf_running_sums *sums = own->plan->sums;
    const size_t unique = signed_unique / 2;
    return unique < sums->reference_count
               ? ((const jf_reference *)
                      sums->references.data)[unique * JF_HALVES + (size_t)own->crystal->still->half]
               : (jf_reference){0};
}

/* Takes what the other crystals say of its rows, as that rotation indexes them. */
static void take_beliefs(const fit *own, int rotation)
{
    const uint8_t *reindexed = own->plan->lattice->products[rotation];
    for (size_t i = 0; i < own->crystal->count; i++) {
        const jf_batch_row *row = &own->crystal->rows[i];
        const uint32_t signed_unique = jf_signed_unique(own->plan->sums, reindexed, row->place);
        jf_reference others = reference_of(own, signed_unique);
        if (row->weight > 0 && row->signed_unique / 2 == signed_unique / 2) {
            others.weighted -= row->weight * row->estimate, others.weight -= row->weight;
            if (others.weight < 1e-4F * row->weight)
                others = (jf_reference){0};
        }
        span *to = &own->spans[i / SPAN];
        const jf_belief belief = jf_belief_of(others.weight, others.weighted, to->usual[i % SPAN]);
        to->mean[i % SPAN] = belief.mean, to->doubt[i % SPAN] = belief.variance;
    }
}

static inline jf_contrast contrast_of(const float *terms, jf_response response, float value,
                                      float variance, float usual)
{
    const float whole = response.scale * usual, expected = whole * response.partiality;
    const float scatter = jf_partiality_variance(terms, response.partiality, response.slope);
    const float precision = 1 / sqrtf(terms[JF_COUNTING] * variance + expected * expected +
                                      2 * whole * whole * scatter);
    const float signal = expected * precision, excess = (value - expected) * precision;
    const float bounded = (fabsf(excess + 4) - fabsf(excess - 4)) / 2;
    return (jf_contrast){signal * signal, signal * bounded};
}

jf_contrast jf_contrast_of(const jf_refinement_plan *plan, const jf_fitted *crystal,
                           const jf_batch_row *row)
{
    return contrast_of(plan->population->error_terms,
                       jf_response_of(crystal->parameters, row->point), row->value, row->variance,
                       jf_wilson_mean(plan->curve, row->point.q));
}

JF_VECTORISED static void respond(span *restrict own, const float *restrict parameters,
                                  const float *restrict terms)
{
    for (int i = 0; i < SPAN; i++) {
        const jf_response response = jf_response_of(parameters, point_at(own, i));
        const jf_contrast contrast =
            contrast_of(terms, response, own->value[i], own->variance[i], own->usual[i]);
        own->scale[i] = response.scale, own->partiality[i] = response.partiality;
        own->slope[i] = response.slope;
        own->contrast_weight[i] = contrast.weight, own->contrast[i] = contrast.weighted;
    }
}

/* Contrasts are weighed as a usual crystal's, or a wrong one would hide behind its roughness. */
static void take_responses(const fit *own)
{
    for (size_t i = 0; i < own->span_count; i++)
        respond(&own->spans[i], own->crystal->parameters, own->plan->population->error_terms);
}

static float expected_contrast(const span *own, size_t i)
{
    return JF_MIN(own->mean[i] / own->usual[i] - 1, 4);
}

/* With the squares of the weights, so that rows which are only noise do not lower it. */
static float correlation_of(const fit *own)
{
    double product = 0, expected_squares = 0, seen_squares = 0;
    for (size_t i = 0; i < own->crystal->count; i++) {
        const span *at = &own->spans[i / SPAN];
        const double expected = at->contrast_weight[i % SPAN] * expected_contrast(at, i % SPAN);
        const double seen = at->contrast[i % SPAN];
        product += seen * expected, expected_squares += expected * expected,
            seen_squares += seen * seen;
    }
    return expected_squares > 1e-6 ? (float)(product / sqrt(expected_squares * seen_squares)) : NAN;
}

static agreement agreement_of(const fit *own)
{
    agreement sums = {0};
    for (size_t i = 0; i < own->crystal->count; i++) {
        const span *at = &own->spans[i / SPAN];
        const size_t j = i % SPAN;
        const float expected = expected_contrast(at, j);
        sums.product += at->contrast[j] * expected;
        sums.expected += at->contrast_weight[j] * expected * expected;
    }
    return sums;
}

/* Leaves the beliefs of the way that it takes. */
static void choose_way(const fit *own)
{
    const jf_refinement_plan *plan = own->plan;
    double best = -INFINITY, second = -INFINITY;
    take_responses(own);
    for (int i = 0; i < plan->way_count; i++) {
        take_beliefs(own, plan->ways[i]);
        const agreement found = agreement_of(own);
        const double score =
            found.product - found.expected / 2 + plan->population->log_shares[plan->ways[i]];
        second = fmax(second, fmin(score, best));
        if (score > best)
            best = score, own->crystal->rotation = plan->ways[i];
    }
    own->crystal->is_sure = best - second > sure_margin;
    if (own->crystal->rotation != plan->ways[plan->way_count - 1])
        take_beliefs(own, own->crystal->rotation);
}

/* From the population's means, and the ratio of the sums. */
static void start_fit(fit *own)
{
    jf_fitted *crystal = own->crystal;
    for (int i = 0; i < N; i++)
        crystal->parameters[i] = (float)own->plan->population->means[i];
    take_responses(own);
    double seen = 0, expected = 0, noise = 0;
    for (size_t i = 0; i < crystal->count; i++) {
        const span *at = &own->spans[i / SPAN];
        const size_t j = i % SPAN;
        const double weight = sqrtf(at->usual[j]) * at->partiality[j];
        seen += weight * at->value[j], noise += weight * weight * at->variance[j];
        expected += weight * at->scale[j] * at->partiality[j] * at->usual[j];
    }
    crystal->parameters[JF_LOG_SCALE] += (float)log(fmax(seen, sqrt(noise)) / expected);
}

static inline float variance_of(const span *own, int i, const float *terms, jf_response response)
{
    const float scatter = jf_partiality_variance(terms, response.partiality, response.slope);
    const float doubt = own->doubt[i] + jf_structure_variance(terms, own->mean[i], own->usual[i]);
    return terms[JF_COUNTING] * own->variance[i] +
           response.scale * response.scale *
               (response.partiality * response.partiality * doubt +
                (own->mean[i] * own->mean[i] + own->doubt[i]) * scatter);
}

/* Each lane has a sum of its own, so that the answer is the same with and without vectors. */
static inline void add_products(const float *one, const float *other, float *restrict sums)
{
    for (int lane = 0; lane < LANES; lane++) {
        float sum = 0;
        for (int i = 0; i < SPAN; i += LANES)
            sum += one[i + lane] * other[i + lane];
        sums[lane] += sum;
    }
}

static float total_of(const float *sums)
{
    float total = 0;
    for (int lane = 0; lane < LANES; lane++)
        total += sums[lane];
    return total;
}

/* Adds to the normal equations, whose right-hand side is last. */
JF_VECTORISED static void add_equations(const span *restrict own, const float *restrict parameters,
                                        const float *restrict terms,
                                        float (*restrict sums)[N + 1][LANES])
{
    float columns[N + 1][SPAN], factors[SPAN];
    for (int i = 0; i < SPAN; i++) {
        const jf_response response = jf_response_of(parameters, point_at(own, i));
        const float whole = response.scale * own->mean[i];
        const float residual = own->value[i] - whole * response.partiality;
        const float weight = 1 / variance_of(own, i, terms, response);
        const float root = sqrtf(weight * jf_robust_share(weight * residual * residual));
        jf_response_slopes(response, point_at(own, i), &columns[0][i], SPAN);
        columns[N][i] = root * residual, factors[i] = root * whole + 1e-9F;
    }
    for (int row = 0; row < N; row++)
        for (int i = 0; i < SPAN; i++)
            columns[row][i] *= factors[i];
    for (int row = 0; row < N; row++)
        for (int column = row; column <= N; column++)
            add_products(columns[row], columns[column], sums[row][column]);
}

static void build_system(const fit *own, double system[N][N + 1])
{
    const jf_population *population = own->plan->population;
    float sums[N][N + 1][LANES] = {{{0}}};
    for (size_t i = 0; i < own->span_count; i++)
        add_equations(&own->spans[i], own->crystal->parameters, own->terms, sums);
    for (int row = 0; row < N; row++) {
        for (int column = row; column <= N; column++)
            system[row][column] = total_of(sums[row][column]);
        system[row][row] += 1 / population->variances[row];
        system[row][N] +=
            (population->means[row] - own->crystal->parameters[row]) / population->variances[row];
    }
}

/* The share of a step over which the model is still about linear. */
static double trusted_share(const float *parameters, const double *step)
{
    double shift = 0;
    for (int i = JF_TILT_X; i < N; i++)
        shift += jf_square(step[i]);
    const double widths = sqrt(shift) * expf(-parameters[JF_LOG_WIDTH]);
    const double scale = fabs(step[JF_LOG_SCALE]) + fabs(step[JF_FALLOFF]);
    const double width =
        fabs(step[JF_LOG_WIDTH]) +
        (fabs(step[JF_WIDTH_SLOPE]) + hypot(step[JF_WIDTH_COSINE], step[JF_WIDTH_SINE])) / 2;
    return 1 / fmax(fmax(1, widths), fmax(scale, 3 * width));
}

/* Gauss and Newton's. False once it is small beside the errors. It leaves the system eliminated. */
static bool take_step(const fit *own, double system[N][N + 1])
{
    float *parameters = own->crystal->parameters;
    double step[N], gain = 0;
    build_system(own, system);
    if (!jf_solve(system[0], N, N + 1, step)) {
        own->crystal->outcome = JF_STILL_DISAGREES;
        return false;
    }
    const double share = trusted_share(parameters, step);
    for (int i = 0; i < N; i++) {
        parameters[i] += (float)(share * step[i]);
        gain += jf_square(system[i][N]) / system[i][i];
    }
    parameters[JF_TAILS] = fmaxf(fminf(parameters[JF_TAILS], 1), 0);
    return gain > 2;
}

/* The inverse of an eliminated system's matrix, by Takahashi's recurrence. */
static void invert(double system[N][N + 1], float inverse[N][N])
{
    double all[N][N];
    for (int i = N - 1; i >= 0; i--)
        for (int j = N - 1; j >= i; j--) {
            double rest = i == j;
            for (int k = i + 1; k < N; k++)
                rest -= system[i][k] * all[k][j];
            all[i][j] = all[j][i] = rest / system[i][i];
            inverse[i][j] = inverse[j][i] = (float)all[i][j];
        }
}

/* The share that each term has in each row's variance, and last by how much χ² is over 1. */
JF_VECTORISED static void share_errors(const span *restrict own, const float *restrict terms,
                                       float (*restrict shares)[SPAN])
{
    for (int i = 0; i < SPAN; i++) {
        const jf_response response = {own->scale[i], own->partiality[i], .slope = own->slope[i]};
        const float weight = 1 / variance_of(own, i, terms, response);
        const float whole = weight * response.scale * response.scale *
                            (own->mean[i] * own->mean[i] + own->doubt[i]);
        const float recorded = response.scale * response.partiality;
        const float residual = own->value[i] - recorded * own->mean[i];
        const float chi_squared = weight * residual * residual;
        shares[JF_COUNTING][i] = weight * terms[JF_COUNTING] * own->variance[i];
        shares[JF_STRUCTURE][i] = weight * recorded * recorded *
                                  jf_structure_variance(terms, own->mean[i], own->usual[i]);
        shares[JF_PROPORTIONAL][i] =
            whole * terms[JF_PROPORTIONAL] * response.partiality * response.partiality;
        shares[JF_FLANK][i] = whole * terms[JF_FLANK] * response.slope * response.slope;
        shares[JF_FLOOR][i] = whole * terms[JF_FLOOR];
        shares[TERMS][i] = chi_squared * jf_robust_share(chi_squared) - 1;
    }
}

/* The population learns what its crystals' roughness has taken up, too. */
static void weigh_errors(fit *own)
{
    const float hold = 20; /* in observations */
    jf_fitted *crystal = own->crystal;
    float(*system)[TERMS + 1] = crystal->error_system;
    float sums[TERMS][TERMS + 1][LANES] = {{{0}}};
    for (size_t first = 0; first < crystal->count; first += SPAN) {
        float shares[TERMS + 1][SPAN];
        share_errors(&own->spans[first / SPAN], own->terms, shares);
        for (size_t i = crystal->count - first; i < SPAN; i++) /* the padding */
            shares[JF_COUNTING][i] = 0;
        for (int row = 0; row < TERMS; row++)
            for (int column = row; column <= TERMS; column++)
                add_products(shares[row], shares[column], sums[row][column]);
    }
    for (int row = 0; row < TERMS; row++)
        for (int column = 0; column <= TERMS; column++)
            system[row][column] = total_of(sums[JF_MIN(row, column)][JF_MAX(row, column)]);
    const float before = logf(crystal->roughness);
    float information = hold, excess = -hold * before;
    for (int row = 0; row < TERMS; row++) {
        float with_roughness = 0;
        for (int column = JF_PROPORTIONAL; column < TERMS; column++)
            with_roughness += system[row][column];
        if (row >= JF_PROPORTIONAL)
            information += with_roughness, excess += system[row][TERMS];
        system[row][TERMS] += with_roughness * before;
    }
    crystal->roughness *= fmaxf(fminf(1 + excess / information, 3), 0.4F);
    take_terms(own);
}

/* The variance of each partiality: its scatter, and what the parameters' errors add. */
JF_VECTORISED static void doubt_partialities(const span *restrict own,
                                             const jf_fitted *restrict crystal,
                                             const float *restrict terms, float *restrict variances)
{
    float slopes[N][SPAN];
    for (int i = 0; i < SPAN; i++) {
        const jf_response response = jf_response_of(crystal->parameters, point_at(own, i));
        jf_response_slopes(response, point_at(own, i), &slopes[0][i], SPAN);
        variances[i] = jf_partiality_variance(terms, response.partiality, response.slope);
    }
    for (int row = 0; row < N; row++)
        for (int i = 0; i < SPAN; i++) {
            float product = 0;
            for (int column = 0; column < N; column++)
                product += crystal->covariance[row][column] * slopes[column][i];
            variances[i] += product * slopes[row][i];
        }
}

/* Its weight takes the intensity from the whole reference, with its own part in it. One that was
 * left out would give most weight to the rows that came out highest. */
static void weigh_row(const fit *own, size_t index, float partiality_variance)
{
    const span *at = &own->spans[index / SPAN];
    const size_t i = index % SPAN;
    jf_batch_row *row = &own->crystal->rows[index];
    row->signed_unique = jf_signed_unique(
        own->plan->sums, own->plan->lattice->products[own->crystal->rotation], row->place);
    const jf_reference reference = reference_of(own, row->signed_unique);
    const jf_belief all = jf_belief_of(reference.weight, reference.weighted, at->usual[i]);
    const float correction = 1 / (at->scale[i] * at->partiality[i]);
    const float counting = own->terms[JF_COUNTING] * row->variance * correction * correction;
    const float relative = partiality_variance / (at->partiality[i] * at->partiality[i]);
    row->estimate = row->value * correction;
    const float miss = row->estimate - at->mean[i], usual = at->usual[i] * at->usual[i];
    const jf_belief others = {at->mean[i], at->doubt[i]}, none = {at->usual[i], usual};
    const float chi_squared = miss * miss /
                              (counting + others.variance +
                               jf_systematic_variance(own->terms, relative, others, at->usual[i]));
    const float share = jf_robust_share(chi_squared);
    row->weight =
        share / (counting + jf_systematic_variance(own->terms, relative, all, at->usual[i]));
    row->fair_weight =
        share * usual /
        (counting + jf_systematic_variance(own->terms, relative, none, at->usual[i]));
    own->crystal->outliers += chi_squared > outlying;
    if (!(row->fair_weight > 1e-20F && row->weight > 1e-20F))
        row->weight = 0;
}

static void weigh_rows(const fit *own)
{
    jf_fitted *crystal = own->crystal;
    crystal->outliers = 0;
    for (size_t first = 0; first < crystal->count; first += SPAN) {
        float variances[SPAN];
        doubt_partialities(&own->spans[first / SPAN], crystal, own->terms, variances);
        for (size_t i = 0; i < JF_MIN((size_t)SPAN, crystal->count - first); i++)
            weigh_row(own, first + i, variances[i]);
    }
}

/* A sound crystal's contrasts follow the reference's with a slope of 1, and a wrong one's with 0.
 */
static void judge(const fit *own)
{
    const agreement found = agreement_of(own);
    own->crystal->correlation = correlation_of(own);
    if (own->plan->may_reject && found.product < found.expected / 3 &&
        found.expected - found.product > 5 * sqrt(found.expected))
        own->crystal->outcome = JF_STILL_DISAGREES;
}

static void refine(fit *own, int steps)
{
    double system[N][N + 1];
    while (take_step(own, system) && --steps > 0)
        ;
    if (own->crystal->outcome != JF_STILL_MERGED)
        return;
    invert(system, own->crystal->covariance);
    take_responses(own);
    weigh_errors(own);
}

static void fit_crystal(void *context, size_t index, int worker)
{
    const fitting *work = context;
    jf_fitted *crystal = &work->batch->fitted[index];
    fit own = {work->plan, crystal, .spans = work->spans + (size_t)worker * work->spans_each};
    if (!jf_can_be_fitted(crystal))
        return;
    const bool is_new = !crystal->is_fitted;
    crystal->outcome = JF_STILL_MERGED, crystal->is_fitted = true;
    crystal->roughness = is_new ? 3 : crystal->roughness;
    lay_out(&own);
    take_terms(&own);
    if (is_new)
        start_fit(&own);
    for (int round = !is_new; round < 2 && crystal->outcome == JF_STILL_MERGED; round++) {
        if (own.plan->way_count > 1 && !crystal->is_sure)
            choose_way(&own);
        else if (round == !is_new)
            take_beliefs(&own, crystal->rotation);
        refine(&own, round == 0 ? FIRST_STEPS : LATER_STEPS);
    }
    if (crystal->outcome == JF_STILL_MERGED)
        judge(&own);
    if (crystal->outcome == JF_STILL_MERGED)
        weigh_rows(&own);
    else
        for (size_t i = 0; i < crystal->count; i++)
            crystal->rows[i].weight = 0;
}

bool jf_post_refine(const jf_batch *batch, const jf_refinement_plan *plan, jf_error *error)
{
    fitting work = {batch, plan, .spans_each = batch->most_rows / SPAN + 1};
    const size_t workers = plan->pool ? (size_t)jf_pool_threads(plan->pool) : 1;
    work.spans = jf_allocate(workers * work.spans_each, sizeof(span), error);
    if (!work.spans)
        return false;
    jf_pool_run(plan->pool, batch->count, fit_crystal, &work);
    free(work.spans);
    return true;
}
