/* The indexer on spot lists with known lattices, on the CPU and on a GPU. */
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "support/fixtures/pipeline_fixture.h"
#include "support/patterns.h"
#include "support/scenes.h"

enum { FORMS = JF_COUNT(crystal_forms) };

static const recipe sparse_still = {.lattices = 1,
                                    .spots = 48,
                                    .strays = 12,
                                    .d_min = 2,
                                    .b_factor = 15,
                                    .mosaicity = 0.1,
                                    .scatter = 0.3};

static jf_indexer *cpu, *gpu;
static pattern made;
static jf_config config;
static jf_solution solution;

static void solve_on(jf_indexer *indexer, jf_solution *answer)
{
    const jf_index_request request = jf_request_of(&config, made.peaks, made.count);
    jf_index(indexer, &request, answer);
}

static void prepare(jf_index_mode mode, recipe wanted, int round)
{
    jf_random random = round_random(round);
    wanted.form = wanted.form ? wanted.form : &crystal_forms[round % FORMS];
    make_pattern(&made, &wanted, &random);
    default_config(&config);
    config.model = made.header;
    config.index.mode = (int32_t)mode;
    config.index.cell = wanted.form->cell;
    config.index.centring = (int32_t)centring_of(wanted.form);
}

static void solve(jf_index_mode mode, recipe wanted, int round)
{
    prepare(mode, wanted, round);
    solve_on(gpu ? gpu : cpu, &solution);
}

static bool has_lattice(int found, int planted, double share)
{
    return found < solution.lattices &&
           is_lattice_of(&solution.crystals[found], &made.axes[planted],
                         (jf_centring)config.index.centring, share, 1);
}

static const char *name_of(jf_index_mode mode)
{
    return mode == JF_INDEX_KNOWN_CELL ? "with the cell" : "with no cell";
}

/* With a fifth of the spots false, and the header out by 3 pixels. */
static void index_stills(jf_index_mode mode, double least_share)
{
    const int count = rounds(1000);
    int right = 0, wrong = 0, classed = 0;
    for (int round = 0; round < count; round++) {
        recipe wanted = sparse_still;
        wanted.spots += 24 * (round % 3), wanted.strays += 6 * (round % 3);
        wanted.beam_error = 3, wanted.cell_error = 0.005;
        solve(mode, wanted, round);
        const bool is_right = solution.lattices == 1 && has_lattice(0, 0, 0.015);
        right += is_right;
        wrong += solution.lattices > 0 && !is_right;
        classed += is_right &&
                   strcmp(solution.crystals[0].bravais, crystal_forms[round % FORMS].bravais) == 0;
    }
    testOk(right >= least_share * count && wrong <= count / 100,
           "%d of %d stills index rightly %s, and %d wrongly", right, count, name_of(mode), wrong);
    testOk(classed >= 0.98 * right, "%d of them in the right Bravais class", classed);
}

static void refuse_strays(jf_index_mode mode, int count)
{
    static const double ice[] = {3.895, 3.669, 3.441, 2.671, 2.249};
    int indexed = 0;
    for (int round = 0; round < count; round++) {
        jf_random random = round_random(-round - 1);
        const int kind = round % 4, spots = 10 + (int)jf_random_below(&random, 120);
        prepare(mode, (recipe){.strays = kind == 1 ? spots : round % 7, .d_min = 3 + round % 3},
                round);
        for (size_t ring = 0; kind == 2 && ring < JF_COUNT(ice); ring++)
            add_ring_spots(&made, ice[ring], spots / 3, &random);
        if (kind == 3)
            add_ring_spots(&made, 4.2 + 8 * jf_random_uniform(&random), spots / 2, &random);
        solve_on(gpu ? gpu : cpu, &solution);
        indexed += solution.lattices > 0;
    }
    testOk(indexed == 0, "of %d blank, random, ice and powder frames %d index %s", count, indexed,
           name_of(mode));
}

static void find_several_lattices(jf_index_mode mode, int lattices)
{
    const recipe wanted = {.lattices = lattices,
                           .spots = 120,
                           .strays = 40,
                           .d_min = 2.5,
                           .b_factor = 30,
                           .mosaicity = 0.05,
                           .scatter = 0.3,
                           .beam_error = 2};
    int found = 0, reported = 0, planted = 0, labelled = 0;
    for (int round = 0; round < FORMS; round++) {
        solve(mode, wanted, round);
        reported += solution.lattices;
        for (int i = 0; i < lattices * lattices; i++) {
            if (!has_lattice(i / lattices, i % lattices, 0.005))
                continue;
            found++;
            for (size_t j = 0; j < made.count; j++) {
                const bool is_own = made.millers[j].lattice == i % lattices;
                planted += is_own;
                labelled += is_own && solution.millers[j].lattice == i / lattices;
            }
        }
    }
    testOk(found == reported && found >= lattices * FORMS - 1 && labelled > 0.99 * planted,
           "%d of %d overlaid lattices are found %s, with %d of their %d spots", found,
           lattices * FORMS, name_of(mode), labelled, planted);
}

