#include "pipeline/defects/defect_verdicts.h"

#include <stdlib.h>

static bool judge(const jf_review *work, jf_defect_verdicts *verdicts, jf_error *error)
{
    size_t count = 0;
    const jf_verdict_word *words =
        work->backend->calls->judge(work->backend, &work->rule, &count, error);
    verdicts->found = words ? jf_allocate(count, sizeof *words, error) : NULL;
    verdicts->all = verdicts->found ? jf_allocate(count, sizeof *words, error) : NULL;
    if (!verdicts->all)
        return false;
    memcpy(verdicts->found, words, count * sizeof *words);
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

static jf_defect_counts counts_of(const jf_defect_verdicts *verdicts)
{
    return (jf_defect_counts){.hot = count_of(verdicts, JF_HOT),
                              .dead = count_of(verdicts, JF_DEAD),
                              .error = count_of(verdicts, JF_ERROR_PIXEL),
                              .intermittent = count_of(verdicts, JF_INTERMITTENT),
                              .patch = count_of(verdicts, JF_HOT_PATCH) +
                                       count_of(verdicts, JF_DEAD_PATCH)};
}

/* The sum that a sound pixel must exceed, for one that never counts to be called dead. */
static double most_unprovable_counts(const jf_verdict_rule *rule)
{
    double low = 0, high = 1e12;
    while (high - low > 1e-9 * high) {
        const double middle = (low + high) / 2;
        *(jf_is_too_few(rule, 0, middle) ? &high : &low) = middle;
    }
    return low;
}

/* The share of pixels in cells whose sound pixels have no more than that. */
static double share_too_dark(const jf_review *work)
{
    const jf_rings *rings = work->map->rings;
    const double unprovable = most_unprovable_counts(&work->rule);
    uint32_t dark = 0, seen = 0;
    for (uint32_t cell = 0; cell < rings->count * JF_SECTORS; cell++) {
        const jf_cell_sums *sums = &work->tally.cells[cell];
        const uint32_t pixels =
            sums->frames ? rings->cell_start[cell + 1] - rings->cell_start[cell] : 0;
        seen += pixels;
        if (jf_expected_counts(sums->local_level, sums->frames) <= unprovable &&
            jf_faint_counts(&work->tally.rings[cell / JF_SECTORS], sums->frames) <= unprovable)
            dark += pixels;
    }
    return seen > 0 ? (double)dark / seen : 1;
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

static bool gather_evidence(jf_defect_verdicts *verdicts, const jf_review *work, jf_error *error)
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
                             const jf_history *history, jf_error *error)
{
    jf_review work = {.backend = backend, .map = map};
    *verdicts = (jf_defect_verdicts){.window = map->window};
    bool ok = jf_review_begin(&work, settings, history, error) && judge(&work, verdicts, error);
    if (ok) {
        verdicts->counts = counts_of(verdicts);
        verdicts->frames = work.tally.frames;
        verdicts->too_dark_for_dead = share_too_dark(&work);
        ok = gather_evidence(verdicts, &work, error);
    }
    jf_review_free(&work);
    if (!ok)
        jf_defect_verdicts_free(verdicts);
    return ok;
}

void jf_defect_verdicts_free(jf_defect_verdicts *verdicts)
{
    free(verdicts->found);
    free(verdicts->all);
    free(verdicts->detailed);
    *verdicts = (jf_defect_verdicts){0};
}

static uint32_t pixels_of_same_verdict(const jf_verdict_word *word, const jf_watched_word *watched)
{
    return (pixels_with(word, JF_ERROR_PIXEL) & watched->error) |
           (pixels_with(word, JF_HOT) & watched->hot) |
           (pixels_with(word, JF_DEAD) & watched->dead);
}

bool jf_defect_verdicts_withdraw(jf_defect_verdicts *verdicts, const jf_defect_watch *watch)
{
    bool has_changed = false;
    for (size_t i = 0, next = 0; i < verdicts->count; i++) {
        jf_verdict_word word = verdicts->found[i];
        while (next < watch->count && watch->words[next].place < word.place)
            next++;
        const uint32_t well = next < watch->count && watch->words[next].place == word.place
                                  ? jf_watch_well_pixels(watch, &watch->words[next]) &
                                        pixels_of_same_verdict(&word, &watch->words[next])
                                  : 0;
        for (int bit = 0; bit < JF_VERDICT_BITS; bit++)
            word.bits[bit] &= ~well;
        has_changed |= jf_judged_pixels(&word) != jf_judged_pixels(&verdicts->all[i]);
        verdicts->all[i] = word;
    }
    if (has_changed)
        verdicts->counts = counts_of(verdicts);
    return has_changed;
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

static jf_watched_word watched_word_of(const jf_verdict_word *word,
                                       const jf_defect_settings *settings)
{
    jf_watched_word watched = {.place = word->place,
                               .error = pixels_with(word, JF_ERROR_PIXEL),
                               .hot = pixels_with(word, JF_HOT),
                               .dead = pixels_with(word, JF_DEAD)};
    for (jf_verdict verdict = JF_INTERMITTENT; verdict < JF_VERDICTS; verdict++)
        watched.other |= mask_word_of(verdict, settings) ? pixels_with(word, verdict) : 0;
    return watched;
}

bool jf_defect_verdicts_watch(const jf_defect_verdicts *verdicts,
                              const jf_defect_settings *settings, jf_defect_watch *watch,
                              jf_error *error)
{
    jf_watched_word *words = jf_allocate(verdicts->count, sizeof *words, error);
    uint32_t count = 0;
    for (size_t i = 0; words && i < verdicts->count; i++) {
        words[count] = watched_word_of(&verdicts->found[i], settings);
        count += jf_masked_pixels(&words[count]) != 0;
    }
    return words && jf_watch_renew(watch, words, count, error);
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
