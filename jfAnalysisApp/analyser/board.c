#include "analyser/board.h"

#include <stdlib.h>
#include <string.h>

static const double overload_seconds = 1;

void jf_board_free(jf_board *board)
{
    free(board->spots.data);
    free(board->millers.data);
    free(board->reflections.data);
    free(board->intensities.data);
    free(board->profile.data);
    free(board->photons.data);
    free(board->clusters.data);
    free(board->occupancy.data);
    free(board->defects);
}

static void note_frame(jf_board *board, const jf_result *result, jf_severity severity, double out)
{
    board->frame_severity = severity;
    board->overloaded &= out < board->overload_until;
    if (severity != JF_NO_ALARM)
        jf_error_set(&board->frame_problem, "Frame %d: %s", result->frame.id, result->message.text);
    if (severity == JF_MAJOR)
        snprintf(board->state.last_error, JF_TEXT_SIZE, "%s", board->frame_problem.text);
}

void jf_board_count(jf_board *board, const jf_result *result, double arrived, double out)
{
    jf_state *state = &board->state;
    state->offered++;
    switch (jf_result_status(result)) {
    case JF_FRAME_SKIPPED:
        state->skipped++;
        break;
    case JF_FRAME_DROPPED:
        state->dropped++;
        board->overloaded = true;
        board->overload_until = out + overload_seconds;
        break;
    case JF_FRAME_REFUSED:
    case JF_FRAME_FAILED:
        state->refused++;
        note_frame(board, result, JF_MAJOR, out);
        break;
    default:
        state->analysed++;
        if (result->scalars.index.indexed)
            board->found = result->found;
        if (result->has_evidence)
            jf_geometry_sums_add(&board->geometry_sums, &result->geometry, &result->evidence);
        note_frame(board, result, result->message.text[0] ? JF_MINOR : JF_NO_ALARM, out);
        jf_meters_count(&board->meters, result, arrived, out, state);
    }
}

void jf_board_follow_collection(jf_board *board, const jf_frame_place *place)
{
    jf_collection_tally *tally = &board->collection;
    if (place->collection > tally->collection)
        *tally = (jf_collection_tally){.collection = place->collection};
    if (place->collection != tally->collection || place->is_further_threshold)
        return;
    tally->images = place->images;
    tally->came++;
    tally->span = JF_MAX(tally->span, place->image_number + 1 - place->first_image);
    tally->doubt = place->doubt ? place->doubt : tally->doubt;
}

void jf_board_end_collection(jf_board *board, const jf_collection_end *end)
{
    jf_collection_tally *tally = &board->collection;
    jf_scalars *shown = &board->shown.scalars;
    tally->has_ended = true;
    tally->span = JF_MAX(tally->span, end->span);
    if (!end->doubt)
        return;
    tally->doubt = end->doubt;
    jf_error_set(&tally->problem,
                 "The image numbers and angles of collection %d are unknown, since %s",
                 end->collection, end->doubt);
    snprintf(board->state.last_error, JF_TEXT_SIZE, "%s", tally->problem.text);
    if (shown->collection == end->collection)
        shown->image_number = JF_UNKNOWN_IMAGE, shown->angle = NAN;
}

static const void *copy_rows(jf_buffer *buffer, const void *rows, int32_t count, size_t size,
                             jf_error *error)
{
    const size_t bytes = (size_t)JF_MIN(count, JF_LIST_LENGTH) * size;
    return rows && bytes > 0 && jf_buffer_reserve(buffer, bytes, error)
               ? memcpy(buffer->data, rows, bytes)
               : NULL;
}

/* Only those whose reflections are on the board too. */
static int32_t shown_intensities(const jf_result *shown)
{
    int32_t count = shown->reflections ? JF_MIN(shown->scalars.integrated, JF_LIST_LENGTH) : 0;
    while (count > 0 && shown->intensities[count - 1].reflection >= JF_LIST_LENGTH)
        count--;
    return count;
}

