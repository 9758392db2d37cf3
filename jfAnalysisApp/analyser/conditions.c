#include "analyser/conditions.h"

#include <stdlib.h>
#include <string.h>

#include "analyser/inside.h"

bool jf_is_copied_setting(const jf_param *param)
{
    return param->role == JF_SETTING && jf_quantity_of(param) == JF_QUANTITIES;
}

/* Makes the holder a user of `copy` instead of the one that it has. Either may be NULL. */
static void hold(jf_settings_copy **holder, jf_settings_copy *copy)
{
    jf_settings_copy *earlier = *holder;
    *holder = copy;
    if (copy)
        copy->users++;
    if (earlier && --earlier->users == 0)
        free(earlier);
}

/* Row by row, so that equal settings have equal bytes. */
static jf_settings_copy *make_copy(jf_analyser *analyser, const jf_settings *settings)
{
    jf_error cause;
    jf_settings_copy *copy = jf_allocate(1, sizeof *copy, &cause);
    const jf_param *param;
    if (!copy)
        jf_health_note_loss(analyser->health, &cause, "The settings in use could not be noted");
    for (size_t i = 0; copy && (param = jf_param_at(&jf_analyser_table, i)); i++) {
        jf_value value;
        if (!jf_is_copied_setting(param))
            continue;
        jf_param_load(param, settings, &value);
        jf_param_store(param, &copy->row.values, &value);
    }
    return copy;
}

static void hold_if_other(jf_settings_copy **holder, jf_settings_copy *made, int32_t version)
{
    if (made)
        made->row.version = version;
    if (made && *holder &&
        memcmp((const char *)&made->row.values, (const char *)&(*holder)->row.values,
               sizeof made->row.values) == 0)
        free(made);
    else
        hold(holder, made);
}

static jf_settings_copy *settings_in_use(jf_analyser *analyser)
{
    jf_condition_keeper *keeper = &analyser->conditions;
    const jf_setup *setup = &analyser->setup;
    if (!keeper->settings || keeper->copied_version != setup->settings_version)
        hold_if_other(&keeper->settings, make_copy(analyser, &setup->settings),
                      setup->settings_version);
    keeper->copied_version = setup->settings_version;
    return keeper->settings;
}

/* A frame that was slow to come keeps the experiment of an earlier frame, and so its sources. */
static const uint8_t *sources_of(jf_analyser *analyser, const jf_experiment *experiment)
{
    jf_versioned_sources *known = analyser->conditions.sources;
    const jf_setup *setup = &analyser->setup;
    if (experiment->version != setup->model_version + setup->driver_version)
        return known[experiment->version != known[0].version].of;
    if (experiment->version != known[0].version)
        known[1] = known[0];
    known[0].version = experiment->version;
    return memcpy(known[0].of, setup->statements.in_use, sizeof known[0].of);
}

void jf_conditions_renew(jf_analyser *analyser, jf_conditions *conditions)
{
    hold(&conditions->settings, settings_in_use(analyser));
}

void jf_conditions_take(jf_analyser *analyser, const jf_experiment *experiment,
                        jf_conditions *conditions)
{
    *conditions = (jf_conditions){0};
    memcpy(conditions->sources, sources_of(analyser, experiment), sizeof conditions->sources);
    jf_conditions_renew(analyser, conditions);
}

/* The numbers have come over the network, so they are checked. */
static void store_differences(const jf_gathered_conditions *gathered, jf_settings *settings)
{
    const jf_param *param;
    for (size_t i = 0; (param = jf_compared_setting(i)); i++) {
        const jf_value value = {.number = gathered->workers[i]};
        jf_error ignored;
        if (value.number != gathered->own[i] && jf_param_check(param, &value, &ignored))
            jf_param_store(param, settings, &value);
    }
}

static jf_settings_copy *gathered_settings(jf_analyser *analyser, const jf_settings_copy *own,
                                           const double *compared)
{
    jf_gathered_conditions *gathered = &analyser->conditions.gathered;
    const bool is_stale = !gathered->settings || gathered->own_version != own->row.version;
    if (is_stale)
        jf_read_compared_settings(analyser, gathered->own);
    const void *theirs = compared ? compared : gathered->own;
    if (!is_stale && memcmp(theirs, (void *)gathered->workers, sizeof gathered->workers) == 0)
        return gathered->settings;
    memcpy(gathered->workers, theirs, sizeof gathered->workers);
    gathered->own_version = own->row.version;
    jf_settings_copy *made = make_copy(analyser, &own->row.values);
    if (made)
        store_differences(gathered, &made->row.values);
    hold_if_other(&gathered->settings, made, ++gathered->settings_version);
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

void jf_conditions_take_gathered(jf_analyser *analyser, const double *compared, jf_result *result,
                                 jf_experiment *experiment, jf_conditions *conditions)
{
    jf_gathered_conditions *gathered = &analyser->conditions.gathered;
    jf_scalars *scalars = &result->scalars;
    jf_conditions_take(analyser, experiment, conditions);
    if (conditions->settings)
        hold(&conditions->settings, gathered_settings(analyser, conditions->settings, compared));
    result->conditions = conditions;
    result->experiment = NULL;
    scalars->settings_version = scalars->model_version = 0;
    if (scalars->status != JF_FRAME_OK && scalars->status != JF_FRAME_CROWDED)
        return;
    follow_model(gathered, result, experiment->version);
    use_workers_model(gathered, experiment, conditions->sources);
    result->experiment = experiment;
    scalars->model_version = experiment->version = gathered->model_version;
    scalars->settings_version = conditions->settings ? conditions->settings->row.version : 0;
}

void jf_conditions_release(jf_conditions *conditions)
{
    hold(&conditions->settings, NULL);
}

void jf_condition_keeper_free(jf_condition_keeper *keeper)
{
    hold(&keeper->settings, NULL);
    hold(&keeper->gathered.settings, NULL);
}
