/* Access security on the PVs that are not records: the spot table and Share. */
#include <epicsThread.h>
#include <epicsUnitTest.h>
#include <limits.h>
#include <osiProcess.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <testMain.h>
#include <unistd.h>

#include "support/contents.h"
#include "support/ioc/clients.h"
#include "support/ioc/cluster.h"
#include "support/jfanalyse.h"

#define TABLE "JF:Ana1:SpotTable"
#define DENIAL "Read access denied"
#define OPEN "{ RULE(1, WRITE) }\n"
#define CLOSED "{ RULE(1, NONE) }\n"

enum { TABLE_BYTES = 2000 }; /* at least, as it is printed */

/* One counts the reloads, and a rule depends on the other. */
static const char controls[] = "record(longout, JF:Reloads) { field(ASG, TEST) }\n"
                               "record(bo, JF:Permit) { field(ASG, TEST) field(PINI, YES) }\n";

static test_path write_rules(const char *groups)
{
    char text[4 * JF_TEXT_SIZE], user[128] = "", host[HOST_NAME_MAX + 1] = "";
    osiGetUserName(user, sizeof user);
    gethostname(host, sizeof host);
    snprintf(text, sizeof text,
             "UAG(us) { \"%s\" }\nUAG(others) { nobody_here }\nHAG(named) { \"%s\" }\n"
             "HAG(numbered) { \"127.0.0.1\" }\nHAG(elsewhere) { another_host }\nASG(TEST) " OPEN
             "%s",
             user, host, groups);
    return scratch_file("rules.acf", text);
}

/* Typed at the IOC's shell. */
static void reload(const char *groups)
{
    char input[64];
    const double count = pv_get("Reloads") + 1;
    write_rules(groups);
    snprintf(input, sizeof input, "/proc/%d/fd/0", (int)ioc_pid());
    FILE *shell = fopen(input, "w");
    if (!shell || fprintf(shell, "asInit\ndbpf JF:Reloads %.0f\n", count) < 0 || fclose(shell) ||
        !pv_reaches("Reloads", count))
        testAbort("the IOC does not reload its rules");
}

static void start(ioc_kind kind, const char *records, const char *groups)
{
    char commands[4 * JF_TEXT_SIZE], database[2 * JF_TEXT_SIZE];
    snprintf(database, sizeof database, "%s%s", controls, records);
    snprintf(commands, sizeof commands, "dbLoadRecords(\"%s\")\nasSetFilename(\"%s\")\n",
             scratch_file("site.db", database).text, write_rules(groups).text);
    ioc_start(kind, commands);
    replay_simulation("Width=200 Height=200 Gaps=Disable DMin=3 Frames=4");
    pv_set("cam1:ImageMode=Continuous AcquirePeriod=0.05 Ana1:DisplayRate=20");
    pv_send("cam1:Acquire", 1);
    pv_reaches("Ana1:NumAnalysed_RBV", 1);
}

static bool holds(const char *path, const char *words)
{
    char *text = file_contents(path, NULL);
    const bool found = strstr(text, words) != NULL;
    free(text);
    return found;
}

typedef enum outcome { FAULT, SERVED, DENIED } outcome;

static outcome get_table(void)
{
    run_program(base_program("pvget").text,
                (const char *[]){"pvget", "-w", "30", "-M", "raw", TABLE, NULL});
    if (holds(scratch_path("stdout").text, "numSpots"))
        return SERVED;
    return holds(scratch_path("stderr").text, DENIAL) ? DENIED : FAULT;
}

static bool table_comes_to_be(outcome wanted)
{
    const double deadline = jf_now() + 10;
    while (get_table() != wanted && jf_now() < deadline)
        epicsThreadSleep(0.05);
    return get_table() == wanted;
}

static client monitor_table(void)
{
    return client_start((const char *[]){"pvmonitor", "-M", "raw", TABLE, NULL});
}

static long printed(const client *monitor)
{
    struct stat file;
    return stat(monitor->output.text, &file) == 0 ? (long)file.st_size : 0;
}

/* What was sent before the reload may still be on its way. */
static bool falls_silent(const client *monitor)
{
    for (int attempt = 0; attempt < 5; attempt++) {
        const long before = printed(monitor);
        epicsThreadSleep(1);
        if (printed(monitor) == before)
            return true;
    }
    return false;
}

