#include "merge/stills/still_merger.h"

#include <stdlib.h>

#include "merge/stills/answer.h"
#include "model/like_axes.h"

/* Loads count rows, and for each crystal as many more as take the same room and time. */
enum { CRYSTAL_LOAD = 64, MOST_ROWS = 1 << 18 };
enum { FIRST_LOAD = 1 << 20, MOST_LOAD = 4 * FIRST_LOAD, LOAD_AT_ONCE = 1 << 18 };
enum { BYTES_A_LOAD = 80 }; /* while it is being solved */

struct jf_still_merger {
    size_t most_load; /* that is kept */
    jf_buffer stills, rows;
    size_t count, row_count;
    size_t in_state[JF_SUM_SETS]; /* crystals, so far */
    bool is_open;                 /* the latest may get more rows */
    char space_group[JF_TEXT_SIZE];

    jf_solution solution;
    char solved_for[JF_TEXT_SIZE];
    size_t solved, taken; /* of those that are kept: solved together; and folded too */
    bool is_settled;      /* more stills will not be solved together */
    bool has_dropped;     /* some are only in the sums */
};

jf_still_merger *jf_still_merger_create(const jf_merger_plan *plan, jf_error *error)
{
    jf_still_merger *own = jf_allocate(1, sizeof *own, error);
    if (!own)
        return NULL;
    own->solution.pool = plan->pool;
    own->most_load = plan->most_bytes > 0
                         ? (size_t)fmin(plan->most_bytes / BYTES_A_LOAD + 1, MOST_LOAD)
                         : MOST_LOAD;
    return own;
}

void jf_still_merger_destroy(jf_still_merger *own)
{
    if (!own)
        return;
    jf_solution_free(&own->solution);
    free(own->stills.data);
    free(own->rows.data);
    free(own);
}

void jf_still_merger_expect(jf_still_merger *own, const jf_merge_settings *settings)
{
    memcpy(own->space_group, settings->space_group, sizeof own->space_group);
}

static jf_stills stills_of(const jf_still_merger *own, size_t first, size_t end)
{
    return (jf_stills){(const jf_still *)own->stills.data + first, own->rows.data, end - first};
}

static size_t load_of(const jf_still_merger *own)
{
    return own->row_count + own->count * CRYSTAL_LOAD;
}

/* The fewest crystals that have this load, or 0 if all have less. */
static size_t count_for(const jf_still_merger *own, size_t load)
{
    const jf_still *all = own->stills.data;
    for (size_t i = 0; i < own->count; i++)
        if (all[i].first_row + all[i].rows + (i + 1) * CRYSTAL_LOAD >= load)
            return i + 1;
    return 0;
}

/* More stills would not change the symmetry, or give much better references. */
static bool is_enough(const jf_solution *solution)
{
    return jf_is_laue_certain(&solution->laue) && solution->account.merged >= 200;
}

static bool solve_first(jf_still_merger *own, size_t count, const jf_space_group *given,
                        jf_error *error)
{
    const jf_stills first = stills_of(own, 0, count);
    own->solved = own->taken = 0;
    if (!jf_solve_stills(&own->solution, &first, given, error))
        return false;
    own->solved = own->taken = count;
    return true;
}

/* Up to the first load all are solved together. Then twice as many are, each time that there are so
 * many, until that is enough. */
static bool solve(jf_still_merger *own, const jf_space_group *given, jf_error *error)
{
    size_t load = JF_MIN((size_t)FIRST_LOAD, own->most_load);
    if (load_of(own) < load)
        return (own->solved > 0 && own->solved == own->count) ||
               solve_first(own, own->count, given, error);
    for (size_t count; !own->is_settled && (count = count_for(own, load));
         load = JF_MIN(2 * load, own->most_load)) {
        if (count < own->solved)
            continue;
        if (count > own->solved && !solve_first(own, count, given, error))
            return false;
        own->is_settled = load == own->most_load || is_enough(&own->solution);
    }
    return true;
}

