/* Arrays that have tripped other tools up, and failed allocations, through the plugin. */
#include <alarm.h>
#include <epicsUnitTest.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "features/all.h"
#include "io/mask_file.h"
#include "support/ioc/maker.h"
#include "support/ioc/replay.h"
#include "support/ioc/sink.h"
#include "support/scenes.h"

enum { WIDTH = 121, HEIGHT = 91, SPOTS = 12, GAP_X = 100, GAP_WIDTH = 6 };
static const jf_window gap = {GAP_X, 0, GAP_WIDTH, HEIGHT};

/* Its gap holds the type's marker. */
static jf_frame spotted_frame(jf_pixel_type type)
{
    const bool is_unsigned = type < JF_FLOAT32 && type % 2;
    const jf_frame frame = flat_frame(type, WIDTH, HEIGHT, 1);
    for (uint32_t i = 0; i < SPOTS; i++)
        frame_fill(frame, (jf_window){12 + i % 4 * 22, 14 + i / 4 * 28, 3, 3}, 60 + 5 * i);
    frame_fill(frame, gap, is_unsigned ? INFINITY : type == JF_FLOAT32 ? NAN : -1);
    return frame;
}

static bool finds_the_spots(void)
{
    static double x[JF_LIST_LENGTH];
    return pv_get("Ana1:FrameStatus_RBV") == JF_FRAME_OK && pv_get("Ana1:NumSaturated_RBV") == 0 &&
           pv_list("Ana1:SpotX_RBV", x, JF_LIST_LENGTH) == SPOTS && x[0] == 13.5 &&
           pv_get("Ana1:NumStrong_RBV") == 9 * SPOTS;
}

static bool next_frame_is_fine(void)
{
    const jf_frame good = spotted_frame(JF_UINT16);
    maker_send_frame(good);
    frame_free(good);
    return finds_the_spots() && pv_read("Ana1:Status_RBV").severity == NO_ALARM;
}

static void test_every_depth(void)
{
    int wrong = 0;
    for (int i = 0; i < 3 * JF_PIXEL_TYPES; i++) {
        const jf_frame plain = spotted_frame((jf_pixel_type)(7 * i % JF_PIXEL_TYPES));
        const jf_frame packed = compressed_frame(plain, i % 3 == 2 ? 12 : 0);
        maker_send_frame(i % 3 ? packed : plain);
        wrong += !finds_the_spots();
        frame_free(packed);
        frame_free(plain);
    }
    testOk(wrong == 0, "frames of every type in turn, plain, bslz4 and with spare bytes, give the "
                       "same spots and none in the gap");
}

static void check_refused(made_array array, const void *data, const char *words, const char *what)
{
    sink_reset();
    maker_send(array, data);
    const sunk got = sink_read();
    const bool refused = got.frames == 1 && got.id_sum == array.id &&
                         got.status_sum == JF_FRAME_REFUSED && pv_get("Ana1:NumSpots_RBV") == 0 &&
                         pv_read("Ana1:Status_RBV").severity == MAJOR_ALARM &&
                         pv_says("Ana1:StatusMessage_RBV", words);
    const pv_string message = pv_text("Ana1:StatusMessage_RBV");
    testOk(refused && next_frame_is_fine(), "%s is passed on as refused, and the next is fine: %s",
           what, message.text);
}

static void test_broken_payloads(void)
{
    const jf_frame plain = spotted_frame(JF_UINT8), packed = compressed_frame(plain, 0);
    made_array array = array_of(packed);
    array.compressed_bytes--;
    check_refused(array, packed.data, "cut short", "a bslz4 payload that lacks a byte");
    array = array_of(packed);
    array.bytes /= 2;
    check_refused(array, packed.data, "cut short", "one that claims more than its buffer holds");
    array = array_of(packed);
    array.compressed_bytes = 0;
    check_refused(array, packed.data, "Frame", "one of no length");
    static const char *const labels[] = {
        "lz4", "lz4hdf5", "blosc", "jpeg", "zlib", "bslz4_or_something_longer_than_a_name"};
    for (size_t i = 0; i < JF_COUNT(labels); i++) {
        char start[8];
        snprintf(start, sizeof start, "%.7s", labels[i]);
        array = array_of(packed);
        snprintf(array.codec, sizeof array.codec, "%s", labels[i]);
        check_refused(array, packed.data, start, "one under another codec's name");
    }
    frame_free(packed);
    frame_free(plain);
}

static void test_mislabelled_lz4(void)
{
    /* In HDF5's LZ4 form: 32 bytes in all, blocks of 32, and one block that is stored plain. */
    const uint8_t payload[48] = {[7] = 32, [11] = 32, [15] = 32};
    const jf_frame frame = {
        .bytes = sizeof payload, .codec = "lz4", .type = JF_UINT16, .width = 4, .height = 4};
    check_refused(array_of(frame), payload, "lz4hdf5", "an lz4hdf5 payload labelled lz4");
}