/* pvmonitor can miss an update that comes while it is starting, and then waits for ever. */
static client begin_monitoring(void)
{
    for (int attempt = 0;; attempt++) {
        const client monitor = monitor_table();
        for (int i = 0; i < 100 && printed(&monitor) < TABLE_BYTES; i++)
            epicsThreadSleep(0.05);
        if (printed(&monitor) >= TABLE_BYTES || attempt == 5)
            return monitor;
        char *text = file_contents(monitor.output.text, NULL);
        testDiag("pvmonitor is started again after printing: %s", text);
        free(text);
        client_end(&monitor);
    }
}

static void test_monitors(void)
{
    const client early = begin_monitoring();
    testOk(get_table() == SERVED && client_prints(&early, TABLE_BYTES),
           "open rules serve the table");
    reload("ASG(DEFAULT) " CLOSED);
    testOk(get_table() == DENIED, "a reloaded file that denies all reads refuses a get");
    testOk(falls_silent(&early), "and silences a monitor that was open");
    const client late = monitor_table();
    testOk(client_prints(&late, 1) && falls_silent(&late) && holds(late.output.text, DENIAL) &&
               !holds(late.output.text, "numSpots"),
           "a new monitor is told why, and gets no table");
    const long before = printed(&early);
    reload("ASG(DEFAULT) " OPEN);
    testOk(client_prints(&early, before + TABLE_BYTES) && client_prints(&late, TABLE_BYTES),
           "both go on when they may");
    client_end(&early);
    client_end(&late);
}

static void test_conditions(void)
{
    static const struct {
        const char *condition;
        outcome right;
    } cases[] = {{"UAG(us)", SERVED},       {"UAG(others)", DENIED},
                 {"HAG(named)", SERVED},    {"HAG(elsewhere)", DENIED},
                 {"HAG(numbered)", SERVED}, {"UAG(us) HAG(elsewhere)", DENIED},
                 {"CALC(\"A=1\")", DENIED}};
    for (size_t i = 0; i < JF_COUNT(cases); i++) {
        char groups[JF_TEXT_SIZE];
        snprintf(groups, sizeof groups,
                 "ASG(DEFAULT) { INPA(\"JF:Permit\") RULE(0, READ) { %s } }\n", cases[i].condition);
        reload(groups);
        testOk(get_table() == cases[i].right, "reading for %s", cases[i].condition);
    }
    pv_put("Permit", "1");
    testOk(table_comes_to_be(SERVED), "a rule's input is followed");
}

static bool gatherer_says(const char *words)
{
    return pv_comes_to_say("W1-Ana1:GatherMessage_RBV", words);
}

static void test_share(void)
{
    reload("ASG(DEFAULT) { RULE(1, READ) { UAG(us) HAG(named) } }\n");
    worker_join(1);
    worker_set(1, "Ana1:GatherWorkers=JF:Ana1:");
    testOk(pv_reaches("W1-Ana1:GatherFrames_RBV", 3), "a gatherer that may read gets results");
    reload("ASG(DEFAULT) " CLOSED);
    testOk(gatherer_says(DENIAL), "after a reload it is refused, and says so");
    const double frames = worker_get(1, "Ana1:GatherFrames_RBV");
    reload("ASG(DEFAULT) " OPEN);
    testOk(pv_reaches("W1-Ana1:GatherFrames_RBV", frames + 3), "it goes on when it may");
    testOk1(worker_stop(1));
}

static void test_own_group(ioc_kind kind)
{
    start(kind, "record(\"*\", JF:Ana1:SpotX_RBV) { field(ASG, SPOTS) }\n",
          "ASG(DEFAULT) " OPEN "ASG(SPOTS) " CLOSED);
    testOk(get_table() == DENIED, "the table is in the group of the spots' record, from the start");
    reload("ASG(DEFAULT) " CLOSED "ASG(SPOTS) " OPEN);
    testOk(get_table() == SERVED, "also where that is the more open one");
    testOk1(ioc_stop());
}

MAIN(test_ioc_reading)
{
    const bool has_pva = access(base_program("pvget").text, X_OK) == 0;
    testPlan(has_pva ? 21 + with_plugin(17) : 1);
    if (!has_pva) {
        testSkip(1, "this EPICS base has no pvAccess");
        return testDone();
    }
    ioc_plan_workers(1);
    for (ioc_kind kind = STANDALONE_IOC; kind <= PLUGIN_IOC && have_ioc(kind); kind++) {
        start(kind, "", "ASG(DEFAULT) " OPEN);
        test_monitors();
        test_conditions();
        if (kind == STANDALONE_IOC)
            test_share();
        testOk1(ioc_stop());
        test_own_group(kind);
    }
    return testDone();
}
