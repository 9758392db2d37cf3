/* What features may ask of the analyser. */
#include "analyser/inside.h"

void *jf_find_feature(const jf_analyser *analyser, const jf_feature *feature)
{
    return jf_owner_of(analyser, feature->rows.rows);
}

void jf_ask_for_display(const jf_services *services)
{
    pthread_mutex_lock(services->queue_lock);
    jf_request_display(services->analyser);
    pthread_mutex_unlock(services->queue_lock);
}

void jf_ask_for_display_now(const jf_services *services)
{
    pthread_mutex_lock(services->queue_lock);
    jf_request_display_now(services->analyser);
    pthread_mutex_unlock(services->queue_lock);
}

void jf_ask_for_tick(const jf_services *services)
{
    pthread_mutex_lock(services->queue_lock);
    jf_call_output(services->analyser);
    pthread_mutex_unlock(services->queue_lock);
}

void jf_note_last_error(const jf_services *services, const char *message)
{
    pthread_mutex_lock(services->queue_lock);
    jf_error_set(&services->analyser->status.last_error, "%s", message);
    pthread_mutex_unlock(services->queue_lock);
}

jf_queue_state jf_read_queue(const jf_services *services)
{
    const jf_analyser *analyser = services->analyser;
    pthread_mutex_lock(services->queue_lock);
    const jf_entry *first = analyser->first;
    const jf_queue_state state = {first != NULL, first ? first->arrived : jf_now(), analyser->feed};
    pthread_mutex_unlock(services->queue_lock);
    return state;
}

jf_place_rules jf_read_place_rules(const jf_services *services)
{
    pthread_mutex_lock(services->queue_lock);
    const jf_place_rules rules = jf_rules_in_force(services->analyser);
    pthread_mutex_unlock(services->queue_lock);
    return rules;
}

void jf_take_conditions(const jf_services *services, const jf_experiment *experiment,
                        jf_conditions *conditions)
{
    jf_conditions_take(&services->analyser->conditions, experiment, conditions);
}

jf_setup *jf_draft_setup(const jf_services *services)
{
    return &services->analyser->draft;
}

bool jf_clear_status(void *self, const jf_value *value, jf_error *error)
{
    jf_analyser *analyser = ((jf_services *)self)->analyser;
    (void)value, (void)error;
    pthread_mutex_lock(&analyser->feature_lock);
    jf_refresh_readbacks(analyser); /* so that what has happened but not yet shown is cleared too */
    JF_FOR_EACH_FEATURE (analyser, each, clear_status)
        each->calls->clear_status(each->self);
    pthread_mutex_lock(&analyser->lock);
    jf_status_clear(&analyser->status);
    pthread_mutex_unlock(&analyser->lock);
    pthread_mutex_unlock(&analyser->feature_lock);
    return true;
}

bool jf_reset_counters(void *self, const jf_value *value, jf_error *error)
{
    jf_analyser *analyser = ((jf_services *)self)->analyser;
    (void)value, (void)error;
    pthread_mutex_lock(&analyser->feature_lock);
    JF_FOR_EACH_FEATURE (analyser, each, reset_counters)
        each->calls->reset_counters(each->self);
    pthread_mutex_lock(&analyser->lock);
    analyser->status.frames = (jf_frame_counts){0};
    analyser->status.overloaded = false;
    pthread_mutex_unlock(&analyser->lock);
    pthread_mutex_unlock(&analyser->feature_lock);
    return true;
}

bool jf_restart_scan(void *self, const jf_value *value, jf_error *error)
{
    jf_analyser *analyser = ((jf_services *)self)->analyser;
    (void)value, (void)error;
    pthread_mutex_lock(&analyser->lock);
    analyser->scan_restarts++;
    pthread_mutex_unlock(&analyser->lock);
    return true;
}
