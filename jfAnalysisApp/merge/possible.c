/* By Burnside's lemma, the unique reflections number the mean, over the Laue group's operators, of
 * the points that each leaves in place. The identity's are counted by lines; the others' lie on a
 * plane or an axis, as do all that a screw axis or a glide plane makes absent. */
#include "merge/possible.h"

#include <string.h>

#include "model/cell.h"

typedef struct census {
    const jf_space_group *group;
    jf_basis reciprocal, primitive;
    const double *edges;
    uint32_t count;
    double *points;
} census;

/* Of those on a line, the points whose squared length is under this. */
static double points_within(jf_vec3 start, jf_vec3 step, double edge)
{
    const double square = jf_dot(step, step), middle = -jf_dot(start, step) / square;
    const double reach = middle * middle - (jf_dot(start, start) - edge) / square;
    return reach > 0 ? floor(middle + sqrt(reach)) - ceil(middle - sqrt(reach)) + 1 : 0;
}

/* Half of the lines stand for their Friedel mates too. */
static void count_all_points(const census *own)
{
    const jf_basis axes = jf_niggli(own->primitive), steps = jf_reciprocal(&axes);
    const double radius = sqrt(own->edges[own->count]);
    const int most_h = (int)(radius * jf_length(axes.v[0]));
    const int most_k = (int)(radius * jf_length(axes.v[1]));
    for (int h = 0; h <= most_h; h++)
        for (int k = -most_k; k <= most_k; k++) {
            const jf_vec3 start = jf_combine(&steps, jf_vec(h, k, 0));
            double outer = points_within(start, steps.v[2], own->edges[own->count]);
            for (uint32_t shell = own->count; shell-- > 0 && outer > 0;) {
                const double inner = points_within(start, steps.v[2], own->edges[shell]);
                own->points[shell] += (h ? 2 : 1) * (outer - inner);
                outer = inner;
            }
        }
}

static bool takes_to(const jf_operator *op, const int hkl[3], int sign)
{
    for (int j = 0; j < 3; j++)
        if (hkl[0] * op->rotation[0][j] + hkl[1] * op->rotation[1][j] +
                hkl[2] * op->rotation[2][j] !=
            sign * hkl[j])
            return false;
    return true;
}

static bool is_inversion(const jf_operator *op)
{
    return op->rotation[0][0] + op->rotation[1][1] + op->rotation[2][2] == -3;
}

/* An absent point gives back what the identity counted, shared among the operators that meet it. */
static double weight_of(const jf_space_group *group, const int hkl[3])
{
    int general = 0, meetings = 0;
    bool is_absent = false;
    for (const jf_operator *op = group->operators; op < group->operators + group->operator_count;
         op++) {
        const int32_t *shift = op->translation;
        const bool stays = takes_to(op, hkl, 1),
                   is_general = op == group->operators || is_inversion(op);
        general += is_general;
        meetings += !is_general && (stays || takes_to(op, hkl, -1));
        is_absent |=
            stays &&
            (hkl[0] * shift[0] + hkl[1] * shift[1] + hkl[2] * shift[2]) % JF_TRANSLATION_STEPS != 0;
    }
    return is_absent ? -(double)general / meetings : 1;
}

static void count_special_point(const census *own, const int hkl[3])
{
    const jf_vec3 point = jf_combine(&own->reciprocal, jf_row(hkl));
    const double square = jf_dot(point, point);
    const jf_vec3 indices = jf_project(&own->primitive, point);
    if (square < own->edges[0] || square >= own->edges[own->count] ||
        jf_largest_part(jf_subtract(indices, jf_nearest_whole(indices))) > 0.1)
        return;
    uint32_t shell = own->count - 1;
    while (square < own->edges[shell])
        shell--;
    own->points[shell] += 2 * weight_of(own->group, hkl);
}

/* The shortest that stays in place and is not along `other`; or zeros. */
static void find_step(const jf_operator *op, int sign, const int other[3], int step[3])
{
    double least = INFINITY;
    memset(step, 0, 3 * sizeof *step);
    for (int i = 0; i < 5 * 5 * 5; i++) {
        const int hkl[3] = {i / 25 - 2, i / 5 % 5 - 2, i % 5 - 2};
        const double length = jf_length(jf_row(hkl));
        if (length > 0 && length < least && takes_to(op, hkl, sign) &&
            (!other || jf_length(jf_cross(jf_row(hkl), jf_row(other))) > 0))
            least = length, memcpy(step, hkl, sizeof hkl);
    }
}

static void count_fixed_points(const census *own, const jf_operator *op, int sign)
{
    int along[3], across[3];
    find_step(op, sign, NULL, along);
    find_step(op, sign, along, across);
    const jf_vec3 u = jf_combine(&own->reciprocal, jf_row(along));
    const jf_vec3 v = jf_combine(&own->reciprocal, jf_row(across));
    const double radius = sqrt(own->edges[own->count]), area = jf_length(jf_cross(u, v));
    if (jf_length(u) == 0)
        return;
    const int most_u = (int)(area > 0 ? radius * jf_length(v) / area : radius / jf_length(u));
    const int most_v = area > 0 ? (int)(radius * jf_length(u) / area) : 0;
    for (int j = 0; j <= most_v; j++)
        for (int i = j ? -most_u : 1; i <= most_u; i++)
            count_special_point(own,
                                (int[]){i * along[0] + j * across[0], i * along[1] + j * across[1],
                                        i * along[2] + j * across[2]});
}

void jf_count_possible(const jf_space_group *group, const jf_basis *axes, const double *edges,
                       uint32_t count, double *possible)
{
    const census own = {group,
                        jf_reciprocal(axes),
                        jf_primitive(axes, jf_centring_of_letter(group->centring)),
                        edges,
                        count,
                        possible};
    memset(possible, 0, count * sizeof *possible);
    for (uint32_t i = 0; i < group->operator_count; i++) {
        if (i == 0 || is_inversion(&group->operators[i])) {
            count_all_points(&own);
            continue;
        }
        count_fixed_points(&own, &group->operators[i], 1);
        count_fixed_points(&own, &group->operators[i], -1);
    }
    for (uint32_t shell = 0; shell < count; shell++)
        possible[shell] = round(possible[shell] / (2 * group->operator_count));
}
