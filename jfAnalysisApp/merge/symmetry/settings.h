/* The axes on which a space group, in any setting, describes a subgroup of a lattice's rotations.
 */
#ifndef JF_MERGE_SYMMETRY_SETTINGS_H
#define JF_MERGE_SYMMETRY_SETTINGS_H

#include "merge/symmetry/lattice_group.h"
#include "model/gemmi.h"

enum { JF_MOST_SETTINGS = 12 };

JF_BEGIN_C

/* The changes from the lattice's axes to right-handed ones that suit the group; none if the
 * subgroup is not its Laue group. The conventional one is first: the shortest axes, rising where
 * the group leaves the choice, and an obtuse beta. The others differ in where the screw axes and
 * glide planes lie, or by an ambiguity of indexing. */
int jf_list_settings(const jf_lattice_group *lattice, jf_rotations subgroup,
                     const jf_space_group *group, jf_change settings[JF_MOST_SETTINGS]);

/* The subgroup as a Patterson group, such as "C 1 2/m 1", with its conventional axes. */
jf_space_group *jf_patterson_group_create(const jf_lattice_group *lattice, jf_rotations subgroup,
                                          jf_change *setting, jf_error *error);

JF_END_C

#endif
