#include "analyser/learner.h"

#include <stdlib.h>

/* Before a block is complete, reviews come at HotMinFrames and its doublings up to this count, and
 * from then on at its multiples. */
enum { REVIEW_PERIOD = 1000 };
static const double sweep_degrees = 10;

void jf_learner_reset(jf_learner *learner)
{
    jf_findings_free(&learner->findings);
    free(learner->mask.words);
    *learner = (jf_learner){.findings_version = learner->findings_version + 1,
                            .mask_version = learner->mask_version + 1};
}

static bool judged_on(const jf_learner *learner, jf_window window)
{
    return memcmp(&learner->findings.window, &window, sizeof window) == 0;
}

void jf_learner_restart(jf_learner *learner, jf_window window)
{
    if (!judged_on(learner, window))
        jf_learner_reset(learner);
    learner->frames = 0;
    learner->has_block = learner->unreviewed = false;
}

static bool block_is_full(const jf_learner *learner, const jf_defect_settings *settings)
{
    const int32_t block = settings->block_frames
                              ? JF_MAX(settings->block_frames, settings->min_frames)
                              : JF_MAX_LEARNT_FRAMES;
    return learner->frames >= (uint64_t)block;
}

bool jf_learner_count(jf_learner *learner, const jf_defect_settings *settings, double angle)
{
    learner->least_angle = learner->frames ? fmin(learner->least_angle, angle) : angle;
    learner->most_angle = learner->frames ? fmax(learner->most_angle, angle) : angle;
    learner->frames++;
    learner->unreviewed = true;
    const uint64_t count = learner->frames, least = (uint64_t)settings->min_frames;
    const uint64_t times = count / least;
    const bool doubling =
        count % least == 0 && (times & (times - 1)) == 0 && (count < REVIEW_PERIOD || times == 1);
    return block_is_full(learner, settings) ||
           (!learner->has_block && (doubling || count % REVIEW_PERIOD == 0));
}

/* Sums that have only just begun again would wipe out sound verdicts. */
static bool would_know_less(const jf_learner *learner, const jf_defect_settings *settings)
{
    const uint64_t least = (uint64_t)settings->min_frames;
    return learner->frames < least && learner->findings.frames >= least;
}

bool jf_learner_review(jf_learner *learner, jf_backend *backend, const jf_view *view,
                       const jf_defect_settings *settings, jf_error *error)
{
    const bool full = block_is_full(learner, settings);
    if (learner->frames == 0 || would_know_less(learner, settings) ||
        (learner->has_block && settings->block_frames && !full))
        return true;
    jf_findings findings;
    const bool swept = learner->most_angle - learner->least_angle >= sweep_degrees;
    if (!jf_findings_make(&findings, backend, view, settings, swept, error))
        return false;
    jf_findings_free(&learner->findings);
    learner->findings = findings;
    learner->findings_version++;
    learner->unreviewed = false;
    learner->has_block = full;
    if (full)
        learner->frames = 0;
    return !full || backend->calls->clear_sums(backend, error);
}

bool jf_learner_masks_other_kinds(const jf_learner *learner, const jf_defect_settings *settings)
{
    return learner->mask.words && (learner->applied_intermittent != settings->mask_intermittent ||
                                   learner->applied_patches != settings->mask_patches);
}

bool jf_learner_apply(jf_learner *learner, const jf_defect_settings *settings, jf_error *error)
{
    jf_learnt_mask mask;
    if (!jf_findings_to_mask(&learner->findings, settings, &mask, error))
        return false;
    learner->mask_version += mask.count != learner->mask.count ||
                             (mask.count > 0 && memcmp(mask.words, learner->mask.words,
                                                       mask.count * sizeof *mask.words) != 0);
    free(learner->mask.words);
    learner->mask = mask;
    learner->applied_intermittent = settings->mask_intermittent;
    learner->applied_patches = settings->mask_patches;
    return true;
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

void jf_learner_add_mask(const jf_learner *learner, jf_window window, jf_bitmap *bitmap)
{
    const bool is_same = judged_on(learner, window);
    for (size_t i = 0; i < learner->mask.count; i++) {
        const uint32_t place = learner->mask.words[i].place, pixels = learner->mask.words[i].pixels;
        if (is_same)
            bitmap->words[place] |= pixels;
        else
            add_shifted(place, pixels, learner->findings.window, window, bitmap);
    }
}

jf_defect_counts jf_learner_counts(const jf_learner *learner)
{
    jf_defect_counts counts = learner->findings.counts;
    counts.masked = learner->mask.pixels;
    return counts;
}

jf_defect *jf_learner_list(const jf_learner *learner, size_t limit, size_t *count, jf_error *error)
{
    const jf_window window = learner->findings.window;
    jf_defect *list = jf_findings_list(&learner->findings, limit, count, error);
    const jf_masked_word *words = learner->mask.words;
    for (size_t i = 0, word = 0; i < *count; i++) {
        const uint32_t x = list[i].x - window.x,
                       place = (list[i].y - window.y) * jf_bitmap_pitch(window.width) + x / 32;
        while (word < learner->mask.count && words[word].place < place)
            word++;
        list[i].masked = word < learner->mask.count && words[word].place == place &&
                         words[word].pixels >> x % 32 & 1;
    }
    return list;
}

/* It must suit the frames when it is loaded again, though they be a region of the detector. */
static bool create_saved_mask(const jf_learner *learner, const jf_mask *user, jf_size detector,
                              jf_mask *mask, jf_error *error)
{
    const jf_window window = learner->findings.window;
    const uint32_t width = JF_MAX(window.x + window.width, user->width);
    const uint32_t height = JF_MAX(window.y + window.height, user->height);
    if (width == 0 || height == 0)
        return jf_fail(error, "there is no mask to save: no frame has been learnt from");
    if (user->words && !user->open_ended)
        return jf_mask_create(mask, width, height, error);
    if (!jf_mask_create(mask, JF_MAX(width, detector.width), JF_MAX(height, detector.height),
                        error))
        return false;
    const bool is_whole = window.width == width && window.height == height;
    mask->open_ended = !is_whole && !(detector.width && detector.height);
    return true;
}

bool jf_learner_export(const jf_learner *learner, const jf_config *config, jf_mask *mask,
                       jf_error *error)
{
    const jf_mask none = {0}, *user = config->mask ? config->mask : &none;
    const jf_findings *findings = &learner->findings;
    if (!create_saved_mask(learner, user, jf_detector_size(config, learner->detector), mask, error))
        return false;
    for (size_t y = 0; y < user->height; y++)
        memcpy(mask->words + y * mask->width, user->words + y * user->width,
               user->width * sizeof *user->words);
    jf_findings_mark_mask(findings, &config->defects, mask);
    return true;
}
