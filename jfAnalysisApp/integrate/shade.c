#include "integrate/shade.h"

#include "integrate/regression.h"

enum { MOST_LOOKED_AT = 400, MOST_SAMPLES = 41, LEAST_SAMPLES = 5 };
enum { BANDS_BESIDE = 2, LEAST_FOR_A_BEND = 8, PIXELS_A_BACKGROUND = 300 };
static const float most_roughness = 1e-3F; /* a bend alone gives less */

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

/* Sums over the sites of a band. The radius is in bands. */
typedef struct band_sums {
    double count, radius, background;
} band_sums;

/* From a parabola through this band and those beside it. A sharp ring among them is no parabola,
 * and each shoebox measures that for itself. */
static jf_bend bend_in(const band_sums *bands, const jf_spot_shape *shape, int middle)
{
    const double radius = middle + 0.5;
    const int first = JF_MAX(middle - BANDS_BESIDE, 0),
              last = JF_MIN(middle + BANDS_BESIDE, JF_RING_BANDS - 1);
    double count = 0, sum = 0;
    for (int band = first; band <= last; band++) {
        if (shape->roughness[band] > most_roughness)
            return (jf_bend){0, 0};
        count += bands[band].count, sum += bands[band].background;
    }
    if (count < LEAST_FOR_A_BEND)
        return (jf_bend){0, 0};
    const double level = sum / count;
    jf_regression fit = {0};
    for (const band_sums *own = bands + first; own <= bands + last; own++)
        if (own->count > 0) {
            const double x = own->radius / own->count - radius;
            jf_regression_add(&fit, 3, (const double[]){1, x, x * x}, own->background / own->count,
                              own->count * PIXELS_A_BACKGROUND / level);
        }
    double terms[3] = {level, 0, 0};
    jf_regression_solve(&fit, 3, (const double[]){level, level / 4, level / 20}, terms);
    const double to_bands = JF_RING_BANDS / shape->unit;
    return (jf_bend){(float)(terms[1] * to_bands),
                     (float)((2 * terms[2] + terms[1] / radius) * jf_square(to_bands))};
}

/* Once the light has its medians, which tell the sites that are in a shadow or on a ring. */
static void find_bends(jf_light *light, const jf_spot_shape *shape, const jf_site *sites,
                       const float *backgrounds, size_t count)
{
    band_sums bands[JF_RING_BANDS] = {{0}};
    for (size_t i = 0; i < count; i += count / MOST_LOOKED_AT + 1) {
        const double place = jf_shape_place(shape, sites[i].x, sites[i].y);
        const double usual = light->bands[jf_band_at(place, JF_LIGHT_BANDS)];
        band_sums *own = &bands[jf_band_at(place, JF_RING_BANDS)];
        if (backgrounds[i] > usual / 2 && backgrounds[i] < 2 * usual)
            own->count++, own->radius += JF_RING_BANDS * sqrt(place),
                own->background += backgrounds[i];
    }
    for (int band = 0; band < JF_RING_BANDS; band++)
        light->bends[band] = bend_in(bands, shape, band);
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
    find_bends(&light, shape, sites, backgrounds, count);
    return light;
}
