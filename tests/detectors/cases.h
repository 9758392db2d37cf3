/* A case of the public data, as a mock detector takes it:
 *
 *   public_case *insulin = case_open("insulin_p300k_rotation");
 *   driver_ioc_start(&(driver_ioc){.driver = AD_EIGER, .detector = case_detector(insulin)});
 *   mock_send(case_images(insulin, 0, 10));
 *   ...
 *   driver_ioc_stop();
 *   case_close(insulin); */
#ifndef JF_TESTS_DETECTORS_CASES_H
#define JF_TESTS_DETECTORS_CASES_H

#include "detectors/mock.h"

typedef struct public_case public_case;

public_case *case_open(const char *name);
void case_close(public_case *opened);
/* The file's size, pixel size, sensor, cut-off and bits. */
mock_detector case_detector(const public_case *opened);
/* `count` frames from `first`, over and over, at both thresholds. They replace the case's last
 * choice. Pixels that the file masks become gaps or bad pixels. */
mock_images case_images(public_case *opened, uint32_t first, uint32_t count);

#endif
