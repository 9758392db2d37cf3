/* What a back end of strip clustering is given, and what it gives back.
 *
 * Both back ends take three passes over a bitmap with one bit a strip. The first marks the accepted
 * strips (marking.h). The second counts the clusters that begin in each word, and the third
 * writes them in order (clusters.h). */
#ifndef JF_STAGES_STRIPS_BACKEND_H
#define JF_STAGES_STRIPS_BACKEND_H

#include "base/pool.h"
#include "stages/strips/channels.h"

/* The settings as the arithmetic takes them. */
typedef struct jf_strip_rule {
    float threshold, seed_threshold, cluster_threshold_squared;
    float charge_cut, per_thickness;
    jf_strip_constants uniform;
    int64_t most_reading;
    int64_t least_reading; /* below it a reading is neither accepted nor too wide */
    bool saturation_codes;
    uint32_t holes, bad_run, adjacent_bad, max_width;
    uint32_t max_clusters, spectrum_bins, spectrum_step;
} jf_strip_rule;

typedef struct jf_strip_event {
    jf_strip_rule rule;
    uint32_t module_count, strips, words;
    const jf_strip_module *modules;
    const uint32_t *word_modules;
    const jf_strip_constants *constants; /* NULL gives every strip rule.uniform */
    uint64_t layout_version;             /* above 0; changes when the three above do */
    const void *data;                    /* the dense readings, or the packed buffer */
    size_t bytes;
    jf_pixel_type type;
    bool packed;
    const jf_placed_channel *channels;
    uint32_t channel_count;
    /* The back end's own. Unpacked readings are written only for accepted strips. */
    uint8_t *unpacked;
    uint32_t *accepted;
} jf_strip_event;

typedef struct jf_strip_tally {
    uint32_t clusters, amplitudes; /* found */
    uint32_t malformed;            /* channels */
    uint32_t too_wide;             /* the complement of the first such reading's index, or 0 */
} jf_strip_tally;

/* The memory is the back end's, and lives until its next run. */
typedef struct jf_strip_outcome {
    jf_strip_tally tally;
    const jf_strip_cluster *clusters; /* up to rule.max_clusters */
    const uint32_t *amplitudes;
    const uint32_t *module_accepted, *spectrum;
    double seconds; /* of the three passes */
    bool staged;    /* the input was copied on its way to a GPU */
} jf_strip_outcome;

typedef struct jf_strip_backend jf_strip_backend;
struct jf_strip_backend {
    bool (*run)(jf_strip_backend *self, const jf_strip_event *event, jf_strip_outcome *outcome,
                jf_error *error);
    void (*destroy)(jf_strip_backend *self);
};

JF_BEGIN_C

/* `pool` may be NULL. */
jf_strip_backend *jf_cpu_strips_create(jf_pool *pool, jf_error *error);
jf_strip_backend *jf_cuda_strips_create(int device, jf_pool *pool, jf_error *error);

JF_END_C

/* How much of each list the third pass may write. */
static inline jf_strip_tally jf_strip_room(const jf_strip_rule *rule, jf_strip_tally found)
{
    const uint64_t widest = rule->max_width + 2 * rule->adjacent_bad;
    found.clusters = JF_MIN(found.clusters, rule->max_clusters);
    found.amplitudes = (uint32_t)JF_MIN(found.amplitudes, found.clusters * widest);
    return found;
}

/* Adds spectra that lie one after another into the first, and returns it. */
static inline const uint32_t *jf_fold_spectra(const jf_strip_rule *rule, uint32_t *spectra,
                                              size_t copies)
{
    const size_t bins = rule->spectrum_bins;
    for (size_t copy = 1; copy < copies; copy++)
        for (size_t bin = 0; bin < bins; bin++)
            spectra[bin] += spectra[copy * bins + bin];
    return spectra;
}

#endif
