#include "cli/crystals.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/commands.h"
#include "io/expt.h"
#include "io/hall.h"

void jf_crystals_note(jf_crystals *found, const jf_result *result, const jf_model *model)
{
    const bool rotates = model->scan.step != 0;
    if (found->indexed++ && !rotates && result->crystals[0].spots <= found->best.spots)
        return;
    found->frame = result->frame.id;
    found->best = result->crystals[0];
    found->model = *model;
    found->model.has_scan = rotates; /* a still's lattice is in the laboratory already */
}

void jf_crystals_print_cell(const jf_crystals *found)
{
    const jf_crystal *best = &found->best;
    const jf_unit_cell *cell = &best->cell;
    if (!found->indexed)
        return;
    printf("Cell:        %c %.2f %.2f %.2f A, %.2f %.2f %.2f deg (%s", best->centring, cell->a,
           cell->b, cell->c, cell->alpha, cell->beta, cell->gamma, best->bravais);
    printf(found->model.has_scan ? ")\n" : ", frame %d)\n", found->frame);
}

bool jf_crystals_save(const jf_crystals *found, const char *folder, const char *frames_path,
                      jf_error *error)
{
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/indexed.expt", folder);
    if (!found->indexed && access(path, F_OK) == 0)
        jf_complain(0, "warning: no lattice was found, so %s is an earlier run's", path);
    return !found->indexed || jf_expt_write_for(path, &found->model, frames_path, error);
}

static jf_lattice lattice_of(const jf_crystal *crystal)
{
    const double(*axes)[3] = crystal->axes;
    jf_lattice lattice = {jf_vec(axes[0][0], axes[0][1], axes[0][2]),
                          jf_vec(axes[1][0], axes[1][1], axes[1][2]),
                          jf_vec(axes[2][0], axes[2][1], axes[2][2]), JF_CENTRING_R};
    while (lattice.centring && jf_centring_letter(lattice.centring) != crystal->centring)
        lattice.centring--;
    return lattice;
}

jf_model jf_model_of_result(const jf_result *result, jf_model experiment)
{
    jf_typed_geometry typed = jf_geometry_to_typed(&result->geometry);
    typed.beam_x = result->crystals[0].beam_x, typed.beam_y = result->crystals[0].beam_y;
    experiment.geometry = jf_geometry_from_typed(&typed);
    experiment.geometry.width = JF_MAX(result->geometry.width, result->frame.width);
    experiment.geometry.height = JF_MAX(result->geometry.height, result->frame.height);
    experiment.lattice = lattice_of(&result->crystals[0]);
    experiment.has_geometry = experiment.has_lattice = true;
    return experiment;
}
