#include "merge/symmetry/rescaling.h"

#include <stdlib.h>

#include "merge/sweeps/scale_model.h"
#include "merge/symmetry/settings.h"
#include "merge/symmetry/wilson.h"

enum { FITTED_ROWS = 5000, ROWS_A_SWEEP = 500 };

static jf_scale_model *fit_scales(const jf_sample *sample, jf_rotations rotations,
                                  const jf_observation *rows, jf_pool *pool, jf_error *error)
{
    const jf_common_lattice *lattice = &sample->lattice;
    jf_change setting, changes[JF_MOST_SWEEPS];
    jf_space_group *group = jf_patterson_group_create(&lattice->group, rotations, &setting, error);
    if (!group)
        return NULL;
    for (size_t i = 0; i < lattice->sweeps.count; i++) {
        const jf_change to_lattice = jf_change_of_sweep(lattice, i);
        changes[i] = jf_change_after(&setting, &to_lattice);
    }
    const jf_scaling_question question = {
        .sweeps = {lattice->sweeps.crystals, rows, lattice->sweeps.count, sample->families.count},
        .group = group,
        .changes = changes,
        .most_rows = JF_MAX((size_t)FITTED_ROWS, ROWS_A_SWEEP * lattice->sweeps.count),
        .pool = pool};
    jf_scale_model *model = jf_scale_model_fit(&question, error);
    jf_space_group_destroy(group);
    return model;
}

bool jf_rescale_sample(jf_sample *sample, jf_rotations rotations, jf_pool *pool, jf_error *error)
{
    jf_normalised *all = sample->families.all;
    jf_observation *rows = jf_allocate(sample->families.count, sizeof *rows, error);
    if (!rows)
        return false;
    for (size_t i = 0; i < sample->families.count; i++) {
        rows[i] = *all[i].source;
        rows[i].fitted = rows[i].summed = jf_best_estimate(&rows[i]);
    }
    jf_scale_model *model = fit_scales(sample, rotations, rows, pool, error);
    for (size_t i = 0; model && i < sample->families.count; i++)
        all[i].unit = jf_scaled(model, &rows[i]).sigma / all[i].sigma;
    sample->is_scaled = model != NULL;
    jf_scale_model_destroy(model);
    free(rows);
    return sample->is_scaled;
}
