/* What a block of frames predicts, of its own crystal and of others. */
#include <stdlib.h>
#include <testMain.h>

#include "cpu/lattice_points.h"
#include "integrate/shape_learner.h"
#include "model/like_axes.h"
#include "pipeline/intensities/block_prediction.h"
#include "support/fixtures/pipeline_fixture.h"
#include "support/patterns.h"

enum { SIDE = 600, FIRST = 40, END = 45, FRAME = 42, MOST_SITES = 4000 };

static const jf_predict_settings settings = {
    .d_min = 2.5, .min_zeta = 0.05, .polarisation = 0.5, .polarisation_normal = {0, 1, 0}};
static jf_segment segment;
static jf_kept_frame frame;
static jf_spot_shape shape;
static jf_rocking rocking;

static void set_scene(void)
{
    const jf_typed_geometry typed = {SIDE / 2.0, SIDE / 2.0, 80, 0.172, .wavelength = 1};
    segment.model = (jf_model){.has_geometry = true,
                               .has_axis = true,
                               .geometry = jf_geometry_from_typed(&typed),
                               .axis = {1, 0, 0},
                               .scan = {25, 0.1, 100}};
    segment.steadiness = (jf_steadiness){.width = 4, .count = 25};
    segment.offsets.layout = jf_module_layout_of(&segment.model.geometry);
    frame.found = segment.model;
    frame.window = (jf_window){.width = SIDE, .height = SIDE};
    shape = jf_first_shape(&segment.model.geometry, frame.window);
    rocking = jf_first_rocking(0.08);
}

static jf_block_prediction predict(jf_basis axes)
{
    jf_block_prediction made = {
        .block = {.first = FIRST, .end = END, .shape = &shape, .rocking = &rocking}};
    jf_error error;
    segment.path = (jf_crystal_path){JF_CENTRING_P, 1, .spacing = 3, .axes = {axes}};
    require(jf_predict_block(&made, NULL, &segment, &frame, settings, &error), &error);
    return made;
}

static bool is_among(jf_site site, const jf_site *sites, uint32_t count)
{
    for (const jf_site *each = sites; each < sites + count; each++)
        if (hypotf(each->x - site.x, each->y - site.y) < 0.01F)
            return true;
    return false;
}

/* Of a lone crystal's reflections, those that are within so many widths of the frame but not among
 * the sites; and those that are further off, but among them. */
static int count_misplaced(const jf_block_prediction *alone, const jf_site *sites, uint32_t count)
{
    const jf_reflection *rows = alone->rows.data;
    int misplaced = 0;
    for (const jf_reflection *row = rows; row < rows + alone->own_count; row++) {
        const double widths = (fabsf(row->delta) - 0.05) * row->zeta / 0.08;
        const bool is_site = is_among((jf_site){row->x, row->y, 1}, sites, count);
        misplaced += is_site ? widths > 3.5 : widths < 2.5;
    }
    return misplaced;
}

static bool is_same_row(const jf_reflection *a, const jf_reflection *b)
{
    return a->h == b->h && a->k == b->k && a->l == b->l &&
           hypotf(a->x - b->x, a->y - b->y) < 1e-3F && fabsf(a->delta - b->delta) < 1e-4F &&
           fabsf(a->d / b->d - 1) + fabsf(a->zeta - b->zeta) + fabsf(a->lorentz - b->lorentz) +
                   fabsf(a->excitation - b->excitation) + fabsf(a->sensor - b->sensor) +
                   fabsf(a->polarisation - b->polarisation) <
               1e-5F;
}

/* Of the general predictor's rows that are centred from the frame `from` on, those that the block
 * lacks. */
static int count_lacking(const jf_block_prediction *made, jf_basis axes, double from)
{
    const jf_scan scan = segment.model.scan;
    const double middle = (made->block.first + made->block.end) / 2.0;
    jf_config config = {.model = segment.model, .predict = settings};
    jf_predict_plan plan;
    jf_buffer scratch = {0}, list = {0};
    uint32_t count = 0;
    jf_error error;
    config.model.lattice = jf_lattice_of_axes(axes, JF_CENTRING_P);
    config.model.scan.step *= made->block.end - made->block.first;
    config.predict.mosaicity = jf_mosaicity_of(&rocking), config.predict.sigmas = rocking.reach;
    require(jf_predict_plan_make(&plan, &config, frame.window, scan.start + middle * scan.step,
                                 &error) &&
                jf_list_reflections(NULL, &scratch, &plan, &list, &count, &error),
            &error);
    const jf_reflection *wanted = list.data, *next = made->rows.data, *end = next + made->own_count;
    int lacking = count == 0;
    for (const jf_reflection *row = wanted; row < wanted + count; row++) {
        if (middle + row->delta / scan.step < from)
            continue;
        while (next < end && !is_same_row(next, row))
            next++;
        lacking += next == end;
    }
    free(scratch.data), free(list.data);
    return lacking;
}

static void compare_with_predictor(jf_basis axes, double step, double mosaicity)
{
    jf_error error;
    segment.model.scan.step = step, rocking = jf_first_rocking(mosaicity);
    jf_block_prediction made = predict(axes);
    const uint32_t all = made.count;
    const int lacking = count_lacking(&made, axes, -INFINITY);
    made.block.first = END, made.block.end = 2 * END - FIRST, made.follows = true;
    require(jf_predict_block(&made, NULL, &segment, &frame, settings, &error), &error);
    testOk(
        lacking == 0 && count_lacking(&made, axes, END) == 0 && made.count < all,
        "with a step of %g and a mosaicity of %g, %u rows hold the predictor's in order, and the "
        "next block's %u those that are not past",
        step, mosaicity, all, made.count);
    jf_block_prediction_free(&made);
}

MAIN(test_block_prediction)
{
    static jf_site sites[MOST_SITES];
    jf_random random = {3};
    testPlan(6);
    set_scene();
    const jf_basis own = oriented_axes(&(recipe){.form = &crystal_forms[3]}, &random),
                   other = oriented_axes(&(recipe){.form = &crystal_forms[3]}, &random);
    jf_block_prediction first = predict(own), second = predict(other);

    /* The indexer may have them in either order, and the segment's on other axes. */
    frame.lattice_count = 2;
    frame.lattices[0] = jf_lattice_of_axes(other, JF_CENTRING_P);
    frame.lattices[1] = (jf_lattice){own.v[1], own.v[2], jf_scale(own.v[0], 1.005), JF_CENTRING_P};
    jf_block_prediction both = predict(own);
    testOk(both.own_count == first.count && both.count == first.count + second.count,
           "a second crystal adds its %u reflections to the segment's %u, and no more",
           second.count, first.count);
    const uint32_t count = jf_add_other_crystals(&both, FRAME, sites, 0);
    testOk(count > 20 && count < second.count && count_misplaced(&second, sites, count) == 0,
           "the %u that are on a frame become its sites", count);

    frame.lattice_count = 1;
    jf_block_prediction stale = predict(own);
    testOk(stale.count == first.count, "a lone lattice of the indexer's is no second crystal");
    jf_block_prediction_free(&first), jf_block_prediction_free(&second);
    jf_block_prediction_free(&both), jf_block_prediction_free(&stale);

    segment.model.geometry.thickness = 0.45, segment.model.geometry.mu = 3.9;
    segment.model.geometry.parallax = true, segment.model.axis = jf_unit(jf_vec(1, 0.3, 0.4));
    compare_with_predictor(own, 0.1, 0.08);
    compare_with_predictor(other, -0.2, 0.3);
    compare_with_predictor(own, 1, 2);
    return testDone();
}
