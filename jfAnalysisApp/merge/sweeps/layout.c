#include "merge/sweeps/layout.h"

#include <stdlib.h>

#include "model/like_axes.h"

/* The time of a fit goes with the cube of its parameters, so many sweeps get fewer each. */
enum { MOST_SCALE_KNOTS = 160, MOST_DECAY_KNOTS = 40, MOST_ABSORPTION_TERMS = 200 };
static const double scale_spacing = 4, decay_spacing = 15; /* degrees */

/* Standard deviations: of a curve's level, of its drift over one degree, and of its bend. */
typedef struct expected_curve {
    double level, drift, bend;
    int kind;
} expected_curve;

static const expected_curve usual_scale = {10, 0.05, 2e-3, JF_SCALE_BEND};
static const expected_curve usual_decay = {20, 0.3, 5e-3, JF_DECAY_BEND};
/* Of a term's r.m.s. effect; that of absorption falls with its degree. */
static const double usual_absorption = 0.03, usual_unevenness = 0.01;

static jf_span take_parameters(jf_layout *own, uint32_t count)
{
    own->parameter_count += count;
    return (jf_span){own->parameter_count - count, count};
}

static double range_of(const jf_observed_crystal *crystal)
{
    return fabs(crystal->model.scan.step) * crystal->model.scan.frames;
}

static jf_span take_knots(jf_layout *own, const jf_observed_crystal *crystal, double spacing)
{
    const double steps = fmin(round(range_of(crystal) / spacing), crystal->model.scan.frames);
    return take_parameters(own, (uint32_t)steps + 1);
}

static jf_sweep_terms describe(const jf_observed_crystal *crystal, uint32_t first_frame)
{
    const jf_model *model = &crystal->model;
    const jf_basis axes = jf_axes_of_lattice(&model->lattice);
    jf_sweep_terms own = {jf_reciprocal(&axes), .beam = {1, 0, 0},
                          .frames = {first_frame, JF_MAX(model->scan.frames, 1)}};
    if (!crystal->has_orientation)
        return own;
    const jf_basis frame = jf_cambridge_frame(model);
    for (int i = 0; i < 3; i++)
        own.reciprocal.v[i] = jf_project(&frame, own.reciprocal.v[i]);
    own.beam = jf_scale(jf_project(&frame, model->geometry.beam), 1 / model->geometry.wavelength);
    own.start = model->scan.start * JF_DEGREE, own.step = model->scan.step * JF_DEGREE;
    return own;
}

/* The surfaces come last, where a row's many terms make the least work. */
static void share_out(jf_layout *own, const jf_sweeps *sweeps)
{
    const jf_observed_crystal *crystals = sweeps->crystals;
    double range = 0;
    uint32_t degree = JF_MOST_DEGREE;
    for (size_t i = 0; i < sweeps->count; i++)
        range += range_of(&crystals[i]);
    while (sweeps->count * degree * (degree + 2) > MOST_ABSORPTION_TERMS)
        degree -= 2;
    for (size_t i = 0; i < sweeps->count; i++) {
        jf_sweep_terms *sweep = &own->sweeps[i];
        *sweep = describe(&crystals[i], own->frame_count);
        own->frame_count += sweep->frames.count;
        sweep->scale = take_knots(own, &crystals[i], fmax(scale_spacing, range / MOST_SCALE_KNOTS));
        sweep->decay = take_knots(own, &crystals[i], fmax(decay_spacing, range / MOST_DECAY_KNOTS));
    }
    for (size_t i = 0; i < sweeps->count; i++)
        if (crystals[i].has_orientation)
            own->sweeps[i].absorption = take_parameters(own, degree * (degree + 2));
    const jf_span detector = take_parameters(own, JF_DETECTOR_TERMS);
    for (size_t i = 0; i < sweeps->count; i++)
        if (crystals[i].has_orientation)
            own->sweeps[i].detector = detector;
}

static void restrain(jf_layout *own, jf_restraint restraint)
{
    own->restraints[own->restraint_count++] = restraint;
}

static void restrain_curve(jf_layout *own, jf_span knots, double range, expected_curve usual)
{
    const double spacing = range / JF_MAX(knots.count - 1, 1);
    const double drift = 1 / (usual.drift * sqrt(spacing)), bend = pow(spacing, -1.5) / usual.bend;
    restrain(own, (jf_restraint){{knots.first, 1}, {1 / usual.level}, JF_FIXED_RESTRAINT});
    for (uint32_t i = knots.first; i + 1 < knots.first + knots.count; i++)
        restrain(own, (jf_restraint){{i, 2}, {drift, -drift}, JF_FIXED_RESTRAINT});
    for (uint32_t i = knots.first; i + 2 < knots.first + knots.count; i++)
        restrain(own, (jf_restraint){{i, 3}, {bend, -2 * bend, bend}, usual.kind});
}

/* Over the sphere, of one that jf_spherical_harmonics gives. */
static double harmonic_rms(int degree, int order)
{
    double square = (order ? 0.5 : 1) / (2 * degree + 1);
    for (int i = 1; i <= order; i++)
        square *= (double)(degree + i) * (degree + 1 - i) / ((2 * i - 1) * (2 * i - 1));
    return sqrt(square);
}

static void restrain_absorption(jf_layout *own, jf_span terms)
{
    for (uint32_t i = 0; i < terms.count; i++) {
        const int degree = (int)sqrt(i + 1), order = ((int)i + 2 - degree * degree) / 2;
        const double factor = harmonic_rms(degree, order) * degree / usual_absorption;
        restrain(own,
                 (jf_restraint){{terms.first + i, 1}, {factor}, JF_ABSORPTION_TERM + degree - 1});
    }
}

bool jf_lay_out(jf_layout *layout, const jf_sweeps *sweeps, jf_error *error)
{
    *layout = (jf_layout){.sweep_count = (uint32_t)sweeps->count};
    if (!(layout->sweeps = jf_allocate(sweeps->count, sizeof *layout->sweeps, error)))
        return false;
    share_out(layout, sweeps);
    if (!(layout->restraints =
              jf_allocate(layout->parameter_count, 2 * sizeof *layout->restraints, error)))
        return false;
    for (size_t i = 0; i < sweeps->count; i++) {
        restrain_curve(layout, layout->sweeps[i].scale, range_of(&sweeps->crystals[i]),
                       usual_scale);
        restrain_curve(layout, layout->sweeps[i].decay, range_of(&sweeps->crystals[i]),
                       usual_decay);
        restrain_absorption(layout, layout->sweeps[i].absorption);
    }
    for (uint32_t i = layout->parameter_count - JF_DETECTOR_TERMS; i < layout->parameter_count; i++)
        restrain(layout, (jf_restraint){{i, 1}, {0.5 / usual_unevenness}, JF_DETECTOR_TERM});
    return true;
}

void jf_layout_reach(jf_layout *layout, double inverse_d_squared)
{
    for (jf_sweep_terms *sweep = layout->sweeps; sweep < layout->sweeps + layout->sweep_count;
         sweep++) {
        const double sin_theta = sqrt(inverse_d_squared) / (2 * jf_length(sweep->beam));
        sweep->zoom = 1 / sin(2 * asin(fmin(fmax(sin_theta, 1e-6), sqrt(0.5))));
    }
}

void jf_layout_free(jf_layout *layout)
{
    free(layout->sweeps);
    free(layout->restraints);
}
