#include "features/runs/frame_tally.h"

jf_frame_outcome jf_outcome_of(const jf_result *result)
{
    const jf_scalars *scalars = &result->scalars;
    if (scalars->status == JF_FRAME_DROPPED || scalars->status == JF_FRAME_SKIPPED)
        return JF_OUTCOME_DROPPED;
    if (scalars->frame_class == JF_CLASS_UNJUDGED && !result->ice.suspects)
        return JF_OUTCOME_REFUSED;
    return scalars->frame_class == JF_CLASS_HIT ? JF_OUTCOME_HIT : JF_OUTCOME_BLANK;
}

bool jf_tally_covers(const jf_frame_tally *tally, int64_t place)
{
    return place >= 0 && place >= tally->span - JF_TALLY_PLACES;
}

jf_frame_outcome jf_tally_outcome(const jf_frame_tally *tally, int64_t place)
{
    return place < tally->span ? (jf_frame_outcome)tally->outcomes[place % JF_TALLY_PLACES]
                               : JF_OUTCOME_MISSING;
}

void jf_tally_extend(jf_frame_tally *tally, int64_t span)
{
    for (int64_t place = JF_MAX(tally->span, span - JF_TALLY_PLACES); place < span; place++)
        tally->outcomes[place % JF_TALLY_PLACES] = JF_OUTCOME_MISSING;
    tally->counts[JF_OUTCOME_MISSING] += span - tally->span;
    tally->span = span;
}

void jf_tally_replace(jf_frame_tally *tally, int64_t place, jf_frame_outcome outcome)
{
    tally->counts[jf_tally_outcome(tally, place)]--;
    tally->counts[outcome]++;
    tally->outcomes[place % JF_TALLY_PLACES] = (uint8_t)outcome;
}

bool jf_tally_enter(jf_frame_tally *tally, int64_t place, jf_frame_outcome outcome)
{
    if (place >= tally->span)
        jf_tally_extend(tally, place + 1);
    const jf_frame_outcome before = jf_tally_outcome(tally, place);
    if (before != JF_OUTCOME_MISSING && (jf_is_judged(before) || !jf_is_judged(outcome)))
        return false;
    jf_tally_replace(tally, place, outcome);
    return true;
}
