#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cli/call.h"

static const struct {
    const char *name, *purpose;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"run", "analyse the frames of an HDF5 file", jf_run_command},
    {"process", "turn frames into whole reflections and merged data", jf_process_command},
    {"merge", "find the space group of unmerged reflections, and merge them", jf_merge_command},
    {"predict", "predict every frame of a DIALS model's scan", jf_predict_command},
    {"index", "find the lattices in a list of spots", jf_index_command},
    {"simulate", "write simulated frames with their truth", jf_simulate_command},
    {"bench", "measure the speed of the analysis", jf_bench_command},
};

int jf_complain(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("jfanalyse: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return status;
}

static void print_help(void)
{
    puts("Usage: jfanalyse COMMAND ...\n\n"
         "Finds defective pixels and Bragg spots, indexes, predicts, integrates and merges,\n"
         "as the areaDetector plugin does and with the same settings.\n");
    for (size_t i = 0; i < JF_COUNT(commands); i++)
        printf("  %-10s %s\n", commands[i].name, commands[i].purpose);
    puts("\n`jfanalyse COMMAND --help` lists a command's options and settings, and\n"
         "`jfanalyse --version` prints the version.");
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2)
        return jf_complain(JF_EXIT_WRONG_CALL, "a command is needed; see jfanalyse --help");
    for (size_t i = 0; i < JF_COUNT(commands); i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
        print_help();
    else if (strcmp(argv[1], "--version") == 0)
        puts("jfanalyse " JF_VERSION);
    else
        return jf_complain(JF_EXIT_WRONG_CALL, "\"%s\" is not a command; see jfanalyse --help",
                           argv[1]);
    return JF_EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then an error like a full disk */
    const int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 && status == JF_EXIT_SUCCESS)
        return jf_complain(JF_EXIT_BAD_INPUT, "standard output: %s", strerror(errno));
    return status;
}
