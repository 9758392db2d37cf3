/* What the back ends report about their own speed. */
#ifndef JF_STAGES_TIMERS_H
#define JF_STAGES_TIMERS_H

/* How a frame's pixels reached the GPU. */
typedef enum jf_transfer { JF_TRANSFER_NONE, JF_TRANSFER_PINNED, JF_TRANSFER_STAGED } jf_transfer;

typedef enum jf_stage {
    JF_STAGE_UPLOAD,
    JF_STAGE_DECODE,
    JF_STAGE_DEFECTS,
    JF_STAGE_THRESHOLD,
    JF_STAGE_GROUP,
    JF_STAGE_PREDICT,
    JF_STAGE_INTEGRATE,
    JF_STAGE_PROFILE,
    JF_STAGE_INDEX,
    JF_STAGES
} jf_stage;

#endif
