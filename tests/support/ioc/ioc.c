#include "support/ioc/ioc.h"

#include <arpa/inet.h>
#include <epicsThread.h>
#include <epicsUnitTest.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/ioc/pvs.h"
#include "support/ioc/usage.h"

enum { FIRST_PORT = 10000, LAST_PORT = 15999 };
static const double EXIT_SECONDS = 60;
static const char *const programs[] = {"jfStandaloneIoc", "jfPluginIoc"};
static const char *const folders[] = {"iocStandalone", "iocPlugin"};

typedef struct process {
    pid_t id;
    int shell_input;
    int ca_port, pva_port;
} process;

/* The example IOC, then the workers. */
static process processes[1 + MOST_WORKERS];
static int worker_count;

static bool is_built(ioc_kind kind)
{
    return access(program_path(programs[kind]).text, X_OK) == 0;
}

int with_plugin(int checks)
{
    return is_built(PLUGIN_IOC) ? checks : 1;
}

bool have_ioc(ioc_kind kind)
{
    const bool built = is_built(kind);
    if (!built)
        testSkip(1, "the plugin is not built: ADCORE is not set");
    return built;
}

/* -1 if the port is taken. */
static int bind_port(int type, in_addr_t host, int port)
{
    const struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons((in_port_t)port), .sin_addr = {htonl(host)}};
    const int socket_id = socket(AF_INET, type | SOCK_CLOEXEC, 0);
    if (socket_id < 0)
        testAbort("cannot open a socket");
    if (bind(socket_id, (const struct sockaddr *)&address, sizeof address) == 0)
        return socket_id;
    close(socket_id);
    return -1;
}

static bool is_free(int type, int port)
{
    const int socket_id = bind_port(type, INADDR_LOOPBACK, port);
    return socket_id >= 0 && close(socket_id) == 0;
}

/* An IOC hangs if its port is taken, for TCP or UDP. So the port is below those that the system
 * hands out, and this test keeps others off it by holding its number on 127.0.0.2 until it ends. */
static int claim_port(void)
{
    for (int port = FIRST_PORT; port <= LAST_PORT; port++) {
        const int claim = bind_port(SOCK_STREAM, INADDR_LOOPBACK + 1, port);
        if (claim < 0)
            continue;
        if (is_free(SOCK_STREAM, port) && is_free(SOCK_DGRAM, port))
            return port;
        close(claim);
    }
    testAbort("no loopback port is free");
    return 0;
}

static void set_port(const char *variable, int port)
{
    char text[16];
    snprintf(text, sizeof text, "%d", port);
    setenv(variable, text, true);
}

/* pvAccess's servers share one port for searches, which they hand round on loopback. */
static void choose_ports(void)
{
    const int search_port = claim_port();
    char servers[JF_TEXT_SIZE] = "";
    for (process *own = processes; own <= processes + worker_count; own++) {
        own->ca_port = claim_port();
        own->pva_port = claim_port();
        snprintf(servers + strlen(servers), sizeof servers - strlen(servers), "%s127.0.0.1:%d",
                 own == processes ? "" : " ", own->ca_port);
    }
    setenv("EPICS_CA_ADDR_LIST", servers, true);
    set_port("EPICS_PVA_BROADCAST_PORT", search_port);
    set_port("EPICS_PVAS_BROADCAST_PORT", search_port);
}

static void confine_to_loopback(const process *server)
{
    static const char *const lists[] = {"EPICS_PVA_ADDR_LIST", "EPICS_CAS_INTF_ADDR_LIST",
                                        "EPICS_CAS_BEACON_ADDR_LIST", "EPICS_PVAS_INTF_ADDR_LIST",
                                        "EPICS_PVAS_BEACON_ADDR_LIST"};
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
    set_port("EPICS_CA_SERVER_PORT", server->ca_port);
    set_port("EPICS_CAS_SERVER_PORT", server->ca_port);
    set_port("EPICS_PVA_SERVER_PORT", server->pva_port);
    set_port("EPICS_PVAS_SERVER_PORT", server->pva_port);
    /* While this port is held, clients take it for a repeater's and start none. */
    static int repeater_port;
    if (!repeater_port) {
        repeater_port = claim_port();
        bind_port(SOCK_DGRAM, INADDR_LOOPBACK, repeater_port);
    }
    set_port("EPICS_CA_REPEATER_PORT", repeater_port);
}

static test_path log_of(const process *own)
{
    return own == processes ? scratch_path("ioc.log")
                            : scratch_path("worker%d.log", (int)(own - processes));
}

test_path ioc_log(void)
{
    return log_of(processes);
}

static void spawn(process *own, test_path program, test_path script)
{
    int ends[2];
    /* Real-time threads would spin for ever on a sanitizer's lock that an ordinary thread holds. */
    if (is_sanitized())
        forgo_real_time();
    if (pipe2(ends, O_CLOEXEC) != 0)
        testAbort("cannot make a pipe");
    const test_path log = log_of(own);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[0], STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log.text, O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    char *const arguments[] = {program.text, script.text, NULL};
    if (posix_spawn(&own->id, program.text, &files, NULL, arguments, environ) != 0)
        testAbort("cannot start %s", program.text);
    posix_spawn_file_actions_destroy(&files);
    close(ends[0]);
    own->shell_input = ends[1];
}

