#include "support/merging/still_rows.h"

#include <epicsUnitTest.h>
#include <stdlib.h>
#include <string.h>

#include "merge/equivalents.h"
#include "model/like_axes.h"
#include "sim/random.h"

enum { MOST_ROWS = 20000, SHELLS = 10 };

/* One crystal as it truly is, and as it is reported. */
typedef struct shot {
    jf_random random;
    jf_basis truth, reported; /* reciprocal, of the reduced axes */
    jf_change to_own;
    double wavelength, mosaicity, domain_width, window;
    jf_vec3 widest; /* the direction in which the mosaic spread is greatest */
} shot;

static void *allocated(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    if (!memory)
        abort();
    return memory;
}

still_plan usual_still_plan(const char *space_group, jf_unit_cell cell, uint64_t seed)
{
    still_plan plan = {usual_sweep_plan(space_group, cell, seed),
                       seed,
                       .mosaicity = 0.08,
                       .domain_width = 4e-4,
                       .bandwidth = 1.5e-3,
                       .width_spread = 0.3,
                       .scale_spread = 0.7,
                       .b_spread = 5,
                       .cell_spread = 2e-3,
                       .orientation_error = 0.05,
                       .cell_error = 5e-4,
                       .proportional_error = 0.08,
                       .zingers = 1e-4};
    plan.crystal.wavelength = 1.3;
    plan.crystal.counts = 2000, plan.crystal.background = 200;
    return plan;
}

static size_t side_of(const still_rows *made, int axis)
{
    return 2 * (size_t)made->reach[axis] + 1;
}

static size_t box_size(const still_rows *made)
{
    return side_of(made, 0) * side_of(made, 1) * side_of(made, 2);
}

/* SIZE_MAX outside the box. */
static size_t place_of(const still_rows *made, const int32_t hkl[3])
{
    size_t place = 0;
    for (int i = 0; i < 3; i++) {
        if (abs(hkl[i]) > made->reach[i])
            return SIZE_MAX;
        place = place * side_of(made, i) + (size_t)hkl[i] + (size_t)made->reach[i];
    }
    return place;
}

static void indices_at(const still_rows *made, size_t place, int32_t hkl[3])
{
    for (int i = 2; i >= 0; i--) {
        const size_t side = side_of(made, i);
        hkl[i] = (int32_t)(place % side) - made->reach[i], place /= side;
    }
}

static jf_change to_plan_axes(const still_rows *made)
{
    return jf_change_between(&made->structure.reduced, &made->structure.axes);
}

still_rows begin_still_rows(const still_plan *plan)
{
    still_rows made = {.plan = *plan};
    sweep_plan brief = plan->crystal;
    brief.range = brief.step;
    made.structure = make_sweep_rows(&brief);
    made.lattice = jf_lattice_group_of(&made.structure.reduced, 1);
    for (int i = 0; i < 3; i++)
        made.reach[i] = (int32_t)(jf_length(made.structure.reduced.v[i]) / brief.d_min) + 1;
    made.intensities = allocated(box_size(&made), sizeof *made.intensities);
    made.rows = allocated(MOST_ROWS, sizeof *made.rows);
    const jf_change change = to_plan_axes(&made);
    for (size_t i = 0; i < box_size(&made); i++) {
        int32_t hkl[3];
        indices_at(&made, i, hkl);
        jf_reindex(&change, hkl, hkl);
        made.intensities[i] = (float)true_intensity(&made.structure, hkl);
    }
    return made;
}

void free_still_rows(still_rows *made)
{
    free_sweep_rows(&made->structure);
    free(made->intensities);
    free(made->rows);
}

/* The bits of an intensity are the same for its equivalents, and so seed its change. */
double true_still_intensity(const still_rows *made, const int32_t hkl[3], int state)
{
    const size_t place = place_of(made, hkl);
    const float intensity = place == SIZE_MAX ? 0 : made->intensities[place];
    if (state != 1)
        return intensity;
    const float with_mate =
        place == SIZE_MAX ? 0 : intensity + made->intensities[box_size(made) - 1 - place];
    jf_random random = {0};
    memcpy(&random.state, &with_mate, sizeof with_mate);
    return intensity * exp(made->plan.state_change * jf_random_normal(&random));
}

static jf_vec3 random_vector(jf_random *random)
{
    const double x = jf_random_normal(random), y = jf_random_normal(random);
    return jf_vec(x, y, jf_random_normal(random));
}

