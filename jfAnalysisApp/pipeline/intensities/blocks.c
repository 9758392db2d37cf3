#include "pipeline/intensities/blocks.h"

#include <string.h>

/* A standard deviation in degrees. Only a false lattice needs more. */
static const double most_mosaicity = 2;

void jf_drop_blocks(jf_blocks *own)
{
    jf_drop_passages(&own->passages, own->measurer);
    own->lost += own->frame_count;
    own->frame_count = own->joined_count = 0;
}

bool jf_await_blocks(jf_blocks *own, jf_error *error)
{
    return own->measurer->calls->wait(own->measurer, error) || (jf_drop_blocks(own), false);
}

static void file_partials(jf_blocks *own, const jf_block_frame *frame, const jf_rocking *rocking)
{
    const jf_shoeboxes *boxes = &frame->boxes;
    jf_measurer_task task = jf_task_on(boxes, JF_FILE_PARTIALS, &frame->plan, frame->own_sites);
    task.light = jf_light_of(&frame->plan.shape, boxes->sites, boxes->backgrounds, task.count);
    const jf_frame_verdict verdict =
        jf_mosaicity_of(rocking) > most_mosaicity
            ? JF_FRAME_MISSES
            : jf_judge_frame(&own->usual, frame->tally, task.light.overall);
    own->verdicts[verdict]++;
    if (verdict == JF_FRAME_HOLDS)
        own->measurer->calls->start(own->measurer, &task);
}

bool jf_end_block(jf_blocks *own, const jf_integrate_plan *plan, const jf_rocking *rocking,
                  int32_t end, jf_error *error)
{
    jf_measurer *measurer = own->measurer;
    if (!jf_mirror_reserve(&own->closed, measurer,
                           own->passages.open_count * sizeof(jf_open_passage), error))
        return jf_drop_blocks(own), false;
    const uint32_t count = jf_close_passages(&own->passages, end, own->closed.host);
    if (!jf_mirror_reserve(&own->joined, measurer, count * sizeof(jf_joined_passage), error))
        return jf_drop_blocks(own), false;
    for (size_t i = 0; i < own->frame_count; i++)
        file_partials(own, &own->frames[i], rocking);
    jf_mirror_send(&own->closed, measurer, count * sizeof(jf_open_passage));
    measurer->calls->start(
        measurer, &(jf_measurer_task){
                      JF_JOIN_PASSAGES,
                      count,
                      *plan,
                      {jf_delivery_to(&own->joined, own->joined.host, sizeof(jf_joined_passage))},
                      .passages = own->closed.own,
                      .scatter = rocking->scatter,
                      .joined = own->joined.own});

    own->frame_count = 0, own->joined_count = count;
    return true;
}

typedef struct laying_out {
    jf_blocks *blocks;
    const jf_block_prediction *predicted;
    const jf_tracked_frame *frames[JF_MOST_IN_A_BLOCK];
} laying_out;

static void lay_out_frame(void *context, size_t number, int worker)
{
    const laying_out *work = context;
    const jf_tracked_frame *seen = work->frames[number];
    const int32_t place =
        work->predicted->block.first + (int32_t)(seen->number - work->frames[0]->number);
    jf_block_frame *frame = &work->blocks->frames[number];
    jf_shoeboxes *boxes = &frame->boxes;
    (void)worker;
    frame->own_sites = jf_list_sites(&work->blocks->passages, place, boxes->sites, boxes->places);
    jf_link_shoeboxes(
        boxes, jf_add_other_crystals(work->predicted, place, boxes->sites, frame->own_sites));
    frame->tally = jf_add_strays(boxes, &frame->plan, seen->spots, seen->count);
}

static jf_integrate_plan plan_for(jf_integrate_plan plan, const jf_kept_frame *frame,
                                  const jf_kept_frame *newest)
{
    const bool is_alike = memcmp(&newest->window, &frame->window, sizeof frame->window) == 0;
    plan.image = frame->image, plan.window = frame->window;
    plan.later_mask = (is_alike ? newest : frame)->image.mask;
    return plan;
}

bool jf_begin_block(jf_blocks *own, const jf_integrate_plan *plan,
                    const jf_block_prediction *predicted, jf_frame_span frames, jf_error *error)
{
    if (!jf_open_passages(&own->passages, own->measurer, own->pool, &predicted->block,
                          predicted->rows.data, predicted->own_count, error))
        return false;
    const size_t most_sites = own->passages.open_count + predicted->count - predicted->own_count;
    laying_out work = {own, predicted, {NULL}};
    const jf_kept_frame *kept = frames.first;
    for (size_t i = 0; i < frames.count; i++, kept = kept->next) {
        work.frames[i] = &kept->tracked;
        own->frames[i].plan = plan_for(*plan, kept, frames.newest);
        if (!jf_reserve_shoeboxes(&own->frames[i].boxes, own->measurer, kept->window,
                                  most_sites + kept->tracked.count, error))
            return false;
    }
    jf_pool_run(own->pool, frames.count, lay_out_frame, &work);
    for (size_t i = 0; i < frames.count; i++)
        jf_start_measuring(&own->frames[i].boxes, own->measurer, &own->frames[i].plan, false);
    own->frame_count = frames.count;
    return true;
}

void jf_blocks_free(jf_blocks *own)
{
    jf_passages_free(&own->passages, own->measurer);
    for (size_t i = 0; i < JF_COUNT(own->frames); i++)
        jf_shoeboxes_free(&own->frames[i].boxes, own->measurer);
    jf_mirror_release(&own->closed, own->measurer);
    jf_mirror_release(&own->joined, own->measurer);
}
