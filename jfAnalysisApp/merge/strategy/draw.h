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
    double possible; /* of which they are drawn */
    jf_equivalents equivalents;
} jf_draw;

/* About that many, or all if there are fewer. */
bool jf_draw_uniques(const jf_placed_group *placed, size_t wanted, jf_draw *draw, jf_error *error);
/* Finds them among merged reflections, whose indices refer to `axes` and whose group may be lower.
 */
bool jf_mark_measured(jf_draw *draw, const jf_placed_group *placed, const jf_uniques *uniques,
                      const jf_basis *axes, jf_error *error);

#endif
