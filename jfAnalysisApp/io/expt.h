/* DIALS experiment lists (.expt). */
#ifndef JF_IO_EXPT_H
#define JF_IO_EXPT_H

#include "model/geometry.h"

/* DIALS ignores keys that it does not know. */
#define JF_MODEL_VERSION_KEY "jfAnalysis_model_format"

/* A sweep that is written lists each of its frames. */
enum { JF_MAX_WRITTEN_SWEEP = 1000000 };

/* The first experiment, with its detector hierarchy and its goniometer's fixed and setting
 * rotations folded in. Panels must form one flat image. */
bool jf_expt_read(const char *path, jf_model *model, jf_error *error);
/* A sweep names the file of its frames. Without one it names frames.h5 beside itself. */
bool jf_expt_write(const char *path, const jf_model *model, const char *frames_path,
                   jf_error *error);

/* Of a space group's Hall symbol. It allows for a change of basis: DIALS writes I2 as
 * " C 2y (x,y,-x+z)". */
bool jf_hall_centring(const char *symbol, int32_t *centring, jf_error *error);

#endif
