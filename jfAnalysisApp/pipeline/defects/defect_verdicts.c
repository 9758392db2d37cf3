#include "pipeline/defects/defect_verdicts.h"

#include <stdlib.h>

/* What a review holds while it runs. */
typedef struct review {
    jf_backend *backend;
    const jf_pixel_map *map;
    bool swept;
    jf_tally tally;
    uint32_t *least_lit;
    jf_verdict_rule rule;
} review;

static bool judge(review *work, const jf_defect_settings *settings, jf_defect_verdicts *verdicts,
                  jf_error *error)
{
    const uint32_t rings = work->map->rings->count;
    work->tally.cells = jf_allocate(rings * JF_SECTORS, sizeof *work->tally.cells, error);
    work->tally.rings = jf_allocate(rings, sizeof *work->tally.rings, error);
    work->least_lit = jf_allocate(rings, sizeof *work->least_lit, error);
    if (!work->tally.cells || !work->tally.rings || !work->least_lit ||
        !work->backend->calls->tally(work->backend, &work->tally, error))
        return false;
    const jf_bitmap *mask = work->map->mask;
    const double pixels = fmax((double)(8 * jf_bitmap_bytes(mask) - jf_bitmap_count(mask)), 1);
    for (uint32_t ring = 0; ring < rings; ring++)
        work->least_lit[ring] = jf_least_lit(work->tally.rings[ring], work->tally.frames,
                                             settings->false_rate / pixels);
    work->rule = (jf_verdict_rule){.frames = work->tally.frames,
                                   .min_frames = settings->min_frames,
                                   .well_spaced = settings->well_spaced,
                                   .swept = work->swept,
                                   .patch_pixels = (uint32_t)settings->patch_pixels,
                                   .dead_bar = log(pixels / settings->false_rate),
                                   .least_lit = work->least_lit};
    size_t count = 0;
    const jf_verdict_word *words =
        work->backend->calls->judge(work->backend, &work->rule, &count, error);
    verdicts->all = words ? jf_allocate(count, sizeof *words, error) : NULL;
    if (!verdicts->all)
        return false;
    memcpy(verdicts->all, words, count * sizeof *words);
    verdicts->count = count;
    return true;
}

/* The pixels of a word that have one verdict. */
static uint32_t pixels_with(const jf_verdict_word *word, jf_verdict verdict)
{
    uint32_t pixels = UINT32_MAX;
    for (int bit = 0; bit < JF_VERDICT_BITS; bit++)
        pixels &= verdict >> bit & 1 ? word->bits[bit] : ~word->bits[bit];
    return pixels;
}

static jf_verdict verdict_at(const jf_verdict_word *word, uint32_t pixel)
{
    uint32_t verdict = 0;
    for (int bit = 0; bit < JF_VERDICT_BITS; bit++)
        verdict |= (word->bits[bit] >> pixel & 1) << bit;
    return (jf_verdict)verdict;
}

JF_VECTORISED static int32_t count_of(const jf_defect_verdicts *verdicts, jf_verdict verdict)
{
    int32_t count = 0;
    for (size_t i = 0; i < verdicts->count; i++)
        count += __builtin_popcount(pixels_with(&verdicts->all[i], verdict));
    return count;
}

/* The share of pixels in cells where even a pixel that never counts could not be called dead. */
static double share_too_dark(const review *work)
{
    const jf_rings *rings = work->map->rings;
    double dark = 0, seen = 0;
    for (uint32_t cell = 0; cell < rings->count * JF_SECTORS; cell++) {
        const jf_cell_sums *sums = &work->tally.cells[cell];
        const double pixels =
            sums->frames ? rings->cell_start[cell + 1] - rings->cell_start[cell] : 0;
        seen += pixels;
        dark += jf_expected_counts(sums) < work->rule.dead_bar ? pixels : 0;
    }
    return seen > 0 ? dark / seen : 1;
}

static uint32_t index_of(jf_window window, const jf_defect *defect)
{
    return (defect->y - window.y) * window.width + defect->x - window.x;
}

