/* The merging thread. It finishes the runs one by one, so each has its own final answer and files
 * even if the next has begun. Calls are made with the lock, which they release for all slow work.
 */
#include <stdlib.h>
#include <string.h>

#include "base/number_text.h"
#include "base/worker.h"
#include "features/runs/merging/inside.h"
#include "io/disk.h"
#include "io/export/merged/merged.h"

/* Seconds between looks at a run's blocks, and at least between merges while it goes on. */
static const double look_period = 0.1, merge_period = 0.4;
static const double exit_seconds = 5;
/* With fewer, merging leaves the frames three quarters of the time. */
enum { PROCESSORS_TO_SPARE = 8 };
enum { TELLING_UNLIKE_STILLS = 10 };

typedef struct jf_merge_service {
    jf_merging *feature;
    pthread_t thread;
    double due; /* of the next merge while a run goes on */

    uint64_t series; /* that the rest is of */
    jf_holding holding;
    jf_error gap;
    jf_merged merged;
    const jf_strategy *strategy;
    jf_merge_answer answer, kept_answer; /* the second is without the present run */

    char folder[JF_TEXT_SIZE]; /* the latest run's, or empty */
    unsigned writings;         /* in it */
    jf_merge_settings written;
} service;

static void lock(const service *own)
{
    pthread_mutex_lock(own->feature->services.lock);
}

static void unlock(const service *own)
{
    pthread_mutex_unlock(own->feature->services.lock);
}

static void await_change(const service *own, double deadline)
{
    jf_condition_wait(&own->feature->changed, own->feature->services.lock, deadline);
}

static bool is_on_display(const service *own)
{
    return own->series == own->feature->series;
}

static void enter_series(service *own, uint64_t series)
{
    own->series = series;
    own->due = 0;
    own->gap.text[0] = own->folder[0] = '\0';
    jf_clear_answer(&own->answer);
    jf_clear_answer(&own->kept_answer);
    unlock(own);
    jf_holding_empty(&own->holding);
    lock(own);
}

static void take_queue(service *own, jf_intake *intake)
{
    jf_observation_queue queue = intake->queue;
    jf_holding_plan plan = intake->plan;
    jf_error cause;
    if (!queue.first)
        return;
    plan.expected = intake->takes_frames ? jf_merging_settings_of(own->feature)->request.merge
                                         : intake->request.merge;
    intake->queue = (jf_observation_queue){0};
    if (own->feature->merging_since == 0)
        own->feature->merging_since = queue.since;
    unlock(own);
    const bool is_whole =
        intake->is_cut || jf_holding_add(&own->holding, &plan, intake->run, queue.first, &cause);
    jf_empty_observation_queue(&queue);
    lock(own);
    if (!is_whole)
        intake->is_cut = true, intake->gap = cause;
}

/* With no lock. */
static void take_answer(service *own)
{
    const jf_merge_listener *listener = &own->feature->listener;
    const jf_merged *merged = &own->merged;
    jf_merge_answer *answer = &own->answer;
    jf_merge_goals goals = answer->request.goals;
    goals.d_min = answer->verdict.d_min;
    answer->stills = merged->stills.crystals;
    answer->unlike_stills = merged->stills.other_cell + merged->stills.disagreed;
    answer->frames = (double)(merged->frame_count + answer->counts.still_frames);
    jf_take_figures(merged, answer->is_final, &answer->figures);
    jf_take_plots(merged, &answer->plots);
    own->strategy = listener->study ? listener->study(listener->context, merged, &goals) : NULL;
}

/* With no lock. */
static void find_answer(service *own, const jf_merge_request *request, bool is_final)
{
    jf_holding *holding = &own->holding;
    jf_merge_answer *answer = &own->answer;
    const jf_goal_question question = {&own->merged, request, &holding->geometry, is_final};
    jf_goal_verdict verdict =
        jf_is_same_request(request, &answer->request) ? answer->verdict : (jf_goal_verdict){0};
    jf_error refusal = {""};
    jf_clear_answer(answer);
    answer->request = *request, answer->counts = holding->all, answer->is_final = is_final;
    answer->is_merged = holding->all.rows > 0 &&
                        jf_holding_merge(holding, &request->merge, &own->merged, &refusal) &&
                        jf_judge_goals(&question, &verdict, &refusal);
    answer->gpu_fault = holding->gpu_fault;
    if (!answer->is_merged) {
        answer->refusal = refusal;
        return;
    }
    answer->verdict = verdict;
    take_answer(own);
}

static void merge(service *own, jf_merge_request request, bool is_final)
{
    unlock(own);
    jf_merged_free(&own->merged);
    find_answer(own, &request, is_final);
    lock(own);
}

static void show(service *own, const jf_merge_answer *answer, const jf_error *gap)
{
    jf_merging *feature = own->feature;
    const jf_merge_listener *listener = &feature->listener;
    feature->merging_since = 0;
    if (!is_on_display(own))
        return;
    feature->answer = *answer;
    feature->answer.gap = gap->text[0] ? *gap : own->gap;
    feature->version++;
    feature->is_stale = false;
    if (listener->show && answer == &own->answer)
        (answer->is_merged ? listener->show : listener->forget)(listener->context);
    jf_ask_for_display_now(&feature->services);
}

