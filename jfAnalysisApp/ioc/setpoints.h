/* Keeps the analyser's setting records at the values in use, since autosave saves those records: a
 * value may come from a file or the driver, and a write may be refused. The record ValueSources
 * holds where each came from, which a restart needs too. */
#ifndef JF_IOC_SETPOINTS_H
#define JF_IOC_SETPOINTS_H

#include "host/served.h"

#define JF_PROVENANCE_RECORD "ValueSources"
#define JF_PORT_INFO "jfPort"

typedef struct jf_setpoints jf_setpoints;

JF_BEGIN_C

/* Call it before the port's own jf_start_up_await. It lasts as long as the records do. */
jf_setpoints *jf_setpoints_create(const char *port, jf_analyser *analyser, jf_error *error);
/* The analyser, with its writes followed. */
jf_served jf_setpoints_serve(jf_setpoints *setpoints);
/* Values may have changed without a write. It does not wait. */
void jf_setpoints_follow(jf_setpoints *setpoints);
/* The analyser is not touched afterwards. */
void jf_setpoints_stop(jf_setpoints *setpoints);

JF_END_C

#endif