static jf_basis turned(jf_basis axes, jf_vec3 turn)
{
    for (int i = 0; i < 3 && jf_length(turn) > 0; i++)
        axes.v[i] = jf_rotate(axes.v[i], jf_unit(turn), jf_length(turn));
    return axes;
}

static jf_basis oriented_at_random(const jf_basis *axes, jf_random *random)
{
    const jf_vec3 x = jf_unit(random_vector(random)),
                  y = jf_unit(jf_cross(x, random_vector(random)));
    const jf_basis frame = {{x, y, jf_cross(x, y)}};
    return (jf_basis){{jf_combine(&frame, axes->v[0]), jf_combine(&frame, axes->v[1]),
                       jf_combine(&frame, axes->v[2])}};
}

static jf_basis strained(jf_basis axes, double spread, jf_random *random)
{
    for (int i = 0; i < 3; i++)
        axes.v[i] = jf_add_scaled(axes.v[i], random_vector(random), spread * jf_length(axes.v[i]));
    return axes;
}

static jf_change any_axes(still_rows *made, jf_random *random)
{
    made->rotation = (int)jf_random_below(random, (uint32_t)made->lattice.count);
    jf_change change = made->lattice.rotations[made->rotation];
    for (int i = 0; i < 3 && !made->plan.keeps_axes; i++) {
        const int times = (int)jf_random_below(random, 3) - 1;
        for (int j = 0; j < 3; j++)
            change.rows[i][j] += times * change.rows[(i + 1) % 3][j];
    }
    return change;
}

static shot draw_shot(still_rows *made, size_t number)
{
    const still_plan *plan = &made->plan;
    shot own = {.random = jf_random_branch((jf_random){plan->seed}, (int64_t)number)};
    jf_random *random = &own.random;
    made->is_stranger = jf_random_uniform(random) < plan->strangers;
    made->has_other_cell = jf_random_uniform(random) < plan->other_cells;
    made->scale = exp(plan->scale_spread * jf_random_normal(random));
    made->b_factor = plan->b_spread * jf_random_normal(random);
    jf_basis axes =
        strained(oriented_at_random(&made->structure.reduced, random), plan->cell_spread, random);
    axes.v[0] = jf_scale(axes.v[0], made->has_other_cell ? 1.07 : 1);
    const jf_basis tilted =
        turned(axes, jf_scale(random_vector(random), plan->orientation_error * JF_DEGREE));
    const jf_basis reported = strained(tilted, plan->cell_error, random);
    own.truth = jf_reciprocal(&axes), own.reported = jf_reciprocal(&reported);
    own.to_own = any_axes(made, random);
    own.wavelength =
        plan->crystal.wavelength * (1 + plan->bandwidth * jf_random_normal(random) / 2);
    own.mosaicity =
        plan->mosaicity * JF_DEGREE * exp(plan->width_spread * jf_random_normal(random));
    own.domain_width = plan->domain_width * exp(plan->width_spread * jf_random_normal(random));
    own.window = 2.2 * exp(0.15 * jf_random_normal(random));
    own.widest = jf_unit(random_vector(random));
    made->crystal = (jf_observed_crystal){
        {.has_lattice = true,
         .geometry = {.beam = {0, 0, -1}, .wavelength = plan->crystal.wavelength},
         .lattice = jf_lattice_of_axes(jf_changed(&reported, &own.to_own), JF_CENTRING_P)},
        .has_orientation = true,
        .state = plan->state_change > 0 ? (int32_t)(number % 2) : -1};
    const jf_basis given = jf_axes_of_lattice(&made->crystal.model.lattice);
    made->change = jf_change_between(&given, &reported);
    return own;
}

static double excitation_of(jf_vec3 point, double wavelength)
{
    return wavelength * jf_dot(point, point) / 2 - point.z;
}

static double width_at(const still_rows *made, const shot *own, double square, double anisotropy)
{
    return sqrt(jf_square(own->domain_width) + jf_square(own->mosaicity) * square * anisotropy +
                jf_square(made->plan.bandwidth * own->wavelength * square / 2));
}

