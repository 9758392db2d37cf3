/* The bytes of files, and checks that the tests of files share. Failures abort the test. */
#ifndef JF_TESTS_CONTENTS_H
#define JF_TESTS_CONTENTS_H

#include "model/geometry.h"

void *must_allocate(size_t bytes);
/* With a zero after them, for the caller to free. `bytes` may be NULL. */
char *file_contents(const char *path, size_t *bytes);
bool same_files(const char *one, const char *other);
void write_contents(const char *path, const void *contents, size_t bytes);
/* Frees `text`, and returns it with every `from` changed to `to`. There must be one. */
char *replace_text(char *text, const char *from, const char *to);
/* The same numbers on every run. */
uint32_t next_noise(uint64_t *state);

/* One check: that a call failed, and that its sentence holds `words`. */
void check_refused(bool succeeded, const jf_error *error, const char *words, const char *what);
/* The summed differences between the numbers of two models; infinite if their parts differ. */
double model_difference(const jf_model *a, const jf_model *b);
/* A case's geometry.json or geometry_header.json, without its crystals. */
jf_model read_reference_model(const char *path);

#endif
