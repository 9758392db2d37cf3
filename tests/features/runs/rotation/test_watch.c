/* The rotation watch on long sweeps. Their spots come from the simulator's truth, with noise and a
 * threshold, since drawing so many frames would take minutes. */
#include <epicsUnitTest.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "features/runs/rotation/lattice_watch.h"
#include "features/runs/rotation/watch.h"
#include "model/ice.h"
#include "sim/simulator.h"
#include "support/contents.h"
#include "support/scenes.h"

enum { MOST_SPOTS = 4096, SIDE = 1000, BACKGROUND = 2, PIXELS = 9, LEAST_COUNTS = 30, INNER_D = 8 };

static const jf_watch_limits limits = {
    .wedge = 5, .decay = 10, .slip = 1, .drift = 10, .half_turn = 50, .overload = 1};

/* What befalls a sweep besides the simulator's settings. */
typedef struct mishaps {
    double inner_gain;               /* the logarithm of the innermost spots' gain by the end */
    uint32_t first_lost, lost;       /* frames in a row */
    uint32_t first_skipped, skipped; /* likewise, but the run goes on without a gap in its places */
    double wander;                   /* pixels: the radius on which the pattern goes round */
    bool is_sideways;                /* the axis runs down the detector, which nothing says */
    double shadow;                   /* the share of the detector's width that it covers */
    double shadow_growth;            /* the share that it gains by the end */
    bool has_two_shadows;            /* the second is the first's mirror image */
    bool shows_background;           /* in which shadows leave 30% */
    double axis_error;               /* degrees by which the axis is said to lean along the beam */
    double axis_twist;               /* and to be turned about it */
    jf_lattice_watch *lattices;      /* to follow it as well; or NULL */
} mishaps;

static jf_lattice_watch *lattice_watch;
static const mishaps none = {0};

static double noise(jf_random *random, double sigma)
{
    return sigma * sqrt(3) * random_real(random, -1, 1);
}

/* False if it goes unfound. */
static bool find_spot(const jf_geometry *geometry, const jf_true_spot *truth, jf_random *random,
                      jf_spot *spot)
{
    const double counts = truth->counts + noise(random, sqrt(truth->counts + BACKGROUND * PIXELS));
    if (counts < LEAST_COUNTS)
        return false;
    const double x = truth->x + noise(random, 2 / sqrt(counts));
    const double y = truth->y + noise(random, 2 / sqrt(counts));
    const double inverse_d2 = jf_inverse_d_squared(geometry, x, y);
    *spot = (jf_spot){x,
                      y,
                      (int64_t)counts + BACKGROUND * PIXELS,
                      PIXELS,
                      .peak_x = (uint16_t)truth->x,
                      .peak_y = (uint16_t)truth->y,
                      .peak = (int32_t)(counts / 5) + BACKGROUND,
                      .d = (float)(1 / sqrt(inverse_d2)),
                      .flags = jf_is_on_ice(inverse_d2, 0.002) ? JF_SPOT_ON_ICE : 0};
    return true;
}

/* `progress` is the share of the sweep that is done. */
static void befall(const mishaps *own, const jf_model *model, uint32_t index, double progress,
                   jf_true_spot *spot)
{
    const double angle = index * model->scan.step * JF_DEGREE;
    const double x = spot->x + own->wander * cos(angle), y = spot->y + own->wander * sin(angle);
    spot->x = own->is_sideways ? y : x;
    spot->y = own->is_sideways ? x : y;
    if (jf_inverse_d_squared(&model->geometry, spot->x, spot->y) < 1 / jf_square(INNER_D))
        spot->counts *= exp(own->inner_gain * progress);
    const double shadow = own->shadow + own->shadow_growth * progress;
    const double from_edge = own->has_two_shadows ? fmin(spot->x, SIDE - spot->x) : spot->x;
    if (shadow > 0 && from_edge < shadow * SIDE)
        spot->counts = 0;
}

