/* Combining events on the CPU: a radix sort of short keys and places, then one visit to each event.
 * Every pass cuts its list into parts, which the pool shares out. */
#include <stdlib.h>

#include "stages/events/combiner.h"

enum { MOST_PARTS = 32, LEAST_PART_EVENTS = 1 << 15, MOST_DIGIT_BITS = 11, FETCH_AHEAD = 16 };

typedef struct part {
    jf_event_survey survey;
    uint32_t written; /* how many it writes, and then where it begins */
    uint32_t digits[1 << MOST_DIGIT_BITS];
} part;

typedef struct cpu_combiner {
    jf_combiner base;
    jf_pool *pool;
    jf_buffer joined, keys[2], places[2];
    jf_buffer output, last_output; /* the last one may be the input */
    /* The job in hand. */
    jf_event_rule rule;
    const jf_hit *events;
    jf_key_layout layout;
    uint32_t count, part_count; /* of the list that the passes walk */
    int shift;
    uint32_t digit_mask;
    part parts[MOST_PARTS];
} cpu_combiner;

typedef struct range {
    uint32_t first, end;
} range;

static void cut_into_parts(cpu_combiner *own, uint32_t count)
{
    const uint32_t most = (uint32_t)JF_MIN(jf_pool_threads(own->pool), MOST_PARTS);
    own->count = count;
    own->part_count = JF_MIN(count / LEAST_PART_EVENTS + 1, most);
}

static range range_of(const cpu_combiner *own, size_t index)
{
    return (range){(uint32_t)(own->count * index / own->part_count),
                   (uint32_t)(own->count * (index + 1) / own->part_count)};
}

static void run_pass(cpu_combiner *own, jf_step *step)
{
    jf_pool_run(own->pool, own->part_count, step, own);
}

static void swap(jf_buffer *a, jf_buffer *b)
{
    const jf_buffer held = *a;
    *a = *b;
    *b = held;
}

/* Turns a count into a start, and adds it to the total. */
static void claim(uint32_t *count, uint32_t *total)
{
    const uint32_t start = *total;
    *total += *count;
    *count = start;
}

static uint32_t place_parts(cpu_combiner *own)
{
    uint32_t total = 0;
    for (uint32_t i = 0; i < own->part_count; i++)
        claim(&own->parts[i].written, &total);
    return total;
}

static void survey_part(void *context, size_t index, int worker)
{
    cpu_combiner *own = context;
    const range events = range_of(own, index);
    jf_event_survey survey = jf_survey_of_none();
    (void)worker;
    for (uint32_t i = events.first; i < events.end; i++)
        jf_survey_event(&survey, &own->rule, &own->events[i]);
    own->parts[index].survey = survey;
    own->parts[index].written = survey.kept;
}

/* Writes the kept events' keys, or with a window of 0 the events themselves. */
static void select_part(void *context, size_t index, int worker)
{
    const cpu_combiner *own = context;
    const range events = range_of(own, index);
    uint64_t *keys = own->keys[0].data;
    uint32_t *places = own->places[0].data, to = own->parts[index].written;
    (void)worker;
    for (uint32_t i = events.first; i < events.end; i++) {
        int64_t bucket;
        if (jf_event_outcome_of(&own->rule, &own->events[i], &bucket) != JF_EVENT_KEPT)
            continue;
        if (own->rule.window > 0) {
            keys[to] = jf_first_key(&own->layout, own->events[i].identity, bucket);
            places[to++] = i;
        } else {
            ((jf_hit *)own->output.data)[to++] = jf_event_as_read(own->events[i]);
        }
    }
}

static void count_digits(void *context, size_t index, int worker)
{
    cpu_combiner *own = context;
    const range events = range_of(own, index);
    const uint64_t *keys = own->keys[0].data, mask = own->digit_mask;
    const int shift = own->shift;
    uint32_t *digits = memset(own->parts[index].digits, 0, (mask + 1) * sizeof *digits);
    (void)worker;
    for (uint32_t i = events.first; i < events.end; i++)
        digits[keys[i] >> shift & mask]++;
}

static void deal_by_digit(void *context, size_t index, int worker)
{
    cpu_combiner *own = context;
    const range events = range_of(own, index);
    const uint64_t *keys = own->keys[0].data, mask = own->digit_mask;
    const uint32_t *places = own->places[0].data;
    const int shift = own->shift;
    uint64_t *dealt_keys = own->keys[1].data;
    uint32_t *dealt_places = own->places[1].data, *next = own->parts[index].digits;
    (void)worker;
    for (uint32_t i = events.first; i < events.end; i++) {
        const uint32_t to = next[keys[i] >> shift & mask]++;
        dealt_keys[to] = keys[i];
        dealt_places[to] = places[i];
    }
}

static void sort_by_digit(cpu_combiner *own)
{
    uint32_t total = 0;
    run_pass(own, count_digits);
    for (uint32_t digit = 0; digit <= own->digit_mask; digit++)
        for (uint32_t i = 0; i < own->part_count; i++)
            claim(&own->parts[i].digits[digit], &total);
    run_pass(own, deal_by_digit);
    swap(&own->keys[0], &own->keys[1]);
    swap(&own->places[0], &own->places[1]);
}

