/* Inside the mock camserver: the names and the content of its image files. */
#ifndef JF_TESTS_DETECTORS_PILATUS_FILES_H
#define JF_TESTS_DETECTORS_PILATUS_FILES_H

#include "detectors/series.h"
#include "support/files.h"

/* As camserver's commands set them: seconds, eV, Å, metres, pixels and degrees. */
typedef struct pilatus_settings {
    double images, exposure, period;
    double threshold, energy;
    double wavelength, distance, beam[2], start_angle, angle_increment, two_theta;
} pilatus_settings;

typedef struct pilatus_series {
    mock_detector detector;
    pilatus_settings settings;
    mock_images images;
    uint32_t id;
    test_path name; /* as the exposure command gave it */
} pilatus_series;

test_path pilatus_file_name(const pilatus_series *series, uint32_t number);
void pilatus_file_write(const pilatus_series *series, const exposure *taken);

#endif
