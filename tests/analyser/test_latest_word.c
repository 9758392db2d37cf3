/* Which value of the geometry is in use, among files and writes; and writes that follow frames. */
#include <epicsThread.h>
#include <string.h>
#include <testMain.h>

#include "io/expt.h"
#include "support/beamline.h"
#include "support/files.h"
#include "support/jfanalyse.h"
#include "support/scenes.h"

#define SCENE                                                                                      \
    "Width=384", "Height=384", "Gaps=Disable", "CellA=41", "CellB=47", "CellC=53", "Frames=2"

static void simulate(const char *folder, const char *distance, const char *start)
{
    if (jfanalyse("simulate", SCENE, distance, start, "--out", scratch_path("%s", folder).text)
            .status)
        testAbort("cannot simulate into %s", folder);
}

static void load(analyser_fixture *own, const char *setting, const char *file)
{
    require(analyser_try(own, setting, file[0] ? scratch_path("%s", file).text : ""), &own->error);
}

static bool reads(analyser_fixture *own, const char *name, double value)
{
    const bool is_right = fabs(analyser_number(own, name) - value) < 1e-6;
    if (!is_right)
        testDiag("%s is %g, not %g", name, analyser_number(own, name), value);
    return is_right;
}

static void test_auto(pipeline_fixture *bench)
{
    analyser_fixture *own = analyser_open(bench, "Distance=70");
    load(own, "HeaderFile", "near/frames.h5");
    check(bench, reads(own, "Distance", 40) && reads(own, "ScanStart", 10),
          "a header's values read back");
    analyser_set(own, "Distance=500");
    check(bench,
          analyser_says(own, "ModelMessage", "HeaderFile and the PVs: 500.00 mm") &&
              reads(own, "ScanStart", 10),
          "a later write replaces just its own");
    load(own, "ModelFile", "near/model.expt");
    load(own, "HeaderFile", "far/frames.h5");
    check(bench,
          reads(own, "Distance", 60) && reads(own, "ScanStart", 50) &&
              analyser_says(own, "ModelMessage", "Lattice from ModelFile"),
          "a new header replaces a model's geometry and scan, and leaves its lattice");
    load(own, "HeaderFile", "");
    bool right = reads(own, "Distance", 40);
    load(own, "ModelFile", "");
    check(bench, right && reads(own, "Distance", 500) && reads(own, "LatticeAX", 0),
          "a file that is taken away takes its values with it");
    analyser_close(own);
}

static void test_chosen_by_name(pipeline_fixture *bench)
{
    analyser_fixture *own = analyser_open(bench, "Distance=70 GeometrySource=HeaderFile");
    load(own, "HeaderFile", "near/frames.h5");
    load(own, "ModelFile", "far/model.expt");
    check(bench,
          !analyser_try(own, "Distance", "500") && strstr(own->error.text, "no effect") &&
              reads(own, "Distance", 40) && analyser_try(own, "ScanStart", "5"),
          "under a source that is chosen by name, a write that could have no effect is refused");
    analyser_set(own, "GeometrySource=PVs");
    check(bench, reads(own, "Distance", 70), "under PVs no file counts");
    analyser_close(own);
}

static void test_incomplete(pipeline_fixture *bench)
{
    analyser_fixture *own = analyser_open(bench, "Distance=70 Wavelength=1");
    check(bench,
          analyser_says(own, "ModelMessage", "No geometry") &&
              analyser_says(own, "StatusMessage", "BeamX"),
          "distance and wavelength alone are no geometry, and the status says what lacks");
    analyser_set(own, "BeamX=0 BeamY=0");
    check(bench, analyser_says(own, "ModelMessage", "centre (0.0, 0.0)"),
          "a beam may be put in the corner");
    analyser_close(own);
}

/* The settings are written back in the opposite order, with the values that they read. */
static analyser_fixture *restarted(const pipeline_fixture *bench, analyser_fixture *before,
                                   const char *provenance)
{
    analyser_fixture *own = analyser_open(bench, "");
    jf_analyser_begin_restore(own->analyser);
    for (size_t i = jf_param_count(&jf_analyser_table); i-- > 0;) {
        const jf_param *row = jf_param_at(&jf_analyser_table, i);
        jf_value value;
        jf_analyser_read(before->analyser, row, &value);
        require(row->role != JF_SETTING ||
                    jf_analyser_write(own->analyser, row, &value, &own->error),
                &own->error);
    }
    jf_analyser_end_restore(own->analyser, provenance);
    return own;
}

