/* The sums over shoeboxes that follow a spot's shape, against the plain reference and the CPU. */
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "integrate/shoeboxes.h"
#include "pipeline/engine.h"
#include "reference/reference.h"
#include "support/fixtures/pipeline_fixture.h"
#include "support/scenes.h"

enum { WIDTH = 150, HEIGHT = 110, PITCH = 5, MOST_SITES = 60, SATURATED = 60000 };

typedef struct trial {
    uint32_t mask[HEIGHT * PITCH];
    uint16_t pixels[HEIGHT * WIDTH];
    int32_t values[HEIGHT * WIDTH];
    jf_site sites[MOST_SITES];
    uint32_t count;
    jf_integrate_plan plan;
} trial;

static jf_spot_shape random_shape(jf_random *random)
{
    const double size = random_scale(random, 0.2, 12);
    return (jf_spot_shape){.beam_x = random_real(random, 0, WIDTH),
                           .beam_y = random_real(random, 0, HEIGHT),
                           .unit = WIDTH,
                           .terms = {size, size * random_real(random, -0.4, 0.4), size,
                                     random_real(random, 0, 9), random_real(random, 0, 9)},
                           .farthest = 1,
                           .reach = random_real(random, 3.5, 7)};
}

static void draw_pixel(trial *own, const double *counts, int index, jf_random *random)
{
    const int x = index % WIDTH, y = index / WIDTH;
    const jf_window window = own->plan.window;
    double value = random_whole(random, 0, 5);
    for (uint32_t i = 0; i < own->count; i++)
        value += counts[i] *
                 exp(-pow(hypot(x + 0.5 + window.x - own->sites[i].x,
                                y + 0.5 + window.y - own->sites[i].y),
                          2) /
                     3) /
                 9;
    own->pixels[index] = (uint16_t)fmin(value, SATURATED);
    own->values[index] = value < SATURATED ? own->pixels[index] : PLAIN_SATURATED;
    if (one_in(random, 80))
        own->mask[y * PITCH + x / 32] |= 1U << x % 32, own->values[index] = PLAIN_ERROR;
}

static void draw_trial(trial *own, jf_random *random)
{
    const jf_window window = {(uint32_t)random_whole(random, 0, 50),
                              (uint32_t)random_whole(random, 0, 50), WIDTH, HEIGHT};
    double counts[MOST_SITES];
    *own = (trial){.count = (uint32_t)random_whole(random, 0, MOST_SITES),
                   .plan = {.image = {.width = WIDTH,
                                      .height = HEIGHT,
                                      .pitch = PITCH,
                                      .valid_count = SATURATED,
                                      .saturated_from = SATURATED,
                                      .saturated_count = 1},
                            .window = window,
                            .shape = random_shape(random),
                            .gain = 1}};
    for (uint32_t i = 0; i < own->count; i++) {
        own->sites[i] = (jf_site){(float)(window.x + random_real(random, 0, WIDTH - 0.01)),
                                  (float)(window.y + random_real(random, 0, HEIGHT - 0.01)),
                                  (float)random_scale(random, 0.01, 1)};
        counts[i] = random_scale(random, 1, 1e6);
    }
    for (int index = 0; index < WIDTH * HEIGHT; index++)
        draw_pixel(own, counts, index, random);
}

static void measure_on(int device, const trial *own, jf_partial *partials)
{
    jf_error error;
    jf_measurer *measurer = jf_measurer_create(device, NULL, &error);
    require(measurer, &error);
    const size_t bytes = sizeof own->mask + sizeof own->pixels;
    char *memory = measurer->calls->allocate(measurer, JF_OWN_MEMORY, bytes, &error);
    require(memory && measurer->calls->copy(measurer, memory, own, bytes, &error), &error);
    jf_integrate_plan plan = own->plan;
    plan.later_mask = plan.image.mask = (const void *)memory;
    plan.image.pixels = memory + sizeof own->mask;
    jf_shoeboxes boxes = {0};
    const jf_partial *made =
        jf_measure_partials(&boxes, measurer, &plan, own->sites, own->count, &error);
    require(made, &error);
    memcpy(partials, made, own->count * sizeof *partials);
    jf_shoeboxes_free(&boxes, measurer);
    measurer->calls->release(measurer, JF_OWN_MEMORY, memory);
    measurer->calls->destroy(measurer);
}

