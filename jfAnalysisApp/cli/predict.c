/* jfanalyse predict: a model's reflections, frame by frame, with no pixels. */
#include "cli/session.h"

enum { IN_FLIGHT = 16 };

static const char help[] =
    "Usage: jfanalyse predict MODEL.expt [Name=Value ...] --out DIR [options]\n\n"
    "Predicts every frame of a DIALS model's scan, or its one still, and writes frames.csv and\n"
    "predicted.csv. A setting overrides just that value of the model's.\n\n"
    "  --out DIR             the folder for the results; it is made if need be\n"
    "  --frames FIRST:COUNT  only these frames, counted from 0; also N or FIRST:\n";

/* Gives the frames' size and number. With no scan that is one, or as many as --frames asks for. */
static bool configure(jf_session *session, uint32_t *frames, jf_frame *frame, jf_error *error)
{
    const char *path = session->call->input;
    if (!jf_analyser_set(session->analyser, "PredictEnable", "Enable", error) ||
        !jf_analyser_set(session->analyser, "ModelFile", path, error) ||
        !jf_session_choose_sources(session, error))
        return false;
    const jf_config filed = jf_session_config(session);
    if (!jf_session_apply_settings(session, error))
        return false;
    const jf_config config = jf_session_config(session);
    const jf_input_settings *input = &config.input;
    const uint32_t asked = session->call->first + session->call->count;
    *frames = filed.model.scan.step != 0 && filed.model.scan.frames ? filed.model.scan.frames
                                                                    : JF_MAX(asked, 1);
    frame->width =
        input->detector_width ? (uint32_t)input->detector_width : filed.model.geometry.width;
    frame->height =
        input->detector_height ? (uint32_t)input->detector_height : filed.model.geometry.height;
    if (!config.model.has_lattice)
        return jf_fail(error, "%s has no crystal to predict from", path);
    if (!config.model.has_geometry || !frame->width || !frame->height)
        return jf_fail(error, "%s has no beam and detector to predict on", path);
    return true;
}

static bool predict(jf_session *session, const jf_call *call, jf_error *error)
{
    jf_frame frame = {.no_pixels = true};
    uint32_t frames, count;
    if (!jf_session_open(session, call, error) || !configure(session, &frames, &frame, error) ||
        !jf_call_frame_count(call, frames, &count, error) ||
        !jf_session_start(session, count, IN_FLIGHT, false, error))
        return false;
    for (uint32_t i = 0; i < count && jf_session_wait_for_room(session); i++) {
        frame.id = (int32_t)(call->first + i);
        const jf_origin origin = jf_origin_in_file(call->first, count, call->first + i);
        frame.origin = &origin;
        jf_analyser_submit(session->analyser, &frame);
    }
    return jf_session_finish(session, error) && jf_session_check_frames(session, error);
}

static bool perform(const jf_call *call, jf_error *error)
{
    jf_session session;
    const bool done = predict(&session, call, error);
    jf_session_close(&session);
    return done;
}

int jf_predict_command(int argc, char **argv)
{
    return jf_command_main(&(jf_command){.help = help, .perform = perform}, argc, argv);
}
