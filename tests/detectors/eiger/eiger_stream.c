/* The legacy stream: JSON, in messages of several parts. It has room for one threshold. */
#include <math.h>

#include "detectors/eiger/eiger_outlets.h"

/* Empties the text for the next part. */
static bool send_text(push_socket *socket, byte_list *text, bool more)
{
    const bool sent = push_send(socket, text, more);
    bytes_free(text);
    return sent;
}

/* The header is always the basic one, since ADEiger discards every detail. */
static bool send_header(push_socket *socket, const eiger_series *series)
{
    byte_list text = {0};
    bytes_print(&text, "{\"htype\":\"dheader-1.0\",\"series\":%u,\"header_detail\":\"basic\"}",
                series->id);
    if (!send_text(socket, &text, true))
        return false;
    bytes_print(&text, "{\"count_time\":%.17g,\"frame_time\":%.17g}", series->count_time,
                series->frame_time);
    return send_text(socket, &text, false);
}

static bool send_shape(push_socket *socket, const eiger_series *series, const byte_list *pixels)
{
    const unsigned bits = series->detector.bits;
    byte_list text = {0};
    bytes_print(&text,
                "{\"htype\":\"dimage_d-1.0\",\"shape\":[%u,%u],\"type\":\"uint%u\","
                "\"encoding\":\"bs%u-lz4<\",\"size\":%zu}",
                series->width, series->height, bits, bits, pixels->length);
    return send_text(socket, &text, true);
}

static bool send_times(push_socket *socket, const eiger_series *series, const exposure *taken)
{
    const long long start = (long long)taken->start_ns, length = llround(series->count_time * 1e9);
    byte_list text = {0};
    bytes_print(&text,
                "{\"htype\":\"dconfig-1.0\",\"start_time\":%lld,\"stop_time\":%lld,"
                "\"real_time\":%lld}",
                start, start + length, length);
    return send_text(socket, &text, false);
}

static bool send_image(push_socket *socket, const eiger_series *series, const exposure *taken,
                       const eiger_image *image)
{
    byte_list text = {0};
    bytes_print(&text, "{\"htype\":\"dimage-1.0\",\"series\":%u,\"frame\":%u,\"hash\":\"\"}",
                series->id, taken->number);
    return send_text(socket, &text, true) && send_shape(socket, series, image->channels[0]) &&
           push_send(socket, image->channels[0], true) && send_times(socket, series, taken);
}

static bool send_end(push_socket *socket, const eiger_series *series)
{
    byte_list text = {0};
    bytes_print(&text, "{\"htype\":\"dseries_end-1.0\",\"series\":%u}", series->id);
    return send_text(socket, &text, false);
}

const eiger_stream eiger_legacy_stream = {send_header, send_image, send_end};
