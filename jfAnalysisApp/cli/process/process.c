/* jfanalyse process: from frames to whole reflections and merged data. */
#include <stdlib.h>

#include "cli/process/job.h"
#include "features/runs/merging/strategy/planner.h"
#include "features/runs/whole_reflections.h"
#include "io/export/export.h"

static const char help[] =
    "Usage: jfanalyse process FILE ... [Name=Value ...] --out DIR [options]\n\n"
    "Indexes, integrates and merges the frames of HDF5 files, with no setting needed. It writes\n"
    "integrated.expt and integrated.refl for DIALS, with unmerged.mtz for a rotation or\n"
    "crystals.stream for stills; and then what jfanalyse merge does, unless MergeEnable=Disable.\n"
    "Several files are sweeps of one crystal, or more stills.\n"
    "The header tells which they are; RunMode=Serial takes any frames as stills.\n"
    "CellA to CellGamma with Centring, or a ModelFile, give the cell; otherwise it is found.\n"
    "ResultsFile=FILE.h5 also keeps each frame's results.\n\n"
    "  --out DIR             the folder for the results; it is made if need be\n"
    "  --frames FIRST:COUNT  only these frames of each file, counted from 0; also N or FIRST:\n"
    "  --dataset PATH        where the frames are in the files, if they are not found\n";

static const double least_megabytes = 0.01;

static void observe(void *context, const jf_result *result)
{
    jf_process_input *input = context;
    input->names[input->seen.frames] =
        (jf_frame_name){result->scalars.collection, result->scalars.image_number};
    jf_see_frame(&input->seen, result);
}

static void take_dataset(void *input, jf_dataset *dataset)
{
    ((jf_process_input *)input)->dataset = *dataset;
    *dataset = (jf_dataset){0};
}

static void read_state(const jf_session *session, jf_reflection_state *state)
{
    state->status = (int32_t)jf_session_read(session, "ReflectionStatus").number;
    state->frames = jf_session_read(session, "ReflectionFrames").number;
    state->rmsd = jf_session_read(session, "ReflectionRmsd").number;
    state->mosaicity = jf_session_read(session, "ReflectionMosaicity").number;
    state->spot_width = jf_session_read(session, "ReflectionSpotWidth").number;
    state->megabytes = jf_session_read(session, "ReflectionMemoryUsed").number;
    snprintf(state->message, JF_TEXT_SIZE, "%s",
             jf_session_read(session, "ReflectionMessage").text);
}

/* Among many stills, a file that has no lattice is no fault. */
static void find_flaw(const jf_process_job *job, jf_process_input *input, jf_playback *playback)
{
    const jf_session *session = &playback->session;
    const jf_reflection_state *state = &input->state;
    const bool is_empty = input->dataset.reflection_count == 0;
    if (!jf_playback_check_frames(playback, &input->flaw))
        return;
    if (state->status > JF_REFLECTIONS_NO_LATTICE || (is_empty && input->seen.indexed > 0))
        jf_error_set(&input->flaw, "%s", state->message);
    else if (is_empty && job->rotates)
        input->flaw = jf_explain_no_lattice(job, &input->seen);
    else if (jf_session_read(session, "RunStray").number > 0)
        jf_error_set(&input->flaw,
                     "%.0f frames are left out, since they are no part of its last "
                     "sweep or series; --frames takes them apart",
                     jf_session_read(session, "RunStray").number);
    else if (!is_empty && state->status == JF_REFLECTIONS_NO_LATTICE)
        jf_complain(0, "warning: %s: %s", jf_name_of_part(&input->part).text, state->message);
}

/* The files name a crystal's frame by its place in its own file, which may hold a later part of a
 * series, or several. Crystals are in the order of their frames. */
