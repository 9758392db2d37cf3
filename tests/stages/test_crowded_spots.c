/* The default spot finder on spots that lie close together, or in haloes. */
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

static int count_found(const outcome *found, const planted *spots, size_t count)
{
    int hits = 0;
    for (const planted *truth = spots; truth < spots + count; truth++) {
        bool is_found = false;
        for (const jf_spot *spot = found->spots; spot < found->spots + found->scalars.spots; spot++)
            is_found |= fabs(spot->x - truth->x) < 1 && fabs(spot->y - truth->y) < 1;
        hits += is_found;
    }
    return hits;
}

static const pattern patterns[] = {
    {"bright spots 7 pixels apart", {7, 7}, 1, 3000, 1e5, 0, 1, 0.95},
    {"equal ones", {7, 7}, 1, 5000, 5000, 0, 1, 0.99},
    {"bright ones on a high background", {8, 8}, 1, 5000, 5e4, 0, 300, 0.95},
    {"sharp ones 5 pixels apart", {5, 5}, 0.6, 300, 1e4, 0, 2, 0.95},
    {"rows of spots 4.5 pixels apart", {4.5, 25}, 0.8, 500, 2e4, 0, 1, 0.97},
    {"spots in haloes", {33, 33}, 1, 1e3, 1e6, 0.1, 1, 1},
    {"the same on a high background", {33, 33}, 1, 1e3, 1e6, 0.1, 20, 1},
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
        const outcome *found = pipeline_analyse(bench, frame);
        const int hits = count_found(found, spots, count), others = found->scalars.spots - hits;
        check(bench,
              hits >= own->found * (double)count && others <= 15 &&
                  spots_agree(bench, frame, found),
              "%s: %d of %zu are found, and %d others", own->title, hits, count, others);
        frame_free(frame);
    }
}

MAIN(test_crowded_spots)
{
    static pipeline_test *const tests[] = {test_patterns};
    testPlan(on_backends((int)JF_COUNT(patterns)));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
