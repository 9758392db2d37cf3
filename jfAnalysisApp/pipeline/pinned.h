/* Host memory that the GPU reaches directly. jfAnalysis.h has jf_pinned_malloc and jf_pinned_free.
 */
#ifndef JF_PIPELINE_PINNED_H
#define JF_PIPELINE_PINNED_H

#include "base/base.h"

/* Loses the contents when it grows. */
bool jf_reserve_pinned(jf_buffer *buffer, size_t bytes, jf_error *error);

#endif
