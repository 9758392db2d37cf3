/* A frame's counts of one reflection, from its sums: by each filter, and by their best mixture. */
#ifndef JF_INTEGRATE_ESTIMATE_H
#define JF_INTEGRATE_ESTIMATE_H

#include "integrate/calibration.h"

/* It is linear in the counts that are expected on this frame, and in their product with those on
 * all of the reflection's. Taken from the counts themselves, it would favour what fell short by
 * chance. */
typedef struct jf_variance_law {
    float fixed, by_counts, by_product;
} jf_variance_law;

typedef struct jf_estimates {
    double values[JF_FILTERS];
    jf_variance_law covariances[JF_FILTERS][JF_FILTERS]; /* the upper triangle */
} jf_estimates;

typedef struct jf_expected {
    double on_frame, on_all;
} jf_expected;

JF_SHARED jf_expected jf_expected_of(double on_frame, double on_all)
{
    const jf_expected made = {on_frame, on_all};
    return made;
}

JF_SHARED bool jf_can_be_summed(const jf_partial *own)
{
    return own->pixels && !(own->flags & JF_PARTIAL_SATURATED) && own->lost < 0.02F;
}

/* More of an overloaded one may be missing, since it has counts to spare. */
JF_SHARED bool jf_can_be_fitted(const jf_partial *own)
{
    return own->pixels && own->lost < (own->flags & JF_PARTIAL_SATURATED ? 0.7F : 0.4F);
}

JF_SHARED double jf_covariance_of(const jf_estimates *all, int first, int second,
                                  jf_expected expected)
{
    const jf_variance_law law = all->covariances[first][second];
    return law.fixed + expected.on_frame * (law.by_counts + law.by_product * expected.on_all);
}

/* The matched filter's value less the flat one's. */
JF_SHARED jf_uncertain jf_disagreement(const jf_estimates *all, jf_expected expected)
{
    return jf_uncertain_of(all->values[JF_MATCHED] - all->values[JF_FLAT],
                           jf_covariance_of(all, JF_FLAT, JF_FLAT, expected) +
                               jf_covariance_of(all, JF_MATCHED, JF_MATCHED, expected) -
                               2 * jf_covariance_of(all, JF_FLAT, JF_MATCHED, expected));
}

/* The relative variance of the Gaussian where it stands in for counts that are not seen. */
JF_SHARED double jf_doubt_of_guess(const jf_calibration *calibration)
{
    return jf_square(0.06) + 4 * calibration->misfit;
}

/* The relative variance that those counts give the whole. An overloaded core is missing on all
 * sides alike, so only the profile's own error counts for it. */
JF_SHARED double jf_doubt_of_unseen(const jf_partial *own, const jf_calibration *calibration)
{
    const double guess = own->flags & JF_PARTIAL_SATURATED
                             ? jf_square(0.015) + 4 * calibration->misfit
                             : jf_doubt_of_guess(calibration);
    return guess * jf_square(1 - own->share) / own->share +
           jf_square(0.1 * (calibration->aperture - 1));
}

JF_SHARED void jf_estimate_counts(jf_estimates *all, const jf_partial *own,
                                  const jf_calibration *calibration)
{
    const float *powers = own->powers, *leak = own->leak;
    const double gain = calibration->gain;
    const double guess = own->flags & JF_PARTIAL_BESET ? 0.25 : jf_doubt_of_guess(calibration);
    const bool is_pooled = !isnan(calibration->background);
    const double above = is_pooled ? jf_background_of(own) - calibration->background : 0;
    const double by_pixel = 1.0 / own->around_pixels, to_whole = calibration->aperture / own->share;
    const double by_pooled_pixel = is_pooled ? by_pixel / calibration->pooling : by_pixel;
    const double unseen = jf_doubt_of_unseen(own, calibration);
    double factors[JF_FILTERS], inverses[JF_FILTERS];
    for (int i = 0; i < JF_FILTERS; i++) {
        inverses[i] = 1.0 / powers[i + 2];
        factors[i] = i == JF_FLAT ? to_whole : calibration->scales[i] * inverses[i];
        all->values[i] =
            factors[i] * (own->net[i] + powers[i] * (above - calibration->ridges[i].value));
        for (int j = 0; j <= i; j++) {
            const double of_level =
                powers[i] * powers[j] * (i == JF_FLAT ? by_pixel : by_pooled_pixel);
            const double of_others = calibration->noise * (powers[i + j] + of_level) +
                                     calibration->ridges[j].variance * powers[i] * powers[j] +
                                     gain * JF_MAX(leak[i + j], 0) + guess * leak[i] * leak[j];
            const jf_variance_law law = {
                (float)(factors[i] * factors[j] * of_others),
                (float)(gain * to_whole * powers[2] * powers[i + j + 2] * inverses[i] *
                        inverses[j]),
                (float)(unseen + calibration->misfit * jf_sensitivity(i) * jf_sensitivity(j))};
            all->covariances[j][i] = law;
        }
    }
}

