/* The steps of reading an unmerged MTZ file. */
#ifndef JF_IO_UNMERGED_READING_H
#define JF_IO_UNMERGED_READING_H

#include "io/export/mtz.h"
#include "io/unmerged/unmerged.h"

/* A row of the file, in the order of the columns that are asked for. What it lacks is NaN. */
typedef struct jf_mtz_row {
    float hkl[3], symmetry, batch;
    jf_estimate summed, fitted;
    float fraction, angle, part, flag;
} jf_mtz_row;

/* One for each batch number from the file's least to its greatest. */
typedef struct jf_batch {
    const jf_mtz_batch *header; /* NULL if it has none */
    size_t rows, angled_rows;
    double angle;   /* degrees, at its middle */
    double width;   /* degrees; 0 if its header has none */
    size_t crystal; /* its place among them */
} jf_batch;

typedef struct jf_batches {
    jf_batch *all;
    int32_t first_number;
    size_t count;
} jf_batches;

typedef struct jf_mtz_source {
    jf_mtz mtz;
    jf_space_group *group;
    jf_batches batches;
} jf_mtz_source;

static inline jf_batch *jf_batch_of(const jf_batches *batches, const jf_mtz_row *row)
{
    return &batches->all[(int32_t)row->batch - batches->first_number];
}

/* partials.c. Leaves only whole reflections that can be used, with a sigma of 0 for an estimate
 * that is lacking. Returns how many it has left out. */
size_t jf_make_rows_whole(jf_mtz_row *rows, size_t *count);

/* batches.c. Gives the file its crystals, with their scans. Free `batches->all`. */
bool jf_split_batches(const jf_mtz *mtz, jf_batches *batches, jf_unmerged *file, jf_error *error);

/* orientation.c. In Busing and Levy's frame, which U turns: a* along x, and c along z. False for a
 * cell that cannot be. */
bool jf_standard_axes(const jf_unit_cell *cell, jf_basis *axes);
/* Whether two headers have one crystal, lying alike, in one beam. */
bool jf_headers_agree(const jf_mtz_batch *one, const jf_mtz_batch *other);
/* Gives a crystal its beam, axis and lattice. The rows and the lattice are on the file's axes. A
 * row may be given equivalent indices, if the file's cannot be those that were observed. */
void jf_orient_crystal(jf_observed_crystal *crystal, const jf_mtz_source *source,
                       jf_observation *rows, size_t count);

#endif
