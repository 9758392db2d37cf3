/* Each axis is chosen among the shortest rows of the lattice that the subgroup moves as the group
 * moves that axis, so that no crystal system needs rules of its own. */
#include "merge/symmetry/settings.h"

#include <string.h>

enum { REACH = 3, SIDE = 2 * REACH + 1, MOST_CHOICES = 12 };

/* Rotations, as they act on axes. */
typedef struct rotation_list {
    jf_change all[JF_MOST_ROTATIONS];
    int count;
} rotation_list;

typedef struct choice {
    int row[3];
    double length;
} choice;

typedef struct search {
    const jf_lattice_group *lattice;
    jf_rotations subgroup;
    jf_centring centring;
    rotation_list own, wanted;
    choice choices[3][MOST_CHOICES];
    int choice_counts[3], count;
    jf_change *settings;
    double costs[JF_MOST_SETTINGS];
} search;

static jf_basis basis_of(const jf_change *change)
{
    return (jf_basis){{jf_row(change->rows[0]), jf_row(change->rows[1]), jf_row(change->rows[2])}};
}

static bool are_same(const jf_change *one, const jf_change *other)
{
    return memcmp(one, other, sizeof *one) == 0;
}

/* Friedel's law makes a mirror or an inversion axis count as a rotation. */
static rotation_list rotations_of(const jf_space_group *group)
{
    rotation_list list = {.count = 0};
    for (uint32_t i = 0; i < group->operator_count; i++) {
        const int32_t(*matrix)[3] = group->operators[i].rotation;
        const jf_basis rows = {{jf_row(matrix[0]), jf_row(matrix[1]), jf_row(matrix[2])}};
        const int hand = (int)jf_volume(&rows);
        jf_change rotation;
        for (int j = 0; j < 9; j++)
            rotation.rows[j / 3][j % 3] = hand * matrix[j % 3][j / 3];
        int place = 0;
        while (place < list.count && !are_same(&list.all[place], &rotation))
            place++;
        if (place == list.count)
            list.all[list.count++] = rotation;
    }
    return list;
}

/* How many rotations keep a row and how many reverse it, and whether its images cancel. */
static int character_of(const rotation_list *list, const int row[3])
{
    int character = 0, sum[3] = {0};
    for (const jf_change *turn = list->all; turn < list->all + list->count; turn++) {
        bool is_kept = true, is_reversed = true;
        for (int j = 0; j < 3; j++) {
            const int to =
                row[0] * turn->rows[0][j] + row[1] * turn->rows[1][j] + row[2] * turn->rows[2][j];
            is_kept &= to == row[j], is_reversed &= to == -row[j];
            sum[j] += to;
        }
        character += 64 * is_kept + 2 * is_reversed;
    }
    return character + !(sum[0] || sum[1] || sum[2]);
}

static void add_choice(search *work, int axis, const choice *one)
{
    choice *list = work->choices[axis];
    int place = work->choice_counts[axis];
    work->choice_counts[axis] = JF_MIN(place + 1, MOST_CHOICES);
    for (; place > 0 && list[place - 1].length > one->length; place--)
        if (place < MOST_CHOICES)
            list[place] = list[place - 1];
    if (place < MOST_CHOICES)
        list[place] = *one;
}

static void list_choices(search *work, const jf_change *to_reduced)
{
    const jf_basis rows = basis_of(to_reduced);
    int wanted[3];
    for (int i = 0; i < 3; i++)
        wanted[i] = character_of(&work->wanted, (const int[]){i == 0, i == 1, i == 2});
    for (int code = 0; code < SIDE * SIDE * SIDE; code++) {
        const int u = code % SIDE - REACH, v = code / SIDE % SIDE - REACH;
        const int w = code / (SIDE * SIDE) - REACH;
        if (!(u % 2 || v % 2 || w % 2) || !(u % 3 || v % 3 || w % 3))
            continue;
        const jf_vec3 row = jf_combine(&rows, jf_vec(u, v, w));
        const choice one = {{(int)row.x, (int)row.y, (int)row.z},
                            jf_length(jf_combine(&work->lattice->axes, row))};
        const int character = character_of(&work->own, one.row);
        for (int i = 0; i < 3; i++)
            if (character == wanted[i])
                add_choice(work, i, &one);
    }
}

/* Whether right-handed axes with the group's centring have just the lattice's points. */
static bool spans_lattice(const search *work, const jf_change *setting)
{
    static const int points[] = {1, 2, 2, 2, 2, 4, 3};
    const jf_basis rows = basis_of(setting);
    const double hand = copysign(1, jf_volume(&work->lattice->axes));
    if (hand * jf_volume(&rows) != points[work->centring])
        return false;
    const jf_basis primitive = jf_primitive(&rows, work->centring);
    for (int i = 0; i < 3; i++)
        if (jf_largest_part(jf_subtract(primitive.v[i], jf_nearest_whole(primitive.v[i]))) > 0.01)
            return false;
    return true;
}

/* Whether each of the subgroup's rotations moves those axes as one of the group's does. */
static bool has_rotations(const search *work, const jf_change *setting)
{
    jf_change moved[JF_MOST_ROTATIONS];
    for (int i = 0; i < work->wanted.count; i++)
        moved[i] = jf_change_after(&work->wanted.all[i], setting);
    for (int i = 1; i < work->own.count; i++) {
        const jf_change turned = jf_change_after(setting, &work->own.all[i]);
        int match = 0;
        while (match < work->wanted.count && !are_same(&moved[match], &turned))
            match++;
        if (match == work->wanted.count)
            return false;
    }
    return true;
}

