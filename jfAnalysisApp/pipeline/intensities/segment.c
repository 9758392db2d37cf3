#include "pipeline/intensities/segment.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_IN_A_BLOCK = 16, MOST_IN_A_SURVEY = 40, MOST_SURVEYS = 5, PASSAGES_A_STEP = 256 };
static const double block_degrees = 0.5, survey_degrees = 3, memory_degrees = 2.5;
/* A standard deviation in degrees. Only a false lattice needs more. */
static const double most_mosaicity = 2;

static int64_t frames_in(const jf_segment *segment, double degrees, double least, double most)
{
    return llround(fmin(fmax(degrees / fabs(segment->model.scan.step), least), most));
}

int64_t jf_block_length(const jf_segment *segment)
{
    return frames_in(segment, block_degrees, 1, MOST_IN_A_BLOCK);
}

int64_t jf_survey_length(const jf_segment *segment)
{
    return frames_in(segment, survey_degrees, 4, MOST_IN_A_SURVEY);
}

double jf_segment_d_min(const jf_segment_work *own)
{
    const double given = own->settings->predict.d_min;
    return given > 0 ? given : 1 / sqrt(own->limit);
}

static int32_t place_in(const jf_segment *segment, const jf_kept_frame *frame)
{
    return (int32_t)(frame->tracked.number - segment->first);
}

static bool open_block(jf_segment_work *own, const jf_segment *segment, const jf_kept_frame *first,
                       const jf_kept_frame *last, jf_error *error)
{
    jf_block_prediction *predicted = &own->predicted;
    jf_predict_settings settings = own->settings->predict;
    settings.d_min = jf_segment_d_min(own);
    predicted->block = (jf_block_of_frames){.first = place_in(segment, first),
                                            .end = place_in(segment, last) + 1,
                                            .shape = &own->plan.shape,
                                            .rocking = &own->rocking};
    if (!jf_predict_block(predicted, own->pool, segment, last, settings, error))
        return false;
    const size_t most = own->passages.open_count + predicted->own_count + 1;
    return jf_buffer_reserve(&own->wholes, most * sizeof(jf_whole_reflection), error) &&
           jf_buffer_reserve(&own->witnesses, most * sizeof(jf_witness), error) &&
           jf_open_passages(&own->passages, &predicted->block, predicted->rows.data,
                            predicted->own_count, error);
}

static bool measure_frame(jf_segment_work *own, const jf_kept_frame *frame,
                          const jf_kept_frame *newest, int32_t place, jf_error *error)
{
    jf_passages *passages = &own->passages;
    const bool is_alike = memcmp(&newest->window, &frame->window, sizeof frame->window) == 0;
    own->plan.image = frame->image, own->plan.window = frame->window;
    own->plan.later_mask = (is_alike ? newest : frame)->image.mask;
    const jf_tracked_frame *seen = &frame->tracked;
    const uint32_t others = own->predicted.count - own->predicted.own_count;
    if (!jf_list_sites(passages, place, others + seen->count, error) ||
        !jf_buffer_reserve(
            &own->links,
            jf_link_count(frame->window, passages->site_count + others) * sizeof(uint32_t), error))
        return false;
    jf_site *sites = passages->sites.data;
    jf_spot_tally tally;
    uint32_t count = jf_add_other_crystals(&own->predicted, place, sites, passages->site_count);
    count =
        jf_add_strays(&own->plan, sites, count, seen->spots, seen->count, own->links.data, &tally);
    const jf_partial *partials =
        own->measurer->calls->measure(own->measurer, &own->plan, sites, count, error);
    if (!partials || !jf_buffer_reserve(&own->backgrounds, (count + 1) * sizeof(float), error))
        return false;
    float *backgrounds = own->backgrounds.data;
    for (uint32_t i = 0; i < passages->site_count; i++)
        backgrounds[i] = jf_background_for_light(&partials[i]);
    const jf_light light = jf_light_of(&own->plan.shape, sites, backgrounds, passages->site_count);
    const jf_frame_verdict verdict = jf_mosaicity_of(&own->rocking) > most_mosaicity
                                         ? JF_FRAME_MISSES
                                         : jf_judge_frame(&own->usual, tally, light.overall);
    own->verdicts[verdict]++;
    if (verdict == JF_FRAME_HOLDS)
        jf_record_partials(passages, place, partials, &own->plan, &light);
    return true;
}

static bool measure_block(jf_segment_work *own, const jf_segment *segment, jf_frame_span frames,
                          jf_error *error)
{
    const jf_kept_frame *frame = frames.first, *last = frames.first;
    for (size_t i = 1; i < frames.count; i++)
        last = last->next;
    memset(own->verdicts, 0, sizeof own->verdicts);
    bool ok = open_block(own, segment, frame, last, error);
    for (size_t i = 0; ok && i < frames.count; i++, frame = frame->next)
        ok = measure_frame(own, frame, frames.newest, place_in(segment, frame), error);
    return ok;
}

/* A reflection of which nothing was measured gets no flags. */
static void join_some(void *context, size_t step, int worker)
{
    jf_segment_work *own = context;
    const jf_open_passage *closed = own->passages.closed.data;
    jf_whole_reflection *wholes = own->wholes.data;
    jf_witness *witnesses = own->witnesses.data;
    const size_t end = JF_MIN((step + 1) * PASSAGES_A_STEP, own->passages.closed_count);
    jf_slice slices[JF_MOST_PARTIALS];
    (void)worker;
    for (size_t i = step * PASSAGES_A_STEP; i < end; i++) {
        witnesses[i].of_rocking =
            (jf_rocking_witness){.basis = closed[i].basis, .width = closed[i].width};
        jf_join_passage(&closed[i].passage, slices, &own->plan, own->rocking.scatter, &wholes[i],
                        &witnesses[i]);
    }
}

