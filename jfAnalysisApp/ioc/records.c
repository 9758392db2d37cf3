#include "ioc/records.h"

#include <string.h>

#include "host/epics/setpoints.h"
#include "host/player.h"

#define FILE_GROUP "field(ASG, \"$(FILE_ASG=)\")"

enum { DESCRIPTION_LENGTH = 40, STATES = 16 };

static const char state_fields[STATES][3] = {"ZR", "ON", "TW", "TH", "FR", "FV", "SX", "SV",
                                             "EI", "NI", "TE", "EL", "TV", "TT", "FT", "FF"};

/* How one kind of row becomes records. */
typedef struct record_form {
    const char *output, *input;         /* record types */
    const char *asyn_write, *asyn_read; /* device types */
} record_form;

static record_form form_of(const jf_param *param)
{
    static const record_form by_kind[] = {
        [JF_INTEGER] = {"longout", "longin", "asynInt32", "asynInt32"},
        [JF_REAL] = {"ao", "ai", "asynFloat64", "asynFloat64"},
        [JF_CHOICE] = {"mbbo", "mbbi", "asynInt32", "asynInt32"},
        [JF_TEXT] = {"waveform", "waveform", "asynOctetWrite", "asynOctetRead"}};
    if (param->role == JF_COMMAND)
        return (record_form){"bo", "", "asynInt32", ""};
    if (param->role == JF_LIST)
        return (record_form){"", "waveform", "", "asynFloat64ArrayIn"};
    return by_kind[param->kind];
}

/* Restoring Acquire or a counter would start frames or repeat ids. */
static bool is_saved(const jf_param_group *group, const jf_param *param)
{
    return param->role == JF_SETTING && group != &jf_progress_group;
}

/* The whole description if it fits, else its first sentence or clause, or as many words as do. */
static void write_description(FILE *file, const char *text)
{
    size_t length = strlen(text);
    const char *full_stop = strstr(text, ". ");
    if (length > DESCRIPTION_LENGTH)
        length = full_stop ? (size_t)(full_stop - text) : strcspn(text, ";");
    if (length > DESCRIPTION_LENGTH)
        for (length = DESCRIPTION_LENGTH; length > 0 && text[length] != ' ';)
            length--;
    fputs(" field(DESC, \"", file);
    for (size_t i = 0; i < length; i++)
        fputc(text[i] == '"' ? '\'' : text[i], file);
    fputs("\")", file);
}

static void begin_record(FILE *file, const jf_param *param, jf_device_support support, bool output)
{
    const record_form form = form_of(param);
    const bool stays_busy = support == JF_FOR_ASYN && param->flags & JF_AWAITS_IDLE;
    const char *type = stays_busy ? "busy" : output ? form.output : form.input;
    const char *link = output && strcmp(type, "waveform") != 0 ? "OUT" : "INP";
    fprintf(file, "record(%s, \"$(P)$(R)%s%s\") {", type, param->name, output ? "" : "_RBV");
    write_description(file, param->description);
    if (support == JF_FOR_ASYN)
        fprintf(file, "\n  field(DTYP, %s) field(%s, \"@asyn($(PORT),0,$(TIMEOUT=1))%s%s\")",
                output ? form.asyn_write : form.asyn_read, link, JF_NAME_PREFIX, param->name);
    else
        fprintf(file, "\n  field(DTYP, %s) field(%s, \"@$(PORT) %s\")",
                output ? "jfWrite" : "jfRead", link, param->name);
}

/* An output gets all sixteen values: an unnamed state would otherwise be written as choice 0. */
static void write_states(FILE *file, const jf_choice *choices, bool with_severities, int values)
{
    static const char *const severities[] = {"NO_ALARM", "MINOR", "MAJOR"};
    int count = 0;
    fputs("\n ", file);
    for (; count < STATES && choices[count].label; count++) {
        fprintf(file, " field(%sST, \"%s\")", state_fields[count], choices[count].label);
        if (with_severities && choices[count].severity != JF_NO_ALARM)
            fprintf(file, " field(%sSV, %s)", state_fields[count],
                    severities[choices[count].severity]);
    }
    for (int i = 1; i < JF_MAX(count, values); i++)
        fprintf(file, " field(%sVL, %d)", state_fields[i], i);
}

/* Limits are for display only: drive limits would turn a wrong value into another, unseen. */
static void write_display(FILE *file, const jf_param *param)
{
    if (param->role == JF_LIST)
        fprintf(file, " field(FTVL, DOUBLE) field(NELM, %zu)", jf_list_length(param));
    else if (param->kind == JF_TEXT)
        fprintf(file, " field(FTVL, CHAR) field(NELM, %d) info(Q:form, String)", JF_TEXT_SIZE);
    if (param->kind != JF_INTEGER && param->kind != JF_REAL)
        return;
    if (param->unit)
        fprintf(file, " field(EGU, \"%s\")", param->unit);
    if (param->kind == JF_REAL && param->precision)
        fprintf(file, " field(PREC, %d)", param->precision);
    if (param->role == JF_SETTING)
        fprintf(file, " field(LOPR, %.10g) field(HOPR, %.10g)", param->least, param->most);
}

