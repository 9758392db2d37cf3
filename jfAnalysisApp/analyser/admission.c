#include "analyser/admission.h"

static bool fits(jf_window window, uint32_t width, uint32_t height)
{
    return (uint64_t)window.x + window.width <= width &&
           (uint64_t)window.y + window.height <= height;
}

/* A smaller frame at offset 0 is a region or a wrong mask; only the detector's size can tell. */
static bool check_mask(const jf_config *config, const jf_frame *frame, jf_error *error)
{
    const jf_mask *mask = config->mask;
    const jf_window window = jf_window_of(frame);
    const bool at_origin = window.x == 0 && window.y == 0;
    if (!mask || mask->open_ended ||
        (at_origin && window.width == mask->width && window.height == mask->height))
        return true;
    const jf_input_settings *input = &config->input;
    const uint32_t width =
        input->detector_width ? (uint32_t)input->detector_width : frame->detector_width;
    const uint32_t height =
        input->detector_height ? (uint32_t)input->detector_height : frame->detector_height;
    const bool is_region =
        width && height ? width == mask->width && height == mask->height : !at_origin;
    const bool inside = fits(window, mask->width, mask->height);
    if (is_region && inside)
        return true;
    return jf_fail(error,
                   "the mask is %u x %u pixels but the frame is %u x %u at offset (%u, %u)%s",
                   mask->width, mask->height, window.width, window.height, window.x, window.y,
                   inside ? "; if it is a region, set DetectorWidth and DetectorHeight" : "");
}

bool jf_check_shape(const jf_config *config, const jf_frame *frame, jf_error *error)
{
    const jf_window window = jf_window_of(frame);
    const jf_geometry *geometry = &config->model.geometry;
    if (frame->extra_dimensions > 0)
        return jf_fail(error,
                       "the array has %d dimensions, as a colour image or a stack has; "
                       "only 2 can be analysed",
                       frame->extra_dimensions + 2);
    if (window.width == 0 || window.height == 0)
        return jf_fail(error, "the array is empty (%u x %u pixels)", window.width, window.height);
    if (frame->binned || frame->reversed)
        return jf_fail(error, "the array is %s, so its pixels are not the detector's",
                       frame->binned ? "binned" : "reversed");
    if (!fits(window, JF_MAX_SIDE, JF_MAX_SIDE) ||
        (uint64_t)window.width * window.height > JF_MAX_PIXELS)
        return jf_fail(
            error,
            "the frame is %u x %u pixels at offset (%u, %u), past the limit of %d a side "
            "and %d in all",
            window.width, window.height, window.x, window.y, JF_MAX_SIDE, JF_MAX_PIXELS);
    if (!frame->no_pixels && !check_mask(config, frame, error))
        return false;
    if (config->model.has_geometry && geometry->width > 0 &&
        !fits(window, geometry->width, geometry->height))
        return jf_fail(
            error,
            "the geometry's detector is %u x %u pixels but the frame is %u x %u at offset "
            "(%u, %u)",
            geometry->width, geometry->height, window.width, window.height, window.x, window.y);
    return true;
}

bool jf_check_pixels(const jf_config *config, const jf_frame *frame, jf_error *error)
{
    const jf_input_settings *input = &config->input;
    if ((unsigned)frame->type >= JF_PIXEL_TYPES)
        return jf_fail(error, "the array has the unknown data type %d", (int)frame->type);
    const size_t size = jf_pixel_size(frame->type), needed = size * frame->width * frame->height;
    if (!frame->data || (!frame->codec[0] && frame->bytes < needed))
        return jf_fail(error, "the array holds %zu bytes, but %u x %u %s pixels need %zu",
                       frame->data ? frame->bytes : 0, frame->width, frame->height,
                       jf_pixel_type_name(frame->type), needed);
    if (!frame->codec[0] && (uintptr_t)frame->data % size != 0)
        return jf_fail(error, "the array's pixels are not aligned to their size of %zu bytes",
                       size);
    if (input->trusted_max > 0 && input->trusted_min > input->trusted_max)
        return jf_fail(error, "TrustedMin (%d) is above TrustedMax (%d)", input->trusted_min,
                       input->trusted_max);
    return true;
}
