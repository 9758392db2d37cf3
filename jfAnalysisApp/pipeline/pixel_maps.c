#include "pipeline/pixel_maps.h"

/* Learning keeps its rings until they are this many pixels out. */
static const double tolerated_shift = 1;

/* FNV-1a, a word at a time. */
static uint64_t hash_words(uint64_t hash, const uint32_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hash = (hash ^ words[i]) * 0x100000001B3U;
    return hash;
}

/* Of the settings that change what a frame adds to the sums. */
static uint64_t hash_settings(const jf_needs *needs)
{
    const jf_config *config = needs->config;
    const float lit[] = {(float)config->defects.sigma, (float)config->defects.margin};
    uint32_t words[5] = {(uint32_t)config->input.trusted_min, (uint32_t)config->input.trusted_max,
                         (uint32_t)config->input.markers};
    memcpy(words + 3, lit, sizeof lit);
    const uint32_t raw[] = {(uint32_t)needs->calibration,
                            (uint32_t)config->jungfrau.zero_negatives};
    return hash_words(hash_words(0xCBF29CE484222325U, words, JF_COUNT(words)), raw,
                      needs->layout.width ? JF_COUNT(raw) : 0);
}

static bool same_window(const jf_pixel_maps *maps, const jf_needs *needs)
{
    return memcmp(&maps->window, &needs->window, sizeof needs->window) == 0;
}

static bool user_mask_is_current(const jf_pixel_maps *maps, const jf_needs *needs)
{
    return maps->user_mask.words && same_window(maps, needs) &&
           memcmp(&maps->layout, &needs->layout, sizeof needs->layout) == 0 &&
           maps->user_version == needs->config->mask_version &&
           maps->has_user_mask == (needs->config->mask != NULL);
}

static bool uses_learnt(const jf_defect_learner *learner, const jf_needs *needs)
{
    return needs->config->defects.enable && learner->mask.pixels > 0;
}

static bool spot_mask_is_current(const jf_pixel_maps *maps, const jf_defect_learner *learner,
                                 const jf_needs *needs)
{
    return maps->spot_mask.words && maps->changes == needs->config->mask_changes.runs &&
           maps->with_learnt == uses_learnt(learner, needs) &&
           (!maps->with_learnt || maps->learnt_version == learner->mask_version);
}

static bool rings_serve(const jf_rings *rings, const jf_needs *needs, double most_shift)
{
    const jf_ring_layout layout = jf_ring_layout_of(needs->config, needs->window);
    return rings && jf_ring_shift(&rings->layout, &layout) <= most_shift;
}

static bool spot_rings_are_current(const jf_pixel_maps *maps, const jf_needs *needs)
{
    return !needs->config->spots.enable || needs->config->spots.algorithm != JF_ADAPTIVE ||
           rings_serve(maps->rings[JF_MAP_SPOTS], needs, 0);
}

static bool profile_is_current(const jf_pixel_maps *maps, const jf_needs *needs)
{
    const jf_profile_layout layout = jf_profile_layout_of(needs->config, needs->window);
    return !jf_needs_samples(needs->config) ||
           (maps->profile && jf_profile_map_serves(maps->profile, &layout));
}

static bool learning_is_current(const jf_pixel_maps *maps, const jf_needs *needs)
{
    return maps->is_set[JF_MAP_LEARNING] && maps->settings_hash == hash_settings(needs) &&
           rings_serve(maps->rings[JF_MAP_LEARNING], needs, tolerated_shift);
}

bool jf_pixel_maps_are_ready(const jf_pixel_maps *maps, const jf_defect_learner *learner,
                             const jf_needs *needs)
{
    return user_mask_is_current(maps, needs) &&
           (!needs->learning || learning_is_current(maps, needs)) &&
           (!needs->spots ||
            (maps->is_set[JF_MAP_SPOTS] && spot_rings_are_current(maps, needs) &&
             profile_is_current(maps, needs) && spot_mask_is_current(maps, learner, needs)));
}

static void drop_rings(jf_pixel_maps *maps, jf_map_role role)
{
    if (maps->rings[JF_MAP_SPOTS] != maps->rings[JF_MAP_LEARNING])
        jf_rings_destroy(maps->rings[role]);
    maps->rings[role] = NULL;
    maps->is_set[role] = maps->rings_are_set[role] = false;
}

