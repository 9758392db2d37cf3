/* Ice among a frame's spots, which are the simulator's own: no pixel is drawn. */
#include <stdio.h>
#include <stdlib.h>
#include <testMain.h>
#include <time.h>

#include "features/cluster/wire.h"
#include "features/runs/beam_finder.h"
#include "features/runs/run.h"
#include "features/runs/serial/histograms.h"
#include "features/runs/serial/rates.h"
#include "support/fixtures/pipeline_fixture.h"

enum { MOST_SPOTS = 8000 };
static const double least_counts = 30, scatter = 0.15; /* the second in pixels */

typedef enum ice_form { HEXAGONAL, CUBIC } ice_form;

typedef struct stream {
    const char *simulation;
    bool has_geometry;
    ice_form form;
    uint32_t from, frames; /* those before `from` are not counted */
    bool is_each_first;    /* of its stream, so that it has no help from the others */
    int most_of_crystal;   /* spots, evenly chosen; 0 for all */
    bool knows_beam;       /* though it has no geometry */
    bool has_background;   /* whose areas show the beam */
    jf_run *run;           /* that counts the frames; or NULL */
} stream;

typedef struct tally {
    int hits, true_hits, wrong, icy, unjudged, lost;
    double spots, true_spots, microseconds;
} tally;

static bool is_cubic(double d)
{
    return fabs(d - 3.669) < 0.03 || fabs(d - 2.249) < 0.01 || fabs(d - 1.917) < 0.005;
}

/* Returns the number of the crystal's. */
static int list_spots(const jf_simulator *simulator, uint32_t index, const stream *frames,
                      jf_spot *spots, int32_t *listed)
{
    jf_error error;
    jf_random random = round_random((int)index);
    size_t count;
    int of_crystal = 0;
    jf_true_spot *truth = jf_simulator_spots(simulator, index, &count, &error);
    require(truth, &error);
    for (const jf_true_spot *own = truth; own < truth + count && *listed < MOST_SPOTS; own++) {
        const bool is_ice = !own->h && !own->k && !own->l;
        if (own->counts < least_counts || (is_ice && frames->form == CUBIC && !is_cubic(own->d)))
            continue;
        if (!is_ice && frames->most_of_crystal &&
            jf_random_below(&random, (uint32_t)(truth + count - own)) >=
                (uint32_t)(frames->most_of_crystal - of_crystal))
            continue;
        jf_spot *spot = &spots[(*listed)++];
        *spot = (jf_spot){.intensity = 100, .pixels = 5, .peak = 40};
        spot->x = own->x + scatter * jf_random_normal(&random);
        spot->y = own->y + scatter * jf_random_normal(&random);
        of_crystal += !is_ice;
    }
    free(truth);
    return of_crystal;
}

/* Each area gives 64 pixels, in even steps. */
static void draw_areas(const jf_simulator *simulator, jf_window window, uint32_t index,
                       jf_moments *areas)
{
    enum { SIDE = 8, ACROSS = SIDE * JF_AREAS_A_SIDE };
    jf_random random = round_random((int)index);
    double means[JF_AREAS] = {0};
    for (uint32_t y = 0; y < ACROSS; y++)
        for (uint32_t x = 0; x < ACROSS; x++)
            means[y / SIDE * JF_AREAS_A_SIDE + x / SIDE] +=
                jf_simulator_background(simulator, (2 * x + 1) * window.width / (2 * ACROSS),
                                        (2 * y + 1) * window.height / (2 * ACROSS));
    for (int area = 0; area < JF_AREAS; area++)
        areas[area] = (jf_moments){SIDE * SIDE, .sum = (int64_t)jf_poisson(&random, means[area])};
}

static void find_beam(const jf_simulator *simulator, uint32_t index, jf_beam_finder *finder,
                      jf_result *result)
{
    static jf_moments areas[JF_AREAS];
    const jf_beam_plane plane = jf_plane_of(result);
    draw_areas(simulator, result->window, index, areas);
    result->areas = areas;
    result->background_centre = jf_find_beam(finder, &plane, result);
}

static jf_simulator *simulate(const char *simulation)
{
    char words[JF_TEXT_SIZE];
    jf_error error;
    snprintf(words, sizeof words,
             "Mode=Serial Width=500 Height=480 Gaps=Disable CellA=45 CellB=52 CellC=60 DMin=1.6 %s",
             simulation);
    jf_simulator *simulator = jf_simulator_create(words, &error);
    require(simulator, &error);
    return simulator;
}

