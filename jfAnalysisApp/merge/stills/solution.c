#include "merge/stills/solution.h"

#include <stdlib.h>

#include "merge/symmetry/settings.h"

/* Cycles with the lattice's symmetry, and then with the crystal's. */
enum { FIRST_CYCLES = 3, LATER_CYCLES = 4 };
enum { BATCH_ROWS = 1 << 17, BATCH_CRYSTALS = 1024 };

static uint32_t places_of(const jf_lattice_group *lattice, const jf_space_group *given)
{
    uint32_t places = 0;
    jf_change settings[JF_MOST_SETTINGS];
    for (int i = 0; given && i < lattice->subgroup_count; i++)
        places |= (uint32_t)(jf_list_settings(lattice, lattice->subgroups[i], given, settings) > 0)
                  << i;
    return places;
}

int jf_place_given_group(const jf_lattice_group *lattice, const jf_space_group *given,
                         jf_rotations rotations)
{
    const uint32_t places = places_of(lattice, given);
    double most = -INFINITY;
    int best = -1;
    for (int i = 0; i < lattice->subgroup_count; i++) {
        const jf_rotations subgroup = lattice->subgroups[i];
        const double merit =
            jf_order_of(subgroup & rotations) - jf_misfit_of(lattice, subgroup) / 90;
        if (places >> i & 1 && merit > most)
            most = merit, best = i;
    }
    return best;
}

/* The cells alone settle what is beyond their scatter, unless the user's group needs more. */
static jf_lattice_group choose_lattice(const jf_common_cell *cell, const jf_space_group *given)
{
    const jf_lattice_group close = jf_lattice_group_of(&cell->axes, cell->doubt);
    if (!given || places_of(&close, given))
        return close;
    const jf_lattice_group loose = jf_lattice_group_of(&cell->axes, JF_LATTICE_TOLERANCE);
    return places_of(&loose, given) ? loose : close;
}

static jf_rotations found_group(const jf_solution *own)
{
    return own->orbits.lattice.subgroups[own->laue.found];
}

static jf_refinement_plan plan_of(const jf_solution *own, bool may_reject)
{
    jf_refinement_plan plan = {&own->orbits.lattice, &own->sums,        &own->curve,
                               &own->population,     .pool = own->pool, .may_reject = may_reject};
    plan.way_count = jf_list_ambiguities(plan.lattice, found_group(own), plan.ways);
    return plan;
}

static bool fill_batch(jf_solution *own, const jf_stills *stills, jf_error *error)
{
    const jf_batch_source source = {*stills, &own->cell, &own->units, &own->orbits, own->pool};
    return jf_batch_fill(&own->batch, &source, error);
}

static bool take_references(jf_solution *own, jf_error *error)
{
    return jf_take_references(&own->sums, own->units.length, &own->curve, error);
}

static bool sum_batch_afresh(jf_solution *own, jf_error *error)
{
    jf_running_sums_clear(&own->sums);
    jf_batch_add_to(&own->batch, &own->sums, own->pool);
    return take_references(own, error);
}

static bool run_cycles(jf_solution *own, int count, bool may_reject, jf_error *error)
{
    const jf_refinement_plan plan = plan_of(own, may_reject);
    for (int i = 0; i < count; i++) {
        if (!jf_post_refine(&own->batch, &plan, error) || !sum_batch_afresh(own, error))
            return false;
        jf_population_learn(&own->population, &own->units, &own->batch);
        jf_population_count(&own->population, &own->batch);
    }
    return true;
}

/* From the plain values, over a usual partiality. */
static void draw_first_curve(jf_solution *own)
{
    const jf_batch *batch = &own->batch;
    jf_wilson_sums sums = {0};
    for (const jf_fitted *each = batch->fitted; each < batch->fitted + batch->count; each++)
        for (const jf_batch_row *row = each->rows; row < each->rows + each->count; row++)
            jf_wilson_add(&sums, row->point.q, row->value / 0.7, 1);
    jf_wilson_fit(&sums, &own->curve);
}

