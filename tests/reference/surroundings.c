#include "reference/surroundings.h"

#include <stdlib.h>

static int ascending(const void *first, const void *second)
{
    const double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

static bool is_inside(const plain_means *image, long x, long y)
{
    return x >= 0 && y >= 0 && x < image->width && y < image->height;
}

double plain_mean_at(const plain_means *image, long x, long y)
{
    return is_inside(image, x, y) ? image->means[y * image->width + x] : NAN;
}

static bool is_among(const size_t *pixels, size_t count, long pixel)
{
    while (count > 0 && (long)pixels[count - 1] != pixel)
        count--;
    return count > 0;
}

plain_border plain_border_of(const plain_means *image, const size_t *pixels, size_t count)
{
    plain_border border = {NAN, NAN, 0, 0};
    for (size_t i = 0; i < 9 * count; i++) {
        const long x = (long)pixels[i / 9] % image->width + (long)(i % 3) - 1;
        const long y = (long)pixels[i / 9] / image->width + (long)(i / 3 % 3) - 1;
        const double mean = plain_mean_at(image, x, y);
        border.unseen += isnan(mean) != 0;
        if (isnan(mean) || is_among(pixels, count, y * image->width + x))
            continue;
        border.least = fmin(border.least, mean), border.most = fmax(border.most, mean);
        border.seen++;
    }
    return border;
}

static size_t list_outer(const plain_means *image, long x, long y, double outer[16])
{
    size_t count = 0;
    for (long dy = -2; dy <= 2; dy++)
        for (long dx = -2; dx <= 2; dx++)
            if (JF_MAX(labs(dx), labs(dy)) == 2 && !isnan(plain_mean_at(image, x + dx, y + dy)))
                outer[count++] = plain_mean_at(image, x + dx, y + dy);
    qsort(outer, count, sizeof *outer, ascending);
    return count;
}

double plain_least_outer(const plain_means *image, size_t pixel)
{
    double outer[16] = {NAN};
    list_outer(image, (long)pixel % image->width, (long)pixel / image->width, outer);
    return outer[0];
}

double plain_share_over(const plain_means *image, size_t pixel, double level)
{
    double seen = 0, over = 0;
    for (long i = 0; i < 81; i++) {
        const double mean = plain_mean_at(image, (long)pixel % image->width + i % 9 - 4,
                                          (long)pixel / image->width + i / 9 - 4);
        seen += !isnan(mean), over += mean > level;
    }
    return over / seen;
}

plain_outline plain_outline_of(const plain_means *image, size_t pixel)
{
    static const long sides[][2] = {{-1, 0}, {1, 0}, {0, -1}, {0, 1}};
    const long x = (long)pixel % image->width, y = (long)pixel / image->width;
    double outer[16];
    const size_t count = list_outer(image, x, y, outer);
    if (count == 0)
        return (plain_outline){0};
    const double base = outer[count / 2], n = (double)image->seen[pixel];
    plain_outline outline = {.height = image->means[pixel] - base,
                             .noise = fmax(sqrt(fmax(base, 0) * n + 1) / n,
                                           (outer[3 * count / 4] - outer[count / 4]) / 1.35)};
    const double beside = plain_border_of(image, &pixel, 1).most - base;
    for (size_t side = 0; side < JF_COUNT(sides); side++) {
        const long dx = sides[side][0], dy = sides[side][1];
        const double spill = plain_mean_at(image, x + dx, y + dy) - base;
        outline.touches_error |= isnan(spill) && is_inside(image, x + dx, y + dy) &&
                                 !image->masked[(y + dy) * image->width + x + dx];
        outline.sides += !isnan(spill);
        outline.spill += outline.beside[side] = isnan(spill) ? 0 : spill;
    }
    double corners = 0;
    for (long corner = 0; corner < 4; corner++) {
        const double mean =
            plain_mean_at(image, x + (corner & 1 ? 1 : -1), y + (corner & 2 ? 1 : -1));
        corners += isnan(mean) ? 0 : mean - base;
    }
    const double outermost = outer[count - 1] - base;
    outline.spills = (beside > 4 * outline.noise && beside > 3 * outermost) ||
                     (outline.spill > 10 * outline.noise && outline.spill / 4 > outermost &&
                      outline.spill > 3 * corners);
    return outline;
}

static bool is_frequent_peak(const plain_means *image, const jf_defect_sums *sums, size_t pixel)
{
    const int64_t lit = sums->pixels[pixel].lit;
    if (lit < 2 || 4 * lit <= image->seen[pixel])
        return false;
    const plain_border border = plain_border_of(image, &pixel, 1);
    return border.unseen == 0 && border.most < image->means[pixel];
}

static bool has_lit_side(const plain_means *image, const jf_defect_sums *sums, long pixel)
{
    const long sides[] = {pixel - 1, pixel + 1, pixel - image->width, pixel + image->width};
    bool is_lit = false;
    for (size_t i = 0; i < JF_COUNT(sides); i++)
        is_lit |= sums->pixels[sides[i]].lit > image->seen[sides[i]] / 8;
    return is_lit;
}

static bool is_broad(const plain_outline *outline)
{
    const double *beside = outline->beside;
    const double lesser = fmin(beside[0], beside[1]) + fmin(beside[2], beside[3]);
    return 16 * (lesser - 3 * outline->noise) > outline->height;
}

static bool is_pair(const plain_outline *outline)
{
    const double *beside = outline->beside, most = outline->height / 100,
                 doubt = 5 * outline->noise;
    return beside[0] + beside[1] + doubt <= most || beside[2] + beside[3] + doubt <= most;
}

double plain_spill_limit(const plain_means *image, const jf_defect_sums *sums, bool has_changed)
{
    double *shares = plain_allocate(sums->pixel_count, sizeof *shares);
    size_t sharp = 0, clean = 0, broad = 0, spots = 0;
    for (size_t pixel = 0; pixel < sums->pixel_count; pixel++) {
        if (!is_frequent_peak(image, sums, pixel))
            continue;
        const plain_outline outline = plain_outline_of(image, pixel);
        clean += !outline.spills && outline.spill < outline.height / 4;
        double share = 1. / 16;
        while (share <= 1 && outline.spill >= share * outline.height)
            share *= 2;
        broad += is_broad(&outline);
        if (!outline.spills || share > 1)
            continue;
        shares[sharp++] = share;
        spots += !is_pair(&outline) && (!has_changed || has_lit_side(image, sums, (long)pixel));
    }
    qsort(shares, sharp, sizeof *shares, ascending);
    const bool has_a_few = (double)spots > (double)broad / 4 + (double)clean / 64;
    const double least = sharp >= 3 + clean / 8 ? shares[1 + clean / 32] : has_a_few ? 0.5 : 8;
    free(shares);
    return least == 1. / 16 ? 0 : least == 1. / 8 ? 1. / 128 : least / 8;
}

/* Those of a grid of 32 x 32 squares that were read on every frame. */
static size_t list_squares(const plain_means *image, const jf_defect_sums *sums, double *totals,
                           double *twists)
{
    size_t count = 0;
    for (long square = 0; image->width > 1 && image->height > 1 && square < 1024; square++) {
        const long first = square / 32 * (image->height - 1) / 32 * image->width +
                           square % 32 * (image->width - 1) / 32;
        const long corners[] = {first, first + 1, first + image->width + 1, first + image->width};
        int64_t total = 0, twist = 0, read = 0;
        for (size_t i = 0; i < JF_COUNT(corners); i++) {
            const jf_pixel_sums *own = &sums->pixels[corners[i]];
            read += image->seen[corners[i]] > 0 && own->errors == 0;
            total += own->value, twist += i % 2 ? -own->value : own->value;
        }
        totals[count] = (double)total, twists[count] = (double)llabs(twist);
        count += read == 4;
    }
    return count;
}

plain_background plain_background_of(const plain_means *image, const jf_defect_sums *sums)
{
    double totals[1024], twists[1024], sorted[1024], sum = 0;
    const size_t count = list_squares(image, sums, totals, twists);
    if (count < 64)
        return (plain_background){0};
    qsort(memcpy(sorted, totals, count * sizeof *totals), count, sizeof *sorted, ascending);
    size_t dark = 0;
    for (size_t i = 0; i < count; i++)
        if (totals[i] <= sorted[count / 2])
            twists[dark++] = twists[i];
    qsort(twists, dark, sizeof *twists, ascending);
    const size_t kept = 3 * dark / 4;
    for (size_t i = 0; i < kept; i++)
        sum += twists[i];
    const double deviation = sum / (double)kept / 0.515;
    return (plain_background){fmax(deviation * deviation - 1.25 * fmax(sorted[count / 4], 0), 0) /
                                  4,
                              sorted[count / 8] / 4};
}
