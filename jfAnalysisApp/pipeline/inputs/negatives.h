/* Tells from the frames whether their negative values are counts, as an integrating detector's are
 * once its pedestal is taken off, or a counting detector's markers. */
#ifndef JF_PIPELINE_INPUTS_NEGATIVES_H
#define JF_PIPELINE_INPUTS_NEGATIVES_H

#include "pipeline/inputs/looks.h"
#include "stages/pixels.h"

enum { JF_NOTED_MINUS_ONES = 256 };

/* Start from zeros. */
typedef struct jf_negatives {
    jf_looks looks;
    bool are_counts;
    size_t minus_ones[JF_NOTED_MINUS_ONES]; /* some that the last look found among low counts */
    size_t noted;
} jf_negatives;

/* Whether the settings leave it to the frames. */
bool jf_negatives_are_open(const jf_input_settings *input, jf_pixel_type type);
/* Of plain pixels. */
bool jf_shows_read_noise(const jf_frame *frame);
/* Takes note of each frame, and says whether to look at its plain pixels. */
bool jf_negatives_are_due(jf_negatives *negatives, const jf_frame *frame);
void jf_negatives_look(jf_negatives *negatives, const jf_frame *frame);

#endif
