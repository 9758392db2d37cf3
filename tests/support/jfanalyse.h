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
/* With words that spaces part. A failure ends the test. */
void require_jfanalyse(const char *words);

/* Any program. Gives its exit status, and leaves stdout and stderr in the scratch folder. */
int run_program(const char *path, const char *const *arguments);

/* Whether this is one sentence of the program's. */
bool is_one_line(const char *text);
/* One check: the exit status, and one sentence that holds `words`. */
void check_failure(program_outcome outcome, int status, const char *words);
/* So that a test can name files as a user in that folder would. */
void enter_scratch_folder(void);

#endif
