/* The default spot finder on spots that lie close together, are broad or have haloes, and on
 * powder rings that are not centred on the beam. */
#include <stdlib.h>
#include <testMain.h>

#include "support/agreement.h"
#include "support/scenes.h"

enum { SIDE = 320, MOST_SPOTS = 2500 };

/* A tilted net of Gaussian spots, which fills a disc around the beam. */
typedef struct pattern {
    const char *title;
    double step[2], width;
    double least, most; /* counts, whose logarithms are even */
    double halo;        /* its share of the counts, over 3.5 times the width */
    double background;
    double found; /* the least share */
    int others;   /* the most spots that were not planted */
} pattern;

typedef struct planted {
    double x, y, counts;
} planted;

static size_t plant(const pattern *own, planted spots[MOST_SPOTS], jf_random *random)
{
    const double tilt = 0.37;
    size_t count = 0;
    for (int i = -SIDE; i <= SIDE; i++)
        for (int j = -SIDE; j <= SIDE && count < MOST_SPOTS; j++) {
            const double u = i * own->step[0], v = j * own->step[1];
            if (hypot(u, v) > 20 && hypot(u, v) < 140)
                spots[count++] =
                    (planted){SIDE / 2.0 + u * cos(tilt) - v * sin(tilt),
                              SIDE / 2.0 + u * sin(tilt) + v * cos(tilt),
                              own->least * pow(own->most / own->least, jf_random_uniform(random))};
        }
    return count;
}

static void add_gaussian(double *means, planted spot, double width, double share)
{
    const jf_box box =
        jf_box_around(SIDE, SIDE, (uint32_t)spot.x, (uint32_t)spot.y, (uint32_t)(6 * width + 1));
    for (uint32_t y = box.top; y <= box.bottom; y++)
        for (uint32_t x = box.left; x <= box.right; x++) {
            const double sigmas = hypot(x + 0.5 - spot.x, y + 0.5 - spot.y) / width;
            means[y * SIDE + x] +=
                share * spot.counts / (2 * JF_PI * width * width) * exp(-sigmas * sigmas / 2);
        }
}

static jf_frame draw(const pattern *own, const planted *spots, size_t count, jf_random *random)
{
    const jf_frame frame = flat_frame(JF_UINT32, SIDE, SIDE, 0);
    uint32_t *pixels = (uint32_t *)frame.data;
    double *means = plain_allocate((size_t)SIDE * SIDE, sizeof *means);
    for (size_t i = 0; i < count; i++) {
        add_gaussian(means, spots[i], own->width, 1 - own->halo);
        if (own->halo > 0)
            add_gaussian(means, spots[i], 3.5 * own->width, own->halo);
    }
    for (size_t i = 0; i < (size_t)SIDE * SIDE; i++)
        pixels[i] = (uint32_t)jf_poisson(random, own->background + means[i]);
    free(means);
    return frame;
}

typedef struct tally {
    int hits, others;
} tally;

static tally count_found(pipeline_fixture *bench, jf_spot_algorithm algorithm, jf_frame frame,
                         const planted *spots, size_t count, double reach)
{
    bench->config.spots.algorithm = (int32_t)algorithm;
    const outcome *found = pipeline_analyse(bench, frame);
    int hits = 0;
    for (const planted *truth = spots; truth < spots + count; truth++) {
        bool is_found = false;
        for (const jf_spot *spot = found->spots; spot < found->spots + found->scalars.spots; spot++)
            is_found |= fabs(spot->x - truth->x) < reach && fabs(spot->y - truth->y) < reach;
        hits += is_found;
    }
    return (tally){hits, found->scalars.spots - hits};
}

static const pattern patterns[] = {
    {"bright spots 7 pixels apart", {7, 7}, 1, 3000, 1e5, 0, 1, 0.995, 2},
    {"equal ones", {7, 7}, 1, 5000, 5000, 0, 1, 0.995, 2},
    {"bright ones on a high background", {8, 8}, 1, 5000, 5e4, 0, 300, 0.99, 2},
    {"sharp ones 5 pixels apart", {5, 5}, 0.6, 300, 1e4, 0, 2, 0.99, 2},
    {"rows of spots 4.5 pixels apart", {4.5, 25}, 0.8, 500, 2e4, 0, 1, 0.99, 2},
    {"very sharp ones on a high background", {6, 6}, 0.4, 400, 1500, 0, 200, 0.92, 2},
    {"spots in haloes", {33, 33}, 1, 1e3, 1e6, 0.1, 1, 1, 2},
    {"the same on a high background", {33, 33}, 1, 1e3, 1e6, 0.1, 20, 1, 2},
    {"faint spots among bright ones, 7 pixels apart", {7, 7}, 1, 150, 1e4, 0, 1, 0.98, 2},
    {"the same, down to the faintest", {7, 7}, 1, 30, 1000, 0, 1, 0.7, 2},
    {"rows of spots 4 pixels apart", {4, 25}, 1, 500, 2000, 0, 1, 0.97, 5},
    {"the same on a high background", {4, 25}, 1, 1500, 5000, 0, 30, 0.87, 35},
    {"faint spots 3 pixels wide", {25, 25}, 3, 400, 2000, 0, 1, 0.93, 6},
    {"spots 4 pixels wide", {40, 40}, 4, 1500, 1e4, 0, 2, 0.93, 3},
};

