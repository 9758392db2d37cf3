/* Raw JUNGFRAU frames and single photons through the analyser, on each back end. */
#include <stdlib.h>
#include <testMain.h>

#include "io/jungfrau_files.h"
#include "support/contents.h"
#include "support/csv.h"
#include "support/files.h"
#include "support/fixtures/analyser_fixture.h"
#include "support/fixtures/raw_fixture.h"
#include "support/patterns.h"
#include "support/scenes.h"

/* A simulated detector, with its calibration in truth.h5. */
static raw_fixture open_detector(const pipeline_fixture *bench, uint32_t modules, double noise)
{
    raw_fixture raw = raw_open(bench);
    raw_simulate(&raw, 1, modules, noise);
    require(jf_raw_calibration_write(scratch_path("truth.h5").text, &raw.detector.calibration,
                                     &raw.error),
            &raw.error);
    return raw;
}

static analyser_fixture *open_calibrated(const pipeline_fixture *bench, const char *settings)
{
    analyser_fixture *own = analyser_open(bench, settings);
    analyser_set(own, "PedestalFile=%s InputMode=JungfrauRaw", scratch_path("truth.h5").text);
    return own;
}

static jf_frame words_of(const raw_fixture *raw)
{
    return raw_frame(raw->words, raw->detector.layout.raw);
}

static void expose_flat(raw_fixture *raw, int32_t level)
{
    const size_t pixels = (size_t)raw->detector.layout.width * raw->detector.layout.height;
    int32_t *photons = must_allocate(pixels * sizeof *photons);
    for (size_t i = 0; i < pixels; i++)
        photons[i] = level;
    raw_expose(raw, 0, photons);
    free(photons);
}

static double share_at(const kept_frame *frame, int32_t level)
{
    const size_t pixels = (size_t)frame->width * frame->height;
    double count = 0;
    for (size_t i = 0; i < pixels; i++)
        count += frame->converted[i] == level;
    return count / (double)JF_MAX(pixels, 1);
}

static jf_frame public_frame(const char *name, uint32_t index)
{
    jf_error error;
    jf_frame frame = {0};
    jf_frame_file *file = jf_frame_file_open(
        JF_INPUT_PHOTONS, data_path("jungfrau_module_%s", name).text, "", &error);
    require(file, &error);
    require(jf_frame_file_read(file, index, false, must_allocate(jf_frame_file_buffer_size(file)),
                               &frame, &error),
            &error);
    jf_frame_file_close(file);
    return frame;
}

static bool lists_spot(const kept_frame *ours, const csv *theirs, size_t row)
{
    for (size_t i = 0; i < ours->spot_count; i++)
        if (hypot(ours->spots[i].x - csv_number(theirs, row, "x"),
                  ours->spots[i].y - csv_number(theirs, row, "y")) < 0.001 &&
            (double)ours->spots[i].intensity == csv_number(theirs, row, "intensity") &&
            ours->spots[i].pixels == csv_number(theirs, row, "npix"))
            return true;
    return false;
}

static void check_public_frame(const pipeline_fixture *bench, const kept_frame *ours,
                               const csv *spots)
{
    const int32_t index = ours->scalars.frame_id;
    const int16_t *theirs = public_frame("photons/frames.h5", (uint32_t)index).data;
    size_t equal = 0, listed = 0, found = 0;
    for (size_t i = 0; i < (size_t)ours->width * ours->height; i++)
        equal += ours->converted[i] == (theirs[i] > 32000 ? INT32_MAX : theirs[i]);
    for (size_t row = 0; row < spots->rows; row++)
        if (csv_number(spots, row, "frame") == index)
            listed++, found += lists_spot(ours, spots, row);
    check(bench,
          equal == JF_MODULE_PIXELS && listed > 0 && found == listed && ours->spot_count == listed,
          "frame %d has PSI's photons in %zu pixels, and %zu spots with %zu of DIALS's %zu", index,
          equal, ours->spot_count, found, listed);
    free((void *)theirs);
}

