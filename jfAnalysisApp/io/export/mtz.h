/* MTZ files on disk. Errors leave the path to the caller. */
#ifndef JF_IO_EXPORT_MTZ_H
#define JF_IO_EXPORT_MTZ_H

#include "model/gemmi.h"

enum { JF_LAST_BATCH = 999999, JF_MTZ_OVERLOADED = 16 /* in FLAG */ };

/* As jf_mtz_decode. End with jf_mtz_free. */
bool jf_mtz_read(const char *path, const jf_mtz_column *columns, size_t count, jf_mtz *mtz,
                 jf_error *error);
/* As jf_mtz_encode. It replaces only a file that it saved itself, and that is unchanged. */
bool jf_mtz_save(const char *path, const jf_mtz *mtz, jf_error *error);

#endif
