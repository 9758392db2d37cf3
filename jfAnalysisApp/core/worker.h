/* A thread that runs one task at a time for its owner. */
#ifndef JF_CORE_WORKER_H
#define JF_CORE_WORKER_H

#include "core/base.h"

typedef struct jf_worker jf_worker;
typedef void jf_work(void *context);

JF_BEGIN_C

jf_worker *jf_worker_create(const char *name, jf_error *error);
/* Waits for its task. */
void jf_worker_destroy(jf_worker *worker);

/* The task before must be over. */
void jf_worker_start(jf_worker *worker, jf_work *work, void *context);
/* True once the task is over; false if that takes longer than `seconds`, which may be infinite. */
bool jf_worker_wait(jf_worker *worker, double seconds);

JF_END_C

#endif
