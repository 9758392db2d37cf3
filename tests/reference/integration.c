/* Integration, pixel by pixel against every prediction that is near. */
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
    const jf_integrate_settings all_radii = jf_complete_radii(config->integrate),
                                *radii = &all_radii;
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

typedef struct ellipses {
    jf_covariance covariance;
    double peak, inner, outer;
} ellipses;

static ellipses ellipses_at(const jf_spot_shape *shape, jf_site site)
{
    const jf_covariance own = jf_covariance_at(shape, site.x, site.y);
    const double longest = sqrt(fmax(own.xx, own.yy)), room = 31 / longest;
    const double reach = fmin(fmax(shape->reach, 3.5 / longest), fmax(2.25, 10 / longest));
    const double inner = 1.5 * reach;
    const double ring = fmax(3 * reach * reach, 300 / (JF_PI * sqrt(jf_determinant(own))));
    return (ellipses){own, reach, inner, fmin(sqrt(inner * inner + ring), room)};
}

static double deviations(const ellipses *all, jf_site from, double x, double y)
{
    const jf_covariance own = all->covariance;
    const double dx = x - from.x, dy = y - from.y;
    return sqrt((own.yy * dx * dx - 2 * own.xy * dx * dy + own.xx * dy * dy) / jf_determinant(own));
}

static double density(const ellipses *all, double distance)
{
    return exp(-distance * distance / 2) / (2 * JF_PI * sqrt(jf_determinant(all->covariance)));
}

/* What the other sites do to one pixel. */
typedef struct company {
    bool takes_it, spoils_background, spoils_last_resort;
    double leak;
} company;

typedef struct crowd {
    const jf_site *sites;
    const double *counts;
    size_t count, own;
    ellipses regions;
} crowd;

static company company_at(const crowd *all, double x, double y)
{
    const ellipses *regions = &all->regions;
    const jf_site own = all->sites[all->own];
    company found = {0};
    for (size_t i = 0; i < all->count; i++) {
        const double apart = deviations(regions, own, all->sites[i].x, all->sites[i].y);
        const double away = deviations(regions, all->sites[i], x, y);
        const double counts = all->counts ? all->counts[i] : 0;
        const double clear = counts < 200     ? regions->peak
                             : counts < 10000 ? (regions->peak + regions->inner) / 2
                                              : regions->inner;
        if (apart < 2)
            continue;
        found.takes_it |= away < deviations(regions, own, x, y);
        found.spoils_background |= away < clear;
        found.spoils_last_resort |= away < 2.6;
        found.leak += counts * density(regions, away);
    }
    return found;
}

static bool is_resolved(const crowd *all)
{
    const jf_site own = all->sites[all->own];
    bool resolved = true;
    for (size_t i = 0; i < all->count; i++)
        resolved &= i == all->own || own.partiality > 8 * all->sites[i].partiality ||
                    deviations(&all->regions, own, all->sites[i].x, all->sites[i].y) >= 2;
    return resolved;
}

static void find_background(jf_partial *made, const plain_image *image, const crowd *all,
                            double gain, bool is_last_resort)
{
    static int32_t values[70 * 70];
    const jf_site own = all->sites[all->own];
    const double from = is_last_resort ? all->regions.peak : all->regions.inner;
    size_t count = 0;
    double leak = 0, pixels = 0;
    for (int y = (int)own.y - 33; y <= (int)own.y + 33; y++)
        for (int x = (int)own.x - 33; x <= (int)own.x + 33; x++) {
            const double away = deviations(&all->regions, own, x + 0.5, y + 0.5);
            if (away < from || away >= all->regions.outer)
                continue;
            const company others = company_at(all, x + 0.5, y + 0.5);
            if (is_last_resort ? others.spoils_last_resort : others.spoils_background)
                continue;
            leak += others.leak, pixels++;
            if (plain_is_valid(value_at(image, x, y)))
                values[count++] = value_at(image, x, y);
        }
    count = plain_clip(values, count, gain);
    made->around_pixels = (uint16_t)count;
    made->around =
        count ? (mean_of(values, count) - (is_last_resort ? leak / pixels : 0)) * (double)count : 0;
}

static void add_pixel(jf_partial *made, double q, double net, double leak, double dx)
{
    made->pixels++;
    made->x += (float)(net * dx);
    for (size_t n = 0; n < JF_COUNT(made->powers); n++) {
        const double power = pow(q, (double)n / 2);
        made->powers[n] += (float)power;
        if (n < JF_COUNT(made->net))
            made->net[n] += (float)(power * net);
        if (n < JF_COUNT(made->leak))
            made->leak[n] += (float)(power * leak);
    }
}

jf_partial plain_partial(const plain_image *image, const jf_integrate_plan *plan,
                         const jf_site *sites, const double *counts, size_t count, size_t own)
{
    const jf_site site = sites[own];
    const crowd all = {sites, counts, count, own, ellipses_at(&plan->shape, site)};
    jf_partial made = {0};
    double whole = 0;
    find_background(&made, image, &all, plan->gain, false);
    if (made.around_pixels < 24)
        find_background(&made, image, &all, plan->gain, true);
    if (!is_resolved(&all) || made.around_pixels < 6)
        return (jf_partial){0};
    for (int y = (int)site.y - 33; y <= (int)site.y + 33; y++)
        for (int x = (int)site.x - 33; x <= (int)site.x + 33; x++) {
            const double away = deviations(&all.regions, site, x + 0.5, y + 0.5);
            if (away >= all.regions.peak)
                continue;
            const company others = company_at(&all, x + 0.5, y + 0.5);
            const int32_t value = value_at(image, x, y);
            whole += density(&all.regions, away);
            if (others.takes_it || !plain_is_valid(value))
                continue;
            made.counts += value;
            add_pixel(&made, density(&all.regions, away),
                      value - made.around / made.around_pixels - others.leak, others.leak,
                      x + 0.5 - site.x);
        }
    made.share = (float)(made.powers[2] / whole);
    return made;
}
