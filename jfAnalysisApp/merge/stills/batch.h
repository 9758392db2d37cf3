/* Some stills that are being fitted, on the common axes. */
#ifndef JF_MERGE_STILLS_BATCH_H
#define JF_MERGE_STILLS_BATCH_H

#include "merge/stills/common_cell.h"
#include "merge/stills/partiality.h"
#include "merge/stills/running_sums.h"

/* The usual values, by which all are divided. */
typedef struct jf_still_units {
    double length, excitation; /* 1/Å */
    double intensity;
} jf_still_units;

typedef struct jf_batch_row {
    jf_still_point point;
    float value, variance;
    jf_orbit_place place;
    union {
        jf_index_key key; /* of its orbit, until that has a number */
        struct {          /* what it adds to the sums; nothing with a weight of 0 */
            uint32_t signed_unique;
            float estimate, weight, fair_weight;
        };
    };
} jf_batch_row;

typedef struct jf_fitted {
    const jf_still *still;
    jf_batch_row *rows;
    size_t count;
    jf_basis axes; /* its own, changed to the common ones but not yet reindexed */
    jf_still_outcome outcome;
    int rotation; /* of the lattice, by which it is reindexed */
    bool is_sure; /* of that, so that it need not choose again */
    bool is_fitted;
    float parameters[JF_STILL_PARAMETERS], covariance[JF_STILL_PARAMETERS][JF_STILL_PARAMETERS];
    float roughness; /* its partialities' variance, over the usual */
    float correlation;
    uint32_t outliers;
    float error_system[JF_ERROR_TERMS][JF_ERROR_TERMS + 1]; /* its say in the model of errors */
} jf_fitted;

/* Start from zeros. It may be filled again. */
typedef struct jf_batch {
    jf_fitted *fitted;
    size_t count, row_count, most_rows; /* the last is of one crystal */
    unsigned sets;                      /* a bit for each set of sums that its crystals go to */
    jf_buffer crystals, rows;
} jf_batch;

typedef struct jf_batch_source {
    jf_stills stills;
    const jf_common_cell *cell;
    const jf_still_units *units;
    jf_orbits *orbits; /* gains those that are new */
    jf_pool *pool;
} jf_batch_source;

/* Whether it has the common cell and enough reflections. */
static inline bool jf_can_be_fitted(const jf_fitted *own)
{
    return own->outcome == JF_STILL_MERGED || own->outcome == JF_STILL_DISAGREES;
}

/* Medians over the crystals, of which one at least has JF_LEAST_STILL_ROWS. */
jf_still_units jf_still_units_of(const jf_stills *stills);

bool jf_batch_fill(jf_batch *own, const jf_batch_source *source, jf_error *error);
/* In the order of the crystals. */
void jf_batch_add_to(const jf_batch *own, jf_running_sums *sums, jf_pool *pool);
void jf_batch_free(jf_batch *own);

#endif
