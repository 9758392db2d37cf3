#include "stages/strips/channels.h"

#include <stdlib.h>
#include <string.h>

#define NOWHERE UINT32_MAX

typedef struct wire {
    uint32_t module, pair;
    uint32_t row;   /* of the table */
    uint32_t place; /* of the module in the layout; NOWHERE if the channel cannot be used */
} wire;

bool jf_strip_array_has_table(const void *array, size_t bytes)
{
    return bytes >= sizeof(jf_strip_preamble) &&
           memcmp(array, JF_STRIP_MAGIC, strlen(JF_STRIP_MAGIC)) == 0;
}

bool jf_strip_array_open(const void *array, size_t bytes, jf_packed_strips *packed, jf_error *error)
{
    jf_strip_preamble preamble;
    memcpy(&preamble, array, sizeof preamble);
    if (preamble.version != JF_STRIP_FORMAT_VERSION)
        return jf_fail(error, "the array's channel table is of version %u, and only %d is known",
                       preamble.version, JF_STRIP_FORMAT_VERSION);
    const uint64_t used = sizeof preamble + (uint64_t)preamble.channels * sizeof(jf_strip_channel);
    if (used > bytes)
        return jf_fail(error, "the array's %zu bytes cannot hold its table of %u channels", bytes,
                       preamble.channels);
    const void *channels = (const uint8_t *)array + sizeof preamble;
    *packed = (jf_packed_strips){
        (const uint8_t *)array + used, bytes - used, {channels, preamble.channels, 0}};
    return true;
}

static jf_strip_channel channel_at(const jf_strip_table *table, uint32_t row)
{
    jf_strip_channel channel;
    memcpy(&channel, (const char *)table->channels + row * sizeof channel, sizeof channel);
    return channel;
}

bool jf_strip_wiring_matches(const jf_strip_wiring *wiring, const jf_strip_table *table)
{
    const wire *wires = wiring->wires.data;
    if (!wiring->current || wiring->count != table->count)
        return false;
    for (uint32_t row = 0; row < table->count; row++) {
        const jf_strip_channel channel = channel_at(table, row);
        if (channel.module != wires[row].module || channel.pair != wires[row].pair)
            return false;
    }
    return true;
}

