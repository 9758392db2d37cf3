#include "pipeline/slot.h"

#include "pipeline/job.h"

static bool is_still(const jf_slot *own)
{
    return own->config.model.scan.step == 0;
}

bool jf_slot_plan(jf_slot *own, const jf_config *config, double angle)
{
    own->config = *config;
    own->is_delegated = own->indexes = false;
    own->is_image = jf_takes_images(config) || own->result.frame.no_pixels;
    if (!own->is_image)
        return true;
    if (!jf_job_plan(&own->job, own->context->modes.jungfrau, config, angle, &own->result))
        return false;
    own->indexes = !own->job.raw.is_dark && jf_admit_to_indexing(config, &own->result);
    if (own->indexes && config->index.feeds_prediction)
        jf_job_await_lattices(&own->job);
    return true;
}

static int device_of(const jf_slot *own)
{
    const jf_engine *engine = own->context->engine;
    return engine->on_gpu
               ? engine->settings.devices[own->number % JF_MAX(engine->settings.device_count, 1)]
               : JF_ON_CPU;
}

/* Few spots leave a rocking curve's centre and width loose, and show nothing of its tails. */
static double margin_of(const jf_slot *own, const jf_crystal *crystal)
{
    return is_still(own) ? 1 : 1 + 4 / sqrt(fmax(crystal->spots, 16));
}

/* A still's lattice is found as it lies, whatever the goniometer says. */
static void plan_found_lattices(jf_slot *own)
{
    const jf_solution *solution = &own->index.solution;
    const double angle = is_still(own) ? 0 : own->result.scalars.angle;
    jf_config config = own->config;
    for (int i = 0; i < solution->lattices; i++) {
        config.model = solution->models[i];
        if (own->config.predict.d_min == 0)
            config.predict.d_min = solution->fits[i].d_min;
        if (!config.index.keeps_mosaicity) {
            config.predict.mosaicity = solution->crystals[i].mosaicity;
            config.predict.domain_width = solution->fits[i].domain_width;
            config.predict.sigmas =
                own->config.predict.sigmas * margin_of(own, &solution->crystals[i]);
        }
        if (!jf_job_add_lattice(&own->job, &config, angle, &own->result))
            return;
    }
}

/* A frame that failed still takes its turn. */
static void take_turn_in_sweep(jf_slot *own)
{
    jf_slot_context *context = own->context;
    pthread_mutex_lock(&context->turn_lock);
    while (context->turn != own->turn)
        pthread_cond_wait(&context->turn_over, &context->turn_lock);
    if (own->status == JF_FRAME_OK)
        jf_consult_sweep(&own->index, &context->sweep, device_of(own), &own->config,
                         &context->others_wait, &own->result);
    context->turn++;
    pthread_cond_broadcast(&context->turn_over);
    pthread_mutex_unlock(&context->turn_lock);
}

static void index_frame(jf_slot *own, jf_outcome *outcome)
{
    jf_backend *backend = own->context->engine->backend;
    const double began = jf_now();
    if (!is_still(own))
        take_turn_in_sweep(own);
    else if (own->status != JF_FRAME_OK)
        jf_cell_memory_settle(&own->context->stills, &own->index.gauge.note);
    if (own->status != JF_FRAME_OK)
        return;
    if (is_still(own))
        jf_index_still(&own->index, &own->context->stills, device_of(own),
                       own->context->engine->pool, &own->config, &own->result);
    else
        jf_index_by_sweep(&own->index, &own->config, &own->result);
    if (own->job.rule.lowest < 0) /* the frames may have shown it, unknown to the settings */
        own->result.found.trusted_min = own->job.rule.lowest;
    const double seconds = own->result.stage_seconds[JF_STAGE_INDEX] = jf_now() - began;
    if (!own->job.awaits_lattices)
        return;
    plan_found_lattices(own);
    if (!own->job.predicts)
        return;
    own->status = backend->calls->revisit(backend, own->number, &own->job, outcome, &own->error);
    outcome->stage_seconds[JF_STAGE_INDEX] = seconds;
    if (own->status == JF_FRAME_OK)
        jf_job_report(&own->job, outcome, &own->result);
}

static bool integrates(const jf_slot *own)
{
    return own->is_image && own->job.lends_pixels && own->job.predicts;
}

static void integrate_frame(jf_slot *own)
{
    const jf_job *job = &own->job;
    const double began = jf_now();
    const jf_model *models = job->awaits_lattices ? own->index.solution.models : &own->config.model;
    if (!jf_integrate_frame(&own->integration, own->context->engine->pool, &own->config,
                            &job->prediction, models, &own->result, &own->error))
        own->status = JF_FRAME_FAILED;
    own->result.stage_seconds[JF_STAGE_INTEGRATE] = jf_now() - began;
}

static void complete(void *context)
{
    jf_slot *own = context;
    jf_backend *backend = own->context->engine->backend;
    jf_outcome outcome;
    own->status = backend->calls->finish(backend, own->number, &own->job, &outcome, &own->error);
    if (own->status == JF_FRAME_OK) {
        jf_job_report(&own->job, &outcome, &own->result);
        own->result.device = device_of(own);
        own->result.is_hurried = own->config.hurried, own->result.turns = !is_still(own);
        own->signs = outcome.signs;
        own->sign_count = outcome.counts.signs;
    }
    if (own->indexes)
        index_frame(own, &outcome);
    if (own->status == JF_FRAME_OK && integrates(own))
        integrate_frame(own);
}

void jf_slot_proceed(jf_slot *own)
{
    jf_error unused; /* with no thread, the collecting one does the work */
    if (own->indexes && is_still(own))
        jf_cell_memory_enter(&own->context->stills, &own->index.gauge.note);
    else if (own->indexes)
        own->turn = own->context->turns_given++;
    if ((!own->indexes && !integrates(own)) || own->context->engine->backend->slots == 1)
        return;
    if (!own->worker)
        own->worker = jf_worker_create("jfIndex", &unused);
    own->is_delegated = own->worker != NULL;
    if (own->is_delegated)
        jf_worker_start(own->worker, complete, own);
}

jf_frame_status jf_slot_finish(jf_slot *own, jf_error *error)
{
    jf_slot_context *context = own->context;
    if (own->is_delegated)
        jf_worker_wait(own->worker, INFINITY);
    else if (own->is_image)
        complete(own);
    else
        own->status = jf_modes_analyse(&context->modes, context->engine, &own->config, &own->result,
                                       &own->error);
    if (own->status != JF_FRAME_OK)
        *error = own->error;
    return own->status;
}

void jf_slot_rest(jf_slot *own)
{
    jf_worker_destroy(own->worker);
    own->worker = NULL;
    jf_index_slot_free(&own->index);
    jf_frame_integration_free(&own->integration);
}
