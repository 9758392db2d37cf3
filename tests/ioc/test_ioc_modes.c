/* Each example start-up file in both IOCs, against jfanalyse on the same simulated series. */
#include <epicsUnitTest.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "features/all.h"
#include "features/stages/stages.h"
#include "io/hdf5/h5.h"
#include "support/ioc/replay.h"
#include "support/ioc/writers.h"
#include "support/jfanalyse.h"

enum { FRAMES = 3, MOST_WORDS = 32 };

typedef struct example {
    const char *name;
    const char *simulation, *analysis; /* for jfanalyse, in the folder of the files */
    const char *count;                 /* a result that tells the frames apart */
    const char *list, *writer;
} example;

static const example examples[] = {
    {"jungfrau", "InputMode=JungfrauRaw DarkFrames=0",
     "InputMode=JungfrauRaw PedestalFile=calibration.h5 ModelFile=model.expt", "NumSpots", "spots",
     "HDFSpots"},
    {"photons", "InputMode=JungfrauRaw Detector=500K Exposure=SinglePhotons DarkFrames=0",
     "InputMode=JungfrauRaw PedestalFile=calibration.h5 HotEnable=0 PhotonEnable=1", "NumPhotons",
     "photons", "HDFPhotons"},
    {"strips", "InputMode=Strips Modules=8 Strips=1280 StripBits=24",
     "InputMode=Strips StripBits=24 StripFile=strips.csv", "NumClusters", "clusters",
     "HDFClusters"},
    {"packedStrips", "InputMode=PackedStrips Form=Fixed Modules=100",
     "InputMode=PackedStrips StripFile=strips.csv StripTableFile=channels.csv", "NumClusters",
     "clusters", "HDFClusters"},
    {"events", "InputMode=Events", "InputMode=Events HitWindow=10 HitLateness=2", "NumHitsMerged",
     "hits", "HDFHits"}};

/* A value that names a file gets the scratch folder in front. */
static void run_words(const char *command, const char *words)
{
    char text[JF_TEXT_SIZE], paths[MOST_WORDS][2 * JF_TEXT_SIZE], *rest;
    const char *arguments[MOST_WORDS] = {"jfanalyse"};
    const test_path folder = scratch_path("%s", "");
    size_t count = 1;
    snprintf(text, sizeof text, "%s %s --out .", command, words);
    for (char *word = strtok_r(text, " ", &rest); word;
         word = strtok_r(NULL, " ", &rest), count++) {
        const char *equals = strchr(word, '='), *value = equals ? equals + 1 : word;
        snprintf(paths[count], sizeof paths[count], "%.*s%s%s", (int)(value - word), word,
                 strchr(value, '.') ? folder.text : "", value);
        arguments[count] = paths[count];
    }
    const program_outcome outcome = jfanalyse_with(arguments);
    if (outcome.status != 0)
        testAbort("%s", outcome.errors);
}

static const jf_list_format *format_named(const char *name)
{
    const jf_lists lists = jf_lists_of(&jf_analyser_table);
    const jf_list_format *const *list = lists.at;
    while (strcmp((*list)->name, name) != 0)
        list++;
    return *list;
}

/* The arrays' rows, less their padding, are those of the CSV file. */
static void check_written_list(const example *own)
{
    const jf_list_format *format = format_named(own->list);
    const written arrays = read_written_data(own->writer);
    csv table = csv_read(scratch_path("%s.csv", own->list).text);
    size_t row = 0, wrong = 0;
    for (size_t at = 0; at < arrays.count; at += format->column_count) {
        if (isnan(arrays.values[at]))
            continue;
        for (size_t i = 0; row < table.rows && i < format->column_count; i++) {
            const double expected = csv_number(&table, row, format->columns[i]);
            wrong += !(fabs(arrays.values[at + i] - expected) <= 1e-6 * fabs(expected));
        }
        row++;
    }
    testOk(row > 0 && row == table.rows && wrong == 0, "%s: NDFileHDF5 has the %zu rows of %s.csv",
           own->name, table.rows, own->list);
    free(arrays.values);
    csv_free(&table);
}

static bool shows_last_frame(const example *own)
{
    char name[64];
    snprintf(name, sizeof name, "Ana1:%s_RBV", own->count);
    csv frames = csv_read(scratch_path("frames.csv").text);
    const double expected = csv_number(&frames, FRAMES - 1, own->count);
    csv_free(&frames);
    return expected > 0 && pv_get(name) == expected && pv_get("Ana1:NumAnalysed_RBV") == FRAMES &&
           pv_says("Ana1:Status_RBV", "OK");
}

static void check_converted(void)
{
    pv_set("Ana1:PassConverted=Yes");
    writer_start("HDF1");
    replay_frames(1);
    writer_stop("HDF1");
    const written pixels = read_written_data("HDF1");
    const written place = read_written_attribute("HDF1", "ReplayFrame");
    const written found = read_written_attribute("HDF1", "JFNumPhotons");
    double photons = 0;
    for (size_t i = 0; i < pixels.count; i++)
        photons += pixels.values[i];
    testOk(pixels.count == (size_t)1030 * 514 && fabs(photons - 1000) < 100 && place.count == 1 &&
               found.values[0] == pv_get("Ana1:NumPhotons_RBV"),
           "PassConverted passes on %.0f of 1000 photons, with all attributes", photons);
    free(pixels.values);
    free(place.values);
    free(found.values);
}

