/* A run's answers as files and as lines of the summary. Call these once the run has ended. */
#ifndef JF_CLI_ANSWERS_H
#define JF_CLI_ANSWERS_H

#include "cli/session.h"

bool jf_write_answers(const jf_session *session, jf_error *error);
void jf_print_answers(const jf_session *session);

#endif
