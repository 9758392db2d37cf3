#include "features/runs/rotation/orientation.h"

/* A lattice from a narrow wedge may be wrong, so the first is one that so many renewals have kept.
 */
enum { STEADY_SOLUTIONS = 3 };
/* A wrong axis gives loose lattices, of which one may bear it out by chance. */
enum { LEAST_WITNESSES = 2 };
static const double steady_degrees = 0.5, stale_degrees = 2;
/* Degrees for each degree of the scan. An axis that is 3° out gives as much. */
static const double slow_rate = 0.05;
static const double rate_scatter = 0.8, least_departing = 0.25; /* shares */
static const double least_span = 2, most_span = 12; /* degrees over which a rate is taken */
static const double wedge_lag = 3; /* about the degrees from a wedge's middle to its last frame */
/* A wrong axis turns the crystal about itself too: by a share of the turn across it that grows with
 * that turn's rate, and is at most so many times the rate. */
static const double most_along = 3, along_scatter = 0.3; /* degrees */
static const double twist_scatter = 0.3 * JF_DEGREE;
/* Past these, two lattices are of two crystals. */
static const double most_degrees = 8, most_strain = 0.06;

static jf_basis reduced_axes(const jf_crystal *crystal)
{
    jf_basis axes;
    for (int i = 0; i < 3; i++)
        axes.v[i] = jf_vec(crystal->axes[i][0], crystal->axes[i][1], crystal->axes[i][2]);
    return jf_niggli(jf_primitive(&axes, jf_centring_of_letter(crystal->centring)));
}

static jf_pose pose_of(const jf_wedge_lattices *wedge, int lattice)
{
    return (jf_pose){reduced_axes(&wedge->crystals[lattice]),
                     jf_rotate(wedge->beam, wedge->axis, -wedge->angle * JF_DEGREE), wedge->twist};
}

/* The largest change of a length or an angle, as a share or in radians. */
static double strain_between(const jf_basis *one, const jf_basis *other)
{
    double strain = 0;
    for (int i = 0; i < 3; i++)
        for (int j = 0; j <= i; j++) {
            const double change = jf_dot(one->v[i], one->v[j]) - jf_dot(other->v[i], other->v[j]);
            strain = fmax(strain, fabs(change) / (2 * jf_length(one->v[i]) * jf_length(one->v[j])));
        }
    return strain;
}

/* The small turn that takes the nearest vectors of a lattice on to some axes, whatever their
 * setting. They may span several of its cells, as when a weak class of reflections has been missed.
 */
static bool find_turn(const jf_basis *lattice, const jf_basis *axes, jf_vec3 *turn)
{
    const jf_change change = jf_change_between(lattice, axes);
    const jf_basis nearest = jf_changed(lattice, &change);
    if (!(fabs(jf_volume(&nearest)) > fabs(jf_volume(lattice)) / 2))
        return false;
    const jf_basis reciprocal = jf_reciprocal(&nearest);
    *turn = (jf_vec3){0};
    for (int i = 0; i < 3; i++)
        *turn = jf_add_scaled(*turn, jf_cross(reciprocal.v[i], axes->v[i]), 0.5);
    return jf_length(*turn) < most_degrees * JF_DEGREE &&
           strain_between(axes, &nearest) < most_strain;
}

/* In degrees; infinite if they are of two crystals. One wedge hardly tells a turn of the crystal
 * about the beam from one of the detector, so the crystal's is taken with the detector at `twist`.
 */
static jf_vec3 turn_between(const jf_pose *from, const jf_pose *to, double twist)
{
    jf_vec3 turn;
    if (!find_turn(&from->axes, &to->axes, &turn)) {
        if (!find_turn(&to->axes, &from->axes, &turn))
            return jf_vec(INFINITY, 0, 0);
        turn = jf_scale(turn, -1);
    }
    turn = jf_add_scaled(turn, to->beam, twist - to->twist);
    return jf_scale(jf_add_scaled(turn, from->beam, from->twist - twist), 1 / JF_DEGREE);
}

/* The detector stays where it is, so it has the mean twist. */
static double degrees_between(const jf_orientation *own, const jf_pose *from, const jf_pose *to)
{
    return jf_length(turn_between(from, to, own->twists / own->solutions));
}

/* A cell that few spots fix may wander from the first by small steps, as no other crystal comes. */
static bool has_wandered(const jf_orientation *own)
{
    return own->is_near_first && own->steady > 0;
}

/* Of the lattice that is nearest to the first one. */
static double measure_slip(jf_orientation *own, const jf_wedge_lattices *wedge)
{
    jf_pose nearest = {0};
    double least = INFINITY;
    for (int i = 0; i < wedge->count; i++) {
        const jf_pose pose = pose_of(wedge, i);
        const double degrees = degrees_between(own, &own->first, &pose);
        if (degrees < least)
            least = degrees, nearest = pose;
    }
    if (isinf(least) && has_wandered(own)) {
        own->first = own->latest, own->axis_error.count = 0;
        return 0;
    }
    own->is_near_first = least < most_degrees / 2;
    if (isinf(least))
        return least;
    const jf_seen_turn seen = {wedge->angle, jf_unit(jf_cross(wedge->axis, nearest.beam)),
                               turn_between(&own->first, &nearest, 0)};
    own->beyond = fmax(own->beyond, jf_turn_beyond_error(&own->axis_error, &seen, wedge->axis));
    jf_axis_error_add(&own->axis_error, &seen);
    return fmin(least, own->beyond);
}

