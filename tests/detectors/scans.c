#include "detectors/scans.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "detectors/bytes.h"

enum { WIDTH = 96, HEIGHT = 80, SERIES_PIXEL = 3, IMAGE_PIXEL = 40, SPOT_PITCH = 12 };

const mock_detector small_detector = {WIDTH, HEIGHT, 0.075, 0.45, "Si", 60000, 16, 48, 40};
static atomic_int crystal;

static void draw(const mock_image *image, int32_t *counts, void *context)
{
    (void)context;
    for (int i = 0; i < WIDTH * HEIGHT; i++) {
        const int x = i % WIDTH, y = i / WIDTH;
        const bool is_spot = x > 8 && y > 8 && x % SPOT_PITCH < 2 && y % SPOT_PITCH < 2;
        counts[i] = is_spot && (int)image->number == crystal ? 300 : (x + y) % 3;
    }
    counts[SERIES_PIXEL] = (int32_t)(image->series % 256);
    counts[IMAGE_PIXEL] = (int32_t)image->number;
}

void scans_put_crystal(int image)
{
    crystal = image;
    mock_send((mock_images){.draw = draw});
}

void scans_write_geometry(driver_kind driver, double distance)
{
    pv_set("cam1:BeamX=47 BeamY=41 Wavelength=1.1 DetDist=%g",
           driver == AD_EIGER ? distance / 1000 : distance);
}

void scans_write_scan(driver_kind driver, double start, double step)
{
    pv_set(driver == AD_EIGER ? "cam1:OmegaStart=%g OmegaIncr=%g"
                              : "cam1:StartAngle=%g AngleIncr=%g",
           start, step);
}

written_frame *scans_read_file(size_t *count)
{
    static const char *const names[] = {"JFCollection", "JFImageNumber", "JFFrameStatus",
                                        "JFPlannedImages", "JFAngle"};
    written columns[JF_COUNT(names)];
    writer_stop("HDF1");
    const written pixels = read_written_data("HDF1");
    for (size_t i = 0; i < JF_COUNT(names); i++)
        columns[i] = read_written_attribute("HDF1", names[i]);
    written_frame *frames = zeros(*count = columns[0].count, sizeof *frames);
    for (size_t i = 0; i < *count; i++) {
        const double *own = pixels.values + i * WIDTH * HEIGHT;
        frames[i] = (written_frame){(uint32_t)own[SERIES_PIXEL], (uint32_t)own[IMAGE_PIXEL],
                                    (int)columns[0].values[i],   (int)columns[1].values[i],
                                    (int)columns[2].values[i],   (int)columns[3].values[i],
                                    columns[4].values[i]};
    }
    for (size_t i = 0; i < JF_COUNT(names); i++)
        free(columns[i].values);
    free(pixels.values);
    return frames;
}
