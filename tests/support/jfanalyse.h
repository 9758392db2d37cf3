/* Runs the jfanalyse program. */
#ifndef JF_TESTS_JFANALYSE_H
#define JF_TESTS_JFANALYSE_H

#include "support/csv.h"

typedef struct program_outcome {
    int status; /* negative after a signal */
    char output[16384], errors[2048];
} program_outcome;

/* Runs it with these arguments, none of which a shell sees. */
#define jfanalyse(...) jfanalyse_with((const char *const[]){"jfanalyse", __VA_ARGS__, NULL})
program_outcome jfanalyse_with(const char *const *arguments);

#endif
