/* Strips, event lists and changes of InputMode through the analyser, on each back end. */
#include <stdlib.h>
#include <testMain.h>

#include "features/all.h"
#include "features/stages/stages.h"
#include "io/jungfrau_files.h"
#include "io/strip_files.h"
#include "pipeline/admission.h"
#include "sim/events.h"
#include "sim/strips.h"
#include "support/contents.h"
#include "support/files.h"
#include "support/fixtures/analyser_fixture.h"
#include "support/fixtures/raw_fixture.h"
#include "support/scenes.h"

static const uint16_t two_modules[2][16] = {{[3] = 10, [4] = 30}, {[8] = 255}};
static const jf_frame dense = {two_modules, sizeof two_modules, .type = JF_UINT16, .width = 16,
                               .height = 2};

static test_path write_calibration(const char *name, int strips, int gain)
{
    char text[2048] = "module,strip,noise,gain,good\n";
    for (int i = 0; i < 2 * strips; i++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%d,%d,1,%d,1\n", 5 + i / strips,
                 i % strips, gain);
    return scratch_file(name, text);
}

static void test_dense(pipeline_fixture *bench)
{
    double values[JF_MAX_SPECTRUM_BINS];
    analyser_fixture *own = analyser_open(bench, "HitEnable=Enable HitWindow=10");
    analyser_set(own, "StripFile=%s InputMode=Strips", write_calibration("fits.csv", 16, 2).text);
    analyser_send(own, dense);
    analyser_finish(own);
    check(bench,
          !analyser_try(own, "StripFile", write_calibration("larger.csv", 20, 1).text) &&
              analyser_says(own, "StatusMessage", "(20 x 2)") &&
              analyser_says(own, "StatusMessage", "(16 x 2)"),
          "%s", own->error.text);
    analyser_send(own, dense);
    const kept_frame *seen = analyser_finish(own);
    check(bench,
          seen->cluster_count == 2 && seen->clusters[0].module == 5 &&
              seen->clusters[0].charge == 20 && seen->amplitude_count == 3 &&
              seen->amplitudes[1] == 15 && analyser_says(own, "StripFile", "fits.csv"),
          "the calibration before stays in use");
    check(bench,
          analyser_waveform(own, "ClusterBarycentre", values, 9) == 2 && values[0] == 4.25 &&
              analyser_waveform(own, "ModuleOccupancy", values, 9) == 2 && values[1] == 1 / 16.0 &&
              analyser_waveform(own, "StripSpectrum", values, JF_COUNT(values)) == 1024 &&
              values[20] == 2,
          "clusters, occupancy and spectrum are displayed");
    analyser_set(own, "StripSpectrumReset=1 HitFlush=1");
    check(bench, analyser_waveform(own, "StripSpectrum", values, 21) == 21 && values[20] == 0,
          "the spectrum is reset");
    const jf_hit hits[] = {{0, 2, 4, 1, 4.25F, 5}, {0, 2, 24, 3, 8.5F, 6}};
    check(bench, analyser_has_merged(own, (jf_hit_span){hits, 2}, 10),
          "the clusters of two frames merge, with the flag of a saturated strip");
    analyser_close(own);
}

static void test_formats(void)
{
    const jf_strip_cluster clusters[] = {
        {5, 3, 2, .amplitudes = 0}, {6, 8, 1, .amplitudes = 2}, {6, 11, 2, .amplitudes = 3}};
    const uint32_t amplitudes[] = {7, 8, 9, 10, 11};
    const double wanted[][4] = {
        {0, 5, 3, 7}, {0, 5, 4, 8}, {1, 6, 8, 9}, {2, 6, 11, 10}, {2, 6, 12, 11}};
    const jf_result result = {.scalars.strips.kept = 3,
                              .clusters = clusters,
                              .amplitudes = amplitudes,
                              .amplitude_count = 5};
    size_t right = 0;
    for (size_t row = 0; row < jf_amplitude_format.row_count(&result); row++) {
        double values[4];
        jf_amplitude_format.fill_row(&result, row, values);
        for (int i = 0; i < 4; i++)
            right += values[i] == wanted[row][i];
    }
    testOk(right == 20, "each amplitude's row names its cluster and strip");
}