static void join_until(jf_segment_work *own, int32_t end)
{
    jf_whole_reflection *wholes = own->wholes.data;
    const jf_witness *witnesses = own->witnesses.data;
    jf_close_passages(&own->passages, end);
    jf_pool_run(own->pool, own->passages.closed_count / PASSAGES_A_STEP + 1, join_some, own);
    own->whole_count = 0;
    for (size_t i = 0; i < own->passages.closed_count; i++) {
        if (!wholes[i].flags)
            continue;
        if (witnesses[i].tells_of_shape)
            jf_gather_shape(&own->of_shape, &own->plan.shape, &witnesses[i].of_shape);
        if (witnesses[i].of_rocking.slope != 0)
            jf_gather_rocking(&own->of_rocking, &own->rocking, &witnesses[i].of_rocking);
        jf_gather_signal(&own->signal, &wholes[i]);
        wholes[own->whole_count++] = wholes[i];
    }
}

static bool learn_rocking(jf_segment_work *own, bool may_grow)
{
    return !own->settings->keeps_mosaicity &&
           jf_learn_rocking(&own->rocking, &own->of_rocking, may_grow);
}

bool jf_integrate_block(jf_segment_work *own, const jf_segment *segment, jf_frame_span frames,
                        jf_error *error)
{
    const bool is_measured = measure_block(own, segment, frames, error);
    join_until(own, own->passages.end);
    if (!is_measured)
        return false;
    jf_learn_shape(&own->plan.shape, &own->of_shape, false);
    learn_rocking(own, false);
    /* A limit that fell with the decay would leave the later angles incomplete. */
    own->limit = fmax(own->limit, jf_limit_of(&own->signal));
    const double kept =
        exp(-fabs(segment->model.scan.step) * (double)frames.count / memory_degrees);
    jf_fade_shape(&own->of_shape, kept);
    jf_fade_rocking(&own->of_rocking, kept);
    jf_fade_signal(&own->signal);
    return true;
}

void jf_end_segment(jf_segment_work *own)
{
    join_until(own, INT32_MAX);
    jf_forget_passages(&own->passages);
}

/* Takes the first block off the frames. */
static jf_frame_span next_block(const jf_segment *segment, jf_frame_span *frames)
{
    jf_frame_span block = {frames->first, 0, frames->newest};
    const int64_t end = block.first->tracked.number + jf_block_length(segment);
    while (frames->count > 0 && frames->first->tracked.number < end)
        frames->first = frames->first->next, frames->count--, block.count++;
    return block;
}

/* Gathers all evidence afresh. */
static bool survey_once(jf_segment_work *own, const jf_segment *segment, jf_frame_span frames,
                        jf_error *error)
{
    own->usual = (jf_usual_frame){.background = own->usual.background};
    own->of_shape = (jf_shape_evidence){0};
    own->of_rocking = (jf_rocking_evidence){0};
    own->signal = (jf_signal_by_shell){.most = own->signal.most};
    while (frames.count > 0 && !atomic_load(own->is_dropped)) {
        if (!measure_block(own, segment, next_block(segment, &frames), error))
            return false;
        join_until(own, own->passages.end);
    }
    jf_end_segment(own);
    return true;
}

static void begin_segment(jf_segment_work *own, const jf_segment *segment, jf_window window)
{
    const jf_integrator_plan *settings = own->settings;
    const jf_geometry *geometry = &segment->model.geometry;
    jf_forget_passages(&own->passages);
    own->usual.background = 0;
    own->plan = (jf_integrate_plan){.radii = jf_complete_radii(settings->integrate),
                                    .shape = jf_first_shape(geometry, window),
                                    .gain = settings->gain};
    own->rocking = jf_first_rocking(settings->keeps_mosaicity ? settings->predict.mosaicity
                                                              : segment->mosaicity);
    own->limit = own->signal.most = jf_most_inverse_d_squared(geometry, window);
}

/* A couple of frames bring the spots' shape near, at little cost. */
bool jf_survey_segment(jf_segment_work *own, const jf_segment *segment, jf_frame_span frames,
                       jf_error *error)
{
    const jf_frame_span couple = {frames.first, JF_MIN(frames.count, 2), frames.newest};
    begin_segment(own, segment, frames.first->window);
    bool changes = true;
    for (int survey = 1; changes && survey <= MOST_SURVEYS; survey++) {
        if (!survey_once(own, segment, couple, error))
            return false;
        changes = jf_learn_shape(&own->plan.shape, &own->of_shape, false);
    }
    changes = true;
    for (int survey = 1; changes && survey <= MOST_SURVEYS; survey++) {
        if (!survey_once(own, segment, frames, error))
            return false;
        changes = jf_learn_shape(&own->plan.shape, &own->of_shape, survey < MOST_SURVEYS);
        changes |= learn_rocking(own, survey < MOST_SURVEYS);
        own->limit = jf_limit_of(&own->signal);
    }
    own->whole_count = 0;
    return true;
}

void jf_segment_work_free(jf_segment_work *own)
{
    jf_passages_free(&own->passages);
    jf_block_prediction_free(&own->predicted);
    free(own->links.data);
    free(own->backgrounds.data);
    free(own->witnesses.data);
    free(own->wholes.data);
}
