/* Integration against the plain reference and against the simulator's truth. */
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "support/agreement.h"
#include "support/scenes.h"

#define CLEAN "HotPixels=0 DeadPixels=0 IntermittentPixels=0 "

static void random_integration(jf_config *config, const scene *view, jf_random *random)
{
    const double edge = random_real(random, 10, 40);
    config->model =
        (jf_model){.has_geometry = true,
                   .has_axis = true,
                   .has_lattice = true,
                   .geometry = random_geometry(random, view->detector_width, view->detector_height),
                   .axis = {1, 0, 0},
                   .scan.step = one_in(random, 2) ? 0 : 1,
                   .lattice = {{edge, 1, 2}, {-3, edge, 4}, {5, -6, edge}, JF_CENTRING_P}};
    config->defects.enable = false;
    config->spots.enable = one_in(random, 2);
    config->spots.gain = one_in(random, 2) ? 1 : random_scale(random, 0.3, 20);
    jf_integrate_settings *radii = &config->integrate;
    radii->enable = true;
    radii->radius = random_real(random, 1, 5);
    radii->inner_radius = radii->radius + random_real(random, 0, 3);
    radii->outer_radius =
        one_in(random, 4) ? 31 : radii->inner_radius + random_scale(random, 0.3, 15);
    radii->min_separation = random_real(random, 0, 6);
}

static void test_random_scenes(pipeline_fixture *bench)
{
    int agreed = 0, integrated = 0, predicted = 0;
    for (int round = 0; round < rounds(60); round++) {
        jf_random random = round_random(round);
        pipeline_restart(bench);
        const scene view = random_scene(bench, &random, 260);
        random_integration(&bench->config, &view, &random);
        const jf_frame frame =
            random_frame(&view, &bench->config.input, random_type(&random), &random);
        const outcome *found = pipeline_analyse_at(bench, frame, round);
        agreed += intensities_agree(bench, frame, found, found->reflections,
                                    (size_t)found->scalars.predicted) ||
                  differs("in round %d", round);
        integrated += found->scalars.integrated, predicted += found->scalars.predicted;
        frame_free(frame);
    }
    check(bench, agreed == rounds(60) && integrated > predicted / 10 && integrated < predicted,
          "%d random scenes agree with the reference; %d of %d reflections are integrated", agreed,
          integrated, predicted);
}

typedef struct comparison {
    double count, measured, truth, z, z_squares;
} comparison;

static int by_indices(const void *first, const void *second)
{
    const jf_true_spot *a = first, *b = second;
    return a->h != b->h ? a->h - b->h : a->k != b->k ? a->k - b->k : a->l - b->l;
}

static void compare(pipeline_fixture *bench, uint32_t index, uint16_t gain, comparison *all)
{
    jf_error error;
    size_t count;
    jf_true_spot *spots = jf_simulator_spots(bench->simulator, index, &count, &error);
    require(spots && jf_simulator_lattice(bench->simulator, index, &bench->config.model.lattice),
            &error);
    const jf_frame frame = pipeline_draw(bench, index);
    for (uint16_t *pixel = bench->pixels.data, *end = pixel + frame.bytes / 2; pixel < end; pixel++)
        *pixel = (uint16_t)JF_MIN(*pixel * gain, UINT16_MAX);
    const outcome *found = pipeline_analyse_at(bench, frame, index * bench->config.model.scan.step);
    for (const jf_intensity *own = found->intensities;
         own < found->intensities + found->scalars.integrated; own++) {
        const jf_reflection *row = &found->reflections[own->reflection];
        const jf_true_spot key = {.h = row->h, .k = row->k, .l = row->l};
        const jf_true_spot *spot =
            spots ? bsearch(&key, spots, count, sizeof key, by_indices) : NULL;
        const double truth = spot ? spot->counts * gain : 0,
                     z = (own->intensity - truth) / own->sigma;
        all->count++, all->measured += own->intensity, all->truth += truth;
        all->z += z, all->z_squares += z * z;
    }
    free(spots);
}

