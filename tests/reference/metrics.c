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
    double sum, count;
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
    clipped kept = {0, 0};
    for (count = plain_clip(values, count, gain); count > 0; count--)
        kept.sum += values[count - 1], kept.count++;
    free(values);
    return kept;
}

double plain_background_level(const plain_image *image, const jf_samples *samples, double gain)
{
    clipped all = {0, 0};
    for (int sample = 0; sample < 256; sample++) {
        const clipped own = clip_sample(image, samples, sample, gain);
        all.sum += own.sum, all.count += own.count;
    }
    return all.count > 0 ? all.sum / all.count : 0;
}

/* For each arc, the samples of the inner shoulder, the band and the outer shoulder. */
typedef int arc_samples[16][3];

static double ring_score(const plain_image *image, const jf_samples *samples, arc_samples chosen,
                         double gain)
{
    double excesses[16], mean = 0, shoulders = 0, poisson = 0, fewest = INFINITY, variance = 0;
    int arcs = 0;
    for (int arc = 0; arc < 16; arc++) {
        const clipped in = clip_sample(image, samples, chosen[arc][0], gain),
                      band = clip_sample(image, samples, chosen[arc][1], gain),
                      out = clip_sample(image, samples, chosen[arc][2], gain);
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

/* The band's sample follows the inner one's, and the outer one's is `span` on. */
static double fixed_score(const plain_image *image, const jf_samples *samples, int inner, int span,
                          double gain)
{
    arc_samples chosen;
    for (int arc = 0; arc < 16; arc++)
        for (int i = 0; i < 3; i++)
            chosen[arc][i] = inner + 3 * arc + (i == 2 ? span : i);
    return ring_score(image, samples, chosen, gain);
}

static double wandering_score(const plain_image *image, const jf_samples *samples, double gain)
{
    static const int zones[] = {256, 257, 258, 305, 306, 353, 354};
    double peaks[16][5];
    arc_samples chosen;
    for (int arc = 0; arc < 16; arc++)
        for (int first = 0; first < 5; first++) {
            double means[3];
            for (int i = 0; i < 3; i++) {
                const clipped own = clip_sample(image, samples, zones[first + i] + 3 * arc, gain);
                means[i] = own.sum / fmax(own.count, 1);
            }
            peaks[arc][first] = 2 * means[1] - means[0] - means[2];
        }
    for (int arc = 0; arc < 16; arc++) {
        const double *before = peaks[(arc + 15) % 16], *after = peaks[(arc + 1) % 16];
        int best = 0;
        for (int first = 1; first < 5; first++)
            best = before[first] + after[first] > before[best] + after[best] ? first : best;
        for (int i = 0; i < 3; i++)
            chosen[arc][i] = zones[best + i] + 3 * arc;
    }
    return ring_score(image, samples, chosen, gain);
}

double plain_ice_score(const plain_image *image, const jf_samples *samples, double gain)
{
    double score =
        fmax(fixed_score(image, samples, 256 + 1, 48, gain), wandering_score(image, samples, gain));
    for (int ring = 0; ring < 9; ring++)
        score = fmax(score, fixed_score(image, samples, 256 + 48 * ring, 2, gain));
    return score;
}

static int by_falling(const void *first, const void *second)
{
    const double a = *(const double *)first, b = *(const double *)second;
    return (a < b) - (a > b);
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
