#include "features/runs/merging/strategy/first_sweep.h"

#include <string.h>

#include "analyser/analyser.h"
#include "base/worker.h"
#include "features/runs/runs.h"

/* Seconds between plans. The second keeps a stream of new crystals from taking a whole core. */
static const double usual_rest = 0.5, least_rest = 0.05;

void jf_note_failed_plan(const jf_services *services, const jf_strategy_answer *answer)
{
    if (!answer->is_planned && jf_blames_memory(&answer->failure))
        jf_health_note_loss(services->health, &answer->failure, "A strategy is lost");
}

void jf_first_sweep_open(jf_first_sweep *own, const jf_services *services)
{
    own->services = services;
    jf_condition_init(&own->changed);
}

static bool has_answer(const jf_first_sweep *own)
{
    return own->answer.is_planned || own->answer.failure.text[0];
}

bool jf_awaits_first_sweep(const jf_first_sweep *own)
{
    return (own->is_due || own->is_planning) && !has_answer(own);
}

/* It lets go of the lock meanwhile. */
static void plan(jf_first_sweep *own)
{
    const jf_coverage coverage = own->coverage;
    const jf_model model = own->screening.model;
    const double limit = jf_spot_limit(&own->screening);
    const uint64_t voided = own->voided;
    jf_strategy_request request = own->request;
    jf_strategy_answer made = {0};
    char group[JF_TEXT_SIZE];
    memcpy(group, own->space_group, sizeof group);
    request.coverage = &coverage;
    own->is_planning = true;
    pthread_mutex_unlock(own->services->lock);
    made.is_planned =
        jf_plan_first_sweep(&model, group, limit, &request, &made.strategy, &made.failure);
    jf_note_failed_plan(own->services, &made);
    pthread_mutex_lock(own->services->lock);
    own->is_planning = false;
    if (voided == own->voided)
        own->answer = made;
}

/* What is known may have come into doubt since the plan was asked for. */
static void do_what_is_due(jf_first_sweep *own)
{
    const uint64_t voided = own->voided;
    const bool is_awaited = !has_answer(own);
    own->is_due = false;
    if (!jf_screening_lack(&own->screening))
        plan(own);
    own->plans++;
    pthread_cond_broadcast(&own->changed);
    if (is_awaited || voided != own->voided)
        jf_runs_note_progress(own->services);
    else
        jf_ask_for_display(own->services);
}

static void *serve(void *argument)
{
    jf_first_sweep *own = argument;
    double last = -INFINITY;
    pthread_mutex_lock(own->services->lock);
    while (!own->is_stopping) {
        const double due = own->is_due ? last + own->rest : INFINITY;
        if (jf_now() >= due)
            do_what_is_due(own), last = jf_now();
        else
            jf_condition_wait(&own->changed, own->services->lock, due);
    }
    pthread_mutex_unlock(own->services->lock);
    return NULL;
}

static void make_due(jf_first_sweep *own, double rest)
{
    if (own->is_due && own->rest <= rest)
        return;
    own->is_due = true, own->rest = rest;
    pthread_cond_broadcast(&own->changed);
}

void jf_ask_for_first_sweep(jf_first_sweep *own, jf_screening_news news)
{
    if (news == JF_KNOWN_AFRESH) {
        own->answer.is_planned = false, own->answer.failure.text[0] = '\0';
        own->voided++;
    }
    if (news == JF_NO_NEWS || jf_screening_lack(&own->screening) || own->is_stopping)
        return;
    own->has_thread = own->has_thread ||
                      jf_thread_start(&own->thread, "jfStrategy", serve, own, &own->answer.failure);
    if (own->has_thread)
        make_due(own, news == JF_KNOWN_AFRESH ? least_rest : usual_rest);
    else
        jf_health_note_loss(own->services->health, &own->answer.failure, "A strategy is lost");
}

void jf_first_sweep_drain(jf_first_sweep *own)
{
    pthread_mutex_lock(own->services->lock);
    const uint64_t plans = own->plans + own->is_planning + own->is_due;
    const bool is_displayed = own->displayed == plans;
    if (own->is_due)
        make_due(own, 0);
    while (own->plans < plans)
        pthread_cond_wait(&own->changed, own->services->lock);
    own->displayed = plans;
    pthread_mutex_unlock(own->services->lock);
    if (!is_displayed)
        jf_analyser_await_display(own->services->analyser);
}

void jf_first_sweep_close(jf_first_sweep *own)
{
    pthread_mutex_lock(own->services->lock);
    own->is_stopping = true;
    pthread_cond_broadcast(&own->changed);
    pthread_mutex_unlock(own->services->lock);
    if (own->has_thread)
        pthread_join(own->thread, NULL);
    pthread_cond_destroy(&own->changed);
}
