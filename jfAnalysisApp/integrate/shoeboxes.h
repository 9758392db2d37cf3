/* One frame's sites, and what a measurer makes of their pixels.
 *
 *   jf_reserve_shoeboxes(boxes, measurer, ...);      then fill `sites`, and `places` to file them
 *   jf_link_shoeboxes(boxes, count);                 on any thread, and again if more are added
 *   jf_start_measuring(boxes, measurer, plan);       as often as the plan changes
 *   measurer->calls->wait(measurer, error);          then read `backgrounds` and `witnesses` */
#ifndef JF_INTEGRATE_SHOEBOXES_H
#define JF_INTEGRATE_SHOEBOXES_H

#include "integrate/tasks.h"

/* Start from zeros. */
typedef struct jf_shoeboxes {
    bool wants_witnesses; /* set before they are reserved */
    jf_site *sites;
    jf_partial **places; /* in the measurer's memory, where each one's partial is to be filed */

    jf_match_grid grid;
    uint32_t count;
    float *backgrounds; /* NaN if it is given up */
    jf_site_witness *witnesses;

    bool is_sent;
    jf_mirror layout, findings;
    jf_buffer counts, partials;
} jf_shoeboxes;

bool jf_reserve_shoeboxes(jf_shoeboxes *own, jf_measurer *measurer, jf_window window, size_t most,
                          jf_error *error);
void jf_link_shoeboxes(jf_shoeboxes *own, uint32_t count);
void jf_start_measuring(jf_shoeboxes *own, jf_measurer *measurer, const jf_integrate_plan *plan);
/* A task on the first so many, once they are measured. The caller adds what its kind needs. */
jf_measurer_task jf_task_on(const jf_shoeboxes *own, jf_task_kind kind,
                            const jf_integrate_plan *plan, uint32_t count);
/* All in one, for a caller that wants the partials themselves. They live until the next call. */
const jf_partial *jf_measure_partials(jf_shoeboxes *own, jf_measurer *measurer,
                                      const jf_integrate_plan *plan, const jf_site *sites,
                                      uint32_t count, jf_error *error);
void jf_shoeboxes_free(jf_shoeboxes *own, jf_measurer *measurer);

#endif
