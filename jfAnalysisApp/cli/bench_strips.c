#include "cli/bench_strips.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_EVENTS = 32, MOST_SAMPLES = 4096 };

typedef struct trial {
    const jf_strip_bench *bench;
    jf_strip_sim_settings simulation;
    jf_strip_settings settings;
    jf_pool *pool;
    jf_strip_simulator *simulator;
    jf_strip_finder *finder;
    jf_frame frames[MOST_EVENTS];
    uint64_t digests[MOST_EVENTS];
    jf_strip_result latest;
    size_t samples;
    double inner[MOST_SAMPLES], whole[MOST_SAMPLES]; /* seconds */
} trial;

static uint64_t digest_words(uint64_t digest, const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i += sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, (const char *)data + i, sizeof word);
        digest = digest * 1000003 + word;
    }
    return digest;
}

static uint64_t digest_of(const jf_strip_result *result)
{
    const jf_strip_scalars *scalars = &result->scalars;
    const int32_t counts[] = {scalars->found, scalars->accepted, scalars->malformed};
    uint64_t digest = digest_words(0, counts, sizeof counts);
    digest =
        digest_words(digest, result->clusters, (size_t)scalars->kept * sizeof(jf_strip_cluster));
    return digest_words(digest, result->amplitudes, result->amplitude_count * sizeof(uint32_t));
}

static bool cluster_event(trial *own, size_t event, jf_error *error)
{
    const jf_strip_request request = {.frame = &own->frames[event],
                                      .settings = &own->settings,
                                      .packed = own->simulation.form != JF_STRIPS_DENSE};
    return jf_strip_finder_run(own->finder, &request, &own->latest, error) == JF_FRAME_OK;
}

static bool start_on_cpu(trial *own, jf_error *error)
{
    jf_strip_calibration calibration;
    own->pool = jf_pool_create(JF_MIN(own->bench->threads, JF_MAX_THREADS), error);
    own->simulator = own->pool ? jf_strip_simulator_create(&own->simulation, error) : NULL;
    own->finder = own->simulator ? jf_strip_finder_create(JF_ON_CPU, own->pool, error) : NULL;
    return own->finder && jf_strip_simulator_calibration(own->simulator, &calibration, error) &&
           jf_strip_finder_use_calibration(own->finder, &calibration, error);
}

static bool make_events(trial *own, jf_error *error)
{
    const jf_frame_series series = jf_strip_simulator_series(own->simulator);
    const size_t bytes = (size_t)series.width * series.height * jf_pixel_size(series.type);
    for (uint32_t event = 0; event < series.frames; event++) {
        void *array = own->bench->pageable ? malloc(bytes) : jf_pinned_malloc(bytes);
        if (!array)
            return jf_fail(error, "out of memory for the events");
        own->frames[event] = jf_strip_simulator_draw(own->simulator, event, array);
        if (!cluster_event(own, event, error))
            return false;
        own->digests[event] = digest_of(&own->latest);
    }
    return true;
}

/* The first round is not kept: buffers grow in it. */
static bool time_events(trial *own, jf_error *error)
{
    const size_t events = (size_t)own->simulation.frames;
    const double end = jf_now() + own->bench->seconds;
    for (size_t i = 0; own->samples < MOST_SAMPLES && (i < 2 * events || jf_now() < end); i++) {
        const double start = jf_now();
        if (!cluster_event(own, i % events, error))
            return false;
        own->whole[own->samples] = jf_now() - start;
        own->inner[own->samples] = own->latest.seconds;
        own->samples += i >= events;
        if (digest_of(&own->latest) != own->digests[i % events])
            return jf_fail(error, "the clusters of event %zu differ from the CPU's", i % events);
    }
    return true;
}

static void print_trial(trial *own)
{
    const size_t count = own->samples;
    jf_sort_numbers(own->inner, count);
    jf_sort_numbers(own->whole, count);
    printf("%-7s %8.2f %9.2f%% %9d %7zu %9.1f %9.1f %9.1f %9.1f\n",
           own->simulation.form == JF_STRIPS_DENSE ? "dense" : "packed",
           (double)own->frames[0].bytes / 1e6, 100 * own->latest.scalars.occupancy,
           own->latest.scalars.found, count, 1e6 * own->inner[count / 2],
           1e6 * own->inner[count * 99 / 100], 1e6 * own->whole[count / 2],
           1e6 * own->whole[count * 99 / 100]);
}

static void end_trial(trial *own)
{
    jf_strip_finder_destroy(own->finder);
    jf_strip_simulator_destroy(own->simulator);
    jf_pool_destroy(own->pool);
    for (size_t event = 0; event < MOST_EVENTS; event++)
        jf_pinned_free((void *)own->frames[event].data);
    free(own);
}

static bool measure_form(const jf_strip_bench *bench, jf_strip_form form, jf_error *error)
{
    trial *own = jf_allocate(1, sizeof *own, error);
    if (!own)
        return false;
    own->bench = bench;
    own->settings = bench->settings;
    own->simulation = bench->simulation;
    own->simulation.form = (int32_t)form;
    own->simulation.frames = JF_MIN(bench->simulation.frames, MOST_EVENTS);
    own->simulation.bits = own->settings.bits = form == JF_STRIPS_DENSE ? bench->settings.bits : 8;
    const bool measured =
        start_on_cpu(own, error) && make_events(own, error) &&
        jf_strip_finder_use_device(own->finder, bench->device, own->pool, error) &&
        time_events(own, error);
    if (measured)
        print_trial(own);
    end_trial(own);
    return measured;
}

bool jf_bench_strips(const jf_strip_bench *bench, jf_error *error)
{
    const bool on_cpu = bench->device == JF_ON_CPU;
    printf("Strips: %d modules of %d, on the %s, from %s memory\n", bench->simulation.modules,
           bench->simulation.strips, on_cpu ? "CPU" : "GPU",
           bench->pageable ? "pageable" : "pinned");
    printf("%45s %19s %19s\n", "", on_cpu ? "passes, us" : "kernels, us", "whole call, us");
    printf("form          MB  occupancy  clusters  events    median       99%%    median       "
           "99%%\n");
    return measure_form(bench, JF_STRIPS_PACKED, error) &&
           measure_form(bench, JF_STRIPS_DENSE, error);
}
