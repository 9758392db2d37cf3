#include "analyser/views.h"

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

static bool same_window(const jf_views *views, const jf_needs *needs)
{
    return memcmp(&views->window, &needs->window, sizeof needs->window) == 0;
}

static bool user_mask_is_current(const jf_views *views, const jf_needs *needs)
{
    return views->user_mask.words && same_window(views, needs) &&
           memcmp(&views->layout, &needs->layout, sizeof needs->layout) == 0 &&
           views->user_version == needs->config->mask_version &&
           views->has_user_mask == (needs->config->mask != NULL);
}

static bool uses_learnt(const jf_learner *learner, const jf_needs *needs)
{
    return needs->config->defects.enable && learner->mask.pixels > 0;
}

static bool spot_mask_is_current(const jf_views *views, const jf_learner *learner,
                                 const jf_needs *needs)
{
    return views->spot_mask.words && views->with_learnt == uses_learnt(learner, needs) &&
           (!views->with_learnt || views->learnt_version == learner->mask_version);
}

static bool rings_serve(const jf_rings *rings, const jf_needs *needs, double most_shift)
{
    const jf_ring_layout layout = jf_ring_layout_of(needs->config, needs->window);
    return rings && jf_ring_shift(&rings->layout, &layout) <= most_shift;
}

static bool spot_rings_are_current(const jf_views *views, const jf_needs *needs)
{
    return !needs->config->spots.enable || needs->config->spots.algorithm != JF_ADAPTIVE ||
           rings_serve(views->rings[JF_VIEW_SPOTS], needs, 0);
}

static bool profile_is_current(const jf_views *views, const jf_needs *needs)
{
    const jf_profile_layout layout = jf_profile_layout_of(needs->config, needs->window);
    return !needs->config->profile.enable ||
           (views->profile && jf_profile_map_serves(views->profile, &layout));
}

static bool learning_is_current(const jf_views *views, const jf_needs *needs)
{
    return views->is_set[JF_VIEW_LEARNING] && views->settings_hash == hash_settings(needs) &&
           rings_serve(views->rings[JF_VIEW_LEARNING], needs, tolerated_shift);
}

bool jf_views_are_ready(const jf_views *views, const jf_learner *learner, const jf_needs *needs)
{
    return user_mask_is_current(views, needs) &&
           (!needs->learning || learning_is_current(views, needs)) &&
           (!needs->spots ||
            (views->is_set[JF_VIEW_SPOTS] && spot_rings_are_current(views, needs) &&
             profile_is_current(views, needs) && spot_mask_is_current(views, learner, needs)));
}

static void drop_rings(jf_views *views, jf_view_role role)
{
    if (views->rings[JF_VIEW_SPOTS] != views->rings[JF_VIEW_LEARNING])
        jf_rings_destroy(views->rings[role]);
    views->rings[role] = NULL;
    views->is_set[role] = views->rings_are_set[role] = false;
}

static bool renew_rings(jf_views *views, jf_view_role role, const jf_needs *needs, jf_pool *pool,
                        jf_error *error)
{
    drop_rings(views, role);
    jf_rings *other = views->rings[role == JF_VIEW_SPOTS ? JF_VIEW_LEARNING : JF_VIEW_SPOTS];
    const jf_ring_layout layout = jf_ring_layout_of(needs->config, needs->window);
    views->rings[role] =
        rings_serve(other, needs, 0) ? other : jf_rings_create(&layout, pool, error);
    return views->rings[role] != NULL;
}

static bool renew_profile(jf_views *views, const jf_needs *needs, jf_pool *pool, jf_error *error)
{
    const jf_profile_layout layout = jf_profile_layout_of(needs->config, needs->window);
    views->is_set[JF_VIEW_SPOTS] = false;
    jf_profile_map_destroy(views->profile);
    views->profile = jf_profile_map_create(&layout, pool, error);
    if (views->profile)
        views->profile->serial = ++views->profile_serial;
    return views->profile != NULL;
}

static bool renew_user_mask(jf_views *views, const jf_needs *needs, jf_error *error)
{
    jf_bitmap mask;
    if (!jf_bitmap_from_mask(&mask, needs->config->mask, needs->window, error))
        return false;
    jf_raw_mask_gaps(&needs->layout, &mask);
    if (!same_window(views, needs)) {
        drop_rings(views, JF_VIEW_SPOTS);
        drop_rings(views, JF_VIEW_LEARNING);
        jf_bitmap_free(&views->user_mask);
    }
    views->window = needs->window;
    views->layout = needs->layout;
    views->user_version = needs->config->mask_version;
    views->has_user_mask = needs->config->mask != NULL;
    /* Loading the same mask again loses nothing that was learnt. */
    if (views->user_mask.words &&
        memcmp(mask.words, views->user_mask.words, jf_bitmap_bytes(&mask)) == 0) {
        jf_bitmap_free(&mask);
        return true;
    }
    jf_bitmap_free(&views->user_mask);
    jf_bitmap_free(&views->spot_mask);
    views->user_mask = mask;
    views->is_set[JF_VIEW_SPOTS] = views->is_set[JF_VIEW_LEARNING] = false;
    return true;
}

