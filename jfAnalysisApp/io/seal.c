#include "io/seal.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD_BYTES = 4096, BLOCK_BYTES = 1 << 14 };
enum { WORDS_LENGTH = sizeof JF_SEAL_WORDS - 1, SEAL_LENGTH = sizeof JF_BLANK_SEAL - 1 };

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

bool jf_file_checksum(const char *path, uint64_t *checksum)
{
    size_t bytes;
    jf_error ignored;
    const int descriptor = jf_open_regular(path, &bytes, &ignored);
    if (descriptor < 0)
        return false;
    *checksum = jf_checksum(0, &bytes, sizeof bytes);
    const bool read = add_range(descriptor, 0, bytes, checksum, &ignored);
    close(descriptor);
    return read;
}

/* The seal that belongs at `place`, where the file is read as if it had a blank one. */
static bool make_seal(int descriptor, size_t bytes, size_t place, char seal[SEAL_LENGTH + 1],
                      jf_error *error)
{
    uint64_t checksum = 0;
    if (!add_range(descriptor, 0, place, &checksum, error))
        return false;
    checksum = jf_checksum(checksum, JF_BLANK_SEAL, SEAL_LENGTH);
    if (!add_range(descriptor, place + SEAL_LENGTH, bytes, &checksum, error))
        return false;
    snprintf(seal, SEAL_LENGTH + 1, JF_SEAL_WORDS "%016" PRIx64, checksum);
    return true;
}

bool jf_seal(int descriptor, jf_error *error)
{
    char head[HEAD_BYTES], seal[SEAL_LENGTH + 1];
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return jf_cannot_write(errno, error);
    const size_t bytes = (size_t)status.st_size, count = JF_MIN(bytes, sizeof head);
    if (!jf_read_at(descriptor, 0, head, count, error))
        return false;
    const char *blank = memmem(head, count, JF_BLANK_SEAL, SEAL_LENGTH);
    if (!blank)
        return true;
    if (!make_seal(descriptor, bytes, (size_t)(blank - head), seal, error))
        return false;
    const int fault = jf_write_at(descriptor, (size_t)(blank - head), seal, SEAL_LENGTH);
    return !fault || jf_cannot_write(fault, error);
}

jf_edits jf_sealed_edits(const char *path)
{
    char head[HEAD_BYTES], due[SEAL_LENGTH + 1];
    size_t bytes;
    jf_error ignored;
    const int descriptor = jf_open_regular(path, &bytes, &ignored);
    if (descriptor < 0)
        return JF_EDITS_UNKNOWN;
    const size_t count = JF_MIN(bytes, sizeof head);
    const char *found = jf_read_at(descriptor, 0, head, count, &ignored)
                            ? memmem(head, count, JF_SEAL_WORDS, WORDS_LENGTH)
                            : NULL;
    const bool is_sealed = found && (size_t)(found - head) + SEAL_LENGTH <= count &&
                           make_seal(descriptor, bytes, (size_t)(found - head), due, &ignored);
    close(descriptor);
    if (!is_sealed)
        return JF_EDITS_UNKNOWN;
    return memcmp(found, due, SEAL_LENGTH) == 0 ? JF_UNEDITED : JF_EDITED;
}