/* The point that a spot's indices name on the reported axes must be the planted one. */
static bool has_true_indices(void)
{
    const jf_lattice *own = &solution.models[0].lattice;
    const jf_basis axes = {{own->a, own->b, own->c}}, found = jf_reciprocal(&axes),
                   truth = jf_reciprocal(&made.axes[0]);
    size_t right = 0, planted = 0;
    for (size_t i = 0; i < made.count; i++) {
        const jf_miller a = solution.millers[i], b = made.millers[i];
        const jf_vec3 gap = jf_subtract(jf_combine(&found, jf_vec(a.h, a.k, a.l)),
                                        jf_combine(&truth, jf_vec(b.h, b.k, b.l)));
        planted += b.lattice == 0;
        right += b.lattice == 0 && jf_length(gap) < 0.002;
    }
    return 100 * right >= 99 * planted;
}

static void index_wedges(jf_index_mode mode)
{
    const recipe wanted = {.lattices = 1,
                           .spots = 500,
                           .strays = 100,
                           .d_min = 2,
                           .b_factor = 15,
                           .mosaicity = 0.1,
                           .scatter = 0.3,
                           .wedge = 5,
                           .beam_error = 6};
    int right = 0;
    for (int round = 0; round < FORMS; round++) {
        solve(mode, wanted, round);
        const jf_crystal *crystal = &solution.crystals[0];
        right += has_lattice(0, 0, 0.002) && has_true_indices() &&
                 strcmp(crystal->bravais, crystal_forms[round].bravais) == 0 &&
                 fabs(crystal->residual - 0.3 * sqrt(2)) < 0.1;
    }
    testOk(right == FORMS,
           "%d wedges with the beam centre 6 pixels out have their cells, indices and residuals %s",
           right, name_of(mode));
}

static bool is_cell(jf_unit_cell cell, jf_unit_cell wanted)
{
    return fabs(cell.a / wanted.a - 1) + fabs(cell.b / wanted.b - 1) + fabs(cell.c / wanted.c - 1) <
               0.004 &&
           fabs(cell.alpha - wanted.alpha) + fabs(cell.beta - wanted.beta) +
                   fabs(cell.gamma - wanted.gamma) <
               0.3;
}

static void report_cells(void)
{
    static const crystal_form body = {"cI", {78.3, 78.3, 78.3, 90, 90, 90}};
    static const crystal_form unsorted = {"oP", {91, 68, 69.5, 90, 90, 90}};
    static const crystal_form oblique = {"mC", {113, 53, 45, 90, 103, 90}};
    static const crystal_form small = {"mP", {5.4, 8.2, 12.1, 90, 97, 90}};
    const jf_crystal *crystal = &solution.crystals[0];
    recipe wanted = sparse_still;
    wanted.spots = 200, wanted.form = &body;
    prepare(JF_INDEX_KNOWN_CELL, wanted, 1);
    config.index.centring = JF_CENTRING_P;
    solve_on(cpu, &solution);
    testOk(crystal->centring == 'I' && strcmp(crystal->bravais, "cI") == 0 &&
               is_cell(crystal->cell, body.cell),
           "a centring that was left out is found from the absences");
    testOk(is_cell(crystal->reduced, (jf_unit_cell){67.81, 67.81, 67.81, 109.47, 109.47, 109.47}),
           "and the reduced cell is the primitive one");
    wanted.form = &unsorted;
    solve(JF_INDEX_KNOWN_CELL, wanted, 2);
    testOk(is_cell(crystal->cell, unsorted.cell) &&
               is_cell(crystal->conventional, (jf_unit_cell){68, 69.5, 91, 90, 90, 90}),
           "a known cell keeps its own order of axes");
    solve(JF_INDEX_ANY_CELL, wanted, 2);
    testOk(strcmp(crystal->bravais, "oP") == 0,
           "axes 2%% apart are not made equal against the spots");
    wanted.form = &oblique;
    solve(JF_INDEX_ANY_CELL, wanted, 3);
    testOk(crystal->centring == 'C' && is_cell(crystal->cell, oblique.cell),
           "with no cell given, the conventional one is reported");
    testOk(fabs(crystal->mosaicity - 0.1) < 0.025, "the mosaicity of 0.1 deg is estimated as %.3f",
           crystal->mosaicity);
    solve(JF_INDEX_ANY_CELL, (recipe){&small, 1, 60, 10, 0.75, 1, 0.1, 0.3, .wedge = 5}, 4);
    testOk(is_cell(crystal->cell, small.cell), "a small molecule's cell is found");
}

