/* What became of each place of a run, so that none counts twice. */
#ifndef JF_ANALYSER_LEDGER_H
#define JF_ANALYSER_LEDGER_H

#include "analyser/result.h"

/* A frame that comes this many places late can no longer be told from a repeat. */
enum { JF_LEDGER_PLACES = 1 << 20 };

typedef enum jf_fate {
    JF_FATE_MISSING,
    JF_FATE_DROPPED,
    JF_FATE_REFUSED,
    JF_FATE_BLANK,
    JF_FATE_HIT,
    JF_FATES
} jf_fate;

/* Start from zeros. */
typedef struct jf_ledger {
    int64_t span;             /* one past the highest place so far */
    int64_t counts[JF_FATES]; /* of the places below that */
    uint8_t fates[JF_LEDGER_PLACES];
} jf_ledger;

static inline bool jf_is_judged(jf_fate fate)
{
    return fate >= JF_FATE_BLANK;
}

jf_fate jf_fate_of(const jf_result *result);
/* False for a place before the first, or too long ago. */
bool jf_ledger_covers(const jf_ledger *ledger, int64_t place);
jf_fate jf_ledger_fate(const jf_ledger *ledger, int64_t place);
/* The places from its span up to the new one are missing. */
void jf_ledger_extend(jf_ledger *ledger, int64_t span);
/* Takes the fate of an empty place, or a judgement for a place that has none. */
bool jf_ledger_enter(jf_ledger *ledger, int64_t place, jf_fate fate);

#endif
