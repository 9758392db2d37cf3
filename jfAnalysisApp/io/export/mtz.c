#include "io/export/mtz.h"

#include <stdlib.h>
#include <string.h>

#include "io/saving.h"

#define LARGEST_FILE ((size_t)4 << 30)

/* The format leaves the rest of its first 80 bytes unused, and other programs clear them. */
enum { SEAL_PLACE = 40 };

bool jf_mtz_read(const char *path, const jf_mtz_column *columns, size_t count, jf_mtz *mtz,
                 jf_error *error)
{
    size_t size;
    *mtz = (jf_mtz){0};
    char *bytes = jf_read_whole(path, LARGEST_FILE, &size, error);
    const bool read = bytes && jf_mtz_decode(bytes, size, columns, count, mtz, error);
    free(bytes);
    return read;
}

static bool is_ours(const char *path, const char *mark, jf_error *error)
{
    char start[SEAL_PLACE + sizeof JF_BLANK_SEAL];
    jf_read_start(path, start, sizeof start);
    return (memcmp(start, "MTZ ", 4) == 0 && memcmp(start + SEAL_PLACE, mark, strlen(mark)) == 0) ||
           jf_refuse_foreign(error);
}

typedef struct draft {
    int descriptor;
    uint64_t written;
} draft;

static bool append(void *context, const void *bytes, size_t count, jf_error *error)
{
    draft *file = context;
    const int fault = jf_write_at(file->descriptor, file->written, bytes, count);
    file->written += count;
    return !fault || jf_cannot_write(fault, error);
}

bool jf_mtz_save(const char *path, const jf_mtz *mtz, jf_error *error)
{
    jf_save save;
    if (!jf_save_begin(&save, path, is_ours, JF_SEAL_WORDS, error))
        return false;
    draft file = {save.descriptor, 0}, seal = {save.descriptor, SEAL_PLACE};
    const bool written = jf_mtz_encode(mtz, append, &file, error) &&
                         append(&seal, JF_BLANK_SEAL, strlen(JF_BLANK_SEAL), error);
    return jf_save_end(&save, written, error);
}
