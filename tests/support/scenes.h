/* Seeded random frames and settings, made to be awkward rather than lifelike. */
#ifndef JF_TESTS_SCENES_H
#define JF_TESTS_SCENES_H

#include "sim/events.h"
#include "support/fixtures/pipeline_fixture.h"

/* What the frames of one round share. */
typedef struct scene {
    jf_window window;
    uint32_t detector_width, detector_height;
    double background; /* counts; a narrow type gets less */
    double pedestal;   /* added to every pixel; 0 or less */
    jf_random faults;  /* decides the pixels that misbehave on every frame */
} scene;

bool one_in(jf_random *random, uint32_t count);
/* Both ends are included. */
int32_t random_whole(jf_random *random, int32_t least, int32_t most);
double random_real(jf_random *random, double least, double most);
/* Evenly spread in the logarithm. */
double random_scale(jf_random *random, double least, double most);
jf_pixel_type random_type(jf_random *random);

/* Chooses a window of at most `longest` pixels a side, and gives the fixture a mask, a trusted
 * range, rings and perhaps a geometry to go with it. */
scene random_scene(pipeline_fixture *bench, jf_random *random, uint32_t longest);
/* A tilted panel near the beam, for a detector of this size. */
jf_geometry random_geometry(jf_random *random, uint32_t width, uint32_t height);
void random_spot_settings(jf_config *config, jf_random *random);
void random_defect_settings(jf_defect_settings *settings, jf_random *random);

/* These frames have exactly as much memory as they need, and frame_free frees it. */
jf_frame random_frame(const scene *view, const jf_input_settings *input, jf_pixel_type type,
                      jf_random *random);
jf_frame flat_frame(jf_pixel_type type, uint32_t width, uint32_t height, double value);
jf_frame compressed_frame(jf_frame plain, size_t spare_bytes);
void frame_free(jf_frame frame);
/* Fills a rectangle, as far as it lies in the frame. An integer type takes its nearest value. */
void frame_fill(jf_frame frame, jf_window area, double value);
jf_window frame_window(jf_frame frame);

/* One simulated list as a frame, whose data are `values`. */
jf_frame events_frame(const jf_sim_events *events, uint32_t index, double *values);

/* The defaults of the parameter table, for driving a pipeline directly. */
void default_config(jf_config *config);

#endif
