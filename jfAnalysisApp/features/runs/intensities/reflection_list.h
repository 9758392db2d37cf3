/* Whole reflections as a table, for the hosts' list writers. */
#ifndef JF_FEATURES_RUNS_INTENSITIES_REFLECTION_LIST_H
#define JF_FEATURES_RUNS_INTENSITIES_REFLECTION_LIST_H

#include "analyser/rows.h"
#include "features/runs/whole_reflections.h"

JF_BEGIN_C

extern const jf_list_format jf_whole_reflection_format;

/* Dresses the list as a result that has no other. */
void jf_result_of_reflections(jf_result *result, const jf_reflection_list *list);

JF_END_C

#endif
