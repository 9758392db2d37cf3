/* What holds for a reflection on all its frames: what the learnt shape says of its place, and its
 * background. */
#ifndef JF_INTEGRATE_CALIBRATION_H
#define JF_INTEGRATE_CALIBRATION_H

#include "base/algebra.h"
#include "stages/integrate.h"

typedef struct jf_uncertain {
    double value, variance;
} jf_uncertain;

typedef struct jf_calibration {
    double scales[JF_FILTERS]; /* the aperture over each filter's response */
    double misfit, wander;     /* as in jf_spot_shape */
    jf_covariance spread;      /* of the spot */
    double aperture;           /* all its counts, for one in the peak */
    double gain;
    double noise;                    /* the variance of a pixel of the background */
    double background;               /* its mean over the frames, or NaN if it changes */
    double pooling;                  /* how much better that mean serves a filter */
    jf_uncertain ridges[JF_FILTERS]; /* the background under a filter, less that around; or zeros */
    bool is_on_ring;                 /* as its own pixels show */
} jf_calibration;

JF_SHARED jf_uncertain jf_uncertain_of(double value, double variance)
{
    const jf_uncertain made = {value, variance};
    return made;
}

JF_SHARED double jf_within(double value, double least, double most)
{
    return JF_MIN(JF_MAX(value, least), most);
}

/* How much a filter feels an error of the spot's width, where the matched one feels 1. */
JF_SHARED double jf_sensitivity(int filter)
{
    return 2.0 * filter / (2 + filter);
}

/* Tails that are not the Gaussian's own are a halo's. That goes on beyond the rim, and lifts the
 * background under both the rim and the peak. */
JF_SHARED double jf_aperture_at(const jf_spot_shape *shape, jf_site site, jf_covariance spread)
{
    const double tails = jf_tails_at(shape, site.x, site.y), reach = jf_reach_for(shape, spread);
    const float squared = (float)(reach * reach), past_peak = jf_halo(squared);
    const double past_rim = jf_halo(2.25F * squared), lift = past_rim / 4;
    const double unseen = (past_rim + 2.25 * lift) / (past_peak - past_rim - 1.25 * lift + 1e-3);
    return 1 + tails + JF_MIN(unseen, 1.5) * JF_MAX(tails - jf_core_of(past_peak), 0);
}

/* A still's spot leaves its prediction in proportion to its distances from the sphere and from the
 * beam. The root stands for the logarithm of the partiality, whose bits a GPU would not match. */
JF_SHARED double jf_off_sphere(double place, jf_site site)
{
    return place * (1 - sqrtf(sqrtf(site.partiality)));
}

JF_SHARED double jf_response_at(const jf_response *own, double place, jf_site site)
{
    return 1 +
           jf_within(jf_trend_at(own->trend, place) + own->off_sphere * jf_off_sphere(place, site),
                     -0.6, 0.6);
}

JF_SHARED bool jf_is_level(const jf_partial *partials, size_t count, double mean, double noise)
{
    double squares = 0, frames = 0;
    for (const jf_partial *own = partials; own < partials + count; own++)
        if (own->around_pixels)
            squares += jf_square(jf_background_of(own) - mean) * own->around_pixels, frames++;
    return squares <= noise * (frames + 3 * sqrt(2 * frames));
}

/* The mean that it is measured from has the variance `of_mean`, and shares its pixels. */
JF_SHARED jf_uncertain jf_mean_ridge(const jf_partial *partials, size_t count, int which,
                                     double noise, double of_mean)
{
    double sum = 0, pixels = 1e-9;
    for (const jf_partial *own = partials; own < partials + count; own++) {
        const jf_ridge ridge = own->ridges[which];
        sum += (double)ridge.height * ridge.pixels, pixels += ridge.pixels;
    }
    return jf_uncertain_of(sum / pixels, JF_MAX(noise / pixels - of_mean, noise / pixels / 4));
}

/* A few photons are no ring. */
JF_SHARED bool jf_is_ring(jf_uncertain ridge, double noise)
{
    return jf_square(ridge.value) > 12 * ridge.variance &&
           fabs(ridge.value) * noise > 14 * ridge.variance;
}

/* `of_mean` is the variance of the background's mean. A ring that passes beside the peak shows less
 * than one under it, so heeding only the clear ones would bias a whole shell low. */
JF_SHARED void jf_find_ridges(jf_calibration *own, const jf_partial *partials, size_t count,
                              double of_mean, double roughness)
{
    const jf_uncertain flat = jf_mean_ridge(partials, count, 0, own->noise, of_mean);
    const jf_uncertain matched = jf_mean_ridge(partials, count, 1, own->noise, of_mean);
    const double usual = roughness * jf_square(own->noise);
    own->is_on_ring = jf_is_ring(flat, own->noise) || jf_is_ring(matched, own->noise);
    const double belief = own->is_on_ring ? 1 : usual / (usual + matched.variance);
    for (int i = 0; i < JF_FILTERS; i++) {
        const double share = jf_sensitivity(i);
        const double height = belief * (flat.value + share * (matched.value - flat.value));
        const double variance = flat.variance + share * (matched.variance - flat.variance);
        own->ridges[i] =
            jf_uncertain_of(height, belief * variance * (double)count + jf_square(0.15 * height));
    }
}

JF_SHARED void jf_find_background(jf_calibration *own, const jf_partial *partials, size_t count,
                                  double roughness)
{
    double counts = 0, pixels = 0, excess = 0;
    for (const jf_partial *one = partials; one < partials + count; one++) {
        counts += one->around, pixels += one->around_pixels;
        excess += (double)one->noise * one->around_pixels;
    }
    /* An empty background does not prove one of 0. */
    own->noise = (own->gain * JF_MAX(counts, own->gain) + excess) / pixels;
    own->background =
        jf_is_level(partials, count, counts / pixels, own->noise) ? counts / pixels : NAN;
    own->pooling = 1;
    jf_find_ridges(own, partials, count, own->noise / pixels, roughness);
}

/* From its partials, which may not all be given up. */
JF_SHARED void jf_calibrate(jf_calibration *own, const jf_integrate_plan *plan, jf_site site,
                            const jf_partial *partials, size_t count)
{
    const jf_spot_shape *shape = &plan->shape;
    const double place = jf_shape_place(shape, site.x, site.y);
    own->spread = jf_covariance_at(shape, site.x, site.y);
    own->scales[JF_FLAT] = own->aperture = jf_aperture_at(shape, site, own->spread);
    for (int filter = JF_BROAD; filter < JF_FILTERS; filter++)
        own->scales[filter] =
            own->aperture / jf_response_at(&shape->responses[filter], place, site);
    own->misfit = jf_within(jf_trend_at(shape->misfit, place), 1e-4, 1);
    own->wander = jf_within(jf_trend_at(shape->wander, place), 1e-3, 1);
    own->gain = plan->gain;
    jf_find_background(own, partials, count, shape->roughness[jf_band_at(place, JF_RING_BANDS)]);
}

#endif