static int compare_wires(const void *first, const void *second)
{
    const wire *a = first, *b = second;
    if (a->module != b->module)
        return a->module < b->module ? -1 : 1;
    if (a->pair != b->pair)
        return a->pair < b->pair ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

static void sort_wires(wire *sorted, const jf_strip_table *table)
{
    bool in_order = true;
    for (uint32_t row = 0; row < table->count; row++) {
        const jf_strip_channel channel = channel_at(table, row);
        sorted[row] = (wire){channel.module, channel.pair, row, NOWHERE};
        in_order = in_order && (row == 0 || compare_wires(&sorted[row - 1], &sorted[row]) < 0);
    }
    if (!in_order)
        qsort(sorted, table->count, sizeof *sorted, compare_wires);
}

static bool lay_out(jf_strip_layout *layout, const wire *sorted, uint32_t count, jf_error *error)
{
    jf_strip_layout_clear(layout);
    for (const wire *each = sorted; each < sorted + count; each++)
        if (each->pair < JF_MAX_PAIRS &&
            !jf_strip_layout_extend(layout, each->module, (each->pair + 1) * JF_CHANNEL_STRIPS,
                                    error))
            return false;
    return true;
}

/* The place of a channel's module, or NOWHERE and the reason. */
static uint32_t locate(const jf_strip_layout *layout, const wire *channel, jf_error *error)
{
    const jf_strip_module *module = jf_strip_layout_find(layout, channel->module);
    if (channel->pair >= JF_MAX_PAIRS)
        jf_error_set(error, "pair %u of module %u is past the limit of %d", channel->pair,
                     channel->module, JF_MAX_PAIRS - 1);
    else if (!module)
        jf_error_set(error, "the channel table has module %u, but the calibration's %u lack it",
                     channel->module, layout->module_count);
    else if (channel->pair * JF_CHANNEL_STRIPS >= module->strips)
        jf_error_set(error,
                     "module %u has %u strips in the calibration but %u in the channel table",
                     channel->module, module->strips, (channel->pair + 1) * JF_CHANNEL_STRIPS);
    else
        return (uint32_t)(module - (const jf_strip_module *)layout->modules.data);
    return NOWHERE;
}

/* Of channels with one module and pair, the table's first is the one that counts. */
static void connect_wires(jf_strip_wiring *wiring, const jf_strip_layout *layout)
{
    const wire *sorted = wiring->sorted.data;
    wire *wires = wiring->wires.data;
    jf_error later;
    for (uint32_t i = 0; i < wiring->count; i++) {
        wire own = sorted[i];
        if (i == 0 || own.module != sorted[i - 1].module || own.pair != sorted[i - 1].pair)
            own.place = locate(layout, &own, wiring->misfit.text[0] ? &later : &wiring->misfit);
        wires[own.row] = own;
    }
}

bool jf_strip_wiring_make(jf_strip_wiring *wiring, const jf_strip_table *table,
                          jf_strip_layout *layout, bool calibrated, jf_error *error)
{
    *wiring = (jf_strip_wiring){.wires = wiring->wires, .sorted = wiring->sorted};
    if (table->count > JF_MAX_CHANNELS)
        return jf_fail(error, "%u channels are past the limit of %d", table->count,
                       JF_MAX_CHANNELS);
    if (!jf_buffer_reserve(&wiring->wires, table->count * sizeof(wire), error) ||
        !jf_buffer_reserve(&wiring->sorted, table->count * sizeof(wire), error))
        return false;
    sort_wires(wiring->sorted.data, table);
    if (!calibrated && !lay_out(layout, wiring->sorted.data, table->count, error))
        return false;
    wiring->count = table->count;
    wiring->current = true;
    connect_wires(wiring, layout);
    return true;
}

bool jf_strip_wiring_fits(const jf_strip_wiring *wiring, const jf_strip_layout *layout,
                          jf_error *error)
{
    const wire *wires = wiring->wires.data;
    for (uint32_t row = wiring->count; row-- > 0;)
        if (wires[row].place != NOWHERE && locate(layout, &wires[row], error) == NOWHERE)
            return false;
    return true;
}

/* Shortens a channel from its room to the length that its header gives. */
static bool take_header_length(const jf_packed_strips *packed, jf_strip_channel *channel)
{
    const uint32_t header = packed->table.length_header;
    if (channel->offset < header)
        return false;
    const uint32_t start = channel->offset - header;
    const uint32_t both =
        jf_logical_byte(packed->buffer, start) | jf_logical_byte(packed->buffer, start + 1) << 8;
    if (both != 0 && (both < header || both - header > channel->length))
        return false;
    channel->length = both ? both - header : 0; /* a place left as zeros is an absent channel */
    return true;
}

static bool find_payload(const jf_packed_strips *packed, jf_strip_channel *channel)
{
    const size_t whole = packed->bytes - packed->bytes % JF_BUFFER_WORD_BYTES;
    return (uint64_t)channel->offset + channel->length <= whole &&
           (!packed->table.length_header || take_header_length(packed, channel)) &&
           channel->length <= JF_MAX_PAYLOAD_BYTES;
}

uint32_t jf_strip_wiring_place(const jf_strip_wiring *wiring, const jf_packed_strips *packed,
                               jf_placed_channel *placed)
{
    const wire *wires = wiring->wires.data;
    uint32_t dropped = 0;
    for (uint32_t row = 0; row < wiring->count; row++) {
        jf_strip_channel channel = channel_at(&packed->table, row);
        const bool sound =
            channel.length == 0 || (wires[row].place != NOWHERE && find_payload(packed, &channel));
        placed[row] = (jf_placed_channel){wires[row].place, wires[row].pair * JF_CHANNEL_STRIPS,
                                          channel.offset, sound ? channel.length : 0};
        dropped += !sound;
    }
    return dropped;
}

void jf_strip_wiring_free(jf_strip_wiring *wiring)
{
    free(wiring->wires.data);
    free(wiring->sorted.data);
    *wiring = (jf_strip_wiring){0};
}
