/* Strip clustering as its definition reads, one module and one channel at a time. */
#ifndef JF_TESTS_REFERENCE_STRIPS_H
#define JF_TESTS_REFERENCE_STRIPS_H

#include "stages/strips/channels.h"

enum { PLAIN_MOST_STRIPS = 1280, PLAIN_UNLISTED = -1 };

typedef struct plain_module {
    uint32_t number, strips;
    int64_t readings[PLAIN_MOST_STRIPS]; /* or PLAIN_UNLISTED */
    float noise[PLAIN_MOST_STRIPS], gain[PLAIN_MOST_STRIPS];
    bool good[PLAIN_MOST_STRIPS];
} plain_module;

/* Start from zeros, and add the modules in order. Free both buffers' data. */
typedef struct plain_clusters {
    jf_buffer clusters, amplitudes;
    uint32_t count, amplitude_count;
    uint32_t strips; /* of the modules so far */
} plain_clusters;

/* Returns the number of accepted strips. */
uint32_t plain_cluster_module(const plain_module *module, const jf_strip_settings *settings,
                              plain_clusters *found);
/* Lists a channel's readings in its module. False, with none listed, if it is malformed. */
bool plain_unpack_channel(const uint8_t *buffer, size_t bytes, jf_strip_channel channel,
                          plain_module *module);

/* The defaults of the PVs. */
static inline jf_strip_settings jf_strip_defaults(void)
{
    return (jf_strip_settings){.bits = 8,
                               .threshold = 2,
                               .seed_threshold = 3,
                               .cluster_threshold = 5,
                               .bad_run = 1,
                               .max_width = 768,
                               .thickness = 0.029,
                               .noise = 1,
                               .gain = 1,
                               .max_clusters = 1000000,
                               .spectrum_bins = 1024,
                               .spectrum_step = 1};
}

#endif
