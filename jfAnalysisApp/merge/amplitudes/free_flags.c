#include "merge/amplitudes/free_flags.h"

#include <stdlib.h>

#include "merge/symmetry/lattice_group.h"

/* On centred axes a lattice's rotation may have halves or thirds, so keys are so many times larger.
 */
enum { PARTS = 6 };

static void add_rotation(jf_equivalents *mates, const jf_change *rotation, jf_centring centring)
{
    const jf_basis to_primitive =
        jf_primitive(&(jf_basis){{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}, centring);
    const jf_basis back = jf_reciprocal(&to_primitive),
                   turned = jf_changed(&to_primitive, rotation);
    for (int i = 0; i < 3; i++) {
        const jf_vec3 index = jf_vec(i == 0, i == 1, i == 2);
        const jf_vec3 mate =
            jf_nearest_whole(jf_scale(jf_combine(&back, jf_project(&turned, index)), PARTS));
        mates->of[mates->count][i] = jf_key_of((int32_t)mate.x, (int32_t)mate.y, (int32_t)mate.z);
    }
    mates->count++;
}

bool jf_find_flag_mates(const jf_space_group *group, const jf_unit_cell *cell,
                        jf_equivalents *mates, jf_error *error)
{
    const jf_centring centring = jf_centring_of_letter(group->centring);
    jf_basis axes;
    if (!jf_axes_of(cell, &axes, error))
        return false;
    axes = jf_primitive(&axes, centring);
    const jf_lattice_group lattice = jf_lattice_group_of(&axes, JF_LATTICE_TOLERANCE);
    mates->count = 0;
    for (int i = 0; i < lattice.count; i++)
        add_rotation(mates, &lattice.rotations[i], centring);
    return true;
}

/* SplitMix64's finaliser. Users' models are refined against these flags, so it must never change.
 */
int32_t jf_free_flag(const jf_equivalents *mates, const int16_t hkl[3])
{
    uint64_t bits = (uint64_t)llabs(jf_signed_key(mates, hkl));
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return (int32_t)((bits ^ bits >> 31) % JF_FREE_FLAGS);
}
