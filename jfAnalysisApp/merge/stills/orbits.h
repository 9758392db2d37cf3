/* Numbers for reflections. An orbit is those that a lattice's rotations and Friedel's law relate.
 * A Laue group parts each orbit into classes, which are its unique reflections. So once a row's
 * orbit is known, its class under any group and any reindexing is in a small table. */
#ifndef JF_MERGE_STILLS_ORBITS_H
#define JF_MERGE_STILLS_ORBITS_H

#include "merge/equivalents.h"
#include "merge/symmetry/lattice_group.h"

/* Orbits of one kind are left in place by the same rotations. No lattice has more kinds. */
enum { JF_MOST_ORBIT_KINDS = 32 };
#define JF_NO_ORBIT UINT32_MAX

typedef struct jf_orbit {
    jf_index_key key; /* of the member that stands for it */
    uint32_t kind;
} jf_orbit;

/* A reflection is this rotation of its orbit's key, or the Friedel mate of that. */
typedef struct jf_orbit_place {
    uint32_t orbit;
    uint8_t rotation, is_mate, kind;
} jf_orbit_place;

/* Start from zeros, with the lattice. */
typedef struct jf_orbits {
    jf_lattice_group lattice;
    jf_buffer list, slots; /* of jf_orbit, in the order in which they came; and their hash table */
    size_t count, slot_count;
    jf_rotations keeping[JF_MOST_ORBIT_KINDS], negating[JF_MOST_ORBIT_KINDS];
    uint32_t kind_count;
} jf_orbits;

typedef struct jf_classes {
    uint8_t counts[JF_MOST_ORBIT_KINDS];
    /* Twice the class of each rotation, and 1 more if it is a mate of the class's first. */
    uint8_t of[JF_MOST_ORBIT_KINDS][JF_MOST_ROTATIONS];
    uint8_t firsts[JF_MOST_ORBIT_KINDS][JF_MOST_ROTATIONS];
} jf_classes;

static inline const jf_orbit *jf_orbit_at(const jf_orbits *own, size_t orbit)
{
    return (const jf_orbit *)own->list.data + orbit;
}

/* For indices that the change takes to the lattice's axes. */
jf_equivalents jf_lattice_equivalents(const jf_lattice_group *lattice, const jf_change *change);
/* Gives the key of the indices' orbit, and the place's rotation. */
jf_index_key jf_orbit_key(const jf_lattice_group *lattice, const jf_equivalents *all,
                          const int16_t hkl[3], jf_orbit_place *place);
/* These fill in the rest of the place. The first may give JF_NO_ORBIT, and suits many threads. */
void jf_orbits_find(const jf_orbits *own, jf_index_key key, jf_orbit_place *place);
bool jf_orbits_add(jf_orbits *own, jf_index_key key, jf_orbit_place *place, jf_error *error);
void jf_orbits_free(jf_orbits *own);

/* Of the kinds that there are so far. */
jf_classes jf_classes_of(const jf_orbits *own, jf_rotations subgroup);
void jf_orbit_member(const jf_orbits *own, size_t orbit, int rotation, int32_t hkl[3]);

#endif
