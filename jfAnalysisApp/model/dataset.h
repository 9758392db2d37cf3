/* The whole reflections of a run, with the crystals that gave them. */
#ifndef JF_MODEL_DATASET_H
#define JF_MODEL_DATASET_H

#include "model/crystal_path.h"

enum {
    JF_WHOLE_SUMMED = 1,     /* `summed` holds: no pixel of its peak is missing */
    JF_WHOLE_FITTED = 2,     /* `fitted` holds */
    JF_WHOLE_OVERLOADED = 4, /* pixels saturated; if many did, it has neither estimate */
    JF_WHOLE_OVERLAPPED = 8  /* a neighbour's counts were taken off */
};

typedef struct jf_estimate {
    float value, sigma;
} jf_estimate;

/* Pixels, and frames from the start of its crystal's scan: frame n covers n ≤ z < n + 1. */
typedef struct jf_scan_point {
    float x, y, z;
} jf_scan_point;

/* One reflection, joined over its frames. Its counts are those that the frames which were measured
 * recorded, above the background. `partiality` is their share of a rotation's whole reflection; on
 * a still it is the model's estimate, which is not applied. */
typedef struct jf_whole_reflection {
    int32_t h, k, l;
    uint32_t crystal; /* its place in the data set */
    uint32_t flags;   /* JF_WHOLE_... */
    jf_estimate summed, fitted;
    float background; /* counts a pixel of one frame */
    float partiality;
    jf_scan_point predicted;
    jf_scan_point observed; /* the centroid, or the prediction if it is too weak to have one */
    uint16_t left, top, right, bottom; /* of its peak, inclusive */
    int32_t first_frame, last_frame;   /* likewise */
    float d, zeta, excitation;         /* these and the next as in jf_reflection */
    float lorentz, polarisation, sensor, air;
} jf_whole_reflection;

/* A sweep, or a part of one between two jumps of the crystal; or one lattice of a still. */
typedef struct jf_measured_crystal {
    jf_model model;        /* refined, with the mean lattice. A still's scan has a step of 0 */
    jf_crystal_path *path; /* NULL for a still */
    int32_t bravais;       /* jf_bravais */
    int64_t place;         /* of its first frame in the run */
    int32_t collection, image_number; /* likewise, as the results of those names */
    double mosaicity, divergence;     /* degrees, standard deviations */
    double domain_width;              /* 1/Å */
    double d_min;                     /* Å, where prediction stopped */
    size_t first_reflection, reflections;
    size_t first_peak, peaks; /* a still's spots, which its lattices share */
    int32_t split;            /* of a still: 1 + its state, or 0 if stills are not split */
} jf_measured_crystal;

typedef struct jf_still_peak {
    float x, y, d, intensity;
} jf_still_peak;

/* Start from zeros. Crystals are in the order of their frames, and reflections by crystal. */
typedef struct jf_dataset {
    jf_measured_crystal *crystals;
    jf_whole_reflection *reflections;
    jf_still_peak *peaks;
    size_t crystal_count, reflection_count, peak_count;
} jf_dataset;

void jf_dataset_free(jf_dataset *dataset);

/* As for DIALS, an experiment with no goniometer or no scan is a still. */
static inline bool jf_rotates(const jf_model *model)
{
    return model->has_axis && model->has_scan && model->scan.step != 0;
}

/* CCP4's: z is the axis, and x the beam as nearly as may be. */
static inline jf_basis jf_cambridge_frame(const jf_model *model)
{
    const jf_vec3 y = jf_unit(jf_cross(model->axis, model->geometry.beam));
    return (jf_basis){{jf_cross(y, model->axis), y, model->axis}};
}

/* The least share of a rotation's reflection that is scaled up to a whole one, and merged. */
#define JF_LEAST_PARTIALITY 0.5

/* Whether it can be used; `flag` is JF_WHOLE_SUMMED or JF_WHOLE_FITTED. */
static inline bool jf_has_estimate(const jf_whole_reflection *row, uint32_t flag)
{
    const jf_estimate estimate = flag == JF_WHOLE_FITTED ? row->fitted : row->summed;
    return (row->flags & flag) && isfinite(estimate.value) && isfinite(estimate.sigma) &&
           estimate.sigma > 0;
}

/* The estimate of that kind, or else the other. False if it has neither. */
static inline bool jf_estimate_of(const jf_whole_reflection *row, uint32_t flag, jf_estimate *found)
{
    if (!jf_has_estimate(row, flag))
        flag ^= JF_WHOLE_SUMMED | JF_WHOLE_FITTED;
    *found = flag == JF_WHOLE_FITTED ? row->fitted : row->summed;
    return jf_has_estimate(row, flag);
}

/* From counts to a full, corrected intensity. */
static inline double jf_correction_of(const jf_whole_reflection *row, bool is_still)
{
    return (double)row->lorentz * row->sensor * row->air / row->polarisation /
           (is_still ? 1 : row->partiality);
}

#endif