static void test_shapes(void)
{
    jf_config config;
    jf_frame seen;
    jf_error error;
    const jf_frame stack = {.type = JF_UINT16, .width = 1024, .height = 4096};
    default_config(&config);
    config.input.mode = JF_INPUT_JUNGFRAU_RAW;
    config.jungfrau.module_columns = 2;
    testOk(jf_check_input(&config, &stack, &seen, &error) && seen.width == 2068 &&
               seen.height == 2164,
           "a stack of 8 modules is seen as a 4M");
    check_refused(jf_check_input(&config, &dense, &seen, &error), &error, "whole modules",
                  "a small raw frame");
    config.input.mode = JF_INPUT_PACKED_STRIPS;
    check_refused(jf_check_input(&config, &stack, &seen, &error), &error, "UInt8", "packed words");
    config.input.mode = JF_INPUT_EVENTS;
    check_refused(jf_check_input(&config, &stack, &seen, &error), &error, "columns",
                  "an image as events");
}

/* The second channel's group claims more readings than its payload has. */
static void test_malformed(pipeline_fixture *bench)
{
    const uint8_t logical[16] = {10, 2, 40, 40, 7, 9, 50, 50, 3, 1, 60};
    uint8_t buffer[16];
    for (int i = 0; i < 16; i++)
        buffer[i ^ 7] = logical[i];
    analyser_fixture *own = analyser_open(bench, "InputMode=PackedStrips");
    analyser_set(
        own, "StripTableFile=%s",
        scratch_file("table.csv", "module,pair,offset,length\n0,0,0,4\n0,1,4,4\n1,0,8,3\n").text);
    const jf_frame frame = {buffer, sizeof buffer, .type = JF_UINT8, .width = 16, .height = 1};
    analyser_send(own, frame);
    const kept_frame *seen = analyser_finish(own);
    check(bench,
          seen->cluster_count == 2 && seen->clusters[0].charge == 80 &&
              seen->clusters[1].module == 1 && analyser_number(own, "NumMalformed") == 1 &&
              analyser_says(own, "Status", "Warning") &&
              analyser_says(own, "StatusMessage", "malformed"),
          "a malformed channel is dropped and counted, and the others are clustered");
    require(analyser_try(own, "StripTableFile", ""), &own->error);
    analyser_send(own, frame);
    check(bench,
          analyser_finish(own)->scalars.status == JF_FRAME_REFUSED &&
              analyser_says(own, "StatusMessage", "StripTableFile"),
          "with no table the frame is refused");
    analyser_close(own);
}

static void send_simulated(analyser_fixture *own, const char *form)
{
    jf_strip_sim_settings settings = {0};
    jf_error error;
    jf_param_defaults(&jf_strip_simulator_table, &settings);
    require(jf_param_read_words(&jf_strip_simulator_table, form, &settings, &error), &error);
    jf_strip_simulator *simulator = jf_strip_simulator_create(&settings, &error);
    jf_strip_calibration calibration;
    require(simulator && jf_strip_simulator_calibration(simulator, &calibration, &error) &&
                jf_strip_calibration_write(scratch_path("strips.csv").text, &calibration, &error),
            &error);
    analyser_set(own, "StripFile=%s", scratch_path("strips.csv").text);
    const jf_frame_series series = jf_strip_simulator_series(simulator);
    void *array = must_allocate(jf_pixel_size(series.type) * series.width * series.height);
    for (uint32_t index = 0; index < 10; index++)
        analyser_send(own, jf_strip_simulator_draw(simulator, index, array));
    analyser_finish(own);
    free(array);
    jf_strip_calibration_free(&calibration);
    free(simulator);
}

