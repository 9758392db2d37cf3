/* The width is the one at which the curve, used as a filter, gives the same as the sum over the
 * frames. A weak reflection's fit is then right even if the true curve is no Gaussian. */
#include "integrate/rocking.h"

#include "base/algebra.h"

enum { AMPLE_REFLECTIONS = 300 };
static const double first_reach = 4, most_reach = 7, first_scatter = 0.04;
static const double least_width = 0.002, most_width = 3; /* degrees */
/* The other terms may change the mean width by this factor. */
static const double widest_ratio = 1.7;

jf_rocking jf_first_rocking(double mosaicity)
{
    return (jf_rocking){
        {jf_square(fmin(fmax(mosaicity, least_width), most_width))}, first_reach, first_scatter};
}

/* The other terms are 0 at a usual resolution, so that the first is typical. */
jf_rocking_basis jf_rocking_basis_of(const jf_spot_shape *shape, const jf_reflection *row,
                                     double wavelength)
{
    const double x = row->x - shape->beam_x, y = row->y - shape->beam_y, r2 = x * x + y * y + 1;
    const double sin2 = jf_square(wavelength / (2 * row->d));
    return (jf_rocking_basis){{1, (x * x - y * y) / r2, 2 * x * y / r2,
                               JF_MIN(jf_square(row->d / 10), 4) - 0.1,
                               JF_MIN(sin2 / (1 - sin2), 1) - 0.03}};
}

double jf_mosaicity_of(const jf_rocking *rocking)
{
    return sqrt(rocking->terms[0]);
}

double jf_widest_rocking(const jf_rocking *rocking)
{
    return widest_ratio * jf_mosaicity_of(rocking);
}

double jf_rocking_width(const jf_rocking *rocking, const jf_rocking_basis *basis)
{
    const double mean = rocking->terms[0];
    double variance = 0;
    for (int i = 0; i < JF_ROCKING_TERMS; i++)
        variance += rocking->terms[i] * basis->of[i];
    return sqrt(JF_MIN(JF_MAX(variance, mean / 9), mean * widest_ratio * widest_ratio));
}

void jf_gather_rocking(jf_rocking_evidence *evidence, const jf_rocking *rocking,
                       const jf_rocking_witness *witness)
{
    const double one = 1, variance = jf_square(witness->width);
    const double noise = witness->noise + jf_square(witness->slope) * 0.1 + 1e-5;
    double basis[JF_ROCKING_TERMS];
    for (int i = 0; i < JF_ROCKING_TERMS; i++)
        basis[i] = witness->basis.of[i] * witness->slope / variance;
    jf_regression_add(&evidence->terms, JF_ROCKING_TERMS, basis, witness->slope + witness->excess,
                      jf_trust(jf_square(witness->excess) / noise / 4) / noise);
    if (witness->tails_noise > 0)
        jf_regression_add(&evidence->tails, 1, &one, fmin(witness->tails, 0.3),
                          1 / (witness->tails_noise + jf_square(0.03)));
    const double spread = witness->shift_noise + rocking->scatter;
    jf_regression_add(&evidence->scatter, 1, &one,
                      fmin(jf_square(witness->shift), 16 * spread) - witness->shift_noise,
                      1 / (2 * jf_square(spread)));
    evidence->reflections++;
}

void jf_fade_rocking(jf_rocking_evidence *evidence, double kept)
{
    const double share = fmin(fmax(AMPLE_REFLECTIONS / evidence->reflections, kept), 1);
    jf_regression_fade(&evidence->terms, share);
    jf_regression_fade(&evidence->tails, share);
    jf_regression_fade(&evidence->scatter, share);
    evidence->reflections *= share;
}

static double solve_mean(const jf_regression *fit, double usual, double spread)
{
    jf_regression_solve(fit, 1, &spread, &usual);
    return usual;
}

bool jf_learn_rocking(jf_rocking *rocking, const jf_rocking_evidence *evidence, bool may_grow)
{
    const jf_rocking before = *rocking;
    const double mean = before.terms[0];
    const double spreads[JF_ROCKING_TERMS] = {mean, mean / 3, mean / 3, mean / 3, 2 * mean};
    double terms[JF_ROCKING_TERMS] = {mean};
    jf_regression_solve(&evidence->terms, JF_ROCKING_TERMS, spreads, terms);
    const double ratio = terms[0] / mean;
    const double wanted = fmin(fmax(terms[0], fmax(mean / 4, jf_square(least_width))),
                               fmin(4 * mean, jf_square(most_width)));
    /* Far from the answer, only the mean's step can be trusted. */
    for (int i = 1; i < JF_ROCKING_TERMS; i++)
        rocking->terms[i] = ratio > 0.5 && ratio < 2 ? terms[i] : 0;
    rocking->terms[0] = wanted;
    rocking->scatter = fmax(solve_mean(&evidence->scatter, first_scatter, 0.3), 1e-4);
    const double change = fabs(wanted / mean - 1);
    if (may_grow && change < 0.4 && solve_mean(&evidence->tails, 0, 0.03) > 0.02)
        rocking->reach = fmin(1.3 * rocking->reach, most_reach);
    return change > 0.1 || rocking->reach > before.reach;
}