static void test_odd_shapes(void)
{
    static const struct {
        const char *name;
        int dimensions;
        size_t sizes[4];
    } shapes[] = {{"an RGB1 array", 3, {3, 40, 30}},
                  {"an RGB2 array", 3, {40, 3, 30}},
                  {"a 4-D array", 4, {20, 20, 1, 2}},
                  {"an array with no dimensions", 0, {0}},
                  {"one with no columns", 2, {0, HEIGHT}},
                  {"one with no planes", 3, {WIDTH, HEIGHT, 0}},
                  {"one larger than its buffer", 2, {WIDTH, HEIGHT + 1}},
                  {"one whose width overflows 32 bits", 2, {(1ULL << 32) + WIDTH, HEIGHT}}};
    const jf_frame frame = spotted_frame(JF_UINT16);
    for (size_t i = 0; i < JF_COUNT(shapes); i++) {
        made_array array = array_of(frame);
        array.dimensions = shapes[i].dimensions;
        memcpy(array.sizes, shapes[i].sizes, sizeof array.sizes);
        check_refused(array, frame.data, "Frame", shapes[i].name);
    }
    made_array array = array_of(frame);
    array.dimensions = 3, array.sizes[2] = 1;
    maker_send(array, frame.data);
    testOk(finds_the_spots(), "a stack of one plane is analysed");
    frame_free(frame);
}

static void test_tiny_frames(void)
{
    static const uint32_t sides[][2] = {{1, 1}, {1, 50}, {50, 1}, {2, 2}, {7, 3}};
    int wrong = 0;
    for (int algorithm = JF_EXTENDED; algorithm >= 0; algorithm--)
        for (size_t i = 0; i < JF_COUNT(sides); i++) {
            const jf_frame frame = flat_frame(JF_UINT16, sides[i][0], sides[i][1], 5);
            pv_set("Ana1:SpotAlgorithm=%d", algorithm);
            maker_send_frame(frame);
            wrong +=
                pv_get("Ana1:FrameStatus_RBV") != JF_FRAME_OK || pv_get("Ana1:NumSpots_RBV") != 0;
            frame_free(frame);
        }
    testOk(wrong == 0 && next_frame_is_fine(), "every algorithm takes frames down to 1 x 1");
}

static void test_saturated_beside_gap(void)
{
    static uint32_t words[WIDTH * HEIGHT];
    const jf_mask mask = {.width = WIDTH, .height = HEIGHT, .words = words};
    jf_error error;
    for (size_t i = 0; i < JF_COUNT(words); i++)
        words[i] = i % WIDTH >= GAP_X && i % WIDTH < GAP_X + GAP_WIDTH ? JF_MASK_GAP : 0;
    require(jf_mask_write_nxmx(scratch_path("gap.h5").text, &mask, &error), &error);
    pv_set("Ana1:MaskFile=%s MarkerMode=Saturated", scratch_path("gap.h5").text);
    for (jf_pixel_type type = JF_UINT8; type <= JF_UINT32; type += 2) {
        const jf_frame frame = spotted_frame(type);
        frame_fill(frame, (jf_window){GAP_X - 4, 38, 4, 5}, 200);
        frame_fill(frame, (jf_window){GAP_X - 3, 39, 3, 3}, INFINITY);
        maker_send_frame(frame);
        testOk(pv_get("Ana1:NumSpots_RBV") == SPOTS + 1 && pv_get("Ana1:NumSaturated_RBV") == 9,
               "a %s core of all ones beside a masked gap is one saturated spot",
               jf_pixel_type_name(type));
        frame_free(frame);
    }
    pv_set("Ana1:MaskFile= MarkerMode=0");
}

static void test_repeated_ids(void)
{
    static const int ids[] = {1, 2, 4, 3, 3};
    const jf_frame frame = spotted_frame(JF_UINT16);
    sink_reset();
    pv_set("Ana1:RunArm=1");
    for (size_t i = 0; i < JF_COUNT(ids); i++) {
        made_array array = array_of(frame);
        array.id = ids[i];
        maker_send(array, frame.data);
    }
    pv_set("Ana1:ProcessPlugin=1 RunStop=1");
    testOk(pv_get("Ana1:RunHits_RBV") == 4 && pv_get("Ana1:RunMissing_RBV") == 0 &&
               sink_read().frames == 6,
           "ids 1, 2, 4, 3, 3 and a ProcessPlugin are four hits, and all are passed on");
    frame_free(frame);
}

/* Those that differ from the last call's, or are undefined. */
static int count_changed_results(double *values)
{
    int changed = 0;
    const jf_param *row;
    for (size_t i = 0; (row = jf_param_at(&jf_analyser_table, i)); i++) {
        char name[64];
        if (row->role != JF_RESULT || strcmp(row->name, "FrameId") == 0 ||
            strcmp(row->name, "Collection") == 0 || strcmp(row->name, "ImageNumber") == 0)
            continue;
        snprintf(name, sizeof name, "Ana1:%s_RBV", row->name);
        const double value = pv_get(name);
        changed += value != values[i];
        values[i] = value;
    }
    return changed;
}

