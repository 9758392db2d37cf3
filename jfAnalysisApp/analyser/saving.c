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

bool jf_replace_recorder(jf_analyser *analyser, jf_recorder **recorder, const char *path,
                         jf_error *error)
{
    jf_recorder *earlier = *recorder;
    jf_recorder *next = path[0] ? jf_recorder_open(path, (jf_recorder_options){0}, error) : NULL;
    if (path[0] && !next)
        return false;
    pthread_mutex_lock(&analyser->recording);
    pthread_mutex_lock(&analyser->lock);
    *recorder = next;
    pthread_mutex_unlock(&analyser->lock);
    pthread_mutex_unlock(&analyser->recording);
    jf_error fault;
    if (!jf_recorder_close(earlier, &fault))
        jf_health_note_loss(analyser->health, &fault, "The earlier results are incomplete");
    return true;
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
