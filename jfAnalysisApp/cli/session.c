#include "cli/session.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"

/* Warnings that differ only in their numbers are one warning. */
static bool same_words(const char *a, const char *b)
{
    static const char numerals[] = "0123456789.-";
    for (;; a++, b++) {
        a += strspn(a, numerals), b += strspn(b, numerals);
        if (*a != *b || !*a)
            return *a == *b;
    }
}

static void warn_once(jf_session *session, const jf_result *result)
{
    for (size_t i = 0; i < session->warning_count; i++)
        if (same_words(session->warnings[i].text, result->message.text))
            return;
    if (session->warning_count == JF_MAX_WARNINGS)
        return;
    session->warnings[session->warning_count++] = result->message;
    jf_progress_clear(&session->progress);
    jf_complain(0, "warning: frame %d: %s", result->frame.id, result->message.text);
}

static bool is_analysed(const jf_result *result)
{
    return jf_result_status(result) == JF_FRAME_OK || jf_result_status(result) == JF_FRAME_CROWDED;
}

static void count_frame(jf_session *session, const jf_result *result)
{
    session->done++;
    session->spots += (uint64_t)result->scalars.spots;
    session->predicted += (uint64_t)result->scalars.predicted;
    session->integrated += (uint64_t)result->scalars.integrated;
    if (result->scalars.index.indexed) {
        jf_model model = result->found;
        model.scan.frames = JF_MAX(model.scan.frames, session->scan_frames);
        jf_crystals_note(&session->crystals, result, &model);
    }
    if (is_analysed(result) && result->message.text[0])
        warn_once(session, result);
    if (!is_analysed(result) && session->unanalysed++ == 0) {
        session->first_unanalysed = result->frame.id;
        session->first_cause = result->message;
    }
}

/* Unless the user chose one, the picture is of the first frame with the most spots. */
static bool suits_picture(const jf_session *session, const jf_result *result)
{
    const jf_call *call = session->call;
    if (!call->picture || !is_analysed(result))
        return false;
    if (call->has_picture_frame)
        return (uint32_t)result->frame.id == call->picture_frame;
    return !session->overlay.taken || (size_t)result->scalars.spots > session->overlay.spot_count;
}

static bool record(jf_session *session, const jf_result *result, jf_error *error)
{
    return !session->recorder || jf_recorder_add(session->recorder, result) ||
           (jf_recorder_flush(session->recorder, error) &&
            jf_fail(error, "frame %d has too many results for results.h5", result->frame.id));
}

static void on_frame_done(void *context, const jf_result *result)
{
    jf_session *session = context;
    jf_error *error = &session->output_error;
    count_frame(session, result);
    if (!session->output_failed)
        session->output_failed =
            !jf_tables_add_frame(&session->tables, result, error) ||
            !record(session, result, error) ||
            (suits_picture(session, result) && !jf_overlay_take(&session->overlay, result, error));
    jf_progress_show(&session->progress, session->done);
    sem_post(&session->room);
}

bool jf_session_open(jf_session *session, const jf_call *call, jf_error *error)
{
    *session = (jf_session){.call = call};
    sem_init(&session->room, 0, 0);
    session->analyser = jf_analyser_create(&(jf_host){session, .frame_done = on_frame_done}, error);
    return session->analyser && jf_analyser_set(session->analyser, "ScanFirstId", "0", error);
}

void jf_session_close(jf_session *session)
{
    jf_error ignored;
    if (session->analyser)
        jf_analyser_destroy(session->analyser);
    jf_tables_close(&session->tables, &ignored);
    jf_recorder_close(session->recorder, &ignored);
    jf_overlay_free(&session->overlay);
    sem_destroy(&session->room);
}

typedef enum turn { WITH_SOURCES, WITH_VALUES, AFTER_FRAMES } turn;

static turn turn_of(const jf_param *param)
{
    static const char *const sources[] = {"Backend",       "HeaderFile",     "ModelFile",
                                          "MaskFile",      "GeometrySource", "ScanSource",
                                          "LatticeSource", "TrustedSource"};
    for (size_t i = 0; i < JF_COUNT(sources); i++)
        if (strcmp(param->name, sources[i]) == 0)
            return WITH_SOURCES;
    return param->role == JF_COMMAND ? AFTER_FRAMES : WITH_VALUES;
}

static bool apply(jf_session *session, turn now, jf_error *error)
{
    for (size_t i = 0; i < session->call->assignment_count; i++) {
        const jf_assignment *assignment = &session->call->assignments[i];
        if (turn_of(assignment->param) == now &&
            !jf_analyser_write(session->analyser, assignment->param, &assignment->value, error))
            return false;
    }
    return true;
}

bool jf_session_choose_sources(jf_session *session, jf_error *error)
{
    return apply(session, WITH_SOURCES, error);
}

