/* What the operator is told of merging. */
#include <string.h>

#include "features/runs/merging/inside.h"

/* Until then it is no news that a run which goes on cannot be merged. */
enum { TELLING_ROWS = 2000, TELLING_STILLS = 200 };

void jf_clear_answer(jf_merge_answer *answer)
{
    memset(answer, 0, sizeof *answer);
    jf_clear_figures(&answer->figures);
}

void jf_withdraw_answer(jf_merging *own)
{
    jf_clear_answer(&own->answer);
    own->version++;
    own->path[0] = own->file_failure.text[0] = '\0';
    if (own->listener.forget)
        own->listener.forget(own->listener.context);
}

bool jf_is_same_request(const jf_merge_request *one, const jf_merge_request *other)
{
    const jf_merge_goals *these = &one->goals, *those = &other->goals;
    return strcmp(one->merge.space_group, other->merge.space_group) == 0 &&
           one->merge.d_min == other->merge.d_min && these->completeness == those->completeness &&
           these->multiplicity == those->multiplicity && these->cc_half == those->cc_half &&
           these->d_min == those->d_min;
}

bool jf_answer_is_outdated(const jf_merging *own)
{
    const jf_merging_settings *settings = jf_merging_settings_of(own);
    return own->has_ended_run &&
           (own->is_stale || !jf_is_same_request(&own->answer.request, &settings->request));
}

/* The oldest of the series on display. */
static const jf_intake *unfinished_run(const jf_merging *own)
{
    const jf_intake *intake = own->first;
    while (intake && (intake->is_void || intake->series != own->series))
        intake = intake->next;
    return intake;
}

static jf_merge_phase phase_of(const jf_merging *own)
{
    const jf_intake *intake = unfinished_run(own);
    if (own->is_writing && intake == own->first && own->answer.is_final)
        return JF_MERGE_WRITING;
    if (intake || jf_answer_is_outdated(own))
        return JF_MERGE_MERGING;
    if (own->has_ended_run)
        return JF_MERGE_DONE;
    return jf_merging_settings_of(own)->enable ? JF_MERGE_IDLE : JF_MERGE_OFF;
}

static double age_of(const jf_merging *own)
{
    const jf_intake *intake = unfinished_run(own);
    if (!own->answer.is_merged)
        return NAN;
    if (intake && intake == own->first && own->merging_since > 0)
        return jf_now() - own->merging_since;
    return intake && intake->queue.first ? jf_now() - intake->queue.since : 0;
}

static bool is_telling(const jf_merge_answer *answer)
{
    const jf_holding_counts *counts = &answer->counts;
    return answer->is_final || (counts->sweeps > 0 ? counts->rows >= TELLING_ROWS
                                                   : counts->still_frames >= TELLING_STILLS);
}

static jf_merge_status check_work(const jf_merging *own, jf_error *sentence)
{
    const jf_merge_answer *answer = &own->answer;
    if (own->file_failure.text[0])
        jf_error_set(sentence, "The merged files are not complete: %s", own->file_failure.text);
    else if (jf_blames_memory(&answer->refusal) || jf_blames_gpu(&answer->refusal))
        jf_error_set(sentence, "Merging failed: %s", answer->refusal.text);
    else if (jf_blames_memory(&answer->gap))
        *sentence = answer->gap;
    return sentence->text[0] ? JF_MERGE_FAILED : JF_MERGE_OK;
}

static jf_merge_status check_answer(const jf_merging *own, jf_error *sentence)
{
    const jf_merge_answer *answer = &own->answer;
    const jf_error *lack = &jf_latest_reflections_of(own)->lack;
    if (own->is_gathered_sweep && jf_merging_settings_of(own)->enable)
        jf_error_set(sentence, "A gathered rotation cannot be merged, since a reflection's frames "
                               "are on different workers");
    else if (answer->refusal.text[0] && is_telling(answer))
        jf_error_set(sentence, "Nothing is merged: %s", answer->refusal.text);
    else if (answer->counts.rows == 0 && answer->gap.text[0])
        *sentence = answer->gap;
    else if (answer->counts.rows == 0 && (answer->is_final || (own->open && lack->text[0])))
        jf_error_set(sentence, "Nothing is merged. %s",
                     lack->text[0] ? lack->text : "The run gave no whole reflections");
    return sentence->text[0] ? JF_MERGE_NO_ANSWER : JF_MERGE_OK;
}

