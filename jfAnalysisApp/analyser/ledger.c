#include "analyser/ledger.h"

jf_fate jf_fate_of(const jf_result *result)
{
    const jf_scalars *scalars = &result->scalars;
    if (scalars->status == JF_FRAME_DROPPED || scalars->status == JF_FRAME_SKIPPED)
        return JF_FATE_DROPPED;
    if (scalars->frame_class == JF_CLASS_UNJUDGED)
        return JF_FATE_REFUSED;
    return scalars->frame_class == JF_CLASS_HIT ? JF_FATE_HIT : JF_FATE_BLANK;
}

bool jf_ledger_covers(const jf_ledger *ledger, int64_t place)
{
    return place >= 0 && place >= ledger->span - JF_LEDGER_PLACES;
}

jf_fate jf_ledger_fate(const jf_ledger *ledger, int64_t place)
{
    return place < ledger->span ? (jf_fate)ledger->fates[place % JF_LEDGER_PLACES]
                                : JF_FATE_MISSING;
}

void jf_ledger_extend(jf_ledger *ledger, int64_t span)
{
    for (int64_t place = JF_MAX(ledger->span, span - JF_LEDGER_PLACES); place < span; place++)
        ledger->fates[place % JF_LEDGER_PLACES] = JF_FATE_MISSING;
    ledger->counts[JF_FATE_MISSING] += span - ledger->span;
    ledger->span = span;
}

bool jf_ledger_enter(jf_ledger *ledger, int64_t place, jf_fate fate)
{
    if (place >= ledger->span)
        jf_ledger_extend(ledger, place + 1);
    const jf_fate before = jf_ledger_fate(ledger, place);
    if (before != JF_FATE_MISSING && (jf_is_judged(before) || !jf_is_judged(fate)))
        return false;
    ledger->counts[before]--;
    ledger->counts[fate]++;
    ledger->fates[place % JF_LEDGER_PLACES] = (uint8_t)fate;
    return true;
}
