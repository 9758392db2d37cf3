/* What the operator is told of gathering, and of a share of a stream. */
#include "analyser/inside.h"

static int64_t missing_frames(const jf_gathered_stream *stream)
{
    return stream->tally.counts[JF_OUTCOME_MISSING];
}

void jf_gather_forgive(jf_gather *gather)
{
    gather->folder.problem.text[0] = '\0';
    if (!gather->stream)
        return;
    gather->stream->forgiven_missing = missing_frames(gather->stream);
    gather->stream->forgiven_repeated = gather->stream->repeated;
}

void jf_gather_reset_counters(jf_gather *gather)
{
    if (gather->stream)
        jf_stream_restart(gather->stream);
    jf_gather_forgive(gather);
}

static bool find_lost_worker(const jf_gather *gather, int32_t up, jf_error *problem)
{
    for (size_t i = 0; i < gather->lane_count; i++) {
        const jf_worker_link *lane = gather->lanes[i];
        if (lane->is_up)
            continue;
        jf_error_set(problem, "%d of %zu workers answer. %s does not: %s", up, gather->lane_count,
                     lane->prefix, lane->problem.text);
        return true;
    }
    return false;
}

static bool differ(const double *first, const char *first_name, const jf_worker_link *lane,
                   jf_error *problem)
{
    const jf_param *row;
    for (size_t i = 0; (row = jf_compared_setting(i)) != NULL; i++)
        if (first[i] != lane->settings[i]) {
            jf_error_set(problem, "%s is not the same in %s as in %s, so their results differ",
                         row->name, lane->prefix, first_name);
            return true;
        }
    return false;
}

/* A gatherer that takes no frames need not be set up as its workers are. */
static bool find_difference(const jf_analyser *analyser, jf_error *problem)
{
    const jf_gather *gather = &analyser->gather;
    const bool works = gather->feed != JF_FEED_NONE;
    double own[JF_MOST_COMPARED_SETTINGS] = {0};
    jf_read_compared_settings(analyser, own);
    for (size_t i = 0; i < gather->lane_count; i++)
        if (differ(works ? own : gather->lanes[0]->settings,
                   works ? "this IOC" : gather->lanes[0]->prefix, gather->lanes[i], problem))
            return true;
    return false;
}

static void find_problem(const jf_analyser *analyser, const jf_gather_state *state,
                         jf_error *problem)
{
    const jf_gather *gather = &analyser->gather;
    const jf_gathered_stream *stream = gather->stream;
    if (find_lost_worker(gather, state->workers_up, problem) || find_difference(analyser, problem))
        return;
    if (missing_frames(stream) > stream->forgiven_missing)
        jf_error_set(problem, "No worker gave a result for %.0f frames",
                     (double)(missing_frames(stream) - stream->forgiven_missing));
    else if (stream->repeated > stream->forgiven_repeated)
        jf_error_set(
            problem,
            "Some frames were analysed twice, and counted once. Workers need "
            "the same PvGroup, PvBlock and PvTrigger, and a server that has the data distributor");
    else if (gather->folder.problem.text[0])
        jf_error_set(problem, "The defect sums could not be folded: %s",
                     gather->folder.problem.text);
    else if (state->file_lost > 0)
        jf_error_set(problem, "Results came faster than they could be written, and GatherFile "
                              "lacks some frames");
}

static void describe_file(jf_analyser *analyser)
{
    jf_board *board = &analyser->board;
    jf_recorder *recorder = analyser->gather.recorder;
    const jf_recorder_state file = recorder ? jf_recorder_read(recorder) : (jf_recorder_state){0};
    snprintf(board->state.gather.file_path, JF_TEXT_SIZE, "%s", file.path);
    board->state.gather.file_written = (double)file.written;
    board->state.gather.file_lost = (double)file.lost;
    if (file.error.text[0])
        board->recorder_fault = file.error;
}

static void read_counts(const jf_gather *gather, jf_gather_state *state)
{
    const jf_gathered_stream *stream = gather->stream;
    state->workers_up = 0;
    for (size_t i = 0; i < gather->lane_count; i++)
        state->workers_up += gather->lanes[i]->is_up;
    if (!stream)
        return;
    state->missing = (double)missing_frames(stream);
    state->frames = (double)(stream->tally.span + stream->unplaced) - state->missing;
    state->dropped = (double)stream->tally.counts[JF_OUTCOME_DROPPED];
    state->repeated = (double)stream->repeated;
}

/* In a share of a stream the scan's first frame may have gone elsewhere. */
static bool cannot_count_angles(const jf_analyser *analyser)
{
    const jf_place_rules rules = jf_rules_in_force(analyser);
    return rules.feed == JF_FEED_SHARE && rules.experiment.model.scan.step != 0 &&
           rules.scan_first_id < 0 && !rules.has_angle_attribute && !rules.has_number_attribute &&
           !analyser->collections.present.serial;
}

void jf_gather_describe(jf_analyser *analyser)
{
    const jf_gather *gather = &analyser->gather;
    jf_gather_state *state = &analyser->board.state.gather;
    jf_error *problem = &analyser->board.gather_problem;
    problem->text[0] = '\0';
    read_counts(gather, state);
    describe_file(analyser);
    if (jf_is_gathering(gather))
        find_problem(analyser, state, problem);
    if (problem->text[0] || !jf_is_gathering(gather))
        snprintf(state->message, JF_TEXT_SIZE, "%s", problem->text[0] ? problem->text : "Off");
    else
        snprintf(state->message, JF_TEXT_SIZE, "Gathering from %zu worker%s", gather->lane_count,
                 gather->lane_count == 1 ? "" : "s");
    if (cannot_count_angles(analyser))
        jf_error_set(problem, "This IOC gets only a share of the frames, so it cannot count their "
                              "angles: set ScanFirstId or AngleAttribute");
}
