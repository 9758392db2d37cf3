#ifndef JF_TESTS_REFERENCE_PREVIEW_H
#define JF_TESTS_REFERENCE_PREVIEW_H

#include "reference/reference.h"

typedef struct plain_block {
    int32_t highest; /* PLAIN_ERROR if no pixel has a count */
    bool has_masked;
} plain_block;

/* The least side of a block that leaves at most `side` of them along either axis. */
int plain_binning(const plain_image *image, int side);
plain_block plain_block_at(const plain_image *image, int binning, int column, int row);

#endif
