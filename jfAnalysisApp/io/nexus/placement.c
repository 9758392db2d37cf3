#include "io/nexus/placement.h"

/* Pixels by which a panel's corner may be off its place in the image. */
static const double panel_tolerance = 0.05;

const jf_placement jf_unmoved = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {0, 0, 0}};

jf_vec3 jf_place_direction(const jf_placement *placement, jf_vec3 direction)
{
    const jf_vec3 along_x = jf_scale(placement->x, direction.x);
    return jf_add_scaled(jf_add_scaled(along_x, placement->y, direction.y), placement->z,
                         direction.z);
}

jf_vec3 jf_place_point(const jf_placement *placement, jf_vec3 point)
{
    return jf_add(placement->origin, jf_place_direction(placement, point));
}

jf_placement jf_place_within(const jf_placement *outer, const jf_placement *inner)
{
    return (jf_placement){jf_place_direction(outer, inner->x), jf_place_direction(outer, inner->y),
                          jf_place_direction(outer, inner->z),
                          jf_place_point(outer, inner->origin)};
}

jf_placement jf_turn(jf_vec3 axis, double degrees)
{
    return (jf_placement){.x = jf_rotate(jf_unmoved.x, axis, degrees * JF_DEGREE),
                          .y = jf_rotate(jf_unmoved.y, axis, degrees * JF_DEGREE),
                          .z = jf_rotate(jf_unmoved.z, axis, degrees * JF_DEGREE)};
}

/* `residual` is from where the image has a corner of the panel to where the panel has it. */
static bool check_corner(const jf_geometry *image, jf_vec3 residual, jf_error *error)
{
    const double off_plane = fabs(jf_dot(residual, jf_panel_normal(image)));
    if (off_plane > panel_tolerance * image->pixel_x)
        return jf_fail(error, "it is off the plane of the first, and panels must be coplanar");
    if (jf_length(residual) > panel_tolerance * image->pixel_x)
        return jf_fail(error, "it is not where its offset in the image puts it, and panels must "
                              "share one pixel grid");
    return true;
}

bool jf_join_panel(jf_geometry *image, const jf_geometry *panel, uint32_t x, uint32_t y,
                   jf_error *error)
{
    if (!jf_geometry_check(panel, error))
        return false;
    if (image->pixel_x == 0) {
        *image = *panel;
        image->origin = jf_position(panel, -(double)x, -(double)y);
    }
    for (uint32_t corner = 0; corner < 4; corner++) {
        const double along = corner % 2 ? panel->width : 0, down = corner / 2 ? panel->height : 0;
        const jf_vec3 expected = jf_position(image, x + along, y + down);
        if (!check_corner(image, jf_subtract(jf_position(panel, along, down), expected), error))
            return false;
    }
    image->width = JF_MAX(image->width, x + panel->width);
    image->height = JF_MAX(image->height, y + panel->height);
    return jf_geometry_check(image, error);
}