/* Infinite for an acute monoclinic angle. A tie goes to the axes that are most like the lattice's.
 */
static double cost_of(const search *work, const jf_change *setting)
{
    const jf_unit_cell cell = jf_ideal_cell(work->lattice, work->subgroup, setting);
    if (work->own.count == 2 && fmin(fmin(cell.alpha, cell.beta), cell.gamma) < 90)
        return INFINITY;
    double likeness = 0;
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++)
            likeness += setting->rows[i][j] * ((i == j) + 1.0 / (10 + 3 * i + j));
    return 1.02 * cell.a + 1.01 * cell.b + cell.c - 1e-8 * likeness;
}

/* Where the list has those axes, or ones that the subgroup makes alike; else its count. */
static int place_of(const search *work, const jf_change *setting)
{
    for (int i = 0; i < work->own.count; i++) {
        const jf_change alike = jf_change_after(setting, &work->own.all[i]);
        for (int place = 0; place < work->count; place++)
            if (are_same(&work->settings[place], &alike))
                return place;
    }
    return work->count;
}

static void offer(search *work, const jf_change *setting)
{
    if (!spans_lattice(work, setting) || !has_rotations(work, setting))
        return;
    const double cost = cost_of(work, setting);
    int place = JF_MIN(place_of(work, setting), JF_MOST_SETTINGS - 1);
    if (isinf(cost) || (place < work->count && work->costs[place] <= cost))
        return;
    work->count += place == work->count;
    for (; place > 0 && work->costs[place - 1] > cost; place--)
        work->settings[place] = work->settings[place - 1],
        work->costs[place] = work->costs[place - 1];
    work->settings[place] = *setting, work->costs[place] = cost;
}

static void try_choices(search *work)
{
    const int *counts = work->choice_counts;
    for (int code = 0; code < counts[0] * counts[1] * counts[2]; code++) {
        const int picks[] = {code % counts[0], code / counts[0] % counts[1],
                             code / (counts[0] * counts[1])};
        jf_change setting;
        for (int i = 0; i < 3; i++)
            memcpy(setting.rows[i], work->choices[i][picks[i]].row, sizeof setting.rows[i]);
        offer(work, &setting);
    }
}

/* The axes whose primitive ones are the reduced cell's. */
static jf_change triclinic_setting(const jf_change *to_reduced, jf_centring centring)
{
    const jf_basis unit = {{jf_vec(1, 0, 0), jf_vec(0, 1, 0), jf_vec(0, 0, 1)}};
    const jf_basis primitive = jf_primitive(&unit, centring);
    const jf_change centred = jf_change_between(&primitive, &unit);
    return jf_change_after(&centred, to_reduced);
}

int jf_list_settings(const jf_lattice_group *lattice, jf_rotations subgroup,
                     const jf_space_group *group, jf_change settings[JF_MOST_SETTINGS])
{
    search work = {lattice, subgroup, jf_centring_of_letter(group->centring),
                   .wanted = rotations_of(group), .settings = settings};
    for (int i = 0; i < lattice->count; i++)
        if (jf_has_rotation(subgroup, i))
            work.own.all[work.own.count++] = lattice->rotations[i];
    if (work.own.count != work.wanted.count)
        return 0;
    const jf_basis reduced = jf_niggli(lattice->axes);
    const jf_change to_reduced = jf_change_between(&lattice->axes, &reduced);
    if (work.own.count == 1) {
        settings[0] = triclinic_setting(&to_reduced, work.centring);
        return 1;
    }
    list_choices(&work, &to_reduced);
    try_choices(&work);
    return work.count;
}

jf_space_group *jf_patterson_group_create(const jf_lattice_group *lattice, jf_rotations subgroup,
                                          jf_change *setting, jf_error *error)
{
    static const struct {
        int order;
        const char *name;
    } groups[] = {{1, "P -1"},      {2, "P 1 2/m 1"},  {2, "C 1 2/m 1"}, {3, "P -3"},
                  {3, "R -3:H"},    {4, "P m m m"},    {4, "C m m m"},   {4, "I m m m"},
                  {4, "F m m m"},   {4, "P 4/m"},      {4, "I 4/m"},     {6, "P -3 m 1"},
                  {6, "P -3 1 m"},  {6, "R -3 m:H"},   {6, "P 6/m"},     {8, "P 4/m m m"},
                  {8, "I 4/m m m"}, {12, "P 6/m m m"}, {12, "P m -3"},   {12, "I m -3"},
                  {12, "F m -3"},   {24, "P m -3 m"},  {24, "I m -3 m"}, {24, "F m -3 m"}};
    for (size_t i = 0; i < JF_COUNT(groups); i++) {
        if (groups[i].order != jf_order_of(subgroup))
            continue;
        jf_change settings[JF_MOST_SETTINGS];
        jf_space_group *group = jf_space_group_create(groups[i].name, error);
        if (!group)
            return NULL;
        if (jf_list_settings(lattice, subgroup, group, settings)) {
            *setting = settings[0];
            return group;
        }
        jf_space_group_destroy(group);
    }
    jf_error_set(error, "the cell is too oblique to be put on conventional axes");
    return NULL;
}
