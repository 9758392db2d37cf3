#include "pipeline/intensities/kept_frame.h"

#include <stdlib.h>
#include <string.h>

#include "model/like_axes.h"

static size_t mask_bytes(const jf_image *image)
{
    return sizeof(uint32_t) * image->pitch * image->height;
}

size_t jf_bytes_to_keep(const jf_image *image)
{
    return mask_bytes(image) + (size_t)image->width * image->height * (image->wide ? 4 : 2);
}

static bool keep_pixels(jf_kept_frame *frame, jf_measurer *measurer, const jf_image *image,
                        jf_error *error)
{
    const size_t bytes = jf_bytes_to_keep(image), of_mask = mask_bytes(image);
    if (frame->bytes != bytes) {
        measurer->calls->release(measurer, JF_OWN_MEMORY, frame->memory);
        frame->memory = measurer->calls->allocate(measurer, JF_OWN_MEMORY, bytes, error);
        frame->bytes = frame->memory ? bytes : 0;
    }
    if (!frame->memory)
        return false;
    char *pixels = (char *)frame->memory + of_mask;
    frame->image = *image;
    frame->image.mask = frame->memory, frame->image.pixels = pixels;
    return measurer->calls->copy(measurer, frame->memory, image->mask, of_mask, error) &&
           measurer->calls->copy(measurer, pixels, image->pixels, bytes - of_mask, error);
}

/* The indexer's lattice, or else the settings'. */
static void keep_models(jf_kept_frame *frame, const jf_result *result, double mosaicity)
{
    const jf_index_scalars *index = &result->scalars.index;
    const bool is_indexed = index->lattices > 0;
    frame->given = result->experiment->model;
    frame->given.geometry = jf_sized_geometry(result->geometry, &result->frame);
    frame->given.scan = (jf_scan){result->place.angle, result->place.width, 1};
    frame->found = is_indexed ? result->found : frame->given;
    const bool has_lattice =
        is_indexed || (index->status == JF_INDEX_IS_OFF && frame->given.has_lattice);
    frame->tracked = (jf_tracked_frame){.given = &frame->given,
                                        .spots = frame->spots.data,
                                        .count = (size_t)result->scalars.spots,
                                        .found = has_lattice ? &frame->found : NULL,

                                        .mosaicity = is_indexed ? index->mosaicity : mosaicity};
}

static void keep_lattices(jf_kept_frame *frame, const jf_result *result)
{
    frame->lattice_count = result->scalars.index.lattices;
    for (int i = 0; i < frame->lattice_count; i++) {
        const jf_crystal *crystal = &result->crystals[i];
        jf_basis axes;
        for (int axis = 0; axis < 3; axis++)
            axes.v[axis] =
                jf_vec(crystal->axes[axis][0], crystal->axes[axis][1], crystal->axes[axis][2]);
        frame->lattices[i] =
            jf_lattice_of_axes(axes, (int32_t)jf_centring_of_letter(crystal->centring));
    }
}

bool jf_keep_frame(jf_kept_frame *frame, jf_measurer *measurer, const jf_result *result,
                   double mosaicity, jf_error *error)
{
    const size_t bytes = (size_t)result->scalars.spots * sizeof(jf_spot);
    if (!jf_buffer_reserve(&frame->spots, bytes + 1, error))
        return false;
    if (bytes > 0)
        memcpy(frame->spots.data, result->spots, bytes);
    keep_models(frame, result, mosaicity);
    keep_lattices(frame, result);
    frame->collection = result->scalars.collection;
    frame->image_number = result->scalars.image_number;
    frame->window = result->window, frame->gain = result->gain;
    return keep_pixels(frame, measurer, &result->image, error);
}

void jf_append_frame(jf_frame_list *list, jf_kept_frame *frame)
{
    frame->next = NULL;
    *(list->first ? &list->last->next : &list->first) = frame;
    list->last = frame;
    list->count++;
}

jf_kept_frame *jf_take_first_frame(jf_frame_list *list)
{
    jf_kept_frame *frame = list->first;
    if (frame)
        list->first = frame->next, list->count--;
    return frame;
}

void jf_move_frames(jf_frame_list *from, jf_frame_list *to, size_t count)
{
    while (count-- > 0)
        jf_append_frame(to, jf_take_first_frame(from));
}

void jf_free_frame(jf_kept_frame *frame, jf_measurer *measurer)
{
    measurer->calls->release(measurer, JF_OWN_MEMORY, frame->memory);
    free(frame->spots.data);
    free(frame);
}

void jf_free_frames(jf_frame_list *list, jf_measurer *measurer)
{
    for (jf_kept_frame *frame; (frame = jf_take_first_frame(list));)
        jf_free_frame(frame, measurer);
}
