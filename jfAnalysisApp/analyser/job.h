/* From settings to one frame's job, and from its outcome to its result. */
#ifndef JF_ANALYSER_JOB_H
#define JF_ANALYSER_JOB_H

#include "analyser/result.h"
#include "core/backend.h"

/* False if the frame must be refused. A prediction that cannot be made leaves only a warning in the
 * result's message. `angle` is in degrees at the start of the frame. */
bool jf_job_plan(jf_job *job, const jf_config *config, const jf_frame *frame, double angle,
                 jf_result *result);
/* Before the job starts: its lattices are to come after its spots, in place of the settings' one.
 */
void jf_job_await_lattices(jf_job *job, const jf_config *config);
/* Plans the prediction of up to JF_MAX_LATTICES models, each with its mosaicity in degrees, at the
 * result's angle. False, with a warning in the result's message, if any cannot be made; nothing is
 * then predicted. Neither the config's model nor its mask is read. */
bool jf_job_set_lattices(jf_job *job, const jf_config *config, const jf_model *models,
                         const double *mosaicities, int count, jf_result *result);
/* It may be called again after a revisit. */
void jf_job_report(const jf_job *job, const jf_outcome *outcome, jf_result *result);

#endif
