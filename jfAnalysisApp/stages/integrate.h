/* The pixel work of integration: sums over each reflection's pixels on one frame. A measurer
 * (integrate/measurer.h) runs it. */
#ifndef JF_STAGES_INTEGRATE_H
#define JF_STAGES_INTEGRATE_H

#include "stages/match.h"
#include "stages/pixels.h"
#include "stages/spot_shape.h"

enum { JF_MAX_INTEGRATE_RADIUS = 31 /* so that a row of a shoebox fits 64 bits */ };

/* Where a reflection is predicted on a frame. A stray, which is a spot that nothing predicts, has
 * an infinite partiality. */
typedef struct jf_site {
    float x, y, partiality;
} jf_site;

typedef struct jf_integrate_plan {
    jf_image image;
    const uint32_t *later_mask; /* a second one, of the same size */
    jf_window window;
    jf_integrate_settings radii; /* all three are set, or all are 0 to follow the shape */
    jf_spot_shape shape;
    double gain;
} jf_integrate_plan;

enum {
    JF_PARTIAL_SATURATED = 1, /* a pixel of the peak, even if it is given up */
    JF_PARTIAL_HOLED = 2,     /* one is masked, unreadable, saturated or off the frame */
    JF_PARTIAL_CROWDED = 4,   /* a neighbour may reach into its shoebox */
    JF_PARTIAL_HEMMED = 8,    /* it has only the background of last resort */
    JF_PARTIAL_SHADED = 16,   /* it is given up, since it lies in a shadow */
    JF_PARTIAL_BESET = 32     /* a stray, whose shape is only a guess, reaches its peak */
};

/* The background at a peak's own distance from the beam, less all of it; and as how many pixels
 * that counts. */
typedef struct jf_ridge {
    float height, pixels;
} jf_ridge;

enum { JF_RIDGES = 2 }; /* as the flat and the matched filter meet it */

/* What one frame has of one reflection. The sums are over the pixels of the peak that are its own
 * and valid. d is the way from the prediction, and a net count has lost the background and the
 * neighbours' model. */
typedef struct jf_partial {
    double counts, around; /* of the peak; and of the background, less the neighbours' model */
    uint16_t pixels;       /* 0 if it is given up */
    uint16_t around_pixels;
    uint32_t flags;    /* JF_PARTIAL_... */
    float noise;       /* the background's variance over that of counting, or 0 */
    float share, lost; /* of the spot in the whole peak: what is summed, and what is not valid */
    float powers[2 * JF_FILTERS + 1]; /* Σ rⁿ */
    float net[JF_FILTERS];            /* Σ rⁿ·net */
    float leak[2 * JF_FILTERS - 1];   /* Σ rⁿ·model */
    float x, y;                       /* Σ d·net */
    float xx, xy, yy; /* Σ r²·net·(d·d - covariance/2), which is 0 if the shape is right */
    jf_ridge ridges[JF_RIDGES];
    float spill; /* the mean beside the brightest pixel, over that pixel's own; 0 if unknown */
    float rim;   /* net counts between the peak and the background; NaN if unknown */
} jf_partial;

JF_BEGIN_C

/* If any radius is set, gives the others their values. */
jf_integrate_settings jf_complete_radii(jf_integrate_settings settings);
/* Refuses radii that are out of order. */
bool jf_integrate_check(const jf_integrate_settings *settings, jf_error *error);

/* `links` has room for jf_link_count numbers. */
jf_match_grid jf_link_sites(jf_window window, const jf_site *sites, uint32_t count,
                            uint32_t *links);
void jf_link_more_sites(const jf_match_grid *grid, const jf_site *sites, uint32_t linked,
                        uint32_t count);

JF_END_C

JF_SHARED size_t jf_link_count(jf_window window, uint32_t sites)
{
    return (size_t)jf_match_squares(window) + sites;
}

JF_SHARED double jf_background_of(const jf_partial *own)
{
    return own->around / own->around_pixels;
}

/* As net[JF_FLAT], but exact. */
JF_SHARED double jf_net_counts(const jf_partial *own)
{
    return own->counts - own->pixels * jf_background_of(own) - own->leak[0];
}

#endif
