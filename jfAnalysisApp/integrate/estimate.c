#include "integrate/estimate.h"

#include "base/algebra.h"

/* The relative error of the Gaussian where it stands in for counts that are not seen, if it fits as
 * well as any can. */
static const double least_guess_error = 0.06, overload_error = 0.08;

/* How much of a thin ring's height each filter meets. */
static const double on_ridge[JF_FILTERS] = {0.65, 0.85, 1};

static double clamp(double value, double least, double most)
{
    return JF_MIN(JF_MAX(value, least), most);
}

/* Tails that are not the Gaussian's own go on beyond the rim. */
static double aperture_at(const jf_spot_shape *shape, jf_site site)
{
    const double tails = jf_tails_at(shape, site.x, site.y);
    const double reach = jf_reach_for(shape, jf_covariance_at(shape, site.x, site.y));
    return 1 + tails + 0.35 * JF_MAX(tails - jf_core_of(jf_halo((float)(reach * reach))), 0);
}

static double response_at(const jf_response *own, double place, jf_site site)
{
    return 1 + clamp(jf_trend_at(own->trend, place) + own->off_sphere * (1 - site.partiality), -0.6,
                     0.6);
}

static bool is_steady(const jf_partial *partials, size_t count, double mean, double noise)
{
    double squares = 0, frames = 0;
    for (const jf_partial *own = partials; own < partials + count; own++)
        if (own->around_pixels)
            squares += jf_square(jf_background_of(own) - mean) * own->around_pixels, frames++;
    return squares <= noise * (frames + 3 * sqrt(2 * frames));
}

/* A ridge that chance could give is none. */
static jf_measure ridge_of(const jf_partial *partials, size_t count, double noise)
{
    double sum = 0, pixels = 1e-9;
    for (const jf_partial *own = partials; own < partials + count; own++)
        sum += (double)own->ridge * own->ridge_pixels, pixels += own->ridge_pixels;
    const double height = sum / pixels, variance = noise / pixels;
    if (jf_square(height) < 9 * variance || fabs(sum) < 10)
        return (jf_measure){0, 0};
    return (jf_measure){height, variance * (double)count + jf_square(0.25 * height)};
}

jf_calibration jf_calibration_at(const jf_spot_shape *shape, double gain, jf_site site,
                                 const jf_partial *partials, size_t count)
{
    const double place = jf_shape_place(shape, site.x, site.y);
    const double aperture = aperture_at(shape, site);
    double counts = 0, pixels = 0, excess = 0;
    for (const jf_partial *own = partials; own < partials + count; own++) {
        counts += own->around, pixels += own->around_pixels;
        excess += (double)own->noise * own->around_pixels;
    }
    /* An empty background does not prove one of 0. */
    const double noise = (gain * JF_MAX(counts, gain) + excess) / pixels;
    return (jf_calibration){
        .scales = {aperture, aperture / response_at(&shape->responses[JF_BROAD], place, site),
                   aperture / response_at(&shape->responses[JF_MATCHED], place, site)},
        .misfit = clamp(jf_trend_at(shape->misfit, place), 1e-4, 1),
        .aperture = aperture,
        .gain = gain,
        .noise = noise,
        .background = is_steady(partials, count, counts / pixels, noise) ? counts / pixels : NAN,
        .pooling = 1,
        .ridge = ridge_of(partials, count, noise)};
}

