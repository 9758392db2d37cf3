/* Plans a crystal's first sweep, on a thread that starts when there is one to plan. The features'
 * lock guards it, and only asking and awaiting need that to be held. */
#ifndef JF_FEATURES_RUNS_MERGING_STRATEGY_FIRST_SWEEP_H
#define JF_FEATURES_RUNS_MERGING_STRATEGY_FIRST_SWEEP_H

#include "analyser/feature.h"
#include "features/runs/merging/strategy/screening.h"
#include "merge/strategy/strategy.h"

/* With neither, there is none yet. */
typedef struct jf_strategy_answer {
    bool is_planned;
    jf_strategy strategy;
    jf_error failure;
} jf_strategy_answer;

/* Start from zeros. Its owner changes the first four, and then calls jf_ask_for_first_sweep. */
typedef struct jf_first_sweep {
    jf_screening screening;
    jf_coverage coverage;
    char space_group[JF_TEXT_SIZE];
    jf_strategy_request request;
    jf_strategy_answer answer;

    const jf_services *services;
    uint64_t voided, plans, displayed; /* counts of answers made void, worked out and waited for */
    bool is_due, is_planning, has_thread, is_stopping;
    double rest; /* seconds from the last plan to the one that is due */
    pthread_t thread;
    pthread_cond_t changed;
} jf_first_sweep;

/* Raises an alarm if it is the machine that failed. With or without the lock. */
void jf_note_failed_plan(const jf_services *services, const jf_strategy_answer *answer);

void jf_first_sweep_open(jf_first_sweep *own, const jf_services *services);
/* An answer that is only to be bettered stands meanwhile, and is renewed twice a second. */
void jf_ask_for_first_sweep(jf_first_sweep *own, jf_screening_news news);
/* Whether there is no answer, and one is on its way. */
bool jf_awaits_first_sweep(const jf_first_sweep *own);
/* Returns when what has been asked for is on display. */
void jf_first_sweep_drain(jf_first_sweep *own);
void jf_first_sweep_close(jf_first_sweep *own);

#endif
