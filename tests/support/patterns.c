#include "support/patterns.h"

#include <string.h>

enum { SIDE = 2100 };
static const double pixel = 0.075;

const crystal_form crystal_forms[14] = {
    {"aP", {41, 53, 66, 72, 81, 68}},       {"mP", {51, 74, 63, 90, 104, 90}},
    {"mC", {113, 53, 45, 90, 103, 90}},     {"oP", {68, 79, 91, 90, 90, 90}},
    {"oC", {62, 128, 87, 90, 90, 90}},      {"oI", {93, 99, 104, 90, 90, 90}},
    {"oF", {88, 121, 160, 90, 90, 90}},     {"hR", {82, 82, 34, 90, 90, 120}},
    {"tP", {58, 58, 150, 90, 90, 90}},      {"tI", {105, 105, 61, 90, 90, 90}},
    {"hP", {93, 93, 130, 90, 90, 120}},     {"cP", {96.4, 96.4, 96.4, 90, 90, 90}},
    {"cI", {78.3, 78.3, 78.3, 90, 90, 90}}, {"cF", {182, 182, 182, 90, 90, 90}}};

jf_centring centring_of(const crystal_form *form)
{
    return jf_centring_of_letter(form->bravais[1]);
}

jf_vec3 any_direction(jf_random *random)
{
    const double x = jf_random_normal(random), y = jf_random_normal(random),
                 z = jf_random_normal(random);
    return jf_unit(jf_vec(x, y, z));
}

jf_basis oriented_axes(const recipe *wanted, jf_random *random)
{
    const jf_unit_cell *cell = &wanted->form->cell;
    double scales[3];
    for (int i = 0; i < 3; i++)
        scales[i] = 1 + wanted->cell_error * (2 * jf_random_uniform(random) - 1);
    const double a = cell->a * scales[0], b = cell->b * scales[cell->b != cell->a];
    const double c = cell->c * scales[2 * (cell->c != cell->a)];
    jf_vec3 x = any_direction(random), y = jf_unit(jf_cross(x, any_direction(random)));
    if (wanted->c_from_beam > 0) {
        const jf_vec3 normal = jf_rotate(jf_vec(0, 0, 1), jf_unit(jf_vec(y.x, y.y, 0)),
                                         wanted->c_from_beam * JF_DEGREE);
        x = jf_unit(jf_cross(x, normal)), y = jf_cross(normal, x);
    }
    const double cos_alpha = cos(cell->alpha * JF_DEGREE), cos_beta = cos(cell->beta * JF_DEGREE);
    const double gamma = cell->gamma * JF_DEGREE;
    const double up = (cos_alpha - cos_beta * cos(gamma)) / sin(gamma);
    const jf_basis frame = {{x, y, jf_cross(x, y)}};
    return (jf_basis){
        {jf_scale(x, a), jf_combine(&frame, jf_vec(b * cos(gamma), b * sin(gamma), 0)),
         jf_scale(jf_combine(&frame, jf_vec(cos_beta, up, sqrt(1 - cos_beta * cos_beta - up * up))),
                  c)}};
}

bool centring_allows(jf_centring centring, jf_miller own)
{
    const bool even[] = {(own.k + own.l) % 2 == 0, (own.h + own.l) % 2 == 0,
                         (own.h + own.k) % 2 == 0};
    const bool allowed[] = {true,
                            even[0],
                            even[1],
                            even[2],
                            (own.h + own.k + own.l) % 2 == 0,
                            even[0] && even[1],
                            (own.k + own.l - own.h) % 3 == 0};
    return allowed[centring] && (own.h || own.k || own.l);
}

static bool is_weak(const weak_class *weak, jf_vec3 indices)
{
    return weak && ((int)jf_dot(jf_row(weak->rows[0]), indices) % weak->divisor ||
                    (int)jf_dot(jf_row(weak->rows[1]), indices) % weak->divisor);
}

