/* The traits of real crystals and sensors are in the simulator's frames and in its truth. */
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "io/export/mtz.h"
#include "support/fixtures/pipeline_fixture.h"
#include "support/jfanalyse.h"

enum { SIDE = 400, MOST_INDEX = 20, SPAN = 2 * MOST_INDEX + 1 };

static pipeline_fixture bench;
static jf_true_spot *spots;
static size_t spot_count;

static void list_spots(uint32_t index)
{
    jf_error error;
    free(spots);
    spots = jf_simulator_spots(bench.simulator, index, &spot_count, &error);
    require(spots, &error);
}

static void simulate(const char *settings)
{
    pipeline_simulate(&bench,
                      "Width=%d Height=%d DataType=Int32 CellA=12 CellB=14 CellC=17 DMin=1.2 "
                      "ScanStep=1 Background=0 HotPixels=0 DeadPixels=0 ErrorPixels=0 "
                      "IntermittentPixels=0 %s",
                      SIDE, SIDE, settings);
    list_spots(0);
}

static double radius_of(const jf_true_spot *spot)
{
    return hypot(spot->x - SIDE / 2.0, spot->y - SIDE / 2.0);
}

/* Of a drawn spot about its true place, less the 1/12 of a pixel's own variance. */
typedef struct moments {
    double counts, shift, radial, tangential;
} moments;

static moments moments_of(const jf_true_spot *spot, int reach)
{
    const int32_t *pixels = pipeline_draw(&bench, 0).data;
    const double cosine = (spot->x - SIDE / 2.0) / radius_of(spot);
    const double sine = (spot->y - SIDE / 2.0) / radius_of(spot);
    moments sum = {0};
    for (int y = (int)spot->y - reach; y <= (int)spot->y + reach; y++)
        for (int x = (int)spot->x - reach; x <= (int)spot->x + reach; x++) {
            const double dx = x + 0.5 - spot->x, dy = y + 0.5 - spot->y;
            const double out = dx * cosine + dy * sine, around = dy * cosine - dx * sine;
            const double counts = pixels[y * SIDE + x];
            sum.counts += counts, sum.shift += counts * out;
            sum.radial += counts * out * out, sum.tangential += counts * around * around;
        }
    return (moments){sum.counts, sum.shift / sum.counts, sqrt(sum.radial / sum.counts - 1.0 / 12),
                     sqrt(sum.tangential / sum.counts - 1.0 / 12)};
}

/* A strong spot far out, on a diagonal, with no other near it. */
static jf_true_spot outer_spot(void)
{
    for (const jf_true_spot *spot = spots; spot < spots + spot_count; spot++) {
        const double dx = fabs(spot->x - SIDE / 2.0), dy = fabs(spot->y - SIDE / 2.0);
        int near = 0;
        for (const jf_true_spot *other = spots; other < spots + spot_count; other++)
            near += hypot(other->x - spot->x, other->y - spot->y) < 32;
        if (near == 1 && spot->counts > 2e5 && fmin(dx, dy) > 60 && fmax(dx, dy) < 180)
            return *spot;
    }
    testAbort("no spot stands alone");
    return *spots;
}

static bool is_near(double value, double wanted, double share)
{
    return fabs(value - wanted) <= share * fabs(wanted);
}

#define STRONG "Intensity=1e7 BFactor=0 Distance=15 SpotWidth=0.6 ScanStep=2 "

