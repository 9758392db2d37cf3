/* One frame in flight, and the part of its way that follows the back end's start. */
#ifndef JF_PIPELINE_SLOT_H
#define JF_PIPELINE_SLOT_H

#include "pipeline/inputs/modes.h"
#include "pipeline/intensities/frame.h"
#include "pipeline/lattices/indexing.h"

/* What all slots share. It does not change while a frame is in flight, save for the sweep, the
 * stills' memory and the modes. */
typedef struct jf_slot_context {
    const jf_engine *engine;
    jf_sweep sweep;
    /* Frames use the sweep one at a time, in the order of their turns. */
    pthread_mutex_t turn_lock;
    pthread_cond_t turn_over;
    uint64_t turns_given, turn;
    jf_cell_memory stills;
    jf_modes modes;
    atomic_bool others_wait; /* a later frame than the oldest has come */
} jf_slot_context;

/* Start from zeros, with a context and a number. */
typedef struct jf_slot {
    jf_slot_context *context;
    int number;
    jf_config config; /* its mask is not read after the start */
    jf_job job;
    jf_result result;
    bool is_image; /* otherwise it has no job */
    bool started, reviews, indexes;
    uint64_t serial;      /* among the frames that were watched */
    int slots_in_use;     /* when it was planned */
    const jf_sign *signs; /* that the watch found, once it is finished */
    uint32_t sign_count;
    jf_index_slot index;
    uint64_t turn; /* at the sweep */
    jf_frame_integration integration;

    jf_worker *worker;
    bool is_delegated;
    jf_frame_status status;
    jf_error error;
} jf_slot;

/* False if the frame must be refused, with the cause in the result's message. */
bool jf_slot_plan(jf_slot *own, const jf_config *config, double angle);
/* Once the back end has started it. A frame that is to be indexed or integrated goes on with a
 * thread of the slot's own, so that several are at once. */
void jf_slot_proceed(jf_slot *own);
/* Completes the result, save for its events. Frames come here in order. */
jf_frame_status jf_slot_finish(jf_slot *own, jf_error *error);
/* Gives up its thread, its indexer and its measurer. */
void jf_slot_rest(jf_slot *own);

#endif