static tally classify(stream frames)
{
    static jf_spot spots[MOST_SPOTS];
    const jf_bragg_settings rule = {.min_spots = 10};
    jf_simulator *simulator = simulate(frames.simulation);
    const jf_geometry *geometry = &jf_simulator_header(simulator)->model.geometry;
    jf_ice_finder finder = {0};
    jf_beam_finder beam = {0};
    tally sum = {0};
    for (uint32_t index = 0; index < frames.frames; index++) {
        jf_result result = {.place = {.collection = 1, .image_number = (int32_t)index},
                            .spots = spots,
                            .sought_spots = true,
                            .has_geometry = frames.has_geometry,
                            .window = {.width = geometry->width, .height = geometry->height}};
        if (frames.has_geometry || frames.knows_beam)
            result.geometry = *geometry;
        const int truth = list_spots(simulator, index, &frames, spots, &result.scalars.spots);
        if (frames.is_each_first)
            finder = (jf_ice_finder){0}, beam = (jf_beam_finder){0};
        if (frames.has_background)
            find_beam(simulator, index, &beam, &result);
        const double began = (double)clock();
        jf_classify(&rule, &finder, &result);
        const bool is_hit = result.scalars.frame_class == JF_CLASS_HIT;
        if (frames.run)
            jf_run_count(frames.run, &result, 0);
        if (index < frames.from)
            continue;
        sum.microseconds +=
            ((double)clock() - began) * 1e6 / CLOCKS_PER_SEC / (frames.frames - frames.from);
        sum.hits += is_hit, sum.wrong += is_hit != (truth >= rule.min_spots);
        sum.unjudged += result.scalars.frame_class == JF_CLASS_UNJUDGED;
        sum.lost += result.scalars.frame_class == JF_CLASS_BLANK && truth >= rule.min_spots;
        sum.icy += result.ice.rings != 0;
        sum.spots += result.scalars.bragg_spots, sum.true_spots += truth;
    }
    jf_simulator_destroy(simulator);
    testDiag("%.1f microseconds a frame", sum.microseconds);
    return sum;
}

static void test_poor_geometries(void)
{
    static const char *const errors[] = {"DistanceError=0",
                                         "DistanceError=2",
                                         "DistanceError=-10 BeamXError=6 BeamYError=-4",
                                         "WavelengthError=10 DistanceError=10 Wavelength=1.3",
                                         "WavelengthError=-10 BeamYError=8 TiltX=20",
                                         "BeamX=170 BeamY=300 Wavelength=0.8 Seed=2"};
    for (size_t i = 0; i < JF_COUNT(errors); i++) {
        char words[JF_TEXT_SIZE / 2];
        const bool has_geometry = i + 1 < JF_COUNT(errors);
        snprintf(words, sizeof words, "IceGrains=500 IceTexture=0.7 %s", errors[i]);
        const tally sum = classify((stream){words, has_geometry, .from = 8, .frames = 40});
        testOk(sum.wrong == 0 && sum.hits > 0 && sum.spots > 0.6 * sum.true_spots &&
                   sum.spots < sum.true_spots,
               "%s, %s geometry: %d frames are classed wrongly, and %.0f of %.0f spots count",
               errors[i], has_geometry ? "with a" : "with no", sum.wrong, sum.spots,
               sum.true_spots);
    }
}

static void test_rings_without_ice(void)
{
    for (int has_geometry = 0; has_geometry < 2; has_geometry++) {
        const tally sum = classify((stream){"HitFraction=1", has_geometry, .frames = 200});
        testOk(sum.spots > 0.995 * sum.true_spots && sum.icy <= 4,
               "%s geometry and no ice, %.0f of %.0f spots count, and %d of 200 frames seem icy",
               has_geometry ? "with a" : "with no", sum.spots, sum.true_spots, sum.icy);
    }
    const char *icy = "IceGrains=900 IceTexture=0.5 DistanceError=4";
    const tally hexagonal = classify((stream){icy, true, HEXAGONAL, .from = 3, .frames = 40});
    const tally cubic = classify((stream){icy, true, CUBIC, .from = 3, .frames = 40});
    testOk(cubic.wrong == 0 && cubic.spots > 1.05 * hexagonal.spots &&
               cubic.spots > 0.8 * cubic.true_spots,
           "cubic ice is no hit, and leaves %.0f of %.0f spots where hexagonal leaves %.0f",
           cubic.spots, cubic.true_spots, hexagonal.spots);
}

