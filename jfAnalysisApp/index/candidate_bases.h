/* Puts lattice vectors together in threes. */
#ifndef JF_INDEX_CANDIDATE_BASES_H
#define JF_INDEX_CANDIDATE_BASES_H

#include "index/vectors.h"

enum { JF_MOST_CANDIDATES = 4 };

typedef struct jf_candidate {
    jf_basis basis;
    jf_vec3 offset; /* 1/Å: one of its points, which need not be the origin */
    int count;      /* of the cloud's spots that fit */
    double merit;
} jf_candidate;

/* Different lattices, the best first. */
typedef struct jf_candidates {
    jf_candidate all[JF_MOST_CANDIDATES];
    int count;
} jf_candidates;

/* `cell` is reduced, and `tolerance` is a share of a length. */
void jf_bases_of_known_cell(const jf_cloud *cloud, const jf_vectors *vectors, const jf_basis *cell,
                            double tolerance, jf_candidates *candidates);
void jf_bases_of_any_cell(const jf_cloud *cloud, const jf_vectors *vectors,
                          jf_candidates *candidates);

#endif
