#include "model/ice_rings.h"

#include "base/algebra.h"

static const float beam_error = 24;     /* pixels */
static const double least_cosine = 0.2; /* of 2θ */
static const double wavelength_jitter = 0.02;

static void project(const jf_geometry *geometry, jf_vec3 axis, double unit, float terms[3])
{
    const double at_origin = jf_dot(jf_position(geometry, 0, 0), axis);
    terms[0] = (float)((jf_dot(jf_position(geometry, 1, 0), axis) - at_origin) / unit);
    terms[1] = (float)((jf_dot(jf_position(geometry, 0, 1), axis) - at_origin) / unit);
    terms[2] = (float)(at_origin / unit);
}

/* A beam that was never given is at 0. */
jf_beam_plane jf_detector_plane(const jf_geometry *partial, jf_window window)
{
    double x = -jf_dot(partial->origin, partial->fast) / partial->pixel_x;
    double y = -jf_dot(partial->origin, partial->slow) / partial->pixel_y;
    if (!(x > window.x + 1 && x < window.x + window.width && y > window.y + 1 &&
          y < window.y + window.height))
        x = window.x + window.width / 2.0, y = window.y + window.height / 2.0;
    return (jf_beam_plane){.u = {1, 0, -(float)x},
                           .v = {0, 1, -(float)y},
                           .depth = {0, 0, 1},
                           .beam_reach = 0.75F * (float)JF_MAX(window.width, window.height)};
}

jf_beam_plane jf_beam_plane_of(const jf_geometry *geometry)
{
    jf_beam_plane plane = {0};
    const double distance = jf_detector_distance(geometry);
    jf_vec3 across, down;
    jf_azimuth_axes(geometry, &across, &down);
    project(geometry, across, geometry->pixel_x, plane.u);
    project(geometry, down, geometry->pixel_x, plane.v);
    project(geometry, geometry->beam, distance, plane.depth);
    plane.distance = distance / geometry->pixel_x;
    plane.wavelength = geometry->wavelength;
    plane.beam_reach = beam_error;
    return plane;
}

bool jf_same_plane(const jf_beam_plane *a, const jf_beam_plane *b)
{
    bool same = a->distance == b->distance &&
                fabs(a->wavelength - b->wavelength) <= wavelength_jitter * a->wavelength;
    for (int i = 0; i < 3; i++)
        same = same && a->u[i] == b->u[i] && a->v[i] == b->v[i] && a->depth[i] == b->depth[i];
    return same;
}

/* A list is in row order, so even steps through it cover the frame. */
JF_VECTORISED void jf_place_spots(const jf_beam_plane *plane, const jf_spot *spots, int32_t count,
                                  int most, jf_points *restrict points)
{
    const int32_t taken = points->count = JF_MIN(count, most);
    const uint64_t step = ((uint64_t)count << 32) / (uint64_t)JF_MAX(taken, 1);
    for (int32_t i = 0; i < taken; i++) {
        const jf_spot *spot = &spots[(uint64_t)i * step >> 32];
        points->u[i] = (float)spot->x, points->v[i] = (float)spot->y;
    }
    for (int32_t i = 0; i < taken; i++) {
        const jf_plane_point point = jf_on_beam_plane(plane, points->u[i], points->v[i]);
        points->u[i] = point.u, points->v[i] = point.v;
    }
}

/* 2(1 - cos 2θ)/λ², in a form that single precision can bear. */
static inline float inverse_d2_at(const jf_cones *cones, jf_plane_point point)
{
    const float u = point.u - (float)cones->u, v = point.v - (float)cones->v;
    const float distance = (float)cones->distance, wavelength = (float)cones->wavelength;
    const float radius2 = u * u + v * v, path2 = radius2 + distance * distance;
    return 2 * radius2 / ((path2 + sqrtf(path2) * distance) * wavelength * wavelength);
}

JF_VECTORISED void jf_cones_through(const jf_cones *cones, const jf_points *points,
                                    float *restrict inverse_d2)
{
    for (int i = 0; i < points->count; i++)
        inverse_d2[i] = inverse_d2_at(cones, jf_point_at(points, i));
}

double jf_cone_through(const jf_cones *cones, jf_plane_point point)
{
    return inverse_d2_at(cones, point);
}

