/* Strip clustering on the CPU. The pool shares out pieces of the bitmap, or of the channels. */
#include <stdlib.h>

#include "stages/strips/clusters.h"

enum { PIECE_WORDS = 2048, PIECE_CHANNELS = 256 };

typedef struct cpu_strips {
    jf_strip_backend backend;
    jf_pool *pool;
    jf_strip_event event;
    jf_buffer accepted, unpacked;
    jf_buffer starts;  /* a bit for the first accepted strip of each cluster */
    jf_buffer tallies; /* for each piece */
    jf_buffer spectra; /* for each worker */
    jf_buffer module_accepted, clusters, amplitudes;
} cpu_strips;

static size_t piece_count(uint32_t items, uint32_t each)
{
    return ((size_t)items + each - 1) / each;
}

static uint32_t piece_end(size_t piece, uint32_t each, uint32_t items)
{
    return (uint32_t)JF_MIN((piece + 1) * each, items);
}

static jf_strip_tally *tally_of(const cpu_strips *own, size_t piece)
{
    return (jf_strip_tally *)own->tallies.data + piece;
}

JF_VECTORISED __attribute__((flatten)) static uint32_t mark_words(jf_strip_event event,
                                                                  uint32_t first, uint32_t end)
{
    uint32_t too_wide = 0;
    for (uint32_t word = first; word < end; word++) {
        const uint32_t here = jf_mark_dense_word(&event, word);
        too_wide = JF_MAX(too_wide, here);
    }
    return too_wide;
}

static void mark_dense(void *context, size_t piece, int worker)
{
    (void)worker;
    const cpu_strips *own = context;
    tally_of(own, piece)->too_wide = mark_words(own->event, (uint32_t)piece * PIECE_WORDS,
                                                piece_end(piece, PIECE_WORDS, own->event.words));
}

static void mark_channels(void *context, size_t piece, int worker)
{
    (void)worker;
    const cpu_strips *own = context;
    const jf_strip_event event = own->event;
    const uint32_t end = piece_end(piece, PIECE_CHANNELS, event.channel_count);
    for (size_t i = piece * PIECE_CHANNELS; i < end; i++) {
        if (event.channels[i].length == 0)
            continue;
        if (jf_channel_is_sound(&event, event.channels[i]))
            jf_mark_channel(&event, event.channels[i], 0, JF_CHANNEL_STRIPS);
        else
            tally_of(own, piece)->malformed++;
    }
}

/* A module's accepted strips are counted by the piece that holds its first word. */
static void count_module(const cpu_strips *own, uint32_t word)
{
    const jf_strip_event *event = &own->event;
    const uint32_t place = event->word_modules[word];
    uint32_t count = 0;
    for (; word < event->words && event->word_modules[word] == place; word++)
        count += (uint32_t)__builtin_popcount(event->accepted[word]);
    ((uint32_t *)own->module_accepted.data)[place] = count;
}

/* Returns the strips at which the word's clusters begin. */
static uint32_t count_word(const jf_strip_event *event, uint32_t word, uint32_t *spectrum,
                           jf_strip_tally *tally)
{
    const jf_strip_scan scan = jf_scan_of(event, word);
    uint32_t starts = 0;
    for (uint32_t left = jf_run_starts(event->accepted[word]); left; left &= left - 1) {
        const uint32_t bit = jf_lowest_bit(left);
        const uint32_t width = jf_count_cluster(&scan, scan.origin + bit, spectrum);
        starts |= (uint32_t)(width > 0) << bit;
        tally->clusters += width > 0;
        tally->amplitudes += width;
    }
    return starts;
}

static void count_piece(void *context, size_t piece, int worker)
{
    const cpu_strips *own = context;
    const jf_strip_event event = own->event;
    uint32_t *spectrum = (uint32_t *)own->spectra.data + (size_t)worker * event.rule.spectrum_bins;
    uint32_t *starts = own->starts.data;
    jf_strip_tally tally = *tally_of(own, piece);
    const uint32_t end = piece_end(piece, PIECE_WORDS, event.words);
    for (uint32_t word = (uint32_t)piece * PIECE_WORDS; word < end; word++) {
        if (word == 0 || event.word_modules[word] != event.word_modules[word - 1])
            count_module(own, word);
        starts[word] = event.accepted[word] ? count_word(&event, word, spectrum, &tally) : 0;
    }
    *tally_of(own, piece) = tally;
}

