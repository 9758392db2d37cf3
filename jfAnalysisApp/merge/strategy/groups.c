#include "merge/strategy/groups.h"

#include <string.h>

#include "merge/symmetry/settings.h"

/* Degrees. Indexing and refinement give a cell the class that its spots bear out, so one that
 * misses by more has not that class. */
static const double class_tolerance = 0.05;
/* Degrees by which one way of laying a given group may fit worse than the best. */
static const double way_tolerance = 0.3;
/* Shares of the likeliest Laue group's likelihood. */
static const double still_possible = 0.01, still_likely = 0.1;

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
    *choice = (jf_group_choice){.source = JF_GROUP_OF_LATTICE, .count = 1};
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

static bool choose_named(const jf_basis *primitive, const char *name, jf_group_source source,
                         jf_group_choice *choice, jf_error *error)
{
    *choice = (jf_group_choice){jf_space_group_create(name, error), .source = source};
    if (!choice->group)
        return false;
    list_ways(primitive, choice);
    const jf_basis reduced = jf_niggli(*primitive);
    const jf_unit_cell cell = jf_cell_of(&reduced);
    return choice->count > 0 ||
           jf_fail(error,
                   "the space group %s does not fit the lattice, whose reduced cell is %.1f %.1f "
                   "%.1f A, %.1f %.1f %.1f deg",
                   choice->group->name, cell.a, cell.b, cell.c, cell.alpha, cell.beta, cell.gamma);
}

bool jf_choose_first_group(const jf_basis *primitive, const char *given, jf_group_choice *choice,
                           jf_error *error)
{
    return given[0] ? choose_named(primitive, given, JF_GROUP_GIVEN, choice, error)
                    : choose_lowest(primitive, choice, error);
}

static bool list_orders(const jf_crystal_symmetry *symmetry, uint32_t *orders, jf_error *error)
{
    for (uint32_t i = 0; i < symmetry->laue_group_count; i++) {
        jf_space_group *group = jf_space_group_create(symmetry->laue_groups[i].name, error);
        if (!group)
            return false;
        orders[i] = group->operator_count;
        jf_space_group_destroy(group);
    }
    return true;
}

/* A group is taken to hold those whose order divides its own. */
static bool holds(const char *name, uint32_t order, const jf_space_group *floor)
{
    return strcmp(name, floor->name) == 0 ||
           (order > floor->operator_count && order % floor->operator_count == 0);
}

/* The lowest Laue group that is still possible. `floor` takes the place of one that does not hold
 * it, as long as a likely one does, or more are likely than are listed. */
static const char *lowest_likely(const jf_crystal_symmetry *symmetry, const uint32_t *orders,
                                 const jf_space_group *floor)
{
    const jf_candidate_group *all = symmetry->laue_groups;
    bool is_floor_likely = symmetry->laue_group_count == 0;
    uint32_t lowest = 0;
    for (uint32_t i = 0; i < symmetry->laue_group_count; i++) {
        const double share = all[i].likelihood / all[0].likelihood;
        if (share >= still_possible && orders[i] < orders[lowest])
            lowest = i;
        if (share >= still_likely)
            is_floor_likely |=
                holds(all[i].name, orders[i], floor) || i + 1 == JF_MOST_CANDIDATE_GROUPS;
    }
    return is_floor_likely && !holds(all[lowest].name, orders[lowest], floor) ? floor->name
                                                                              : all[lowest].name;
}

static bool choose_merged(const jf_crystal_symmetry *symmetry, const jf_change *setting,
                          jf_group_choice *choice, jf_error *error)
{
    *choice = (jf_group_choice){
        jf_space_group_create(symmetry->space_group, error), JF_GROUP_MERGED, {*setting}, 1};
    return choice->group != NULL;
}

bool jf_choose_next_group(const jf_basis *primitive, const jf_crystal_symmetry *symmetry,
                          const jf_change *setting, jf_group_choice *choice, jf_error *error)
{
    const jf_certainty certainty = symmetry->laue_certainty;
    if (certainty == JF_CERTAIN || certainty == JF_GIVEN || symmetry->is_subgroup)
        return choose_merged(symmetry, setting, choice, error);
    uint32_t orders[JF_MOST_CANDIDATE_GROUPS] = {0};
    if (!list_orders(symmetry, orders, error) || !choose_lowest(primitive, choice, error))
        return false;
    jf_space_group *floor = choice->group;
    const char *lowest = lowest_likely(symmetry, orders, floor);
    const bool is_chosen = certainty == JF_CLOSE && strcmp(lowest, symmetry->laue_group) == 0
                               ? choose_merged(symmetry, setting, choice, error)
                               : choose_named(primitive, lowest, JF_GROUP_LIKELY, choice, error);
    jf_space_group_destroy(floor);
    return is_chosen;
}
