/* Tells the reflections that lie in a shadow, from their background beside the others' on a frame.
 * Nothing reaches the detector there, which is not to say that nothing was diffracted. */
#ifndef JF_INTEGRATE_SHADE_H
#define JF_INTEGRATE_SHADE_H

#include "base/algebra.h"
#include "stages/integrate.h"

enum { JF_LIGHT_BANDS = 16 };

/* Of the background, by pixels outwards. Zeros where it is not known. */
typedef struct jf_bend {
    float slope, laplacian;
} jf_bend;

/* Median backgrounds, of the frame and by distance from the beam; and their course in finer bands.
 */
typedef struct jf_light {
    double overall, bands[JF_LIGHT_BANDS];
    jf_bend bends[JF_RING_BANDS];
} jf_light;

JF_BEGIN_C

/* The background of a site that is given up is NaN. */
jf_light jf_light_of(const jf_spot_shape *shape, const jf_site *sites, const float *backgrounds,
                     size_t count);

JF_END_C

JF_SHARED float jf_background_for_light(const jf_partial *own)
{
    return own->pixels ? (float)jf_background_of(own) : NAN;
}

JF_SHARED int jf_band_of(const jf_spot_shape *shape, jf_site site)
{
    return jf_band_at(jf_shape_place(shape, site.x, site.y), JF_LIGHT_BANDS);
}

JF_SHARED bool jf_is_darker(const jf_partial *partial, double gain, double usual, double share)
{
    const double telling_counts = 12; /* that it must be short of, to be known for dark */
    const double own = jf_background_of(partial), noise = gain * JF_MAX(usual, 0) + partial->noise;
    return own < share * usual &&
           jf_square(usual - own) * partial->around_pixels > telling_counts * noise;
}

/* A thin arm may cover only the peak. */
JF_SHARED bool jf_has_dark_peak(const jf_partial *partial, double gain)
{
    const double own = jf_background_of(partial), net = partial->net[JF_FLAT],
                 pixels = partial->pixels;
    const double variance =
        (gain * JF_MAX(own, 0) + partial->noise) * pixels * (1 + pixels / partial->around_pixels);
    return net < -0.3 * own * pixels &&
           net * net > 25 * variance + jf_square(partial->leak[JF_FLAT]);
}

/* The background of a site within an arm may reach out of it on both sides. */
JF_SHARED bool jf_is_in_arm(const jf_partial *partial, double gain, double usual)
{
    const double peak = jf_background_of(partial) + partial->net[JF_FLAT] / (double)partial->pixels;
    return peak < 0.2 * usual && jf_is_darker(partial, gain, usual, 0.5);
}

/* An edge that crosses the background makes it uneven. So does a ring of ice, but that
 * lies above the frame's usual level. The beam stop's own edge darkens a whole band. */
JF_SHARED bool jf_is_shaded(const jf_light *light, const jf_integrate_plan *plan, jf_site site,
                            const jf_partial *partial)
{
    if (!partial->pixels || partial->flags & JF_PARTIAL_HEMMED || plan->radii.radius > 0)
        return false;
    const int band = jf_band_of(&plan->shape, site);
    const double usual = light->bands[band],
                 beyond = light->bands[JF_MIN(band + 1, JF_LIGHT_BANDS - 1)];
    return jf_is_darker(partial, plan->gain, usual, 0.2) ||
           jf_is_in_arm(partial, plan->gain, JF_MIN(usual, 1.25 * light->overall)) ||
           jf_has_dark_peak(partial, plan->gain) ||
           (partial->noise > 0.35 * jf_square(jf_background_of(partial)) &&
            jf_is_darker(partial, plan->gain, JF_MIN(JF_MAX(usual, beyond), 1.25 * light->overall),
                         0.8));
}

#endif
