#include "cli/session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "features/runs/intensities/reflection_state.h"
#include "features/runs/merging/merge_state.h"
#include "features/runs/run.h"

static void warn_of_frame(jf_session *session, const jf_result *result)
{
    const jf_call *call = session->call;
    const bool names_file = call->input_count > 1;
    if (!jf_is_new_warning(call, &result->message))
        return;
    jf_progress_clear(&session->progress);
    jf_complain(0, "warning: %s%sframe %d: %s", names_file ? call->input : "",
                names_file ? ": " : "", result->frame.id, result->message.text);
}

static void note_unindexed(jf_session *session, const jf_result *result)
{
    if (!result->index_reason.text[0] ||
        (session->index_reason.text[0] && result->scalars.spots < session->unindexed_spots))
        return;
    session->index_reason = result->index_reason;
    session->unindexed_frame = result->frame.id;
    session->unindexed_spots = result->scalars.spots;
}

void jf_crystals_note(jf_crystals *found, const jf_result *result, const jf_model *model)
{
    const bool rotates = model->scan.step != 0;
    if (found->indexed++ && !rotates && result->crystals[0].spots <= found->best.spots)
        return;
    found->frame = result->frame.id;
    found->best = result->crystals[0];
    found->model = *model;
    found->model.has_scan = rotates; /* a still's lattice is in the laboratory already */
}

bool jf_crystals_save(const jf_session *session, const char *frames_path, jf_error *error)
{
    const jf_crystals *found = &session->crystals;
    return !found->indexed ||
           jf_save_found_model(session->analyser,
                               jf_path_in(session->call->out, "indexed.expt").text, &found->model,
                               &found->wedges, frames_path, error);
}

static void count_frame(jf_session *session, const jf_result *result)
{
    session->done++;
    note_unindexed(session, result);
    session->spots += (uint64_t)result->scalars.spots;
    session->predicted += (uint64_t)result->scalars.predicted;
    session->integrated += (uint64_t)result->scalars.integrated;
    session->photons += (uint64_t)result->scalars.photons;
    session->clusters += (uint64_t)result->scalars.strips.kept;
    session->malformed += (uint64_t)result->scalars.strips.malformed;
    session->occupancy += result->scalars.strips.occupancy;
    if (result->scalars.index.indexed) {
        jf_model model = result->found;
        if (!result->experiment->has_own_angles || model.scan.frames > result->place.shot)
            model.scan.frames = JF_MAX(model.scan.frames, session->scan_frames);
        jf_crystals_note(&session->crystals, result, &model);
        jf_wedges_note(&session->crystals.wedges, result);
    }
    if (jf_is_analysed(result) && result->message.text[0])
        warn_of_frame(session, result);
    /* Only dark frames are skipped here. */
    if (!jf_is_analysed(result) && jf_result_status(result) != JF_FRAME_SKIPPED &&
        session->unanalysed++ == 0) {
        session->first_unanalysed = result->frame.id;
        session->first_cause = result->message;
    }
}

/* Unless the user chose one, the picture is of the first frame with the most spots. */
static bool suits_picture(const jf_session *session, const jf_result *result)
{
    const jf_call *call = session->call;
    if (!call->picture || !jf_is_analysed(result) || session->takes_pedestals)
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
    if (session->observe)
        session->observe(session->observer, result);
    else if (!session->output_failed)
        session->output_failed =
            !jf_tables_add_frame(&session->tables, result, error) ||
            !record(session, result, error) ||
            (session->converted &&
             !jf_nxmx_append(session->converted,
                             result->converted ? result->converted : session->error_pixels,
                             error)) ||
            (suits_picture(session, result) && !jf_overlay_take(&session->overlay, result, error));
    jf_progress_show(&session->progress, session->done);
    sem_post(&session->room);
}

static void on_hits(void *context, const jf_hit_list *list)
{
    jf_session *session = context;
    if (!session->observe && !session->output_failed)
        session->output_failed =
            !jf_tables_add_events(&session->tables, list, &session->output_error);
}

bool jf_session_open(jf_session *session, const jf_call *call, jf_error *error)
{
    *session = (jf_session){.call = call};
    sem_init(&session->room, 0, 0);
    session->analyser = jf_analyser_create(&(jf_host){session, .frame_done = on_frame_done}, error);
    if (!session->analyser)
        return false;
    jf_analyser_listen_for_hits(session->analyser, on_hits, session);
    return true;
}

