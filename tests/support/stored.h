/* A small sample of each kind of file that jfAnalysis stores. Samples differ by their edition, and
 * tests/released holds edition 1 as version 0.1.0 wrote it, so they must never change. */
#ifndef JF_TESTS_STORED_H
#define JF_TESTS_STORED_H

#include "base/base.h"

typedef struct stored_kind {
    const char *name; /* of its file */
    bool (*save)(const char *path, int edition, jf_error *error);
    /* Whether the file reads as all of that edition. */
    bool (*holds)(const char *path, int edition, jf_error *error);
    const char *version_key;
} stored_kind;

enum { NXMX_MASK, PIXEL_LIST, PEDESTALS, MODEL, RESULTS, FRAMES, STRIPS, CHANNELS, STORED_KINDS };

extern const stored_kind stored_kinds[STORED_KINDS];

#endif
