/* The command line of `run`, `predict`, `index` and `simulate`. */
#ifndef JF_CLI_CALL_H
#define JF_CLI_CALL_H

#include "features/all.h"

typedef struct jf_assignment {
    const jf_param *param;
    jf_value value;
} jf_assignment;

typedef struct jf_out_folder jf_out_folder;

typedef struct jf_call {
    const char *input, *out;
    const char *dataset, *picture; /* may be NULL */
    uint32_t first, count;         /* frames; a count of 0 runs to the end */
    bool has_picture_frame;
    uint32_t picture_frame;
    jf_assignment *assignments;
    size_t assignment_count;
    jf_out_folder *folder; /* what is known of `out` */
} jf_call;

typedef struct jf_command {
    const char *help;
    bool reads_frames; /* so it takes --dataset and --picture */
    bool (*perform)(const jf_call *call, jf_error *error);
    /* The settings of a command that reads no file; NULL for those that take the analyser's. */
    const jf_param_table *own_settings;
} jf_command;

/* Parses the arguments, performs the command and returns the exit status. */
int jf_command_main(const jf_command *command, int argc, char **argv);

bool jf_call_sets(const jf_call *call, const char *name);
/* The last value that the call gives the setting. */
double jf_call_number(const jf_call *call, const char *name, double otherwise);
/* How many of a source's frames the call takes, from call->first on. */
bool jf_call_frame_count(const jf_call *call, uint32_t available, uint32_t *count, jf_error *error);

#endif
