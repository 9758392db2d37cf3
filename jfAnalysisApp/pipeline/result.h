/* A frame's result: one value, tied to the frame and to the versions that it was analysed with. */
#ifndef JF_PIPELINE_RESULT_H
#define JF_PIPELINE_RESULT_H

#include <stdalign.h>

#include "index/indexer.h"
#include "model/dataset.h"
#include "model/ice_rings.h"
#include "pipeline/frame_place.h"
#include "pipeline/inputs/strip_finder.h"
#include "stages/profile.h"
#include "stages/reduction.h"
#include "stages/timers.h"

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
    double twist; /* radians by which refinement has turned the detector about the beam */
} jf_index_scalars;

typedef enum jf_frame_class { JF_CLASS_UNJUDGED, JF_CLASS_BLANK, JF_CLASS_HIT } jf_frame_class;

enum { JF_OWN_RESULT_BYTES = 128 };

/* The struct behind the table's JF_RESULT rows. All zero for a frame that was not analysed, save
 * its id, status and place. */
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
    double unreadable; /* the share of the pixels that are masked or have no count */
    int32_t photons, photons_found, photons_cut;
    jf_strip_scalars strips;

    int32_t bragg_spots;
    int32_t frame_class; /* jf_frame_class */
    int32_t vetoed;
    int32_t collection, image_number, planned_images;
    double angle_width;

    alignas(double) char own[JF_OWN_RESULT_BYTES]; /* each feature's own results in turn */
} jf_scalars;

enum { JF_MAX_SHELLS = 50 };

/* Equal steps of 1/d², from 0. */
typedef struct jf_shells {
    uint32_t count; /* 0 if nothing was to be integrated */
    double step;
    uint32_t reflections[JF_MAX_SHELLS];
    double i_over_sigma[JF_MAX_SHELLS]; /* the mean; NaN in an empty shell */
} jf_shells;

/* Lists that the same settings make. */
typedef enum jf_list_family {
    JF_IMAGE_LISTS = 1,
    JF_PHOTON_LISTS = 2,
    JF_STRIP_LISTS = 4,
    JF_EVENT_LISTS = 8,
    JF_RUN_LISTS = 16
} jf_list_family;

/* What a frame gives to the event stream. */
typedef struct jf_event_source {
    const jf_config *config; /* the frame's own; NULL if it was not analysed */
    jf_hit_span list;
    size_t bad_rows;
} jf_event_source;

/* A still's whole reflections, with each lattice's in turn. */
typedef struct jf_still_crystals {
    int count;
    jf_measured_crystal crystals[JF_MAX_LATTICES]; /* they have no place yet, and no peaks */
    const jf_whole_reflection *reflections;
    double spot_width; /* pixels */
} jf_still_crystals;

struct jf_result {
    jf_frame frame;
    jf_frame_place place;
    const jf_experiment *experiment;        /* that the frame came under; NULL in a bare pipeline */
    const struct jf_conditions *conditions; /* likewise */
    const struct jf_param_table *table;     /* which lays out scalars.own; likewise */
    double arrived, ready;                  /* on the clock of jf_now */
    jf_scalars scalars;
    const jf_spot *spots;                     /* scalars.spots of them */
    const jf_reflection *reflections;         /* scalars.predicted of them */
    uint32_t reflections_of[JF_MAX_LATTICES]; /* the list holds each lattice's in turn */
    const jf_intensity *intensities;          /* scalars.integrated of them */
    jf_crystal crystals[JF_MAX_LATTICES];     /* scalars.index.lattices of them */
    const jf_miller *millers;                 /* one for each spot, if there is a crystal */
    jf_shells shells;
    const jf_still_crystals *still;         /* if it is one, with `fits_stills` */
    const struct jf_reflection_list *whole; /* only in a result that stands for such a list */
    jf_profile profile;
    const jf_moments *areas; /* JF_AREAS samples of the background; or NULL */
    /* Once the frame is classed: */
    jf_plane_point background_centre;   /* as in jf_beam_plane */
    jf_ice ice;                         /* as its spots show it */
    bool has_geometry, doubts_geometry; /* the second as in jf_config */
    jf_geometry geometry;               /* of the settings, before any refinement */
    jf_error index_reason;              /* if it is not indexed */
    jf_model found;                     /* the first lattice, with its refined geometry */
    bool has_evidence;                  /* no earlier frame had this solution */
    jf_geometry_evidence evidence;
    unsigned families;        /* of jf_list_family, analysed or not */
    const int32_t *converted; /* with PassConverted */
    uint32_t converted_width, converted_height;
    const jf_photon *photons;         /* scalars.photons of them */
    const jf_strip_cluster *clusters; /* scalars.strips.kept of them */
    const uint32_t *amplitudes;
    size_t amplitude_count;
    const double *occupancy;
    size_t module_count;
    jf_event_source events;
    jf_hit_span combined; /* only in a result made by jf_result_of_events */
    jf_window window;     /* of the pixels that were analysed */
    /* With IntegrateEnable, until the frame is handed to its host. */
    jf_image image;
    int device;             /* that holds the image: a GPU's number, or JF_ON_CPU */
    bool is_hurried, turns; /* as its config says */
    bool sought_spots;
    double gain; /* SpotGain, or what the frames have shown */
    jf_reduction reduction;
    const jf_block *blocks; /* if the frame is to be previewed */
    jf_error message;
    jf_transfer transfer;
    bool timed; /* the GPU times only some frames, since timing costs time */
    double stage_seconds[JF_STAGES];
};

static inline bool jf_is_analysed(const jf_result *result)
{
    return result->scalars.status == JF_FRAME_OK || result->scalars.status == JF_FRAME_CROWDED;
}

#define JF_OVERLOAD_MESSAGE                                                                        \
    "Frames came faster than they could be analysed, and some were passed on without analysis"

JF_BEGIN_C

/* The result of a frame that was not analysed. */
void jf_result_unanalysed(jf_result *result, const jf_frame *frame, jf_frame_status status);
/* The families that these settings make. A frame's result has them in `families`, less the events,
 * which belong to no one frame. */
unsigned jf_list_families(const jf_config *config);

void jf_result_place(jf_result *result, const jf_frame_place *place);
/* One from PVs or a driver has no size, which files and goals need. It gets the frame's detector's.
 */
jf_geometry jf_sized_geometry(jf_geometry geometry, const jf_frame *frame);
/* Dresses a list of events as a result that has no other list, for a host's list writers. */
void jf_result_of_events(jf_result *result, const jf_hit_list *list);

JF_END_C

#endif
