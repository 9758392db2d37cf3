/* What the operator is told of gathering. */
#include "features/cluster/gather.h"

static int64_t missing_frames(const jf_gathered_stream *stream)
{
    return stream->tally.counts[JF_OUTCOME_MISSING];
}

void jf_gather_acknowledge(void *self)
{
    jf_gather *gather = self;
    gather->fold.problem.text[0] = '\0';
    if (!gather->stream)
        return;
    gather->stream->acknowledged_missing = missing_frames(gather->stream);
    gather->stream->acknowledged_repeated = gather->stream->repeated;
}

void jf_gather_reset_counters(void *self)
{
    jf_gather *gather = self;
    if (gather->stream)
        jf_stream_restart(gather->stream);
    jf_gather_acknowledge(gather);
}

static bool find_lost_worker(const jf_gather *gather, int32_t up, jf_error *problem)
{
    for (size_t i = 0; i < gather->link_count; i++) {
        const jf_worker_link *link = gather->links[i];
        if (link->is_up)
            continue;
        jf_error_set(problem, "%d of %zu workers answer. %s does not: %s", up, gather->link_count,
                     link->prefix, link->problem.text);
        return true;
    }
    return false;
}

static bool differ(const jf_gather *gather, const double *first, const char *first_name,
                   const jf_worker_link *link, jf_error *problem)
{
    const jf_param *row;
    for (size_t i = 0; (row = gather->compared[i]) != NULL; i++)
        if (first[i] != link->settings[i]) {
            jf_error_set(problem, "%s is not the same in %s as in %s, so their results differ",
                         row->name, link->prefix, first_name);
            return true;
        }
    return false;
}

/* A gatherer that takes no frames need not be set up as its workers are. */
static bool find_difference(const jf_gather *gather, jf_error *problem)
{
    const bool works = jf_read_queue(&gather->services).feed != JF_FEED_NONE;
    double own[JF_MOST_COMPARED_SETTINGS] = {0};
    jf_read_compared_settings(gather, own);
    for (size_t i = 0; i < gather->link_count; i++)
        if (differ(gather, works ? own : gather->links[0]->settings,
                   works ? "this IOC" : gather->links[0]->prefix, gather->links[i], problem))
            return true;
    return false;
}

static void find_problem(const jf_gather *gather, const jf_gather_state *state, jf_error *problem)
{
    const jf_gathered_stream *stream = gather->stream;
    if (find_lost_worker(gather, state->workers_up, problem) || find_difference(gather, problem))
        return;
    if (missing_frames(stream) > stream->acknowledged_missing)
        jf_error_set(problem, "No worker gave a result for %.0f frames",
                     (double)(missing_frames(stream) - stream->acknowledged_missing));
    else if (stream->repeated > stream->acknowledged_repeated)
        jf_error_set(
            problem,
            "Some frames were analysed twice, and counted once. Workers need "
            "the same PvGroup, PvBlock and PvTrigger, and a server that has the data distributor");
    else if (gather->fold.problem.text[0])
        jf_error_set(problem, "The defect sums could not be folded: %s", gather->fold.problem.text);
    else if (state->file.lost > 0)
        jf_error_set(problem, "Results came faster than they could be written, and GatherFile "
                              "lacks some frames");
}

static void read_counts(const jf_gather *gather, jf_gather_state *state)
{
    const jf_gathered_stream *stream = gather->stream;
    state->workers_up = 0;
    for (size_t i = 0; i < gather->link_count; i++)
        state->workers_up += gather->links[i]->is_up;
    if (!stream)
        return;
    state->missing = (double)missing_frames(stream);
    state->frames = (double)(stream->tally.span + stream->unplaced) - state->missing;
    state->dropped = (double)stream->tally.counts[JF_OUTCOME_DROPPED];
    state->repeated = (double)stream->repeated;
}

void jf_gather_report(void *self, jf_report *report)
{
    const jf_gather *gather = self;
    jf_gather_state *state = jf_own_state(self);
    jf_error problem = {""};
    read_counts(gather, state);
    state->folded_frames = gather->fold.folded_frames;
    jf_recording_report(&gather->file, &state->file, &report->problem);
    if (jf_is_gathering(gather))
        find_problem(gather, state, &problem);
    jf_note_problem(&report->problem, JF_WARNING, problem.text);
    if (problem.text[0] || !jf_is_gathering(gather))
        snprintf(state->message, JF_TEXT_SIZE, "%s", problem.text[0] ? problem.text : "Off");
    else
        snprintf(state->message, JF_TEXT_SIZE, "Gathering from %zu worker%s", gather->link_count,
                 gather->link_count == 1 ? "" : "s");
}