static void test_both_forms(pipeline_fixture *bench)
{
    analyser_fixture *own = analyser_open(bench, "InputMode=Strips");
    send_simulated(own, "Form=Dense");
    analyser_set(own, "CpuThreads=3 InputMode=PackedStrips");
    send_simulated(own, "Form=Packed");
    int equal = 0;
    for (const kept_frame *a = own->frames, *b = a + 10; a < own->frames + 10; a++, b++)
        equal += a->cluster_count > 0 && a->cluster_count == b->cluster_count &&
                 memcmp((const char *)a->clusters, (const char *)b->clusters,
                        a->cluster_count * sizeof *a->clusters) == 0;
    check(bench, equal == 10, "%d events have the same clusters dense and, on a new engine, packed",
          equal);
    analyser_close(own);
}

static void test_events(pipeline_fixture *bench)
{
    enum { LISTS = 12, ROWS = 10000 };
    static jf_hit hits[LISTS][ROWS];
    static double values[ROWS * JF_EVENT_COLUMNS];
    jf_sim_events events = {0};
    jf_param_defaults(&jf_sim_events_table, &events);
    analyser_fixture *own = analyser_open(bench, "InputMode=Events HitWindow=7 HitLateness=2");
    for (uint32_t index = 0; index < LISTS; index++) {
        jf_sim_events_list(&events, index, hits[index]);
        analyser_send(own, events_frame(&events, index, values));
    }
    analyser_set(own, "HitFlush=1");
    check(bench,
          own->lists > 2 && own->runs == 1 &&
              analyser_has_merged(own, (jf_hit_span){hits[0], (size_t)LISTS * ROWS}, 7) &&
              analyser_number(own, "HitsMerged") == LISTS * ROWS &&
              analyser_number(own, "HitsPublished") == (double)own->hit_count &&
              analyser_number(own, "NumHits") == ROWS && analyser_says(own, "Status", "OK"),
          "HitFlush follows the frames before it: %d lists equal one pass", own->lists);
    analyser_close(own);
}

static const kept_frame *send_event(analyser_fixture *own, double identity, double time)
{
    const double row[] = {identity, time};
    analyser_send(own, (jf_frame){row, sizeof row, .type = JF_FLOAT64, .width = 2, .height = 1});
    return analyser_finish(own);
}

static double result_named(const char *name, const kept_frame *frame)
{
    return jf_result_value(&(jf_result){.scalars = frame->scalars}, name);
}

static void test_event_faults(pipeline_fixture *bench)
{
    analyser_fixture *own = analyser_open(bench, "InputMode=Events");
    check(bench,
          result_named("NumHitsInvalid", send_event(own, -1, 0)) == 1 &&
              analyser_says(own, "StatusMessage", "row 0"),
          "a bad row is counted and named");
    send_event(own, 1, 10);
    send_event(own, 1, 11);
    check(bench,
          result_named("NumHitsLate", send_event(own, 1, 2)) == 1 &&
              analyser_says(own, "StatusMessage", "HitLateness"),
          "a late hit is counted");
    send_event(own, 1, 12);
    check(bench, analyser_says(own, "Status", "Warning"), "and the warning outlasts its frame");
    analyser_set(own, "ClearStatus=1");
    check(bench, analyser_says(own, "Status", "OK") && analyser_number(own, "HitsLate") == 1,
          "until it is cleared");
    analyser_set(own, "ResetCounters=1");
    analyser_send(own, dense);
    check(bench,
          analyser_finish(own)->scalars.status == JF_FRAME_REFUSED &&
              analyser_number(own, "HitsOffered") == 0,
          "an array of 16 columns is refused");
    analyser_close(own);
}

