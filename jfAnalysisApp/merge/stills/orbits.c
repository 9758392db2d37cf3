#include "merge/stills/orbits.h"

#include <stdlib.h>

enum { LEAST_SLOTS = 1 << 12, UNSORTED = UINT8_MAX };

typedef struct slot {
    jf_index_key key; /* 0 if it is free */
    uint32_t orbit, kind;
} slot;

jf_equivalents jf_lattice_equivalents(const jf_lattice_group *lattice, const jf_change *change)
{
    jf_equivalents all;
    all.count = (uint32_t)lattice->count;
    for (int i = 0; i < lattice->count; i++) {
        const jf_change both = jf_change_after(&lattice->rotations[i], change);
        for (int own = 0; own < 3; own++)
            all.of[i][own] = jf_key_of(both.rows[0][own], both.rows[1][own], both.rows[2][own]);
    }
    return all;
}

jf_index_key jf_orbit_key(const jf_lattice_group *lattice, const jf_equivalents *all,
                          const int16_t hkl[3], jf_orbit_place *place)
{
    enum { ROOM = 32 }; /* for the rotation's number, below the key */
    jf_index_key most = 0;
    for (uint32_t i = 0; i < all->count; i++) {
        const jf_index_key marked = llabs(jf_equivalent_key(all, i, hkl)) * ROOM + i;
        most = JF_MAX(most, marked);
    }
    const uint32_t best = (uint32_t)(most % ROOM);
    place->rotation = lattice->inverses[best];
    place->is_mate = jf_equivalent_key(all, best, hkl) < 0;
    return most / ROOM;
}

static slot *slot_of(const jf_orbits *own, jf_index_key key)
{
    slot *all = own->slots.data;
    size_t at = (size_t)((uint64_t)key * 0x9E3779B97F4A7C15U >> 32) & (own->slot_count - 1);
    while (all[at].key && all[at].key != key)
        at = (at + 1) & (own->slot_count - 1);
    return &all[at];
}

void jf_orbits_find(const jf_orbits *own, jf_index_key key, jf_orbit_place *place)
{
    const slot *found = own->slot_count ? slot_of(own, key) : NULL;
    place->orbit = found && found->key ? found->orbit : JF_NO_ORBIT;
    place->kind = found ? (uint8_t)found->kind : 0;
}

static bool grow_slots(jf_orbits *own, jf_error *error)
{
    const size_t count = JF_MAX(2 * own->slot_count, (size_t)LEAST_SLOTS);
    if (!jf_buffer_zero(&own->slots, count * sizeof(slot), error))
        return false;
    own->slot_count = count;
    for (uint32_t i = 0; i < own->count; i++) {
        const jf_orbit *orbit = jf_orbit_at(own, i);
        *slot_of(own, orbit->key) = (slot){orbit->key, i, orbit->kind};
    }
    return true;
}

static jf_index_key rotated(const jf_lattice_group *lattice, jf_index_key key, int rotation,
                            int32_t hkl[3])
{
    int16_t first[3];
    jf_indices_of(key, first);
    jf_reindex(&lattice->rotations[rotation], (int32_t[]){first[0], first[1], first[2]}, hkl);
    return jf_key_of(hkl[0], hkl[1], hkl[2]);
}

static uint32_t kind_of(jf_orbits *own, jf_index_key key)
{
    jf_rotations keeping = 0, negating = 0;
    for (int i = 0; i < own->lattice.count; i++) {
        int32_t hkl[3];
        const jf_index_key other = rotated(&own->lattice, key, i, hkl);
        keeping |= (jf_rotations)(other == key) << i;
        negating |= (jf_rotations)(other == -key) << i;
    }
    uint32_t kind = 0;
    while (kind < own->kind_count &&
           (own->keeping[kind] != keeping || own->negating[kind] != negating))
        kind++;
    own->keeping[kind] = keeping, own->negating[kind] = negating;
    own->kind_count = JF_MAX(own->kind_count, kind + 1);
    return kind;
}

bool jf_orbits_add(jf_orbits *own, jf_index_key key, jf_orbit_place *place, jf_error *error)
{
    if (2 * own->count >= own->slot_count && !grow_slots(own, error))
        return false;
    slot *found = slot_of(own, key);
    if (!found->key) {
        if (!jf_buffer_reserve(&own->list, (own->count + 1) * sizeof(jf_orbit), error))
            return false;
        *found = (slot){key, (uint32_t)own->count, kind_of(own, key)};
        ((jf_orbit *)own->list.data)[own->count++] = (jf_orbit){key, found->kind};
    }
    place->orbit = found->orbit, place->kind = (uint8_t)found->kind;
    return true;
}

void jf_orbits_free(jf_orbits *own)
{
    free(own->list.data);
    free(own->slots.data);
}

static void add_class(const jf_orbits *own, jf_rotations subgroup, uint32_t kind, int first,
                      jf_classes *classes)
{
    const jf_lattice_group *lattice = &own->lattice;
    const int number = classes->counts[kind]++;
    classes->firsts[kind][number] = (uint8_t)first;
    for (int i = 0; i < lattice->count; i++) {
        const bool is_mate = jf_has_rotation(own->negating[kind], i);
        if (!is_mate && !jf_has_rotation(own->keeping[kind], i))
            continue;
        const jf_rotations alike = jf_coset(lattice, subgroup, lattice->products[first][i]);
        for (int j = 0; j < lattice->count; j++)
            if (jf_has_rotation(alike, j) && classes->of[kind][j] == UNSORTED)
                classes->of[kind][j] = (uint8_t)(2 * number + is_mate);
    }
}

jf_classes jf_classes_of(const jf_orbits *own, jf_rotations subgroup)
{
    jf_classes classes = {0};
    for (uint32_t kind = 0; kind < own->kind_count; kind++) {
        for (int i = 0; i < own->lattice.count; i++)
            classes.of[kind][i] = UNSORTED;
        for (int i = 0; i < own->lattice.count; i++)
            if (classes.of[kind][i] == UNSORTED)
                add_class(own, subgroup, kind, i, &classes);
    }
    return classes;
}

void jf_orbit_member(const jf_orbits *own, size_t orbit, int rotation, int32_t hkl[3])
{
    rotated(&own->lattice, jf_orbit_at(own, orbit)->key, rotation, hkl);
}
