/* Where runs, the veto and the preview meet the analyser's threads. */
#ifndef JF_ANALYSER_ANSWERS_H
#define JF_ANALYSER_ANSWERS_H

#include "features/preview/picture.h"
#include "features/runs/run.h"

/* What a frame carries from the queue to the output. */
typedef struct jf_ticket {
    int32_t run;   /* its number; 0 for none */
    bool is_still; /* the run takes each frame for a crystal of its own */
    bool is_serial, contradicts_scan;
    bool is_gathered; /* it reaches the run through a lane instead */
    double stamp;     /* by which it is gathered */
    int32_t veto_round;
    jf_bragg_settings bragg;
    jf_preview_settings preview;
} jf_ticket;

/* Under the analyser's lock, save where it says otherwise. */
typedef struct jf_answers {
    jf_run *run; /* the latest, or NULL */
    int32_t run_number;
    bool is_stale;   /* the board's rows are behind the run */
    bool is_urgent;  /* a display call is owed, whatever DisplayRate is */
    bool is_awaited; /* the host has not been told of the run's end */
    bool has_answer;
    double armed, last_frame, answer_milliseconds;

    int32_t veto_round; /* the count of blanks restarts with each */
    double next_preview;
    jf_preview preview;
    uint64_t previews;

    /* The output thread's own. */
    int32_t counted_round;
    int64_t blanks;
    jf_preview next;
    bool has_next;
} jf_answers;

/* Before the threads start. */
void jf_answers_start(jf_analyser *analyser);
void jf_answers_free(jf_answers *answers);

/* These follow a frame, in this order; one that is not analysed skips `plan`.
 * `judge` and `paint` run on the output thread without the lock, and the others with it. */
jf_ticket jf_answers_admit(jf_analyser *analyser, const jf_frame *frame);
void jf_answers_plan(jf_analyser *analyser, const jf_frame *frame, jf_ticket *ticket,
                     jf_config *config);
void jf_answers_judge(jf_answers *answers, const jf_ticket *ticket, jf_result *result);
void jf_answers_paint(jf_analyser *analyser, const jf_ticket *ticket, const jf_result *result);
void jf_answers_count(jf_analyser *analyser, const jf_ticket *ticket, const jf_result *result,
                      double out);

/* On the output thread, with the lock. */
void jf_answers_count_gathered(jf_analyser *analyser, const jf_result *result);
void jf_answers_end_collection(jf_analyser *analyser, const jf_ticket *ticket,
                               const jf_collection_end *end);
void jf_answers_check_timeout(jf_analyser *analyser);
void jf_answers_before_display(jf_analyser *analyser);
void jf_answers_after_display(jf_analyser *analyser);

/* With the lock. */
jf_ticket jf_answers_ticket(const jf_analyser *analyser);
void jf_answers_reset_counters(jf_analyser *analyser);
size_t jf_answers_read_list(const jf_answers *answers, const jf_param *param, double *values,
                            size_t capacity);

/* RunArm, RunStop or RunWait, with `writing` held. */
bool jf_answers_run_command(jf_analyser *analyser, jf_command command, jf_error *error);

static inline bool jf_is_answer_list(const jf_param *param)
{
    const size_t list = param->offset / JF_MOST_COLUMNS;
    return list >= JF_MAP_LIST && list <= JF_PREVIEW_LIST;
}

#endif
