/* Between the analyser's terms and the indexer's. */
#ifndef JF_PIPELINE_LATTICES_INDEX_RESULT_H
#define JF_PIPELINE_LATTICES_INDEX_RESULT_H

#include "index/indexer.h"
#include "pipeline/result.h"

/* It points into the config. */
jf_index_request jf_request_of(const jf_config *config, const jf_peak *peaks, size_t count);
jf_index_scalars jf_index_scalars_of(const jf_solution *solution);

#endif
