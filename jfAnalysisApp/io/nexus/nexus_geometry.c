/* The detector and the beam: from NXmx's modules, or from the beam centre and the distance. */
#include "io/nexus/nexus.h"
#include "io/sensor.h"
#include "stages/jungfrau/jungfrau.h"

static const double thinnest_sensor = 1e-6; /* mm; anything less stands for none */

static bool read_sensor(hid_t detector, jf_geometry *geometry, jf_error *error)
{
    if (!jf_nexus_quantity(detector, "sensor_thickness", JF_LENGTH, &geometry->thickness, error))
        return false;
    if (fabs(geometry->thickness) < thinnest_sensor)
        geometry->thickness = 0;
    else if (!jf_h5_read_numbers(detector, "sensor_attenuation_per_mm", &geometry->mu, 1))
        geometry->mu = jf_sensor_attenuation(jf_h5_read_text(detector, "sensor_material").text,
                                             geometry->wavelength);
    geometry->parallax = geometry->mu > 0;
    return true;
}

/* In mm. The file gives pixels, unless it names a unit of length. */
static bool read_centre(hid_t detector, const char *name, double pixel, double *centre)
{
    double scale;
    jf_error no_length;
    if (!jf_h5_read_numbers(detector, name, centre, 1))
        return false;
    *centre *= jf_nexus_scale(detector, name, JF_LENGTH, &scale, &no_length) ? scale : pixel;
    return true;
}

/* Slides a panel whose first pixel is on the beam to where its beam centre is. */
static bool slide_to_centre(hid_t detector, jf_geometry *panel)
{
    double x, y;
    if (!read_centre(detector, "beam_center_x", panel->pixel_x, &x) ||
        !read_centre(detector, "beam_center_y", panel->pixel_y, &y))
        return false;
    panel->origin = jf_add_scaled(jf_add_scaled(panel->origin, panel->fast, -x), panel->slow, -y);
    return true;
}

/* One of a module's two pixel directions, and the place that it starts from. */
static bool read_pixel_step(hid_t module, const char *name, jf_vec3 *direction, double *size,
                            jf_vec3 *origin, jf_error *error)
{
    jf_chain chain;
    if (!jf_nexus_chain(module, name, &chain, error))
        return false;
    const jf_transformation step = chain.links[0];
    if (chain.count == 1 && jf_h5_exists(module, "module_offset")) {
        /* DECTRIS has left the pixel directions out of the chain. */
        if (!jf_nexus_chain(module, "module_offset", &chain, error))
            return false;
    } else {
        chain.links[0] = (jf_transformation){0};
    }
    const jf_placement placed = jf_chain_placement(&chain, 0);
    *direction = jf_unit(jf_place_direction(&placed, jf_scale(step.vector, step.value)));
    *size = fabs(step.value);
    *origin = jf_place_point(&placed, step.offset);
    return true;
}

/* NXmx gives the slow axis first, after any further ones. */
static void read_slow_fast(hid_t module, const char *name, uint32_t *x, uint32_t *y)
{
    double values[H5S_MAX_RANK];
    const size_t count = jf_h5_read_numbers(module, name, values, JF_COUNT(values));
    *x = *y = 0;
    if (count >= 2 && count <= JF_COUNT(values)) {
        *x = (uint32_t)fmin(fmax(values[count - 1], 0), JF_MAX_SIDE + 1);
        *y = (uint32_t)fmin(fmax(values[count - 2], 0), JF_MAX_SIDE + 1);
    }
}

typedef struct module_walk {
    jf_geometry common; /* the beam and the sensor */
    jf_geometry image;
    size_t modules;
    bool lacks_distance;
    jf_error *error;
} module_walk;

/* Some masters give the chain only the distance, and DECTRIS's may give it the wrong sign. */
static void complete_chain(hid_t detector, jf_geometry *panel)
{
    if (panel->origin.x != 0 || panel->origin.y != 0 || panel->fast.z != 0 || panel->slow.z != 0)
        return;
    if (jf_h5_exists(detector, "detectorSpecific"))
        panel->origin.z = -fabs(panel->origin.z);
    slide_to_centre(detector, panel);
}

/* A distance of 0 is one that nobody told the detector. Any other lets the rest be read. */
static void stand_off(jf_geometry *panel, module_walk *walk)
{
    if (panel->origin.z != 0 || panel->fast.z != 0 || panel->slow.z != 0)
        return;
    panel->origin.z = -1;
    walk->lacks_distance = true;
}

static bool add_module(hid_t detector, hid_t module, module_walk *walk)
{
    jf_geometry panel = walk->common;
    jf_vec3 slow_origin;
    uint32_t x, y;
    if (!read_pixel_step(module, "fast_pixel_direction", &panel.fast, &panel.pixel_x, &panel.origin,
                         walk->error) ||
        !read_pixel_step(module, "slow_pixel_direction", &panel.slow, &panel.pixel_y, &slow_origin,
                         walk->error))
        return false;
    read_slow_fast(module, "data_size", &panel.width, &panel.height);
    read_slow_fast(module, "data_origin", &x, &y);
    if (walk->modules == 0 && x == 0 && y == 0 && jf_h5_exists(detector, "beam_center_x"))
        complete_chain(detector, &panel);
    stand_off(&panel, walk);
    walk->modules++;
    return jf_join_panel(&walk->image, &panel, x, y, walk->error);
}

