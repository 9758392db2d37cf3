/* Vectors in the laboratory frame. */
#ifndef JF_BASE_VEC3_H
#define JF_BASE_VEC3_H

#include <math.h>

#include "base/base.h"

typedef struct jf_vec3 {
    double x, y, z;
} jf_vec3;

JF_SHARED jf_vec3 jf_vec(double x, double y, double z)
{
    const jf_vec3 v = {x, y, z};
    return v;
}

JF_SHARED bool jf_same_vector(jf_vec3 a, jf_vec3 b)
{
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

JF_SHARED jf_vec3 jf_add(jf_vec3 a, jf_vec3 b)
{
    return jf_vec(a.x + b.x, a.y + b.y, a.z + b.z);
}

JF_SHARED jf_vec3 jf_subtract(jf_vec3 a, jf_vec3 b)
{
    return jf_vec(a.x - b.x, a.y - b.y, a.z - b.z);
}

JF_SHARED jf_vec3 jf_scale(jf_vec3 v, double factor)
{
    return jf_vec(v.x * factor, v.y * factor, v.z * factor);
}

/* a + factor·b */
JF_SHARED jf_vec3 jf_add_scaled(jf_vec3 a, jf_vec3 b, double factor)
{
    return jf_add(a, jf_scale(b, factor));
}

JF_SHARED double jf_dot(jf_vec3 a, jf_vec3 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

JF_SHARED jf_vec3 jf_cross(jf_vec3 a, jf_vec3 b)
{
    return jf_vec(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

JF_SHARED double jf_length(jf_vec3 v)
{
    return sqrt(jf_dot(v, v));
}

JF_SHARED jf_vec3 jf_unit(jf_vec3 v)
{
    return jf_scale(v, 1 / jf_length(v));
}

/* Turns v right-handedly about a unit axis. */
JF_SHARED jf_vec3 jf_rotate(jf_vec3 v, jf_vec3 axis, double radians)
{
    const double cosine = cos(radians);
    const jf_vec3 in_plane = jf_add_scaled(jf_scale(v, cosine), jf_cross(axis, v), sin(radians));
    return jf_add_scaled(in_plane, axis, jf_dot(axis, v) * (1 - cosine));
}

#endif