static void number_in_file(jf_process_input *input)
{
    const jf_frame_name *names = input->names;
    uint32_t frame = 0;
    for (size_t i = 0; i < input->dataset.crystal_count; i++) {
        jf_measured_crystal *crystal = &input->dataset.crystals[i];
        while (frame + 1 < input->part.frames &&
               (names[frame].collection != crystal->collection ||
                names[frame].image_number != crystal->image_number))
            frame++;
        crystal->image_number = (int32_t)(input->part.first + frame);
    }
}

static void read_strategy(jf_process_job *job, const jf_session *session)
{
    jf_read_coverage(session->analyser, &job->coverage);
    if (!isnan(jf_session_read(session, "StrategyRange").number))
        jf_error_set(&job->strategy, "%s", jf_session_read(session, "StrategyMessage").text);
}

static void play(jf_process_job *job, jf_process_input *input, jf_pass *pass)
{
    jf_error *error = &input->flaw;
    jf_playback *playback = &pass->playback;
    jf_session *session = &playback->session;
    session->observe = observe, session->observer = input;
    if (!jf_listen_for_reflections(session->analyser,
                                   (jf_reflection_listener){input, .take_dataset = take_dataset},
                                   error) ||
        !jf_pass_begin(pass, job, error))
        return;
    for (uint32_t i = 0;
         i < JF_MIN(playback->count, input->part.frames) && jf_session_wait_for_room(session); i++)
        jf_playback_submit(playback, i);
    if (!jf_pass_end(pass, job, error))
        return;
    read_state(session, &input->state);
    if (input->dataset.reflection_count > 0)
        read_strategy(job, session);
    number_in_file(input);
    jf_session_run_commands(session, error);
    find_flaw(job, input, playback);
}

/* What goes wrong with one file is its flaw, and costs the others nothing. */
static void integrate(jf_process_job *job, jf_process_input *input)
{
    jf_pass pass;
    *input = (jf_process_input){.part = input->part};
    if (input->part.is_stills) {
        jf_error_set(&input->flaw,
                     "they are stills, and are left out; RunMode=Serial --frames %u:%u takes them",
                     input->part.first, input->part.frames);
        return;
    }
    if (job->megabytes < least_megabytes) {
        jf_error_set(&input->flaw, "the files before it have filled ReflectionMemory");
        return;
    }
    if (jf_pass_open(&pass, job, input->part, JF_INTEGRATION, &input->flaw) &&
        (input->names = jf_allocate(input->part.frames, sizeof *input->names, &input->flaw)))
        play(job, input, &pass);
    jf_pass_close(&pass);
    free(input->names);
    job->megabytes -= input->state.megabytes;
}

/* The first sweep that has a lattice gives the others their cell, those before it too. */
static void integrate_all(jf_process_job *job)
{
    jf_process_input *end = job->inputs + job->input_count;
    job->progress = jf_progress_start(job->frames);
    for (jf_process_input *input = job->inputs; input < end; input++) {
        integrate(job, input);
        const jf_measured_crystal *crystal = jf_richest_crystal(&input->dataset);
        if (!job->needs_cell || !crystal)
            continue;
        const jf_lattice *lattice = &crystal->model.lattice;
        job->found = (jf_known_cell){jf_cell_of_lattice(lattice), lattice->centring};
        job->has_found_cell = true, job->needs_cell = false;
        job->cell_source = &input->part;
        for (jf_process_input *earlier = job->inputs; earlier < input; earlier++) {
            jf_dataset_free(&earlier->dataset);
            integrate(job, earlier);
        }
    }
}

/* The first takes the axes of a lattice that was given, and the others take the first's. */
static void align_sweeps(const jf_process_job *job)
{
    bool has_reference = false;
    jf_lattice reference;
    for (size_t i = 0; i < job->input_count; i++) {
        jf_dataset *dataset = &job->inputs[i].dataset;
        const jf_measured_crystal *crystal = jf_richest_crystal(dataset);
        if (!crystal)
            continue;
        if (!has_reference && job->given.has_lattice)
            jf_align_crystals(dataset, &job->given.lattice);
        if (!has_reference)
            reference = crystal->model.lattice, has_reference = true;
        jf_align_crystals(dataset, &reference);
    }
}

