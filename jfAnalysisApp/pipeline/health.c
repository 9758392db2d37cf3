#include "pipeline/health.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* The CPU may be too slow for the detector, so a GPU that fails only now and then is kept. */
enum { MOST_FAILURES = 3, FRAMES_TO_FORGIVE = 1000 };

struct jf_health {
    atomic_bool is_suspect;
    atomic_uint_fast64_t frames;

    pthread_mutex_t lock; /* for the rest */
    int failures;         /* of the GPU, with few frames between them */
    uint64_t failed_at;   /* the count of frames */
    jf_error first_cause;
    jf_health_report report;
};

jf_health *jf_health_create(jf_error *error)
{
    jf_health *health = jf_allocate(1, sizeof *health, error);
    if (health)
        pthread_mutex_init(&health->lock, NULL);
    return health;
}

void jf_health_destroy(jf_health *health)
{
    if (health)
        pthread_mutex_destroy(&health->lock);
    free(health);
}

void jf_health_note_failure(jf_health *health, const jf_error *cause)
{
    if (!jf_blames_gpu(cause))
        return;
    pthread_mutex_lock(&health->lock);
    const uint64_t frames = health->frames;
    if (frames - health->failed_at >= FRAMES_TO_FORGIVE)
        health->failures = 0;
    if (health->failures == 0)
        health->first_cause = *cause;
    health->failures += health->failures < MOST_FAILURES;
    health->failed_at = frames;
    health->is_suspect = true;
    pthread_mutex_unlock(&health->lock);
}

void jf_health_note_loss(jf_health *health, const jf_error *cause, const char *format, ...)
{
    char what[JF_TEXT_SIZE / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    jf_health_note_failure(health, cause);
    pthread_mutex_lock(&health->lock);
    health->report.losses++;
    jf_error_set(&health->report.latest, "%s: %s", what, cause->text);
    pthread_mutex_unlock(&health->lock);
}

void jf_health_note_fallback(jf_health *health, const char *sentence)
{
    pthread_mutex_lock(&health->lock);
    if (!health->report.fallback.text[0])
        jf_error_set(&health->report.fallback, "%s. Write Backend to try the GPU again", sentence);
    pthread_mutex_unlock(&health->lock);
}

void jf_health_note_frame(jf_health *health)
{
    atomic_fetch_add_explicit(&health->frames, 1, memory_order_relaxed);
}

void jf_health_forget_gpu(jf_health *health)
{
    pthread_mutex_lock(&health->lock);
    health->failures = 0;
    health->is_suspect = false;
    health->report.fallback.text[0] = '\0';
    pthread_mutex_unlock(&health->lock);
}

bool jf_health_take_suspicion(jf_health *health)
{
    return health->is_suspect && atomic_exchange(&health->is_suspect, false);
}

bool jf_health_condemns_gpu(jf_health *health, jf_error *cause)
{
    pthread_mutex_lock(&health->lock);
    const bool condemns = health->failures >= MOST_FAILURES;
    *cause = health->first_cause;
    pthread_mutex_unlock(&health->lock);
    return condemns;
}

bool jf_health_doubts_gpu(jf_health *health)
{
    pthread_mutex_lock(&health->lock);
    const bool doubts = health->failures > 0 || health->report.fallback.text[0];
    pthread_mutex_unlock(&health->lock);
    return doubts;
}

void jf_health_read(jf_health *health, jf_health_report *report)
{
    pthread_mutex_lock(&health->lock);
    *report = health->report;
    pthread_mutex_unlock(&health->lock);
}
