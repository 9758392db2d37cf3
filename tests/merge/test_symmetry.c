/* Verdicts on symmetry: settings, twins, small molecules, given groups and several sweeps. */
#include <epicsUnitTest.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "io/unmerged/unmerged.h"
#include "model/like_axes.h"
#include "support/files.h"
#include "support/merging/found_symmetry.h"

enum { CHECKS = 43, DATA_CHECKS = 4 };

static const jf_unit_cell oblique = {35, 42, 51, 90, 104, 90}, brick = {36, 44, 53, 90, 90, 90},
                          square = {48, 48, 37, 90, 90, 90}, hexagon = {52, 52, 41, 90, 90, 120};

/* Half a turn, which passes through every axis. */
static sweep_plan plan_of(const char *group, jf_unit_cell cell)
{
    sweep_plan plan = usual_sweep_plan(group, cell, 5);
    plan.range = 180, plan.d_min = 3;
    return plan;
}

static void check(const found_symmetry *found, bool is_right, const char *what)
{
    const jf_crystal_symmetry *symmetry = &found->symmetry;
    if (!testOk(is_right, "%s", what))
        testDiag("%s, %d and %d, L %.3f: %s", symmetry->space_group, symmetry->laue_certainty,
                 symmetry->certainty, symmetry->l_test,
                 found->is_found ? symmetry->remark : found->error.text);
}

static bool says(const found_symmetry *found, const char *group, jf_certainty certainty,
                 const char *words)
{
    return found->is_found && strcmp(found->symmetry.space_group, group) == 0 &&
           found->symmetry.certainty == certainty && strstr(found->symmetry.remark, words);
}

static bool lists(const found_symmetry *found, const char *group)
{
    for (uint32_t i = 0; i < found->symmetry.space_group_count; i++)
        if (strcmp(found->symmetry.space_groups[i].name, group) == 0)
            return found->symmetry.space_groups[i].likelihood > 0.02;
    return false;
}

static bool refuses(const found_symmetry *found, const char *one, const char *other)
{
    return !found->is_found && strstr(found->error.text, one) && strstr(found->error.text, other);
}

static bool has_lengths(const found_symmetry *found, double a, double b, double c)
{
    const jf_unit_cell cell = found->symmetry.cell;
    return jf_largest_part(jf_vec(cell.a / a - 1, cell.b / b - 1, cell.c / c - 1)) < 0.005;
}

static void test_screw_axes(void)
{
    sweep_plan plan = plan_of("P 2 21 21", brick);
    found_symmetry found = find_symmetry_of_plan(&plan, "");
    check(&found, says(&found, "P 21 21 2", JF_CERTAIN, "") && has_lengths(&found, 44, 53, 36),
          "the pure axis becomes c");
    plan = plan_of("P43212", square);
    found = find_symmetry_of_plan(&plan, "");
    check(&found,
          says(&found, "P 41 21 2", JF_CERTAIN, "enantiomorph") && lists(&found, "P 43 21 2"),
          "both hands are named");
    plan = plan_of("I213", (jf_unit_cell){60, 60, 60, 90, 90, 90});
    found = find_symmetry_of_plan(&plan, "");
    check(&found, says(&found, "I 2 3", JF_CLOSE, "same absences") && lists(&found, "I 21 3"),
          "groups with the same absences are close");
    plan = plan_of("P 2 1 1", (jf_unit_cell){42, 35, 51, 104, 90, 90}),
    plan.pseudo_translation = 0.9;
    found = find_symmetry_of_plan(&plan, "");
    check(&found,
          found.has_absences && !found.symmetry.is_twinned &&
              fabs(found.symmetry.l_test - 0.5) < 0.03,
          "a pseudo-translation makes no screw axis, and leaves the L-test alone");
}

static void test_early_answers(void)
{
    sweep_plan plan = plan_of("P212121", brick);
    sweep_rows made = make_sweep_rows(&plan);
    jf_observation *rows = (jf_observation *)made.sweeps.rows;
    size_t kept = 0;
    for (size_t i = 0; i < made.sweeps.row_count; i++)
        if (made.truths[i].hkl[1] || made.truths[i].hkl[2])
            rows[kept++] = rows[i];
    made.sweeps.row_count = kept;
    found_symmetry found = find_symmetry_of_rows(&made, "");
    check(&found,
          says(&found, "P 21 21 21", JF_OPEN, "axial") && lists(&found, "P 21 21 2") &&
              found.symmetry.laue_certainty == JF_CERTAIN,
          "an axis that was not measured leaves it open");
    static const size_t counts[] = {0, 1, 12, 60};
    for (size_t i = 0; i < JF_COUNT(counts); i++) {
        made.sweeps.row_count = counts[i];
        found = find_symmetry_of_rows(&made, "");
        check(&found, says(&found, "P 1", JF_OPEN, "too few"),
              "the first rows are merged in P 1, as open");
    }
    free_sweep_rows(&made);
}

