/* The stand-alone IOC's link between a served table and its records. A panel keeps the latest
 * value of every row for the input records, and runs writes in order on a thread of its own. */
#ifndef JF_IOC_PANEL_H
#define JF_IOC_PANEL_H

#include <callback.h>
#include <dbScan.h>
#include <epicsMutex.h>
#include <epicsThreadPool.h>
#include <epicsTime.h>

#include "host/served.h"
#include "ioc/start_up.h"

typedef struct jf_panel jf_panel;

/* One row. All but `panel`, `param` and `scan` is under the panel's lock. */
typedef struct jf_cell {
    jf_panel *panel;
    const jf_param *param;
    IOSCANPVT scan;
    jf_value value;
    jf_severity severity;

    double *list;
    size_t length;
    uint64_t version; /* of a list that outlasts frames */
    bool announces, changed;
    struct dbCommon *writer;  /* the row's output record */
    epicsCallback *when_zero; /* requested once, when the value is next 0 */
} jf_cell;

struct jf_panel {
    jf_served served;
    epicsMutexId lock;
    bool closed;
    epicsTimeStamp frame_time; /* of the results and lists */
    epicsThreadPool *writes;
    jf_first_writes first_writes;
    size_t count;
    jf_cell cells[];
};

/* Records name the panel in their links. It lasts as long as they do, so it is never freed. */
jf_panel *jf_panel_create(const char *name, jf_served served, jf_error *error);
/* `link` is the panel's name, a space and the row's name. */
jf_cell *jf_panel_find_cell(const char *link, jf_error *error);

/* Posts what has changed. `with_frame` also posts all results and lists. */
void jf_panel_refresh(jf_panel *panel, bool with_frame);
/* The same, for a new frame. */
void jf_panel_show_frame(jf_panel *panel, epicsTimeStamp time);
/* False once the panel is closed. */
bool jf_panel_queue_write(jf_panel *panel, epicsJob *job);
bool jf_panel_has_writes_queued(jf_panel *panel);
/* Waits for the writes that are queued; the served object is not touched afterwards. */
void jf_panel_close(jf_panel *panel);

#endif