static bool add_modules(hid_t detector, const char *members, module_walk *walk)
{
    bool added = true;
    for (const char *name = members; added && *name; name = jf_h5_next(name)) {
        const hid_t module = H5Gopen2(detector, name, H5P_DEFAULT);
        if (jf_h5_exists(module, "fast_pixel_direction") && !add_module(detector, module, walk))
            added = jf_fail_in(walk->error, "%s", jf_h5_path(module).text);
        jf_h5_close(module);
    }
    return added;
}

/* A DECTRIS master whose detector is swung out says so in NXgeometry, with z towards the source. */
static bool read_swung_out(hid_t detector, jf_geometry *geometry)
{
    double axes[6], metres[3];
    if (jf_h5_read_numbers(detector, "geometry/orientation/value", axes, 6) != 6 ||
        jf_h5_read_numbers(detector, "geometry/translation/distances", metres, 3) != 3 ||
        (axes[2] == 0 && axes[5] == 0))
        return false;
    geometry->fast = jf_unit(jf_vec(-axes[0], axes[1], axes[2]));
    geometry->slow = jf_unit(jf_vec(-axes[3], axes[4], axes[5]));
    geometry->origin = jf_scale(jf_vec(-metres[0], metres[1], metres[2]), 1000);
    return true;
}

static bool read_beam_centre_geometry(hid_t detector, jf_geometry *geometry, bool *found,
                                      jf_error *error)
{
    double distance;
    const char *name =
        jf_h5_exists(detector, "detector_distance") ? "detector_distance" : "distance";
    if (!jf_nexus_quantity(detector, name, JF_LENGTH, &distance, error) ||
        !jf_nexus_quantity(detector, "x_pixel_size", JF_LENGTH, &geometry->pixel_x, error) ||
        !jf_nexus_quantity(detector, "y_pixel_size", JF_LENGTH, &geometry->pixel_y, error))
        return false;
    if (distance < 0)
        return jf_fail(error, "%s must be above 0", name);
    geometry->fast = jf_vec(1, 0, 0), geometry->slow = jf_vec(0, -1, 0);
    geometry->origin = jf_vec(0, 0, -distance);
    *found =
        (distance > 0 && read_swung_out(detector, geometry)) || slide_to_centre(detector, geometry);
    return true;
}

/* Leaves the detector in walk->image, if the file describes one. */
static bool read_detector(hid_t detector, const char *members, module_walk *walk, bool *found)
{
    if (!read_sensor(detector, &walk->common, walk->error) || !add_modules(detector, members, walk))
        return false;
    *found = walk->modules > 0;
    if (*found)
        return true;
    walk->image = walk->common;
    if (!read_beam_centre_geometry(detector, &walk->image, found, walk->error))
        return false;
    stand_off(&walk->image, walk);
    return true;
}

static jf_typed_geometry known_part(const module_walk *walk, bool lacks_wavelength)
{
    jf_typed_geometry part = jf_geometry_to_typed(&walk->image);
    part.parallax = true;
    if (walk->lacks_distance)
        part.distance = 0;
    if (lacks_wavelength)
        part.wavelength = 0;
    return part;
}

/* Raw JUNGFRAU frames are smaller than the converted ones that their geometry is for. */
static bool describes_converted(const jf_geometry *image, uint32_t width, uint32_t height)
{
    jf_error not_raw;
    return image->width >= width && image->height >= height &&
           jf_raw_check_size((jf_raw_size){width, height}, &not_raw);
}

bool jf_nexus_geometry(const jf_nexus *nexus, uint32_t width, uint32_t height, jf_header *header,
                       jf_error *error)
{
    module_walk walk = {.common.beam = {0, 0, -1}, .error = error};
    if (!jf_nexus_wavelength(nexus, &walk.common.wavelength, &header->shots, error))
        return false;
    const bool lacks_wavelength = walk.common.wavelength == 0;
    if (lacks_wavelength)
        walk.common.wavelength = JF_STAND_IN_WAVELENGTH; /* lets the rest be read */
    char *members = jf_h5_list(nexus->detector, false, error);
    if (!members)
        return false;
    bool found = false;
    const bool read = read_detector(nexus->detector, members, &walk, &found);
    free(members);
    if (width &&
        !describes_converted(&walk.image, width, height)) /* many masters have data_size reversed */
        walk.image.width = width, walk.image.height = height;
    const bool sound = read && (!found || jf_geometry_check(&walk.image, error));
    const bool is_partial = lacks_wavelength || walk.lacks_distance;
    if (sound && found && is_partial) {
        header->partial = known_part(&walk, lacks_wavelength);
    } else if (sound && found) {
        header->model.has_geometry = true;
        header->model.geometry = walk.image;
        return jf_nexus_stations(nexus->detector, &header->shots, error);
    }
    return sound || is_partial;
}
