/* The verdicts of one review of the defect sums. */
#ifndef JF_ANALYSER_FINDINGS_H
#define JF_ANALYSER_FINDINGS_H

#include "analyser/result.h"
#include "core/backend.h"

/* Verdicts stay packed, since there can be millions: every pixel of a gap that has no mask. */
typedef struct jf_finding {
    uint32_t place; /* of the word in a bitmap of the frame */
    jf_verdict_word verdicts;
} jf_finding;

/* All zeros is no verdict at all. */
typedef struct jf_findings {
    jf_window window;
    jf_finding *all; /* by place */
    size_t count;
    jf_defect *detailed; /* the verdicts with evidence, by pixel index */
    size_t detailed_count;
    jf_defect_counts counts;
    uint64_t frames;
    double too_dark_for_dead; /* the share of the pixels */
} jf_findings;

bool jf_findings_make(jf_findings *findings, jf_backend *backend, const jf_view *view,
                      const jf_defect_settings *settings, bool swept, jf_error *error);
void jf_findings_free(jf_findings *findings);

/* Up to `limit` verdicts by index. Error pixels, which can be whole gaps, are left out first. */
jf_defect *jf_findings_list(const jf_findings *findings, size_t limit, size_t *count,
                            jf_error *error);

/* Both set the pixels whose verdicts call for masking: in a bitmap of the frame, returning their
 * number, or as NXmx bits in a mask that covers it. */
int32_t jf_findings_mark_bitmap(const jf_findings *findings, const jf_defect_settings *settings,
                                jf_bitmap *mask);
void jf_findings_mark_mask(const jf_findings *findings, const jf_defect_settings *settings,
                           jf_mask *mask);

#endif
