/* Which crystal a grid chooses, among ice, smears, neighbours and hot pixels. */
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "support/beamline.h"
#include "support/contents.h"
#include "support/recorded.h"

#define SMALL "Width=256 Height=256 DMin=2.3 "
#define GRID "GridSizeX=11 GridSizeY=4 "
#define NO_GEOMETRY "Distance=0 Wavelength=0 BeamX=0 BeamY=0 "

typedef struct grid_case {
    const char *title, *simulation, *settings;
    int crystals;
    double x[2]; /* the best first */
} grid_case;

static beamline *scan(const pipeline_fixture *bench, const char *simulation, const char *settings)
{
    char words[2][JF_TEXT_SIZE];
    snprintf(words[0], JF_TEXT_SIZE,
             SMALL GRID "Mode=Grid Crystal1X=3.5 Crystal1Y=2 Crystal2X=7.5 Crystal2Y=2 IceY=2 "
                        "IceRadius=0 %s",
             simulation);
    snprintf(words[1], JF_TEXT_SIZE, GRID "RunMode=Grid %s", settings);
    return beamline_run(bench, words[0], words[1]);
}

static const grid_case cases[] = {
    {"ice loses with a distance 2% out",
     "Crystal2Radius=0 IceX=8.5 IceRadius=2 DistanceError=2",
     "",
     1,
     {3.5}},
    {"and with all of the header out",
     "Crystal2Radius=0 IceX=8.5 IceRadius=2 IceTexture=1 IceRings=Enable DistanceError=-9 "
     "WavelengthError=7 BeamXError=5",
     "",
     1,
     {3.5}},
    {"and with no geometry",
     "Crystal2Radius=0 IceX=8.5 IceRadius=2 BeamX=100 BeamY=150",
     NO_GEOMETRY,
     1,
     {3.5}},
    {"a few bright grains lose too",
     "Crystal2Radius=0 Intensity=500 IceX=8.5 IceRadius=2 IceSpots=60 ExtraCounts=9000",
     NO_GEOMETRY,
     1,
     {3.5}},
    {"ice alone is no crystal",
     "Crystal1Radius=0 Crystal2Radius=0 IceX=5 IceRadius=3 HotClusters=20",
     NO_GEOMETRY,
     0,
     {0}},
    {"ice on one side of a crystal does not shift it",
     "Crystal2Radius=0 IceX=5 IceRadius=2 IceSpots=1000",
     "",
     1,
     {3.5}},
    {"crystals that touch are two", "Crystal2Strength=0.5", "", 2, {3.5, 7.5}},
    {"so are two that overlap", "Crystal2Strength=0.4 Crystal2X=5", "", 2, {3.5, 5}},
    {"and two that are indexed",
     "Crystal2Strength=0.5",
     "IndexMode=KnownCell CellA=41 CellB=47 CellC=53",
     2,
     {3.5, 7.5}},
    {"a smeared crystal loses to a weaker",
     "Crystal2Strength=1 Crystal2BFactor=-25 Crystal2Smear=2.5 Crystal2X=8.5",
     "",
     2,
     {3.5, 8.5}},
    {"the finer resolution wins",
     "Crystal2Strength=0.6 Crystal2BFactor=-40 BFactor=45",
     "",
     2,
     {7.5, 3.5}},
    {"hot clusters do not pull a weak crystal, through an outage",
     "Crystal2Radius=0 Intensity=300 HotClusters=40 OutageFrames=9 OutageRows=100",
     "",
     1,
     {3.5}},
    {"a grid inside a crystal has its middle",
     "Crystal2Radius=0 Crystal1X=5.5 Crystal1Radius=90 SpotWidth=0.3 Intensity=30000",
     "",
     1,
     {5.5}},
};

static void test_cases(pipeline_fixture *bench)
{
    for (const grid_case *each = cases; each < cases + JF_COUNT(cases); each++) {
        beamline *own = scan(bench, each->simulation, each->settings);
        const double found = beamline_number(own, "NumCrystals");
        double worst = 0;
        for (size_t i = 0; i < (size_t)each->crystals; i++)
            worst = fmax(worst, hypot(beamline_element(own, "CrystalCellX", i) - each->x[i],
                                      beamline_element(own, "CrystalCellY", i) - 2));
        check(bench,
              found == each->crystals && worst < 0.5 &&
                  beamline_says(own, "GridStatus", found > 0 ? "Found" : "NoCrystal"),
              "%s: %g found, within %.2f cells", each->title, found, worst);
        beamline_close(own);
    }
}

static void test_steady_spots(pipeline_fixture *bench)
{
    beamline *own = beamline_run(
        bench,
        "Width=400 Height=400 DMin=2.5 Background=2 Mode=Still Frames=25 SpotWidth=0.5 "
        "Intensity=30000 CellA=45 CellB=52 CellC=60",
        "RunMode=Grid GridSizeX=5 GridSizeY=5");
    check(bench,
          fabs(beamline_number(own, "GridBestX") - 2) < 0.1 &&
              beamline_element(own, "GridMap", 24) == own->scalars[24].bragg_spots,
          "none of the %d sharp spots of a still crystal is discounted",
          own->scalars[24].bragg_spots);
    beamline_close(own);
}

