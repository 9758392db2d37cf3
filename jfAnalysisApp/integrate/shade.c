#include "integrate/shade.h"

enum { MOST_LOOKED_AT = 400, MOST_SAMPLES = 41, LEAST_SAMPLES = 5 };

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

/* The background falls outwards, so a band that is far darker than those beyond it lies behind the
 * beam stop. One with few reflections is taken to be like the next. */
jf_light jf_light_of(const jf_spot_shape *shape, const jf_site *sites, const float *backgrounds,
                     size_t count)
{
    samples overall = {0}, bands[JF_LIGHT_BANDS] = {{0}};
    for (size_t i = 0; i < count; i += count / MOST_LOOKED_AT + 1)
        if (!isnan(backgrounds[i]))
            insert(&bands[jf_band_of(shape, sites[i])], backgrounds[i]);
    for (size_t i = 0; i < count; i += count / MOST_SAMPLES + 1)
        if (!isnan(backgrounds[i]))
            insert(&overall, backgrounds[i]);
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
