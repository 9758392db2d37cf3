/* Settings survive a restart of either example IOC, with the real autosave module. */
#include <alarm.h>
#include <epicsThread.h>
#include <epicsUnitTest.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <testMain.h>
#include <unistd.h>

#include "host/player.h"
#include "host/subscriber.h"
#include "support/h5_files.h"
#include "support/ioc/cluster.h"
#include "support/ioc/replay.h"
#include "support/jfanalyse.h"

enum { MOST_SETTINGS = 1000, MOST_SAVED_BYTES = 1 << 20, NAME_SIZE = 80, MARK = 2345 };

typedef struct setting {
    const jf_param *param;
    char name[NAME_SIZE], readback[NAME_SIZE], severity[NAME_SIZE];
    jf_value written;
} setting;

static setting settings[MOST_SETTINGS];
static size_t setting_count;
static unsigned seed = 1;
/* A path of over 256 characters, with spaces, quotes and a letter that is not ASCII. */
static test_path long_folder;

enum { CHECKS_EACH = 14 };

static bool have_autosave(ioc_kind kind)
{
    const test_path dbd = program_path(kind == PLUGIN_IOC ? "../../dbd/jfPluginIoc.dbd"
                                                          : "../../dbd/jfStandaloneIoc.dbd");
    char line[JF_TEXT_SIZE];
    bool found = false;
    FILE *file = fopen(dbd.text, "r");
    while (file && !found && fgets(line, sizeof line, file))
        found = strstr(line, "save_restoreRegister") != NULL;
    if (file)
        fclose(file);
    if (!found)
        testSkip(CHECKS_EACH, "this IOC has no autosave: AUTOSAVE is not set");
    return found;
}

static void list_settings(const char *prefix, const jf_param_table *table)
{
    for (size_t g = 0; g < table->count; g++) {
        const jf_param_group *group = table->groups[g];
        for (size_t i = 0; i < group->count && group != &jf_progress_group; i++) {
            if (group->rows[i].role != JF_SETTING || setting_count == MOST_SETTINGS)
                continue;
            setting *added = &settings[setting_count++];
            added->param = &group->rows[i];
            snprintf(added->severity, NAME_SIZE, "%s%s.SEVR", prefix, added->param->name);
            snprintf(added->name, sizeof added->name, "%s%s", prefix, added->param->name);
            snprintf(added->readback, sizeof added->readback, "%s%s_RBV", prefix,
                     added->param->name);
        }
    }
}

static void shuffle_settings(void)
{
    for (size_t i = setting_count; i > 1; i--) {
        const size_t other = (size_t)rand_r(&seed) % i;
        const setting last = settings[i - 1];
        settings[i - 1] = settings[other];
        settings[other] = last;
    }
}

static test_path in_long_folder(const char *name)
{
    test_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", long_folder.text, name);
    return path;
}

static void make_calibrations(void)
{
    static int32_t values[3 * 512 * 1024];
    for (size_t i = 0; i < JF_COUNT(values); i++)
        values[i] = 40;
    jf_h5_writer writer = h5_begin_file("maps.h5");
    h5_array maps = {
        .path = "pedestal", .type = H5T_NATIVE_FLOAT, .rank = 3, .shape = {3, 512, 1024}};
    jf_h5_close(h5_add_array(&writer, &maps, values));
    maps.path = "gain";
    jf_h5_close(h5_add_array(&writer, &maps, values));
    h5_end_file(&writer);
    scratch_file("strips.csv", "module,strip,noise,gain,good\n12,0,3.1,1.02,1\n12,1,2.9,1.02,1\n");
    scratch_file("table.csv", "module,pair,offset,length\n12,0,7,385\n");
}

static void make_frames(void)
{
    const test_path outer = scratch_path("%0150d", 1);
    long_folder = scratch_path("%0150d/it's \"1 \xc3\x85\" %0120d", 1, 2);
    if (mkdir(outer.text, 0700) != 0 || mkdir(long_folder.text, 0700) != 0 ||
        jfanalyse("simulate", "Detector=500K", "Frames=3", "--out", long_folder.text).status != 0)
        testAbort("cannot simulate into %s", long_folder.text);
}

