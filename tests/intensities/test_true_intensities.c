/* `jfanalyse process`, with no setting, against the truth of simulated sweeps and stills. */
#include <stdlib.h>
#include <testMain.h>

#include "support/fixtures/pipeline_fixture.h"
#include "support/truth/comparison.h"

#define MOST_BIAS 0.02
#define MOST_SPREAD_ERROR 0.1
#define OUTLIER 6.0 /* standard deviations, as a hot pixel gives */
#define MOST_OUTLIERS 0.003
#define LEAST_MEASURED 0.9 /* gaps and edges take about 5% */

enum { SHELLS = 4, CHECKS_A_SCENE = 8, CHECKS_A_TROUBLE = 3, CHECKS_OF_OVERLOADS = 3 };

typedef struct scene {
    const char *name, *settings;
} scene;

static const scene scenes[] = {
    {"sweep", REAL_SWEEP},
    {"stills", REAL_STILLS},
    {"crowded sweep", REAL_SWEEP "CellA=70 CellB=90 CellC=170 Frames=24 SlipAngle=0.05"},
    {"crowded stills", REAL_STILLS "CellA=70 CellB=80 CellC=150 Frames=10"},
    /* These need JF_TEST_ROUNDS. */
    {"plain sweep", ""},
    {"plain stills", "Mode=Serial Frames=60"},
    {"wide frames", REAL_SWEEP "Frames=20 ScanStep=1 Background=8 Intensity=5000"},
    {"thin frames",
     REAL_SWEEP "Frames=200 ScanStep=0.08 Background=0.05 SlipFrames=200 Intensity=500"},
    {"tilted detector", REAL_SWEEP "TiltY=15 CellBeta=105 Centring=C CellA=110 SensorMaterial=CdTe "
                                   "Frames=180 SlipFrames=180 DecayRate=0.03"},
    {"overloads", REAL_SWEEP "Intensity=10000 TrustedMax=4000"}};

enum { USUAL_SCENES = 4 };

#define SMALL "Width=600 Height=600 Gaps=Disable BeamY=280 CellA=45 CellB=52 CellC=60 DMin=2.1 "

static const scene troubles[] = {
    {"grains of ice", REAL_SWEEP SMALL "IceGrains=300"},
    {"faint rings", REAL_SWEEP SMALL "IceRings=Enable IceStrength=2"},
    {"hot pixels before there is a mask",
     REAL_STILLS SMALL "Frames=18 HotPixels=100 IntermittentPixels=100"},
    {"mosaic stills", REAL_STILLS SMALL "Frames=5 Mosaicity=0.6"},
    {"a thick, swung sensor",
     REAL_SWEEP SMALL "SensorThickness=1 Wavelength=0.7 TiltY=25 BeamX=550 SlipAngle=0"}};

#define PLAIN                                                                                      \
    "Width=400 Height=400 Gaps=Disable CellA=41 CellB=47 CellC=53 DMin=2.2 Frames=30 "             \
    "ScanStep=0.5 "

static const scene hard_on_sums[] = {
    {"a solvent ring", PLAIN "Background=20 Intensity=500"},
    {"a steep background", PLAIN "Background=200 Intensity=30000 DataType=Int32"},
    /* The seed lays c* along the detector. */
    {"rows of close spots", PLAIN "Width=500 Height=500 CellA=40 CellB=45 CellC=190 DMin=3 "
                                  "Mosaicity=0.15 Intensity=1000 Seed=202"}};

static const scene hard_on_weak_fits[] = {
    {"stills with few spots", REAL_STILLS SMALL "Frames=70 Intensity=450"},
    {"stills in a broad band", PLAIN
     "Mode=Serial HitFraction=1 Width=600 Height=600 Bandwidth=0.45 Mosaicity=0.05 Frames=20"}};

/* Of some reflections, in counts. */
typedef struct errors {
    double count, truth, excess, variance;
    double inliers, z, z_squared;
} errors;

typedef struct trial {
    const char *name;
    truth known;
    measurement *found;
} trial;

static double true_counts(const trial *own, size_t row)
{
    return own->known.rows[row].intensity / own->found[row].correction;
}

static void add_error(errors *sums, estimate found, double wanted)
{
    const double z = (found.value - wanted) / found.sigma;
    sums->count++, sums->truth += wanted, sums->excess += found.value - wanted;
    sums->variance += found.sigma * found.sigma;
    if (fabs(z) < OUTLIER)
        sums->inliers++, sums->z += z, sums->z_squared += z * z;
}

