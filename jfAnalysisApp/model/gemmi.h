/* Space groups and the MTZ format, from gemmi. In a build without it, whatever can fail does, and
 * says why. Files are read and saved by io/export/mtz.h. */
#ifndef JF_MODEL_GEMMI_H
#define JF_MODEL_GEMMI_H

#include "base/base.h"

enum { JF_MOST_OPERATORS = 48, JF_TRANSLATION_STEPS = 24, JF_GROUP_NAME_SIZE = 16 };

/* x' = rotation·x + translation / JF_TRANSLATION_STEPS, and h' = h·rotation. */
typedef struct jf_operator {
    int32_t rotation[3][3], translation[3];
} jf_operator;

typedef struct jf_space_group {
    char name[JF_GROUP_NAME_SIZE]; /* as gemmi spells it: "P 43 21 2", "R 3 2:H" */
    char laue_group[8];            /* "4/mmm" */
    int32_t number;
    char centring;           /* one of JF_CENTRING_LETTERS */
    uint32_t operator_count; /* without the centring's translations; the identity is first */
    jf_operator operators[JF_MOST_OPERATORS];
} jf_space_group;

/* CCP4's orientation block, word for word. Vectors are in its "Cambridge" frame. */
typedef struct jf_mtz_batch {
    int32_t number;
    struct {
        int32_t words, integers, reals, block_type, cell_flags[6], missets, nearest_axis, crystal;
        int32_t mosaic_type, data_type, scan_axis, scales, axes, beam_type, detectors, dataset;
        int32_t spare[8];
    } flags;
    struct {
        float cell[6], u[3][3]; /* by columns */
        float missets[6], mosaicity[12], datum[3], phi_start, phi_end, scan_axis[3], times[2];
        float scales[4], phi_range, spare[11], axes[3][3], more_spare[12];
        float ideal_source[3], source[3], wavelength, beam[24];
        float distance, tilt, limits[2][2], second_detector[39];
    } values;
} jf_mtz_batch;

typedef struct jf_mtz_column {
    const char *label;
    char type;        /* in writing: H for an index, J for an intensity, and so on */
    bool is_optional; /* in reading: it is all NaN if the file lacks it */
} jf_mtz_column;

enum { JF_MOST_MTZ_DATASETS = 64 };

typedef struct jf_mtz {
    char space_group[JF_GROUP_NAME_SIZE];
    jf_unit_cell cell;
    double wavelengths[JF_MOST_MTZ_DATASETS]; /* Å, of each data set from 1; 0 if not known */
    size_t dataset_count;
    const jf_mtz_column *columns;
    size_t column_count, row_count;
    float *values;         /* row by row; NaN where there is none */
    jf_mtz_batch *batches; /* a merged file has none */
    size_t batch_count;
    int32_t sorted_by; /* so many of the first columns; for writing */
} jf_mtz;

/* Gets a file's bytes in order. */
typedef bool jf_byte_sink(void *context, const void *bytes, size_t count, jf_error *error);

JF_BEGIN_C

bool jf_has_gemmi(void);

/* From any usual spelling, or the number: "P212121", "p 21 21 21", "C2", "H3", "R 3:R", "96". */
jf_space_group *jf_space_group_create(const char *name, jf_error *error);
void jf_space_group_destroy(jf_space_group *group);

/* These take only the pointer that jf_space_group_create gave, and indices within ±2²⁰. The first
 * moves them into CCP4's asymmetric unit and returns ISYM, which is even for a Friedel mate. */
int32_t jf_to_asymmetric_unit(const jf_space_group *group, int32_t hkl[3]);
bool jf_is_absent(const jf_space_group *group, const int32_t hkl[3]);
bool jf_is_centric(const jf_space_group *group, const int32_t hkl[3]);
/* Without the centring's factor. */
int32_t jf_epsilon(const jf_space_group *group, const int32_t hkl[3]);

/* Gives the columns that are asked for, in that order; `columns` must outlive the result. An
 * unmerged file's H, K and L are turned back into the indices that were observed. */
bool jf_mtz_decode(const void *bytes, size_t size, const jf_mtz_column *columns, size_t count,
                   jf_mtz *mtz, jf_error *error);
void jf_mtz_free(jf_mtz *mtz);
/* The first columns must be H, K and L, in the asymmetric unit. */
bool jf_mtz_encode(const jf_mtz *mtz, jf_byte_sink *sink, void *context, jf_error *error);

JF_END_C

#endif