/* While a crystal slips, it turns about another axis, and refinement takes that for a twist. */
static double clipped_twist(const jf_orientation *own, double twist)
{
    if (own->solutions < STEADY_SOLUTIONS || !own->has_first)
        return twist;
    const double mean = own->twists / own->solutions;
    return fmin(fmax(twist, mean - twist_scatter), mean + twist_scatter);
}

/* Returns the degrees from the solution before. */
static double take_latest(jf_orientation *own, const jf_wedge_lattices *wedge)
{
    const jf_pose pose = pose_of(wedge, 0);
    own->twists += clipped_twist(own, pose.twist);
    const double step = own->solutions++ > 0 ? degrees_between(own, &own->latest, &pose) : INFINITY;
    own->steady = step < steady_degrees ? own->steady + 1 : 0;
    own->latest = pose;
    own->angle = wedge->angle;
    return step;
}

/* One solution that is far off may be a wrong one. */
static double sure_turn(const jf_orientation *own, double turn)
{
    return isinf(turn) && own->steady == 0 ? 0 : turn;
}

/* Until the axis is trusted, a turn may be its error alone. */
static double trusted_turn(jf_orientation *own, double turn)
{
    own->doubted = own->trusts_axis ? 0 : fmax(own->doubted, turn);
    return own->trusts_axis ? turn : 0;
}

/* Renewals share their spots, so they show no rate from one to the next. The axis is borne out by a
 * crystal that stays still, or that turns about the axis by more than an error would make it. */
static void judge_axis(jf_orientation *own, const jf_wedge_lattices *wedge)
{
    const jf_vec3 turn =
        own->solutions > 1 ? turn_between(&own->origin, &own->latest, own->twists / own->solutions)
                           : jf_vec(INFINITY, 0, 0);
    const double span = fabs(wedge->angle - own->origin_angle),
                 across = jf_length(jf_cross(turn, wedge->axis));
    const bool is_borne_out =
        across < slow_rate * fmax(span / 2, span - wedge_lag) ||
        (own->steady > 0 &&
         fabs(jf_dot(turn, wedge->axis)) > along_scatter + most_along * across * across / span);
    own->witnesses = span >= least_span && is_borne_out ? own->witnesses + 1 : 0;
    own->trusts_axis = own->witnesses >= LEAST_WITNESSES;
    if (!isfinite(across) || span > most_span)
        own->origin = own->latest, own->origin_angle = wedge->angle;
}

static void take_renewal(jf_orientation *own, const jf_view *view, const jf_result *result)
{
    const jf_index_scalars *index = &result->scalars.index;
    const jf_wedge_lattices wedge = {result->crystals, index->lattices,       view->geometry.beam,
                                     view->axis,       result->scalars.angle, index->twist};
    take_latest(own, &wedge);
    own->version = index->version;
    if (!own->trusts_axis)
        judge_axis(own, &wedge);
    if (!own->has_first && own->steady >= STEADY_SOLUTIONS)
        own->first = own->latest, own->has_first = true;
    own->turns[1] = own->turns[0];
    own->turns[0] = own->has_first ? measure_slip(own, &wedge) : 0;
}

/* Each worker of a cluster counts its own versions. */
static bool is_new(const jf_orientation *own, const jf_scalars *scalars)
{
    return scalars->index.version > own->version ||
           (scalars->index.version < own->version &&
            fabs(scalars->angle - own->angle) > stale_degrees);
}

double jf_orientation_follow(jf_orientation *orientation, const jf_view *view,
                             const jf_result *result)
{
    const jf_index_scalars *index = &result->scalars.index;
    if (index->indexed && index->lattices > 0 && is_new(orientation, &result->scalars))
        take_renewal(orientation, view, result);
    const double turn = fmin(orientation->turns[0], orientation->turns[1]);
    return trusted_turn(orientation, sure_turn(orientation, turn));
}

static bool has_same_volume(const jf_pose *one, const jf_pose *other)
{
    return fabs(fabs(jf_volume(&one->axes) / jf_volume(&other->axes)) - 1) < 3 * most_strain;
}

/* With an axis that is far out, the crystal seems to slip fast from the start, at one rate. Of many
 * wedges, a few depart from that by chance. The first rate is often far too low, so none is held
 * against it. */
static void note_rate(jf_orientation *own, double rate)
{
    const double change = fabs(rate - own->rate), scatter = rate_scatter * fmin(rate, own->rate);
    const bool has_changed = own->rates > 1 && isfinite(change) && change > slow_rate + scatter;
    own->departures += rate < slow_rate || has_changed;
    own->rates += isfinite(rate);
    own->trusts_axis |= own->departures > least_departing * own->rates &&
                        (rate < slow_rate || own->departures >= LEAST_WITNESSES);
    own->rate = rate;
}

/* The first wedge's lattice is given up if the next does not bear it out. */
double jf_orientation_add_wedge(jf_orientation *orientation, const jf_wedge_lattices *lattices)
{
    const double turned = fabs(lattices->angle - orientation->angle);
    const double step = take_latest(orientation, lattices);
    orientation->has_first |=
        isfinite(step) && has_same_volume(&orientation->first, &orientation->latest);
    note_rate(orientation, step / turned);
    if (!orientation->has_first)
        orientation->first = orientation->latest, orientation->axis_error.count = 0;
    return trusted_turn(orientation, sure_turn(orientation, measure_slip(orientation, lattices)));
}