/* A failure among stills that are no longer kept leaves out the rest of those at hand. */
static bool take_all(jf_still_merger *own, const jf_space_group *given, jf_error *error)
{
    own->is_open = false;
    if (!own->has_dropped && strcmp(own->space_group, own->solved_for) != 0) {
        memcpy(own->solved_for, own->space_group, sizeof own->solved_for);
        own->solved = 0, own->is_settled = false;
    }
    if (!own->has_dropped && !solve(own, given, error))
        return false;
    const jf_stills rest = stills_of(own, own->taken, own->count);
    own->taken = own->count;
    if (jf_fold_stills(&own->solution, &rest, error))
        return true;
    own->solved = 0, own->is_settled = false;
    return false;
}

/* A group that cannot be read is jf_merge's to complain of. */
static bool make_room(jf_still_merger *own, jf_error *error)
{
    jf_space_group *given = own->space_group[0] && !own->has_dropped
                                ? jf_space_group_create(own->space_group, error)
                                : NULL;
    const bool is_taken = take_all(own, given, error);
    jf_space_group_destroy(given);
    if (!is_taken)
        return false;
    if (!own->has_dropped) {
        free(own->rows.data);
        own->rows = (jf_buffer){0};
    }
    own->count = own->row_count = own->taken = 0;
    own->has_dropped = true;
    return true;
}

/* Each pair of crystals is shared out by lot, so that no rhythm of the experiment parts the halves.
 */
static int32_t half_of(size_t number)
{
    return (number % 2 == 1) != (jf_lot_of_key((jf_index_key)(number / 2)) < 0.5);
}

bool jf_still_merger_begin(jf_still_merger *own, const jf_observed_crystal *crystal,
                           jf_error *error)
{
    const jf_geometry *geometry = &crystal->model.geometry;
    if (crystal->state < -1 || crystal->state >= JF_MERGED_STATES)
        return jf_fail(error, "a still's state must be -1, 0 or 1, not %d", crystal->state);
    if (!jf_lattice_check(&crystal->model.lattice, error))
        return false;
    const size_t room =
        own->has_dropped ? JF_MIN((size_t)LOAD_AT_ONCE, own->most_load) : own->most_load;
    if ((load_of(own) >= room && !make_room(own, error)) ||
        !jf_buffer_reserve(&own->stills, (own->count + 1) * sizeof(jf_still), error))
        return false;
    const bool has_beam = geometry->wavelength > 0 && jf_length(geometry->beam) > 0;
    ((jf_still *)own->stills.data)[own->count++] =
        (jf_still){jf_axes_of_lattice(&crystal->model.lattice),
                   has_beam ? geometry->beam : jf_vec(0, 0, -1),
                   geometry->wavelength,
                   own->row_count,
                   .state = crystal->state,
                   .half = half_of(own->in_state[crystal->state + 1]++),
                   .has_orientation = crystal->has_orientation && has_beam};
    own->is_open = true;
    return true;
}

bool jf_still_merger_add(jf_still_merger *own, const jf_observation *rows, size_t count,
                         jf_error *error)
{
    if (!own->is_open)
        return jf_fail(error, "a still's reflections must all come before it is merged");
    jf_still *latest = (jf_still *)own->stills.data + own->count - 1;
    if (latest->rows + count > MOST_ROWS)
        return jf_fail(error, "a still may have at most %d reflections", MOST_ROWS);
    if (!jf_buffer_reserve(&own->rows, (own->row_count + count) * sizeof(jf_still_row), error))
        return false;
    for (const jf_observation *row = rows; row < rows + count; row++)
        if (row->hkl[0] || row->hkl[1] || row->hkl[2])
            ((jf_still_row *)own->rows.data)[own->row_count++] =
                (jf_still_row){{row->hkl[0], row->hkl[1], row->hkl[2]}, jf_best_estimate(row)};
    latest->rows = own->row_count - latest->first_row;
    return true;
}

bool jf_merge_stills(jf_still_merger *own, const jf_merge_settings *settings, jf_merged *merged,
                     jf_error *error)
{
    jf_space_group *given = NULL;
    if (settings->space_group[0] && !(given = jf_space_group_create(settings->space_group, error)))
        return false;
    jf_still_merger_expect(own, settings);
    const bool is_merged =
        take_all(own, given, error) &&
        jf_answer_for_stills(&own->solution, given, settings->d_min, merged, error);
    jf_space_group_destroy(given);
    return is_merged;
}
