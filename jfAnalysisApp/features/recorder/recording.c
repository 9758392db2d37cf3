/* The files that the analyser writes for its host: the results file and the found model. */
#include "analyser/inside.h"
#include "io/expt.h"

void jf_record_result(jf_analyser *analyser, const jf_result *result)
{
    pthread_mutex_lock(&analyser->recording);
    if (analyser->recorder)
        jf_recorder_add(analyser->recorder, result); /* it counts what it loses */
    pthread_mutex_unlock(&analyser->recording);
}

void jf_record_end(jf_analyser *analyser, const jf_collection_end *end)
{
    pthread_mutex_lock(&analyser->recording);
    if (analyser->recorder)
        jf_recorder_end(analyser->recorder, end);
    pthread_mutex_unlock(&analyser->recording);
}

void jf_record_lost(jf_analyser *analyser, uint64_t frames)
{
    if (analyser->recorder)
        jf_recorder_count_lost(analyser->recorder, frames);
}

void jf_record_gathered(jf_analyser *analyser, const jf_worker_link *lane,
                        const jf_result *gathered)
{
    jf_gather *gather = &analyser->gather;
    if (!gather->recorder)
        return;
    jf_result result = *gathered;
    jf_experiment experiment = *gathered->experiment;
    jf_conditions conditions;
    jf_conditions_take_gathered(analyser, lane == &gather->own ? NULL : lane->settings, &result,
                                &experiment, &conditions);
    pthread_mutex_unlock(&analyser->lock);
    pthread_mutex_lock(&analyser->recording);
    if (gather->recorder)
        jf_recorder_add(gather->recorder, &result); /* it counts what it loses */
    pthread_mutex_unlock(&analyser->recording);
    pthread_mutex_lock(&analyser->lock);
    jf_conditions_release(&conditions);
}

/* It shows at once, even while no frames come. */
static void hear_recorder(void *context, const jf_error *news)
{
    jf_analyser *analyser = context;
    if (news)
        jf_health_note_loss(analyser->health, news, "Results");
    pthread_mutex_lock(&analyser->lock);
    jf_request_display(analyser);
    pthread_mutex_unlock(&analyser->lock);
}

static void swap_recorder(jf_analyser *analyser, jf_recorder **recorder, jf_recorder *next)
{
    jf_recorder *earlier = *recorder;
    pthread_mutex_lock(&analyser->recording);
    pthread_mutex_lock(&analyser->lock);
    *recorder = next;
    pthread_mutex_unlock(&analyser->lock);
    pthread_mutex_unlock(&analyser->recording);
    jf_error fault;
    if (!jf_recorder_close(earlier, &fault))
        jf_health_note_loss(analyser->health, &fault, "The earlier results are incomplete");
}

bool jf_replace_recorder(jf_analyser *analyser, jf_recorder **recorder, const char *path,
                         jf_error *error)
{
    const jf_recorder_options options = {.tell = hear_recorder, .context = analyser};
    jf_recorder *next = path[0] ? jf_recorder_open(path, options, error) : NULL;
    if (path[0] && !next)
        return false;
    swap_recorder(analyser, recorder, next);
    return true;
}

void jf_end_refused_recording(jf_analyser *analyser, const jf_param *param, const jf_error *refusal)
{
    const bool is_gathered = param->offset == offsetof(jf_settings, gather.file);
    if (param->role != JF_SETTING ||
        !(is_gathered || param->offset == offsetof(jf_settings, results_file)))
        return;
    jf_error alarm;
    jf_error_set(&alarm, "No results are being recorded. %s", refusal->text);
    swap_recorder(analyser, is_gathered ? &analyser->gather.recorder : &analyser->recorder,
                  jf_recorder_refused(&alarm));
    pthread_mutex_lock(&analyser->lock);
    jf_param_store(param, &analyser->setup.settings, &(jf_value){0});
    analyser->setup.settings_version++;
    pthread_mutex_unlock(&analyser->lock);
}

bool jf_flush_results(jf_analyser *analyser, jf_error *error)
{
    jf_recorder *own = analyser->recorder, *gathered = analyser->gather.recorder;
    if (!own && !gathered)
        return jf_fail(error, "set ResultsFile first");
    if (gathered)
        jf_gather_settle(analyser);
    return (!own || jf_recorder_flush(own, error)) &&
           (!gathered || jf_recorder_flush(gathered, error));
}

bool jf_save_found_model(jf_analyser *analyser, jf_error *error)
{
    const char *path = analyser->setup.settings.found_model_file;
    pthread_mutex_lock(&analyser->lock);
    const jf_model model = analyser->board.found;
    pthread_mutex_unlock(&analyser->lock);
    if (!path[0])
        return jf_fail(error, "set IndexModelFile first");
    return model.has_lattice
               ? jf_expt_write_for(path, &model, analyser->setup.settings.header_file, error)
               : jf_fail(error, "no lattice has been found yet");
}
