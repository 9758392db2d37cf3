/* From the indexer's solution to a frame's scalars. */
#ifndef JF_ANALYSER_INDEX_RESULT_H
#define JF_ANALYSER_INDEX_RESULT_H

#include "analyser/result.h"
#include "index/indexer.h"

jf_index_scalars jf_index_scalars_of(const jf_solution *solution);

#endif
