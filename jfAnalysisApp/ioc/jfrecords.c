/* jfrecords TOP: writes the files in TOP/db and TOP/docs that come from the parameter tables. */
#include <errno.h>
#include <string.h>

#include "host/player.h"
#include "host/subscriber.h"
#include "ioc/records.h"

#define NOTICE "Written by `make records` from the parameter tables; change those, not this file."
#define MACROS "# Macros: P and R (the prefix), PORT"

/* ADBase.template has the player's other rows. */
static const jf_param_group *const replay_groups[] = {&jf_replay_group};
static const jf_param_table replay_table = {replay_groups, JF_COUNT(replay_groups)};

typedef struct database {
    const char *name;
    const jf_param_table *table;
    jf_device_support support;
    const char *before, *after; /* the generated records */
    const char *base_settings;  /* the autosave list of the template that it includes */
} database;

static const database databases[] = {
    {"NDJFAnalysis", &jf_analyser_table, JF_FOR_ASYN,
     MACROS ", NDARRAY_PORT; optionally NDARRAY_ADDR, ENABLED, TIMEOUT\n"
            "include \"NDPluginBase.template\"\n",
     "", "NDPluginBase_settings.req"},
    {"jfReplay", &replay_table, JF_FOR_ASYN,
     MACROS "; optionally TIMEOUT\ninclude \"ADBase.template\"\n",
     "# ADBase's CP link can miss a very short acquisition, and AcquireBusy then stays raised.\n"
     "record(bi, \"$(P)$(R)AcquireBusyCB\") { field(FLNK, \"$(P)$(R)ClearAcquireBusy\")}\n"
     "record(calcout, \"$(P)$(R)ClearAcquireBusy\") { field(INPA, \"$(P)$(R)AcquireBusyCB "
     "NPP\")}\n",
     "ADBase_settings.req"},
    {"jfStandalone", &jf_analyser_table, JF_FOR_STANDALONE, MACROS "\n",
     "record(bo, \"$(P)$(R)RunWaitHold\") { field(DESC, \"Holds a put to RunWait until the end\")\n"
     "  field(DTYP, jfWait) field(OUT, \"@$(PORT) RunBusy\") field(VAL, 0)}\n",
     NULL},
    {"jfStandaloneSource", &jf_player_table, JF_FOR_STANDALONE, MACROS "\n",
     "alias(\"$(P)$(R)Acquire_RBV\", \"$(P)$(R)AcquireBusy\")\n"
     "record(bo, \"$(P)$(R)AcquireWait\") { field(DESC, \"Holds a put to Acquire until the end\")\n"
     "  field(DTYP, jfWait) field(OUT, \"@$(PORT) Acquire\") field(VAL, 0)}\n",
     NULL},
    {"jfPvaSource", &jf_subscriber_table, JF_FOR_STANDALONE, MACROS "\n", "", NULL},
};

static const char reference_introduction[] =
    "# PV reference\n\n<!-- " NOTICE " -->\n\n"
    "Every name follows the prefix `$(P)$(R)`, and is the same in the [plugin](plugin.md) and the\n"
    "[stand-alone IOC](standalone.md).\n\n"
    "| Kind | PVs |\n|---|---|\n"
    "| setting | `Name`, and the value in use as `Name_RBV`. Autosave keeps it. |\n"
    "| command | `Name`. Writing 1 runs it. |\n"
    "| result | `Name_RBV`, of one frame and with its time stamp. Also the attribute `JFName`. |\n"
    "| state | `Name_RBV` |\n"
    "| list | `Name_RBV`, a waveform of doubles |\n\n"
    "`caput -c` returns when the write is done. A refused write puts its record in INVALID alarm,\n"
    "leaves the earlier value in use and gives its reason in `StatusMessage_RBV`. Text is a\n"
    "waveform of characters: use `caput -S` and `caget -S`. Read a list with `caget -c`, since\n"
    "plain `caget` pads it with zeros.\n\n## Analysis\n";

static void write_template(FILE *file, const database *base)
{
    fprintf(file, "# %s\n%s", NOTICE, base->before);
    jf_write_records(file, base->table, base->support);
    fputs(base->after, file);
}

static void write_settings(FILE *file, const database *base)
{
    fprintf(file, "# %s\n", NOTICE);
    jf_write_autosave_list(file, base->table);
    if (base->base_settings)
        fprintf(file, "file \"%s\", P=$(P), R=$(R)\n", base->base_settings);
}

static void write_page(FILE *file, const database *unused)
{
    (void)unused;
    fputs(reference_introduction, file);
    jf_write_reference(file, &jf_analyser_table);
    fputs("\n## Frame source\n\nThe replay driver and the stand-alone IOC's source, under a prefix "
          "of their own.\nAutosave keeps neither `Acquire` nor `ArrayCounter`.\n",
          file);
    jf_write_reference(file, &jf_player_table);
    fputs(
        "\n## Frames from another machine\n\nThe stand-alone IOC's [subscriber](cluster.md), under "
        "a prefix of its own.\n",
        file);
    jf_write_reference(file, &jf_subscriber_table);
}

static bool write_file(const char *path, void (*write)(FILE *, const database *),
                       const database *base)
{
    FILE *file = fopen(path, "w");
    if (file)
        write(file, base);
    if (file && fclose(file) == 0)
        return true;
    fprintf(stderr, "jfrecords: cannot write %s: %s\n", path, strerror(errno));
    return false;
}

int main(int argc, char **argv)
{
    char path[FILENAME_MAX];
    if (argc != 2) {
        fputs("Usage: jfrecords TOP\n", stderr);
        return 2;
    }
    jf_error error;
    if (!jf_check_features(&jf_analyser_table, &error)) {
        fprintf(stderr, "jfrecords: %s\n", error.text);
        return 1;
    }
    for (const database *base = databases; base < databases + JF_COUNT(databases); base++) {
        snprintf(path, sizeof path, "%s/db/%s.template", argv[1], base->name);
        if (!write_file(path, write_template, base))
            return 1;
        snprintf(path, sizeof path, "%s/db/%s_settings.req", argv[1], base->name);
        if (!write_file(path, write_settings, base))
            return 1;
    }
    snprintf(path, sizeof path, "%s/docs/pvs.md", argv[1]);
    return !write_file(path, write_page, NULL);
}
