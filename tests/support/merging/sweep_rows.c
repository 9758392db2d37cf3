#include "support/merging/sweep_rows.h"

#include <epicsUnitTest.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "merge/equivalents.h"
#include "model/like_axes.h"
#include "sim/random.h"

enum { PIXELS = 2000 };
#define LEAST_ZETA 0.05

sweep_plan usual_sweep_plan(const char *space_group, jf_unit_cell cell, uint64_t seed)
{
    return (sweep_plan){.space_group = space_group,
                        .cell = cell,
                        .structure_seed = seed,
                        .b_factor = 25,
                        .seed = seed,
                        .sweeps = 1,
                        .range = 90,
                        .step = 0.5,
                        .wavelength = 1,
                        .d_min = 2.5,
                        .cell_error = 0.001,
                        .counts = 1000,
                        .background = 100,
                        .swing = 0.15,
                        .decay = 3,
                        .absorption = 0.2,
                        .proportional_error = 0.03};
}

/* The true intensities */

static jf_vec3 turned(const jf_change *change, jf_vec3 v)
{
    return jf_vec(jf_dot(jf_row(change->rows[0]), v), jf_dot(jf_row(change->rows[1]), v),
                  jf_dot(jf_row(change->rows[2]), v));
}

static jf_index_key key_of(jf_vec3 hkl)
{
    return jf_key_of((int32_t)lround(hkl.x), (int32_t)lround(hkl.y), (int32_t)lround(hkl.z));
}

/* Of mean square 1. `part` tells apart the terms of one reflection. */
static jf_vec3 random_amplitude(const sweep_rows *made, int part, jf_index_key key, bool is_centric)
{
    jf_random random =
        jf_random_branch(jf_random_branch((jf_random){made->plan.structure_seed}, part), key);
    const double real = jf_random_normal(&random), imaginary = jf_random_normal(&random);
    return is_centric ? jf_vec(real, 0, 0) : jf_scale(jf_vec(real, imaginary, 0), sqrt(0.5));
}

/* The part that has the higher symmetry. */
static jf_vec3 common_amplitude(const sweep_rows *made, jf_vec3 q, bool is_centric)
{
    const jf_vec3 hkl = jf_project(&made->reduced, q);
    jf_index_key most = 0;
    for (int i = 0; i < made->alias_count; i++) {
        const jf_index_key key = key_of(turned(&made->aliases[i], hkl));
        most = JF_MAX(most, llabs(key));
        is_centric |= key == -key_of(hkl);
    }
    return random_amplitude(made, 2, most, is_centric);
}

static double untwinned_intensity(const sweep_rows *made, jf_vec3 q)
{
    const sweep_plan *plan = &made->plan;
    const jf_vec3 whole = jf_nearest_whole(jf_project(&made->axes, q));
    int32_t hkl[3] = {(int32_t)whole.x, (int32_t)whole.y, (int32_t)whole.z};
    if (jf_is_absent(made->group, hkl))
        return 0;
    const double sign = jf_to_asymmetric_unit(made->group, hkl) % 2 ? 1 : -1;
    const bool is_centric = jf_is_centric(made->group, hkl);
    const jf_index_key key = jf_key_of(hkl[0], hkl[1], hkl[2]);
    const double common = sqrt(plan->pseudo_correlation);
    jf_vec3 f = jf_scale(random_amplitude(made, 0, key, is_centric), sqrt(1 - common));
    if (common > 0)
        f = jf_add_scaled(f, common_amplitude(made, q, is_centric), sqrt(common));
    if (!is_centric && plan->anomalous > 0)
        f = jf_add_scaled(f, random_amplitude(made, 1, key, false),
                          sign * plan->anomalous * sqrt(0.5));
    if (plan->scatter > 0)
        f = jf_scale(f, exp(plan->scatter * random_amplitude(made, 4, key, true).x / 2));
    const double along_c = jf_dot(q, jf_unit(jf_cross(made->axes.v[0], made->axes.v[1])));
    return plan->counts * jf_dot(f, f) * jf_epsilon(made->group, hkl) *
           (1 + ((hkl[0] + hkl[2]) % 2 ? -1 : 1) * plan->pseudo_translation) *
           exp(-(plan->b_factor * jf_dot(q, q) + plan->anisotropy * along_c * along_c) / 2);
}