static const jf_moments *sample_background(const mishaps *own, double progress, jf_random random)
{
    enum { SAMPLED = 64 };
    static jf_moments areas[JF_AREAS];
    const double depth = (own->shadow + own->shadow_growth * progress) * JF_AREAS_A_SIDE;
    for (int area = 0; area < JF_AREAS; area++) {
        const int column = area % JF_AREAS_A_SIDE;
        const int from_edge =
            own->has_two_shadows ? JF_MIN(column, JF_AREAS_A_SIDE - 1 - column) : column;
        const double lit = 1 - 0.7 * fmin(fmax(depth - from_edge, 0), 1);
        areas[area] =
            (jf_moments){SAMPLED, .sum = (int64_t)jf_poisson(&random, SAMPLED * BACKGROUND * lit)};
    }
    return areas;
}

static void add_frame(jf_watch *watch, jf_ice_finder *finder, const jf_simulator *simulator,
                      uint32_t index, int64_t place, const mishaps *own, jf_random *random)
{
    static jf_spot spots[MOST_SPOTS];
    static jf_result result;
    const jf_model *model = &jf_simulator_header(simulator)->model;
    const double progress = (double)index / jf_simulator_series(simulator).frames;
    size_t count;
    jf_error error;
    jf_true_spot *truth = jf_simulator_spots(simulator, index, &count, &error);
    require(truth, &error);
    const double lean = own->axis_error * JF_DEGREE;
    static jf_experiment experiment;
    experiment.model.axis =
        jf_rotate(jf_vec(cos(lean), 0, sin(lean)), jf_vec(0, 0, 1), own->axis_twist * JF_DEGREE);
    result = (jf_result){.experiment = &experiment,
                         .place = {.angle = index * model->scan.step, .width = model->scan.step},
                         .scalars.background = BACKGROUND,
                         .spots = spots,
                         .has_geometry = true,
                         .geometry = model->geometry,
                         .window = {0, 0, SIDE, SIDE},
                         .sought_spots = true};
    for (size_t i = 0; i < count && result.scalars.spots < MOST_SPOTS; i++) {
        befall(own, model, index, progress, &truth[i]);
        result.scalars.spots +=
            find_spot(&model->geometry, &truth[i], random, &spots[result.scalars.spots]);
    }
    if (own->shows_background)
        result.areas = sample_background(own, progress, jf_random_branch(*random, index));
    jf_classify(&watch->rule, finder, &result);
    jf_watch_add(watch, place, &result);
    if (own->lattices)
        jf_lattice_watch_add(own->lattices, place, &watch->sample, &result);
    free(truth);
}

static void begin_lattices(jf_lattice_watch *lattices)
{
    static jf_config config;
    default_config(&config);
    jf_lattice_watch_begin(lattices, &config, &limits);
}

static void end_lattices(jf_lattice_watch *lattices, jf_alarms *alarms)
{
    jf_error error;
    jf_lattice_watch_end(lattices);
    jf_lattice_watch_wait(lattices);
    require(jf_lattice_watch_read(lattices, alarms, &error), &error);
}

/* One frame in 20 is lost. */
static jf_watch_state watch_sweep(const char *simulation, mishaps own, jf_random random)
{
    char words[2 * JF_TEXT_SIZE];
    jf_error error;
    snprintf(words, sizeof words, "Width=%d Height=%d Gaps=Disable CellA=41 CellB=47 CellC=53 %s",
             SIDE, SIDE, simulation);
    jf_simulator *simulator = jf_simulator_create(words, &error);
    require(simulator, &error);
    jf_watch *watch = must_allocate(sizeof *watch);
    jf_ice_finder *finder = memset(must_allocate(sizeof *finder), 0, sizeof *finder);
    jf_watch_begin(watch, &limits, &(jf_bragg_settings){.min_spots = 10},
                   jf_simulator_model(simulator)->scan.step);
    if (own.lattices)
        begin_lattices(own.lattices);
    const uint32_t frames = jf_simulator_series(simulator).frames;
    for (uint32_t index = 0, place = 0; index < frames; index++, place++) {
        index += index == own.first_skipped ? own.skipped : 0;
        if (!one_in(&random, 20) && index - own.first_lost >= own.lost)
            add_frame(watch, finder, simulator, index, place, &own, &random);
    }
    jf_watch_end(watch);
    if (own.lattices)
        end_lattices(own.lattices, &watch->alarms);
    jf_watch_state state;
    jf_alarms_read(&watch->alarms, &state);
    free(watch);
    free(finder);
    jf_simulator_destroy(simulator);
    return state;
}

