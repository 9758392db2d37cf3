#include "support/ioc/clients.h"

#include <epicsThread.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/contents.h"

static const double PRINT_SECONDS = 60;

test_path base_program(const char *name)
{
    test_path programs = program_path(""), path;
    *strrchr(programs.text, '/') = '\0';
    snprintf(path.text, sizeof path.text, "%.400s/../../iocBoot/iocStandalone/envPaths",
             programs.text);
    char *text = file_contents(path.text, NULL), *base = strstr(text, "\"EPICS_BASE\",\"");
    base = base ? base + strlen("\"EPICS_BASE\",\"") : text;
    snprintf(path.text, sizeof path.text, "%.*s/bin%s/%s", (int)strcspn(base, "\""), base,
             strrchr(programs.text, '/'), name);
    free(text);
    return path;
}

/* A monitor never ends by itself, so it is tied to the test's life. */
client client_start(const char *const *arguments)
{
    static int started;
    client made = {.output = scratch_path("client%d.log", started++)};
    const test_path program = base_program(arguments[0]);
    made.process = fork();
    if (made.process != 0)
        return made;
    const int output = open(made.output.text, O_WRONLY | O_CREAT, 0600);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execv(program.text, (char *const *)arguments);
    _exit(1);
}

bool client_prints(const client *running, long bytes)
{
    const double deadline = jf_now() + PRINT_SECONDS;
    struct stat file;
    while (stat(running->output.text, &file) != 0 || file.st_size < bytes) {
        if (jf_now() > deadline)
            return false;
        epicsThreadSleep(0.01);
    }
    return true;
}

void client_end(const client *running)
{
    if (running->process > 0 && kill(running->process, SIGKILL) == 0)
        waitpid(running->process, NULL, 0);
}
