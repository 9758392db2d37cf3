/* What a block of frames predicts beside its own crystal's reflections. */
#include <stdlib.h>
#include <testMain.h>

#include "integrate/shape_learner.h"
#include "model/like_axes.h"
#include "pipeline/intensities/block_prediction.h"
#include "support/fixtures/pipeline_fixture.h"
#include "support/patterns.h"

enum { SIDE = 600, FIRST = 40, END = 45, FRAME = 42, MOST_SITES = 4000 };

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
    const jf_predict_settings settings = {
        .d_min = 2.5, .min_zeta = 0.05, .polarisation = 0.5, .polarisation_normal = {0, 1, 0}};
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

MAIN(test_block_prediction)
{
    static jf_site sites[MOST_SITES];
    jf_random random = {3};
    testPlan(3);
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
    return testDone();
}