static void describe_shape(char *words, int kind, int frames, jf_random *random)
{
    if (kind == 0)
        snprintf(words, JF_TEXT_SIZE, "PlateRatio=%d PlateAngle=%d", random_whole(random, 3, 20),
                 random_whole(random, 0, 180));
    else if (kind == 1)
        snprintf(words, JF_TEXT_SIZE, "Anisotropy=%d", random_whole(random, 20, 60));
    else
        snprintf(words, JF_TEXT_SIZE, "ThinStart=%d ThinFrames=%d ThinShare=%.2f",
                 random_whole(random, 0, frames * 2 / 3),
                 random_whole(random, frames / 12, frames / 2), random_real(random, 0.28, 0.5));
}

static void test_healthy_sweep(int round)
{
    jf_random random = round_random(round);
    char shape[JF_TEXT_SIZE], words[2 * JF_TEXT_SIZE];
    const double step = round == 0 ? 0.05 : random_scale(&random, 0.2, 1);
    const int frames = (int)(random_real(&random, 360, round == 0 ? 361 : 720) / step);
    const double error = one_in(&random, 2) ? random_real(&random, -2, 2) : 0;
    const int grains = one_in(&random, 3) ? random_whole(&random, 5, 100) : 0;
    const double d_min = random_real(&random, 2.3, 3.2);
    const double intensity = random_scale(&random, 100, 3000);
    describe_shape(shape, round % 3, frames, &random);
    snprintf(words, sizeof words,
             "Seed=%d ScanStep=%.3f Frames=%d DMin=%.1f Intensity=%.0f IceGrains=%d IceTexture=0.5 "
             "DistanceError=%.1f BeamXError=%.1f %.100s",
             round + 1, step, frames, d_min, intensity, grains, error, 2 * error, shape);
    const jf_watch_state state = watch_sweep(words, (mishaps){.lattices = lattice_watch}, random);
    testOk(!state.is_blank && !state.decays && !state.drifts && !state.movement, "%s: %s", words,
           state.message);
}

static void test_decay_at_low_resolution(int round)
{
    jf_random random = round_random(round);
    char words[JF_TEXT_SIZE];
    const double step = random_scale(&random, 0.2, 1), rise = random_real(&random, 24, 48);
    const double d_min = random_real(&random, 2.5, 3.2);
    snprintf(words, sizeof words,
             "CellA=58 CellB=58 CellC=75 Seed=%d ScanStep=%.3f Frames=%.0f DMin=%.1f BFactor=50 "
             "DecayRate=%.3f Anisotropy=%d",
             round + 1, step, 180 / step, d_min, rise / 180, round % 2 * 20);
    const jf_watch_state state = watch_sweep(words, none, random);
    testOk(state.decays && !state.drifts && fabs(state.b_rise - rise) < 8 + round % 2 * 10,
           "%s: %s; a rise of %.1f is measured as %.1f", words, state.message, rise, state.b_rise);
}

/* A long molecule's innermost spots are several times stronger in some directions. */
static void test_shape_is_no_decay(void)
{
    const jf_watch_state state =
        watch_sweep("CellA=120 CellB=125 CellC=130 DMin=6 ScanStep=1 Frames=60",
                    (mishaps){.inner_gain = log(4)}, round_random(0));
    testOk(!state.decays && state.b_rise == 0, "a sweep to 6 A has no B: %s", state.message);
}

static int frame_of_alarm(const jf_watch_state *state)
{
    const char *words = strstr(state->message, "by frame ");
    return words ? (int)strtol(words + strlen("by frame "), NULL, 10) : -1;
}

