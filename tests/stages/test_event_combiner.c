/* The batch combiner on each back end, against the plain reference. */
#include <stdlib.h>
#include <testMain.h>

#include "pipeline/engine.h"
#include "reference/hits.h"
#include "reference/reference.h"
#include "support/fixtures/pipeline_fixture.h"

enum { MOST_BATCHES = 9 };

typedef struct subject {
    const char *name;
    jf_combiner *combiner;
} subject;

static jf_hit_span merge(const subject *own, jf_event_rule rule, const jf_hit *hits, size_t count)
{
    jf_hit_span merged;
    jf_error error;
    require(
        jf_combine_events(own->combiner, &rule, &(jf_hit_span){hits, count}, 1, &merged, &error),
        &error);
    return merged;
}

/* As the event stream counts them. */
static size_t count_of(jf_event_outcome wanted, jf_event_rule rule, const jf_hit *hits,
                       size_t count)
{
    size_t found = 0;
    int64_t bucket;
    for (size_t i = 0; i < count; i++)
        found += jf_event_outcome_of(&rule, &hits[i], &bucket) == wanted;
    return found;
}

static void test_by_definition(const subject *own)
{
    /* As bytes 2.0 is less than 1.0, and 1.0 less than the float after 0.5. */
    const jf_hit hits[] = {{1.99, 1, 7, 1, 5, 5},
                           {2, 1, 7, 1, 6, 6},
                           {0.5, 2, 7, 2, 1, 0},
                           {0.5, 3, 7, 5, 2, 9},
                           {0.5, 1, 7, 1, 0.50000006F, 0},
                           {-0.0, 1, 3, 1, 0, 0},
                           {-0.1, 1, 3, 1, 0, 0},
                           {0.1, 1, 7, 8, 0, 0},
                           {NAN, 1, 7, 1, 0, 0},
                           {0x1p64, 1, 7, 1, 0, 0},
                           {-0x1p64, UINT64_MAX, 9, 1, 0, 0},
                           {-0x1p64, 2, 9, 1, 0, 0}};
    jf_hit wanted[] = {{-0.1, 1, 3, 1, 0, 0},
                       {0, 1, 3, 1, 0, 0},
                       {0.5, 7, 7, 7, 2, 9},
                       {2, 1, 7, 1, 6, 6},
                       {-0x1p64, UINT64_MAX, 9, 1, 0, 0}};
    const jf_event_rule some = {2, true, 3}, none = {1, true, 0};
    jf_hit_span merged = merge(own, some, hits, JF_COUNT(hits));
    testOk(plain_hits_equal(&(plain_hits){.hits = wanted, .count = JF_COUNT(wanted)}, merged) &&
               count_of(JF_EVENT_UNSELECTED, some, hits, JF_COUNT(hits)) == 1 &&
               count_of(JF_EVENT_INVALID, some, hits, JF_COUNT(hits)) == 2,
           "%s: edges, ties, -0, the lowest bucket and the highest count", own->name);
    merged = merge(own, none, hits, JF_COUNT(hits));
    testOk(merged.count == 0 &&
               count_of(JF_EVENT_UNSELECTED, none, hits, JF_COUNT(hits)) == JF_COUNT(hits),
           "%s: a mask of 0 selects nothing", own->name);
    testOk(merge(own, (jf_event_rule){.window = 1}, NULL, 0).count == 0,
           "%s: no input gives an empty list", own->name);
}

static void test_refusals(const subject *own)
{
    const jf_hit hit = {.count = 1};
    const double windows[] = {-1, NAN, INFINITY};
    jf_hit_span merged;
    jf_error error;
    for (size_t i = 0; i < JF_COUNT(windows); i++)
        testOk(!jf_combine_events(own->combiner, &(jf_event_rule){.window = windows[i]},
                                  &(jf_hit_span){&hit, 1}, 1, &merged, &error) &&
                   strstr(error.text, "window") && merged.count == 0,
               "%s: a window of %g is refused", own->name, windows[i]);
    const jf_hit_span parts[] = {{&hit, 1}, {&hit, JF_MAX_BATCH_EVENTS}};
    testOk(!jf_combine_events(own->combiner, &(jf_event_rule){.window = 1}, parts, 2, &merged,
                              &error) &&
               strstr(error.text, "at most"),
           "%s: too many hits are refused unread", own->name);
}

/* A few values spread over `bits` bits, so that keys are wide and still repeat. */
static uint64_t draw_wide(jf_random *random, uint32_t kinds, uint32_t bits)
{
    jf_random chosen = {jf_random_below(random, kinds)};
    return bits ? jf_random_bits(&chosen) >> (64 - bits) : 0;
}

static void draw_hits(jf_random *random, jf_hit *hits, size_t count)
{
    static const double odd_times[] = {NAN, INFINITY, -INFINITY, 1e300, -0.0, 0};
    const uint32_t kinds = 1U << jf_random_below(random, 12);
    const uint32_t identity_bits = JF_MIN(32, 4 * jf_random_below(random, 9) + (kinds & 1));
    const uint32_t time_bits = jf_random_below(random, 65);
    const uint32_t base = (uint32_t)jf_random_bits(random) >> 1;
    for (size_t i = 0; i < count; i++) {
        const uint64_t payload = jf_random_bits(random) & 0xFF81000100FF0101U;
        hits[i].identity = base + (uint32_t)draw_wide(random, kinds, identity_bits);
        hits[i].time = (double)draw_wide(random, kinds, time_bits) - ldexp(0.5, (int)time_bits) +
                       jf_random_below(random, 4) / 4.0;
        if (jf_random_below(random, 200) == 0)
            hits[i].time = odd_times[jf_random_below(random, JF_COUNT(odd_times))];
        hits[i].count = 1 + (jf_random_bits(random) >> (20 + jf_random_below(random, 44)));
        hits[i].flags = 1U << jf_random_below(random, 32);
        memcpy((char *)&hits[i] + offsetof(jf_hit, x), &payload, sizeof payload);
    }
}