static void attach_evidence(jf_defect *defect, const jf_cell_sums *cell, const jf_pixel_sums *pixel)
{
    const int64_t seen = jf_seen(cell, pixel);
    defect->has_evidence = true;
    defect->seen = (uint32_t)seen;
    defect->lit = pixel->lit;
    defect->errors = pixel->errors;
    defect->mean = (double)pixel->value / (double)JF_MAX(seen, 1);
    defect->expected = (double)cell->local_level / (double)JF_MAX(cell->frames, 1);
}

static bool gather_evidence(jf_defect_verdicts *verdicts, const review *work, jf_error *error)
{
    size_t count = 0;
    verdicts->detailed = jf_defect_verdicts_list(verdicts, JF_MAX_EVIDENCE, &count, error);
    uint32_t *indices = jf_allocate(count, sizeof *indices, error);
    jf_pixel_sums *sums = jf_allocate(count, sizeof *sums, error);
    bool ok = verdicts->detailed && indices && sums;
    for (size_t i = 0; ok && i < count; i++)
        indices[i] = index_of(verdicts->window, &verdicts->detailed[i]);
    ok = ok && work->backend->calls->read_pixels(work->backend, indices, count, sums, error);
    for (size_t i = 0; ok && i < count; i++)
        attach_evidence(&verdicts->detailed[i],
                        &work->tally.cells[work->map->rings->cell_of[indices[i]]], &sums[i]);
    verdicts->detailed_count = count;
    free(indices);
    free(sums);
    return ok;
}

bool jf_defect_verdicts_make(jf_defect_verdicts *verdicts, jf_backend *backend,
                             const jf_pixel_map *map, const jf_defect_settings *settings,
                             bool swept, jf_error *error)
{
    review work = {.backend = backend, .map = map, .swept = swept};
    *verdicts = (jf_defect_verdicts){.window = map->window};
    bool ok = judge(&work, settings, verdicts, error);
    if (ok) {
        verdicts->counts = (jf_defect_counts){.hot = count_of(verdicts, JF_HOT),
                                              .dead = count_of(verdicts, JF_DEAD),
                                              .error = count_of(verdicts, JF_ERROR_PIXEL),
                                              .intermittent = count_of(verdicts, JF_INTERMITTENT),
                                              .patch = count_of(verdicts, JF_HOT_PATCH) +
                                                       count_of(verdicts, JF_DEAD_PATCH)};
        verdicts->frames = work.tally.frames;
        verdicts->too_dark_for_dead = share_too_dark(&work);
        ok = gather_evidence(verdicts, &work, error);
    }
    free(work.tally.cells);
    free(work.tally.rings);
    free(work.least_lit);
    if (!ok)
        jf_defect_verdicts_free(verdicts);
    return ok;
}

void jf_defect_verdicts_free(jf_defect_verdicts *verdicts)
{
    free(verdicts->all);
    free(verdicts->detailed);
    *verdicts = (jf_defect_verdicts){0};
}

static jf_defect defect_at(jf_window window, const jf_verdict_word *word, uint32_t pixel)
{
    const uint32_t pitch = jf_bitmap_pitch(window.width);
    return (jf_defect){.x = window.x + word->place % pitch * 32 + pixel,
                       .y = window.y + word->place / pitch,
                       .verdict = verdict_at(word, pixel)};
}

static void add_details(const jf_defect_verdicts *verdicts, jf_defect *list, size_t count)
{
    size_t listed = 0;
    for (size_t i = 0; i < verdicts->detailed_count; i++) {
        const uint32_t index = index_of(verdicts->window, &verdicts->detailed[i]);
        while (listed < count && index_of(verdicts->window, &list[listed]) < index)
            listed++;
        if (listed < count && index_of(verdicts->window, &list[listed]) == index)
            list[listed] = verdicts->detailed[i];
    }
}

