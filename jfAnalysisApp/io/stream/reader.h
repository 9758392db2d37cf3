/* Reads a CrystFEL stream a crystal at a time, in memory that does not grow with the file.
 *
 *   open; next, until it gives JF_STREAM_END; close
 *
 * Streams hold plain counts. The rows that come out are corrected for polarisation, and ours for
 * the sensor and the air too, as jf_observe does. Errors leave the path to the caller. */
#ifndef JF_IO_STREAM_READER_H
#define JF_IO_STREAM_READER_H

#include "merge/observations.h"

/* The lines by which a crystal of ours tells what the format has no field for. */
#define JF_STREAM_POLARISATION "jfAnalysis/polarisation" /* the fraction, and the normal */
#define JF_STREAM_SENSOR "jfAnalysis/sensor" /* μt, μ times the distance in air, and the normal */
#define JF_STREAM_STATE "jfAnalysis/state"

typedef struct jf_stream_reader jf_stream_reader;

/* For crystals that do not tell these themselves. Zeros serve. */
typedef struct jf_stream_options {
    /* The end of the name of a chunk's header, such as "header/int//LCLS/pumpLaserOn". A crystal's
     * state is 1 if that is not 0. NULL or empty splits nothing. */
    const char *split_by;
    /* As in jf_model. With a normal of zeros, the beam is polarised horizontally. */
    double polarisation;
    jf_vec3 polarisation_normal;
} jf_stream_options;

typedef struct jf_stream_crystal {
    jf_observed_crystal crystal; /* its `first_frame` counts the chunks, from 0 */
    const jf_observation *rows;  /* until the next call */
    size_t count;
} jf_stream_crystal;

typedef enum jf_stream_step {
    JF_STREAM_CRYSTAL,
    JF_STREAM_END,
    /* The error names the cause and the line. All the crystals that were given are whole, and the
     * next call goes on with the next chunk, if there is one. */
    JF_STREAM_DAMAGED
} jf_stream_step;

/* Fails for what is no stream, and names a compressed file as such. `options` may be NULL. */
jf_stream_reader *jf_stream_open(const char *path, const jf_stream_options *options,
                                 jf_error *error);
void jf_stream_close(jf_stream_reader *own);

jf_stream_step jf_stream_next(jf_stream_reader *own, jf_stream_crystal *next, jf_error *error);

/* The chunks that have been begun, and the share of the file that has been read. */
size_t jf_stream_chunks(const jf_stream_reader *own);
double jf_stream_progress(const jf_stream_reader *own);

#endif