/* Any other text setting is a file to write, or an attribute's name. */
static test_path text_for(const char *name)
{
    const struct {
        const char *name;
        test_path text;
    } texts[] = {{"HeaderFile", in_long_folder("frames.h5")},
                 {"MaskFile", in_long_folder("frames.h5")},
                 {"ReplayFile", in_long_folder("frames.h5")},
                 {"ModelFile", in_long_folder("model.expt")},
                 {"PedestalFile", scratch_path("maps.h5")},
                 {"GainFile", scratch_path("maps.h5")},
                 {"StripFile", scratch_path("strips.csv")},
                 {"StripTableFile", scratch_path("table.csv")},
                 {"ReflectionFolder", in_long_folder("")},
                 {"ReplayDataset", {"/entry/data/data"}},
                 {"SimSettings", {"Detector=500K Frames=7"}},
                 {"GatherWorkers", {"JF:A:Ana1: JF:B:Ana1:"}},
                 {"PvName", {"JF:Absent:Image"}},
                 {"PvGroup", {"workers"}},
                 {"SpaceGroup", {"P 43 21 2"}},
                 {"Devices", {","}}}; /* names no GPU, which the host may lack */
    for (size_t i = 0; i < JF_COUNT(texts); i++)
        if (strcmp(texts[i].name, name) == 0)
            return texts[i].text;
    return in_long_folder(name);
}

static bool write_text(setting *target)
{
    snprintf(target->written.text, JF_TEXT_SIZE, "%s", text_for(target->param->name).text);
    return pv_put(target->name, target->written.text);
}

/* The first of a few values near the default that is accepted. */
static bool write_number(setting *target)
{
    const jf_param *param = target->param;
    const double usual = pv_get(target->readback);
    const double step = param->kind == JF_REAL ? fmin(param->most - param->least, 1) / 7 : 1;
    static const double steps[] = {1, -1, 2, -2};
    for (size_t i = 0; i < JF_COUNT(steps); i++) {
        jf_error unused;
        target->written.number = usual + steps[i] * step;
        if (jf_param_check(param, &target->written, &unused) &&
            pv_put_number(target->name, target->written.number))
            return true;
    }
    return false;
}

static void connect_settings(void)
{
    for (const setting *each = settings; each < settings + setting_count; each++) {
        pv_search(each->name);
        pv_search(each->readback);
        pv_search(each->severity);
    }
    pv_await_searches();
}

static bool change_every_setting(void)
{
    connect_settings();
    bool all = true;
    for (setting *each = settings; each < settings + setting_count; each++) {
        if (each->param->kind == JF_TEXT ? write_text(each) : write_number(each))
            continue;
        testDiag("%s refuses: %s", each->name, pv_text("Ana1:LastError_RBV").text);
        all = false;
    }
    return all;
}

/* Autosave writes 14 digits. */
static bool holds(const char *name, const setting *expected)
{
    const double number = expected->written.number;
    return expected->param->kind == JF_TEXT
               ? strcmp(pv_text(name).text, expected->written.text) == 0
               : fabs(pv_get(name) - number) <= 1e-13 * fabs(number);
}

static bool every_setting_is_back(void)
{
    connect_settings();
    bool all = true;
    for (const setting *each = settings; each < settings + setting_count; each++) {
        if (holds(each->name, each) && holds(each->readback, each) &&
            pv_read(each->name).severity != INVALID_ALARM)
            continue;
        testDiag("%s is \"%s\"", each->readback, pv_text(each->readback).text);
        all = false;
    }
    if (!all)
        ioc_show_log();
    return all;
}

static char *read_saved(void)
{
    static char saved[MOST_SAVED_BYTES];
    FILE *file = fopen(scratch_path("settings.sav").text, "r");
    saved[file ? fread(saved, 1, sizeof saved - 1, file) : 0] = '\0';
    if (file)
        fclose(file);
    return saved;
}

static bool is_saved(const char *line)
{
    const double deadline = jf_now() + 60;
    for (const char *saved; !strstr(saved = read_saved(), line) || !strstr(saved, "<END>");) {
        if (jf_now() > deadline)
            return false;
        epicsThreadSleep(0.05);
    }
    return true;
}

static void stop(void)
{
    if (!ioc_stop())
        testAbort("the IOC does not end cleanly");
}

/* Nothing asks for a save. A last write, to one of the first settings that autosave reads, marks
 * the file that holds all the others. */
