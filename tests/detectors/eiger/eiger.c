#include "detectors/eiger/eiger.h"

#include <epicsUnitTest.h>
#include <string.h>

#include "detectors/eiger/eiger_outlets.h"
#include "detectors/eiger/simplon.h"
#include "detectors/server.h"

static mock_detector whole;
static push_socket *legacy_socket, *stream2_socket;

static eiger_series armed;
/* Where the armed series goes. */
static const eiger_stream *stream;
static push_socket *stream_socket;
static bool writes_files, has_receiver;

static void begin_series(void)
{
    has_receiver =
        stream && push_has_receiver(stream_socket) && stream->begin(stream_socket, &armed);
}

static void deliver(const exposure *taken)
{
    const eiger_image image = eiger_image_of(&armed, taken->number);
    if (writes_files)
        eiger_files_add(&armed, &image);
    if (has_receiver && !taken->lost)
        has_receiver = stream->send(stream_socket, &armed, taken, &image);
    if (stream && (taken->lost || !has_receiver))
        simplon_set_number("stream/status/dropped", simplon_number("stream/status/dropped") + 1);
}

static void end_series(bool complete)
{
    (void)complete;
    if (writes_files)
        eiger_files_end();
    if (has_receiver)
        stream->end(stream_socket, &armed);
}

static void add_channel(unsigned threshold, const char *mode, const char *energy)
{
    if (!simplon_is(mode, "enabled"))
        return;
    armed.thresholds[armed.channels] = threshold;
    armed.threshold_energies[armed.channels++] = simplon_number(energy);
}

static void take_settings(uint32_t images)
{
    armed =
        (eiger_series){.detector = whole,
                       .id = mock_series() + 1,
                       .images = images,
                       .width = (uint32_t)simplon_number("detector/config/x_pixels_in_detector"),
                       .height = (uint32_t)simplon_number("detector/config/y_pixels_in_detector"),
                       .count_time = simplon_number("detector/config/count_time"),
                       .frame_time = simplon_number("detector/config/frame_time")};
    add_channel(1, "detector/config/threshold/1/mode", "detector/config/threshold_energy");
    add_channel(2, "detector/config/threshold/2/mode", "detector/config/threshold/2/energy");
}

static void open_outlets(void)
{
    const bool legacy = simplon_is("stream/config/format", "legacy");
    stream = legacy ? &eiger_legacy_stream : &eiger_stream2;
    stream_socket = legacy ? legacy_socket : stream2_socket;
    if (!simplon_is("stream/config/mode", "enabled"))
        stream = NULL;
    simplon_set_number("stream/status/dropped", 0);
    writes_files = simplon_is("filewriter/config/mode", "enabled");
    if (writes_files)
        eiger_files_begin(&armed);
}

static http_status arm(byte_list *answer)
{
    series_stop();
    const uint32_t triggers = (uint32_t)simplon_number("detector/config/ntrigger");
    const uint32_t images = (uint32_t)simplon_number("detector/config/nimages");
    take_settings(triggers * images);
    if (armed.channels == 0 || !simplon_is("detector/config/compression", "bslz4")) {
        testDiag("the mock EIGER needs a threshold and bslz4");
        return HTTP_BAD_REQUEST;
    }
    eiger_images_prepare(&armed);
    open_outlets();
    series_arm(&(series_plan){triggers, images, armed.count_time, armed.frame_time, begin_series,
                              deliver, end_series});
    bytes_print(answer, "{\"sequence id\":%u}", armed.id);
    return HTTP_OK;
}

/* As on the detector, a trigger is answered when its images have been taken. */
static http_status obey(const char *command, byte_list *answer)
{
    if (strcmp(command, "arm") == 0)
        return arm(answer);
    if (strcmp(command, "trigger") == 0) {
        mock_trigger();
        series_await_triggers();
    } else if (strcmp(command, "disarm") == 0 || strcmp(command, "abort") == 0) {
        series_stop();
    }
    return HTTP_OK;
}

static void update_states(void)
{
    const bool is_armed = series_is_armed();
    const char *armed_state = series_is_exposing() ? "acquire" : "ready";
    simplon_set_text("detector/status/state", is_armed ? armed_state : "idle");
    simplon_set_text("filewriter/status/state", is_armed ? "acquire" : "ready");
}

static const char *after(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

static http_status serve_parameter(const http_request *request, byte_list *answer)
{
    char module[16], resource[128], key[160];
    if (sscanf(request->path, "/%15[a-z]/api/1.8.0/%127s", module, resource) != 2)
        return HTTP_NOT_FOUND;
    snprintf(key, sizeof key, "%s/%s", module, resource);
    if (strcmp(request->method, "PUT") == 0)
        return simplon_put(key, request->body, answer);
    update_states();
    return simplon_get(key, answer);
}

static http_status serve(const http_request *request, byte_list *answer)
{
    const char *file = after(request->path, "/data/");
    const char *command = after(request->path, "/detector/api/1.8.0/command/");
    if (file)
        return eiger_files_serve(request->method, file, answer);
    if (command)
        return obey(command, answer);
    if (strcmp(request->path, "/detector/api/version") != 0)
        return serve_parameter(request, answer);
    bytes_print(answer, "{\"value\":\"1.8.0\",\"value_type\":\"string\"}");
    return HTTP_OK;
}

static void converse(FILE *input, int socket_id)
{
    http_request request;
    while (http_read(input, &request)) {
        byte_list answer = {0};
        const http_status status = serve(&request, &answer);
        http_answer(socket_id, status, &answer);
        bytes_free(&answer);
    }
}

eiger_ports eiger_start(const mock_detector *detector)
{
    eiger_ports ports;
    whole = *detector;
    if (whole.bits != 8 && whole.bits != 16 && whole.bits != 32)
        testAbort("an EIGER has no pixels of %u bits", whole.bits);
    series_open();
    simplon_reset(&whole);
    legacy_socket = push_open(&ports.stream);
    stream2_socket = push_open(&ports.stream2);
    ports.rest = server_start(converse);
    return ports;
}

void eiger_stop(void)
{
    series_stop();
    server_stop();
    push_close(legacy_socket);
    push_close(stream2_socket);
    eiger_images_free();
}