static bool is_accurate(const errors *sums, const char *group, int number)
{
    const double bias = sums->excess / sums->truth, mean = sums->z / sums->inliers;
    const double spread = sqrt(sums->z_squared / sums->inliers - mean * mean);
    const double outliers = 1 - sums->inliers / sums->count;
    const bool accurate =
        fabs(bias) < MOST_BIAS && fabs(spread - 1) < MOST_SPREAD_ERROR && outliers < MOST_OUTLIERS;
    testDiag(
        "%s %d: %5.0f of %6.0f counts, bias %+.2f%% (noise %.2f), spread %.3f, outliers %.2f%%%s",
        group, number, sums->count, sums->truth / sums->count, 100 * bias,
        100 * sqrt(sums->variance) / sums->truth, spread, 100 * outliers,
        accurate ? "" : "  MISSED");
    return accurate;
}

typedef enum grouping { BY_SHELL, BY_COUNTS, BY_FRAME } grouping;

/* Ranges go by the truth: ones of the measured counts would be biased by their own noise. The
 * weakest is wide enough for its noise to be well under MOST_BIAS. */
static int group_of(const trial *own, size_t row, grouping kind, double d_min)
{
    const true_reflection *known = &own->known.rows[row];
    const double counts = true_counts(own, row);
    if (kind == BY_SHELL)
        return shell_of(known->d, d_min, SHELLS);
    if (kind == BY_COUNTS)
        return (counts > 100) + (counts > 300) + (counts > 1000);
    return (int)(SHELLS * known->z / own->known.frames);
}

static bool groups_are_accurate(const trial *own, grouping kind, bool summed)
{
    static const char *const names[] = {"shell", "range", "quarter"};
    const double d_min = d_min_of(&own->known);
    errors sums[SHELLS] = {0};
    bool accurate = true;
    for (size_t i = 0; i < own->known.count; i++) {
        const estimate found = summed ? own->found[i].summed : best_of(&own->found[i]);
        if (is_whole(&own->found[i]) && !isnan(found.value))
            add_error(&sums[group_of(own, i, kind, d_min)], found, true_counts(own, i));
    }
    for (int i = 0; i < SHELLS; i++)
        accurate &= is_accurate(&sums[i], names[kind], i + 1);
    return accurate;
}

/* Of those that a sweep holds whole, or a still at half their height, in the worst shell. */
static double least_share_measured(const trial *own)
{
    const double d_min = d_min_of(&own->known);
    double wanted[SHELLS] = {0}, measured[SHELLS] = {0}, least = 1;
    for (size_t i = 0; i < own->known.count; i++) {
        const true_reflection *row = &own->known.rows[i];
        const int shell = shell_of(row->d, d_min, SHELLS);
        if (own->known.is_still ? row->recorded > 0.5
                                : row->first_frame > 0 && row->last_frame < own->known.frames - 1)
            wanted[shell]++, measured[shell] += !isnan(best_of(&own->found[i]).value);
    }
    for (int i = 0; i < SHELLS; i++)
        least = fmin(least, measured[i] / wanted[i]);
    return least;
}

/* The fit's mean error over the sum's, where the truth is under three of the sum's sigmas. */
static double weak_error_ratio(const trial *own)
{
    double fitted = 0, summed = 0;
    for (size_t i = 0; i < own->known.count; i++) {
        const measurement *row = &own->found[i];
        if (!is_whole(row) || !(true_counts(own, i) < 3 * row->summed.sigma))
            continue;
        fitted += fabs(best_of(row).value - true_counts(own, i));
        summed += fabs(row->summed.value - true_counts(own, i));
    }
    return fitted / summed;
}

/* Of those that a sweep's ends cut, and that dials.scale would use. */
static double bias_of_partials(const trial *own)
{
    errors sums = {0};
    for (size_t i = 0; i < own->known.count; i++) {
        const measurement *row = &own->found[i];
        if (!is_whole(row) && row->partiality > 0.4 && !isnan(best_of(row).value))
            add_error(&sums, best_of(row), true_counts(own, i));
    }
    return sums.count > 0 ? sums.excess / sums.truth : 0;
}

static trial run_trial(scene chosen)
{
    static int trials;
    const char *seed = getenv("JF_TEST_SEED");
    char settings[2 * JF_TEXT_SIZE], folder[32];
    snprintf(settings, sizeof settings, "Seed=%ld %s", 1 + (seed ? strtol(seed, NULL, 10) : 0),
             chosen.settings);
    snprintf(folder, sizeof folder, "scene%d", trials++);
    testDiag("jfanalyse simulate %s", settings);
    trial own = {chosen.name, .known = simulate_truth(folder, settings)};
    own.found = process_frames(&own.known, folder);
    return own;
}

static void end_trial(trial *own)
{
    free(own->found);
    free(own->known.rows);
}

