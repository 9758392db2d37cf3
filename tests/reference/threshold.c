/* The four ways to mark strong pixels. Sums are 128 bits wide, so nothing can overflow. */
#include <stdlib.h>

#include "reference/reference.h"

typedef struct moments {
    plain_wide n, sum, squares;
} moments;

/* At (x, y), the moments of all chosen pixels above and to the left. */
typedef struct area_table {
    int width, height;
    moments *corners;
} area_table;

static moments of_value(int32_t value)
{
    return (moments){1, value, (plain_wide)value * value};
}

static moments plus(moments a, moments b)
{
    return (moments){a.n + b.n, a.sum + b.sum, a.squares + b.squares};
}

static moments minus(moments a, moments b)
{
    return (moments){a.n - b.n, a.sum - b.sum, a.squares - b.squares};
}

static moments *corner(const area_table *table, int x, int y)
{
    return &table->corners[(size_t)y * (size_t)(table->width + 1) + (size_t)x];
}

/* Over the valid pixels, less those flagged in `left_out`, which may be NULL. */
static area_table tabulate(const plain_image *image, const bool *left_out)
{
    const size_t count = (size_t)(image->width + 1) * (size_t)(image->height + 1);
    const area_table table = {image->width, image->height, plain_allocate(count, sizeof(moments))};
    for (int y = 0, i = 0; y < image->height; y++) {
        moments row = {0};
        for (int x = 0; x < image->width; x++, i++) {
            if (plain_is_valid(image->values[i]) && !(left_out && left_out[i]))
                row = plus(row, of_value(image->values[i]));
            *corner(&table, x + 1, y + 1) = plus(*corner(&table, x + 1, y), row);
        }
    }
    return table;
}

static moments window_about(const area_table *table, size_t pixel, int half)
{
    const int x = (int)pixel % table->width, y = (int)pixel / table->width;
    const int left = JF_MAX(x - half, 0), right = JF_MIN(x + half + 1, table->width);
    const int top = JF_MAX(y - half, 0), bottom = JF_MIN(y + half + 1, table->height);
    return minus(plus(*corner(table, right, bottom), *corner(table, left, top)),
                 plus(*corner(table, left, bottom), *corner(table, right, top)));
}

static bool passes_local_test(moments others, int32_t value, double snr)
{
    const plain_wide hundredths = lround(100 * snr), n = others.n;
    const plain_wide delta = n * value - others.sum;
    const plain_wide spread = n * others.squares - others.sum * others.sum;
    return n >= 100 && delta > 0 &&
           10000 * delta * delta * (n - 1) > hundredths * hundredths * spread * n;
}

static bool *box_pass(const plain_image *image, const bool *left_out, int width, double snr,
                      int32_t floor)
{
    bool *marked = plain_allocate(image->count, sizeof *marked);
    const area_table table = tabulate(image, left_out);
    for (size_t i = 0; i < image->count; i++) {
        const int32_t value = image->values[i];
        if (!plain_is_valid(value))
            continue;
        moments others = window_about(&table, i, width / 2);
        if (!(left_out && left_out[i]))
            others = minus(others, of_value(value));
        marked[i] = value >= floor && passes_local_test(others, value, snr);
    }
    free(table.corners);
    return marked;
}

static bool *local_box(const plain_image *image, int width, double snr, int32_t floor)
{
    bool *first = box_pass(image, NULL, width, snr, floor);
    bool *second = box_pass(image, first, width, snr, floor);
    for (size_t i = 0; i < image->count; i++)
        second[i] |= image->values[i] == PLAIN_SATURATED;
    free(first);
    return second;
}

/* The pixels of a ring or a cell. */
typedef struct arc {
    const uint32_t *first, *end;
} arc;

static arc arc_of(const jf_rings *rings, uint32_t cell, uint32_t cells)
{
    return (arc){rings->order + rings->cell_start[cell],
                 rings->order + rings->cell_start[cell + cells]};
}

static moments arc_moments(const plain_image *image, arc pixels, double most)
{
    moments total = {0};
    for (const uint32_t *at = pixels.first; at < pixels.end; at++) {
        const int32_t value = image->values[*at];
        if (plain_is_valid(value) && value <= most)
            total = plus(total, of_value(value));
    }
    return total;
}

typedef struct level {
    double count, mean, variance, spread;
} level;

static level arc_level(const plain_image *image, arc pixels, double most, double gain)
{
    const moments kept = arc_moments(image, pixels, most);
    const double n = (double)kept.n, mean = (double)kept.sum / n;
    const double variance = fmax((double)kept.squares / n - mean * mean, fmax(gain * mean, 0));
    return (level){n, mean, variance, sqrt(variance)};
}

