/* Acts a detector driver's part, as its source has it, before the code that follows real ones. Its
 * frames go to a beamline whose simulator's frames 0 and 2 diffract and whose frame 1 is blank. */
#ifndef JF_TESTS_ACTED_DRIVER_H
#define JF_TESTS_ACTED_DRIVER_H

#include "host/driver_geometry.h"
#include "host/driver_series.h"
#include "support/beamline.h"

enum { MOST_ACTED_ARRAYS = 256 };

typedef struct acted_driver {
    beamline *line;
    jf_driver_state state;
    jf_driver_geometry geometry;
    jf_driver_series series;
    jf_statement armed;
    int64_t clock; /* ns */
    int thresholds;
    int hit_image;    /* the one that diffracts */
    bool has_turned;  /* so that it shows other spots */
    int named_images; /* unless 0, CollectionAttribute's value goes up after so many */
    jf_scalars out[MOST_ACTED_ARRAYS]; /* of the latest acquisition */
    int out_count;
} acted_driver;

typedef struct acted_series {
    int images;
    int triggers;      /* 0 for 1; `images` are shared among them */
    int stops_after;   /* 0 for never */
    uint64_t lost;     /* bit n: image n never reaches the driver's callbacks */
    int resets_ids_at; /* unless 0, the image before which ArrayCounter is written to 0 */
} acted_series;

/* JF_ANY_DRIVER acts as ADSimDetector and the replay driver do. */
acted_driver *acted_open(const pipeline_fixture *bench, jf_driver_kind kind, const char *settings);
void acted_close(acted_driver *own);
void acted_set(acted_driver *own, jf_driver_param param, double value);
/* Returns when its results are on display. */
void acted_acquire(acted_driver *own, acted_series series);

#endif
