/* Amplitudes and free flags, on intensities that are drawn from Wilson's distribution. */
#include <epicsUnitTest.h>
#include <stdlib.h>
#include <testMain.h>

#include "merge/amplitudes/amplitudes.h"
#include "merge/amplitudes/expected.h"
#include "merge/amplitudes/free_flags.h"
#include "model/cell.h"
#include "sim/random.h"
#include "support/contents.h"

#define NOISE 3.0

enum { CHECKS = 11, MOST = 25 };

static const jf_unit_cell cell = {50, 46, 48, 90, 100, 90};

typedef struct drawn {
    jf_space_group *group;
    jf_uniques uniques;
    double *means, *truths;
} drawn;

static jf_space_group *must_find(const char *name)
{
    jf_error error;
    jf_space_group *group = jf_space_group_create(name, &error);
    if (!group)
        testAbort("%s", error.text);
    return group;
}

static void draw_one(drawn *own, const int32_t hkl[3], jf_vec3 r, jf_random *random)
{
    const size_t i = own->uniques.count++;
    const bool is_centric = jf_is_centric(own->group, hkl);
    const double a = jf_random_normal(random), b = jf_random_normal(random);
    own->means[i] =
        1000 * jf_epsilon(own->group, hkl) * exp(-20 * jf_dot(r, r) - 15 * jf_square(r.x + r.z));
    own->truths[i] = own->means[i] * (is_centric ? a * a : (a * a + b * b) / 2);
    own->uniques.all[i] =
        (jf_unique){{(int16_t)hkl[0], (int16_t)hkl[1], (int16_t)hkl[2]},
                    is_centric,
                    1,
                    .inverse_d_squared = (float)jf_dot(r, r),
                    .mean = {(float)(own->truths[i] + NOISE * jf_random_normal(random)), NOISE}};
}

/* To 2 Å, where along one direction nothing but noise is left. */
static drawn draw(void)
{
    const size_t room = 4 * MOST * MOST * MOST;
    drawn own = {must_find("P 2"),
                 {.all = must_allocate(room * sizeof(jf_unique))},
                 must_allocate(room * sizeof(double)),
                 must_allocate(room * sizeof(double))};
    jf_random random = {5};
    jf_basis axes;
    jf_axes_of(&cell, &axes, &(jf_error){{0}});
    const jf_basis reciprocal = jf_reciprocal(&axes);
    for (int32_t h = -MOST; h < MOST; h++)
        for (int32_t k = 0; k < MOST; k++)
            for (int32_t l = h <= 0; l < MOST; l++) {
                const jf_vec3 r = jf_combine(&reciprocal, jf_vec(h, k, l));
                if (jf_length(r) < 0.5)
                    draw_one(&own, (int32_t[]){h, k, l}, r, &random);
            }
    return own;
}

/* The plain way: over F in fine steps. */
static jf_estimate posterior(jf_estimate measured, double mean, bool is_centric)
{
    const double step = sqrt(fmax(measured.value, 0) + 8 * measured.sigma) / 20000;
    double sum = 0, first = 0, second = 0;
    for (int i = 0; i < 20000; i++) {
        const double f = (i + 0.5) * step;
        const double weight = (is_centric ? exp(-f * f / 2 / mean) : f * exp(-f * f / mean)) *
                              exp(-jf_square((f * f - measured.value) / measured.sigma) / 2);
        sum += weight, first += weight * f, second += weight * f * f;
    }
    return (jf_estimate){(float)(first / sum), (float)sqrt(second / sum - jf_square(first / sum))};
}

static void test_amplitudes(const drawn *own)
{
    const jf_uniques *uniques = &own->uniques;
    jf_error error;
    float *expected = jf_expected_intensities(uniques, own->group, &cell, &error);
    jf_amplitude *all = jf_amplitudes_of(uniques, own->group, &cell, &error);
    double prior = 0, off = 0, chi = 0, bias = 0, negative = 0, positive = 0;
    for (size_t i = 0; i < uniques->count; i++) {
        const jf_unique *each = &uniques->all[i];
        const double miss = (all[i].mean.value - sqrt(own->truths[i])) / all[i].mean.sigma;
        prior += jf_square(log(expected[i] / own->means[i])), chi += miss * miss, bias += miss;
        negative += each->mean.value < 0;
        positive += all[i].mean.value > 0 && all[i].plus.sigma == 0;
        if (i % 97 || expected[i] < 0.1 * fmaxf(each->mean.value, NOISE))
            continue;
        const jf_estimate due = posterior(each->mean, expected[i], each->is_centric);
        off = fmax(off, fmaxf(fabsf(all[i].mean.value / due.value - 1),
                              fabsf(all[i].mean.sigma / due.sigma - 1)));
    }
    const double count = (double)uniques->count;
    testOk(sqrt(prior / count) < 0.1, "the prior follows resolution and anisotropy, within %.3f",
           sqrt(prior / count));
    testOk(off < 1e-3, "the moments are those of a plain integral, within %.2g", off);
    testOk(negative > count / 20 && positive == count, "%.0f negative intensities have amplitudes",
           negative);
    testOk(fabs(bias / count) < 0.1 && fabs(chi / count - 1) < 0.1,
           "against the truth their bias is %.3f sigma, and chi squared %.3f", bias / count,
           chi / count);
    free(expected), free(all);
}

