/* What a session prints at its end. */
#ifndef JF_CLI_SUMMARY_H
#define JF_CLI_SUMMARY_H

#include "cli/session.h"

/* A line with a text row's value, unless that is empty. */
void jf_print_message(const jf_session *session, const char *heading, const char *name);
void jf_print_summary(const jf_session *session, double seconds, size_t defects);

#endif
