/* Makes the whole reflections of one run. A still's come from its result. A rotation's frames are
 * kept where they were analysed until their model is settled, and a thread of its own then
 * integrates them.
 *
 *   jf_integrator_keep(integrator, result);                 while the frame's pixels live
 *   jf_integrator_add(integrator, place, result);           next, if the frame is the run's
 *   jf_integrator_read(integrator, from, rows, capacity);   at any time
 *   jf_integrator_end(integrator);
 *   jf_integrator_finish(integrator, &dataset);
 *
 * One thread at a time makes the first two calls, and `end`. Any may make the others. */
#ifndef JF_PIPELINE_INTENSITIES_INTEGRATOR_H
#define JF_PIPELINE_INTENSITIES_INTEGRATOR_H

#include "model/dataset.h"
#include "pipeline/result.h"

typedef struct jf_integrator_plan {
    jf_predict_settings predict;
    jf_integrate_settings integrate;
    bool keeps_mosaicity, holds_geometry;
    int32_t threads;
    /* Of the kept frames and of the data set. The first is also held to what a measurer can spare.
     */
    double kept_bytes, dataset_bytes;
    /* May be NULL. Called with no lock, from any thread, when there are new reflections or all are
     * done. */
    void (*announce)(void *context);
    void *context;
} jf_integrator_plan;

typedef struct jf_integrator_state {
    size_t reflections, crystals;
    uint64_t frames;          /* that have been integrated */
    uint64_t without_lattice; /* frames; of stills, those that were not indexed */
    uint64_t not_kept;        /* frames that were lost or dark, or for which there was no room */
    bool is_full;             /* the data set has reached its limit, and takes no more */
    bool is_complete;         /* after `end`: all can be read, and `finish` will not wait */
    double kept_bytes;
    double d_min, mosaicity, spot_width, rmsd; /* the latest: Å, degrees, pixels, pixels */
    jf_error failure;                          /* the first, of memory or the GPU; or empty */
} jf_integrator_state;

typedef struct jf_integrator jf_integrator;

jf_integrator *jf_integrator_create(const jf_integrator_plan *plan, jf_error *error);
/* Drops what is not done, and so returns within a few frames' work. */
void jf_integrator_destroy(jf_integrator *own);

/* Copies the pixels of a rotation's frame. It waits for room unless the frame was hurried. */
void jf_integrator_keep(jf_integrator *own, const jf_result *result);
/* Places must rise; a frame whose place does not is left out. It does not wait. */
void jf_integrator_add(jf_integrator *own, int64_t place, const jf_result *result);
/* No more frames come. It does not wait. */
void jf_integrator_end(jf_integrator *own);
/* After `end`: waits for the last reflections, and hands all over to the caller. Once only. */
void jf_integrator_finish(jf_integrator *own, jf_dataset *dataset);

/* Copies the reflections from number `from` on, in the order in which they were completed, and
 * returns how many. After `finish` there are none. */
size_t jf_integrator_read(jf_integrator *own, size_t from, jf_whole_reflection *rows,
                          size_t capacity);
/* The crystal of that number as it is known so far, without its path. */
jf_measured_crystal jf_integrator_crystal(jf_integrator *own, size_t number);
void jf_integrator_read_state(jf_integrator *own, jf_integrator_state *state);

#endif