static void test_few_steady_spots(pipeline_fixture *bench)
{
    beamline *own = beamline_run(
        bench,
        SMALL "Mode=Still Frames=25 SpotWidth=0.9 Intensity=40000 CellA=25 CellB=30 CellC=35",
        "RunMode=Grid GridSizeX=5 GridSizeY=5");
    check(bench,
          own->scalars[24].bragg_spots >= 10 &&
              beamline_element(own, "GridMap", 24) == own->scalars[24].bragg_spots,
          "nor any of %d bright ones, whose feet show that they are not hot",
          own->scalars[24].bragg_spots);
    beamline_close(own);
}

/* The first cell has more spots and stronger, but they lie on no lattice. */
static void test_lattice(pipeline_fixture *bench)
{
    static const char *const modes[] = {"Off", "KnownCell CellA=41 CellB=47 CellC=53"};
    beamline *junk = beamline_open(bench, SMALL "Mode=Blank ExtraSpots=350 ExtraCounts=3000", "");
    beamline *own = beamline_open(bench, SMALL "Mode=Still SpotWidth=0.5",
                                  "RunMode=Grid GridSizeX=2 GridSizeY=1");
    for (int is_indexed = 0; is_indexed < 2; is_indexed++) {
        analyser_set(&own->fixture, "IndexMode=%s RunArm=1", modes[is_indexed]);
        beamline_send(own, beamline_frame(junk, 0));
        beamline_send_as(own, 1, 1);
        analyser_set(&own->fixture, "RunStop=1");
        check(bench, fabs(beamline_number(own, "GridBestX") - is_indexed) < 0.1,
              "%s: the runner-up has a quality of %.2f",
              is_indexed ? "with indexing the lattice wins" : "spots on no lattice may win",
              beamline_element(own, "CrystalQuality", 1));
    }
    beamline_close(own);
    beamline_close(junk);
}

static void test_lattice_under_ice(pipeline_fixture *bench)
{
    beamline *own = beamline_run(
        bench,
        "Mode=Grid Seed=259345 Width=288 Height=453 DMin=2.76 SpotWidth=0.7 Intensity=28000 "
        "BFactor=32 CellA=44 CellB=60 CellC=80 Centring=F IceTexture=0.5 ExtraCounts=1300 "
        "GridSizeX=7 GridSizeY=2 Crystal1X=1.5 Crystal1Y=1 Crystal1Radius=1.6 Crystal2X=5 "
        "Crystal2Y=1 Crystal2Radius=2 Crystal2Strength=0.45 Crystal2BFactor=13 IceX=0.4 IceY=1 "
        "IceRadius=3 IceSpots=1200",
        "RunMode=Grid GridSizeX=7 GridSizeY=2 IndexMode=KnownCell CellA=44 CellB=60 CellC=80 "
        "Centring=F");
    check(bench,
          fabs(beamline_element(own, "CrystalCellX", 0) - 1.5) < 0.5 &&
              beamline_element(own, "CrystalQuality", 1) < 0.6,
          "ice that hinders indexing is not held against a crystal: the weaker has %.2f",
          beamline_element(own, "CrystalQuality", 1));
    beamline_close(own);
}

static void test_twenty_grains(pipeline_fixture *bench)
{
    beamline *own = beamline_run(
        bench,
        "Mode=Grid Seed=3 Width=400 Height=400 DMin=2.7 GridSizeX=3 GridSizeY=1 HotPixels=0 "
        "Crystal1Radius=0 Crystal2Radius=0 IceX=1 IceY=0.5 IceRadius=1.5 IceSpots=40 "
        "IceTexture=0.3 ExtraCounts=1200 DistanceError=-2 BeamXError=-1.5",
        "RunMode=Grid GridSizeX=3 GridSizeY=1");
    check(bench, own->scalars[1].spots >= 10 && beamline_says(own, "GridStatus", "NoCrystal"),
          "%d and %d grains of ice are no crystal, with the header out", own->scalars[0].spots,
          own->scalars[1].spots);
    beamline_close(own);
}

static jf_scalars icy_figures(const pipeline_fixture *bench, const char *more)
{
    char words[JF_TEXT_SIZE];
    snprintf(
        words, sizeof words,
        "Width=400 Height=400 DMin=1.5 Mode=Still Frames=1 Intensity=10000 BFactor=70 HotPixels=0 "
        "CellA=45 CellB=52 CellC=60 IceTexture=0.3 ExtraCounts=1000 %s",
        more);
    beamline *own = beamline_open(bench, words, "");
    beamline_send_as(own, 0, 0);
    jf_analyser_drain(own->fixture.analyser);
    const jf_scalars figures = own->scalars[0];
    beamline_close(own);
    return figures;
}

