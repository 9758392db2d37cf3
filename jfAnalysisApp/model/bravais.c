/* Conventional cells, built from a lattice's twofold axes. Those are found as by Le Page,
 * J. Appl. Cryst. 15 (1982) 255: a row of the reduced lattice that is parallel to a plane's normal.
 */
#include <stdlib.h>

#include "model/cell.h"

enum { DIRECTIONS = 62, MOST_TWOFOLDS = 16 };

static const char symbols[][3] = {"",   "aP", "mP", "mC", "oP", "oC", "oI", "oF",
                                  "hR", "tP", "tI", "hP", "cP", "cI", "cF"};

const char *jf_bravais_symbol(jf_bravais bravais)
{
    return symbols[bravais];
}

jf_centring jf_centring_of_letter(char letter)
{
    int centring = JF_CENTRING_R;
    while (centring > JF_CENTRING_P && JF_CENTRING_LETTERS[centring] != letter)
        centring--;
    return (jf_centring)centring;
}

jf_centring jf_bravais_centring(jf_bravais bravais)
{
    return jf_centring_of_letter(symbols[bravais][1]);
}

const jf_constraint *jf_bravais_constraints(jf_bravais bravais, int *count)
{
    /* Each class of right angles has the constraints of the one before, and one more. */
    static const jf_constraint right[] = {{0, 1, 0}, {1, 2, 0}, {0, 2, 0}, {1, 1, 1}, {2, 2, 1}};
    static const jf_constraint hexagonal[] = {{0, 1, -0.5}, {1, 2, 0}, {0, 2, 0}, {1, 1, 1}};
    const char family = symbols[bravais][0];
    *count = family == 'c' ? 5 : family == 't' || family == 'h' ? 4 : family == 'o' ? 3 : 0;
    if (family == 'm')
        *count = 2;
    return family == 'h' ? hexagonal : right;
}

/* Both in whole multiples of the reduced axes, real and reciprocal. */
typedef struct twofold {
    jf_vec3 row, plane;
} twofold;

typedef struct listing {
    const jf_basis *given;
    jf_basis reduced;
    double tolerance;
    twofold twofolds[MOST_TWOFOLDS];
    int twofold_count;
    jf_symmetry *list;
    int count;
} listing;

/* One of each opposite pair with indices from -2 to 2. */
static jf_vec3 direction(int number)
{
    const int code = number + DIRECTIONS + 1;
    const int indices[] = {code / 25 - 2, code / 5 % 5 - 2, code % 5 - 2};
    return jf_row(indices);
}

static bool is_even(jf_vec3 v)
{
    return ((int)v.x | (int)v.y | (int)v.z) % 2 == 0;
}

static void find_twofolds(listing *work)
{
    const jf_basis reciprocal = jf_reciprocal(&work->reduced);
    const double least_cosine = cos(1.5 * work->tolerance * JF_DEGREE);
    jf_vec3 planes[DIRECTIONS];
    double spacings[DIRECTIONS];
    for (int i = 0; i < DIRECTIONS; i++) {
        planes[i] = direction(i);
        spacings[i] = is_even(planes[i]) ? 0 : 1 / jf_length(jf_combine(&reciprocal, planes[i]));
    }
    for (int i = 0; i < DIRECTIONS && work->twofold_count < MOST_TWOFOLDS; i++) {
        const jf_vec3 row = planes[i];
        double least = least_cosine * jf_length(jf_combine(&work->reduced, row));
        int best = -1;
        for (int j = 0; j < DIRECTIONS && spacings[i] > 0; j++) {
            const double layers = fabs(jf_dot(row, planes[j]));
            if (layers <= 2 && layers * spacings[j] > least)
                least = layers * spacings[j], best = j;
        }
        if (best >= 0)
            work->twofolds[work->twofold_count++] = (twofold){row, planes[best]};
    }
}

static double misfit_of(jf_bravais bravais, const jf_basis *axes)
{
    int count;
    const jf_constraint *rule = jf_bravais_constraints(bravais, &count);
    double worst = 0;
    for (; count > 0; count--, rule++) {
        const jf_vec3 u = axes->v[rule->i], v = axes->v[rule->j];
        const double cosine = jf_dot(jf_unit(u), jf_unit(v));
        worst =
            fmax(worst, rule->i == rule->j ? 100 * fabs(jf_length(u) / jf_length(axes->v[0]) - 1)
                                           : fabs(asin(cosine) - asin(rule->factor)) / JF_DEGREE);
    }
    return worst;
}

/* Whether axes with this centring have just the lattice's points. */
static bool spans_lattice(const jf_basis *rows, jf_centring centring)
{
    const jf_basis primitive = jf_primitive(rows, centring);
    for (int i = 0; i < 3; i++)
        if (jf_largest_part(jf_subtract(primitive.v[i], jf_nearest_whole(primitive.v[i]))) > 0.01)
            return false;
    return fabs(jf_volume(&primitive) - 1) < 0.01;
}

static double length_of(const listing *work, jf_vec3 row)
{
    return jf_length(jf_combine(&work->reduced, row));
}

/* The sign of b makes the axes right-handed, which suits every class but the hexagonal ones. */
static void offer(listing *work, jf_bravais bravais, jf_vec3 a, jf_vec3 b, jf_vec3 c)
{
    jf_basis rows = {{a, b, c}}, axes;
    if (jf_volume(&rows) < 0)
        rows.v[1] = jf_scale(b, -1);
    if (!spans_lattice(&rows, jf_bravais_centring(bravais)))
        return;
    for (int i = 0; i < 3; i++)
        axes.v[i] = jf_combine(&work->reduced, rows.v[i]);
    const double misfit = misfit_of(bravais, &axes);
    if (misfit <= work->tolerance && work->count < JF_MOST_SYMMETRIES - 1)
        work->list[work->count++] =
            (jf_symmetry){bravais, jf_change_between(work->given, &axes), misfit};
}

