/* Crystals of all 11 Laue classes, drawn at random, under several conditions. JF_TEST_ROUNDS asks
 * for more of them, and JF_TEST_SEED for others. */
#include <epicsUnitTest.h>
#include <string.h>
#include <testMain.h>

#include "support/fixtures/pipeline_fixture.h"
#include "support/merging/found_symmetry.h"

/* The letters are the families of lattices that it may have; all but the first have more symmetry.
 */
static const struct {
    const char *lattices, *groups[6];
} classes[] = {{"amoh", {"P1"}},
               {"moth", {"P2", "P21", "P21", "C2", "C2"}},
               {"otc", {"P222", "P2221", "P21212", "P212121", "C2221", "I222"}},
               {"tc", {"P4", "P41", "P42", "I4", "I41"}},
               {"tc", {"P422", "P4212", "P41212", "P42212", "I422", "I4122"}},
               {"h", {"P3", "P31", "R3"}},
               {"h", {"P321", "P3121", "P312", "P3212", "R32"}},
               {"h", {"P6", "P61", "P62", "P63"}},
               {"h", {"P622", "P6122", "P6422", "P6322"}},
               {"c", {"P23", "P213", "I23", "F23"}},
               {"c", {"P432", "P4132", "P4232", "I432", "F4132"}}};

typedef enum condition { FULL, SEVERAL, HARSH, WEAK, COARSE, SHORT, TWINNED, CONDITIONS } condition;

static const struct {
    const char *name;
    double least_right;
} conditions[] = {{"60 to 180 deg", 0.98},
                  {"2 to 4 sweeps of 20 to 60 deg", 0.98},
                  {"severe damage and absorption", 0.95},
                  {"weak data", 0.95},
                  {"low resolution", 0.95},
                  {"10 to 45 deg", 0.95},
                  {"twins, where the lattice allows", 0.75}};

static double between(jf_random *random, double least, double most)
{
    return least + (most - least) * jf_random_uniform(random);
}

static jf_unit_cell draw_cell(jf_random *random, char family, char centring)
{
    const double size = centring == 'P' ? 1 : centring == 'F' ? 1.6 : 1.3;
    const double a = size * between(random, 35, 60), b = size * between(random, 35, 75);
    const double c = size * between(random, 35, 90), beta = between(random, 95, 115);
    switch (family) {
    case 'a':
        return (jf_unit_cell){a, b, c, between(random, 70, 110), beta, between(random, 70, 110)};
    case 'm':
        return (jf_unit_cell){a, b, c, 90, beta, 90};
    case 'o':
        return (jf_unit_cell){a, b, c, 90, 90, 90};
    case 't':
        return (jf_unit_cell){a, a, c, 90, 90, 90};
    case 'c':
        return (jf_unit_cell){1.3 * a, 1.3 * a, 1.3 * a, 90, 90, 90};
    default:
        return (jf_unit_cell){1.2 * a, 1.2 * a, c, 90, 90, 120};
    }
}

static bool has_spare_twofold(size_t class, const char *group, char family)
{
    const bool is_holohedral = class < 3 || class == 4 || class == 8 || class == 10;
    return family != classes[class].lattices[0] ||
           !(is_holohedral || (group[0] == 'R' && class == 6));
}

static sweep_plan draw_crystal(size_t class, bool is_twin, jf_random *random)
{
    const char *group = NULL, *lattices = classes[class].lattices;
    while (!group)
        group = classes[class].groups[jf_random_below(random, JF_COUNT(classes->groups))];
    const char family = lattices[jf_random_below(random, (uint32_t)strlen(lattices))];
    jf_unit_cell cell = draw_cell(random, family, group[0]);
    if (class == 1 && family == 'h') /* the unique axis is b */
        cell = group[0] == 'P' ? (jf_unit_cell){cell.a, cell.c, cell.a, 90, 120, 90}
                               : (jf_unit_cell){cell.a * sqrt(3), cell.a, cell.c, 90, 90, 90};
    sweep_plan plan = usual_sweep_plan(group, cell, jf_random_bits(random));
    const bool has_spare = has_spare_twofold(class, group, family);
    if (has_spare && is_twin && class != 4) /* 422 is not half of 432 */
        plan.twin_fraction = between(random, 0.1, 0.5);
    else if (has_spare && jf_random_uniform(random) < 0.6)
        plan.pseudo_correlation = between(random, 0.5, 0.95);
    if (plan.pseudo_correlation > 0 && jf_random_uniform(random) < 0.3)
        plan.scatter = sqrt((1 / plan.pseudo_correlation - 1) / 2), plan.pseudo_correlation = 1;
    plan.anisotropy = class < 9 && jf_random_uniform(random) < 0.3 ? between(random, 0, 20) : 0;
    if (class < 3 && jf_random_uniform(random) < 0.2)
        plan.pseudo_translation = between(random, 0.4, 0.9);
    plan.anomalous = jf_random_uniform(random) < 0.3 ? between(random, 0, 0.12) : 0;
    return plan;
}

