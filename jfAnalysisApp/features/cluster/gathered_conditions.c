/* What a gathered result is recorded with: the gatherer's conditions, as far as the worker shares
 * them. */
#include <string.h>

#include "features/cluster/gather.h"

#define LIES_IN(row, member)                                                                       \
    ((row)->offset - offsetof(jf_settings, member) < sizeof((jf_settings *)NULL)->member)

void jf_find_compared_settings(jf_gather *gather)
{
    const jf_param *row;
    size_t count = 0;
    for (size_t i = 0; (row = jf_param_at(gather->services.table, i)); i++)
        if (row->role == JF_SETTING && !row->is_own && count < JF_MOST_COMPARED_SETTINGS &&
            (LIES_IN(row, config.spots) || LIES_IN(row, config.index)))
            gather->compared[count++] = row;
}

/* Indexing's settings do not count while it is off. */
void jf_read_compared_settings(const jf_gather *gather, double *values)
{
    const jf_settings *settings = gather->services.shared;
    const bool indexes = settings->config.index.mode != JF_INDEX_OFF;
    const jf_param *row;
    for (size_t i = 0; (row = gather->compared[i]); i++)
        values[i] = !indexes && LIES_IN(row, config.index) ? 0 : jf_param_number(row, settings);
}

/* The numbers have come over the network, so they are checked. */
static void store_differences(const jf_gather *gather, jf_settings *settings)
{
    const jf_gathered_conditions *gathered = &gather->conditions;
    const jf_param *param;
    for (size_t i = 0; (param = gather->compared[i]); i++) {
        const jf_value value = {.number = gathered->workers[i]};
        jf_error ignored;
        if (value.number != gathered->own[i] && jf_param_check(param, &value, &ignored))
            jf_param_store(param, settings, &value);
    }
}

static jf_settings_copy *gathered_settings(jf_gather *gather, const jf_settings_copy *own,
                                           const double *compared)
{
    jf_gathered_conditions *gathered = &gather->conditions;
    const bool is_stale = !gathered->settings || gathered->own_version != own->row.version;
    if (is_stale)
        jf_read_compared_settings(gather, gathered->own);
    const void *theirs = compared ? compared : gathered->own;
    if (!is_stale && memcmp(theirs, (void *)gathered->workers, sizeof gathered->workers) == 0)
        return gathered->settings;
    memcpy(gathered->workers, theirs, sizeof gathered->workers);
    gathered->own_version = own->row.version;
    jf_settings_copy *made =
        jf_copy_settings(gather->services.table, &own->row.values, gather->services.health);
    if (made)
        store_differences(gather, &made->row.values);
    jf_hold_if_other(&gathered->settings, made, ++gathered->settings_version);
    return gathered->settings;
}

static bool is_same_geometry(const jf_geometry *one, const jf_geometry *other)
{
    return jf_same_geometry(one, other) && one->thickness == other->thickness &&
           one->mu == other->mu && one->parallax == other->parallax;
}

/* A worker tells only its geometry and step. If they are not the gatherer's, no more is known. */
static void use_workers_model(const jf_gathered_conditions *told, jf_experiment *experiment,
                              uint8_t *sources)
{
    const jf_model *own = &experiment->model;
    const bool has_geometry = told->geometry.wavelength > 0;
    if (own->scan.step == told->step &&
        is_same_geometry(own->has_geometry ? &own->geometry : &(jf_geometry){0}, &told->geometry))
        return;
    *experiment = (jf_experiment){
        .model = {has_geometry, .geometry = told->geometry, .scan.step = told->step}};
    memset(sources, JF_FROM_UNKNOWN, JF_QUANTITIES);
    sources[JF_SCAN_STEP] = JF_FROM_WORKER;
    if (!has_geometry)
        return;
    experiment->typed = jf_geometry_to_typed(&told->geometry);
    memset(sources, JF_FROM_WORKER, JF_PARALLAX + 1);
}

static void follow_model(jf_gathered_conditions *gathered, const jf_result *result,
                         int32_t own_version)
{
    const jf_geometry geometry = result->has_geometry ? result->geometry : (jf_geometry){0};
    gathered->model_version += own_version != gathered->own_model_version ||
                               result->place.width != gathered->step ||
                               !is_same_geometry(&geometry, &gathered->geometry);
    gathered->own_model_version = own_version;
    gathered->geometry = geometry;
    gathered->step = result->place.width;
}

/* Makes the experiment and the result's versions agree with what the worker has told. */
static void take_conditions(jf_gather *gather, const double *compared, jf_result *result,
                            jf_experiment *experiment, jf_conditions *conditions)
{
    jf_gathered_conditions *gathered = &gather->conditions;
    jf_scalars *scalars = &result->scalars;
    jf_take_conditions(&gather->services, experiment, conditions);
    if (conditions->settings)
        jf_hold_settings(&conditions->settings,
                         gathered_settings(gather, conditions->settings, compared));
    result->conditions = conditions;
    result->experiment = NULL;
    scalars->settings_version = scalars->model_version = 0;
    if (!jf_is_analysed(result))
        return;
    follow_model(gathered, result, experiment->version);
    use_workers_model(gathered, experiment, conditions->sources);
    result->experiment = experiment;
    scalars->model_version = experiment->version = gathered->model_version;
    scalars->settings_version = conditions->settings ? conditions->settings->row.version : 0;
}

void jf_record_gathered(jf_gather *gather, const double *compared, const jf_result *gathered)
{
    jf_result result = *gathered;
    jf_experiment experiment = *gathered->experiment;
    jf_conditions conditions;
    pthread_mutex_lock(gather->services.queue_lock);
    take_conditions(gather, compared, &result, &experiment, &conditions);
    pthread_mutex_unlock(gather->services.queue_lock);
    jf_recorder_add(gather->file.recorder, &result); /* it counts what it loses */
    pthread_mutex_lock(gather->services.queue_lock);
    jf_hold_settings(&conditions.settings, NULL);
    pthread_mutex_unlock(gather->services.queue_lock);
}
