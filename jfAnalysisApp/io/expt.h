/* DIALS experiment lists (.expt). */
#ifndef JF_IO_EXPT_H
#define JF_IO_EXPT_H

#include "model/geometry.h"

/* DIALS ignores keys that it does not know. */
#define JF_MODEL_VERSION_KEY "jfAnalysis_model_format"

/* A sweep that is written lists each of its frames. */
enum { JF_MAX_WRITTEN_SWEEP = 1000000 };

JF_BEGIN_C

/* The first experiment, with its detector hierarchy and its goniometer's fixed and setting
 * rotations folded in. Panels must form one flat image. */
bool jf_expt_read(const char *path, jf_model *model, jf_error *error);
bool jf_expt_write(const char *path, const jf_model *model, jf_error *error);
/* A sweep names the file of its frames. Without one it names frames.h5 beside itself. */
bool jf_expt_write_for(const char *path, const jf_model *model, const char *frames_path,
                       jf_error *error);

JF_END_C

#endif
