#include "host/epics/setpoints.h"

#include <alarm.h>
#include <caeventmask.h>
#include <dbAccess.h>
#include <dbEvent.h>
#include <dbStaticLib.h>
#include <epicsEvent.h>
#include <epicsThread.h>
#include <stdatomic.h>
#include <string.h>

#include "analyser/latest_word.h"
#include "host/epics/start_up.h"

/* Lets a write's record complete, and limits the work at a high DisplayRate. */
static const double pause_seconds = 0.02;

typedef struct setpoint {
    const jf_param *param;
    DBADDR value, last_posted; /* VAL and MLST */
    bool has_record, follows_sources;
    double in_use; /* as last seen */
    atomic_bool was_refused;
} setpoint;

struct jf_setpoints {
    char port[64];
    jf_served served;
    jf_analyser *analyser; /* if that is what is served */
    jf_first_writes start_up;
    epicsThreadId thread;
    epicsEventId wake, restored;
    atomic_bool is_restored, is_stopping;
    DBADDR provenance;
    char written[JF_PROVENANCE_SIZE];
    size_t count;
    setpoint all[];
};

/* The port's records share the prefix of the one that names it. */
static bool find_prefix(const char *port, const jf_param *row, char prefix[PVNAME_STRINGSZ])
{
    DBENTRY entry;
    bool found = false;
    dbInitEntry(pdbbase, &entry);
    for (long end = dbFindRecordType(&entry, "waveform") || dbFirstRecord(&entry); !end && !found;
         end = dbNextRecord(&entry)) {
        found = dbFindInfo(&entry, JF_PORT_INFO) == 0 && strcmp(dbGetInfoString(&entry), port) == 0;
        const char *name = dbGetRecordName(&entry);
        if (found)
            snprintf(prefix, PVNAME_STRINGSZ, "%.*s", (int)(strlen(name) - strlen(row->name)),
                     name);
    }
    dbFinishEntry(&entry);
    return found;
}

static bool find_field(const char *prefix, const char *name, const char *field, DBADDR *address)
{
    char full[2 * PVNAME_STRINGSZ];
    snprintf(full, sizeof full, "%s%s.%s", prefix, name, field);
    return dbNameToAddr(full, address) == 0;
}

static bool find_records(jf_setpoints *own)
{
    char prefix[PVNAME_STRINGSZ];
    if (!find_prefix(own->port, jf_row_that_names_port(own->served.table), prefix))
        return false;
    for (setpoint *each = own->all; each < own->all + own->count; each++) {
        const char *name = each->param->name;
        each->has_record =
            each->param->role == JF_SETTING && find_field(prefix, name, "VAL", &each->value) &&
            (each->param->kind == JF_TEXT || find_field(prefix, name, "MLST", &each->last_posted));
        each->follows_sources = jf_quantity_of(each->param) != JF_QUANTITIES;
        each->in_use = NAN;
    }
    return !own->analyser || find_field(prefix, JF_PROVENANCE_RECORD, "VAL", &own->provenance);
}

/* With the record's lock. To process it would write the value, and clear a refusal's alarm. */
static void put_text(DBADDR *address, const char *text)
{
    dbPut(address, DBR_CHAR, text, (long)strlen(text) + 1);
    db_post_events(address->precord, address->pfield, DBE_VALUE | DBE_LOG);
}

static void put_number(setpoint *own, double number)
{
    dbPut(&own->value, DBR_DOUBLE, &number, 1);
    memcpy(own->last_posted.pfield, own->value.pfield, (size_t)own->value.field_size);
    db_post_events(own->value.precord, own->value.pfield, DBE_VALUE | DBE_LOG);
}

static bool holds(setpoint *own, double number)
{
    double held;
    return dbGet(&own->value, DBR_DOUBLE, &held, NULL, NULL, NULL) == 0 && held == number;
}

/* With the record's lock. A value that was refused at start-up stays, since its file may be back
 * by the next. */
static void follow_idle_record(setpoint *own, const jf_served *served)
{
    jf_value value;
    served->read(served->object, own->param, &value);
    const bool was_refused =
        atomic_exchange(&own->was_refused, false) && own->value.precord->sevr == INVALID_ALARM;
    const bool has_changed = own->follows_sources && value.number != own->in_use;
    own->in_use = value.number;
    if (own->param->kind == JF_TEXT && was_refused)
        put_text(&own->value, value.text);
    else if ((was_refused || has_changed) && !holds(own, value.number))
        put_number(own, value.number);
}

