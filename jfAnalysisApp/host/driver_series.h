/* Follows a detector driver's acquisitions, and numbers their images. It must see the driver's
 * parameters as they change, and each array as the driver sends it: behind a queue they are those
 * of a later frame. docs/collections.md says what each driver does.
 *
 *   jf_series_note_change(&series, &driver, param);     after a parameter's change
 *   origin = jf_series_note_array(&series, &driver, &array);
 *
 * After either, `ended` tells of the latest acquisition to have ended. Start from zeros. */
#ifndef JF_HOST_DRIVER_SERIES_H
#define JF_HOST_DRIVER_SERIES_H

#include "host/driver_params.h"
#include "model/acquisition.h"

typedef struct jf_driver_array {
    int32_t id;
    int64_t nanoseconds; /* of its time stamp */
    int32_t threshold;   /* its attribute ThresholdNumber; 0 for none */
} jf_driver_array;

typedef struct jf_driver_series {
    jf_acquisition acquisition; /* the present one, without its statement */
    jf_acquisition_end ended;
    bool is_running, awaits_start_call;
    bool counts_after_sending;

    /* As it was armed. */
    bool has_thresholds, is_streamed;
    double period; /* seconds, where the time stamps are the detector's; otherwise 0 */
    int64_t trigger_images;

    int64_t arrays, images; /* that have come */
    int64_t number;         /* of the latest image */
    double counter;         /* NumImagesCounter with the latest array */
    jf_driver_array latest;
    const char *doubt;
} jf_driver_series;

JF_BEGIN_C

void jf_series_note_change(jf_driver_series *series, const jf_driver_state *driver,
                           jf_driver_param param);
jf_origin jf_series_note_array(jf_driver_series *series, const jf_driver_state *driver,
                               const jf_driver_array *array);

JF_END_C

#endif
