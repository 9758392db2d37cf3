/* The subcommands of jfanalyse, and the command line that all but `bench` share. */
#ifndef JF_CLI_CALL_H
#define JF_CLI_CALL_H

#include "features/all.h"

enum { JF_EXIT_SUCCESS, JF_EXIT_BAD_INPUT, JF_EXIT_WRONG_CALL };

typedef struct jf_assignment {
    const char *word; /* as it was typed */
    const jf_param *param;
    jf_value value;
} jf_assignment;

enum { JF_MAX_WARNINGS = 32 };

typedef struct jf_warnings {
    size_t count;
    jf_error given[JF_MAX_WARNINGS];
} jf_warnings;

typedef struct jf_out_folder jf_out_folder;

typedef struct jf_call {
    const char *input, *out; /* the first is one of `inputs` */
    const char **inputs;
    size_t input_count;
    const char *dataset, *picture; /* may be NULL */
    uint32_t first, count;         /* frames; a count of 0 runs to the end */
    bool has_picture_frame;
    uint32_t picture_frame;
    jf_assignment *assignments;
    size_t assignment_count;
    jf_out_folder *folder; /* what is known of `out` */
    jf_warnings *warnings;
} jf_call;

typedef struct jf_command {
    const char *help;
    bool reads_frames;  /* so it takes --dataset and --picture */
    bool takes_several; /* files, and so no --picture */
    bool (*perform)(const jf_call *call, jf_error *error);
    /* The settings of a command that reads no file; NULL for those that take the analyser's. */
    const jf_param_table *own_settings;
    /* If only some of the analyser's settings have an effect, their names and then NULL. */
    const char *const *relevant;
} jf_command;

/* argv[0] is the subcommand's name; each returns the exit status. */
int jf_run_command(int argc, char **argv);
int jf_process_command(int argc, char **argv);
int jf_merge_command(int argc, char **argv);
int jf_predict_command(int argc, char **argv);
int jf_index_command(int argc, char **argv);
int jf_simulate_command(int argc, char **argv);
int jf_bench_command(int argc, char **argv);
/* Prints one line on standard error, and returns `status`. */
int jf_complain(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Warnings that differ only in their numbers are one warning. True the first time. */
bool jf_is_new_warning(const jf_call *call, const jf_error *warning);
/* Prints it if it is new. */
void jf_warn_once(const jf_call *call, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Parses the arguments, performs the command and returns the exit status. */
int jf_command_main(const jf_command *command, int argc, char **argv);

bool jf_call_sets(const jf_call *call, const char *name);
/* The last value that the call gives the setting. */
double jf_call_number(const jf_call *call, const char *name, double otherwise);
/* Likewise, or else its default. The name must be one of the analyser's. */
jf_value jf_call_value(const jf_call *call, const char *name);
/* Refuses a file that is given twice, whose reflections would count as measured twice. */
bool jf_call_check_repeats(const jf_call *call, jf_error *error);
/* How many of a source's frames the call takes, from call->first on. */
bool jf_call_frame_count(const jf_call *call, uint32_t available, uint32_t *count, jf_error *error);

#endif
