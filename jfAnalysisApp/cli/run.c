/* jfanalyse run: a file's frames through the analyser. */
#include <stdlib.h>

#include "analyser/shots.h"
#include "cli/playback.h"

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

/* The angles of the frames that are to be analysed, and their wavelengths if those differ. */
static bool list_shots(const jf_playback *job, jf_shots *shots, jf_error *error)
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

static bool open_converted(jf_playback *job, jf_model model, jf_error *error)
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
static bool ask_for_converted(jf_playback *job, jf_error *error)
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

static bool draw_picture(jf_playback *job, jf_error *error)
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

static bool analyse(jf_playback *job, jf_error *error)
{
    jf_session *session = &job->session;
    if (!jf_playback_allocate(job, error) || !ask_for_converted(job, error) ||
        !jf_session_start(session, job->count, job->buffer_count, true, error))
        return false;
    for (uint32_t i = 0; i < job->count && jf_session_wait_for_room(session); i++)
        jf_playback_submit(job, i);
    return jf_session_finish(session, error) &&
           (!session->overlay.taken || draw_picture(job, error)) &&
           jf_playback_check_frames(job, error);
}

static bool perform(const jf_call *call, jf_error *error)
{
    jf_playback job;
    const bool done = jf_playback_open(&job, call, error) && analyse(&job, error);
    jf_playback_close(&job);
    return done;
}

int jf_run_command(int argc, char **argv)
{
    return jf_command_main(&(jf_command){.help = help, .reads_frames = true, .perform = perform},
                           argc, argv);
}