static void test_twins(void)
{
    sweep_plan plan = plan_of("P41", square);
    plan.anisotropy = 60, plan.counts = 150;
    found_symmetry found = find_symmetry_of_plan(&plan, "");
    check(&found, !found.symmetry.is_twinned && fabs(found.symmetry.l_test - 0.5) < 0.04,
          "weak, anisotropic data are no twin");
    static const double fractions[] = {0.2, 0.35};
    plan = plan_of("P41", square), plan.d_min = 2.5;
    for (size_t i = 0; i < JF_COUNT(fractions); i++) {
        plan.twin_fraction = fractions[i];
        found = find_symmetry_of_plan(&plan, "");
        check(&found,
              found.has_equivalents && strstr(found.symmetry.remark, "twinned") &&
                  fabs(found.symmetry.twin_fraction - fractions[i]) < 0.12,
              "a partial twin keeps its own group");
    }
    plan.twin_fraction = 0.5;
    found = find_symmetry_of_plan(&plan, "");
    check(&found,
          says(&found, "P 41 2 2", JF_CLOSE, "twin") && found.symmetry.is_twinned &&
              lists(&found, "P 41"),
          "a perfect twin's higher group is close");
    found = find_symmetry_of_plan(&plan, "P43");
    check(&found, says(&found, "P 43", JF_GIVEN, "twinned"),
          "and its own, if given, is not doubted");
}

static sweep_plan small_plan(const char *group, jf_unit_cell cell)
{
    sweep_plan plan = plan_of(group, cell);
    plan.d_min = 0.8, plan.wavelength = 0.7, plan.b_factor = 3, plan.decay = 0;
    return plan;
}

static void test_small_molecules(void)
{
    static const struct {
        const char *name;
        jf_unit_cell cell;
    } crystals[] = {
        {"P -1", {7, 9, 11, 80, 75, 85}},        {"P 1 21/c 1", {7, 11, 13, 90, 99, 90}},
        {"C 1 2/c 1", {20, 7, 13, 90, 105, 90}}, {"P b c a", {14, 8, 11, 90, 90, 90}},
        {"P n a 21", {14, 11, 6, 90, 90, 90}},   {"P 1 21 1", {7, 9, 11, 90, 99, 90}},
        {"P a -3", {13, 13, 13, 90, 90, 90}},    {"R -3 c:H", {12, 12, 25, 90, 90, 120}}};
    for (size_t i = 0; i < JF_COUNT(crystals); i++) {
        const sweep_plan plan = small_plan(crystals[i].name, crystals[i].cell);
        const found_symmetry found = find_symmetry_of_plan(&plan, "");
        check(&found,
              found.has_absences && strcmp(found.symmetry.space_group, crystals[i].name) == 0,
              crystals[i].name);
    }
    sweep_plan plan = plan_of("P 1 21/c 1", oblique);
    found_symmetry found = find_symmetry_of_plan(&plan, "");
    check(&found, says(&found, "P 1 21 1", JF_CLOSE, "P 1 21/c 1"),
          "in a protein's cell a glide plane comes second");
    plan = small_plan("P 1 21/n 1", crystals[1].cell);
    found = find_symmetry_of_plan(&plan, "P21/n");
    check(&found,
          says(&found, "P 1 21/n 1", JF_GIVEN, "") && found.has_absences &&
              has_lengths(&found, 7, 11, 13),
          "a given glide plane finds its cell");
}

static void test_given_groups(void)
{
    static const struct {
        const char *truth, *given, *words;
        const jf_unit_cell *cell;
        double a, b, c;
    } cases[] = {{"P 2 21 21", "P 21 2 21", NULL, &brick, 44, 36, 53},
                 {"P 21 2 21", "P 21 21 2", NULL, &brick, 36, 53, 44},
                 {"I 1 2 1", "I 1 2 1", NULL, &oblique, 35, 42, 51},
                 {"P 2 1 1", "P 1 2 1", NULL, &square, 37, 48, 48},
                 {"P 31 2 1", "P 32 2 1", NULL, &hexagon, 52, 52, 41},
                 {"P 21 2 2", "P 1 21 1", "less symmetry", &brick, 44, 36, 53},
                 {"P 4", "P 4 2 2", "more symmetry", &square, 48, 48, 37},
                 {"P 3 2 1", "P 3 1 2", "other symmetry", &hexagon, 52, 52, 41},
                 {"P 21 21 2", "P 21 21 21", "absences suggest P 21 21 2", &brick, 36, 44, 53},
                 {"P 61", "P 6", "absences suggest P 61", &hexagon, 52, 52, 41}};
    for (size_t i = 0; i < JF_COUNT(cases); i++) {
        const sweep_plan plan = plan_of(cases[i].truth, *cases[i].cell);
        const found_symmetry found = find_symmetry_of_plan(&plan, cases[i].given);
        char what[64];
        snprintf(what, sizeof what, "%s is given for %s", cases[i].given, cases[i].truth);
        check(&found,
              (cases[i].words ? says(&found, cases[i].given, JF_DOUBTED, cases[i].words)
                              : says(&found, cases[i].given, JF_GIVEN, "") && found.has_absences) &&
                  has_lengths(&found, cases[i].a, cases[i].b, cases[i].c),
              what);
    }
    sweep_plan plan = plan_of("P212121", brick);
    plan.range = 5, plan.cell_error = 0;
    found_symmetry found = find_symmetry_of_plan(&plan, "P422");
    check(&found, refuses(&found, "P 4 2 2", "36.00 44.00 53.00"),
          "one that the cell cannot have is refused");
    found = find_symmetry_of_plan(&plan, "P4321");
    check(&found, refuses(&found, "P4321", "not a space group"), "as is one that does not exist");
}

