/* From the defect sums to a verdict on each pixel. */
#include <stdlib.h>

#include "reference/reference.h"

typedef struct court {
    const jf_defect_sums *sums;
    const bool *masked;
    const jf_rings *rings;
    const jf_defect_settings *settings;
    bool swept;
    double false_chance; /* α/N */
    int64_t *least_lit;  /* K, for each ring */
    int64_t *ring_level; /* the median Λ, for each ring */
} court;

static const jf_cell_sums *cell_of(const court *trial, size_t pixel)
{
    return &trial->sums->cells[trial->rings->cell_of[pixel]];
}

static int64_t seen(const court *trial, size_t pixel)
{
    if (trial->masked[pixel])
        return 0;
    return cell_of(trial, pixel)->frames - trial->sums->pixels[pixel].usable_errors;
}

/* Adds up the binomial tail from its far end. */
static int64_t least_unlikely_count(int64_t frames, double rate, double chance)
{
    double tail = 0;
    int64_t count = frames;
    for (; count >= 0; count--) {
        const double lit = (double)count, unlit = (double)(frames - count);
        tail += exp(lgamma(lit + unlit + 1) - lgamma(lit + 1) - lgamma(unlit + 1) +
                    lit * log(rate) + unlit * log1p(-rate));
        if (tail > chance)
            break;
    }
    return count + 1;
}

static int64_t ring_least_lit(const court *trial, uint32_t ring)
{
    const jf_rings *rings = trial->rings;
    double all_lit = 0, all_seen = 0;
    for (uint32_t at = rings->cell_start[ring * JF_SECTORS];
         at < rings->cell_start[(ring + 1) * JF_SECTORS]; at++) {
        const int64_t n = seen(trial, rings->order[at]);
        const int64_t lit = trial->sums->pixels[rings->order[at]].lit;
        if (n > 0 && 2 * lit <= n)
            all_lit += (double)lit, all_seen += (double)n;
    }
    return least_unlikely_count((int64_t)trial->sums->frames, (all_lit + 1) / (all_seen + 2),
                                trial->false_chance);
}

static bool is_persistent(const court *trial, size_t pixel)
{
    const int64_t n = seen(trial, pixel), lit = trial->sums->pixels[pixel].lit;
    const int64_t least = trial->least_lit[trial->rings->cell_of[pixel] / JF_SECTORS];
    return n >= trial->settings->min_frames && lit > 0 && lit >= JF_MIN(JF_MAX(2, least), n);
}

static double share_lit(const court *trial, size_t pixel)
{
    return trial->sums->pixels[pixel].lit / (double)seen(trial, pixel);
}

static bool is_mostly_lit(const court *trial, size_t pixel)
{
    return 2 * (int64_t)trial->sums->pixels[pixel].lit > seen(trial, pixel);
}

static plain_wide excess(const court *trial, size_t pixel)
{
    return trial->sums->pixels[pixel].value - cell_of(trial, pixel)->local_level;
}

static bool is_isolated(const court *trial, size_t pixel, bool hot)
{
    const jf_window window = trial->rings->layout.window;
    for (int step = 0; step < 9; step++) {
        const long x = (long)(pixel % window.width) + step % 3 - 1;
        const long y = (long)(pixel / window.width) + step / 3 - 1;
        const size_t other = (size_t)(y * window.width + x);
        if (x < 0 || y < 0 || x >= window.width || y >= window.height || other == pixel ||
            seen(trial, other) == 0)
            continue;
        if (trial->swept && hot && share_lit(trial, pixel) > 0.875 &&
            share_lit(trial, other) <= 0.125)
            continue;
        if ((is_persistent(trial, other) && (!hot || is_mostly_lit(trial, other))) ||
            10 * excess(trial, other) * seen(trial, pixel) >=
                excess(trial, pixel) * seen(trial, other))
            return false;
    }
    return true;
}

