/* A copy of one frame's result for display, which outlasts the frame. */
#ifndef JF_ANALYSER_SHOWN_FRAME_H
#define JF_ANALYSER_SHOWN_FRAME_H

#include "analyser/rows.h"

/* Start from zeros. */
typedef struct jf_shown_frame {
    uint64_t serial; /* 0 before any frame */
    jf_scalars scalars;
    jf_result result; /* its counts are those of the rows that were copied */
    jf_buffer spots, millers, reflections, intensities, profile, photons, clusters, occupancy;
} jf_shown_frame;

/* A list that there is no memory for is left empty. */
bool jf_shown_frame_copy(jf_shown_frame *shown, const jf_result *result, jf_error *error);

/* For a row that has a format. */
size_t jf_shown_frame_read_list(const jf_shown_frame *shown, const jf_param *row, double *values,
                                size_t capacity);

void jf_shown_frame_free(jf_shown_frame *shown);

#endif
