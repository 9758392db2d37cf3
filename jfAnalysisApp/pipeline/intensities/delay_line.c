#include "pipeline/intensities/delay_line.h"

/* By then the first defects are in the mask. */
enum { LEAST_BEFORE_A_SURVEY = 24 };

static void report(jf_delay_line *line)
{
    jf_segment *segment = &line->segment;
    jf_segment_work *work = &line->work;
    const size_t *verdicts = work->blocks.verdicts;
    const double width = jf_typical_width(&work->plan.shape, &work->of_shape);
    const jf_measured_crystal crystal = {.model = segment->model,
                                         .path = &segment->path,
                                         .bravais = segment->bravais,
                                         .place = segment->first,
                                         .collection = line->collection,
                                         .image_number = line->first_image,
                                         .mosaicity = jf_mosaicity_of(&work->rocking),
                                         .divergence =
                                             jf_angle_of_pixels(&segment->model.geometry, width),
                                         .d_min = jf_segment_d_min(work)};
    const jf_integrator_state figures = {.frames = verdicts[JF_FRAME_HOLDS],
                                         .spot_width = width,
                                         .rmsd = hypot(segment->rmsd_x, segment->rmsd_y)};
    jf_harvest_sweep(line->harvest, &crystal, work->wholes.data, work->whole_count, &figures);
    jf_count_frames_left_out(line->harvest, verdicts[JF_FRAME_MISSES],
                             verdicts[JF_FRAME_IS_DARK] + work->blocks.lost);
    jf_clear_results(work);
}

static void integrate_in_hand(void *context)
{
    jf_delay_line *line = context;
    const jf_frame_span span = {line->in_hand.first, line->in_hand.count, line->newest};
    jf_error cause;
    if (!(line->has_begun = jf_integrate_block(&line->work, span, &cause))) {
        jf_note_failure(line->harvest, &cause);
        line->work.blocks.lost += span.count;
    }
    report(line);
}

static void await_worker(jf_delay_line *line)
{
    if (!line->in_hand.first)
        return;
    jf_worker_wait(line->worker, INFINITY);
    jf_move_frames(&line->measured, &line->spent, line->measured.count);
    jf_move_frames(&line->in_hand, line->has_begun ? &line->measured : &line->spent,
                   line->in_hand.count);
}

bool jf_is_at_work(const jf_delay_line *line)
{
    return line->in_hand.first || line->measured.first;
}

void jf_rest_delay_line(jf_delay_line *line)
{
    jf_error cause;
    if (!jf_is_at_work(line))
        return;
    await_worker(line);
    if (!jf_await_blocks(&line->work.blocks, &cause)) {
        jf_note_failure(line->harvest, &cause);
        jf_drop_blocks(&line->work.blocks);
    }
    jf_move_frames(&line->measured, &line->spent, line->measured.count);
}

static void end_segment(jf_delay_line *line)
{
    if (!line->has_segment)
        return;
    jf_rest_delay_line(line);
    const jf_segment *final = jf_tracker_segment_at(line->tracker, line->last_done);
    if (final && final->serial == line->segment.serial)
        line->segment = *final;
    jf_error cause;
    if (!jf_end_segment(&line->work, &cause))
        jf_note_failure(line->harvest, &cause);
    report(line);
    line->has_segment = false;
}

/* A block that is under way may be using the mask of one of them. */
static void spend(jf_delay_line *line, size_t count)
{
    jf_rest_delay_line(line);
    jf_move_frames(&line->waiting, &line->spent, count);
}

/* The first frames that wait, as far as they are of that segment and within `length` of the first.
 * None if more of them may yet be settled, unless it is urgent. */
