/* The experiment, in DIALS's laboratory frame: right-handed, the sample at the origin, the beam
 * travelling along about -z. docs/geometry.md has the drawing. */
#ifndef JF_MODEL_GEOMETRY_H
#define JF_MODEL_GEOMETRY_H

#include "base/vec3.h"

/* One flat panel and the beam. */
typedef struct jf_geometry {
    jf_vec3 origin;          /* mm, the outer corner of pixel (0, 0) */
    jf_vec3 fast, slow;      /* unit vectors along x and y */
    double pixel_x, pixel_y; /* mm */
    uint32_t width, height;  /* pixels; 0 if not known */
    jf_vec3 beam;            /* unit vector, the way the beam travels */
    double wavelength;       /* Å */
    double thickness;        /* mm of sensor; 0 turns the sensor's corrections off */
    double mu;               /* 1/mm, the sensor's attenuation coefficient; 0 likewise */
    bool parallax;           /* whether positions allow for the depth of absorption */
} jf_geometry;

typedef struct jf_scan {
    double start;    /* degrees at the start of frame 0 */
    double step;     /* degrees a frame; 0 for stills */
    uint32_t frames; /* 0 if not known */
} jf_scan;

typedef enum jf_centring {
    JF_CENTRING_P,
    JF_CENTRING_A,
    JF_CENTRING_B,
    JF_CENTRING_C,
    JF_CENTRING_I,
    JF_CENTRING_F,
    JF_CENTRING_R /* obverse, on hexagonal axes */
} jf_centring;

#define JF_CENTRING_LETTERS "PABCIFR"

typedef struct jf_lattice {
    jf_vec3 a, b, c;  /* Å, real space, in the laboratory at a scan angle of 0 */
    int32_t centring; /* jf_centring */
} jf_lattice;

/* As much of the experiment as one source, such as a file, describes. */
typedef struct jf_model {
    bool has_geometry, has_axis, has_scan, has_lattice;
    jf_geometry geometry;
    jf_vec3 axis; /* unit; the scan turns right-handedly about it */
    jf_scan scan;
    jf_lattice lattice;
} jf_model;

/* The geometry as users type it. Pixel (x, y) lies at R·((x - beam_x)·pixel_x,
 * (y - beam_y)·pixel_y, distance), in a frame with x along the rows, y down the columns and z along
 * the beam. R turns about the sample: by tilt_z, then tilt_x, then tilt_y. */
typedef struct jf_typed_geometry {
    double beam_x, beam_y;           /* pixels */
    double distance;                 /* mm, along the panel's normal */
    double pixel_x, pixel_y;         /* mm; a pixel_y of 0 means square pixels */
    double tilt_x, tilt_y, tilt_z;   /* degrees */
    int32_t mirrored;                /* y runs up the columns */
    double beam_tilt_x, beam_tilt_y; /* degrees by which the beam is turned, likewise */
    double wavelength;               /* Å */
    double thickness, mu;            /* mm, 1/mm */
    int32_t parallax;
} jf_typed_geometry;

/* The part of the detector that a frame covers, in pixels. */
typedef struct jf_window {
    uint32_t x, y, width, height;
} jf_window;

JF_BEGIN_C

/* Refuses what is not finite, not positive or not a plane that the sample can see. */
bool jf_geometry_check(const jf_geometry *geometry, jf_error *error);
/* Refuses axes that are not finite or span no volume. */
bool jf_lattice_check(const jf_lattice *lattice, jf_error *error);

/* The greatest 1/d² on a window. It is exact up to 2θ = 90°, where a corner has it. */
double jf_most_inverse_d_squared(const jf_geometry *geometry, jf_window window);

/* Whether two give every pixel the same ray and wavelength. */
bool jf_same_geometry(const jf_geometry *one, const jf_geometry *other);

jf_geometry jf_geometry_from_typed(const jf_typed_geometry *typed);
jf_typed_geometry jf_geometry_to_typed(const jf_geometry *geometry);

JF_END_C

/* Where a point of the detector, in pixels, lies in the laboratory. */
JF_SHARED jf_vec3 jf_position(const jf_geometry *geometry, double x, double y)
{
    const jf_vec3 along_row =
        jf_add_scaled(geometry->origin, geometry->fast, x * geometry->pixel_x);
    return jf_add_scaled(along_row, geometry->slow, y * geometry->pixel_y);
}

/* 1/d² in 1/Å² at a point of the detector. */
JF_SHARED double jf_inverse_d_squared(const jf_geometry *geometry, double x, double y)
{
    const jf_vec3 chord = jf_subtract(jf_unit(jf_position(geometry, x, y)), geometry->beam);
    return jf_dot(chord, chord) / (geometry->wavelength * geometry->wavelength);
}

/* For a unit ray, with this fraction of the beam polarised in the x-z plane. */
JF_SHARED double jf_polarisation_factor(const jf_geometry *geometry, jf_vec3 ray, double fraction)
{
    const double cos_2theta = jf_dot(ray, geometry->beam);
    return (1 - 2 * fraction) * (1 - ray.y * ray.y) + fraction * (1 + cos_2theta * cos_2theta);
}

/* How far a ray goes into the sensor on average, in mm, as DIALS reckons it for parallax. `passed`
 * is the share of it that goes the whole `path` through. */
JF_SHARED double jf_absorption_depth(const jf_geometry *geometry, double path, double passed)
{
    return 1 / geometry->mu - (path + 1 / geometry->mu) * passed;
}

/* The panel's unit normal, pointing away from the sample. */
JF_SHARED jf_vec3 jf_panel_normal(const jf_geometry *geometry)
{
    const jf_vec3 normal = jf_unit(jf_cross(geometry->fast, geometry->slow));
    return jf_dot(normal, geometry->origin) < 0 ? jf_scale(normal, -1) : normal;
}

#endif