JF_SHARED jf_uncertain jf_mixture_with_next(const jf_estimates *all, int i, jf_expected expected)
{
    const double own = jf_covariance_of(all, i, i, expected),
                 shared = jf_covariance_of(all, i, i + 1, expected);
    const double lead = own - shared,
                 apart = lead + jf_covariance_of(all, i + 1, i + 1, expected) - shared;
    const double weight = apart > 0 ? jf_within(lead / apart, 0, 1) : 0;
    return jf_uncertain_of(all->values[i] + weight * (all->values[i + 1] - all->values[i]),
                           own - weight * (2 * lead - weight * apart));
}

/* Two neighbours among the filters come close to the best weight for each pixel. */
JF_SHARED jf_uncertain jf_best_mixture(const jf_estimates *all, jf_expected expected)
{
    const jf_uncertain strong = jf_mixture_with_next(all, JF_FLAT, expected),
                       weak = jf_mixture_with_next(all, JF_BROAD, expected);
    return weak.variance < strong.variance ? weak : strong;
}

/* The best mixture, for a reflection of which nothing else is known. */
JF_SHARED jf_uncertain jf_lone_mixture(const jf_estimates *all)
{
    const double counts = JF_MAX(JF_MAX(all->values[JF_MATCHED], all->values[JF_FLAT] / 2), 0);
    return jf_best_mixture(all, jf_expected_of(counts, counts));
}

/* The square of the way from the prediction to the centroid, along one axis in standard deviations,
 * times the square of the counts; and what chance gives of that. */
JF_SHARED jf_uncertain jf_displacement(const jf_partial *own, const jf_calibration *calibration,
                                       double counts)
{
    const jf_covariance spread = calibration->spread;
    const double x = own->x, y = own->y, determinant = jf_determinant(spread);
    const double squared =
        (spread.yy * x * x - 2 * spread.xy * x * y + spread.xx * y * y) / determinant;
    /* The mean of that square over the peak's pixels. */
    const double lever = own->pixels / (4 * JF_PI * sqrt(determinant));
    const double leak = own->leak[JF_FLAT], gain = calibration->gain;
    return jf_uncertain_of(squared / 2,
                           lever * (calibration->noise * own->pixels + gain * (gain + fabs(leak))) +
                               gain * counts + jf_square(leak) +
                               jf_square(2 * (1 - own->share) * counts));
}

/* By summation, as a frame's list has it. False if too much of the peak is missing. */
JF_SHARED bool jf_sum_on_frame(const jf_partial *own, const jf_integrate_plan *plan, jf_site site,
                               jf_uncertain *sum)
{
    const bool has_radii = plan->radii.radius > 0;
    if (!jf_can_be_summed(own) || (has_radii && own->flags & JF_PARTIAL_HOLED))
        return false;
    const double gain = plan->gain, ratio = (double)own->pixels / own->around_pixels;
    const double under = ratio * own->around;
    /* A peak that holds less than its background is known to have fallen short by chance, and its
     * own counts would understate its variance. Nor does an empty background prove one of 0. */
    const double counts = JF_MAX(JF_MAX(own->counts, (own->counts + under) / 2), 0);
    const double variance = gain * (counts + ratio * ratio * JF_MAX(own->around, gain)) +
                            (double)own->noise * own->pixels * (1 + ratio);
    const jf_covariance spread = jf_covariance_at(&plan->shape, site.x, site.y);
    const double scale = has_radii ? 1 : jf_aperture_at(&plan->shape, site, spread) / own->share;
    *sum = jf_uncertain_of(scale * jf_net_counts(own), scale * scale * variance);
    return true;
}

#endif