static void test_shapes(void)
{
    const double distance = 15 / 0.075;
    simulate(STRONG "Divergence=0.2 Bandwidth=0.5 SpotSmear=0.3");
    jf_true_spot spot = outer_spot();
    moments drawn = moments_of(&spot, 12);
    const double angle = atan(radius_of(&spot) / distance), divergence = 0.2 * JF_DEGREE;
    const double out = hypot(divergence, 0.01 * tan(angle / 2)) * distance / pow(cos(angle), 2);
    const double around =
        hypot(divergence * distance / cos(angle), 0.3 * JF_DEGREE * radius_of(&spot));
    testOk(is_near(drawn.radial, hypot(out, 0.6), 0.01) &&
               is_near(drawn.tangential, hypot(around, 0.6), 0.01),
           "an outer spot is %.2f pixels along the radius and %.2f across", drawn.radial,
           drawn.tangential);
    testOk(is_near(drawn.counts, spot.counts, 0.01) && fabs(drawn.shift) < 0.02,
           "it has its counts and its place");
    simulate(STRONG "SpotTail=0.2");
    spot = outer_spot(), drawn = moments_of(&spot, 12);
    testOk(is_near(drawn.counts, spot.counts, 0.01) &&
               is_near(drawn.radial, 0.6 * sqrt(0.8 + 0.2 * 2.5 * 2.5), 0.01),
           "a halo has its share of the counts");
}

static const jf_true_spot *find(const jf_true_spot *wanted)
{
    for (const jf_true_spot *spot = spots; spot < spots + spot_count; spot++)
        if (spot->h == wanted->h && spot->k == wanted->k && spot->l == wanted->l)
            return spot;
    testAbort("a reflection has gone");
    return wanted;
}

static void test_sensor(void)
{
    simulate(STRONG);
    const jf_true_spot thin = outer_spot();
    simulate(STRONG "SensorThickness=0.45");
    const jf_geometry *stated = &jf_simulator_header(bench.simulator)->model.geometry;
    const jf_true_spot *thick = find(&thin);
    const moments drawn = moments_of(thick, 10);
    const double cosine = cos(atan(radius_of(&thin) * 0.075 / 15)), depth = stated->mu * 0.45;
    testOk(stated->parallax && stated->thickness == 0.45 && is_near(stated->mu, 4.2, 0.02),
           "the header has the sensor");
    testOk(is_near(drawn.counts / thin.counts, expm1(-depth / cosine) / expm1(-depth), 0.01) &&
               radius_of(thick) > radius_of(&thin) + 0.5 && drawn.radial > 1.5 * drawn.tangential,
           "which counts more of an oblique ray, further out and over a longer stretch");
}

static void test_still_misses(void)
{
    enum { MOST = 1000 };
    static jf_true_spot sharp[MOST];
    double misses[2] = {0}, counts[2] = {0}, sideways = 0;
    simulate("Mode=Still CellA=40 CellB=45 CellC=50 Mosaicity=0.05");
    const size_t count = JF_MIN(spot_count, MOST);
    memcpy(sharp, spots, count * sizeof *spots);
    simulate("Mode=Still CellA=40 CellB=45 CellC=50 Mosaicity=0.05 Bandwidth=0.2");
    for (const jf_true_spot *spot = sharp; spot < sharp + count; spot++) {
        const jf_true_spot *moved = find(spot);
        const double miss = fabs(radius_of(moved) - radius_of(spot));
        misses[spot->d < 1.8] += miss, counts[spot->d < 1.8]++;
        sideways += hypot(moved->x - spot->x, moved->y - spot->y) - miss;
    }
    testOk(misses[1] / counts[1] > fmax(2 * misses[0] / counts[0], 0.3) && sideways < 1e-6,
           "a band moves a still's spots along the radius, and the outer ones further");
}

static void test_mosaicity(void)
{
    enum { MOST = 4000 };
    static jf_true_spot even[MOST];
    double least = INFINITY, most = 0;
    simulate("CellA=40 CellB=45 CellC=50 ScanStep=0.001 Mosaicity=0.2");
    const size_t count = JF_MIN(spot_count, MOST);
    memcpy(even, spots, count * sizeof *spots);
    simulate("CellA=40 CellB=45 CellC=50 ScanStep=0.001 Mosaicity=0.2 MosaicityRatio=2");
    for (const jf_true_spot *spot = even; spot < even + count; spot++)
        if (fabs(spot->phi) < 0.02) { /* at its peak, whose height falls with its width */
            const double widening = spot->partiality / find(spot)->partiality;
            least = fmin(least, widening), most = fmax(most, widening);
        }
    testOk(least > 0.99 && least < 1.05 && most > 1.3 && most < 2.01,
           "rocking curves are %.2f to %.2f times as wide, by direction", least, most);
}