static void shuffle(jf_random *random, jf_hit *hits, size_t count)
{
    for (; count > 1; count--) {
        const jf_hit last = hits[count - 1];
        jf_hit *other = &hits[jf_random_below(random, (uint32_t)count)];
        hits[count - 1] = *other;
        *other = last;
    }
}

/* Cuts the hits at random, empty batches included. Each batch's result replaces it. */
static jf_hit_span merge_in_batches(const subject *own, jf_random *random, jf_event_rule rule,
                                    jf_hit *hits, size_t count)
{
    jf_hit_span results[MOST_BATCHES];
    const size_t batches = 1 + jf_random_below(random, MOST_BATCHES);
    jf_hit_span merged;
    jf_error error;
    for (size_t i = 0; i < batches; i++) {
        const bool is_last = i + 1 == batches;
        const size_t size = is_last ? count : jf_random_below(random, (uint32_t)count / 2 + 1);
        results[i] = merge(own, rule, hits, size);
        if (!is_last && results[i].count > 0) /* the last stays in the combiner's own memory */
            results[i].hits = memcpy(hits, results[i].hits, results[i].count * sizeof *hits);
        hits += size;
        count -= size;
    }
    require(jf_combine_events(own->combiner, &(jf_event_rule){.window = rule.window}, results,
                              batches, &merged, &error),
            &error);
    return merged;
}

static bool agrees(const subject *own, jf_random *random, jf_event_rule rule, jf_hit *hits,
                   size_t count)
{
    const jf_hit_span whole = merge(own, rule, hits, count);
    const plain_hits plain = plain_merge((jf_hit_span){hits, count}, rule);
    const bool in_one_pass = plain_hits_equal(&plain, whole) &&
                             count_of(JF_EVENT_UNSELECTED, rule, hits, count) == plain.unselected &&
                             count_of(JF_EVENT_INVALID, rule, hits, count) == plain.invalid;
    if (rule.window > 0)
        shuffle(random, hits, count);
    const bool in_batches =
        plain_hits_equal(&plain, merge_in_batches(own, random, rule, hits, count));
    free(plain.hits);
    return in_one_pass && in_batches;
}

static void test_random_batches(const subject *own)
{
    static const double windows[] = {0, 1, 1, 1, 0.1, 3e4};
    int wrong = 0;
    for (int round = 0; round < rounds(200); round++) {
        jf_random random = round_random(round);
        const size_t count = jf_random_below(&random, 2U << jf_random_below(&random, 18));
        const jf_event_rule rule = {windows[jf_random_below(&random, JF_COUNT(windows))], round % 2,
                                    (uint32_t)jf_random_bits(&random)};
        jf_hit *hits = plain_allocate(count, sizeof *hits);
        draw_hits(&random, hits, count);
        if (!agrees(own, &random, rule, hits, count) && wrong++ == 0)
            testDiag("round %d differs, with %zu hits", round, count);
        free(hits);
    }
    testOk(wrong == 0, "%s: random hits, whole and in shuffled batches, equal the reference",
           own->name);
}

static void test_past_16_bits(const subject *own)
{
    enum { MANY = 70000 };
    jf_random random = round_random(-1);
    jf_hit *hits = plain_allocate(3 * MANY, sizeof *hits);
    for (uint32_t i = 0; i < 3 * MANY; i++)
        hits[i] = (jf_hit){0.5, 1, i < 2 * MANY ? i / 2 : UINT32_MAX, 1, (float)i, 0};
    const jf_hit_span list = merge(own, (jf_event_rule){.window = 1}, hits, 3 * MANY);
    testOk(list.count == MANY + 1 && list.hits[MANY].count == MANY &&
               agrees(own, &random, (jf_event_rule){.window = 1}, hits, 3 * MANY),
           "%s: %d identities, and as many hits of one key", own->name, MANY);
    free(hits);
}

static void test_one_key(const subject *own)
{
    enum { COUNT = 10000000 };
    jf_hit *hits = plain_allocate(COUNT, sizeof *hits);
    for (uint32_t i = 0; i < COUNT; i++)
        hits[i] = (jf_hit){5.5, 1, 8, 1, 0, 0};
    hits[COUNT - 1] = (jf_hit){5.25, 1, 8, 2, 3, 4};
    jf_hit wanted = {5.25, COUNT, 8, 3, 3, 4};
    testOk(plain_hits_equal(&(plain_hits){.hits = &wanted, .count = 1},
                            merge(own, (jf_event_rule){.window = 1}, hits, COUNT)),
           "%s: %d hits of one key, led by the very last", own->name, COUNT);
    free(hits);
}

static void test_combiner(const char *name, int device, jf_pool *pool)
{
    jf_error error;
    const subject own = {name, jf_combiner_create(device, pool, &error)};
    require(own.combiner || device != JF_ON_CPU, &error);
    if (!own.combiner) {
        testSkip(1, error.text);
        return;
    }
    test_by_definition(&own);
    test_refusals(&own);
    test_random_batches(&own);
    test_past_16_bits(&own);
    test_one_key(&own);
    jf_combiner_destroy(own.combiner);
}

MAIN(test_event_combiner)
{
    jf_error error;
    testPlan(20 + with_gpu(10));
    jf_pool *pool = jf_pool_create(5, &error);
    require(pool, &error);
    test_combiner("CPU", JF_ON_CPU, NULL);
    test_combiner("CPU, 5 threads", JF_ON_CPU, pool);
    test_combiner("GPU", 0, NULL);
    jf_pool_destroy(pool);
    return testDone();
}
