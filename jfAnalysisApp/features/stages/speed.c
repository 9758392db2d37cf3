/* Rates and latencies of the frames analysed. */
#include <string.h>

#include "analyser/feature.h"

/* Bins are 1% wide, from a microsecond to several minutes. */
enum { LATENCY_BINS = 2000 };
static const double shortest_latency = 1e-6, bins_per_e = 100;
static const double window_seconds = 0.5, rest_seconds = 2;

typedef struct own_state {
    int32_t transfer;
    double frame_rate, data_rate, latency, latency_tail;
    double stage_milliseconds[JF_STAGES];
} own_state;

/* The rate that is being measured. */
typedef struct rate_window {
    double start, frames, bytes;
} rate_window;

typedef struct speed {
    jf_services services;
    uint64_t latencies[LATENCY_BINS], latency_count;
    rate_window window;
    double last_frame;
} speed;

static void measure_rate(speed *own, const jf_frame *frame, double now)
{
    rate_window *window = &own->window;
    own_state *state = own->services.state;
    if (window->start == 0) {
        window->start = now;
        return;
    }
    window->frames++;
    if (!frame->no_pixels)
        window->bytes += (double)frame->width * frame->height * (double)jf_pixel_size(frame->type);
    const double seconds = now - window->start;
    if (seconds >= window_seconds) {
        state->frame_rate = window->frames / seconds;
        state->data_rate = window->bytes / seconds / 1e9;
        *window = (rate_window){.start = now};
    }
}

static void consume(void *self, void *per_frame, const jf_result *result)
{
    speed *own = self;
    own_state *state = own->services.state;
    (void)per_frame;
    own->last_frame = result->ready;
    if (!jf_is_analysed(result))
        return;
    const double bin =
        bins_per_e * log(fmax((result->ready - result->arrived) / shortest_latency, 1));
    own->latencies[(size_t)fmin(bin, LATENCY_BINS - 1)]++;
    own->latency_count++;
    state->transfer = (int32_t)result->transfer;
    for (int stage = 0; result->timed && stage < JF_STAGES; stage++)
        state->stage_milliseconds[stage] = 1e3 * result->stage_seconds[stage];
    measure_rate(own, &result->frame, result->ready);
}

static void forget_rates(speed *own)
{
    own_state *state = own->services.state;
    own->window = (rate_window){0};
    state->frame_rate = state->data_rate = 0;
}

/* The rates fall to 0 when no frame has come for a while. */
static double tick(void *self, double now)
{
    speed *own = self;
    if (own->window.start == 0)
        return INFINITY;
    if (now < own->last_frame + rest_seconds)
        return own->last_frame + rest_seconds;
    forget_rates(own);
    jf_ask_for_display(&own->services);
    return INFINITY;
}

static double percentile_milliseconds(const speed *own, double share)
{
    const uint64_t position = (uint64_t)(share * (double)own->latency_count);
    uint64_t below = 0;
    for (size_t bin = 0; bin < LATENCY_BINS; bin++)
        if ((below += own->latencies[bin]) > position)
            return 1e3 * shortest_latency * exp(((double)bin + 0.5) / bins_per_e);
    return 0;
}

static void report(void *self, jf_report *report)
{
    own_state *state = jf_own_state(self);
    (void)report;
    state->latency = percentile_milliseconds(self, 0.5);
    state->latency_tail = percentile_milliseconds(self, 0.99);
}

static void reset_counters(void *self)
{
    speed *own = self;
    memset(own->latencies, 0, sizeof own->latencies);
    own->latency_count = 0;
    forget_rates(own);
}

static const jf_choice transfers[] = {
    {.label = "None"}, {.label = "Pinned"}, {.label = "Staged"}, {0}};

#define STAGE_ROW(name, stage, description)                                                        \
    JF_OWN_STATE_ROW(name, JF_REAL, stage_milliseconds[stage], description, .unit = "ms",          \
                     .precision = 3)

static const jf_param rows[] = {
    JF_OWN_STATE_ROW(Transfer, JF_CHOICE, transfer, "How the last frame reached the GPU",
                     .choices = transfers),
    JF_OWN_STATE_ROW(FrameRate, JF_REAL, frame_rate, "Frames analysed a second", .unit = "Hz",
                     .precision = 1),
    JF_OWN_STATE_ROW(DataRate, JF_REAL, data_rate, "Pixels analysed, as uncompressed bytes",
                     .unit = "GB/s", .precision = 2),
    JF_OWN_STATE_ROW(Latency, JF_REAL, latency,
                     "Median time from array in to result out, since ResetCounters", .unit = "ms",
                     .precision = 3),
    JF_OWN_STATE_ROW(LatencyTail, JF_REAL, latency_tail, "The 99th percentile of that time",
                     .unit = "ms", .precision = 3),
    STAGE_ROW(UploadTime, JF_STAGE_UPLOAD, "Time to copy a frame to the GPU"),
    STAGE_ROW(DecodeTime, JF_STAGE_DECODE, "Time to decompress and convert a frame"),
    STAGE_ROW(HotTime, JF_STAGE_DEFECTS, "Time to learn defects from a frame"),
    STAGE_ROW(ThresholdTime, JF_STAGE_THRESHOLD, "Time to mark a frame's strong pixels"),
    STAGE_ROW(GroupTime, JF_STAGE_GROUP, "Time to group them into spots, or to cluster strips"),
    STAGE_ROW(PredictTime, JF_STAGE_PREDICT, "Time to predict a frame's reflections"),
    STAGE_ROW(IntegrateTime, JF_STAGE_INTEGRATE, "Time to integrate them"),
    STAGE_ROW(ProfileTime, JF_STAGE_PROFILE, "Time for profile, ice and background"),
    STAGE_ROW(IndexTime, JF_STAGE_INDEX, "Time to index a frame, GPU and host"),
};

const jf_feature jf_speed_feature = {JF_ROWS("Speed", rows),
                                     .state_size = sizeof(own_state),
                                     .self_size = sizeof(speed),
                                     .consume = consume,
                                     .tick = tick,
                                     .report = report,
                                     .reset_counters = reset_counters};
