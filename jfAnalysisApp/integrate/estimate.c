#include "integrate/estimate.h"

#include "base/algebra.h"

/* The relative error of the Gaussian where it stands in for counts that are not seen, if it fits as
 * well as any can. */
static const double least_guess_error = 0.06, overload_error = 0.08;

static double clamp(double value, double least, double most)
{
    return JF_MIN(JF_MAX(value, least), most);
}

/* Tails that are not the Gaussian's own are a halo's. That goes on beyond the rim, and lifts the
 * background under both the rim and the peak. */
static double aperture_at(const jf_spot_shape *shape, jf_site site)
{
    const double tails = jf_tails_at(shape, site.x, site.y);
    const double reach = jf_reach_for(shape, jf_covariance_at(shape, site.x, site.y));
    const float squared = (float)(reach * reach), past_peak = jf_halo(squared);
    const double past_rim = jf_halo(2.25F * squared), lift = past_rim / 4;
    const double unseen = (past_rim + 2.25 * lift) / (past_peak - past_rim - 1.25 * lift + 1e-3);
    return 1 + tails + JF_MIN(unseen, 1.5) * JF_MAX(tails - jf_core_of(past_peak), 0);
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

static jf_measure ridge_of(const jf_partial *partials, size_t count, int which, double noise)
{
    double sum = 0, pixels = 1e-9;
    for (const jf_partial *own = partials; own < partials + count; own++) {
        const jf_ridge ridge = own->ridges[which];
        sum += (double)ridge.height * ridge.pixels, pixels += ridge.pixels;
    }
    return (jf_measure){sum / pixels, noise / pixels};
}

/* The mean that it is measured from shares its pixels. */
static bool is_beyond_chance(jf_measure ridge, double noise, double of_mean)
{
    return jf_square(ridge.value) > 12 * JF_MAX(ridge.variance - of_mean, ridge.variance / 4) &&
           fabs(ridge.value) * noise > 10 * ridge.variance;
}

static void find_ridges(jf_calibration *own, const jf_partial *partials, size_t count,
                        double pixels)
{
    const double noise = own->noise;
    const jf_measure flat = ridge_of(partials, count, 0, noise),
                     matched = ridge_of(partials, count, 1, noise);
    if (!is_beyond_chance(flat, noise, noise / pixels) &&
        !is_beyond_chance(matched, noise, noise / pixels))
        return;
    for (int i = 0; i < JF_FILTERS; i++) {
        const double share = jf_sensitivity(i);
        const double height = flat.value + share * (matched.value - flat.value);
        const double variance = flat.variance + share * (matched.variance - flat.variance);
        own->ridges[i] = (jf_measure){height, JF_MAX(variance - noise / pixels, 0) * (double)count +
                                                  jf_square(0.15 * height)};
    }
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
    jf_calibration own = {
        .scales = {aperture, aperture / response_at(&shape->responses[JF_BROAD], place, site),
                   aperture / response_at(&shape->responses[JF_MATCHED], place, site)},
        .misfit = clamp(jf_trend_at(shape->misfit, place), 1e-4, 1),
        .wander = clamp(jf_trend_at(shape->wander, place), 1e-3, 1),
        .spread = jf_covariance_at(shape, site.x, site.y),
        .aperture = aperture,
        .gain = gain,
        .noise = noise,
        .background = is_steady(partials, count, counts / pixels, noise) ? counts / pixels : NAN,
        .pooling = 1};
    find_ridges(&own, partials, count, pixels);
    return own;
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
            factors[i] * (own->net[i] + powers[i] * (above - calibration->ridges[i].value));
        for (int j = 0; j <= i; j++) {
            const double of_level =
                powers[i] * powers[j] * (i == JF_FLAT ? by_pixel : by_pooled_pixel);
            const double of_others = calibration->noise * (powers[i + j] + of_level) +
                                     calibration->ridges[j].variance * powers[i] * powers[j] +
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
jf_measure jf_best_mixture(const jf_estimates *all, jf_expected expected)
{
    const jf_measure strong = mixture_with_next(all, JF_FLAT, expected),
                     weak = mixture_with_next(all, JF_BROAD, expected);
    return weak.variance < strong.variance ? weak : strong;
}

jf_measure jf_lone_mixture(const jf_estimates *all)
{
    const double counts = JF_MAX(JF_MAX(all->values[JF_MATCHED], all->values[JF_FLAT] / 2), 0);
    return jf_best_mixture(all, (jf_expected){counts, counts});
}

jf_measure jf_displacement(const jf_partial *own, const jf_calibration *calibration, double counts)
{
    const jf_covariance spread = calibration->spread;
    const double x = own->x, y = own->y, determinant = jf_determinant(spread),
                 gain = calibration->gain;
    const double squared =
        (spread.yy * x * x - 2 * spread.xy * x * y + spread.xx * y * y) / determinant;
    /* The mean of that square over the peak's pixels. */
    const double lever = own->pixels / (4 * JF_PI * sqrt(determinant));
    const double leak = own->leak[JF_FLAT];
    return (jf_measure){squared / 2,
                        lever * (calibration->noise * own->pixels + gain * (gain + fabs(leak))) +
                            gain * counts + jf_square(leak) +
                            jf_square(2 * (1 - own->share) * counts)};
}

double jf_foreign_counts(const jf_estimates *all, const jf_partial *own,
                         const jf_calibration *calibration)
{
    const double counts = JF_MAX(JF_MAX(all->values[JF_FLAT], all->values[JF_MATCHED]), 0);
    const double gain = calibration->gain; /* one photon is never beyond chance */
    const jf_measure apart = jf_disagreement(all, (jf_expected){counts + gain, counts});
    const jf_measure away = jf_displacement(own, calibration, counts);
    const bool is_misshapen = jf_square(apart.value) > 25 * (apart.variance + gain * gain);
    const bool is_misplaced =
        away.value > 16 * (away.variance + calibration->wander * counts * counts);
    return is_misshapen || is_misplaced ? JF_MAX(fabs(apart.value), sqrt(away.value)) : 0;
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