static void test_absorption(void)
{
    double least = 1, most = 0, step = 0, flaw = 0;
    simulate("CellA=40 CellB=45 CellC=50 Absorption=1 DecayRate=0.5");
    list_spots(10);
    for (const jf_true_spot *spot = spots; spot < spots + spot_count; spot++) {
        const double decay = exp(-5 / (2 * spot->d * spot->d));
        least = fmin(least, spot->absorption), most = fmax(most, spot->absorption);
        flaw += fabs(spot->scale / decay - 1) +
                fabs(spot->reference * decay * spot->absorption / spot->intensity - 1);
        for (const jf_true_spot *other = spots; other < spot; other++)
            if (hypot(other->x - spot->x, other->y - spot->y) < 10 &&
                fabs(other->phi - spot->phi) < 2)
                step = fmax(step, fabs(other->absorption / spot->absorption - 1));
    }
    testOk(most < 0.5 && most > 1.2 * least && step < 0.08,
           "absorption leaves %.2f to %.2f, and neighbours differ by %.3f at most", least, most,
           step);
    testOk(flaw < 1e-9, "the truth's factors make up its intensity");
}

static double seen[SPAN][SPAN][SPAN]; /* NaN for a reflection that no frame has */

static double *seen_at(int h, int k, int l)
{
    return &seen[h + MOST_INDEX][k + MOST_INDEX][l + MOST_INDEX];
}

static void turn_once(const char *settings)
{
    char words[JF_TEXT_SIZE];
    snprintf(words, sizeof words, "ScanStep=30 Wavelength=0.3 Distance=40 DMin=2 %s", settings);
    simulate(words);
    for (int i = 0; i < SPAN * SPAN * SPAN; i++)
        seen[i / SPAN / SPAN][i / SPAN % SPAN][i % SPAN] = NAN;
    for (uint32_t index = 0; index < 12; index++) {
        list_spots(index);
        for (const jf_true_spot *spot = spots; spot < spots + spot_count; spot++)
            *seen_at(spot->h, spot->k, spot->l) = spot->reference;
    }
}

typedef struct census {
    double count, sum, squares;
} census;

static void note(census *tally, double value)
{
    if (!isnan(value))
        tally->count++, tally->sum += value, tally->squares += value * value;
}

static double second_moment(census tally)
{
    return tally.squares * tally.count / (tally.sum * tally.sum);
}

#define TETRAGONAL "CellA=38 CellB=38 CellC=40 BFactor=0 Intensity=1 SpaceGroup=\"P 43 21 2\" "

static void test_symmetry(void)
{
    census acentric = {0}, centric = {0}, unequal = {0}, mates = {0}, centric_mates = {0};
    turn_once(TETRAGONAL "Anomalous=0.1");
    for (int i = 0; i < MOST_INDEX * MOST_INDEX * MOST_INDEX; i++) {
        const int h = i / MOST_INDEX / MOST_INDEX, k = i / MOST_INDEX % MOST_INDEX,
                  l = i % MOST_INDEX;
        const double own = *seen_at(h, k, l), mate = *seen_at(-h, -k, -l);
        const bool is_centric = !h || !k || !l || h == k;
        note(is_centric ? &centric : &acentric, own);
        note(is_centric ? &centric_mates : &mates, 2 * (own - mate) / (own + mate));
        note(&unequal, own - *seen_at(-k, h, l)), note(&unequal, own - *seen_at(k, h, -l));
    }
    testOk(unequal.count > 5000 && unequal.squares < 1e-20, "equivalents are equal");
    testOk(is_near(acentric.sum / acentric.count, 1, 0.08) &&
               is_near(second_moment(acentric), 2, 0.1) && is_near(second_moment(centric), 3, 0.2),
           "second moments are %.2f, and %.2f if centric", second_moment(acentric),
           second_moment(centric));
    testOk(is_near(sqrt(mates.squares / mates.count), 0.1, 0.1) && centric_mates.squares < 1e-20,
           "only acentric Friedel mates differ, by Anomalous");
    bool absent = true;
    for (int i = 1; i < 12; i++)
        absent &= isnan(*seen_at(0, 0, i)) == (i % 4 != 0) && isnan(*seen_at(i, 0, 0)) == (i % 2);
    testOk(absent, "screw axes have their absences");
}