static bool close_converted(jf_session *session, jf_error *error)
{
    const bool closed = !session->converted || jf_nxmx_close(session->converted, error);
    session->converted = NULL;
    return closed;
}

void jf_session_close(jf_session *session)
{
    jf_error ignored;
    jf_analyser_destroy(session->analyser);
    jf_tables_close(&session->tables, &ignored);
    jf_recorder_close(session->recorder, &ignored);
    close_converted(session, &ignored);
    free(session->error_pixels);
    free(session->crystals.wedges.all.data);
    jf_overlay_free(&session->overlay);
    sem_destroy(&session->room);
}

jf_config jf_session_config(const jf_session *session)
{
    jf_config config;
    jf_analyser_read_config(session->analyser, &config);
    return config;
}

bool jf_session_set(jf_session *session, const char *name, double number, jf_error *error)
{
    const jf_param *param = jf_param_find(&jf_analyser_table, name, error);
    return param &&
           jf_analyser_write(session->analyser, param, &(jf_value){.number = number}, error);
}

bool jf_run_is(const jf_session *session, const char *mode)
{
    char label[JF_TEXT_SIZE];
    jf_error unused;
    return session->has_run && jf_analyser_get(session->analyser, "RunMode", label, &unused) &&
           strcmp(label, mode) == 0;
}

jf_value jf_session_read(const jf_session *session, const char *name)
{
    jf_value value = {.number = NAN};
    jf_error unknown;
    const jf_param *param = jf_param_find(&jf_analyser_table, name, &unknown);
    if (param)
        jf_analyser_read(session->analyser, param, &value);
    return value;
}

bool jf_session_read_list(const jf_session *session, const char *name, jf_numbers *list,
                          jf_error *error)
{
    const jf_param *row = jf_param_find(&jf_analyser_table, name, error);
    *list = (jf_numbers){row ? jf_allocate(jf_list_length(row), sizeof(double), error) : NULL, 0};
    if (list->values)
        list->count =
            jf_analyser_read_list(session->analyser, row, list->values, jf_list_length(row));
    return list->values != NULL;
}

typedef enum turn { WITH_HEADER, WITH_SOURCES, WITH_VALUES, BEFORE_FRAMES, AFTER_FRAMES } turn;

