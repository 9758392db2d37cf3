/* jfanalyse run: a file's frames through the analyser. */
#include <stdlib.h>
#include <string.h>

#include "analyser/shots.h"
#include "cli/session.h"
#include "host/attributes.h"
#include "pipeline/admission.h"

enum { MOST_IN_FLIGHT = 16, LEAST_IN_FLIGHT = 3, BUFFER_BUDGET = 1 << 28 };

static const char help[] =
    "Usage: jfanalyse run FILE [Name=Value ...] --out DIR [options]\n\n"
    "Analyses the frames of an HDF5 file. It writes frames.csv, spots.csv, predicted.csv,\n"
    "integrated.csv, lattices.csv, profile.csv, shells.csv, defects.csv and results.h5, and\n"
    "with IndexMode set, the lattice that it finds as indexed.expt.\n"
    "InputMode chooses other arrays than photon counts. Strips give clusters.csv, amplitudes.csv\n"
    "and spectrum.csv; single photons photons.csv; merged hits hits.csv; and PassConverted\n"
    "converted.h5. PedestalStart=1 takes pedestals from a file of raw dark frames.\n"
    "RunMode=Grid ranks the crystals of a grid scan, in crystals.csv, with its heat map;\n"
    "RunMode=Serial gives hit rates, and RunMode=Rotation watches for damage.\n"
    "Geometry, scan, mask and trusted range come from the file where it has them;\n"
    "a setting overrides just that value. Commands, such as HotSave=1, run after the last "
    "frame.\n\n"
    "  --out DIR             the folder for the results; it is made if need be\n"
    "  --frames FIRST:COUNT  only these frames, counted from 0; also N or FIRST:\n"
    "  --dataset PATH        where the frames are in the file, if they are not found\n"
    "  --picture FILE.png    draws a frame: spots red, predictions blue, masked pixels yellow,\n"
    "                        defects green\n"
    "  --picture-frame N     the frame to draw; otherwise the one with the most spots\n";

typedef struct run {
    jf_session session;
    jf_frame_file *file;
    jf_input_mode mode;
    jf_frame seen; /* the shape that the stages get */
    uint32_t count;
    uint32_t first_image; /* frame 0's number in its collection */
    void *buffers[MOST_IN_FLIGHT];
    unsigned buffer_count;
    double *attributes[JF_ATTRIBUTE_USES]; /* of every frame, where a setting names one */
    int32_t first_unread;                  /* or -1 */
    jf_error read_error;
} run;

/* Of a header whose geometry or scan is wrong, the mask and trusted range are still worth having.
 */
static bool salvage_header(jf_session *session, const char *path)
{
    jf_header header;
    jf_error error;
    const bool salvaged =
        jf_header_read_without_model(path, &header, &error) &&
        (!header.mask.words || jf_analyser_set(session->analyser, "MaskFile", path, &error)) &&
        (!header.has_trusted_min ||
         jf_session_set(session, "TrustedMin", header.trusted_min, &error)) &&
        (!header.has_trusted_max ||
         jf_session_set(session, "TrustedMax", header.trusted_max, &error));
    jf_header_free(&header);
    return salvaged;
}

static bool starts_at(const jf_session *session, uint32_t frame, double angle, double step)
{
    const jf_oscillation own = jf_analyser_read_shot(session->analyser, frame).oscillation;
    return fabs(own.angle - angle) < 0.01 * fabs(step) && jf_is_like_width(own.width, step);
}

/* A model of only some of the file's frames starts at their angle, not at that of frame 0. The
 * file's own scan must be in use. */
static bool is_later_part(const jf_session *session, jf_scan part, uint32_t frames)
{
    const uint32_t more = JF_MAX(part.frames, 1) - 1;
    for (uint32_t first = 0; first + more < frames; first++)
        if (starts_at(session, first, part.start, part.step) &&
            starts_at(session, first + more, part.start + more * part.step, part.step))
            return first > 0;
    return false;
}

static bool choose_sources(jf_session *session, jf_error *error)
{
    char source[JF_TEXT_SIZE];
    if (!jf_session_choose_header(session, error))
        return false;
    const jf_scan recorded = jf_session_config(session).model.scan;
    if (!jf_session_choose_other_sources(session, error) ||
        !jf_analyser_get(session->analyser, "ScanSource", source, error))
        return false;
    const jf_scan given = jf_session_config(session).model.scan;
    if (strcmp(source, "Auto") != 0 || recorded.step == 0 || given.start == recorded.start)
        return true;
    return jf_analyser_set(session->analyser, "ScanSource", "HeaderFile", error) &&
           (is_later_part(session, given, recorded.frames) ||
            jf_analyser_set(session->analyser, "ScanSource", "Auto", error));
}