static void write_piece(void *context, size_t piece, int worker)
{
    (void)worker;
    const cpu_strips *own = context;
    const jf_strip_event event = own->event;
    const uint32_t *starts = own->starts.data;
    jf_strip_cluster *clusters = own->clusters.data;
    jf_strip_tally next = *tally_of(own, piece);
    const uint32_t end = piece_end(piece, PIECE_WORDS, event.words);
    for (uint32_t word = (uint32_t)piece * PIECE_WORDS; word < end; word++)
        for (uint32_t left = starts[word]; left && next.clusters < event.rule.max_clusters;
             left &= left - 1) {
            const jf_strip_scan scan = jf_scan_of(&event, word);
            clusters[next.clusters] = jf_make_cluster(&scan, scan.origin + jf_lowest_bit(left),
                                                      own->amplitudes.data, next.amplitudes);
            next.amplitudes += clusters[next.clusters++].width;
        }
}

/* Leaves in each piece's tally the sum of those before it. */
static jf_strip_tally sum_tallies(const cpu_strips *own, size_t pieces)
{
    jf_strip_tally total = {0};
    for (size_t piece = 0; piece < pieces; piece++) {
        const jf_strip_tally part = *tally_of(own, piece);
        *tally_of(own, piece) = total;
        total.clusters += part.clusters;
        total.amplitudes += part.amplitudes;
        total.malformed += part.malformed;
        total.too_wide = JF_MAX(total.too_wide, part.too_wide);
    }
    return total;
}

static bool prepare(cpu_strips *own, const jf_strip_event *event, size_t pieces, jf_error *error)
{
    const size_t word = sizeof(uint32_t);
    if (!jf_buffer_zero(&own->accepted, event->words * word, error) ||
        !jf_buffer_zero(&own->tallies, pieces * sizeof(jf_strip_tally), error) ||
        !jf_buffer_zero(&own->spectra,
                        (size_t)jf_pool_threads(own->pool) * event->rule.spectrum_bins * word,
                        error) ||
        !jf_buffer_reserve(&own->starts, event->words * word, error) ||
        !jf_buffer_reserve(&own->module_accepted, event->module_count * word, error) ||
        !jf_buffer_reserve(&own->unpacked, event->packed ? event->strips : 0, error))
        return false;
    own->event = *event;
    own->event.accepted = own->accepted.data;
    own->event.unpacked = own->unpacked.data;
    return true;
}

static bool run(jf_strip_backend *self, const jf_strip_event *event, jf_strip_outcome *outcome,
                jf_error *error)
{
    cpu_strips *own = (cpu_strips *)self;
    const double start = jf_now();
    const size_t of_words = piece_count(event->words, PIECE_WORDS);
    const size_t of_channels = piece_count(event->channel_count, PIECE_CHANNELS);
    if (!prepare(own, event, JF_MAX(of_words, of_channels), error))
        return false;
    jf_pool_run(own->pool, event->packed ? of_channels : of_words,
                event->packed ? mark_channels : mark_dense, own);
    jf_pool_run(own->pool, of_words, count_piece, own);
    const jf_strip_tally found = sum_tallies(own, JF_MAX(of_words, of_channels));
    const jf_strip_tally room = jf_strip_room(&event->rule, found);
    if (!jf_buffer_reserve(&own->clusters, room.clusters * sizeof(jf_strip_cluster), error) ||
        !jf_buffer_reserve(&own->amplitudes, room.amplitudes * sizeof(uint32_t), error))
        return false;
    jf_pool_run(own->pool, of_words, write_piece, own);
    *outcome = (jf_strip_outcome){.tally = found,
                                  .clusters = own->clusters.data,
                                  .amplitudes = own->amplitudes.data,
                                  .module_accepted = own->module_accepted.data,
                                  .spectrum = jf_fold_spectra(&event->rule, own->spectra.data,
                                                              (size_t)jf_pool_threads(own->pool)),
                                  .seconds = jf_now() - start};
    return true;
}

static void destroy(jf_strip_backend *self)
{
    cpu_strips *own = (cpu_strips *)self;
    const jf_buffer buffers[] = {own->accepted, own->unpacked,  own->starts,
                                 own->tallies,  own->spectra,   own->module_accepted,
                                 own->clusters, own->amplitudes};
    for (size_t i = 0; i < JF_COUNT(buffers); i++)
        free(buffers[i].data);
    free(own);
}

jf_strip_backend *jf_cpu_strips_create(jf_pool *pool, jf_error *error)
{
    cpu_strips *own = jf_allocate(1, sizeof *own, error);
    if (!own)
        return NULL;
    own->backend = (jf_strip_backend){run, destroy};
    own->pool = pool;
    return &own->backend;
}