double true_intensity(const sweep_rows *made, const int32_t hkl[3])
{
    const jf_basis reciprocal = jf_reciprocal(&made->axes), reduced = jf_reciprocal(&made->reduced);
    const jf_vec3 q = jf_combine(&reciprocal, jf_row(hkl));
    const double own = untwinned_intensity(made, q), share = made->plan.twin_fraction;
    if (share == 0)
        return own;
    const jf_vec3 mate = turned(&made->aliases[0], jf_project(&made->reduced, q));
    return (1 - share) * own + share * untwinned_intensity(made, jf_combine(&reduced, mate));
}

/* A twofold axis that the group lacks */

static jf_change product(const jf_change *one, const jf_change *other)
{
    jf_change both = {{{0}}};
    for (int i = 0; i < 27; i++)
        both.rows[i / 9][i / 3 % 3] += one->rows[i / 9][i % 3] * other->rows[i % 3][i / 3 % 3];
    return both;
}

/* Whether it is new. */
static bool add_alias(sweep_rows *made, jf_change alias)
{
    for (int i = 0; i < made->alias_count; i++)
        if (memcmp(&made->aliases[i], &alias, sizeof alias) == 0)
            return false;
    if (made->alias_count == (int)JF_COUNT(made->aliases))
        testAbort("that lattice has too many twofold axes");
    made->aliases[made->alias_count++] = alias;
    return true;
}

static void add_own_rotations(sweep_rows *made)
{
    const jf_basis reciprocal = jf_reciprocal(&made->axes);
    for (uint32_t i = 0; i < made->group->operator_count; i++) {
        const jf_operator *op = &made->group->operators[i];
        const jf_basis matrix = {
            {jf_row(op->rotation[0]), jf_row(op->rotation[1]), jf_row(op->rotation[2])}};
        jf_basis moved;
        for (int j = 0; j < 3; j++) {
            const jf_vec3 place = jf_project(&matrix, jf_project(&reciprocal, made->reduced.v[j]));
            moved.v[j] = jf_scale(jf_combine(&made->axes, place), jf_volume(&matrix));
        }
        add_alias(made, jf_change_between(&made->reduced, &moved));
    }
}

static void pick_twofold(sweep_rows *made, jf_random random)
{
    jf_symmetry classes[JF_MOST_SYMMETRIES];
    const int count = jf_list_symmetries(&made->reduced, 1, classes);
    const int first = (int)jf_random_below(&random, (uint32_t)count);
    for (int i = 0; i < count; i++) {
        made->alias_count = 0;
        add_own_rotations(made);
        const int own_count = made->alias_count;
        const jf_symmetry *near = &classes[(first + i) % count];
        if (jf_bravais_symbol(near->bravais)[0] != 'm')
            continue;
        jf_basis axes = jf_changed(&made->reduced, &near->change);
        axes.v[0] = jf_scale(axes.v[0], -1), axes.v[2] = jf_scale(axes.v[2], -1);
        const jf_basis moved = jf_changed_back(&axes, &near->change);
        const jf_change twofold = jf_change_between(&made->reduced, &moved);
        if (!add_alias(made, twofold))
            continue;
        made->aliases[made->alias_count - 1] = made->aliases[0];
        made->aliases[0] = twofold;
        for (int one = 0; one < made->alias_count; one++)
            for (int other = 0; other < made->alias_count; other++)
                add_alias(made, product(&made->aliases[one], &made->aliases[other]));
        /* Any other twin law would leave the intensities with less symmetry than the crystal. */
        if (made->plan.twin_fraction == 0 || made->alias_count == 2 * own_count)
            return;
    }
    testAbort("that lattice has no twofold axis to add to %s", made->group->name);
}

/* The experiment */

typedef struct sweep {
    uint16_t number;
    jf_model model;
    jf_basis axes;      /* the plan's, in the laboratory at an angle of 0 */
    jf_basis own;       /* likewise, those that the rows are on */
    jf_basis ellipsoid; /* unit axes, each over its semi-axis */
    double phases[2], level;
    jf_random random;
} sweep;

static jf_vec3 random_vector(jf_random *random)
{
    const double x = jf_random_normal(random), y = jf_random_normal(random);
    return jf_vec(x, y, jf_random_normal(random));
}