/* A later data file of a master is a part of any scan that reaches that far. */
static uint32_t first_image_in_scan(const run *job)
{
    const uint32_t first = jf_frame_file_first_image(job->file);
    const bool has_master = jf_call_sets(job->session.call, "HeaderFile") &&
                            jf_session_read(&job->session, "HeaderFile").text[0];
    return has_master || jf_session_config(&job->session).model.scan.frames > first ? first : 0;
}

static bool configure(run *job, jf_error *error)
{
    jf_session *session = &job->session;
    jf_error flaw;
    const char *path = session->call->input;
    if (jf_input_is_images(job->mode) &&
        !jf_analyser_set(session->analyser, "HeaderFile", path, &flaw))
        jf_complain(0, "warning: %s; going on without the file's %s", flaw.text,
                    salvage_header(session, path) ? "geometry and scan" : "header");
    if (!jf_frame_file_is_whole(job->file, &flaw))
        jf_complain(0, "warning: %s", flaw.text);
    if (!choose_sources(session, error))
        return false;
    job->first_image = first_image_in_scan(job);
    return jf_session_apply_settings(session, error);
}

static jf_frame shape_of(const run *job)
{
    const jf_frame_series series = jf_frame_file_series(job->file);
    return (jf_frame){.type = series.type,
                      .width = series.width,
                      .height = series.height,
                      .detector_width = series.width,
                      .detector_height = series.height};
}

/* What would refuse every frame is said at once, while earlier results are still there. */
static bool check_fit(run *job, jf_error *error)
{
    const jf_frame shape = shape_of(job);
    const jf_config config = jf_session_config(&job->session);
    if (job->session.call->picture && !jf_takes_images(&config))
        return jf_fail(error, "--picture draws images, not strips or events");
    if (job->session.call->picture && !jf_picture_check_path(job->session.call->picture, error))
        return false;
    return jf_check_input(&config, &shape, &job->seen, error) && jf_check_settings(&config, error);
}

/* The angles of the frames that are to be analysed, and their wavelengths if those differ. */
static bool list_shots(const run *job, jf_shots *shots, jf_error *error)
{
    if (!(shots->oscillations = jf_allocate(job->count, sizeof *shots->oscillations, error)) ||
        !(shots->wavelengths = jf_allocate(job->count, sizeof *shots->wavelengths, error)))
        return false;
    shots->oscillation_count = job->count;
    for (uint32_t i = 0; i < job->count; i++) {
        const jf_shot shot = jf_analyser_read_shot(job->session.analyser,
                                                   job->first_image + job->session.call->first + i);
        shots->oscillations[i] = shot.oscillation;
        shots->wavelengths[i] = shot.wavelength;
        if (shot.wavelength != shots->wavelengths[0])
            shots->wavelength_count = job->count;
    }
    return true;
}

static bool open_converted(run *job, jf_model model, jf_error *error)
{
    jf_session *session = &job->session;
    const jf_frame_series series = {job->count, job->seen.width, job->seen.height, JF_INT32};
    const size_t pixels = (size_t)series.width * series.height;
    jf_header header = {.model = model,
                        .has_trusted_min = true,
                        .has_trusted_max = true,
                        .trusted_min = -JF_MAX_COUNTS,
                        .trusted_max = JF_MAX_COUNTS};
    if (!jf_make_folders(session->call->out, error) ||
        !(session->error_pixels = jf_allocate(pixels, sizeof(int32_t), error)))
        return false;
    for (size_t i = 0; i < pixels; i++)
        session->error_pixels[i] = INT32_MIN;
    if (list_shots(job, &header.shots, error))
        session->converted = jf_nxmx_create(jf_path_in(session->call->out, "converted.h5").text,
                                            &series, &header, error);
    jf_header_free(&header);
    return session->converted != NULL;
}

/* The picture of a raw frame needs its converted pixels too. */
static bool ask_for_converted(run *job, jf_error *error)
{
    jf_session *session = &job->session;
    const jf_config config = jf_session_config(session);
    if (job->mode != JF_INPUT_JUNGFRAU_RAW)
        return true;
    if (!config.jungfrau.pass_converted)
        return !session->call->picture ||
               jf_analyser_set(session->analyser, "PassConverted", "Yes", error);
    return open_converted(job, config.model, error);
}

static bool read_attributes(run *job, jf_error *error)
{
    for (int use = 0; use < JF_ATTRIBUTE_USES; use++) {
        const jf_value name = jf_session_read(&job->session, jf_attribute_settings[use]);
        if (name.text[0] &&
            !(job->attributes[use] = jf_frame_file_attribute(job->file, name.text, error)))
            return jf_fail_in(error, "%s", jf_attribute_settings[use]);
    }
    return true;
}

