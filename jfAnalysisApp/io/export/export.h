/* A run's whole reflections, in the files that other programs take; see docs/files.md. */
#ifndef JF_IO_EXPORT_EXPORT_H
#define JF_IO_EXPORT_EXPORT_H

#include "model/dataset.h"

/* A crystal's `image_number` is the place of its first frame in the file, from 0, and the scan of
 * its model covers just its own frames. */
typedef struct jf_export_part {
    const jf_dataset *dataset;
    const char *frames_path; /* NULL or empty if it is not known */
} jf_export_part;

typedef struct jf_exported {
    char files[192]; /* those written, as in "integrated.expt, integrated.refl, unmerged.mtz" */
    jf_error note;   /* empty, or why a file was left out: there are no reflections, or no gemmi */
} jf_exported;

void jf_note_exported(jf_exported *exported, const char *name);

/* Makes the folder, and writes integrated.expt and integrated.refl, with unmerged.mtz of the sweeps
 * and crystals.stream of the stills. A file that fails does not stop the others; the error names
 * the first. It takes the HDF5 lock for moments only, so any thread may call it. */
bool jf_export(const char *folder, const jf_export_part *parts, size_t count, jf_exported *exported,
               jf_error *error);

#endif