static jf_error gap_of(const jf_intake *intake)
{
    jf_error gap = {""};
    if (intake->gap.text[0])
        jf_error_set(&gap, "Run %d is not merged whole: %s", intake->run, intake->gap.text);
    return gap;
}

/* Whether it may be the present run that keeps earlier sweeps from being merged. */
static bool spoils_merge(const service *own)
{
    const jf_error *refusal = &own->answer.refusal;
    return !own->answer.is_merged && own->kept_answer.is_merged && own->holding.kept.sweeps > 0 &&
           jf_holds_present_run(&own->holding) && !jf_blames_memory(refusal);
}

static jf_error rejection_of(const service *own, const jf_intake *intake)
{
    jf_error sentence;
    jf_error_set(&sentence, "Run %d is left out: %s", intake->run, own->answer.refusal.text);
    return sentence;
}

/* Stills are tried again after a failure, since each stands by itself. */
static void merge_so_far(service *own, jf_intake *intake)
{
    const double began = jf_now();
    const double patience = jf_processor_count() < PROCESSORS_TO_SPARE ? 4 : 1.5;
    merge(own, jf_merging_settings_of(own->feature)->request, false);
    own->due = began + fmax(merge_period, patience * (jf_now() - began));
    intake->is_cut &= own->holding.all.still_frames == 0;
    if (intake->is_void)
        return;
    const bool keeps_answer =
        spoils_merge(own) && jf_is_same_request(&own->answer.request, &own->kept_answer.request);
    const jf_error gap = keeps_answer ? rejection_of(own, intake) : gap_of(intake);
    show(own, keeps_answer ? &own->kept_answer : &own->answer, &gap);
}

/* No merge begins once the frames have ended, since it would hold up the final one. */
static void follow_run(service *own, jf_intake *intake)
{
    const jf_merging *feature = own->feature;
    const bool has_news =
        feature->merging_since > 0 || feature->is_stale ||
        !jf_is_same_request(&own->answer.request, &jf_merging_settings_of(feature)->request);
    const double now = jf_now();
    if (intake->takes_frames && has_news && now >= own->due)
        merge_so_far(own, intake);
    else
        await_change(own, fmin(now + look_period, own->due > now ? own->due : INFINITY));
}

/* Nothing is ever replaced: a merge under other settings gets a folder within the run's. */
static void write_files(service *own, int32_t run)
{
    jf_merging *feature = own->feature;
    char name[32];
    snprintf(name, sizeof name, "remerged_%u", own->writings);
    jf_path folder = jf_path_in(own->folder, name);
    if (own->writings++ == 0)
        snprintf(folder.text, sizeof folder.text, "%s", own->folder);
    own->written = own->answer.request.merge;
    jf_exported exported = {0};
    jf_error cause;
    unlock(own);
    const bool is_written =
        jf_export_merged(folder.text, &own->merged, own->strategy, &exported, &cause);
    lock(own);
    if (!is_written)
        jf_health_note_loss(feature->services.health, &cause, "Run %d lacks merged files", run);
    if (!is_on_display(own))
        return;
    feature->file_failure = is_written ? (jf_error){""} : cause;
    snprintf(feature->path, sizeof feature->path, "%.*s", JF_TEXT_SIZE - 1, folder.text);
}

/* A group that was given may be all that is wrong, and then the run must stay. */
static bool is_of_other_crystal(service *own, const jf_merge_request *request)
{
    jf_error refusal;
    if (!spoils_merge(own) || !request->merge.space_group[0])
        return spoils_merge(own);
    unlock(own);
    jf_merged_free(&own->merged);
    const bool is_merged =
        jf_holding_merge(&own->holding, &(jf_merge_settings){0}, &own->merged, &refusal);
    lock(own);
    return !is_merged && !jf_blames_memory(&refusal);
}

/* A few stills are always left out. A third of a run's are of another sample, or a mixture. */
static void note_unlike_stills(const service *own, int32_t run, jf_error *gap)
{
    const double stills = (double)own->answer.stills - (double)own->kept_answer.stills;
    const double unlike_stills =
        (double)own->answer.unlike_stills - (double)own->kept_answer.unlike_stills;
    if (!gap->text[0] && unlike_stills >= fmax(TELLING_UNLIKE_STILLS, stills / 3))
        jf_error_set(gap,
                     "With run %d, %.0f crystals are left out: their cell or intensities are not "
                     "those of the rest",
                     run, unlike_stills);
}

/* Returns whether the run is in the merge. */
static bool give_final_answer(service *own, const jf_intake *intake)
{
    jf_error gap = gap_of(intake);
    merge(own, intake->request, true);
    if (is_of_other_crystal(own, &intake->request)) {
        gap = rejection_of(own, intake);
        jf_holding_drop_run(&own->holding);
        merge(own, intake->request, true);
    }
    const bool is_in_merge = jf_holds_present_run(&own->holding);
    if (!is_in_merge && !gap.text[0] && own->holding.kept.runs > 0)
        jf_error_set(&gap, "Run %d gave no whole reflections", intake->run);
    note_unlike_stills(own, intake->run, &gap);
    jf_holding_keep_run(&own->holding);
    own->kept_answer = own->answer;
    own->gap = gap;
    show(own, &own->answer, &gap);
    return is_in_merge;
}

