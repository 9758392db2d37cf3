/* The change of intensity that the levels of found spots give, and its error. */
#include <epicsUnitTest.h>
#include <testMain.h>

#include "base/algebra.h"
#include "features/runs/rotation/levels.h"
#include "support/scenes.h"

/* Wilson's intensities about a mean, of which those under 20 go unfound. */
static jf_levels found_levels(double mean, int reflections, jf_random *random)
{
    jf_levels levels = {0};
    for (int i = 0; i < reflections; i++) {
        const double counts = -mean * log(jf_random_uniform(random));
        if (counts > 20)
            jf_levels_add(&levels,
                          &(jf_sighting){JF_TRAIL_BEGINS, .log_strength = (float)log(counts)});
    }
    return levels;
}

static void test_falls(void)
{
    jf_random random = round_random(0);
    const jf_levels first = found_levels(200, 2000, &random), dark = {0};
    const jf_levels weaker = found_levels(20, 2000, &random),
                    fewer = found_levels(200, 1600, &random);
    const int floor = jf_levels_floor(&first);
    jf_levels kept = {0};
    float frames[JF_LEVELS] = {0};
    jf_levels_keep(&kept, (jf_exposed_levels){&first, 5, floor}, 0);
    jf_levels_keep_frames(frames, (jf_exposed_levels){&first, 5, floor}, 0);
    const jf_past_levels past = {&kept, frames};
    const jf_level_estimate tenth =
        jf_levels_compare(past, (jf_exposed_levels){&weaker, 5, floor}, -2.2);
    testOk(fabs(tenth.value - log(0.1)) < 3 * tenth.sigma && tenth.sigma < 0.08,
           "a tenth of the intensity is measured as %.3f, though most spots go unfound",
           exp(tenth.value));
    const jf_level_estimate gone =
        jf_levels_compare(past, (jf_exposed_levels){&dark, 5, floor}, log(0.1));
    testOk(gone.value + 3 * gone.sigma < log(0.1), "with no spots it is surely under a tenth");
    const jf_level_estimate same =
        jf_levels_compare(past, (jf_exposed_levels){&fewer, 5, floor}, log(0.63));
    testOk(same.value > log(0.63), "a fifth fewer reflections, as by chance, are no fall to 63%%");
}

/* Pairs of weak Friedel mates, each on many frames, of which those over 20 counts are found. */
static jf_levels sliced_levels(jf_random *random)
{
    jf_levels levels = {0};
    double peak = 0;
    for (int i = 0; i < 200; i++) {
        peak = i % 2 ? peak : -30 * log(jf_random_uniform(random));
        jf_trail_step step = JF_TRAIL_BEGINS;
        for (int frame = -12; frame <= 12; frame++) {
            const double mean = peak * exp(-jf_square(frame / 4.0) / 2);
            const double counts = mean + sqrt(mean) * sqrt(3) * random_real(random, -1, 1);
            if (counts > 20)
                jf_levels_add(&levels, &(jf_sighting){step, .log_strength = (float)log(counts)});
            step = counts > 20 ? JF_TRAIL_STAYS : step;
        }
    }
    return levels;
}

static void test_error_of_fine_slices(void)
{
    enum { PAIRS = 400 };
    jf_random random = round_random(0);
    double squares = 0;
    for (int i = 0; i < PAIRS; i++) {
        const jf_levels first = sliced_levels(&random), second = sliced_levels(&random);
        const int floor = jf_levels_floor(&first);
        jf_levels kept = {0};
        float frames[JF_LEVELS] = {0};
        jf_levels_keep(&kept, (jf_exposed_levels){&first, 50, floor}, 0);
        jf_levels_keep_frames(frames, (jf_exposed_levels){&first, 50, floor}, 0);
        const jf_level_estimate change = jf_levels_compare(
            (jf_past_levels){&kept, frames}, (jf_exposed_levels){&second, 50, floor}, 0);
        squares += jf_square(change.value / change.sigma);
    }
    const double scatter = sqrt(squares / PAIRS);
    testOk(scatter > 0.7 && scatter < 1.1, "fine slices scatter by %.2f of their error", scatter);
}

MAIN(test_levels)
{
    testPlan(4);
    test_falls();
    test_error_of_fine_slices();
    return testDone();
}
