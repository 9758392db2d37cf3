/* The few observations that symmetry is judged on, each over the mean that is expected of it. */
#ifndef JF_MERGE_SYMMETRY_SAMPLE_H
#define JF_MERGE_SYMMETRY_SAMPLE_H

#include "base/pool.h"
#include "merge/symmetry/common_lattice.h"

typedef struct jf_normalised {
    jf_index_key family; /* stands for all that the lattice's symmetry relates it to */
    const jf_observation *source;
    float value, sigma;
    float unit;     /* what a value of 1 is on a scale common to its family */
    float parity;   /* the mean that its class of indices has: 1 without a pseudo-translation */
    float progress; /* through its sweep, from 0 to 1 */
    int16_t hkl[3]; /* on the lattice's axes, before its sweep's turn */
    uint16_t sweep;
    uint8_t rotation; /* takes those indices to the family's, or to their Friedel mate's */
    bool is_mate;
    bool is_special; /* in a zone or on an axis, so that other rotations do too */
} jf_normalised;

typedef struct jf_normalised_rows {
    jf_normalised *all;
    size_t count;
} jf_normalised_rows;

typedef struct jf_sample {
    jf_common_lattice lattice;
    jf_normalised_rows families;   /* whole ones, in an order that favours none */
    jf_normalised_rows neighbours; /* whole blocks of reciprocal space */
    jf_normalised_rows axial;      /* all that a screw axis can extinguish; these are only here */
    double d_min;                  /* Å, where the signal ends */
    bool is_rough;  /* electrons or stills: equivalents differ by more than their errors */
    bool is_scaled; /* by its equivalents; before that, by its mean intensities */
} jf_sample;

/* Fails as jf_match_cells does. `d_min` may be 0. */
jf_sample *jf_sample_create(const jf_sweeps *sweeps, double d_min, jf_pool *pool, jf_error *error);
void jf_sample_destroy(jf_sample *sample);

/* On the lattice's axes, after its sweep's turn. */
void jf_aligned_indices(const jf_sample *sample, const jf_normalised *row, int16_t hkl[3]);

/* Likewise its `rotation`. */
static inline int jf_aligned_rotation(const jf_sample *sample, const jf_normalised *row)
{
    const jf_lattice_group *group = &sample->lattice.group;
    return group->products[row->rotation][group->inverses[sample->lattice.turns[row->sweep]]];
}

/* The end of the rows that a general row is paired with. Very large families have pairs to spare.
 */
static inline const jf_normalised *jf_end_of_partners(const jf_sample *sample,
                                                      const jf_normalised *row)
{
    const jf_normalised *end = row + 1, *last = sample->families.all + sample->families.count;
    while (end < last && end < row + 48 && end->family == row->family && !row->is_special)
        end++;
    return end;
}

#endif