static void test_public_data(pipeline_fixture *bench)
{
    if (!have_data())
        return;
    analyser_fixture *own =
        analyser_open(bench, "ZeroNegatives=Yes ExpandChipEdges=No PassConverted=Yes "
                             "HotEnable=Disable SpotAlgorithm=Dispersion SpotMaxOffset=0");
    require(analyser_try(own, "PedestalFile", data_path("jungfrau_module_raw/calibration.h5").text),
            &own->error);
    analyser_set(own, "InputMode=JungfrauRaw");
    for (uint32_t index = 0; index < 5; index++) {
        const jf_frame plain = public_frame("raw/raw.h5", index),
                       packed = compressed_frame(plain, 0);
        analyser_send(own, index % 2 ? packed : plain);
        free((void *)plain.data);
        free((void *)packed.data);
    }
    analyser_finish(own);
    csv spots = csv_read(data_path("jungfrau_module_photons/spots_dispersion.csv").text);
    for (int index = 0; index < 5; index++)
        check_public_frame(bench, &own->frames[index], &spots);
    csv_free(&spots);
    analyser_close(own);
}

static void send_darks(analyser_fixture *own, raw_fixture *raw, int32_t stage, uint32_t count)
{
    for (uint32_t index = 0; index < count; index++) {
        jf_sim_jungfrau_dark(&raw->detector, index, stage, raw->words);
        analyser_send(own, words_of(raw));
    }
}

/* The frame that follows the last dark one is sent at once, and must get the new pedestals. */
static void test_pedestals(pipeline_fixture *bench)
{
    raw_fixture raw = open_detector(bench, 1, 1);
    analyser_fixture *own =
        analyser_open(bench, "PassConverted=Yes PhotonEnergy=12.4 PedestalFrames=12");
    check(bench, !analyser_try(own, "PedestalStart", "1"), "%s", own->error.text);
    analyser_set(own, "GainFile=%s PedestalSaveFile=%s InputMode=JungfrauRaw PedestalStart=1",
                 scratch_path("truth.h5").text, scratch_path("taken.h5").text);
    send_darks(own, &raw, 0, 5);
    check(bench, !analyser_try(own, "PedestalSave", "1") && strstr(own->error.text, "only 5"), "%s",
          own->error.text);
    jf_frame damaged = compressed_frame(words_of(&raw), 0);
    damaged.bytes /= 2;
    analyser_send(own, damaged);
    send_darks(own, &raw, 0, 7);
    expose_flat(&raw, 3);
    analyser_send(own, words_of(&raw));
    const kept_frame *lit = analyser_finish(own);
    check(bench,
          analyser_says(own, "PedestalStatus", "Done") &&
              analyser_number(own, "PedestalFramesTaken") == 12 &&
              analyser_number(own, "NumRefused") == 1 && !own->frames[12].converted &&
              share_at(lit, 3) > 0.999,
          "12 sound dark frames give pedestals, with which %.4f of a flat field comes back",
          share_at(lit, 3));
    analyser_set(own, "PedestalSave=1");

    analyser_fixture *other =
        analyser_open(bench, "InputMode=JungfrauRaw PassConverted=Yes Wavelength=0.999872567");
    analyser_set(other, "PedestalFile=%s GainFile=%s", scratch_path("taken.h5").text,
                 scratch_path("truth.h5").text);
    analyser_send(other, words_of(&raw));
    const kept_frame *again = analyser_finish(other);
    check(bench,
          again->converted && lit->converted &&
              memcmp(again->converted, lit->converted,
                     sizeof(int32_t) * lit->width * lit->height) == 0,
          "the saved pedestals give another analyser the same frame, by the wavelength alone");
    free((void *)damaged.data);
    analyser_close(other);
    analyser_close(own);
    raw_close(&raw);
}