bool jf_board_show(jf_board *board, const jf_result *result, jf_error *error)
{
    const jf_scalars *scalars = &result->scalars;
    jf_result *shown = &board->shown;
    *shown = *result;
    shown->experiment = NULL;
    shown->conditions = NULL;
    error->text[0] = '\0';
    shown->spots = copy_rows(&board->spots, result->spots, scalars->spots, sizeof(jf_spot), error);
    shown->millers =
        copy_rows(&board->millers, result->millers, scalars->spots, sizeof(jf_miller), error);
    shown->reflections = copy_rows(&board->reflections, result->reflections, scalars->predicted,
                                   sizeof(jf_reflection), error);
    board->intensity_count = shown_intensities(shown);
    shown->intensities = copy_rows(&board->intensities, result->intensities, board->intensity_count,
                                   sizeof(jf_intensity), error);
    shown->profile.values = copy_rows(&board->profile, result->profile.values,
                                      (int32_t)result->profile.bins, sizeof(float), error);
    shown->photons =
        copy_rows(&board->photons, result->photons, scalars->photons, sizeof(jf_photon), error);
    shown->clusters = copy_rows(&board->clusters, result->clusters, scalars->strips.kept,
                                sizeof(jf_strip_cluster), error);
    shown->occupancy = copy_rows(&board->occupancy, result->occupancy,
                                 (int32_t)result->module_count, sizeof(double), error);
    return !error->text[0];
}

static void forget_refusal(jf_board *board, size_t place)
{
    jf_refusal *refusal = &board->refusals[place];
    memmove(refusal, refusal + 1, (--board->refusal_count - place) * sizeof *refusal);
}

void jf_board_note_write(jf_board *board, const jf_param *param, const jf_error *error)
{
    for (size_t i = 0; i < board->refusal_count; i++)
        if (board->refusals[i].param == param)
            forget_refusal(board, i);
    if (!error)
        return;
    if (board->refusal_count == JF_MOST_REFUSALS)
        forget_refusal(board, 0);
    board->refusals[board->refusal_count++] = (jf_refusal){param, *error};
    snprintf(board->state.last_error, JF_TEXT_SIZE, "%s", error->text);
}

void jf_board_note_recorder(jf_board *board, jf_recorder_state recorder)
{
    jf_state *state = &board->state;
    snprintf(state->results_path, JF_TEXT_SIZE, "%s", recorder.path);
    state->results_written = (double)recorder.written;
    state->results_lost = (double)recorder.lost;
    board->recorder_fault = recorder.error;
}

void jf_board_note_health(jf_board *board, jf_health *health)
{
    jf_health_report report;
    jf_health_read(health, &report);
    if (report.losses == board->health.losses)
        report.latest = board->health.latest;
    else
        snprintf(board->state.last_error, JF_TEXT_SIZE, "%s", report.latest.text);
    board->health = report;
}

void jf_board_forget_lattices(jf_board *board)
{
    board->found = (jf_model){0};
    board->geometry_sums = (jf_geometry_sums){0};
}

void jf_board_clear_status(jf_board *board)
{
    board->refusal_count = 0;
    board->frame_severity = JF_NO_ALARM;
    board->overloaded = false;
    board->collection.problem.text[0] = '\0';
    board->state.last_error[0] = board->health.latest.text[0] = '\0';
    board->modes.pedestal_problem.text[0] = board->modes.hit_problem.text[0] = '\0';
}

void jf_board_reset_counters(jf_board *board)
{
    jf_state *state = &board->state;
    state->offered = state->analysed = state->dropped = state->refused = state->skipped = 0;
    board->meters = (jf_meters){0};
    board->overloaded = false;
}

static void set_status(jf_state *state, jf_severity severity, const char *message)
{
    state->status = (int32_t)severity;
    snprintf(state->status_message, sizeof state->status_message, "%s", message);
}

