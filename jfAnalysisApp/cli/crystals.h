/* What indexing found over a whole command: its lines of the summary, and indexed.expt. */
#ifndef JF_CLI_CRYSTALS_H
#define JF_CLI_CRYSTALS_H

#include "pipeline/result.h"

/* Start from zeros. */
typedef struct jf_crystals {
    uint32_t indexed; /* frames */
    /* A rotation's latest lattice, or the still's that indexes the most spots. */
    int32_t frame;
    jf_crystal best;
    jf_model model;
} jf_crystals;

/* The result must have a lattice. `model` is that lattice with its refined geometry. */
void jf_crystals_note(jf_crystals *found, const jf_result *result, const jf_model *model);
void jf_crystals_print_cell(const jf_crystals *found);
/* Writes the model if there is one. */
bool jf_crystals_save(const jf_crystals *found, const char *folder, const char *frames_path,
                      jf_error *error);

#endif