/* To 3.2 Å, hardly a spot beyond 4.45 Å is well clear of the rings. */
static void test_decay_between_ice_rings(int round)
{
    char words[JF_TEXT_SIZE];
    snprintf(words, sizeof words,
             "Seed=%d CellA=58 CellB=58 CellC=75 ScanStep=1 Frames=180 DMin=3.2 Intensity=300 "
             "DecayRate=0.22 IceGrains=60 IceTexture=0.5 DistanceError=%d",
             round + 1, 2 - round % 5);
    const jf_watch_state state = watch_sweep(words, none, round_random(round));
    testOk(state.decays && !state.drifts && !state.movement, "%s: %s", words, state.message);
}

/* A shadow that moves in takes the outer spots first, as decay does, but on one side only. */
static void test_moving_shadow(int round)
{
    static const struct {
        double rise;
        mishaps mishaps;
    } cases[] = {{0, {.shadow_growth = 0.4}},
                 {30, {.shadow_growth = 0.4}},
                 {30, {.shadow = 0.4, .shadow_growth = -0.4}}};
    for (size_t i = 0; i < JF_COUNT(cases); i++) {
        char words[JF_TEXT_SIZE];
        const double rise = cases[i].rise;
        snprintf(words, sizeof words,
                 "CellA=70 CellB=80 CellC=90 ScanStep=1 Frames=90 DMin=3 Seed=%d DecayRate=%.3f",
                 round + 1, rise / 90);
        const jf_watch_state state = watch_sweep(words, cases[i].mishaps, round_random(round));
        testOk(state.decays == (rise > 0) && fabs(state.b_rise - rise) < 12,
               "a shadow moves %s, and a rise of %.0f is measured as %.1f: %s",
               cases[i].mishaps.shadow_growth > 0 ? "in" : "out", rise, state.b_rise,
               state.message);
    }
}

/* One that moves slowly takes too few spots from any one wedge and sector to show there. */
static void test_slow_shadows_leave_b_alone(void)
{
    enum { SWEEPS = 3 };
    static const mishaps shadows[] = {
        {.shadow_growth = 0.12}, {.shadow_growth = 0.25}, {.shadow = 0.25, .shadow_growth = -0.25}};
    double added[JF_COUNT(shadows)] = {0};
    for (int round = 0; round < SWEEPS; round++) {
        char words[JF_TEXT_SIZE];
        snprintf(words, sizeof words,
                 "CellA=58 CellB=66 CellC=75 ScanStep=1 Frames=90 DMin=3 Seed=%d", round + 1);
        const double unshaded = watch_sweep(words, none, round_random(round)).b_rise;
        for (size_t i = 0; i < JF_COUNT(shadows); i++)
            added[i] +=
                (watch_sweep(words, shadows[i], round_random(round)).b_rise - unshaded) / SWEEPS;
    }
    for (size_t i = 0; i < JF_COUNT(shadows); i++)
        testOk(fabs(added[i]) < 4, "a shadow that gains %.0f%% of the width adds %.1f A^2 to B",
               100 * shadows[i].shadow_growth, added[i]);
}

/* With no side left to go by, only their edges tell them from decay. */
static void test_two_shadows(int round)
{
    char words[JF_TEXT_SIZE];
    snprintf(words, sizeof words,
             "CellA=70 CellB=80 CellC=90 ScanStep=1 Frames=90 DMin=2.5 Seed=%d", round + 1);
    const jf_watch_state state = watch_sweep(
        words, (mishaps){.shadow_growth = 0.25, .has_two_shadows = true}, round_random(round));
    testOk(!state.decays, "shadows move in from both sides: %s", state.message);
}

/* These are too thin for an edge to show in the spots. */
static void test_thin_shadows_are_allowed_for(void)
{
    enum { SWEEPS = 6 };
    int alarms[2] = {0};
    for (int round = 0; round < SWEEPS; round++)
        for (int is_damaged = 0; is_damaged < 2; is_damaged++) {
            char words[JF_TEXT_SIZE];
            snprintf(
                words, sizeof words,
                "CellA=90 CellB=100 CellC=110 ScanStep=1 Frames=90 DMin=3 Seed=%d DecayRate=%.3f",
                round + 1, (is_damaged ? 30 : 6) / 90.0);
            const mishaps thin = {
                .shadow_growth = 0.08, .has_two_shadows = true, .shows_background = true};
            alarms[is_damaged] += watch_sweep(words, thin, round_random(round)).decays;
        }
    testOk(alarms[0] == 0 && alarms[1] == SWEEPS,
           "under thin shadows, %d rises of 6 A^2 are decay, and %d of 30 A^2", alarms[0],
           alarms[1]);
}

