#include "features/runs/rotation/trails.h"

#include <math.h>

enum { SQUARE = 4 }; /* pixels that share a bucket, along each side */
static const float reach = 1;
/* Pixels by which two centroids of one reflection may differ: always, and with one count. */
static const float least_leeway = 0.1F, counting_leeway = 1.5F;

static int square_of(float position)
{
    return (int)(position + SQUARE) / SQUARE;
}

static jf_trail *bucket_of(jf_trails *trails, int column, int row)
{
    const uint32_t hash = (uint32_t)column * 0x9E3779B1U + (uint32_t)row * 0x85EBCA77U;
    return trails->buckets[hash >> (32 - JF_TRAIL_BITS)];
}

/* Takes out the latest trail within reach; zeros if there is none. */
static jf_trail take_trail_near(jf_trails *trails, float x, float y)
{
    jf_trail none = {0}, *latest = &none;
    for (int row = square_of(y - reach); row <= square_of(y + reach); row++)
        for (int column = square_of(x - reach); column <= square_of(x + reach); column++) {
            jf_trail *bucket = bucket_of(trails, column, row);
            for (jf_trail *trail = bucket; trail < bucket + JF_TRAILS_A_BUCKET; trail++)
                if (JF_MAX(fabsf(trail->x - x), fabsf(trail->y - y)) <= reach &&
                    trail->last > latest->last)
                    latest = trail;
        }
    const jf_trail taken = *latest;
    *latest = (jf_trail){0};
    return taken;
}

static void put(jf_trails *trails, jf_trail trail)
{
    jf_trail *bucket = bucket_of(trails, square_of(trail.x), square_of(trail.y)), *oldest = bucket;
    for (int i = 1; i < JF_TRAILS_A_BUCKET; i++)
        oldest = bucket[i].last < oldest->last ? &bucket[i] : oldest;
    *oldest = trail;
}

static bool is_same_place(jf_trail one, jf_trail other)
{
    const float leeway = least_leeway + counting_leeway / sqrtf(JF_MIN(one.counts, other.counts));
    return fabsf(one.x - other.x) <= leeway && fabsf(one.y - other.y) <= leeway;
}

jf_trail_step jf_trails_follow(jf_trails *trails, const jf_spot *spot)
{
    const float x = (float)spot->x, y = (float)spot->y;
    const jf_trail before = take_trail_near(trails, x, y);
    const uint32_t age = trails->frame - before.last;
    const uint32_t first = before.last > 0 && age <= 2 ? before.first : trails->frame;
    const jf_trail now = {x, y, (float)JF_MAX(spot->intensity, 1), first, trails->frame};
    put(trails, now);
    if (first == 1)
        return JF_TRAIL_FIXED;
    if (before.last == 0)
        return JF_TRAIL_BEGINS;
    if (age > 1)
        return age == 2 ? JF_TRAIL_FLICKERS : JF_TRAIL_RETURNS;
    return is_same_place(before, now) ? JF_TRAIL_STAYS : JF_TRAIL_SHIFTS;
}
