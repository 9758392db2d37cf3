/* Worker threads for loops whose steps are independent. */
#ifndef JF_BASE_POOL_H
#define JF_BASE_POOL_H

#include "base/base.h"

enum { JF_MAX_THREADS = 256 };

typedef struct jf_pool jf_pool;

/* `worker` is below the pool's thread count, and no two running steps share one. */
typedef void jf_step(void *context, size_t index, int worker);

JF_BEGIN_C

/* The processors that this process may use. */
int jf_processor_count(void);

/* The thread that calls jf_pool_run counts as one of `threads`. */
jf_pool *jf_pool_create(int threads, jf_error *error);
void jf_pool_destroy(jf_pool *pool);
int jf_pool_threads(const jf_pool *pool);

/* Runs steps 0 to count - 1 and returns when all are done. Callers take turns.
 * With a NULL pool the caller runs them all. */
void jf_pool_run(jf_pool *pool, size_t count, jf_step *step, void *context);

JF_END_C

#endif
