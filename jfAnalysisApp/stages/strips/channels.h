/* The channel table of a zero-suppressed buffer, and where its channels lie in the detector. */
#ifndef JF_STAGES_STRIPS_CHANNELS_H
#define JF_STAGES_STRIPS_CHANNELS_H

#include "stages/strips/strips.h"

enum {
    JF_CHANNEL_STRIPS = 256,
    JF_MAX_CHANNELS = 1 << 20,
    JF_MAX_PAIRS = 4096, /* channels of one module */
    JF_MAX_PAYLOAD_BYTES = 65535,
    JF_BUFFER_WORD_BYTES = 8 /* each is stored reversed */
};

typedef struct jf_strip_channel {
    uint32_t module, pair;
    uint32_t offset, length; /* of the payload, in logical bytes */
} jf_strip_channel;

typedef struct jf_strip_table {
    const jf_strip_channel *channels;
    uint32_t count;
    /* If not 0, `length` is only the payload's room: a header of this many bytes lies before the
     * payload, and begins with the length of both in 16 bits, low byte first. */
    uint32_t length_header;
} jf_strip_table;

/* An array that carries its table: this, then the channels, then the buffer. Little-endian. */
typedef struct jf_strip_preamble {
    char magic[8];
    uint32_t version, channels;
} jf_strip_preamble;

#define JF_STRIP_MAGIC "JFSTRIPS"
enum { JF_STRIP_FORMAT_VERSION = 1 };

typedef struct jf_packed_strips {
    const uint8_t *buffer;
    size_t bytes;
    jf_strip_table table; /* its channels need not be aligned */
} jf_packed_strips;

/* A channel as the back ends get it. Its payload lies inside the buffer, or has length 0. */
typedef struct jf_placed_channel {
    uint32_t module; /* its place in the layout */
    uint32_t first;  /* strip of that module */
    uint32_t offset, length;
} jf_placed_channel;

/* Where each channel of a table belongs. It is worked out again only when the table's modules and
 * pairs change. Start from zeros. */
typedef struct jf_strip_wiring {
    jf_buffer wires, sorted;
    uint32_t count;
    bool current;    /* the owner's to clear when the layout changes */
    jf_error misfit; /* about the first channel that the layout lacks; else empty */
} jf_strip_wiring;

JF_BEGIN_C

bool jf_strip_array_has_table(const void *array, size_t bytes);
/* Splits such an array into its table and its buffer. */
bool jf_strip_array_open(const void *array, size_t bytes, jf_packed_strips *packed,
                         jf_error *error);

bool jf_strip_wiring_matches(const jf_strip_wiring *wiring, const jf_strip_table *table);
/* Without a calibration, `layout` is made from the table: each module ends with its last pair. */
bool jf_strip_wiring_make(jf_strip_wiring *wiring, const jf_strip_table *table,
                          jf_strip_layout *layout, bool calibrated, jf_error *error);
/* Whether another layout has every channel that the present one has. */
bool jf_strip_wiring_fits(const jf_strip_wiring *wiring, const jf_strip_layout *layout,
                          jf_error *error);
/* Fills one place for each channel. Returns how many it dropped as malformed. */
uint32_t jf_strip_wiring_place(const jf_strip_wiring *wiring, const jf_packed_strips *packed,
                               jf_placed_channel *placed);
void jf_strip_wiring_free(jf_strip_wiring *wiring);

JF_END_C

JF_SHARED uint32_t jf_logical_byte(const uint8_t *buffer, size_t index)
{
    return buffer[index ^ (JF_BUFFER_WORD_BYTES - 1)];
}

#endif
