/* Scripts in tests/io/export for DIALS's Python, which print figures that should be small. */
#ifndef JF_TESTS_JUDGE_H
#define JF_TESTS_JUDGE_H

#include "base/base.h"

typedef struct judged_figure {
    const char *name;
    double most;
} judged_figure;

/* False, after skipping so many checks, without gemmi or without DIALS on the PATH. */
bool have_judge(int checks);
/* Runs one in the working folder. A check for each figure. */
void check_judged(const char *script, const judged_figure *limits, size_t count);

#endif
