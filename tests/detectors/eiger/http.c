#include "detectors/eiger/http.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "detectors/server.h"

bool http_read(FILE *input, http_request *request)
{
    static const char LENGTH[] = "Content-Length:";
    char line[JF_TEXT_SIZE];
    size_t length = 0;
    *request = (http_request){0};
    if (!fgets(line, sizeof line, input) ||
        sscanf(line, "%7s %255s", request->method, request->path) != 2)
        return false;
    while (fgets(line, sizeof line, input) && strcmp(line, "\r\n") != 0)
        if (strncasecmp(line, LENGTH, strlen(LENGTH)) == 0)
            length = strtoul(line + strlen(LENGTH), NULL, 10);
    return length < sizeof request->body && fread(request->body, 1, length, input) == length;
}

/* But for a file, ADEiger takes an answer from one recv of 512 bytes: hence one short message. */
void http_answer(int socket_id, http_status status, const byte_list *body)
{
    byte_list message = {0};
    bytes_print(&message, "HTTP/1.1 %d \r\nContent-Length: %zu\r\n\r\n", (int)status, body->length);
    bytes_add(&message, body->data, body->length);
    server_send(socket_id, message.data, message.length);
    bytes_free(&message);
}
