/* Where a frame's spots show the rings of ice to be, whatever its geometry says. */
#ifndef JF_MODEL_ICE_RINGS_H
#define JF_MODEL_ICE_RINGS_H

#include <string.h>

#include "model/geometry.h"
#include "model/ice.h"

enum {
    JF_EVERY_ICE_RING = (1 << JF_ALL_ICE_RINGS) - 1,
    JF_CHIEF_ICE_RINGS = (1 << JF_ICE_RINGS) - 1
};
/* All ice shows one of these. With no geometry, nothing else says which ring is which. */
enum { JF_FIRST_ICE_RINGS = 3 };
enum { JF_MOST_POINTS = 1024 };

/* In 1/Å², to either side of a ring: its spots lie in the band, and its strays in the zone. */
#define JF_ICE_BAND 0.002
#define JF_ICE_ZONE 0.012

/* Pixels of a plane at right angles to the beam, on which rings are circles. */
typedef struct jf_plane_point {
    float u, v;
} jf_plane_point;

typedef struct jf_points {
    int count;
    float u[JF_MOST_POINTS], v[JF_MOST_POINTS];
} jf_points;

/* Each of u, v and their divisor is linear in a detector's x and y. */
typedef struct jf_beam_plane {
    float u[3], v[3], depth[3];
    double distance, wavelength;      /* pixels and Å; 0 with no geometry */
    float beam_reach;                 /* how far from the origin the beam may really be */
    jf_plane_point background_centre; /* another place for it; or the origin */
} jf_beam_plane;

/* The cones of diffraction, as they cut that plane. */
typedef struct jf_cones {
    double u, v, distance, wavelength;
} jf_cones;

typedef struct jf_ice {
    uint32_t rings;   /* a bit for each that holds ice */
    double evidence;  /* the logarithm of the odds against chance */
    bool is_as_told;  /* the rings lie where the geometry puts them */
    bool is_news;     /* they were not known to lie there before this frame */
    int32_t suspects; /* the spots that may or may not be ice */
    jf_beam_plane plane;
    jf_cones cones; /* with no rings: where they are expected, or a distance of 0 */
} jf_ice;

typedef enum jf_ice_nearness { JF_CLEAR_OF_ICE, JF_BESIDE_ICE, JF_ON_ICE } jf_ice_nearness;

/* For each of some points: 1/d², and how far that is from the nearest of some rings. */
typedef struct jf_ring_misses {
    float inverse_d2[JF_MOST_POINTS], miss[JF_MOST_POINTS];
} jf_ring_misses;

JF_BEGIN_C

jf_beam_plane jf_beam_plane_of(const jf_geometry *geometry);
/* For want of a whole geometry: the detector itself, about the beam if that is given and lies in
 * the window, or else about the window's middle. */
jf_beam_plane jf_detector_plane(const jf_geometry *partial, jf_window window);
/* Each shot may have a wavelength of its own, and the background's centre plays no part. */
bool jf_same_plane(const jf_beam_plane *a, const jf_beam_plane *b);
/* Takes all the spots, or `most` in even steps through them. */
void jf_place_spots(const jf_beam_plane *plane, const jf_spot *spots, int32_t count, int most,
                    jf_points *points);

/* 1/d² at a point, and at each of some. */
double jf_cone_through(const jf_cones *cones, jf_plane_point point);
void jf_cones_through(const jf_cones *cones, const jf_points *points, float *inverse_d2);
/* The same for any number of spots, on the cones of some ice. */
void jf_cones_through_spots(const jf_ice *ice, const jf_spot *spots, int32_t count,
                            float *inverse_d2);
/* The nearest of the rings whose bits are set, of which there must be one, and how far it is. */
int jf_nearest_ice_ring(uint32_t rings, double inverse_d2);
double jf_ring_miss(uint32_t rings, double inverse_d2);
void jf_measure_misses(const float *inverse_d2, int32_t count, uint32_t rings, float *misses);
void jf_miss_rings(const jf_points *points, const jf_cones *cones, uint32_t rings,
                   jf_ring_misses *misses);
/* The points that miss those rings by more than `least`. */
void jf_points_off_rings(const jf_points *points, const jf_cones *cones, uint32_t rings,
                         double least, jf_points *rest);
bool jf_is_on_a_ring(double inverse_d2);
/* For a point of the detector. Only the rings that hold ice count. */
jf_ice_nearness jf_nearness_to_ice(const jf_ice *ice, double x, double y);

/* A ring on the plane. */
typedef struct jf_ring_place {
    double radius;  /* infinite if it does not get there */
    double stretch; /* the pixels that 1/Å² makes */
} jf_ring_place;

jf_ring_place jf_place_of_ring(const jf_cones *cones, int ring);
/* That of the first ring, by a plane's geometry. */
double jf_told_radius(const jf_beam_plane *plane);

JF_END_C

/* A ray at right angles to the beam, or past that, lands far beyond every ring. */
static inline jf_plane_point jf_on_beam_plane(const jf_beam_plane *plane, float x, float y)
{
    const float depth = plane->depth[0] * x + plane->depth[1] * y + plane->depth[2];
    const float scale = 2 / (depth + fabsf(depth) + 1e-6F);
    const jf_plane_point point = {scale * (plane->u[0] * x + plane->u[1] * y + plane->u[2]),
                                  scale * (plane->v[0] * x + plane->v[1] * y + plane->v[2])};
    return point;
}

static inline bool jf_is_within_reach(jf_plane_point point)
{
    return fabsf(point.u) + fabsf(point.v) < 1e8F;
}

static inline int32_t jf_bits_of(float value)
{
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline bool jf_has_background_centre(const jf_beam_plane *plane)
{
    return plane->background_centre.u != 0 || plane->background_centre.v != 0;
}

static inline jf_cones jf_told_cones(const jf_beam_plane *plane)
{
    const jf_cones cones = {0, 0, plane->distance, plane->wavelength};
    return cones;
}

static inline jf_ice_nearness jf_nearness_of_miss(float miss)
{
    return (jf_ice_nearness)((miss <= (float)JF_ICE_ZONE) + (miss <= (float)JF_ICE_BAND));
}

static inline jf_plane_point jf_point_at(const jf_points *points, int index)
{
    const jf_plane_point point = {points->u[index], points->v[index]};
    return point;
}

static inline void jf_add_point(jf_points *points, jf_plane_point point)
{
    points->u[points->count] = point.u;
    points->v[points->count++] = point.v;
}

#endif