/* Sums the rows as they were last weighed, in another group and with the crystals' rotations. */
static bool regroup(jf_solution *own, jf_rotations subgroup, jf_error *error)
{
    const jf_lattice_group *lattice = &own->orbits.lattice;
    const jf_batch *batch = &own->batch;
    const jf_refinement_plan plan = plan_of(own, false);
    jf_running_sums_free(&own->sums);
    own->sums.subgroup = subgroup;
    if (!jf_running_sums_extend(&own->sums, &own->orbits, batch->sets, error))
        return false;
    for (jf_fitted *each = batch->fitted; each < batch->fitted + batch->count; each++) {
        const jf_rotations alike = jf_coset(lattice, found_group(own), each->rotation);
        for (int i = 0; i < plan.way_count; i++)
            each->rotation = jf_has_rotation(alike, plan.ways[i]) ? plan.ways[i] : each->rotation;
        for (jf_batch_row *row = each->rows; row < each->rows + each->count; row++)
            row->signed_unique =
                jf_signed_unique(&own->sums, lattice->products[each->rotation], row->place);
    }
    jf_population_count(&own->population, batch);
    return sum_batch_afresh(own, error);
}

static bool find_symmetry(jf_solution *own, const jf_space_group *given, jf_error *error)
{
    const jf_lattice_group *lattice = &own->orbits.lattice;
    const jf_refinement_plan plan = plan_of(own, false);
    jf_contrasts contrasts;
    const bool is_found = jf_draw_contrasts(&own->batch, &plan, &own->orbits, &contrasts, error) &&
                          jf_search_laue_group(&own->batch, &contrasts, places_of(lattice, given),
                                               own->pool, &own->laue, error);
    jf_contrasts_free(&contrasts);
    if (!is_found)
        return false;
    const int place = jf_place_given_group(lattice, given, found_group(own));
    return regroup(own, found_group(own) & (place < 0 ? ~0U : lattice->subgroups[place]), error);
}

static jf_still_fate fate_of(const jf_solution *own, const jf_refinement_plan *plan,
                             const jf_fitted *crystal)
{
    jf_still_fate fate = {
        NAN, NAN, NAN, (uint8_t)crystal->outcome, 0, (int8_t)crystal->still->state};
    if (!jf_can_be_fitted(crystal))
        return fate;
    const float falloff = crystal->parameters[JF_FALLOFF] - own->falloff;
    fate.scale =
        expf(crystal->parameters[JF_LOG_SCALE] - own->log_scale + JF_SCALE_PIVOT * falloff);
    fate.b_factor = (float)(2 * falloff / jf_square(own->units.length));
    fate.correlation = crystal->correlation;
    while (plan->ways[fate.indexing] != crystal->rotation)
        fate.indexing++;
    return fate;
}

static void count_merged(jf_solution *own, const jf_fitted *crystal)
{
    const jf_basis axes =
        jf_changed(&crystal->axes, &own->orbits.lattice.rotations[crystal->rotation]);
    own->account.merged++, own->account.reindexed += crystal->rotation != 0;
    own->totals.wavelengths += crystal->still->wavelength;
    own->totals.with_wavelength += crystal->still->wavelength > 0;
    own->totals.outliers += crystal->outliers;
    jf_cell_sums_add(&own->totals.cells, &axes);
}

static bool account_for_batch(jf_solution *own, jf_error *error)
{
    const jf_refinement_plan plan = plan_of(own, true);
    const jf_batch *batch = &own->batch;
    jf_stills_account *account = &own->account;
    const size_t fates = JF_MIN(account->crystals + batch->count, (size_t)JF_MOST_FATES);
    if (!jf_buffer_reserve(&own->fates, fates * sizeof(jf_still_fate), error))
        return false;
    for (const jf_fitted *each = batch->fitted; each < batch->fitted + batch->count; each++) {
        if (account->fate_count < fates)
            ((jf_still_fate *)own->fates.data)[account->fate_count++] = fate_of(own, &plan, each);
        if (each->outcome == JF_STILL_MERGED)
            count_merged(own, each);
        account->other_cell += each->outcome == JF_STILL_OTHER_CELL;
        account->disagreed += each->outcome == JF_STILL_DISAGREES;
    }
    account->crystals += batch->count, account->fates = own->fates.data;
    account->indexings = (uint32_t)plan.way_count;
    return true;
}

