#include "fuzz/fuzz.h"

#include <epicsUnitTest.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const fuzz_target *const fuzz_targets[] = {
    &fuzz_codecs, &fuzz_strips, &fuzz_settings, &fuzz_tables, &fuzz_json, &fuzz_reflections, NULL};

uint8_t fuzz_take(fuzz_input *input)
{
    if (input->size == 0)
        return 0;
    input->size--;
    return *input->bytes++;
}

void *fuzz_allocate(size_t bytes)
{
    void *memory = calloc(JF_MAX(bytes, 1), 1);
    if (!memory)
        testAbort("out of memory");
    return memory;
}

void *fuzz_copy(fuzz_input input)
{
    return memcpy(fuzz_allocate(input.size), input.bytes, input.size);
}

char *fuzz_text(fuzz_input input)
{
    return memcpy(fuzz_allocate(input.size + 1), input.bytes, input.size);
}

/* Some file systems wait for the disk when a file is emptied and written again. */
static test_path write_file(fuzz_input input, const char *start, const char *line_end)
{
    const test_path path = scratch_path("input");
    unlink(path.text);
    FILE *file = fopen(path.text, "w");
    if (!file)
        testAbort("cannot write %s", path.text);
    fputs(start, file);
    for (const uint8_t *at = input.bytes, *end = at + input.size; at < end; at++) {
        const uint8_t *stop = memchr(at, '\n', (size_t)(end - at));
        fwrite(at, 1, (size_t)((stop ? stop : end) - at), file);
        if (!stop)
            break;
        fputs(line_end, file);
        at = stop;
    }
    fclose(file);
    return path;
}

test_path fuzz_file(fuzz_input input)
{
    return write_file(input, "", "\n");
}

test_path fuzz_windows_file(fuzz_input input)
{
    return write_file(input, "\xEF\xBB\xBF", "\r\n");
}

bool fuzz_is_unix_text(fuzz_input input)
{
    return !memchr(input.bytes, '\r', input.size) && !memchr(input.bytes, 0xEF, input.size);
}

fuzz_verdict fuzz_refused(const jf_error *error)
{
    return (fuzz_verdict){false, error->text[0] ? NULL : "a refusal gives no reason"};
}

fuzz_verdict fuzz_accepted_if(bool holds, const char *flaw)
{
    return (fuzz_verdict){true, holds ? NULL : flaw};
}