static jf_basis at_random(const jf_basis *axes, jf_random *random)
{
    const jf_vec3 x = jf_unit(random_vector(random));
    const jf_vec3 y = jf_unit(jf_cross(x, random_vector(random)));
    const jf_basis frame = {{x, y, jf_cross(x, y)}};
    return (jf_basis){{jf_combine(&frame, axes->v[0]), jf_combine(&frame, axes->v[1]),
                       jf_combine(&frame, axes->v[2])}};
}

static jf_basis other_axes(jf_basis axes, jf_random *random)
{
    for (int step = 0; step < 5; step++) {
        const uint32_t i = jf_random_below(random, 3), j = (i + 1 + jf_random_below(random, 2)) % 3;
        const jf_vec3 kept = axes.v[i];
        axes.v[i] = step < 4 ? axes.v[j] : jf_add(kept, axes.v[j]);
        axes.v[j] = step < 4 ? jf_scale(kept, -1) : axes.v[j];
    }
    return axes;
}

static jf_basis strained(const jf_basis *axes, double amount, jf_random *random)
{
    const jf_vec3 along = random_vector(random), shear = jf_scale(random_vector(random), 0.5);
    const jf_basis strain = {{jf_vec(along.x, shear.z, shear.y), jf_vec(shear.z, along.y, shear.x),
                              jf_vec(shear.y, shear.x, along.z)}};
    jf_basis changed;
    for (int i = 0; i < 3; i++)
        changed.v[i] = jf_add_scaled(axes->v[i], jf_project(&strain, axes->v[i]), amount);
    return changed;
}

static jf_model model_of(const sweep_plan *plan, uint32_t number)
{
    const double two_theta = 2 * asin(fmin(plan->wavelength / plan->d_min / 2, 1)), pixel = 0.1;
    const bool fits = two_theta < 80 * JF_DEGREE;
    const jf_typed_geometry typed = {.beam_x = PIXELS / 2.0,
                                     .beam_y = PIXELS / 2.0,
                                     .distance = fits ? PIXELS * pixel / 2 / tan(two_theta) : 1,
                                     .pixel_x = pixel,
                                     .wavelength = plan->wavelength};
    jf_model model = {.has_geometry = fits,
                      .has_axis = true,
                      .has_scan = true,
                      .has_lattice = true,
                      .geometry = jf_geometry_from_typed(&typed),
                      .axis = jf_vec(1, 0, 0),
                      .scan = {plan->start + (plan->keeps_orientation ? number * plan->range : 0),
                               plan->step, (uint32_t)lround(plan->range / plan->step)}};
    model.geometry.width = model.geometry.height = PIXELS;
    return model;
}

static sweep mount(const sweep_rows *made, uint16_t number)
{
    const sweep_plan *plan = &made->plan;
    const jf_random seed = {plan->seed};
    jf_random place = jf_random_branch(seed, 100 + (plan->keeps_orientation ? 0 : number));
    const jf_basis shape = {{jf_vec(1 / 0.6, 0, 0), jf_vec(0, 1, 0), jf_vec(0, 0, 1 / 1.4)}};
    sweep own = {number, model_of(plan, number), at_random(&made->axes, &place),
                 .random = jf_random_branch(seed, 200 + number)};
    own.ellipsoid = at_random(&shape, &place);
    for (int i = 0; i < 2; i++)
        own.phases[i] = 2 * JF_PI * jf_random_uniform(&place);
    own.level = number ? 2 * jf_random_normal(&own.random) : 0;
    own.own = jf_primitive(&own.axes, jf_centring_of_letter(made->group->centring));
    if (!plan->keeps_axes)
        own.own = other_axes(jf_niggli(own.own), &own.random);
    own.model.lattice =
        jf_lattice_of_axes(strained(&own.own, plan->cell_error, &own.random), JF_CENTRING_P);
    return own;
}

static double dose_at(const sweep_plan *plan, const sweep *own, double z)
{
    return (own->number + z / own->model.scan.frames) / plan->sweeps;
}

