/* What a frame's result does not say of how it was made: the settings in use, and where each value
 * of its experiment came from. A results file is written later, when both may have changed. */
#ifndef JF_ANALYSER_CONDITIONS_H
#define JF_ANALYSER_CONDITIONS_H

#include "analyser/setup.h"
#include "features/cluster/wire.h"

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

/* Workers number their versions apart, so a gatherer counts the changes itself. */
typedef struct jf_gathered_conditions {
    jf_settings_copy *settings;
    int32_t own_version; /* of the gatherer's copy that those were made from */
    double own[JF_MOST_COMPARED_SETTINGS], workers[JF_MOST_COMPARED_SETTINGS];
    int32_t settings_version, model_version, own_model_version;
    jf_geometry geometry;
    double step;
} jf_gathered_conditions;

/* Start from zeros. */
typedef struct jf_condition_keeper {
    jf_settings_copy *settings;
    int32_t copied_version;          /* the setup's settings_version */
    jf_versioned_sources sources[2]; /* the latest first */
    jf_gathered_conditions gathered;
} jf_condition_keeper;

/* All need the analyser's lock. */

/* As a frame comes. */
void jf_conditions_take(jf_analyser *analyser, const jf_experiment *experiment,
                        jf_conditions *conditions);
/* As its analysis starts. */
void jf_conditions_renew(jf_analyser *analyser, jf_conditions *conditions);
/* Makes the gatherer's experiment, and the result's versions, agree with what the worker has told.
 * `compared` are that worker's settings, or NULL for the gatherer's own frame. */
void jf_conditions_take_gathered(jf_analyser *analyser, const double *compared, jf_result *result,
                                 jf_experiment *experiment, jf_conditions *conditions);
void jf_conditions_release(jf_conditions *conditions);
void jf_condition_keeper_free(jf_condition_keeper *keeper);

/* Whether a copy holds that row. */
bool jf_is_copied_setting(const jf_param *param);

#endif