/* What the IOC would show as a warning, or would wait for a command to do. */
static void warn_of_settings(const jf_session *session)
{
    const jf_call *call = session->call;
    jf_error gap;
    if (!jf_analyser_check_sources(session->analyser, &gap))
        jf_complain(0, "warning: %s", gap.text);
    if ((jf_call_sets(call, "HotMaskFile") || jf_call_sets(call, "HotBadPixelFile")) &&
        !jf_call_sets(call, "HotSave"))
        jf_complain(0, "warning: no mask is saved without HotSave=1");
}

bool jf_session_apply_settings(jf_session *session, jf_error *error)
{
    warn_of_settings(session);
    jf_analyser_adopt_files(session->analyser);
    return apply(session, WITH_VALUES, error);
}

static bool open_recorder(jf_session *session, jf_error *error)
{
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/results.h5", session->call->out);
    if (jf_make_folders(session->call->out, error))
        session->recorder =
            jf_recorder_open(path, (jf_recorder_options){.replaces = true, .waits = true}, error);
    return session->recorder != NULL;
}

bool jf_session_start(jf_session *session, uint32_t frames, unsigned in_flight, bool has_pixels,
                      jf_error *error)
{
    jf_config config;
    jf_analyser_read_config(session->analyser, &config);
    session->indexes = has_pixels && config.index.mode != JF_INDEX_OFF;
    session->scan_frames = session->call->first + frames;
    session->progress = jf_progress_start(frames);
    for (unsigned i = 0; i < in_flight; i++)
        sem_post(&session->room);
    return (!has_pixels || open_recorder(session, error)) &&
           jf_tables_open(&session->tables, session->call->out, has_pixels, error);
}

bool jf_session_wait_for_room(jf_session *session)
{
    while (sem_wait(&session->room) != 0 && errno == EINTR)
        continue;
    return !session->output_failed;
}

static bool write_defects(jf_session *session, size_t *count, jf_error *error)
{
    jf_defect *defects = jf_analyser_list_defects(session->analyser, count, error);
    if (!defects)
        return false;
    jf_tables_add_defects(&session->tables, defects, *count);
    free(defects);
    return true;
}

static void print_summary(jf_session *session, double seconds, bool has_pixels, size_t defects)
{
    char text[JF_TEXT_SIZE] = "";
    jf_error ignored;
    jf_analyser_get(session->analyser, "BackendMessage", text, &ignored);
    printf("Frames:      %u of %u in %.2f s (%.1f frames/s)\n", session->done - session->unanalysed,
           session->done, seconds, session->done / seconds);
    printf("Back end:    %s\n", text);
    if (has_pixels)
        printf("Spots:       %llu (%.1f a frame)\nDefects:     %zu\n",
               (unsigned long long)session->spots,
               (double)session->spots / JF_MAX(session->done - session->unanalysed, 1), defects);
    if (session->indexes)
        printf("Indexed:     %u of %u frames\n", session->crystals.indexed, session->done);
    jf_crystals_print_cell(&session->crystals);
    if (session->crystals.indexed &&
        jf_analyser_get(session->analyser, "GeometryMessage", text, &ignored))
        printf("Geometry:    %s\n", text);
    printf("Predictions: %llu\n", (unsigned long long)session->predicted);
    if (session->integrated)
        printf("Integrated:  %llu\n", (unsigned long long)session->integrated);
    printf("Results in:  %s\n", session->call->out);
}

static bool close_files(jf_session *session, jf_error *error)
{
    jf_recorder *recorder = session->recorder;
    session->recorder = NULL;
    return jf_recorder_close(recorder, error) && jf_tables_close(&session->tables, error) &&
           (!session->indexes ||
            jf_crystals_save(&session->crystals, session->call->out, session->call->input, error));
}

bool jf_session_finish(jf_session *session, jf_error *error)
{
    jf_analyser_drain(session->analyser);
    jf_progress_clear(&session->progress);
    const double seconds = jf_now() - session->progress.started;
    const bool has_pixels = session->recorder != NULL;
    size_t defects = 0;
    if (session->output_failed)
        return jf_fail(error, "%s", session->output_error.text);
    jf_error command_error; /* a command that fails must not cost the results */
    const bool commanded = apply(session, AFTER_FRAMES, &command_error);
    if ((has_pixels && !write_defects(session, &defects, error)) || !close_files(session, error))
        return false;
    print_summary(session, seconds, has_pixels, defects);
    return commanded || jf_fail(error, "%s", command_error.text);
}

bool jf_session_check_frames(const jf_session *session, jf_error *error)
{
    if (session->unanalysed == 0)
        return true;
    *error = session->first_cause;
    return jf_fail_in(error, "%u of %u frames not analysed, first frame %d", session->unanalysed,
                      session->done, session->first_unanalysed);
}