static void test_figures_among_ice(pipeline_fixture *bench)
{
    static const char *const icy[] = {"IceGrains=400", "IceGrains=400 DistanceError=2",
                                      "IceGrains=400 DistanceError=-4 BeamXError=3"};
    const jf_scalars dry = icy_figures(bench, "");
    for (size_t i = 0; i < JF_COUNT(icy); i++) {
        const jf_scalars own = icy_figures(bench, icy[i]);
        check(bench,
              own.spots > 2 * dry.spots && own.spots_off_ice < 1.1 * dry.spots &&
                  own.spots_off_ice > 0.5 * dry.spots &&
                  fabs(own.resolution / dry.resolution - 1) < 0.1,
              "%s: %d of %d spots are off ice and reach %.2f A; with none, %d reach %.2f A", icy[i],
              own.spots_off_ice, own.spots, own.resolution, dry.spots, dry.resolution);
    }
}

static void test_unreadable_frames(pipeline_fixture *bench)
{
    static const struct {
        const char *rows, *settings, *class;
    } outages[] = {{"OutageTop=0", "", "Unjudged"},
                   {"OutageTop=20", "ProfileEnable=Disable", "Unjudged"},
                   {"OutageTop=200", "", "Blank"}};
    for (size_t i = 0; i < JF_COUNT(outages); i++) {
        char words[2][JF_TEXT_SIZE];
        snprintf(words[0], JF_TEXT_SIZE, SMALL "Mode=Blank OutageFrames=1 %s", outages[i].rows);
        snprintf(words[1], JF_TEXT_SIZE, "VetoEnable=Enable %s", outages[i].settings);
        beamline *own = beamline_open(bench, words[0], words[1]);
        beamline_send_as(own, 0, 0);
        jf_analyser_drain(own->fixture.analyser);
        check(bench,
              beamline_says(own, "FrameClass", outages[i].class) &&
                  own->scalars[0].vetoed == !strcmp(outages[i].class, "Blank"),
              "%s %s: a frame with no spots is %s", outages[i].rows, outages[i].settings,
              outages[i].class);
        beamline_close(own);
    }
}

static int32_t *read_case(pipeline_fixture *bench, const char *name, uint32_t index,
                          jf_frame *frame)
{
    jf_frame_file *file = pipeline_open_case(bench, name);
    jf_error error;
    require(jf_frame_file_read(file, index, false, bench->pixels.data, frame, &error), &error);
    jf_frame_file_close(file);
    frame->data = frame->owner = memcpy(must_allocate(frame->bytes), frame->data, frame->bytes);
    return frame->owner;
}

/* Each count becomes the mean of five along its row, away from gaps and hot pixels. */
static void smear(int32_t *pixels, size_t count)
{
    enum { LENGTH = 5, MOST_COUNTS = 100000 };
    int32_t *clean = memcpy(must_allocate(count * sizeof *clean), pixels, count * sizeof *clean);
    jf_random random = round_random(0);
    for (size_t first = 0; first + LENGTH <= count; first++) {
        int32_t sum = 0, *own = clean + first;
        for (; own < clean + first + LENGTH && *own >= 0 && *own < MOST_COUNTS; own++)
            sum += *own;
        if (own == clean + first + LENGTH)
            pixels[first + LENGTH / 2] = (sum + (int32_t)jf_random_below(&random, LENGTH)) / LENGTH;
    }
    free(clean);
}

static void test_smeared_thaumatin(pipeline_fixture *bench)
{
    if (!have_data())
        return;
    beamline *own = beamline_open(bench, "", "RunMode=Grid GridSizeX=2 GridSizeY=1");
    analyser_set(&own->fixture, "HeaderFile=%s RunArm=1",
                 data_path("thaumatin_p6m_stills/frames.h5").text);
    for (uint32_t index = 0; index < 2; index++) {
        jf_frame frame = {0};
        int32_t *pixels = read_case(bench, "thaumatin_p6m_stills", index, &frame);
        if (index == 0)
            smear(pixels, (size_t)frame.width * frame.height);
        frame.id = (int32_t)index;
        beamline_send(own, frame);
    }
    analyser_set(&own->fixture, "RunStop=1");
    check(bench,
          own->scalars[0].bragg_spots > own->scalars[1].bragg_spots &&
              beamline_number(own, "GridBestX") > 0.75,
          "smeared thaumatin with %d spots loses to clean with %d", own->scalars[0].bragg_spots,
          own->scalars[1].bragg_spots);
    beamline_close(own);
}

MAIN(test_grid_quality)
{
    static pipeline_test *const tests[] = {test_cases,
                                           test_steady_spots,
                                           test_few_steady_spots,
                                           test_lattice,
                                           test_lattice_under_ice,
                                           test_twenty_grains,
                                           test_figures_among_ice,
                                           test_unreadable_frames,
                                           test_smeared_thaumatin};
    testPlan(on_backends((int)JF_COUNT(cases) + 12 + with_data(1)));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
