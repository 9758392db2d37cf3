/* Tells the reflections that lie in a shadow, from their background beside the others' on a frame.
 * Nothing reaches the detector there, which is not to say that nothing was diffracted. */
#ifndef JF_INTEGRATE_SHADE_H
#define JF_INTEGRATE_SHADE_H

#include "stages/integrate.h"

enum { JF_LIGHT_BANDS = 16 };

/* Median backgrounds: of the frame, and by distance from the beam. */
typedef struct jf_light {
    double overall, bands[JF_LIGHT_BANDS];
} jf_light;

jf_light jf_light_of(const jf_spot_shape *shape, const jf_site *sites, const jf_partial *partials,
                     size_t count);
bool jf_is_shaded(const jf_light *light, const jf_integrate_plan *plan, jf_site site,
                  const jf_partial *partial);

#endif
