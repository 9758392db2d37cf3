#include "features/stages/speed.h"

static const double window_seconds = 0.5, shortest_latency = 1e-6, bins_per_e = 100;

void jf_meters_count(jf_meters *meters, const jf_result *result, double arrived, double out,
                     jf_state *state)
{
    const jf_frame *frame = &result->frame;
    const double bin = bins_per_e * log(fmax((out - arrived) / shortest_latency, 1));
    meters->latencies[(size_t)fmin(bin, JF_LATENCY_BINS - 1)]++;
    meters->latency_count++;
    state->transfer = (int32_t)result->transfer;
    for (int stage = 0; result->timed && stage < JF_STAGES; stage++)
        state->stage_milliseconds[stage] = 1e3 * result->stage_seconds[stage];
    if (meters->window_start == 0) {
        meters->window_start = out;
        return;
    }
    meters->frames++;
    if (!frame->no_pixels)
        meters->bytes += (double)frame->width * frame->height * (double)jf_pixel_size(frame->type);
    const double seconds = out - meters->window_start;
    if (seconds >= window_seconds) {
        state->frame_rate = meters->frames / seconds;
        state->data_rate = meters->bytes / seconds / 1e9;
        meters->window_start = out;
        meters->frames = meters->bytes = 0;
    }
}

void jf_meters_rest(jf_meters *meters, jf_state *state)
{
    meters->window_start = meters->frames = meters->bytes = 0;
    state->frame_rate = state->data_rate = 0;
}

static double percentile_milliseconds(const jf_meters *meters, double share)
{
    const uint64_t position = (uint64_t)(share * (double)meters->latency_count);
    uint64_t below = 0;
    for (size_t bin = 0; bin < JF_LATENCY_BINS; bin++)
        if ((below += meters->latencies[bin]) > position)
            return 1e3 * shortest_latency * exp(((double)bin + 0.5) / bins_per_e);
    return 0;
}

void jf_meters_read_latency(const jf_meters *meters, jf_state *state)
{
    state->latency = percentile_milliseconds(meters, 0.5);
    state->latency_tail = percentile_milliseconds(meters, 0.99);
}
