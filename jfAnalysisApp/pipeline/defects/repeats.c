#include "pipeline/defects/repeats.h"

#include <string.h>

/* A frame's noise tells it from all others, so a few lines of it are enough. A frame that is nearly
 * empty has to be read whole. */
enum {
    LINE_WORDS = 8,
    LINE_BYTES = 64,
    RUN_LINES = 8,
    NOISY_LINES = 128,
    PHOTON_WORTH = 16, /* in noisy lines, of which a gap's edges and stuck pixels also make some */
    MOST_LINES = 1024,
    PIECE_BYTES = 1 << 18
};
static const uint64_t golden = 0x9E3779B97F4A7C15U;

typedef struct printing {
    const uint8_t *bytes;
    size_t count;
    uint64_t print;
    size_t uneven_lines, photon_lines; /* of the whole; the latter hold only zeros and ones */
} printing;

static bool is_uneven(const uint64_t words[LINE_WORDS])
{
    uint64_t differences = 0;
    for (int word = 1; word < LINE_WORDS; word++)
        differences |= words[word] ^ words[0];
    return differences != 0;
}

static bool holds_only_ones(const uint64_t words[LINE_WORDS])
{
    uint64_t bits = 0;
    for (int word = 0; word < LINE_WORDS; word++)
        bits |= words[word];
    return (bits & ~0x0101010101010101U) == 0;
}

static uint64_t mix(uint64_t print, uint64_t word)
{
    const uint64_t product = (print ^ word) * golden;
    return product ^ product >> 29;
}

/* The lines come in runs, since each new page costs more than all the hashing. */
static const uint8_t *sampled_line(const printing *work, uint64_t turn)
{
    const uint64_t runs = work->count / LINE_BYTES / RUN_LINES;
    const uint64_t run = (turn / RUN_LINES * golden >> 32) * runs >> 32;
    return work->bytes + (run * RUN_LINES + turn % RUN_LINES) * LINE_BYTES;
}

/* False if too few of the lines hold anything but one value. */
static bool print_sample(printing *work)
{
    const uint64_t lines = work->count / LINE_BYTES;
    int noisy = 0;
    for (uint64_t i = 0; lines > MOST_LINES && i < NOISY_LINES; i++)
        __builtin_prefetch(sampled_line(work, i));
    for (uint64_t i = 0; lines > MOST_LINES && i < MOST_LINES && noisy < NOISY_LINES; i++) {
        uint64_t words[LINE_WORDS];
        memcpy(words, sampled_line(work, i), LINE_BYTES);
        for (int word = 0; word < LINE_WORDS; word++)
            work->print = mix(work->print, words[word]);
        noisy += !is_uneven(words) ? 0 : holds_only_ones(words) ? PHOTON_WORTH : 1;
    }
    return noisy >= NOISY_LINES;
}

/* Each word of a line has a chain of its own, so that the products overlap. */
static void print_piece(void *context, size_t piece, int worker)
{
    (void)worker;
    printing *work = context;
    const size_t end = JF_MIN((piece + 1) * PIECE_BYTES, work->count);
    uint64_t chains[LINE_WORDS] = {0}, words[LINE_WORDS], print = piece + 1;
    size_t at = piece * PIECE_BYTES, uneven = 0, photons = 0;
    for (; at + LINE_BYTES <= end; at += LINE_BYTES) {
        memcpy(words, work->bytes + at, LINE_BYTES);
        for (int word = 0; word < LINE_WORDS; word++)
            chains[word] = mix(chains[word] + 1, words[word]);
        uneven += is_uneven(words);
        photons += is_uneven(words) && holds_only_ones(words);
    }
    for (; at < end; at++)
        print = mix(print + 1, work->bytes[at]);
    for (int word = 0; word < LINE_WORDS; word++)
        print = mix(print, chains[word]);
    __atomic_fetch_add(&work->print, print, __ATOMIC_RELAXED);
    __atomic_fetch_add(&work->uneven_lines, uneven, __ATOMIC_RELAXED);
    __atomic_fetch_add(&work->photon_lines, photons, __ATOMIC_RELAXED);
}

/* False for a frame with no noise at all. A counting detector in the dark gives the same one again
 * and again, and whatever it holds is a fault. */
static bool take_print(const jf_frame *frame, jf_pool *pool, uint64_t *print)
{
    const size_t plain_bytes = jf_pixel_size(frame->type) * frame->width * frame->height;
    const size_t bytes = frame->codec[0] ? frame->bytes : plain_bytes;
    printing work = {.bytes = frame->data, .count = bytes, .print = bytes};
    const bool is_noisy = print_sample(&work);
    if (!is_noisy && bytes > 0)
        jf_pool_run(pool, (bytes - 1) / PIECE_BYTES + 1, print_piece, &work);
    *print = work.print;
    return is_noisy || work.photon_lines > 0 ||
           work.uneven_lines * MOST_LINES > bytes / LINE_BYTES * NOISY_LINES;
}

bool jf_is_played_again(jf_repeats *repeats, const jf_frame *frame, jf_pool *pool)
{
    uint64_t print;
    if (!take_print(frame, pool, &print))
        return false;
    for (size_t i = 0; i < JF_MIN(repeats->count, JF_REMEMBERED_FRAMES); i++)
        if (repeats->prints[i] == print)
            return true;
    repeats->prints[repeats->count++ % JF_REMEMBERED_FRAMES] = print;
    return false;
}