/* The cell's Λ, or the median of its ring's if that is less. */
static int64_t dark_reference(const court *trial, size_t pixel)
{
    const uint32_t ring = trial->rings->cell_of[pixel] / JF_SECTORS;
    return JF_MIN(cell_of(trial, pixel)->local_level, trial->ring_level[ring]);
}

static int64_t ring_level(const court *trial, uint32_t ring)
{
    int64_t levels[JF_SECTORS];
    for (uint32_t sector = 0; sector < JF_SECTORS; sector++)
        levels[sector] = trial->sums->cells[ring * JF_SECTORS + sector].local_level;
    return plain_median(levels, JF_SECTORS);
}

static bool is_dead(const court *trial, size_t pixel)
{
    const jf_pixel_sums *own = &trial->sums->pixels[pixel];
    const int64_t n = seen(trial, pixel), local = dark_reference(trial, pixel);
    if (own->errors != 0 || n < trial->settings->min_frames || 2 * own->value > local)
        return false;
    const double x = (double)local - (double)n / 3, u = (double)JF_MAX(own->value, 0);
    return x > u && x - u + (u > 0 ? u * log(u / x) : 0) >= -log(trial->false_chance);
}

static jf_verdict judge_pixel(const court *trial, size_t pixel)
{
    const jf_pixel_sums *own = &trial->sums->pixels[pixel];
    if (trial->masked[pixel])
        return JF_SOUND;
    if (2 * (uint64_t)own->errors > trial->sums->frames)
        return JF_ERROR_PIXEL;
    const bool hot =
        is_mostly_lit(trial, pixel) && own->value > cell_of(trial, pixel)->level - own->error_level;
    if (is_persistent(trial, pixel) &&
        ((hot && trial->settings->well_spaced) || is_isolated(trial, pixel, hot)))
        return hot ? JF_HOT : JF_INTERMITTENT;
    return is_dead(trial, pixel) ? JF_DEAD : JF_SOUND;
}

static void find_patches(const court *trial, jf_verdict *verdicts, jf_verdict single,
                         jf_verdict patch)
{
    const size_t count = trial->sums->pixel_count;
    bool *waiting = plain_allocate(count, sizeof *waiting);
    plain_group group = {.pixels = plain_allocate(count, sizeof(size_t))};
    for (size_t i = 0; i < count; i++)
        waiting[i] = verdicts[i] == single;
    for (size_t i = 0; i < count; i++) {
        if (!waiting[i])
            continue;
        plain_take_group(waiting, trial->rings->layout.window, i, true, &group);
        for (size_t j = 0; j < group.count; j++)
            if (group.count > (size_t)trial->settings->patch_pixels)
                verdicts[group.pixels[j]] = patch;
    }
    free(waiting);
    free(group.pixels);
}

jf_verdict *plain_judge(const jf_defect_sums *sums, const bool *masked, const jf_rings *rings,
                        const jf_defect_settings *settings, bool swept)
{
    jf_verdict *verdicts = plain_allocate(sums->pixel_count, sizeof *verdicts);
    double unmasked = 0;
    for (size_t i = 0; i < sums->pixel_count; i++)
        unmasked += !masked[i];
    const court trial = {.sums = sums,
                         .masked = masked,
                         .rings = rings,
                         .settings = settings,
                         .swept = swept,
                         .false_chance = settings->false_rate / unmasked,
                         .least_lit = plain_allocate(rings->count, sizeof(int64_t)),
                         .ring_level = plain_allocate(rings->count, sizeof(int64_t))};
    for (uint32_t ring = 0; ring < rings->count; ring++) {
        trial.least_lit[ring] = ring_least_lit(&trial, ring);
        trial.ring_level[ring] = ring_level(&trial, ring);
    }
    for (size_t i = 0; i < sums->pixel_count; i++)
        verdicts[i] = judge_pixel(&trial, i);
    find_patches(&trial, verdicts, JF_HOT, JF_HOT_PATCH);
    find_patches(&trial, verdicts, JF_DEAD, JF_DEAD_PATCH);
    free(trial.least_lit);
    free(trial.ring_level);
    return verdicts;
}
