/* What the plain verdicts know of each pixel, and of those around it. */
#ifndef JF_TESTS_REFERENCE_SURROUNDINGS_H
#define JF_TESTS_REFERENCE_SURROUNDINGS_H

#include "reference/reference.h"

typedef struct plain_means {
    long width, height;
    const bool *masked;
    int64_t *seen; /* n; 0 if masked */
    double *means; /* V/n, no higher than saturates; NaN if n is 0 */
} plain_means;

typedef struct plain_outline {
    double height, spill, noise;
    double beside[4]; /* left, right, above and below */
    int sides;
    bool spills, touches_error;
} plain_outline;

/* The pixels that touch some others. */
typedef struct plain_border {
    double least, most;
    int seen, unseen;
} plain_border;

typedef struct plain_background {
    double read_variance, low;
} plain_background;

/* NaN outside the frame too. */
double plain_mean_at(const plain_means *image, long x, long y);
plain_border plain_border_of(const plain_means *image, const size_t *pixels, size_t count);
/* Of the pixels two steps away; NaN if none was seen. */
double plain_least_outer(const plain_means *image, size_t pixel);
/* Of the pixels that were seen within four steps. */
double plain_share_over(const plain_means *image, size_t pixel, double level);
plain_outline plain_outline_of(const plain_means *image, size_t pixel);
/* f */
double plain_spill_limit(const plain_means *image, const jf_defect_sums *sums, bool has_changed);
plain_background plain_background_of(const plain_means *image, const jf_defect_sums *sums);

#endif
