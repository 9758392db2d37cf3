/* Fixed samples of a frame's pixels, whose clipped means give its background level and its ice
 * score. docs/metrics.md defines both. */
#ifndef JF_STAGES_SAMPLES_H
#define JF_STAGES_SAMPLES_H

#include "model/ice.h"
#include "stages/background.h"

/* The first samples are the areas of a grid over the frame. Then come, for each arc of each ice
 * ring, its inner shoulder, its band and its outer shoulder. Last come the zones of each spoke. */
enum {
    JF_AREAS_A_SIDE = 16,
    JF_AREAS = JF_AREAS_A_SIDE * JF_AREAS_A_SIDE,
    JF_ICE_ARCS = 16,
    JF_ICE_ZONES = 3,
    JF_SPOKES = 16,
    JF_SPOKE_ZONES = 11,
    JF_FIRST_SPOKE_SAMPLE = JF_AREAS + JF_ICE_RINGS * JF_ICE_ARCS * JF_ICE_ZONES,
    JF_SPOKE_SAMPLES = JF_SPOKES * JF_SPOKE_ZONES,
    JF_SAMPLES = JF_FIRST_SPOKE_SAMPLE + JF_SPOKE_SAMPLES,
    JF_MAX_SAMPLE_PIXELS = 1 << 15,
    JF_LEAST_ZONE_PIXELS = 8,
    JF_DOUBTED_ERRORS = 3 /* standard errors that are taken off a ring's excess */
};

/* In 1/Å². */
#define JF_ZONE_WIDTH 0.004
#define JF_SPOKE_START 0.052
#define JF_PLAIN_ICE 1.1 /* a score that chance does not give */

/* The mean of some pixels' unit vectors from the beam, across it. */
typedef struct jf_direction {
    float x, y;
} jf_direction;

typedef struct jf_samples {
    uint32_t *pixels;                    /* y << 16 | x, in the frame */
    uint32_t start[JF_SAMPLES + 1];      /* of each sample, and the end of the last */
    jf_direction directions[JF_SAMPLES]; /* of those of the ice */
} jf_samples;

/* Of a pixel of the detector that lies in the window. */
static inline uint32_t jf_area_at(jf_window window, uint32_t x, uint32_t y)
{
    return (y - window.y) * JF_AREAS_A_SIDE / window.height * JF_AREAS_A_SIDE +
           (x - window.x) * JF_AREAS_A_SIDE / window.width;
}

static inline uint32_t jf_first_sample_of(int ring, uint32_t arc)
{
    return JF_AREAS + ((uint32_t)ring * JF_ICE_ARCS + arc) * JF_ICE_ZONES;
}

JF_BEGIN_C

/* With a NULL geometry the rings' samples are empty. The caller frees `pixels`. */
bool jf_samples_choose(jf_samples *samples, jf_window window, const jf_geometry *geometry,
                       jf_error *error);

/* Both take every sample's clipped sums, and are 0 if those cannot tell. */
double jf_background_level(const jf_moments *sums);
double jf_ice_score(const jf_samples *samples, const jf_moments *sums, double gain);
/* It includes the few pixels that the clipping leaves out. */
double jf_unreadable_share(const jf_samples *samples, const jf_moments *sums);

JF_END_C

JF_SHARED int32_t jf_sampled_value(const jf_image *image, uint32_t pixel)
{
    return jf_image_value(image, pixel & 0xFFFF, pixel >> 16);
}

#endif
