/* What the latest frames have shown of the crystal that is mounted. */
#ifndef JF_FEATURES_RUNS_MERGING_STRATEGY_SCREENING_H
#define JF_FEATURES_RUNS_MERGING_STRATEGY_SCREENING_H

#include "pipeline/result.h"

enum { JF_REACH_BINS = 1024 };

/* Start from zeros. */
typedef struct jf_screening {
    jf_model model;     /* with the lattice at angle 0; it has none before the first */
    int32_t collection; /* of the latest frame */
    bool is_seen;       /* in that collection; otherwise another may have been mounted since */
    const char *doubt;  /* why it is not known how it lies; or NULL */
    double angle;       /* at which that collection first showed it */
    uint32_t spots, reach[JF_REACH_BINS]; /* its indexed spots, and those by 1/d */
} jf_screening;

/* The least first. */
typedef enum jf_screening_news {
    JF_NO_NEWS,
    JF_KNOWN_BETTER,
    JF_KNOWN_AFRESH /* what was planned before is void */
} jf_screening_news;

/* For a frame that was analysed. */
jf_screening_news jf_screen(jf_screening *screening, const jf_result *result);
/* NULL if a sweep can be planned. */
const char *jf_screening_lack(const jf_screening *screening);
/* Å; 0 if it is not known. */
double jf_spot_limit(const jf_screening *screening);

#endif