static void test_faults(pipeline_fixture *bench)
{
    raw_fixture raw = open_detector(bench, 1, 0);
    analyser_fixture *own =
        analyser_open(bench, "InputMode=JungfrauRaw PassConverted=Yes PedestalFrames=2");
    expose_flat(&raw, 2);
    analyser_send(own, words_of(&raw));
    check(bench,
          analyser_finish(own)->scalars.status == JF_FRAME_REFUSED &&
              analyser_says(own, "StatusMessage", "there are no pedestals"),
          "a frame with no pedestals is refused");
    analyser_set(own, "PedestalFile=%s PedestalStart=1", scratch_path("truth.h5").text);
    send_darks(own, &raw, 1, 2);
    analyser_finish(own);
    check(bench,
          analyser_says(own, "Status", "Error") && analyser_says(own, "StatusMessage", "gain mode"),
          "dark frames of another stage raise Status");
    analyser_set(own, "PedestalStop=1");
    check(bench, analyser_says(own, "Status", "OK"), "until PedestalStop");

    raw_fixture larger = open_detector(bench, 2, 0);
    for (int gains = 0; gains < 2; gains++)
        check(bench,
              !analyser_try(own, gains ? "GainFile" : "PedestalFile",
                            scratch_path("truth.h5").text) &&
                  analyser_says(own, "StatusMessage", "1024 x 1024") &&
                  analyser_says(own, "StatusMessage", "1024 x 512"),
              "%s", own->error.text);
    expose_flat(&raw, 2);
    analyser_send(own, words_of(&raw));
    check(bench, share_at(analyser_finish(own), 2) == 1, "and the calibration before stays in use");
    analyser_close(own);
    raw_close(&larger);
    raw_close(&raw);
}

/* Two modules, so that there is a gap. Stills are finished on threads of their own on a GPU. */
static void test_indexing(pipeline_fixture *bench)
{
    enum { FRAMES = 10 };
    raw_fixture raw = open_detector(bench, 2, 1);
    pipeline_simulate(
        bench,
        "Mode=Serial HitFraction=1 Width=%u Height=%u Gaps=Disable DataType=Int32 DMin=3 CellA=58 "
        "CellB=58 CellC=91 Background=0.5 HotPixels=0 IntermittentPixels=0 DeadPixels=0 "
        "ErrorPixels=0",
        raw.detector.layout.width, raw.detector.layout.height);
    const jf_typed_geometry typed = jf_geometry_to_typed(&bench->config.model.geometry);
    analyser_fixture *own =
        open_calibrated(bench, "Wavelength=1 IntegrateEnable=Enable IndexMode=KnownCell "
                               "CellA=58 CellB=58 CellC=91 HotMinFrames=8");
    analyser_set(own, "BeamX=%.9g BeamY=%.9g Distance=%.9g", typed.beam_x, typed.beam_y,
                 typed.distance);
    for (uint32_t index = 0; index < FRAMES; index++) {
        raw_expose(&raw, index, pipeline_draw(bench, index).data);
        analyser_send(own, words_of(&raw));
    }
    analyser_finish(own);
    int right = 0;
    for (uint32_t index = 0; index < FRAMES; index++) {
        const jf_scalars *scalars = &own->frames[index].scalars;
        jf_lattice truth;
        right +=
            jf_simulator_lattice(bench->simulator, index, &truth) && scalars->index.indexed &&
            scalars->match_fraction > 0.9 && scalars->i_over_sigma > 3 &&
            is_lattice_of(&own->frames[index].crystal, &(jf_basis){{truth.a, truth.b, truth.c}},
                          (jf_centring)truth.centring, 0.005, 0.2);
    }
    check(bench, right == FRAMES, "%d raw stills give their lattice and its intensities", right);
    analyser_set(own, "HotApply=1");
    check(bench,
          analyser_says(own, "HotMessage", "Verdicts from 10") &&
              analyser_number(own, "NumMasked") < 10,
          "the gap is not learnt as error pixels");
    analyser_close(own);
    raw_close(&raw);
}

