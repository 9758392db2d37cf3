#include "detectors/pilatus/pilatus_files.h"

#include <epicsUnitTest.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "detectors/pilatus/tiff.h"
#include "detectors/shelf.h"

/* A series counts on from the number that ends its name, or else appends one. */
test_path pilatus_file_name(const pilatus_series *series, uint32_t number)
{
    const char *name = series->name.text, *extension = strrchr(name, '.');
    if (series->settings.images == 1 || !extension)
        return series->name;
    const char *digits = extension;
    while (digits > name && digits[-1] >= '0' && digits[-1] <= '9')
        digits--;
    test_path path;
    if (extension - digits >= 3 && digits > name && digits[-1] == '_')
        snprintf(path.text, sizeof path.text, "%.*s%0*lu%s", (int)(digits - name), name,
                 (int)(extension - digits), strtoul(digits, NULL, 10) + number, extension);
    else
        snprintf(path.text, sizeof path.text, "%.*s_%05u%s", (int)(extension - name), name, number,
                 extension);
    return path;
}

static void describe_time(byte_list *text, const exposure *taken)
{
    const uint64_t nanoseconds = (uint64_t)taken->series_date.tv_nsec + taken->start_ns;
    const time_t seconds = taken->series_date.tv_sec + (time_t)(nanoseconds / 1000000000);
    char date[32];
    struct tm parts;
    strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    bytes_print(text, "# %s.%03u\r\n", date, (unsigned)(nanoseconds / 1000000 % 1000));
}

static void describe_detector(byte_list *text, const mock_detector *detector,
                              const pilatus_settings *settings)
{
    const double microns = detector->pixel_mm * 1000;
    bytes_print(text, "# Pixel_size %ge-6 m x %ge-6 m\r\n", microns, microns);
    bytes_print(text, "# %s sensor, thickness %.6f m\r\n",
                strcmp(detector->material, "Si") == 0 ? "Silicon" : detector->material,
                detector->thickness_mm / 1000);
    bytes_print(text, "# Exposure_time %.7f s\r\n", settings->exposure);
    bytes_print(text, "# Exposure_period %.7f s\r\n", settings->period);
    bytes_print(text, "# Tau = 124.0e-09 s\r\n");
    bytes_print(text, "# Count_cutoff %d counts\r\n", detector->count_cutoff);
    bytes_print(text, "# Threshold_setting: %.0f eV\r\n", settings->threshold);
    bytes_print(text, "# Gain_setting: mid gain (vrf = -0.200)\r\n# N_excluded_pixels = 0\r\n"
                      "# Excluded_pixels: (nil)\r\n# Flat_field: (nil)\r\n# Trim_file: (nil)\r\n");
    bytes_print(text, "# Image_path: %s\r\n", shelf_path("").text);
}

static void describe_experiment(byte_list *text, const pilatus_settings *settings, uint32_t number)
{
    bytes_print(text, "# Wavelength %.5f A\r\n", settings->wavelength);
    bytes_print(text, "# Detector_distance %.5f m\r\n", settings->distance);
    bytes_print(text, "# Beam_xy (%.2f, %.2f) pixels\r\n", settings->beam[0], settings->beam[1]);
    bytes_print(text, "# Start_angle %.4f deg.\r\n",
                settings->start_angle + number * settings->angle_increment);
    bytes_print(text, "# Angle_increment %.4f deg.\r\n", settings->angle_increment);
    bytes_print(text, "# Detector_2theta %.4f deg.\r\n", settings->two_theta);
}

void pilatus_file_write(const pilatus_series *series, const exposure *taken)
{
    const uint32_t width = series->detector.width, height = series->detector.height;
    byte_list text = {0};
    bytes_print(&text, "# Detector: PILATUS mock, S/N 0-0000\r\n");
    describe_time(&text, taken);
    describe_detector(&text, &series->detector, &series->settings);
    describe_experiment(&text, &series->settings, taken->number);
    int32_t *counts =
        series_draw(&series->images, (mock_image){series->id, taken->number, 1, width, height});
    if (!tiff_write(shelf_draft().text, counts, width, height, &text))
        testAbort("the mock cannot write an image");
    shelf_publish(pilatus_file_name(series, taken->number).text);
    free(counts);
    bytes_free(&text);
}
