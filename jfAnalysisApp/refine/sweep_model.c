/* Between a fit's unknowns and the models that they stand for. */
#include "refine/sweep_fit.h"

static void store(double *to, jf_vec3 v)
{
    to[0] = v.x, to[1] = v.y, to[2] = v.z;
}

/* The inverse of jf_moved. */
static void find_moves(const jf_geometry *from, const jf_geometry *to, double moves[JF_MOVES])
{
    const jf_basis before = jf_panel_frame_of(from).axes, after = jf_panel_frame_of(to).axes;
    const jf_basis across = jf_reciprocal(&before);
    jf_vec3 turn = {0};
    for (int i = 0; i < 3; i++)
        turn = jf_add_scaled(turn, jf_cross(across.v[i], after.v[i]), 0.5);
    const double sine = fmin(jf_length(turn), 1);
    store(moves + JF_TURNS, jf_project(&across, jf_scale(turn, sine > 0 ? asin(sine) / sine : 1)));
    store(moves + JF_SHIFTS, jf_vec(0, 0, 0));
    const jf_vec3 shift = jf_subtract(to->origin, jf_moved(from, moves).origin);
    store(moves + JF_SHIFTS, jf_project(&across, jf_scale(shift, 1 / from->pixel_x)));
}

jf_guess jf_guess_of(const jf_model *given, const jf_model *found, double mosaicity)
{
    jf_guess guess = {.lattice = found->lattice, .mosaicity = mosaicity};
    find_moves(&given->geometry, &found->geometry, guess.setup);
    return guess;
}

static jf_basis strained(const jf_basis *reciprocal, const double f[JF_KNOT_TERMS])
{
    const jf_basis rows = {{{1 + f[3], f[8] - f[2], f[7] + f[1]},
                            {f[8] + f[2], 1 + f[4], f[6] - f[0]},
                            {f[7] - f[1], f[6] + f[0], 1 + f[5]}}};
    jf_basis result;
    for (int i = 0; i < 3; i++)
        result.v[i] = jf_project(&rows, reciprocal->v[i]);
    return result;
}

jf_basis jf_knot_reciprocal(const jf_sweep_fit *fit, int knot)
{
    return strained(&fit->reciprocal, fit->unknowns.knots[knot]);
}

jf_guess jf_guess_at(const jf_sweep_fit *fit, int64_t frame)
{
    const double along = (double)(frame - jf_interval_start(fit->sample, fit->first_interval)) /
                         (double)fit->sample->span;
    const double place = fmin(fmax(along, 0), fit->intervals);
    const int knot = JF_MIN((int)place, fit->intervals - 1);
    const double *before = fit->unknowns.knots[knot], *after = fit->unknowns.knots[knot + 1];
    double terms[JF_KNOT_TERMS];
    for (int i = 0; i < JF_KNOT_TERMS; i++)
        terms[i] = before[i] + (place - knot) * (after[i] - before[i]);
    const jf_basis reciprocal = strained(&fit->reciprocal, terms),
                   primitive = jf_reciprocal(&reciprocal);
    jf_guess guess = fit->start;
    guess.lattice =
        jf_lattice_of_axes(jf_changed(&primitive, &fit->setting), fit->start.lattice.centring);
    guess.mosaicity = fit->mosaicity;
    for (int i = 0; i < JF_SETUP_TERMS; i++)
        guess.setup[i] = fit->unknowns.setup[i];
    return guess;
}

/* A turn of the axis about the beam is the same as one of the detector, so it only tilts. */
static jf_vec3 hinge_of(const jf_model *given)
{
    const jf_vec3 hinge = jf_cross(given->axis, given->geometry.beam);
    return jf_length(hinge) > 0 ? jf_unit(hinge) : given->geometry.fast;
}

jf_model jf_refined_model(const jf_sweep_fit *fit)
{
    jf_model model = fit->sample->given;
    model.has_lattice = false;
    if (fit->sample->holds_geometry)
        return model;
    model.axis = jf_rotate(model.axis, hinge_of(&model), fit->unknowns.setup[JF_AXIS_TILT]);
    model.geometry = jf_moved(&model.geometry, fit->unknowns.setup);
    return model;
}

jf_interval_view jf_view_of_interval(const jf_sweep_fit *fit, int interval)
{
    const jf_model *given = &fit->sample->given;
    const jf_panel_frame panel = jf_panel_frame_of(&given->geometry);
    const double *shifts = fit->unknowns.setup + JF_SHIFTS;
    const jf_vec3 shift = jf_combine(&panel.axes, jf_vec(shifts[0], shifts[1], shifts[2]));
    jf_interval_view view = {.fit = fit,
                             .start =
                                 jf_interval_start(fit->sample, fit->first_interval + interval),
                             .model = jf_refined_model(fit),
                             .moves = panel.axes,
                             .pivot = jf_add_scaled(panel.pivot, shift, given->geometry.pixel_x),
                             .hinge = hinge_of(given)};
    view.projection = jf_projection_of(&view.model.geometry);
    for (int i = 0; i < 2; i++) {
        view.reciprocal[i] = jf_knot_reciprocal(fit, interval + i);
        view.axes[i] = jf_reciprocal(&view.reciprocal[i]);
    }
    view.volume = fabs(jf_volume(&view.axes[0]));
    return view;
}
