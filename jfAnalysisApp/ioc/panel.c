#include "ioc/panel.h"

#include <epicsThread.h>
#include <registry.h>
#include <stdlib.h>
#include <string.h>

/* Its address sets panels apart from the other things in EPICS's registry. */
static const char panel_kind;

static void free_panel(jf_panel *panel)
{
    for (size_t i = 0; i < panel->count; i++)
        free(panel->cells[i].list);
    if (panel->writes)
        epicsThreadPoolDestroy(panel->writes);
    if (panel->lock)
        epicsMutexDestroy(panel->lock);
    free(panel);
}

static bool equip(jf_panel *panel, jf_error *error)
{
    for (size_t i = 0; i < panel->count; i++) {
        jf_cell *cell = &panel->cells[i];
        cell->panel = panel;
        cell->param = jf_param_at(panel->served.table, i);
        cell->announces = jf_announces_answer(cell->param);
        if (cell->param->role == JF_LIST) {
            cell->list = jf_allocate(jf_list_length(cell->param), sizeof *cell->list, error);
            if (!cell->list)
                return false;
        }
        scanIoInit(&cell->scan);
    }
    epicsThreadPoolConfig config;
    epicsThreadPoolConfigDefaults(&config);
    config.initialThreads = config.maxThreads = 1;
    config.workerStack = epicsThreadGetStackSize(epicsThreadStackBig);
    panel->writes = epicsThreadPoolCreate(&config);
    panel->lock = epicsMutexCreate();
    return (panel->writes && panel->lock) || jf_fail(error, "no thread could be started");
}

static bool register_panel(jf_panel *panel, const char *name, jf_error *error)
{
    char *kept_name = strdup(name);
    if (kept_name && registryAdd((void *)&panel_kind, kept_name, panel))
        return true;
    free(kept_name);
    return jf_fail(error, "the name %s is in use", name);
}

static void await_writes(void *panel, double seconds)
{
    epicsThreadPoolWait(((jf_panel *)panel)->writes, seconds);
}

jf_panel *jf_panel_create(const char *name, jf_served served, jf_error *error)
{
    const size_t count = jf_param_count(served.table);
    jf_panel *panel = jf_allocate(1, sizeof *panel + count * sizeof(jf_cell), error);
    if (!panel)
        return NULL;
    panel->served = served;
    panel->count = count;
    if (!equip(panel, error) || !register_panel(panel, name, error)) {
        free_panel(panel);
        return NULL;
    }
    panel->first_writes = (jf_first_writes){await_writes, .context = panel};
    jf_start_up_await(&panel->first_writes);
    epicsTimeStamp now;
    epicsTimeGetCurrent(&now);
    jf_panel_show_frame(panel, now);
    return panel;
}

jf_cell *jf_panel_find_cell(const char *link, jf_error *error)
{
    char name[64] = "", row[64] = "";
    sscanf(link, "%63s %63s", name, row);
    jf_panel *panel = registryFind((void *)&panel_kind, name);
    if (!panel) {
        jf_error_set(error, "jfStandaloneConfigure has made no port named \"%s\"", name);
        return NULL;
    }
    const jf_param *param = jf_param_find(panel->served.table, row, error);
    for (size_t i = 0; i < panel->count; i++)
        if (panel->cells[i].param == param)
            return &panel->cells[i];
    return NULL;
}

/* Returns whether the cell has changed. */
static bool read_cell(const jf_served *served, jf_cell *cell)
{
    if (cell->list) {
        const uint64_t version = served->list_version(served->object, cell->param);
        if (version && version == cell->version)
            return false;
        cell->version = version;
        cell->length =
            served->read_list(served->object, cell->param, cell->list, jf_list_length(cell->param));
        return true;
    }
    const jf_cell earlier = *cell;
    cell->severity = served->read(served->object, cell->param, &cell->value);
    return cell->param->role == JF_RESULT || cell->severity != earlier.severity ||
           cell->value.number != earlier.value.number ||
           strcmp(cell->value.text, earlier.value.text) != 0;
}

static void read_cells(jf_panel *panel, bool with_frame, bool announcing)
{
    for (jf_cell *cell = panel->cells; cell < panel->cells + panel->count; cell++)
        if (cell->announces == announcing)
            cell->changed = cell->param->role != JF_COMMAND &&
                            (with_frame || !(announcing || jf_belongs_to_frame(cell->param))) &&
                            read_cell(&panel->served, cell);
}

/* An image follows its size, and the end of a run its answer. */
typedef enum turn { FIRST, LASTING_LISTS, ANNOUNCEMENTS, TURNS } turn;

static void post_cells(jf_panel *panel, turn now)
{
    for (jf_cell *cell = panel->cells; cell < panel->cells + panel->count; cell++) {
        if (now != (cell->announces ? ANNOUNCEMENTS : cell->version ? LASTING_LISTS : FIRST))
            continue;
        if (cell->changed)
            scanIoRequest(cell->scan);
        if (cell->when_zero && cell->value.number == 0) {
            callbackRequest(cell->when_zero);
            cell->when_zero = NULL;
        }
    }
}

void jf_panel_refresh(jf_panel *panel, bool with_frame)
{
    epicsMutexMustLock(panel->lock);
    if (!panel->closed) {
        read_cells(panel, with_frame, true);
        read_cells(panel, with_frame, false);
        for (turn now = FIRST; now < TURNS; now++)
            post_cells(panel, now);
    }
    epicsMutexUnlock(panel->lock);
}

void jf_panel_show_frame(jf_panel *panel, epicsTimeStamp time)
{
    epicsMutexMustLock(panel->lock);
    panel->frame_time = time;
    jf_panel_refresh(panel, true);
    epicsMutexUnlock(panel->lock);
}

bool jf_panel_queue_write(jf_panel *panel, epicsJob *job)
{
    epicsMutexMustLock(panel->lock);
    const bool queued = !panel->closed && epicsJobQueue(job) == 0;
    epicsMutexUnlock(panel->lock);
    return queued;
}

bool jf_panel_has_writes_queued(jf_panel *panel)
{
    return epicsThreadPoolWait(panel->writes, 0) != 0;
}

void jf_panel_close(jf_panel *panel)
{
    epicsMutexMustLock(panel->lock);
    panel->closed = true;
    epicsMutexUnlock(panel->lock);
    epicsThreadPoolWait(panel->writes, -1);
}
