/* A very sharp spot that stays in place is no hot pixel, wherever the frames can tell the two
 * apart. */
#include <stdlib.h>
#include <testMain.h>

#include "support/agreement.h"

enum { SIDE = 96, FRAMES = 20, SEEDS = 4, MOST_PEAKS = 2 };

/* A Gaussian, off the centre of its pixel along x. One 0.05 pixel wide stands for hot pixels. */
typedef struct peak {
    double counts, width, offset;
} peak;

static const struct {
    const char *name, *settings;
    double step; /* degrees */
    peak peaks[MOST_PEAKS];
    int masked;
} scenes[] = {
    {"a faint spot whose spill shows only in all its sides together", "", 0, {{28, 0.3, 0}}, 0},
    {"a spot that shows no spill, where one other does", "", 0, {{30, 0.2, 0}, {200, 0.2, 0.3}}, 0},
    {"the same among spots that pass", "ExtraSpots=12", 0, {{30, 0.2, 0}, {200, 0.2, 0.3}}, 0},
    {"a spot that outlasts a sweep", "", 1, {{3000, 0.22, 0}}, 0},
    {"a hot pixel in such a sweep", "", 1, {{300, 0.05, 0}, {3000, 0.22, 0}}, 1},
    {"a faint hot pixel by itself", "", 0, {{15, 0.05, 0}}, 1},
    {"the same in the dark", "Background=0", 0, {{5, 0.05, 0}}, 1},
    {"the same where two others touch", "", 0, {{15, 0.05, 0}, {2000, 0.05, 0.46}}, 1}};

static double share_in_pixel(double distance, double width)
{
    return (erf((distance + 0.5) / (width * sqrt(2))) - erf((distance - 0.5) / (width * sqrt(2)))) /
           2;
}

static void add_peak(jf_frame frame, const peak *own, int x, int y, jf_random *random)
{
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++) {
            const double mean = own->counts * share_in_pixel(dx - own->offset, own->width) *
                                share_in_pixel(dy, own->width);
            ((uint16_t *)frame.data)[(y + dy) * SIDE + x + dx] +=
                (uint16_t)jf_poisson(random, mean);
        }
}

/* Returns the masked pixels, or -1 if the plain verdicts differ. */
static int play_scene(pipeline_fixture *bench, size_t scene, int seed)
{
    jf_random random = {(uint64_t)seed};
    plain_learner learner = {0};
    pipeline_restart(bench);
    pipeline_simulate(bench,
                      "Width=%d Height=%d Mode=Blank SolventRing=0 HotPixels=0 DeadPixels=0 "
                      "ErrorPixels=0 IntermittentPixels=0 ExtraCounts=100 Seed=%d %s",
                      SIDE, SIDE, seed, scenes[scene].settings);
    for (uint32_t index = 0; index < FRAMES; index++) {
        const jf_frame frame = pipeline_draw(bench, index);
        for (int i = 0; i < MOST_PEAKS && scenes[scene].peaks[i].counts > 0; i++)
            add_peak(frame, &scenes[scene].peaks[i], 21 + 49 * i, 28, &random);
        pipeline_analyse_at(bench, frame, index * scenes[scene].step);
        learner_add(&learner, bench, frame);
    }
    learner.history.swept = scenes[scene].step > 0;
    const bool agrees = verdicts_agree(bench, &learner, NULL);
    learner_free(&learner);
    return agrees ? pipeline_state(bench).defects.masked : -1;
}

static void test_scenes(pipeline_fixture *bench)
{
    for (size_t scene = 0; scene < JF_COUNT(scenes); scene++) {
        int right = 0;
        for (int seed = 1; seed <= SEEDS; seed++)
            right += play_scene(bench, scene, seed) == scenes[scene].masked;
        check(bench, right == SEEDS, "%s is %s, with %d of %d seeds", scenes[scene].name,
              scenes[scene].masked ? "masked" : "spared", right, SEEDS);
    }
}

MAIN(test_sharp_spots)
{
    static pipeline_test *const tests[] = {test_scenes};
    testPlan(on_backends(JF_COUNT(scenes)));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
