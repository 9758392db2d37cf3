/* Keeps a port's setting records at the values in use, since autosave saves those records: a write
 * may be refused, and an analyser's value may come from a file or the driver. Its record
 * ValueSources holds where each came from, which a restart needs too. */
#ifndef JF_HOST_EPICS_SETPOINTS_H
#define JF_HOST_EPICS_SETPOINTS_H

#include "host/served.h"

#define JF_PROVENANCE_RECORD "ValueSources"
#define JF_PORT_INFO "jfPort"

typedef struct jf_setpoints jf_setpoints;

JF_BEGIN_C

/* Call it before the port's own jf_start_up_await. It lasts as long as the records do.
 * From then on it follows the writes that go through `served`. */
jf_setpoints *jf_setpoints_create(const char *port, jf_served *served, jf_error *error);
/* Values may have changed without a write. It does not wait. */
void jf_setpoints_follow(jf_setpoints *setpoints);
/* The served object is not touched afterwards. Takes NULL. */
void jf_setpoints_stop(jf_setpoints *setpoints);

JF_END_C

/* The row whose record has JF_PORT_INFO: the first setting that is text. */
static inline const jf_param *jf_row_that_names_port(const jf_param_table *table)
{
    const jf_param *row;
    size_t i = 0;
    do
        row = jf_param_at(table, i++);
    while (row->role != JF_SETTING || row->kind != JF_TEXT);
    return row;
}

#endif