static bool is_listed(const pattern *made, jf_miller own)
{
    for (size_t i = 0; i < made->count; i++)
        if (memcmp(&made->millers[i], &own, sizeof own) == 0)
            return true;
    return false;
}

static jf_peak any_place(const recipe *wanted, jf_random *random)
{
    jf_peak peak = {.x = SIDE * jf_random_uniform(random)};
    peak.y = SIDE * jf_random_uniform(random);
    peak.angle = wanted->wedge * jf_random_uniform(random);
    peak.intensity = -300 * log(jf_random_uniform(random));
    return peak;
}

static void place_ray(const jf_geometry *geometry, jf_vec3 ray, jf_peak *peak)
{
    const jf_vec3 on_panel =
        jf_subtract(jf_scale(ray, geometry->origin.z / ray.z), geometry->origin);
    peak->x = jf_dot(on_panel, geometry->fast) / pixel;
    peak->y = jf_dot(on_panel, geometry->slow) / pixel;
}

double crossing_angle(const jf_model *model, jf_vec3 point, double angle)
{
    double excess = 0;
    for (int step = 0; step < 4; step++) {
        const jf_vec3 p = jf_rotate(point, model->axis, angle * JF_DEGREE);
        excess = jf_dot(p, p) + 2 * jf_dot(p, model->geometry.beam);
        angle -= excess / (2 * jf_dot(jf_cross(model->axis, p), model->geometry.beam)) / JF_DEGREE;
    }
    return fabs(excess) < 1e-7 ? angle : NAN;
}

/* Takes the lattice point nearest to a random place, if that is near enough to the sphere. */
static bool try_spot(pattern *made, const recipe *wanted, int lattice, jf_random *random)
{
    const jf_model *model = &made->truth;
    const jf_basis *axes = &made->axes[lattice], reciprocal = jf_reciprocal(axes);
    const jf_vec3 beam = model->geometry.beam;
    jf_peak peak = any_place(wanted, random);
    const jf_vec3 q = jf_subtract(jf_unit(jf_position(&model->geometry, peak.x, peak.y)), beam);
    const jf_vec3 indices =
        jf_nearest_whole(jf_project(axes, jf_rotate(q, model->axis, -peak.angle * JF_DEGREE)));
    const jf_miller own = {(int32_t)indices.x, (int32_t)indices.y, (int32_t)indices.z, lattice};
    const jf_vec3 point = jf_combine(&reciprocal, indices);
    const double p2 = jf_dot(point, point), width = wanted->mosaicity * JF_DEGREE;
    const double fall = exp(-wanted->b_factor * p2 / 2);
    if (p2 * wanted->d_min * wanted->d_min > 1 || jf_random_uniform(random) > fall ||
        !centring_allows(centring_of(wanted->form), own))
        return false;
    peak.angle = wanted->wedge > 0 ? crossing_angle(model, point, peak.angle) : 0;
    const jf_vec3 ray = jf_add(beam, jf_rotate(point, model->axis, peak.angle * JF_DEGREE));
    const double off = (jf_length(ray) - 1) / sqrt(4e-8 + width * width * p2);
    if (!(peak.angle >= 0 && peak.angle <= wanted->wedge && fabs(off) < 2.5) ||
        is_listed(made, own))
        return false;
    place_ray(&model->geometry, ray, &peak);
    peak.x += wanted->scatter * jf_random_normal(random);
    peak.y += wanted->scatter * jf_random_normal(random);
    peak.angle += wanted->wedge > 0 ? wanted->mosaicity * jf_random_normal(random) / 2 : 0;
    peak.intensity *= 10 * fall * exp(-off * off / 2) / (is_weak(wanted->weak, indices) ? 20 : 1);
    if (peak.intensity < wanted->threshold)
        return false;
    made->millers[made->count] = own;
    made->peaks[made->count++] = peak;
    return true;
}