/* `q` is at an angle of 0, and `z` says when it diffracts. */
static double scale_at(const sweep_plan *plan, const sweep *own, jf_vec3 q, double z)
{
    const jf_model *model = &own->model;
    const double phi = (model->scan.start + z * model->scan.step) * JF_DEGREE;
    const jf_vec3 in = jf_rotate(model->geometry.beam, model->axis, -phi);
    const jf_vec3 out = jf_add_scaled(in, q, plan->wavelength);
    const double path = 1 / jf_length(jf_project(&own->ellipsoid, in)) +
                        1 / jf_length(jf_project(&own->ellipsoid, out));
    const double wave = sin(2 * phi + own->phases[0]) + 0.4 * sin(5 * phi + own->phases[1]);
    return exp(plan->swing * (wave + own->level) - plan->absorption * (path - 2) -
               plan->decay * dose_at(plan, own, z) * jf_dot(q, q) / 2);
}

typedef struct made_row {
    jf_observation row;
    row_truth truth;
} made_row;

/* What is recorded in place of the counts that are due. */
static double spoil(const sweep_plan *plan, sweep *own, double counts, made_row *made)
{
    const bool is_bad =
        own->number == 0 && (uint32_t)made->row.z - plan->first_bad_frame < plan->bad_frames;
    const double chance = jf_random_uniform(&own->random), size = jf_random_uniform(&own->random);
    made->truth.is_outlier = is_bad || chance < plan->outliers;
    if (is_bad || chance < plan->outliers / 2)
        return counts * 0.4 * size;
    if (chance < plan->outliers)
        return counts + (plan->counts + counts) * (1 + 10 * size);
    return counts * fmax(1 + plan->proportional_error * jf_random_normal(&own->random), 0);
}

static double damaged(const sweep_rows *all, const sweep *own, jf_vec3 q, const made_row *made)
{
    const sweep_plan *plan = &all->plan;
    if (plan->damage == 0 || made->truth.intensity == 0)
        return made->truth.intensity;
    int32_t hkl[3] = {made->truth.hkl[0], made->truth.hkl[1], made->truth.hkl[2]};
    jf_to_asymmetric_unit(all->group, hkl);
    const double usual = sqrt(plan->counts * exp(-plan->b_factor * jf_dot(q, q) / 2));
    const double change = random_amplitude(all, 3, jf_key_of(hkl[0], hkl[1], hkl[2]), true).x;
    return jf_square(sqrt(made->truth.intensity) +
                     plan->damage * dose_at(plan, own, made->row.z) * usual * change);
}

static void measure(const sweep_plan *plan, sweep *own, double intensity, double zeta,
                    made_row *made)
{
    const double due = spoil(plan, own, intensity * made->truth.scale / zeta, made);
    const double noise = sqrt(plan->background / zeta);
    const double counts = jf_poisson(&own->random, due) + noise * jf_random_normal(&own->random);
    made->row.fitted = made->row.summed = (jf_estimate){
        (float)(counts * zeta), (float)(sqrt(fmax(counts, 0) + noise * noise + 1) * zeta)};
}

typedef struct row_list {
    jf_buffer memory;
    size_t count;
} row_list;

static made_row *new_row(row_list *list)
{
    jf_error error;
    const size_t bytes = (list->count + 1) * sizeof(made_row);
    if (bytes > list->memory.bytes && !jf_buffer_reserve(&list->memory, 2 * bytes, &error))
        testAbort("out of memory");
    return (made_row *)list->memory.data + list->count++;
}

/* Adds a row for each time that it passes through Ewald's sphere. */
static void observe(const sweep_rows *made, sweep *own, jf_vec3 q, row_list *list)
{
    const sweep_plan *plan = &made->plan;
    const jf_model *model = &own->model;
    const jf_vec3 beam = model->geometry.beam;
    const double a = jf_dot(beam, q), b = jf_dot(beam, jf_cross(model->axis, q));
    const double cosine = -plan->wavelength * jf_dot(q, q) / 2 / sqrt(a * a + b * b);
    const jf_vec3 hkl = jf_nearest_whole(jf_project(&own->own, q));
    const jf_vec3 usual = jf_nearest_whole(jf_project(&own->axes, q));
    for (int side = -1; side <= 1 && fabs(cosine) < 1; side += 2) {
        const double phi = atan2(b, a) + side * acos(cosine);
        const double past = phi / JF_DEGREE - model->scan.start;
        for (int turn = (int)ceil(-past / 360);; turn++) {
            const float z = (float)((past + 360 * turn) / plan->step);
            if (z >= (float)model->scan.frames)
                break;
            const double zeta =
                fabs(jf_dot(model->axis, jf_unit(jf_cross(jf_rotate(q, model->axis, phi), beam))));
            if (zeta < LEAST_ZETA)
                break;
            made_row *row = new_row(list);
            *row = (made_row){
                {{(int16_t)hkl.x, (int16_t)hkl.y, (int16_t)hkl.z}, own->number, z, .partiality = 1},
                {{(int32_t)usual.x, (int32_t)usual.y, (int32_t)usual.z},
                 .scale = scale_at(plan, own, q, z)}};
            row->truth.intensity = true_intensity(made, row->truth.hkl);
            measure(plan, own, damaged(made, own, q, row), zeta, row);
        }
    }
}

