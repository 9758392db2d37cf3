#include "pipeline/defects/defect_learner.h"

#include <stdlib.h>

#include "pipeline/pinned.h"

/* Before a block is complete, reviews come at HotMinFrames and its doublings up to this count, and
 * from then on at its multiples. */
enum { REVIEW_PERIOD = 1000 };
enum { MOST_FIRST_FRAMES = 8 };
static const double sweep_degrees = 10;

void jf_learner_reset(jf_defect_learner *learner)
{
    jf_defect_verdicts_free(&learner->verdicts);
    jf_watch_free(&learner->watch);
    free(learner->mask.words);
    jf_pinned_free(learner->block_tiles.data);
    *learner = (jf_defect_learner){.verdicts_version = learner->verdicts_version + 1,
                                   .watch = learner->watch,
                                   .mask_version = learner->mask_version + 1};
}

static bool has_mask(const jf_defect_learner *learner)
{
    return learner->mask.words != NULL;
}

bool jf_learner_is_of(const jf_defect_learner *learner, jf_window window)
{
    return memcmp(&learner->verdicts.window, &window, sizeof window) == 0;
}

void jf_learner_restart(jf_defect_learner *learner, jf_window window)
{
    if (!jf_learner_is_of(learner, window))
        jf_learner_reset(learner);
    learner->frames = learner->first_frames = learner->block_frames = learner->repeats.count = 0;
    learner->has_block = learner->unreviewed = learner->is_folded = learner->has_lost_sums = false;
}

static bool block_is_full(const jf_defect_learner *learner, const jf_defect_settings *settings)
{
    const int32_t block = settings->block_frames
                              ? JF_MAX(settings->block_frames, settings->min_frames)
                              : JF_MAX_LEARNT_FRAMES;
    return learner->frames >= (uint64_t)block;
}

