#include "detectors/eiger/cbor.h"

#include <string.h>

typedef enum major_type { UNSIGNED, NEGATIVE, BYTES, TEXT, ARRAY, MAP, TAG, FLOAT } major_type;

/* From here on, the first byte's low bits say that 1, 2, 4 or 8 bytes follow. */
enum { ONE_BYTE = 24, EIGHT_BYTES = 27 };

static void put_first_byte(byte_list *out, major_type type, uint64_t low_bits)
{
    bytes_add_big_endian(out, (uint64_t)type << 5 | low_bits, 1);
}

static void put_head(byte_list *out, major_type type, uint64_t value)
{
    if (value < ONE_BYTE) {
        put_first_byte(out, type, value);
        return;
    }
    unsigned doublings = 0;
    while (doublings < 3 && value >> (8u << doublings) != 0)
        doublings++;
    put_first_byte(out, type, ONE_BYTE + doublings);
    bytes_add_big_endian(out, value, 1u << doublings);
}

void cbor_unsigned(byte_list *out, uint64_t value)
{
    put_head(out, UNSIGNED, value);
}

void cbor_double(byte_list *out, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    put_first_byte(out, FLOAT, EIGHT_BYTES);
    bytes_add_big_endian(out, bits, sizeof bits);
}

void cbor_text(byte_list *out, const char *text)
{
    put_head(out, TEXT, strlen(text));
    bytes_add(out, text, strlen(text));
}

void cbor_bytes(byte_list *out, const byte_list *content)
{
    put_head(out, BYTES, content->length);
    bytes_add(out, content->data, content->length);
}

void cbor_array(byte_list *out, size_t items)
{
    put_head(out, ARRAY, items);
}

void cbor_map(byte_list *out, size_t pairs)
{
    put_head(out, MAP, pairs);
}

void cbor_tag(byte_list *out, uint64_t tag)
{
    put_head(out, TAG, tag);
}
