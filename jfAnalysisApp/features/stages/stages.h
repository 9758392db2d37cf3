/* What programs use of the stages, beyond their rows. */
#ifndef JF_FEATURES_STAGES_STAGES_H
#define JF_FEATURES_STAGES_STAGES_H

#include "analyser/rows.h"
#include "stages/defects.h"

extern const jf_list_format jf_spot_format, jf_intensity_format, jf_lattice_format,
    jf_amplitude_format;

extern const jf_choice jf_centrings[];

/* All verdicts, brought up to date, in an array that the caller frees. */
jf_defect *jf_analyser_list_defects(jf_analyser *analyser, size_t *count, jf_error *error);

#endif
