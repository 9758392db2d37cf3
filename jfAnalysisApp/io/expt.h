/* DIALS experiment lists (.expt). */
#ifndef JF_IO_EXPT_H
#define JF_IO_EXPT_H

#include "io/json.h"
#include "model/crystal_path.h"

/* DIALS ignores keys that it does not know. */
#define JF_MODEL_VERSION_KEY "jfAnalysis_model_format"
/* In a scan: -1 if its angles and its axis are both the opposite of the goniometer's own. */
#define JF_MODEL_SENSE_KEY "jfAnalysis_sense"

/* A sweep that is written lists each of its frames. With a crystal for each too, a longer one than
 * the second limit could not be read back. */
enum { JF_MAX_WRITTEN_SWEEP = 1000000, JF_MAX_VARYING_SWEEP = 400000 };

enum { JF_ANY_EXPERIMENT = -1 };

/* Which of a list's experiments is read: the one that is wanted, or else the first of those that
 * name the file of frames, or else the first of all. */
typedef struct jf_expt_choice {
    int32_t wanted;          /* from 0, or JF_ANY_EXPERIMENT */
    const char *frames_path; /* may be empty */
} jf_expt_choice;

typedef struct jf_expt_chosen {
    int32_t wanted;
    uint32_t number, count;
    uint32_t rivals; /* others that suit the choice as well */
} jf_expt_chosen;

/* One experiment, with its detector hierarchy and its goniometer's fixed and setting rotations
 * folded in. Panels must form one flat image. */
bool jf_expt_read_choice(const char *path, jf_expt_choice choice, jf_model *model,
                         jf_expt_chosen *chosen, jf_error *error);
/* The first. */
bool jf_expt_read(const char *path, jf_model *model, jf_error *error);
/* A sweep names the file of its frames. Without one it names frames.h5 beside itself. */
bool jf_expt_write(const char *path, const jf_model *model, const char *frames_path,
                   jf_error *error);

/* Frames of a file that make one even sweep. */
typedef struct jf_expt_wedge {
    uint32_t first;
    jf_scan scan;
    double wavelength;
} jf_expt_wedge;

/* An experiment for each wedge, all with the model's detector and crystal. */
bool jf_expt_write_wedges(const char *path, const jf_model *model, const jf_expt_wedge *wedges,
                          size_t count, const char *frames_path, jf_error *error);

/* Frames of a file over which the crystal varies smoothly. */
typedef struct jf_expt_sweep {
    const jf_model *model;
    const jf_crystal_path *path;
    uint32_t first;
} jf_expt_sweep;

/* An experiment for each. Past JF_MAX_VARYING_SWEEP frames only the mean crystals are written. */
bool jf_expt_write_sweeps(const char *path, const jf_expt_sweep *sweeps, size_t count,
                          const char *frames_path, jf_error *error);

/* The geometry, polarisation and trusted range. */
bool jf_expt_read_instrument(const jf_json *beam, const jf_json *detector, jf_model *model,
                             jf_error *error);
/* Of a space group's Hall symbol. It allows for a change of basis: DIALS writes I2 as
 * " C 2y (x,y,-x+z)". */
bool jf_hall_centring(const char *symbol, int32_t *centring, jf_error *error);

#endif
