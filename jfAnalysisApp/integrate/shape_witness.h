/* What one partial says of the rings under it and, if it is clearly there, of the spots' shape. It
 * counts by its mixture's value, whose noise is independent of what is learnt from it, so that weak
 * ones bring no bias. */
#ifndef JF_INTEGRATE_SHAPE_WITNESS_H
#define JF_INTEGRATE_SHAPE_WITNESS_H

#include "integrate/intruders.h"
#include "integrate/regression.h"

typedef struct jf_testimony {
    float value, weight;
} jf_testimony;

/* The names are those of jf_spot_shape. */
typedef struct jf_shape_witness {
    jf_site site;
    float place;                            /* as jf_shape_place gives it */
    jf_testimony roughness;                 /* weighted already */
    bool is_clear;                          /* else it tells nothing of the rest */
    float xx, xy, yy, weight;               /* of its covariance */
    jf_testimony responses[JF_FILTERS - 1]; /* from the broad one on */
    jf_testimony tails, misfit, wander, spill;
} jf_shape_witness;

/* A partial, as far as it has been worked out. */
typedef struct jf_clear_spot {
    const jf_partial *partial;
    jf_calibration calibration;
    jf_estimates estimates;
    jf_uncertain counts;
} jf_clear_spot;

JF_SHARED jf_testimony jf_testimony_of(double value, double weight)
{
    const jf_testimony made = {(float)value, (float)weight};
    return made;
}

JF_SHARED void jf_witness_covariance(jf_shape_witness *witness, const jf_clear_spot *own)
{
    const jf_partial *sums = own->partial;
    const jf_covariance used = own->calibration.spread;
    const double expected = own->counts.value * sums->powers[2 * JF_MATCHED];
    const double filtered = JF_MAX(sums->net[JF_MATCHED], 0.3 * expected), step = 4 / filtered;
    const double scatter = 8 * own->counts.variance / jf_square(own->counts.value) + 0.04;
    witness->xx = (float)(used.xx + step * sums->xx);
    witness->xy = (float)(used.xy + step * sums->xy);
    witness->yy = (float)(used.yy + step * sums->yy);
    witness->weight = (float)(filtered / expected / (jf_determinant(used) * scatter));
}

JF_SHARED void jf_witness_responses(jf_shape_witness *witness, const jf_clear_spot *own)
{
    const double counts = own->counts.value;
    const double *values = own->estimates.values;
    const jf_uncertain apart = jf_disagreement(&own->estimates, jf_expected_of(counts, 0));
    const double squared = jf_square(apart.value / counts),
                 by_chance = apart.variance / jf_square(counts);
    const double variance = by_chance + own->calibration.misfit;
    for (int filter = JF_BROAD; filter < JF_FILTERS; filter++) {
        const double excess = (values[filter] - values[JF_FLAT]) / counts;
        const double response = own->calibration.aperture / own->calibration.scales[filter];
        witness->responses[filter - JF_BROAD] =
            jf_testimony_of(response * (1 + excess) - 1, jf_trust(squared / variance) / variance);
    }
    witness->misfit =
        jf_testimony_of(JF_MIN(squared, 16 * variance) - by_chance, 1 / (2 * jf_square(variance)));
}

JF_SHARED jf_testimony jf_witness_wander(const jf_clear_spot *own)
{
    const double squared = jf_square(own->counts.value);
    const jf_uncertain away = jf_displacement(own->partial, &own->calibration, own->counts.value);
    const double variance = away.variance / squared + own->calibration.wander;
    return jf_testimony_of(JF_MIN(away.value / squared, 8 * variance) - away.variance / squared,
                           1 / jf_square(variance));
}

/* A spot that is not predicted may lie in the rim. */
JF_SHARED jf_testimony jf_witness_tails(const jf_clear_spot *own)
{
    const jf_partial *sums = own->partial;
    const double variance =
        2 * own->calibration.noise * sums->pixels / jf_square(own->counts.value);
    const double share = sums->rim / own->counts.value, most = 0.2 + 3 * sqrt(variance);
    return fabs(share) < most ? jf_testimony_of(share, 1 / (variance + jf_square(0.03)))
                              : jf_testimony_of(0, 0);
}

/* An intruder must not widen the scatter that is to give it away. It keeps a slight say, for the
 * case that all spots have changed. */
JF_SHARED void jf_discount_odd(jf_shape_witness *witness, const jf_clear_spot *own)
{
    const jf_oddity oddity = jf_oddity_of(&own->estimates, own->partial, &own->calibration);
    const float say = 0.01F + (float)(1 / (1 + jf_square(jf_square(2 * oddity.degree))));
    witness->weight *= say, witness->misfit.weight *= say, witness->wander.weight *= say;
    witness->tails.weight *= say;
    for (int i = 0; i < JF_FILTERS - 1; i++)
        witness->responses[i].weight *= say;
}

/* A quick look spares most partials the rest. */
JF_SHARED bool jf_is_plainly_weak(const jf_partial *own, double gain)
{
    const double net = own->net[JF_BROAD];
    return net < 0 ||
           net * net * own->around_pixels < 4 * gain * own->around * own->powers[2 * JF_BROAD];
}

/* The square of its ridge in standard deviations, less the 1 that chance gives; and what a
 * roughness of 1 would add. */
JF_SHARED jf_testimony jf_witness_roughness(const jf_partial *own, double gain)
{
    const double pixels = own->around_pixels,
                 noise = gain * JF_MAX(own->around, gain) / pixels + own->noise;
    const jf_uncertain ridge = jf_mean_ridge(own, 1, 1, noise, noise / pixels);
    return jf_testimony_of(JF_MIN(jf_square(ridge.value) / ridge.variance, 16) - 1,
                           jf_square(noise) / ridge.variance);
}

JF_SHARED bool jf_witness_spot(jf_shape_witness *witness, const jf_integrate_plan *plan,
                               jf_site site, const jf_partial *partial)
{
    const double least_i_over_sigma = 3;
    if (!jf_can_be_summed(partial) || partial->share < 0.9F ||
        jf_is_plainly_weak(partial, plan->gain))
        return false;
    jf_clear_spot own;
    own.partial = partial;
    jf_calibrate(&own.calibration, plan, site, partial, 1);
    if (own.calibration.is_on_ring)
        return false;
    jf_estimate_counts(&own.estimates, partial, &own.calibration);
    own.counts = jf_lone_mixture(&own.estimates);
    if (!(own.counts.value > least_i_over_sigma * sqrt(own.counts.variance)))
        return false;
    jf_witness_covariance(witness, &own);
    jf_witness_responses(witness, &own);
    witness->tails = jf_witness_tails(&own), witness->wander = jf_witness_wander(&own);
    witness->spill = jf_testimony_of(partial->spill, partial->spill > 0 ? 1 / jf_square(0.3) : 0);
    jf_discount_odd(witness, &own);
    return true;
}

/* For a partial that was measured with that plan. False if it tells nothing. */
JF_SHARED bool jf_witness_shape(jf_shape_witness *witness, const jf_integrate_plan *plan,
                                jf_site site, const jf_partial *partial)
{
    if (!partial->pixels || isinf(site.partiality))
        return false;
    witness->site = site, witness->place = (float)jf_shape_place(&plan->shape, site.x, site.y);
    witness->roughness = jf_witness_roughness(partial, plan->gain);
    witness->is_clear = jf_witness_spot(witness, plan, site, partial);
    return true;
}

#endif