static bool renew_rings(jf_pixel_maps *maps, jf_map_role role, const jf_needs *needs, jf_pool *pool,
                        jf_error *error)
{
    drop_rings(maps, role);
    jf_rings *other = maps->rings[role == JF_MAP_SPOTS ? JF_MAP_LEARNING : JF_MAP_SPOTS];
    const jf_ring_layout layout = jf_ring_layout_of(needs->config, needs->window);
    maps->rings[role] =
        rings_serve(other, needs, 0) ? other : jf_rings_create(&layout, pool, error);
    return maps->rings[role] != NULL;
}

static bool renew_profile(jf_pixel_maps *maps, const jf_needs *needs, jf_pool *pool,
                          jf_error *error)
{
    const jf_profile_layout layout = jf_profile_layout_of(needs->config, needs->window);
    maps->is_set[JF_MAP_SPOTS] = false;
    jf_profile_map_destroy(maps->profile);
    maps->profile = jf_profile_map_create(&layout, pool, error);
    if (maps->profile)
        maps->profile->serial = ++maps->profile_serial;
    return maps->profile != NULL;
}

static bool renew_user_mask(jf_pixel_maps *maps, const jf_needs *needs, jf_error *error)
{
    jf_bitmap mask;
    if (!jf_bitmap_from_mask(&mask, needs->config->mask, needs->window, error))
        return false;
    jf_raw_mask_gaps(&needs->layout, &mask);
    if (!same_window(maps, needs)) {
        drop_rings(maps, JF_MAP_SPOTS);
        drop_rings(maps, JF_MAP_LEARNING);
        jf_bitmap_free(&maps->user_mask);
    }
    if (maps->changes) /* another mask's may have the same address */
        jf_bitmap_free(&maps->spot_mask);
    maps->window = needs->window;
    maps->layout = needs->layout;
    maps->user_version = needs->config->mask_version;
    maps->has_user_mask = needs->config->mask != NULL;
    /* Loading the same mask again loses nothing that was learnt. */
    if (maps->user_mask.words &&
        memcmp(mask.words, maps->user_mask.words, jf_bitmap_bytes(&mask)) == 0) {
        jf_bitmap_free(&mask);
        return true;
    }
    jf_bitmap_free(&maps->user_mask);
    jf_bitmap_free(&maps->spot_mask);
    maps->user_mask = mask;
    maps->is_set[JF_MAP_SPOTS] = maps->is_set[JF_MAP_LEARNING] = false;
    return true;
}

static void apply_changes(const jf_needs *needs, jf_bitmap *mask)
{
    const jf_mask_changes *changes = &needs->config->mask_changes;
    const jf_mask *first = needs->config->mask;
    for (size_t i = 0; i < changes->count; i++) {
        const jf_pixel_run run = changes->runs[i];
        for (uint32_t x = run.x; x < (uint32_t)run.x + run.length; x++) {
            const uint32_t column = x - needs->window.x, row = run.y - needs->window.y;
            if (!jf_window_holds(needs->window, x, run.y))
                continue;
            jf_bitmap_set(mask, column, row);
            if (first->words[run.y * first->width + x])
                mask->words[row * mask->pitch + column / 32] ^= 1U << column % 32;
        }
    }
    jf_raw_mask_gaps(&needs->layout, mask);
}

static bool renew_spot_mask(jf_pixel_maps *maps, const jf_defect_learner *learner,
                            const jf_needs *needs, jf_error *error)
{
    jf_bitmap *mask = &maps->spot_mask;
    maps->is_set[JF_MAP_SPOTS] = false;
    if (!mask->words && !jf_bitmap_create(mask, maps->window.width, maps->window.height, error))
        return false;
    maps->with_learnt = uses_learnt(learner, needs);
    maps->learnt_version = learner->mask_version;
    maps->mask_version++;
    memcpy(mask->words, maps->user_mask.words, jf_bitmap_bytes(mask));
    maps->changes = needs->config->mask_changes.runs;
    if (maps->changes)
        apply_changes(needs, mask);
    if (maps->with_learnt)
        jf_learnt_mask_add(&learner->mask, learner->verdicts.window, maps->window, mask);
    jf_learnt_mask_add(&maps->shadow.mask, maps->shadow.window, maps->window, mask);
    return true;
}