/* Two sweeps, of which the second is from that plan. */
static found_symmetry find_for_two(const sweep_plan *plan, const sweep_plan *second)
{
    sweep_rows made = make_sweep_rows(plan), other = make_sweep_rows(second);
    const size_t count = made.sweeps.row_count;
    jf_observation *rows =
        realloc((void *)made.sweeps.rows, (count + other.sweeps.row_count) * sizeof *rows);
    if (!rows)
        testAbort("out of memory");
    for (size_t i = 0; rows && i < other.sweeps.row_count; i++)
        rows[count + i] = other.sweeps.rows[i], rows[count + i].sweep = 1;
    jf_observed_crystal *crystals = (jf_observed_crystal *)made.sweeps.crystals;
    crystals[1] = other.sweeps.crystals[0], made.changes[1] = other.changes[0];
    snprintf(crystals[1].name, sizeof crystals[1].name, "second.mtz");
    made.sweeps = (jf_sweeps){crystals, rows, 2, count + other.sweeps.row_count};
    const found_symmetry found = find_symmetry_of_rows(&made, "");
    free_sweep_rows(&made);
    free_sweep_rows(&other);
    return found;
}

static void test_several_sweeps(void)
{
    sweep_plan plan = plan_of("P31", hexagon);
    plan.sweeps = 6, plan.range = 25;
    found_symmetry found = find_symmetry_of_plan(&plan, "");
    check(&found, found.has_equivalents && found.symmetry.laue_certainty == JF_CERTAIN,
          "six sweeps are indexed alike, of four ways each");
    plan.range = 1.5, plan.keeps_orientation = true;
    found = find_symmetry_of_plan(&plan, "P31");
    check(&found, found.has_equivalents, "as are thin ones that follow one another");
    plan = plan_of("P622", hexagon), plan.sweeps = 2, plan.range = 0.5;
    found = find_symmetry_of_plan(&plan, "P622");
    check(&found, says(&found, "P 6 2 2", JF_GIVEN, "") && !found.symmetry.remark[0],
          "a given group with no ambiguity leaves none in doubt");
    plan = plan_of("P31", hexagon), plan.range = 45;
    sweep_plan second = plan;
    second.seed++, second.cell.c *= 1.01;
    found = find_for_two(&plan, &second);
    check(&found, found.has_equivalents && has_lengths(&found, 52, 52, 41.2),
          "two cells are averaged");
    sweep_plan empty = plan;
    empty.d_min = 100;
    found = find_for_two(&empty, &plan);
    check(&found, found.symmetry.laue_certainty == JF_CERTAIN, "an empty first sweep does no harm");
    second.structure_seed++;
    found = find_for_two(&plan, &second);
    check(&found, refuses(&found, "sweep 1 and second.mtz", "do not correlate"),
          "another structure is refused");
    second.cell.c = 45;
    found = find_for_two(&plan, &second);
    check(&found, refuses(&found, "sweep 1 and second.mtz", "cells are"), "as is another cell");
}

static void test_real_data(void)
{
    static const struct {
        const char *name, *group;
        jf_certainty least, most;
    } cases[DATA_CHECKS] = {{"hypf", "R 3 2:H", JF_CERTAIN, JF_CERTAIN},
                            {"brap", "P 21 21 21", JF_CLOSE, JF_CLOSE},
                            {"cysteine", "P 21 21 21", JF_CERTAIN, JF_CERTAIN},
                            {"quartz_ed", "P 31 2 1", JF_CLOSE, JF_CERTAIN}};
    for (size_t i = 0; i < JF_COUNT(cases); i++) {
        jf_unmerged file;
        found_symmetry found = {0};
        if (!jf_unmerged_read(data_path("merge_%s/unmerged.mtz", cases[i].name).text, &file,
                              &found.error))
            testAbort("%s", found.error.text);
        const jf_symmetry_question question = {jf_sweeps_of_unmerged(&file), .given = ""};
        found.is_found = jf_find_symmetry(&question, &found.symmetry, found.changes, &found.error);
        check(&found,
              says(&found, cases[i].group, cases[i].least, "") ||
                  says(&found, cases[i].group, cases[i].most, ""),
              cases[i].name);
        jf_unmerged_free(&file);
    }
}

MAIN(test_symmetry)
{
    if (!jf_has_gemmi()) {
        testPlan(1);
        testSkip(1, "this build has no gemmi");
        return testDone();
    }
    testPlan(CHECKS + with_data(DATA_CHECKS));
    test_screw_axes();
    test_early_answers();
    test_twins();
    test_small_molecules();
    test_given_groups();
    test_several_sweeps();
    if (have_data())
        test_real_data();
    return testDone();
}
