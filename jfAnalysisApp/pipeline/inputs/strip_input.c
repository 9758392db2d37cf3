#include "pipeline/inputs/strip_input.h"

#include <stdlib.h>
#include <string.h>

#include "codec/codec.h"

void jf_strip_input_free(jf_strip_input *input)
{
    jf_strip_calibration_free(&input->calibration);
    jf_strip_layout_free(&input->implied);
    jf_strip_wiring_free(&input->wiring);
    free(input->fixed_channels.data);
    jf_pinned_free(input->decoded.data);
    jf_pinned_free(input->placed.data);
}

static bool is_calibrated(const jf_strip_input *input)
{
    return input->calibration.layout.strips > 0;
}

static jf_strip_layout *layout_in_use(jf_strip_input *input)
{
    return is_calibrated(input) ? &input->calibration.layout : &input->implied;
}

/* The implied layout is about to change, so a GPU must be sent it again. */
static void forget_latest_frame(jf_strip_input *input)
{
    input->width = input->height = input->wiring.count = 0;
    input->shape_fits = input->wiring.current = false;
    input->layout_version += !is_calibrated(input);
}

bool jf_strip_input_swap_calibration(jf_strip_input *input, jf_strip_calibration *calibration,
                                     jf_error *error)
{
    const jf_strip_layout *layout = &calibration->layout;
    if (layout->strips == 0)
        forget_latest_frame(input);
    else if (input->width ? !jf_strip_layout_fits(layout, input->width, input->height, error)
                          : !jf_strip_wiring_fits(&input->wiring, layout, error))
        return false;
    const jf_strip_calibration earlier = input->calibration;
    input->calibration = *calibration;
    *calibration = earlier;
    input->wiring.current = false;
    input->layout_version++;
    return true;
}

static bool check_table(const jf_strip_table *table, jf_error *error)
{
    return table->length_header != 1 ||
           jf_fail(error, "a channel header of 1 byte cannot hold a length");
}

bool jf_strip_input_use_table(jf_strip_input *input, const jf_strip_table *table, jf_error *error)
{
    const size_t bytes = table ? table->count * sizeof *table->channels : 0;
    if ((table && !check_table(table, error)) ||
        !jf_buffer_reserve(&input->fixed_channels, bytes, error))
        return false;
    if (bytes)
        memcpy(input->fixed_channels.data, table->channels, bytes);
    input->fixed = table ? *table : (jf_strip_table){0};
    input->fixed.channels = table ? input->fixed_channels.data : NULL;
    if (input->wiring.count)
        forget_latest_frame(input);
    return true;
}

/* Loses the contents when it grows. */
static bool reserve_pinned(jf_buffer *buffer, size_t bytes, jf_error *error)
{
    if (buffer->data && bytes <= buffer->bytes)
        return true;
    jf_pinned_free(buffer->data);
    buffer->bytes = bytes + bytes / 4 + 1;
    buffer->data = jf_pinned_malloc(buffer->bytes);
    return buffer->data || jf_fail(error, "out of memory for %zu MB", bytes / 1000000);
}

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

static jf_frame_status take_elements(jf_strip_input *input, const jf_frame *frame, jf_pool *pool,
                                     jf_strip_event *event, jf_error *error)
{
    jf_codec codec;
    if (!jf_codec_from_name(frame->codec, &codec, error))
        return JF_FRAME_REFUSED;
    event->type = frame->type;
    event->bytes = (size_t)frame->width * frame->height * jf_pixel_size(frame->type);
    event->data = frame->data;
    if (event->bytes == 0 || (codec == JF_CODEC_NONE && frame->bytes >= event->bytes))
        return JF_FRAME_OK;
    if (!reserve_pinned(&input->decoded, event->bytes, error))
        return JF_FRAME_FAILED;
    event->data = input->decoded.data;
    return jf_decode(frame, codec, input->decoded.data, pool, error) ? JF_FRAME_OK
                                                                     : JF_FRAME_REFUSED;
}

