/* A crystal's space group, from the intensities of its sweeps; see docs/symmetry.md. */
#ifndef JF_MERGE_SYMMETRY_SYMMETRY_H
#define JF_MERGE_SYMMETRY_SYMMETRY_H

#include "base/pool.h"
#include "merge/observations.h"
#include "merge/uniques.h"

enum { JF_MOST_CANDIDATE_GROUPS = 8, JF_SENTENCE_SIZE = 256 };

/* How far the data decide something. */
typedef enum jf_certainty {
    JF_OPEN,  /* too little has been measured */
    JF_CLOSE, /* it has been measured, and another answer is nearly as good */
    JF_CERTAIN,
    JF_GIVEN,  /* by the user, and the data do not object */
    JF_DOUBTED /* given, and the data contradict it */
} jf_certainty;

typedef struct jf_candidate_group {
    char name[JF_GROUP_NAME_SIZE];
    double likelihood;
} jf_candidate_group;

typedef struct jf_crystal_symmetry {
    char space_group[JF_GROUP_NAME_SIZE];   /* in which to merge; for jf_space_group_create */
    char laue_group[JF_GROUP_NAME_SIZE];    /* as a Patterson group: "P 4/m m m", "P -3 m 1" */
    jf_unit_cell cell;                      /* conventional, and of the group's symmetry */
    jf_certainty laue_certainty, certainty; /* the second takes in the screw axes */
    /* Likeliest first. Enantiomorphs, and others that absences cannot part, are all listed. A group
     * can be certain but for its hand. */
    jf_candidate_group laue_groups[JF_MOST_CANDIDATE_GROUPS],
        space_groups[JF_MOST_CANDIDATE_GROUPS];
    uint32_t laue_group_count, space_group_count;
    double l_test;        /* the mean |L|: 0.5, or 0.375 for a perfect twin; NaN if not known */
    double twin_fraction; /* NaN if not known */
    bool is_twinned;
    bool is_subgroup; /* a doubted Laue group only lacks some of the intensities' symmetry */
    char remark[JF_SENTENCE_SIZE]; /* what is undecided, doubted or twinned; or empty */
} jf_crystal_symmetry;

typedef struct jf_symmetry_question {
    jf_sweeps sweeps;
    const char *given; /* the user's space group, or empty */
    double d_min;      /* Å, or 0 */
    jf_pool *pool;     /* may be NULL */
} jf_symmetry_question;

JF_BEGIN_C

/* Gives each sweep the change from its own axes to the conventional ones, so that all are indexed
 * alike. Fails with a sentence for sweeps of different crystals, or a group that the cell cannot
 * have. */
bool jf_find_symmetry(const jf_symmetry_question *question, jf_crystal_symmetry *symmetry,
                      jf_change *changes, jf_error *error);

JF_END_C

#endif
