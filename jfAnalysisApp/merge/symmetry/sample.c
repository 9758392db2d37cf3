#include "merge/symmetry/sample.h"

#include <stdlib.h>
#include <string.h>

#include "merge/symmetry/settings.h"
#include "merge/symmetry/wilson.h"

enum { PROBES = 4096, SHELLS = 20, BLOCK_BITS = 3, ROWS_A_FAMILY = 32, ROWS_AT_ONCE = 8192 };
enum { FAMILY_ROWS = 24000, ROWS_A_SWEEP = 1500, NEIGHBOUR_ROWS = 10000, FITTED_ROWS = 12000 };
enum { FAMILY = 1, NEIGHBOUR = 2, AXIAL = 4 };
#define ELECTRONS 0.1 /* Å, above any microscope's wavelength */

/* The terms in h², k², l², kl, lh and hk. */
typedef struct quadratic {
    double terms[6];
} quadratic;

typedef struct sweep_work {
    quadratic resolution; /* 1/d² */
    quadratic invariant;  /* a whole number, which the lattice's rotations keep */
    jf_change conventional;
    size_t picks, first_fitted, fitted;
    jf_wilson_model wilson;
    jf_equivalents equivalents;
} sweep_work;

typedef struct pick {
    const jf_observation *row;
    unsigned uses;
} pick;

/* Of the groups of reflections that are drawn, and of the rows within those. */
typedef struct share {
    double groups, rows;
} share;

typedef struct drawing {
    jf_sample *sample;
    const jf_sweeps *sweeps;
    sweep_work *of;
    double limit; /* of 1/d² */
    share families, blocks;
    uint8_t *uses; /* of each row */
    jf_buffer picks;
    size_t pick_count;
} drawing;

static void add_square(quadratic *form, jf_vec3 row)
{
    const double terms[] = {row.x * row.x,     row.y * row.y,     row.z * row.z,
                            2 * row.y * row.z, 2 * row.z * row.x, 2 * row.x * row.y};
    for (int i = 0; i < 6; i++)
        form->terms[i] += terms[i];
}

static double value_at(const quadratic *form, const int16_t hkl[3])
{
    const double h = hkl[0], k = hkl[1], l = hkl[2], *t = form->terms;
    return h * (t[0] * h + t[5] * k) + k * (t[1] * k + t[3] * l) + l * (t[2] * l + t[4] * h);
}

static void prepare_sweep(const jf_common_lattice *lattice, size_t sweep,
                          const jf_change *conventional, sweep_work *own)
{
    const jf_lattice_group *group = &lattice->group;
    const jf_change *match = &lattice->matches[sweep];
    const jf_basis reciprocal = jf_reciprocal(&group->axes);
    const jf_basis rows = {
        {jf_row(match->rows[0]), jf_row(match->rows[1]), jf_row(match->rows[2])}};
    for (int i = 0; i < 3; i++)
        add_square(&own->resolution,
                   jf_combine(&rows, jf_project(&reciprocal, jf_vec(i == 0, i == 1, i == 2))));
    for (int i = 0; i < group->count; i++) {
        const jf_change turned = jf_change_after(&group->rotations[i], match);
        for (int j = 0; j < 3; j++)
            add_square(&own->invariant, jf_row(turned.rows[j]));
    }
    own->conventional = jf_change_after(conventional, match);
    own->equivalents =
        jf_equivalents_under(group, group->subgroups[group->subgroup_count - 1], match);
}

static bool prepare_sweeps(drawing *work, jf_error *error)
{
    const jf_lattice_group *group = &work->sample->lattice.group;
    jf_change conventional;
    jf_space_group *patterson = jf_patterson_group_create(
        group, group->subgroups[group->subgroup_count - 1], &conventional, error);
    if (!patterson)
        return false;
    jf_space_group_destroy(patterson);
    work->of = jf_allocate(work->sweeps->count, sizeof *work->of, error);
    for (size_t i = 0; work->of && i < work->sweeps->count; i++) {
        const jf_model *model = &work->sweeps->crystals[i].model;
        prepare_sweep(&work->sample->lattice, i, &conventional, &work->of[i]);
        work->sample->is_rough |= !model->has_scan || (model->geometry.wavelength > 0 &&
                                                       model->geometry.wavelength < ELECTRONS);
    }
    return work->of != NULL;
}

/* Where the signal ends */

typedef struct probe {
    float inverse_d, signal;
} probe;

/* The edge of the first shell whose mean I/σ is under 1, or a little past the last. */
static double end_of_signal(const probe *probes, size_t count)
{
    double most = 1e-6, sums[SHELLS] = {0}, counts[SHELLS] = {0}, sum = 0, in_shell = 0, inside = 0;
    for (size_t i = 0; i < count; i++)
        most = fmax(most, 1.05 * probes[i].inverse_d);
    for (size_t i = 0; i < count; i++) {
        const int shell = (int)(SHELLS * probes[i].inverse_d / most);
        sums[shell] += probes[i].signal, counts[shell]++;
    }
    for (int shell = 0; shell < SHELLS; shell++) {
        sum += sums[shell], in_shell += counts[shell], inside += counts[shell];
        if (in_shell < 60)
            continue;
        if (sum < in_shell && inside > 200)
            return most * (shell + 1) / SHELLS;
        sum = in_shell = 0;
    }
    return most;
}