static void refresh_status(jf_board *board, const jf_setup *setup)
{
    jf_state *state = &board->state;
    if (board->frame_severity == JF_MAJOR) /* the later of the frame's error and a refusal */
        set_status(state, JF_MAJOR,
                   board->refusal_count ? state->last_error : board->frame_problem.text);
    else if (board->refusal_count > 0)
        set_status(state, JF_MAJOR, board->refusals[board->refusal_count - 1].error.text);
    else if (setup->contradiction.text[0])
        set_status(state, JF_MAJOR, setup->contradiction.text);
    else if (board->recorder_fault.text[0])
        set_status(state, JF_MAJOR, board->recorder_fault.text);
    else if (board->modes.pedestal_problem.text[0])
        set_status(state, JF_MAJOR, board->modes.pedestal_problem.text);
    else if (board->collection.problem.text[0])
        set_status(state, JF_MAJOR, board->collection.problem.text);
    else if (board->health.fallback.text[0]) /* the likely cause of any overload */
        set_status(state, JF_MINOR, board->health.fallback.text);
    else if (board->overloaded)
        set_status(state, JF_MINOR, JF_OVERLOAD_MESSAGE);
    else if (board->gather_problem.text[0])
        set_status(state, JF_MINOR, board->gather_problem.text);
    else if (setup->gap.text[0])
        set_status(state, JF_MINOR, setup->gap.text);
    else if (board->frame_severity == JF_MINOR)
        set_status(state, JF_MINOR, board->frame_problem.text);
    else if (board->modes.hit_problem.text[0])
        set_status(state, JF_MINOR, board->modes.hit_problem.text);
    else if (board->health.latest.text[0])
        set_status(state, JF_MINOR, board->health.latest.text);
    else if (state->results_lost > 0)
        set_status(state, JF_MINOR,
                   "ResultsFile lacks some frames: they came faster than they could be written, "
                   "memory ran out, or the file was overwritten");
    else if (state->suggestion.differs && setup->config.index.mode != JF_INDEX_OFF)
        set_status(state, JF_MINOR, state->suggestion.message);
    else
        set_status(state, JF_NO_ALARM, state->backend_message);
}

static void describe_defects(char *text, const jf_defect_settings *settings,
                             const jf_pipeline_state *pipeline)
{
    const char *frozen = settings->frozen ? "Frozen. " : "";
    if (!settings->enable)
        snprintf(text, JF_TEXT_SIZE, "Off: only the user's mask applies");
    else if (pipeline->frames_judged < settings->min_frames)
        snprintf(text, JF_TEXT_SIZE, "%sHot and dead verdicts need %d frames", frozen,
                 settings->min_frames);
    else if (pipeline->too_dark_for_dead >= 0.005)
        snprintf(
            text, JF_TEXT_SIZE,
            "%sVerdicts from %.0f frames. On %.0f%% of the detector the background is too low to "
            "call a pixel dead",
            frozen, pipeline->frames_judged, 100 * pipeline->too_dark_for_dead);
    else
        snprintf(text, JF_TEXT_SIZE, "%sVerdicts from %.0f frames", frozen,
                 pipeline->frames_judged);
}

static void describe_lattice(char *text, const jf_result *result)
{
    const jf_crystal *own = &result->crystals[0];
    const jf_unit_cell *cell = &own->cell;
    if (result->scalars.index.indexed)
        snprintf(text, JF_TEXT_SIZE,
                 "%c %.2f %.2f %.2f A, %.1f %.1f %.1f deg (%s) fits %d of %d spots", own->centring,
                 cell->a, cell->b, cell->c, cell->alpha, cell->beta, cell->gamma, own->bravais,
                 own->spots, result->scalars.spots);
    else if (result->index_reason.text[0])
        snprintf(text, JF_TEXT_SIZE, "Not indexed: %s", result->index_reason.text);
    else
        snprintf(text, JF_TEXT_SIZE, "Indexing was not tried");
}

static void describe_collection(char *text, const jf_collection_tally *tally)
{
    char planned[40] = "", lost[40] = "";
    if (tally->images > 0)
        snprintf(planned, sizeof planned, " of %lld", (long long)tally->images);
    if (tally->span > tally->came)
        snprintf(lost, sizeof lost, ", %lld did not", (long long)(tally->span - tally->came));
    if (tally->collection == 0)
        snprintf(text, JF_TEXT_SIZE, "No frame has come");
    else
        snprintf(text, JF_TEXT_SIZE, "Collection %d%s: %lld%s images came%s%s%s", tally->collection,
                 tally->has_ended ? " has ended" : "", (long long)tally->came, planned, lost,
                 tally->doubt ? ". Places are unknown, since " : "",
                 tally->doubt ? tally->doubt : "");
}

