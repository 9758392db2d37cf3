/* What a frame's result does not say of how it was made: the settings in use, and where each value
 * of its experiment came from. A results file is written later, when both may have changed. */
#ifndef JF_ANALYSER_CONDITIONS_H
#define JF_ANALYSER_CONDITIONS_H

#include "analyser/setup.h"
#include "pipeline/health.h"

/* Further sources, of a gathered frame's values. */
enum { JF_FROM_WORKER = JF_SOURCES, JF_FROM_UNKNOWN };

/* The experiment's quantities are 0 here, so that a new angle for every shot makes no new row. */
typedef struct jf_settings_row {
    int32_t version; /* the least SettingsVersion that a frame with these values has */
    jf_settings values;
} jf_settings_row;

/* Shared by frames. The row never changes, so it can be read with no lock. */
typedef struct jf_settings_copy {
    int users;
    jf_settings_row row;
} jf_settings_copy;

typedef struct jf_conditions {
    jf_settings_copy *settings; /* NULL if there was no memory for it */
    uint8_t sources[JF_QUANTITIES];
} jf_conditions;

typedef struct jf_versioned_sources {
    int32_t version; /* the experiment's */
    uint8_t of[JF_QUANTITIES];
} jf_versioned_sources;

/* Start from zeros, with the first two. */
typedef struct jf_condition_keeper {
    const jf_setup *setup;
    jf_health *health;
    jf_settings_copy *settings;
    int32_t copied_version;          /* the setup's settings_version */
    jf_versioned_sources sources[2]; /* the latest first */
} jf_condition_keeper;

/* Whether a copy holds that row. */
bool jf_is_copied_setting(const jf_param *param);

/* NULL, with the loss noted, if there is no memory. */
jf_settings_copy *jf_copy_settings(const jf_param_table *table, const jf_settings *settings,
                                   jf_health *health);

/* The rest need the queue's lock. As a frame comes, and as its analysis starts. */
void jf_conditions_take(jf_condition_keeper *keeper, const jf_experiment *experiment,
                        jf_conditions *conditions);
void jf_conditions_renew(jf_condition_keeper *keeper, jf_conditions *conditions);

/* Makes the holder a user of `copy` instead of the one that it has. Either may be NULL. */
void jf_hold_settings(jf_settings_copy **holder, jf_settings_copy *copy);
/* The same for a new copy, which is freed instead if the holder's has the same values. */
void jf_hold_if_other(jf_settings_copy **holder, jf_settings_copy *made, int32_t version);

#endif
