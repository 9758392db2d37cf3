/* Indices that a space group makes alike. */
#ifndef JF_MERGE_EQUIVALENTS_H
#define JF_MERGE_EQUIVALENTS_H

#include "base/algebra.h"
#include "model/gemmi.h"

/* Three indices in one number, which is linear in them: a Friedel mate's is its negative. */
typedef int64_t jf_index_key;
enum { JF_KEY_BITS = 16 };

/* Spreads keys evenly over 0 to 1, to draw a sample that keeps equivalents together. */
static inline double jf_lot_of_key(jf_index_key key)
{
    uint64_t bits = (uint64_t)key * 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93U;
    return (double)(bits >> 11) * 0x1p-53;
}

JF_SHARED jf_index_key jf_key_of(int32_t h, int32_t k, int32_t l)
{
    return ((jf_index_key)h * (1 << JF_KEY_BITS) + k) * (1 << JF_KEY_BITS) + l;
}

JF_SHARED void jf_indices_of(jf_index_key key, int16_t hkl[3])
{
    for (int i = 2; i >= 0; i--) {
        hkl[i] = (int16_t)key;
        key = (key - hkl[i]) / (1 << JF_KEY_BITS);
    }
}

/* For each of a group's operators, the keys to which it takes a crystal's own 100, 010 and 001. */
typedef struct jf_equivalents {
    uint32_t count;
    jf_index_key of[JF_MOST_OPERATORS][3];
} jf_equivalents;

/* `change` gives the group's axes, and so its indices, from the crystal's own. */
static inline jf_equivalents jf_equivalents_of(const jf_space_group *group, const jf_change *change)
{
    jf_equivalents all = {group->operator_count, {{0}}};
    for (uint32_t i = 0; i < all.count; i++)
        for (int own = 0; own < 3; own++)
            for (int j = 0; j < 3; j++) {
                const int32_t *row = group->operators[i].rotation[j];
                all.of[i][own] += change->rows[j][own] * jf_key_of(row[0], row[1], row[2]);
            }
    return all;
}

JF_SHARED jf_index_key jf_equivalent_key(const jf_equivalents *all, uint32_t which,
                                         const int16_t hkl[3])
{
    const jf_index_key *to = all->of[which];
    return hkl[0] * to[0] + hkl[1] * to[1] + hkl[2] * to[2];
}

/* The key that stands for all equivalents and their mates, which is the greatest. It is negated
 * for a mate, which a centric reflection never is. */
JF_SHARED jf_index_key jf_signed_key(const jf_equivalents *all, const int16_t hkl[3])
{
    jf_index_key most = 0, least = 0;
    for (uint32_t i = 0; i < all->count; i++) {
        const jf_index_key key = jf_equivalent_key(all, i, hkl);
        most = JF_MAX(most, key), least = JF_MIN(least, key);
    }
    return most >= -least ? most : least;
}

#endif