static void turn_crystal(const sweep_rows *made, sweep *own, row_list *list)
{
    const jf_basis reduced = jf_niggli(own->own), reciprocal = jf_reciprocal(&reduced);
    int most[3];
    for (int i = 0; i < 3; i++)
        most[i] = (int)(jf_length(reduced.v[i]) / made->plan.d_min);
    for (int h = -most[0]; h <= most[0]; h++)
        for (int k = -most[1]; k <= most[1]; k++)
            for (int l = -most[2]; l <= most[2]; l++) {
                const jf_vec3 q = jf_combine(&reciprocal, jf_vec(h, k, l));
                if ((h || k || l) && jf_dot(q, q) * jf_square(made->plan.d_min) <= 1)
                    observe(made, own, q, list);
            }
}

static int by_time(const void *a, const void *b)
{
    const jf_observation *one = a, *other = b;
    if (one->sweep != other->sweep)
        return one->sweep - other->sweep;
    return one->z != other->z ? (one->z > other->z) - (one->z < other->z)
                              : memcmp(one->hkl, other->hkl, sizeof one->hkl);
}

static void take_rows(sweep_rows *made, row_list *list)
{
    made_row *all = list->memory.data;
    jf_observation *rows = calloc(list->count + 1, sizeof *rows);
    made->truths = calloc(list->count + 1, sizeof *made->truths);
    if (!rows || !made->truths)
        testAbort("out of memory");
    if (all)
        qsort(all, list->count, sizeof *all, by_time);
    for (size_t i = 0; all && i < list->count; i++)
        rows[i] = all[i].row, made->truths[i] = all[i].truth;
    made->sweeps.rows = rows, made->sweeps.row_count = list->count;
    free(all);
}

sweep_rows make_sweep_rows(const sweep_plan *plan)
{
    jf_error error = {0};
    sweep_rows made = {.plan = *plan, .group = jf_space_group_create(plan->space_group, &error)};
    jf_observed_crystal *crystals = calloc(MOST_MADE_SWEEPS, sizeof *crystals);
    if (!made.group || !crystals || plan->sweeps > MOST_MADE_SWEEPS ||
        !jf_axes_of(&plan->cell, &made.axes, &error))
        testAbort("those sweeps cannot be made: %s", error.text);
    made.reduced = jf_niggli(jf_primitive(&made.axes, jf_centring_of_letter(made.group->centring)));
    if (plan->pseudo_correlation > 0 || plan->twin_fraction > 0)
        pick_twofold(&made, (jf_random){plan->structure_seed});
    row_list list = {0};
    for (uint16_t i = 0; i < plan->sweeps; i++) {
        sweep own = mount(&made, i);
        crystals[i] = (jf_observed_crystal){own.model, true, 0.1, .first_frame = 1, .state = -1};
        snprintf(crystals[i].name, sizeof crystals[i].name, "sweep %d", i + 1);
        made.changes[i] = jf_change_between(&own.own, &own.axes);
        turn_crystal(&made, &own, &list);
    }
    made.sweeps.crystals = crystals, made.sweeps.count = plan->sweeps;
    take_rows(&made, &list);
    return made;
}

void free_sweep_rows(sweep_rows *made)
{
    jf_space_group_destroy(made->group);
    free((void *)made->sweeps.crystals);
    free((void *)made->sweeps.rows);
    free(made->truths);
}