/* False if a record was busy. */
static bool follow_records(jf_setpoints *own)
{
    bool is_done = true;
    for (setpoint *each = own->all; each < own->all + own->count; each++) {
        if (!each->has_record || !(each->follows_sources || each->was_refused))
            continue;
        dbCommon *record = each->value.precord;
        dbScanLock(record);
        if (record->pact || record->rpro)
            is_done = false;
        else
            follow_idle_record(each, &own->served);
        dbScanUnlock(record);
    }
    return is_done;
}

static void follow_provenance(jf_setpoints *own)
{
    char text[JF_PROVENANCE_SIZE];
    jf_analyser_read_provenance(own->analyser, text);
    if (strcmp(text, own->written) == 0)
        return;
    memcpy(own->written, text, sizeof text);
    dbScanLock(own->provenance.precord);
    put_text(&own->provenance, text);
    dbScanUnlock(own->provenance.precord);
}

static void follow_until_stopped(jf_setpoints *own)
{
    for (bool is_done = false; !own->is_stopping; is_done = follow_records(own)) {
        if (is_done)
            epicsEventMustWait(own->wake);
        epicsThreadSleep(pause_seconds);
        if (own->analyser)
            follow_provenance(own);
    }
}

static void run(void *context)
{
    jf_setpoints *own = context;
    long length = JF_PROVENANCE_SIZE - 1;
    const bool has_records = find_records(own);
    if (has_records && own->analyser)
        dbGetField(&own->provenance, DBR_CHAR, own->written, NULL, &length, NULL);
    if (own->analyser)
        jf_analyser_end_restore(own->analyser, own->written);
    own->is_restored = true;
    epicsEventMustTrigger(own->restored);
    if (has_records)
        follow_until_stopped(own);
}

/* On a thread, since a write may still be stuck on a file. */
static void end_restore(void *context, double seconds)
{
    jf_setpoints *own = context;
    epicsThreadOpts options = EPICS_THREAD_OPTS_INIT;
    options.stackSize = epicsThreadStackBig;
    options.joinable = true;
    if (!own->is_stopping)
        own->thread = epicsThreadCreateOpt("jfSetpoints", run, own, &options);
    if (own->thread)
        epicsEventWaitWithTimeout(own->restored, seconds);
}

void jf_setpoints_follow(jf_setpoints *setpoints)
{
    epicsEventMustTrigger(setpoints->wake);
}

static void note_write(void *context, const jf_param *param, bool accepted)
{
    jf_setpoints *own = context;
    for (setpoint *each = own->all; each < own->all + own->count; each++)
        if (each->param == param && !accepted && own->is_restored)
            each->was_refused = true;
    jf_setpoints_follow(own);
}

jf_setpoints *jf_setpoints_create(const char *port, jf_served *served, jf_error *error)
{
    const size_t count = jf_param_count(served->table);
    jf_setpoints *own = jf_allocate(1, sizeof *own + count * sizeof(setpoint), error);
    if (!own)
        return NULL;
    snprintf(own->port, sizeof own->port, "%s", port);
    own->served = *served;
    served->note_write = note_write;
    served->listener = own;
    own->analyser = served->table == &jf_analyser_table ? served->object : NULL;
    own->count = count;
    for (size_t i = 0; i < count; i++)
        own->all[i].param = jf_param_at(served->table, i);
    own->wake = epicsEventMustCreate(epicsEventEmpty);
    own->restored = epicsEventMustCreate(epicsEventEmpty);
    own->start_up = (jf_first_writes){end_restore, .context = own};
    if (own->analyser)
        jf_analyser_begin_restore(own->analyser);
    jf_start_up_await(&own->start_up);
    return own;
}

void jf_setpoints_stop(jf_setpoints *setpoints)
{
    if (!setpoints)
        return;
    setpoints->is_stopping = true;
    jf_setpoints_follow(setpoints);
    if (setpoints->thread)
        epicsThreadMustJoin(setpoints->thread);
    setpoints->thread = NULL;
}