static void bear_wrong_distance(jf_index_mode mode)
{
    recipe wanted = sparse_still;
    int right = 0;
    for (int round = 0; round < 2 * FORMS; round++) {
        wanted.distance_error = round < FORMS ? 0.03 : -0.015;
        solve(mode, wanted, round);
        right += has_lattice(0, 0, 0.02) &&
                 strcmp(solution.crystals[0].bravais, crystal_forms[round % FORMS].bravais) == 0;
    }
    testOk(right >= 2 * FORMS - 1,
           "with the distance out by up to 3%%, %d of %d stills have their class %s", right,
           2 * FORMS, name_of(mode));
}

/* Unless it is refined, a slight tilt costs a cell its class, and a larger one doubles an axis. */
static void bear_tilt(double degrees)
{
    recipe wanted = sparse_still;
    int right = 0;
    wanted.spots = 150, wanted.strays = 30, wanted.tilt_error = degrees;
    for (int round = 0; round < 2 * FORMS; round++) {
        solve(JF_INDEX_ANY_CELL, wanted, round);
        right += has_lattice(0, 0, 0.015) &&
                 strcmp(solution.crystals[0].bravais, crystal_forms[round % FORMS].bravais) == 0;
    }
    testOk(right >= 2 * FORMS - 1, "with the detector tilted by %g deg, %d of %d have their class",
           degrees, right, 2 * FORMS);
}

/* The outer spots are then nearer to other predictions than to their own. */
static void bear_large_tilt(double degrees, int count, double least_share)
{
    recipe wanted = sparse_still;
    int right = 0, wrong = 0;
    wanted.tilt_error = degrees;
    for (int round = 0; round < count; round++) {
        wanted.spots = round / FORMS % 2 ? 60 : 300, wanted.strays = wanted.spots / 5;
        solve(JF_INDEX_ANY_CELL, wanted, round);
        const bool is_right = solution.lattices == 1 && has_lattice(0, 0, 0.015);
        right += is_right;
        wrong += solution.lattices > 0 && !is_right;
    }
    testOk(right >= least_share * count && wrong == 0,
           "with the detector tilted by %g deg, %d of %d stills index rightly and %d wrongly",
           degrees, right, count, wrong);
}

/* In each of these, a wrong lattice of the known cell can be bent to a third of the spots. */
static void refuse_bent_parts(void)
{
    static const int bent[] = {2169, 2201, 2929, 2945, 3072, 3321, 3334, 3398, 3989};
    recipe wanted = sparse_still;
    int wrong = 0;
    wanted.form = &crystal_forms[FORMS - 1];
    wanted.spots = 60, wanted.strays = 12, wanted.tilt_error = 3;
    for (size_t i = 0; i < JF_COUNT(bent); i++) {
        solve(JF_INDEX_KNOWN_CELL, wanted, bent[i]);
        wrong += solution.lattices > 0 && !has_lattice(0, 0, 0.015);
    }
    testOk(wrong == 0, "of sparse stills of a large cell at a tilt of 3 deg, %d index wrongly",
           wrong);
}

static void keep_pseudo_symmetry(void)
{
    static const crystal_form nearly = {"mP", {51, 74, 63, 90, 90.5, 90}};
    recipe wanted = sparse_still;
    int right = 0;
    wanted.form = &nearly, wanted.spots = 150, wanted.scatter = 0.7;
    for (int round = 0; round < FORMS; round++) {
        solve(JF_INDEX_ANY_CELL, wanted, round);
        right += has_lattice(0, 0, 0.015) && strcmp(solution.crystals[0].bravais, "mP") == 0;
    }
    testOk(right >= FORMS / 2, "%d of %d loose stills keep an angle of 90.5 deg", right, FORMS);
}

