/* Whether a frame can be analysed at all. */
#ifndef JF_PIPELINE_ADMISSION_H
#define JF_PIPELINE_ADMISSION_H

#include "stages/config.h"

/* A detector's pixels; 0 if not known. */
typedef struct jf_size {
    uint32_t width, height;
} jf_size;

static inline jf_size jf_reported_size(const jf_frame *frame)
{
    return (jf_size){frame->detector_width, frame->detector_height};
}

/* DetectorWidth and DetectorHeight, or else what the source reports. */
jf_size jf_detector_size(const jf_config *config, jf_size reported);

/* Whether an array's shape and type suit InputMode and, for an image, the mask and the geometry. It
 * reads no pixels. `seen` gets the frame as the stages see it: a raw one has the converted size. */
bool jf_check_input(const jf_config *config, const jf_frame *frame, jf_frame *seen,
                    jf_error *error);
/* The frame's shape, and how it fits the mask and the geometry. */
bool jf_check_shape(const jf_config *config, const jf_frame *frame, jf_error *error);
/* False if the geometry holds the frame, but was made for another detector. */
bool jf_check_detector(const jf_config *config, const jf_frame *frame, jf_error *error);
/* Settings that contradict each other, and so would refuse any frame. */
bool jf_check_settings(const jf_config *config, jf_error *error);
/* Its pixels, and the settings that read them. */
bool jf_check_pixels(const jf_config *config, const jf_frame *frame, jf_error *error);

static inline jf_window jf_window_of(const jf_frame *frame)
{
    return (jf_window){frame->offset_x, frame->offset_y, frame->width, frame->height};
}

#endif
