#include "base/algebra.h"

jf_basis jf_reciprocal(const jf_basis *basis)
{
    const double scale = 1 / jf_volume(basis);
    jf_basis reciprocal;
    for (int i = 0; i < 3; i++)
        reciprocal.v[i] = jf_scale(jf_cross(basis->v[(i + 1) % 3], basis->v[(i + 2) % 3]), scale);
    return reciprocal;
}

jf_basis jf_changed(const jf_basis *basis, const jf_change *change)
{
    jf_basis changed;
    for (int i = 0; i < 3; i++)
        changed.v[i] = jf_combine(basis, jf_row(change->rows[i]));
    return changed;
}

jf_change jf_change_between(const jf_basis *from, const jf_basis *to)
{
    const jf_basis reciprocal = jf_reciprocal(from);
    jf_change change;
    for (int i = 0; i < 3; i++) {
        const jf_vec3 row = jf_nearest_whole(jf_project(&reciprocal, to->v[i]));
        change.rows[i][0] = (int)row.x, change.rows[i][1] = (int)row.y;
        change.rows[i][2] = (int)row.z;
    }
    return change;
}

bool jf_same_lattice(const jf_basis *one, const jf_basis *other, double tolerance)
{
    if (!(fabs(fabs(jf_volume(one) / jf_volume(other)) - 1) < 0.25))
        return false;
    const jf_change change = jf_change_between(one, other);
    const jf_basis nearest = jf_changed(one, &change);
    for (int i = 0; i < 3; i++)
        if (jf_length(jf_subtract(nearest.v[i], other->v[i])) > tolerance * jf_length(other->v[i]))
            return false;
    return true;
}

static jf_basis with_normal(jf_vec3 a, jf_vec3 b)
{
    const jf_vec3 normal = jf_cross(a, b);
    return (jf_basis){{a, b, jf_scale(normal, 1 / sqrt(jf_length(normal)))}};
}

jf_vec3 jf_third_axis(const jf_basis *model, jf_vec3 a, jf_vec3 b)
{
    const jf_basis own = with_normal(model->v[0], model->v[1]), other = with_normal(a, b);
    const jf_basis across = jf_reciprocal(&own);
    return jf_combine(&other, jf_project(&across, model->v[2]));
}

static double quadratic_form(const double matrix[3][3], jf_vec3 left, jf_vec3 right)
{
    const double a[] = {left.x, left.y, left.z}, b[] = {right.x, right.y, right.z};
    double sum = 0;
    for (int i = 0; i < 9; i++)
        sum += a[i / 3] * matrix[i / 3][i % 3] * b[i % 3];
    return sum;
}

/* Jacobi's rotations, each of which also puts the greater value first. */
jf_basis jf_principal_axes(const double matrix[3][3], double values[3])
{
    jf_basis axes = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    for (int turn = 0; turn < 12; turn++) {
        jf_vec3 *first = &axes.v[turn % 3 == 2], *second = &axes.v[turn % 3 == 0 ? 1 : 2];
        const jf_vec3 u = *first, v = *second;
        const double angle = atan2(2 * quadratic_form(matrix, u, v),
                                   quadratic_form(matrix, u, u) - quadratic_form(matrix, v, v)) /
                             2;
        *first = jf_add_scaled(jf_scale(u, cos(angle)), v, sin(angle));
        *second = jf_add_scaled(jf_scale(v, cos(angle)), u, -sin(angle));
    }
    for (int i = 0; i < 3; i++)
        values[i] = quadratic_form(matrix, axes.v[i], axes.v[i]);
    return axes;
}

bool jf_eliminate(double *system, int size, int pitch, int unknowns)
{
    for (int pivot = 0; pivot < unknowns; pivot++) {
        const double *top = system + pivot * pitch;
        if (!(top[pivot] > 0 && isfinite(top[pivot])))
            return false;
        for (int row = pivot + 1; row < size; row++) {
            const double factor = top[row] / top[pivot];
            for (int column = row; column < pitch; column++)
                system[row * pitch + column] -= factor * top[column];
        }
    }
    return true;
}

bool jf_solve(double *system, int size, int pitch, double *solution)
{
    if (!jf_eliminate(system, size, pitch, size))
        return false;
    for (int row = size - 1; row >= 0; row--) {
        const double *own = system + row * pitch;
        double rest = own[pitch - 1];
        for (int column = row + 1; column < size; column++)
            rest -= own[column] * solution[column];
        solution[row] = rest / own[row];
    }
    return isfinite(solution[0]);
}