static void conclude_run(service *own, const jf_intake *intake)
{
    jf_merging *feature = own->feature;
    const bool is_in_merge = give_final_answer(own, intake);
    const jf_error *refusal = &own->answer.refusal;
    if (refusal->text[0] && intake->has_files && !is_on_display(own))
        jf_health_note_loss(feature->services.health, refusal, "Run %d lacks merged files",
                            intake->run);
    if (!is_in_merge)
        return;
    feature->is_writing = intake->has_files && own->answer.is_merged;
    while (intake->has_files && intake->awaits_folder && !feature->is_stopping)
        await_change(own, INFINITY);
    memcpy(own->folder, intake->folder, sizeof own->folder);
    own->writings = 0;
    if (is_on_display(own))
        feature->path[0] = feature->file_failure.text[0] = '\0';
    if (own->folder[0] && own->answer.is_merged)
        write_files(own, intake->run);
    else if (feature->is_writing && is_on_display(own))
        jf_error_set(&feature->file_failure, "the run has no folder; ReflectionMessage says why");
}

static void retire_first(jf_merging *feature)
{
    jf_intake *intake = feature->first;
    feature->first = intake->next;
    feature->merging_since = 0;
    jf_empty_observation_queue(&intake->queue);
    free(intake);
}

static void finish_task(service *own)
{
    own->feature->is_writing = false;
    jf_runs_note_progress(own->feature);
    unlock(own);
    jf_merged_free(&own->merged);
    lock(own);
}

static void serve_run(service *own, jf_intake *intake)
{
    const bool is_complete = !intake->takes_frames && !intake->awaits_rows;
    if (intake->is_void) {
        unlock(own);
        jf_holding_drop_run(&own->holding);
        lock(own);
        own->answer.verdict = own->kept_answer.verdict;
    } else {
        take_queue(own, intake);
        if (!is_complete) {
            if (!intake->is_void && (intake->takes_frames || intake->awaits_rows))
                follow_run(own, intake);
            return;
        }
        conclude_run(own, intake);
    }
    retire_first(own->feature);
    finish_task(own);
}

static void merge_again(service *own)
{
    jf_merging *feature = own->feature;
    merge(own, jf_merging_settings_of(feature)->request, true);
    own->kept_answer = own->answer;
    show(own, &own->answer, &own->gap);
    const jf_merge_settings *settings = &own->answer.request.merge;
    feature->is_writing = own->folder[0] && own->answer.is_merged &&
                          (own->writings == 0 || settings->d_min != own->written.d_min ||
                           strcmp(settings->space_group, own->written.space_group) != 0);
    if (feature->is_writing)
        write_files(own, feature->run);
    finish_task(own);
}

static void *serve(void *context)
{
    service *own = context;
    jf_merging *feature = own->feature;
    const locale_t earlier = jf_begin_c_locale();
    lock(own);
    while (!feature->is_stopping) {
        const uint64_t series = feature->first ? feature->first->series : feature->series;
        if (series != own->series)
            enter_series(own, series);
        else if (feature->first)
            serve_run(own, feature->first);
        else if (jf_answer_is_outdated(feature))
            merge_again(own);
        else
            await_change(own, INFINITY);
    }
    unlock(own);
    jf_end_c_locale(earlier);
    return NULL;
}

bool jf_merging_is_busy(const void *self)
{
    const jf_merging *own = self;
    return own->first || own->is_writing || jf_answer_is_outdated(own);
}

bool jf_start_service(jf_merging *feature, jf_error *error)
{
    if (feature->service)
        return true;
    service *own = jf_allocate(1, sizeof *own, error);
    if (!own)
        return false;
    own->feature = feature;
    if (jf_thread_start(&own->thread, "jfMerge", serve, own, error))
        feature->service = own;
    else
        free(own);
    return feature->service != NULL;
}

static bool owes_files(const jf_merging *feature)
{
    for (const jf_intake *each = feature->first; each; each = each->next)
        if (each->has_files && !each->is_void)
            return true;
    return false;
}

/* Only files are worth waiting for. */
void jf_stop_service(jf_merging *feature)
{
    service *own = feature->service;
    const double deadline = jf_now() + exit_seconds;
    if (!own)
        return;
    lock(own);
    if (feature->open)
        jf_runs_stop_at_exit(feature);
    while (owes_files(feature) && jf_now() < deadline)
        await_change(own, fmin(deadline, jf_now() + look_period));
    feature->is_stopping = true;
    pthread_cond_broadcast(&feature->changed);
    unlock(own);
    pthread_join(own->thread, NULL);
    lock(own);
    while (feature->first)
        retire_first(feature);
    unlock(own);
    jf_merged_free(&own->merged);
    jf_holding_free(&own->holding);
    free(own);
    feature->service = NULL;
}
