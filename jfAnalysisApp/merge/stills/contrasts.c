#include "merge/stills/contrasts.h"

#include <stdlib.h>

enum { LEAST_ROWS = 80000, ROWS_A_CRYSTAL = 100, LEVELS = 256 };
static const double held_back_share = 0.3;

typedef struct orbit_notes {
    float weight;          /* of all its rows */
    uint32_t number, last; /* 1 more than its number here, and than its latest crystal's */
} orbit_notes;

typedef struct drawing {
    const jf_batch *batch;
    const jf_refinement_plan *plan;
    jf_contrast *all; /* of each row of the batch */
    orbit_notes *notes;
} drawing;

static size_t rows_in_use(const jf_fitted *crystal)
{
    return crystal->outcome == JF_STILL_MERGED ? crystal->count : 0;
}

static jf_contrast *contrasts_of(const drawing *work, const jf_fitted *crystal)
{
    return work->all + (crystal->rows - work->batch->fitted->rows);
}

static void measure_crystal(void *context, size_t index, int worker)
{
    const drawing *work = context;
    const jf_fitted *crystal = &work->batch->fitted[index];
    (void)worker;
    for (size_t i = 0; i < rows_in_use(crystal); i++)
        contrasts_of(work, crystal)[i] = jf_contrast_of(work->plan, crystal, &crystal->rows[i]);
}

/* Its weight, times how well the others know its orbit. 0 is worthless. */
static int level_of(const drawing *work, const jf_fitted *crystal, size_t row)
{
    const float own = contrasts_of(work, crystal)[row].weight;
    const float others = JF_MAX(work->notes[crystal->rows[row].place.orbit].weight - own, 0);
    return (int)((LEVELS - 1) * sqrtf(sqrtf(own * others / (others + 10))));
}

static int least_level(const drawing *work)
{
    const jf_batch *batch = work->batch;
    const jf_fitted *end = batch->fitted + batch->count;
    size_t counts[LEVELS] = {0}, total = 0;
    for (const jf_fitted *each = batch->fitted; each < end; each++)
        for (size_t i = 0; i < rows_in_use(each); i++)
            work->notes[each->rows[i].place.orbit].weight += contrasts_of(work, each)[i].weight;
    for (const jf_fitted *each = batch->fitted; each < end; each++)
        for (size_t i = 0; i < rows_in_use(each); i++)
            counts[level_of(work, each, i)]++;
    const size_t wanted = JF_MIN(batch->count * ROWS_A_CRYSTAL, batch->row_count / 3);
    int level = LEVELS;
    while (level > 8 && total < JF_MAX(wanted, (size_t)LEAST_ROWS))
        total += counts[--level];
    return level;
}

static void draw_rows(const drawing *work, size_t index, int least, bool held_back,
                      jf_contrasts *own)
{
    const jf_fitted *crystal = &work->batch->fitted[index];
    for (size_t i = 0; i < rows_in_use(crystal); i++) {
        jf_contrast_row row = {crystal->rows[i].place, contrasts_of(work, crystal)[i]};
        orbit_notes *notes = &work->notes[row.place.orbit];
        if ((jf_lot_of_key(row.place.orbit) < held_back_share) != held_back ||
            notes->last == index + 1 || level_of(work, crystal, i) < least)
            continue;
        notes->last = (uint32_t)index + 1;
        notes->number = notes->number ? notes->number : (uint32_t)++own->orbit_count;
        row.place.orbit = notes->number - 1;
        own->rows[own->row_count++] = row;
    }
}

static void draw(drawing *work, jf_contrasts *own)
{
    jf_pool_run(work->plan->pool, own->crystal_count, measure_crystal, work);
    const int least = least_level(work);
    for (size_t i = 0; i < own->crystal_count; i++) {
        own->runs[i].first = (uint32_t)own->row_count;
        draw_rows(work, i, least, false, own);
        own->runs[i].held_back = (uint32_t)own->row_count;
        draw_rows(work, i, least, true, own);
        own->runs[i].end = (uint32_t)own->row_count;
    }
}

bool jf_draw_contrasts(const jf_batch *batch, const jf_refinement_plan *plan,
                       const jf_orbits *orbits, jf_contrasts *own, jf_error *error)
{
    drawing work = {batch, plan, jf_allocate(batch->row_count, sizeof *work.all, error),
                    jf_allocate(orbits->count, sizeof *work.notes, error)};
    *own = (jf_contrasts){orbits, jf_allocate(batch->row_count, sizeof *own->rows, error),
                          jf_allocate(batch->count, sizeof *own->runs, error),
                          .crystal_count = batch->count};
    const bool has_room = work.all && work.notes && own->rows && own->runs;
    if (has_room)
        draw(&work, own);
    free(work.all);
    free(work.notes);
    return has_room;
}

void jf_contrasts_free(jf_contrasts *own)
{
    free(own->rows);
    free(own->runs);
}