static void stop_when_saved(void)
{
    char line[NAME_SIZE];
    snprintf(line, sizeof line, "Ana1:HoldMemory %d\n", MARK);
    pv_set("Ana1:HoldMemory=%d", MARK);
    if (!is_saved(line))
        ioc_abort("autosave does not write settings.sav");
    for (setting *each = settings; each < settings + setting_count; each++)
        if (strcmp(each->name, "Ana1:HoldMemory") == 0)
            each->written.number = MARK;
    stop();
}

/* Records are restored by processing them, in the order of their PHAS. */
static void start_in_shuffled_order(ioc_kind kind)
{
    FILE *file = fopen(scratch_path("order.db").text, "w");
    shuffle_settings();
    for (size_t i = 0; file && i < setting_count; i++)
        fprintf(file, "record(\"*\", \"JF:%s\") { field(PHAS, %d) }\n", settings[i].name,
                (int)i - MOST_SETTINGS);
    if (!file || fclose(file) != 0)
        testAbort("cannot write order.db");
    char commands[2 * JF_TEXT_SIZE];
    snprintf(commands, sizeof commands, "dbLoadRecords(\"%s\")\n< ../start.cmd",
             scratch_path("order.db").text);
    ioc_start(kind, commands);
}

static void start(ioc_kind kind)
{
    ioc_start(kind, "< ../start.cmd");
}

static void start_afresh(ioc_kind kind)
{
    unlink(scratch_path("settings.sav").text);
    unlink(scratch_path("settings.savB").text);
    start(kind);
}

static void test_every_setting(ioc_kind kind)
{
    setting_count = 0;
    list_settings("Ana1:", &jf_analyser_table);
    list_settings("cam1:", &jf_player_table);
    if (kind == STANDALONE_IOC)
        list_settings("pva1:", &jf_subscriber_table);
    start_afresh(kind);
    shuffle_settings();
    testOk(change_every_setting(), "all %zu settings are changed, in any order", setting_count);
    stop_when_saved();
    start(kind);
    testOk(every_setting_is_back(), "all are in use again after a restart");
    for (int round = 0; round < 2; round++) {
        stop();
        start_in_shuffled_order(kind);
        testOk(every_setting_is_back(), "and when they are restored in another order");
    }
    stop();
}

static void write_working_settings(const char *model)
{
    pv_put("cam1:ReplayFile", in_long_folder("frames.h5").text);
    pv_put("Ana1:HeaderFile", in_long_folder("frames.h5").text);
    pv_put("Ana1:ModelFile", in_long_folder("model.expt").text);
    pv_put("Ana1:ModelFile", model);
    pv_put("Ana1:AngleAttribute", "Omega");
    pv_put("Ana1:AngleAttribute", "");
    pv_set("Ana1:SpotAlgorithm=Dispersion SpotMinPixels=5 PredictDMin=3");
}

static bool is_logged_during_init(const char *words)
{
    char line[4 * JF_TEXT_SIZE];
    bool found = false;
    FILE *log = fopen(ioc_log().text, "r");
    while (log && !found && fgets(line, sizeof line, log) && !strstr(line, "iocRun: All"))
        found = strstr(line, words) != NULL;
    if (log)
        fclose(log);
    return found;
}

static void test_working_settings(ioc_kind kind)
{
    const test_path model = scratch_path("short.expt");
    if (link(in_long_folder("model.expt").text, model.text) != 0)
        testAbort("cannot make %s", model.text);
    start_afresh(kind);
    write_working_settings(model.text);
    replay_frames(3);
    const double spots = pv_get("Ana1:NumSpots_RBV"), matched = pv_get("Ana1:NumMatched_RBV");
    stop_when_saved();

    start(kind);
    testOk(pv_get("cam1:ArrayCounter_RBV") == 0, "a restart plays no frames");
    testOk(strcmp(pv_text("Ana1:ModelFile_RBV").text, model.text) == 0 &&
               pv_text("Ana1:AngleAttribute_RBV").text[0] == '\0',
           "shortened and emptied text keeps nothing of what it replaced");
    replay_frames(3);
    testOk(matched > 0 && pv_get("Ana1:NumSpots_RBV") == spots &&
               pv_get("Ana1:NumMatched_RBV") == matched,
           "the files are read again: %g spots, %g of them predicted, as before", spots, matched);
    stop();

    unlink(model.text);
    start(kind);
    testOk(pv_read("Ana1:ModelFile").severity == INVALID_ALARM &&
               pv_says("Ana1:StatusMessage_RBV", "short.expt") &&
               pv_says("Ana1:ModelFile", model.text) && pv_get("Ana1:SpotMinPixels_RBV") == 5,
           "a file that has gone is named in an alarm, and costs no setting");
    stop();
    testOk(is_logged_during_init("short.expt"), "iocInit waits for the restored settings");
}

