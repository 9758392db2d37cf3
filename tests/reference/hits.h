/* Hit selection and merging, plain and slow. It aborts the test if memory runs out. */
#ifndef JF_TESTS_REFERENCE_HITS_H
#define JF_TESTS_REFERENCE_HITS_H

#include "stages/events/events.h"

typedef struct plain_hits {
    jf_hit *hits; /* the caller frees them */
    size_t count, unselected, invalid;
} plain_hits;

plain_hits plain_merge(jf_hit_span batch, jf_event_rule rule);
bool plain_hits_equal(const plain_hits *plain, jf_hit_span list);

#endif
