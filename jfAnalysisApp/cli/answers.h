/* A run's answers as files and as lines of the summary. */
#ifndef JF_CLI_ANSWERS_H
#define JF_CLI_ANSWERS_H

#include "cli/session.h"

/* Names the files of all modes to the --out folder, and of those the ones that the session will
 * write. With NULL that is none. */
void jf_expect_answers(const jf_call *call, const jf_session *session);

/* Call these once the run has ended. */
bool jf_write_answers(const jf_session *session, jf_error *error);
void jf_print_answers(const jf_session *session);

#endif
