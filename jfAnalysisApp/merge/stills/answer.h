/* The space group of stills whose Laue group has been sought, and their merged data in it. */
#ifndef JF_MERGE_STILLS_ANSWER_H
#define JF_MERGE_STILLS_ANSWER_H

#include "merge/merger.h"
#include "merge/stills/solution.h"

/* `given` may be NULL. After a failure `merged` may need freeing. */
bool jf_answer_for_stills(const jf_solution *solution, const jf_space_group *given, double d_min,
                          jf_merged *merged, jf_error *error);

#endif
