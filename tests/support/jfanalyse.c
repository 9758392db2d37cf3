#include "support/jfanalyse.h"

#include <epicsUnitTest.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/contents.h"
#include "support/files.h"

static void load(const char *path, char *text, size_t size)
{
    char *contents = file_contents(path, NULL);
    snprintf(text, size, "%s", contents);
    free(contents);
}

int run_program(const char *path, const char *const *arguments)
{
    const test_path output = scratch_file("stdout", ""), errors = scratch_file("stderr", "");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.text, O_WRONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, errors.text, O_WRONLY, 0);
    pid_t child;
    int status = 0;
    if (posix_spawn(&child, path, &actions, NULL, (char *const *)arguments, environ) != 0 ||
        waitpid(child, &status, 0) != child)
        testAbort("cannot run %s", path);
    posix_spawn_file_actions_destroy(&actions);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

program_outcome jfanalyse_with(const char *const *arguments)
{
    program_outcome outcome = {.status = run_program(program_path("jfanalyse").text, arguments)};
    load(scratch_path("stdout").text, outcome.output, sizeof outcome.output);
    load(scratch_path("stderr").text, outcome.errors, sizeof outcome.errors);
    return outcome;
}

bool is_one_line(const char *text)
{
    return strncmp(text, "jfanalyse: ", 11) == 0 && strchr(text, '\n') == text + strlen(text) - 1;
}

void check_failure(program_outcome outcome, int status, const char *words)
{
    testOk(outcome.status == status && is_one_line(outcome.errors) && strstr(outcome.errors, words),
           "status %d: %.*s", outcome.status, (int)strcspn(outcome.errors, "\n"), outcome.errors);
}

void enter_scratch_folder(void)
{
    char *programs = realpath(program_path("").text, NULL);
    if (!programs || setenv("JF_BIN", programs, 1) != 0 || chdir(scratch_path(".").text) != 0)
        testAbort("cannot enter the scratch folder");
    free(programs);
}

void require_jfanalyse(const char *words)
{
    char copy[4 * JF_TEXT_SIZE], *rest = NULL;
    const char *arguments[64] = {"jfanalyse"};
    size_t count = 1;
    snprintf(copy, sizeof copy, "%s", words);
    for (char *word = strtok_r(copy, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        arguments[count++] = word;
    const program_outcome ran = jfanalyse_with(arguments);
    if (ran.status != 0)
        testAbort("%s: %s", words, ran.errors);
}
