#include "pipeline/admission.h"

#include "pipeline/inputs/event_list.h"
#include "pipeline/inputs/jungfrau.h"
#include "pipeline/inputs/strip_finder.h"
#include "stages/integrate.h"
#include "stages/profile.h"

static bool fits(jf_window window, uint32_t width, uint32_t height)
{
    return (uint64_t)window.x + window.width <= width &&
           (uint64_t)window.y + window.height <= height;
}

jf_size jf_detector_size(const jf_config *config, jf_size reported)
{
    const jf_input_settings *input = &config->input;
    return (jf_size){input->detector_width ? (uint32_t)input->detector_width : reported.width,
                     input->detector_height ? (uint32_t)input->detector_height : reported.height};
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
    const jf_size size = frame->uncut_width ? jf_reported_size(frame)
                                            : jf_detector_size(config, jf_reported_size(frame));
    const bool is_region = size.width && size.height
                               ? size.width == mask->width && size.height == mask->height
                               : !at_origin;
    const bool inside = fits(window, mask->width, mask->height);
    if (is_region && inside)
        return true;
    return jf_fail(
        error, "the mask is %u x %u pixels but the frame is %u x %u at offset (%u, %u)%s",
        mask->width, mask->height, window.width, window.height, window.x, window.y,
        inside && !frame->uncut_width ? "; if it is a region, set DetectorWidth and DetectorHeight"
                                      : "");
}

static double from_middle(const jf_typed_geometry *typed, uint32_t width, uint32_t height)
{
    return hypot(typed->beam_x - width / 2.0, typed->beam_y - height / 2.0);
}

/* Nothing says where such a frame lies, so only a geometry that was made for it can serve. */
static bool check_cut_out(const jf_config *config, const jf_frame *frame, jf_error *error)
{
    const jf_geometry *geometry = &config->model.geometry;
    if (!frame->uncut_width || !config->model.has_geometry)
        return true;
    const jf_typed_geometry typed = jf_geometry_to_typed(geometry);
    const jf_size part = jf_reported_size(frame);
    const bool suits = geometry->width
                           ? geometry->width == part.width && geometry->height == part.height
                           : from_middle(&typed, part.width, part.height) <
                                 from_middle(&typed, frame->uncut_width, frame->uncut_height);
    return suits || jf_fail(error,
                            "the detector sends %u x %u of its %u x %u pixels and does not say "
                            "which, and the geometry is not of that part: give its own header, or "
                            "the beam centre within it",
                            part.width, part.height, frame->uncut_width, frame->uncut_height);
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
    if (frame->lost_offset)
        return jf_fail(
            error, "the array is a region that has lost its offsets in a Process, Transform or "
                   "ROI plugin: take the frames from before that one, or cut the region after it");
    if (!fits(window, JF_MAX_SIDE, JF_MAX_SIDE) ||
        (uint64_t)window.width * window.height > JF_MAX_PIXELS)
        return jf_fail(
            error,
            "the frame is %u x %u pixels at offset (%u, %u), past the limit of %d a side "
            "and %d in all",
            window.width, window.height, window.x, window.y, JF_MAX_SIDE, JF_MAX_PIXELS);
    if (!check_cut_out(config, frame, error) ||
        (!frame->no_pixels && !check_mask(config, frame, error)))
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

bool jf_check_input(const jf_config *config, const jf_frame *frame, jf_frame *seen, jf_error *error)
{
    const int32_t mode = config->input.mode;
    jf_raw_layout layout;
    *seen = *frame;
    if (mode == JF_INPUT_EVENTS)
        return jf_events_check_shape(frame, error);
    if (!jf_takes_images(config))
        return jf_strip_check_shape(frame, mode == JF_INPUT_PACKED_STRIPS, error);
    return (mode != JF_INPUT_JUNGFRAU_RAW ||
            jf_jungfrau_convert_shape(&config->jungfrau, frame, &layout, seen, error)) &&
           jf_check_shape(config, seen, error);
}

bool jf_check_detector(const jf_config *config, const jf_frame *frame, jf_error *error)
{
    const jf_geometry *geometry = &config->model.geometry;
    const jf_size size = jf_detector_size(config, jf_reported_size(frame));
    if (!config->model.has_geometry || !geometry->width || !size.width || !size.height ||
        (frame->width == geometry->width && frame->height == geometry->height))
        return true;
    return (size.width == geometry->width && size.height == geometry->height) ||
           jf_fail(error,
                   "the geometry is of a detector of %u x %u pixels, but this one has %u x %u: "
                   "check ModelFile and HeaderFile",
                   geometry->width, geometry->height, size.width, size.height);
}

static bool check_trusted_range(const jf_input_settings *input, jf_error *error)
{
    return input->trusted_max <= 0 || input->trusted_min <= input->trusted_max ||
           jf_fail(error, "TrustedMin (%d) is above TrustedMax (%d)", input->trusted_min,
                   input->trusted_max);
}

bool jf_check_settings(const jf_config *config, jf_error *error)
{
    const jf_pixel_rule any_rule = {0};
    jf_spot_plan plan;
    jf_photon_plan photons;
    return check_trusted_range(&config->input, error) &&
           (!config->photons.enable || config->input.mode == JF_INPUT_JUNGFRAU_RAW ||
            jf_photon_plan_make(&photons, config, &(jf_frame){0}, NULL, error)) &&
           jf_profile_check(&config->profile, error) &&
           jf_integrate_check(&config->integrate, error) &&
           (!config->spots.enable ||
            jf_spot_plan_make(&plan, config, &any_rule, (jf_window){0}, error));
}

bool jf_check_pixels(const jf_config *config, const jf_frame *frame, jf_error *error)
{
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
    return check_trusted_range(&config->input, error);
}
