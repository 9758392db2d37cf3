/* Where tests find the public data and the programs, and where they write. */
#ifndef JF_TESTS_FILES_H
#define JF_TESTS_FILES_H

#include "base/base.h"

/* Returned by value, so that a path can be used within one expression: data_path("x").text */
typedef struct test_path {
    char text[JF_TEXT_SIZE];
} test_path;

/* False, after reporting one skip, where the public data are absent. */
bool have_data(void);
/* For a plan: the checks behind one have_data, or else its skip. */
int with_data(int checks);
test_path data_path(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* An installed program. */
test_path program_path(const char *name);
/* A path in a folder of this test's own, which is removed when the test exits. */
test_path scratch_path(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Writes a file in that folder. */
test_path scratch_file(const char *name, const char *text);

#endif
