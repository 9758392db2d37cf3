/* The group that a sweep is planned for, and the ways in which it can lie in the lattice. */
#ifndef JF_MERGE_STRATEGY_GROUPS_H
#define JF_MERGE_STRATEGY_GROUPS_H

#include "merge/symmetry/lattice_group.h"
#include "merge/symmetry/symmetry.h"

/* Why that group. */
typedef enum jf_group_source {
    JF_GROUP_GIVEN,
    JF_GROUP_OF_LATTICE, /* the lowest of its class */
    JF_GROUP_LIKELY,     /* the lowest that the intensities leave likely */
    JF_GROUP_MERGED
} jf_group_source;

/* Destroy `group`. */
typedef struct jf_group_choice {
    jf_space_group *group;
    jf_group_source source;
    jf_change settings[JF_MOST_SUBGROUPS]; /* from the primitive axes to the group's */
    int count;
} jf_group_choice;

/* The user's, or if that is empty the lowest Laue group of the lattice's class. */
bool jf_choose_first_group(const jf_basis *primitive, const char *given, jf_group_choice *choice,
                           jf_error *error);
/* The merge's, whose axes `setting` gives. While that may be too high, it is the lowest that is
 * still likely; but none below the lowest of the lattice's class, unless the intensities speak
 * against that. */
bool jf_choose_next_group(const jf_basis *primitive, const jf_crystal_symmetry *symmetry,
                          const jf_change *setting, jf_group_choice *choice, jf_error *error);

#endif
