/* The azimuthal profile, the background level, the ice score and the resolution estimate. */
#include <stdlib.h>

#include "reference/reference.h"

static double correction(const jf_config *config, double x, double y)
{
    const jf_geometry *geometry = &config->model.geometry;
    const jf_vec3 position = jf_position(geometry, x, y),
                  normal = jf_cross(geometry->fast, geometry->slow);
    const double length = jf_length(position), f = config->predict.polarisation;
    const double cos_alpha = fabs(jf_dot(position, normal)) / length;
    const double cos_2theta = jf_dot(position, geometry->beam) / length;
    const double polarised =
        (1 - 2 * f) * (1 - pow(jf_dot(position, config->predict.polarisation_normal) / length, 2)) +
        f * (1 + pow(cos_2theta, 2));
    return (config->profile.solid_angle ? pow(cos_alpha, 3) : 1) *
           (config->profile.polarisation ? polarised : 1);
}

double *plain_profile(const plain_image *image, const jf_config *config, double most_q)
{
    const jf_profile_settings *settings = &config->profile;
    const size_t bins = (size_t)settings->bins;
    double *values = plain_allocate(bins, sizeof(double)),
           *weights = plain_allocate(bins, sizeof(double));
    for (size_t i = 0; i < image->count; i++) {
        const size_t row = i / (size_t)image->width, column = i % (size_t)image->width;
        const double x = image->window.x + (double)column + 0.5,
                     y = image->window.y + (double)row + 0.5;
        const double q = 2 * JF_PI / plain_d(&config->model.geometry, x, y);
        if (!plain_is_valid(image->values[i]) || q < settings->q_min || q >= most_q)
            continue;
        const size_t bin =
            (size_t)((q - settings->q_min) / (most_q - settings->q_min) * (double)bins);
        values[bin] += image->values[i];
        weights[bin] += correction(config, x, y);
    }
    for (size_t bin = 0; bin < bins; bin++)
        values[bin] = weights[bin] > 0 ? values[bin] / weights[bin] : NAN;
    free(weights);
    return values;
}

typedef struct clipped {
    double sum, count, squares;
} clipped;

static clipped clip_sample(const plain_image *image, const jf_samples *samples, int sample,
                           double gain)
{
    int32_t *values =
        plain_allocate(samples->start[sample + 1] - samples->start[sample], sizeof *values);
    size_t count = 0;
    for (uint32_t i = samples->start[sample]; i < samples->start[sample + 1]; i++) {
        values[count] = image->values[samples->pixels[i] / 65536 * (uint32_t)image->width +
                                      samples->pixels[i] % 65536];
        count += plain_is_valid(values[count]);
    }
    clipped kept = {0};
    for (count = plain_clip(values, count, gain); count > 0; count--)
        kept.sum += values[count - 1], kept.count++, kept.squares += pow(values[count - 1], 2);
    free(values);
    return kept;
}

double plain_background_level(const plain_image *image, const jf_samples *samples, double gain)
{
    clipped all = {0};
    for (int sample = 0; sample < 256; sample++) {
        const clipped own = clip_sample(image, samples, sample, gain);
        all.sum += own.sum, all.count += own.count;
    }
    return all.count > 0 ? all.sum / all.count : 0;
}

/* `zones` has each arc's inner shoulder, band and outer shoulder. */
static double ring_score(clipped zones[16][3], double gain)
{
    double excesses[16], mean = 0, shoulders = 0, poisson = 0, fewest = INFINITY, variance = 0;
    int arcs = 0;
    for (int arc = 0; arc < 16; arc++) {
        const clipped in = zones[arc][0], band = zones[arc][1], out = zones[arc][2];
        if (in.count < 8 || band.count < 8 || out.count < 8)
            continue;
        const double beside = in.sum / in.count / 2 + out.sum / out.count / 2;
        mean += excesses[arcs++] = band.sum / band.count - beside;
        shoulders += beside;
        poisson += band.sum / pow(band.count, 2) + in.sum / pow(2 * in.count, 2) +
                   out.sum / pow(2 * out.count, 2);
        fewest = fmin(fewest, band.count);
    }
    if (arcs < 4)
        return 0;
    mean /= arcs;
    for (int arc = 0; arc < arcs; arc++)
        variance += pow(excesses[arc] - mean, 2) / (arcs - 1);
    const double error = sqrt(fmax(variance / arcs, gain * poisson / arcs / arcs));
    return 1 + fmax(mean - 3 * error, 0) * arcs / (fmax(shoulders, 0) + gain / fewest);
}

