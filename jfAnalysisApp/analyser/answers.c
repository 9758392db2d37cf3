#include "analyser/inside.h"
#include "features/runs/bragg.h"

/* A list's version holds the run's number above its count of changes. */
enum { CHANGE_BITS = 40 };

void jf_answers_free(jf_answers *answers)
{
    jf_run_destroy(answers->run);
    jf_preview_free(&answers->preview);
    jf_preview_free(&answers->next);
}

jf_ticket jf_answers_ticket(const jf_analyser *analyser)
{
    const jf_answers *own = &analyser->answers;
    const bool is_active = jf_run_is_active(own->run);
    jf_ticket ticket = {.veto_round = own->veto_round,
                        .is_gathered = jf_is_gathering(&analyser->gather),
                        .is_still = is_active && jf_run_mode_of(own->run) != JF_RUN_ROTATION,
                        .is_serial = is_active && jf_run_mode_of(own->run) == JF_RUN_SERIAL};
    ticket.run = ticket.is_gathered ? 0 : own->run_number;
    return ticket;
}

jf_ticket jf_answers_admit(jf_analyser *analyser, const jf_frame *frame)
{
    jf_stamp_reader *read_stamp = analyser->gather.read_stamp;
    jf_ticket ticket = jf_answers_ticket(analyser);
    ticket.stamp = read_stamp && frame->owner ? read_stamp(frame) : frame->time_stamp;
    return ticket;
}

/* Spots of different crystals must not be gathered as those of one sweep. */
static void index_as_still(jf_ticket *ticket, jf_config *config)
{
    if (!ticket->is_still || config->index.mode == JF_INDEX_OFF || config->model.scan.step == 0)
        return;
    config->model.scan.step = 0;
    ticket->contradicts_scan = ticket->is_serial;
}

void jf_answers_plan(jf_analyser *analyser, const jf_frame *frame, jf_ticket *ticket,
                     jf_config *config)
{
    const jf_answer_settings *settings = &analyser->setup.settings.answers;
    jf_answers *own = &analyser->answers;
    ticket->bragg = settings->bragg;
    index_as_still(ticket, config);
    if (!settings->preview.enable)
        return;
    const double now = jf_now();
    if (now < own->next_preview && !frame->repeat && !frame->last)
        return;
    own->next_preview = now + 1 / settings->preview.rate;
    ticket->preview = settings->preview;
    config->preview_side = settings->preview.size;
}

void jf_answers_judge(jf_answers *answers, const jf_ticket *ticket, jf_result *result)
{
    if (result->scalars.status == JF_FRAME_DROPPED || result->scalars.status == JF_FRAME_SKIPPED)
        return;
    if (answers->counted_round != ticket->veto_round)
        answers->blanks = 0;
    answers->counted_round = ticket->veto_round;
    if (ticket->contradicts_scan && !result->message.text[0])
        jf_error_set(
            &result->message,
            "it is indexed as a still, since RunMode is Serial, but the scan has a step of "
            "%g degrees: set that to 0, or RunMode to Rotation",
            result->place.width);
    jf_classify(&ticket->bragg, result);
    jf_apply_veto(&ticket->bragg, &answers->blanks, result);
}

void jf_answers_paint(jf_analyser *analyser, const jf_ticket *ticket, const jf_result *result)
{
    jf_answers *own = &analyser->answers;
    jf_error cause;
    own->has_next =
        result->blocks && jf_preview_paint(&own->next, &ticket->preview, result, &cause);
    if (result->blocks && !own->has_next)
        jf_health_note_loss(analyser->health, &cause, "Frame %d: no preview", result->frame.id);
}

static void show_preview(jf_analyser *analyser)
{
    jf_answers *own = &analyser->answers;
    const jf_preview old = own->preview;
    own->preview = own->next;
    own->next = old;
    own->previews++;
    analyser->board.state.answers.preview = own->preview.state;
}

static void hurry(jf_analyser *analyser)
{
    analyser->answers.is_stale = analyser->answers.is_urgent = true;
    pthread_cond_signal(&analyser->output_work);
}

static void note_progress(jf_analyser *analyser, bool gave_answer)
{
    analyser->answers.is_stale = true;
    analyser->answers.has_answer |= gave_answer;
    if (gave_answer)
        hurry(analyser);
}

static void count_in_run(jf_analyser *analyser, const jf_result *result, double out)
{
    jf_answers *own = &analyser->answers;
    const bool was_active = jf_run_is_active(own->run);
    const bool gave_answer = jf_run_count(own->run, result, out);
    if (was_active)
        own->last_frame = out;
    if (was_active || gave_answer)
        note_progress(analyser, gave_answer);
}

static bool is_of_run(const jf_answers *answers, const jf_ticket *ticket)
{
    return answers->run && ticket->run == answers->run_number;
}

void jf_answers_count(jf_analyser *analyser, const jf_ticket *ticket, const jf_result *result,
                      double out)
{
    jf_answers *own = &analyser->answers;
    analyser->board.state.answers.vetoed += result->scalars.vetoed;
    if (result->blocks && own->has_next)
        show_preview(analyser);
    if (is_of_run(own, ticket))
        count_in_run(analyser, result, out);
}

/* As with the analyser's own frames, one that came before RunArm is no part of the run. */
void jf_answers_count_gathered(jf_analyser *analyser, const jf_result *result)
{
    if (analyser->answers.run && result->place.sent >= analyser->answers.armed)
        count_in_run(analyser, result, jf_now());
}

