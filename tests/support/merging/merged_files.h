/* A merge's files, read back. Failures abort the test. */
#ifndef JF_TESTS_MERGED_FILES_H
#define JF_TESTS_MERGED_FILES_H

#include "io/json.h"
#include "model/gemmi.h"

typedef struct merged_row {
    float hkl[3], mean, sigma, plus, minus;
} merged_row;

/* End with jf_mtz_free. */
jf_mtz read_merged(const char *path);

static inline const merged_row *merged_rows(const jf_mtz *mtz)
{
    return (const merged_row *)mtz->values;
}

/* Of a member of a JSON file, whose keys and places are parted by slashes: "bad_frames/0/frame".
 * NaN or empty if there is none. */
double json_number(const char *path, const char *keys);
jf_error json_text(const char *path, const char *keys);

#endif