static level background_of(const plain_image *image, arc pixels, double gain)
{
    level kept = {0};
    double most = INFINITY;
    for (int round = 0; round <= 24; round++) {
        kept = arc_level(image, pixels, most, gain);
        const double last = most;
        most = floor(kept.mean + 3 * fmax(kept.spread, gain));
        if (round >= 2 && last - most <= fmax(kept.spread / 2, gain))
            break;
    }
    while (kept.variance > gain * (1.5 * fmax(kept.mean, 0) + gain)) {
        const level pared = arc_level(image, pixels, floor(kept.mean + kept.spread), gain);
        if (pared.spread > 0.6 * kept.spread || 3 * pared.mean < kept.mean ||
            pared.count < 0.75 * kept.count)
            break;
        kept = pared;
    }
    return kept;
}

static double threshold_over(level kept, double z, double gain)
{
    return ceil(kept.mean + z * kept.spread + gain * ((z * z + 2) / 6));
}

static void find_thresholds(const plain_image *image, const jf_rings *rings, uint32_t ring,
                            const jf_spot_settings *settings, double of_cells[JF_SECTORS])
{
    const double gain = settings->gain, z = settings->ring_sigma;
    const arc whole = arc_of(rings, ring * JF_SECTORS, JF_SECTORS);
    const bool is_long = arc_moments(image, whole, INFINITY).n >= 64;
    const level all = is_long ? background_of(image, whole, gain) : (level){0};
    const bool is_uneven =
        all.mean >= 20 * gain && all.spread * all.spread > gain * (1.5 * all.mean + gain);
    for (uint32_t sector = 0; sector < JF_SECTORS; sector++) {
        const arc cell = arc_of(rings, ring * JF_SECTORS + sector, 1);
        of_cells[sector] = is_long ? threshold_over(all, z, gain) : settings->photon_floor;
        if (!is_uneven || arc_moments(image, cell, INFINITY).n < 32)
            continue;
        const level own = background_of(image, cell, gain);
        of_cells[sector] =
            fmin(of_cells[sector], threshold_over(own, z * (1 + 1 / sqrt(own.count)), gain));
    }
}

static int32_t value_at(const plain_image *image, int x, int y)
{
    return x >= 0 && y >= 0 && x < image->width && y < image->height
               ? image->values[y * image->width + x]
               : PLAIN_ERROR;
}

static bool is_on_rim(int across, int down)
{
    return JF_MAX(abs(across), abs(down)) == 2;
}

static bool is_valley(const plain_image *image, int x, int y, int64_t ceiling)
{
    const double value = value_at(image, x, y);
    moments near = {0};
    double bank = -INFINITY, rim_bank = -INFINITY, lowest = INFINITY;
    for (int down = -2; down <= 2; down++)
        for (int across = -2; across <= 2; across++) {
            const int far = is_on_rim(across, down) ? 1 : 2;
            const int32_t one = value_at(image, x + across, y + down),
                          other = value_at(image, x - far * across, y - far * down);
            if (plain_is_valid(one))
                near = plus(near, of_value(one));
            bank = fmax(bank, JF_MIN(one, other));
            if (is_on_rim(across, down) && one != PLAIN_ERROR) {
                lowest = fmin(lowest, one);
                rim_bank = fmax(rim_bank, JF_MIN(one, other));
            }
        }
    return bank > fmax((double)ceiling, 1.125 * value) ||
           (near.sum > ceiling * near.n && lowest < value / 8 && rim_bank > value / 2);
}

static bool is_steep(const plain_image *image, int x, int y, const jf_spot_settings *settings)
{
    const double value = value_at(image, x, y), hundredths = round(100 * settings->adaptive_snr),
                 gain = settings->gain;
    int far_below = 0;
    for (int down = -2; down <= 2; down++)
        for (int across = -2; across <= 2; across++) {
            const int32_t other = value_at(image, x + across, y + down);
            far_below += is_on_rim(across, down) && plain_is_valid(other) && 2 * other < value &&
                         10000 * (value - other) * (value - other) >
                             hundredths * hundredths * gain * (JF_MAX(other, 0) + gain);
        }
    return far_below >= 8;
}

static bool is_summit(const plain_image *image, int x, int y)
{
    for (int down = -2; down <= 2; down++)
        for (int across = -2; across <= 2; across++)
            if (is_on_rim(across, down) &&
                value_at(image, x + across, y + down) >= value_at(image, x, y))
                return false;
    return true;
}

