#include "sabotage/scripts.h"

#include <lz4.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef JF_WITH_BLOSC
#include <blosc.h>
#endif

#include "io/expt.h"
#include "io/jungfrau_files.h"
#include "io/mask_file.h"
#include "io/nexus/nxmx_writer.h"
#include "io/strip_files.h"
#include "sim/events.h"
#include "sim/jungfrau.h"
#include "sim/strips.h"
#include "support/contents.h"
#include "support/files.h"
#include "support/fixtures/raw_fixture.h"
#include "support/scenes.h"

static jf_error error;

void reel_free(reel *made)
{
    while (made->count > 0)
        frame_free(made->frames[--made->count]);
}

static void write_experiment(const jf_simulator *simulator, const void *pixels)
{
    const jf_header *header = jf_simulator_header(simulator);
    jf_frame_series series = jf_simulator_series(simulator);
    series.frames = 1;
    jf_nxmx_writer *writer =
        jf_nxmx_create(scratch_path("master.h5").text, &series, header, &error);
    require(writer && jf_nxmx_append(writer, pixels, &error) && jf_nxmx_close(writer, &error) &&
                jf_expt_write(scratch_path("model.expt").text, &header->model, "", &error),
            &error);
}

/* The first frames of a reel also give master.h5 and model.expt. */
static void add_simulated(reel *made, int count, const char *settings)
{
    char words[JF_TEXT_SIZE];
    snprintf(words, sizeof words,
             "Width=200 Height=180 Gaps=Disable DMin=3 CellA=28 CellB=33 CellC=41 %s", settings);
    jf_simulator *simulator = jf_simulator_create(words, &error);
    require(simulator, &error);
    const jf_frame_series series = jf_simulator_series(simulator);
    for (int i = 0; i < count; i++) {
        const jf_frame frame = flat_frame(series.type, series.width, series.height, 0);
        require(jf_simulator_draw(simulator, (uint32_t)i, (void *)frame.data, &error), &error);
        if (made->count == 0)
            write_experiment(simulator, frame.data);
        made->frames[made->count++] = frame;
    }
    jf_simulator_destroy(simulator);
}

static void prepare_sweep(reel *made)
{
    add_simulated(made, 5, "ScanStep=2 Background=0.5 HotPixels=0 IntermittentPixels=0");
}

static void prepare_stills(reel *made)
{
    add_simulated(made, 4,
                  "Mode=Serial HitFraction=1 Mosaicity=0.5 Background=0.5 HotPixels=0 "
                  "IntermittentPixels=0");
}

/* Another type, a region, and a frame that is large enough to be pinned. */
static void prepare_shapes(reel *made)
{
    add_simulated(made, 1, "ExtraSpots=20");
    add_simulated(made, 1, "ExtraSpots=20 DataType=Float64");
    add_simulated(made, 1, "ExtraSpots=20 Width=150 Height=100 DataType=UInt8");
    made->frames[2].detector_width = 200, made->frames[2].detector_height = 180;
    scratch_file("bad.json", "{\"Bad pixels\": [{\"Pixel\": [3, 4], \"Set\": 0}]}");
}

/* More strong pixels than a GPU's first buffers hold, in every tile. */
static void prepare_stripes(reel *made)
{
    const jf_frame frame = made->frames[made->count++] = flat_frame(JF_UINT8, 768, 720, 1);
    for (uint32_t y = 0; y < frame.height; y += 4)
        frame_fill(frame, (jf_window){0, y, frame.width, 1}, 200);
}

static void add_packed(reel *made, const char *codec, const void *payload, size_t bytes)
{
    jf_frame *frame = &made->frames[made->count++];
    *frame = made->frames[0];
    frame->data = memcpy(must_allocate(bytes), payload, bytes);
    frame->bytes = bytes;
    snprintf(frame->codec, sizeof frame->codec, "%s", codec);
}

static void prepare_codecs(reel *made)
{
    enum { LEAD = JF_CHUNK_HEADER_BYTES + JF_BLOCK_PREFIX_BYTES, ROOM = 1 << 17 };
    static uint8_t payload[LEAD + ROOM];
    add_simulated(made, 1, "ExtraSpots=20");
    const jf_frame plain = made->frames[0];
    made->frames[made->count++] = compressed_frame(plain, 0);
    const size_t bytes =
        (size_t)LZ4_compress_default(plain.data, (char *)payload + LEAD, (int)plain.bytes, ROOM);
    add_packed(made, "lz4", payload + LEAD, bytes);
    const size_t lead[] = {0, plain.bytes, plain.bytes, bytes};
    for (size_t i = 0; i < JF_COUNT(lead); i++)
        jf_store_big_endian(payload + 4 * i, (uint32_t)lead[i]);
    add_packed(made, "lz4hdf5", payload, LEAD + bytes);
#ifdef JF_WITH_BLOSC
    add_packed(made, "blosc", payload,
               (size_t)blosc_compress_ctx(5, BLOSC_SHUFFLE, 2, plain.bytes, plain.data, payload,
                                          ROOM, "lz4", 0, 1));
#endif
}