static void test_extremes(drawn *own)
{
    jf_error error;
    jf_unique *first = own->uniques.all; /* at the limit, among the weakest */
    first[0].mean = (jf_estimate){1e8F, 100}, first[1].mean = (jf_estimate){-1e4F, 1};
    first[2].mean = (jf_estimate){900, 30};
    jf_amplitude *all = jf_amplitudes_of(&own->uniques, own->group, &cell, &error);
    testOk(fabs(all[0].mean.value / 1e4 - 1) < 1e-3 && fabs(all[0].mean.sigma / 0.005 - 1) < 0.01 &&
               all[1].mean.value > 0 && all[1].mean.value < 0.01,
           "beyond the table: %g +- %g, and %g", all[0].mean.value, all[0].mean.sigma,
           all[1].mean.value);
    testOk(fabsf(all[2].mean.value - 30) < 1, "a strong one among noise keeps its amplitude: %g",
           all[2].mean.value);
    free(all);
    all = jf_amplitudes_of(&(jf_uniques){first + 2, .count = 1}, own->group, &cell, &error);
    testOk(fabsf(all->mean.value - 30) < 1, "so does one that is alone: %g", all->mean.value);
    free(all);
}

static jf_equivalents mates_of(const char *name, jf_unit_cell own)
{
    jf_equivalents mates;
    jf_error error;
    jf_space_group *group = must_find(name);
    if (!jf_find_flag_mates(group, &own, &mates, &error))
        testAbort("%s", error.text);
    jf_space_group_destroy(group);
    return mates;
}

static int32_t flag_of(const jf_equivalents *mates, int h, int k, int l)
{
    return jf_free_flag(mates, (int16_t[]){(int16_t)h, (int16_t)k, (int16_t)l});
}

static void test_flags(void)
{
    const jf_equivalents r3 = mates_of("R 3", (jf_unit_cell){50, 50, 90, 90, 90, 120});
    const jf_equivalents r32 = mates_of("R 3 2", (jf_unit_cell){51, 51, 88, 90, 90, 120});
    const jf_equivalents c2 = mates_of("C 2", (jf_unit_cell){86.6, 50, 70, 90, 90.5, 90});
    double count = 0, free_ones = 0, parted = 0, changed = 0, parted_in_c2 = 0;
    for (int h = -30; h < 30; h++)
        for (int k = -30; k < 30; k++)
            for (int l = 1; l < 60; l++) {
                if ((h + k) % 2 == 0)
                    parted_in_c2 +=
                        flag_of(&c2, h, k, l) != flag_of(&c2, (3 * k - h) / 2, -(h + k) / 2, l);
                if ((k + l - h) % 3)
                    continue;
                const int32_t flag = flag_of(&r3, h, k, l);
                count++, free_ones += flag == 0, changed += flag != flag_of(&r32, h, k, l);
                parted += flag != flag_of(&r3, k, h, -l) || flag != flag_of(&r3, -h, -k, -l);
            }
    testOk(fabs(free_ones / count - 0.05) < 0.005, "%.4f of the flags are 0", free_ones / count);
    testOk(parted == 0 && parted_in_c2 == 0, "twin mates share a flag, on centred axes too");
    testOk(changed == 0, "so do data sets whose cells and groups differ a little");
    testOk(flag_of(&r3, 1, 0, 1) == 1 && flag_of(&r3, 5, 3, 8) == 11 && flag_of(&c2, 7, 3, -2) == 5,
           "released flags stay: %d %d %d", flag_of(&r3, 1, 0, 1), flag_of(&r3, 5, 3, 8),
           flag_of(&c2, 7, 3, -2));
}

MAIN(test_amplitudes)
{
    testPlan(CHECKS);
    if (!jf_has_gemmi()) {
        testSkip(CHECKS, "this build has no gemmi");
        return testDone();
    }
    drawn own = draw();
    test_amplitudes(&own);
    test_extremes(&own);
    test_flags();
    jf_space_group_destroy(own.group);
    free(own.uniques.all), free(own.means), free(own.truths);
    return testDone();
}
