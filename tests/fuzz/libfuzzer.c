/* libFuzzer's entry points. JF_FUZZ_TARGET names the target, and its seeds go to JF_FUZZ_CORPUS. */
#include <epicsUnitTest.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz/fuzz.h"
#include "io/disk.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static const fuzz_target *chosen;

static void write_seeds(const char *folder)
{
    bool more = true;
    for (size_t index = 0; more; index++) {
        char name[32];
        snprintf(name, sizeof name, "seed-%zu", index);
        FILE *stream = fopen(jf_path_in(folder, name).text, "w");
        if (!stream)
            testAbort("cannot write in %s", folder);
        more = chosen->write_seed(index, stream);
        fclose(stream);
    }
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    const char *name = getenv("JF_FUZZ_TARGET"), *corpus = getenv("JF_FUZZ_CORPUS");
    for (size_t i = 0; name && fuzz_targets[i]; i++)
        if (strcmp(fuzz_targets[i]->name, name) == 0)
            chosen = fuzz_targets[i];
    if (!chosen)
        testAbort("JF_FUZZ_TARGET names no target");
    if (corpus)
        write_seeds(corpus);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *flaw = chosen->examine((fuzz_input){bytes, size}).flaw;
    if (flaw) {
        fprintf(stderr, "%s: %s\n", chosen->name, flaw);
        abort();
    }
    return 0;
}
