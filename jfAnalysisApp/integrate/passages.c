#include "integrate/passages.h"

#include <stdlib.h>

#include "base/algebra.h"

static const size_t most_partials = (size_t)1e9 / sizeof(jf_partial);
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
static bool begin(jf_passages *all, const jf_block_of_frames *block, jf_passage *own,
                  jf_error *error)
{
    const double reach = block->rocking->reach * own->width;
    const double first = fmax(floor(own->centre - reach), block->first);
    const double count = floor(own->centre + reach) + 1 - first;
    if (first >= block->end || count < 1 || count > JF_MOST_PARTIALS ||
        (all->has_begun && own->centre < all->end))
        return true;
    if (all->partials + (size_t)count > most_partials)
        return jf_fail(error, "the reflections that are under way need over 1000 MB: raise "
                              "PredictDMin or MinZeta");
    if (!(own->partials = jf_allocate((size_t)count, sizeof(jf_partial), error)))
        return false;
    own->first = (int32_t)first, own->count = (int32_t)count;
    all->partials += (size_t)count;
    return true;
}

static bool reserve(jf_passages *all, size_t count, jf_error *error)
{
    return jf_buffer_reserve(&all->merged, count * sizeof(jf_open_passage), error) &&
           jf_buffer_reserve(&all->closed, count * sizeof(jf_open_passage), error) &&

           jf_buffer_reserve(&all->owners, count * sizeof(uint32_t), error);
}

bool jf_open_passages(jf_passages *all, const jf_block_of_frames *block, const jf_reflection *rows,
                      size_t count, jf_error *error)
{
    if (!reserve(all, all->open_count + count + 1, error))
        return false;
    jf_open_passage *open = all->open.data, *merged = all->merged.data;
    size_t next = 0, made = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        jf_open_passage fresh = jf_passage_of(block, &rows[i]);
        int order = 1;
        while (next < all->open_count &&
               (order = compare(&open[next].passage, &fresh.passage, block->step)) < 0)
            merged[made++] = open[next++];
        if (order == 0) {
            renew(&open[next], &fresh, block->first);
            merged[made++] = open[next++];
        } else if ((ok = begin(all, block, &fresh.passage, error)) && fresh.passage.count > 0) {
            merged[made++] = fresh;
        }
    }
    while (next < all->open_count)
        merged[made++] = open[next++];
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

bool jf_list_sites(jf_passages *all, int32_t frame, size_t spare, jf_error *error)
{
    if (!jf_buffer_reserve(&all->sites, (all->open_count + spare + 1) * sizeof(jf_site), error))
        return false;
    const jf_open_passage *open = all->open.data;
    jf_site *sites = all->sites.data;
    uint32_t *owners = all->owners.data, count = 0;
    for (uint32_t i = 0; i < all->open_count; i++) {
        const jf_passage *own = &open[i].passage;
        if (frame < own->first || frame >= own->first + own->count)
            continue;
        sites[count] = jf_site_on(own, frame);
        owners[count++] = i;
    }
    all->site_count = count;
    return true;
}

void jf_record_partials(jf_passages *all, int32_t frame, const jf_partial *partials,
                        const jf_integrate_plan *plan, const jf_light *light)
{
    const jf_site *sites = all->sites.data;
    const jf_open_passage *open = all->open.data;
    const uint32_t *owners = all->owners.data;
    for (uint32_t i = 0; i < all->site_count; i++) {
        const jf_passage *own = &open[owners[i]].passage;
        own->partials[frame - own->first] = jf_is_shaded(light, plan, sites[i], &partials[i])
                                                ? (jf_partial){.flags = JF_PARTIAL_SHADED}
                                                : partials[i];
    }
}

static void drop_closed(jf_passages *all)
{
    const jf_open_passage *closed = all->closed.data;
    for (size_t i = 0; i < all->closed_count; i++)
        free(closed[i].passage.partials);
    all->closed_count = 0;
}

void jf_close_passages(jf_passages *all, int32_t end)
{
    jf_open_passage *open = all->open.data, *closed = all->closed.data;
    size_t kept = 0;
    drop_closed(all);
    for (size_t i = 0; i < all->open_count; i++) {
        const jf_passage *own = &open[i].passage;
        if (own->first + own->count > end) {
            open[kept++] = open[i];
        } else {
            all->partials -= (size_t)own->count;
            closed[all->closed_count++] = open[i];
        }
    }
    all->open_count = kept;
}

void jf_forget_passages(jf_passages *all)
{
    jf_close_passages(all, INT32_MAX);
    drop_closed(all);
    all->has_begun = false;
}

void jf_passages_free(jf_passages *all)
{
    jf_forget_passages(all);
    const jf_buffer buffers[] = {all->open, all->merged, all->closed, all->sites, all->owners};
    for (size_t i = 0; i < JF_COUNT(buffers); i++)
        free(buffers[i].data);
    *all = (jf_passages){0};
}
