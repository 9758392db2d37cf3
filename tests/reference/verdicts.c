/* From the defect sums to a verdict on each pixel. */
#include <stdlib.h>

#include "reference/surroundings.h"

typedef struct court {
    const jf_defect_sums *sums;
    const bool *masked;
    const jf_rings *rings;
    const jf_defect_settings *settings;
    plain_history history;
    plain_means image;
    bool *unread, *often_unread; /* masked, or an error on over 7/8, or a quarter, of the frames */
    double spill_limit;
    plain_background background;
    double false_chance;               /* α/N */
    int64_t *least_lit;                /* K, for each ring */
    int64_t *ring_level;               /* the median Λ, for each ring */
    double *ring_counts, *ring_frames; /* the sums of min(V, n) and of n, for each ring */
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

static void survey_ring(court *trial, uint32_t ring)
{
    const jf_rings *rings = trial->rings;
    double all_lit = 0, all_seen = 0, all_counts = 0;
    for (uint32_t at = rings->cell_start[ring * JF_SECTORS];
         at < rings->cell_start[(ring + 1) * JF_SECTORS]; at++) {
        const double n = (double)seen(trial, rings->order[at]);
        const jf_pixel_sums *own = &trial->sums->pixels[rings->order[at]];
        if (n > 0 && own->lit <= n / 2)
            all_lit += own->lit, all_seen += n, all_counts += fmin((double)own->value, n);
    }
    trial->ring_counts[ring] = all_counts, trial->ring_frames[ring] = all_seen;
    trial->least_lit[ring] = least_unlikely_count(
        (int64_t)trial->sums->frames, (all_lit + 1) / (all_seen + 2), trial->false_chance);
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

static bool is_steady(const court *trial, size_t pixel)
{
    return share_lit(trial, pixel) > 0.875;
}

static double local_mean(const court *trial, size_t pixel)
{
    return (double)cell_of(trial, pixel)->local_level / (double)cell_of(trial, pixel)->frames;
}

static double excess(const court *trial, size_t pixel)
{
    return trial->image.means[pixel] - local_mean(trial, pixel);
}

static bool has_changed(const court *trial)
{
    return trial->history.swept || trial->history.has_other_scenes;
}

static double level_of(const court *trial, size_t pixel)
{
    return fmax((double)cell_of(trial, pixel)->level / (double)cell_of(trial, pixel)->frames, 0);
}

static bool is_level_around(const court *trial, size_t pixel)
{
    const jf_window window = trial->rings->layout.window;
    const long own_x = (long)(pixel % window.width), own_y = (long)(pixel / window.width);
    double least = INFINITY, most = 0;
    for (long y = JF_MAX(own_y - 2, 0); y <= own_y + 2 && y < window.height; y++)
        for (long x = JF_MAX(own_x - 2, 0); x <= own_x + 2 && x < window.width; x++) {
            const size_t other = (size_t)(y * window.width + x);
            if (seen(trial, other) > 0)
                least = fmin(least, level_of(trial, other)),
                most = fmax(most, level_of(trial, other));
        }
    return most <= 1.6 * least + 1;
}

static bool is_isolated(const court *trial, size_t pixel, bool steady)
{
    const jf_window window = trial->rings->layout.window;
    const double own = excess(trial, pixel);
    int mostly_lit = 0, high = 0;
    for (int step = 0; step < 9; step++) {
        const long x = (long)(pixel % window.width) + step % 3 - 1;
        const long y = (long)(pixel / window.width) + step / 3 - 1;
        const size_t other = (size_t)(y * window.width + x);
        if (x < 0 || y < 0 || x >= window.width || y >= window.height || other == pixel ||
            seen(trial, other) == 0)
            continue;
        if (trial->image.means[other] >= local_mean(trial, pixel) + own / 2)
            return false;
        if (is_mostly_lit(trial, pixel) && share_lit(trial, pixel) < 1 &&
            trial->image.means[other] >=
                local_mean(trial, pixel) + (fmax(local_mean(trial, pixel), 0) + 2))
            return false;
        mostly_lit += is_mostly_lit(trial, other), high += excess(trial, other) >= own / 10;
        if (steady && share_lit(trial, pixel) == 1 && has_changed(trial) &&
            share_lit(trial, other) <= 0.25 && own > 4 * local_mean(trial, other) + 16 &&
            local_mean(trial, other) < 2 * local_mean(trial, pixel) + 2 &&
            is_level_around(trial, pixel))
            continue;
        if (excess(trial, other) >= own / 10)
            return false;
    }
    return mostly_lit == 0 || high == 0;
}

static bool outlasts_broad_spots(const court *trial, size_t pixel)
{
    return has_changed(trial) && trial->spill_limit == 1 && is_steady(trial, pixel);
}

static bool is_no_sharp_spot(const court *trial, size_t pixel)
{
    const plain_outline outline = plain_outline_of(&trial->image, pixel);
    const double limit = trial->spill_limit < 1 ? trial->spill_limit : 0.5;
    const double *beside = outline.beside;
    const bool has_clean_axis =
        outline.sides == 4 && (beside[0] + beside[1] <= outline.height / 100 ||
                               beside[2] + beside[3] <= outline.height / 100);
    bool hides_spill = false;
    for (int side = 0; side < 4; side++)
        hides_spill |= trial->spill_limit < 1 && beside[side] < -7 * outline.noise;
    return (trial->history.swept && trial->spill_limit >= 0.125 && is_steady(trial, pixel)) ||
           (trial->history.swept && share_lit(trial, pixel) == 1 && has_clean_axis) ||
           outlasts_broad_spots(trial, pixel) ||
           (!outline.spills && !outline.touches_error && !hides_spill &&
            outline.sides >= (trial->spill_limit < 1 ? 3 : 2) &&
            outline.spill + 7 * outline.noise < limit * outline.height);
}

static bool has_dot_at(const court *trial, size_t pixel, long dx, long dy, double parts)
{
    const long x = (long)pixel % trial->image.width + dx, y = (long)pixel / trial->image.width + dy;
    const size_t other = (size_t)(y * trial->image.width + x);
    return JF_MAX(labs(dx), labs(dy)) > 1 && !isnan(plain_mean_at(&trial->image, x, y)) &&
           parts * excess(trial, other) >= excess(trial, pixel) &&
           excess(trial, other) / 8 <= excess(trial, pixel);
}

static bool has_fellow_at(const court *trial, size_t pixel, long dx, long dy)
{
    if (!has_dot_at(trial, pixel, dx, dy, 4))
        return false;
    const size_t other = (size_t)((long)pixel + dy * trial->image.width + dx);
    const double faint = 4 * sqrt(fmax(local_mean(trial, other), 0) + 1) + 2;
    const double share = excess(trial, other) < faint ? 1. / 16 : 1. / 2;
    return trial->sums->pixels[other].lit >= share * trial->sums->pixels[pixel].lit;
}

static bool is_dot_of_ring(const court *trial, size_t pixel)
{
    const long x = (long)pixel % trial->image.width, y = (long)pixel / trial->image.width;
    for (long i = 0; i < 81 * 9; i++) {
        const long dx = i / 9 % 9 - 4, dy = i / 81 - 4;
        const long times = isnan(plain_mean_at(&trial->image, x - dx, y - dy)) ? 2 : -1;
        if (has_fellow_at(trial, pixel, dx, dy) &&
            has_dot_at(trial, pixel, times * dx + i % 3 - 1, times * dy + i / 3 % 3 - 1, 16))
            return true;
    }
    return false;
}

static bool is_mostly_error(const court *trial, size_t pixel)
{
    return 2 * (uint64_t)trial->sums->pixels[pixel].errors > trial->sums->frames;
}

static bool is_bright(const court *trial, size_t pixel)
{
    const double most = fmin(trial->history.trusted_max, 4096);
    return trial->history.may_overflow && seen(trial, pixel) > 0 &&
           ((is_mostly_lit(trial, pixel) && excess(trial, pixel) >= most / 256) ||
            (trial->sums->pixels[pixel].errors > 0 && trial->image.means[pixel] >= most / 16));
}

static bool had_outage(const court *trial, size_t pixel)
{
    const long width = trial->image.width;
    return trial->sums->pixels[pixel].errors <= 0.875 * (double)trial->sums->frames &&
           plain_is_in_gap(trial->often_unread, trial->rings->layout.window, (long)pixel % width,
                           (long)pixel / width);
}

static long unreadable_run(const court *trial, long x, long y, long dx, long dy)
{
    long run = 0;
    for (; x >= 0 && y >= 0 && x < trial->image.width && y < trial->image.height &&
           is_mostly_error(trial, (size_t)(y * trial->image.width + x));
         x += dx, y += dy)
        run++;
    return run;
}

static bool is_in_sharp_core(const court *trial, long x, long y)
{
    const long across = unreadable_run(trial, x, y, 1, 0) + unreadable_run(trial, x - 1, y, -1, 0);
    const long down = unreadable_run(trial, x, y, 0, 1) + unreadable_run(trial, x, y - 1, 0, -1);
    if (across < 2 || down < 2 || (across > 4 && down > 4))
        return false;
    for (long row = y - 1; row <= y + 1; row += 2)
        for (long column = x - 1; column <= x + 1; column += 2)
            if (!isnan(plain_mean_at(&trial->image, column, row)) &&
                is_bright(trial, (size_t)(row * trial->image.width + column)))
                return true;
    return trial->history.may_overflow && !has_changed(trial) && trial->spill_limit < 1;
}

static bool is_in_standing_spot(const court *trial, size_t pixel)
{
    const plain_means *image = &trial->image;
    const long x = (long)pixel % image->width, y = (long)pixel / image->width;
    if (plain_is_in_gap(trial->unread, trial->rings->layout.window, x, y))
        return is_bright(trial, pixel);
    for (long side = 0, steps = 0; side < 4;) {
        const long column = x + steps * ((side == 0) - (side == 1));
        const long row = y + steps * ((side == 2) - (side == 3));
        const size_t other = (size_t)(row * image->width + column);
        if (!isnan(plain_mean_at(image, column, row)) && is_bright(trial, other))
            return true;
        if (column < 0 || row < 0 || column >= image->width || row >= image->height ||
            !is_mostly_error(trial, other) || ++steps == 61)
            side++, steps = 0;
    }
    return is_in_sharp_core(trial, x, y);
}

/* Of a standing spot that overflows beside it, or of a ring. */
static bool is_part_of_more(const court *trial, size_t pixel)
{
    const long x = (long)pixel % trial->image.width, y = (long)pixel / trial->image.width;
    for (long side = 0; side < 4; side++) {
        const long dx = (side == 0) - (side == 1), dy = (side == 2) - (side == 3);
        const long steps = 1 + unreadable_run(trial, x + dx, y + dy, dx, dy);
        const long column = x + steps * dx, row = y + steps * dy;
        if (steps > 1 && steps <= 61 && !isnan(plain_mean_at(&trial->image, column, row)) &&
            is_bright(trial, (size_t)(row * trial->image.width + column)))
            return true;
    }
    return is_dot_of_ring(trial, pixel);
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

static bool is_too_few(const court *trial, double counts, double expected)
{
    const double x = expected + trial->background.read_variance;
    const double u = fmax(counts, 0) + trial->background.read_variance;
    return x > u && x - u + (u > 0 ? u * log(u / x) : 0) >= -log(trial->false_chance);
}

static bool is_dark(const court *trial, size_t pixel)
{
    const jf_pixel_sums *own = &trial->sums->pixels[pixel];
    const int64_t n = seen(trial, pixel), local = dark_reference(trial, pixel) - own->error_level;
    const uint32_t ring = trial->rings->cell_of[pixel] / JF_SECTORS;
    const double value = (double)own->value, faint = 0.75 * trial->ring_counts[ring] * (double)n /
                                                     fmax(trial->ring_frames[ring], 1);
    return n >= trial->settings->min_frames &&
           ((2 * own->value <= local && is_too_few(trial, value, (double)local - (double)n / 3)) ||
            (value <= faint / 8 && is_too_few(trial, value, faint)));
}

static bool is_hole(const court *trial, const size_t *pixels, size_t count)
{
    const plain_border border = plain_border_of(&trial->image, pixels, count);
    double mean = NAN, n = NAN;
    for (size_t i = 0; i < count; i++) {
        mean = fmax(mean, trial->image.means[pixels[i]]);
        n = fmin(n, (double)seen(trial, pixels[i]));
    }
    if (border.seen < 5 || mean > border.least / 2 ||
        border.least * n < trial->background.low / 8 ||
        (16 * mean * n > fmax(trial->background.low, 0) && border.most > 1.5 * border.least))
        return false;
    if (border.most <= 2 * border.least)
        return is_too_few(trial, mean * n, (border.least + border.most) / 2 * n);
    return is_too_few(trial, mean * n, fmin(border.least * n, 2 * trial->background.low));
}

static bool is_in_thin_shadow(const court *trial, size_t pixel, plain_border border)
{
    const uint32_t ring = trial->rings->cell_of[pixel] / JF_SECTORS;
    const int64_t frames = cell_of(trial, pixel)->frames;
    const double further = plain_least_outer(&trial->image, pixel);
    const double twice = (2 * border.least + (isnan(further) ? border.least : further)) / 1.5;
    const double level = fmax((double)trial->ring_level[ring], 1.5 * trial->background.low);
    return twice * (double)frames < level && plain_share_over(&trial->image, pixel, twice) > 0.4;
}

/* Suspects that are judged in groups get the verdict of a patch for now. */
static jf_verdict judge_pixel(const court *trial, size_t pixel)
{
    const jf_pixel_sums *own = &trial->sums->pixels[pixel];
    if (trial->masked[pixel])
        return JF_SOUND;
    if (is_mostly_error(trial, pixel))
        return had_outage(trial, pixel) || is_in_standing_spot(trial, pixel) ? JF_SOUND
                                                                             : JF_ERROR_PIXEL;
    const bool persistent = is_persistent(trial, pixel);
    const bool stuck = persistent && is_mostly_lit(trial, pixel) &&
                       own->value > cell_of(trial, pixel)->level - own->error_level;
    if ((stuck && trial->settings->well_spaced) ||
        (persistent && is_isolated(trial, pixel, stuck && is_steady(trial, pixel)) &&
         is_no_sharp_spot(trial, pixel) && !is_part_of_more(trial, pixel)))
        return stuck ? JF_HOT : JF_INTERMITTENT;
    if (stuck && outlasts_broad_spots(trial, pixel) && !is_part_of_more(trial, pixel))
        return JF_HOT_PATCH;
    if (!is_dark(trial, pixel))
        return JF_SOUND;
    return is_hole(trial, &pixel, 1) &&
                   !is_in_thin_shadow(trial, pixel, plain_border_of(&trial->image, &pixel, 1))
               ? JF_DEAD
               : JF_DEAD_PATCH;
}

static double standing_mean(const court *trial, size_t pixel, size_t member)
{
    const double level = level_of(trial, pixel);
    const double unlit = 3 * sqrt(level) + 2, mean = trial->image.means[pixel];
    if (trial->sums->pixels[pixel].lit > 0.375 * (double)seen(trial, pixel) ||
        trial->image.means[member] <= level + 16 * unlit || trial->image.means[member] <= 8 * mean)
        return mean;
    return fmin(mean, level + unlit);
}

/* Of a group whose neighbours were all seen. */
static plain_border standing_border(const court *trial, const plain_group *group)
{
    plain_border border = {NAN, NAN, 0, 0};
    for (size_t i = 0; i < 9 * group->count; i++) {
        const size_t member = group->pixels[i / 9], width = (size_t)trial->image.width;
        const size_t pixel = member + i / 3 % 3 * width + i % 3 - width - 1;
        bool is_member = false;
        for (size_t j = 0; j < group->count; j++)
            is_member |= group->pixels[j] == pixel;
        const double mean = is_member ? NAN : standing_mean(trial, pixel, member);
        border.least = fmin(border.least, mean), border.most = fmax(border.most, mean);
    }
    return border;
}

static bool ends_abruptly(const court *trial, const plain_group *group)
{
    const plain_border border = standing_border(trial, group);
    double weakest = NAN, strongest = NAN;
    for (size_t i = 0; i < group->count; i++) {
        weakest = fmin(weakest, trial->image.means[group->pixels[i]] - border.least);
        strongest = fmax(strongest, trial->image.means[group->pixels[i]] - border.least);
    }
    const double span = border.most - border.least;
    return group->count > 1 && 10 * span < weakest && 64 * span < strongest &&
           (group->count <= 4 || strongest <= 4 * weakest);
}

static jf_verdict judge_group(const court *trial, const plain_group *group, jf_verdict kind)
{
    if (group->count > (size_t)trial->settings->patch_pixels)
        return kind == JF_HOT ? JF_HOT_PATCH : kind == JF_DEAD_PATCH ? kind : JF_SOUND;
    const plain_border border = plain_border_of(&trial->image, group->pixels, group->count);
    if (kind == JF_HOT || border.unseen > 0)
        return kind == JF_HOT ? JF_HOT : JF_SOUND;
    if (kind == JF_HOT_PATCH)
        return ends_abruptly(trial, group) ? JF_HOT : JF_SOUND;
    return is_hole(trial, group->pixels, group->count) ? JF_DEAD : JF_SOUND;
}

static void judge_groups(const court *trial, const jf_verdict *alone, jf_verdict kind,
                         jf_verdict *verdicts)
{
    const size_t count = trial->sums->pixel_count;
    bool *waiting = plain_allocate(count, sizeof *waiting);
    plain_group group = {.pixels = plain_allocate(count, sizeof(size_t))};
    for (size_t i = 0; i < count; i++)
        waiting[i] = alone[i] == kind;
    for (size_t i = 0; i < count; i++) {
        if (!waiting[i])
            continue;
        plain_take_group(waiting, trial->rings->layout.window, i, true, &group);
        const jf_verdict verdict = judge_group(trial, &group, kind);
        const plain_border border =
            plain_border_of(&trial->image, group.pixels, verdict == JF_DEAD ? group.count : 0);
        for (const size_t *pixel = group.pixels; pixel < group.pixels + group.count; pixel++) {
            const bool is_lit =
                (double)trial->sums->pixels[*pixel].value > trial->background.low / 4;
            const bool is_spared = verdict == JF_DEAD ? is_in_thin_shadow(trial, *pixel, border)
                                                      : verdict == JF_DEAD_PATCH && is_lit;
            verdicts[*pixel] = is_spared ? JF_SOUND : verdict;
        }
    }
    free(waiting);
    free(group.pixels);
}

static void survey(court *trial)
{
    const size_t count = trial->sums->pixel_count;
    const jf_window window = trial->rings->layout.window;
    trial->image = (plain_means){window.width, window.height, trial->masked,
                                 plain_allocate(count, sizeof(int64_t)),
                                 plain_allocate(count, sizeof(double))};
    trial->often_unread = plain_allocate(count, sizeof(bool));
    trial->unread = plain_allocate(count, sizeof(bool));
    for (size_t i = 0; i < count; i++) {
        const int64_t n = trial->image.seen[i] = seen(trial, i);
        const int64_t value = trial->sums->pixels[i].value, most = trial->history.trusted_max;
        const int64_t counts =
            value < 0 ? value : value % PLAIN_SATURATED + value / PLAIN_SATURATED * most;
        trial->image.means[i] = n ? fmin((double)counts / (double)n, (double)most) : NAN;
        trial->unread[i] =
            trial->masked[i] || trial->sums->pixels[i].errors > 0.875 * (double)trial->sums->frames;
        trial->often_unread[i] =
            trial->masked[i] || trial->sums->pixels[i].errors > trial->sums->frames / 4;
    }
    trial->spill_limit = plain_spill_limit(&trial->image, trial->sums, has_changed(trial));
    trial->background = plain_background_of(&trial->image, trial->sums);
}

jf_verdict *plain_judge(const jf_defect_sums *sums, const bool *masked, const jf_rings *rings,
                        const jf_defect_settings *settings, plain_history history)
{
    jf_verdict *alone = plain_allocate(sums->pixel_count, sizeof *alone);
    jf_verdict *verdicts = plain_allocate(sums->pixel_count, sizeof *verdicts);
    double unmasked = 0;
    for (size_t i = 0; i < sums->pixel_count; i++)
        unmasked += !masked[i];
    court trial = {.sums = sums,
                   .masked = masked,
                   .rings = rings,
                   .settings = settings,
                   .history = history,
                   .false_chance = settings->false_rate / unmasked,
                   .least_lit = plain_allocate(rings->count, sizeof(int64_t)),
                   .ring_level = plain_allocate(rings->count, sizeof(int64_t)),
                   .ring_counts = plain_allocate(rings->count, sizeof(double)),
                   .ring_frames = plain_allocate(rings->count, sizeof(double))};
    for (uint32_t ring = 0; ring < rings->count; ring++) {
        survey_ring(&trial, ring);
        trial.ring_level[ring] = ring_level(&trial, ring);
    }
    survey(&trial);
    for (size_t i = 0; i < sums->pixel_count; i++)
        verdicts[i] = alone[i] = judge_pixel(&trial, i);
    judge_groups(&trial, alone, JF_HOT, verdicts);
    judge_groups(&trial, alone, JF_HOT_PATCH, verdicts);
    judge_groups(&trial, alone, JF_DEAD_PATCH, verdicts);
    free(alone);
    free(trial.unread);
    free(trial.often_unread);
    free(trial.image.seen);
    free(trial.image.means);
    free(trial.least_lit);
    free(trial.ring_level);
    free(trial.ring_counts);
    free(trial.ring_frames);
    return verdicts;
}
