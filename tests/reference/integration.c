/* Summation integration, pixel by pixel against every prediction that is near. */
#include <stdlib.h>

#include "reference/reference.h"

static double mean_of(const int32_t *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

size_t plain_clip(int32_t *values, size_t count, double gain)
{
    for (int round = 0; round < 8 && count > 0; round++) {
        const double mean = mean_of(values, count);
        double variance = 0;
        for (size_t i = 0; i < count; i++)
            variance += pow(values[i] - mean, 2) / (double)count;
        const double limit = fmax(mean + 4 * sqrt(fmax(variance, gain * mean)) + 3 * gain, 0);
        size_t kept = 0;
        for (size_t i = 0; i < count; i++)
            if (values[i] <= limit)
                values[kept++] = values[i];
        count = kept;
    }
    return count;
}

static double distance(const jf_reflection *row, double x, double y)
{
    return hypot(row->x - x, row->y - y);
}

static double nearest_of(const jf_reflection *rows, size_t count, double x, double y)
{
    double nearest = INFINITY;
    for (size_t i = 0; i < count; i++)
        nearest = fmin(nearest, distance(&rows[i], x, y));
    return nearest;
}

static int32_t value_at(const plain_image *image, int x, int y)
{
    x -= (int)image->window.x, y -= (int)image->window.y;
    const bool inside = x >= 0 && y >= 0 && x < image->width && y < image->height;
    return inside ? image->values[y * image->width + x] : PLAIN_ERROR;
}

typedef struct gathered {
    double sum, pixels;
    bool spoilt;
    int32_t around[70 * 70];
    size_t around_count;
} gathered;

static void gather(gathered *all, const plain_image *image, const jf_integrate_settings *radii,
                   const jf_reflection *own, const jf_reflection *others, size_t count)
{
    const int reach = (int)radii->outer_radius + 2;
    for (int y = (int)own->y - reach; y <= (int)own->y + reach; y++)
        for (int x = (int)own->x - reach; x <= (int)own->x + reach; x++) {
            const double r = distance(own, x + 0.5, y + 0.5);
            const double to_other = nearest_of(others, count, x + 0.5, y + 0.5);
            const int32_t value = value_at(image, x, y);
            if (r < radii->radius && r <= to_other) {
                all->sum += value, all->pixels++;
                all->spoilt |= !plain_is_valid(value);
            }
            if (r >= radii->inner_radius && r < radii->outer_radius && to_other >= radii->radius &&
                plain_is_valid(value))
                all->around[all->around_count++] = value;
        }
}

bool plain_integrate(const plain_image *image, const jf_config *config, const jf_reflection *rows,
                     size_t count, const jf_reflection *own, jf_intensity *intensity)
{
    const jf_integrate_settings *radii = &config->integrate;
    const double gain = config->spots.gain, reach = 2 * radii->outer_radius + radii->min_separation;
    jf_reflection *others = plain_allocate(count, sizeof *others);
    size_t near = 0;
    for (size_t i = 0; i < count; i++)
        if (&rows[i] != own && fabsf(rows[i].x - own->x) < reach &&
            fabsf(rows[i].y - own->y) < reach)
            others[near++] = rows[i];
    gathered all = {.spoilt = nearest_of(others, near, own->x, own->y) < radii->min_separation};
    gather(&all, image, radii, own, others, near);
    free(others);
    const size_t kept = plain_clip(all.around, all.around_count, gain);
    if (all.spoilt || all.pixels == 0 || kept <= 5)
        return false;
    const double level = mean_of(all.around, kept), net = all.sum - all.pixels * level;
    const double of_peak = fmax(net >= 0 ? all.sum : all.sum - net / 2, 0);
    const double of_level = fmax(level, gain / (double)kept) / (double)kept;
    *intensity =
        (jf_intensity){.intensity = net,
                       .sigma = sqrt(gain * (of_peak + all.pixels * all.pixels * of_level)),
                       .background = (float)level};
    return true;
}
