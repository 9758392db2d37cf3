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

static bool is_even(clipped zone, double gain)
{
    const double mean = zone.sum / zone.count;
    return zone.count >= 8 &&
           variance_of(zone) <= 1.5 * gain * (mean + 2 * gain / zone.count) + mean * mean;
}

/* Takes the best straight line off the zones that are not NaN. */
static void level(double values[11])
{
    double zones = 0, middle = 0, mean = 0, along = 0, spread = 0;
    for (int zone = 0; zone < 11; zone++)
        if (!isnan(values[zone]))
            zones++, middle += zone, mean += values[zone];
    middle /= zones, mean /= zones;
    for (int zone = 0; zone < 11; zone++)
        if (!isnan(values[zone]))
            along += (zone - middle) * values[zone], spread += pow(zone - middle, 2);
    for (int zone = 0; zone < 11; zone++)
        values[zone] -= mean + along / spread * (zone - middle);
}

/* Returns the number of zones that count; the others are NaN. */
static int excess_of_spoke(const clipped *spoke, double gain, double excess[11])
{
    int zones = 0;
    for (int zone = 0; zone < 11; zone++)
        zones += is_even(spoke[zone], gain);
    for (int zone = 0; zone < 11; zone++)
        excess[zone] = zones >= 5 && is_even(spoke[zone], gain)
                           ? sqrt((4 * fmax(spoke[zone].sum, 0) / gain + 1.5) / spoke[zone].count)
                           : NAN;
    level(excess);
    for (int zone = 0; zone < 11; zone++)
        if (!isnan(excess[zone]))
            excess[zone] = fmin(fmax(excess[zone] * sqrt(spoke[zone].count), -3), 3);
    level(excess);
    return zones >= 5 ? zones : 0;
}

static void straighten(double excess[16][11])
{
    double along = 0, power = 0;
    for (int i = 0; i < 16 * 11; i++)
        if (!isnan(excess[i / 11][i % 11])) {
            along += excess[i / 11][i % 11] * (pow(i % 11 - 5, 2) - 10);
            power += pow(pow(i % 11 - 5, 2) - 10, 2);
        }
    for (int i = 0; i < 16 * 11; i++)
        excess[i / 11][i % 11] -= along / power * (pow(i % 11 - 5, 2) - 10);
}

/* Of two spokes, in 128ths. */
static int odds_of_rings(double excess[2][11], int steps, double noise)
{
    static const double d[] = {3.895, 3.669, 3.441}, heights[] = {1, 0.7, 0.7};
    double signal = 0, sum = 0, moment = 0, power = 0;
    for (int ring = 0; ring < 3; ring++)
        for (int i = 0; i < 22; i++) {
            const int zone = i % 11;
            const double place = (pow(1 / d[ring] + 0.0035 * steps, 2) - 0.052) / 0.004;
            const double height =
                heights[ring] * fmin(fmax(1.5 - 2 * fabs(place - zone - 0.5), 0), 1);
            if (isnan(excess[i / 11][zone]))
                continue;
            signal += height * excess[i / 11][zone], power += height * height;
            sum += height, moment += height * (zone - 5);
        }
    power -= sum * sum / 22 + moment * moment / 220;
    return (int)(128 * (1.4 * signal / noise - 0.98 * power));
}

static int best_odds(double excess[16][11], double noise)
{
    int odds[8][43], best = 0;
    for (int i = 0; i < 8 * 43; i++)
        odds[i / 43][i % 43] = odds_of_rings(excess + 2 * (ptrdiff_t)(i / 43), i % 43 - 21, noise);
    for (int swell = -4; swell <= 4; swell++)
        for (int x = -12; x <= 12; x++)
            for (int y = -12; y < 12; y++) {
                const int moves[] = {x, (int)floor((x + y) * 17 / 24.0 + 0.5), y,
                                     (int)floor((y - x) * 17 / 24.0 + 0.5)};
                int sum = 0;
                for (int pair = 0; pair < 8; pair++)
                    sum += odds[pair][21 + swell + (pair < 4 ? moves[pair] : -moves[pair - 4])];
                best = JF_MAX(best, sum);
            }
    return best;
}

static double moved_rings_score(clipped spokes[16][11], double gain, double *found)
{
    double excess[16][11], photons = 0, zones = 0, freedom = 0, squares = 0;
    for (int spoke = 0; spoke < 16; spoke++) {
        freedom += fmax(excess_of_spoke(spokes[spoke], gain, excess[spoke]) - 2, 0);
        for (int zone = 0; zone < 11; zone++)
            if (!isnan(excess[spoke][zone])) {
                zones++, photons += fmax(spokes[spoke][zone].sum, 0) / gain;
                squares += pow(excess[spoke][zone], 2);
            }
    }
    if (photons == 0)
        return 0;
    straighten(excess);
    const double noise = sqrt(fmax(squares / freedom, 1 + 0.0009 * photons / zones));
    const double sigmas = sqrt(best_odds(excess, noise) / 64.0);
    *found = fmin(sigmas, 4.8);
    return sigmas > 4.8 ? 1 + (sigmas - 3) * noise / sqrt(photons / 11) : 1;
}

