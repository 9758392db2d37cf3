/* Plans raw frames, and steers the taking of pedestals. */
#include <stdio.h>
#include <stdlib.h>

#include "pipeline/inputs/jungfrau_inside.h"

static const double kev_angstroms = 12.398419843320026; /* Planck's constant times c */

jf_jungfrau *jf_jungfrau_create(jf_error *error)
{
    jf_jungfrau *jungfrau = jf_allocate(1, sizeof *jungfrau, error);
    if (!jungfrau)
        return NULL;
    pthread_mutex_init(&jungfrau->calibrating, NULL);
    pthread_mutex_init(&jungfrau->lock, NULL);
    jf_jungfrau_announce(jungfrau);
    return jungfrau;
}

void jf_jungfrau_destroy(jf_jungfrau *jungfrau)
{
    if (!jungfrau)
        return;
    jf_raw_calibration_free(&jungfrau->pedestal_file);
    jf_stage_maps_free(&jungfrau->gain_file);
    pthread_mutex_destroy(&jungfrau->lock);
    pthread_mutex_destroy(&jungfrau->calibrating);
    free(jungfrau);
}

void jf_jungfrau_read_state(jf_jungfrau *jungfrau, jf_jungfrau_state *state)
{
    pthread_mutex_lock(&jungfrau->lock);
    *state = jungfrau->state;
    pthread_mutex_unlock(&jungfrau->lock);
}

static bool is_taking(const jf_jungfrau *jungfrau)
{
    return jungfrau->state.pedestal_status == JF_PEDESTALS_TAKING;
}

/* The new number disowns the frames that are still in flight. */
static void renew_take(jf_jungfrau *jungfrau)
{
    jf_take *take = &jungfrau->take;
    *take = (jf_take){.number = take->number + 1, .stage = take->stage, .wanted = take->wanted};
    if (is_taking(jungfrau))
        jungfrau->state.frames_taken = 0;
}

void jf_jungfrau_start_pedestals(jf_jungfrau *jungfrau, const jf_jungfrau_settings *settings)
{
    jf_take *take = &jungfrau->take;
    pthread_mutex_lock(&jungfrau->lock);
    take->stage = settings->dark_stage;
    take->wanted = JF_MIN(settings->dark_frames, JF_MAX_DARK_FRAMES);
    jungfrau->state.pedestal_status = JF_PEDESTALS_TAKING;
    snprintf(jungfrau->state.pedestal_message, JF_TEXT_SIZE, "Taking %d dark frames in G%d",
             take->wanted, take->stage);
    renew_take(jungfrau);
    pthread_mutex_unlock(&jungfrau->lock);
}

void jf_jungfrau_stop_pedestals(jf_jungfrau *jungfrau)
{
    jf_jungfrau_state *state = &jungfrau->state;
    pthread_mutex_lock(&jungfrau->lock);
    if (is_taking(jungfrau)) {
        state->pedestal_status = JF_PEDESTALS_IDLE;
        snprintf(state->pedestal_message, JF_TEXT_SIZE,
                 "Stopped after %d of %d frames; the pedestals are unchanged", state->frames_taken,
                 jungfrau->take.wanted);
        renew_take(jungfrau);
    } else if (state->pedestal_status == JF_PEDESTALS_FAILED) {
        state->pedestal_status = JF_PEDESTALS_IDLE;
    }
    pthread_mutex_unlock(&jungfrau->lock);
}

void jf_jungfrau_unset(jf_jungfrau *jungfrau)
{
    pthread_mutex_lock(&jungfrau->lock);
    jungfrau->loaded_size = (jf_raw_size){0};
    renew_take(jungfrau);
    pthread_mutex_unlock(&jungfrau->lock);
}

static bool check_raw(const jf_frame *frame, jf_error *error)
{
    if (frame->type != JF_UINT16 && frame->type != JF_INT16)
        return jf_fail(error, "raw JUNGFRAU words are UInt16, but the array is %s",
                       (unsigned)frame->type < JF_PIXEL_TYPES ? jf_pixel_type_name(frame->type)
                                                              : "of an unknown type");
    if (frame->extra_dimensions || frame->binned || frame->reversed || frame->offset_x ||
        frame->offset_y)
        return jf_fail(error, "raw JUNGFRAU words must come as the detector's whole 2-D frame, not "
                              "cut, binned or reversed");
    return true;
}

