/* A message or a file that is built piece by piece. Start from zeros. A lack of memory aborts the
 * test. */
#ifndef JF_TESTS_DETECTORS_BYTES_H
#define JF_TESTS_DETECTORS_BYTES_H

#include "core/base.h"

typedef struct bytes {
    uint8_t *data;
    size_t length, capacity;
} bytes;

void bytes_add(bytes *list, const void *data, size_t length);
/* Adds the text without its terminator. */
void bytes_print(bytes *list, const char *format, ...) __attribute__((format(printf, 2, 3)));
void bytes_add_big_endian(bytes *list, uint64_t value, unsigned size);
void bytes_add_little_endian(bytes *list, uint64_t value, unsigned size);
/* Leaves it empty. */
void bytes_free(bytes *list);

/* calloc that cannot fail. */
void *zeros(size_t count, size_t size) __attribute__((returns_nonnull));

#endif