static void observe(still_rows *made, shot *own, const int32_t hkl[3])
{
    const still_plan *plan = &made->plan;
    const jf_vec3 reported = jf_combine(&own->reported, jf_row(hkl));
    const double square = jf_dot(reported, reported);
    if (square == 0 || square * jf_square(plan->crystal.d_min) > 1 || made->count == MOST_ROWS ||
        fabs(excitation_of(reported, plan->crystal.wavelength)) >
            own->window * width_at(made, own, square, 1))
        return;
    const jf_vec3 point = jf_combine(&own->truth, jf_row(hkl));
    const double width =
        width_at(made, own, square, 0.7 + jf_square(jf_dot(point, own->widest)) / square);
    const double partiality = 1 / cosh(1.15 * excitation_of(point, own->wavelength) / width);
    const double intensity = made->is_stranger
                                 ? -log(jf_random_uniform(&own->random)) * plan->crystal.counts *
                                       exp(-plan->crystal.b_factor * square / 2)
                                 : true_still_intensity(made, hkl, made->crystal.state);
    const double counts = intensity * partiality * made->scale *
                          exp(plan->proportional_error * jf_random_normal(&own->random) -
                              made->b_factor * square / 2);
    double value =
        counts + sqrt(counts + plan->crystal.background) * jf_random_normal(&own->random);
    value += jf_random_uniform(&own->random) < plan->zingers ? 10 * plan->crystal.counts : 0;
    int32_t given[3];
    jf_reindex(&own->to_own, hkl, given);
    made->rows[made->count++] = (jf_observation){
        {(int16_t)given[0], (int16_t)given[1], (int16_t)given[2]},
        .partiality = 1,
        .summed = {(float)value, (float)sqrt(fmax(value, 0) + plan->crystal.background)}};
}

/* A line of constant h and k is near the sphere where it enters and where it leaves. */
static void observe_line(still_rows *made, shot *own, int32_t h, int32_t k, double reach)
{
    const double wavelength = made->plan.crystal.wavelength;
    const jf_vec3 start = jf_combine(&own->reported, jf_vec(h, k, 0)), step = own->reported.v[2];
    const double curve = wavelength * jf_dot(step, step) / 2;
    const double middle = (step.z - wavelength * jf_dot(start, step)) / (2 * curve);
    const double depth = middle * middle - excitation_of(start, wavelength) / curve;
    if (depth + reach / curve < 0)
        return;
    const double outer = sqrt(depth + reach / curve), inner = sqrt(fmax(depth - reach / curve, 0));
    int32_t l = (int32_t)ceil(middle - outer);
    for (; l < middle - inner; l++)
        observe(made, own, (int32_t[]){h, k, l});
    for (l = JF_MAX(l, (int32_t)ceil(middle + inner)); l < middle + outer; l++)
        observe(made, own, (int32_t[]){h, k, l});
}

void make_still(still_rows *made, size_t number)
{
    shot own = draw_shot(made, number);
    const double reach =
        own.window * width_at(made, &own, 1 / jf_square(made->plan.crystal.d_min), 1);
    made->count = 0;
    for (int32_t h = -made->reach[0]; h <= made->reach[0]; h++)
        for (int32_t k = -made->reach[1]; k <= made->reach[1]; k++)
            observe_line(made, &own, h, k, reach);
}

/* Scores */

/* Of a value x, with its sigma, beside its truth t. */
typedef struct moments {
    double n, x, t, xx, xt, tt, weighted_xx, weighted_xt, weighted_tt;
} moments;

static void add_moments(moments *own, double x, double sigma, double t)
{
    own->n++, own->x += x, own->t += t, own->xx += x * x, own->xt += x * t, own->tt += t * t;
    own->weighted_xx += x * x / (sigma * sigma), own->weighted_xt += x * t / (sigma * sigma);
    own->weighted_tt += t * t / (sigma * sigma);
}

static double correlation_of(const moments *m)
{
    return (m->n * m->xt - m->x * m->t) /
           sqrt((m->n * m->xx - m->x * m->x) * (m->n * m->tt - m->t * m->t));
}

