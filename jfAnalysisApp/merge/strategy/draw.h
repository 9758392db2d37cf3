/* An even sample of a crystal's possible unique reflections, as merge/possible.h counts them. */
#ifndef JF_MERGE_STRATEGY_DRAW_H
#define JF_MERGE_STRATEGY_DRAW_H

#include "merge/equivalents.h"
#include "merge/uniques.h"

/* One way in which a space group lies in a crystal. */
typedef struct jf_placed_group {
    const jf_space_group *group;
    jf_basis primitive; /* the crystal's own axes, in the laboratory at angle 0 */
    jf_change setting;  /* from those to the group's */
    double least, most; /* 1/d² of the reflections that count */
} jf_placed_group;

typedef struct jf_drawn_unique {
    jf_index_key key; /* as jf_signed_key has it, without the sign */
    int16_t hkl[3];   /* on the crystal's own axes */
    bool is_measured;
} jf_drawn_unique;

/* Free `all`. */
typedef struct jf_draw {
    jf_drawn_unique *all;
    size_t count;
    jf_equivalents equivalents;
    size_t rotations; /* of the Laue group */
} jf_draw;

/* As many as have about `wanted` equivalents and mates, up to 16,000; or all, if there are fewer.
 */
bool jf_draw_uniques(const jf_placed_group *placed, size_t wanted, jf_draw *draw, jf_error *error);
/* One of each Friedel pair, on the group's axes. Returns how many there are. */
size_t jf_list_friedel_pairs(const jf_draw *draw, const int16_t hkl[3],
                             jf_index_key keys[JF_MOST_OPERATORS]);
/* Finds them among reflections that were merged in that group, on those axes. */
bool jf_mark_measured(jf_draw *draw, const jf_space_group *group, const jf_uniques *uniques,
                      jf_error *error);

#endif
