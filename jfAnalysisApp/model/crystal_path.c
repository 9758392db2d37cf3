#include "model/crystal_path.h"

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