static bool tops_its_window(const plain_image *image, size_t pixel,
                            const jf_spot_settings *settings)
{
    const int x = (int)pixel % image->width, y = (int)pixel / image->width,
              half = settings->box_width / 2;
    const int64_t value = image->values[pixel],
                  ceiling = value + (int64_t)sqrt(settings->gain * (double)JF_MAX(value, 0));
    moments others = {0};
    int valid = 0, brighter = 0;
    for (int row = JF_MAX(y - half, 0); row <= JF_MIN(y + half, image->height - 1); row++)
        for (int column = JF_MAX(x - half, 0); column <= JF_MIN(x + half, image->width - 1);
             column++) {
            const int32_t other = image->values[row * image->width + column];
            if (!plain_is_valid(other))
                continue;
            valid++;
            if (other > ceiling)
                brighter++;
            else if (row != y || column != x)
                others = plus(others, of_value(other));
        }
    if (is_valley(image, x, y, ceiling))
        return false;
    const bool summit = is_summit(image, x, y);
    return (summit && is_steep(image, x, y, settings)) ||
           ((summit || 8 * brighter <= valid) &&
            passes_local_test(others, (int32_t)value, settings->adaptive_snr));
}

static bool *adaptive(const plain_image *image, const jf_rings *rings,
                      const jf_spot_settings *settings)
{
    bool *strong = plain_allocate(image->count, sizeof *strong);
    double *thresholds = plain_allocate((size_t)rings->count * JF_SECTORS, sizeof *thresholds);
    for (uint32_t ring = 0; ring < rings->count; ring++)
        find_thresholds(image, rings, ring, settings, thresholds + (size_t)ring * JF_SECTORS);
    for (size_t i = 0; i < image->count; i++)
        strong[i] = plain_is_valid(image->values[i])
                        ? image->values[i] >= thresholds[rings->cell_of[i]] &&
                              tops_its_window(image, i, settings)
                        : image->values[i] == PLAIN_SATURATED;
    free(thresholds);
    return strong;
}

static bool is_dispersed(moments window, const jf_spot_settings *settings)
{
    const double n = (double)window.n, s = (double)window.sum, q = (double)window.squares;
    const double sigma = settings->sigma_background;
    if (n < settings->min_local || s < 0)
        return false;
    if (settings->gain == 1)
        return n * q - s * s - s * (n - 1) > s * sigma * sqrt(2 * (n - 1));
    return n * q - s * s > settings->gain * s * (n - 1 + sigma * sqrt(2 * (n - 1)));
}

static bool stands_out(moments window, int32_t value, const jf_spot_settings *settings)
{
    const double n = (double)window.n, s = (double)window.sum;
    return value > settings->global_threshold &&
           n * value - s > settings->sigma_strong * sqrt(settings->gain * s * n);
}

/* The dispersed pixels, or those of them that are strong. */
static bool *dispersion(const plain_image *image, const jf_spot_settings *settings, bool strong)
{
    bool *marked = plain_allocate(image->count, sizeof *marked);
    const area_table table = tabulate(image, NULL);
    for (size_t i = 0; i < image->count; i++) {
        const moments window = window_about(&table, i, settings->kernel_half);
        marked[i] = plain_is_valid(image->values[i]) && is_dispersed(window, settings) &&
                    (!strong || stands_out(window, image->values[i], settings));
    }
    free(table.corners);
    return marked;
}

static bool *extended(const plain_image *image, const jf_spot_settings *settings)
{
    bool *marked = dispersion(image, settings, false);
    const area_table quiet = tabulate(image, marked);
    for (size_t i = 0; i < image->count; i++)
        marked[i] &= window_about(&quiet, i, settings->kernel_half - 1).n == 0;
    free(quiet.corners);
    const area_table outside_cores = tabulate(image, marked);
    for (size_t i = 0; i < image->count; i++) {
        const moments window = window_about(&outside_cores, i, settings->kernel_half + 2);
        const double mean = window.n < 2 ? 0 : (double)window.sum / (double)window.n;
        marked[i] &=
            window.sum >= 0 && image->values[i] > settings->global_threshold &&
            image->values[i] >= mean + settings->sigma_strong * sqrt(settings->gain * mean);
    }
    free(outside_cores.corners);
    return marked;
}

static void apply_d_range(bool *strong, const plain_image *image, const jf_config *config)
{
    const jf_window window = image->window;
    for (uint32_t y = 0, i = 0; y < window.height; y++)
        for (uint32_t x = 0; x < window.width; x++, i++) {
            if (!strong[i])
                continue;
            const double d =
                plain_d(&config->model.geometry, window.x + x + 0.5, window.y + y + 0.5);
            strong[i] =
                d >= config->spots.d_min && (config->spots.d_max == 0 || d <= config->spots.d_max);
        }
}

bool *plain_threshold(const plain_image *image, const jf_config *config, const jf_rings *rings)
{
    const jf_spot_settings *settings = &config->spots;
    bool *strong;
    if (settings->algorithm == JF_LOCAL_BOX)
        strong = local_box(image, settings->box_width, settings->box_snr, settings->photon_floor);
    else if (settings->algorithm == JF_ADAPTIVE)
        strong = adaptive(image, rings, settings);
    else if (settings->algorithm == JF_DISPERSION)
        strong = dispersion(image, settings, true);
    else
        strong = extended(image, settings);
    if (config->model.has_geometry)
        apply_d_range(strong, image, config);
    return strong;
}
