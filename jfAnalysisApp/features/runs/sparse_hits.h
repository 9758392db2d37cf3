/* A run's latest hits that have few spots and showed no ice. They may be ice all the same, which
 * shows once its rings are known. */
#ifndef JF_FEATURES_RUNS_SPARSE_HITS_H
#define JF_FEATURES_RUNS_SPARSE_HITS_H

#include "features/runs/bragg.h"

enum { JF_KEPT_HITS = 512 };

typedef struct jf_sparse_hit {
    int64_t place;
    int64_t turn; /* how many of the run's frames were judged before it */
    bool has_split;
    double split, background;
    int32_t count; /* 0 for no hit */
    jf_spot spots[JF_MOST_SPARSE_SPOTS];
} jf_sparse_hit;

/* Start from zeros. */
typedef struct jf_sparse_hits {
    int64_t added;
    jf_sparse_hit hits[JF_KEPT_HITS];
} jf_sparse_hits;

/* Keeps the hit if it is one of those. */
void jf_note_hit(jf_sparse_hits *kept, int64_t place, int64_t turn, const jf_result *hit);
/* Whether it is a blank, with rings where `known` has them. */
bool jf_proves_ice(const jf_sparse_hit *hit, const jf_bragg_settings *rule, const jf_ice *known);

#endif
