#include "merge/strategy/groups.h"

#include <string.h>

#include "merge/symmetry/settings.h"

/* Degrees. Indexing and refinement give a cell the class that its spots bear out, so one that
 * misses by more has not that class. */
static const double class_tolerance = 0.05;
/* Degrees by which one way of laying a given group may fit worse than the best. */
static const double way_tolerance = 0.3;
/* Of the likeliest Laue group's likelihood. */
static const double least_likelihood = 0.1;

static jf_rotations rotations_of_trace(const jf_lattice_group *lattice, int trace)
{
    jf_rotations found = 0;
    for (int i = 0; i < lattice->count; i++) {
        const jf_change *turn = &lattice->rotations[i];
        if (turn->rows[0][0] + turn->rows[1][1] + turn->rows[2][2] == trace)
            found |= 1U << i;
    }
    return found;
}

/* What forces a class on a lattice: its threefolds, or else its fourfolds, or else its twofolds. */
static bool choose_lowest(const jf_basis *primitive, jf_group_choice *choice, jf_error *error)
{
    static const int traces[] = {0, 1, -1};
    const jf_lattice_group lattice = jf_lattice_group_of(primitive, class_tolerance);
    jf_rotations forcing = 0;
    for (size_t i = 0; i < JF_COUNT(traces) && !forcing; i++)
        forcing = rotations_of_trace(&lattice, traces[i]);
    *choice = (jf_group_choice){.source = JF_GROUP_LOWEST, .count = 1};
    choice->group = jf_patterson_group_create(&lattice, jf_generated(&lattice, forcing | 1),
                                              choice->settings, error);
    return choice->group != NULL;
}

static void list_ways(const jf_basis *primitive, jf_group_choice *choice)
{
    const jf_lattice_group lattice = jf_lattice_group_of(primitive, JF_LATTICE_TOLERANCE);
    jf_change settings[JF_MOST_SUBGROUPS][JF_MOST_SETTINGS];
    double misfits[JF_MOST_SUBGROUPS], least = JF_LATTICE_TOLERANCE;
    for (int i = 0; i < lattice.subgroup_count; i++) {
        const bool fits =
            jf_list_settings(&lattice, lattice.subgroups[i], choice->group, settings[i]);
        misfits[i] = fits ? jf_misfit_of(&lattice, lattice.subgroups[i]) : INFINITY;
        least = fmin(least, misfits[i]);
    }
    for (int i = 0; i < lattice.subgroup_count; i++)
        if (misfits[i] <= least + way_tolerance)
            choice->settings[choice->count++] = settings[i][0];
}

bool jf_choose_first_group(const jf_basis *primitive, const char *given, jf_group_choice *choice,
                           jf_error *error)
{
    if (!given[0])
        return choose_lowest(primitive, choice, error);
    *choice = (jf_group_choice){jf_space_group_create(given, error), .source = JF_GROUP_GIVEN};
    if (!choice->group)
        return false;
    list_ways(primitive, choice);
    const jf_basis reduced = jf_niggli(*primitive);
    const jf_unit_cell cell = jf_cell_of(&reduced);
    return choice->count > 0 ||
           jf_fail(error,
                   "the SpaceGroup %s does not fit the lattice, whose reduced cell is %.1f %.1f "
                   "%.1f A, %.1f %.1f %.1f deg",
                   choice->group->name, cell.a, cell.b, cell.c, cell.alpha, cell.beta, cell.gamma);
}

/* Of a Patterson group; 0 for a name that is none. */
static uint32_t order_of(const char *name)
{
    jf_error ignored;
    jf_space_group *group = jf_space_group_create(name, &ignored);
    const uint32_t order = group ? group->operator_count : 0;
    jf_space_group_destroy(group);
    return order;
}

/* Whether it, or a group of a whole multiple of its order, is still among the likely ones. */
static bool is_likely(const jf_space_group *group, const jf_crystal_symmetry *symmetry)
{
    const jf_candidate_group *all = symmetry->laue_groups;
    for (uint32_t i = 0; i < symmetry->laue_group_count; i++) {
        const uint32_t order = order_of(all[i].name);
        if (all[i].likelihood >= least_likelihood * all[0].likelihood &&
            (strcmp(all[i].name, group->name) == 0 ||
             (order > group->operator_count && order % group->operator_count == 0)))
            return true;
    }
    return symmetry->laue_group_count == 0;
}

bool jf_choose_next_group(const jf_basis *primitive, const jf_crystal_symmetry *symmetry,
                          const jf_change *setting, jf_group_choice *choice, jf_error *error)
{
    if (symmetry->laue_certainty == JF_OPEN) {
        if (!choose_lowest(primitive, choice, error))
            return false;
        if (choice->group->operator_count > order_of(symmetry->laue_group) &&
            is_likely(choice->group, symmetry))
            return true;
        jf_space_group_destroy(choice->group);
    }
    *choice = (jf_group_choice){
        jf_space_group_create(symmetry->space_group, error), JF_GROUP_MERGED, {*setting}, 1};
    return choice->group != NULL;
}
