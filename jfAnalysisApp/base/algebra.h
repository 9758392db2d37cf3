/* Bases of three vectors, and small symmetric systems. */
#ifndef JF_BASE_ALGEBRA_H
#define JF_BASE_ALGEBRA_H

#include "base/vec3.h"

typedef struct jf_basis {
    jf_vec3 v[3];
} jf_basis;

/* Each row makes one new axis from whole multiples of the old ones. */
typedef struct jf_change {
    int rows[3][3];
} jf_change;

/* Rounds to the nearest whole number, in a way that compilers vectorise. */
static inline double jf_nearest(double value)
{
    const double shift = 6755399441055744.0;
    return value + shift - shift;
}

JF_SHARED double jf_square(double value)
{
    return value * value;
}

static inline double jf_volume(const jf_basis *basis)
{
    return jf_dot(basis->v[0], jf_cross(basis->v[1], basis->v[2]));
}

/* The dot products of a vector with the three axes. */
static inline jf_vec3 jf_project(const jf_basis *basis, jf_vec3 v)
{
    return jf_vec(jf_dot(basis->v[0], v), jf_dot(basis->v[1], v), jf_dot(basis->v[2], v));
}

static inline jf_vec3 jf_combine(const jf_basis *basis, jf_vec3 shares)
{
    return jf_add_scaled(jf_add_scaled(jf_scale(basis->v[0], shares.x), basis->v[1], shares.y),
                         basis->v[2], shares.z);
}

static inline jf_vec3 jf_nearest_whole(jf_vec3 v)
{
    return jf_vec(jf_nearest(v.x), jf_nearest(v.y), jf_nearest(v.z));
}

static inline double jf_largest_part(jf_vec3 v)
{
    return JF_MAX(JF_MAX(fabs(v.x), fabs(v.y)), fabs(v.z));
}

static inline jf_vec3 jf_row(const int row[3])
{
    return jf_vec(row[0], row[1], row[2]);
}

jf_basis jf_reciprocal(const jf_basis *basis);
jf_basis jf_changed(const jf_basis *basis, const jf_change *change);
/* The change that gives the lattice vectors nearest to `to`. */
jf_change jf_change_between(const jf_basis *from, const jf_basis *to);
/* Whether two bases span one lattice, with no axis out by more than this share of its length. */
bool jf_same_lattice(const jf_basis *one, const jf_basis *other, double tolerance);

/* What is to `a` and `b` as the model's third axis is to its first two. */
jf_vec3 jf_third_axis(const jf_basis *model, jf_vec3 a, jf_vec3 b);

/* The eigenvectors of a symmetric matrix, by falling eigenvalue. */
jf_basis jf_principal_axes(const double matrix[3][3], double values[3]);

/* `system` has `size` rows of `pitch` numbers: a positive definite matrix, with the right-hand side
 * in the last column. Only the upper triangle is used. Eliminating the first unknowns leaves the
 * system of the others, with those free. Both are false if the matrix is singular. */
bool jf_eliminate(double *system, int size, int pitch, int unknowns);
bool jf_solve(double *system, int size, int pitch, double *solution);

#endif
