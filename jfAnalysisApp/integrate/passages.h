/* The reflections of a sweep that have begun and not yet ended. Frames count from the start of the
 * crystal's scan.
 *
 *   jf_open_passages(all, ...);        for each block of frames, with what is predicted on it
 *   jf_list_sites(all, frame, ...);    for each of its frames, and then file their partials
 *   jf_close_passages(all, end, closed);    and then join those */
#ifndef JF_INTEGRATE_PASSAGES_H
#define JF_INTEGRATE_PASSAGES_H

#include "integrate/partial_store.h"
#include "integrate/shade.h"

typedef struct jf_open_passage {
    jf_passage passage;
    jf_rocking_basis basis;
    double width; /* degrees, as jf_rocking_width gave it */
} jf_open_passage;

/* Start from zeros. */
typedef struct jf_passages {
    /* Of jf_open_passage, in order of h, k, l and the centre. One that is closed has a count of 0.
     */
    jf_buffer open, fresh, merged;
    size_t open_count;
    jf_partial_store store;
    bool has_begun;
    int32_t end; /* of the last block */
} jf_passages;

typedef struct jf_block_of_frames {
    int32_t first, end;
    double step, wavelength; /* degrees a frame; Å */
    double slip_error;       /* of the rate at which the crystal turns on its mount */
    const jf_spot_shape *shape;
    const jf_rocking *rocking;
} jf_block_of_frames;

/* It has no frames yet. */
jf_open_passage jf_passage_of(const jf_block_of_frames *block, const jf_reflection *row);
jf_site jf_site_on(const jf_passage *own, int32_t frame);

/* `rows` are in order of h, k, l and δ, which is from the middle of the block. */
bool jf_open_passages(jf_passages *all, jf_measurer *measurer, jf_pool *pool,
                      const jf_block_of_frames *block, const jf_reflection *rows, size_t count,
                      jf_error *error);
/* These two need room for `open_count`, and return how many there are. */
uint32_t jf_list_sites(const jf_passages *all, int32_t frame, jf_site *sites, jf_partial **places);
/* Those that end before this frame. They must be joined before a later block's partials are filed.
 */
uint32_t jf_close_passages(jf_passages *all, int32_t end, jf_open_passage *closed);
/* Those that are open, after a failure. */
void jf_drop_passages(jf_passages *all, jf_measurer *measurer);
void jf_passages_free(jf_passages *all, jf_measurer *measurer);

#endif
