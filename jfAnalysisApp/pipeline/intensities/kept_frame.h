/* A rotation's frame that waits for its model: its spots, and its pixels in a measurer's memory. */
#ifndef JF_PIPELINE_INTENSITIES_KEPT_FRAME_H
#define JF_PIPELINE_INTENSITIES_KEPT_FRAME_H

#include "integrate/measurer.h"
#include "pipeline/result.h"
#include "refine/tracker.h"
#include "stages/integrate.h"

/* Start from zeros. It may be filled again and again. */
typedef struct jf_kept_frame {
    struct jf_kept_frame *next;
    jf_tracked_frame tracked; /* it points into this struct */
    jf_model given, found;
    int lattice_count; /* all that the indexer has, with the geometry of `found` */
    jf_lattice lattices[JF_MAX_LATTICES];
    jf_buffer spots;
    int32_t collection, image_number;
    jf_image image;
    jf_window window;
    double gain;
    void *memory;
    size_t bytes;
} jf_kept_frame;

/* First in, first out. Start from zeros. */
typedef struct jf_frame_list {
    jf_kept_frame *first, *last;
    size_t count;
} jf_frame_list;

size_t jf_bytes_to_keep(const jf_image *image);
/* All but the frame's number. */
bool jf_keep_frame(jf_kept_frame *frame, jf_measurer *measurer, const jf_result *result,
                   double mosaicity, jf_error *error);

void jf_free_frame(jf_kept_frame *frame, jf_measurer *measurer);

void jf_append_frame(jf_frame_list *list, jf_kept_frame *frame);
/* NULL if there is none. */
jf_kept_frame *jf_take_first_frame(jf_frame_list *list);
void jf_move_frames(jf_frame_list *from, jf_frame_list *to, size_t count);
/* The frames themselves too. */
void jf_free_frames(jf_frame_list *list, jf_measurer *measurer);

#endif
