/* The chief rings of hexagonal ice, a = 4.498 Å and c = 7.338 Å. */
#ifndef JF_MODEL_ICE_H
#define JF_MODEL_ICE_H

#include <math.h>

#include "base/base.h"

enum { JF_ICE_RINGS = 9 };

JF_SHARED double jf_ice_inverse_d_squared(int ring)
{
    const double d[JF_ICE_RINGS] = {3.895, 3.669, 3.441, 2.671, 2.249, 2.071, 1.948, 1.917, 1.883};
    return 1 / (d[ring] * d[ring]);
}

JF_SHARED bool jf_is_on_ice(double inverse_d2, double width)
{
    bool on_ice = false;
    for (int ring = 0; ring < JF_ICE_RINGS; ring++)
        on_ice |= fabs(inverse_d2 - jf_ice_inverse_d_squared(ring)) <= width;
    return on_ice;
}

#endif
