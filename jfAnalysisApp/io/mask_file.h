/* Masks in files. A save replaces its file whole or not at all, and only a file that we wrote. */
#ifndef JF_IO_MASK_FILE_H
#define JF_IO_MASK_FILE_H

#include "model/mask.h"

/* NXmx HDF5 or NDPluginBadPixel JSON, told apart by content. */
bool jf_mask_read(const char *path, jf_mask *mask, jf_error *error);
bool jf_mask_read_bad_pixels(const char *path, jf_mask *mask, jf_error *error);
bool jf_mask_write_nxmx(const char *path, const jf_mask *mask, jf_error *error);
/* Lists every masked pixel that is not just a gap. */
bool jf_mask_write_bad_pixels(const char *path, const jf_mask *mask, jf_error *error);

#endif
