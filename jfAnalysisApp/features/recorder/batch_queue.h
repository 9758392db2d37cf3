/* Packed frames that wait for the disk, in batches that are written together. The batch that was
 * last written is the next to be filled, so few are ever made. It has no lock of its own. */
#ifndef JF_FEATURES_RECORDER_BATCH_QUEUE_H
#define JF_FEATURES_RECORDER_BATCH_QUEUE_H

#include "features/recorder/description.h"

typedef struct jf_batch_notes {
    jf_description news;
    uint64_t asked; /* the requests that are met once the batch is written */
} jf_batch_notes;

typedef struct jf_batch {
    struct jf_batch *next;
    size_t capacity, used, count;
    jf_batch_notes notes; /* the caller's, to set and to free */
    double frames[];
} jf_batch;

/* Start from zeros and a limit. */
typedef struct jf_batch_queue {
    jf_batch *first, *last, *spare;
    size_t limit, held; /* bytes of all batches */
} jf_batch_queue;

/* Sees that the last batch has room for one more frame, of which the second call gives the place.
 */
bool jf_batch_make_room(jf_batch_queue *queue, size_t bytes);
void *jf_batch_use_room(jf_batch_queue *queue, size_t bytes);
/* The oldest, or NULL. Return it when done. */
jf_batch *jf_batch_take(jf_batch_queue *queue);
void jf_batch_return(jf_batch_queue *queue, jf_batch *batch);
/* Once all have been taken and returned. */
void jf_batch_queue_free(jf_batch_queue *queue);

#endif
