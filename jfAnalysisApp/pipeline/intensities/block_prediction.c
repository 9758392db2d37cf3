#include "pipeline/intensities/block_prediction.h"

#include <stdlib.h>

#include "integrate/shape_learner.h"
#include "model/like_axes.h"
#include "pipeline/intensities/crossings.h"

/* Standard deviations of its rocking curve within which another crystal's reflection matters. */
static const double reach_of_others = 3;
/* The curve is learnt twice more before the rows are used, and may grow by this factor. */
static const double growth = 1.2;
/* Standard deviations by which a centre may have moved since the last block's model. */
static const double most_move = 1;

static jf_lattice lattice_in_laboratory(const jf_segment *segment, double angle)
{
    jf_lattice lattice = jf_lattice_at(&segment->path, angle);
    jf_vec3 *const axes[] = {&lattice.a, &lattice.b, &lattice.c};
    for (size_t i = 0; i < JF_COUNT(axes); i++)
        *axes[i] = jf_rotate(*axes[i], segment->model.axis, angle * JF_DEGREE);
    return lattice;
}

/* The crystal's turn for each of the goniometer's. A slip is part of it, and near the axis even a
 * slight one changes the Lorentz factor. */
static jf_vec3 turning_at(const jf_segment *segment, double angle)
{
    return jf_add(segment->model.axis, jf_rotate(jf_slip_rate_at(&segment->path, angle),
                                                 segment->model.axis, angle * JF_DEGREE));
}

/* The knots are too far apart to follow a slip that starts or stops. */
static double slip_error_at(const jf_crystal_path *path, double angle)
{
    return jf_length(jf_subtract(jf_slip_rate_at(path, angle + path->spacing),
                                 jf_slip_rate_at(path, angle - path->spacing))) /
           2;
}

/* The larger of that and of what the spots show. Frames that were lost may have no finite one. */
static double rate_error_of(const jf_segment *segment, const jf_block_of_frames *block,
                            double angle)
{
    double most = slip_error_at(&segment->path, angle);
    for (int32_t frame = block->first; frame < block->end; frame++) {
        const double error = jf_rate_error_on(&segment->steadiness, segment->first + frame);
        most = isfinite(error) ? fmax(most, error) : most;
    }
    return most;
}

static bool list(jf_block_prediction *own, jf_pool *pool, const jf_config *config, jf_window window,
                 double angle, jf_crossings crossings, jf_error *error)
{
    const jf_spot_shape shape = jf_first_shape(&config->model.geometry, window);
    jf_predict_plan plan;
    crossings.solver = (jf_line_solver){&plan, jf_solve_crossings};
    crossings.block = &own->block, crossings.shape = &shape;
    return jf_predict_plan_make(&plan, config, window, angle, error) &&
           jf_solve_lines(pool, own->scratch, &crossings.solver, &own->rows, &own->count, error);
}

static jf_crossings crossings_within_reach(const jf_block_prediction *own)
{
    const double reach = growth * own->block.rocking->reach;
    return (jf_crossings){.before = reach, .after = reach, .speed = 1};
}

static bool list_others(jf_block_prediction *own, jf_pool *pool, jf_config config,
                        const jf_segment *segment, const jf_kept_frame *last, double middle,
                        jf_error *error)
{
    const jf_lattice ours = jf_lattice_at(&segment->path, middle);
    const jf_basis primitive = jf_reduced_axes(&ours);
    config.model.geometry = last->found.geometry, config.model.axis = last->found.axis;
    for (int i = 0; last->lattice_count > 1 && i < last->lattice_count; i++) {
        config.model.lattice = last->lattices[i];
        const jf_basis other = jf_reduced_axes(&last->lattices[i]);
        if (!jf_same_lattice(&primitive, &other, JF_SAME_CRYSTAL) &&
            !list(own, pool, &config, last->window, middle, crossings_within_reach(own), error))
            return false;
    }
    return true;
}

bool jf_predict_block(jf_block_prediction *own, jf_pool *pool, const jf_segment *segment,
                      const jf_kept_frame *last, jf_predict_settings settings, jf_error *error)
{
    jf_block_of_frames *block = &own->block;
    const jf_scan scan = segment->model.scan;
    const double middle = scan.start + scan.step * (block->first + block->end) / 2;
    const jf_vec3 turning = turning_at(segment, middle);
    const double speed = jf_length(turning);
    block->step = speed * scan.step, block->wavelength = segment->model.geometry.wavelength;
    block->slip_error = rate_error_of(segment, block, middle);
    jf_config config = {.model = segment->model, .predict = settings};
    config.model.lattice = lattice_in_laboratory(segment, middle);
    config.model.axis = jf_unit(turning);
    config.model.scan.step = block->step * (block->end - block->first);
    config.predict.mosaicity = jf_widest_rocking(block->rocking);
    config.predict.sigmas = block->rocking->reach;
    config.predict.bandwidth = 0;
    jf_crossings crossings = crossings_within_reach(own);
    crossings.before = own->follows ? most_move : crossings.before;
    crossings.speed = speed, crossings.offsets = &segment->offsets;
    own->count = 0;
    if (!list(own, pool, &config, last->window, 0, crossings, error))
        return false;
    own->own_count = own->count;
    return list_others(own, pool, config, segment, last, middle, error);
}

uint32_t jf_add_other_crystals(const jf_block_prediction *own, int32_t frame, jf_site *sites,
                               uint32_t count)
{
    const jf_reflection *rows = own->rows.data;
    for (uint32_t i = own->own_count; i < own->count; i++) {
        const jf_passage other = jf_passage_of(&own->block, &rows[i]).passage;
        if (fabs(frame + 0.5 - other.centre) - 0.5 < reach_of_others * other.width)
            sites[count++] = jf_site_on(&other, frame);
    }
    return count;
}

void jf_block_prediction_free(jf_block_prediction *own)
{
    free(own->rows.data);
    for (size_t i = 0; i < JF_COUNT(own->scratch); i++)
        free(own->scratch[i].data);
}
