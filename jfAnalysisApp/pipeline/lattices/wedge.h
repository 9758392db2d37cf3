/* The spots of a rotation's latest frames, with each reflection's parts joined into one peak. */
#ifndef JF_PIPELINE_LATTICES_WEDGE_H
#define JF_PIPELINE_LATTICES_WEDGE_H

#include "refine/joiner.h"

/* Start from zeros. */
typedef struct jf_wedge {
    jf_joiner joiner; /* has the reflections that have not ended */
    jf_buffer peaks;  /* of those that have, in that order */
    size_t count;
    jf_buffer parts;
} jf_wedge;

/* `angle` is at the middle of the frame. */
bool jf_wedge_add(jf_wedge *wedge, const jf_spot *spots, size_t count, double angle, double step,
                  jf_error *error);
/* Of the peaks that began on the last frame. */
void jf_wedge_set_wavelength(jf_wedge *wedge, double wavelength);
/* Gives all of them, ended or not. */
bool jf_wedge_list(const jf_wedge *wedge, jf_buffer *peaks, size_t *count, jf_error *error);
/* Drops the peaks over `degrees` from the last frame, unless that would leave too few. */
void jf_wedge_trim(jf_wedge *wedge, double degrees);
/* For a gap in the frames: the last one's reflections may lack a part, and will not be chosen. */
void jf_wedge_cut_open(jf_wedge *wedge);
/* The reflections that have ended and have not been taken. The angles of the rest are not yet
 * known. */
size_t jf_wedge_count_ended(const jf_wedge *wedge);
/* Takes them all out, and gives an even choice of at most `most`. Returns its size. */
size_t jf_wedge_take_ended(jf_wedge *wedge, jf_peak *chosen, size_t most);
void jf_wedge_clear(jf_wedge *wedge);
void jf_wedge_free(jf_wedge *wedge);

#endif