static size_t hits_of_photons(const analyser_fixture *own, uint32_t width, jf_hit *hits)
{
    size_t count = 0;
    for (int index = 0; index < own->count; index++)
        for (size_t i = 0; i < own->frames[index].photon_count; i++) {
            const jf_photon *photon = &own->frames[index].photons[i];
            hits[count++] = (jf_hit){index,
                                     1,
                                     photon->y * width + photon->x,
                                     1,
                                     (float)photon->x + 0.5F,
                                     (float)photon->y + 0.5F};
        }
    return count;
}

/* The same rain falls twice in each bucket. */
static void test_photons(pipeline_fixture *bench)
{
    enum { FRAMES = 7, RAIN = 300 };
    static jf_true_photon truth[RAIN];
    static jf_hit hits[FRAMES * 2 * RAIN];
    raw_fixture raw = open_detector(bench, 1, 1);
    analyser_fixture *own = open_calibrated(
        bench,
        "PhotonEnable=Enable MaxPhotons=600 SpotEnable=Disable HitEnable=Enable HitWindow=4");
    for (uint32_t index = 0; index < FRAMES; index++) {
        require(jf_sim_jungfrau_flood(&raw.detector, index % 2, &(jf_sim_flood){RAIN, 0.2, truth},
                                      raw.words, &raw.error),
                &raw.error);
        analyser_send(own, words_of(&raw));
    }
    const kept_frame *last = analyser_finish(own);
    double x[2 * RAIN];
    const size_t shown = analyser_waveform(own, "PhotonX", x, JF_COUNT(x));
    check(bench,
          fabs((double)last->photon_count / RAIN - 1) < 0.03 && shown == last->photon_count &&
              x[shown - 1] == last->photons[shown - 1].x,
          "%zu of %d photons are listed and displayed", last->photon_count, RAIN);
    check(bench, own->lists == 1 && own->runs == 0, "a drain brings the closed bucket");
    analyser_set(own, "HitFlush=1");
    const size_t count = hits_of_photons(own, raw.detector.layout.width, hits);
    check(bench,
          own->runs == 1 && own->hit_count < count &&
              analyser_has_merged(own, (jf_hit_span){hits, count}, 4),
          "and HitFlush the open one: %zu photons merge to %zu", count, own->hit_count);
    analyser_close(own);
    raw_close(&raw);
}

static void test_subtracted_photons(pipeline_fixture *bench)
{
    static float pixels[40][64] = {[7][9] = 30.5F, [7][10] = -2, [30][50] = 40};
    const jf_frame frame = {pixels,         sizeof pixels,         .type = JF_FLOAT32,
                            .width = 64,    .height = 40,          .offset_x = 100,
                            .offset_y = 10, .detector_width = 500, .detector_height = 100};
    analyser_fixture *own =
        analyser_open(bench, "PhotonEnable=Enable HitEnable=Enable MaxPhotons=1");
    check(bench, analyser_says(own, "StatusMessage", "PhotonNoise"),
          "photons with no noise raise Status");
    analyser_set(own, "PhotonNoise=2");
    analyser_send(own, frame);
    const kept_frame *seen = analyser_finish(own);
    const jf_hit hit = {0, 1, 17 * 500 + 109, 1, 109.5F, 17.5F};
    check(bench,
          seen->photon_count == 1 && seen->photons[0].sum == 28.5F &&
              seen->scalars.photons_found == 2 &&
              analyser_says(own, "StatusMessage", "MaxPhotons") &&
              analyser_has_merged(own, (jf_hit_span){&hit, 1}, 1),
          "a region of floats gives its first photon, as a hit on the whole detector");
    analyser_close(own);
}

MAIN(test_modes_raw)
{
    static pipeline_test *const tests[] = {test_public_data, test_pedestals,
                                           test_faults,      test_indexing,
                                           test_photons,     test_subtracted_photons};
    testPlan(on_backends(17 + with_data(5)));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