static void set_attributes(const run *job, jf_frame *frame)
{
    double values[JF_ATTRIBUTE_USES];
    for (int use = 0; use < JF_ATTRIBUTE_USES; use++)
        values[use] = job->attributes[use] ? job->attributes[use][frame->id] : NAN;
    jf_frame_set_attributes(frame, values);
}

static bool allocate_buffers(run *job, jf_error *error)
{
    const size_t bytes = jf_frame_file_buffer_size(job->file);
    const size_t affordable =
        JF_MIN(JF_MAX(BUFFER_BUDGET / bytes, LEAST_IN_FLIGHT), MOST_IN_FLIGHT);
    for (; job->buffer_count < JF_MIN(affordable, job->count); job->buffer_count++)
        if (!(job->buffers[job->buffer_count] = jf_pinned_malloc(bytes)))
            return jf_fail(error, "out of memory for frames of %.0f MB", (double)bytes / 1e6);
    return true;
}

/* Of the collection that the first frame to be analysed is in. */
static uint32_t first_of_collection(const run *job)
{
    const double *names = job->attributes[JF_COLLECTION_USE];
    uint32_t first = names ? job->session.call->first : 0;
    while (first > 0 && names[first - 1] == names[first])
        first--;
    return first;
}

/* A frame that cannot be read goes in empty, so that it is refused and keeps its row. */
static void submit_frames(run *job)
{
    const uint32_t first = job->session.call->first;
    const uint32_t first_image = job->first_image + first - first_of_collection(job);
    for (uint32_t i = 0; i < job->count && jf_session_wait_for_room(&job->session); i++) {
        const uint32_t index = first + i;
        jf_frame frame = shape_of(job);
        frame.id = (int32_t)index;
        jf_origin origin = jf_origin_in_file(first_image, job->count, first_image + i);
        origin.is_recorded = true, origin.recorded_image = job->first_image + index;
        frame.origin = &origin;
        frame.last = i + 1 == job->count;
        set_attributes(job, &frame);
        jf_error error;
        if (!jf_frame_file_read(job->file, index, true, job->buffers[i % job->buffer_count], &frame,
                                &error)) {
            frame.bytes = 0;
            if (job->first_unread < 0)
                job->first_unread = frame.id, job->read_error = error;
        }
        jf_analyser_submit(job->session.analyser, &frame);
    }
}

static bool draw_picture(run *job, jf_error *error)
{
    jf_session *session = &job->session;
    const jf_config config = jf_session_config(session);
    jf_frame frame = job->seen;
    frame.data = session->overlay.converted.data;
    jf_scene scene = {&frame, &session->overlay, &config, NULL, 0};
    jf_defect *defects = jf_analyser_list_defects(session->analyser, &scene.defect_count, error);
    scene.defects = defects;
    const bool drawn = defects &&
                       (job->mode == JF_INPUT_JUNGFRAU_RAW ||
                        jf_frame_file_read(job->file, session->overlay.frame, false,
                                           job->buffers[0], &frame, error)) &&
                       jf_picture_write(session->call->picture, &scene, error);
    free(defects);
    if (drawn)
        printf("Picture:     %s (frame %u)\n", session->call->picture, session->overlay.frame);
    return drawn;
}

static bool analyse(run *job, const jf_call *call, jf_error *error)
{
    jf_session *session = &job->session;
    if (!jf_session_open(session, call, error) ||
        !jf_call_frame_count(call, jf_frame_file_series(job->file).frames, &job->count, error) ||
        !configure(job, error) || !check_fit(job, error) || !read_attributes(job, error) ||
        !allocate_buffers(job, error) || !ask_for_converted(job, error) ||
        !jf_session_start(session, job->count, job->buffer_count, true, error))
        return false;
    submit_frames(job);
    if (!jf_session_finish(session, error) || (session->overlay.taken && !draw_picture(job, error)))
        return false;
    if (session->unanalysed && session->first_unanalysed == job->first_unread)
        session->first_cause = job->read_error;
    return jf_session_check_frames(session, error);
}

static bool perform(const jf_call *call, jf_error *error)
{
    const jf_input_mode mode = (jf_input_mode)jf_call_number(call, "InputMode", JF_INPUT_PHOTONS);
    run job = {.file = jf_frame_file_open(mode, call->input, call->dataset, error),
               .mode = mode,
               .first_unread = -1};
    if (!job.file)
        return false;
    const bool done = analyse(&job, call, error);
    jf_session_close(&job.session);
    for (unsigned i = 0; i < job.buffer_count; i++)
        jf_pinned_free(job.buffers[i]);
    for (int use = 0; use < JF_ATTRIBUTE_USES; use++)
        free(job.attributes[use]);
    jf_frame_file_close(job.file);
    return done;
}

int jf_run_command(int argc, char **argv)
{
    return jf_command_main(&(jf_command){.help = help, .reads_frames = true, .perform = perform},
                           argc, argv);
}
