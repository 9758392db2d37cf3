/* The reflections of a sweep that have begun and not yet ended. Frames count from the start of the
 * crystal's scan.
 *
 *   jf_open_passages(all, ...);        for each block of frames, with what is predicted on it
 *   jf_list_sites(all, frame, ...);         for each of its frames
 *   jf_record_partials(all, frame, ...);
 *   jf_close_passages(all, end);       and then join those in `closed` */
#ifndef JF_INTEGRATE_PASSAGES_H
#define JF_INTEGRATE_PASSAGES_H

#include "integrate/join.h"
#include "integrate/shade.h"

typedef struct jf_open_passage {
    jf_passage passage;
    jf_rocking_basis basis;
    double width; /* degrees, as jf_rocking_width gave it */
} jf_open_passage;

/* Start from zeros. */
typedef struct jf_passages {
    jf_buffer open, merged, closed; /* of jf_open_passage, in order of h, k, l and the centre */
    jf_buffer sites, owners;
    size_t open_count, closed_count, partials;
    uint32_t site_count;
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
bool jf_open_passages(jf_passages *all, const jf_block_of_frames *block, const jf_reflection *rows,
                      size_t count, jf_error *error);
/* Fills `sites`, which then has room for so many more, and `site_count`. */
bool jf_list_sites(jf_passages *all, int32_t frame, size_t spare, jf_error *error);

void jf_record_partials(jf_passages *all, int32_t frame, const jf_partial *partials,
                        const jf_integrate_plan *plan, const jf_light *light);
/* Those that end before this frame replace what was in `closed`. */
void jf_close_passages(jf_passages *all, int32_t end);
/* For another pass, or another crystal. */
void jf_forget_passages(jf_passages *all);
void jf_passages_free(jf_passages *all);

#endif
