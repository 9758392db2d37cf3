/* Whether a frame can be analysed at all. */
#ifndef JF_ANALYSER_ADMISSION_H
#define JF_ANALYSER_ADMISSION_H

#include "core/config.h"

/* The frame's shape, and how it fits the mask and the geometry. */
bool jf_check_shape(const jf_config *config, const jf_frame *frame, jf_error *error);
/* Its pixels, and the settings that read them. */
bool jf_check_pixels(const jf_config *config, const jf_frame *frame, jf_error *error);

static inline jf_window jf_window_of(const jf_frame *frame)
{
    return (jf_window){frame->offset_x, frame->offset_y, frame->width, frame->height};
}

#endif
