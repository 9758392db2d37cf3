/* The dense frames of every strip detector, as the plain readings that the back ends cluster. */
#ifndef JF_PIPELINE_INPUTS_DENSE_STRIPS_H
#define JF_PIPELINE_INPUTS_DENSE_STRIPS_H

#include "stages/strips/backend.h"
#include "stages/strips/psi_words.h"

/* What a frame's detector changes about its clustering. */
typedef struct jf_dense_outcome {
    jf_strip_settings applied; /* start as the user's */
    jf_error warning;          /* or empty */
} jf_dense_outcome;

/* Refuses a frame that the calibration, unless that is empty, does not fit. */
bool jf_dense_fits(const jf_frame *frame, const jf_strip_settings *settings,
                   const jf_strip_calibration *calibration, jf_strip_arrangement *arrangement,
                   jf_error *error);
/* Completes an arrangement that fits with what only the words can tell. */
void jf_dense_recognise(jf_psi_words *words);
/* Points the event at plain readings: at its own, or at those made from PSI's words in `room`,
 * whose memory is jf_pinned_malloc's. */
bool jf_dense_read(jf_psi_words words, jf_buffer *room, jf_strip_event *event,
                   jf_dense_outcome *outcome, jf_error *error);

#endif
