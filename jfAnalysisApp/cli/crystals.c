#include "cli/crystals.h"

#include <stdio.h>

#include "io/disk.h"
#include "io/expt.h"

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
    return !found->indexed || jf_expt_write_for(jf_path_in(folder, "indexed.expt").text,
                                                &found->model, frames_path, error);
}
