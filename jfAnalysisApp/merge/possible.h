/* How many unique reflections a crystal has, less the absent ones and with Friedel mates joined. */
#ifndef JF_MERGE_POSSIBLE_H
#define JF_MERGE_POSSIBLE_H

#include "base/algebra.h"
#include "model/gemmi.h"

/* For each of `count` shells. `edges` has one more value of 1/d², and they rise. The time goes with
 * the square of the resolution, not its cube. */
void jf_count_possible(const jf_space_group *group, const jf_basis *axes, const double *edges,
                       uint32_t count, double *possible);

#endif
