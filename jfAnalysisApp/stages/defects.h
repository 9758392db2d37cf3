/* Defective pixels: the sums that learning gathers, and the verdicts drawn from them.
 * docs/algorithms.md defines both; the letters below are its. */
#ifndef JF_STAGES_DEFECTS_H
#define JF_STAGES_DEFECTS_H

#include "stages/rings.h"

typedef struct jf_cell_sums {
    int64_t frames;      /* Fc */
    int64_t level;       /* L */
    int64_t local_level; /* Λ */
} jf_cell_sums;

typedef struct jf_pixel_sums {
    int64_t value;          /* V */
    int64_t error_level;    /* Le */
    uint32_t lit;           /* H */
    uint32_t errors;        /* E */
    uint32_t usable_errors; /* Eu */
    uint32_t unused;
} jf_pixel_sums;

/* The sums of some frames. Any split of the frames folds to the same bytes, in any order. */
typedef struct jf_defect_sums {
    uint64_t fingerprint; /* of the mask, rings and settings that they were made with */
    uint64_t frames;      /* F */
    size_t cell_count, pixel_count;
    jf_cell_sums *cells;
    jf_pixel_sums *pixels; /* in row order */
} jf_defect_sums;

typedef enum jf_verdict {
    JF_SOUND,
    JF_ERROR_PIXEL,
    JF_HOT,
    JF_DEAD,
    JF_INTERMITTENT,
    JF_HOT_PATCH,
    JF_DEAD_PATCH,
    JF_VERDICTS
} jf_verdict;

/* One verdict, with the evidence for it. */
typedef struct jf_defect {
    uint32_t x, y; /* detector pixels */
    jf_verdict verdict;
    bool masked;                /* in the mask that spot finding uses now */
    bool has_evidence;          /* the numbers below are kept for JF_MAX_EVIDENCE verdicts */
    uint32_t seen, lit, errors; /* frames */
    double mean, expected;      /* counts a frame: the pixel's own, and its cell's median */
} jf_defect;

enum {
    JF_MAX_EVIDENCE = 16384,
    JF_MAX_PATCH_PIXELS = 64,
    JF_MAX_LEARNT_FRAMES = 1 << 30 /* in one set of sums, so that none can overflow */
};

JF_BEGIN_C

/* All zero. */
bool jf_defect_sums_create(jf_defect_sums *sums, size_t cell_count, size_t pixel_count,
                           jf_error *error);
void jf_defect_sums_free(jf_defect_sums *sums);
/* Refuses sums made with another mask, geometry or settings. */
bool jf_defect_sums_agree(const jf_defect_sums *total, const jf_defect_sums *part, jf_error *error);
/* Adds `part` to `total`, if they agree. */
bool jf_defect_sums_fold(jf_defect_sums *total, const jf_defect_sums *part, jf_error *error);

/* "error", "hot", "dead", "intermittent" or "patch". */
const char *jf_verdict_name(jf_verdict verdict);
/* One clause that says why, such as "lit on 998 of 1000 frames; ...". It holds no comma. */
void jf_defect_reason(const jf_defect *defect, char text[JF_TEXT_SIZE]);

JF_END_C

#endif