static void test_few_grains(void)
{
    const tally sum =
        classify((stream){"HitFraction=0 IceGrains=16 IceTexture=0.3 DistanceError=-6 BeamXError=5",
                          true, .from = 40, .frames = 100});
    testOk(sum.hits == 0 && sum.icy > 50,
           "once 16 grains a frame have shown their rings, %d of 60 frames are hits", sum.hits);
}

#define POOR "DistanceError=-3 BeamXError=3 BeamYError=-2 "

static void test_first_frames(void)
{
    static const struct {
        const char *ice;
        bool has_geometry;
        ice_form form;
    } cases[] = {{"IceGrains=24 " POOR, true, HEXAGONAL},
                 {"IceGrains=30 DistanceError=9 BeamXError=-14", true, HEXAGONAL},
                 {"IceGrains=300 DistanceError=4", true, CUBIC},
                 {"IceGrains=50 BeamX=220 BeamY=270", false, HEXAGONAL},
                 {"IceGrains=90 DMin=3.2", false, HEXAGONAL},
                 {"IceGrains=300", false, CUBIC}};
    for (size_t i = 0; i < JF_COUNT(cases); i++) {
        char words[JF_TEXT_SIZE / 2];
        snprintf(words, sizeof words, "HitFraction=0 IceTexture=0.3 %s", cases[i].ice);
        const tally sum = classify((stream){words, cases[i].has_geometry, cases[i].form,
                                            .frames = 50, .is_each_first = true});
        testOk(sum.hits <= 1, "%s, %s geometry: %d of 50 first frames are hits, and %d unjudged",
               cases[i].ice, cases[i].has_geometry ? "with a" : "with no", sum.hits, sum.unjudged);
    }
}

static void test_weak_crystals(void)
{
    for (int has_geometry = 0; has_geometry < 2; has_geometry++) {
        const tally sum = classify((stream){"HitFraction=1 " POOR, has_geometry, .frames = 200,
                                            .is_each_first = true, .most_of_crystal = 12});
        testOk(sum.hits > 150 && sum.wrong == sum.unjudged && sum.unjudged <= 2 && sum.icy == 0,
               "%s geometry, 200 crystals of up to 12 spots are no ice, and %d are in doubt",
               has_geometry ? "with a" : "with no", sum.wrong);
    }
}

static void test_weak_crystals_among_ice(void)
{
    for (int has_geometry = 0; has_geometry < 2; has_geometry++) {
        const tally sum = classify((stream){"HitFraction=1 IceGrains=400 " POOR, has_geometry,
                                            .frames = 100, .most_of_crystal = 12});
        testOk(sum.lost == 0 && sum.unjudged > 10 && sum.icy > 90,
               "%s geometry, %d of 100 crystals of up to 12 spots among ice are blanks, and %d are "
               "in doubt",
               has_geometry ? "with a" : "with no", sum.lost, sum.unjudged);
    }
    const tally ice = classify((stream){"HitFraction=0 IceGrains=400 " POOR, true, .frames = 50});
    testOk(ice.hits + ice.unjudged == 0, "the ice alone is blank");
}

/* The reflections of a cubic cell of 7.5 Å, at 1 Å and 800 pixels from the middle of the frame. */
static jf_spot draw_cubic_spot(jf_random *random)
{
    static const int squares[] = {2, 3, 5, 5, 6, 6, 8, 9, 9, 10, 11, 13, 14, 14};
    const double inverse_d = sqrt(squares[jf_random_below(random, JF_COUNT(squares))]) / 7.5;
    const double radius = 800 * tan(2 * asin(inverse_d / 2)) + scatter * jf_random_normal(random);
    const double azimuth = jf_random_below(random, 360) * JF_DEGREE;
    return (jf_spot){500 + radius * cos(azimuth), 500 + radius * sin(azimuth), .intensity = 100,
                     .pixels = 5, .peak = 40};
}

