/* What became of each place of a run, so that none counts twice. */
#ifndef JF_FEATURES_RUNS_FRAME_TALLY_H
#define JF_FEATURES_RUNS_FRAME_TALLY_H

#include "pipeline/result.h"

/* A frame that comes this many places late can no longer be told from a repeat. */
enum { JF_TALLY_PLACES = 1 << 20 };

typedef enum jf_frame_outcome {
    JF_OUTCOME_MISSING,
    JF_OUTCOME_DROPPED,
    JF_OUTCOME_REFUSED,
    JF_OUTCOME_BLANK,
    JF_OUTCOME_HIT,
    JF_OUTCOMES
} jf_frame_outcome;

/* Start from zeros. */
typedef struct jf_frame_tally {
    int64_t span;                /* one past the highest place so far */
    int64_t counts[JF_OUTCOMES]; /* of the places below that */
    uint8_t outcomes[JF_TALLY_PLACES];
} jf_frame_tally;

static inline bool jf_is_judged(jf_frame_outcome outcome)
{
    return outcome >= JF_OUTCOME_BLANK;
}

/* A frame that is unjudged only because of ice is a blank. */
jf_frame_outcome jf_outcome_of(const jf_result *result);
/* False for a place before the first, or too long ago. */
bool jf_tally_covers(const jf_frame_tally *tally, int64_t place);
jf_frame_outcome jf_tally_outcome(const jf_frame_tally *tally, int64_t place);
/* The places from its span up to the new one are missing. */
void jf_tally_extend(jf_frame_tally *tally, int64_t span);
/* For a place that it covers, below its span. */
void jf_tally_replace(jf_frame_tally *tally, int64_t place, jf_frame_outcome outcome);
/* Takes the outcome of an empty place, or a judgement for a place that has none. */
bool jf_tally_enter(jf_frame_tally *tally, int64_t place, jf_frame_outcome outcome);

#endif
