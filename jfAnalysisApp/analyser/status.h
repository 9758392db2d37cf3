/* The analyser's own counters and problems. It has no lock of its own. */
#ifndef JF_ANALYSER_STATUS_H
#define JF_ANALYSER_STATUS_H

#include "analyser/feature.h"

enum { JF_MOST_REFUSALS = 16 };

/* A write that was refused, and that has not been put right since. */
typedef struct jf_refusal {
    const jf_param *param;
    jf_error error;
} jf_refusal;

/* Start from zeros. */
typedef struct jf_status {
    jf_frame_counts frames;
    jf_error last_error;
    jf_refusal refusals[JF_MOST_REFUSALS]; /* the latest last */
    size_t refusal_count;
    jf_problem of_frame;   /* the latest one */
    double overload_until; /* frames before this time do not clear the warning */
    bool overloaded;
    jf_health_report health; /* its latest loss is emptied by ClearStatus */
} jf_status;

/* Counts a frame that is out, whatever became of it. */
void jf_status_count(jf_status *status, const jf_result *result);

/* `error` is NULL if the write was accepted. */
void jf_status_note_write(jf_status *status, const jf_param *param, const jf_error *error);
void jf_status_note_health(jf_status *status, jf_health *health);
void jf_status_clear(jf_status *status);

void jf_status_find_problem(const jf_status *status, const jf_setup *setup, jf_problem *problem);

#endif
