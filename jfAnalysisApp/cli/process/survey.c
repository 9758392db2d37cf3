/* Reads every header before any frame, so that what cannot be processed is refused at once. */
#include <stdlib.h>
#include <sys/stat.h>

#include "cli/process/job.h"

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

static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

/* Its reflections would count as measured twice. */
static bool check_repeats(const jf_call *call, jf_error *error)
{
    struct stat *files = jf_allocate(call->input_count, sizeof *files, error);
    const char *repeated = NULL;
    if (!files)
        return false;
    for (size_t i = 0; i < call->input_count && !repeated; i++)
        for (size_t j = stat(call->inputs[i], &files[i]) == 0 ? 0 : i; j < i; j++)
            repeated = is_same_file(&files[i], &files[j]) ? call->inputs[i] : repeated;
    free(files);
    return !repeated || jf_fail(error, "%s is given twice", repeated);
}

/* The first file decides, and RunMode=Serial takes any frames as stills. */
static bool check_kind(jf_process_job *job, const jf_process_input *input, const jf_scan *scan,
                       jf_error *error)
{
    const double mode = jf_call_number(job->call, "RunMode", NAN);
    const bool rotates = scan->step != 0 && mode != JF_RUN_SERIAL;
    if (mode == JF_RUN_ROTATION && !rotates)
        return jf_fail(error, "%s holds stills, but RunMode is Rotation: set ScanStep",
                       input->path);
    if (input == job->inputs)
        job->rotates = rotates;
    return rotates == job->rotates ||
           jf_fail(error, "%.200s is a sweep and %.200s holds stills: process them apart",
                   rotates ? input->path : job->inputs->path,
                   rotates ? job->inputs->path : input->path);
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

static bool check_header(jf_process_job *job, jf_process_input *input, const jf_playback *playback,
                         jf_error *error)
{
    const jf_session *session = &playback->session;
    const jf_config config = jf_session_config(session);
    if (input == job->inputs)
        job->given = config.model;
    input->frames = playback->count;
    job->frames = (uint32_t)JF_MIN((uint64_t)job->frames + input->frames, UINT32_MAX);
    job->megabytes = jf_session_read(session, "ReflectionMemory").number;
    if (!config.model.has_geometry)
        return jf_fail(error,
                       "%s has no geometry: give its master as HeaderFile, a ModelFile, or "
                       "Distance, Wavelength, BeamX, BeamY and PixelSize",
                       input->path);
    return check_kind(job, input, &config.model.scan, error) &&
           (check_lattice(job, config, error) || jf_fail_in(error, "%s", input->path));
}

bool jf_survey_inputs(jf_process_job *job, jf_error *error)
{
    const jf_call *call = job->call;
    bool is_sound = check_settings(call, error) && check_repeats(call, error);
    for (size_t i = 0; is_sound && i < call->input_count; i++) {
        jf_process_input *input = &job->inputs[i];
        jf_pass pass;
        input->path = call->inputs[i];
        is_sound = jf_pass_open(&pass, job, input->path, JF_SURVEY, error) &&
                   check_header(job, input, &pass.playback, error);
        jf_pass_close(&pass);
    }
    return is_sound;
}
