/* JUNGFRAU's calibration files; docs/jungfrau.md describes them. Errors name the file, and leave
 * the result empty. */
#ifndef JF_IO_JUNGFRAU_FILES_H
#define JF_IO_JUNGFRAU_FILES_H

#include "stages/jungfrau/calibration.h"

/* `names` is one HDF5 file, or PSI's binary files of all modules as a list of names or patterns. */
bool jf_gains_read(const char *names, jf_stage_maps *gain, jf_error *error);

/* Pedestals, and whichever of noise, gains and photon energy the HDF5 file has too. */
bool jf_raw_calibration_read(const char *path, jf_raw_calibration *calibration, jf_error *error);
/* Replaces no file but one that it wrote. */
bool jf_raw_calibration_write(const char *path, const jf_raw_calibration *calibration,
                              jf_error *error);

#endif
