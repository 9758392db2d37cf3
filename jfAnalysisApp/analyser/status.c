#include "analyser/status.h"

#include <string.h>

static const double overload_seconds = 1;

void jf_note_problem(jf_problem *problem, jf_rank rank, const char *message)
{
    if (rank <= problem->rank || !message[0])
        return;
    problem->rank = rank;
    jf_error_set(&problem->message, "%s", message);
}

static void note_frame(jf_status *status, const jf_result *result, jf_rank rank)
{
    status->of_frame.rank = rank;
    status->overloaded &= result->ready < status->overload_until;
    if (rank != JF_NO_PROBLEM)
        jf_error_set(&status->of_frame.message, "Frame %d: %s", result->frame.id,
                     result->message.text);
    if (rank == JF_ERROR)
        status->last_error = status->of_frame.message;
}

void jf_status_count(jf_status *status, const jf_result *result)
{
    jf_frame_counts *frames = &status->frames;
    frames->offered++;
    switch (jf_result_status(result)) {
    case JF_FRAME_SKIPPED:
        frames->skipped++;
        break;
    case JF_FRAME_DROPPED:
        frames->dropped++;
        status->overloaded = true;
        status->overload_until = result->ready + overload_seconds;
        break;
    case JF_FRAME_REFUSED:
    case JF_FRAME_FAILED:
        frames->refused++;
        note_frame(status, result, JF_ERROR);
        break;
    default:
        frames->analysed++;
        note_frame(status, result, result->message.text[0] ? JF_WARNING : JF_NO_PROBLEM);
    }
}

static void forget_refusal(jf_status *status, size_t place)
{
    jf_refusal *refusal = &status->refusals[place];
    memmove(refusal, refusal + 1, (--status->refusal_count - place) * sizeof *refusal);
}

void jf_status_note_write(jf_status *status, const jf_param *param, const jf_error *error)
{
    for (size_t i = 0; i < status->refusal_count; i++)
        if (status->refusals[i].param == param)
            forget_refusal(status, i);
    if (!error)
        return;
    if (status->refusal_count == JF_MOST_REFUSALS)
        forget_refusal(status, 0);
    status->refusals[status->refusal_count++] = (jf_refusal){param, *error};
    status->last_error = *error;
}

void jf_status_note_health(jf_status *status, jf_health *health)
{
    jf_health_report report;
    jf_health_read(health, &report);
    if (report.losses == status->health.losses)
        report.latest = status->health.latest;
    else
        status->last_error = report.latest;
    status->health = report;
}

void jf_status_clear(jf_status *status)
{
    status->refusal_count = 0;
    status->of_frame.rank = JF_NO_PROBLEM;
    status->overloaded = false;
    status->last_error.text[0] = status->health.latest.text[0] = '\0';
}

void jf_status_find_problem(const jf_status *status, const jf_setup *setup, jf_problem *problem)
{
    const jf_problem *of_frame = &status->of_frame;
    if (status->refusal_count > 0) /* the later of the frame's error and a refusal */
        jf_note_problem(problem, JF_ERROR,
                        of_frame->rank == JF_ERROR
                            ? status->last_error.text
                            : status->refusals[status->refusal_count - 1].error.text);
    /* The likely cause of an overload or of a frame's warning comes before it. */
    jf_note_problem(problem, JF_WARNING, status->health.fallback.text);
    jf_note_problem(problem, JF_WARNING, status->overloaded ? JF_OVERLOAD_MESSAGE : "");
    jf_note_problem(problem, JF_WARNING, setup->gap.text);
    jf_note_problem(problem, of_frame->rank, of_frame->message.text);
    jf_note_problem(problem, JF_ERROR, setup->contradiction.text);
    jf_note_problem(problem, JF_PAST_WARNING, status->health.latest.text);
}
