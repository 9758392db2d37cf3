/* Where the parts of an instrument are: rigid motions, and panels that join to one flat image. */
#ifndef JF_IO_NEXUS_PLACEMENT_H
#define JF_IO_NEXUS_PLACEMENT_H

#include "model/geometry.h"

/* A frame of reference: its axes and origin, as seen from its parent. */
typedef struct jf_placement {
    jf_vec3 x, y, z, origin;
} jf_placement;

extern const jf_placement jf_unmoved;

jf_vec3 jf_place_direction(const jf_placement *placement, jf_vec3 direction);
jf_vec3 jf_place_point(const jf_placement *placement, jf_vec3 point);
/* `inner`, as seen from the parent of `outer`. */
jf_placement jf_place_within(const jf_placement *outer, const jf_placement *inner);
/* A right-handed turn about a unit axis. */
jf_placement jf_turn(jf_vec3 axis, double degrees);

/* Adds a panel whose first pixel is pixel (x, y) of the image. `image` starts from zeros. Refuses
 * a panel that is off the plane or the pixel grid of the first. */
bool jf_join_panel(jf_geometry *image, const jf_geometry *panel, uint32_t x, uint32_t y,
                   jf_error *error);

#endif
