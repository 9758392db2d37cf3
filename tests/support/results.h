/* Reads a results file as any other program would. Names are those under /entry_1. */
#ifndef JF_TESTS_RESULTS_H
#define JF_TESTS_RESULTS_H

#include "io/hdf5/h5.h"

/* Negative if there is no such data set. */
long results_rows(const char *path, const char *name);
/* Counted through all dimensions; infinite if there is no such value. */
double results_number(const char *path, const char *name, size_t index);
jf_h5_text results_text(const char *path, const char *name, size_t row);
jf_h5_text results_attribute(const char *path, const char *name, const char *attribute);

/* Whether the data set has just these values, which spaces part: numbers, nan, or the labels of its
 * choices. If not, it shows what is there. */
bool results_are(const char *path, const char *name, const char *values);

#endif