void jf_estimate_counts(jf_estimates *all, const jf_partial *own, const jf_calibration *calibration)
{
    const float *powers = own->powers, *leak = own->leak;
    const double gain = calibration->gain,
                 guess = jf_square(least_guess_error) + 4 * calibration->misfit;
    const bool is_pooled = !isnan(calibration->background);
    const double above = is_pooled ? jf_background_of(own) - calibration->background : 0;
    const double by_pixel = 1.0 / own->around_pixels, to_whole = calibration->aperture / own->share;
    const double by_pooled_pixel = is_pooled ? by_pixel / calibration->pooling : by_pixel;
    const double unseen =
        (own->flags & JF_PARTIAL_SATURATED ? jf_square(overload_error) + guess : guess) *
            jf_square(1 - own->share) / own->share +
        jf_square(0.2 * (calibration->aperture - 1));
    double factors[JF_FILTERS], inverses[JF_FILTERS];
    for (int i = 0; i < JF_FILTERS; i++) {
        inverses[i] = 1.0 / powers[i + 2];
        factors[i] = i == JF_FLAT ? to_whole : calibration->scales[i] * inverses[i];
        all->values[i] =
            factors[i] *
            (own->net[i] + powers[i] * (above - on_ridge[i] * calibration->ridge.value));
        for (int j = 0; j <= i; j++) {
            const double of_level =
                powers[i] * powers[j] * (i == JF_FLAT ? by_pixel : by_pooled_pixel);
            const double of_others = calibration->noise * (powers[i + j] + of_level) +
                                     calibration->ridge.variance * powers[i] * powers[j] +
                                     gain * JF_MAX(leak[i + j], 0) + guess * leak[i] * leak[j];
            all->covariances[j][i] = (jf_variance_law){
                (float)(factors[i] * factors[j] * of_others),
                (float)(gain * to_whole * powers[2] * powers[i + j + 2] * inverses[i] *
                        inverses[j]),
                (float)(unseen + calibration->misfit * jf_sensitivity(i) * jf_sensitivity(j))};
        }
    }
}

static jf_measure mixture_with_next(const jf_estimates *all, int i, jf_expected expected)
{
    const double own = jf_covariance_of(all, i, i, expected),
                 shared = jf_covariance_of(all, i, i + 1, expected);
    const double lead = own - shared,
                 apart = lead + jf_covariance_of(all, i + 1, i + 1, expected) - shared;
    const double weight = apart > 0 ? clamp(lead / apart, 0, 1) : 0;
    return (jf_measure){all->values[i] + weight * (all->values[i + 1] - all->values[i]),
                        own - weight * (2 * lead - weight * apart)};
}

/* Two neighbours among the filters come close to the best weight for each pixel. */
static jf_measure mixture_of(const jf_estimates *all, jf_expected expected)
{
    const jf_measure strong = mixture_with_next(all, JF_FLAT, expected),
                     weak = mixture_with_next(all, JF_BROAD, expected);
    return weak.variance < strong.variance ? weak : strong;
}

jf_measure jf_wary_mixture(const jf_estimates *all, const jf_calibration *calibration,
                           jf_expected expected)
{
    const jf_measure apart = jf_disagreement(all, expected);
    const double sum = all->values[JF_FLAT], least = sum + JF_MIN(apart.value, 0),
                 gain = calibration->gain;
    /* The frame may hold more than was expected, and one photon is never beyond chance. */
    const double allowed = apart.variance + calibration->misfit * sum * sum +
                           gain * (gain + JF_MAX(least - expected.on_frame, 0));
    if (jf_square(apart.value) < 30 * allowed)
        return mixture_of(all, expected);
    const bool is_misshapen = fabs(apart.value) < 0.4 * sum;
    return (jf_measure){is_misshapen ? sum : least,
                        jf_covariance_of(all, JF_FLAT, JF_FLAT, expected) +
                            jf_square(apart.value) / (is_misshapen ? 25 : 4)};
}

jf_measure jf_lone_mixture(const jf_estimates *all)
{
    const double counts = JF_MAX(JF_MAX(all->values[JF_MATCHED], all->values[JF_FLAT] / 2), 0);
    return mixture_of(all, (jf_expected){counts, counts});
}

bool jf_sum_on_frame(const jf_partial *own, const jf_integrate_plan *plan, jf_site site,
                     jf_measure *sum)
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
    const double scale = has_radii ? 1 : aperture_at(&plan->shape, site) / own->share;
    *sum = (jf_measure){scale * jf_net_counts(own), scale * scale * variance};
    return true;
}
