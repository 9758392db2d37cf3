/* DIALS experiment lists: every form of their parts, against figures worked out by hand. */
#include <ctype.h>
#include <epicsUnitTest.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "io/expt.h"
#include "io/json.h"
#include "support/contents.h"
#include "support/files.h"

#define GONIOMETER                                                                                 \
    "\"rotation_axis\": [1, 0, 0], \"fixed_rotation\": [0, -1, 0, 1, 0, 0, 0, 0, 1], "             \
    "\"setting_rotation\": [0, 0, 1, 0, 1, 0, -1, 0, 0]"
#define SCAN "\"oscillation\": [30, 0.5]"
#define PANEL                                                                                      \
    "\"fast_axis\": [1, 0, 0], \"slow_axis\": [0, 1, 0], \"image_size\": [100, 40], "              \
    "\"pixel_size\": [0.1, 0.1], \"thickness\": 0.3, \"mu\": 4, \"px_mm_strategy\": {\"type\": "   \
    "\"ParallaxCorrectedPxMmStrategy\"}"

/* Two panels, two levels down. The fixed rotation is 90° about z, the setting 90° about y. */
static const char sample[] = "{\"experiment\": [{\"beam\": 1, \"detector\": 0, \"goniometer\": 0, "
                             "\"scan\": 0, \"crystal\": 0}],\n"
                             "\"beam\": [{}, {\"direction\": [0, 0, 1], \"wavelength\": 0.9}],\n"
                             "\"detector\": [{\"panels\": [\n"
                             "{" PANEL ", \"origin\": [0, 0, 0], \"raw_image_offset\": [0, 0]},\n"
                             "{" PANEL ", \"origin\": [0, 5, 0], \"raw_image_offset\": [0, 50]}],\n"
                             "\"hierarchy\": {\"fast_axis\": [1, 0, 0], \"slow_axis\": [0, -1, 0], "
                             "\"origin\": [0, 0, -90],\n"
                             "\"children\": [{\"fast_axis\": [0, 1, 0], \"slow_axis\": [-1, 0, 0], "
                             "\"origin\": [4, -5, 10],\n"
                             "\"children\": [{\"panel\": 1}, {\"panel\": 0}]}]}}],\n"
                             "\"goniometer\": [{" GONIOMETER "}],\n"
                             "\"scan\": [{\"image_range\": [11, 13], " SCAN "}],\n"
                             "\"crystal\": [{\"real_space_a\": [10, 0, 0], \"real_space_b\": [0, "
                             "20, 0], \"real_space_c\": [0, 0, 30],\n"
                             "\"space_group_hall_symbol\": \" C 2y\"}]}\n";

static const jf_model expected = {
    true,
    true,
    true,
    true,
    {{4, 5, -100}, {0, -1, 0}, {-1, 0, 0}, 0.1, 0.1, 100, 90, {0, 0, -1}, 0.9, 0.3, 4, true},
    {0, 0, -1},
    {30, 0.5, 3},
    {{0, 10, 0}, {0, 0, 20}, {30, 0, 0}, JF_CENTRING_C}};

static jf_error error;

/* Frees the text. */
static bool read_text(char *text, jf_model *model)
{
    const test_path path = scratch_file("model.expt", text);
    free(text);
    *model = (jf_model){0};
    return jf_expt_read(path.text, model, &error);
}

static char *edited(const char *from, const char *to)
{
    return replace_text(strdup(sample), from, to);
}

static void check_text(char *text, const jf_model *right, const char *what)
{
    jf_model model;
    const bool read = read_text(text, &model);
    testOk(read && model_difference(&model, right) < 1e-9, "%s %s", what, read ? "" : error.text);
}

