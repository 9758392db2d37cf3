#include "pipeline/inputs/jungfrau.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "io/jungfrau_files.h"
#include "model/photon_energy.h"
#include "model/readout.h"

/* One run of dark frames. */
typedef struct pedestal_run {
    uint32_t number;
    int32_t stage;
    int32_t wanted, planned;
    jf_raw_size size; /* of the sums that the back end holds for it; 0 if none */
} pedestal_run;

/* What planning must know of the maps, without waiting for a save to end. */
typedef struct calibration_outline {
    jf_raw_calibration maps; /* their values are not to be read */
    bool has_noise;
} calibration_outline;

struct jf_jungfrau {
    pthread_mutex_t calibrating; /* for the next two; taken first, and held for long */
    jf_raw_calibration pedestal_file;
    jf_raw_calibration gain_file; /* it has only gains */

    pthread_mutex_t lock; /* for the rest */
    calibration_outline outline;
    jf_raw_size last_frame;
    pedestal_run take;
    jf_jungfrau_state state;
    /* What the back end's tables were made from; a size of 0 if it has none. */
    jf_raw_size loaded_size;
    int32_t loaded_version, loaded_order;
};

/* It shares the maps, and needs `calibrating`. */
static jf_raw_calibration calibration_in_use(const jf_jungfrau *jungfrau)
{
    jf_raw_calibration calibration = jungfrau->pedestal_file;
    if (jungfrau->gain_file.gain.values)
        calibration.gain = jungfrau->gain_file.gain;
    return calibration;
}

static bool knows_stage(const jf_stage_maps *maps, size_t stage)
{
    const size_t pixels = jf_raw_pixels(maps->size);
    for (size_t i = 0; maps->values && i < pixels; i++)
        if (isfinite(maps->values[stage * pixels + i]))
            return true;
    return false;
}

static void describe(const jf_jungfrau *jungfrau, char text[JF_TEXT_SIZE])
{
    const jf_stage_maps *maps = &jungfrau->pedestal_file.pedestal;
    const char *gains = jungfrau->gain_file.gain.values       ? "Gains from GainFile"
                        : jungfrau->pedestal_file.gain.values ? "Gains from PedestalFile"
                                                              : "Nominal gains";
    if (maps->values)
        snprintf(text, JF_TEXT_SIZE, "Pedestals of %u x %u pixels for%s%s%s. %s", maps->size.width,
                 maps->size.height, knows_stage(maps, 0) ? " G0" : "",
                 knows_stage(maps, 1) ? " G1" : "", knows_stage(maps, 2) ? " G2" : "", gains);
    else
        snprintf(text, JF_TEXT_SIZE, "No pedestals. %s", gains);
}

/* Tells of a change in the maps, and needs `calibrating`. */
static void announce(jf_jungfrau *jungfrau)
{
    const calibration_outline outline = {calibration_in_use(jungfrau),
                                         knows_stage(&jungfrau->pedestal_file.noise, 0)};
    char message[JF_TEXT_SIZE];
    describe(jungfrau, message);
    pthread_mutex_lock(&jungfrau->lock);
    jungfrau->outline = outline;
    jungfrau->state.calibration_version++;
    snprintf(jungfrau->state.calibration_message, JF_TEXT_SIZE, "%s", message);
    pthread_mutex_unlock(&jungfrau->lock);
}

jf_jungfrau *jf_jungfrau_create(jf_error *error)
{
    jf_jungfrau *jungfrau = jf_allocate(1, sizeof *jungfrau, error);
    if (!jungfrau)
        return NULL;
    pthread_mutex_init(&jungfrau->calibrating, NULL);
    pthread_mutex_init(&jungfrau->lock, NULL);
    announce(jungfrau);
    return jungfrau;
}