static void test_thin_shadows_leave_b_alone(void)
{
    enum { SWEEPS = 4 };
    const mishaps thin = {.shadow_growth = 0.06, .has_two_shadows = true, .shows_background = true};
    double added = 0;
    for (int round = 0; round < SWEEPS; round++) {
        char words[JF_TEXT_SIZE];
        snprintf(words, sizeof words,
                 "CellA=90 CellB=100 CellC=110 ScanStep=1 Frames=90 DMin=3 Seed=%d", round + 1);
        added += watch_sweep(words, thin, round_random(round)).b_rise / SWEEPS -
                 watch_sweep(words, none, round_random(round)).b_rise / SWEEPS;
    }
    testOk(fabs(added) < 2.5, "thin shadows on both sides add %.1f A^2 to B", added);
}

/* Reflections to 2.5 Å, of which a share is hidden beyond 3 Å on all sides. */
static void add_shaded_wedge(jf_relative_b *shells, double hidden, jf_random *random)
{
    shells->frames += 5;
    for (int i = 0; i < 3000; i++) {
        const double reach = random_real(random, 0.01, 0.16), turn = random_real(random, 0, 360);
        const double counts = 20 - 500 * log(jf_random_uniform(random));
        const jf_sighting sighting = {JF_TRAIL_BEGINS,
                                      .log_reach = (float)log(reach),
                                      .inverse_d2 = (float)reach,
                                      .along = (float)(sqrt(reach) * cos(turn * JF_DEGREE)),
                                      .across = (float)(sqrt(reach) * sin(turn * JF_DEGREE)),
                                      .log_strength = (float)log(counts)};
        if (jf_random_uniform(random) >= hidden || reach < 1 / 9.0)
            jf_relative_b_add(shells, &sighting);
    }
}

static void test_edge_takes_back_a_rise(void)
{
    static const double hidden[] = {0, 0, 0, 0, 0, 0, 0, 0, 0.3, 0.6, 1, 1, 1};
    jf_decay *decay = memset(must_allocate(sizeof *decay), 0, sizeof *decay);
    jf_random random = round_random(0);
    for (size_t i = 0; i < JF_COUNT(hidden); i++) {
        add_shaded_wedge(&decay->shells, hidden[i], &random);
        jf_decay_end_wedge(decay, 5 * (double)i, true);
    }
    const jf_level_estimate rise = decay->course.rise;
    testOk(fabs(rise.value) < 2 * rise.sigma,
           "once a shadow's edge has shown, the rise before it is %.1f +- %.1f A^2", rise.value,
           rise.sigma);
    free(decay);
}

/* A wrong axis turns the lattice steadily, but the third solution falls back on the first. */
static void test_one_loose_lattice_bears_no_axis_out(void)
{
    static jf_orientation orientation;
    const jf_view view = {.geometry.beam = {0, 0, 1}, .axis = {1, 0, 0}};
    const jf_vec3 axes[] = {{41, 0, 0}, {0, 47, 0}, {0, 0, 53}};
    double most = 0;
    for (int degrees = 0; degrees < 30; degrees++) {
        const double turn = degrees == 2 ? 0 : 0.4 * degrees * JF_DEGREE;
        jf_result result = {
            .scalars = {.angle = degrees,
                        .index = {.indexed = 1, .lattices = 1, .version = degrees + 1}}};
        jf_crystal crystal = {.centring = 'P'};
        for (int i = 0; i < 3; i++) {
            const jf_vec3 axis = jf_rotate(axes[i], jf_vec(0, 1, 0), turn);
            memcpy(crystal.axes[i], &axis, sizeof axis);
        }
        result.crystals[0] = crystal;
        most = fmax(most, jf_orientation_follow(&orientation, &view, &result));
    }
    testOk(most == 0, "after one lattice that bears a wrong axis out, the slip is %.1f degrees",
           most);
}

