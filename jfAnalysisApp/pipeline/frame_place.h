/* Where a frame belongs, and under what conditions it was taken. collection.h decides both. */
#ifndef JF_PIPELINE_FRAME_PLACE_H
#define JF_PIPELINE_FRAME_PLACE_H

#include "model/acquisition.h"
#include "model/shots.h"

enum { JF_UNKNOWN_IMAGE = -1 };

typedef struct jf_frame_place {
    int32_t collection;   /* from 1; 0 for none */
    int64_t image_number; /* from 0, or JF_UNKNOWN_IMAGE */
    double angle, width;  /* degrees at its start, which is NaN if unknown, and during it */
    double shot;          /* which of HeaderFile's frames it is; NaN if unknown */
    const char *doubt;    /* why the number or the angle is unknown; or NULL */
    int32_t scan;         /* goes up whenever the scan starts again */
    bool is_last;         /* of an acquisition whose length is known */
    bool is_open_ended;   /* its source has not said how many are to come */
    bool is_further_threshold;
    bool has_attributes_angle;
    bool lacks_name;       /* though CollectionAttribute is set */
    bool lacks_wavelength; /* of its own, though frames are to have one */
    double sent;
    /* Of its collection, as in jf_acquisition. */
    jf_numbering numbering;
    int64_t first_image, images, images_before;
    double began;
    uint64_t shared_serial; /* or 0 */
} jf_frame_place;

typedef struct jf_collection_end {
    int32_t collection;
    int64_t span;      /* one past its last image's number, even if that was lost */
    const char *doubt; /* why its frames' numbers and angles are unknown after all; or NULL */
} jf_collection_end;

/* What is taken from a file, and is far from what the detector was armed with. */
typedef struct jf_file_doubts {
    bool geometry, scan;
} jf_file_doubts;

/* It is fixed as a frame comes, however long that frame then waits. */
typedef struct jf_experiment {
    jf_model model;
    jf_typed_geometry typed;
    int32_t trusted_min, trusted_max;
    int32_t version;
    jf_file_doubts doubts;
    bool has_trusted_min;
    bool has_headers_scan; /* so that a frame has the angle that HeaderFile gives it */
    bool has_own_angles, has_own_wavelengths; /* which that file lists, and are in use */
    bool has_own_stations, has_moved;         /* likewise for the detector; from its first */
    int32_t header_version;
    double usual_step;      /* degrees, if the scan has a width of this frame's own */
    double mean_wavelength; /* Å, if the geometry has a wavelength of this frame's own; else 0 */
} jf_experiment;

#endif
