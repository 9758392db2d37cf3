#include "model/crystal_path.h"

#include "model/like_axes.h"

jf_lattice jf_lattice_at(const jf_crystal_path *path, double angle)
{
    const uint32_t last = path->knots - 1;
    const double place = last ? fmin(fmax((angle - path->first) / path->spacing, 0), last) : 0;
    const uint32_t before = (uint32_t)place, after = JF_MIN(before + 1, last);
    jf_vec3 axes[3];
    for (int i = 0; i < 3; i++)
        axes[i] = jf_add_scaled(jf_scale(path->axes[before].v[i], before + 1 - place),
                                path->axes[after].v[i], place - before);
    return (jf_lattice){axes[0], axes[1], axes[2], path->centring};
}

/* Over the spacing of two knots. A small turn w moves each axis by w × it, so the sum of
 * reciprocal axis × move is 2w. */
jf_vec3 jf_slip_rate_at(const jf_crystal_path *path, double angle)
{
    const double end = path->first + (path->knots - 1) * path->spacing, half = fabs(path->spacing);
    const double from = fmax(angle - half, fmin(path->first, end));
    const double to = fmin(angle + half, fmax(path->first, end));
    jf_vec3 sum = {0, 0, 0};
    if (!(to > from))
        return sum;
    const jf_lattice one = jf_lattice_at(path, from), other = jf_lattice_at(path, to);
    const jf_basis before = jf_axes_of_lattice(&one), after = jf_axes_of_lattice(&other);
    const jf_basis reciprocal = jf_reciprocal(&before);
    for (int i = 0; i < 3; i++)
        sum = jf_add(sum, jf_cross(reciprocal.v[i], jf_subtract(after.v[i], before.v[i])));
    return jf_scale(sum, 1 / (2 * (to - from) * JF_DEGREE));
}
