/* The speed of strip clustering, for packed events and for dense ones. */
#include <stdlib.h>

#include "cli/bench.h"
#include "io/seal.h"
#include "pipeline/inputs/strip_finder.h"
#include "sim/strips.h"

enum { MOST_SAMPLES = 4096 };

typedef struct trial {
    const jf_bench_options *options;
    int device;
    jf_strip_sim_settings simulation;
    jf_strip_settings settings;
    jf_pool *pool;
    jf_strip_simulator *simulator;
    jf_strip_finder *finder;
    jf_frame frames[JF_MOST_BENCH_FRAMES];
    uint64_t digests[JF_MOST_BENCH_FRAMES];
    jf_strip_result latest;
    size_t samples;
    double inner[MOST_SAMPLES], whole[MOST_SAMPLES]; /* seconds */
} trial;

static uint64_t digest_of(const jf_strip_result *result)
{
    const jf_strip_scalars *scalars = &result->scalars;
    const int32_t counts[] = {scalars->found, scalars->accepted, scalars->malformed};
    uint64_t digest = jf_checksum(0, counts, sizeof counts);
    digest =
        jf_checksum(digest, result->clusters, (size_t)scalars->kept * sizeof(jf_strip_cluster));
    return jf_checksum(digest, result->amplitudes, result->amplitude_count * sizeof(uint32_t));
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
    own->simulator = jf_strip_simulator_create(&own->simulation, error);
    own->finder = own->simulator ? jf_strip_finder_create(JF_ON_CPU, own->pool, error) : NULL;
    return own->finder && jf_strip_simulator_calibration(own->simulator, &calibration, error) &&
           jf_strip_finder_use_calibration(own->finder, &calibration, error);
}

static bool make_events(trial *own, jf_error *error)
{
    const jf_frame_series series = jf_strip_simulator_series(own->simulator);
    const size_t bytes = (size_t)series.width * series.height * jf_pixel_size(series.type);
    for (uint32_t event = 0; event < series.frames; event++) {
        void *array = own->options->pageable ? malloc(bytes) : jf_pinned_malloc(bytes);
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
    const double end = jf_now() + own->options->seconds;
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

static bool measure_form(trial own, jf_strip_form form, jf_error *error)
{
    own.simulation.form = (int32_t)form;
    own.simulation.frames = JF_MIN(own.simulation.frames, JF_MOST_BENCH_FRAMES);
    own.simulation.bits = own.settings.bits = form == JF_STRIPS_DENSE ? own.settings.bits : 8;
    const bool measured = start_on_cpu(&own, error) && make_events(&own, error) &&
                          jf_strip_finder_use_device(own.finder, own.device, own.pool, error) &&
                          time_events(&own, error);
    if (measured)
        print_trial(&own);
    jf_strip_finder_destroy(own.finder);
    free(own.simulator);
    for (size_t event = 0; event < JF_COUNT(own.frames); event++)
        jf_pinned_free((void *)own.frames[event].data);
    return measured;
}

bool jf_bench_strips(const jf_engine *engine, const jf_bench_options *options,
                     const jf_strip_settings *settings, jf_error *error)
{
    const int threads = engine->settings.threads ? engine->settings.threads : jf_processor_count();
    trial own = {options, engine->on_gpu ? engine->settings.devices[0] : JF_ON_CPU,
                 .settings = *settings};
    puts(engine->description);
    jf_param_defaults(&jf_strip_simulator_table, &own.simulation);
    own.simulation.modules = 13021, own.simulation.frames = 8; /* 10 million strips each */
    if (!jf_param_read_words(&jf_strip_simulator_table, options->simulation, &own.simulation,
                             error) ||
        !(own.pool = jf_pool_create(JF_MIN(threads, JF_MAX_THREADS), error)))
        return false;
    printf("Strips: %d modules of %d, on the %s, from %s memory\n", own.simulation.modules,
           own.simulation.strips, engine->on_gpu ? "GPU" : "CPU",
           options->pageable ? "pageable" : "pinned");
    printf("%45s %19s %19s\n", "", engine->on_gpu ? "kernels, us" : "passes, us", "whole call, us");
    puts("form          MB  occupancy  clusters  events    median       99%    median       99%");
    const bool measured =
        measure_form(own, JF_STRIPS_PACKED, error) && measure_form(own, JF_STRIPS_DENSE, error);
    jf_pool_destroy(own.pool);
    return measured;
}
