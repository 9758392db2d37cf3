/* Joins the parts that a rotation's frames record of each reflection: spots, or strong pixels.
 *
 *   jf_joiner_add(&joiner, &frame, &error);     for each frame
 *   jf_joiner_end(&joiner);                     at a gap, and after the last frame
 *
 * After either, take the spots that have ended and set their count to 0. */
#ifndef JF_REFINE_JOINER_H
#define JF_REFINE_JOINER_H

#include "index/indexer.h"

typedef struct jf_part {
    double x, y, intensity;
    double reach; /* pixels: it joins the parts that are this near on the frame before or after */
} jf_part;

typedef struct jf_parts {
    const jf_part *all;
    size_t count;
    double angle; /* at the middle of their frame, in any unit */
    double wavelength;
    bool are_pixels; /* those that share a side are joined too */
} jf_parts;

typedef struct jf_joined {
    jf_peak peak;
    int32_t frames; /* that it lies on; 0 if that is not known */
    int32_t cuts;   /* how often it meets a frame that is missing, and so may lack a part */
    double edges;   /* the sum of the angles of the frames on which it does */
    size_t part;    /* its first, counting all that the joiner has had from 0 */
} jf_joined;

/* Start from zeros. */
typedef struct jf_joiner {
    jf_buffer ended, open; /* of jf_joined; the open ones lie on the last frame */
    size_t ended_count, open_count;
    size_t parts; /* so far */
    double angle; /* of the last frame */
    /* If set, it has room for every part. Each gets an earlier part of the same spot, or itself. */
    size_t *links;

    jf_buffer trails[2], cells[2], knots; /* the last frame's parts, and room for the next one's */
    size_t trail_count;
} jf_joiner;

jf_part jf_part_of_spot(const jf_spot *spot);
jf_part jf_part_of_pixel(double column, double row, double counts);

/* The frame follows the last one, unless the joiner has been ended since. */
bool jf_joiner_add(jf_joiner *joiner, const jf_parts *parts, jf_error *error);
/* Notes that the frame before the last one, or the one after it, is missing. */
void jf_joiner_cut(jf_joiner *joiner);
void jf_joiner_end(jf_joiner *joiner);
void jf_joiner_free(jf_joiner *joiner);

#endif
