#include "io/expt.h"

#include <strings.h>

#include "io/json.h"
#include "io/nexus/placement.h"

enum { MAX_GONIOMETER_AXES = 16, MAX_PANELS = 4096 };

static bool read_vector(const jf_json *object, const char *key, jf_vec3 *vector, jf_error *error)
{
    double v[3];
    if (!jf_json_numbers(object, key, v, 3, error))
        return false;
    *vector = jf_vec(v[0], v[1], v[2]);
    return true;
}

static bool normalise(jf_vec3 *direction, const jf_json *source, jf_error *error)
{
    *direction = jf_unit(*direction);
    return fabs(jf_length(*direction) - 1) < 1e-6 ||
           jf_fail(error, "line %u: a vector of \"%s\" has no direction", source->line,
                   source->key);
}

static bool read_direction(const jf_json *object, const char *key, jf_vec3 *direction,
                           jf_error *error)
{
    return read_vector(object, key, direction, error) &&
           normalise(direction, jf_json_get(object, key), error);
}

/* Leaves `number` as it is if the key is absent. */
static bool read_optional(const jf_json *object, const char *key, double *number, jf_error *error)
{
    return !jf_json_get(object, key) || jf_json_number(object, key, number, error);
}

/* The member of `list` that object[key] gives the number of. */
static const jf_json *follow(const jf_json *object, const char *key, const jf_json *list,
                             jf_error *error)
{
    double index;
    if (!jf_json_number(object, key, &index, error))
        return NULL;
    const bool whole = index >= 0 && index < JF_MAX_JSON_VALUES && index == floor(index);
    const jf_json *member = whole ? jf_json_at(list, (size_t)index) : NULL;
    if (!member)
        jf_error_set(error, "line %u: there is no %s of that number",
                     jf_json_get(object, key)->line, key);
    return member;
}

typedef struct detector_walk {
    const jf_json *panels;
    jf_geometry beam; /* only its beam and wavelength are set */
    jf_geometry image;
    uint32_t joined;
    bool seen[MAX_PANELS];
    jf_error *error;
} detector_walk;

/* Panels and groups give their axes and origin in the frame of their parent. */
static bool place_node(const jf_json *node, const jf_placement *parent, jf_placement *placed,
                       jf_error *error)
{
    jf_placement local;
    if (!read_direction(node, "fast_axis", &local.x, error) ||
        !read_direction(node, "slow_axis", &local.y, error) ||
        !read_vector(node, "origin", &local.origin, error))
        return false;
    local.z = jf_unit(jf_cross(local.x, local.y));
    *placed = jf_place_within(parent, &local);
    return true;
}

/* Older files keep the sensor's figures inside the strategy. */
static bool read_sensor(const jf_json *node, jf_geometry *panel, jf_error *error)
{
    const jf_json *strategy = jf_json_get(node, "px_mm_strategy");
    const char *type = jf_json_text(strategy, "type");
    panel->parallax = strcasecmp(type, "ParallaxCorrectedPxMmStrategy") == 0;
    if (!panel->parallax && type[0] && strcasecmp(type, "SimplePxMmStrategy") != 0)
        return jf_fail(
            error,
            "line %u: only the simple and the parallax-corrected px_mm_strategy are supported",
            strategy->line);
    return read_optional(node, "thickness", &panel->thickness, error) &&
           read_optional(node, "mu", &panel->mu, error) &&
           read_optional(strategy, "t0", &panel->thickness, error) &&
           read_optional(strategy, "mu", &panel->mu, error);
}