static jf_frame_span settled_span(const jf_delay_line *line, const jf_segment *segment,
                                  int64_t length, bool is_urgent)
{
    const int64_t settled = jf_tracker_settled(line->tracker);
    const int64_t end = line->waiting.first->tracked.number + length;
    jf_frame_span span = {line->waiting.first, 0, line->waiting.last};
    if (settled < end && !is_urgent)
        return span;
    for (const jf_kept_frame *frame = span.first; frame; frame = frame->next, span.count++) {
        const int64_t number = frame->tracked.number;
        const jf_segment *own =
            number < JF_MIN(end, settled) ? jf_tracker_segment_at(line->tracker, number) : NULL;
        if (!own || own->serial != segment->serial)
            break;
    }
    return span;
}

static void lose(jf_delay_line *line, size_t count, const jf_error *cause)
{
    jf_note_failure(line->harvest, cause);
    jf_count_frames_left_out(line->harvest, 0, count);
    spend(line, count);
}

/* These two are false if they must wait for more frames. */
static bool begin_segment(jf_delay_line *line, const jf_segment *segment, bool is_urgent)
{
    const jf_frame_span span = settled_span(line, segment, jf_survey_length(segment), is_urgent);
    jf_error cause;
    end_segment(line);
    if (span.count == 0 || (line->waiting.count < LEAST_BEFORE_A_SURVEY && !is_urgent))
        return false;
    line->has_segment = jf_survey_segment(&line->work, segment, span, &cause);
    line->segment = *segment;
    line->last_done = span.first->tracked.number;
    line->collection = span.first->collection;
    line->first_image = span.first->image_number - (int32_t)(line->last_done - segment->first);
    if (!line->has_segment)
        lose(line, span.count, &cause);
    return true;
}

static bool integrate_block(jf_delay_line *line, const jf_segment *segment, bool is_urgent)
{
    const jf_frame_span span = settled_span(line, segment, jf_block_length(segment), is_urgent);
    jf_error cause;
    if (span.count == 0)
        return false;
    if (!jf_foresee_block(&line->work, segment, span, &cause))
        return lose(line, span.count, &cause), true;
    await_worker(line);
    jf_take_up_block(&line->work);
    line->segment = *segment;
    line->last_done = span.first->tracked.number, line->newest = span.newest;
    jf_move_frames(&line->waiting, &line->in_hand, span.count);
    jf_worker_start(line->worker, integrate_in_hand, line);
    return true;
}

static bool step(jf_delay_line *line, bool is_urgent)
{
    const jf_kept_frame *first = line->waiting.first;
    if (!first || first->tracked.number >= jf_tracker_settled(line->tracker) ||
        atomic_load(line->work.is_dropped))
        return false;
    const jf_segment *segment = jf_tracker_segment_at(line->tracker, first->tracked.number);
    if (!segment) {
        jf_count_frames_left_out(line->harvest, 1, 0);
        spend(line, 1);
        return true;
    }
    return line->has_segment && segment->serial == line->segment.serial
               ? integrate_block(line, segment, is_urgent)
               : begin_segment(line, segment, is_urgent);
}

/* A third of them at once, so that the tracker is not pressed at every frame. */
void jf_make_room(jf_delay_line *line, size_t most)
{
    const jf_kept_frame *frame = line->waiting.first;
    if (line->waiting.count <= most)
        return;
    for (size_t i = 0; i < line->waiting.count - most + most / 3 && frame->next; i++)
        frame = frame->next;
    jf_tracker_settle(line->tracker, frame->tracked.number + 1);
    while (line->waiting.count > most)
        if (!step(line, true))
            lose(line, 1, &(jf_error){"a frame's model was not settled in time"});
}

void jf_delay_frame(jf_delay_line *line, jf_kept_frame *frame)
{
    jf_error cause;
    if (!jf_tracker_add(line->tracker, &frame->tracked, &cause))
        jf_note_failure(line->harvest, &cause);
    jf_append_frame(&line->waiting, frame);
    while (step(line, false))
        continue;
}

void jf_drain_delay_line(jf_delay_line *line)
{
    jf_tracker_end(line->tracker);
    while (step(line, true))
        continue;
    end_segment(line);
    jf_count_frames_left_out(line->harvest, 0, line->waiting.count);
    spend(line, line->waiting.count);
}