static bool imply_rows(jf_strip_layout *layout, uint32_t width, uint32_t height, jf_error *error)
{
    jf_strip_layout_clear(layout);
    for (uint32_t row = 0; width && row < height; row++)
        if (!jf_strip_layout_extend(layout, row, width, error))
            return false;
    return true;
}

static jf_frame_status take_dense(jf_strip_input *input, const jf_frame *frame, jf_error *error)
{
    const uint32_t width = frame->width, height = frame->height;
    if (input->shape_fits && input->width == width && input->height == height)
        return JF_FRAME_OK;
    forget_latest_frame(input);
    input->width = height ? width : 0;
    input->height = height;
    const bool fits = is_calibrated(input)
                          ? jf_strip_layout_fits(&input->calibration.layout, width, height, error)
                          : imply_rows(&input->implied, width, height, error);
    input->shape_fits = fits && input->width;
    return fits ? JF_FRAME_OK : JF_FRAME_REFUSED;
}

static bool find_table(const jf_strip_input *input, const jf_strip_table *own,
                       const jf_strip_event *event, jf_packed_strips *packed, jf_error *error)
{
    *packed = (jf_packed_strips){event->data, event->bytes, own ? *own : input->fixed};
    if (own)
        return check_table(own, error);
    if (jf_strip_array_has_table(event->data, event->bytes))
        return jf_strip_array_open(event->data, event->bytes, packed, error);
    return input->fixed.channels || event->bytes == 0 ||
           jf_fail(error, "the array carries no channel table, and StripTableFile is not set");
}

/* A channel that the calibration lacks is one bad channel if it came with the frame. In the fixed
 * table it means that the two files do not belong together. */
static bool wire_up(jf_strip_input *input, const jf_strip_table *table, jf_error *error)
{
    if (!jf_strip_wiring_matches(&input->wiring, table)) {
        forget_latest_frame(input);
        if (!jf_strip_wiring_make(&input->wiring, table, layout_in_use(input), is_calibrated(input),
                                  error))
            return false;
    }
    return table->channels != input->fixed.channels || !input->wiring.misfit.text[0] ||
           jf_fail(error, "%s", input->wiring.misfit.text);
}

static jf_frame_status take_packed(jf_strip_input *input, const jf_strip_table *own,
                                   jf_strip_event *event, jf_error *error)
{
    jf_packed_strips packed;
    if (!find_table(input, own, event, &packed, error) || !wire_up(input, &packed.table, error))
        return JF_FRAME_REFUSED;
    if (!reserve_pinned(&input->placed, packed.table.count * sizeof(jf_placed_channel), error))
        return JF_FRAME_FAILED;
    input->dropped = jf_strip_wiring_place(&input->wiring, &packed, input->placed.data);
    event->packed = true;
    event->data = packed.buffer;
    event->bytes = packed.bytes;
    event->channels = input->placed.data;
    event->channel_count = packed.table.count;
    return JF_FRAME_OK;
}

jf_frame_status jf_strip_input_take(jf_strip_input *input, const jf_strip_request *request,
                                    jf_pool *pool, jf_strip_event *event, jf_error *error)
{
    input->dropped = 0;
    if (!jf_strip_check_shape(request->frame, request->packed, error))
        return JF_FRAME_REFUSED;
    jf_frame_status status = take_elements(input, request->frame, pool, event, error);
    if (status == JF_FRAME_OK)
        status = request->packed ? take_packed(input, request->table, event, error)
                                 : take_dense(input, request->frame, error);
    const jf_strip_layout *layout = layout_in_use(input);
    event->module_count = layout->module_count;
    event->strips = layout->strips;
    event->words = layout->words;
    event->modules = layout->modules.data;
    event->word_modules = layout->word_modules.data;
    event->constants = input->calibration.constants.data;
    event->layout_version = input->layout_version;
    return status;
}