/* Rocking curves broaden outwards, so their heights fall faster than their areas. A program that
 * lists all within a fixed distance of the sphere counts on that: the plain mean then falls as the
 * areas do. Ours lists all within so many widths, and takes the height as the whole. */
static float broadening_of(const jf_batch *batch)
{
    const double most_growth = 1.5; /* of the squared distances, for a fixed limit */
    struct {
        double count, squares, distances, partialities;
    } sums[2] = {{0}}, *inner = &sums[0], *outer = &sums[1];
    for (const jf_fitted *each = batch->fitted; each < batch->fitted + batch->count; each++)
        for (size_t i = 0; i < each->count && each->outcome == JF_STILL_MERGED; i += 3) {
            const jf_still_point point = each->rows[i].point;
            const int side = point.q > 1;
            sums[side].count++, sums[side].squares += point.q * point.q;
            sums[side].distances += point.excitation * point.excitation;
            sums[side].partialities += jf_response_of(each->parameters, point).partiality;
        }
    if (!(outer->distances / outer->count < most_growth * inner->distances / inner->count))
        return 0;
    return (float)(log(outer->partialities / outer->count * inner->count / inner->partialities) /
                   (outer->squares / outer->count - inner->squares / inner->count));
}

static void plan_renewal(jf_solution *own)
{
    own->next_renewal = own->account.crystals + own->account.crystals / 4 + 1;
}

bool jf_solve_stills(jf_solution *own, const jf_stills *stills, const jf_space_group *given,
                     jf_error *error)
{
    jf_solution_free(own);
    if (!jf_find_common_cell(stills, &own->cell))
        return jf_fail(error, "no still has the %d reflections that it needs to be merged",
                       JF_LEAST_STILL_ROWS);
    own->units = jf_still_units_of(stills);
    own->population = jf_first_population(&own->units);
    own->orbits.lattice = choose_lattice(&own->cell, given);
    own->laue.found = own->orbits.lattice.subgroup_count - 1;
    own->sums.subgroup = found_group(own);
    if (!fill_batch(own, stills, error) ||
        !jf_running_sums_extend(&own->sums, &own->orbits, own->batch.sets, error))
        return false;
    draw_first_curve(own);
    if (!run_cycles(own, FIRST_CYCLES, false, error) || !find_symmetry(own, given, error) ||
        !run_cycles(own, LATER_CYCLES, true, error))
        return false;
    own->log_scale = (float)own->population.means[JF_LOG_SCALE];
    own->falloff = (float)own->population.means[JF_FALLOFF];
    own->broadening = broadening_of(&own->batch);
    const bool is_done = account_for_batch(own, error);
    plan_renewal(own);
    jf_batch_free(&own->batch);
    return is_done;
}

static bool fold_batch(jf_solution *own, const jf_stills *stills, jf_error *error)
{
    const jf_refinement_plan plan = plan_of(own, true);
    if (!fill_batch(own, stills, error) ||
        !jf_running_sums_extend(&own->sums, &own->orbits, own->batch.sets, error) ||
        !jf_post_refine(&own->batch, &plan, error) || !account_for_batch(own, error))
        return false;
    jf_batch_add_to(&own->batch, &own->sums, own->pool);
    if (own->account.crystals < own->next_renewal)
        return true;
    plan_renewal(own);
    return take_references(own, error);
}

bool jf_fold_stills(jf_solution *own, const jf_stills *stills, jf_error *error)
{
    for (size_t done = 0; done < stills->count;) {
        const size_t left = JF_MIN(stills->count - done, own->next_renewal - own->account.crystals);
        jf_stills some = {stills->each + done, stills->rows, 0};
        for (size_t rows = 0;
             some.count < JF_MIN(left, (size_t)BATCH_CRYSTALS) && rows < BATCH_ROWS;)
            rows += some.each[some.count++].rows;
        if (!fold_batch(own, &some, error))
            return false;
        done += some.count;
    }
    return true;
}

void jf_solution_free(jf_solution *own)
{
    jf_orbits_free(&own->orbits);
    jf_running_sums_free(&own->sums);
    jf_batch_free(&own->batch);
    free(own->fates.data);
    *own = (jf_solution){.pool = own->pool};
}
