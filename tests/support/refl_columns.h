/* Reads the integrated.refl of a folder. A failure aborts the test. */
#ifndef JF_TESTS_REFL_COLUMNS_H
#define JF_TESTS_REFL_COLUMNS_H

#include "io/hdf5/h5.h"

/* Row after row, for the caller to free. */
jf_number_list refl_column(const char *folder, const char *name);
/* 0 if there is no such file. */
size_t refl_rows(const char *folder);

#endif