static void check_truth(pipeline_fixture *bench, const char *settings, uint16_t gain)
{
    comparison all = {0};
    pipeline_simulate(bench, CLEAN "%s", settings);
    bench->config.integrate.enable = true;
    bench->config.spots.enable = bench->config.defects.enable = false;
    bench->config.spots.gain = gain;
    bench->config.predict.d_min = 1.8;
    for (uint32_t index = 0; index < 6; index++)
        compare(bench, index, gain, &all);
    const double bias = all.measured / all.truth - 1, mean = all.z / all.count;
    const double spread = sqrt(all.z_squares / all.count - mean * mean);
    check(
        bench, all.count > 3000 && fabs(bias) < 0.02 && fabs(spread - 1) < 0.1,
        "%s, gain %d: %.0f reflections of %.0f counts, bias %+.2f%%, errors of %+.2f +- %.3f sigma",
        settings, gain, all.count, all.truth / all.count, 100 * bias, mean, spread);
}

static void test_truth(pipeline_fixture *bench)
{
    static const char *const cases[] = {
        "Background=0.05",
        "Background=0.05 Intensity=15",
        "Background=0.3 Intensity=30",
        "Background=1 Intensity=60",
        "Background=5 Intensity=150",
        "Background=50 Intensity=400",
        "Background=50",
        "Background=1 Mode=Serial HitFraction=1",

        "Background=2 SpotWidth=1.1 Intensity=1000",
        "Background=2 SpotWidth=0.3",
        "Background=2 SpotWidth=2.2 CellA=50 CellB=52 CellC=55",
        "Background=1 Mode=Serial HitFraction=1 SpotSmear=0.25 SpotTail=0.1"};
    for (size_t i = 0; i < JF_COUNT(cases); i++)
        check_truth(bench, cases[i], 1);
    check_truth(bench, "Background=1 Intensity=100", 7);
    check_truth(bench, "Background=1 CellA=100 CellB=110 CellC=120", 1); /* discs overlap */
}

static void test_shells(pipeline_fixture *bench)
{
    pipeline_simulate(bench, CLEAN "BFactor=30");
    const outcome *found = pipeline_play(bench, 0);
    check(bench, found->scalars.predicted > 0 && !found->scalars.integrated && !found->shells.count,
          "nothing is integrated unless it is asked for");
    bench->config.integrate.enable = true;
    bench->config.integrate.shells = 4;
    bench->config.predict.d_min = 2;
    found = pipeline_play(bench, 0);
    double sums[4] = {0}, counts[4] = {0}, total = 0;
    for (int32_t i = 0; i < found->scalars.integrated; i++) {
        const jf_intensity *own = &found->intensities[i];
        const int shell = JF_MIN((int)(16 / pow(found->reflections[own->reflection].d, 2)), 3);
        sums[shell] += own->intensity / own->sigma, counts[shell]++;
        total += own->intensity / own->sigma / found->scalars.integrated;
    }
    bool same = found->shells.count == 4 && fabs(found->scalars.i_over_sigma - total) < 1e-9;
    for (int shell = 0; shell < 4; shell++)
        same &= counts[shell] == found->shells.reflections[shell] &&
                fabs(sums[shell] / counts[shell] - found->shells.i_over_sigma[shell]) < 1e-9;
    check(bench, same && found->scalars.inner_i_over_sigma > 2 * found->scalars.outer_i_over_sigma,
          "mean I/sigma is %.1f, and falls from %.1f to %.1f over the shells", total,
          found->scalars.inner_i_over_sigma, found->scalars.outer_i_over_sigma);
    bench->config.integrate.radius = 7;
    found = pipeline_play(bench, 0);
    check(bench,
          found->scalars.integrated > 0 &&
              intensities_agree(bench, pipeline_draw(bench, 0), found, found->reflections,
                                (size_t)found->scalars.predicted),
          "a peak's radius alone holds, with a background to suit it");
    bench->config.integrate.inner_radius = 6;
    found = pipeline_play(bench, 0);
    check(bench,
          found->scalars.status == JF_FRAME_REFUSED &&
              strstr(found->message.text, "IntegrateRadius"),
          "radii out of order: %s", found->message.text);
}

MAIN(test_engine_integration)
{
    static pipeline_test *const tests[] = {test_random_scenes, test_truth, test_shells};
    testPlan(on_backends(19));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
