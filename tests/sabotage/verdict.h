/* One life of an analyser under sabotage, and what must hold of it. */
#ifndef JF_TESTS_VERDICT_H
#define JF_TESTS_VERDICT_H

#include "sabotage/playing.h"
#include "sabotage/saboteur.h"

typedef struct trial {
    const script *life;
    const reel *frames;
    const char *backend;
    sabotage plan;
    const performance *sound; /* what the script gives when nothing fails; NULL to find that out */

    performance first;
    bool has_struck, has_told; /* the second: there was an alarm or a refusal */
    jf_error complaint;
} trial;

void hold_trial(trial *own);

#endif
