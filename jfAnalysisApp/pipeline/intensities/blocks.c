#include "pipeline/intensities/blocks.h"

#include <string.h>

/* A standard deviation in degrees. Only a false lattice needs more. */
static const double most_mosaicity = 2;

static jf_laid_block *next_of(jf_blocks *own)
{
    return &own->both[own->next];
}

static jf_laid_block *last_of(jf_blocks *own)
{
    return &own->both[!own->next];
}

static void empty(jf_laid_block *block)
{
    block->frame_count = block->closed_count = 0;
}

void jf_drop_blocks(jf_blocks *own)
{
    jf_error unused;
    jf_await_blocks(own, &unused);
    jf_drop_passages(&own->passages, own->measurer);
    own->lost += last_of(own)->frame_count;
    empty(last_of(own)), empty(next_of(own));
    own->joining.count = own->joined.count = 0;
}

bool jf_await_blocks(jf_blocks *own, jf_error *error)
{
    return own->measurer->calls->wait(own->measurer, error);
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
                  jf_error *error)
{
    jf_laid_block *block = last_of(own);
    const jf_joined_rows spare = own->joined;
    own->joined = own->joining, own->joining = spare;
    jf_mirror *rows = &own->joining.rows;
    if (!jf_mirror_reserve(rows, own->measurer, block->closed_count * sizeof(jf_joined_passage),
                           error))
        return false;
    for (size_t i = 0; i < block->frame_count; i++)
        file_partials(own, &block->frames[i], rocking);
    own->measurer->calls->start(
        own->measurer,
        &(jf_measurer_task){JF_JOIN_PASSAGES,
                            block->closed_count,
                            *plan,
                            {jf_delivery_to(rows, rows->host, sizeof(jf_joined_passage))},
                            .passages = block->closed.own,
                            .scatter = rocking->scatter,
                            .joined = rows->own});
    own->joining.count = block->closed_count;
    empty(block);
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
    jf_block_frame *frame = &next_of(work->blocks)->frames[number];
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

static bool close_until(jf_blocks *own, int32_t end, jf_error *error)
{
    jf_laid_block *block = next_of(own);
    if (!jf_mirror_reserve(&block->closed, own->measurer,
                           own->passages.open_count * sizeof(jf_open_passage), error))
        return false;
    block->closed_count = jf_close_passages(&own->passages, end, block->closed.host);
    return true;
}

bool jf_lay_out_block(jf_blocks *own, const jf_integrate_plan *plan,
                      const jf_block_prediction *predicted, jf_frame_span frames, jf_error *error)
{
    if (!jf_open_passages(&own->passages, own->measurer, own->pool, &predicted->block,
                          predicted->rows.data, predicted->own_count, error))
        return false;
    const size_t most_sites = own->passages.open_count + predicted->count - predicted->own_count;
    jf_laid_block *block = next_of(own);
    laying_out work = {own, predicted, {NULL}};
    const jf_kept_frame *kept = frames.first;
    for (size_t i = 0; i < frames.count; i++, kept = kept->next) {
        work.frames[i] = &kept->tracked;
        block->frames[i].plan = plan_for(*plan, kept, frames.newest);
        if (!jf_reserve_shoeboxes(&block->frames[i].boxes, own->measurer, kept->window,
                                  most_sites + kept->tracked.count, error))
            return false;
    }
    jf_pool_run(own->pool, frames.count, lay_out_frame, &work);
    block->frame_count = frames.count;
    return close_until(own, predicted->block.end, error);
}

bool jf_lay_out_ending(jf_blocks *own, jf_error *error)
{
    return close_until(own, INT32_MAX, error);
}

void jf_begin_block(jf_blocks *own, const jf_spot_shape *shape)
{
    jf_laid_block *block = next_of(own);
    for (jf_block_frame *frame = block->frames; frame < block->frames + block->frame_count;
         frame++) {
        frame->plan.shape = *shape;
        jf_start_measuring(&frame->boxes, own->measurer, &frame->plan);
    }
    jf_mirror_send(&block->closed, own->measurer, block->closed_count * sizeof(jf_open_passage));
    own->next = !own->next;
}

void jf_blocks_free(jf_blocks *own)
{
    jf_passages_free(&own->passages, own->measurer);
    for (jf_laid_block *block = own->both; block < own->both + JF_COUNT(own->both); block++) {
        for (size_t i = 0; i < JF_COUNT(block->frames); i++)
            jf_shoeboxes_free(&block->frames[i].boxes, own->measurer);
        jf_mirror_release(&block->closed, own->measurer);
    }
    jf_mirror_release(&own->joining.rows, own->measurer);
    jf_mirror_release(&own->joined.rows, own->measurer);
}