static turn turn_of(const jf_param *param)
{
    static const char *const sources[] = {"Backend",        "ModelFile",      "MaskFile",
                                          "GeometrySource", "ScanSource",     "LatticeSource",
                                          "TrustedSource",  "ModelExperiment"};
    if (strcmp(param->name, "HeaderFile") == 0)
        return WITH_HEADER;
    for (size_t i = 0; i < JF_COUNT(sources); i++)
        if (strcmp(param->name, sources[i]) == 0)
            return WITH_SOURCES;
    if (strcmp(param->name, "PedestalStart") == 0 || strcmp(param->name, "RunArm") == 0)
        return BEFORE_FRAMES;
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

bool jf_session_choose_header(jf_session *session, jf_error *error)
{
    return apply(session, WITH_HEADER, error);
}

bool jf_session_choose_other_sources(jf_session *session, jf_error *error)
{
    return apply(session, WITH_SOURCES, error);
}

bool jf_session_choose_sources(jf_session *session, jf_error *error)
{
    return jf_session_choose_header(session, error) &&
           jf_session_choose_other_sources(session, error);
}

/* What the IOC would show as a warning, or would wait for a command to do. */
static void warn_of_settings(const jf_session *session)
{
    const jf_call *call = session->call;
    jf_error gap;
    if (!jf_analyser_check_sources(session->analyser, &gap))
        jf_warn_once(call, "%s", gap.text);
    if ((jf_call_sets(call, "HotMaskFile") || jf_call_sets(call, "HotBadPixelFile")) &&
        !jf_call_sets(call, "HotSave"))
        jf_warn_once(call, "no mask is saved without HotSave=1");
    if (jf_call_sets(call, "PedestalSaveFile") && !jf_call_sets(call, "PedestalSave"))
        jf_warn_once(call, "no pedestals are saved without PedestalSave=1");
}

bool jf_session_apply_settings(jf_session *session, jf_error *error)
{
    warn_of_settings(session);
    jf_analyser_open_sources(session->analyser);
    return apply(session, WITH_VALUES, error);
}

static void warn_of_results_file(void *context, const jf_error *news)
{
    (void)context;
    if (news)
        jf_complain(0, "warning: %s", news->text);
}

static bool open_recorder(jf_session *session, jf_error *error)
{
    const jf_recorder_options options = {
        .replaces = true, .waits = true, .tell = warn_of_results_file};
    session->recorder = jf_recorder_open(jf_path_in(session->call->out, "results.h5").text,
                                         &jf_analyser_table, options, error);
    return session->recorder != NULL;
}

static bool set_unless_given(jf_session *session, const char *name, uint32_t number,
                             jf_error *error)
{
    return jf_call_sets(session->call, name) || jf_session_set(session, name, number, error);
}

/* Unless the user says how many, every frame is a dark one. */
static bool start_pedestals(jf_session *session, uint32_t frames, jf_error *error)
{
    session->takes_pedestals = jf_call_number(session->call, "PedestalStart", 0) != 0;
    return !session->takes_pedestals ||
           (set_unless_given(session, "PedestalFrames", JF_MIN(frames, JF_MAX_DARK_FRAMES),
                             error) &&
            jf_analyser_set(session->analyser, "PedestalStart", "1", error));
}

/* The scan tells the kind of run, and the merged files are not to be lost. */
static bool prepare_merge(jf_session *session, jf_error *error)
{
    const jf_call *call = session->call;
    const bool rotates = jf_session_config(session).model.scan.step != 0;
    return set_unless_given(session, "RunMode", rotates ? JF_RUN_ROTATION : JF_RUN_SERIAL, error) &&
           (jf_call_sets(call, "ReflectionFolder") ||
            (jf_make_folders(call->out, error) &&
             jf_analyser_set(session->analyser, "ReflectionFolder", call->out, error)));
}

/* To choose a RunMode or a merge is to ask for a run. It ends with the file, however slow the disk.
 */
static bool arm_run(jf_session *session, jf_error *error)
{
    const jf_call *call = session->call;
    const bool merges = jf_call_number(call, "MergeEnable", false) != 0;
    session->has_run = session->has_pixels &&
                       jf_call_number(call, "RunArm", merges || jf_call_sets(call, "RunMode")) != 0;
    return !session->has_run || (set_unless_given(session, "RunTimeout", 0, error) &&
                                 (!merges || prepare_merge(session, error)) &&
                                 jf_analyser_set(session->analyser, "RunArm", "1", error));
}

/* A rotation's integration may be far behind its last frame. */
static void await_run(jf_session *session)
{
    static const struct timespec pause = {0, 5000000};
    jf_progress_clear(&session->progress);
    jf_progress integration = jf_progress_start(session->done);
    const uint32_t before = (uint32_t)jf_session_read(session, "ReflectionFrames").number;
    integration.step = "Integrating frame", integration.skipped = before;
    while (jf_session_read(session, "RunBusy").number != 0) {
        jf_progress_show(&integration,
                         (uint32_t)jf_session_read(session, "ReflectionFrames").number - before);
        nanosleep(&pause, NULL);
    }
    jf_progress_clear(&integration);
}

bool jf_session_end(jf_session *session, jf_error *error)
{
    jf_analyser *analyser = session->analyser;
    jf_analyser_drain(analyser);
    const bool ended = (!(session->families & JF_EVENT_LISTS) ||
                        jf_analyser_set(analyser, "HitFlush", "1", error)) &&
                       (!session->has_run || jf_analyser_set(analyser, "RunStop", "1", error));
    jf_analyser_drain(analyser);
    if (ended)
        await_run(session);
    return ended;
}

bool jf_session_run_commands(jf_session *session, jf_error *error)
{
    return apply(session, AFTER_FRAMES, error);
}

bool jf_session_begin(jf_session *session, uint32_t frames, unsigned in_flight, bool has_pixels,
                      jf_error *error)
{
    const jf_config config = jf_session_config(session);
    session->has_pixels = has_pixels;
    session->families = has_pixels ? jf_list_families(&config) : JF_IMAGE_LISTS;
    session->indexes = has_pixels && jf_takes_images(&config) && config.index.mode != JF_INDEX_OFF;
    session->scan_frames = session->call->first + frames;
    session->progress = jf_progress_start(frames);
    for (unsigned i = 0; i < in_flight; i++)
        sem_post(&session->room);
    return start_pedestals(session, frames, error) && arm_run(session, error);
}

bool jf_session_start(jf_session *session, uint32_t frames, unsigned in_flight, bool has_pixels,
                      jf_error *error)
{
    if (!jf_session_begin(session, frames, in_flight, has_pixels, error))
        return false;
    session->tables = jf_tables_for_frames(session->families, has_pixels);
    return jf_claim_results(session, error) && (!has_pixels || open_recorder(session, error)) &&
           jf_tables_open(&session->tables, session->call, error);
}

jf_origin jf_origin_in_file(uint32_t first, uint32_t frames, uint32_t index)
{
    return (jf_origin){{1, .first_image = first, .images = frames, .began = INFINITY},
                       .image_number = index};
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
    for (const jf_defect *defect = defects; defect < defects + *count; defect++) {
        char reason[JF_TEXT_SIZE];
        jf_defect_reason(defect, reason);
        fprintf(session->tables.all[JF_DEFECTS_CSV].csv.file, "%u,%u,%s,%d,%s\n", defect->x,
                defect->y, jf_verdict_name(defect->verdict), defect->masked, reason);
    }
    free(defects);
    return true;
}

static bool write_spectrum(jf_session *session, jf_error *error)
{
    jf_numbers counts;
    if (!jf_session_read_list(session, "StripSpectrum", &counts, error))
        return false;
    const double step = jf_session_read(session, "StripSpectrumStep").number;
    for (size_t bin = 0; bin < counts.count; bin++)
        fprintf(session->tables.all[JF_SPECTRUM_CSV].csv.file, "%.15g,%.0f\n", (double)bin * step,
                counts.values[bin]);
    free(counts.values);
    return true;
}

static bool check_pedestals(const jf_session *session, jf_error *error)
{
    char status[JF_TEXT_SIZE] = "";
    if (!session->takes_pedestals ||
        (jf_analyser_get(session->analyser, "PedestalStatus", status, error) &&
         strcmp(status, "Done") == 0))
        return true;
    if (strcmp(status, "Failed") == 0)
        return jf_fail(error, "%s", jf_session_read(session, "PedestalMessage").text);
    return jf_session_check_frames(session, error) &&
           jf_fail(error, "only %.0f of %.0f dark frames came, so no pedestals were taken",
                   jf_session_read(session, "PedestalFramesTaken").number,
                   jf_session_read(session, "PedestalFrames").number);
}

static bool check_reflections(const jf_session *session, jf_error *error)
{
    if (jf_session_read(session, "ReflectionStatus").number == JF_REFLECTIONS_FAILED)
        return jf_fail(error, "%s", jf_session_read(session, "ReflectionMessage").text);
    return jf_session_read(session, "MergeStatus").number < JF_MERGE_NO_ANSWER ||
           jf_fail(error, "%s", jf_session_read(session, "MergeMessage").text);
}

static bool close_files(jf_session *session, jf_error *error)
{
    jf_recorder *recorder = session->recorder;
    session->recorder = NULL;
    return jf_recorder_close(recorder, error) && jf_tables_close(&session->tables, error) &&
           close_converted(session, error) &&
           (!session->indexes || jf_crystals_save(session, session->call->input, error));
}

bool jf_session_finish(jf_session *session, jf_error *error)
{
    if (!jf_session_end(session, error))
        return false;
    const double seconds = jf_now() - session->progress.started;
    const jf_table *tables = session->tables.all;
    size_t defects = 0;
    if (session->output_failed)
        return jf_fail(error, "%s", session->output_error.text);
    jf_error command_error; /* a command that fails must not cost the results */
    const bool commanded = check_pedestals(session, &command_error) &&
                           jf_session_run_commands(session, &command_error);
    if ((tables[JF_DEFECTS_CSV].csv.file && !write_defects(session, &defects, error)) ||
        (tables[JF_SPECTRUM_CSV].csv.file && !write_spectrum(session, error)) ||
        !close_files(session, error) || !jf_write_run_files(session, error))
        return false;
    jf_print_summary(session, seconds, defects);
    return commanded ? check_reflections(session, error) : jf_fail(error, "%s", command_error.text);
}

bool jf_session_check_frames(const jf_session *session, jf_error *error)
{
    if (session->unanalysed == 0)
        return true;
    *error = session->first_cause;
    return jf_fail_in(error, "%u of %u frames not analysed, first frame %d", session->unanalysed,
                      session->done, session->first_unanalysed);
}
