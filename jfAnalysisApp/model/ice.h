/* The rings of ice to 1.17 Å, from a = 4.498 Å and c = 7.338 Å, less the reflections that the
 * oxygens all but cancel. Cubic ice shares them, and adds those at 1.835, 1.589 and 1.458 Å. */
#ifndef JF_MODEL_ICE_H
#define JF_MODEL_ICE_H

#include <math.h>

#include "base/base.h"

enum { JF_ICE_RINGS = 9 /* the chief ones, which come first */, JF_ALL_ICE_RINGS = 22 };

JF_SHARED double jf_ice_inverse_d_squared(int ring)
{
#define AT(d) (1 / ((d) * (d)))
    static const double rings[JF_ALL_ICE_RINGS] = {
        AT(3.895), AT(3.669), AT(3.441), AT(2.671), AT(2.249), AT(2.071), AT(1.948), AT(1.917),
        AT(1.883), AT(1.835), AT(1.720), AT(1.589), AT(1.524), AT(1.472), AT(1.458), AT(1.444),
        AT(1.373), AT(1.366), AT(1.298), AT(1.261), AT(1.224), AT(1.172)};
#undef AT
    return rings[ring];
}

/* Of the chief rings. */
JF_SHARED bool jf_is_on_ice(double inverse_d2, double width)
{
    bool on_ice = false;
    for (int ring = 0; ring < JF_ICE_RINGS; ring++)
        on_ice |= fabs(inverse_d2 - jf_ice_inverse_d_squared(ring)) <= width;
    return on_ice;
}

#endif
