/* Tells whether a saved file has been changed since. A writer puts JF_BLANK_SEAL among the file's
 * first 4096 bytes, where its format has room for text, and the end of the save fills in the
 * checksum of the whole file. Errors leave the path to the caller. */
#ifndef JF_IO_SEAL_H
#define JF_IO_SEAL_H

#include "io/disk.h"

#define JF_SEAL_KEY "jfAnalysis_checksum"
#define JF_SEAL_WORDS "FNV-1a of this file: "
#define JF_BLANK_SEAL JF_SEAL_WORDS "0000000000000000"

typedef enum jf_edits { JF_UNEDITED, JF_EDITED, JF_EDITS_UNKNOWN } jf_edits;

uint64_t jf_checksum(uint64_t so_far, const void *bytes, size_t count);
bool jf_file_checksum(const char *path, uint64_t *checksum);

/* A file with no blank seal stays as it is. */
bool jf_seal(int descriptor, jf_error *error);
/* Unknown for a file that has no seal, or cannot be read. */
jf_edits jf_sealed_edits(const char *path);

#endif
