/* A frame's result: one value, tied to the frame and to the versions that it was analysed with. */
#ifndef JF_ANALYSER_RESULT_H
#define JF_ANALYSER_RESULT_H

#include "core/profile.h"
#include "core/stages.h"
#include "index/indexer.h"

typedef struct jf_defect_counts {
    int32_t hot, dead, error, intermittent, patch;
    int32_t masked; /* by the learnt mask in use */
} jf_defect_counts;

/* The cells and the figures after them are the first lattice's. */
typedef struct jf_index_scalars {
    int32_t status; /* jf_index_status */
    int32_t indexed, lattices, spots;
    int32_t version;
    jf_unit_cell cell, reduced, conventional;
    int32_t centring, bravais; /* jf_centring, jf_bravais */
    double residual, mosaicity;
} jf_index_scalars;

/* The struct behind the table's JF_RESULT rows. All zero for a frame that was not analysed, save
 * its id and status. */
typedef struct jf_scalars {
    int32_t frame_id;
    int32_t status; /* jf_frame_status */
    int32_t settings_version, mask_version, model_version;
    int32_t strong, saturated;
    int32_t spots, spots_found, spots_cut;
    jf_defect_counts defects;
    double angle; /* degrees at the middle of the frame; add a reflection's delta for its phi */
    int32_t predicted, predicted_found, predicted_cut;
    int32_t matched;
    double match_fraction, match_rms;
    jf_index_scalars index;
    int32_t integrated;
    double i_over_sigma, inner_i_over_sigma, outer_i_over_sigma; /* means */
    int32_t spots_off_ice, spots_overloaded;
    double spot_intensity;
    int32_t has_resolution;
    double resolution; /* Å */
    double background, ice_score;
} jf_scalars;

enum { JF_MAX_SHELLS = 50 };

/* Equal steps of 1/d², from 0. */
typedef struct jf_shells {
    uint32_t count; /* 0 if nothing was to be integrated */
    double step;
    uint32_t reflections[JF_MAX_SHELLS];
    double i_over_sigma[JF_MAX_SHELLS]; /* the mean; NaN in an empty shell */
} jf_shells;

struct jf_result {
    jf_frame frame;
    jf_scalars scalars;
    const jf_spot *spots;                     /* scalars.spots of them */
    const jf_reflection *reflections;         /* scalars.predicted of them */
    uint32_t reflections_of[JF_MAX_LATTICES]; /* the list holds each lattice's in turn */
    const jf_intensity *intensities;          /* scalars.integrated of them */
    jf_crystal crystals[JF_MAX_LATTICES];     /* scalars.index.lattices of them */
    const jf_miller *millers;                 /* one for each spot, if there is a crystal */
    jf_shells shells;
    jf_profile profile;
    bool has_geometry;
    jf_geometry geometry;  /* of the settings, before any refinement */
    jf_error index_reason; /* if it is not indexed */
    jf_model found;        /* the first lattice, with its refined geometry */
    bool has_evidence;     /* no earlier frame had this solution */
    jf_geometry_evidence evidence;
    jf_error message;
    jf_transfer transfer;
    bool timed; /* the GPU times only some frames, since timing costs time */
    double stage_seconds[JF_STAGES];
};

#define JF_OVERLOAD_MESSAGE                                                                        \
    "Frames came faster than they could be analysed, and some were passed on without analysis"

JF_BEGIN_C

/* The result of a frame that was not analysed. */
void jf_result_unanalysed(jf_result *result, const jf_frame *frame, jf_frame_status status);

JF_END_C

#endif
