#include "support/ioc.h"

#include <arpa/inet.h>
#include <epicsThread.h>
#include <epicsUnitTest.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/pvs.h"

static const double EXIT_SECONDS = 60;
static const char *const programs[] = {"jfStandaloneIoc", "jfPluginIoc"};
static const char *const folders[] = {"iocStandalone", "iocPlugin"};

static pid_t ioc;
static int shell_input = -1;

bool have_ioc(ioc_kind kind)
{
    const bool built = access(program_path(programs[kind]).text, X_OK) == 0;
    if (!built)
        testSkip(1, "the plugin is not built: ADCORE is not set");
    return built;
}

/* Binds a loopback port that the system picks, and names it in the environment. */
static int bind_free_port(int type, const char *variable)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    const int socket_id = socket(AF_INET, type | SOCK_CLOEXEC, 0);
    if (socket_id < 0 || bind(socket_id, (struct sockaddr *)&address, length) != 0 ||
        getsockname(socket_id, (struct sockaddr *)&address, &length) != 0)
        testAbort("no loopback port is free");
    char port[8];
    snprintf(port, sizeof port, "%d", ntohs(address.sin_port));
    setenv(variable, port, true);
    return socket_id;
}

static void name_free_port(int type, const char *variable, const char *server_variable)
{
    close(bind_free_port(type, variable));
    const char *port = getenv(variable);
    setenv(server_variable, port ? port : "", true);
}

static void confine_to_loopback(void)
{
    static const char *const lists[] = {
        "EPICS_CA_ADDR_LIST",  "EPICS_CAS_INTF_ADDR_LIST",  "EPICS_CAS_BEACON_ADDR_LIST",
        "EPICS_PVA_ADDR_LIST", "EPICS_PVAS_INTF_ADDR_LIST", "EPICS_PVAS_BEACON_ADDR_LIST"};
    static const char *const automatic[] = {
        "EPICS_CA_AUTO_ADDR_LIST", "EPICS_CAS_AUTO_BEACON_ADDR_LIST", "EPICS_PVA_AUTO_ADDR_LIST",
        "EPICS_PVAS_AUTO_BEACON_ADDR_LIST"};
    for (size_t i = 0; i < JF_COUNT(lists); i++)
        setenv(lists[i], "127.0.0.1", true);
    for (size_t i = 0; i < JF_COUNT(automatic); i++)
        setenv(automatic[i], "NO", true);
    unsetenv("EPICS_CA_NAME_SERVERS");
    unsetenv("EPICS_PVA_NAME_SERVERS");
    unsetenv("EPICS_CAS_BEACON_PORT");
    unsetenv("JF_PREFIX");
    name_free_port(SOCK_STREAM, "EPICS_CA_SERVER_PORT", "EPICS_CAS_SERVER_PORT");
    name_free_port(SOCK_STREAM, "EPICS_PVA_SERVER_PORT", "EPICS_PVAS_SERVER_PORT");
    name_free_port(SOCK_DGRAM, "EPICS_PVA_BROADCAST_PORT", "EPICS_PVAS_BROADCAST_PORT");
    /* While this port is held, clients take it for a repeater's and start none. */
    static int repeater = -1;
    if (repeater < 0)
        repeater = bind_free_port(SOCK_DGRAM, "EPICS_CA_REPEATER_PORT");
}

test_path ioc_log(void)
{
    return scratch_path("ioc.log");
}

static void spawn(test_path program, test_path script)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        testAbort("cannot make a pipe");
    const test_path log = ioc_log();
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[0], STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log.text, O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    char *const arguments[] = {program.text, script.text, NULL};
    if (posix_spawn(&ioc, program.text, &files, NULL, arguments, environ) != 0)
        testAbort("cannot start %s", program.text);
    posix_spawn_file_actions_destroy(&files);
    close(ends[0]);
    shell_input = ends[1];
}

static void start(ioc_kind kind, const char *first_file, const char *commands, const char *last)
{
    const char *top = getenv("JF_TOP");
    char script[8 * JF_TEXT_SIZE];
    snprintf(script, sizeof script, "cd \"%s/iocBoot/%s\"\n< %s\n%s\n%s\n", top ? top : ".",
             folders[kind], first_file, commands, last);
    confine_to_loopback();
    spawn(program_path(programs[kind]), scratch_file("st.cmd", script));
    pv_open();
}

/* Writes that do nothing, queued behind the others. */
static void await_writes(void)
{
    pv_set("cam1:Load=0 Ana1:ClearStatus=0");
}

void ioc_start(ioc_kind kind, const char *commands)
{
    start(kind, "ports.cmd", commands, "iocInit");
    await_writes();
}

/* A record that was still busy with its first write repeats it, behind one round of ours. */
void ioc_start_example(ioc_kind kind, const char *name)
{
    char file[JF_TEXT_SIZE];
    snprintf(file, sizeof file, "../examples/%s.cmd", name);
    setenv("JF_SIM_FOLDER", scratch_path("%s", name).text, true);
    start(kind, file, "", "dbpf JF:cam1:NumImages.HYST 1");
    if (!pv_reaches("cam1:NumImages.HYST", 1))
        testAbort("%s does not end", file);
    await_writes();
    await_writes();
}

void ioc_show_log(void)
{
    char line[JF_TEXT_SIZE];
    FILE *log = fopen(ioc_log().text, "r");
    while (log && fgets(line, sizeof line, log))
        fprintf(stderr, "# %s", line);
    if (log)
        fclose(log);
}

bool ioc_stop(void)
{
    pv_close();
    close(shell_input);
    const double deadline = jf_now() + EXIT_SECONDS;
    int status = -1;
    while (waitpid(ioc, &status, WNOHANG) == 0) {
        if (jf_now() > deadline)
            kill(ioc, SIGKILL);
        epicsThreadSleep(0.01);
    }
    if (status != 0)
        ioc_show_log();
    return status == 0;
}

double ioc_resident_megabytes(void)
{
    char path[64], line[128] = "", *resident;
    snprintf(path, sizeof path, "/proc/%d/statm", (int)ioc);
    FILE *file = fopen(path, "r");
    if (!file || !fgets(line, sizeof line, file))
        testAbort("cannot read %s", path);
    fclose(file);
    strtod(line, &resident);
    return strtod(resident, NULL) * (double)sysconf(_SC_PAGESIZE) / 1e6;
}

pid_t ioc_pid(void)
{
    return ioc;
}
