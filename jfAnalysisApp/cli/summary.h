/* What a session prints at its end. */
#ifndef JF_CLI_SUMMARY_H
#define JF_CLI_SUMMARY_H

#include "cli/session.h"

void jf_print_summary(const jf_session *session, double seconds, size_t defects);

#endif