static void tilt_panel(jf_geometry *panel, jf_vec3 line, double degrees)
{
    const jf_vec3 centre = jf_vec(0, 0, panel->origin.z);
    const double angle = degrees * JF_DEGREE;
    panel->origin = jf_add(centre, jf_rotate(jf_subtract(panel->origin, centre), line, angle));
    panel->fast = jf_rotate(panel->fast, line, angle);
    panel->slow = jf_rotate(panel->slow, line, angle);
}

static void set_models(pattern *made, const recipe *wanted, jf_random *random)
{
    const double turn = 2 * JF_PI * jf_random_uniform(random);
    jf_typed_geometry typed = {.beam_x = SIDE / 2.0,
                               .beam_y = SIDE / 2.0,
                               .distance = SIDE * pixel / 2 / tan(2 * asin(0.5 / wanted->d_min)),
                               .pixel_x = pixel,
                               .wavelength = 1};
    made->truth = (jf_model){.has_geometry = true,
                             .has_axis = true,
                             .has_scan = true,
                             .geometry = jf_geometry_from_typed(&typed),
                             .axis = {1, 0, 0},
                             .scan = {.step = wanted->wedge > 0 ? 0.1 : 0}};
    typed.beam_x += wanted->beam_error * cos(turn);
    typed.beam_y += wanted->beam_error * sin(turn);
    typed.distance *= 1 + wanted->distance_error;
    made->header = made->truth;
    made->header.geometry = jf_geometry_from_typed(&typed);
    tilt_panel(&made->header.geometry, jf_vec(cos(5 * turn), sin(5 * turn), 0), wanted->tilt_error);
}

void make_pattern(pattern *made, const recipe *wanted, jf_random *random)
{
    set_models(made, wanted, random);
    made->count = 0;
    for (int lattice = 0; lattice < wanted->lattices; lattice++) {
        made->axes[lattice] = oriented_axes(wanted, random);
        for (int spots = 0, tries = 0; spots < wanted->spots && tries < 500 * wanted->spots;
             tries++)
            spots += try_spot(made, wanted, lattice, random);
    }
    for (int i = 0; i < wanted->strays; i++) {
        made->millers[made->count] = (jf_miller){.lattice = -1};
        made->peaks[made->count++] = any_place(wanted, random);
    }
}

void add_ring_spots(pattern *made, double d, int count, jf_random *random)
{
    for (int i = 0; i < count; i++) {
        const double two_theta = 2 * asin(0.5 / d) + 0.0005 * jf_random_normal(random);
        const double turn = 2 * JF_PI * jf_random_uniform(random);
        jf_peak *peak = &made->peaks[made->count];
        *peak = (jf_peak){.intensity = -1000 * log(jf_random_uniform(random))};
        place_ray(&made->truth.geometry, jf_vec(cos(turn), sin(turn), -1 / tan(two_theta)), peak);
        made->millers[made->count++] = (jf_miller){.lattice = -1};
    }
}

bool is_lattice_of(const jf_crystal *crystal, const jf_basis *axes, jf_centring centring,
                   double share, double degrees)
{
    const double points[] = {1, 2, 2, 2, 2, 4, 3};
    const jf_centring own = jf_centring_of_letter(crystal->centring);
    jf_basis found;
    for (int i = 0; i < 3; i++)
        found.v[i] = jf_vec(crystal->axes[i][0], crystal->axes[i][1], crystal->axes[i][2]);
    const jf_basis primitive = jf_primitive(&found, own), across = jf_reciprocal(&primitive);
    if (fabs(jf_volume(&found) / points[own] * points[centring] / fabs(jf_volume(axes)) - 1) > 0.2)
        return false;
    for (int i = 0; i < 3; i++) {
        const jf_vec3 axis = axes->v[i];
        const jf_vec3 near = jf_combine(&primitive, jf_nearest_whole(jf_project(&across, axis)));
        if (!(fabs(jf_length(near) / jf_length(axis) - 1) <= share &&
              jf_dot(jf_unit(near), jf_unit(axis)) >= cos(degrees * JF_DEGREE)))
            return false;
    }
    return true;
}