static void test_small_cubic_cell(void)
{
    jf_random random = round_random(0);
    jf_ice_finder finder = {0};
    jf_spot spots[11];
    int icy = 0, blank = 0;
    for (int frame = 0; frame < 200; frame++) {
        jf_result result = {.spots = spots,
                            .scalars.spots = JF_COUNT(spots),
                            .sought_spots = true,
                            .window = {.width = 1000, .height = 1000}};
        for (size_t i = 0; i < JF_COUNT(spots); i++)
            spots[i] = draw_cubic_spot(&random);
        jf_classify(&(jf_bragg_settings){.min_spots = 10}, &finder, &result);
        icy += result.ice.rings != 0, blank += result.scalars.frame_class == JF_CLASS_BLANK;
    }
    testOk(icy > 0 && blank == 0,
           "%d of 200 weak crystals with a small cubic cell seem icy, and %d are blanks", icy,
           blank);
}

static void test_beam_alone(void)
{
    const tally sum = classify(
        (stream){"HitFraction=1 IceGrains=120 IceTexture=0.3 BeamX=170 BeamY=300", false,
                 .frames = 30, .is_each_first = true, .most_of_crystal = 400, .knows_beam = true});
    testOk(sum.icy >= 27,
           "with only the beam known, a crystal's ice is found on %d of 30 first frames", sum.icy);
}

static void test_beam_from_the_frame(void)
{
    static const struct {
        const char *words;
        bool has_geometry;
        int most_of_crystal, least_icy;
    } cases[] = {{"HitFraction=1 IceGrains=120", false, 400, 25},
                 {"HitFraction=1 IceGrains=120 BeamStop=20 Background=0.5", false, 400, 25},
                 {"HitFraction=1 IceGrains=200 SolventRing=0", false, 400, 25},
                 {"HitFraction=0 IceGrains=30", false, 0, 25},
                 {"HitFraction=0 IceGrains=30 BeamXError=50 DistanceError=5", true, 0, 28}};
    for (size_t i = 0; i < JF_COUNT(cases); i++) {
        char words[JF_TEXT_SIZE / 2];
        snprintf(words, sizeof words, "IceTexture=0.3 BeamX=170 BeamY=300 %s", cases[i].words);
        const tally sum =
            classify((stream){words, cases[i].has_geometry, .frames = 30, .is_each_first = true,
                              .most_of_crystal = cases[i].most_of_crystal, .has_background = true});
        testOk(sum.icy >= cases[i].least_icy, "%s, %s: the ice is found on %d of 30 first frames",
               cases[i].words, cases[i].has_geometry ? "with a geometry" : "with no beam", sum.icy);
    }
    const tally weak =
        classify((stream){"HitFraction=1 BeamX=170 BeamY=300", .frames = 100, .is_each_first = true,
                          .most_of_crystal = 12, .has_background = true});
    testOk(weak.hits > 75 && weak.wrong <= 1 && weak.icy == 0,
           "about the background's centre, %d of 100 crystals of up to 12 spots are in doubt",
           weak.wrong);
}

static void test_gathered_plane(void)
{
    const jf_typed_geometry typed = {300, 200, .distance = 100, .pixel_x = 0.1, .wavelength = 1};
    const jf_result workers = {.has_geometry = true,
                               .doubts_geometry = true,
                               .geometry = jf_geometry_from_typed(&typed),
                               .background_centre = {30, -40},
                               .window = {.width = 500, .height = 480}};
    jf_error error;
    jf_result gathered;
    jf_remote_result *remote = jf_remote_result_pack(&workers, false, &error);
    require(remote, &error);
    jf_remote_result_unpack(remote, &gathered);
    const jf_beam_plane plane = jf_plane_of(&gathered);
    testOk(
        plane.distance == 0 && plane.background_centre.v == -40,
        "a gatherer knows that a worker's geometry is contradicted, and its background's centre");
    jf_remote_results_free(remote);
}

static void test_minority(void)
{
    const tally sum =
        classify((stream){"HitFraction=1 IceGrains=90 IceTexture=0.3 " POOR, true, .frames = 30,
                          .is_each_first = true, .most_of_crystal = 400});
    testOk(sum.icy >= 27 && sum.spots < sum.true_spots,
           "ice that is a seventh of the spots is found on %d of 30 first frames", sum.icy);
}

