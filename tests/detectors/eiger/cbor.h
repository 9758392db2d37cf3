/* Writes CBOR (RFC 8949). */
#ifndef JF_TESTS_DETECTORS_CBOR_H
#define JF_TESTS_DETECTORS_CBOR_H

#include "detectors/bytes.h"

void cbor_unsigned(byte_list *out, uint64_t value);
void cbor_double(byte_list *out, double value);
void cbor_text(byte_list *out, const char *text);
void cbor_bytes(byte_list *out, const byte_list *content);
/* These are followed by their items, their pairs of key and value, or the one item tagged. */
void cbor_array(byte_list *out, size_t items);
void cbor_map(byte_list *out, size_t pairs);
void cbor_tag(byte_list *out, uint64_t tag);

#endif
