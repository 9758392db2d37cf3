/* What has been learnt of a crystal's symmetry, put as an answer: how sure it is, and why. */
#ifndef JF_MERGE_SYMMETRY_VERDICT_H
#define JF_MERGE_SYMMETRY_VERDICT_H

#include "merge/symmetry/alignment.h"
#include "merge/symmetry/laue.h"
#include "merge/symmetry/space_groups.h"
#include "merge/symmetry/symmetry.h"

typedef struct jf_findings {
    jf_sample *sample;
    const jf_space_group *given; /* or NULL */
    jf_laue_scores laue;
    jf_alignment alignment;
    jf_l_test l_test;
    int chosen;         /* the subgroup in which to merge */
    jf_ranking ranking; /* of that one */
} jf_findings;

bool jf_rank_subgroup(const jf_findings *findings, int subgroup, jf_ranking *ranking,
                      jf_error *error);

/* The group in which to merge. */
static inline const jf_ranked_group *jf_chosen_group(const jf_findings *findings)
{
    return findings->given ? &findings->ranking.given : &findings->ranking.groups[0];
}

bool jf_give_verdict(const jf_findings *findings, jf_crystal_symmetry *symmetry, jf_error *error);

#endif