static void refuse_one_wrong_axis(void)
{
    int indexed = 0;
    for (int round = 0; round < 2 * FORMS; round++) {
        prepare(JF_INDEX_KNOWN_CELL, sparse_still, round);
        config.index.cell.c *= round < FORMS ? 0.85 : 1.2;
        solve_on(gpu ? gpu : cpu, &solution);
        indexed += solution.lattices > 0 && !has_lattice(0, 0, 0.06);
    }
    testOk(indexed == 0, "%d of %d stills get a false lattice with one axis of the cell wrong",
           indexed, 2 * FORMS);
}

static void check_refusal(jf_index_status status, const char *words)
{
    solve_on(cpu, &solution);
    testOk(solution.status == status && solution.lattices == 0 &&
               strstr(solution.reason.text, words),
           "%s", solution.reason.text);
}

static void name_causes(void)
{
    prepare(JF_INDEX_KNOWN_CELL, sparse_still, 3);
    const jf_config sound = config;
    config.index.cell.a *= 1.2;
    check_refusal(JF_INDEX_NO_LATTICE, "check the cell");
    config.index.cell.a = 0;
    check_refusal(JF_INDEX_BAD_CELL, "set CellA");
    config.index.cell = (jf_unit_cell){50, 60, 70, 40, 40, 100};
    check_refusal(JF_INDEX_BAD_CELL, "no cell can have the angles");
    config.index.cell = (jf_unit_cell){50, 60, 9000, 90, 90, 90};
    check_refusal(JF_INDEX_BAD_CELL, "the limits");
    config.index.cell = (jf_unit_cell){2900, 2900, 2900, 90, 90, 90};
    check_refusal(JF_INDEX_NO_LATTICE, "no lattice");
    config = sound;
    config.model.has_geometry = false;
    check_refusal(JF_INDEX_NO_GEOMETRY, "no geometry");
    config = sound;
    for (size_t i = 0; i < made.count; i++)
        made.peaks[i] = made.peaks[0];
    check_refusal(JF_INDEX_NO_LATTICE, "no lattice");
    for (size_t i = 5; i < made.count; i++)
        made.peaks[i].x = i % 2 ? NAN : INFINITY;
    check_refusal(JF_INDEX_TOO_FEW_SPOTS, "there are 5 spots");
}

static void compare_processors(void)
{
    static jf_solution other;
    int same = 0;
    for (int round = 0; round < 4 * FORMS; round++) {
        recipe wanted = sparse_still;
        wanted.lattices = round % 4, wanted.strays = 30;
        solve(round % 3 ? JF_INDEX_KNOWN_CELL : JF_INDEX_ANY_CELL, wanted, round);
        solve_on(cpu, &other);
        same += solution.lattices == other.lattices &&
                solution.crystals[0].residual == other.crystals[0].residual &&
                (other.lattices == 0 ||
                 memcmp(solution.millers, other.millers, made.count * sizeof *other.millers) == 0);
    }
    testOk(same == 4 * FORMS, "the GPU's solutions are the CPU's");
}

MAIN(test_indexer)
{
    jf_error error;
    testPlan(35);
    jf_pool *pool = jf_pool_create(JF_MIN(jf_processor_count(), 4), &error);
    require(pool && (cpu = jf_indexer_create(JF_ON_CPU, pool, &error)), &error);
    gpu = jf_indexer_create(0, NULL, &error);
    if (gpu)
        compare_processors();
    else
        testSkip(1, "no GPU");
    index_stills(JF_INDEX_KNOWN_CELL, 0.98);
    index_stills(JF_INDEX_ANY_CELL, 0.9);
    refuse_strays(JF_INDEX_KNOWN_CELL, rounds(1000));
    refuse_strays(JF_INDEX_ANY_CELL, rounds(gpu ? 1000 : 200));
    find_several_lattices(JF_INDEX_KNOWN_CELL, 4);
    find_several_lattices(JF_INDEX_ANY_CELL, 2);
    index_wedges(JF_INDEX_KNOWN_CELL);
    index_wedges(JF_INDEX_ANY_CELL);
    bear_wrong_distance(JF_INDEX_KNOWN_CELL);
    bear_wrong_distance(JF_INDEX_ANY_CELL);
    bear_tilt(0.3);
    bear_tilt(1.5);
    bear_large_tilt(3, 4 * FORMS, 0.75);
    bear_large_tilt(5, 2 * FORMS, 0.25);
    refuse_bent_parts();
    keep_pseudo_symmetry();
    refuse_one_wrong_axis();
    report_cells();
    name_causes();
    jf_indexer_destroy(gpu);
    jf_indexer_destroy(cpu);
    jf_pool_destroy(pool);
    return testDone();
}
