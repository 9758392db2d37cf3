#include "io/seal.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD_BYTES = 4096, BLOCK_BYTES = 1 << 14 };
enum { WORDS_LENGTH = sizeof JF_SEAL_WORDS - 1, SEAL_LENGTH = sizeof JF_BLANK_SEAL - 1 };

/* The start of an open file. */
typedef struct head {
    int descriptor;
    size_t file_bytes, count;
    char bytes[HEAD_BYTES];
} head;

typedef struct seal {
    char text[SEAL_LENGTH + 1];
} seal;

/* The step of FNV-1a. */
uint64_t jf_checksum(uint64_t so_far, const void *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        so_far = (so_far ^ ((const uint8_t *)bytes)[i]) * 0x100000001B3U;
    return so_far;
}

static bool add_range(int descriptor, size_t from, size_t to, uint64_t *checksum, jf_error *error)
{
    char block[BLOCK_BYTES];
    for (size_t count; from < to; from += count) {
        count = JF_MIN(to - from, sizeof block);
        if (!jf_read_at(descriptor, from, block, count, error))
            return false;
        *checksum = jf_checksum(*checksum, block, count);
    }
    return true;
}

bool jf_file_checksum(const char *path, uint64_t *checksum, jf_error *error)
{
    size_t bytes;
    const int descriptor = jf_open_regular(path, &bytes, error);
    if (descriptor < 0)
        return false;
    *checksum = jf_checksum(0, &bytes, sizeof bytes);
    const bool read = add_range(descriptor, 0, bytes, checksum, error);
    close(descriptor);
    return read;
}

static bool read_head(head *start, jf_error *error)
{
    start->count = JF_MIN(start->file_bytes, sizeof start->bytes);
    return jf_read_at(start->descriptor, 0, start->bytes, start->count, error);
}

/* The head's own seal must be blank. */
static bool make_seal(const head *start, seal *made, jf_error *error)
{
    uint64_t checksum = jf_checksum(0, start->bytes, start->count);
    if (!add_range(start->descriptor, start->count, start->file_bytes, &checksum, error))
        return false;
    snprintf(made->text, sizeof made->text, JF_SEAL_WORDS "%016" PRIx64, checksum);
    return true;
}

bool jf_seal(int descriptor, jf_error *error)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return jf_cannot_write(errno, error);
    head start = {.descriptor = descriptor, .file_bytes = (size_t)status.st_size};
    if (!read_head(&start, error))
        return false;
    const char *blank = memmem(start.bytes, start.count, JF_BLANK_SEAL, SEAL_LENGTH);
    if (!blank)
        return true;
    seal made;
    if (!make_seal(&start, &made, error))
        return false;
    const int fault =
        jf_write_at(descriptor, (uint64_t)(blank - start.bytes), made.text, SEAL_LENGTH);
    return !fault || jf_cannot_write(fault, error);
}

static jf_edits edits_of(head *start)
{
    jf_error ignored;
    seal found, due;
    char *place = memmem(start->bytes, start->count, JF_SEAL_WORDS, WORDS_LENGTH);
    if (!place || (size_t)(place - start->bytes) + SEAL_LENGTH > start->count)
        return JF_EDITS_UNKNOWN;
    memcpy(found.text, place, SEAL_LENGTH);
    memset(place + WORDS_LENGTH, '0', SEAL_LENGTH - WORDS_LENGTH);
    if (!make_seal(start, &due, &ignored))
        return JF_EDITS_UNKNOWN;
    return memcmp(found.text, due.text, SEAL_LENGTH) == 0 ? JF_UNEDITED : JF_EDITED;
}

jf_edits jf_sealed_edits(const char *path)
{
    jf_error ignored;
    head start;
    start.descriptor = jf_open_regular(path, &start.file_bytes, &ignored);
    if (start.descriptor < 0)
        return JF_EDITS_UNKNOWN;
    const jf_edits edits = read_head(&start, &ignored) ? edits_of(&start) : JF_EDITS_UNKNOWN;
    close(start.descriptor);
    return edits;
}
