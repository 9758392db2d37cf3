/* What the operator sees of a run's whole reflections. */
#ifndef JF_FEATURES_RUNS_INTENSITIES_REFLECTION_STATE_H
#define JF_FEATURES_RUNS_INTENSITIES_REFLECTION_STATE_H

#include "features/runs/intensities/run_dataset.h"

typedef enum jf_reflection_status {
    JF_REFLECTIONS_OK,
    JF_REFLECTIONS_NO_LATTICE,
    JF_REFLECTIONS_FRAMES_LOST,
    JF_REFLECTIONS_FULL,
    JF_REFLECTIONS_NO_PIXELS,
    JF_REFLECTIONS_FAILED
} jf_reflection_status;

typedef struct jf_reflection_state {
    int32_t phase;  /* jf_dataset_phase */
    int32_t status; /* jf_reflection_status */
    char message[JF_TEXT_SIZE], path[JF_TEXT_SIZE];
    double reflections, crystals, frames, unindexed, lost;
    double d_min, mosaicity, spot_width, rmsd;
    double megabytes, kept_megabytes;
} jf_reflection_state;

/* What a run's frames have shown, besides what its data set knows. Start from zeros. */
typedef struct jf_frame_notes {
    bool has_frames, rotates, is_gathered;
    bool has_lattice; /* some frame had one */
    bool is_hopeless; /* the settings give none, or indexing has failed on a whole wedge */
    int32_t spots;    /* of the frame that `reason` is of: a rotation's last, or the richest */
    jf_error reason;  /* why it has no lattice */
    jf_error failure; /* why there is no data set */
} jf_frame_notes;

void jf_note_frame(jf_frame_notes *notes, const jf_config *settings, const jf_result *result);
/* Returns the sentence that goes with the state's status, which is empty for OK. */
jf_error jf_describe_reflections(const jf_frame_notes *notes, const jf_dataset_progress *progress,
                                 jf_reflection_state *state);

#endif
