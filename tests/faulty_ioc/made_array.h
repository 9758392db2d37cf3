/* An NDArray as a test describes it to the faulty IOC's driver: a file of this, then the data. */
#ifndef JF_TESTS_MADE_ARRAY_H
#define JF_TESTS_MADE_ARRAY_H

#include <stddef.h>

typedef struct made_array {
    int id, type, dimensions;
    size_t sizes[4];
    size_t bytes, compressed_bytes;
    char codec[64];
    char attribute[32]; /* the name of its only one; may be empty */
} made_array;

#endif
