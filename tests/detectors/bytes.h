/* A message or a file that is built piece by piece. Start from zeros. A lack of memory aborts the
 * test. */
#ifndef JF_TESTS_DETECTORS_BYTES_H
#define JF_TESTS_DETECTORS_BYTES_H

#include "base/base.h"

typedef struct byte_list {
    uint8_t *data;
    size_t length, capacity;
} byte_list;

void bytes_add(byte_list *list, const void *data, size_t length);
/* Adds the text without its terminator. */
void bytes_print(byte_list *list, const char *format, ...) __attribute__((format(printf, 2, 3)));
void bytes_add_big_endian(byte_list *list, uint64_t value, unsigned size);
void bytes_add_little_endian(byte_list *list, uint64_t value, unsigned size);
/* Leaves it empty. */
void bytes_free(byte_list *list);

/* calloc that cannot fail. */
void *zeros(size_t count, size_t size) __attribute__((returns_nonnull));

#endif
