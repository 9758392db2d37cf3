/* Plays each script again and again, with one more of its calls failing each time.
 *
 * Calls that come by the same way through the program, in any script, are tried only the first and
 * the last time. With JF_TEST_EVERY_CALL=1 each is tried every time. JF_TEST_SCRIPT chooses scripts
 * by a part of their names. */
#ifndef JF_TESTS_TRIALS_H
#define JF_TESTS_TRIALS_H

#include "sabotage/saboteur.h"

typedef struct campaign {
    const char *title;
    call_kind kind;
    /* Values of Backend, which further settings may follow. The third is only for the scripts that
     * remember. Any but the first may be NULL. */
    const char *backends[3];
    bool is_thinned;       /* each site is tried under only one of them, and only the first time */
    const char *only_call; /* or NULL */
} campaign;

/* One check for each script. The work is done in child processes, so CUDA must not be in use. */
void run_campaign(const campaign *plan);
/* For a plan: how many checks a campaign makes. */
int campaign_checks(void);
/* The exit status of a function that runs in a child process, or -1 if it crashes or hangs. */
int run_apart(int (*run)(const void *context), const void *context);

#endif
