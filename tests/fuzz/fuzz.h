/* Fuzz targets for the parsers. tests/fuzz/run gives them to libFuzzer, and test_fuzz.c feeds them
 * seeded mutations. The first byte of an input chooses among a target's readers. */
#ifndef JF_TESTS_FUZZ_H
#define JF_TESTS_FUZZ_H

#include <stdio.h>

#include "support/files.h"

typedef struct fuzz_input {
    const uint8_t *bytes;
    size_t size;
} fuzz_input;

typedef struct fuzz_verdict {
    bool accepted;
    const char *flaw; /* the property that the input breaks, or NULL */
} fuzz_verdict;

typedef struct fuzz_target {
    const char *name;
    fuzz_verdict (*examine)(fuzz_input input);
    /* Writes an input that is accepted. False past the last. */
    bool (*write_seed)(size_t index, FILE *stream);
} fuzz_target;

extern const fuzz_target fuzz_codecs, fuzz_strips, fuzz_settings, fuzz_tables, fuzz_json,
    fuzz_reflections;
extern const fuzz_target *const fuzz_targets[]; /* ends with NULL */

/* Takes the next byte; an input that is used up gives zeros. */
uint8_t fuzz_take(fuzz_input *input);
/* An exact copy, so that ASan sees a read past it; or one with a zero after it. To be freed. */
void *fuzz_copy(fuzz_input input);
char *fuzz_text(fuzz_input input);
void *fuzz_allocate(size_t bytes);

/* Both write the same scratch file. The second adds a byte-order mark and CRLF, as Windows does. */
test_path fuzz_file(fuzz_input input);
test_path fuzz_windows_file(fuzz_input input);
/* Whether the input has neither a byte-order mark nor a CR. */
bool fuzz_is_unix_text(fuzz_input input);

/* A refusal, which is flawed if it gives no reason. */
fuzz_verdict fuzz_refused(const jf_error *error);
fuzz_verdict fuzz_accepted_if(bool holds, const char *flaw);

#endif