static void check_hit_attributes(void)
{
    const written last = read_written_attribute("HDFHits", "JFHitLast");
    const written ids = read_written_attribute("HDFHits", "NDArrayUniqueId");
    testOk(last.values[0] == 0 && last.values[last.count - 1] == 1 &&
               ids.values[ids.count - 1] == (double)ids.count,
           "the acquisition's end marks the last list, and each array of hits has its own id");
    free(last.values);
    free(ids.values);
}

/* Nothing says beforehand which frame is the last. */
static void check_hits_after_stop(void)
{
    pv_set("Ana1:ResetCounters=1 cam1:ImageMode=Continuous AcquirePeriod=0.01");
    pv_send("cam1:Acquire", 1);
    const bool were_open = pv_reaches("Ana1:HitsOpen_RBV", 1);
    pv_set("cam1:Acquire=0");
    testOk(were_open && pv_reaches("Ana1:HitRuns_RBV", 1) && pv_get("Ana1:HitsOpen_RBV") == 0,
           "an acquisition that is stopped leaves no bucket open");
}

static void check_one_module(ioc_kind kind)
{
    pv_put("cam1:SimSettings", "Modules=1 Strips=1280 StripBits=24");
    pv_set("Ana1:StripFile= ResetCounters=1");
    replay_frames(1);
    testOk(pv_get("Ana1:NumAnalysed_RBV") == 1 && pv_get("Ana1:NumClusters_RBV") > 0 &&
               (kind == STANDALONE_IOC || pv_get("Ana1:NDimensions_RBV") == 1),
           "one module comes as a 1-D array, and is clustered");
}

static void test_example(ioc_kind kind, const example *own)
{
    ioc_start_example(kind, own->name);
    if (kind == PLUGIN_IOC)
        writer_start(own->writer);
    replay_frames(FRAMES);
    testOk(shows_last_frame(own), "%s: the PVs have jfanalyse's %s", own->name, own->count);
    if (kind == PLUGIN_IOC) {
        writer_stop(own->writer);
        check_written_list(own);
    }
    pv_set("cam1:ReplayFile=%s ReplayCodec=AsStored Ana1:ResetCounters=1",
           scratch_path("frames.h5").text);
    replay_frames(FRAMES);
    testOk(shows_last_frame(own), "%s: so they do from a compressed file", own->name);
    pv_set("cam1:ReplayFile= ReplayCodec=None");
    if (kind == PLUGIN_IOC && strcmp(own->name, "photons") == 0)
        check_converted();
    if (kind == PLUGIN_IOC && strcmp(own->name, "events") == 0)
        check_hit_attributes();
    if (strcmp(own->name, "events") == 0)
        check_hits_after_stop();
    if (strcmp(own->name, "strips") == 0)
        check_one_module(kind);
    testOk(ioc_stop(), "the IOC exits cleanly");
}

static void test_live_indexing(void)
{
    const size_t columns = jf_lattice_format.column_count;
    ioc_start(PLUGIN_IOC, "");
    replay_simulation("Mode=Serial HitFraction=1 Width=600 Height=600 CellA=40 CellB=50 CellC=60 "
                      "DMin=2.2 Frames=3");
    pv_set("HDFSpots:NDArrayAddress=4 Ana1:IndexMode=KnownCell CellA=40 CellB=50 CellC=60 "
           "ResultsFile=%s",
           scratch_path("live.h5").text);
    writer_start("HDFSpots");
    replay_frames(FRAMES);
    writer_stop("HDFSpots");
    pv_set("Ana1:ResultsFile=");
    const written lattices = read_written_data("HDFSpots");
    double recorded[FRAMES + 1] = {0};
    jf_error error;
    const hid_t file = jf_h5_open(scratch_path("live.h5").text, &error);
    bool same =
        jf_h5_read_numbers(file, "/entry_1/lattices/a", recorded, JF_COUNT(recorded)) == FRAMES &&
        lattices.count == (size_t)FRAMES * JF_MAX_LATTICES * columns;
    for (size_t frame = 0; same && frame < FRAMES; frame++)
        same = lattices.values[frame * JF_MAX_LATTICES * columns + 1] == recorded[frame] &&
               fabs(recorded[frame] - 40) < 0.4;
    testOk(same && pv_get("Ana1:FoundA_RBV") == recorded[FRAMES - 1],
           "each still's cell is the same in the lattice list, ResultsFile and the PVs");
    jf_h5_close(file);
    free(lattices.values);
    testOk(ioc_stop(), "the IOC exits cleanly");
}

MAIN(test_ioc_modes)
{
    testPlan(17 + with_plugin(26));
    const bool has_plugin = have_ioc(PLUGIN_IOC);
    for (const example *own = examples; own < examples + JF_COUNT(examples); own++) {
        run_words("simulate Frames=3", own->simulation);
        run_words("run frames.h5", own->analysis);
        test_example(STANDALONE_IOC, own);
        if (has_plugin)
            test_example(PLUGIN_IOC, own);
    }
    if (has_plugin)
        test_live_indexing();
    return testDone();
}
