/* One pass over one file. */
#include <stdlib.h>
#include <string.h>

#include "cli/process/job.h"

enum { MOST_ADDED_SETTINGS = 20, LEAST_SPOTS_A_FRAME = 5 };

/* Of two values for a setting, the later holds. */
static void assign(jf_call *call, const char *name, double number)
{
    jf_error unused;
    call->assignments[call->assignment_count++] = (jf_assignment){
        .param = jf_param_find(&jf_analyser_table, name, &unused), .value.number = number};
}

static void assign_default(jf_call *call, const char *name, double number)
{
    if (!jf_call_sets(call, name))
        assign(call, name, number);
}

static void assign_cell(jf_call *call, const jf_known_cell *known)
{
    assign(call, "IndexMode", JF_INDEX_KNOWN_CELL);
    assign(call, "CellA", known->cell.a);
    assign(call, "CellB", known->cell.b);
    assign(call, "CellC", known->cell.c);
    assign(call, "CellAlpha", known->cell.alpha);
    assign(call, "CellBeta", known->cell.beta);
    assign(call, "CellGamma", known->cell.gamma);
    assign(call, "Centring", known->centring);
}

/* A rotation's frames need no predictions of their own, unless their results are kept. */
static void assign_integration(jf_call *call, const jf_process_job *job)
{
    const bool is_recorded = jf_call_sets(call, "ResultsFile");
    assign(call, "IntegrateEnable", true);
    assign(call, "RunMode", job->rotates ? JF_RUN_ROTATION : JF_RUN_SERIAL);
    assign(call, "RunArm", true);
    assign(call, "ReflectionMemory", job->megabytes);
    assign_default(call, "PredictEnable", !job->rotates || is_recorded);
    if (is_recorded)
        assign(call, "ResultsFlush", true);
}

static void assign_own(jf_call *call, const jf_process_job *job, jf_pass_kind kind)
{
    assign(call, "MergeEnable", false); /* all the files are merged together, at the end */
    if (kind == JF_SURVEY) {
        assign(call, "IndexMode", JF_INDEX_OFF); /* or it would hide a ModelFile's lattice */
        return;
    }
    if (job->has_found_cell)
        assign_cell(call, &job->found);
    assign_default(call, "IndexMode", job->needs_cell ? JF_INDEX_ANY_CELL : JF_INDEX_KNOWN_CELL);
    if (!job->rotates)
        assign(call, "ScanStep", 0);
    if (kind == JF_SEARCH)
        assign(call, "PredictEnable", false);
    else
        assign_integration(call, job);
}

/* Only the last pass runs commands, arms a run or records results. */
static bool has_effects(const jf_assignment *assignment)
{
    const char *name = assignment->param->name;
    return assignment->param->role == JF_COMMAND || strcmp(name, "RunMode") == 0 ||
           strcmp(name, "ResultsFile") == 0;
}

/* An empty ResultsFile is none. */
static bool is_void(const jf_assignment *assignment)
{
    return strcmp(assignment->param->name, "ResultsFile") == 0 && !assignment->value.text[0];
}

bool jf_pass_open(jf_pass *pass, const jf_process_job *job, jf_file_part part, jf_pass_kind kind,
                  jf_error *error)
{
    const jf_call *given = job->call;
    jf_call *call = &pass->call;
    *pass = (jf_pass){.call = *given};
    call->input = part.path, call->first = part.first, call->count = part.frames;
    call->assignment_count = 0;
    call->assignments = jf_allocate(given->assignment_count + MOST_ADDED_SETTINGS,
                                    sizeof *call->assignments, error);
    if (!call->assignments)
        return false;
    for (const jf_assignment *each = given->assignments;
         each < given->assignments + given->assignment_count; each++)
        if (kind == JF_INTEGRATION ? !is_void(each) : !has_effects(each))
            call->assignments[call->assignment_count++] = *each;
    assign_own(call, job, kind);
    return jf_playback_open(&pass->playback, call, error);
}

bool jf_pass_begin(jf_pass *pass, const jf_process_job *job, jf_error *error)
{
    jf_playback *playback = &pass->playback;
    if (!jf_playback_allocate(playback, error) ||
        !jf_session_begin(&playback->session, playback->count, playback->buffer_count, true, error))
        return false;
    playback->session.progress = job->progress;
    return true;
}

bool jf_pass_end(jf_pass *pass, jf_process_job *job, jf_error *error)
{
    jf_session *session = &pass->playback.session;
    const bool has_ended = jf_session_end(session, error);
    job->progress = session->progress;
    job->progress.earlier += session->done;
    jf_error_set(&job->backend, "%s", jf_session_read(session, "BackendMessage").text);
    return has_ended;
}

void jf_pass_close(jf_pass *pass)
{
    jf_playback_close(&pass->playback);
    free(pass->call.assignments);
}

/* A rotation's last word counts, and of stills that of the one with the most spots. */
void jf_see_frame(jf_frames_seen *seen, const jf_result *result)
{
    const jf_scalars *scalars = &result->scalars;
    seen->frames++;
    seen->analysed += jf_is_analysed(result);
    seen->hits += scalars->frame_class == JF_CLASS_HIT;
    seen->indexed += scalars->index.indexed != 0;
    seen->spots += (uint64_t)scalars->spots;
    if (result->index_reason.text[0] &&
        (result->place.width != 0 || scalars->spots >= seen->reason_spots))
        seen->reason = result->index_reason, seen->reason_spots = scalars->spots;
}

jf_error jf_name_of_part(const jf_file_part *part)
{
    jf_error name;
    if (part->is_split)
        jf_error_set(&name, "%s, frames %u to %u", part->path, part->first,
                     part->first + part->frames - 1);
    else
        jf_error_set(&name, "%s", part->path);
    return name;
}

jf_error jf_explain_no_lattice(const jf_process_job *job, const jf_frames_seen *seen)
{
    jf_error sentence;
    const double spots = (double)seen->spots / (double)JF_MAX(seen->analysed, 1);
    if (seen->hits == 0 && spots < LEAST_SPOTS_A_FRAME)
        jf_error_set(&sentence, "the frames are blank: they have %.1f spots each", spots);
    else if (job->cell_source)
        jf_error_set(&sentence, "it is left out, since it does not have the cell of %s: %s",
                     jf_name_of_part(job->cell_source).text, seen->reason.text);
    else
        jf_error_set(&sentence, "no lattice was found: %s%s", seen->reason.text,
                     job->needs_cell ? "; a known cell (CellA and so on) may help" : "");
    return sentence;
}
