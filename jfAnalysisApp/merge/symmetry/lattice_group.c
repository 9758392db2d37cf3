#include "merge/symmetry/lattice_group.h"

#include <string.h>

#include "model/like_axes.h"

jf_change jf_change_after(const jf_change *second, const jf_change *first)
{
    jf_change both = {{{0}}};
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++)
            for (int k = 0; k < 3; k++)
                both.rows[i][j] += second->rows[i][k] * first->rows[k][j];
    return both;
}

/* The count, if it has none such. */
static int place_of(const jf_lattice_group *lattice, const jf_change *rotation)
{
    int place = 0;
    while (place < lattice->count &&
           memcmp(&lattice->rotations[place], rotation, sizeof *rotation) != 0)
        place++;
    return place;
}

/* Adds all products. False if they do not end: a long axis can allow twofolds that are at odds. */
static bool close_group(jf_lattice_group *lattice)
{
    for (int last = 0; last < lattice->count; last++)
        for (int pair = 0; pair <= 2 * last; pair++) {
            const int i = pair % 2 ? pair / 2 : last, j = pair % 2 ? last : pair / 2;
            const jf_change both = jf_change_after(&lattice->rotations[i], &lattice->rotations[j]);
            const int place = place_of(lattice, &both);
            if (place == JF_MOST_ROTATIONS)
                return false;
            if (place == lattice->count)
                lattice->rotations[lattice->count++] = both;
            lattice->products[i][j] = (uint8_t)place;
            if (place == 0)
                lattice->inverses[i] = (uint8_t)j;
        }
    return true;
}

/* A twofold turns v to v', so v + v' lies along its axis; Le Page's angle is from the plane's
 * normal that is found likewise. */
static double misfit_of(const jf_basis *axes, const jf_change *twofold)
{
    const jf_basis reciprocal = jf_reciprocal(axes);
    jf_vec3 row = {0}, normal = {0};
    for (int i = 0; i < 3; i++) {
        const jf_vec3 unit = jf_vec(i == 0, i == 1, i == 2);
        const jf_vec3 column =
            jf_vec(twofold->rows[0][i], twofold->rows[1][i], twofold->rows[2][i]);
        if (jf_largest_part(row) == 0)
            row = jf_combine(axes, jf_add(jf_row(twofold->rows[i]), unit));
        if (jf_largest_part(normal) == 0)
            normal = jf_combine(&reciprocal, jf_add(column, unit));
    }
    return atan2(jf_length(jf_cross(row, normal)), fabs(jf_dot(row, normal))) / JF_DEGREE;
}

static void try_twofold(jf_lattice_group *lattice, const jf_change *to_monoclinic, double tolerance)
{
    jf_basis turned = jf_changed(&lattice->axes, to_monoclinic);
    turned.v[0] = jf_scale(turned.v[0], -1), turned.v[2] = jf_scale(turned.v[2], -1);
    turned = jf_changed_back(&turned, to_monoclinic);
    const jf_change twofold = jf_change_between(&lattice->axes, &turned);
    if (place_of(lattice, &twofold) < lattice->count || lattice->count == JF_MOST_ROTATIONS)
        return;
    jf_lattice_group trial = *lattice;
    trial.rotations[trial.count++] = twofold;
    if (!close_group(&trial))
        return;
    for (int i = lattice->count; i < trial.count; i++) {
        trial.misfits[i] = trial.inverses[i] == i ? misfit_of(&trial.axes, &trial.rotations[i]) : 0;
        if (trial.misfits[i] > 1.5 * tolerance)
            return;
    }
    *lattice = trial;
}

jf_rotations jf_coset(const jf_lattice_group *lattice, jf_rotations subgroup, int rotation)
{
    jf_rotations coset = 0;
    for (int i = 0; i < lattice->count; i++)
        coset |= (jf_rotations)jf_has_rotation(subgroup, i) << lattice->products[i][rotation];
    return coset;
}

jf_rotations jf_generated(const jf_lattice_group *lattice, jf_rotations some)
{
    jf_rotations all = 1;
    for (jf_rotations before = 0; all != before;) {
        before = all;
        for (int i = 0; i < lattice->count; i++)
            all |= jf_has_rotation(some, i) ? jf_coset(lattice, all, i) : 0;
    }
    return all;
}

static void add_subgroup(jf_lattice_group *lattice, jf_rotations subgroup)
{
    for (int i = 0; i < lattice->subgroup_count; i++)
        if (lattice->subgroups[i] == subgroup)
            return;
    jf_rotations *place = &lattice->subgroups[lattice->subgroup_count++];
    for (; place > lattice->subgroups && jf_order_of(place[-1]) > jf_order_of(subgroup); place--)
        *place = place[-1];
    *place = subgroup;
}

jf_lattice_group jf_lattice_group_of(const jf_basis *axes, double tolerance)
{
    jf_lattice_group lattice = {*axes, 1, .rotations = {{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}}};
    jf_symmetry classes[JF_MOST_SYMMETRIES];
    const int count = jf_list_symmetries(axes, tolerance, classes);
    for (int i = 0; i < count; i++) /* the best twofold comes first */
        if (jf_bravais_symbol(classes[i].bravais)[0] == 'm')
            try_twofold(&lattice, &classes[i].change, tolerance);
    for (int i = 0; i < lattice.count; i++) /* two rotations generate any of them */
        for (int j = 0; j <= i; j++)
            add_subgroup(&lattice, jf_generated(&lattice, 1U << i | 1U << j));
    return lattice;
}

int jf_list_ambiguities(const jf_lattice_group *lattice, jf_rotations subgroup,
                        int rotations[JF_MOST_ROTATIONS])
{
    int count = 0;
    jf_rotations seen = 0;
    for (int i = 0; i < lattice->count; i++)
        if (!jf_has_rotation(seen, i))
            seen |= jf_coset(lattice, subgroup, i), rotations[count++] = i;
    return count;
}

double jf_misfit_of(const jf_lattice_group *lattice, jf_rotations subgroup)
{
    double worst = 0;
    for (int i = 0; i < lattice->count; i++)
        worst = fmax(worst, jf_has_rotation(subgroup, i) ? lattice->misfits[i] : 0);
    return worst;
}

/* Rounded, so that a right angle is exact. */
static double angle_of(double product, double one, double other)
{
    return round(acos(product / (one * other)) / JF_DEGREE * 1e8) / 1e8;
}

jf_unit_cell jf_ideal_cell(const jf_lattice_group *lattice, jf_rotations subgroup,
                           const jf_change *setting)
{
    double squares[3] = {0}, products[3] = {0};
    for (int i = 0; i < lattice->count; i++) {
        if (!jf_has_rotation(subgroup, i))
            continue;
        const jf_change change = jf_change_after(setting, &lattice->rotations[i]);
        const jf_basis axes = jf_changed(&lattice->axes, &change);
        for (int j = 0; j < 3; j++) {
            squares[j] += jf_dot(axes.v[j], axes.v[j]) / jf_order_of(subgroup);
            products[j] += jf_dot(axes.v[(j + 1) % 3], axes.v[(j + 2) % 3]) / jf_order_of(subgroup);
        }
    }
    const double a = sqrt(squares[0]), b = sqrt(squares[1]), c = sqrt(squares[2]);
    return (jf_unit_cell){a,
                          b,
                          c,
                          angle_of(products[0], b, c),
                          angle_of(products[1], a, c),
                          angle_of(products[2], a, b)};
}