jf_pixel_map jf_pixel_maps_get(const jf_pixel_maps *maps, jf_map_role role)
{
    return (jf_pixel_map){maps->window, role == JF_MAP_SPOTS ? &maps->spot_mask : &maps->user_mask,
                          maps->rings[role], role == JF_MAP_SPOTS ? maps->profile : NULL};
}

bool jf_pixel_maps_hand_over(jf_pixel_maps *maps, jf_map_role role, jf_backend *backend,
                             jf_error *error)
{
    const jf_pixel_map map = jf_pixel_maps_get(maps, role);
    maps->is_set[role] =
        backend->calls->set_map(backend, role, &map, maps->rings_are_set[role], error);
    maps->rings_are_set[role] = maps->is_set[role];
    return maps->is_set[role];
}

static bool renew_learning(jf_pixel_maps *maps, jf_defect_learner *learner, const jf_needs *needs,
                           jf_backend *backend, jf_pool *pool, jf_error *error)
{
    jf_learner_restart(learner, needs->window);
    if (!rings_serve(maps->rings[JF_MAP_LEARNING], needs, 0) &&
        !renew_rings(maps, JF_MAP_LEARNING, needs, pool, error))
        return false;
    const jf_rings *rings = maps->rings[JF_MAP_LEARNING];
    const jf_bitmap *mask = &maps->user_mask;
    maps->settings_hash = hash_settings(needs);
    maps->fingerprint =
        hash_words(maps->settings_hash, mask->words, (size_t)mask->pitch * mask->height);
    maps->fingerprint =
        hash_words(maps->fingerprint, rings->cell_start, rings->count * JF_SECTORS + 1);
    for (uint32_t cell = 0; cell < rings->count * JF_SECTORS; cell++)
        if (rings->cell_start[cell] < rings->cell_start[cell + 1])
            maps->fingerprint =
                hash_words(maps->fingerprint, rings->order + rings->cell_start[cell], 1);
    return jf_pixel_maps_hand_over(maps, JF_MAP_LEARNING, backend, error);
}

bool jf_pixel_maps_update(jf_pixel_maps *maps, jf_defect_learner *learner, const jf_needs *needs,
                          jf_backend *backend, jf_pool *pool, jf_error *error)
{
    if (!user_mask_is_current(maps, needs) && !renew_user_mask(maps, needs, error))
        return false;
    if (needs->learning && !learning_is_current(maps, needs) &&
        !renew_learning(maps, learner, needs, backend, pool, error))
        return false;
    if (!needs->spots)
        return true;
    if (!spot_mask_is_current(maps, learner, needs) &&
        !renew_spot_mask(maps, learner, needs, error))
        return false;
    if (!spot_rings_are_current(maps, needs) &&
        !renew_rings(maps, JF_MAP_SPOTS, needs, pool, error))
        return false;
    if (!profile_is_current(maps, needs) && !renew_profile(maps, needs, pool, error))
        return false;
    return maps->is_set[JF_MAP_SPOTS] ||
           jf_pixel_maps_hand_over(maps, JF_MAP_SPOTS, backend, error);
}

void jf_pixel_maps_set_shadow(jf_pixel_maps *maps, jf_shadow shadow)
{
    if (shadow.mask.pixels || maps->shadow.mask.pixels)
        jf_bitmap_free(&maps->spot_mask);
    jf_shadow_free(&maps->shadow);
    maps->shadow = shadow;
}

void jf_pixel_maps_unset(jf_pixel_maps *maps)
{
    for (int role = 0; role < JF_MAP_ROLES; role++)
        maps->is_set[role] = maps->rings_are_set[role] = false;
}

void jf_pixel_maps_free(jf_pixel_maps *maps)
{
    drop_rings(maps, JF_MAP_SPOTS);
    drop_rings(maps, JF_MAP_LEARNING);
    jf_bitmap_free(&maps->user_mask);
    jf_bitmap_free(&maps->spot_mask);
    jf_profile_map_destroy(maps->profile);
    jf_shadow_free(&maps->shadow);
}
