#include "support/rig.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "reference/reference.h"

static const char *backend_name(int32_t backend)
{
    return backend == JF_BACKEND_GPU ? "GPU" : "CPU";
}

bool check(const rig *bench, bool passed, const char *format, ...)
{
    char text[JF_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    testOk(passed, "%s: %s", backend_name(bench->config.engine.backend), text);
    return passed;
}

void require(bool done, const jf_error *error)
{
    if (!done)
        testAbort("%s", error->text);
}

static double environment_number(const char *name, double otherwise)
{
    const char *text = getenv(name);
    return text ? strtod(text, NULL) : otherwise;
}

int rounds(int usual)
{
    return (int)fmax(ceil(usual * environment_number("JF_TEST_ROUNDS", 1)), 1);
}

jf_random round_random(int round)
{
    return jf_random_branch((jf_random){(uint64_t)environment_number("JF_TEST_SEED", 0)}, round);
}

void outcome_free(outcome *copy)
{
    free(copy->spots);
    free(copy->reflections);
    free(copy->intensities);
    free((void *)copy->profile.values);
    jf_bitmap_free(&copy->strong);
    *copy = (outcome){0};
}

static bool rig_open(rig *bench, int32_t backend, jf_error *error)
{
    *bench = (rig){.pipeline = jf_pipeline_create(error)};
    require(bench->pipeline, error);
    default_config(&bench->config);
    bench->config.engine.backend = backend;
    return jf_pipeline_use_engine(bench->pipeline, &bench->config.engine, error);
}

static void rig_close(rig *bench)
{
    jf_pipeline_destroy(bench->pipeline);
    outcome_free(&bench->last);
    jf_mask_free(&bench->mask);
    jf_simulator_destroy(bench->simulator);
    free(bench->pixels.data);
}

void rig_restart(rig *bench)
{
    jf_error error;
    const int32_t backend = bench->config.engine.backend;
    rig_close(bench);
    require(rig_open(bench, backend, &error), &error);
}

void on_each_backend(rig_test *const *tests, size_t count)
{
    const char *wanted = getenv("JF_TEST_BACKEND");
    if (wanted && strcasecmp(wanted, "CPU") != 0 && strcasecmp(wanted, "GPU") != 0)
        testAbort("JF_TEST_BACKEND is CPU or GPU, not \"%s\"", wanted);
    for (int32_t backend = JF_BACKEND_CPU; backend <= JF_BACKEND_GPU; backend++) {
        rig bench;
        jf_error error;
        if (wanted && strcasecmp(wanted, backend_name(backend)) != 0)
            continue;
        const bool present = rig_open(&bench, backend, &error);
        require(present || backend == JF_BACKEND_GPU, &error);
        if (!present)
            testSkip(1, error.text);
        for (size_t i = 0; present && i < count; i++) {
            tests[i](&bench);
            rig_restart(&bench);
        }
        rig_close(&bench);
    }
}

void rig_use_engine(rig *bench)
{
    jf_error error;
    require(jf_pipeline_use_engine(bench->pipeline, &bench->config.engine, &error), &error);
}

uint32_t *rig_new_mask(rig *bench, uint32_t width, uint32_t height)
{
    jf_error error;
    jf_mask_free(&bench->mask);
    require(jf_mask_create(&bench->mask, width, height, &error), &error);
    bench->config.mask = &bench->mask;
    bench->config.mask_version++;
    return bench->mask.words;
}

void rig_adopt(rig *bench, const jf_header *header)
{
    const jf_mask *mask = &header->mask;
    bench->config.model = header->model;
    bench->config.input.trusted_min = header->has_trusted_min ? header->trusted_min : 0;
    bench->config.input.trusted_max = header->has_trusted_max ? header->trusted_max : 0;
    if (mask->words)
        memcpy(rig_new_mask(bench, mask->width, mask->height), mask->words,
               sizeof *mask->words * mask->width * mask->height);
}

void rig_simulate(rig *bench, const char *format, ...)
{
    char settings[JF_TEXT_SIZE];
    jf_error error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(settings, sizeof settings, format, arguments);
    va_end(arguments);
    jf_simulator_destroy(bench->simulator);
    bench->simulator = jf_simulator_create(settings, &error);
    require(bench->simulator, &error);
    rig_adopt(bench, jf_simulator_header(bench->simulator));
}

jf_frame rig_draw(rig *bench, uint32_t index)
{
    jf_error error;
    const jf_frame_series series = jf_simulator_series(bench->simulator);
    const size_t bytes = jf_pixel_size(series.type) * series.width * series.height;
    require(jf_buffer_reserve(&bench->pixels, bytes, &error) &&
                jf_simulator_draw(bench->simulator, index, bench->pixels.data, &error),
            &error);
    return (jf_frame){.data = bench->pixels.data,
                      .bytes = bytes,
                      .type = series.type,
                      .width = series.width,
                      .height = series.height};
}

static void *copy_of(const void *rows, int32_t count, size_t size)
{
    void *copy = plain_allocate((size_t)count, size);
    return count ? memcpy(copy, rows, (size_t)count * size) : copy;
}

outcome outcome_of(const jf_result *result)
{
    const jf_scalars *scalars = &result->scalars;
    return (outcome){
        .scalars = *scalars,
        .spots = copy_of(result->spots, scalars->spots, sizeof(jf_spot)),
        .reflections = copy_of(result->reflections, scalars->predicted, sizeof(jf_reflection)),
        .intensities = copy_of(result->intensities, scalars->integrated, sizeof(jf_intensity)),
        .shells = result->shells,
        .profile = {copy_of(result->profile.values, (int32_t)result->profile.bins, sizeof(float)),
                    result->profile.bins, result->profile.first_q, result->profile.step_q},
        .message = result->message,
        .transfer = result->transfer};
}

void rig_collect(rig *bench, outcome *copy)
{
    jf_error error;
    const jf_result *result = jf_pipeline_collect(bench->pipeline);
    const jf_scalars *scalars = &result->scalars;
    *copy = outcome_of(result);
    if (bench->keeps_strong &&
        (scalars->status == JF_FRAME_OK || scalars->status == JF_FRAME_CROWDED))
        require(jf_pipeline_read_strong(bench->pipeline, &copy->strong, &error), &error);
    jf_pipeline_release(bench->pipeline);
}

const outcome *rig_analyse_at(rig *bench, jf_frame frame, double angle)
{
    frame.id = bench->next_id++;
    outcome_free(&bench->last);
    jf_pipeline_submit(bench->pipeline, &bench->config, &frame, angle);
    rig_collect(bench, &bench->last);
    return &bench->last;
}

const outcome *rig_analyse(rig *bench, jf_frame frame)
{
    return rig_analyse_at(bench, frame, NAN);
}

const outcome *rig_play(rig *bench, uint32_t index)
{
    const jf_scan scan = jf_simulator_header(bench->simulator)->model.scan;
    return rig_analyse_at(bench, rig_draw(bench, index), scan.start + index * scan.step);
}

jf_pipeline_state rig_state(rig *bench)
{
    jf_pipeline_state state;
    jf_pipeline_read_state(bench->pipeline, &state);
    return state;
}

jf_defect_sums rig_sums(rig *bench)
{
    jf_error error;
    jf_defect_sums sums;
    require(jf_pipeline_read_sums(bench->pipeline, &sums, &error), &error);
    return sums;
}

jf_defect *rig_verdicts(rig *bench, bool apply, size_t *count)
{
    jf_error error;
    require(jf_pipeline_review_defects(bench->pipeline, &bench->config, apply, &error), &error);
    jf_defect *defects = jf_pipeline_list_defects(bench->pipeline, SIZE_MAX, count, &error);
    require(defects, &error);
    return defects;
}

jf_rings *rig_rings(const rig *bench, jf_window window)
{
    jf_error error;
    const jf_ring_layout layout = jf_ring_layout_of(&bench->config, window);
    jf_rings *rings = jf_rings_create(&layout, NULL, &error);
    require(rings, &error);
    return rings;
}