static void test_restart(pipeline_fixture *bench)
{
    char provenance[JF_PROVENANCE_SIZE];
    analyser_fixture *before = analyser_open(bench, "");
    load(before, "ModelFile", "near/model.expt");
    load(before, "HeaderFile", "far/frames.h5");
    analyser_set(before, "BeamX=100");
    jf_analyser_read_provenance(before->analyser, provenance);
    analyser_fixture *after = restarted(bench, before, provenance),
                     *upgraded = restarted(bench, before, "");
    check(bench,
          reads(after, "BeamX", 100) && reads(after, "Distance", 60) &&
              reads(after, "ScanStart", 50),
          "a restart restores what was in use");
    load(after, "HeaderFile", "");
    check(bench, reads(after, "Distance", 40) && reads(after, "BeamX", 100),
          "and where it came from");
    check(bench, reads(upgraded, "Distance", 40) && analyser_number(upgraded, "BeamX") != 100,
          "settings that were saved without their sources take the model's values");
    analyser_close(upgraded);
    analyser_close(after);
    analyser_close(before);
}

static void arm_driver(analyser_fixture *own, uint64_t serial, const jf_statement *armed)
{
    const jf_origin origin = {.acquisition = {serial, .statement = armed}};
    jf_frame frame = flat_frame(JF_UINT16, 384, 384, 0);
    frame.origin = &origin;
    jf_analyser_submit(own->analyser, &frame);
    jf_analyser_drain(own->analyser);
    frame_free(frame);
}

static void send_from_driver(analyser_fixture *own, uint64_t serial, double distance)
{
    jf_statement armed = jf_silence();
    const jf_quantity given[] = {JF_DISTANCE, JF_WAVELENGTH, JF_SENSOR_MU};
    const double values[] = {distance, 1.54, 4.2};
    for (size_t i = 0; i < JF_COUNT(given); i++)
        armed.value[given[i]] = values[i], armed.time[given[i]] = 1;
    arm_driver(own, serial, &armed);
}

/* A model of the driver's own geometry, turned about the sample and shifted.
 */
static analyser_fixture *open_tilted(pipeline_fixture *bench, double tilt, double shift,
                                     double start)
{
    const jf_typed_geometry typed = {190 + shift, 200, 300, 0.075, .tilt_y = tilt, .wavelength = 1};
    jf_model model = {.has_geometry = true,
                      .has_axis = true,
                      .has_scan = true,
                      .geometry = jf_geometry_from_typed(&typed),
                      .axis = {1, 0, 0},
                      .scan = {start, 0.5, 10}};
    model.geometry.width = model.geometry.height = 384;
    analyser_fixture *own = analyser_open(bench, "");
    require(jf_expt_write(scratch_path("tilted.expt").text, &model, "", &own->error), &own->error);
    load(own, "ModelFile", "tilted.expt");
    return own;
}

/* It has said long ago what is still as it was. */
static void arm_at(analyser_fixture *own, uint64_t serial, double beam_x, double distance)
{
    const jf_quantity given[] = {JF_BEAM_X, JF_BEAM_Y, JF_DISTANCE, JF_SCAN_START, JF_SCAN_STEP};
    const double usual[] = {190, 200, 300, 360, 0.5}, values[] = {beam_x, 200, distance, 360, 0.5};
    jf_statement armed = jf_silence();
    for (size_t i = 0; i < JF_COUNT(given); i++) {
        armed.value[given[i]] = values[i];
        armed.time[given[i]] = values[i] == usual[i] ? 1 : jf_now();
    }
    arm_driver(own, serial, &armed);
}

static bool contradicts(pipeline_fixture *bench, double tilt, double start, double beam_x)
{
    analyser_fixture *own = open_tilted(bench, tilt, 0, start);
    arm_at(own, 1, beam_x, 300);
    const bool is_contradicted = analyser_says(own, "StatusMessage", "armed with");
    analyser_close(own);
    return is_contradicted;
}

