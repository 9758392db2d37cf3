#include "detectors/cases.h"

#include <epicsUnitTest.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "detectors/bytes.h"
#include "io/frames.h"
#include "io/hdf5/h5.h"
#include "support/files.h"

enum { MASK_GAP = 1 };

/* ROIMode=4M leaves the middle eight modules of an EIGER2 16M. */
enum { WIDTH_16M = 4148, WIDTH_4M = 2068, HEIGHT_4M = 2162 };

struct public_case {
    jf_frame_file *file;
    mock_detector detector;
    uint8_t *mask;
    uint32_t first;
};

static double read_number(hid_t group, const char *name)
{
    double number = 0;
    if (jf_h5_read_numbers(group, name, &number, 1) != 1)
        testAbort("the case has no %s", name);
    return number;
}

static mock_detector read_detector(hid_t group, jf_frame_series series)
{
    mock_detector detector = {.width = series.width,
                              .height = series.height,
                              .pixel_mm = 1000 * read_number(group, "x_pixel_size"),
                              .thickness_mm = 1000 * read_number(group, "sensor_thickness"),
                              .count_cutoff = (int32_t)read_number(group, "saturation_value"),
                              .bits = 8 * (unsigned)jf_pixel_size(series.type),
                              .roi_width = series.width == WIDTH_16M ? WIDTH_4M : 0,
                              .roi_height = series.width == WIDTH_16M ? HEIGHT_4M : 0};
    const jf_h5_text material = jf_h5_read_text(group, "sensor_material");
    snprintf(detector.material, sizeof detector.material, "%s",
             strcmp(material.text, "Silicon") == 0 ? "Si" : material.text);
    return detector;
}

static uint8_t *read_mask(hid_t group, jf_frame_series series)
{
    uint8_t *mask = zeros(series.width, series.height);
    const hid_t dataset = H5Dopen2(group, "pixel_mask", H5P_DEFAULT);
    const hid_t space = H5Screate_simple(2, (const hsize_t[]){series.height, series.width}, NULL);
    if (H5Dread(dataset, H5T_NATIVE_UINT8, space, H5S_ALL, H5P_DEFAULT, mask) < 0)
        testAbort("the case's mask cannot be read");
    jf_h5_close(space);
    jf_h5_close(dataset);
    return mask;
}

public_case *case_open(const char *name)
{
    const test_path path = data_path("%s/frames.h5", name);
    public_case *opened = zeros(1, sizeof *opened);
    const jf_h5_reporting reporting = jf_h5_silence();
    const hid_t file = H5Fopen(path.text, H5F_ACC_RDONLY, H5P_DEFAULT);
    const hid_t group = H5Gopen2(file, "/entry/instrument/detector", H5P_DEFAULT);
    jf_error error;
    opened->file = jf_frame_file_open(JF_INPUT_PHOTONS, path.text, NULL, &error);
    if (!opened->file)
        testAbort("%s", error.text);
    opened->detector = read_detector(group, jf_frame_file_series(opened->file));
    opened->mask = read_mask(group, jf_frame_file_series(opened->file));
    jf_h5_close(group);
    jf_h5_close(file);
    jf_h5_restore(reporting);
    return opened;
}

void case_close(public_case *opened)
{
    jf_frame_file_close(opened->file);
    free(opened->mask);
    free(opened);
}

mock_detector case_detector(const public_case *opened)
{
    return opened->detector;
}

/* All ones is the mark of the detector that took an unsigned frame, not a count. */
static int32_t count_at(const jf_frame *frame, size_t i)
{
    if (jf_pixel_size(frame->type) == 4)
        return ((const int32_t *)frame->data)[i];
    if (frame->type == JF_INT16)
        return ((const int16_t *)frame->data)[i];
    const uint16_t count = ((const uint16_t *)frame->data)[i];
    return count == UINT16_MAX ? MOCK_GAP : count;
}

static void draw(const mock_image *image, int32_t *counts, void *context)
{
    const public_case *opened = context;
    void *buffer = zeros(jf_frame_file_buffer_size(opened->file), 1);
    jf_frame frame = {0};
    jf_error error;
    if (!jf_frame_file_read(opened->file, opened->first + image->number, false, buffer, &frame,
                            &error))
        testAbort("%s", error.text);
    if (frame.width != image->width || frame.height != image->height || frame.type < JF_INT16 ||
        frame.type > JF_UINT32)
        testAbort("the case's frames do not suit the mock detector");
    for (size_t i = 0; i < (size_t)frame.width * frame.height; i++) {
        const int32_t mark = opened->mask[i] & MASK_GAP ? MOCK_GAP : MOCK_BAD_PIXEL;
        counts[i] = opened->mask[i] ? mark : count_at(&frame, i);
    }
    free(buffer);
}

mock_images case_images(public_case *opened, uint32_t first, uint32_t count)
{
    opened->first = first;
    return (mock_images){draw, opened, count};
}
