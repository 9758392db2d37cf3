/* The fuzz targets, on seeded mutations of their seeds. JF_FUZZ_ROUNDS makes a longer run. */
#include <epicsUnitTest.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "codec/codec.h"
#include "fuzz/fuzz.h"
#include "sim/random.h"

enum { ROOM = 1 << 14, MOST_SEEDS = 1024, USUAL_ROUNDS = 4000 };

typedef struct sample {
    uint8_t bytes[ROOM];
    size_t size;
} sample;

static void splice(sample *into, size_t at, size_t removed, const void *added, size_t length)
{
    removed = JF_MIN(removed, into->size - at);
    if (into->size - removed + length > ROOM)
        return;
    memmove(into->bytes + at + length, into->bytes + at + removed, into->size - at - removed);
    memcpy(into->bytes + at, added, length);
    into->size += length - removed;
}

static void mutate(sample *own, fuzz_input other, jf_random *random)
{
    static const char *const words[] = {
        "-",  "1e999", "nan", "4294967296", "0", "\"",    ",", ";", "\n",
        "\r", " ",     "[",   "{",          "#", "1e308", ".", "=", "\xff\xff\xff\xff"};
    const size_t at = jf_random_below(random, (uint32_t)own->size + 1);
    const size_t from = jf_random_below(random, (uint32_t)other.size);
    const size_t length = 1 + jf_random_below(random, 16);
    const char *word = words[jf_random_below(random, JF_COUNT(words))];
    const uint8_t byte = (uint8_t)jf_random_bits(random);
    const uint32_t kind = jf_random_below(random, 6);
    if (kind < 2)
        splice(own, at, 1, &byte, 1);
    else if (kind < 4)
        splice(own, at, kind - 2, word, strlen(word));
    else if (kind == 4)
        splice(own, at, byte % 4 ? length : ROOM, "", 0);
    else
        splice(own, at, 0, other.bytes + from, JF_MIN(length, other.size - from));
}

static size_t gather_seeds(const fuzz_target *target, fuzz_input seeds[MOST_SEEDS])
{
    for (size_t count = 0;; count++) {
        char *bytes;
        FILE *stream = open_memstream(&bytes, &seeds[count].size);
        if (!stream)
            testAbort("out of memory");
        const bool written = count + 1 < MOST_SEEDS && target->write_seed(count, stream);
        fclose(stream);
        seeds[count].bytes = (uint8_t *)bytes;
        if (!written) {
            free(bytes);
            return count;
        }
    }
}

static void test_mutations(const fuzz_target *target, const fuzz_input *seeds, size_t count)
{
    static sample own;
    const char *asked = getenv("JF_FUZZ_ROUNDS");
    const long rounds = asked ? strtol(asked, NULL, 10) : USUAL_ROUNDS;
    jf_random random = {7};
    long accepted = 0, flawed = 0;
    for (long round = 0; round < rounds; round++) {
        const fuzz_input seed = seeds[(size_t)round % count];
        own.size = 0;
        splice(&own, 0, 0, seed.bytes, seed.size);
        for (uint32_t left = 1 + jf_random_below(&random, 3); left > 0; left--)
            mutate(&own, seeds[jf_random_below(&random, (uint32_t)count)], &random);
        const fuzz_verdict verdict = target->examine((fuzz_input){own.bytes, own.size});
        accepted += verdict.accepted;
        if (verdict.flaw && flawed++ < 5)
            testDiag("round %ld: %s", round, verdict.flaw);
    }
    testOk(!flawed && accepted > rounds / 100 && accepted < rounds,
           "%s: of %ld mutations, %ld are accepted and %ld break a property", target->name, rounds,
           accepted, flawed);
}

static void test_target(const fuzz_target *target)
{
    static fuzz_input seeds[MOST_SEEDS];
    const size_t count = gather_seeds(target, seeds);
    size_t sound = 0;
    for (size_t i = 0; i < count; i++) {
        const fuzz_verdict verdict = target->examine(seeds[i]);
        sound += verdict.accepted && !verdict.flaw;
    }
    if (testOk(count > 0 && sound == count, "%s: %zu of %zu seeds are accepted", target->name,
               sound, count) &&
        count > 0)
        test_mutations(target, seeds, count);
    for (size_t i = 0; i < count; i++)
        free((void *)seeds[i].bytes);
}

/* ADSupport's decoders read past the end of each of these. */
static void test_findings(void)
{
    static const struct {
        const char *what;
        size_t size;
        uint8_t bytes[40];
    } verdicts[] = {
        {"an lz4 block of one byte", 6, {JF_CODEC_LZ4, JF_UINT8, 64, 1, 0, 0xfe}},
        {"a bslz4 block of one byte", 10, {JF_CODEC_BSLZ4, JF_UINT8, 64, 1, 0, 0, 0, 0, 1, 0xfe}},
        {"BloscLZ that ends within a match", 33,
         "\4\1\x40\1\0"
         "\2\1\x10\1\x40\0\0\0\x40\0\0\0\x1c\0\0\0\x14\0\0\0\4\0\0\0\0\7\xe0\xff"}};
    for (size_t i = 0; i < JF_COUNT(verdicts); i++) {
        const fuzz_verdict verdict =
            fuzz_codecs.examine((fuzz_input){verdicts[i].bytes, verdicts[i].size});
        testOk(!verdict.accepted && !verdict.flaw, "%s is refused", verdicts[i].what);
    }
}

MAIN(test_fuzz)
{
    testPlan(15);
    test_findings();
    for (size_t i = 0; fuzz_targets[i]; i++)
        test_target(fuzz_targets[i]);
    return testDone();
}
