#include "features/runs/grid/fixed_spots.h"

#include <stdlib.h>

enum { MOST_PIXELS = 16, LEAST_FRAMES = 12, MOST_FRAMES_UNSEEN = 2 };
static const double reach = 1, steady_ratio = 1.5;

static bool may_be_fixed(const jf_bragg_settings *rule, const jf_spot *spot)
{
    return spot->pixels <= MOST_PIXELS && jf_is_bragg_spot(rule, spot);
}

static int by_y(const void *first, const void *second)
{
    const jf_suspect *a = first, *b = second;
    return (a->y > b->y) - (a->y < b->y);
}

static void keep(jf_fixed_spots *fixed, jf_suspect suspect)
{
    fixed->suspects[fixed->suspected.spots++] = suspect;
    fixed->suspected.intensity += suspect.intensity;
}

static void list_suspects(jf_fixed_spots *fixed, const jf_bragg_settings *rule,
                          const jf_result *result)
{
    for (int32_t i = 0; i < result->scalars.spots && fixed->suspected.spots < JF_MOST_FIXED_SPOTS;
         i++) {
        const jf_spot *spot = &result->spots[i];
        if (may_be_fixed(rule, spot))
            keep(fixed, (jf_suspect){spot->x, spot->y, (double)spot->intensity, 0});
    }
    qsort(fixed->suspects, (size_t)fixed->suspected.spots, sizeof(jf_suspect), by_y);
}

static int32_t first_from(const jf_fixed_spots *fixed, double y)
{
    int32_t low = 0, high = fixed->suspected.spots;
    while (low < high) {
        const int32_t middle = (low + high) / 2;
        if (fixed->suspects[middle].y < y)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void recognise(jf_fixed_spots *fixed, const jf_spot *spot)
{
    for (int32_t i = first_from(fixed, spot->y - reach);
         i < fixed->suspected.spots && fixed->suspects[i].y <= spot->y + reach; i++) {
        jf_suspect *suspect = &fixed->suspects[i];
        const double ratio = (double)spot->intensity / suspect->intensity;
        if (fabs(suspect->x - spot->x) <= reach && ratio < steady_ratio && ratio > 1 / steady_ratio)
            suspect->last_seen = fixed->frames;
    }
}

/* Drops the suspects last seen before a frame, and returns their sum. */
static jf_spot_sum release(jf_fixed_spots *fixed, int32_t frame)
{
    const jf_spot_sum before = fixed->suspected;
    fixed->suspected = (jf_spot_sum){0};
    for (int32_t i = 0; i < before.spots; i++)
        if (fixed->suspects[i].last_seen >= frame)
            keep(fixed, fixed->suspects[i]);
    return (jf_spot_sum){before.spots - fixed->suspected.spots,
                         before.intensity - fixed->suspected.intensity};
}

static void follow_suspects(jf_fixed_spots *fixed, const jf_bragg_settings *rule,
                            const jf_result *result)
{
    for (int32_t i = 0; i < result->scalars.spots; i++)
        if (may_be_fixed(rule, &result->spots[i]))
            recognise(fixed, &result->spots[i]);
    release(fixed, fixed->frames - MOST_FRAMES_UNSEEN);
    if (result->scalars.mask_version == fixed->mask_version ||
        fixed->mask_changes == JF_MOST_MASK_CHANGES)
        return;
    release(fixed, fixed->frames - 1);
    const jf_spot_sum gone = release(fixed, fixed->frames);
    /* A crystal in the first cells may fade just as the mask changes elsewhere. */
    const bool were_hot = fixed->frames >= LEAST_FRAMES ||
                          result->scalars.defects.hot - fixed->hot_pixels >= gone.spots;
    fixed->masked[fixed->mask_changes].frame = fixed->frames;
    fixed->masked[fixed->mask_changes].sum = gone;
    fixed->mask_changes += gone.spots > 0 && were_hot;
}

int32_t jf_fixed_spots_add(jf_fixed_spots *fixed, const jf_bragg_settings *rule,
                           const jf_result *result)
{
    if (fixed->frames == 0)
        list_suspects(fixed, rule, result);
    else if (fixed->suspected.spots > 0)
        follow_suspects(fixed, rule, result);
    fixed->mask_version = result->scalars.mask_version;
    fixed->hot_pixels = result->scalars.defects.hot;
    return fixed->frames++;
}

jf_spot_sum jf_fixed_spots_on(const jf_fixed_spots *fixed, int32_t frame)
{
    jf_spot_sum hot = fixed->frames >= LEAST_FRAMES ? fixed->suspected : (jf_spot_sum){0};
    for (int32_t i = 0; i < fixed->mask_changes; i++)
        if (frame < fixed->masked[i].frame) {
            hot.spots += fixed->masked[i].sum.spots;
            hot.intensity += fixed->masked[i].sum.intensity;
        }
    return hot;
}
