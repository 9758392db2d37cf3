/* From strong pixels to the list of spots. */
#include <stdlib.h>
#include <string.h>

#include "reference/reference.h"

static int by_index(const void *first, const void *second)
{
    const size_t a = *(const size_t *)first, b = *(const size_t *)second;
    return (a > b) - (a < b);
}

static jf_spot measure(const plain_image *image, plain_group *group)
{
    jf_spot spot = {.pixels = (uint32_t)group->count, .left = UINT16_MAX, .top = UINT16_MAX};
    plain_wide moment_x = 0, moment_y = 0;
    int32_t highest = PLAIN_ERROR;
    qsort(group->pixels, group->count, sizeof *group->pixels, by_index);
    for (size_t i = 0; i < group->count; i++) {
        const size_t pixel = group->pixels[i];
        const uint16_t x = (uint16_t)(image->window.x + pixel % image->window.width);
        const uint16_t y = (uint16_t)(image->window.y + pixel / image->window.width);
        const bool saturated = image->values[pixel] == PLAIN_SATURATED;
        const int32_t weight = JF_MAX(saturated ? image->trusted_max : image->values[pixel], 0);
        spot.flags |= saturated ? JF_SPOT_SATURATED : 0;
        spot.intensity += weight;
        moment_x += (plain_wide)weight * (x - image->window.x);
        moment_y += (plain_wide)weight * (y - image->window.y);
        spot.left = JF_MIN(spot.left, x), spot.right = JF_MAX(spot.right, x);
        spot.top = JF_MIN(spot.top, y), spot.bottom = JF_MAX(spot.bottom, y);
        if (image->values[pixel] > highest)
            highest = image->values[pixel], spot.peak = weight, spot.peak_x = x, spot.peak_y = y;
    }
    /* The definition leaves the order of rounding open; this is the engine's. */
    spot.x = (double)moment_x / (double)spot.intensity + (image->window.x + 0.5);
    spot.y = (double)moment_y / (double)spot.intensity + (image->window.y + 0.5);
    return spot;
}

static bool is_on_ice(const jf_spot *spot, const jf_config *config)
{
    static const double rings[] = {3.895, 3.669, 3.441, 2.671, 2.249, 2.071, 1.948, 1.917, 1.883};
    const double d = plain_d(&config->model.geometry, spot->x, spot->y);
    for (size_t i = 0; i < JF_COUNT(rings); i++)
        if (fabs(1 / (d * d) - 1 / (rings[i] * rings[i])) <= config->spots.ice_width)
            return true;
    return false;
}

static bool follows_dials(const jf_spot_settings *settings)
{
    return settings->algorithm == JF_DISPERSION || settings->algorithm == JF_EXTENDED;
}

static bool passes_filters(const jf_spot *spot, const jf_spot_settings *settings)
{
    const bool dials = follows_dials(settings);
    const int64_t least = settings->min_pixels ? settings->min_pixels : dials ? 3 : 2;
    const int64_t most = settings->max_pixels                  ? settings->max_pixels
                         : settings->algorithm == JF_LOCAL_BOX ? 200
                                                               : 1000;
    const double dx = spot->peak_x + 0.5 - spot->x, dy = spot->peak_y + 0.5 - spot->y;
    const bool compact = sqrt(dx * dx + dy * dy) <= settings->max_offset;
    return spot->intensity > 0 && spot->pixels >= least && spot->pixels <= most &&
           (compact || !dials || settings->max_offset == 0);
}

/* Valid pixels, counted from the one that holds a spot's position. */
typedef struct sample {
    const plain_image *image;
    long x, y;
    double ceiling;
    double count, sum, brighter; /* of those up to the ceiling; the others */
} sample;

static void take(sample *taken, long across, long down)
{
    const plain_image *image = taken->image;
    const long x = taken->x + across, y = taken->y + down;
    if (x < 0 || y < 0 || x >= image->width || y >= image->height)
        return;
    const int32_t value = image->values[y * image->width + x];
    if (plain_is_valid(value) && value > taken->ceiling)
        taken->brighter++;
    else if (plain_is_valid(value))
        taken->count++, taken->sum += value;
}

static sample block_at(sample block, long across, long down)
{
    for (long y = down - 1; y <= down + 1; y++)
        for (long x = across - 1; x <= across + 1; x++)
            take(&block, x, y);
    return block;
}

static double ground_under(double counts, double pixels, double z, double gain)
{
    const double root = sqrt(fmax(counts / gain - (z * z + 2) / 6, 0) + z * z / 4) - z / 2;
    return gain * root * root / fmax(pixels, 1);
}

