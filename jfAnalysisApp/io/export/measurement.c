#include "io/export/measurement.h"

/* In per cent or degrees. */
#define ALIKE_CELLS 3.0
#define EQUAL_CELLS 0.5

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

static jf_basis primitive_of(const jf_lattice *lattice)
{
    const jf_basis axes = jf_axes_of_lattice(lattice);
    return lattice->centring == JF_CENTRING_P && jf_volume(&axes) > 0 ? axes
                                                                      : jf_reduced_axes(lattice);
}

/* By the cell alone. */
static jf_basis primitive_like(const jf_lattice *lattice, const jf_measurement *first)
{
    const jf_basis axes = jf_axes_of_lattice(lattice), model = jf_measurement_axes(first);
    const jf_basis likewise = in_setting(&axes, &first->setting);
    if (lattice->centring == first->model.lattice.centring && jf_volume(&likewise) > 0 &&
        jf_cell_difference(&likewise, &model) < ALIKE_CELLS)
        return likewise;
    const jf_basis reduced = jf_reduced_axes(lattice), wanted = jf_niggli(model);
    const jf_basis like = jf_axes_like(&reduced, &wanted);
    const jf_change back = jf_change_between(&wanted, &model);
    return jf_changed(&like, &back);
}

/* Among equal cells a sweep's orientation decides, so that a crystal's sweeps are indexed alike
 * even where its lattice has more symmetry than its intensities. */
static jf_basis axes_like_first(const jf_measurement *own, const jf_measurement *first)
{
    const jf_basis like = primitive_like(&own->model.lattice, first);
    if (!jf_rotates(&own->model))
        return like;
    const jf_basis model = jf_measurement_axes(first);
    const jf_lattice given = jf_lattice_of_axes(like, JF_CENTRING_P);
    const jf_lattice wanted = jf_lattice_of_axes(model, JF_CENTRING_P);
    const jf_lattice turned = jf_lattice_like(&given, &wanted);
    const jf_basis nearest = jf_axes_of_lattice(&turned);
    const double loss = jf_cell_difference(&nearest, &model) - jf_cell_difference(&like, &model);
    return loss < EQUAL_CELLS ? nearest : like;
}

void jf_choose_settings(const jf_measurements *list)
{
    for (size_t i = 0; i < list->count; i++) {
        jf_measurement *own = &list->each[i];
        const jf_basis axes = jf_axes_of_lattice(&own->model.lattice);
        const jf_basis primitive =
            i ? axes_like_first(own, list->each) : primitive_of(&own->model.lattice);
        own->setting = setting_between(&axes, &primitive);
    }
}

jf_basis jf_measurement_axes(const jf_measurement *own)
{
    const jf_basis axes = jf_axes_of_lattice(&own->model.lattice);
    return in_setting(&axes, &own->setting);
}

jf_basis jf_measurement_axes_at(const jf_measurement *own, double z)
{
    if (!own->path)
        return jf_measurement_axes(own);
    const jf_lattice lattice = jf_lattice_at(own->path, own->sense * jf_measurement_angle(own, z));
    const jf_basis axes = jf_axes_of_lattice(&lattice);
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
