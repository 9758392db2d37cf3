#include "pipeline/intensities/segment.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_IN_A_SURVEY = 40, MOST_SURVEYS = 5 };
static const double block_degrees = 0.5, survey_degrees = 3, memory_degrees = 2.5;
/* A standard deviation in degrees. Only a false lattice needs more. */
static const double most_mosaicity = 2;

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
    return jf_predict_block(predicted, own->pool, segment, last, settings, error) &&
           jf_open_passages(&own->passages, own->measurer, own->pool, &predicted->block,
                            predicted->rows.data, predicted->own_count, error);
}

static void lay_out_frame(void *context, size_t number, int worker)
{
    jf_segment_work *own = context;
    jf_block_frame *frame = &own->frames[number];
    jf_shoeboxes *boxes = &frame->boxes;
    const jf_tracked_frame *seen = &frame->kept->tracked;
    (void)worker;
    frame->own_sites = jf_list_sites(&own->passages, frame->place, boxes->sites, boxes->places);
    const uint32_t count =
        jf_add_other_crystals(&own->predicted, frame->place, boxes->sites, frame->own_sites);
    jf_link_shoeboxes(boxes, jf_add_strays(&frame->plan, boxes->sites, count, seen->spots,
                                           seen->count, boxes->links, &frame->tally));
}

static bool lay_out_block(jf_segment_work *own, const jf_segment *segment, jf_frame_span frames,
                          jf_error *error)
{
    const jf_kept_frame *kept = frames.first, *newest = frames.newest;
    for (size_t i = 0; i < frames.count; i++) {
        jf_block_frame *frame = &own->frames[i];
        frame->kept = kept = i > 0 ? kept->next : kept;
        frame->place = place_in(segment, kept);
        const bool is_alike = memcmp(&newest->window, &kept->window, sizeof kept->window) == 0;
        own->plan.image = kept->image, own->plan.window = kept->window;
        own->plan.later_mask = (is_alike ? newest : kept)->image.mask;
        frame->plan = own->plan;
    }
    if (!open_block(own, segment, frames.first, kept, error))
        return false;
    const size_t predicted =
        own->passages.open_count + own->predicted.count - own->predicted.own_count;
    for (jf_block_frame *frame = own->frames; frame < own->frames + frames.count; frame++)
        if (!jf_reserve_shoeboxes(&frame->boxes, own->measurer, frame->plan.window,
                                  predicted + frame->kept->tracked.count, error))
            return false;
    jf_pool_run(own->pool, frames.count, lay_out_frame, own);
    return true;
}

static void file_partials(jf_segment_work *own, const jf_block_frame *frame)
{
    const jf_shoeboxes *boxes = &frame->boxes;
    jf_measurer_task task = jf_task_on(boxes, JF_FILE_PARTIALS, &frame->plan, frame->own_sites);
    task.light = jf_light_of(&frame->plan.shape, boxes->sites, boxes->backgrounds, task.count);
    const jf_frame_verdict verdict =
        jf_mosaicity_of(&own->rocking) > most_mosaicity
            ? JF_FRAME_MISSES
            : jf_judge_frame(&own->usual, frame->tally, task.light.overall);
    own->verdicts[verdict]++;
    if (verdict == JF_FRAME_HOLDS)
        own->measurer->calls->start(own->measurer, &task);
}

/* After a failure, what the measurer holds is not known. */
static bool await_measurer(jf_segment_work *own, jf_error *error)
{
    if (own->measurer->calls->wait(own->measurer, error))
        return true;
    jf_drop_passages(&own->passages, own->measurer);
    own->joining = 0;
    return false;
}

static bool start_joining(jf_segment_work *own, int32_t end, jf_error *error)
{
    jf_measurer *measurer = own->measurer;
    const size_t most = own->passages.open_count;
    if (!jf_mirror_reserve(&own->closed, measurer, most * sizeof(jf_open_passage), error))
        return false;
    const uint32_t count = jf_close_passages(&own->passages, end, own->closed.host);
    if (!jf_mirror_reserve(&own->joined, measurer, count * sizeof(jf_joined_passage), error) ||
        !jf_buffer_reserve(&own->wholes, (own->whole_count + count) * sizeof(jf_whole_reflection),
                           error))
        return jf_drop_passages(&own->passages, measurer), false;
    jf_mirror_send(&own->closed, measurer, count * sizeof(jf_open_passage));
    measurer->calls->start(measurer, &(jf_measurer_task){JF_JOIN_PASSAGES, count, own->plan,
                                                         .passages = own->closed.own,
                                                         .scatter = own->rocking.scatter,
                                                         .joined = own->joined.own});
    jf_mirror_fetch(&own->joined, measurer, count * sizeof(jf_joined_passage));
    own->joining = count;
    return true;
}

static void take_joined(jf_segment_work *own)
{
    const jf_joined_passage *joined = own->joined.host;
    jf_whole_reflection *wholes = own->wholes.data;
    for (uint32_t i = 0; i < own->joining; i++) {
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
    own->joining = 0;
}

/* The host and the measurer each work while the other does. */
static bool measure_block(jf_segment_work *own, const jf_segment *segment, jf_frame_span frames,
                          jf_error *error)
{
    own->whole_count = 0;
    memset(own->verdicts, 0, sizeof own->verdicts);
    const bool is_laid_out = lay_out_block(own, segment, frames, error);
    if (!await_measurer(own, error))
        return false;
    for (size_t i = 0; is_laid_out && i < frames.count; i++)
        jf_start_measuring(&own->frames[i].boxes, own->measurer, &own->frames[i].plan, false);
    take_joined(own);
    if (!is_laid_out || !await_measurer(own, error))
        return false;
    for (size_t i = 0; i < frames.count; i++)
        file_partials(own, &own->frames[i]);
    return start_joining(own, own->passages.end, error);
}

static bool learn_rocking(jf_segment_work *own, bool may_grow)
{
    return !own->settings->keeps_mosaicity &&
           jf_learn_rocking(&own->rocking, &own->of_rocking, may_grow);
}

bool jf_integrate_block(jf_segment_work *own, const jf_segment *segment, jf_frame_span frames,
                        jf_error *error)
{
    if (!measure_block(own, segment, frames, error))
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

static bool finish_joining(jf_segment_work *own, jf_error *error)
{
    const bool ok = await_measurer(own, error);
    take_joined(own);
    return ok;
}

bool jf_end_segment(jf_segment_work *own, jf_error *error)
{
    own->whole_count = 0, own->passages.has_begun = false;
    return finish_joining(own, error) && start_joining(own, INT32_MAX, error) &&
           finish_joining(own, error);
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
    while (frames.count > 0 && !atomic_load(own->is_dropped))
        if (!measure_block(own, segment, next_block(segment, &frames), error))
            return false;
    return jf_end_segment(own, error);
}

static void begin_segment(jf_segment_work *own, const jf_segment *segment, jf_window window)
{
    const jf_integrator_plan *settings = own->settings;
    const jf_geometry *geometry = &segment->model.geometry;
    jf_drop_passages(&own->passages, own->measurer);
    own->passages.has_begun = false;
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
    jf_passages_free(&own->passages, own->measurer);
    jf_block_prediction_free(&own->predicted);
    for (size_t i = 0; i < JF_COUNT(own->frames); i++)
        jf_shoeboxes_free(&own->frames[i].boxes, own->measurer);
    jf_mirror_release(&own->closed, own->measurer);
    jf_mirror_release(&own->joined, own->measurer);
    free(own->wholes.data);
}
