#include "features/runs/rotation/orientation.h"

/* A lattice from a narrow wedge may be wrong, so the first is one that so many renewals have kept.
 */
enum { STEADY_SOLUTIONS = 3 };
static const double steady_degrees = 0.5, stale_degrees = 2;
/* Past these, two lattices are of two crystals. */
static const double most_degrees = 8, most_strain = 0.06;

static jf_basis reduced_axes(const jf_crystal *crystal)
{
    jf_basis axes;
    for (int i = 0; i < 3; i++)
        axes.v[i] = jf_vec(crystal->axes[i][0], crystal->axes[i][1], crystal->axes[i][2]);
    return jf_niggli(jf_primitive(&axes, jf_centring_of_letter(crystal->centring)));
}

static jf_pose pose_of(const jf_view *view, const jf_result *result, int lattice)
{
    const jf_scalars *scalars = &result->scalars;
    return (jf_pose){reduced_axes(&result->crystals[lattice]),
                     jf_rotate(view->geometry.beam, view->axis, -scalars->angle * JF_DEGREE),
                     scalars->index.twist};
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

/* One wedge hardly tells a turn of the crystal about the beam from one of the detector. The
 * detector stays where it is, so what its twist has over the mean is taken off the crystal's turn.
 */
static double degrees_between(const jf_pose *from, const jf_pose *to, double mean_twist)
{
    jf_vec3 turn;
    if (!find_turn(&from->axes, &to->axes, &turn)) {
        if (!find_turn(&to->axes, &from->axes, &turn))
            return INFINITY;
        turn = jf_scale(turn, -1);
    }
    turn = jf_add_scaled(turn, to->beam, mean_twist - to->twist);
    return jf_length(jf_add_scaled(turn, from->beam, from->twist - mean_twist)) / JF_DEGREE;
}

static void take_solution(jf_orientation *own, const jf_view *view, const jf_result *result)
{
    const jf_pose pose = pose_of(view, result, 0);
    const double mean_twist = (own->twists += pose.twist) / ++own->solutions;
    const bool is_steady =
        own->version > 0 && degrees_between(&own->latest, &pose, mean_twist) < steady_degrees;
    own->steady = is_steady ? own->steady + 1 : 0;
    own->latest = pose;
    own->version = result->scalars.index.version;
    own->angle = result->scalars.angle;
    if (!own->has_first && own->steady >= STEADY_SOLUTIONS)
        own->first = pose, own->has_first = true;
    own->turns[1] = own->turns[0];
    own->turns[0] = own->has_first ? INFINITY : 0;
    for (int i = 0; own->has_first && i < result->scalars.index.lattices; i++) {
        const jf_pose any = pose_of(view, result, i);
        own->turns[0] = fmin(own->turns[0], degrees_between(&own->first, &any, mean_twist));
    }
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
        take_solution(orientation, view, result);
    const double turn = fmin(orientation->turns[0], orientation->turns[1]);
    return isinf(turn) && orientation->steady == 0 ? 0 : turn;
}