static void test_tilts(pipeline_fixture *bench)
{
    const double shift = 300 * tan(0.5 * JF_DEGREE) / 0.075;
    analyser_fixture *refined = open_tilted(bench, 0.5, shift, 0);
    arm_at(refined, 1, 190, 300);
    check(bench, analyser_says(refined, "Status", "OK") && reads(refined, "BeamX", 190 + shift),
          "a refined tilt that keeps the beam's place is no contradiction, nor is a whole turn");
    arm_at(refined, 2, 190, 600);
    const bool follows_distance = reads(refined, "BeamX", 190 + 2 * shift);
    arm_at(refined, 3, 195, 150);
    check(bench,
          follows_distance && reads(refined, "BeamX", 195 + shift / 2) &&
              analyser_says(refined, "Status", "OK"),
          "under it the beam stays where the driver says, at any distance");
    analyser_close(refined);
    check(bench,
          contradicts(bench, 10, 0, 190) && contradicts(bench, 10, 0, 195) &&
              contradicts(bench, 0, 90, 190),
          "another collection's two-theta is a contradiction, and so is its start");
    char provenance[JF_PROVENANCE_SIZE];
    analyser_fixture *own =
        analyser_open(bench, "Distance=70 Wavelength=1 BeamX=190 BeamY=200 TiltY=10");
    jf_statement armed = jf_silence();
    armed.two_theta = 10;
    arm_driver(own, 1, &armed);
    jf_analyser_read_provenance(own->analyser, provenance);
    analyser_fixture *after = restarted(bench, own, provenance);
    armed.two_theta = 0;
    arm_driver(after, 1, &armed);
    check(bench, analyser_says(after, "StatusMessage", "two-theta"),
          "a tilt is not kept once the detector has swung back, also across a restart");
    analyser_close(after);
    analyser_close(own);
}

static void test_driver_and_files(pipeline_fixture *bench)
{
    char provenance[JF_PROVENANCE_SIZE];
    analyser_fixture *own = analyser_open(bench, "");
    send_from_driver(own, 1, 300);
    jf_analyser_read_provenance(own->analyser, provenance);
    analyser_fixture *after = restarted(bench, own, provenance);
    check(bench,
          analyser_number(own, "SensorMu") > 14 &&
              reads(after, "SensorMu", analyser_number(own, "SensorMu")),
          "the driver's sensor absorbs at the wavelength in use, also after a restart");
    load(own, "HeaderFile", "near/frames.h5");
    send_from_driver(own, 2, 300);
    check(bench,
          reads(own, "Distance", 40) && analyser_says(own, "Status", "Warning") &&
              analyser_says(own, "StatusMessage", "armed with 300"),
          "a file that the driver contradicts is in use, with an alarm");
    analyser_set(own, "GeometrySource=HeaderFile");
    check(bench, analyser_says(own, "Status", "OK"), "unless it is chosen by name");
    analyser_close(after);
    analyser_close(own);
}

static void *open_gate_soon(void *context)
{
    pthread_mutex_t *gate = &((beamline *)context)->gate;
    pthread_mutex_lock(gate);
    epicsThreadSleep(0.3);
    pthread_mutex_unlock(gate);
    return NULL;
}

static void test_commands_follow_frames(pipeline_fixture *bench)
{
    static const char *const commands[] = {"HotSave",   "HotApply", "ResultsFlush",  "ShadowFind",
                                           "IndexSave", "HotReset", "PedestalStart", "MaskFile"};
    beamline *own = beamline_open(bench, "Mode=Blank", "");
    int overtaking = 0;
    for (int32_t i = 0; i < (int32_t)JF_COUNT(commands); i++) {
        pthread_t holder;
        if (pthread_create(&holder, NULL, open_gate_soon, own) != 0)
            testAbort("no thread");
        while (pthread_mutex_trylock(&own->gate) == 0)
            pthread_mutex_unlock(&own->gate), epicsThreadSleep(0.001);
        for (int32_t id = 12 * i; id < 12 * i + 12; id++)
            beamline_send_as(own, 0, id);
        analyser_try(&own->fixture, commands[i], strcmp(commands[i], "MaskFile") ? "1" : "");
        overtaking += beamline_number(own, "NumOffered") != 12 * i + 12;
        pthread_join(holder, NULL);
    }
    check(bench, overtaking == 0, "commands and files wait for the frames that are queued");
    beamline_close(own);
}

MAIN(test_latest_word)
{
    static pipeline_test *const tests[] = {
        test_auto,    test_chosen_by_name,   test_incomplete,
        test_restart, test_driver_and_files, test_commands_follow_frames,
        test_tilts};
    testPlan(on_backends(19));
    simulate("near", "Distance=40", "ScanStart=10");
    simulate("far", "Distance=60", "ScanStart=50");
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
