#include "integrate/passages.h"

#include <stdlib.h>

#include "base/algebra.h"

enum { ROWS_A_STEP = 512 };
/* Degrees by which a reflection's centre may move from one block's model to the next. */
static const double most_move = 0.5;

jf_open_passage jf_passage_of(const jf_block_of_frames *block, const jf_reflection *row)
{
    jf_open_passage own = {.basis = jf_rocking_basis_of(block->shape, row, block->wavelength)};
    own.width = jf_rocking_width(block->rocking, &own.basis);
    own.passage =
        (jf_passage){.row = *row,
                     .centre = (block->first + block->end) / 2.0 + row->delta / block->step,
                     .width = own.width / (row->zeta * fabs(block->step)),
                     .speed_error = block->slip_error / row->zeta};
    return own;
}

static int compare(const jf_passage *one, const jf_passage *other, double step)
{
    const jf_reflection *a = &one->row, *b = &other->row;
    if (a->h != b->h || a->k != b->k || a->l != b->l)
        return a->h != b->h ? a->h - b->h : a->k != b->k ? a->k - b->k : a->l - b->l;
    const double apart = (one->centre - other->centre) * step;
    return fabs(apart) < most_move / a->zeta ? 0 : apart < 0 ? -1 : 1;
}

/* The model is best for the block that a reflection is centred in. */
static void renew(jf_open_passage *own, const jf_open_passage *fresh, int32_t block_first)
{
    if (own->passage.centre < block_first)
        return;
    own->basis = fresh->basis, own->width = fresh->width;
    own->passage.row = fresh->passage.row, own->passage.speed_error = fresh->passage.speed_error;
    own->passage.centre = fresh->passage.centre, own->passage.width = fresh->passage.width;
}

/* Its `count` stays 0 if it is not to begin in this block. One that is centred in an earlier block
 * has had its turn. */
static bool begin(jf_passages *all, jf_measurer *measurer, const jf_block_of_frames *block,
                  jf_passage *own, jf_error *error)
{
    const double reach = block->rocking->reach * own->width;
    const double first = fmax(floor(own->centre - reach), block->first);
    const double count = floor(own->centre + reach) + 1 - first;
    if (first >= block->end || count < 1 || count > JF_MOST_PARTIALS ||
        (all->has_begun && own->centre < all->end))
        return true;
    if (!(own->partials = jf_take_place(&all->store, measurer, (int32_t)count, error)))
        return false;
    own->first = (int32_t)first, own->count = (int32_t)count;
    return true;
}

typedef struct describing {
    const jf_block_of_frames *block;
    const jf_reflection *rows;
    size_t count;
    jf_open_passage *fresh;
} describing;

static void describe_some(void *context, size_t step, int worker)
{
    const describing *work = context;
    (void)worker;
    for (size_t i = step * ROWS_A_STEP; i < JF_MIN((step + 1) * ROWS_A_STEP, work->count); i++)
        work->fresh[i] = jf_passage_of(work->block, &work->rows[i]);
}

bool jf_open_passages(jf_passages *all, jf_measurer *measurer, jf_pool *pool,
                      const jf_block_of_frames *block, const jf_reflection *rows, size_t count,
                      jf_error *error)
{
    if (!jf_buffer_reserve(&all->fresh, (count + 1) * sizeof(jf_open_passage), error) ||
        !jf_buffer_reserve(&all->merged, (all->open_count + count + 1) * sizeof(jf_open_passage),
                           error))
        return false;
    jf_open_passage *open = all->open.data, *fresh = all->fresh.data, *merged = all->merged.data;
    jf_pool_run(pool, count / ROWS_A_STEP + 1, describe_some,
                &(describing){block, rows, count, fresh});
    size_t next = 0, made = 0;
    bool ok = true;
    for (jf_open_passage *own = fresh; ok && own < fresh + count; own++) {
        int order = 1;
        for (; next < all->open_count; next++) {
            if (open[next].passage.count == 0)
                continue;
            if ((order = compare(&open[next].passage, &own->passage, block->step)) >= 0)
                break;
            merged[made++] = open[next];
        }
        if (order == 0) {
            merged[made] = open[next++];
            renew(&merged[made++], own, block->first);
        } else if ((ok = begin(all, measurer, block, &own->passage, error)) &&
                   own->passage.count > 0) {
            merged[made++] = *own;
        }
    }
    for (; next < all->open_count; next++)
        if (open[next].passage.count > 0)
            merged[made++] = open[next];
    const jf_buffer spare = all->open;
    all->open = all->merged, all->merged = spare, all->open_count = made;
    all->has_begun = true, all->end = block->end;
    return ok;
}

/* Its partiality is near enough to say which of two reflections outshines the other. */
jf_site jf_site_on(const jf_passage *own, int32_t frame)
{
    const double beyond = JF_MAX(fabs(frame + 0.5 - own->centre) - 0.25, 0) / own->width;
    const float height = jf_core_of(jf_halo((float)JF_MIN(beyond * beyond, 25)));
    return (jf_site){own->row.x, own->row.y, height / (float)JF_MAX(2.5 * own->width, 1)};
}

uint32_t jf_list_sites(const jf_passages *all, int32_t frame, jf_site *sites, jf_partial **places)
{
    const jf_open_passage *open = all->open.data;
    uint32_t count = 0;
    for (size_t i = 0; i < all->open_count; i++) {
        const jf_passage *own = &open[i].passage;
        if (frame < own->first || frame >= own->first + own->count)
            continue;
        sites[count] = jf_site_on(own, frame);
        places[count++] = own->partials + (frame - own->first);
    }
    return count;
}

uint32_t jf_close_passages(jf_passages *all, int32_t end, jf_open_passage *closed)
{
    jf_open_passage *open = all->open.data;
    uint32_t count = 0;
    for (size_t i = 0; i < all->open_count; i++) {
        jf_passage *own = &open[i].passage;
        if (own->count == 0 || own->first + own->count > end)
            continue;
        closed[count++] = open[i];
        jf_vacate_place(&all->store, own);
        own->count = 0;
    }
    return count;
}

void jf_drop_passages(jf_passages *all, jf_measurer *measurer)
{
    jf_partial_store_free(&all->store, measurer);
    all->open_count = 0;
}

void jf_passages_free(jf_passages *all, jf_measurer *measurer)
{
    jf_drop_passages(all, measurer);
    free(all->open.data);
    free(all->fresh.data);
    free(all->merged.data);
}