static int by_falling(const void *first, const void *second)
{
    const double a = *(const double *)first, b = *(const double *)second;
    return (a < b) - (a > b);
}

/* In single precision, so that ties fall as the product's do. */
static float mean_or_nan(clipped zone)
{
    return zone.count < 8 ? NAN : (float)zone.sum / (float)zone.count;
}

static float peak_at(const clipped *band)
{
    return 2 * mean_or_nan(band[0]) - mean_or_nan(band[-1]) - mean_or_nan(band[1]);
}

static double wandering_score(clipped strips[16][11], bool are_paired, double gain)
{
    clipped chosen[16][3] = {0};
    for (int own = 0; own < 16; own++) {
        const clipped *before = strips[(own + 15) % 16], *after = strips[(own + 1) % 16];
        float highest = -INFINITY;
        if (are_paired)
            before = after = own % 2 ? before : after;
        for (int band = 1; band < 10; band++) {
            const float peak = peak_at(before + band) + peak_at(after + band);
            for (int i = 0; peak > highest && i < 3; i++)
                chosen[own][i] = strips[own][band - 1 + i];
            highest = fmaxf(highest, peak);
        }
    }
    return ring_score(chosen, gain);
}

static double variance_of(clipped zone)
{
    return zone.count > 0 ? (zone.squares * zone.count - pow(zone.sum, 2)) / pow(zone.count, 2) : 0;
}

static void leave_out_spots(clipped spokes[16][11], double gain)
{
    double highest[16] = {0};
    int uneven = 0;
    for (int spoke = 0; spoke < 16; spoke++) {
        for (int zone = 0; zone < 11; zone++)
            highest[spoke] = fmax(highest[spoke], variance_of(spokes[spoke][zone]));
        uneven += highest[spoke] > 0;
    }
    qsort(highest, 16, sizeof *highest, by_falling);
    for (int spoke = 0; spoke < 16; spoke++)
        for (int zone = 0; zone < 11; zone++)
            if (variance_of(spokes[spoke][zone]) > 2 * highest[(uneven - 1) / 2] + 3 * gain * gain)
                spokes[spoke][zone].count = 0;
}

double plain_ice_score(const plain_image *image, const jf_samples *samples, double gain)
{
    static const int inner_zones[] = {256, 257, 258, 305, 306, 353, 354};
    clipped arcs[16][11] = {0}, spokes[16][11], zones[16][3];
    for (int strip = 0; strip < 16; strip++)
        for (int zone = 0; zone < 11; zone++) {
            spokes[strip][zone] = clip_sample(image, samples, 688 + 11 * strip + zone, gain);
            if (zone < 7)
                arcs[strip][zone] =
                    clip_sample(image, samples, inner_zones[zone] + 3 * strip, gain);
        }
    leave_out_spots(spokes, gain);
    double score = fmax(wandering_score(arcs, false, gain), wandering_score(spokes, true, gain));
    for (int ring = 0; ring < 9; ring++) {
        for (int i = 0; i < 48; i++)
            zones[i / 3][i % 3] = clip_sample(image, samples, 256 + 48 * ring + i, gain);
        score = fmax(score, ring_score(zones, gain));
    }
    return score;
}

double plain_resolution(const jf_spot *spots, size_t count)
{
    double *d = plain_allocate(count, sizeof *d);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!(spots[i].flags & JF_SPOT_ON_ICE))
            d[kept++] = spots[i].d;
    qsort(d, kept, sizeof *d, by_falling);
    const double found = kept < 10 ? 0 : d[kept * 19 / 20];
    free(d);
    return found;
}
