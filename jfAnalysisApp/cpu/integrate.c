/* Measures a frame's reflections on the pool, one at a time. */
#include <stdlib.h>
#include <unistd.h>

#include "stages/partial.h"

enum { SITES_A_STEP = 64 };

typedef struct cpu_measurer {
    jf_measurer measurer;
    jf_pool *pool;
    jf_buffer links, counts, partials;
} cpu_measurer;

typedef struct measuring {
    const jf_integrate_plan *plan;
    jf_neighbourhood sites;
    uint32_t count;
    jf_partial *partials;
} measuring;

static void measure_some(void *context, size_t step, int worker)
{
    const measuring *work = context;
    const uint32_t first = (uint32_t)step * SITES_A_STEP;
    (void)worker;
    for (uint32_t i = first; i < JF_MIN(first + SITES_A_STEP, work->count); i++)
        jf_measure_site(&work->partials[i], work->plan, &work->sites, i);
}

static const jf_partial *measure(jf_measurer *measurer, const jf_integrate_plan *plan,
                                 const jf_site *sites, uint32_t count, jf_error *error)
{
    cpu_measurer *own = (cpu_measurer *)measurer;
    if (!jf_buffer_reserve(&own->links, jf_link_count(plan->window, count) * sizeof(uint32_t),
                           error) ||
        !jf_buffer_reserve(&own->counts, (count + 1) * sizeof(float), error) ||
        !jf_buffer_reserve(&own->partials, (count + 1) * sizeof(jf_partial), error))
        return NULL;
    const jf_match_grid grid = jf_link_sites(plan->window, sites, count, own->links.data);
    measuring work = {plan, {sites, grid, NULL}, count, own->partials.data};
    float *counts = own->counts.data;
    jf_pool_run(own->pool, count / SITES_A_STEP + 1, measure_some, &work);
    for (uint32_t i = 0; i < count; i++)
        counts[i] = jf_counts_for_neighbours(&work.partials[i]);
    work.sites.counts = counts;
    jf_pool_run(own->pool, count / SITES_A_STEP + 1, measure_some, &work);
    return work.partials;
}

static void *allocate(jf_measurer *measurer, size_t bytes, jf_error *error)
{
    (void)measurer;
    return jf_allocate(1, bytes, error);
}

static void release(jf_measurer *measurer, void *memory)
{
    (void)measurer;
    free(memory);
}

static bool copy(jf_measurer *measurer, void *to, const void *from, size_t bytes, jf_error *error)
{
    (void)measurer, (void)error;
    memcpy(to, from, bytes);
    return true;
}

static void destroy(jf_measurer *measurer)
{
    cpu_measurer *own = (cpu_measurer *)measurer;
    free(own->links.data);
    free(own->counts.data);
    free(own->partials.data);
    free(own);
}

jf_measurer *jf_cpu_measurer_create(jf_pool *pool, jf_error *error)
{
    static const jf_measurer_calls calls = {destroy, measure, allocate, release, copy};
    cpu_measurer *own = jf_allocate(1, sizeof *own, error);
    if (!own)
        return NULL;
    own->measurer =
        (jf_measurer){&calls, (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE) / 4};
    own->pool = pool;
    return &own->measurer;
}