static test_path write_script(const process *own, ioc_kind kind, const char *first_file,
                              const char *commands, const char *last)
{
    const char *top = getenv("JF_TOP");
    char script[16 * JF_TEXT_SIZE], name[32];
    snprintf(script, sizeof script, "cd \"%s/iocBoot/%s\"\n< %s\n%s\n%s\n", top ? top : ".",
             folders[kind], first_file, commands, last);
    snprintf(name, sizeof name, "st%d.cmd", (int)(own - processes));
    return scratch_file(name, script);
}

static void launch(process *own, ioc_kind kind, const char *first_file, const char *commands,
                   const char *last)
{
    spawn(own, program_path(programs[kind]), write_script(own, kind, first_file, commands, last));
}

static void prepare_network(void)
{
    if (worker_count == 0)
        choose_ports();
    confine_to_loopback(processes);
}

static void start(ioc_kind kind, const char *first_file, const char *commands, const char *last)
{
    prepare_network();
    launch(processes, kind, first_file, commands, last);
    pv_open();
}

void ioc_start_program(test_path program, const char *commands)
{
    prepare_network();
    spawn(processes, program, write_script(processes, PLUGIN_IOC, "envPaths", commands, "iocInit"));
    pv_open();
    pv_set("Ana1:ClearStatus=0");
}

void ioc_plan_workers(int count)
{
    worker_count = count;
    choose_ports();
}

void worker_start(int number)
{
    char prefix[32];
    snprintf(prefix, sizeof prefix, "JF:W%d-", number);
    confine_to_loopback(&processes[number]);
    setenv("JF_PREFIX", prefix, true);
    launch(&processes[number], STANDALONE_IOC, "ports.cmd", "", "iocInit");
    confine_to_loopback(processes);
}

/* Clients are served before iocInit has given every record its first value. */
#define MARK_END "dbpf JF:cam1:NumImages.HYST 1"

static void await_end_of_script(void)
{
    if (!pv_reaches("cam1:NumImages.HYST", 1))
        testAbort("the IOC's script does not end");
}

/* Writes that do nothing, queued behind the others. */
static void await_writes(void)
{
    pv_set("cam1:Load=0 Ana1:ClearStatus=0");
}

void ioc_start(ioc_kind kind, const char *commands)
{
    start(kind, "ports.cmd", commands, "iocInit\n" MARK_END);
    await_end_of_script();
    await_writes();
}

/* A record that was still busy with its first write repeats it, behind one round of ours. */
void ioc_start_example(ioc_kind kind, const char *name)
{
    char file[JF_TEXT_SIZE];
    snprintf(file, sizeof file, "../examples/%s.cmd", name);
    setenv("JF_SIM_FOLDER", scratch_path("%s", name).text, true);
    start(kind, file, "", MARK_END);
    await_end_of_script();
    await_writes();
    await_writes();
}

static void show_log(const process *own)
{
    char line[JF_TEXT_SIZE];
    FILE *log = fopen(log_of(own).text, "r");
    while (log && fgets(line, sizeof line, log))
        fprintf(stderr, "# %s", line);
    if (log)
        fclose(log);
}

void ioc_show_log(void)
{
    for (int i = 0; i <= worker_count; i++)
        show_log(&processes[i]);
}

void ioc_abort(const char *format, ...)
{
    char cause[2 * JF_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    ioc_show_log();
    testFail("%s", cause);
    _Exit(EXIT_FAILURE);
}

static bool stop(const process *own)
{
    close(own->shell_input);
    const double deadline = jf_now() + EXIT_SECONDS;
    int status = -1;
    while (waitpid(own->id, &status, WNOHANG) == 0) {
        if (jf_now() > deadline)
            kill(own->id, SIGKILL);
        epicsThreadSleep(0.01);
    }
    if (status == 0)
        return true;
    show_log(own);
    fprintf(stderr, "# The IOC %s: wait status %d\n",
            jf_now() > deadline ? "did not exit in time" : "failed", status);
    return false;
}

bool ioc_stop(void)
{
    pv_close();
    return stop(processes);
}

bool worker_stop(int number)
{
    return stop(&processes[number]);
}

void worker_signal(int number, int signal_number)
{
    const process *own = &processes[number];
    kill(own->id, signal_number);
    if (signal_number != SIGKILL)
        return;
    waitpid(own->id, NULL, 0);
    close(own->shell_input);
}

pid_t ioc_pid(void)
{
    return processes[0].id;
}

double ioc_resident_megabytes(void)
{
    char path[64], line[128] = "", *resident;
    snprintf(path, sizeof path, "/proc/%d/statm", (int)ioc_pid());
    FILE *file = fopen(path, "r");
    if (!file || !fgets(line, sizeof line, file))
        testAbort("cannot read %s", path);
    fclose(file);
    strtod(line, &resident);
    return strtod(resident, NULL) * (double)sysconf(_SC_PAGESIZE) / 1e6;
}
