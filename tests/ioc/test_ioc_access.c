/* The example of access security, on a second instance, JF:Ana2:, whose file PVs are in its group.
 */
#include <epicsUnitTest.h>
#include <limits.h>
#include <osiProcess.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>
#include <unistd.h>

#include "host/player.h"
#include "support/ioc/replay.h"

static const char *const second_instances[] = {
    [STANDALONE_IOC] = "jfStandaloneConfigure(\"ANA2\", \"CAM2\", 20)\n"
                       "dbLoadRecords(\"$(TOP)/db/jfStandalone.template\", "
                       "\"P=JF:,R=Ana2:,PORT=ANA2,FILE_ASG=FILES\")\n"
                       "dbLoadRecords(\"$(TOP)/db/jfStandaloneSource.template\", "
                       "\"P=JF:,R=cam2:,PORT=CAM2,FILE_ASG=FILES\")\n",
    [PLUGIN_IOC] =
        "jfReplayConfigure(\"CAM2\")\n"
        "dbLoadRecords(\"jfReplay.template\", \"P=JF:,R=cam2:,PORT=CAM2,FILE_ASG=FILES\")\n"
        "NDJFAnalysisConfigure(\"ANA2\", 20, 0, \"CAM2\", 0)\n"
        "dbLoadRecords(\"NDJFAnalysis.template\", "
        "\"P=JF:,R=Ana2:,PORT=ANA2,NDARRAY_PORT=CAM2,FILE_ASG=FILES\")\n"};

static void start_for_staff(ioc_kind kind, const char *user)
{
    char commands[4 * JF_TEXT_SIZE], host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host);
    snprintf(commands, sizeof commands,
             "%sasSetFilename(\"$(TOP)/iocsh/jfAnalysis.acf\")\n"
             "asSetSubstitutions(\"STAFF=%s,CONSOLE=%s\")\n",
             second_instances[kind], user, host);
    ioc_start(kind, commands);
}

/* Of the text settings and commands. -1 if one is open whose name hints at files, or the reverse.
 */
static int count_barred(const char *prefix, const jf_param_table *table)
{
    int barred = 0;
    const jf_param *row;
    for (size_t i = 0; (row = jf_param_at(table, i)); i++) {
        char name[64];
        if (row->role != JF_COMMAND && (row->role != JF_SETTING || row->kind != JF_TEXT))
            continue;
        snprintf(name, sizeof name, "%s%s", prefix, row->name);
        const bool should_be = strstr(row->name, "File") || strstr(row->name, "Save") ||
                               strstr(row->name, "Path") || strstr(row->name, "Folder") ||
                               strstr(row->name, "Workers") || strstr(row->name, "SimSettings");
        if (pv_is_barred(name) != should_be) {
            testDiag("%s is %s", name, should_be ? "open" : "barred");
            return -1;
        }
        barred += should_be;
    }
    return barred;
}

static void test_as_user(ioc_kind kind)
{
    start_for_staff(kind, "someone_else");
    const int barred = count_barred("Ana2:", &jf_analyser_table);
    testOk(barred >= 14 && count_barred("cam2:", &jf_player_table) == 2,
           "a user may write none of the %d PVs that reach files, but other text and commands",
           barred);
    testOk(pv_text("Ana2:ResultsFile").text[0] == '\0' && pv_put("Ana2:SpotMinPixels", "5") &&
               pv_get("Ana2:SpotMinPixels_RBV") == 5,
           "they can be read, and other settings written");
    testOk(pv_is_barred("Ana2:ResultsFile.ASG") && pv_is_barred("Ana2:SpotGain.FLNK") &&
               (kind != PLUGIN_IOC ||
                (pv_is_barred("Ana2:AsynIO.TFIL") && pv_is_barred("Ana2:NDAttributesFile"))),
           "the group itself, links and ADCore's ways to files are barred too");
    testOk(pv_put("Ana1:ResultsFile", scratch_path("open.h5").text),
           "without the macro the file PVs stay open");
    testOk1(ioc_stop());
}

static void test_as_staff(ioc_kind kind)
{
    char user[256] = "";
    osiGetUserName(user, sizeof user);
    start_for_staff(kind, user);
    testOk(pv_put("Ana2:ResultsFile", scratch_path("staff.h5").text) &&
               pv_says("Ana2:ResultsPath_RBV", "staff"),
           "the staff may name a file");
    testOk1(ioc_stop());
}

MAIN(test_ioc_access)
{
    testPlan(7 + with_plugin(7));
    for (ioc_kind kind = STANDALONE_IOC; kind <= PLUGIN_IOC && have_ioc(kind); kind++) {
        test_as_user(kind);
        test_as_staff(kind);
    }
    return testDone();
}