jf_defect *jf_defect_verdicts_list(const jf_defect_verdicts *verdicts, size_t limit, size_t *count,
                                   jf_error *error)
{
    const jf_defect_counts counts = verdicts->counts;
    const size_t others = (size_t)counts.hot + (size_t)counts.dead + (size_t)counts.intermittent +
                          (size_t)counts.patch;
    size_t errors_left = limit > others ? limit - others : 0;
    jf_defect *list =
        jf_allocate(JF_MIN(limit, others + (size_t)counts.error), sizeof *list, error);
    *count = 0;
    for (size_t i = 0; list && i < verdicts->count && *count < limit; i++) {
        const jf_verdict_word *word = &verdicts->all[i];
        const uint32_t errors = pixels_with(word, JF_ERROR_PIXEL);
        uint32_t pixels = jf_judged_pixels(word) & ~errors;
        for (uint32_t bits = errors; bits && errors_left > 0; bits &= bits - 1, errors_left--)
            pixels |= bits & -bits;
        for (; pixels && *count < limit; pixels &= pixels - 1)
            list[(*count)++] = defect_at(verdicts->window, word, jf_lowest_bit(pixels));
    }
    add_details(verdicts, list, *count);
    return list;
}

/* The NXmx bit that a verdict sets, or 0 if the settings leave it unmasked. */
static uint32_t mask_word_of(jf_verdict verdict, const jf_defect_settings *settings)
{
    switch (verdict) {
    case JF_ERROR_PIXEL:
        return JF_MASK_DEAD;
    case JF_HOT:
        return JF_MASK_OVER_RESPONDING;
    case JF_DEAD:
        return JF_MASK_UNDER_RESPONDING;
    case JF_INTERMITTENT:
        return settings->mask_intermittent ? JF_MASK_NOISY : 0;
    case JF_HOT_PATCH:
        return settings->mask_patches ? JF_MASK_OVER_RESPONDING : 0;
    case JF_DEAD_PATCH:
        return settings->mask_patches ? JF_MASK_UNDER_RESPONDING : 0;
    default:
        return 0;
    }
}

bool jf_defect_verdicts_to_mask(const jf_defect_verdicts *verdicts,
                                const jf_defect_settings *settings, jf_learnt_mask *mask,
                                jf_error *error)
{
    *mask = (jf_learnt_mask){.words = jf_allocate(verdicts->count, sizeof *mask->words, error)};
    for (size_t i = 0; mask->words && i < verdicts->count; i++) {
        uint32_t pixels = 0;
        for (jf_verdict verdict = 0; verdict < JF_VERDICTS; verdict++)
            pixels |= mask_word_of(verdict, settings) ? pixels_with(&verdicts->all[i], verdict) : 0;
        if (pixels)
            mask->words[mask->count++] = (jf_masked_word){verdicts->all[i].place, pixels};
        mask->pixels += __builtin_popcount(pixels);
    }
    return mask->words != NULL;
}

void jf_defect_verdicts_mark_mask(const jf_defect_verdicts *verdicts,
                                  const jf_defect_settings *settings, jf_mask *mask)
{
    for (size_t i = 0; i < verdicts->count; i++)
        for (uint32_t pixels = jf_judged_pixels(&verdicts->all[i]); pixels; pixels &= pixels - 1) {
            const jf_defect defect =
                defect_at(verdicts->window, &verdicts->all[i], jf_lowest_bit(pixels));
            mask->words[(size_t)defect.y * mask->width + defect.x] |=
                mask_word_of(defect.verdict, settings);
        }
}

static void add_shifted(uint32_t place, uint32_t pixels, jf_window from, jf_window to,
                        jf_bitmap *bitmap)
{
    const uint32_t pitch = jf_bitmap_pitch(from.width);
    for (; pixels; pixels &= pixels - 1) {
        /* A pixel before the window wraps to a large number. */
        const uint32_t x = from.x + place % pitch * 32 + jf_lowest_bit(pixels) - to.x;
        const uint32_t y = from.y + place / pitch - to.y;
        if (x < to.width && y < to.height)
            jf_bitmap_set(bitmap, x, y);
    }
}

void jf_learnt_mask_add(const jf_learnt_mask *mask, jf_window from, jf_window to, jf_bitmap *bitmap)
{
    const bool is_same = memcmp(&from, &to, sizeof to) == 0;
    for (const jf_masked_word *word = mask->words; word && word < mask->words + mask->count; word++)
        if (is_same)
            bitmap->words[word->place] |= word->pixels;
        else
            add_shifted(word->place, word->pixels, from, to, bitmap);
}