static sweep_plan draw_plan(size_t class, condition kind, jf_random *random)
{
    sweep_plan plan = draw_crystal(class, kind == TWINNED, random);
    plan.d_min = kind == COARSE ? between(random, 4, 6) : between(random, 2.4, 3.2);
    plan.b_factor = plan.d_min * plan.d_min * between(random, 2, 7);
    plan.range = kind == SHORT     ? between(random, 10, 45)
                 : kind == SEVERAL ? between(random, 20, 60)
                                   : between(random, 60, 180);
    plan.sweeps = kind == SEVERAL ? 2 + jf_random_below(random, 3) : 1;
    plan.counts = kind == WEAK ? between(random, 40, 150) : between(random, 500, 5000);
    plan.swing = between(random, 0, 0.3), plan.decay = plan.b_factor * between(random, 0, 0.4);
    plan.absorption = between(random, 0, 0.6), plan.outliers = between(random, 0, 0.01);
    plan.proportional_error = between(random, 0.01, 0.06);
    plan.cell_error = between(random, 0, 0.003);
    if (kind == HARSH) {
        plan.damage = between(random, 0.1, 0.35),
        plan.decay = plan.b_factor * between(random, 0.4, 1.5);
        plan.absorption = between(random, 0.6, 2), plan.swing = between(random, 0.3, 0.8);
        plan.outliers = 0.03, plan.first_bad_frame = 30, plan.bad_frames = 6;
    }
    return plan;
}

typedef struct tally {
    int crystals, right, certain, with_absences, with_absences_certain, wrong_as_certain;
    int twins, twins_seen, false_twins;
} tally;

static void try_crystal(const sweep_plan *plan, int number, tally *sums)
{
    const found_symmetry found = find_symmetry_of_plan(plan, "");
    const jf_crystal_symmetry *symmetry = &found.symmetry;
    const bool is_rash = !found.is_found ||
                         (!found.has_equivalents && symmetry->laue_certainty == JF_CERTAIN) ||
                         (!found.has_absences && symmetry->certainty == JF_CERTAIN);
    sums->crystals++, sums->right += found.has_equivalents, sums->wrong_as_certain += is_rash;
    sums->certain += symmetry->laue_certainty == JF_CERTAIN;
    sums->with_absences += found.has_absences;
    sums->with_absences_certain += symmetry->certainty == JF_CERTAIN;
    sums->twins += plan->twin_fraction > 0.15;
    sums->twins_seen += plan->twin_fraction > 0.15 && symmetry->is_twinned;
    sums->false_twins += plan->twin_fraction == 0 && symmetry->is_twinned;
    if (is_rash || !found.has_equivalents)
        testDiag("%d%s: %s, pseudo-symmetry %.2f, scatter %.2f, twin %.2f, %.0f deg: %s, %.3f; %s",
                 number, is_rash ? " RASH" : "", plan->space_group, plan->pseudo_correlation,
                 plan->scatter, plan->twin_fraction, plan->range, symmetry->space_group,
                 symmetry->laue_groups[0].likelihood,
                 found.is_found ? symmetry->remark : found.error.text);
}

static void test_condition(condition kind)
{
    tally sums = {0};
    for (int i = 0; i < rounds(1) * (int)JF_COUNT(classes); i++) {
        jf_random random = round_random(i * CONDITIONS + (int)kind);
        const sweep_plan plan = draw_plan((size_t)i % JF_COUNT(classes), kind, &random);
        try_crystal(&plan, i, &sums);
    }
    testOk(sums.right >= conditions[kind].least_right * sums.crystals,
           "%s: of %d, %d have the Laue group (%d certain), and %d the absences too (%d certain)",
           conditions[kind].name, sums.crystals, sums.right, sums.certain, sums.with_absences,
           sums.with_absences_certain);
    testOk(sums.wrong_as_certain == 0, "and none is wrong as certain");
    testOk(sums.twins_seen >= 0.9 * sums.twins && sums.false_twins <= 0.01 * sums.crystals,
           "%d of %d twins over 0.15 are seen, and %d that are none", sums.twins_seen, sums.twins,
           sums.false_twins);
}

MAIN(test_laue_classes)
{
    testPlan(3 * CONDITIONS);
    for (int kind = 0; kind < CONDITIONS; kind++)
        if (jf_has_gemmi())
            test_condition((condition)kind);
        else
            testSkip(3, "this build has no gemmi");
    return testDone();
}
