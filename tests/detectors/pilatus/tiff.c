#include "detectors/pilatus/tiff.h"

#include <stdio.h>

enum { DESCRIPTION_AT = 256, PIXELS_AT = 4096 };
enum { ASCII = 2, SHORT = 3, LONG = 4 };
enum {
    IMAGE_WIDTH = 256,
    IMAGE_LENGTH = 257,
    BITS_PER_SAMPLE = 258,
    COMPRESSION = 259,
    PHOTOMETRIC = 262,
    IMAGE_DESCRIPTION = 270,
    STRIP_OFFSETS = 273,
    ROWS_PER_STRIP = 278,
    STRIP_BYTE_COUNTS = 279,
    SAMPLE_FORMAT = 339
};
enum { UNCOMPRESSED = 1, BLACK_IS_ZERO = 1, SIGNED_INTEGER = 2 };

typedef struct entry {
    uint16_t tag, type;
    uint32_t count, value;
} entry;

static void put_directory(byte_list *header, const entry *entries, size_t count)
{
    bytes_add(header, "II*\0\10\0\0\0", 8);
    bytes_add_little_endian(header, count, 2);
    for (const entry *own = entries; own < entries + count; own++) {
        bytes_add_little_endian(header, own->tag, 2);
        bytes_add_little_endian(header, own->type, 2);
        bytes_add_little_endian(header, own->count, 4);
        bytes_add_little_endian(header, own->value, 4);
    }
}

/* The zeros also end the directory and the text. */
static void pad(byte_list *header, size_t length)
{
    while (header->length < length)
        bytes_add(header, "", 1);
}

static byte_list make_header(uint32_t width, uint32_t height, const byte_list *description)
{
    const entry entries[] = {
        {IMAGE_WIDTH, LONG, 1, width},
        {IMAGE_LENGTH, LONG, 1, height},
        {BITS_PER_SAMPLE, SHORT, 1, 32},
        {COMPRESSION, SHORT, 1, UNCOMPRESSED},
        {PHOTOMETRIC, SHORT, 1, BLACK_IS_ZERO},
        {IMAGE_DESCRIPTION, ASCII, (uint32_t)description->length + 1, DESCRIPTION_AT},
        {STRIP_OFFSETS, LONG, 1, PIXELS_AT},
        {ROWS_PER_STRIP, LONG, 1, height},
        {STRIP_BYTE_COUNTS, LONG, 1, 4 * width * height},
        {SAMPLE_FORMAT, SHORT, 1, SIGNED_INTEGER}};
    byte_list header = {0};
    put_directory(&header, entries, JF_COUNT(entries));
    pad(&header, DESCRIPTION_AT);
    bytes_add(&header, description->data, description->length);
    pad(&header, PIXELS_AT);
    return header;
}

bool tiff_write(const char *path, const int32_t *counts, uint32_t width, uint32_t height,
                const byte_list *description)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return false;
    byte_list header = make_header(width, height, description);
    const bool written = header.length == PIXELS_AT && fwrite(header.data, PIXELS_AT, 1, file) &&
                         fwrite(counts, sizeof *counts * width, height, file) == height;
    bytes_free(&header);
    return fclose(file) == 0 && written;
}