void jf_cones_through_spots(const jf_ice *ice, const jf_spot *spots, int32_t count,
                            float *inverse_d2)
{
    jf_points points;
    for (int32_t first = 0; first < count; first += JF_MOST_POINTS) {
        jf_place_spots(&ice->plane, spots + first, JF_MIN(count - first, JF_MOST_POINTS),
                       JF_MOST_POINTS, &points);
        jf_cones_through(&ice->cones, &points, inverse_d2 + first);
    }
}

JF_VECTORISED void jf_measure_misses(const float *inverse_d2, int32_t count, uint32_t rings,
                                     float *restrict misses)
{
    float places[JF_ALL_ICE_RINGS];
    for (int ring = 0; ring < JF_ALL_ICE_RINGS; ring++)
        places[ring] = rings >> ring & 1 ? (float)jf_ice_inverse_d_squared(ring) : INFINITY;
    for (int32_t i = 0; i < count; i++) {
        float least = INFINITY;
#pragma GCC unroll JF_ALL_ICE_RINGS /* so that the loop over points vectorises */
        for (int ring = 0; ring < JF_ALL_ICE_RINGS; ring++)
            least = JF_MIN(fabsf(inverse_d2[i] - places[ring]), least);
        misses[i] = least;
    }
}

void jf_miss_rings(const jf_points *points, const jf_cones *cones, uint32_t rings,
                   jf_ring_misses *misses)
{
    jf_cones_through(cones, points, misses->inverse_d2);
    jf_measure_misses(misses->inverse_d2, points->count, rings, misses->miss);
}

void jf_points_off_rings(const jf_points *points, const jf_cones *cones, uint32_t rings,
                         double least, jf_points *rest)
{
    const int count = points->count;
    float inverse_d2[JF_MOST_POINTS], misses[JF_MOST_POINTS];
    jf_cones_through(cones, points, inverse_d2);
    jf_measure_misses(inverse_d2, count, rings, misses);
    rest->count = 0;
    for (int i = 0; i < count; i++) {
        jf_add_point(rest, jf_point_at(points, i));
        rest->count -= misses[i] <= (float)least;
    }
}

/* Spots come in no order, so comparing all at once beats a search. */
int jf_nearest_ice_ring(uint32_t rings, double inverse_d2)
{
    int passed = 0;
#pragma GCC unroll 1 /* or it is unrolled before it can be vectorised */
    for (int ring = 0; ring < JF_ALL_ICE_RINGS; ring++)
        passed += (float)jf_ice_inverse_d_squared(ring) < (float)inverse_d2;
    const uint32_t inner = rings & ((1U << passed) - 1), outer = rings ^ inner;
    const int above = __builtin_ctz(outer ? outer : 1U << (31 - __builtin_clz(rings)));
    const int below = 31 - __builtin_clz(inner ? inner : rings & -rings);
    return 2 * inverse_d2 > jf_ice_inverse_d_squared(below) + jf_ice_inverse_d_squared(above)
               ? above
               : below;
}

double jf_ring_miss(uint32_t rings, double inverse_d2)
{
    return fabs(inverse_d2 - jf_ice_inverse_d_squared(jf_nearest_ice_ring(rings, inverse_d2)));
}

bool jf_is_on_a_ring(double inverse_d2)
{
    return jf_ring_miss(JF_EVERY_ICE_RING, inverse_d2) <= JF_ICE_BAND;
}

jf_ice_nearness jf_nearness_to_ice(const jf_ice *ice, double x, double y)
{
    if (!ice->rings)
        return JF_CLEAR_OF_ICE;
    const jf_plane_point point = jf_on_beam_plane(&ice->plane, (float)x, (float)y);
    return jf_nearness_of_miss((float)jf_ring_miss(ice->rings, inverse_d2_at(&ice->cones, point)));
}

jf_ring_place jf_place_of_ring(const jf_cones *cones, int ring)
{
    const double half_square = jf_square(cones->wavelength) / 2;
    const double cosine = 1 - jf_ice_inverse_d_squared(ring) * half_square;
    if (cosine < least_cosine)
        return (jf_ring_place){INFINITY, 0};
    const double sine = sqrt(1 - cosine * cosine);
    const double scale = cones->distance / (cosine * cosine * sine);
    return (jf_ring_place){scale * sine * sine * cosine, scale * half_square};
}

double jf_told_radius(const jf_beam_plane *plane)
{
    const jf_cones told = jf_told_cones(plane);
    return jf_place_of_ring(&told, 0).radius;
}
