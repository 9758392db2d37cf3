/* How far pairs of observations differ in structure, beyond what their errors explain.
 *
 * Errors of scale make a difference that goes with the intensity. A difference of structure goes
 * with its root, and so shows in the weak reflections: this parts a pseudo-symmetry from a true one
 * in data that are barely scaled. It is graded in levels:
 *
 *   level          0    2     4     6     8     10    12
 *   correlation    1   0.99  0.96  0.90  0.77  0.54   0 */
#ifndef JF_MERGE_SYMMETRY_AGREEMENT_H
#define JF_MERGE_SYMMETRY_AGREEMENT_H

#include "merge/symmetry/sample.h"

enum { JF_LEVELS = 13, JF_UNRELATED = JF_LEVELS - 1, JF_MOST_PAIRS = 256 };

/* Start from zeros. When it is full, noisy pairs make way for better ones. */
typedef struct jf_pairs {
    float squares[JF_MOST_PAIRS]; /* of the difference */
    float noises[JF_MOST_PAIRS];  /* its variance, by the sigmas */
    float means[JF_MOST_PAIRS];
    int good, noisy; /* from the front, and from the back */
    jf_index_key last_family;
} jf_pairs;

/* The likelihood of each level, but for a common factor. */
typedef struct jf_agreement {
    double of[JF_LEVELS];
} jf_agreement;

/* Takes only a family's first, since its others say nearly the same. */
void jf_add_pair(jf_pairs *pairs, const jf_normalised *one, const jf_normalised *other);
/* How many pairs without noise they are worth. */
double jf_worth_of_pairs(const jf_pairs *pairs);
/* The mean difference of the strong pairs in those lists, as a share of their intensity; or 0. */
double jf_spread_of_pairs(const jf_pairs *lists, size_t count);
/* Returns the factor by which the sigmas are too small, which all the lists share. */
double jf_assess_pairs(const jf_sample *sample, const jf_pairs *lists, size_t count,
                       jf_agreement *agreements);

/* Allows for systematic errors, by which things that are alike still differ by a level or two. */
jf_agreement jf_blurred(const jf_agreement *sharp);
double jf_mean_level(const jf_agreement *agreement);
/* Of two independent differences together. */
int jf_sum_of_levels(int one, int other);

/* The chances, before any data, that true equivalents are at a level. */
double jf_chance_of_baseline(int level, bool is_rough);
/* And that pseudo-symmetry is, above that baseline. */
double jf_chance_of_pseudo(int level, int baseline);
/* The likelihood that they are related by nothing, or very little. */
double jf_likelihood_of_unrelated(const jf_agreement *agreement);

#endif