static bool renew_spot_mask(jf_views *views, const jf_learner *learner, const jf_needs *needs,
                            jf_error *error)
{
    jf_bitmap *mask = &views->spot_mask;
    views->is_set[JF_VIEW_SPOTS] = false;
    if (!mask->words && !jf_bitmap_create(mask, views->window.width, views->window.height, error))
        return false;
    views->with_learnt = uses_learnt(learner, needs);
    views->learnt_version = learner->mask_version;
    views->mask_version++;
    memcpy(mask->words, views->user_mask.words, jf_bitmap_bytes(mask));
    if (views->with_learnt)
        jf_learnt_mask_add(&learner->mask, learner->findings.window, views->window, mask);
    jf_learnt_mask_add(&views->shadow.mask, views->shadow.window, views->window, mask);
    return true;
}

jf_view jf_views_get(const jf_views *views, jf_view_role role)
{
    return (jf_view){views->window, role == JF_VIEW_SPOTS ? &views->spot_mask : &views->user_mask,
                     views->rings[role], role == JF_VIEW_SPOTS ? views->profile : NULL};
}

bool jf_views_hand_over(jf_views *views, jf_view_role role, jf_backend *backend, jf_error *error)
{
    const jf_view view = jf_views_get(views, role);
    views->is_set[role] =
        backend->calls->set_view(backend, role, &view, views->rings_are_set[role], error);
    views->rings_are_set[role] = views->is_set[role];
    return views->is_set[role];
}

static bool renew_learning(jf_views *views, jf_learner *learner, const jf_needs *needs,
                           jf_backend *backend, jf_pool *pool, jf_error *error)
{
    jf_learner_restart(learner, needs->window);
    if (!rings_serve(views->rings[JF_VIEW_LEARNING], needs, 0) &&
        !renew_rings(views, JF_VIEW_LEARNING, needs, pool, error))
        return false;
    const jf_rings *rings = views->rings[JF_VIEW_LEARNING];
    const jf_bitmap *mask = &views->user_mask;
    views->settings_hash = hash_settings(needs);
    views->fingerprint =
        hash_words(views->settings_hash, mask->words, (size_t)mask->pitch * mask->height);
    views->fingerprint =
        hash_words(views->fingerprint, rings->cell_start, rings->count * JF_SECTORS + 1);
    for (uint32_t cell = 0; cell < rings->count * JF_SECTORS; cell++)
        if (rings->cell_start[cell] < rings->cell_start[cell + 1])
            views->fingerprint =
                hash_words(views->fingerprint, rings->order + rings->cell_start[cell], 1);
    return jf_views_hand_over(views, JF_VIEW_LEARNING, backend, error);
}

bool jf_views_update(jf_views *views, jf_learner *learner, const jf_needs *needs,
                     jf_backend *backend, jf_pool *pool, jf_error *error)
{
    if (!user_mask_is_current(views, needs) && !renew_user_mask(views, needs, error))
        return false;
    if (needs->learning && !learning_is_current(views, needs) &&
        !renew_learning(views, learner, needs, backend, pool, error))
        return false;
    if (!needs->spots)
        return true;
    if (!spot_mask_is_current(views, learner, needs) &&
        !renew_spot_mask(views, learner, needs, error))
        return false;
    if (!spot_rings_are_current(views, needs) &&
        !renew_rings(views, JF_VIEW_SPOTS, needs, pool, error))
        return false;
    if (!profile_is_current(views, needs) && !renew_profile(views, needs, pool, error))
        return false;
    return views->is_set[JF_VIEW_SPOTS] || jf_views_hand_over(views, JF_VIEW_SPOTS, backend, error);
}

void jf_views_set_shadow(jf_views *views, jf_shadow shadow)
{
    if (shadow.mask.pixels || views->shadow.mask.pixels)
        jf_bitmap_free(&views->spot_mask);
    jf_shadow_free(&views->shadow);
    views->shadow = shadow;
}

void jf_views_unset(jf_views *views)
{
    for (int role = 0; role < JF_VIEWS; role++)
        views->is_set[role] = views->rings_are_set[role] = false;
}

void jf_views_free(jf_views *views)
{
    drop_rings(views, JF_VIEW_SPOTS);
    drop_rings(views, JF_VIEW_LEARNING);
    jf_bitmap_free(&views->user_mask);
    jf_bitmap_free(&views->spot_mask);
    jf_profile_map_destroy(views->profile);
    jf_shadow_free(&views->shadow);
}
