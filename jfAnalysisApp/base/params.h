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

typedef struct jf_param {
    const char *name;
    jf_role role;
    jf_kind kind;
    size_t offset; /* of the value in the role's struct; a command's or a list's own number */
    const char *description; /* one line; the first 40 characters fill a record's DESC */
    const char *initial;     /* a setting's default, as a user would type it; NULL is 0 or empty */
    double least, most;      /* a numeric setting's range, inclusive */
    const char *unit;        /* may be NULL */
    int precision;           /* decimals to display */
    const jf_choice *choices;
    size_t length; /* the most elements of a list; 0 for the usual */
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

/* Text rows use `text`, all others `number`. */
typedef struct jf_value {
    double number;
    char text[JF_TEXT_SIZE];
} jf_value;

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