static void plan_dark(jf_jungfrau *jungfrau, jf_raw_job *job)
{
    jf_take *take = &jungfrau->take;
    if (take->size.width && !jf_raw_same_size(take->size, job->layout.raw))
        renew_take(jungfrau);
    job->is_dark = true;
    job->dark_stage = take->stage;
    job->take = take->number;
    job->ends_take = ++take->planned >= take->wanted;
}

static bool plan_conversion(jf_jungfrau *jungfrau, const jf_raw_request *request, jf_raw_job *job,
                            jf_error *error)
{
    const jf_jungfrau_settings *settings = request->jungfrau;
    const jf_calibration_outline *outline = &jungfrau->outline;
    const double energy = settings->energy > 0      ? settings->energy
                          : request->wavelength > 0 ? kev_angstroms / request->wavelength
                                                    : outline->maps.energy;
    jungfrau->state.energy = energy;
    job->converts = true;
    job->calibration = jungfrau->state.calibration_version;
    job->hands_back = settings->pass_converted;
    job->rule = (jf_raw_rule){(float)energy, settings->zero_negatives ? 0 : -JF_MAX_COUNTS};
    if (!jf_raw_calibration_fits(&outline->maps, job->layout.raw, error))
        return false;
    if (request->photons->enable && request->photons->noise <= 0 && !outline->has_noise)
        return jf_fail(error, "single photons need the noise: take pedestals, or set PhotonNoise");
    return job->rule.energy > 0 ||
           jf_fail(error, "the photon energy is not known: set PhotonEnergy or the wavelength");
}

/* A frame that was seen before would count twice among the dark ones. */
static bool plan_raw(jf_jungfrau *jungfrau, const jf_raw_request *request, const jf_frame *frame,
                     jf_raw_job *job, jf_error *error)
{
    const jf_raw_size size = {frame->width, frame->height};
    if (!check_raw(frame, error) ||
        !jf_raw_layout_make(&job->layout, request->jungfrau, size, error))
        return false;
    if (frame->no_pixels)
        return true;
    pthread_mutex_lock(&jungfrau->lock);
    jungfrau->last_frame = size;
    jungfrau->state.converted_width = (int32_t)job->layout.width;
    jungfrau->state.converted_height = (int32_t)job->layout.height;
    if (is_taking(jungfrau) && !frame->repeat)
        plan_dark(jungfrau, job);
    const bool planned = job->is_dark || plan_conversion(jungfrau, request, job, error);
    pthread_mutex_unlock(&jungfrau->lock);
    return planned;
}

static jf_frame converted_frame(const jf_frame *raw, const jf_raw_layout *layout)
{
    jf_frame frame = *raw;
    frame.data = NULL;
    frame.bytes = 0;
    frame.codec[0] = '\0';
    frame.type = JF_INT32;
    frame.width = frame.detector_width = layout->width;
    frame.height = frame.detector_height = layout->height;
    return frame;
}

bool jf_jungfrau_convert_shape(const jf_jungfrau_settings *settings, const jf_frame *frame,
                               jf_frame *seen, jf_error *error)
{
    jf_raw_layout layout;
    if (!check_raw(frame, error) ||
        !jf_raw_layout_make(&layout, settings, (jf_raw_size){frame->width, frame->height}, error))
        return false;
    *seen = converted_frame(frame, &layout);
    return true;
}

bool jf_jungfrau_plan(jf_jungfrau *jungfrau, const jf_raw_request *request, const jf_frame *frame,
                      jf_raw_job *job, jf_frame *seen, jf_error *error)
{
    *job = (jf_raw_job){0};
    bool planned = !request->is_raw || plan_raw(jungfrau, request, frame, job, error);
    job->finds_photons = request->photons->enable && !job->is_dark && !frame->no_pixels;
    if (planned && job->finds_photons)
        planned = jf_photon_plan_make(&job->photons, request->photons, request->input, frame,
                                      request->is_raw ? &job->layout : NULL, error);
    *seen = planned && request->is_raw ? converted_frame(frame, &job->layout) : *frame;
    if (!planned)
        *job = (jf_raw_job){0};
    return planned;
}

bool jf_jungfrau_is_ready(jf_jungfrau *jungfrau, const jf_raw_job *job)
{
    if (!job->converts && !job->is_dark)
        return true;
    pthread_mutex_lock(&jungfrau->lock);
    const bool is_ready =
        job->is_dark ? job->take == jungfrau->take.number && jungfrau->take.size.width
                     : jf_raw_same_size(jungfrau->loaded_size, job->layout.raw) &&
                           jungfrau->loaded_version == jungfrau->state.calibration_version &&
                           jungfrau->loaded_order == job->layout.module_order;
    pthread_mutex_unlock(&jungfrau->lock);
    return is_ready;
}