/* `to_reduced` gives the reduced axes' indices from the merge's, with fractions. */
static still_score score_as(const still_rows *made, const jf_uniques *uniques,
                            const jf_basis *to_reduced, int state)
{
    const jf_basis reciprocal = jf_reciprocal(&made->structure.reduced);
    moments shells[SHELLS] = {{0}}, differences = {0};
    for (const jf_unique *each = uniques->all; each < uniques->all + uniques->count; each++) {
        const jf_vec3 at = jf_nearest_whole(
            jf_project(to_reduced, jf_vec(each->hkl[0], each->hkl[1], each->hkl[2])));
        const int32_t hkl[3] = {(int32_t)at.x, (int32_t)at.y, (int32_t)at.z};
        const double plus = true_still_intensity(made, hkl, state);
        const double minus =
            true_still_intensity(made, (int32_t[]){-hkl[0], -hkl[1], -hkl[2]}, state);
        const double share = jf_length(jf_combine(&reciprocal, at)) * made->plan.crystal.d_min;
        if (share < 1 && plus > 0)
            add_moments(&shells[(int)(SHELLS * share * share * share)], each->mean.value,
                        each->mean.sigma, (plus + minus) / 2);
        if (each->plus.sigma > 0 && each->minus.sigma > 0)
            add_moments(&differences, each->plus.value - each->minus.value, 1, plus - minus);
    }
    still_score score = {.anomalous = correlation_of(&differences)};
    double count = 0;
    for (const moments *m = shells; m < shells + SHELLS; m++) {
        const double scale = m->x / m->t;
        if (m->n < 5)
            continue;
        count++, score.correlation += correlation_of(m);
        score.error +=
            sqrt((m->xx - 2 * scale * m->xt + scale * scale * m->tt) / m->n) * m->n / fabs(m->x);
        score.spread += sqrt(
            (m->weighted_xx - 2 * scale * m->weighted_xt + scale * scale * m->weighted_tt) / m->n);
    }
    return (still_score){score.error / count, score.correlation / count, score.spread / count,
                         score.anomalous};
}

still_score score_merged_stills(const still_rows *made, const jf_uniques *uniques,
                                const jf_unit_cell *cell, const char *space_group, int state)
{
    jf_basis axes;
    jf_error error;
    if (!jf_axes_of(cell, &axes, &error))
        testAbort("%s", error.text);
    const jf_basis primitive = jf_primitive(&axes, jf_centring_of_letter(space_group[0]));
    const jf_basis like = jf_axes_like(&primitive, &made->structure.reduced),
                   reciprocal = jf_reciprocal(&axes);
    still_score best = {.correlation = -INFINITY};
    for (int i = 0; i < made->lattice.count; i++) {
        jf_basis to_reduced = jf_changed(&like, &made->lattice.rotations[i]);
        for (int j = 0; j < 3; j++)
            to_reduced.v[j] = jf_project(&reciprocal, to_reduced.v[j]);
        const still_score score = score_as(made, uniques, &to_reduced, state);
        best = score.correlation > best.correlation ? score : best;
    }
    return best;
}

still_score score_plain_mean(still_rows *made, size_t count)
{
    const jf_change change = to_plan_axes(made);
    const jf_basis back = jf_reciprocal(
        &(jf_basis){{jf_row(change.rows[0]), jf_row(change.rows[1]), jf_row(change.rows[2])}});
    jf_uniques plain = {.all = allocated(box_size(made), sizeof(jf_unique))};
    for (size_t i = 0; i < count; i++) {
        make_still(made, i);
        const jf_change both = jf_change_after(&change, &made->change);
        const jf_equivalents all = jf_equivalents_of(made->structure.group, &both);
        for (size_t j = 0; j < made->count && !made->is_stranger && !made->has_other_cell; j++) {
            int16_t first[3];
            jf_indices_of(llabs(jf_signed_key(&all, made->rows[j].hkl)), first);
            const jf_vec3 at =
                jf_nearest_whole(jf_combine(&back, jf_vec(first[0], first[1], first[2])));
            const size_t place =
                place_of(made, (int32_t[]){(int32_t)at.x, (int32_t)at.y, (int32_t)at.z});
            if (place == SIZE_MAX)
                continue;
            jf_unique *own = &plain.all[place];
            own->hkl[0] = (int16_t)at.x, own->hkl[1] = (int16_t)at.y, own->hkl[2] = (int16_t)at.z;
            own->count++, own->sum += made->rows[j].summed.value;
            own->mean = (jf_estimate){own->sum / (float)own->count, 1};
        }
    }
    for (size_t i = 0; i < box_size(made); i++)
        if (plain.all[i].count > 0)
            plain.all[plain.count++] = plain.all[i];
    const still_score score =
        score_as(made, &plain, &(jf_basis){{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}, 0);
    free(plain.all);
    return score;
}