static void save_list(const char *path, const float *rows, size_t count)
{
    static const jf_mtz_column columns[] = {
        {"H", 'H', false}, {"K", 'H', false}, {"L", 'H', false}, {"IMEAN", 'J', false}};
    const jf_mtz mtz = {"C 2 2 21", {20, 24, 30, 90, 90, 90}, {1}, 1, columns, 4,
                        count,      .values = (float *)rows};
    jf_error error;
    require(jf_mtz_save(path, &mtz, &error), &error);
}

static void test_intensity_file(void)
{
    static const float rows[] = {1, 1, 1, 8, 3, 1, 2, 2, 2, 4, 5, -1, 5, 3, 1, NAN, 1, 1, 1, 8};
    save_list("a list.mtz", rows, 4);
    save_list("twice.mtz", rows, 5);
    turn_once("IntensityFile=\"a list.mtz\" Intensity=100 BFactor=50");
    const jf_lattice *lattice = &jf_simulator_model(bench.simulator)->lattice;
    testOk(is_near(jf_length(lattice->b), 24, 1e-6) && lattice->centring == JF_CENTRING_C,
           "IntensityFile gives the cell and the centring");
    testOk(*seen_at(-1, 1, -1) == 100 && *seen_at(3, -1, 2) == 25 && *seen_at(2, 4, -5) == 0 &&
               isnan(*seen_at(5, 3, 1)) && isnan(*seen_at(1, 1, 2)),
           "and all the intensities, scaled but with no B factor");
}

static const char *const refusals[][2] = {
    {"SpaceGroup=P43212", "cell"},
    {"SpaceGroup=Q7", "SpaceGroup"},
    {"SpaceGroup=\"P 21", "quote"},
    {"SpaceGroup=P222 Centring=C", "Centring"},
    {"SpaceGroup=P23 CellB=68 CellC=68 Anisotropy=5", "Anisotropy"},
    {"SpaceGroup=P4 CellB=68 WeakClass=OddH", "WeakClass"},
    {"IntensityFile=none.mtz", "none.mtz"},
    {"IntensityFile=twice.mtz", "not merged"},
    {"IntensityFile=twice.mtz SpaceGroup=P1", "SpaceGroup"},
    {"SensorThickness=1 Wavelength=9", "attenuation"}};

static void test_refusals(void)
{
    for (size_t i = 0; i < JF_COUNT(refusals); i++) {
        jf_error error = {""};
        const bool refused = !jf_simulator_create(refusals[i][0], &error);
        testOk(refused && strstr(error.text, refusals[i][1]), "%s: %s", refusals[i][0], error.text);
    }
}

MAIN(test_simulated_crystal)
{
    enum { WITH_GEMMI = 6 + JF_COUNT(refusals) };
    testPlan(9 + WITH_GEMMI);
    test_shapes();
    test_sensor();
    test_still_misses();
    test_mosaicity();
    test_absorption();
    if (jf_has_gemmi()) {
        enter_scratch_folder();
        test_symmetry();
        test_intensity_file();
        test_refusals();
    } else {
        testSkip(WITH_GEMMI, "this build has no gemmi");
    }
    free(spots);
    return testDone();
}