void jf_jungfrau_destroy(jf_jungfrau *jungfrau)
{
    if (!jungfrau)
        return;
    jf_raw_calibration_free(&jungfrau->pedestal_file);
    jf_raw_calibration_free(&jungfrau->gain_file);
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

static bool fits_detector(jf_jungfrau *jungfrau, const jf_stage_maps *maps, const char *name,
                          jf_error *error)
{
    const jf_raw_calibration in_use = calibration_in_use(jungfrau);
    pthread_mutex_lock(&jungfrau->lock);
    if (!maps->values)
        jungfrau->last_frame = (jf_raw_size){0};
    const jf_raw_size frames = jungfrau->last_frame;
    pthread_mutex_unlock(&jungfrau->lock);
    if (frames.width)
        return jf_stage_maps_fit(maps, name, frames, "the frames", error);
    if (in_use.pedestal.values)
        return jf_stage_maps_fit(maps, name, in_use.pedestal.size, "the pedestals in use", error);
    return !in_use.gain.values ||
           jf_stage_maps_fit(maps, name, in_use.gain.size, "the gains in use", error);
}

/* Puts a file in the place of the one before, if it fits, and frees whichever is left over. */
static bool adopt_file(jf_jungfrau *jungfrau, jf_raw_calibration *place, jf_raw_calibration file,
                       const char *path, jf_error *error)
{
    pthread_mutex_lock(&jungfrau->calibrating);
    const bool fits = place == &jungfrau->gain_file
                          ? fits_detector(jungfrau, &file.gain, "the gains", error)
                          : fits_detector(jungfrau, &file.pedestal, "the pedestals", error);
    jf_raw_calibration unused = fits ? *place : file;
    if (fits) {
        *place = file;
        announce(jungfrau);
    }
    pthread_mutex_unlock(&jungfrau->calibrating);
    jf_raw_calibration_free(&unused);
    return fits || jf_fail_in(error, "%s", path);
}

bool jf_jungfrau_load_gains(jf_jungfrau *jungfrau, const char *names, jf_error *error)
{
    jf_raw_calibration file = {0};
    return (!names[0] || jf_gains_read(names, &file.gain, error)) &&
           adopt_file(jungfrau, &jungfrau->gain_file, file, names, error);
}

bool jf_jungfrau_load_pedestals(jf_jungfrau *jungfrau, const char *path, jf_error *error)
{
    jf_raw_calibration file = {0};
    return (!path[0] || jf_raw_calibration_read(path, &file, error)) &&
           adopt_file(jungfrau, &jungfrau->pedestal_file, file, path, error);
}

bool jf_jungfrau_save_pedestals(jf_jungfrau *jungfrau, const char *path, jf_error *error)
{
    pthread_mutex_lock(&jungfrau->calibrating);
    const bool saved = jf_raw_calibration_write(path, &jungfrau->pedestal_file, error);
    pthread_mutex_unlock(&jungfrau->calibrating);
    return saved;
}

static bool is_taking(const jf_jungfrau *jungfrau)
{
    return jungfrau->state.pedestal_status == JF_PEDESTALS_TAKING;
}

/* The new number disowns the frames that are still in flight. */
static void renew_take(jf_jungfrau *jungfrau)
{
    pedestal_run *take = &jungfrau->take;
    *take =
        (pedestal_run){.number = take->number + 1, .stage = take->stage, .wanted = take->wanted};
    if (is_taking(jungfrau))
        jungfrau->state.frames_taken = 0;
}

void jf_jungfrau_start_pedestals(jf_jungfrau *jungfrau, const jf_jungfrau_settings *settings)
{
    pedestal_run *take = &jungfrau->take;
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

/* The setting's word, or the driver's, or else the pedestals'. */
static jf_gain_range range_of(const jf_jungfrau *jungfrau, const jf_jungfrau_settings *settings,
                              const jf_frame *frame)
{
    return settings->range != JF_GAIN_UNSAID                 ? (jf_gain_range)settings->range
           : frame->readout == JF_READOUT_JUNGFRAU_HIGH_GAIN ? JF_HIGH_GAIN
           : frame->readout == JF_READOUT_JUNGFRAU           ? JF_NORMAL_GAIN
                                                             : jungfrau->outline.maps.range;
}

/* The other range has other constants, so it is another calibration. */
static void note_frame(jf_jungfrau *jungfrau, const jf_raw_job *job)
{
    jf_jungfrau_state *state = &jungfrau->state;
    const bool is_high = job->range == JF_HIGH_GAIN;
    jungfrau->last_frame = job->layout.raw;
    state->converted_width = (int32_t)job->layout.width;
    state->converted_height = (int32_t)job->layout.height;
    state->calibration_version += state->is_high_gain != is_high;
    state->is_high_gain = is_high;
}

static void plan_dark(jf_jungfrau *jungfrau, jf_raw_job *job)
{
    pedestal_run *take = &jungfrau->take;
    if (take->size.width && !jf_raw_same_size(take->size, job->layout.raw))
        renew_take(jungfrau);
    job->is_dark = true;
    job->dark_stage = take->stage;
    job->take = take->number;
    job->ends_take = ++take->planned >= take->wanted;
}

static bool plan_conversion(jf_jungfrau *jungfrau, const jf_config *config, jf_raw_job *job,
                            jf_error *error)
{
    const jf_jungfrau_settings *settings = &config->jungfrau;
    const double wavelength =
        config->model.has_geometry ? config->model.geometry.wavelength : config->wavelength;
    const calibration_outline *outline = &jungfrau->outline;
    const double energy = settings->energy > 0 ? settings->energy
                          : wavelength > 0     ? JF_KEV_ANGSTROMS / wavelength
                                               : outline->maps.energy;
    jungfrau->state.energy = energy;
    job->converts = true;
    job->calibration = jungfrau->state.calibration_version;
    job->hands_back = settings->pass_converted;
    job->rule = (jf_raw_rule){(float)energy, settings->zero_negatives ? 0 : -JF_MAX_COUNTS,
                              job->range == JF_HIGH_GAIN};
    if (!jf_raw_calibration_fits(&outline->maps, job->layout.raw, job->range, error))
        return false;
    if (config->photons.enable && config->photons.noise <= 0 && !outline->has_noise)
        return jf_fail(error, "single photons need the noise: take pedestals, or set PhotonNoise");
    return job->rule.energy > 0 ||
           jf_fail(error, "the photon energy is not known: set PhotonEnergy or the wavelength");
}

/* A frame that was seen before would count twice among the dark ones. */
static bool plan_raw(jf_jungfrau *jungfrau, const jf_config *config, jf_job *job, jf_error *error)
{
    jf_raw_job *raw = &job->raw;
    if (!jf_jungfrau_convert_shape(&config->jungfrau, &job->input, &raw->layout, &job->frame,
                                   error))
        return false;
    pthread_mutex_lock(&jungfrau->lock);
    raw->range = range_of(jungfrau, &config->jungfrau, &job->input);
    note_frame(jungfrau, raw);
    if (is_taking(jungfrau) && !job->input.repeat)
        plan_dark(jungfrau, raw);
    const bool planned = raw->is_dark || plan_conversion(jungfrau, config, raw, error);
    pthread_mutex_unlock(&jungfrau->lock);
    return planned;
}

bool jf_jungfrau_plan(jf_jungfrau *jungfrau, const jf_config *config, jf_job *job, jf_error *error)
{
    const bool is_raw = config->input.mode == JF_INPUT_JUNGFRAU_RAW;
    jf_raw_job *raw = &job->raw;
    bool planned = !is_raw || plan_raw(jungfrau, config, job, error);
    raw->finds_photons = config->photons.enable && !raw->is_dark;
    if (planned && raw->finds_photons)
        planned = jf_photon_plan_make(&raw->photons, config, &job->input,
                                      is_raw ? &raw->layout : NULL, error);
    if (!planned)
        *raw = (jf_raw_job){0};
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
static jf_frame_status load_tables(jf_jungfrau *jungfrau, jf_backend *backend,
                                   const jf_raw_job *job, jf_error *error)
{
    const jf_raw_layout *layout = &job->layout;
    jf_raw_tables tables;
    pthread_mutex_lock(&jungfrau->calibrating);
    const jf_raw_calibration calibration = calibration_in_use(jungfrau);
    const bool made = jf_raw_tables_make(&tables, &calibration, layout, job->range, error);
    const bool loaded = made && backend->calls->load_tables(backend, &tables, error);
    pthread_mutex_lock(&jungfrau->lock);
    jungfrau->loaded_size = loaded ? layout->raw : (jf_raw_size){0};
    jungfrau->loaded_version = jungfrau->state.calibration_version;
    jungfrau->loaded_order = layout->module_order;
    pthread_mutex_unlock(&jungfrau->lock);
    pthread_mutex_unlock(&jungfrau->calibrating);
    return loaded ? JF_FRAME_OK : made ? JF_FRAME_FAILED : JF_FRAME_REFUSED;
}

jf_frame_status jf_jungfrau_update(jf_jungfrau *jungfrau, jf_backend *backend,
                                   const jf_raw_job *job, jf_error *error)
{
    if (!job->is_dark)
        return load_tables(jungfrau, backend, job, error);
    const bool cleared = backend->calls->clear_darks(
        backend, JF_GAIN_STAGES * jf_raw_pixels(job->layout.raw), error);
    pthread_mutex_lock(&jungfrau->lock);
    if (cleared && job->take == jungfrau->take.number)
        jungfrau->take.size = job->layout.raw;
    pthread_mutex_unlock(&jungfrau->lock);
    return cleared ? JF_FRAME_OK : JF_FRAME_FAILED;
}

static bool adopt_darks(jf_jungfrau *jungfrau, jf_backend *backend, jf_darks darks,
                        jf_error *message)
{
    const size_t count = JF_GAIN_STAGES * jf_raw_pixels(darks.size);
    jf_dark_sums *sums = jf_allocate(count, sizeof *sums, message);
    bool adopted = sums && backend->calls->read_darks(backend, count, sums, message);
    darks.sums = sums;
    pthread_mutex_lock(&jungfrau->calibrating);
    adopted = adopted && jf_raw_calibration_take(&jungfrau->pedestal_file, &darks, message);
    if (adopted)
        announce(jungfrau);
    pthread_mutex_unlock(&jungfrau->calibrating);
    free(sums);
    return adopted || jf_fail_in(message, "The pedestals are unchanged");
}

static void end_take(jf_jungfrau *jungfrau, jf_backend *backend, const jf_raw_job *job,
                     int32_t frames)
{
    const jf_darks darks = {job->layout.raw, job->layout.module_order, job->dark_stage, job->range,
                            .frames = (uint32_t)frames};
    jf_error message;
    const bool adopted = adopt_darks(jungfrau, backend, darks, &message);
    pthread_mutex_lock(&jungfrau->lock);
    if (job->take == jungfrau->take.number || !is_taking(jungfrau)) {
        jungfrau->state.pedestal_status = adopted ? JF_PEDESTALS_DONE : JF_PEDESTALS_FAILED;
        snprintf(jungfrau->state.pedestal_message, JF_TEXT_SIZE, "%s", message.text);
    }
    pthread_mutex_unlock(&jungfrau->lock);
}

/* A frame that was lost is made up for by a later one. */
void jf_jungfrau_collect(jf_jungfrau *jungfrau, jf_backend *backend, const jf_raw_job *job,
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
        end_take(jungfrau, backend, job, frames);
}