static void test_forms(void)
{
    check_text(strdup(sample), &expected, "rotations, a hierarchy and panels fold into one model");
    /* Before the scan axis (a, b, c) go to (y, -x, z); after it (x, y, z) go to (-z, -x, y). */
    jf_model turned = expected;
    turned.lattice.a = jf_vec(-10, 0, 0), turned.lattice.c = jf_vec(0, 30, 0);
    check_text(
        edited(GONIOMETER, "\"axes\": [[1, 0, 0], [0, 1, 0], [1, 0, 0], [1, 0, 0], [0, 0, 1], [2, "
                           "0, 0]], \"angles\": [90, -90, -90, 77, 90, -90], \"scan_axis\": 3"),
        &turned, "several axes turn in order from the crystal to the base, but for the scan's");
    check_text(edited(SCAN, "\"properties\": {\"oscillation\": [30, 30.5, 31]}"), &expected,
               "a scan as properties");
    jf_model other = expected;
    other.scan.frames = 1;
    check_text(edited("13], " SCAN,
                      "11], \"properties\": {\"oscillation\": [30], \"oscillation_width\": [0.5]}"),
               &other, "a scan of one image");
    other = (jf_model){true,
                       false,
                       false,
                       true,
                       expected.geometry,
                       .lattice = {{10, 0, 0}, {0, 20, 0}, {0, 0, 30}, JF_CENTRING_C}};
    other.geometry.parallax = false;
    check_text(replace_text(edited("\"goniometer\": 0, \"scan\": 0", "\"scan\": null"),
                            "ParallaxCorrected", "Simple"),
               &other, "a still without parallax");
    char *text =
        replace_text(edited("\n", "\r\n\r\n"), "{\"experiment", "\xef\xbb\xbf{\"experiment");
    for (char *letter = text; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    check_text(text, &expected, "CRLF, blank lines, a byte-order mark and capitals change nothing");
}

static void test_refusals(void)
{
    static const char *const edits[][3] = {
        {"[0, 5, 0]", "[0, 5, 1]", "coplanar"},
        {"[0, 50]", "[0, 0]", "one pixel grid"},
        {"{\"panel\": 1}, ", "", "leaves out a panel"},
        {"\"panel\": 1", "\"panel\": 2", "line 8: there is no panel"},
        {"\"beam\": 1", "\"beam\": -1", "line 1: there is no beam"},
        {"0.9}", "0,9}", "line 2: not valid JSON"},
        {"0.9}", "\"0.9\"}", "line 2: \"wavelength\" must be a number"},
        {"0.9}", "0}", "wavelength"},
        {"0.9}", "1e999}", "not finite"},
        {"\"rotation_axis\": [1", "\"rotation_axis\": [0",
         "line 9: a vector of \"rotation_axis\" has no direction"},
        {"[0, -1, 0, 1, 0", "[0, 1, 0, 1, 0", "line 9: \"fixed_rotation\" is not a rotation"},
        {"[11, 13]", "[13, 11]", "line 10: \"image_range\""},
        {SCAN, "\"properties\": {\"oscillation\": [30]}", "one angle for each image"},
        {"[0, 0, 30]", "[10, 20, 0]", "no volume"},
        {" C 2y", "", "line 12: the Hall symbol"},
        {"ParallaxCorrected", "OffsetParallaxCorrected", "px_mm_strategy are supported"},
        {"\"experiment\"", "\"datablock\"", "not a DIALS experiment list"}};
    for (size_t i = 0; i < JF_COUNT(edits); i++)
        check_refused(read_text(edited(edits[i][0], edits[i][1]), &(jf_model){0}), &error,
                      edits[i][2], "a wrong model");
}

static void test_centring(void)
{
    static const char *const symbols[][2] = {{" P 2ac 2ab", "P"},
                                             {"-F 4 2 3", "F"},
                                             {" R 3 2\"", "R"},
                                             {" P 3* 2", "P"},
                                             {" I 2 2 3", "I"},
                                             {" P 61 2 (0 0 -1)", "P"},
                                             {" C 2y (x,y,-x+z)", "I"},
                                             {" C 2 2 (z,x,y)", "A"},
                                             {" C 2c 2 (y,z,x+1/4)", "B"},
                                             {" C 2y (x-y,x+y,z)", "P"},
                                             {" I 2 2 3 (y+z,x+z,x+y)", "P"},
                                             {" P 4 (1/2*x+1/2*y,-x/2+y/2,z)", "C"}};
    int32_t centring = 0;
    for (size_t i = 0; i < JF_COUNT(symbols); i++)
        testOk(jf_hall_centring(symbols[i][0], &centring, &error) &&
                   JF_CENTRING_LETTERS[centring] == symbols[i][1][0],
               "%s is %s", symbols[i][0], symbols[i][1]);
    check_refused(jf_hall_centring(" R 3 (-x,-y,z)", &centring, &error), &error, "obverse",
                  "reverse R");
}

static bool round_trips(const jf_model *model, const jf_model *right)
{
    jf_model back;
    const test_path path = scratch_path("written.expt");
    return jf_expt_write(path.text, model, "", &error) && jf_expt_read(path.text, &back, &error) &&
           model_difference(&back, right) < 1e-9;
}

static void test_writing(void)
{
    jf_model model = expected;
    testOk(round_trips(&model, &model), "a sweep reads back as written");
    const test_path frames = scratch_file("a \"b\\.h5", ""), named = scratch_path("named.expt");
    jf_json_file json = {0};
    testOk(jf_expt_write(named.text, &model, frames.text, &error) &&
               jf_json_read(named.text, &json, &error) &&
               strstr(jf_json_text(jf_json_at(jf_json_get(json.root, "imageset"), 0), "template"),
                      "/a \"b\\.h5"),
           "it names the file of its frames, without which DIALS would predict a still");
    jf_json_free(&json);
    model.scan.frames = 1;
    testOk(round_trips(&model, &model), "so does a sweep of one image");
    model.scan = (jf_scan){90, 0, 5};
    testOk(
        round_trips(&model,
                    &(jf_model){true, false, false, true, expected.geometry,
                                .lattice = {{10, 0, 0}, {0, 0, 20}, {0, -30, 0}, JF_CENTRING_C}}),
        "a still is written at its angle");
    check_refused(jf_expt_write(scratch_file("theirs.expt", sample).text, &model, "", &error),
                  &error, "kept", "writing over DIALS's file");
}

static void test_public_models(void)
{
    static const char *const cases[] = {"insulin_p300k_rotation", "cysteine_p2m_rotation",
                                        "thaumatin_e16m_single",  "list_dna_rotation",
                                        "predict_insulin_ccd",    "predict_mpro_p6m"};
    for (size_t i = 0; i < JF_COUNT(cases); i++) {
        jf_model model = {0},
                 right = read_reference_model(data_path("%s/geometry.json", cases[i]).text);
        const bool read = jf_expt_read(data_path("%s/model.expt", cases[i]).text, &model, &error);
        right.has_lattice = true, right.lattice = model.lattice; /* test_dials judges it */
        testOk(read && model_difference(&model, &right) < 1e-6 && round_trips(&model, &model),
               "%s: off by %.2g", cases[i], model_difference(&model, &right));
    }
}

MAIN(test_expt)
{
    testPlan(41 + with_data(6));
    test_forms();
    test_refusals();
    test_centring();
    test_writing();
    if (have_data())
        test_public_models();
    return testDone();
}