/* Rows beyond those that are `enough` only repeat others, and make way for more groups. */
static share share_for(double wanted, double rows, double enough)
{
    const double kept = fmin(fmax(enough, wanted) / rows, 1);
    return (share){wanted / (kept * rows), kept};
}

/* Sets the limit, and the shares of the rows within it that are drawn. */
static void probe_rows(drawing *work, double d_min)
{
    const size_t rows = work->sweeps->row_count, tries = JF_MIN(rows, (size_t)PROBES);
    const double most = d_min > 0 ? 1 / d_min : INFINITY;
    probe probes[PROBES] = {{0}};
    size_t count = 0, inside = 0;
    for (size_t i = 0; i < tries; i++) {
        const jf_observation *row = &work->sweeps->rows[i * rows / tries];
        const jf_estimate estimate = jf_best_estimate(row);
        probes[count] = (probe){(float)sqrt(value_at(&work->of[row->sweep].resolution, row->hkl)),
                                fmaxf(fminf(estimate.value / estimate.sigma, 10), -3)};
        count += probes[count].inverse_d <= most;
    }
    const double end = fmin(end_of_signal(probes, count), most);
    for (size_t i = 0; i < count; i++)
        inside += probes[i].inverse_d <= end;
    const double useful = (double)rows * ((double)inside + 1) / ((double)tries + 1) + 1;
    work->limit = end * end, work->sample->d_min = 1 / end;
    const jf_lattice_group *lattice = &work->sample->lattice.group;
    const double points = 4 * JF_PI / 3 * fabs(jf_volume(&lattice->axes)) * pow(end, 3);
    const double sweeps = (double)work->sweeps->count;
    work->families = share_for(fmax(FAMILY_ROWS, ROWS_A_SWEEP * sweeps), useful,
                               points / (2 * lattice->count) * fmax(ROWS_A_FAMILY, 4 * sweeps));
    work->blocks = share_for(NEIGHBOUR_ROWS, useful, 1.5 * points);
}

/* The draw */

static bool is_drawn(share drawn, jf_index_key group, jf_index_key place)
{
    return jf_lot_of_key(group) < drawn.groups && jf_lot_of_key(place) < drawn.rows;
}

static unsigned uses_of(const drawing *work, const jf_observation *row)
{
    const sweep_work *own = &work->of[row->sweep];
    if (value_at(&own->resolution, row->hkl) > work->limit)
        return 0;
    int32_t hkl[3] = {row->hkl[0], row->hkl[1], row->hkl[2]};
    jf_reindex(&own->conventional, hkl, hkl);
    const int zeros = !hkl[0] + !hkl[1] + !hkl[2];
    if (zeros > 1)
        return zeros == 2 ? AXIAL : 0;
    const jf_index_key family = (jf_index_key)value_at(&own->invariant, row->hkl);
    const jf_index_key block =
        jf_key_of(hkl[0] >> BLOCK_BITS, hkl[1] >> BLOCK_BITS, hkl[2] >> BLOCK_BITS);
    const jf_index_key place = row - work->sweeps->rows;
    return (is_drawn(work->families, family, place) ? FAMILY : 0U) |
           (is_drawn(work->blocks, block, place) ? NEIGHBOUR : 0U);
}

static void find_uses(void *context, size_t part, int worker)
{
    const drawing *work = context;
    const size_t end = JF_MIN((part + 1) * ROWS_AT_ONCE, work->sweeps->row_count);
    (void)worker;
    for (size_t i = part * ROWS_AT_ONCE; i < end; i++)
        work->uses[i] = (uint8_t)uses_of(work, &work->sweeps->rows[i]);
}

static bool pick_rows(drawing *work, jf_pool *pool, jf_error *error)
{
    if (!(work->uses = jf_allocate(work->sweeps->row_count, sizeof *work->uses, error)))
        return false;
    jf_pool_run(pool, work->sweeps->row_count / ROWS_AT_ONCE + 1, find_uses, work);
    for (size_t i = 0; i < work->sweeps->row_count; i++) {
        const jf_observation *row = &work->sweeps->rows[i];
        if (!work->uses[i])
            continue;
        if (!jf_buffer_reserve(&work->picks, (work->pick_count + 1) * sizeof(pick), error))
            return false;
        ((pick *)work->picks.data)[work->pick_count++] = (pick){row, work->uses[i]};
        work->of[row->sweep].picks += work->uses[i] != AXIAL;
    }
    return true;
}

