/* A crystal with its instrument and frames, as DIALS and CCP4 want it told. */
#ifndef JF_IO_EXPORT_MEASUREMENT_H
#define JF_IO_EXPORT_MEASUREMENT_H

#include "model/dataset.h"
#include "model/like_axes.h"

typedef struct jf_measurement {
    jf_model model; /* its angles rise, and a still's crystal is turned as it was exposed */
    int sense;      /* -1 if its angles and its axis are the opposite of the goniometer's own */
    uint32_t first; /* of the file's frames */
    const char *frames_path;
    const jf_crystal_path *path; /* NULL if the crystal does not vary */

    /* The rest is only for one that has been integrated. */
    const jf_measured_crystal *crystal;
    const jf_whole_reflection *reflections;
    const jf_still_peak *peaks;
    size_t part;
    jf_basis setting; /* rows that give the axes and indices in P1 from the crystal's own */
    char identifier[40];
} jf_measurement;

typedef struct jf_measurements {
    jf_measurement *each;
    size_t count, reflections;
} jf_measurements;

/* In degrees, z frames into its scan. */
static inline double jf_measurement_angle(const jf_measurement *own, double z)
{
    return own->model.scan.start + z * own->model.scan.step;
}

jf_measurement jf_measurement_of(const jf_model *model, uint32_t first, const char *frames_path);
/* Whether two are lattices of one frame. */
bool jf_share_frame(const jf_measurement *one, const jf_measurement *other);

/* Gives each a primitive setting, alike for all that have the first one's cell. */
void jf_choose_settings(const jf_measurements *list);
/* These three are in that setting. The second is z frames into the scan. */
jf_basis jf_measurement_axes(const jf_measurement *own);
jf_basis jf_measurement_axes_at(const jf_measurement *own, double z);
void jf_measurement_indices(const jf_measurement *own, const jf_whole_reflection *row,
                            int32_t hkl[3]);

/* Of those that have the first one's cell. */
jf_unit_cell jf_mean_cell(const jf_measurements *list, jf_basis (*axes_of)(const jf_measurement *));

#endif