/* A command is processed at start-up too, to clear its alarm: writing 0 does nothing. */
static void write_output(FILE *file, const jf_param *param, jf_device_support support, bool saved,
                         bool names_port)
{
    begin_record(file, param, support, true);
    fputs(" field(PINI, YES)", file);
    if (param->flags & JF_GUARDED)
        fputs(" " FILE_GROUP, file);
    if (support == JF_FOR_STANDALONE && param->flags & JF_AWAITS_IDLE)
        fprintf(file, " field(FLNK, \"$(P)$(R)%sHold\")", param->name);
    if (param->role == JF_COMMAND) {
        fputs(" field(VAL, 0) field(ZNAM, Idle) field(ONAM, Run)}\n", file);
        return;
    }
    if (param->kind != JF_TEXT)
        fprintf(file, " field(VAL, %.12g)", jf_param_default(param).number);
    else if (param->initial && support == JF_FOR_ASYN)
        fputs(" info(asyn:INITIAL_READBACK, 1)", file);
    if (saved)
        fputs(" info(autosaveFields, VAL)", file);
    if (names_port)
        fputs(" info(" JF_PORT_INFO ", \"$(PORT)\")", file);
    write_display(file, param);
    if (param->kind == JF_CHOICE)
        write_states(file, param->choices, false, support == JF_FOR_ASYN ? STATES : 0);
    if (support == JF_FOR_STANDALONE && param->flags & JF_WHILE_BUSY)
        fprintf(file, " field(FLNK, \"$(P)$(R)%sWait\")", param->name);
    fputs("}\n", file);
}

/* asyn posts every scalar once at start-up, but no array. */
static void write_input(FILE *file, const jf_param *param, jf_device_support support)
{
    begin_record(file, param, support, false);
    fputs(" field(SCAN, \"I/O Intr\")", file);
    if (support == JF_FOR_STANDALONE)
        fputs(" field(PINI, RUNNING)", file);
    else if (param->role == JF_LIST)
        fputs(" field(PINI, YES)", file);
    if (param->role == JF_RESULT || param->role == JF_LIST)
        fputs(" field(TSE, -2)", file);
    write_display(file, param);
    if (param->kind == JF_CHOICE && param->role != JF_LIST)
        write_states(file, param->choices, true, 0);
    fputs("}\n", file);
}

static void write_provenance(FILE *file)
{
    fprintf(file,
            "\nrecord(waveform, \"$(P)$(R)" JF_PROVENANCE_RECORD "\") { field(DESC, \"Where the "
            "geometry's values are from\")\n  field(FTVL, CHAR) field(NELM, %d) field(PINI, YES) "
            "field(DISP, 1) info(Q:form, String) info(autosaveFields, VAL)}\n",
            JF_PROVENANCE_SIZE);
}

void jf_write_records(FILE *file, const jf_param_table *table, jf_device_support support)
{
    if (support == JF_FOR_ASYN)
        fputs("\n# FILE_ASG also covers these of ADCore's. AsynIO can write any parameter, and a "
              "trace "
              "file.\n"
              "record(waveform, \"$(P)$(R)NDAttributesFile\") { " FILE_GROUP "}\n"
              "record(asyn, \"$(P)$(R)AsynIO\") { " FILE_GROUP "}\n",
              file);
    for (size_t g = 0; g < table->count; g++) {
        const jf_param_group *group = table->groups[g];
        fprintf(file, "\n# %s\n", group->title);
        for (const jf_param *param = group->rows; param < group->rows + group->count; param++) {
            if (param->role == JF_SETTING || param->role == JF_COMMAND)
                write_output(file, param, support, is_saved(group, param),
                             param == jf_row_that_names_port(table));
            if (param->role != JF_COMMAND)
                write_input(file, param, support);
        }
    }
    if (table == &jf_analyser_table)
        write_provenance(file);
}

void jf_write_autosave_list(FILE *file, const jf_param_table *table)
{
    for (size_t g = 0; g < table->count; g++) {
        const jf_param_group *group = table->groups[g];
        for (const jf_param *param = group->rows; param < group->rows + group->count; param++)
            if (is_saved(group, param))
                fprintf(file, "$(P)$(R)%s\n", param->name);
    }
    if (table == &jf_analyser_table)
        fputs("$(P)$(R)" JF_PROVENANCE_RECORD "\n", file);
}

static void write_allowed_values(FILE *file, const jf_param *param)
{
    if (param->role == JF_COMMAND)
        return;
    if (param->kind == JF_CHOICE)
        for (const jf_choice *choice = param->choices; choice->label; choice++)
            fprintf(file, "%s%s", choice == param->choices ? "" : ", ", choice->label);
    else if (param->kind == JF_TEXT)
        fputs("text", file);
    else if (param->role == JF_SETTING)
        fprintf(file, "%.10g to %.10g%s", param->least, param->most, param->unit ? " " : "");
    if (param->unit)
        fputs(param->unit, file);
}

static void write_reference_row(FILE *file, const jf_param *param)
{
    static const char *const roles[] = {"setting", "command", "result", "state", "list"};
    const bool written = param->role == JF_SETTING || param->role == JF_COMMAND;
    char initial[JF_TEXT_SIZE] = "";
    if (param->role == JF_SETTING) {
        const jf_value value = jf_param_default(param);
        jf_param_format(param, &value, initial);
    }
    fprintf(file, "| `%s%s` | %s | %s | ", param->name, written ? "" : "_RBV", roles[param->role],
            initial);
    write_allowed_values(file, param);
    fputs(" | ", file);
    for (const char *letter = param->description; *letter; letter++)
        fprintf(file, strchr("|*<", *letter) ? "\\%c" : "%c", *letter);
    fputs(" |\n", file);
}

void jf_write_reference(FILE *file, const jf_param_table *table)
{
    for (size_t g = 0; g < table->count; g++) {
        const jf_param_group *group = table->groups[g];
        fprintf(file, "\n### %s\n\n| PV | Kind | Default | Values | Meaning |\n", group->title);
        fputs("|---|---|---|---|---|\n", file);
        for (size_t i = 0; i < group->count; i++)
            write_reference_row(file, &group->rows[i]);
    }
}
