#include "features/runs/rotation/trails.h"

#include <math.h>

enum { SQUARE = 4 }; /* pixels that share a bucket, along each side */
static const float reach = 1;
/* Pixels by which two centroids of one reflection may differ: always, and with one count. */
static const float least_leeway = 0.1F, counting_leeway = 1.5F;

typedef struct trail {
    float x, y, counts;
    uint32_t first, last; /* frames */
} trail;

static int square_of(float position)
{
    return (int)(position + SQUARE) / SQUARE;
}

static uint32_t bucket_of(int column, int row)
{
    return ((uint32_t)column * 0x9E3779B1U + (uint32_t)row * 0x85EBCA77U) >> (32 - JF_TRAIL_BITS);
}

/* The last frame of each trail that is within reach, and 0 for the others. */
static void match(const jf_trail_bucket *bucket, float x, float y, uint32_t *restrict lasts)
{
#pragma GCC unroll 1 /* or it would be unrolled before it could be vectorised */
    for (int i = 0; i < JF_TRAILS_A_BUCKET; i++) {
        const int is_near = (fabsf(bucket->x[i] - x) <= reach) & (fabsf(bucket->y[i] - y) <= reach);
        lasts[i] = bucket->last[i] & (uint32_t)-is_near;
    }
}

/* Takes out the latest trail within reach; zeros if there is none. It tries four squares even if
 * some are the same, since that costs less than branches that cannot be foreseen. */
static trail take_trail_near(jf_trails *trails, float x, float y)
{
    const int left = square_of(x - reach), right = square_of(x + reach);
    const int top = square_of(y - reach), bottom = square_of(y + reach);
    const uint32_t near[] = {bucket_of(left, top), bucket_of(right, top), bucket_of(left, bottom),
                             bucket_of(right, bottom)};
    uint32_t lasts[JF_COUNT(near) * JF_TRAILS_A_BUCKET];
    for (size_t i = 0; i < JF_COUNT(near); i++)
        match(&trails->buckets[near[i]], x, y, &lasts[i * JF_TRAILS_A_BUCKET]);
    uint64_t best = 0; /* a frame, over an index that counts down so that the first of them wins */
    for (size_t i = 0; i < JF_COUNT(lasts); i++)
        best = JF_MAX(best, (uint64_t)lasts[i] << 32 | (uint32_t)~i);
    const uint32_t index = ~(uint32_t)best, i = index % JF_TRAILS_A_BUCKET;
    if (lasts[index] == 0)
        return (trail){0};
    jf_trail_bucket *bucket = &trails->buckets[near[index / JF_TRAILS_A_BUCKET]];
    bucket->last[i] = 0;
    return (trail){bucket->x[i], bucket->y[i], bucket->counts[i], bucket->first[i], lasts[index]};
}

static void put(jf_trails *trails, trail own)
{
    jf_trail_bucket *bucket = &trails->buckets[bucket_of(square_of(own.x), square_of(own.y))];
    uint64_t oldest = UINT64_MAX; /* a frame, over an index */
    for (uint32_t i = 0; i < JF_TRAILS_A_BUCKET; i++)
        oldest = JF_MIN(oldest, (uint64_t)bucket->last[i] << 32 | i);
    const uint32_t i = (uint32_t)oldest;
    bucket->x[i] = own.x, bucket->y[i] = own.y, bucket->counts[i] = own.counts;
    bucket->first[i] = own.first, bucket->last[i] = own.last;
}

static bool is_same_place(trail one, trail other)
{
    const float leeway = least_leeway + counting_leeway / sqrtf(JF_MIN(one.counts, other.counts));
    return fabsf(one.x - other.x) <= leeway && fabsf(one.y - other.y) <= leeway;
}

jf_trail_step jf_trails_follow(jf_trails *trails, const jf_spot *spot)
{
    const float x = (float)spot->x, y = (float)spot->y;
    const trail before = take_trail_near(trails, x, y);
    const uint32_t age = trails->frame - before.last;
    const uint32_t first = before.last > 0 && age <= 2 ? before.first : trails->frame;
    const trail now = {x, y, (float)JF_MAX(spot->intensity, 1), first, trails->frame};
    put(trails, now);
    if (first == 1)
        return JF_TRAIL_FIXED;
    if (before.last == 0)
        return JF_TRAIL_BEGINS;
    if (age > 1)
        return age == 2 ? JF_TRAIL_FLICKERS : JF_TRAIL_RETURNS;
    return is_same_place(before, now) ? JF_TRAIL_STAYS : JF_TRAIL_SHIFTS;
}