bool jf_learner_count(jf_defect_learner *learner, const jf_defect_settings *settings,
                      const jf_job *job, double gain, double angle)
{
    if (learner->frames == 0)
        learner->scenes = (jf_scenes){0};
    learner->detector = jf_reported_size(&job->frame);
    learner->pixels = job->rule;
    learner->gain = learner->frames ? fmax(learner->gain, gain) : gain;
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
static bool would_know_less(const jf_defect_learner *learner, uint64_t frames,
                            const jf_defect_settings *settings)
{
    const uint64_t least = (uint64_t)settings->min_frames;
    return frames < least && learner->verdicts.frames >= least;
}

static bool renew_verdicts(jf_defect_learner *learner, jf_backend *backend, const jf_pixel_map *map,
                           const jf_defect_settings *settings, double degrees, bool has_changed,
                           jf_error *error)
{
    const bool swept = degrees >= sweep_degrees;
    const jf_history history = {swept, swept || has_changed, learner->pixels, learner->gain};
    jf_defect_verdicts verdicts;
    if (!jf_defect_verdicts_make(&verdicts, backend, map, settings, &history, error))
        return false;
    jf_defect_verdicts_withdraw(&verdicts, &learner->watch);
    jf_defect_verdicts_free(&learner->verdicts);
    learner->verdicts = verdicts;
    learner->verdicts_version++;
    learner->unreviewed = learner->is_folded = false;
    return true;
}

/* The tiles only serve the search for a shadow, so the block ends even if they cannot be had. */
static bool close_block(jf_defect_learner *learner, jf_backend *backend, jf_window window,
                        jf_error *error)
{
    const size_t bytes = jf_tiling_of(window).count * sizeof(jf_tile);
    const bool is_kept = (backend->prefers_pinned ? jf_reserve_pinned : jf_buffer_reserve)(
                             &learner->block_tiles, bytes, error) &&
                         backend->calls->read_tiles(backend, learner->block_tiles.data, error);
    learner->block_frames = is_kept ? learner->frames : 0;
    learner->frames = 0;
    learner->has_lost_sums = !backend->calls->clear_sums(backend, error);
    return is_kept && !learner->has_lost_sums;
}

bool jf_learner_review(jf_defect_learner *learner, jf_backend *backend, const jf_pixel_map *map,
                       const jf_defect_settings *settings, jf_error *error)
{
    const bool full = block_is_full(learner, settings);
    const bool has_better = (learner->has_block && settings->block_frames) ||
                            (learner->is_folded && learner->frames < learner->verdicts.frames);
    if (learner->frames == 0 || would_know_less(learner, learner->frames, settings) ||
        (has_better && !full))
        return true;
    if (!renew_verdicts(learner, backend, map, settings, learner->most_angle - learner->least_angle,
                        jf_scenes_have_changed(&learner->scenes), error))
        return false;
    learner->has_block = full;
    return !full || close_block(learner, backend, map->window, error);
}

bool jf_learner_wants_first_errors(const jf_defect_learner *learner,
                                   const jf_defect_settings *settings)
{
    const uint64_t frames = learner->frames;
    return frames <= MOST_FIRST_FRAMES && frames > learner->first_frames &&
           (frames & (frames - 1)) == 0 && learner->pixels.overflows &&
           settings->apply_automatically && !has_mask(learner);
}

/* A whole word of errors is a gap, which shows by itself, or an outage, which may be over. */
static void drop_whole_words(jf_defect_verdicts *verdicts)
{
    for (jf_verdict_word *word = verdicts->found; word < verdicts->found + verdicts->count; word++)
        if (jf_judged_pixels(word) == UINT32_MAX)
            *word = (jf_verdict_word){.place = word->place};
}

bool jf_learner_note_first_errors(jf_defect_learner *learner, jf_backend *backend,
                                  const jf_pixel_map *map, const jf_defect_settings *settings,
                                  jf_error *error)
{
    const jf_history history = {.pixels = learner->pixels};
    jf_defect_verdicts verdicts;
    learner->first_frames = learner->frames;
    if (!jf_defect_verdicts_make(&verdicts, backend, map, settings, &history, error))
        return false;
    drop_whole_words(&verdicts);
    const bool ok = jf_defect_verdicts_watch(&verdicts, settings, &learner->watch, error);
    jf_defect_verdicts_free(&verdicts);
    return ok;
}

bool jf_learner_wants_fold(const jf_defect_learner *learner, const jf_defect_settings *settings,
                           uint64_t total)
{
    const uint64_t block =
        settings->block_frames > 0 ? (uint64_t)settings->block_frames : UINT64_MAX;
    return !would_know_less(learner, total, settings) &&
           total >= JF_MIN(learner->verdicts.frames, block);
}

bool jf_learner_review_folded(jf_defect_learner *learner, jf_backend *backend,
                              const jf_pixel_map *map, const jf_config *config,
                              const jf_sums_origin *origin, jf_error *error)
{
    const double least = fmin(origin->least_angle, learner->frames ? learner->least_angle : NAN);
    const double most = fmax(origin->most_angle, learner->frames ? learner->most_angle : NAN);
    const bool has_changed =
        origin->has_changed && (learner->frames == 0 || jf_scenes_have_changed(&learner->scenes));
    if (learner->frames == 0)
        learner->pixels =
            (jf_pixel_rule){.highest = origin->highest, .overflows = origin->overflows};
    learner->gain = fmax(origin->gain, learner->frames ? learner->gain : 0);
    if (!renew_verdicts(learner, backend, map, &config->defects, most - least, has_changed, error))
        return false;
    if (learner->frames == 0)
        learner->detector = origin->detector;
    learner->is_folded = true;
    return true;
}

void jf_defect_sums_negate(jf_defect_sums *sums)
{
    sums->frames = 0 - sums->frames;
    for (jf_cell_sums *cell = sums->cells; cell < sums->cells + sums->cell_count; cell++)
        *cell = (jf_cell_sums){-cell->frames, -cell->level, -cell->local_level};
    for (jf_pixel_sums *pixel = sums->pixels; pixel < sums->pixels + sums->pixel_count; pixel++)
        *pixel = (jf_pixel_sums){-pixel->value,     -pixel->error_level,      0 - pixel->lit,
                                 0 - pixel->errors, 0 - pixel->usable_errors, 0};
}

static void add_tiles(jf_tile *tiles, const jf_tile *more, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        tiles[i].counts += more[i].counts, tiles[i].seen += more[i].seen;
}

bool jf_learner_read_mean(const jf_defect_learner *learner, jf_backend *backend,
                          const jf_pixel_map *map, jf_mean_image *image, jf_error *error)
{
    if (!jf_mean_image_create(image, map->rings, error))
        return false;
    if (!backend->calls->read_tiles(backend, image->tiles, error)) {
        jf_mean_image_free(image);
        return false;
    }
    if (learner->block_frames)
        add_tiles(image->tiles, learner->block_tiles.data, image->grid.count);
    image->frames = learner->frames + learner->block_frames;
    return true;
}

bool jf_learner_masks_other_kinds(const jf_defect_learner *learner,
                                  const jf_defect_settings *settings)
{
    return has_mask(learner) && (learner->applied_intermittent != settings->mask_intermittent ||
                                 learner->applied_patches != settings->mask_patches);
}

static bool renew_mask(jf_defect_learner *learner, jf_error *error)
{
    const jf_defect_watch *watch = &learner->watch;
    jf_learnt_mask mask = {.words = jf_allocate(watch->count, sizeof *mask.words, error)};
    if (!mask.words)
        return false;
    learner->masked = 0;
    for (uint32_t i = 0; i < watch->count; i++) {
        const uint32_t all = jf_masked_pixels(&watch->words[i]),
                       hidden = all & ~watch->words[i].error;
        if (hidden)
            mask.words[mask.count++] = (jf_masked_word){watch->words[i].place, hidden};
        mask.pixels += __builtin_popcount(hidden);
        learner->masked += __builtin_popcount(all);
    }
    learner->mask_version += mask.count != learner->mask.count ||
                             (mask.count > 0 && memcmp(mask.words, learner->mask.words,
                                                       mask.count * sizeof *mask.words) != 0);
    free(learner->mask.words);
    learner->mask = mask;
    return true;
}

static void settle_watch(jf_defect_learner *learner)
{
    jf_watch_settle(&learner->watch);
    learner->verdicts_version += jf_defect_verdicts_withdraw(&learner->verdicts, &learner->watch);
}

bool jf_learner_release(jf_defect_learner *learner, jf_error *error)
{
    settle_watch(learner);
    return !has_mask(learner) || renew_mask(learner, error);
}

bool jf_learner_apply(jf_defect_learner *learner, const jf_defect_settings *settings,
                      jf_error *error)
{
    if (!jf_defect_verdicts_watch(&learner->verdicts, settings, &learner->watch, error))
        return false;
    settle_watch(learner);
    if (!renew_mask(learner, error))
        return false;
    learner->applied_intermittent = settings->mask_intermittent;
    learner->applied_patches = settings->mask_patches;
    learner->releases = 0;
    return true;
}

jf_defect_counts jf_learner_counts(const jf_defect_learner *learner)
{
    jf_defect_counts counts = learner->verdicts.counts;
    counts.masked = learner->masked;
    return counts;
}

jf_defect *jf_learner_list(const jf_defect_learner *learner, size_t limit, size_t *count,
                           jf_error *error)
{
    const jf_window window = learner->verdicts.window;
    jf_defect *list = jf_defect_verdicts_list(&learner->verdicts, limit, count, error);
    const jf_watch_list masked = jf_watch_list_of(&learner->watch);
    for (size_t i = 0; i < *count; i++) {
        const uint32_t x = list[i].x - window.x, y = list[i].y - window.y;
        const jf_watched_word *word =
            jf_watched_at(&masked, y * jf_bitmap_pitch(window.width) + x / 32);
        list[i].masked = has_mask(learner) && word && jf_masked_pixels(word) >> x % 32 & 1;
    }
    return list;
}

/* It must suit the frames when it is loaded again, though they be a region of the detector. */
static bool create_saved_mask(const jf_defect_learner *learner, const jf_mask *user,
                              jf_size detector, jf_mask *mask, jf_error *error)
{
    const jf_window window = learner->verdicts.window;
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

bool jf_learner_export(const jf_defect_learner *learner, const jf_config *config, jf_mask *mask,
                       jf_error *error)
{
    const jf_mask none = {0}, *user = config->mask ? config->mask : &none;
    const jf_defect_verdicts *verdicts = &learner->verdicts;
    if (!create_saved_mask(learner, user, jf_detector_size(config, learner->detector), mask, error))
        return false;
    for (size_t y = 0; y < user->height; y++)
        memcpy(mask->words + y * mask->width, user->words + y * user->width,
               user->width * sizeof *user->words);
    jf_defect_verdicts_mark_mask(verdicts, &config->defects, mask);
    return true;
}
