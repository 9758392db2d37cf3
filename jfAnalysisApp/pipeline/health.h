/* Failures of memory, threads and the GPU: what the operator is to be told of them, and when the
 * GPU is given up. Any thread may call any function, whatever locks it holds. */
#ifndef JF_PIPELINE_HEALTH_H
#define JF_PIPELINE_HEALTH_H

#include "base/base.h"

typedef struct jf_health jf_health;

typedef struct jf_health_report {
    uint64_t losses;   /* since the start */
    jf_error latest;   /* of those */
    jf_error fallback; /* why the CPU does a GPU's work; empty if it does not */
} jf_health_report;

JF_BEGIN_C

jf_health *jf_health_create(jf_error *error);
void jf_health_destroy(jf_health *health);

/* Something was lost, which `format` names. The cause also counts as in jf_health_note_failure. */
void jf_health_note_loss(jf_health *health, const jf_error *cause, const char *format, ...)
    __attribute__((format(__printf__, 3, 4)));
/* Counts against the GPU, if that is what failed. */
void jf_health_note_failure(jf_health *health, const jf_error *cause);
/* An earlier sentence stays. */
void jf_health_note_fallback(jf_health *health, const char *sentence);
void jf_health_note_frame(jf_health *health);
/* A new engine starts with a clean record. */
void jf_health_forget_gpu(jf_health *health);

/* Whether the GPU has failed since this was last asked. It takes no lock. */
bool jf_health_take_suspicion(jf_health *health);
/* Whether it has failed too often to be kept. `cause` is the first of its recent failures. */
bool jf_health_condemns_gpu(jf_health *health, jf_error *cause);
/* Whether it has failed at all, or is not in use because of a fault. */
bool jf_health_doubts_gpu(jf_health *health);
void jf_health_read(jf_health *health, jf_health_report *report);

JF_END_C

#endif
