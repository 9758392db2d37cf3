/* Symmetry, scaling and merging of one crystal's sweeps, or of stills; see docs/merging.md.
 *
 *   create; begin a crystal and add its rows, any number of times; merge, at any time; destroy
 *
 * One thread at a time may call it. The answer for sweeps depends only on what has been added: not
 * on the pieces in which it came, on earlier answers, the threads or the device. */
#ifndef JF_MERGE_MERGER_H
#define JF_MERGE_MERGER_H

#include "merge/stills/stills.h"

typedef struct jf_merger jf_merger;
typedef struct jf_averager jf_averager;

typedef struct jf_merger_plan {
    jf_pool *pool;         /* may be NULL */
    jf_averager *averager; /* a GPU's, from jf_cuda_averager_create; NULL for the CPU */
    double most_bytes;     /* for observations; sweeps that need more are refused */
} jf_merger_plan;

typedef struct jf_merge_settings {
    char space_group[JF_TEXT_SIZE]; /* empty finds it */
    double d_min;                   /* Å; 0 chooses it from CC½ */
} jf_merge_settings;

/* One frame of a sweep. */
typedef struct jf_merged_frame {
    uint32_t sweep;
    int64_t number;         /* counted on from its crystal's `first_frame` */
    double angle;           /* degrees, at its middle */
    double scale, b_factor; /* the intensities were divided by scale·exp(-B/2d²) */
    double completeness;    /* of all up to its end, earlier sweeps included */
    double r_merge;         /* NaN if it has no equivalents */
    uint32_t observations, outliers;
    bool is_bad; /* it disagrees with the rest, and was left out */
} jf_merged_frame;

/* End with jf_merged_free. */
typedef struct jf_merged {
    jf_crystal_symmetry symmetry;
    double wavelength; /* Å; 0 if not known */
    jf_uniques uniques;
    size_t outliers;
    double error_a, error_b; /* σ'² = a²(σ² + b²I²) */

    /* Sweeps have these. */
    jf_observed_crystal *sweeps;
    jf_change *changes; /* from each one's axes to the conventional ones */
    jf_merged_frame *frames;
    size_t sweep_count, frame_count, bad_frames;

    /* And stills these. */
    jf_stills_account stills;
    jf_uniques states[JF_MERGED_STATES]; /* if they are split; on one scale, and indexed alike */
} jf_merged;

JF_BEGIN_C

jf_averager *jf_cuda_averager_create(int device, jf_error *error);
void jf_averager_destroy(jf_averager *averager);

/* The plan's pool and averager must outlive it. */
jf_merger *jf_merger_create(const jf_merger_plan *plan, jf_error *error);
void jf_merger_destroy(jf_merger *merger);

/* Stills that no longer fit in memory are merged as they are added. That heeds the settings that
 * were last given here or to jf_merge, so call this before adding any. */
void jf_merger_expect(jf_merger *merger, const jf_merge_settings *settings);

/* Refuses stills after sweeps, and the other way round. */
bool jf_merger_begin_crystal(jf_merger *merger, const jf_observed_crystal *crystal,
                             jf_error *error);
/* Replaces the description of the latest sweep, on the same axes, as more becomes known. */
void jf_merger_renew_crystal(jf_merger *merger, const jf_observed_crystal *crystal);
/* To the latest crystal. */
bool jf_merger_add(jf_merger *merger, const jf_observation *rows, size_t count, jf_error *error);
/* Forgets all but the first `count` sweeps, with their rows. */
void jf_merger_keep_sweeps(jf_merger *merger, size_t count);
/* From now on the CPU does the work of the plan's averager. */
void jf_merger_give_up_gpu(jf_merger *merger);

/* Fails with a sentence, as for too few reflections; more may still be added. */
bool jf_merge(jf_merger *merger, const jf_merge_settings *settings, jf_merged *merged,
              jf_error *error);
void jf_merged_free(jf_merged *merged);

JF_END_C

#endif
