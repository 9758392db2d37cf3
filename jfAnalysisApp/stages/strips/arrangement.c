#include "stages/strips/arrangement.h"

#include "model/readout.h"

bool jf_strip_check_shape(const jf_frame *frame, bool packed, jf_error *error)
{
    if ((unsigned)frame->type >= JF_PIXEL_TYPES)
        return jf_fail(error, "the array's data type is unknown");
    if (frame->extra_dimensions > 0)
        return jf_fail(error, "the array has %d dimensions, and strips need 1 or 2",
                       frame->extra_dimensions + 2);
    if (frame->binned || frame->reversed || frame->offset_x || frame->offset_y)
        return jf_fail(error, "the array is %s, so its strips are not numbered as the detector's",
                       frame->binned     ? "binned"
                       : frame->reversed ? "reversed"
                                         : "a region at an offset");
    if ((uint64_t)frame->width * frame->height > JF_MAX_STRIPS)
        return jf_fail(error, "the array's %u x %u elements are past the limit of %d", frame->width,
                       frame->height, JF_MAX_STRIPS);
    if (packed && jf_pixel_size(frame->type) != 1)
        return jf_fail(error, "packed strips come as UInt8, but the array is %s",
                       jf_pixel_type_name(frame->type));
    return true;
}

static bool is_whole_modules(uint32_t strips)
{
    return strips > 0 && strips % JF_PSI_MODULE_STRIPS == 0;
}

static bool is_psi_row(const jf_frame *frame)
{
    return frame->height == 1 && is_whole_modules(frame->width);
}

/* As PSI's driver sends several counters. */
static bool has_strip_rows(const jf_frame *frame, jf_strip_detector detector)
{
    return frame->width > 0 && frame->width <= JF_MAX_COUNTERS &&
           (detector == JF_STRIPS_MYTHEN3 ? frame->height > JF_MAX_COUNTERS
                                          : is_whole_modules(frame->height));
}

static bool fits_as_it_is(const jf_strip_calibration *calibration, const jf_frame *frame)
{
    jf_error unused;
    return calibration->layout.strips > 0 &&
           jf_strip_layout_fits(&calibration->layout, frame->width, frame->height, &unused);
}

/* GOTTHARD2's words are raw only while they are UInt16: a plugin may have corrected them. */
static jf_strip_detector detector_of(const jf_frame *frame, const jf_strip_settings *settings,
                                     const jf_strip_calibration *calibration)
{
    if (settings->detector != JF_STRIPS_AUTO)
        return (jf_strip_detector)settings->detector;
    if (frame->type == JF_UINT16 &&
        (frame->readout == JF_READOUT_GOTTHARD2 || calibration->stages.data))
        return JF_STRIPS_GOTTHARD2;
    const bool is_mythen =
        frame->readout == JF_READOUT_MYTHEN3 || settings->counters > 0 ||
        (is_psi_row(frame) && frame->type == JF_UINT32) ||
        (has_strip_rows(frame, JF_STRIPS_AUTO) && !fits_as_it_is(calibration, frame));
    return is_mythen ? JF_STRIPS_MYTHEN3 : JF_STRIPS_AUTO;
}

/* 0 if nothing says. The driver's single row is one counter. */
static uint32_t counters_of(const jf_frame *frame, const jf_strip_settings *settings,
                            jf_strip_detector detector)
{
    if (detector != JF_STRIPS_MYTHEN3)
        return detector != JF_STRIPS_AUTO || frame->readout != JF_READOUT_UNSAID;
    return has_strip_rows(frame, detector)        ? frame->width
           : frame->readout == JF_READOUT_MYTHEN3 ? 1
                                                  : (uint32_t)settings->counters;
}

/* A calibration may part the row otherwise than into PSI's modules. */
static uint32_t module_length(uint32_t strips, const jf_strip_layout *calibrated)
{
    if (calibrated->strips == strips && strips % calibrated->module_count == 0)
        return strips / calibrated->module_count;
    return is_whole_modules(strips) ? JF_PSI_MODULE_STRIPS : strips;
}

static bool check(const jf_frame *frame, const jf_strip_settings *settings,
                  const jf_strip_arrangement *made, jf_error *error)
{
    if (made->detector == JF_STRIPS_GOTTHARD2 && frame->type != JF_UINT16)
        return jf_fail(error, "GOTTHARD2's words are UInt16, but the array is %s",
                       jf_pixel_type_name(frame->type));
    if (made->strips * made->modules * made->counters != frame->width * frame->height)
        return jf_fail(error,
                       "%u x %u elements are not whole modules of %u strips with %u counter%s",
                       frame->width, frame->height, made->strips, made->counters,
                       made->counters == 1 ? "" : "s");
    return made->detector == JF_STRIPS_GOTTHARD2 || (uint32_t)settings->counter < made->counters ||
           jf_fail(error, "StripCounter is %d, but the array's counters are 0 to %u",
                   settings->counter, made->counters - 1);
}

bool jf_strip_arrange(const jf_frame *frame, const jf_strip_settings *settings,
                      const jf_strip_calibration *calibration, jf_strip_arrangement *arrangement,
                      jf_error *error)
{
    const jf_strip_detector detector = detector_of(frame, settings, calibration);
    const uint32_t known = counters_of(frame, settings, detector), counters = JF_MAX(known, 1);
    const uint32_t strips = frame->width * frame->height / counters;
    *arrangement = (jf_strip_arrangement){detector, frame->width, frame->height, .counters = 1};
    if (strips == 0 || detector == JF_STRIPS_PLAIN ||
        (detector == JF_STRIPS_AUTO && !is_psi_row(frame))) {
        arrangement->detector = strips == 0 ? JF_STRIPS_PLAIN : detector;
        return true;
    }
    const uint32_t length = module_length(strips, &calibration->layout);
    const uint32_t modules = strips / length;
    const bool may_have_counters =
        !known && calibration->layout.strips != strips && (modules % 2 == 0 || modules % 3 == 0);
    *arrangement = (jf_strip_arrangement){detector,          length,           modules, counters,
                                          is_psi_row(frame), may_have_counters};
    return check(frame, settings, arrangement, error);
}