/* The worst first. The sentence stays empty for OK. */
static jf_merge_status judge(const jf_merging *own, jf_error *sentence)
{
    const jf_merge_answer *answer = &own->answer;
    const jf_merge_figures *figures = &answer->figures;
    jf_merge_status status;
    if ((status = check_work(own, sentence)) || (status = check_answer(own, sentence)))
        return status;
    if (answer->gap.text[0]) {
        *sentence = answer->gap;
        return JF_MERGE_LEFT_OUT;
    }
    if (figures->certainty != JF_DOUBTED && figures->laue_certainty != JF_DOUBTED)
        return JF_MERGE_OK;
    jf_error_set(sentence, "SpaceGroup is doubted: %s", figures->remark);
    return JF_MERGE_DOUBTED;
}

static const char *why_nothing(const jf_merging *own, jf_merge_phase phase)
{
    if (phase == JF_MERGE_OFF)
        return "MergeEnable is Disable";
    if (phase != JF_MERGE_IDLE)
        return "Too few reflections have come to be merged";
    return own->is_grid ? "A Grid run is not merged"
                        : "Waiting for the frames of a Serial or Rotation run, which RunArm starts";
}

static jf_error sum_up(const jf_merging *own, jf_merge_phase phase)
{
    const jf_merge_answer *answer = &own->answer;
    const jf_shell *all = &answer->figures.overall[JF_MERGED_ALL];
    jf_error text;
    if (!answer->is_merged)
        jf_error_set(&text, "%s", why_nothing(own, phase));
    else
        jf_error_set(
            &text, "%.0f observations of %.0f reflections%s in %s%s: %.1f%% complete to %.2f A%s%s",
            all->observations, all->uniques, answer->is_final ? "" : " so far",
            answer->figures.merged_group,
            answer->figures.laue_certainty == JF_OPEN ? ", which is open" : "", all->completeness,
            all->d_min, own->path[0] ? "; files in " : "", own->path);
    return text;
}

/* A verdict on other goals than the present ones is none. */
static void report_verdict(const jf_merging *own, jf_merge_state *state)
{
    const jf_merge_answer *answer = &own->answer;
    const bool holds = jf_is_same_request(&answer->request, &jf_merging_settings_of(own)->request);
    state->is_enough = holds && answer->verdict.is_enough;
    snprintf(state->goal_message, JF_TEXT_SIZE, "%s",
             !answer->is_merged ? "Nothing is merged"
             : holds            ? answer->verdict.sentence.text
                                : "The settings have changed, and a new merge follows");
}

static void note_problems(const jf_merging *own, const jf_merge_state *state, jf_problem *problem)
{
    jf_error fallback;
    if (state->status != JF_MERGE_OK && state->status != own->cleared)
        jf_note_problem(problem, state->status == JF_MERGE_FAILED ? JF_PAST_ERROR : JF_PAST_WARNING,
                        state->message);
    if (!own->answer.gpu_fault.text[0])
        return;
    jf_error_set(&fallback, "The CPU does the merging, since the GPU failed: %s",
                 own->answer.gpu_fault.text);
    jf_note_problem(problem, JF_ADVICE, fallback.text);
}

/* Every write brings a report, by which the thread learns of new settings. */
void jf_report_merging(void *self, jf_report *report)
{
    jf_merging *own = self;
    jf_merge_state *state = jf_own_state(self);
    const jf_merge_phase phase = phase_of(own);
    jf_error sentence = {""};
    if (!own->first && jf_answer_is_outdated(own))
        pthread_cond_broadcast(&own->changed);
    state->phase = (int32_t)phase;
    state->status = (int32_t)judge(own, &sentence);
    state->runs = own->answer.is_merged ? own->answer.counts.runs : 0;
    state->frames = own->answer.frames;
    state->age = age_of(own);
    state->figures = own->answer.figures;
    memcpy(state->path, own->path, JF_TEXT_SIZE);
    snprintf(state->message, JF_TEXT_SIZE, "%s",
             sentence.text[0] ? sentence.text : sum_up(own, phase).text);
    report_verdict(own, state);
    note_problems(own, state, &report->problem);
}
