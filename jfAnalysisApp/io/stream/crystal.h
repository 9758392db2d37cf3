/* The lines of one crystal of a CrystFEL stream. Errors leave the line's number to the caller. */
#ifndef JF_IO_STREAM_CRYSTAL_H
#define JF_IO_STREAM_CRYSTAL_H

#include "io/stream/reader.h"

enum { JF_STREAM_FIELDS = 5 }; /* h, k, l, I and sigma(I) */

/* Start from zeros. */
typedef struct jf_stream_draft {
    jf_model model;
    jf_unit_cell cell;
    jf_basis reciprocal;
    double sensor, air; /* as JF_STREAM_SENSOR has them */
    jf_vec3 sensor_normal;
    int32_t state;
    enum { JF_AMONG_FACTS, JF_AT_COLUMNS, JF_AMONG_ROWS } place;
    int columns[JF_STREAM_FIELDS]; /* where each field is */
    jf_buffer reflections, rows;
    size_t count;
} jf_stream_draft;

/* Reads so many numbers from a line that starts with the key. False if it does not, or has fewer.
 */
bool jf_stream_numbers(const char *line, const char *key, double *numbers, int count);

void jf_draft_begin(jf_stream_draft *own, const jf_stream_options *options, int32_t state);
bool jf_draft_read(jf_stream_draft *own, const char *line, jf_error *error);
/* The energy is in eV, or 0 if it is not known. */
bool jf_draft_finish(jf_stream_draft *own, double energy, jf_stream_crystal *done, jf_error *error);
void jf_draft_free(jf_stream_draft *own);

#endif
