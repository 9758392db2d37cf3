/* Inside the mock EIGER2: the series that is armed, its images, and their three ways out. */
#ifndef JF_TESTS_DETECTORS_EIGER_OUTLETS_H
#define JF_TESTS_DETECTORS_EIGER_OUTLETS_H

#include "detectors/eiger/http.h"
#include "detectors/eiger/push.h"
#include "detectors/series.h"

enum { EIGER_THRESHOLDS = 2 };

/* The settings as they were at arming. */
typedef struct eiger_series {
    mock_detector detector;
    uint32_t id, images;
    uint32_t width, height; /* after roi_mode */
    double count_time, frame_time;
    unsigned channels; /* the thresholds that are enabled */
    unsigned thresholds[EIGER_THRESHOLDS];
    double threshold_energies[EIGER_THRESHOLDS];
} eiger_series;

/* One for each channel: bslz4, behind the 12 bytes of sizes that streams and HDF5 chunks share. */
typedef struct eiger_image {
    const byte_list *channels[EIGER_THRESHOLDS];
} eiger_image;

/* eiger_images.c. An image lives until the next is asked for. */
void eiger_images_prepare(const eiger_series *series);
eiger_image eiger_image_of(const eiger_series *series, uint32_t number);
void eiger_images_free(void);

/* The functions that send are false if no receiver takes the message. */
typedef struct eiger_stream {
    bool (*begin)(push_socket *socket, const eiger_series *series);
    bool (*send)(push_socket *socket, const eiger_series *series, const exposure *taken,
                 const eiger_image *image);
    bool (*end)(push_socket *socket, const eiger_series *series);
} eiger_stream;

extern const eiger_stream eiger_legacy_stream, eiger_stream2;

/* eiger_files.c. Only the latest series' files are kept. */
void eiger_files_begin(const eiger_series *series);
void eiger_files_add(const eiger_series *series, const eiger_image *image);
void eiger_files_end(void);
http_status eiger_files_serve(const char *method, const char *name, byte_list *answer);

#endif