static void test_patterns(pipeline_fixture *bench)
{
    planted spots[MOST_SPOTS];
    bench->config.defects.enable = false;
    bench->keeps_strong = true;
    for (const pattern *own = patterns; own < patterns + JF_COUNT(patterns); own++) {
        jf_random random = round_random((int)(own - patterns));
        const size_t count = plant(own, spots, &random);
        const jf_frame frame = draw(own, spots, count, &random);
        const double reach = fmax(0.7 * own->width, 1);
        const tally rival = count_found(bench, JF_DISPERSION, frame, spots, count, reach),
                    found = count_found(bench, JF_ADAPTIVE, frame, spots, count, reach);
        check(bench,
              found.hits >= fmax(own->found * (double)count, 0.9 * rival.hits) &&
                  found.others <= own->others && spots_agree(bench, frame, &bench->last),
              "%s: %d of %zu are found, and %d others; by Dispersion, %d and %d", own->title,
              found.hits, count, found.others, rival.hits, rival.others);
        frame_free(frame);
    }
}

/* Two rings whose centre is 10 pixels from the beam, with a spot on the outer one. */
static const struct ring {
    double width, height, background;
    int others;
} rings[] = {{1, 3, 1, 3}, {2, 6, 1, 8}, {2, 20, 20, 8}, {1, 6, 1, 25}};

static void test_rings(pipeline_fixture *bench)
{
    const planted spot = {SIDE / 2.0 + 10, SIDE / 2.0 + 140, 400};
    bench->config.defects.enable = false;
    bench->keeps_strong = true;
    for (const struct ring *own = rings; own < rings + JF_COUNT(rings); own++) {
        jf_random random = round_random((int)(own - rings));
        const jf_frame frame =
            draw(&(pattern){.width = 1, .background = own->background}, &spot, 1, &random);
        uint32_t *pixels = (uint32_t *)frame.data;
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++) {
                const double radius = hypot(x + 0.5 - spot.x, y + 0.5 - SIDE / 2.0);
                const double off = fmin(fabs(radius - 100), fabs(radius - 140)) / own->width;
                pixels[y * SIDE + x] +=
                    (uint32_t)jf_poisson(&random, own->height * exp(-off * off / 2));
            }
        const tally rival = count_found(bench, JF_DISPERSION, frame, &spot, 1, 1),
                    found = count_found(bench, JF_ADAPTIVE, frame, &spot, 1, 1);
        check(
            bench,
            found.hits == 1 && found.others <= own->others &&
                spots_agree(bench, frame, &bench->last),
            "rings %g high and %g wide, on %g: the spot is found, and %d others; by Dispersion, %d",
            own->height, own->width, own->background, found.others, rival.others);
        frame_free(frame);
    }
}

/* As polarisation makes it: the background is this share higher above and below the beam. */
static const struct swing {
    double background, share;
} swings[] = {{60, 0.5}, {200, 0.3}, {3000, 0.1}};

static void test_uneven_rings(pipeline_fixture *bench)
{
    planted spots[MOST_SPOTS];
    bench->config.defects.enable = false;
    bench->keeps_strong = true;
    for (const struct swing *own = swings; own < swings + JF_COUNT(swings); own++) {
        jf_random random = round_random((int)(own - swings));
        const double noise = sqrt(own->background);
        const pattern net = {.step = {21, 21},
                             .width = 1,
                             .least = 60 * noise,
                             .most = 120 * noise,
                             .background = own->background};
        const size_t count = plant(&net, spots, &random);
        const jf_frame frame = draw(&net, spots, count, &random);
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++) {
                const double sine = sin(atan2(y - SIDE / 2.0, x - SIDE / 2.0));
                ((uint32_t *)frame.data)[y * SIDE + x] +=
                    (uint32_t)jf_poisson(&random, own->background * own->share * sine * sine);
            }
        const tally rival = count_found(bench, JF_DISPERSION, frame, spots, count, 1),
                    found = count_found(bench, JF_ADAPTIVE, frame, spots, count, 1);
        check(bench,
              found.hits >= 0.9 * (double)count && found.others <= 2 &&
                  spots_agree(bench, frame, &bench->last),
              "on %g counts that vary by %g round a ring, %d of %zu are found, and %d others; by "
              "Dispersion, %d",
              own->background, own->share, found.hits, count, found.others, rival.hits);
        frame_free(frame);
    }
}

