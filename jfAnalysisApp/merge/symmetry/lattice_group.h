/* The rotations that a lattice has, or nearly has, and their subgroups: its possible Laue groups.
 */
#ifndef JF_MERGE_SYMMETRY_LATTICE_GROUP_H
#define JF_MERGE_SYMMETRY_LATTICE_GROUP_H

#include "model/cell.h"

enum { JF_MOST_ROTATIONS = 24, JF_MOST_SUBGROUPS = 30 };
/* Degrees. The intensities decide, so it is wide enough for the cells that electrons give. */
#define JF_LATTICE_TOLERANCE 3.0

/* Bit i stands for a lattice group's rotation i. */
typedef uint32_t jf_rotations;

typedef struct jf_lattice_group {
    jf_basis axes; /* primitive; the rotations act on these, and so on their indices */
    int count, subgroup_count;
    jf_change rotations[JF_MOST_ROTATIONS];                 /* the identity is first */
    double misfits[JF_MOST_ROTATIONS];                      /* degrees, of a twofold's axis; or 0 */
    uint8_t products[JF_MOST_ROTATIONS][JF_MOST_ROTATIONS]; /* [i][j] is j, and then i */
    uint8_t inverses[JF_MOST_ROTATIONS];
    jf_rotations subgroups[JF_MOST_SUBGROUPS]; /* by rising order; the last is the whole */
} jf_lattice_group;

static inline bool jf_has_rotation(jf_rotations set, int rotation)
{
    return set >> rotation & 1;
}

static inline int jf_order_of(jf_rotations set)
{
    return __builtin_popcount(set);
}

static inline void jf_reindex(const jf_change *change, const int32_t from[3], int32_t to[3])
{
    const int32_t h = from[0], k = from[1], l = from[2];
    for (int i = 0; i < 3; i++)
        to[i] = change->rows[i][0] * h + change->rows[i][1] * k + change->rows[i][2] * l;
}

JF_BEGIN_C

/* `first`, and then `second`. */
jf_change jf_change_after(const jf_change *second, const jf_change *first);

/* For any primitive axes. */
jf_lattice_group jf_lattice_group_of(const jf_basis *axes, double tolerance);
/* The least subgroup that has them all. */
jf_rotations jf_generated(const jf_lattice_group *lattice, jf_rotations some);
/* That rotation, followed by each of the subgroup's: reindexings that the subgroup makes alike. */
jf_rotations jf_coset(const jf_lattice_group *lattice, jf_rotations subgroup, int rotation);
/* One rotation for each way of indexing a crystal with that subgroup, the identity first. */
int jf_list_ambiguities(const jf_lattice_group *lattice, jf_rotations subgroup,
                        int rotations[JF_MOST_ROTATIONS]);
/* In degrees: the greatest of its rotations'. */
double jf_misfit_of(const jf_lattice_group *lattice, jf_rotations subgroup);
/* The cell that axes in that setting have, once they are given the subgroup's symmetry exactly. */
jf_unit_cell jf_ideal_cell(const jf_lattice_group *lattice, jf_rotations subgroup,
                           const jf_change *setting);

JF_END_C

#endif
