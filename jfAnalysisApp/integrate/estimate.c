#include "integrate/estimate.h"

#include "base/algebra.h"

/* The relative error of the Gaussian where it stands in for counts that are not seen, if it fits as
 * well as any can. */
static const double least_guess_error = 0.06;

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

jf_calibration jf_calibration_at(const jf_spot_shape *shape, double gain, jf_site site,
                                 const jf_partial *partials, size_t count)
{
    const double place = jf_shape_place(shape, site.x, site.y);
    double counts = 0, pixels = 0, excess = 0;
    for (const jf_partial *own = partials; own < partials + count; own++) {
        counts += own->around, pixels += own->around_pixels;
        excess += (double)own->noise * own->around_pixels;
    }
    /* An empty background does not prove one of 0. */
    const double noise = (gain * JF_MAX(counts, gain) + excess) / pixels;
    return (jf_calibration){
        .responses = {1, response_at(&shape->responses[JF_BROAD], place, site),
                      response_at(&shape->responses[JF_MATCHED], place, site)},
        .misfit = clamp(jf_trend_at(shape->misfit, place), 1e-4, 1),
        .aperture = aperture_at(shape, site),
        .gain = gain,
        .noise = noise,
        .background = is_steady(partials, count, counts / pixels, noise) ? counts / pixels : NAN,
        .pooling = 1};
}

jf_estimates jf_estimates_of(const jf_partial *own, const jf_calibration *calibration,
                             double on_frame, double on_all)
{
    const float *powers = own->powers, *leak = own->leak;
    const double gain = calibration->gain,
                 guess = jf_square(least_guess_error) + 4 * calibration->misfit;
    const bool is_pooled = !isnan(calibration->background);
    const double above = is_pooled ? jf_background_of(own) - calibration->background : 0;
    const double pooled = own->around_pixels * (is_pooled ? calibration->pooling : 1);
    /* An error of the shape is the same on all of a reflection's frames. */
    const double scale = on_frame * on_all, to_whole = calibration->aperture / own->share;
    const double unseen = scale * (guess * jf_square(1 - own->share) / own->share +
                                   jf_square((calibration->aperture - 1) / 5));
    double factors[JF_FILTERS];
    jf_estimates all;
    for (int i = 0; i < JF_FILTERS; i++) {
        factors[i] = i == JF_FLAT
                         ? to_whole
                         : calibration->aperture / (calibration->responses[i] * powers[i + 2]);
        all.values[i] = factors[i] * (own->net[i] + powers[i] * above);
        for (int j = 0; j <= i; j++) {
            const double around = i == JF_FLAT ? own->around_pixels : pooled;
            const double of_others =
                calibration->noise * (powers[i + j] + powers[i] * powers[j] / around) +
                gain * JF_MAX(leak[i + j], 0) + guess * leak[i] * leak[j];
            const double of_own = gain * on_frame * to_whole * powers[2] * powers[i + j + 2] /
                                  (powers[i + 2] * powers[j + 2]);
            all.covariances[j][i] =
                factors[i] * factors[j] * of_others + of_own + unseen +
                scale * calibration->misfit * jf_sensitivity(i) * jf_sensitivity(j);
        }
    }
    return all;
}

static jf_measure mixture_with_next(const jf_estimates *all, int i)
{
    const double lead = all->covariances[i][i] - all->covariances[i][i + 1];
    const double apart = lead + all->covariances[i + 1][i + 1] - all->covariances[i][i + 1];
    const double weight = apart > 0 ? clamp(lead / apart, 0, 1) : 0;
    return (jf_measure){all->values[i] + weight * (all->values[i + 1] - all->values[i]),
                        all->covariances[i][i] - weight * (2 * lead - weight * apart)};
}

/* Two neighbours among the filters come close to the best weight for each pixel. */
static jf_measure mixture_of(const jf_estimates *all)
{
    const jf_measure strong = mixture_with_next(all, JF_FLAT),
                     weak = mixture_with_next(all, JF_BROAD);
    return weak.variance < strong.variance ? weak : strong;
}

jf_measure jf_wary_mixture(const jf_partial *own, const jf_calibration *calibration,
                           double on_frame, double on_all)
{
    const jf_estimates all = jf_estimates_of(own, calibration, on_frame, on_all);
    const jf_measure apart = jf_disagreement(&all, JF_MATCHED);
    const double sum = all.values[JF_FLAT], least = sum + JF_MIN(apart.value, 0),
                 gain = calibration->gain;
    /* The frame may hold more than was expected, and one photon is never beyond chance. */
    const double allowed = apart.variance + calibration->misfit * sum * sum +
                           gain * (gain + JF_MAX(least - on_frame, 0));
    if (jf_square(apart.value) < 30 * allowed)
        return mixture_of(&all);
    return (jf_measure){least, all.covariances[JF_FLAT][JF_FLAT] + jf_square(apart.value) / 4};
}

jf_measure jf_lone_mixture(const jf_partial *own, const jf_calibration *calibration)
{
    const jf_estimates weak = jf_estimates_of(own, calibration, 0, 0);
    const double counts = JF_MAX(JF_MAX(weak.values[JF_MATCHED], weak.values[JF_FLAT] / 2), 0);
    const jf_estimates both = jf_estimates_of(own, calibration, counts, counts);
    return mixture_of(&both);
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
