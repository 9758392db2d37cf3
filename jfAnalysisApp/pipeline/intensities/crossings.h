/* Where a lattice's points cross the Ewald sphere near a block of frames. The rows are those of
 * stages/predict.h, but have no partiality, and each is kept by its own rocking width. */
#ifndef JF_PIPELINE_INTENSITIES_CROSSINGS_H
#define JF_PIPELINE_INTENSITIES_CROSSINGS_H

#include "cpu/lattice_points.h"
#include "integrate/passages.h"
#include "refine/modules.h"

typedef struct jf_crossings {
    jf_line_solver solver;           /* its plan has no bandwidth, and the widest rocking curve */
    const jf_block_of_frames *block; /* it need have no shape */
    const jf_spot_shape *shape;      /* for the beam's place */
    double before, after; /* rocking widths by which a centre may lie outside the block */
    double speed;         /* of the crystal's turning, over the goniometer's */
    const jf_module_offsets *offsets; /* or NULL */
} jf_crossings;

/* For the solver of a jf_crossings. */
size_t jf_solve_crossings(const jf_line_solver *solver, const jf_line *line, jf_reflection *rows);

#endif
