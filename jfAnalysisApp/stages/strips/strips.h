/* Strip detectors: the settings, the clusters, and which modules a detector has. */
#ifndef JF_STAGES_STRIPS_STRIPS_H
#define JF_STAGES_STRIPS_STRIPS_H

#include "base/base.h"

enum {
    JF_MAX_STRIPS = JF_MAX_PIXELS,  /* with each module rounded up to whole words */
    JF_MAX_MODULE_STRIPS = 1 << 24, /* a float holds every strip's number */
    JF_MAX_CLUSTER_WIDTH = 65535,   /* so that the barycentre's sum fits in 64 bits */
    JF_MAX_STRIP_GAP = 255,         /* for holes, bad_run and adjacent_bad */
    JF_MAX_CLUSTERS = JF_MAX_STRIPS,
    JF_MAX_SPECTRUM_BINS = 4096,
    JF_MAX_COUNTERS = 3,
    JF_STRIP_STAGES = 3,
    JF_WORD_STRIPS = 32 /* strips are marked in words of bits */
};

/* Whose the dense arrays are. */
typedef enum jf_strip_detector {
    JF_STRIPS_AUTO,
    JF_STRIPS_PLAIN,
    JF_STRIPS_MYTHEN3,
    JF_STRIPS_GOTTHARD2
} jf_strip_detector;

typedef struct jf_strip_settings {
    int32_t detector; /* jf_strip_detector */
    int32_t counters; /* MYTHEN3's, in a row that does not show them; 0 if not known */
    int32_t counter;  /* the one to cluster, from 0 */
    int32_t bits;     /* of a reading, 8 to 32 */
    double threshold, seed_threshold, cluster_threshold; /* times the noise */
    int32_t holes, bad_run, adjacent_bad, max_width;
    double charge_cut;  /* charge per cm; 0 is off */
    double thickness;   /* cm */
    double noise, gain; /* of every strip, while there is no calibration */
    int32_t max_clusters;
    int32_t spectrum_bins, spectrum_step; /* the step is a bin's width in charge */
} jf_strip_settings;

typedef struct jf_strip_module {
    uint32_t number, strips;
    uint32_t first_strip, first_word; /* in the detector; no two modules share a word */
} jf_strip_module;

/* Modules by ascending number. Start from zeros. */
typedef struct jf_strip_layout {
    jf_buffer modules;      /* jf_strip_module */
    jf_buffer word_modules; /* uint32_t: for each word, its module's place in the list */
    uint32_t module_count, strips, words;
} jf_strip_layout;

/* A bad strip has a negative gain, so that one load tells all about a strip. */
typedef struct jf_strip_constants {
    float noise, gain;
} jf_strip_constants;

/* One of GOTTHARD2's strips in each gain stage, with NaN where it is not known. */
typedef struct jf_strip_stages {
    float pedestal[JF_STRIP_STAGES]; /* ADU */
    float to_g0[JF_STRIP_STAGES];    /* G0's ADU for one of the stage's */
} jf_strip_stages;

/* Start from zeros, which is no calibration. */
typedef struct jf_strip_calibration {
    jf_strip_layout layout;
    jf_buffer constants; /* jf_strip_constants, for each strip of the detector */
    jf_buffer stages;    /* jf_strip_stages, likewise; or none */
    float least_noise;
} jf_strip_calibration;

typedef struct jf_strip_row {
    uint32_t module, strip;
    float noise, gain;
    bool good;
} jf_strip_row;

JF_BEGIN_C

bool jf_strip_settings_check(const jf_strip_settings *settings, jf_error *error);

/* Empties the layout, and keeps its memory. */
void jf_strip_layout_clear(jf_strip_layout *layout);
void jf_strip_layout_free(jf_strip_layout *layout);
/* Makes the last module `strips` long, after appending it if its number is new. Neither numbers
 * nor lengths may go down. */
bool jf_strip_layout_extend(jf_strip_layout *layout, uint32_t number, uint32_t strips,
                            jf_error *error);
/* NULL if there is no such module. */
const jf_strip_module *jf_strip_layout_find(const jf_strip_layout *layout, uint32_t number);
/* Whether a calibration's layout is that of a dense frame. The error names both sizes. */
bool jf_strip_layout_fits(const jf_strip_layout *layout, uint32_t width, uint32_t height,
                          jf_error *error);

/* Rows must come by ascending module and strip. Refuses a strip that is missing or given twice,
 * and a noise or gain that cannot be one. */
bool jf_strip_calibration_add(jf_strip_calibration *calibration, const jf_strip_row *row,
                              jf_error *error);
/* Of the strip that was added last. Every strip needs them, or none. */
bool jf_strip_calibration_add_stages(jf_strip_calibration *calibration, jf_strip_stages stages,
                                     jf_error *error);
void jf_strip_calibration_free(jf_strip_calibration *calibration);

JF_END_C

#endif
