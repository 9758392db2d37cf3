/* Writes CBOR (RFC 8949). */
#ifndef JF_TESTS_DETECTORS_CBOR_H
#define JF_TESTS_DETECTORS_CBOR_H

#include "detectors/bytes.h"

void cbor_unsigned(bytes *out, uint64_t value);
void cbor_double(bytes *out, double value);
void cbor_text(bytes *out, const char *text);
void cbor_bytes(bytes *out, const bytes *content);
/* These are followed by their items, their pairs of key and value, or the one item tagged. */
void cbor_array(bytes *out, size_t items);
void cbor_map(bytes *out, size_t pairs);
void cbor_tag(bytes *out, uint64_t tag);

#endif