/* Every result of the table is held to the value that the same frame gave before any other. */
static void test_empty_after_strong(void)
{
    double *values = calloc(jf_param_count(&jf_analyser_table), sizeof *values);
    replay_simulation("Width=400 Height=300 DMin=3 Mode=Still IceRings=Enable TrustedMax=500");
    pv_set(
        "Ana1:PredictEnable=Enable IntegrateEnable=Enable TrustedMax=500 SpotAlgorithm=Adaptive");
    for (int masked = 0; masked < 2; masked++) {
        const jf_frame empty = flat_frame(JF_UINT16, 400, 300, masked ? INFINITY : 0);
        maker_send_frame(empty);
        count_changed_results(values);
        pv_set("Ana1:NDArrayPort=CAM1");
        replay_frames(1);
        const bool strong =
            pv_get("Ana1:Resolution_RBV") > 0 && pv_get("Ana1:NumIntegrated_RBV") > 0;
        pv_set("Ana1:NDArrayPort=MAKER");
        maker_send_frame(empty);
        testOk(strong && count_changed_results(values) == 0 && pv_get("Ana1:NumSpots_RBV") == 0 &&
                   pv_get("Ana1:SpotX_RBV.NORD") == 0 && pv_get("Ana1:ResolutionStatus_RBV") == 0,
               "after a strong frame no result of an %s one is stale or undefined",
               masked ? "all-masked" : "all-zero");
        frame_free(empty);
    }
    free(values);
}

static void test_axis_of_wrong_sign(void)
{
    replay_simulation("Width=400 Height=300 DMin=3 ScanStart=30");
    pv_set("Ana1:NDArrayPort=CAM1 TrustedMax=0");
    replay_frames(2);
    const double right = pv_get("Ana1:MatchFraction_RBV");
    pv_set("Ana1:ScanSource=PVs ScanStart=-30 ScanStep=-0.2");
    replay_frames(2);
    const double wrong = pv_get("Ana1:MatchFraction_RBV");
    testOk(right > 0.8 && wrong < 0.2 && pv_says("Ana1:StatusMessage_RBV", "sign of the rotation"),
           "turning the other way takes the matches from %.2f to %.2f, and the status says why",
           right, wrong);
}

/* An attribute of a new name makes the view allocate all of its own afresh. */
static void send_with_new_attribute(jf_frame frame)
{
    made_array array = array_of(frame);
    snprintf(array.attribute, sizeof array.attribute, "AnAttributeNamed%d", array.id);
    maker_send(array, frame.data);
}

/* The writers read each array on threads of their own, so a lock left behind would stop them. */
static void test_each_allocation_failing(void)
{
    const jf_frame frame = spotted_frame(JF_UINT16);
    int turn = 0, silent = 0, unwell = 0;
    sink_reset();
    pv_put("Ana1:NDAttributesFile", "<Attributes><Attribute name=\"Mine\" type=\"PARAM\" "
                                    "source=\"JFNumSpots\" datatype=\"INT\"/></Attributes>");
    pv_set("HDF1:EnableCallbacks=1 HDFSpots:EnableCallbacks=1 Ana1:DisplayRate=0");
    for (bool failed = true; failed && !silent;) {
        maker_fail_allocation(++turn);
        send_with_new_attribute(frame);
        failed = maker_allocation_failed();
        silent += failed && !(pv_reaches("Ana1:StatusMessage_RBV.SEVR", MAJOR_ALARM) &&
                              pv_says("Ana1:StatusMessage_RBV", "out of memory"));
        pv_set("Ana1:ClearStatus=1");
        unwell += !next_frame_is_fine();
    }
    testOk(turn > 100 && silent == 0, "each of %d allocations that fails raises an alarm",
           turn - 1);
    const double passed = sink_read().frames;
    testOk(passed == 2 * turn && unwell == 0,
           "%.0f of %d frames are still passed on, and %d of the next ones are wrong", passed,
           2 * turn, unwell);
    frame_free(frame);
    pv_set("HDF1:EnableCallbacks=0 HDFSpots:EnableCallbacks=0 Ana1:DisplayRate=10");
}

MAIN(test_plugin_arrays)
{
    testPlan(with_plugin(31));
    if (!have_maker())
        return testDone();
    maker_start(sink_commands("ANA1").text);
    pv_set("Ana1:HotEnable=Disable SpotAlgorithm=LocalBox");
    test_each_allocation_failing();
    test_every_depth();
    test_broken_payloads();
    test_mislabelled_lz4();
    test_odd_shapes();
    test_tiny_frames();
    test_saturated_beside_gap();
    test_repeated_ids();
    test_empty_after_strong();
    test_axis_of_wrong_sign();
    testOk(ioc_stop(), "the IOC exits cleanly");
    return testDone();
}
