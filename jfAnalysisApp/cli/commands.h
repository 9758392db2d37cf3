/* The subcommands of jfanalyse. argv[0] is the subcommand's name; each returns the exit status. */
#ifndef JF_CLI_COMMANDS_H
#define JF_CLI_COMMANDS_H

#include "base/base.h"

enum { JF_EXIT_SUCCESS, JF_EXIT_BAD_INPUT, JF_EXIT_WRONG_CALL };

int jf_run_command(int argc, char **argv);
int jf_predict_command(int argc, char **argv);
int jf_index_command(int argc, char **argv);
int jf_simulate_command(int argc, char **argv);
int jf_bench_command(int argc, char **argv);

/* Prints one line on standard error, and returns `status`. */
int jf_complain(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
