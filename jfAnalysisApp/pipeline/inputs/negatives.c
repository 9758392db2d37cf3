#include "pipeline/inputs/negatives.h"

#include <string.h>

enum { LEAST_MOVED = 8 };

/* A gap is a run of one value, so only pixels that differ from both neighbours are counted. */
typedef struct negative_tally {
    double pixels;
    double minus_ones;
    size_t quiet_minus_ones; /* with no bright neighbour, as overflows have */
    double just_below_markers, below_markers;
    size_t places[JF_NOTED_MINUS_ONES]; /* of the first quiet ones */
} negative_tally;

bool jf_negatives_are_open(const jf_input_settings *input, jf_pixel_type type)
{
    return input->markers == JF_MARKERS_AUTO && input->trusted_min == 0 &&
           !input->has_trusted_min && !jf_is_unsigned(type);
}

static double whole_at(const jf_frame *frame, size_t index)
{
    return round(jf_pixel_as_real(frame->type, frame->data, index));
}

static void count_negative(negative_tally *tally, const jf_frame *frame, size_t index)
{
    const double own = whole_at(frame, index), left = whole_at(frame, index - 1),
                 right = whole_at(frame, index + 1);
    if (own == left || own == right || own < -JF_MAX_COUNTS)
        return;
    tally->minus_ones += own == -1;
    const bool is_quiet = own == -1 && fabs(left) <= 2 && fabs(right) <= 2;
    if (is_quiet && tally->quiet_minus_ones < JF_NOTED_MINUS_ONES)
        tally->places[tally->quiet_minus_ones] = index;
    tally->quiet_minus_ones += is_quiet;
    tally->just_below_markers += own < -2 && own >= -20;
    tally->below_markers += own < -2;
}

static negative_tally tally_of(const jf_frame *frame)
{
    const size_t width = frame->width, step = jf_look_step(frame);
    negative_tally tally = {0};
    for (size_t y = 0; y < frame->height; y += step) {
        tally.pixels += (double)width;
        for (size_t i = y * width + 1; i + 1 < (y + 1) * width; i++)
            if (jf_pixel_as_real(frame->type, frame->data, i) < 0)
                count_negative(&tally, frame, i);
    }
    return tally;
}

/* Noise is common at -1, or runs on past the two markers. In 8 bits, wrapped counts do so too. */
static bool is_noise(const negative_tally *tally, jf_pixel_type type)
{
    return (double)tally->quiet_minus_ones >= fmax(0.003 * tally->pixels, 30) ||
           tally->below_markers >= fmax(0.02 * tally->pixels, 30) ||
           (type != JF_INT8 && tally->just_below_markers >= 3 &&
            tally->minus_ones >= fmax(tally->just_below_markers / 40, 3));
}

bool jf_shows_read_noise(const jf_frame *frame)
{
    const negative_tally tally = tally_of(frame);
    return is_noise(&tally, frame->type);
}

/* Under a high background only a shadow has negative counts, and they are no more than a detector's
 * flagged pixels. But those stay where they are. */
static bool minus_ones_have_moved(const jf_negatives *negatives, const jf_frame *frame)
{
    size_t moved = 0;
    for (size_t i = 0; i < negatives->noted; i++) {
        const double now = whole_at(frame, negatives->minus_ones[i]);
        moved += now >= 0 && now <= 2;
    }
    return moved >= LEAST_MOVED && 4 * moved >= negatives->noted;
}

void jf_negatives_look(jf_negatives *negatives, const jf_frame *frame)
{
    const negative_tally tally = tally_of(frame);
    negatives->are_counts =
        is_noise(&tally, frame->type) || minus_ones_have_moved(negatives, frame);
    negatives->noted = JF_MIN(tally.quiet_minus_ones, JF_NOTED_MINUS_ONES);
    memcpy(negatives->minus_ones, tally.places, sizeof tally.places);
}

bool jf_negatives_are_due(jf_negatives *negatives, const jf_frame *frame)
{
    if (jf_looks_end_at(&negatives->looks, frame, false))
        *negatives = (jf_negatives){.looks = jf_looks_from(frame)};
    return !negatives->are_counts && jf_look_is_due(&negatives->looks);
}