static bool is_on_slope(sample empty, double ground)
{
    const sample core = block_at(empty, 0, 0);
    bool climbs = false;
    for (long down = -3; down <= 3; down += 3)
        for (long across = -3; across <= 3; across += 3) {
            const sample block = block_at(empty, across, down);
            climbs |= block.sum * core.count > core.sum * block.count;
        }
    sample rim = empty;
    rim.ceiling = ground;
    for (long down = -2; down <= 2; down++)
        for (long across = -2; across <= 2; across++)
            if (labs(across) == 2 || labs(down) == 2)
                take(&rim, across, down);
    return climbs && rim.brighter >= 0.375 * (rim.count + rim.brighter);
}

static bool is_on_ridge(sample empty, const jf_spot *spot, double ground, double gain)
{
    const long first = (JF_MAX(spot->right - spot->left, spot->bottom - spot->top) + 1) / 2 + 2;
    empty.ceiling = spot->peak + floor(sqrt(gain * spot->peak));
    for (int steep = 0; steep <= 1; steep++)
        for (long quarters = steep - 4; quarters < steep + 4; quarters++) {
            sample line = empty;
            for (long step = first; step < first + 12; step++) {
                const long aside = (long)floor((double)(step * quarters) / 4 + 0.5);
                const long across = steep ? aside : step, down = steep ? step : aside;
                take(&line, across, down);
                take(&line, -across, -down);
            }
            if (line.count >= 6 && 8 * line.brighter <= line.count &&
                line.sum > ground * line.count)
                return true;
        }
    return false;
}

static bool is_fragment(const plain_image *image, const jf_spot *spot,
                        const jf_spot_settings *settings)
{
    if (settings->algorithm != JF_ADAPTIVE || spot->flags & JF_SPOT_SATURATED)
        return false;
    const sample empty = {.image = image,
                          .x = (long)spot->x - image->window.x,
                          .y = (long)spot->y - image->window.y,
                          .ceiling = INFINITY};
    const sample core = block_at(empty, 0, 0);
    const double z = settings->ring_sigma + (spot->pixels > 1), gain = settings->gain;
    const double ground = fmax(
        fmax(ground_under(spot->peak, 1, z, gain), ground_under(core.sum, core.count, z, gain)),
        ground_under((double)spot->intensity, spot->pixels, z, gain));
    return is_on_slope(empty, ground) || is_on_ridge(empty, spot, ground, gain);
}

/* While a list is being cut, `reserved` holds each spot's place in it. */
static int by_place(const void *first, const void *second)
{
    const jf_spot *a = first, *b = second;
    return (a->reserved > b->reserved) - (a->reserved < b->reserved);
}

static int by_falling_intensity(const void *first, const void *second)
{
    const jf_spot *a = first, *b = second;
    return a->intensity == b->intensity ? by_place(a, b) : a->intensity > b->intensity ? -1 : 1;
}

static void keep_most_intense(plain_spots *spots, size_t limit)
{
    for (size_t i = 0; i < spots->found; i++)
        spots->list[i].reserved = (uint32_t)i;
    qsort(spots->list, spots->found, sizeof(jf_spot), by_falling_intensity);
    spots->count = JF_MIN(spots->found, limit);
    qsort(spots->list, spots->count, sizeof(jf_spot), by_place);
    for (size_t i = 0; i < spots->found; i++)
        spots->list[i].reserved = 0;
}

plain_spots plain_find_spots(const plain_image *image, const bool *strong, const jf_config *config)
{
    plain_spots spots = {0};
    for (size_t i = 0; i < image->count; i++)
        spots.strong += strong[i];
    spots.crowded = 4 * spots.strong > image->count;
    spots.list = plain_allocate(spots.strong, sizeof *spots.list);
    plain_group group = {.pixels = plain_allocate(spots.strong, sizeof(size_t))};
    bool *waiting = memcpy(plain_allocate(image->count, sizeof(bool)), strong, image->count);
    for (size_t i = 0; i < image->count && !spots.crowded; i++) {
        if (!waiting[i])
            continue;
        plain_take_group(waiting, image->window, i, !follows_dials(&config->spots), &group);
        jf_spot spot = measure(image, &group);
        if (config->model.has_geometry && is_on_ice(&spot, config))
            spot.flags |= JF_SPOT_ON_ICE;
        if (passes_filters(&spot, &config->spots) && !is_fragment(image, &spot, &config->spots))
            spots.list[spots.found++] = spot;
    }
    keep_most_intense(&spots, (size_t)config->spots.max_spots);
    free(waiting);
    free(group.pixels);
    return spots;
}
