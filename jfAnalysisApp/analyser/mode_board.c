#include "analyser/mode_board.h"

static void note_pedestals(jf_mode_board *board, jf_jungfrau *jungfrau, jf_state *state)
{
    const bool had_failed = state->jungfrau.pedestal_status == JF_PEDESTALS_FAILED;
    jf_jungfrau_read_state(jungfrau, &state->jungfrau);
    if (state->jungfrau.pedestal_status != JF_PEDESTALS_FAILED) {
        board->pedestal_problem.text[0] = '\0';
    } else if (!had_failed) {
        jf_error_set(&board->pedestal_problem, "%s", state->jungfrau.pedestal_message);
        snprintf(state->last_error, JF_TEXT_SIZE, "%s", board->pedestal_problem.text);
    }
}

static void note_hits(jf_mode_board *board, jf_event_stream *stream, jf_event_state *state)
{
    const jf_event_state before = *state;
    jf_event_stream_read(stream, state);
    if (strcmp(state->message, before.message) != 0 || state->counts.late > before.counts.late ||
        state->counts.lost > before.counts.lost)
        jf_error_set(&board->hit_problem, "%s", state->message);
}

void jf_mode_board_refresh(jf_mode_board *board, const jf_modes *modes, jf_event_stream *hits,
                           jf_state *state)
{
    board->bins = jf_strip_finder_spectrum(modes->strips, board->spectrum);
    note_pedestals(board, modes->jungfrau, state);
    note_hits(board, hits, &state->hits);
}