static void prepare_defects(reel *made)
{
    add_simulated(made, 12, "Mode=Blank Background=20 HotCounts=500 HotClusters=2 BeamStop=25");
}

static void prepare_raw(reel *made)
{
    enum { RAIN = 200 };
    static jf_true_photon truth[RAIN];
    const jf_raw_size size = {JF_MODULE_WIDTH, JF_MODULE_HEIGHT};
    jf_config config;
    jf_raw_layout layout;
    jf_sim_jungfrau detector;
    default_config(&config);
    require(
        jf_raw_layout_make(&layout, &config.jungfrau, size, &error) &&
            jf_sim_jungfrau_create(&detector, &layout, 12.4, 1, 1, &error) &&
            jf_raw_calibration_write(scratch_path("truth.h5").text, &detector.calibration, &error),
        &error);
    for (uint32_t i = 0; i < 3; i++) {
        uint16_t *words = must_allocate(jf_raw_pixels(size) * sizeof *words);
        if (i < 2)
            jf_sim_jungfrau_dark(&detector, i, 0, words);
        else
            require(jf_sim_jungfrau_flood(&detector, i, &(jf_sim_flood){RAIN, 0.2, truth}, words,
                                          &error),
                    &error);
        made->frames[made->count++] = raw_frame(words, size);
    }
    jf_raw_calibration_free(&detector.calibration);
}

static void add_strips(reel *made, const char *form)
{
    jf_strip_sim_settings settings = {0};
    jf_strip_calibration calibration;
    jf_param_defaults(&jf_strip_simulator_table, &settings);
    require(jf_param_read_words(&jf_strip_simulator_table, form, &settings, &error), &error);
    jf_strip_simulator *simulator = jf_strip_simulator_create(&settings, &error);
    require(simulator && jf_strip_simulator_calibration(simulator, &calibration, &error) &&
                jf_strip_calibration_write(scratch_path("strips.csv").text, &calibration, &error),
            &error);
    const jf_strip_table *table = jf_strip_simulator_fixed_table(simulator);
    require(!table || jf_strip_table_write(scratch_path("table.csv").text, table, &error), &error);
    const jf_frame_series series = jf_strip_simulator_series(simulator);
    const size_t bytes = jf_pixel_size(series.type) * series.width * series.height;
    for (uint32_t i = 0; i < 2; i++)
        made->frames[made->count++] = jf_strip_simulator_draw(simulator, i, must_allocate(bytes));
    jf_strip_calibration_free(&calibration);
    free(simulator);
}

static void prepare_strips(reel *made)
{
    add_strips(made, "Modules=3 Form=Dense");
    add_strips(made, "Modules=3 Form=Packed");
    add_strips(made, "Modules=3 Form=Fixed");
}

/* Enough hits in a bucket for a GPU to merge them. */
static void prepare_events(reel *made)
{
    jf_sim_events events = {0};
    jf_param_defaults(&jf_sim_events_table, &events);
    events.rows = 5000;
    for (uint32_t i = 0; i < 4; i++)
        made->frames[made->count++] = events_frame(
            &events, i, must_allocate(sizeof(double) * JF_EVENT_COLUMNS * (size_t)events.rows));
}

#ifdef JF_WITH_BLOSC
#define EVERY_CODEC "#0-4"
#else
#define EVERY_CODEC "#0-3"
#endif
#define IMAGES "HotEnable=Disable HeaderFile=@master.h5 "
#define INDEXED IMAGES "ProfileEnable=Disable IntegrateEnable=Enable IndexBeamTolerance=1 "
#define KNOWN_CELL "IndexMode=KnownCell CellA=28 CellB=33 CellC=41 "
#define RAW "HotEnable=Disable SpotEnable=Disable ProfileEnable=Disable InputMode=JungfrauRaw "

