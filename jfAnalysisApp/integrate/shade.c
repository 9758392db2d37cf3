#include "integrate/shade.h"

#include "base/algebra.h"

enum { MOST_LOOKED_AT = 400, MOST_SAMPLES = 41, LEAST_SAMPLES = 5 };
/* The counts that a background must be short of, to be known for dark. */
static const double telling_counts = 12;

/* In rising order. */
typedef struct samples {
    int count;
    double values[MOST_SAMPLES];
} samples;

static void insert(samples *all, double value)
{
    if (all->count == MOST_SAMPLES)
        return;
    int place = all->count++;
    for (; place > 0 && all->values[place - 1] > value; place--)
        all->values[place] = all->values[place - 1];
    all->values[place] = value;
}

static double median_of(const samples *all)
{
    return all->count >= LEAST_SAMPLES ? all->values[all->count / 2] : 0;
}

static int band_of(const jf_spot_shape *shape, jf_site site)
{
    const int band = (int)(JF_LIGHT_BANDS * sqrt(jf_shape_place(shape, site.x, site.y)));
    return JF_MIN(band, JF_LIGHT_BANDS - 1);
}

/* The background falls outwards, so a band that is far darker than those beyond it lies behind the
 * beam stop. One with few reflections is taken to be like the next. */
jf_light jf_light_of(const jf_spot_shape *shape, const jf_site *sites, const jf_partial *partials,
                     size_t count)
{
    samples overall = {0}, bands[JF_LIGHT_BANDS] = {{0}};
    for (size_t i = 0; i < count; i += count / MOST_LOOKED_AT + 1)
        if (partials[i].pixels)
            insert(&bands[band_of(shape, sites[i])], jf_background_of(&partials[i]));
    for (size_t i = 0; i < count; i += count / MOST_SAMPLES + 1)
        if (partials[i].pixels)
            insert(&overall, jf_background_of(&partials[i]));
    jf_light light = {.overall = median_of(&overall)};
    double least = 0, beyond = 0;
    for (int band = JF_LIGHT_BANDS - 1; band >= 0; band--) {
        const double median = median_of(&bands[band]);
        light.bands[band] = beyond =
            bands[band].count < LEAST_SAMPLES ? beyond : fmax(median, least);
        least = fmax(least, fmin(median, light.overall) / 2);
    }
    return light;
}

static bool is_darker(const jf_partial *partial, double gain, double usual, double share)
{
    const double own = jf_background_of(partial), noise = gain * JF_MAX(usual, 0) + partial->noise;
    return own < share * usual &&
           jf_square(usual - own) * partial->around_pixels > telling_counts * noise;
}

/* A thin arm may cover only the peak. */
static bool has_dark_peak(const jf_partial *partial, double gain)
{
    const double own = jf_background_of(partial), net = partial->net[JF_FLAT],
                 pixels = partial->pixels;
    const double variance =
        (gain * JF_MAX(own, 0) + partial->noise) * pixels * (1 + pixels / partial->around_pixels);
    return net < -0.3 * own * pixels &&
           net * net > 25 * variance + jf_square(partial->leak[JF_FLAT]);
}

/* An edge that crosses the background makes it uneven. So does a ring of ice, but that
 * lies above the frame's usual level. The beam stop's own edge darkens a whole band. */
bool jf_is_shaded(const jf_light *light, const jf_integrate_plan *plan, jf_site site,
                  const jf_partial *partial)
{
    if (!partial->pixels || partial->flags & JF_PARTIAL_HEMMED || plan->radii.radius > 0)
        return false;
    const int band = band_of(&plan->shape, site);
    const double usual = light->bands[band],
                 beyond = light->bands[JF_MIN(band + 1, JF_LIGHT_BANDS - 1)];
    return is_darker(partial, plan->gain, usual, 0.2) || has_dark_peak(partial, plan->gain) ||
           (partial->noise > 0.35 * jf_square(jf_background_of(partial)) &&
            is_darker(partial, plan->gain, JF_MIN(JF_MAX(usual, beyond), 1.25 * light->overall),
                      0.8));
}