static bool fit_sweeps(drawing *work, jf_error *error)
{
    const pick *picks = work->picks.data;
    const double wanted = fmax(FITTED_ROWS / (double)work->sweeps->count, 2 * ROWS_A_SWEEP);
    const jf_observation **rows = jf_allocate(work->pick_count, sizeof(void *), error);
    if (!rows)
        return false;
    for (size_t i = 1; i < work->sweeps->count; i++)
        work->of[i].first_fitted = work->of[i - 1].first_fitted + work->of[i - 1].picks;
    for (size_t i = 0; i < work->pick_count; i++) {
        sweep_work *own = &work->of[picks[i].row->sweep];
        if (picks[i].uses != AXIAL && jf_lot_of_key((jf_index_key)i) * (double)own->picks < wanted)
            rows[own->first_fitted + own->fitted++] = picks[i].row;
    }
    bool is_fitted = true;
    for (size_t i = 0; is_fitted && i < work->sweeps->count; i++)
        is_fitted = jf_fit_wilson_model(&work->sweeps->crystals[i], rows + work->of[i].first_fitted,
                                        work->of[i].fitted, &work->of[i].wilson, error);
    free((void *)rows);
    return is_fitted;
}

static jf_normalised normalised(const sweep_work *own, const jf_observation *row)
{
    const jf_estimate estimate = jf_best_estimate(row);
    const double mean = jf_expected_intensity(&own->wilson, row);
    jf_normalised made = {0,
                          row,
                          (float)(estimate.value / mean),
                          (float)(estimate.sigma / mean),
                          1,
                          (float)jf_parity_factor(&own->wilson, row),
                          (float)jf_progress_of(&own->wilson, row),
                          .sweep = row->sweep};
    jf_indices_of(jf_equivalent_key(&own->equivalents, 0, row->hkl), made.hkl);
    for (uint32_t i = 0; i < own->equivalents.count; i++) {
        const jf_index_key key = jf_equivalent_key(&own->equivalents, i, row->hkl);
        made.is_special |= llabs(key) == made.family;
        if (llabs(key) > made.family) {
            made.family = llabs(key), made.rotation = (uint8_t)i;
            made.is_mate = key < 0, made.is_special = false;
        }
    }
    return made;
}

/* Within a family, by bits of the estimate that mean nothing: sweeps and frames are then mixed. */
static int by_family(const void *a, const void *b)
{
    const jf_normalised *one = a, *other = b;
    uint64_t first = (uint64_t)one->family, second = (uint64_t)other->family;
    if (first == second) {
        memcpy(&first, &one->value, sizeof(float));
        memcpy(&second, &other->value, sizeof(float));
    }
    first *= 0x9E3779B97F4A7C15U, second *= 0x9E3779B97F4A7C15U;
    return (first > second) - (first < second);
}

static bool normalise_picks(const drawing *work, jf_error *error)
{
    const pick *picks = work->picks.data;
    jf_normalised_rows *lists[] = {&work->sample->families, &work->sample->neighbours,
                                   &work->sample->axial};
    for (unsigned use = 0; use < JF_COUNT(lists); use++) {
        size_t count = 0;
        for (size_t i = 0; i < work->pick_count; i++)
            count += picks[i].uses >> use & 1;
        if (!(lists[use]->all = jf_allocate(count, sizeof(jf_normalised), error)))
            return false;
    }
    for (size_t i = 0; i < work->pick_count; i++) {
        const sweep_work *own = &work->of[picks[i].row->sweep];
        const jf_normalised made = normalised(own, picks[i].row);
        if (own->fitted >= 10 && fabsf(made.value) < 1e6F && made.sigma > 1e-9F &&
            made.sigma < 1e3F)
            for (unsigned use = 0; use < JF_COUNT(lists); use++)
                if (picks[i].uses >> use & 1)
                    lists[use]->all[lists[use]->count++] = made;
    }
    qsort(lists[0]->all, lists[0]->count, sizeof(jf_normalised), by_family);
    return true;
}

jf_sample *jf_sample_create(const jf_sweeps *sweeps, double d_min, jf_pool *pool, jf_error *error)
{
    drawing work = {.sample = jf_allocate(1, sizeof(jf_sample), error), .sweeps = sweeps};
    bool is_made = work.sample && jf_match_cells(sweeps, &work.sample->lattice, error) &&
                   prepare_sweeps(&work, error);
    if (is_made) {
        probe_rows(&work, d_min);
        is_made = pick_rows(&work, pool, error) && fit_sweeps(&work, error) &&
                  normalise_picks(&work, error);
    }
    free(work.of);
    free(work.uses);
    free(work.picks.data);
    if (!is_made)
        jf_sample_destroy(work.sample);
    return is_made ? work.sample : NULL;
}

void jf_sample_destroy(jf_sample *sample)
{
    if (!sample)
        return;
    free(sample->families.all);
    free(sample->neighbours.all);
    free(sample->axial.all);
    free(sample);
}

void jf_aligned_indices(const jf_sample *sample, const jf_normalised *row, int16_t hkl[3])
{
    int32_t turned[3] = {row->hkl[0], row->hkl[1], row->hkl[2]};
    jf_reindex(&sample->lattice.group.rotations[sample->lattice.turns[row->sweep]], turned, turned);
    for (int i = 0; i < 3; i++)
        hkl[i] = (int16_t)turned[i];
}