/* In the fewest passes, with digits of even width. */
static void sort_bits(cpu_combiner *own, int first_bit, int bits)
{
    own->shift = first_bit;
    for (int passes = (bits + MOST_DIGIT_BITS - 1) / MOST_DIGIT_BITS; passes > 0; passes--) {
        const int width = (first_bit + bits - own->shift) / passes;
        own->digit_mask = (1U << width) - 1;
        sort_by_digit(own);
        own->shift += width;
    }
}

static void rank_part(void *context, size_t index, int worker)
{
    const cpu_combiner *own = context;
    const range events = range_of(own, index);
    const uint32_t *places = own->places[0].data;
    uint64_t *ranked = own->keys[1].data;
    (void)worker;
    for (uint32_t i = events.first; i < events.end; i++)
        ranked[i] =
            jf_ranked_key(&own->layout, own->events[places[i]].identity, own->keys[0].data, i);
}

static bool begins_key(const uint64_t *keys, uint32_t place)
{
    return place == 0 || keys[place] != keys[place - 1];
}

static void count_keys(void *context, size_t index, int worker)
{
    cpu_combiner *own = context;
    const range events = range_of(own, index);
    uint32_t count = 0;
    (void)worker;
    for (uint32_t i = events.first; i < events.end; i++)
        count += begins_key(own->keys[0].data, i);
    own->parts[index].written = count;
}

static jf_hit fetch_sorted(const cpu_combiner *own, uint32_t place)
{
    const uint32_t *places = own->places[0].data;
    __builtin_prefetch(&own->events[places[JF_MIN(place + FETCH_AHEAD, own->count - 1)]]);
    return jf_event_as_read(own->events[places[place]]);
}

/* A part combines the keys that begin in it, wherever they end. */
static void combine_part(void *context, size_t index, int worker)
{
    const cpu_combiner *own = context;
    const range events = range_of(own, index);
    const uint64_t *keys = own->keys[0].data;
    jf_hit *next = (jf_hit *)own->output.data + own->parts[index].written;
    uint32_t i = events.first;
    (void)worker;
    while (i < events.end && !begins_key(keys, i))
        i++;
    while (i < events.end) {
        jf_hit combined = fetch_sorted(own, i++);
        while (i < own->count && !begins_key(keys, i))
            combined = jf_events_joined(combined, fetch_sorted(own, i++));
        *next++ = combined;
    }
}

static bool sort_kept(cpu_combiner *own, const jf_event_survey *survey, jf_error *error)
{
    for (int side = 0; side < 2; side++)
        if (!jf_buffer_reserve(&own->keys[side], survey->kept * sizeof(uint64_t), error) ||
            !jf_buffer_reserve(&own->places[side], survey->kept * sizeof(uint32_t), error))
            return false;
    own->layout = jf_key_layout_of(survey);
    run_pass(own, select_part);
    cut_into_parts(own, survey->kept);
    sort_bits(own, 0, own->layout.first_round_bits);
    if (own->layout.two_rounds) {
        run_pass(own, rank_part);
        swap(&own->keys[0], &own->keys[1]);
        sort_bits(own, JF_RANK_BITS, own->layout.identity_bits);
    }
    return true;
}

static bool take_job(cpu_combiner *own, const jf_combine_job *job, jf_error *error)
{
    own->rule = job->rule;
    own->events = job->parts[0].hits;
    cut_into_parts(own, job->count);
    if (job->part_count == 1)
        return true;
    if (!jf_buffer_reserve(&own->joined, job->count * sizeof(jf_hit), error))
        return false;
    jf_hit *next = own->joined.data;
    own->events = next;
    for (size_t i = 0; i < job->part_count; next += job->parts[i++].count)
        if (job->parts[i].count > 0)
            memcpy(next, job->parts[i].hits, job->parts[i].count * sizeof *next);
    return true;
}

static bool combine(jf_combiner *combiner, const jf_combine_job *job, jf_hit_span *list,
                    jf_error *error)
{
    cpu_combiner *own = (cpu_combiner *)combiner;
    if (!take_job(own, job, error))
        return false;
    run_pass(own, survey_part);
    jf_event_survey survey = jf_survey_of_none();
    for (uint32_t i = 0; i < own->part_count; i++)
        survey = jf_surveys_joined(survey, own->parts[i].survey);
    uint32_t count = place_parts(own);
    const bool combines = own->rule.window > 0 && count > 0;
    if (combines) {
        if (!sort_kept(own, &survey, error))
            return false;
        run_pass(own, count_keys);
        count = place_parts(own);
    }
    swap(&own->output, &own->last_output);
    if (!jf_buffer_reserve(&own->output, count * sizeof(jf_hit), error))
        return false;
    run_pass(own, combines ? combine_part : select_part);
    *list = (jf_hit_span){own->output.data, count};
    return true;
}

static void destroy(jf_combiner *combiner)
{
    cpu_combiner *own = (cpu_combiner *)combiner;
    const jf_buffer buffers[] = {own->joined,    own->keys[0], own->keys[1],    own->places[0],
                                 own->places[1], own->output,  own->last_output};
    for (size_t i = 0; i < JF_COUNT(buffers); i++)
        free(buffers[i].data);
    free(own);
}

jf_combiner *jf_cpu_combiner_create(jf_pool *pool, jf_error *error)
{
    cpu_combiner *own = jf_allocate(1, sizeof *own, error);
    if (!own)
        return NULL;
    own->base = (jf_combiner){combine, destroy};
    own->pool = pool;
    return &own->base;
}
