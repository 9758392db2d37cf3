/* From settings to one frame's job, and from its outcome to its result. */
#ifndef JF_ANALYSER_JOB_H
#define JF_ANALYSER_JOB_H

#include "analyser/result.h"
#include "core/backend.h"

/* False if the frame must be refused. A prediction that cannot be made leaves only a warning in the
 * result's message. `angle` is in degrees at the start of the frame. */
bool jf_job_plan(jf_job *job, const jf_config *config, const jf_frame *frame, double angle,
                 jf_result *result);
void jf_job_report(const jf_job *job, const jf_outcome *outcome, jf_result *result);

#endif