static bool add_panel(detector_walk *walk, const jf_json *node, const jf_placement *parent)
{
    jf_error *error = walk->error;
    jf_geometry panel = walk->beam;
    jf_placement placed;
    double pixel[2];
    uint32_t size[2], offset[2] = {0, 0};
    walk->joined++;
    if (!place_node(node, parent, &placed, error) || !read_sensor(node, &panel, error) ||
        !jf_json_numbers(node, "pixel_size", pixel, 2, error) ||
        !jf_json_pair(node, "image_size", JF_MAX_SIDE, size, error) ||
        (walk->panels->count > 1 && jf_json_get(node, "raw_image_offset") &&
         !jf_json_pair(node, "raw_image_offset", JF_MAX_SIDE, offset, error)))
        return false;
    panel.origin = placed.origin, panel.fast = placed.x, panel.slow = placed.y;
    panel.pixel_x = pixel[0], panel.pixel_y = pixel[1];
    panel.width = size[0], panel.height = size[1];
    return jf_join_panel(&walk->image, &panel, offset[0], offset[1], error) ||
           jf_fail_in(error, "the panel at line %u", node->line);
}

static bool claim_panel(detector_walk *walk, const jf_json *index)
{
    bool *seen = &walk->seen[(size_t)index->number];
    if (*seen)
        return jf_fail(walk->error, "line %u: the hierarchy holds a panel twice", index->line);
    return *seen = true;
}

static bool add_node(detector_walk *walk, const jf_json *node, const jf_placement *parent)
{
    if (jf_json_get(node, "panel")) {
        const jf_json *panel = follow(node, "panel", walk->panels, walk->error);
        return panel && claim_panel(walk, jf_json_get(node, "panel")) &&
               add_panel(walk, panel, parent);
    }
    jf_placement group;
    const jf_json *children = jf_json_need(node, "children", JF_JSON_LIST, walk->error);
    if (!children || !place_node(node, parent, &group, walk->error))
        return false;
    for (const jf_json *child = children + 1; child < jf_json_next(children);
         child = jf_json_next(child))
        if (!add_node(walk, child, &group))
            return false;
    return true;
}

static bool add_all_panels(detector_walk *walk, const jf_json *hierarchy)
{
    if (hierarchy)
        return add_node(walk, hierarchy, &jf_unmoved);
    for (uint32_t i = 0; i < walk->panels->count; i++)
        if (!add_panel(walk, jf_json_at(walk->panels, i), &jf_unmoved))
            return false;
    return true;
}

static bool read_geometry(const jf_json *beam, const jf_json *detector, jf_geometry *geometry,
                          jf_error *error)
{
    detector_walk walk = {jf_json_need(detector, "panels", JF_JSON_LIST, error), .error = error};
    jf_vec3 to_source;
    if (!walk.panels || !read_direction(beam, "direction", &to_source, error) ||
        !jf_json_number(beam, "wavelength", &walk.beam.wavelength, error))
        return false;
    walk.beam.beam = jf_scale(to_source, -1);
    if (walk.panels->count == 0 || walk.panels->count > MAX_PANELS)
        return jf_fail(error, "line %u: a detector has 1 to %d panels", detector->line, MAX_PANELS);
    if (!add_all_panels(&walk, jf_json_get(detector, "hierarchy")))
        return false;
    *geometry = walk.image;
    return walk.joined == walk.panels->count ||
           jf_fail(error, "line %u: the hierarchy leaves out a panel", detector->line);
}

/* The crystal is turned by `fixed`, then about `axis` by the scan angle, then by `setting`. */
typedef struct goniometer {
    jf_placement fixed, setting;
    jf_vec3 axis;
} goniometer;

static bool read_rotation(const jf_json *node, const char *key, jf_placement *turn, jf_error *error)
{
    double m[9];
    if (!jf_json_get(node, key))
        return true;
    if (!jf_json_numbers(node, key, m, 9, error))
        return false;
    *turn =
        (jf_placement){.x = {m[0], m[3], m[6]}, .y = {m[1], m[4], m[7]}, .z = {m[2], m[5], m[8]}};
    const double flaw = fabs(jf_length(turn->x) - 1) + fabs(jf_length(turn->y) - 1) +
                        fabs(jf_dot(turn->x, turn->y)) +
                        jf_length(jf_subtract(jf_cross(turn->x, turn->y), turn->z));
    return flaw < 1e-2 ||
           jf_fail(error, "line %u: \"%s\" is not a rotation", jf_json_get(node, key)->line, key);
}

