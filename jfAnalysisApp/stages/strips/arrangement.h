/* Where a dense array has its modules, strips and counters. A plain one has a module to a row.
 * PSI's MYTHEN3 and GOTTHARD2 put all modules in one row, and MYTHEN3's counters are the fast
 * dimension. */
#ifndef JF_STAGES_STRIPS_ARRANGEMENT_H
#define JF_STAGES_STRIPS_ARRANGEMENT_H

#include "stages/strips/strips.h"

enum { JF_PSI_MODULE_STRIPS = 1280, JF_GOTTHARD2_25UM_STRIPS = 2 * JF_PSI_MODULE_STRIPS };

typedef struct jf_strip_arrangement {
    jf_strip_detector detector; /* JF_STRIPS_AUTO if only the readings can tell */
    uint32_t strips, modules;   /* `strips` is the length of a module */
    uint32_t counters;          /* elements for each strip */
    bool is_psi_row;            /* the array is one row of whole modules */
    bool may_have_counters;     /* nothing says that what is taken for modules is not counters */
} jf_strip_arrangement;

JF_BEGIN_C

bool jf_strip_check_shape(const jf_frame *frame, bool packed, jf_error *error);
/* Reads only the frame's shape. It leaves to the caller whether the calibration fits. */
bool jf_strip_arrange(const jf_frame *frame, const jf_strip_settings *settings,
                      const jf_strip_calibration *calibration, jf_strip_arrangement *arrangement,
                      jf_error *error);

JF_END_C

#endif
