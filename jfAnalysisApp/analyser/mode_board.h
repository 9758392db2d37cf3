/* The board's part for the input modes: the charge spectrum, and the faults that last. */
#ifndef JF_ANALYSER_MODE_BOARD_H
#define JF_ANALYSER_MODE_BOARD_H

#include "analyser/table.h"
#include "pipeline/inputs/modes.h"

/* Start from zeros. A problem stands until its cause is gone or the status is cleared. */
typedef struct jf_mode_board {
    double spectrum[JF_MAX_SPECTRUM_BINS];
    size_t bins;
    jf_error pedestal_problem, hit_problem;
} jf_mode_board;

/* Brings the board and the modes' state rows up to date. */
void jf_mode_board_refresh(jf_mode_board *board, const jf_modes *modes, jf_event_stream *hits,
                           jf_state *state);

#endif
