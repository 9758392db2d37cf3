/* The verdicts of one review of the defect sums. */
#ifndef JF_ANALYSER_FINDINGS_H
#define JF_ANALYSER_FINDINGS_H

#include "analyser/result.h"
#include "core/backend.h"

typedef struct jf_finding {
    uint32_t index; /* of the pixel in the frame */
    jf_verdict verdict;
} jf_finding;

/* All zeros is no verdict at all. */
typedef struct jf_findings {
    jf_window window;
    jf_finding *all; /* by index */
    size_t count;
    jf_defect *detailed; /* those with evidence, likewise */
    size_t detailed_count;
    jf_defect_counts counts;
    uint64_t frames;
    double too_dark_for_dead; /* the share of the pixels */
} jf_findings;

bool jf_findings_make(jf_findings *findings, jf_backend *backend, const jf_view *view,
                      const jf_defect_settings *settings, jf_error *error);
void jf_findings_free(jf_findings *findings);

/* Up to `limit` verdicts by index. Error pixels, which can be whole gaps, are left out first. */
jf_defect *jf_findings_list(const jf_findings *findings, size_t limit, size_t *count,
                            jf_error *error);

/* The NXmx bit that a verdict sets, or 0 if the settings leave it unmasked. */
uint32_t jf_mask_word_of(jf_verdict verdict, const jf_defect_settings *settings);

#endif
