/* Drives a strip finder on each back end in turn, with frames made from plain modules. */
#ifndef JF_TESTS_STRIP_RIG_H
#define JF_TESTS_STRIP_RIG_H

#include "pipeline/inputs/strip_finder.h"
#include "reference/strips.h"
#include "support/rig.h"

enum { MOST_MODULES = 128, MOST_CHANNELS = MOST_MODULES * PLAIN_MOST_STRIPS / 256 + 1 };

typedef struct strip_rig {
    const char *backend; /* its name */
    jf_strip_finder *finder;
    jf_strip_settings settings; /* start as the defaults */
    plain_module modules[MOST_MODULES];
    uint32_t module_count;
    jf_frame frame; /* its data are allocated to the byte, so that a sanitizer sees any overrun */
    jf_strip_channel channels[MOST_CHANNELS];
    jf_strip_table table;
    jf_strip_result result;
    jf_error message;
} strip_rig;

typedef void strip_test(strip_rig *bench);

/* Runs each test on a new rig. A machine with no GPU gives one skip. */
void strips_on_each_backend(strip_test *const *tests, size_t count);
#define strips_check(bench, passed, what) testOk(passed, "%s: %s", (bench)->backend, what)

/* Modules numbered from 0, with no readings, noise 1, gain 1 and no bad strip. */
void strips_blank(strip_rig *bench, uint32_t modules, uint32_t strips);
bool strips_offer_calibration(strip_rig *bench);
/* Whatever frame came before. */
void strips_calibrate(strip_rig *bench);

/* Gives the rig's frame new data, all zeros. */
void *strips_new_frame(strip_rig *bench, jf_pixel_type type, uint32_t width, uint32_t height);
/* An unlisted strip is negative or NaN where the type allows, and otherwise becomes a 0 in the
 * module too. Readings that the type cannot hold are lowered there as well. */
void strips_make_dense(strip_rig *bench, jf_pixel_type type);
/* Fills the frame and the table, with channels in random order and groups split at random. */
void strips_make_packed(strip_rig *bench, uint32_t header_bytes, jf_random *random);
/* Moves the table into the frame. */
void strips_embed_table(strip_rig *bench);

jf_frame_status strips_run_dense(strip_rig *bench);
jf_frame_status strips_run_packed(strip_rig *bench, const jf_strip_table *table);
/* Whether the result is, to the bit, the plain reference's for the rig's modules. */
bool strips_match_reference(const strip_rig *bench);

#endif
