/* Saves a lattice that has been found, with an experiment for each even sweep of its frames. */
#ifndef JF_ANALYSER_WEDGES_H
#define JF_ANALYSER_WEDGES_H

#include "pipeline/result.h"

/* Start from zeros, and free `all.data`. */
typedef struct jf_wedges {
    jf_buffer all; /* jf_expt_wedge */
    size_t count;
    int32_t collection;
    jf_vec3 origin; /* the detector's */
    bool is_short;  /* of memory */
} jf_wedges;

/* Give it each frame that is indexed. It keeps those of the latest collection and detector position
 * where the header cannot list them: if an attribute gave their angles, or the detector moves. */
void jf_wedges_note(jf_wedges *noted, const jf_result *result);
jf_wedges jf_wedges_copy(const jf_wedges *noted);

/* Takes the queue's lock. */
bool jf_save_found_model(jf_analyser *analyser, const char *path, const jf_model *found,
                         const jf_wedges *noted, const char *frames_path, jf_error *error);

#endif
