/* A lattice's rotations and subgroups, and the axes that a space group takes on it. */
#include <epicsUnitTest.h>
#include <stdio.h>
#include <string.h>
#include <testMain.h>

#include "merge/symmetry/settings.h"
#include "sim/random.h"

static const struct {
    const char *group, *patterson;
    jf_unit_cell cell; /* conventional */
    int subgroups;
} cases[] = {{"P1", "P -1", {31, 42, 53, 80, 75, 84}, 1},
             {"P21", "P 1 2/m 1", {31, 62, 53, 90, 101, 90}, 2},
             {"P 1 1 21", "P 1 2/m 1", {31, 42, 53, 90, 90, 101}, 2},
             {"C2", "C 1 2/m 1", {95, 33, 47, 90, 108, 90}, 2},
             {"I 1 2 1", "C 1 2/m 1", {47, 33, 80, 90, 97, 90}, 2},
             {"P212121", "P m m m", {8, 30, 400, 90, 90, 90}, 5},
             {"C2221", "C m m m", {40, 110, 30, 90, 90, 90}, 5},
             {"A m m 2", "C m m m", {50, 30, 110, 90, 90, 90}, 5},
             {"I222", "I m m m", {20, 50, 130, 90, 90, 90}, 5},
             {"F222", "F m m m", {20, 50, 130, 90, 90, 90}, 5},
             {"P41", "P 4/m", {50, 50, 30, 90, 90, 90}, 10},
             {"I4122", "I 4/m m m", {40, 40, 200, 90, 90, 90}, 10},
             {"C 4 2 2", "P 4/m m m", {50, 50, 20, 90, 90, 90}, 10},
             {"P31", "P -3", {50, 50, 12, 90, 90, 120}, 16},
             {"P3121", "P -3 m 1", {50, 50, 130, 90, 90, 120}, 16},
             {"P3112", "P -3 1 m", {50, 50, 12, 90, 90, 120}, 16},
             {"H3", "R -3:H", {90, 90, 20, 90, 90, 120}, 6},
             {"H32", "R -3 m:H", {40, 40, 300, 90, 90, 120}, 6},
             {"R 3 2:R", "R -3 m:H", {50, 50, 50, 40, 40, 40}, 6},
             {"P-6", "P 6/m", {50, 50, 70, 90, 90, 120}, 16},
             {"P6122", "P 6/m m m", {50, 50, 70, 90, 90, 120}, 16},
             {"I23", "I m -3", {78, 78, 78, 90, 90, 90}, 30},
             {"Fd-3m", "F m -3 m", {20, 20, 20, 90, 90, 90}, 30}};

/* Other primitive axes, a little wrong. */
static jf_basis scrambled(jf_basis axes, jf_random *random)
{
    for (int i = 0; i < 3; i++)
        axes.v[i] = jf_scale(axes.v[i], 1 + 0.0003 * jf_random_normal(random));
    for (int step = 0; step < 4; step++) {
        const uint32_t i = jf_random_below(random, 3), j = (i + 1 + jf_random_below(random, 2)) % 3;
        axes.v[i] = jf_add_scaled(axes.v[i], axes.v[j], step % 2 ? 1 : -1);
    }
    return axes;
}

static bool finds_cell(size_t number, const jf_space_group *group, jf_random *random)
{
    jf_error error;
    jf_basis axes, found;
    jf_axes_of(&cases[number].cell, &axes, &error);
    const jf_basis own =
        scrambled(jf_primitive(&axes, jf_centring_of_letter(group->centring)), random);
    const jf_lattice_group lattice = jf_lattice_group_of(&own, JF_LATTICE_TOLERANCE);
    int matches = 0;
    for (int i = 0; i < lattice.subgroup_count; i++) {
        jf_change settings[JF_MOST_SETTINGS], setting;
        jf_space_group *patterson =
            jf_patterson_group_create(&lattice, lattice.subgroups[i], &setting, &error);
        if (!patterson)
            return false;
        if (jf_list_settings(&lattice, lattice.subgroups[i], group, settings)) {
            const jf_unit_cell cell = jf_ideal_cell(&lattice, lattice.subgroups[i], &settings[0]);
            matches += jf_axes_of(&cell, &found, &error) &&
                       jf_cell_difference(&found, &axes) < 0.5 &&
                       strcmp(patterson->name, cases[number].patterson) == 0;
        }
        jf_space_group_destroy(patterson);
    }
    return matches == 1 && lattice.subgroup_count == cases[number].subgroups;
}

MAIN(test_settings)
{
    testPlan(JF_COUNT(cases));
    jf_random random = {1};
    for (size_t i = 0; i < JF_COUNT(cases); i++) {
        jf_error error;
        jf_space_group *group = jf_space_group_create(cases[i].group, &error);
        int right = 0;
        for (int trial = 0; group && trial < 5; trial++)
            right += finds_cell(i, group, &random);
        if (jf_has_gemmi())
            testOk(right == 5, "%s gets its conventional cell from any axes", cases[i].group);
        else
            testSkip(1, "this build has no gemmi");
        jf_space_group_destroy(group);
    }
    return testDone();
}
