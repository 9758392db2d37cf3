/* What is merged: whole reflections, corrected but not scaled, from frames or from a file. */
#ifndef JF_MERGE_OBSERVATIONS_H
#define JF_MERGE_OBSERVATIONS_H

#include "model/dataset.h"

enum { JF_MOST_SWEEPS = 256, JF_MOST_INDEX = 2047, JF_CRYSTAL_NAME_SIZE = 64 };

/* An estimate that is lacking has a sigma of 0. At least one is there, and finite. */
typedef struct jf_observation {
    int16_t hkl[3];   /* as observed, on its crystal's axes; within ±JF_MOST_INDEX */
    uint16_t sweep;   /* set by the merger */
    float z;          /* frames from the start of its crystal's scan */
    float partiality; /* a sweep's estimates have been divided by it; a still's have not */
    jf_estimate fitted, summed;
} jf_observation;

static inline jf_estimate jf_best_estimate(const jf_observation *row)
{
    return row->fitted.sigma > 0 ? row->fitted : row->summed;
}

/* A sweep, or a part of one between two jumps; or one lattice of a still.
 *
 * The model's lattice is primitive, and its geometry always has the beam and the wavelength, but a
 * panel only with `has_geometry`. A still's scan has a step of 0, and its lattice lies as it was
 * exposed. */
typedef struct jf_observed_crystal {
    jf_model model;
    bool has_orientation; /* otherwise only the lattice's cell is known */
    double mosaicity;     /* degrees, a standard deviation; 0 if not known */
    double domain_width;  /* 1/Å; likewise */
    int64_t first_frame;  /* the number by which the user knows the frame at z = 0 */
    int32_t state;        /* of a still: below JF_MERGED_STATES, or -1 if stills are not split */
    char name[JF_CRYSTAL_NAME_SIZE]; /* of a sweep, for messages */
} jf_observed_crystal;

/* The sweeps that are merged together. */
typedef struct jf_sweeps {
    const jf_observed_crystal *crystals;
    const jf_observation *rows;
    size_t count, row_count;
} jf_sweeps;

JF_BEGIN_C

/* With no name. */
jf_observed_crystal jf_observed_crystal_of(const jf_measured_crystal *crystal);
/* Returns how many of the crystal's reflections are fit to be merged. */
size_t jf_observe(const jf_measured_crystal *crystal, const jf_whole_reflection *reflections,
                  size_t count, jf_observation *rows);

JF_END_C

#endif
