/* From settings to one frame's job, and from its outcome to its result. */
#ifndef JF_PIPELINE_JOB_H
#define JF_PIPELINE_JOB_H

#include "pipeline/inputs/jungfrau.h"
#include "pipeline/result.h"
#include "stages/backend.h"

/* For the result's frame; false if that must be refused. A prediction that cannot be made leaves
 * only a warning in the result's message. `angle` is in degrees at the start of the frame. Refused
 * or not, a dark frame's job must go to jf_jungfrau_collect. */
bool jf_job_plan(jf_job *job, jf_jungfrau *jungfrau, const jf_config *config, double angle,
                 jf_result *result);
/* Before the job starts: its lattices are to come after its spots, in place of the settings' one.
 */
void jf_job_await_lattices(jf_job *job);
/* Plans the prediction of one more lattice, JF_MAX_LATTICES at most: the config's, at an angle in
 * degrees. False, with a warning in the result's message, if it cannot be made. */
bool jf_job_add_lattice(jf_job *job, const jf_config *config, double angle, jf_result *result);
/* It may be called again after a revisit. */
void jf_job_report(const jf_job *job, const jf_outcome *outcome, jf_result *result);

#endif
