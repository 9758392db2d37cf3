/* Small made-up images for a mock detector: one of a series may diffract, and each says in a pixel
 * which it is. And the frames of them that JF:HDF1: has written. */
#ifndef JF_TESTS_DETECTORS_SCANS_H
#define JF_TESTS_DETECTORS_SCANS_H

#include "detectors/drivers.h"
#include "support/ioc/writers.h"

extern const mock_detector small_detector;
enum { NO_CRYSTAL = -1 };

/* From now on that image diffracts. */
void scans_put_crystal(int image);
/* Gives the driver a geometry in which no spot is on an ice ring. */
void scans_write_geometry(driver_kind driver, double distance);
void scans_write_scan(driver_kind driver, double start, double step);

typedef struct written_frame {
    uint32_t series, image; /* by its pixels; the series modulo 256 */
    int collection, number, status, planned;
    double angle;
} written_frame;

/* Stops the writer. The caller frees the frames. */
written_frame *scans_read_file(size_t *count);

#endif
