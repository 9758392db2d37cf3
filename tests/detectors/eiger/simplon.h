/* The mock EIGER2's parameters, as SIMPLON 1.8 serves them. A key is a resource's path without the
 * version: "detector/config/count_time". Any thread may call these. */
#ifndef JF_TESTS_DETECTORS_SIMPLON_H
#define JF_TESTS_DETECTORS_SIMPLON_H

#include "detectors/eiger/http.h"
#include "detectors/mock.h"

typedef struct simplon_value {
    char text[256];
} simplon_value;

void simplon_reset(const mock_detector *detector);

/* A client's requests. A write is answered with the names of all that it has changed. */
http_status simplon_get(const char *key, byte_list *answer);
http_status simplon_put(const char *key, const char *json, byte_list *answer);

/* The detector's own access. */
simplon_value simplon_text(const char *key);
double simplon_number(const char *key);
bool simplon_is(const char *key, const char *text);
void simplon_set_text(const char *key, const char *text);
void simplon_set_number(const char *key, double number);

#endif
