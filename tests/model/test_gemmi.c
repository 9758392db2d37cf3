/* Space groups and MTZ files, ours, other programs' and broken ones. */
#include <epicsUnitTest.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "io/export/mtz.h"
#include "support/contents.h"
#include "support/files.h"

enum { CHECKS = 30, DATA_CHECKS = 4 };

static jf_error error;
static const jf_mtz_column columns[] = {{"H", 'H', false}, {"K", 'H', false},
                                        {"L", 'H', false}, {"M/ISYM", 'Y', true},
                                        {"I", 'J', false}, {"ABSENT", 'R', true}};

static void test_names(void)
{
    static const char *const names[][2] = {{"P212121", "P 21 21 21"}, {" p 43 21 2 ", "P 43 21 2"},
                                           {"96", "P 43 21 2"},       {"C2", "C 1 2 1"},
                                           {"P2(1)", "P 1 21 1"},     {"H32", "R 3 2:H"},
                                           {"R 3:R", "R 3:R"},        {"Ia-3d", "I a -3 d"}};
    static const char *const wrong[] = {"", "P", "0", "231", "4294967315", "P4321"};
    for (size_t i = 0; i < JF_COUNT(names); i++) {
        jf_space_group *group = jf_space_group_create(names[i][0], &error);
        testOk(group && strcmp(group->name, names[i][1]) == 0, "%s is %s", names[i][0],
               names[i][1]);
        jf_space_group_destroy(group);
    }
    for (size_t i = 0; i < JF_COUNT(wrong); i++)
        check_refused(jf_space_group_create(wrong[i], &error), &error, "not a space group",
                      wrong[i]);
}

/* Whether ISYM names the operator and the sign that lead to the same indices from every mate. */
static bool maps_mates_alike(const jf_space_group *group, const int32_t hkl[3])
{
    int32_t unique[3] = {hkl[0], hkl[1], hkl[2]};
    const int32_t isym = jf_to_asymmetric_unit(group, unique);
    bool alike = true;
    for (uint32_t i = 0; i < group->operator_count; i++) {
        int32_t mate[3] = {0};
        for (int j = 0; j < 9; j++)
            mate[j % 3] +=
                (isym % 2 ? 1 : -1) * hkl[j / 3] * group->operators[i].rotation[j / 3][j % 3];
        alike &= (int32_t)i != (isym - 1) / 2 || memcmp(mate, unique, sizeof mate) == 0;
        jf_to_asymmetric_unit(group, mate);
        alike &= memcmp(mate, unique, sizeof mate) == 0;
    }
    return alike;
}

static void test_symmetry(void)
{
    bool alike = true;
    for (int number = 1; number <= 230; number++) {
        char name[8];
        snprintf(name, sizeof name, "%d", number);
        jf_space_group *group = jf_space_group_create(name, &error);
        alike &= group->number == number;
        for (int32_t i = 0; i < 125; i++)
            alike &= maps_mates_alike(group, (int32_t[]){i % 5 - 2, i / 5 % 5 - 2, i / 25 - 2});
        jf_space_group_destroy(group);
    }
    testOk(alike, "in every group, mates have one place in the asymmetric unit");
    jf_space_group *group = jf_space_group_create("I4122", &error);
    testOk1(group->centring == 'I' && group->operator_count == 8 &&
            !strcmp(group->laue_group, "4/mmm"));
    testOk(jf_is_absent(group, (int32_t[]){1, 1, 1}) && jf_is_absent(group, (int32_t[]){0, 0, 2}) &&
               !jf_is_absent(group, (int32_t[]){0, 0, 4}),
           "absences of the centring and the screw axis");
    testOk1(jf_is_centric(group, (int32_t[]){3, 1, 0}) &&
            !jf_is_centric(group, (int32_t[]){3, 1, 2}));
    testOk1(jf_epsilon(group, (int32_t[]){0, 0, 4}) == 4 &&
            jf_epsilon(group, (int32_t[]){3, 1, 2}) == 1);
    jf_space_group_destroy(group);
}

