#include "pipeline/intensities/segment.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_IN_A_SURVEY = 40, MOST_SURVEYS = 5 };
static const double block_degrees = 1, survey_degrees = 3, memory_degrees = 2.5;

static int64_t frames_in(const jf_segment *segment, double degrees, double least, double most)
{
    return llround(fmin(fmax(degrees / fabs(segment->model.scan.step), least), most));
}

int64_t jf_block_length(const jf_segment *segment)
{
    return frames_in(segment, block_degrees, 1, JF_MOST_IN_A_BLOCK);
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

static void note_for_prediction(jf_segment_work *own)
{
    own->earlier_rocking = own->rocking, own->earlier_d_min = jf_segment_d_min(own);
}

bool jf_foresee_block(jf_segment_work *own, const jf_segment *segment, jf_frame_span frames,
                      jf_error *error)
{
    const jf_kept_frame *last = frames.first;
    for (size_t i = 1; i < frames.count; i++)
        last = last->next;
    jf_predict_settings settings = own->settings->predict;
    settings.d_min = own->earlier_d_min;
    own->foreseen.block = (jf_block_of_frames){.first = place_in(segment, frames.first),
                                               .end = place_in(segment, last) + 1,
                                               .rocking = &own->earlier_rocking};
    own->foreseen.follows =
        own->foreseen.block.first > 0 && own->foreseen.block.first == own->predicted.block.end;
    return jf_predict_block(&own->foreseen, own->predictors, segment, last, settings, error);
}

void jf_take_up_block(jf_segment_work *own)
{
    const jf_block_prediction spare = own->predicted;
    own->predicted = own->foreseen, own->foreseen = spare;
    own->predicted.block.shape = &own->plan.shape, own->predicted.block.rocking = &own->rocking;
    note_for_prediction(own);
}

static bool take_joined(jf_segment_work *own, jf_error *error)
{
    const uint32_t count = own->blocks.joined.count;
    if (!jf_buffer_reserve(&own->wholes, (own->whole_count + count) * sizeof(jf_whole_reflection),
                           error))
        return false;
    const jf_joined_passage *joined = own->blocks.joined.rows.host;
    jf_whole_reflection *wholes = own->wholes.data;
    for (uint32_t i = 0; i < count; i++) {
        const jf_witness *witness = &joined[i].witness;
        if (!joined[i].whole.flags)
            continue;
        if (witness->tells_of_shape)
            jf_gather_shape(&own->of_shape, &own->plan.shape, &witness->of_shape);
        if (witness->of_rocking.slope != 0)
            jf_gather_rocking(&own->of_rocking, &own->rocking, &witness->of_rocking);
        jf_gather_signal(&own->signal, &joined[i].whole);
        wholes[own->whole_count++] = joined[i].whole;
    }
    return true;
}

static bool end_last_block(jf_segment_work *own, jf_error *error)
{
    return jf_await_blocks(&own->blocks, error) &&
           jf_end_block(&own->blocks, &own->plan, &own->rocking, error) && take_joined(own, error);
}

/* All but to begin it. */
static bool turn_to_block(jf_segment_work *own, jf_frame_span frames, jf_error *error)
{
    own->plan.window = frames.first->window;
    return (jf_lay_out_block(&own->blocks, &own->plan, &own->predicted, frames, error) &&
            end_last_block(own, error)) ||
           (jf_drop_blocks(&own->blocks), false);
}

static bool learn_rocking(jf_segment_work *own, bool may_grow)
{
    return !own->settings->keeps_mosaicity &&
           jf_learn_rocking(&own->rocking, &own->of_rocking, may_grow);
}

bool jf_integrate_block(jf_segment_work *own, jf_frame_span frames, jf_error *error)
{
    if (!turn_to_block(own, frames, error))
        return false;
    jf_learn_shape(&own->plan.shape, &own->of_shape, false);
    learn_rocking(own, false);
    /* A limit that fell with the decay would leave the later angles incomplete. */
    own->limit = fmax(own->limit, jf_limit_of(&own->signal));
    const double kept =
        exp(-fabs(own->predicted.block.step) * (double)frames.count / memory_degrees);
    jf_fade_shape(&own->of_shape, kept);
    jf_fade_rocking(&own->of_rocking, kept);
    jf_fade_signal(&own->signal);
    jf_begin_block(&own->blocks, &own->plan.shape);
    return true;
}

/* The ending takes three turns to pass through, as any block does. */
bool jf_end_segment(jf_segment_work *own, jf_error *error)
{
    own->blocks.passages.has_begun = false;
    for (int turn = 0; turn < 3; turn++) {
        if (!jf_lay_out_ending(&own->blocks, error) || !end_last_block(own, error))
            return jf_drop_blocks(&own->blocks), false;
        jf_begin_block(&own->blocks, &own->plan.shape);
    }
    return true;
}

void jf_clear_results(jf_segment_work *own)
{
    memset(own->blocks.verdicts, 0, sizeof own->blocks.verdicts);
    own->whole_count = own->blocks.lost = 0;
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

static bool survey_block(jf_segment_work *own, const jf_segment *segment, jf_frame_span frames,
                         jf_error *error)
{
    if (!jf_foresee_block(own, segment, frames, error))
        return false;
    jf_take_up_block(own);
    if (!turn_to_block(own, frames, error))
        return false;
    jf_begin_block(&own->blocks, &own->plan.shape);
    return true;
}

/* Gathers all evidence afresh. */
static bool survey_once(jf_segment_work *own, const jf_segment *segment, jf_frame_span frames,
                        jf_error *error)
{
    own->blocks.usual = (jf_usual_frame){.background = own->blocks.usual.background};
    own->of_shape = (jf_shape_evidence){0};
    own->of_rocking = (jf_rocking_evidence){0};
    own->signal = (jf_signal_by_shell){.most = own->signal.most};
    note_for_prediction(own);
    bool ok = true;
    while (ok && frames.count > 0 && !atomic_load(own->is_dropped))
        ok = survey_block(own, segment, next_block(segment, &frames), error);
    ok = jf_end_segment(own, error) && ok;
    jf_clear_results(own);
    return ok;
}

static void begin_segment(jf_segment_work *own, const jf_segment *segment, jf_frame_span frames)
{
    const jf_window window = frames.first->window;
    const jf_integrator_plan *settings = own->settings;
    const jf_geometry *geometry = &segment->model.geometry;
    own->blocks.usual.background = 0;
    own->plan = (jf_integrate_plan){.radii = jf_complete_radii(settings->integrate),
                                    .shape = jf_first_shape(geometry, window),
                                    .gain = frames.newest->gain};
    own->rocking = jf_first_rocking(settings->keeps_mosaicity ? settings->predict.mosaicity
                                                              : segment->mosaicity);
    own->limit = own->signal.most = jf_most_inverse_d_squared(geometry, window);
}

/* A couple of frames bring the spots' shape near, at little cost. */
bool jf_survey_segment(jf_segment_work *own, const jf_segment *segment, jf_frame_span frames,
                       jf_error *error)
{
    const jf_frame_span couple = {frames.first, JF_MIN(frames.count, 2), frames.newest};
    begin_segment(own, segment, frames);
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
    note_for_prediction(own);
    return true;
}

void jf_segment_work_free(jf_segment_work *own)
{
    jf_blocks_free(&own->blocks);
    jf_block_prediction_free(&own->predicted);
    jf_block_prediction_free(&own->foreseen);
    free(own->wholes.data);
}
