/* An analyser on a rig's back end, driven through its public calls, with copies of all it gives. */
#ifndef JF_TESTS_DESK_H
#define JF_TESTS_DESK_H

#include "support/rig.h"

enum { DESK_FRAMES = 128 };

/* Each list has the count that its accessor gave. */
typedef struct desk_frame {
    jf_scalars scalars;
    jf_error message;
    unsigned families;
    jf_crystal crystal;
    jf_spot *spots;
    int32_t *converted;
    jf_photon *photons;
    jf_strip_cluster *clusters;
    uint32_t *amplitudes;
    size_t spot_count, photon_count, cluster_count, amplitude_count;
    uint32_t width, height; /* of the converted frame */
} desk_frame;

typedef struct desk {
    jf_analyser *analyser;
    jf_error error; /* of the last write */
    int32_t sent, count;
    void *arrays[DESK_FRAMES];
    desk_frame frames[DESK_FRAMES];
    jf_buffer hits; /* of all lists, one after the other */
    size_t hit_count;
    int lists, runs;
} desk;

desk *desk_open(const rig *bench, const char *settings);
void desk_close(desk *own);

bool desk_try(desk *own, const char *name, const char *value);
/* "Name=Value" words, which must all be accepted. */
void desk_set(desk *own, const char *format, ...) __attribute__((format(printf, 2, 3)));
double desk_number(desk *own, const char *name);
bool desk_says(desk *own, const char *name, const char *words);
size_t desk_waveform(desk *own, const char *name, double *values, size_t capacity);

/* Submits a copy under the next id, and does not wait. */
void desk_send(desk *own, jf_frame frame);
/* Drains, and gives the last frame's result. */
const desk_frame *desk_finish(desk *own);
/* Whether the lists so far hold exactly what one plain pass over these hits gives. */
bool desk_has_merged(const desk *own, jf_hit_span hits, double window);

#endif
