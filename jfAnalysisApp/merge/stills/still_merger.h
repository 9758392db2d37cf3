/* What jf_merger does for stills: it keeps them while there is room, and decides when to solve and
 * when to fold. The calls are as in merge/merger.h. */
#ifndef JF_MERGE_STILLS_STILL_MERGER_H
#define JF_MERGE_STILLS_STILL_MERGER_H

#include "merge/merger.h"

jf_still_merger *jf_still_merger_create(const jf_merger_plan *plan, jf_error *error);
void jf_still_merger_destroy(jf_still_merger *own);

void jf_still_merger_expect(jf_still_merger *own, const jf_merge_settings *settings);
bool jf_still_merger_begin(jf_still_merger *own, const jf_observed_crystal *crystal,
                           jf_error *error);
bool jf_still_merger_add(jf_still_merger *own, const jf_observation *rows, size_t count,
                         jf_error *error);
/* The latest crystal gets no more rows after this. */
bool jf_merge_stills(jf_still_merger *own, const jf_merge_settings *settings, jf_merged *merged,
                     jf_error *error);

#endif