const script scripts[] = {
    {"codecs", .prepare = prepare_codecs,
     "HotEnable=Disable ProfileEnable=Disable " EVERY_CODEC " ?NumSpots"},
    {"spot finders", .prepare = prepare_shapes,
     IMAGES "MaskFile= SpotKernel=3 MaxSpots=100 SpotAlgorithm=LocalBox #0-0 ?NumSpots "
            "SpotAlgorithm=Adaptive #0-0 ^1 ?NumSpots SpotAlgorithm=Dispersion #0-0 ?NumSpots "
            "SpotAlgorithm=Extended #0-0 ?NumSpots SpotKernel=5 MaxSpots=5 MaskFile=@bad.json #0-0 "
            "MaxSpots=100 #2-2 ?NumSpots"},
    {"bright frames", .prepare = prepare_stripes,
     "HotEnable=Disable ProfileEnable=Disable TrustedMax=100 SpotMaxPixels=1000 "
     "SpotAlgorithm=LocalBox #0-0 #0-0 ?NumSpots"},
    {"defects and shadow", .prepare = prepare_defects,
     "HeaderFile=@master.h5 ProfileEnable=Disable SpotEnable=Enable MaskFile= CpuThreads=2 "
     "HotMinFrames=4 HotBlockFrames=8 #0-5 CpuThreads=3 #6-11 ?NumHot HotApply=1 ShadowFind=1 "
     "ShadowApply=1 ?NumShadowMasked HotMaskFile=@saved.h5 HotBadPixelFile=@saved.json HotSave=1 "
     "MaskFile=@saved.h5 #0-0 MaskFile=@saved.json #1-1",
     .remembers = true},
    {"prediction and integration", .prepare = prepare_sweep,
     IMAGES "ModelFile=@model.expt IntegrateEnable=Enable MaxPredicted=1000 #0-1 ?NumIntegrated "
            "MaxPredicted=5 #2-2 MaxPredicted=1000 #3-3 ?NumPredicted"},
    {"indexing of stills", .prepare = prepare_stills,
     INDEXED "ScanSource=PVs IndexMaxCell=45 " KNOWN_CELL "#0-1 ?NumIntegrated IndexMode=AnyCell "
             "#2-2 ?Indexed IndexModelFile=@found.expt IndexSave=1"},
    {"indexing of a rotation", .prepare = prepare_sweep,
     INDEXED KNOWN_CELL "#0-2 ?NumIntegrated IndexModelFile=@found.expt IndexSave=1",
     .remembers = true},
    {"runs and preview", .prepare = prepare_sweep,
     IMAGES "ProfileEnable=Disable PreviewEnable=Enable PreviewSize=64 PreviewRate=1000 "
            "BraggMinSpots=3 RunMode=Serial RunFrames=2 RunArm=1 #0-1 RunStop=1 ?RunHits "
            "RunMode=Rotation RunArm=1 #0-1 RunStop=1 RunMode=Grid GridSizeX=2 GridSizeY=2 "
            "RunArm=1 #0-3 RunStop=1 ?NumCrystals ?PreviewSpots"},
    {"whole reflections", .prepare = prepare_sweep,
     INDEXED "ModelFile=@model.expt PredictEnable=Disable ReflectionFolder=@ RunMode=Rotation "
             "RunArm=1 #0-1 RunStop=1 wait ?WholeReflections",
     .remembers = true},
    {"whole reflections, merged", .prepare = prepare_sweep,
     IMAGES "ModelFile=@model.expt PredictEnable=Disable RunMode=Rotation "
            "SpaceGroup=P222 MergeEnable=Enable RunArm=1 #0-1 RunStop=1 wait ?MergedUniques",
     .remembers = true},
    {"results file", .prepare = prepare_sweep,
     IMAGES "ModelFile=@model.expt IntegrateEnable=Enable ResultsFile=@results.h5 #0-1 "
            "ResultsFlush=1 ?ResultsWritten"},
    {"raw frames and photons", .prepare = prepare_raw,
     RAW "PedestalFile=@truth.h5 PassConverted=Yes PhotonEnable=Enable MaxPhotons=500 "
         "HitEnable=Enable #2-2 ?NumPhotons HitFlush=1 ?HitsPublished"},
    {"pedestals", .prepare = prepare_raw,
     RAW "PedestalFile= GainFile=@truth.h5 PedestalFrames=2 PedestalStart=1 #0-1 "
         "PedestalSaveFile=@taken.h5 PedestalSave=1 ?PedestalFramesTaken",
     .remembers = true},
    {"strips", .prepare = prepare_strips,
     "StripTableFile= StripFile=@strips.csv HitEnable=Enable HitWindow=4 InputMode=Strips #0-1 "
     "?NumClusters InputMode=PackedStrips #2-3 ?NumClusters StripTableFile=@table.csv #4-5 "
     "?NumClusters HitFlush=1 ?HitsPublished"},
    {"event lists", .prepare = prepare_events,
     "InputMode=Events HitWindow=20 HitLateness=2 #0-3 HitFlush=1 ?HitsPublished",
     .needs_no_gpu = true},
    {"quiet times", .prepare = prepare_defects,
     "ProfileEnable=Disable HotMinFrames=2 #0-2 rest ?HotFrames", .remembers = true},
};
const size_t script_count = JF_COUNT(scripts);

const script *script_named(const char *name)
{
    const script *life = scripts;
    while (strncmp(life->name, name, strlen(name)) != 0)
        life++;
    return life;
}
