/* The space groups of one Laue group, ranked by their absences and the intensities' statistics. */
#ifndef JF_MERGE_SYMMETRY_SPACE_GROUPS_H
#define JF_MERGE_SYMMETRY_SPACE_GROUPS_H

#include "merge/symmetry/absences.h"
#include "merge/symmetry/twinning.h"

enum { JF_MOST_RANKED_GROUPS = 256 };

typedef struct jf_ranked_group {
    char name[JF_GROUP_NAME_SIZE];
    int32_t number;
    jf_change setting; /* from the lattice's axes to its own */
    bool is_chiral, is_centric;
    uint64_t pattern; /* stands for its absences on the lattice's axes */
    double evidence;  /* a logarithm, from the data alone */
    double likelihood;
} jf_ranked_group;

/* Likeliest first. A group is there once for each way in which its absences can lie. */
typedef struct jf_ranking {
    char patterson_group[JF_GROUP_NAME_SIZE];
    jf_ranked_group groups[JF_MOST_RANKED_GROUPS];
    size_t count;
    jf_ranked_group given; /* in its likeliest setting, if it has this Laue group */
} jf_ranking;

typedef struct jf_ranking_question {
    const jf_sample *sample;
    jf_rotations rotations;
    double sigma_factor;
    jf_l_test l_test;
    const jf_space_group *given; /* or NULL */
} jf_ranking_question;

bool jf_rank_space_groups(const jf_ranking_question *question, jf_ranking *ranking,
                          jf_error *error);

/* One group, or the two hands of one. */
bool jf_are_same_but_for_hand(const jf_ranked_group *one, const jf_ranked_group *other);

#endif
