/* The cells of the crystals that `process` has measured. */
#ifndef JF_CLI_PROCESS_CELLS_H
#define JF_CLI_PROCESS_CELLS_H

#include "model/dataset.h"
#include "model/like_axes.h"

/* Start from zeros. The mean of cells of one class is of that class. */
typedef struct jf_cell_mean {
    jf_unit_cell cell;
    double weight;
} jf_cell_mean;

void jf_add_cell(jf_cell_mean *mean, jf_unit_cell cell, double weight);
jf_unit_cell jf_cell_of_lattice(const jf_lattice *lattice);
/* The one with the most reflections; NULL if none has any. */
const jf_measured_crystal *jf_richest_crystal(const jf_dataset *dataset);
/* Indexing chooses arbitrarily among axes that the lattice's symmetry makes alike, though the
 * intensities may not be. This gives the reference's axes to each crystal that lies as it does. */
void jf_align_crystals(jf_dataset *dataset, const jf_lattice *reference);

#endif
