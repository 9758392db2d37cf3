#include "integrate/estimate.h"

#include "base/algebra.h"

/* The relative error of the Gaussian where it stands in for counts that are not seen, if it fits as
 * well as any can. */
static const double least_guess_error = 0.03;

static double clamp(double value, double least, double most)
{
    return JF_MIN(JF_MAX(value, least), most);
}

static double aperture_at(const jf_spot_shape *shape, double place)
{
    return 1 + clamp(jf_trend_at(shape->tails, place), 0, 0.04);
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
    return (jf_calibration){.response = clamp(jf_trend_at(shape->response, place), 0.4, 1.6),
                            .misfit = clamp(jf_trend_at(shape->misfit, place), 1e-4, 1),
                            .aperture = aperture_at(shape, place),
                            .gain = gain,
                            .noise = (gain * JF_MAX(counts, gain) + excess) / pixels};
}

jf_estimates jf_estimates_of(const jf_partial *own, const jf_calibration *calibration,
                             double on_frame, double on_all)
{
    const double noise = calibration->noise, gain = calibration->gain;
    const double pixels = own->pixels, around = own->around_pixels, q = own->q;
    const double to_sum = calibration->aperture / own->share;
    const double to_filter = calibration->aperture / (calibration->response * own->qq);
    const double guess = jf_square(least_guess_error) + 4 * calibration->misfit;
    /* An error of the shape is the same on all of a reflection's frames. */
    const double scale = on_frame * on_all;
    const double unseen = guess * jf_square(1 - own->share) / own->share * scale;
    const double of_sum = noise * pixels * (1 + pixels / around) + gain * JF_MAX(own->leak, 0) +
                          guess * jf_square(own->leak);
    const double of_filter = noise * (own->qq + q * q / around) + gain * JF_MAX(own->leak_qq, 0) +
                             guess * jf_square(own->leak_q);
    const double of_both = noise * q * (1 + pixels / around) + gain * JF_MAX(own->leak_q, 0) +
                           guess * own->leak * own->leak_q;
    const double counting = gain * on_frame;
    return (jf_estimates){
        {jf_net_counts(own) * to_sum, (of_sum * to_sum + counting) * to_sum + unseen},
        {own->filtered * to_filter,
         (of_filter * to_filter + counting * own->qqq / own->qq) * to_filter +
             calibration->misfit * scale + unseen},
        (of_both * to_filter + counting) * to_sum + unseen};
}

jf_measure jf_mixture_of(const jf_estimates *estimates)
{
    const jf_measure sum = estimates->summed, filter = estimates->filtered;
    const double lead = sum.variance - estimates->covariance;
    const double apart = lead + filter.variance - estimates->covariance;
    const double weight = apart > 0 ? clamp(lead / apart, 0, 1) : 0;
    return (jf_measure){sum.value + weight * (filter.value - sum.value),
                        sum.variance - weight * (2 * lead - weight * apart)};
}

jf_measure jf_lone_mixture(const jf_partial *own, const jf_calibration *calibration)
{
    const jf_estimates weak = jf_estimates_of(own, calibration, 0, 0);
    const double counts = JF_MAX(JF_MAX(weak.filtered.value, weak.summed.value / 2), 0);
    const jf_estimates both = jf_estimates_of(own, calibration, counts, counts);
    return jf_mixture_of(&both);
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
    const double scale =
        has_radii
            ? 1
            : aperture_at(&plan->shape, jf_shape_place(&plan->shape, site.x, site.y)) / own->share;
    *sum = (jf_measure){scale * jf_net_counts(own), scale * scale * variance};
    return true;
}
