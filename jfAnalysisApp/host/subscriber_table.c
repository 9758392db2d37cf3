#include "host/subscriber_table.h"

#define AT(field) offsetof(jf_subscriber_values, field)

const jf_choice jf_distributor_triggers[] = {
    {.label = "uniqueId"}, {.label = "timeStamp"}, {.label = "dataTimeStamp"}, {0}};
static const jf_choice connections[] = {{.label = "Off"}, {.label = "Up"}, {"Down", JF_MAJOR}, {0}};

/* PvName follows the other settings, so that start-up subscribes once, and as they say. */
static const jf_param rows[] = {
    {"PvEnable", JF_SETTING, JF_CHOICE, AT(asked.enable), "Take frames from PvName", "Enable",
     .choices = jf_disable_enable},
    {"PvGroup", JF_SETTING, JF_TEXT, AT(asked.group),
     .description = "IOCs of one group share the frames. Empty takes them all"},
    {"PvBlock", JF_SETTING, JF_INTEGER, AT(asked.block), "Frames in a row for each IOC of a group",
     "1", .least = 1, .most = 1e6},
    {"PvTrigger", JF_SETTING, JF_CHOICE, AT(asked.trigger),
     "The field that tells a group's frames apart", .choices = jf_distributor_triggers},
    {"PvQueueSize", JF_SETTING, JF_INTEGER, AT(asked.queue_size),
     "Frames that the server keeps for this IOC", "16", .least = 2, .most = 10000},
    {"PvName", JF_SETTING, JF_TEXT, AT(asked.name),
     .description = "The NTNDArray PV, such as NDPluginPva's", .flags = JF_GUARDED},
    {"ResetCounters", JF_COMMAND, JF_INTEGER, 0, "Zero the counters, and end their warning",
     .most = 1},
    {"ArrayCounter", JF_STATE, JF_REAL, AT(counts.frames), .description = "Frames taken"},
    {"UniqueId", JF_STATE, JF_INTEGER, AT(latest_id), .description = "The latest frame's id"},
    {"OldCounter", JF_STATE, JF_REAL, AT(counts.old),
     .description = "Old frames left out. A server sends its latest to each new subscriber"},
    {"OverrunCounter", JF_STATE, JF_REAL, AT(counts.overruns),
     .description = "Times that the server's queue overflowed"},
    {"MissingCounter", JF_STATE, JF_REAL, AT(counts.missing),
     .description = "Ids that never came. Not counted in a group, whose gatherer does that"},
    {"ConnectCounter", JF_STATE, JF_REAL, AT(counts.connections),
     .description = "Times that the PV has connected"},
    {"StatusMessage", JF_STATE, JF_TEXT, AT(message),
     .description = "The subscription in a sentence", .flags = JF_CARRIES_STATUS},
    {"PvConnection", JF_STATE, JF_CHOICE, AT(connection), "Whether frames can come",
     .choices = connections},
};

static const jf_param_group group = {"pvAccess source", rows, JF_COUNT(rows)};
static const jf_param_group *const groups[] = {&group};
const jf_param_table jf_subscriber_table = {groups, JF_COUNT(groups)};