static bool join(const void *size, jf_run_plan *plan, void **work, jf_error *error)
{
    (void)plan;
    return (*work = jf_allocate(1, *(const size_t *)size, error)) != NULL;
}

static void begin_rates(void *work, double width)
{
    ((jf_rates *)work)->window = 18;
    jf_rates_begin(work, width);
}

static void test_hits_taken_back(void)
{
    static const size_t sizes[] = {sizeof(jf_rates), sizeof(jf_histograms)};
    static const jf_consumer_calls calls[] = {{join, begin_rates, .add = jf_rates_add},
                                              {join, .add = jf_histograms_add}};
    jf_consumer consumers[3] = {{&calls[0], &sizes[0], .take_back = jf_rates_take_back},
                                {&calls[1], &sizes[1], .take_back = jf_histograms_take_back}};
    jf_error error;
    jf_run *run = jf_run_create(&(jf_run_plan){.rule.min_spots = 10, .shape.first_id = -1},
                                consumers, &error);
    require(run, &error);
    jf_run_start(run);
    const tally sum = classify((stream){"HitFraction=0 IceGrains=16 IceTexture=0.3 BeamX=200",
                                        false, .frames = 20, .run = run});
    const jf_rates *rates = consumers[0].work;
    jf_run_state state;
    double first_point;
    jf_run_read_state(run, &state);
    jf_trend_read(&rates->trend, 1, &first_point, 1);
    testOk(sum.hits > 0 && state.hits == 0 && state.blank == 20,
           "%d frames passed for hits before the rings were known, and the run keeps %g", sum.hits,
           state.hits);
    testOk(rates->totals[JF_SORT_ALL].hits == 0 && rates->rolling[JF_SORT_ALL].hits == 0 &&
               rates->rolling[JF_SORT_ALL].frames == 18 && first_point == 0 &&
               ((const jf_histograms *)consumers[1].work)->powder.highest == 0,
           "nor do its rates or its powder pattern");
    jf_run_destroy(run);
}

/* An arc's centroid lies well inside its ring. */
static void test_pieces_of_strong_rings(void)
{
    static const float arcs[] = {4.3F,  4.1F,  3.55F, 3.3F, 2.8F, 2.55F,
                                 2.35F, 2.16F, 2.0F,  4.2F, 3.2F, 2.6F};
    static jf_ice_finder finder;
    jf_spot spots[JF_COUNT(arcs)];
    int32_t classes[3];
    for (int scene = 0; scene < 3; scene++) { /* the arcs with ice; with none; a crystal with ice */
        jf_result result = {
            .spots = spots,
            .sought_spots = true,
            .has_geometry = true,
            .window = {0, 0, 1000, 1000},
            .scalars = {.spots = JF_COUNT(arcs), .ice_score = scene == 1 ? 1 : 1.8}};
        result.geometry = jf_geometry_from_typed(&(jf_typed_geometry){
            .beam_x = 500, .beam_y = 500, .distance = 60, .pixel_x = 0.075, .wavelength = 1});
        for (size_t i = 0; i < JF_COUNT(arcs); i++) {
            const float d = scene == 2 && i % 2 ? 5 + (float)i : arcs[i];
            const double radius = 800 * tan(2 * asin(0.5 / d)), turn = 2.4 * (double)i;
            spots[i] = (jf_spot){
                500 + radius * cos(turn), 500 + radius * sin(turn), 900, 9, .peak = 200, .d = d};
        }
        jf_classify(&(jf_bragg_settings){.min_spots = 10}, &finder, &result);
        classes[scene] = result.scalars.frame_class;
    }
    testOk(classes[0] == JF_CLASS_UNJUDGED && classes[1] == JF_CLASS_HIT &&
               classes[2] == JF_CLASS_HIT,
           "spots that all lie beside strong rings are no sure hit");
}

MAIN(test_ice)
{
    testPlan(33 + 1);
    test_poor_geometries();
    test_rings_without_ice();
    test_few_grains();
    test_first_frames();
    test_weak_crystals();
    test_weak_crystals_among_ice();
    test_small_cubic_cell();
    test_beam_alone();
    test_beam_from_the_frame();
    test_gathered_plane();
    test_minority();
    test_hits_taken_back();
    test_pieces_of_strong_rings();
    return testDone();
}
