#include "merge/sweeps/blank_frames.h"

#include <stdlib.h>

#include "merge/sweeps/terms.h"

static const float strong_ratio = 4; /* I/σ */
/* At its sweep's rate a blank frame would have at least so many strong rows, and has under this
 * share of them. */
static const double least_expected = 15, most_share = 0.02;

typedef struct tally {
    uint32_t rows, strong;
} tally;

static bool is_strong(jf_estimate own)
{
    return own.sigma > 0 && own.value > strong_ratio * own.sigma;
}

/* Returns whether any is blank. */
static bool judge_sweep(const tally *frames, uint32_t count, float *factors)
{
    double rows = 0, strong = 0;
    bool has_blank = false;
    for (uint32_t i = 0; i < count; i++)
        rows += frames[i].rows, strong += frames[i].strong;
    for (uint32_t i = 0; i < count; i++) {
        const double expected = frames[i].rows * strong / fmax(rows, 1);
        const bool is_blank =
            expected >= least_expected && frames[i].strong < most_share * expected;
        factors[i] = is_blank ? 0 : 1, has_blank |= is_blank;
    }
    return has_blank;
}

static bool keep_rest(jf_blank_frames *own, const jf_span *spans, jf_error *error)
{
    const jf_sweeps all = own->rest;
    if (!(own->copy = jf_allocate(all.row_count, sizeof *own->copy, error)))
        return false;
    own->rest.rows = own->copy, own->rest.row_count = 0;
    for (const jf_observation *row = all.rows; row < all.rows + all.row_count; row++)
        if (own->factors[jf_frame_of(spans[row->sweep], row->z)] > 0)
            own->copy[own->rest.row_count++] = *row;
    return true;
}

bool jf_find_blank_frames(const jf_sweeps *sweeps, jf_blank_frames *blank, jf_error *error)
{
    jf_span spans[JF_MOST_SWEEPS];
    uint32_t count = 0;
    for (size_t i = 0; i < sweeps->count; count += spans[i++].count)
        spans[i] = (jf_span){count, JF_MAX(sweeps->crystals[i].model.scan.frames, 1)};
    *blank = (jf_blank_frames){jf_allocate(count, sizeof *blank->factors, error), .rest = *sweeps};
    tally *frames = blank->factors ? jf_allocate(count, sizeof *frames, error) : NULL;
    if (!frames)
        return false;
    for (const jf_observation *row = sweeps->rows; row < sweeps->rows + sweeps->row_count; row++) {
        tally *frame = &frames[jf_frame_of(spans[row->sweep], row->z)];
        frame->rows++, frame->strong += is_strong(jf_best_estimate(row));
    }
    bool has_blank = false;
    for (const jf_span *span = spans; span < spans + sweeps->count; span++)
        has_blank |= judge_sweep(frames + span->first, span->count, blank->factors + span->first);
    free(frames);
    return !has_blank || keep_rest(blank, spans, error);
}

void jf_blank_frames_free(jf_blank_frames *blank)
{
    free(blank->factors);
    free(blank->copy);
}