static bool export_all(const jf_process_job *job, jf_exported *exported, jf_error *error)
{
    jf_export_part *parts = jf_allocate(job->input_count, sizeof *parts, error);
    size_t count = 0;
    if (!parts)
        return false;
    for (size_t i = 0; i < job->input_count; i++)
        if (job->inputs[i].dataset.reflection_count > 0)
            parts[count++] = (jf_export_part){&job->inputs[i].dataset, job->inputs[i].part.path};
    const bool is_written = jf_export(job->call->out, parts, count, exported, error);
    free(parts);
    return is_written;
}

/* The first flaw is the command's failure, and any others are warnings. */
static bool check_inputs(const jf_process_job *job, jf_error *error)
{
    bool is_sound = true;
    for (const jf_process_input *each = job->inputs; each < job->inputs + job->input_count;
         each++) {
        if (each->flaw.text[0] && is_sound)
            is_sound = jf_fail(error, "%s: %s", jf_name_of_part(&each->part).text, each->flaw.text);
        else if (each->flaw.text[0])
            jf_complain(0, "warning: %s: %s", jf_name_of_part(&each->part).text, each->flaw.text);
    }
    return is_sound;
}

/* For a job that has no reflections. */
static bool explain_nothing(const jf_process_job *job, jf_error *error)
{
    if (!check_inputs(job, error))
        return false;
    const jf_process_input *richest = job->inputs;
    for (size_t i = 0; i < job->input_count; i++)
        if (job->inputs[i].seen.reason_spots > richest->seen.reason_spots)
            richest = &job->inputs[i];
    return jf_fail(error, "%s: %s", jf_name_of_part(&richest->part).text,
                   jf_explain_no_lattice(job, &richest->seen).text);
}

static bool has_reflections(const jf_process_job *job)
{
    for (size_t i = 0; i < job->input_count; i++)
        if (job->inputs[i].dataset.reflection_count > 0)
            return true;
    return false;
}

/* A flaw of the frames comes first, since it may be why they cannot be merged. */
static bool merge_and_report(jf_process_job *job, double began, jf_exported *exported,
                             jf_error *error)
{
    jf_error cause;
    const bool is_merged = jf_merge_processed(job, exported, &cause);
    jf_print_processed(job, jf_now() - began, exported->files);
    if (check_inputs(job, error))
        return is_merged || jf_fail(error, "%s", cause.text);
    if (!is_merged)
        jf_complain(0, "warning: %s", cause.text);
    return false;
}

static bool process(jf_process_job *job, jf_error *error)
{
    const double began = jf_now();
    jf_exported exported;
    if (!jf_survey_inputs(job, error) || !jf_claim_processed(job->call, job->rotates, error) ||
        (job->needs_cell && !job->rotates && !jf_find_cell_of_stills(job, error)))
        return false;
    integrate_all(job);
    if (!has_reflections(job))
        return explain_nothing(job, error);
    if (job->rotates)
        align_sweeps(job);
    if (!export_all(job, &exported, error))
        return false;
    if (exported.note.text[0])
        jf_complain(0, "warning: %s", exported.note.text);
    return merge_and_report(job, began, &exported, error);
}

static bool perform(const jf_call *call, jf_error *error)
{
    jf_process_job job = {.call = call};
    const bool done = process(&job, error);
    for (size_t i = 0; i < job.input_count; i++)
        jf_dataset_free(&job.inputs[i].dataset);
    free(job.inputs);
    jf_merging_close(&job.merging);
    return done;
}

int jf_process_command(int argc, char **argv)
{
    return jf_command_main(
        &(jf_command){
            .help = help, .reads_frames = true, .takes_several = true, .perform = perform},
        argc, argv);
}