static void test_round_trip(const char *path)
{
    jf_mtz_batch batch = {.number = 205, .values.phi_end = 0.5F};
    float values[] = {3, 2, 1, 2, 7.5F, 4, 0, 0, 1, NAN};
    const jf_mtz saved = {
        "P 43 21 2", {50, 50, 70, 90, 90, 90}, {0.98}, 1, columns, 5, 2, values, &batch, 1, 0};
    jf_mtz mtz;
    const bool is_saved = jf_mtz_save(path, &saved, &error);
    if (!jf_mtz_read(path, columns, 6, &mtz, &error) || !is_saved)
        testAbort("%s", error.text);
    testOk(!strcmp(mtz.space_group, "P 43 21 2") && mtz.cell.c == 70 &&
               mtz.wavelengths[0] == 0.98 && mtz.batch_count == 1 && mtz.batches->number == 205 &&
               mtz.batches->values.phi_end == 0.5,
           "a saved file's header reads back");
    testOk(mtz.row_count == 2 && mtz.values[0] == -3 && mtz.values[4] == 7.5 &&
               isnan(mtz.values[5]) && isnan(mtz.values[10]),
           "so do its rows, with the indices that were observed");
    jf_mtz_free(&mtz);
    check_refused(jf_mtz_read(path, &(jf_mtz_column){"IMEAN", 'J', false}, 1, &mtz, &error), &error,
                  "unmerged, has no column IMEAN", "a missing column");
}

static bool decodes(const char *bytes, size_t size)
{
    jf_mtz mtz;
    const bool decoded = jf_mtz_decode(bytes, size, columns, 6, &mtz, &error);
    jf_mtz_free(&mtz);
    return decoded;
}

/* Overwrites what follows `mark`. */
static void check_edit(const char *path, const char *mark, const char *text, const char *words)
{
    size_t size;
    char *bytes = file_contents(path, &size);
    char *at = (char *)memmem(bytes, size, mark, strlen(mark)) + strlen(mark);
    while (*text)
        *at++ = *text++;
    check_refused(decodes(bytes, size), &error, words, mark);
    free(bytes);
}

static void test_damage(const char *path)
{
    size_t size, refused = 0, explained = 0;
    char *bytes = file_contents(path, &size);
    testOk(memmem(bytes, size, "BATCH    205 ", 13) != NULL, "batches are listed by their numbers");
    for (size_t length = 4; length < size; length++)
        refused += !decodes(bytes, length) && strstr(error.text, "cut short");
    testOk(refused == size - 4, "a file that is cut anywhere is called so");
    uint64_t noise = 1;
    for (size_t i = 0; i < size; i++) {
        const char was = bytes[i];
        bytes[i] = "9- \xff"[next_noise(&noise) % 4];
        error.text[0] = 0;
        explained += decodes(bytes, size) || strstr(error.text, "MTZ file");
        bytes[i] = was;
    }
    testOk(explained == size, "one with any byte changed is read, or refused with a cause");
    free(bytes);
    check_edit(path, "NCOL", "        5   2000000000", "damaged");
    check_edit(path, "NCOL", "        5            2  9999999", "cut short");
    check_edit(path, "'P 43", " 77", "no known space group");
    check_edit(path, "CELL ", "   -50.000", "no possible unit cell");
    check_refused(decodes("h,k,l\n", 6), &error, "not an MTZ file", "another kind of file");
}

static void test_real_files(void)
{
    const jf_mtz_column mean = {"IMEAN", 'J', false};
    jf_mtz mtz;
    testOk1(jf_mtz_read(data_path("merge_hypf/merged.mtz").text, &mean, 1, &mtz, &error));
    testOk1(!strcmp(mtz.space_group, "R 3 2:H") && mtz.row_count == 4881 && !mtz.batch_count);
    jf_mtz_free(&mtz);
    testOk1(jf_mtz_read(data_path("merge_hypf/unmerged.mtz").text, columns, 6, &mtz, &error));
    testOk1(mtz.row_count == 22001 && mtz.batch_count == 84 && mtz.batches[1].values.phi_end == 2 &&
            mtz.batches[1].values.wavelength == 0.9997F &&
            mtz.batches[1].values.limits[1][1] == 1600);
    jf_mtz_free(&mtz);
}

MAIN(test_gemmi)
{
    if (!jf_has_gemmi()) {
        testPlan(2);
        check_refused(jf_space_group_create("P1", &error), &error, "need gemmi", "a space group");
        testSkip(1, "this build has no gemmi");
        return testDone();
    }
    testPlan(CHECKS + with_data(DATA_CHECKS));
    const test_path path = scratch_path("small.mtz");
    test_names();
    test_symmetry();
    test_round_trip(path.text);
    test_damage(path.text);
    if (have_data())
        test_real_files();
    return testDone();
}
