/* Stream2: each message is one CBOR map, and an image's holds all its thresholds. */
#include <math.h>

#include "detectors/eiger/cbor.h"
#include "detectors/eiger/eiger_outlets.h"

enum {
    TAG_DATE = 0,
    TAG_ROW_MAJOR = 40,
    TAG_UINT8 = 64,
    TAG_UINT16_LITTLE_ENDIAN = 69,
    TAG_UINT32_LITTLE_ENDIAN = 70,
    TAG_SELF_DESCRIBED = 55799,
    TAG_COMPRESSED = 56500
};

/* Times are fractions: ticks over the clock's frequency. */
enum { TICKS_A_SECOND = 50000000, TICK_NS = 1000000000 / TICKS_A_SECOND };

static void put_text(byte_list *out, const char *key, const char *text)
{
    cbor_text(out, key);
    cbor_text(out, text);
}

static void put_unsigned(byte_list *out, const char *key, uint64_t value)
{
    cbor_text(out, key);
    cbor_unsigned(out, value);
}

static void put_two(byte_list *out, uint64_t first, uint64_t second)
{
    cbor_array(out, 2);
    cbor_unsigned(out, first);
    cbor_unsigned(out, second);
}

static void put_time(byte_list *out, const char *key, uint64_t nanoseconds)
{
    cbor_text(out, key);
    put_two(out, nanoseconds / TICK_NS, TICKS_A_SECOND);
}

static void put_date(byte_list *out, const char *key, struct timespec date)
{
    char seconds[32], text[64];
    struct tm parts;
    strftime(seconds, sizeof seconds, "%Y-%m-%dT%H:%M:%S", gmtime_r(&date.tv_sec, &parts));
    snprintf(text, sizeof text, "%s.%09ldZ", seconds, date.tv_nsec);
    cbor_text(out, key);
    cbor_tag(out, TAG_DATE);
    cbor_text(out, text);
}

static void put_channel_name(byte_list *out, unsigned threshold)
{
    cbor_text(out, threshold == 1 ? "threshold_1" : "threshold_2");
}

static void put_pixels(byte_list *out, const eiger_series *series, const byte_list *pixels)
{
    static const uint64_t types[] = {
        [1] = TAG_UINT8, [2] = TAG_UINT16_LITTLE_ENDIAN, [4] = TAG_UINT32_LITTLE_ENDIAN};
    const unsigned size = series->detector.bits / 8;
    cbor_tag(out, TAG_ROW_MAJOR);
    cbor_array(out, 2);
    put_two(out, series->height, series->width);
    cbor_tag(out, types[size]);
    cbor_tag(out, TAG_COMPRESSED);
    cbor_array(out, 3);
    cbor_text(out, "bslz4");
    cbor_unsigned(out, size);
    cbor_bytes(out, pixels);
}

/* `fields` more must follow. */
static byte_list begin_message(const char *type, const eiger_series *series, size_t fields)
{
    byte_list message = {0};
    char unique_id[32];
    snprintf(unique_id, sizeof unique_id, "mock-%u", series->id);
    cbor_tag(&message, TAG_SELF_DESCRIBED);
    cbor_map(&message, 3 + fields);
    put_text(&message, "type", type);
    put_unsigned(&message, "series_id", series->id);
    put_text(&message, "series_unique_id", unique_id);
    return message;
}

static bool send_message(push_socket *socket, byte_list *message)
{
    const bool sent = push_send(socket, message, false);
    bytes_free(message);
    return sent;
}

/* Only the fields that ADEiger keeps. */
static bool send_start(push_socket *socket, const eiger_series *series)
{
    char type[16];
    snprintf(type, sizeof type, "uint%u", series->detector.bits);
    byte_list message = begin_message("start", series, 5);
    put_text(&message, "image_dtype", type);
    put_unsigned(&message, "image_size_x", series->width);
    put_unsigned(&message, "image_size_y", series->height);
    put_unsigned(&message, "number_of_images", series->images);
    cbor_text(&message, "threshold_energy");
    cbor_map(&message, series->channels);
    for (unsigned channel = 0; channel < series->channels; channel++) {
        put_channel_name(&message, series->thresholds[channel]);
        cbor_double(&message, series->threshold_energies[channel]);
    }
    return send_message(socket, &message);
}

static bool send_image(push_socket *socket, const eiger_series *series, const exposure *taken,
                       const eiger_image *image)
{
    const uint64_t length = (uint64_t)llround(series->count_time * 1e9);
    byte_list message = begin_message("image", series, 6);
    put_unsigned(&message, "image_id", taken->number);
    put_date(&message, "series_date", taken->series_date);
    put_time(&message, "start_time", taken->start_ns);
    put_time(&message, "stop_time", taken->start_ns + length);
    put_time(&message, "real_time", length);
    cbor_text(&message, "data");
    cbor_map(&message, series->channels);
    for (unsigned channel = 0; channel < series->channels; channel++) {
        put_channel_name(&message, series->thresholds[channel]);
        put_pixels(&message, series, image->channels[channel]);
    }
    return send_message(socket, &message);
}

static bool send_end(push_socket *socket, const eiger_series *series)
{
    byte_list message = begin_message("end", series, 0);
    return send_message(socket, &message);
}

const eiger_stream eiger_stream2 = {send_start, send_image, send_end};