/* Rows of least squares: two terms and a value. */
typedef struct slope_rows {
    int count, circles;
    double of[7 * 16][3];
} slope_rows;

static void add_circle(slope_rows *rows, const plain_image *image, const jf_samples *samples,
                       int first, int step, double gain)
{
    double zones[16][4], means[3] = {0}, pixels = 0;
    int count = 0;
    for (int sample = first; sample < first + 16 * step; sample += step) {
        const clipped zone = clip_sample(image, samples, sample, gain);
        if (!is_even(zone, gain))
            continue;
        double *own = zones[count++];
        own[0] = samples->directions[sample].x, own[1] = samples->directions[sample].y;
        own[2] = sqrt((4 * fmax(zone.sum, 0) / gain + 1.5) / zone.count);
        pixels += own[3] = zone.count;
    }
    if (count < 5)
        return;
    for (int i = 0; i < 3 * count; i++)
        means[i % 3] += zones[i / 3][i % 3] * zones[i / 3][3] / pixels;
    for (int i = 0; i < count; i++, rows->count++)
        for (int term = 0; term < 3; term++)
            rows->of[rows->count][term] =
                (zones[i][term] - means[term]) * sqrt(zones[i][3]) * (term < 2 ? means[2] / 2 : 1);
    rows->circles++;
}

/* Adds the slope's variances and covariance to `errors`. */
static void fit_slope(const slope_rows *rows, double slope[2], double errors[3])
{
    double s[3][3] = {0}, misses = 0;
    for (int row = 0; row < rows->count; row++)
        for (int i = 0; i < 9; i++)
            s[i / 3][i % 3] += rows->of[row][i / 3] * rows->of[row][i % 3];
    const double determinant = s[0][0] * s[1][1] - s[0][1] * s[0][1];
    slope[0] = (s[1][1] * s[0][2] - s[0][1] * s[1][2]) / determinant;
    slope[1] = (s[0][0] * s[1][2] - s[0][1] * s[0][2]) / determinant;
    for (int i = 0; i < rows->count; i++)
        misses += pow(rows->of[i][2] - slope[0] * rows->of[i][0] - slope[1] * rows->of[i][1], 2);
    const double scale = fmax(misses / (rows->count - rows->circles - 2), 1) / determinant;
    errors[0] += scale * s[1][1], errors[1] += scale * s[0][0], errors[2] -= scale * s[0][1];
}

static double squared_lean(const plain_image *image, const jf_samples *samples, double gain)
{
    slope_rows inner = {0}, outer = {0};
    for (int zone = 0; zone < 11; zone++)
        if (zone < 4 || zone >= 8)
            add_circle(zone < 4 ? &inner : &outer, image, samples, 688 + zone, 11, gain);
    for (int zone = 0; zone < 3; zone++) {
        add_circle(&inner, image, samples, 256 + zone, 3, gain);
        add_circle(&outer, image, samples, 400 + zone, 3, gain);
    }
    double a[2], b[2], e[3] = {0};
    fit_slope(&inner, a, e), fit_slope(&outer, b, e);
    const double x = a[0] - b[0], y = a[1] - b[1], share = (a[0] * x + a[1] * y) / (x * x + y * y);
    return hypot(x, y) > 0.15 && share > 0.4 && share < 1
               ? (e[1] * x * x + e[0] * y * y - 2 * e[2] * x * y) / (e[0] * e[1] - e[2] * e[2])
               : 0;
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
    double photons = 0, moved = 0;
    for (int sample = 256; sample < 864 && photons <= 9; sample++)
        photons += fmax(clip_sample(image, samples, sample, gain).sum, 0) / gain;
    if (photons <= 9)
        return 0;
    double score =
        fmax(wandering_score(arcs, false, gain), moved_rings_score(spokes, gain, &moved));
    leave_out_spots(spokes, gain);
    score = fmax(score, wandering_score(spokes, true, gain));
    for (int ring = 0; ring < 9; ring++) {
        for (int i = 0; i < 48; i++)
            zones[i / 3][i % 3] = clip_sample(image, samples, 256 + 48 * ring + i, gain);
        score = fmax(score, ring_score(zones, gain));
    }
    return score < 1.1 && squared_lean(image, samples, gain) + moved * moved > 5.2 * 5.2 ? 0
                                                                                         : score;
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
