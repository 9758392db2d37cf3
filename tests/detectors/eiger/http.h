/* As much of HTTP/1.1 as ADEiger speaks. */
#ifndef JF_TESTS_DETECTORS_HTTP_H
#define JF_TESTS_DETECTORS_HTTP_H

#include <stdio.h>

#include "detectors/bytes.h"

typedef enum http_status {
    HTTP_OK = 200,
    HTTP_NO_CONTENT = 204,
    HTTP_BAD_REQUEST = 400,
    HTTP_NOT_FOUND = 404
} http_status;

typedef struct http_request {
    char method[8], path[256], body[JF_TEXT_SIZE];
} http_request;

/* False at the end of the input, or at a request that makes no sense. */
bool http_read(FILE *input, http_request *request);
void http_answer(int socket_id, http_status status, const byte_list *body);

#endif
