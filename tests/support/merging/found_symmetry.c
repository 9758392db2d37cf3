#include "support/merging/found_symmetry.h"

#include <string.h>

#include "model/like_axes.h"

/* From the true indices of a sweep's reflection to those that it was given. */
static void reindex(const sweep_rows *made, const found_symmetry *found, size_t sweep,
                    jf_vec3 truth, int32_t hkl[3])
{
    const jf_basis reciprocal = jf_reciprocal(&made->axes);
    const jf_basis own = jf_changed_back(&made->axes, &made->changes[sweep]);
    const jf_basis axes = jf_changed(&own, &found->changes[sweep]);
    const jf_vec3 indices = jf_nearest_whole(jf_project(&axes, jf_combine(&reciprocal, truth)));
    hkl[0] = (int32_t)indices.x, hkl[1] = (int32_t)indices.y, hkl[2] = (int32_t)indices.z;
}

static bool has_equivalents(const sweep_rows *made, const found_symmetry *found,
                            const jf_space_group *group)
{
    const jf_vec3 general = jf_vec(6, 42, 204);
    int32_t first[3], hkl[3];
    reindex(made, found, 0, general, first);
    jf_to_asymmetric_unit(group, first);
    for (size_t sweep = 0; sweep < made->sweeps.count; sweep++)
        for (uint32_t i = 0; i < made->group->operator_count; i++) {
            int32_t(*matrix)[3] = made->group->operators[i].rotation;
            const jf_basis rows = {{jf_row(matrix[0]), jf_row(matrix[1]), jf_row(matrix[2])}};
            reindex(made, found, sweep, jf_combine(&rows, general), hkl);
            jf_to_asymmetric_unit(group, hkl);
            if (memcmp(hkl, first, sizeof hkl) != 0)
                return false;
        }
    return strcmp(group->laue_group, made->group->laue_group) == 0;
}

static bool has_absences(const sweep_rows *made, const found_symmetry *found,
                         const jf_space_group *group)
{
    const jf_basis reciprocal = jf_reciprocal(&made->reduced);
    for (int code = 0; code < 9 * 9 * 9; code++) {
        const int reduced[] = {code % 9 - 4, code / 9 % 9 - 4, code / 81 - 4};
        const jf_vec3 truth =
            jf_nearest_whole(jf_project(&made->axes, jf_combine(&reciprocal, jf_row(reduced))));
        const int32_t own[] = {(int32_t)truth.x, (int32_t)truth.y, (int32_t)truth.z};
        int32_t hkl[3];
        reindex(made, found, 0, truth, hkl);
        if (jf_is_absent(group, hkl) != jf_is_absent(made->group, own))
            return false;
    }
    return true;
}

found_symmetry find_symmetry_of_rows(const sweep_rows *made, const char *given)
{
    found_symmetry found = {0};
    const jf_symmetry_question question = {made->sweeps, .given = given};
    found.is_found = jf_find_symmetry(&question, &found.symmetry, found.changes, &found.error);
    jf_space_group *group =
        found.is_found ? jf_space_group_create(found.symmetry.space_group, &found.error) : NULL;
    found.has_equivalents = group && has_equivalents(made, &found, group);
    found.has_absences = found.has_equivalents && has_absences(made, &found, group);
    jf_space_group_destroy(group);
    return found;
}

found_symmetry find_symmetry_of_plan(const sweep_plan *plan, const char *given)
{
    sweep_rows made = make_sweep_rows(plan);
    const found_symmetry found = find_symmetry_of_rows(&made, given);
    free_sweep_rows(&made);
    return found;
}
