/* Parameter tables. A row names one setting, command or result and says where its value lives in a
 * struct. Records, asyn parameters, attributes, command-line settings and the PV reference are all
 * made from the rows. */
#ifndef JF_BASE_PARAMS_H
#define JF_BASE_PARAMS_H

#include <stdio.h>

#include "base/base.h"

typedef enum jf_role {
    JF_SETTING, /* Name and Name_RBV; saved by autosave */
    JF_COMMAND, /* Name; writing 1 runs it, writing 0 does nothing */
    JF_RESULT,  /* of one frame: Name_RBV, the attribute JFName, a column of frames.csv */
    JF_STATE,   /* Name_RBV */
    JF_LIST     /* Name_RBV, a waveform of doubles */
} jf_role;

typedef enum jf_kind {
    JF_INTEGER, /* int32_t */
    JF_REAL,    /* double */
    JF_CHOICE,  /* int32_t */
    JF_TEXT     /* char[JF_TEXT_SIZE] */
} jf_kind;

/* Numbered as EPICS's alarm severities. */
typedef enum jf_severity { JF_NO_ALARM, JF_MINOR, JF_MAJOR } jf_severity;

typedef struct jf_choice {
    const char *label; /* NULL ends the list */
    jf_severity severity;
} jf_choice;

/* Text rows use `text`, all others `number`. */
typedef struct jf_value {
    double number;
    char text[JF_TEXT_SIZE];
} jf_value;

typedef enum jf_param_flag {
    /* How it is written. */
    JF_AFTER_FRAMES = 1 << 0,   /* the write waits for the frames that came before it */
    JF_BETWEEN_FRAMES = 1 << 1, /* `apply` runs on the input thread, which owns the pipeline */
    JF_CHANGES_MODEL = 1 << 2,  /* a new value raises ModelVersion */
    JF_RESTARTS_SCAN = 1 << 3,
    /* What hosts make of it. */
    JF_GUARDED = 1 << 4, /* it reaches files or other IOCs, so FILE_ASG covers it */
    JF_IS_PATH = 1 << 5,
    JF_ANNOUNCES = 1 << 6,   /* posted last, so that a client that sees it change finds the rest */
    JF_WHILE_BUSY = 1 << 7,  /* it is 0 when there is nothing to wait for */
    JF_AWAITS_IDLE = 1 << 8, /* a put to this command completes once that row is 0 */
    JF_CARRIES_STATUS = 1 << 9, /* a text that has the alarm of the object's status */
    /* A new file is for the frames to come. */
    JF_NAMES_FILE = JF_AFTER_FRAMES | JF_GUARDED | JF_IS_PATH
} jf_param_flag;

/* `self` is the object that owns the row. */
typedef bool jf_apply(void *self, const jf_value *value, jf_error *error);
typedef size_t jf_list_reader(const void *self, size_t column, double *values, size_t capacity);

typedef struct jf_param {
    const char *name;
    jf_role role;
    jf_kind kind;
    size_t offset;           /* of the value in the role's struct; for a list, its column */
    const char *description; /* one line; the first 40 characters fill a record's DESC */
    const char *initial;     /* a setting's default, as a user would type it; NULL is 0 or empty */
    double least, most;      /* a numeric setting's range, inclusive */
    const char *unit;        /* may be NULL */
    int precision;           /* decimals to display */
    const jf_choice *choices;
    size_t length; /* the most elements of a list; 0 for the usual */

    unsigned flags;  /* jf_param_flag */
    bool is_own;     /* the offset is into a struct of its feature's own, not the shared one */
    jf_apply *apply; /* runs a command; or readies a setting's new value, and may refuse it */
    /* A setting with this call is emptied by a refused write, and the call is told why. */
    void (*on_refusal)(void *self, const jf_error *refusal);
    /* A list is a column of the displayed frame's list, or else has a reader. If it also has a
     * version, it is posted only when that changes. */
    const struct jf_list_format *format;
    jf_list_reader *read_list;
    uint64_t (*list_version)(const void *self);
} jf_param;

typedef struct jf_param_group {
    const char *title;
    const jf_param *rows;
    size_t count;
} jf_param_group;

typedef struct jf_param_table {
    const jf_param_group *const *groups;
    size_t count;
} jf_param_table;

JF_BEGIN_C

extern const jf_choice jf_disable_enable[];
extern const jf_choice jf_no_yes[];

size_t jf_param_count(const jf_param_table *table);
/* Rows are numbered through all groups; NULL past the last. */
const jf_param *jf_param_at(const jf_param_table *table, size_t index);
/* In any letter case. The error for an unknown name suggests the nearest one. */
const jf_param *jf_param_find(const jf_param_table *table, const char *name, jf_error *error);

/* Refuses a value outside the row's range or choices. Errors begin with the row's name. */
bool jf_param_check(const jf_param *param, const jf_value *value, jf_error *error);
/* Reads and checks typed text. A choice is its label, in any letter case, or its number. */
bool jf_param_parse(const jf_param *param, const char *text, jf_value *value, jf_error *error);
void jf_param_format(const jf_param *param, const jf_value *value, char text[JF_TEXT_SIZE]);

void jf_param_load(const jf_param *param, const void *values, jf_value *value);
void jf_param_store(const jf_param *param, void *values, const jf_value *value);
/* The value of a row that is not text. */
double jf_param_number(const jf_param *param, const void *values);

jf_value jf_param_default(const jf_param *param);
/* Gives every setting its default. */
void jf_param_defaults(const jf_param_table *table, void *settings);
/* Splits "Name=Value", finds the setting or command and parses the value. */
const jf_param *jf_param_parse_assignment(const jf_param_table *table, const char *assignment,
                                          jf_value *value, jf_error *error);
/* Stores "Name=Value" words that white space separates. */
bool jf_param_read_words(const jf_param_table *table, const char *text, void *settings,
                         jf_error *error);
/* Lists the settings with their defaults, for --help. */
void jf_param_print_settings(const jf_param_table *table, FILE *stream);

JF_END_C

#endif