static void test_scene(scene chosen)
{
    trial own = run_trial(chosen);
    const double measured = least_share_measured(&own), ratio = weak_error_ratio(&own);
    testOk(measured >= LEAST_MEASURED, "%s: at least %.1f%% of each shell are measured", own.name,
           100 * measured);
    testOk(groups_are_accurate(&own, BY_SHELL, false), "%s: right in every shell", own.name);
    testOk(groups_are_accurate(&own, BY_COUNTS, false), "%s: right in every range of intensity",
           own.name);
    testOk(groups_are_accurate(&own, BY_FRAME, false),
           "%s: right from the first frames to the last", own.name);
    testOk(groups_are_accurate(&own, BY_SHELL, true), "%s: so are the sums in every shell",
           own.name);
    testOk(groups_are_accurate(&own, BY_COUNTS, true), "%s: and in every range", own.name);
    testOk(ratio <= 0.85, "%s: weak fits have %.2f of the sums' error", own.name, ratio);
    const double bias = bias_of_partials(&own);
    testOk(fabs(bias) < MOST_BIAS, "%s: partial ones have a bias of %+.2f%%", own.name, 100 * bias);
    end_trial(&own);
}

static void test_trouble(scene chosen)
{
    trial own = run_trial(chosen);
    errors sums = {0};
    for (size_t i = 0; i < own.known.count; i++)
        if (is_whole(&own.found[i]) && !isnan(own.found[i].summed.value))
            add_error(&sums, own.found[i].summed, true_counts(&own, i));
    const double measured = least_share_measured(&own), outliers = 1 - sums.inliers / sums.count;
    testOk(measured >= LEAST_MEASURED, "%s: at least %.1f%% of each shell are measured", own.name,
           100 * measured);
    testOk(groups_are_accurate(&own, BY_SHELL, false), "%s: right in every shell", own.name);
    testOk(outliers < MOST_OUTLIERS, "%s: %.2f%% of the sums are outliers", own.name,
           100 * outliers);
    end_trial(&own);
}

#define OVERLOADS REAL_SWEEP SMALL "Frames=30 Intensity=30000 TrustedMax=3000 "

/* Both detectors record the same photons. */
static void test_overloads(void)
{
    trial plain = run_trial((scene){"overloads", OVERLOADS});
    trial ones = run_trial((scene){"overflows", OVERLOADS "Overflow=AllOnes"});
    int flagged = 0, unlike = 0, past_fitting = 0;
    errors fits = {0};
    for (size_t i = 0; i < ones.known.count; i++) {
        const measurement *row = &ones.found[i];
        flagged += plain.found[i].is_overloaded;
        unlike += plain.found[i].is_overloaded != row->is_overloaded;
        past_fitting += row->is_overloaded && isnan(best_of(row).value);
        if (row->is_overloaded && is_whole(row))
            add_error(&fits, best_of(row), true_counts(&ones, i));
    }
    const double bias = fits.excess / fits.truth, spread = sqrt(fits.z_squared / fits.inliers);
    testOk(flagged > 300 && 100 * unlike <= flagged,
           "%d reflections are flagged as overloaded, and %d differ with cores of all ones",
           flagged, unlike);
    testOk(past_fitting > 0 && 2 * past_fitting < flagged, "%d are listed with no intensity",
           past_fitting);
    testOk(fabs(bias) < MOST_BIAS && fits.inliers == fits.count && spread < 1 + MOST_SPREAD_ERROR,
           "the rest have a bias of %+.2f%%, and an r.m.s. error of %.2f sigma", 100 * bias,
           spread);
    end_trial(&plain);
    end_trial(&ones);
}

static void test_sums(scene chosen)
{
    trial own = run_trial(chosen);
    testOk(groups_are_accurate(&own, BY_SHELL, true), "%s: the sums are right in every shell",
           own.name);
    end_trial(&own);
}

static void test_weak_fits(scene chosen)
{
    trial own = run_trial(chosen);
    errors sums = {0};
    for (size_t i = 0; i < own.known.count; i++)
        if (is_whole(&own.found[i]) && true_counts(&own, i) < 100)
            add_error(&sums, best_of(&own.found[i]), true_counts(&own, i));
    testOk(is_accurate(&sums, "range", 1), "%s: the weakest fits are right", own.name);
    end_trial(&own);
}

MAIN(test_true_intensities)
{
    const size_t count = JF_MIN((size_t)rounds(USUAL_SCENES), JF_COUNT(scenes));
    testPlan((int)(count * CHECKS_A_SCENE + JF_COUNT(troubles) * CHECKS_A_TROUBLE) +
             CHECKS_OF_OVERLOADS + (int)(JF_COUNT(hard_on_sums) + JF_COUNT(hard_on_weak_fits)));
    for (size_t i = 0; i < count; i++)
        test_scene(scenes[i]);
    for (size_t i = 0; i < JF_COUNT(troubles); i++)
        test_trouble(troubles[i]);
    test_overloads();
    for (size_t i = 0; i < JF_COUNT(hard_on_sums); i++)
        test_sums(hard_on_sums[i]);
    for (size_t i = 0; i < JF_COUNT(hard_on_weak_fits); i++)
        test_weak_fits(hard_on_weak_fits[i]);
    return testDone();
}
