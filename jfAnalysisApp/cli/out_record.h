/* The record of an --out folder as a file: a line of title, then a checksum and a name a line. */
#ifndef JF_CLI_OUT_RECORD_H
#define JF_CLI_OUT_RECORD_H

#include "cli/out_folder.h"

/* Fills in the expected files that it lists. False if there is no record. */
bool jf_out_record_read(const char *path, jf_out_folder *folder);
bool jf_out_record_write(const char *path, const jf_out_folder *folder, jf_error *error);

#endif
