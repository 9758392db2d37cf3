/* Reads every header before any frame, so that what cannot be processed is refused at once. */
#include <stdlib.h>

#include "analyser/shots.h"
#include "cli/process/job.h"

enum { MOST_PARTS = 256 }; /* of a file */

static bool check_settings(const jf_call *call, jf_error *error)
{
    if (jf_call_number(call, "InputMode", JF_INPUT_PHOTONS) > JF_INPUT_JUNGFRAU_RAW)
        return jf_fail(error,
                       "InputMode: strips and events have no reflections; use jfanalyse run");
    if (jf_call_number(call, "RunMode", JF_RUN_SERIAL) == JF_RUN_GRID)
        return jf_fail(error,
                       "RunMode=Grid is for jfanalyse run; Serial takes the frames as stills");
    if (jf_call_number(call, "IntegrateEnable", true) == 0)
        return jf_fail(error,
                       "IntegrateEnable=Disable leaves nothing to process; use jfanalyse run");
    return jf_call_number(call, "SpotEnable", true) != 0 ||
           jf_fail(error, "SpotEnable=Disable leaves no spots to index or to refine against");
}

/* The first file decides, and RunMode=Serial takes any frames as stills. */
static bool check_kind(jf_process_job *job, const char *path, const jf_scan *scan, jf_error *error)
{
    const double mode = jf_call_number(job->call, "RunMode", NAN);
    const bool rotates = scan->step != 0 && mode != JF_RUN_SERIAL;
    if (mode == JF_RUN_ROTATION && !rotates)
        return jf_fail(error, "%s holds stills, but RunMode is Rotation: set ScanStep", path);
    if (job->input_count == 0)
        job->rotates = rotates;
    return rotates == job->rotates ||
           jf_fail(error, "%.200s is a sweep and %.200s holds stills: process them apart",
                   rotates ? path : job->inputs->part.path,
                   rotates ? job->inputs->part.path : path);
}

static bool check_lattice(jf_process_job *job, jf_config config, jf_error *error)
{
    const jf_unit_cell *cell = &config.index.cell;
    const bool has_cell = cell->a + cell->b + cell->c > 0;
    config.index.mode = (int32_t)jf_call_number(job->call, "IndexMode",
                                                has_cell ? JF_INDEX_KNOWN_CELL : JF_INDEX_ANY_CELL);
    job->needs_cell = config.index.mode == JF_INDEX_ANY_CELL;
    if (!job->rotates)
        config.model.scan.step = 0;
    if (config.index.mode == JF_INDEX_OFF)
        return config.model.has_lattice ||
               jf_fail(error, "IndexMode is Off, and no ModelFile gives a lattice");
    return jf_index_check(&config.index, &config.model, error) == JF_INDEXED;
}

static bool check_header(jf_process_job *job, const jf_playback *playback, jf_error *error)
{
    const jf_session *session = &playback->session;
    const char *path = session->call->input;
    const jf_config config = jf_session_config(session);
    if (job->input_count == 0)
        job->given = config.model;
    job->frames = (uint32_t)JF_MIN((uint64_t)job->frames + playback->count, UINT32_MAX);
    job->megabytes = jf_session_read(session, "ReflectionMemory").number;
    if (!config.model.has_geometry)
        return jf_fail(error,
                       "%s has no geometry: give its master as HeaderFile, a ModelFile, or "
                       "Distance, Wavelength, BeamX, BeamY and PixelSize",
                       path);
    return check_kind(job, path, &config.model.scan, error) &&
           (check_lattice(job, config, error) || jf_fail_in(error, "%s", path));
}

static double width_of(const jf_playback *playback, uint32_t frame)
{
    return jf_analyser_read_shot(playback->session.analyser, (double)playback->first_image + frame)
        .oscillation.width;
}

/* From that frame on. */
static jf_file_part next_part(const jf_process_job *job, const jf_playback *playback,
                              uint32_t first)
{
    const uint32_t end = job->call->first + playback->count;
    const double width = width_of(playback, first);
    uint32_t next = job->rotates ? first + 1 : end;
    while (next < end && jf_is_like_width(width_of(playback, next), width))
        next++;
    return (jf_file_part){playback->session.call->input, first, next - first,
                          .is_split = next - first < playback->count,
                          .is_stills = job->rotates && width == 0};
}

static bool add_parts(jf_process_job *job, jf_buffer *inputs, const jf_playback *playback,
                      jf_error *error)
{
    for (uint32_t taken = 0, parts = 0; taken < playback->count; parts++) {
        const jf_file_part part = next_part(job, playback, job->call->first + taken);
        if (parts == MOST_PARTS)
            return jf_fail(error, "%s has over %d sweeps, since its frames keep changing in width",
                           part.path, MOST_PARTS);
        if (!jf_buffer_reserve(inputs, (job->input_count + 1) * sizeof *job->inputs, error))
            return false;
        job->inputs = inputs->data;
        job->inputs[job->input_count++] = (jf_process_input){.part = part};
        taken += part.frames;
    }
    return true;
}

bool jf_survey_inputs(jf_process_job *job, jf_error *error)
{
    const jf_call *call = job->call;
    jf_buffer inputs = {0}; /* whose memory is the job's */
    bool is_sound = check_settings(call, error) && jf_call_check_repeats(call, error);
    for (size_t i = 0; is_sound && i < call->input_count; i++) {
        const jf_file_part all = {call->inputs[i], call->first, .frames = call->count};
        jf_pass pass;
        is_sound = jf_pass_open(&pass, job, all, JF_SURVEY, error) &&
                   check_header(job, &pass.playback, error) &&
                   add_parts(job, &inputs, &pass.playback, error);
        jf_pass_close(&pass);
    }
    return is_sound;
}
