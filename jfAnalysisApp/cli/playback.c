#include "cli/playback.h"

#include <stdlib.h>
#include <string.h>

#include "analyser/shots.h"
#include "pipeline/admission.h"

enum { LEAST_IN_FLIGHT = 3, BUFFER_BUDGET = 1 << 28 };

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
    if (strcmp(source, "Auto") != 0 || recorded.step == 0)
        return true;
    if (session->call->input_count > 1) /* a model's scan is that of one at most */
        return jf_analyser_set(session->analyser, "ScanSource", "HeaderFile", error);
    if (given.start == recorded.start)
        return true;
    return jf_analyser_set(session->analyser, "ScanSource", "HeaderFile", error) &&
           (is_later_part(session, given, recorded.frames) ||
            jf_analyser_set(session->analyser, "ScanSource", "Auto", error));
}

/* A later data file of a master is a part of any scan that reaches that far. */
static uint32_t first_image_in_scan(const jf_playback *job)
{
    const uint32_t first = jf_frame_file_first_image(job->file);
    const bool has_master = jf_call_sets(job->session.call, "HeaderFile") &&
                            jf_session_read(&job->session, "HeaderFile").text[0];
    return has_master || jf_session_config(&job->session).model.scan.frames > first ? first : 0;
}

static bool configure(jf_playback *job, jf_error *error)
{
    jf_session *session = &job->session;
    jf_error flaw;
    const char *path = session->call->input;
    if (jf_input_is_images(job->mode) &&
        !jf_analyser_set(session->analyser, "HeaderFile", path, &flaw))
        jf_warn_once(session->call, "%s; going on without the file's %s", flaw.text,
                     salvage_header(session, path) ? "geometry and scan" : "header");
    if (!jf_frame_file_is_whole(job->file, &flaw))
        jf_warn_once(session->call, "%s", flaw.text);
    if (!choose_sources(session, error))
        return false;
    job->first_image = first_image_in_scan(job);
    return jf_session_apply_settings(session, error);
}

static jf_frame shape_of(const jf_playback *job)
{
    const jf_frame_series series = jf_frame_file_series(job->file);
    return (jf_frame){.type = series.type,
                      .width = series.width,
                      .height = series.height,
                      .detector_width = series.width,
                      .detector_height = series.height};
}

/* What would refuse every frame is said at once, while earlier results are still there. */
static bool check_fit(jf_playback *job, jf_error *error)
{
    const jf_frame shape = shape_of(job);
    const jf_config config = jf_session_config(&job->session);
    if (job->session.call->picture && !jf_takes_images(&config))
        return jf_fail(error, "--picture draws images, not strips or events");
    if (job->session.call->picture && !jf_picture_check_path(job->session.call->picture, error))
        return false;
    return jf_check_input(&config, &shape, &job->seen, error) && jf_check_settings(&config, error);
}

static bool read_attributes(jf_playback *job, jf_error *error)
{
    for (int use = 0; use < JF_ATTRIBUTE_USES; use++) {
        const jf_value name = jf_session_read(&job->session, jf_attribute_settings[use]);
        if (name.text[0] &&
            !(job->attributes[use] = jf_frame_file_attribute(job->file, name.text, error)))
            return jf_fail_in(error, "%s", jf_attribute_settings[use]);
    }
    return true;
}

static void set_attributes(const jf_playback *job, jf_frame *frame)
{
    double values[JF_ATTRIBUTE_USES];
    for (int use = 0; use < JF_ATTRIBUTE_USES; use++)
        values[use] = job->attributes[use] ? job->attributes[use][frame->id] : NAN;
    jf_frame_set_attributes(frame, values);
}

bool jf_playback_allocate(jf_playback *job, jf_error *error)
{
    const size_t bytes = jf_frame_file_buffer_size(job->file);
    const size_t affordable =
        JF_MIN(JF_MAX(BUFFER_BUDGET / bytes, LEAST_IN_FLIGHT), JF_MOST_IN_FLIGHT);
    for (; job->buffer_count < JF_MIN(affordable, job->count); job->buffer_count++)
        if (!(job->buffers[job->buffer_count] = jf_pinned_malloc(bytes)))
            return jf_fail(error, "out of memory for frames of %.0f MB", (double)bytes / 1e6);
    return true;
}

/* Of the collection that the first frame to be analysed is in. */
static uint32_t first_of_collection(const jf_playback *job)
{
    const double *names = job->attributes[JF_COLLECTION_USE];
    uint32_t first = names ? job->session.call->first : 0;
    while (first > 0 && names[first - 1] == names[first])
        first--;
    return first;
}

bool jf_playback_open(jf_playback *job, const jf_call *call, jf_error *error)
{
    const jf_input_mode mode = (jf_input_mode)jf_call_number(call, "InputMode", JF_INPUT_PHOTONS);
    *job = (jf_playback){.file = jf_frame_file_open(mode, call->input, call->dataset, error),
                         .mode = mode,
                         .first_unread = -1};
    if (!job->file || !jf_session_open(&job->session, call, error) ||
        !jf_call_frame_count(call, jf_frame_file_series(job->file).frames, &job->count, error) ||
        !configure(job, error) || !check_fit(job, error) || !read_attributes(job, error))
        return false;
    job->played_from = job->first_image + call->first - first_of_collection(job);
    return true;
}

/* A frame that cannot be read goes in empty, so that it is refused and keeps its row. */
void jf_playback_submit(jf_playback *job, uint32_t number)
{
    const uint32_t index = job->session.call->first + number;
    void *buffer = job->buffers[job->submitted++ % job->buffer_count];
    jf_frame frame = shape_of(job);
    frame.id = (int32_t)index;
    jf_origin origin = jf_origin_in_file(job->played_from, job->count, job->played_from + number);
    origin.is_recorded = true, origin.recorded_image = job->first_image + index;
    frame.origin = &origin;
    frame.last = number + 1 == job->count;
    set_attributes(job, &frame);
    jf_error error;
    if (!jf_frame_file_read(job->file, index, true, buffer, &frame, &error)) {
        frame.bytes = 0;
        if (job->first_unread < 0)
            job->first_unread = frame.id, job->read_error = error;
    }
    jf_analyser_submit(job->session.analyser, &frame);
}

bool jf_playback_check_frames(jf_playback *job, jf_error *error)
{
    jf_session *session = &job->session;
    if (session->unanalysed && session->first_unanalysed == job->first_unread)
        session->first_cause = job->read_error;
    return jf_session_check_frames(session, error);
}

void jf_playback_close(jf_playback *job)
{
    if (!job->file)
        return;
    jf_session_close(&job->session);
    for (unsigned i = 0; i < job->buffer_count; i++)
        jf_pinned_free(job->buffers[i]);
    for (int use = 0; use < JF_ATTRIBUTE_USES; use++)
        free(job->attributes[use]);
    jf_frame_file_close(job->file);
}
