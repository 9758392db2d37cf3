/* A sweep's whole reflections against the counts that its frames hold, when things go wrong. */
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "pipeline/intensities/integrator.h"
#include "reference/reference.h"
#include "support/fixtures/pipeline_fixture.h"

#define SMALL "Width=300 Height=300 Gaps=Disable CellA=40 CellB=45 CellC=50 DMin=2.5 ScanStep=0.25 "
#define CLEAN SMALL "HotPixels=0 IntermittentPixels=0 DeadPixels=0 ErrorPixels=0 "

enum { FRAMES = 40, MOST_INDEX = 24, SIDE = 2 * MOST_INDEX + 1 };

typedef struct sweep {
    const char *settings;
    int wide_from;              /* the frame from which pixels have 32 bits; 0 is none */
    int lost_every, dark_every; /* frames; 0 is none */
    double kept_bytes;          /* 0 is plenty */
    double radius;
    uint16_t gain;   /* counts a photon, which no setting tells; 0 is 1 */
    size_t outliers; /* that may be */
} sweep;

typedef struct verdict {
    jf_integrator_state state;
    size_t rows, partial, cut, /* short of a frame that was played */ repeated, outliers;
    double ratio, spread, d_min;
} verdict;

typedef struct known {
    float counts, partiality;
    bool is_seen;
} known;

static known *known_of(known *all, int32_t h, int32_t k, int32_t l)
{
    if (abs(h) > MOST_INDEX || abs(k) > MOST_INDEX || abs(l) > MOST_INDEX)
        testAbort("%d %d %d is predicted far beyond the crystal's limit", h, k, l);
    return &all[((h + MOST_INDEX) * SIDE + k + MOST_INDEX) * SIDE + l + MOST_INDEX];
}

static void note_truth(const pipeline_fixture *bench, uint32_t index, uint16_t gain, known *all)
{
    jf_error error;
    size_t count = 0;
    jf_true_spot *spots = jf_simulator_spots(bench->simulator, index, &count, &error);
    require(spots, &error);
    for (size_t i = 0; i < count; i++) {
        known *own = known_of(all, spots[i].h, spots[i].k, spots[i].l);
        own->counts += (float)(gain * spots[i].counts),
            own->partiality += (float)spots[i].partiality;
    }
    free(spots);
}

static void play(pipeline_fixture *bench, jf_integrator *integrator, uint32_t index, uint16_t gain)
{
    const jf_experiment experiment = {.model = bench->config.model};
    const jf_scan scan = experiment.model.scan;
    const jf_frame frame = pipeline_draw(bench, index);
    const jf_frame_place place = {
        .image_number = index, .angle = scan.start + index * scan.step, .width = scan.step};
    for (size_t i = 0; gain != 1 && i < frame.bytes / sizeof gain; i++)
        ((uint16_t *)bench->pixels.data)[i] *= gain;
    jf_pipeline_submit(bench->pipeline, &bench->config, &frame, place.angle);
    jf_result *result = jf_pipeline_collect(bench->pipeline);
    result->experiment = &experiment;
    jf_result_place(result, &place);
    jf_integrator_keep(integrator, result);
    jf_integrator_add(integrator, index, result);
    jf_pipeline_release(bench->pipeline);
}

static void judge(const jf_dataset *dataset, known *all, verdict *found)
{
    double fitted = 0, wanted = 0, squares = 0;
    for (size_t i = 0; i < dataset->reflection_count; i++) {
        const jf_whole_reflection *row = &dataset->reflections[i];
        known *truth = known_of(all, row->h, row->k, row->l);
        const double z = (row->fitted.value - truth->counts) / row->fitted.sigma;
        const bool is_inside = row->predicted.z > 8 && row->predicted.z < FRAMES - 8;
        const bool is_cut = row->partiality < truth->partiality - 0.05F;
        found->cut += is_cut;
        if (row->zeta < 0.3F || is_cut)
            continue;
        found->rows++, found->partial += is_inside && row->partiality < 0.9F;
        found->repeated += truth->is_seen, truth->is_seen = true;
        found->outliers += fabs(z) > 6, squares += fmin(z * z, 36);
        fitted += row->fitted.value, wanted += truth->counts;
    }
    found->ratio = fitted / wanted, found->spread = sqrt(squares / (double)found->rows);
    found->d_min = dataset->crystal_count ? dataset->crystals[0].d_min : NAN;
}

