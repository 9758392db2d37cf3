/* A thread that runs one task at a time for its owner. */
#ifndef JF_BASE_WORKER_H
#define JF_BASE_WORKER_H

#include <pthread.h>

#include "base/base.h"

typedef struct jf_worker jf_worker;
typedef void jf_work(void *context);

JF_BEGIN_C

/* A condition whose deadlines are on the clock of jf_now, or infinite. */
void jf_condition_init(pthread_cond_t *condition);
void jf_condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline);
/* The name has 15 letters at most. */
bool jf_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                     jf_error *error);

jf_worker *jf_worker_create(const char *name, jf_error *error);
/* Waits for its task. */
void jf_worker_destroy(jf_worker *worker);

/* The task before must be over. */
void jf_worker_start(jf_worker *worker, jf_work *work, void *context);
/* True once the task is over; false if that takes longer than `seconds`, which may be infinite. */
bool jf_worker_wait(jf_worker *worker, double seconds);

JF_END_C

#endif