void jf_answers_end_collection(jf_analyser *analyser, const jf_ticket *ticket,
                               const jf_collection_end *end)
{
    if (is_of_run(&analyser->answers, ticket))
        note_progress(analyser, jf_run_end_collection(analyser->answers.run, end, jf_now()));
}

static void end_run(jf_analyser *analyser, jf_run_end cause)
{
    jf_run_end_by(analyser->answers.run, cause);
    analyser->answers.has_answer = true;
    hurry(analyser);
}

/* A frame that came in time may still be in the queue, or with a worker. */
void jf_answers_check_timeout(jf_analyser *analyser)
{
    const double deadline = jf_run_deadline(analyser->answers.run);
    if (isfinite(deadline) && deadline <= jf_gather_horizon(analyser))
        end_run(analyser, JF_END_TIMED_OUT);
}

static void show_run(jf_analyser *analyser)
{
    jf_answers *own = &analyser->answers;
    jf_answer_state *state = &analyser->board.state.answers;
    jf_run_read_state(own->run, state);
    if (own->has_answer && own->answer_milliseconds == 0 && own->last_frame > 0)
        own->answer_milliseconds = 1e3 * (jf_now() - own->last_frame);
    state->run.number = own->run_number;
    state->run.answer_milliseconds = own->answer_milliseconds;
    own->is_stale = false;
}

void jf_answers_start(jf_analyser *analyser)
{
    show_run(analyser);
}

void jf_answers_before_display(jf_analyser *analyser)
{
    analyser->answers.is_urgent = false;
    if (analyser->answers.is_stale)
        show_run(analyser);
}

void jf_answers_after_display(jf_analyser *analyser)
{
    analyser->answers.is_awaited = analyser->board.state.answers.run.active;
}

void jf_answers_reset_counters(jf_analyser *analyser)
{
    analyser->answers.veto_round++;
    analyser->board.state.answers.vetoed = 0;
}

size_t jf_answers_read_list(const jf_answers *answers, const jf_param *param, double *values,
                            size_t capacity)
{
    const jf_list list = (jf_list)(param->offset / JF_MOST_COLUMNS);
    const size_t column = param->offset % JF_MOST_COLUMNS;
    return list == JF_PREVIEW_LIST ? jf_preview_read(&answers->preview, column, values, capacity)
                                   : jf_run_read_list(answers->run, list, column, values, capacity);
}

uint64_t jf_analyser_list_version(jf_analyser *analyser, const jf_param *param)
{
    const jf_answers *own = &analyser->answers;
    const jf_list list = (jf_list)(param->offset / JF_MOST_COLUMNS);
    if (!jf_is_answer_list(param))
        return 0;
    pthread_mutex_lock(&analyser->lock);
    const uint64_t changes = list == JF_PREVIEW_LIST ? own->previews
                                                     : ((uint64_t)own->run_number << CHANGE_BITS) +
                                                           jf_run_list_changes(own->run, list);
    pthread_mutex_unlock(&analyser->lock);
    return changes + 1;
}

static bool can_judge_frames(const jf_settings *settings, jf_error *error)
{
    const jf_config *config = &settings->config;
    const jf_bragg_settings *rule = &settings->answers.bragg;
    if (!jf_takes_images(config))
        return jf_fail(error, "a run judges frames by their spots, and this InputMode has none");
    if (!config->spots.enable)
        return jf_fail(error, "a run judges frames by their spots, but SpotEnable is Disable");
    if (rule->must_index && config->index.mode == JF_INDEX_OFF)
        return jf_fail(error, "BraggMustIndex is Yes, but IndexMode is Off");
    return jf_bragg_check(rule, error);
}

static bool arm(jf_analyser *analyser, jf_error *error)
{
    const jf_setup *setup = &analyser->setup;
    jf_answers *own = &analyser->answers;
    jf_run *run = can_judge_frames(&setup->settings, error)
                      ? jf_run_create(&setup->settings.answers, jf_now(), error)
                      : NULL;
    if (!run)
        return false;
    pthread_mutex_lock(&analyser->lock);
    jf_run *old = own->run;
    own->run = run;
    own->run_number++;
    own->veto_round++;
    own->is_awaited = true;
    own->has_answer = false;
    own->last_frame = own->answer_milliseconds = 0;
    own->armed = jf_now();
    jf_gather_forgive(&analyser->gather);
    show_run(analyser);
    hurry(analyser);
    pthread_mutex_unlock(&analyser->lock);
    jf_run_destroy(old);
    return true;
}

void jf_analyser_wait_for_run(jf_analyser *analyser)
{
    pthread_mutex_lock(&analyser->lock);
    while (analyser->answers.is_awaited)
        pthread_cond_wait(&analyser->progress, &analyser->lock);
    pthread_mutex_unlock(&analyser->lock);
}

bool jf_answers_run_command(jf_analyser *analyser, jf_command command, jf_error *error)
{
    if (command == JF_ARM_RUN)
        return arm(analyser, error);
    if (command == JF_STOP_RUN) {
        jf_analyser_drain(analyser);
        jf_gather_settle(analyser);
    }
    pthread_mutex_lock(&analyser->lock);
    if (command == JF_STOP_RUN && jf_run_is_active(analyser->answers.run))
        end_run(analyser, JF_END_STOPPED);
    else
        hurry(analyser);
    pthread_mutex_unlock(&analyser->lock);
    if (command == JF_STOP_RUN)
        jf_analyser_wait_for_run(analyser);
    return true;
}