void jf_board_refresh(jf_board *board, const jf_setup *setup, const jf_pipeline_state *pipeline)
{
    jf_state *state = &board->state;
    state->backend = pipeline->backend;
    state->frames_judged = pipeline->frames_judged;
    snprintf(state->backend_message, JF_TEXT_SIZE, "%s", pipeline->description);
    snprintf(state->model_message, JF_TEXT_SIZE, "%s", setup->model_message);
    describe_defects(state->defect_message, &setup->config.defects, pipeline);
    /* The verdicts belong to the detector, and may change with no frame. */
    board->shown.scalars.defects =
        setup->config.defects.enable ? pipeline->defects : (jf_defect_counts){0};
    describe_lattice(state->index_message, &board->shown);
    describe_collection(state->collection_message, &board->collection);
    jf_suggest(&board->geometry_sums, &setup->config, &state->suggestion);
    jf_meters_read_latency(&board->meters, state);
    refresh_status(board, setup);
}

static size_t read_defects(const jf_board *board, size_t column, double *values, size_t capacity)
{
    const size_t count = JF_MIN(board->defect_count, capacity);
    for (size_t i = 0; i < count; i++) {
        const jf_defect *defect = &board->defects[i];
        values[i] = column == 0 ? defect->x : column == 1 ? defect->y : (uint32_t)defect->verdict;
    }
    return count;
}

static size_t read_numbers(const double *numbers, size_t count, double *values, size_t capacity)
{
    if (!numbers)
        return 0;
    count = JF_MIN(count, JF_MIN(capacity, (size_t)JF_LIST_LENGTH));
    memcpy(values, numbers, count * sizeof *values);
    return count;
}

/* The most rows of a list that were copied. */
static size_t rows_held(const jf_board *board, jf_list list)
{
    const jf_result *shown = &board->shown;
    switch (list) {
    case JF_SPOT_LIST:
        return shown->spots ? JF_LIST_LENGTH : 0;
    case JF_REFLECTION_LIST:
        return shown->reflections ? JF_LIST_LENGTH : 0;
    case JF_INTENSITY_LIST:
        return shown->intensities ? (size_t)board->intensity_count : 0;
    case JF_PROFILE_LIST:
        return shown->profile.values ? JF_LIST_LENGTH : 0;
    case JF_PHOTON_LIST:
        return shown->photons ? JF_LIST_LENGTH : 0;
    case JF_CLUSTER_LIST:
        return shown->clusters ? JF_LIST_LENGTH : 0;
    default:
        return JF_LIST_LENGTH;
    }
}

static const jf_list_format *const formats[] = {
    [JF_SPOT_LIST] = &jf_spot_format,           [JF_REFLECTION_LIST] = &jf_reflection_format,
    [JF_INTENSITY_LIST] = &jf_intensity_format, [JF_SHELL_LIST] = &jf_shell_format,
    [JF_PROFILE_LIST] = &jf_profile_format,     [JF_PHOTON_LIST] = &jf_photon_format,
    [JF_CLUSTER_LIST] = &jf_cluster_format};

size_t jf_board_read_list(const jf_board *board, const jf_param *param, double *values,
                          size_t capacity)
{
    const size_t list = param->offset / JF_MOST_COLUMNS, column = param->offset % JF_MOST_COLUMNS;
    if (list == JF_DEFECT_LIST)
        return read_defects(board, column, values, capacity);
    if (list == JF_OCCUPANCY_LIST)
        return read_numbers(board->shown.occupancy, board->shown.module_count, values, capacity);
    if (list == JF_SPECTRUM_LIST)
        return read_numbers(board->modes.spectrum, board->modes.bins, values, capacity);
    const jf_list_format *format = formats[list];
    const size_t most = JF_MIN(capacity, rows_held(board, (jf_list)list));
    const size_t count = JF_MIN(format->row_count(&board->shown), most);
    for (size_t i = 0; i < count; i++) {
        double row[JF_MOST_COLUMNS];
        format->fill_row(&board->shown, i, row);
        values[i] = row[column];
    }
    return count;
}
