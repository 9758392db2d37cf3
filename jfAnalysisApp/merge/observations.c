#include "merge/observations.h"

#include "model/like_axes.h"

/* Not reduced, so that they stay the same while the cell is refined. */
static jf_basis primitive_axes(const jf_lattice *lattice)
{
    const jf_basis own = jf_axes_of_lattice(lattice);
    jf_basis axes = jf_primitive(&own, (jf_centring)lattice->centring);
    const double hand = jf_volume(&axes) > 0 ? 1 : -1;
    for (int i = 0; i < 3; i++)
        axes.v[i] = jf_scale(axes.v[i], hand);
    return axes;
}

jf_observed_crystal jf_observed_crystal_of(const jf_measured_crystal *crystal)
{
    jf_observed_crystal own = {crystal->model,        true,
                               crystal->mosaicity,    crystal->domain_width,
                               crystal->image_number, .state = crystal->split - 1};
    jf_model *model = &own.model;
    jf_basis axes = primitive_axes(&model->lattice);
    if (!jf_rotates(model)) {
        for (int i = 0; i < 3 && model->has_axis && model->has_scan; i++)
            axes.v[i] = jf_rotate(axes.v[i], model->axis, model->scan.start * JF_DEGREE);
        model->scan = (jf_scan){.frames = 1};
    }
    model->lattice = jf_lattice_of_axes(axes, JF_CENTRING_P);
    return own;
}

static jf_estimate corrected(const jf_whole_reflection *row, uint32_t flag, double factor)
{
    const jf_estimate counts = flag == JF_WHOLE_FITTED ? row->fitted : row->summed;
    const jf_estimate own = {(float)(counts.value * factor), (float)(counts.sigma * factor)};
    const bool is_sound = isfinite(own.value) && isfinite(own.sigma) && own.sigma > 0;
    return (row->flags & flag) && is_sound ? own : (jf_estimate){0};
}

size_t jf_observe(const jf_measured_crystal *crystal, const jf_whole_reflection *reflections,
                  size_t count, jf_observation *rows)
{
    const bool is_still = !jf_rotates(&crystal->model);
    const jf_basis own = jf_axes_of_lattice(&crystal->model.lattice);
    const jf_basis reciprocal = jf_reciprocal(&own), axes = primitive_axes(&crystal->model.lattice);
    size_t kept = 0;
    for (const jf_whole_reflection *from = reflections; from < reflections + count; from++) {
        const jf_vec3 point = jf_combine(&reciprocal, jf_vec(from->h, from->k, from->l));
        const jf_vec3 hkl = jf_nearest_whole(jf_project(&axes, point));
        if (!(jf_largest_part(hkl) <= JF_MOST_INDEX) ||
            !(is_still || from->partiality >= JF_LEAST_PARTIALITY))
            continue;
        const double factor = jf_correction_of(from, is_still);
        const jf_observation row = {{(int16_t)hkl.x, (int16_t)hkl.y, (int16_t)hkl.z},
                                    .z = from->predicted.z,
                                    .partiality = from->partiality,
                                    .fitted = corrected(from, JF_WHOLE_FITTED, factor),
                                    .summed = corrected(from, JF_WHOLE_SUMMED, factor)};
        if (row.fitted.sigma > 0 || row.summed.sigma > 0)
            rows[kept++] = row;
    }
    return kept;
}