static void test_unsure_decay_is_named(void)
{
    jf_decay *decay = memset(must_allocate(sizeof *decay), 0, sizeof *decay);
    jf_alarms alarms = {limits, .has_geometry = true, .verdict = JF_DIFFRACTS};
    jf_watch_state state;
    decay->course.rise = decay->course_before.rise = (jf_level_estimate){20, 8};
    jf_judge_decay(&alarms, 89, decay);
    jf_alarms_read(&alarms, &state);
    testOk(!state.decays && strstr(state.message, "No alarm. The B factor may have risen by 20"),
           "a rise of 2.5 times its error: %s", state.message);
    free(decay);
}

/* Each passes the limit, of 22%, on frame 73 and has 16% left on frame 76. */
static void test_fading_in_time(int intensity)
{
    enum { SWEEPS = 6 };
    int alarms = 0, earliest = INT32_MAX;
    double mean = 0;
    for (int round = 0; round < SWEEPS; round++) {
        char words[JF_TEXT_SIZE];
        snprintf(words, sizeof words,
                 "Seed=%d CellA=58 CellB=58 CellC=75 ScanStep=1 Frames=90 DMin=3 Intensity=%d "
                 "DriftStart=30 DriftFrames=60 DriftShare=0.04",
                 round + 1, intensity);
        const jf_watch_state state = watch_sweep(words, none, round_random(round));
        alarms += state.drifts && !state.decays && !state.movement;
        earliest = JF_MIN(earliest, frame_of_alarm(&state));
        mean += (double)frame_of_alarm(&state) / SWEEPS;
    }
    testOk(
        alarms == SWEEPS && earliest >= 70 && mean < 75.6,
        "%d crystals of Intensity=%d are leaving by frame %.1f on average, and %d at the soonest",
        alarms, intensity, mean, earliest);
}

/* With so sharp a rocking curve, few spots go on from frame to frame. */
#define SHARP                                                                                      \
    "ScanStep=%d Frames=60 DMin=2.8 Intensity=80 Mosaicity=0.03 BeamXError=3 DistanceError=1 "

static void test_mates(int round)
{
    static const struct {
        const char *words;
        mishaps mishaps;
        jf_movement movement;
    } cases[] = {{"SlipStart=30 SlipAngle=2", {.lost = 0}, JF_MOVED},
                 {"JumpFrame=30", {.first_lost = 29, .lost = 2}, JF_MOVED},
                 {"", {.first_lost = 25, .lost = 12}, JF_STEADY},
                 {"", {.first_skipped = 25, .skipped = 7}, JF_STEADY}};
    for (size_t i = 0; i < JF_COUNT(cases); i++) {
        char words[JF_TEXT_SIZE];
        snprintf(words, sizeof words, SHARP "Seed=%d %s", round % 2 ? -1 : 1, round + 1,
                 cases[i].words);
        const jf_watch_state state = watch_sweep(words, cases[i].mishaps, round_random(round));
        const int frame = frame_of_alarm(&state);
        testOk(state.movement == (int32_t)cases[i].movement &&
                   (!state.movement || (frame >= 30 && frame <= 40)),
               "%s, %u frames lost and %u skipped: %s", words, cases[i].mishaps.lost,
               cases[i].mishaps.skipped, state.message);
    }
}

/* Mates go missing for other reasons than a move. */
static void test_missing_mates_are_no_move(int round)
{
    static const struct {
        const char *name, *words;
        mishaps mishaps;
    } cases[] = {{"the crystal is off the axis", "", {.wander = 1}},
                 {"the axis is not the usual one", "", {.is_sideways = true}},
                 {"mates fall in a shadow", "", {.shadow = 0.45}},
                 {"the beam centre is far out", "BeamXError=18 BeamYError=-12", {.lost = 0}}};
    for (size_t i = 0; i < JF_COUNT(cases); i++) {
        char words[JF_TEXT_SIZE];
        snprintf(words, sizeof words,
                 "CellA=58 CellB=66 CellC=75 ScanStep=1 Frames=180 DMin=3 Seed=%d %s", round + 1,
                 cases[i].words);
        const jf_watch_state state = watch_sweep(words, cases[i].mishaps, round_random(round));
        testOk(!state.movement, "%s: %s", cases[i].name, state.message);
    }
}

