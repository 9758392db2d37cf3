#include "features/runs/bragg.h"

/* Of this many spots that the ice rings have in excess, one is taken to lie beside them. */
enum { ICE_SPOTS_A_STRAY = 4 };

static int32_t score(const jf_bragg_settings *rule, const jf_spot *spots, int32_t count)
{
    int32_t bragg = 0, ice = 0;
    for (const jf_spot *spot = spots; count-- > 0; spot++) {
        bragg += jf_is_bragg_spot(rule, spot);
        ice += spot->flags & JF_SPOT_ON_ICE && jf_is_in_bragg_range(rule, spot);
    }
    return JF_MAX(bragg - JF_MAX(ice - bragg, 0) / ICE_SPOTS_A_STRAY, 0);
}

/* Indexing that could not be done says nothing about the frame. */
static bool indexing_was_tried(const jf_index_scalars *index)
{
    return index->status == JF_INDEX_TOO_FEW_SPOTS || index->status == JF_INDEX_NO_LATTICE;
}

bool jf_bragg_check(const jf_bragg_settings *rule, jf_error *error)
{
    return rule->d_max == 0 || rule->d_min < rule->d_max ||
           jf_fail(error, "no spot can count, since BraggDMin (%g A) is not below BraggDMax (%g A)",
                   rule->d_min, rule->d_max);
}

void jf_classify(const jf_bragg_settings *rule, jf_result *result)
{
    jf_scalars *scalars = &result->scalars;
    if (scalars->status != JF_FRAME_OK || !result->sought_spots ||
        !jf_bragg_check(rule, &result->message))
        return;
    scalars->bragg_spots = score(rule, result->spots, scalars->spots);
    const bool enough = scalars->bragg_spots >= rule->min_spots;
    if (enough && (!rule->must_index || scalars->index.indexed))
        scalars->frame_class = JF_CLASS_HIT;
    else if (enough ? indexing_was_tried(&scalars->index) : !scalars->spots_cut)
        scalars->frame_class = JF_CLASS_BLANK;
}

void jf_apply_veto(const jf_bragg_settings *rule, int64_t *blanks, jf_result *result)
{
    if (!rule->vetoes)
        *blanks = 0;
    if (!rule->vetoes || result->scalars.frame_class != JF_CLASS_BLANK)
        return;
    const bool is_kept =
        !result->frame.repeat && rule->keep_every > 0 && ++*blanks % rule->keep_every == 0;
    result->scalars.vetoed = !is_kept;
}