/* The shortest row in the twofold's plane that is not parallel to `unlike`; if `centres`, one whose
 * sum with the twofold can be halved. */
static jf_vec3 shortest_in_plane(const listing *work, const twofold *axis, jf_vec3 unlike,
                                 bool centres)
{
    jf_vec3 best = {0};
    for (int i = 0; i < DIRECTIONS; i++) {
        const jf_vec3 row = direction(i);
        if (jf_dot(row, axis->plane) == 0 && jf_largest_part(jf_cross(row, unlike)) > 0 &&
            (!centres || is_even(jf_add(row, axis->row))) &&
            (jf_largest_part(best) == 0 || length_of(work, row) < length_of(work, best)))
            best = row;
    }
    return best;
}

static void offer_monoclinic(listing *work, const twofold *axis)
{
    const bool centred = fabs(jf_dot(axis->row, axis->plane)) == 2;
    const jf_vec3 a = shortest_in_plane(work, axis, axis->row, centred);
    const jf_vec3 c = shortest_in_plane(work, axis, a, false);
    const bool acute = jf_dot(jf_combine(&work->reduced, a), jf_combine(&work->reduced, c)) > 0;
    offer(work, centred ? JF_MONOCLINIC_C : JF_MONOCLINIC_P, a, axis->row,
          jf_scale(c, acute ? -1 : 1));
}

/* a, b and c come by rising length. */
static void offer_right_angled(listing *work, jf_vec3 a, jf_vec3 b, jf_vec3 c)
{
    static const jf_bravais in_order[] = {JF_ORTHORHOMBIC_P, JF_ORTHORHOMBIC_I, JF_ORTHORHOMBIC_F,
                                          JF_CUBIC_P,        JF_CUBIC_I,        JF_CUBIC_F};
    static const jf_bravais with_unique_c[] = {JF_ORTHORHOMBIC_C, JF_TETRAGONAL_P, JF_TETRAGONAL_I};
    for (size_t i = 0; i < JF_COUNT(in_order); i++)
        offer(work, in_order[i], a, b, c);
    for (size_t i = 0; i < JF_COUNT(with_unique_c); i++) {
        offer(work, with_unique_c[i], a, b, c);
        offer(work, with_unique_c[i], a, c, b);
        offer(work, with_unique_c[i], b, c, a);
    }
}

static void offer_hexagonal(listing *work, const twofold *one, const twofold *other)
{
    const jf_vec3 a = one->row;
    const bool acute =
        jf_dot(jf_combine(&work->reduced, a), jf_combine(&work->reduced, other->row)) > 0;
    const jf_vec3 b = jf_scale(other->row, acute ? -1 : 1);
    jf_vec3 c = jf_cross(one->plane, other->plane);
    if (jf_dot(c, jf_cross(a, b)) < 0)
        c = jf_scale(c, -1);
    offer(work, JF_HEXAGONAL, a, b, jf_nearest_whole(jf_scale(c, 1.0 / 3)));
    offer(work, JF_RHOMBOHEDRAL, a, b, c);
    offer(work, JF_RHOMBOHEDRAL, jf_scale(a, -1), jf_scale(b, -1), c);
}

static bool are_perpendicular(const twofold *one, const twofold *other)
{
    return jf_dot(one->row, other->plane) == 0 && jf_dot(one->plane, other->row) == 0;
}

static void sort_twofolds(listing *work)
{
    for (int i = 1; i < work->twofold_count; i++)
        for (twofold *own = &work->twofolds[i];
             own > work->twofolds && length_of(work, own->row) < length_of(work, own[-1].row);
             own--) {
            const twofold shorter = *own;
            *own = own[-1];
            own[-1] = shorter;
        }
}

static int order_of(jf_bravais bravais)
{
    static const int orders[] = {0, 1, 2, 2, 4, 4, 4, 4, 6, 8, 8, 12, 24, 24, 24};
    return orders[bravais];
}

static int by_merit(const void *a, const void *b)
{
    const jf_symmetry *one = a, *other = b;
    const int higher = order_of(other->bravais) - order_of(one->bravais);
    return higher ? higher : (one->misfit > other->misfit) - (one->misfit < other->misfit);
}

int jf_list_symmetries(const jf_basis *basis, double tolerance,
                       jf_symmetry list[JF_MOST_SYMMETRIES])
{
    listing work = {
        .given = basis, .reduced = jf_niggli(*basis), .tolerance = tolerance, .list = list};
    find_twofolds(&work);
    sort_twofolds(&work);
    const twofold *end = work.twofolds + work.twofold_count;
    for (const twofold *a = work.twofolds; a < end; a++) {
        offer_monoclinic(&work, a);
        for (const twofold *b = a + 1; b < end; b++) {
            if (!are_perpendicular(a, b))
                offer_hexagonal(&work, a, b);
            for (const twofold *c = b + 1; c < end && are_perpendicular(a, b); c++)
                if (are_perpendicular(a, c) && are_perpendicular(b, c))
                    offer_right_angled(&work, a->row, b->row, c->row);
        }
    }
    list[work.count++] = (jf_symmetry){JF_TRICLINIC, jf_change_between(basis, &work.reduced), 0};
    qsort(list, (size_t)work.count, sizeof *list, by_merit);
    return work.count;
}
