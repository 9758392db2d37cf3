/* Writes an image as camserver does: signed 32-bit TIFF, in one strip, behind a header of text. */
#ifndef JF_TESTS_DETECTORS_TIFF_H
#define JF_TESTS_DETECTORS_TIFF_H

#include "detectors/bytes.h"

bool tiff_write(const char *path, const int32_t *counts, uint32_t width, uint32_t height,
                const byte_list *description);

#endif