static verdict integrate(pipeline_fixture *bench, sweep own)
{
    jf_error error;
    jf_dataset dataset;
    verdict found = {0};
    const uint16_t gain = JF_MAX(own.gain, 1);
    known *all = plain_allocate((size_t)SIDE * SIDE * SIDE, sizeof *all);
    pipeline_restart(bench);
    pipeline_simulate(bench, "%s", own.settings);
    require(jf_simulator_lattice(bench->simulator, 0, &bench->config.model.lattice), &error);
    bench->config.integrate.enable = true, bench->config.integrate.radius = own.radius;
    const jf_integrator_plan plan = {.predict = bench->config.predict,
                                     .integrate = bench->config.integrate,

                                     .kept_bytes = own.kept_bytes > 0 ? own.kept_bytes : 1e9,
                                     .dataset_bytes = 1e9};
    bench->config.predict.enable = false;
    jf_integrator *integrator = jf_integrator_create(&plan, &error);
    require(integrator, &error);
    for (int index = 0; index < FRAMES; index++) {
        if (own.lost_every && index % own.lost_every == own.lost_every - 1)
            continue;
        if (index > 0 && index == own.wide_from) {
            const jf_config config = bench->config;
            pipeline_simulate(bench, "%s DataType=UInt32", own.settings);
            bench->config = config;
        }
        const bool is_dark = own.dark_every && index % own.dark_every == own.dark_every - 1;
        play(bench, integrator, (uint32_t)index, is_dark ? 0 : gain);
        if (!is_dark)
            note_truth(bench, (uint32_t)index, gain, all);
    }
    jf_integrator_end(integrator);
    jf_integrator_finish(integrator, &dataset);
    jf_integrator_read_state(integrator, &found.state);
    jf_integrator_destroy(integrator);
    judge(&dataset, all, &found);
    jf_dataset_free(&dataset);
    free(all);
    return found;
}

static verdict check_right(pipeline_fixture *bench, const char *what, sweep own)
{
    const verdict found = integrate(bench, own);
    check(bench,
          found.rows > 500 && found.repeated == 0 && found.cut < found.rows / 50 &&
              found.outliers <= own.outliers && fabs(found.ratio - 1) < 0.02 &&
              fabs(found.spread - 1) < 0.1 && !found.state.failure.text[0],
          "%s: %zu reflections hold %.3f of the truth, with a spread of %.2f and %zu outliers; %zu "
          "more are cut short",
          what, found.rows, found.ratio, found.spread, found.outliers, found.cut);
    return found;
}

static void test_mishaps(pipeline_fixture *bench)
{
    const verdict whole = check_right(bench, "a plain sweep", (sweep){.settings = CLEAN});
    const verdict holed =
        check_right(bench, "every seventh frame lost", (sweep){.settings = CLEAN, .lost_every = 7});
    check(bench, whole.partial == 0 && holed.partial > holed.rows / 10,
          "%zu of those are known to lack a part, and else %zu", holed.partial, whole.partial);
    check_right(bench, "turning backwards",
                (sweep){.settings = CLEAN "ScanStep=-0.25 ScanStart=40"});
    /* One under a very strong spot is not known as hot so soon, and adds a few per cent. */
    check_right(bench, "hot pixels from the first frame",
                (sweep){.settings = CLEAN "HotPixels=100", .outliers = 3});
    check_right(bench, "a radius that is set", (sweep){.settings = CLEAN, .radius = 4});
    const verdict small = integrate(bench, (sweep){.settings = CLEAN, .radius = 1.5});
    check(bench, small.ratio > 0.65 && small.ratio < 0.8, "one of 1.5 pixels holds %.2f",
          small.ratio);
}

static void test_what_else_is_on_the_frames(pipeline_fixture *bench)
{
    const verdict dark = check_right(bench, "no beam on every ninth frame",
                                     (sweep){.settings = CLEAN, .dark_every = 9});
    check(bench, dark.state.not_kept == FRAMES / 9 && dark.partial > dark.rows / 10,
          "those count as lost");
    check_right(bench, "a beam stop and its arm",
                (sweep){.settings = CLEAN "BeamStop=25 Background=5"});
    check_right(bench, "a narrow arm on a faint background",
                (sweep){.settings = CLEAN "BeamStop=15 BeamStopArm=16 Background=1"});
    check_right(bench, "12 counts a photon",
                (sweep){.settings = CLEAN "Intensity=500", .gain = 12});
    check_right(bench, "rings of ice",
                (sweep){.settings = CLEAN "IceRings=Enable Background=5 Intensity=500"});
}

static void test_limits(pipeline_fixture *bench)
{
    const verdict tight =
        check_right(bench, "room for ten frames", (sweep){.settings = CLEAN, .kept_bytes = 2e6});
    check(bench, tight.state.frames == FRAMES && tight.state.kept_bytes <= 2e6,
          "which takes %.1f MB", tight.state.kept_bytes / 1e6);
    const verdict grown =
        check_right(bench, "frames that double in size",
                    (sweep){.settings = CLEAN, .wide_from = 15, .kept_bytes = 4e6});
    check(bench, grown.state.frames == FRAMES && grown.state.kept_bytes <= 4e6,
          "and then take %.1f MB", grown.state.kept_bytes / 1e6);
    const verdict none = integrate(bench, (sweep){.settings = CLEAN, .kept_bytes = 1e5});
    check(bench, none.rows == 0 && none.state.not_kept == FRAMES && none.state.failure.text[0],
          "%s", none.state.failure.text);
    const verdict fading = check_right(
        bench, "a crystal that stops at 2.5 A",
        (sweep){.settings = CLEAN "Width=500 Height=500 Distance=25 SpotWidth=0.6 ScanStep=0.5"});
    check(bench, fading.d_min < 2.5 && fading.d_min > 2,
          "is predicted to %.2f A, though the corners have 1.26", fading.d_min);
}

MAIN(test_engine_integrator)
{
    static pipeline_test *const tests[] = {test_mishaps, test_what_else_is_on_the_frames,
                                           test_limits};
    testPlan(on_backends(20));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