/* The calibration may have changed since the frame was planned. */
static jf_frame_status load_tables(jf_jungfrau *jungfrau, jf_raw_stage *stage,
                                   const jf_raw_layout *layout, jf_error *error)
{
    jf_raw_tables tables;
    pthread_mutex_lock(&jungfrau->calibrating);
    const jf_raw_calibration calibration = jf_jungfrau_calibration(jungfrau);
    const bool made = jf_raw_tables_make(&tables, &calibration, layout, error);
    const bool loaded = made && stage->load(stage, &tables, error);
    pthread_mutex_lock(&jungfrau->lock);
    jungfrau->loaded_size = loaded ? layout->raw : (jf_raw_size){0};
    jungfrau->loaded_version = jungfrau->state.calibration_version;
    jungfrau->loaded_order = layout->module_order;
    pthread_mutex_unlock(&jungfrau->lock);
    pthread_mutex_unlock(&jungfrau->calibrating);
    return loaded ? JF_FRAME_OK : made ? JF_FRAME_FAILED : JF_FRAME_REFUSED;
}

jf_frame_status jf_jungfrau_update(jf_jungfrau *jungfrau, jf_raw_stage *stage,
                                   const jf_raw_job *job, jf_error *error)
{
    if (!job->is_dark)
        return load_tables(jungfrau, stage, &job->layout, error);
    const bool cleared = stage->clear_darks(stage, jf_raw_pixels(job->layout.raw), error);
    pthread_mutex_lock(&jungfrau->lock);
    if (cleared && job->take == jungfrau->take.number)
        jungfrau->take.size = job->layout.raw;
    pthread_mutex_unlock(&jungfrau->lock);
    return cleared ? JF_FRAME_OK : JF_FRAME_FAILED;
}

static bool adopt_darks(jf_jungfrau *jungfrau, jf_raw_stage *stage, jf_darks *darks,
                        size_t *missing, jf_error *error)
{
    jf_dark_sums *sums = jf_allocate(jf_raw_pixels(darks->size), sizeof *sums, error);
    bool adopted = sums && stage->read_darks(stage, sums, error);
    darks->sums = sums;
    pthread_mutex_lock(&jungfrau->calibrating);
    adopted = adopted && jf_raw_calibration_take(&jungfrau->pedestal_file, darks, missing, error);
    if (adopted)
        jf_jungfrau_announce(jungfrau);
    pthread_mutex_unlock(&jungfrau->calibrating);
    free(sums);
    return adopted;
}

static void end_take(jf_jungfrau *jungfrau, jf_raw_stage *stage, const jf_raw_job *job,
                     int32_t frames)
{
    jf_darks darks = {job->layout.raw, job->layout.module_order, job->dark_stage, (uint32_t)frames,
                      NULL};
    jf_error message;
    size_t missing = 0;
    const bool adopted = adopt_darks(jungfrau, stage, &darks, &missing, &message);
    if (adopted)
        jf_error_set(&message, "Took G%d from %d frames; %zu pixels have no pedestal", darks.stage,
                     frames, missing);
    else
        jf_error_prefix(&message, "The pedestals are unchanged");
    pthread_mutex_lock(&jungfrau->lock);
    if (job->take == jungfrau->take.number || !is_taking(jungfrau)) {
        jungfrau->state.pedestal_status = adopted ? JF_PEDESTALS_DONE : JF_PEDESTALS_FAILED;
        snprintf(jungfrau->state.pedestal_message, JF_TEXT_SIZE, "%s", message.text);
    }
    pthread_mutex_unlock(&jungfrau->lock);
}

/* A frame that was lost is made up for by a later one. */
void jf_jungfrau_collect(jf_jungfrau *jungfrau, jf_raw_stage *stage, const jf_raw_job *job,
                         bool done)
{
    if (!job->is_dark)
        return;
    pthread_mutex_lock(&jungfrau->lock);
    const bool counts = job->take == jungfrau->take.number;
    jungfrau->take.planned -= counts && !done;
    jungfrau->state.frames_taken += counts && done;
    const int32_t frames = jungfrau->state.frames_taken;
    const bool is_complete = counts && frames >= jungfrau->take.wanted;
    pthread_mutex_unlock(&jungfrau->lock);
    if (is_complete)
        end_take(jungfrau, stage, job, frames);
}