/* Few spots go on from frame to frame, and few mates meet. */
static void test_lattice_is_followed(int round)
{
    static const struct {
        const char *words;
        mishaps mishaps;
        jf_movement movement;
        double slip;
    } cases[] = {
        {"Frames=60 SlipStart=20 SlipFrames=30 SlipAngle=1.5", {.lost = 0}, JF_SLIPPED, 1.5},
        {"Frames=20 SlipStart=12 SlipAngle=1.5", {.lost = 0}, JF_SLIPPED, 1.5},
        {"Frames=25 JumpFrame=12", {.lost = 0}, JF_CHANGED, 0},
        {"Frames=60 SlipStart=20 SlipFrames=30 SlipAngle=0.2", {.lost = 0}, JF_STEADY, 0.2},
        {"Frames=20 ScanStep=3 Mosaicity=0.6 Intensity=1000", {.lost = 0}, JF_STEADY, 0},
        {"Frames=200", {.axis_error = 1.5}, JF_STEADY, 0},
        {"Frames=120", {.axis_error = 10}, JF_STEADY, 0},
        {"Frames=60", {.first_skipped = 25, .skipped = 7}, JF_STEADY, 0}};
    for (size_t i = 0; i < JF_COUNT(cases); i++) {
        char words[JF_TEXT_SIZE];
        mishaps own = cases[i].mishaps;
        own.lattices = lattice_watch;
        snprintf(words, sizeof words, "ScanStep=%d DMin=2.8 Intensity=60 BeamXError=3 Seed=%d %s",
                 round % 2 ? -1 : 1, round + 1, cases[i].words);
        const jf_watch_state state = watch_sweep(words, own, round_random(round));
        testOk(state.movement == (int32_t)cases[i].movement &&
                   fabs(state.slip - cases[i].slip) < 0.4,
               "%s, with the axis %g degrees out: a slip of %.2f. %s", words, own.axis_error,
               state.slip, state.message);
    }
}

/* As when a header names no axis, and the usual one is wrong. Every wedge's lattice is then loose.
 */
static void test_far_axis_is_no_slip(void)
{
    enum { SWEEPS = 12 };
    int alarms = 0;
    for (int round = 0; round < SWEEPS; round++) {
        char words[JF_TEXT_SIZE];
        const mishaps own = {.axis_twist = 15 + round % 3 * 10, .lattices = lattice_watch};
        snprintf(words, sizeof words,
                 "CellA=58 CellB=66 CellC=75 ScanStep=2 Frames=12 DMin=2.8 Seed=%d", round + 1);
        alarms += watch_sweep(words, own, round_random(round)).movement != JF_STEADY;
    }
    testOk(alarms == 0, "%d of %d crystals seem to move, with the axis 15 to 35 degrees out",
           alarms, SWEEPS);
}

static void ignore(void *context)
{
    (void)context;
}

MAIN(test_watch)
{
    jf_error error;
    testPlan(rounds(3) + 22 * rounds(2) + 12);
    require((lattice_watch = jf_lattice_watch_create(ignore, NULL, &error)) &&
                jf_lattice_watch_start(lattice_watch, &error),
            &error);
    for (int round = 0; round < rounds(3); round++)
        test_healthy_sweep(round);
    for (int round = 0; round < rounds(2); round++) {
        test_decay_at_low_resolution(round);
        test_decay_between_ice_rings(round);
        test_moving_shadow(round);
        test_two_shadows(round);
        test_lattice_is_followed(round);
        test_mates(round);
        test_missing_mates_are_no_move(round);
    }
    test_slow_shadows_leave_b_alone();
    test_thin_shadows_are_allowed_for();
    test_thin_shadows_leave_b_alone();
    test_edge_takes_back_a_rise();
    test_far_axis_is_no_slip();
    test_one_loose_lattice_bears_no_axis_out();
    test_shape_is_no_decay();
    test_unsure_decay_is_named();
    test_fading_in_time(60);
    test_fading_in_time(1000);
    jf_lattice_watch_destroy(lattice_watch);
    return testDone();
}