static void test_values_in_use(ioc_kind kind)
{
    const test_path frames = in_long_folder("frames.h5");
    start_afresh(kind);
    pv_put("Ana1:HeaderFile", frames.text);
    pv_put("Ana1:MaskFile", frames.text);
    const double wavelength = pv_get("Ana1:Wavelength_RBV");
    pv_set("Ana1:Distance=500 MaxSpots=77");
    testOk(!pv_put("Ana1:MaskFile", "/mistyped.h5") && !pv_put("Ana1:MaxSpots", "0") &&
               pv_reaches("Ana1:MaxSpots", 77) && pv_reaches("Ana1:Wavelength", wavelength) &&
               pv_read("Ana1:MaxSpots").severity == INVALID_ALARM,
           "a setting's record holds the value in use, also after a refusal, whose alarm stays");
    testOk(pv_put("cam1:ReplayFile", frames.text) && !pv_put("cam1:ReplayFile", "/mistyped.h5") &&
               pv_comes_to_say("cam1:ReplayFile", frames.text),
           "and so does the source's");
    stop_when_saved();
    start_in_shuffled_order(kind);
    testOk(strcmp(pv_text("Ana1:MaskFile_RBV").text, frames.text) == 0 &&
               pv_get("Ana1:MaxSpots_RBV") == 77 &&
               pv_says("Ana1:ModelMessage_RBV", "HeaderFile and the PVs: 500.00 mm"),
           "a restart restores the good mask, and a distance that overrode the header's");
    stop();
}

/* As release 0.1.0 saved them: no ValueSources, and a distance that its header overruled. */
static void test_released_file(ioc_kind kind)
{
    char text[4 * JF_TEXT_SIZE];
    const test_path header = scratch_path("header%d.h5", kind);
    size_t used = (size_t)snprintf(
        text, sizeof text, "# autosave R5.3\nJF:Ana1:Distance 500\nJF:Ana1:HeaderFile @array@ {");
    for (const char *letter = header.text; *letter; letter++)
        used += (size_t)snprintf(text + used, sizeof text - used, " \"%d\"", *letter);
    snprintf(text + used, sizeof text - used, " \"0\" }\n<END>\n");
    if (link(in_long_folder("frames.h5").text, header.text) != 0)
        testAbort("cannot make %s", header.text);
    scratch_file("settings.sav", text);
    start(kind);
    testOk(pv_says("Ana1:ModelMessage_RBV", "Geometry from HeaderFile:") &&
               pv_get("Ana1:Distance_RBV") != 500,
           "a file of release 0.1.0 gives the geometry that it gave then");
    stop();
}

static void test_environment(ioc_kind kind)
{
    const test_path listing = scratch_path("variables%d", kind);
    char commands[2 * JF_TEXT_SIZE];
    struct stat listed;
    snprintf(commands, sizeof commands, "epicsEnvShow COLUMNS > %s", listing.text);
    unsetenv("COLUMNS");
    ioc_start(kind, commands);
    stop();
    testOk(stat(listing.text, &listed) == 0 && listed.st_size > 0,
           "the first prompt has no variable to add while a file may be being read");
}

MAIN(test_autosave)
{
    testPlan(CHECKS_EACH + with_plugin(CHECKS_EACH));
    setenv("JF_SAVE_DIR", scratch_path(".").text, true);
    make_frames();
    make_calibrations();
    for (ioc_kind kind = STANDALONE_IOC; kind <= PLUGIN_IOC; kind++) {
        testDiag("%s", kind == PLUGIN_IOC ? "The plugin" : "The stand-alone IOC");
        if (!have_ioc(kind) || !have_autosave(kind))
            continue;
        test_every_setting(kind);
        test_working_settings(kind);
        test_values_in_use(kind);
        test_released_file(kind);
        test_environment(kind);
    }
    return testDone();
}
