#include "io/export/measurement.h"

#define ALIKE_CELLS 3.0 /* per cent or degrees */

enum { SHORT_VECTORS = 27 };

static const jf_basis unchanged = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

jf_measurement jf_measurement_of(const jf_model *model, uint32_t first, const char *frames_path)
{
    jf_measurement own = {*model, 1, first, frames_path, .setting = unchanged};
    jf_lattice *lattice = &own.model.lattice;
    if (jf_rotates(model) && model->scan.step < 0) { /* DIALS predicts nothing if angles fall */
        jf_reverse_sense(&own.model);
        own.sense = -1;
    } else if (!jf_rotates(model) && model->has_axis && model->has_scan) {
        const double angle = model->scan.start * JF_DEGREE;
        lattice->a = jf_rotate(lattice->a, model->axis, angle);
        lattice->b = jf_rotate(lattice->b, model->axis, angle);
        lattice->c = jf_rotate(lattice->c, model->axis, angle);
    }
    return own;
}

bool jf_share_frame(const jf_measurement *one, const jf_measurement *other)
{
    return !jf_rotates(&one->model) && one->part == other->part &&
           one->crystal->place == other->crystal->place;
}

static jf_basis in_setting(const jf_basis *axes, const jf_basis *setting)
{
    return (jf_basis){{jf_combine(axes, setting->v[0]), jf_combine(axes, setting->v[1]),
                       jf_combine(axes, setting->v[2])}};
}

static jf_basis setting_between(const jf_basis *from, const jf_basis *to)
{
    const jf_basis reciprocal = jf_reciprocal(from);
    jf_basis setting;
    for (int i = 0; i < 3; i++) /* a centred cell's lattice points are at sixths */
        setting.v[i] =
            jf_scale(jf_nearest_whole(jf_scale(jf_project(&reciprocal, to->v[i]), 6)), 1.0 / 6);
    return setting;
}

/* The cell decides. Among equal cells the orientation does, so that a crystal's sweeps are indexed
 * alike even where its lattice has more symmetry than its intensities. */
static double unlikeness(const jf_basis *axes, const jf_basis *wanted)
{
    double shift = 0;
    for (int i = 0; i < 3; i++)
        shift =
            fmax(shift, jf_length(jf_subtract(axes->v[i], wanted->v[i])) / jf_length(wanted->v[i]));
    return jf_cell_difference(axes, wanted) + fmin(shift, 0.5);
}

/* Both are reduced. Gives `own` if it has no basis with that cell. */
static jf_basis nearest_basis(const jf_basis *own, const jf_basis *wanted)
{
    jf_vec3 choices[SHORT_VECTORS];
    for (int i = 0; i < SHORT_VECTORS; i++)
        choices[i] = jf_combine(own, jf_row((int[]){i % 3 - 1, i / 3 % 3 - 1, i / 9 - 1}));
    jf_basis best = *own;
    double least = ALIKE_CELLS + 0.5;
    for (int i = 0; i < SHORT_VECTORS * SHORT_VECTORS * SHORT_VECTORS; i++) {
        const jf_basis axes = {{choices[i % SHORT_VECTORS],
                                choices[i / SHORT_VECTORS % SHORT_VECTORS],
                                choices[i / SHORT_VECTORS / SHORT_VECTORS]}};
        if (fabs(jf_volume(&axes) / jf_volume(own) - 1) < 0.5 &&
            unlikeness(&axes, wanted) < least) {
            least = unlikeness(&axes, wanted);
            best = axes;
        }
    }
    return best;
}

static jf_basis primitive_like(const jf_measurement *own, const jf_measurement *first)
{
    const jf_lattice *lattice = &own->model.lattice;
    const jf_basis axes = jf_basis_of(lattice), model = jf_measurement_axes(first);
    const jf_basis likewise = in_setting(&axes, &first->setting);
    if (!jf_rotates(&own->model) && lattice->centring == first->model.lattice.centring &&
        jf_volume(&likewise) > 0 && jf_cell_difference(&likewise, &model) < ALIKE_CELLS)
        return likewise;
    const jf_basis reduced = jf_niggli(jf_primitive(&axes, (jf_centring)lattice->centring));
    const jf_basis wanted = jf_niggli(model);
    const jf_basis like = jf_rotates(&own->model) ? nearest_basis(&reduced, &wanted)
                                                  : jf_axes_like(&reduced, &wanted);
    const jf_change back = jf_change_between(&wanted, &model);
    return jf_changed(&like, &back);
}

static jf_basis primitive_of(const jf_lattice *lattice)
{
    const jf_basis axes = jf_basis_of(lattice);
    return lattice->centring == JF_CENTRING_P && jf_volume(&axes) > 0
               ? axes
               : jf_niggli(jf_primitive(&axes, (jf_centring)lattice->centring));
}

void jf_choose_settings(const jf_measurements *list)
{
    for (size_t i = 0; i < list->count; i++) {
        jf_measurement *own = &list->each[i];
        const jf_basis axes = jf_basis_of(&own->model.lattice);
        const jf_basis primitive =
            i ? primitive_like(own, list->each) : primitive_of(&own->model.lattice);
        own->setting = setting_between(&axes, &primitive);
    }
}

jf_basis jf_measurement_axes(const jf_measurement *own)
{
    const jf_basis axes = jf_basis_of(&own->model.lattice);
    return in_setting(&axes, &own->setting);
}

jf_basis jf_measurement_axes_at(const jf_measurement *own, double z)
{
    if (!own->path)
        return jf_measurement_axes(own);
    const jf_lattice lattice = jf_lattice_at(own->path, own->sense * jf_measurement_angle(own, z));
    const jf_basis axes = jf_basis_of(&lattice);
    return in_setting(&axes, &own->setting);
}

void jf_measurement_indices(const jf_measurement *own, const jf_whole_reflection *row,
                            int32_t hkl[3])
{
    const jf_vec3 whole =
        jf_nearest_whole(jf_project(&own->setting, jf_vec(row->h, row->k, row->l)));
    hkl[0] = (int32_t)whole.x, hkl[1] = (int32_t)whole.y, hkl[2] = (int32_t)whole.z;
}

jf_unit_cell jf_mean_cell(const jf_measurements *list, jf_basis (*axes_of)(const jf_measurement *))
{
    const jf_basis first = axes_of(list->each);
    jf_vec3 lengths = {0}, angles = {0};
    double count = 0;
    for (size_t i = 0; i < list->count; i++) {
        const jf_basis axes = axes_of(&list->each[i]);
        if (jf_cell_difference(&axes, &first) > ALIKE_CELLS)
            continue;
        const jf_unit_cell cell = jf_cell_of(&axes);
        lengths = jf_add(lengths, jf_vec(cell.a, cell.b, cell.c));
        angles = jf_add(angles, jf_vec(cell.alpha, cell.beta, cell.gamma));
        count++;
    }
    lengths = jf_scale(lengths, 1 / count), angles = jf_scale(angles, 1 / count);
    return (jf_unit_cell){lengths.x, lengths.y, lengths.z, angles.x, angles.y, angles.z};
}
