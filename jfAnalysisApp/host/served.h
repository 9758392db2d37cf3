/* A parameter table with the object that holds its values: what either IOC turns into PVs. */
#ifndef JF_HOST_SERVED_H
#define JF_HOST_SERVED_H

#include <string.h>

#include "analyser/analyser.h"
#include "host/player.h"

/* Goes before a row's name to give its NDAttribute and its asyn parameter. */
#define JF_NAME_PREFIX "JF"

typedef struct jf_served {
    const jf_param_table *table;
    void *object;
    bool (*write)(void *object, const jf_param *param, const jf_value *value, jf_error *error);
    jf_severity (*read)(void *object, const jf_param *param, jf_value *value);
    size_t (*read_list)(void *object, const jf_param *param, double *values, size_t capacity);
    uint64_t (*list_version)(void *object, const jf_param *param);
    void (*note_write)(void *listener, const jf_param *param, bool accepted); /* may be NULL */
    void *listener;
} jf_served;

JF_BEGIN_C

jf_served jf_serve_analyser(jf_analyser *analyser);
jf_served jf_serve_player(jf_player *player);

bool jf_served_write(const jf_served *served, const jf_param *param, const jf_value *value,
                     jf_error *error);
/* Text as Channel Access delivers it, with or without an end. */
jf_value jf_value_from_chars(const char *chars, size_t count);

JF_END_C

/* Results and lists belong to one frame, so they change together, in display calls. */
static inline bool jf_belongs_to_frame(const jf_param *param)
{
    return param->role == JF_RESULT || param->role == JF_LIST;
}

/* A command such as HotReset does; they are posted before its write completes. */
static inline bool jf_may_change_results(const jf_param *param, const jf_value *value)
{
    return param->role == JF_COMMAND && value->number != 0;
}

/* A put to this command completes once RunActive is 0 and the run's answer is posted. */
static inline bool jf_waits_for_run(const jf_param *param)
{
    return param->role == JF_COMMAND && strcmp(param->name, "RunWait") == 0;
}

/* A setting that names a file or another IOC's PVs, or a command that writes a file. */
static inline bool jf_reaches_outside(const jf_param *param)
{
    const size_t length = strlen(param->name);
    const char *end = param->name + length - JF_MIN(length, strlen("File"));
    if (param->role == JF_COMMAND)
        return strcmp(end, "Save") == 0;
    return param->role == JF_SETTING && param->kind == JF_TEXT &&
           (strcmp(end, "File") == 0 || strcmp(param->name, "GatherWorkers") == 0 ||
            strcmp(param->name, "PvName") == 0);
}

/* Such a row is read before the others and posted after them, and only with a frame's results: a
 * client that sees the run end then finds its answer. */
static inline bool jf_announces_answer(const jf_param *param)
{
    return param->role == JF_STATE &&
           (strcmp(param->name, "RunActive") == 0 || strcmp(param->name, "RunState") == 0);
}

/* The display passes over frames that were not looked at. */
static inline bool jf_goes_on_display(const jf_result *result)
{
    return result->scalars.status != JF_FRAME_DROPPED && result->scalars.status != JF_FRAME_SKIPPED;
}

#endif
