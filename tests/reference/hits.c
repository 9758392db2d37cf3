#include "reference/hits.h"

#include <stdlib.h>

#include "reference/reference.h"

typedef struct keyed {
    double bucket;
    jf_hit hit;
} keyed;

/* Each key's hits end up together, led by the one whose time and payload the key takes. */
static int by_key_time_and_payload(const void *one, const void *other)
{
    const keyed *a = one, *b = other;
    const size_t payload = offsetof(keyed, hit) + offsetof(jf_hit, x);
    if (a->hit.identity != b->hit.identity)
        return a->hit.identity < b->hit.identity ? -1 : 1;
    if (a->bucket != b->bucket)
        return a->bucket < b->bucket ? -1 : 1;
    if (a->hit.time != b->hit.time)
        return a->hit.time < b->hit.time ? -1 : 1;
    return memcmp((const char *)one + payload, (const char *)other + payload, 2 * sizeof(float));
}

static size_t select_into(keyed *kept, jf_hit_span batch, jf_event_rule rule, plain_hits *plain)
{
    size_t count = 0;
    for (size_t i = 0; i < batch.count; i++) {
        jf_hit hit = batch.hits[i];
        const double bucket = rule.window == 0 ? 0 : floor(hit.time / rule.window);
        hit.time += 0.0;
        if (rule.selects && (hit.flags & rule.mask) == 0)
            plain->unselected++;
        else if (!isfinite(hit.time) || bucket < -ldexp(1, 63) || bucket >= ldexp(1, 63))
            plain->invalid++;
        else
            kept[count++] = (keyed){bucket, hit};
    }
    return count;
}

plain_hits plain_merge(jf_hit_span batch, jf_event_rule rule)
{
    keyed *kept = plain_allocate(batch.count + 1, sizeof *kept);
    plain_hits plain = {.hits = plain_allocate(batch.count + 1, sizeof(jf_hit))};
    const size_t count = select_into(kept, batch, rule, &plain);
    if (rule.window != 0)
        qsort(kept, count, sizeof *kept, by_key_time_and_payload);
    for (size_t i = 0; i < count; i++) {
        if (rule.window == 0 || i == 0 || kept[i].hit.identity != kept[i - 1].hit.identity ||
            kept[i].bucket != kept[i - 1].bucket) {
            plain.hits[plain.count++] = kept[i].hit;
            continue;
        }
        jf_hit *leader = &plain.hits[plain.count - 1];
        leader->flags |= kept[i].hit.flags;
        if (__builtin_add_overflow(leader->count, kept[i].hit.count, &leader->count))
            leader->count = UINT64_MAX;
    }
    free(kept);
    return plain;
}

bool plain_hits_equal(const plain_hits *plain, jf_hit_span list)
{
    return plain->count == list.count &&
           (list.count == 0 || memcmp((const void *)plain->hits, (const void *)list.hits,
                                      list.count * sizeof(jf_hit)) == 0);
}
