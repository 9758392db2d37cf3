/* Saves JSON objects that begin with their format's version and end with a checksum, by which a
 * later save knows that nobody has edited them. Errors leave the path to the caller. */
#ifndef JF_IO_JSON_SAVING_H
#define JF_IO_JSON_SAVING_H

#include "io/saving.h"

/* The body of a jf_ownership_test. */
bool jf_json_is_ours(const char *path, const char *version_key, jf_error *error);
jf_edit_test jf_json_edits;
/* Ends the object, after its last member. */
void jf_json_print_end(const jf_printer *printer);

#endif