/* As from a detector that gives keV: single photons must not pass for spots. */
static const double photons[] = {0.02, 0.2, 1};

static void test_gain(pipeline_fixture *bench)
{
    enum { GAIN = 12 };
    planted spots[MOST_SPOTS];
    bench->config.defects.enable = false;
    bench->config.spots.gain = GAIN;
    bench->keeps_strong = true;
    for (size_t i = 0; i < JF_COUNT(photons); i++) {
        const pattern own = {
            .step = {33, 33}, .width = 1, .least = 150, .most = 3000, .background = photons[i]};
        jf_random random = round_random((int)i);
        const size_t count = plant(&own, spots, &random);
        const jf_frame frame = draw(&own, spots, count, &random);
        for (size_t pixel = 0; pixel < (size_t)SIDE * SIDE; pixel++)
            ((uint32_t *)frame.data)[pixel] *= GAIN;
        const tally found = count_found(bench, JF_ADAPTIVE, frame, spots, count, 1);
        check(bench,
              found.hits == (int)count && found.others <= 1 &&
                  spots_agree(bench, frame, &bench->last),
              "on %g photons of %d counts, %d of %zu spots are found, and %d others", photons[i],
              GAIN, found.hits, count, found.others);
        frame_free(frame);
    }
}

static const pattern sparse_net = {.step = {33, 33}, .width = 1, .least = 150, .most = 3000};

/* Even a very thin background of photons is known on the first frame, and stays so. */
static const struct detector {
    double photons, gain, noise;
    int frames;
} detectors[] = {{0.02, 12.4, 1, 1}, {0.2, 6, 1, 1},    {1, 3, 0.3, 1},     {2, 12, 2, 1},
                 {0.05, 2, 0, 1},    {0.1, 510, 40, 1}, {0.002, 9, 0.7, 2}, {3, 12, 1, 1},
                 {4, 12, 1, 1},      {6, 12, 1, 1},     {0.002, 9, 0.7, 1}, {0.006, 12.4, 0.3, 1},
                 {0.003, 20, 0, 1}};

static void test_unset_gain(pipeline_fixture *bench)
{
    planted spots[MOST_SPOTS];
    bench->config.defects.enable = false;
    for (const struct detector *own = detectors; own < detectors + JF_COUNT(detectors); own++) {
        jf_random random = round_random((int)(own - detectors));
        pattern net = sparse_net;
        net.background = own->photons;
        const size_t count = plant(&net, spots, &random);
        tally found = {0};
        for (int index = 0; index < own->frames; index++) {
            jf_frame frame = draw(&net, spots, count, &random);
            int32_t *pixels = (int32_t *)frame.data;
            frame.type = JF_INT32, frame.first = index == 0;
            for (size_t i = 0; i < (size_t)SIDE * SIDE; i++)
                pixels[i] =
                    (int32_t)lround(pixels[i] * own->gain + own->noise * jf_random_normal(&random));
            found = count_found(bench, JF_ADAPTIVE, frame, spots, count, 1);
            frame_free(frame);
        }
        check(bench, found.hits == (int)count && found.others <= 2,
              "with no gain set, on %g photons of %g counts, %d of %zu are found, and %d others",
              own->photons, own->gain, found.hits, count, found.others);
    }
}

static void test_stuck_pixels_are_no_photons(pipeline_fixture *bench)
{
    planted spots[MOST_SPOTS];
    jf_random random = round_random(0);
    const size_t count = plant(&sparse_net, spots, &random);
    bool is_alike = true;
    bench->config.defects.enable = false;
    bench->keeps_strong = true;
    for (int index = 0; index < 6; index++) {
        const jf_frame frame = draw(&sparse_net, spots, count, &random);
        for (size_t i = 7; i < (size_t)SIDE * SIDE; i += 331)
            ((uint32_t *)frame.data)[i] = 1000;
        is_alike &= spots_agree(bench, frame, pipeline_analyse(bench, frame));
        frame_free(frame);
    }
    check(bench, is_alike, "3 pixels in 1000 that are stuck at one value leave the gain alone");
}

MAIN(test_crowded_spots)
{
    static pipeline_test *const tests[] = {test_patterns,     test_rings,
                                           test_uneven_rings, test_gain,
                                           test_unset_gain,   test_stuck_pixels_are_no_photons};
    testPlan(on_backends((int)(JF_COUNT(patterns) + JF_COUNT(rings) + JF_COUNT(swings) +
                               JF_COUNT(photons) + JF_COUNT(detectors)) +
                         1));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