static bool read_listed_axis(const jf_json *axes, uint32_t index, jf_vec3 *axis, jf_error *error)
{
    const jf_json *list = jf_json_at(axes, index);
    bool right = list->kind == JF_JSON_LIST && list->count == 3;
    for (int i = 1; right && i <= 3; i++)
        right = list[i].kind == JF_JSON_NUMBER;
    if (!right)
        return jf_fail(error, "line %u: an axis must hold 3 numbers", list->line);
    *axis = jf_vec(list[1].number, list[2].number, list[3].number);
    return normalise(axis, axes, error);
}

/* The axes are listed from the crystal to the base. */
static bool read_multi_axis(const jf_json *node, goniometer *mount, jf_error *error)
{
    const jf_json *axes = jf_json_need(node, "axes", JF_JSON_LIST, error);
    const jf_json *scanned = axes ? follow(node, "scan_axis", axes, error) : NULL;
    double angles[MAX_GONIOMETER_AXES];
    if (scanned && axes->count > MAX_GONIOMETER_AXES)
        return jf_fail(error, "line %u: more than %d axes", axes->line, MAX_GONIOMETER_AXES);
    if (!scanned || !jf_json_numbers(node, "angles", angles, axes->count, error))
        return false;
    jf_placement *side = &mount->fixed;
    for (uint32_t i = 0; i < axes->count; i++) {
        jf_vec3 axis;
        if (!read_listed_axis(axes, i, &axis, error))
            return false;
        if (jf_json_at(axes, i) == scanned) {
            mount->axis = axis;
            side = &mount->setting;
        } else {
            const jf_placement turn = jf_turn(axis, angles[i]);
            *side = jf_place_within(&turn, side);
        }
    }
    return true;
}

static bool read_goniometer(const jf_json *node, goniometer *mount, jf_error *error)
{
    if (jf_json_get(node, "axes"))
        return read_multi_axis(node, mount, error);
    return read_direction(node, "rotation_axis", &mount->axis, error) &&
           read_rotation(node, "fixed_rotation", &mount->fixed, error) &&
           read_rotation(node, "setting_rotation", &mount->setting, error);
}

/* Newer files list the angle at the start of each image, and a width if there is only one. */
static bool read_listed_angles(const jf_json *properties, jf_scan *scan, jf_error *error)
{
    const jf_json *angles = jf_json_need(properties, "oscillation", JF_JSON_LIST, error);
    if (!angles)
        return false;
    if (angles->count != scan->frames)
        return jf_fail(error, "line %u: \"oscillation\" must have one angle for each image",
                       angles->line);
    for (uint32_t i = 1; i <= angles->count; i++)
        if (angles[i].kind != JF_JSON_NUMBER || !isfinite(angles[i].number))
            return jf_fail(error, "line %u: an angle must be a number", angles[i].line);
    scan->start = angles[1].number;
    if (scan->frames > 1)
        scan->step = (angles[scan->frames].number - scan->start) / (scan->frames - 1);
    return scan->frames > 1 || !jf_json_get(properties, "oscillation_width") ||
           jf_json_numbers(properties, "oscillation_width", &scan->step, 1, error);
}

static bool read_scan(const jf_json *node, jf_scan *scan, jf_error *error)
{
    double range[2], oscillation[2];
    if (!jf_json_numbers(node, "image_range", range, 2, error))
        return false;
    const double frames = range[1] - range[0] + 1;
    if (frames < 1 || frames > INT32_MAX || frames != floor(frames))
        return jf_fail(error, "line %u: \"image_range\" must run over 1 to %d whole images",
                       jf_json_get(node, "image_range")->line, INT32_MAX);
    scan->frames = (uint32_t)frames;
    const jf_json *properties = jf_json_get(node, "properties");
    if (properties)
        return !jf_json_get(properties, "oscillation") ||
               read_listed_angles(properties, scan, error);
    if (!jf_json_numbers(node, "oscillation", oscillation, 2, error))
        return false;
    scan->start = oscillation[0], scan->step = oscillation[1];
    return true;
}