/* Every result but the id and the versions. */
static bool has_same_results(const kept_frame *seen, const kept_frame *alone)
{
    jf_scalars scalars = seen->scalars;
    scalars.frame_id = alone->scalars.frame_id;
    scalars.image_number = alone->scalars.image_number;
    scalars.settings_version = alone->scalars.settings_version;
    scalars.mask_version = alone->scalars.mask_version;
    for (size_t i = 0; i < jf_param_count(&jf_analyser_table); i++) {
        const jf_param *param = jf_param_at(&jf_analyser_table, i);
        if (param->role == JF_RESULT &&
            jf_row_number(&jf_analyser_table, param, &scalars) !=
                jf_row_number(&jf_analyser_table, param, &alone->scalars))
            return false;
    }
    return seen->families == alone->families;
}

static void send_in_turn(analyser_fixture *own, jf_frame frame, int count, bool waits)
{
    for (int i = 0; i < count; i++) {
        analyser_set(own, "InputMode=%d", i % (JF_INPUT_EVENTS + 1));
        analyser_send(own, frame);
        analyser_send(own, frame);
        if (waits)
            analyser_finish(own);
    }
}

/* A write overtakes frames that wait, so a frame's mode follows from its SettingsVersion. */
static void test_switching(pipeline_fixture *bench)
{
    enum { MODES = JF_INPUT_EVENTS + 1, TURNS = 4 * MODES };
    raw_fixture raw = raw_open(bench);
    raw_simulate(&raw, 1, 1, 1);
    require(jf_raw_calibration_write(scratch_path("truth.h5").text, &raw.detector.calibration,
                                     &raw.error),
            &raw.error);
    jf_sim_jungfrau_dark(&raw.detector, 0, 0, raw.words);
    for (int i = 0; i < 4; i++)
        raw.words[(100 + i / 2) * JF_MODULE_WIDTH + 100 + i % 2] = 13000;
    analyser_fixture *own =
        analyser_open(bench, "HotEnable=Disable StripBits=16 StripNoise=2000 InputMode=Events");
    analyser_set(own, "PedestalFile=%s", scratch_path("truth.h5").text);
    const jf_frame frame = raw_frame(raw.words, raw.detector.layout.raw);
    send_in_turn(own, frame, MODES, true);
    const kept_frame *alone = own->frames;
    check(bench,
          alone[2].spot_count == 1 && alone[4].cluster_count == 2 &&
              alone[4].families == JF_STRIP_LISTS && alone[6].scalars.status == JF_FRAME_REFUSED &&
              alone[8].scalars.status == JF_FRAME_REFUSED,
          "one array gives %zu spots as raw words, and %zu clusters as strips", alone[2].spot_count,
          alone[4].cluster_count);
    jf_analyser_set_queue_size(own->analyser, 1);
    send_in_turn(own, frame, TURNS, false);
    analyser_finish(own);
    int right = 0;
    for (int i = 2 * MODES; i < own->count; i++) {
        const kept_frame *seen = &own->frames[i];
        const int mode = (seen->scalars.settings_version - alone->scalars.settings_version) % MODES;
        right += seen->scalars.frame_id == i && has_same_results(seen, alone + (ptrdiff_t)2 * mode);
    }
    check(bench, right == 2 * TURNS,
          "%d frames in flight across changes of mode keep their order and results", right);
    analyser_close(own);
    raw_close(&raw);
}

static void test_run_ends_with_mode(pipeline_fixture *bench)
{
    analyser_fixture *own = analyser_open(bench, "InputMode=Strips HitEnable=Enable HitWindow=100");
    analyser_send(own, dense);
    analyser_finish(own);
    const int before = own->lists;
    analyser_set(own, "InputMode=Photons");
    analyser_send(own, dense);
    analyser_finish(own);
    check(bench, before == 0 && own->runs == 1 && own->hit_count == 2,
          "a change of mode ends the run of hits");
    analyser_close(own);
}

MAIN(test_modes_lists)
{
    static pipeline_test *const tests[] = {
        test_dense,        test_malformed, test_both_forms,        test_events,
        test_event_faults, test_switching, test_run_ends_with_mode};
    testPlan(5 + on_backends(17));
    test_formats();
    test_shapes();
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
