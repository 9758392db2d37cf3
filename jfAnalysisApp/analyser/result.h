/* A frame's result: one value, tied to the frame and to the versions that it was analysed with. */
#ifndef JF_ANALYSER_RESULT_H
#define JF_ANALYSER_RESULT_H

#include "core/base.h"
#include "core/stages.h"

typedef struct jf_defect_counts {
    int32_t hot, dead, error, intermittent, patch;
    int32_t masked; /* by the learnt mask in use */
} jf_defect_counts;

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
} jf_scalars;

struct jf_result {
    jf_frame frame;
    jf_scalars scalars;
    const jf_spot *spots;             /* scalars.spots of them */
    const jf_reflection *reflections; /* scalars.predicted of them */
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
