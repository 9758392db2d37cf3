/* Claims the --out folder for `run`, `predict` and `index`, whose files replace each other's. */
#ifndef JF_CLI_RESULTS_FOLDER_H
#define JF_CLI_RESULTS_FOLDER_H

#include "cli/session.h"

/* Once the session knows what it will write, and before it does. */
bool jf_claim_for_frames(const jf_session *session, jf_error *error);
bool jf_claim_for_list(const jf_call *call, const jf_tables *tables, jf_error *error);

#endif
