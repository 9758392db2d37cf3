#include <stdlib.h>
#include <string.h>

#include "analyser/inside.h"

/* A list that belongs to no frame. */
typedef struct list_copy {
    const jf_param *row;
    double *values;
    size_t length;
    uint64_t version;
    bool is_new;
} list_copy;

struct jf_snapshot {
    const jf_param_table *table;
    jf_settings settings;
    jf_state state;
    jf_scalars results;
    const jf_shown_frame *frame; /* NULL until the first is taken */
    uint64_t frame_serial;
    bool has_new_results;
    double horizon;
    list_copy lists[]; /* ends with one that has no row */
};

jf_snapshot *jf_snapshot_create(const jf_param_table *table, jf_error *error)
{
    jf_snapshot *own =
        jf_allocate(1, sizeof *own + jf_param_count(table) * sizeof(list_copy), error);
    const jf_param *row;
    if (!own)
        return NULL;
    own->table = table;
    for (size_t i = 0, lists = 0; (row = jf_param_at(table, i)); i++) {
        if (!row->read_list)
            continue;
        own->lists[lists] =
            (list_copy){row, .values = jf_allocate(jf_list_length(row), sizeof(double), error)};
        if (!own->lists[lists++].values) {
            jf_snapshot_destroy(own);
            return NULL;
        }
    }
    return own;
}

void jf_snapshot_destroy(jf_snapshot *snapshot)
{
    for (size_t i = 0; snapshot && snapshot->lists[i].row; i++)
        free(snapshot->lists[i].values);
    free(snapshot);
}

static void copy_list(list_copy *list, const void *self)
{
    const jf_param *row = list->row;
    const uint64_t version = row->list_version ? row->list_version(self) : list->version + 1;
    list->is_new = version != list->version;
    list->version = version;
    if (list->is_new)
        list->length = row->read_list(self, row->offset, list->values, jf_list_length(row));
}

void jf_snapshot_take(jf_snapshot *snapshot, jf_analyser *analyser, double horizon)
{
    jf_readbacks *readbacks = &analyser->readbacks;
    snapshot->has_new_results = !snapshot->frame ||
                                snapshot->frame_serial != readbacks->latest->serial ||
                                memcmp((const char *)&snapshot->results,
                                       (const char *)&readbacks->results, sizeof(jf_scalars)) != 0;
    memcpy(&snapshot->results, &readbacks->results, sizeof(jf_scalars));
    snapshot->frame = readbacks->posted = readbacks->latest;
    snapshot->frame_serial = snapshot->frame->serial;
    snapshot->state = readbacks->state;
    snapshot->horizon = horizon;
    for (list_copy *list = snapshot->lists; list->row; list++)
        copy_list(list, jf_owner_of(analyser, list->row));
    pthread_mutex_lock(&analyser->lock);
    snapshot->settings = analyser->setup.settings;
    pthread_mutex_unlock(&analyser->lock);
}

jf_severity jf_snapshot_read(const jf_snapshot *snapshot, const jf_param *row, jf_value *value)
{
    return jf_read_row(snapshot->table, row, &snapshot->settings, &snapshot->results,
                       &snapshot->state, value);
}

static const list_copy *copy_of(const jf_snapshot *snapshot, const jf_param *row)
{
    const list_copy *list = snapshot->lists;
    while (list->row != row)
        list++;
    return list;
}

size_t jf_snapshot_read_list(const jf_snapshot *snapshot, const jf_param *row, double *values,
                             size_t capacity)
{
    if (row->format)
        return jf_shown_frame_read_list(snapshot->frame, row, values, capacity);
    const list_copy *list = copy_of(snapshot, row);
    const size_t count = JF_MIN(list->length, capacity);
    memcpy(values, list->values, count * sizeof *values);
    return count;
}

bool jf_snapshot_renews(const jf_snapshot *snapshot, const jf_param *row)
{
    if (row->read_list)
        return copy_of(snapshot, row)->is_new;
    return row->format || row->role == JF_RESULT ? snapshot->has_new_results
                                                 : row->role != JF_COMMAND;
}

const jf_frame *jf_snapshot_frame(const jf_snapshot *snapshot)
{
    return snapshot->frame_serial ? &snapshot->frame->result.frame : NULL;
}

double jf_snapshot_horizon(const jf_snapshot *snapshot)
{
    return snapshot->horizon;
}