static int device_of(const pipeline_fixture *bench)
{
    return bench->config.engine.backend == JF_BACKEND_GPU ? 0 : JF_ON_CPU;
}

/* The product's Gaussian is a polynomial's power, which is out by up to a thousandth. */
static bool agrees(const jf_partial *found, const jf_partial *plain)
{
    if (!plain->pixels || found->pixels != plain->pixels)
        return found->pixels == plain->pixels;
    const double size = fabs(plain->counts) + fabs((double)plain->leak[0]) + 100;
    bool same = found->counts == plain->counts && found->around_pixels == plain->around_pixels &&
                fabs(found->around - plain->around) <
                    (found->flags & JF_PARTIAL_HEMMED ? 5 + 0.02 * fabs(plain->around) : 1e-6) &&
                fabsf(found->share - plain->share) < 1e-3F &&
                fabs((double)found->x - plain->x) < 0.01 * size;
    for (size_t n = 0; n < JF_COUNT(plain->powers); n++)
        same &= fabsf(found->powers[n] / plain->powers[n] - 1) < 0.02F;
    for (size_t n = 0; n < JF_COUNT(plain->net); n++)
        same &= fabs((double)found->net[n] - plain->net[n]) <
                2e-3 * size * pow(plain->powers[4] / plain->powers[2], (double)n / 2);
    return same;
}

static void test_reference(pipeline_fixture *bench)
{
    static trial own;
    int all = 0, agreed = 0, measured = 0, crowded = 0;
    for (int round = 0; round < rounds(12); round++) {
        jf_random random = round_random(round);
        jf_partial found[MOST_SITES];
        double counts[MOST_SITES];
        draw_trial(&own, &random);
        measure_on(device_of(bench), &own, found);
        const plain_image image = {
            .values = own.values, .width = WIDTH, .height = HEIGHT, .window = own.plan.window};
        for (uint32_t i = 0; i < own.count; i++) {
            const jf_partial first =
                plain_partial(&image, &own.plan, own.sites, NULL, own.count, i);
            counts[i] = first.pixels ? first.net[0] / fmax(first.share, 0.2) : 0;
        }
        for (uint32_t i = 0; i < own.count; i++, all++) {
            const jf_partial plain =
                plain_partial(&image, &own.plan, own.sites, counts, own.count, i);
            if (!agrees(&found[i], &plain))
                testDiag("round %d, site %u: %d pixels, %d around and %g net, not %d, %d and %g",
                         round, i, found[i].pixels, found[i].around_pixels, found[i].net[0],
                         plain.pixels, plain.around_pixels, plain.net[0]);
            agreed += agrees(&found[i], &plain), measured += plain.pixels > 0,
                crowded += plain.share < 0.9F && plain.pixels > 0;
        }
    }
    check(bench, agreed == all && measured < all && crowded > 0 && crowded < measured,
          "%d of %d sites agree with the reference; %d are measured, %d of them in part", agreed,
          all, measured, crowded);
}

static void test_same_bits(pipeline_fixture *bench)
{
    static trial own;
    int same = 0;
    if (device_of(bench) == JF_ON_CPU)
        return;
    for (int round = 0; round < rounds(40); round++) {
        jf_random random = round_random(round);
        jf_partial on_gpu[MOST_SITES], on_cpu[MOST_SITES];
        draw_trial(&own, &random);
        own.plan.shape.tails.at_beam = random_real(&random, 0, 0.05);
        own.plan.shape.spill.at_beam = 0.6, own.plan.image.overflows = true;
        for (int i = 0; i < 100; i++)
            own.pixels[random_whole(&random, 0, WIDTH * HEIGHT - 1)] = i % 2 ? 900 : UINT16_MAX;
        measure_on(0, &own, on_gpu);
        measure_on(JF_ON_CPU, &own, on_cpu);
        same += memcmp((const char *)on_gpu, (const char *)on_cpu, own.count * sizeof *on_cpu) == 0;
    }
    check(bench, same == rounds(40),
          "%d frames with haloes, hot pixels and overflows give the CPU's bits", same);
}

MAIN(test_engine_measurer)
{
    static pipeline_test *const tests[] = {test_reference, test_same_bits};
    testPlan(on_cpu_and_gpu(1, 2));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