static bool check_scan(const jf_json *node, jf_scan scan, jf_error *error)
{
    return isfinite(scan.start + scan.step * scan.frames) ||
           jf_fail(error, "line %u: the scan does not end at a finite angle", node->line);
}

static bool read_crystal(const jf_json *node, const goniometer *mount, jf_lattice *lattice,
                         jf_error *error)
{
    static const char *const keys[] = {"real_space_a", "real_space_b", "real_space_c"};
    jf_vec3 *edges[] = {&lattice->a, &lattice->b, &lattice->c};
    const jf_placement at_zero = jf_place_within(&mount->setting, &mount->fixed);
    for (size_t i = 0; i < JF_COUNT(keys); i++) {
        if (!read_vector(node, keys[i], edges[i], error))
            return false;
        *edges[i] = jf_place_direction(&at_zero, *edges[i]);
    }
    const jf_json *symbol = jf_json_need(node, "space_group_hall_symbol", JF_JSON_TEXT, error);
    if (!symbol)
        return false;
    if (!jf_hall_centring(symbol->text, &lattice->centring, error))
        return jf_fail_in(error, "line %u", symbol->line);
    return jf_lattice_check(lattice, error) ||
           jf_fail_in(error, "the crystal near line %u", symbol->line);
}

enum { BEAM, DETECTOR, GONIOMETER, SCAN, CRYSTAL, PARTS };

/* An experiment names each part by its place in a list at the top. Absent parts stay NULL. */
static bool find_parts(const jf_json *root, const jf_json *parts[PARTS], jf_error *error)
{
    static const char *const keys[] = {"beam", "detector", "goniometer", "scan", "crystal"};
    const jf_json *experiment = jf_json_at(jf_json_get(root, "experiment"), 0);
    if (!experiment)
        return jf_fail(error, "not a DIALS experiment list: it lists no \"experiment\"");
    for (size_t i = 0; i < PARTS; i++) {
        const jf_json *index = jf_json_get(experiment, keys[i]);
        if (index && index->kind != JF_JSON_OTHER &&
            !(parts[i] = follow(experiment, keys[i], jf_json_get(root, keys[i]), error)))
            return false;
    }
    return (parts[BEAM] && parts[DETECTOR]) || parts[CRYSTAL] ||
           jf_fail(error, "line %u: the experiment has no beam and detector, and no crystal",
                   experiment->line);
}

static bool read_model(const jf_json *root, jf_model *model, jf_error *error)
{
    const jf_json *parts[PARTS] = {0};
    goniometer mount = {.fixed = jf_unmoved, .setting = jf_unmoved};
    if (!jf_json_check_version(root, JF_MODEL_VERSION_KEY, error) ||
        !find_parts(root, parts, error))
        return false;
    *model = (jf_model){.has_geometry = parts[BEAM] && parts[DETECTOR],
                        .has_axis = parts[GONIOMETER] != NULL,
                        .has_scan = parts[SCAN] != NULL,
                        .has_lattice = parts[CRYSTAL] != NULL};
    if (model->has_axis && !read_goniometer(parts[GONIOMETER], &mount, error))
        return false;
    if (model->has_axis)
        model->axis = jf_unit(jf_place_direction(&mount.setting, mount.axis));
    return (!model->has_geometry ||
            read_geometry(parts[BEAM], parts[DETECTOR], &model->geometry, error)) &&
           (!model->has_scan || (read_scan(parts[SCAN], &model->scan, error) &&
                                 check_scan(parts[SCAN], model->scan, error))) &&
           (!model->has_lattice || read_crystal(parts[CRYSTAL], &mount, &model->lattice, error));
}

bool jf_expt_read(const char *path, jf_model *model, jf_error *error)
{
    jf_json_file file;
    jf_model found;
    const bool read = jf_json_read(path, &file, error) && read_model(file.root, &found, error);
    jf_json_free(&file);
    if (read)
        *model = found;
    return read || jf_fail_in(error, "%s", path);
}
