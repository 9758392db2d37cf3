/* The scratch folder where a mock keeps the files of its latest series. */
#ifndef JF_TESTS_DETECTORS_SHELF_H
#define JF_TESTS_DETECTORS_SHELF_H

#include "support/files.h"

/* Makes the folder, or empties it. */
void shelf_clear(void);
test_path shelf_path(const char *name);
/* Files are written here and then given their names, so that no driver meets half of one. */
test_path shelf_draft(void);
void shelf_publish(const char *path);

#endif
