/* Puts lattice vectors together in threes. */
#ifndef JF_INDEX_CANDIDATE_BASES_H
#define JF_INDEX_CANDIDATE_BASES_H

#include "index/vectors.h"

enum { JF_MOST_GUESSES = 4 };

typedef struct jf_guess {
    jf_basis basis;
    jf_vec3 offset; /* 1/Å: one of its points, which need not be the origin */
    int count;      /* of the cloud's spots that fit */
    double merit;
} jf_guess;

/* Different lattices, the best first. */
typedef struct jf_guesses {
    jf_guess all[JF_MOST_GUESSES];
    int count;
} jf_guesses;

/* `cell` is reduced, and `tolerance` is a share of a length. */
void jf_guess_known_cell(const jf_cloud *cloud, const jf_vectors *vectors, const jf_basis *cell,
                         double tolerance, jf_guesses *guesses);
void jf_guess_any_cell(const jf_cloud *cloud, const jf_vectors *vectors, jf_guesses *guesses);

#endif
