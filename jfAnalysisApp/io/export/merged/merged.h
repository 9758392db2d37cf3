/* A merge's files; see docs/files.md. */
#ifndef JF_IO_EXPORT_MERGED_MERGED_H
#define JF_IO_EXPORT_MERGED_MERGED_H

#include "io/export/export.h"
#include "merge/strategy/strategy.h"

/* Of every file that a merge may have; NULL past the last. */
const char *jf_merged_file_name(size_t index);

/* Makes the folder, and writes merged.mtz, merge_shells.csv and summary.json; with merge_frames.csv
 * of sweeps, or merge_crystals.csv of stills and an MTZ file for each of their states. `strategy`
 * may be NULL. A file that fails does not stop the others; the error names the first. Any thread
 * may call it. */
bool jf_export_merged(const char *folder, const jf_merged *merged, const jf_strategy *strategy,
                      jf_exported *exported, jf_error *error);

/* "open", "close", "certain", "given" or "doubted". */
const char *jf_certainty_word(jf_certainty certainty);
/* "off" or "on". */
const char *jf_state_word(size_t state);

#endif
