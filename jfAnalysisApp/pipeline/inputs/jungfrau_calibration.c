/* Loading and saving the calibration that raw frames are converted with. */
#include <stdio.h>

#include "io/jungfrau_files.h"
#include "pipeline/inputs/jungfrau_inside.h"

jf_raw_calibration jf_jungfrau_calibration(const jf_jungfrau *jungfrau)
{
    jf_raw_calibration calibration = jungfrau->pedestal_file;
    if (jungfrau->gain_file.values)
        calibration.gain = jungfrau->gain_file;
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
    const char *gains = jungfrau->gain_file.values            ? "Gains from GainFile"
                        : jungfrau->pedestal_file.gain.values ? "Gains from PedestalFile"
                                                              : "Nominal gains";
    if (maps->values)
        snprintf(text, JF_TEXT_SIZE, "Pedestals of %u x %u pixels for%s%s%s. %s", maps->size.width,
                 maps->size.height, knows_stage(maps, 0) ? " G0" : "",
                 knows_stage(maps, 1) ? " G1" : "", knows_stage(maps, 2) ? " G2" : "", gains);
    else
        snprintf(text, JF_TEXT_SIZE, "No pedestals. %s", gains);
}

void jf_jungfrau_announce(jf_jungfrau *jungfrau)
{
    const jf_calibration_outline outline = {jf_jungfrau_calibration(jungfrau),
                                            knows_stage(&jungfrau->pedestal_file.noise, 0)};
    char message[JF_TEXT_SIZE];
    describe(jungfrau, message);
    pthread_mutex_lock(&jungfrau->lock);
    jungfrau->outline = outline;
    jungfrau->state.calibration_version++;
    snprintf(jungfrau->state.calibration_message, JF_TEXT_SIZE, "%s", message);
    pthread_mutex_unlock(&jungfrau->lock);
}

static bool fits_detector(jf_jungfrau *jungfrau, const jf_stage_maps *maps, const char *name,
                          jf_error *error)
{
    const jf_raw_calibration in_use = jf_jungfrau_calibration(jungfrau);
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

bool jf_jungfrau_load_gains(jf_jungfrau *jungfrau, const char *names, jf_error *error)
{
    jf_stage_maps gain = {0};
    if (names[0] && !jf_gains_read(names, &gain, error))
        return false;
    pthread_mutex_lock(&jungfrau->calibrating);
    const bool fits = fits_detector(jungfrau, &gain, "the gains", error);
    if (fits) {
        const jf_stage_maps before = jungfrau->gain_file;
        jungfrau->gain_file = gain;
        gain = before;
        jf_jungfrau_announce(jungfrau);
    }
    pthread_mutex_unlock(&jungfrau->calibrating);
    jf_stage_maps_free(&gain);
    return fits || jf_fail_in(error, "%s", names);
}

bool jf_jungfrau_load_pedestals(jf_jungfrau *jungfrau, const char *path, jf_error *error)
{
    jf_raw_calibration file = {0};
    if (path[0] && !jf_raw_calibration_read(path, &file, error))
        return false;
    pthread_mutex_lock(&jungfrau->calibrating);
    const bool fits = fits_detector(jungfrau, &file.pedestal, "the pedestals", error);
    if (fits) {
        const jf_raw_calibration before = jungfrau->pedestal_file;
        jungfrau->pedestal_file = file;
        file = before;
        jf_jungfrau_announce(jungfrau);
    }
    pthread_mutex_unlock(&jungfrau->calibrating);
    jf_raw_calibration_free(&file);
    return fits || jf_fail_in(error, "%s", path);
}

bool jf_jungfrau_save_pedestals(jf_jungfrau *jungfrau, const char *path, jf_error *error)
{
    pthread_mutex_lock(&jungfrau->calibrating);
    const bool saved = jf_raw_calibration_write(path, &jungfrau->pedestal_file, error);
    pthread_mutex_unlock(&jungfrau->calibrating);
    return saved;
}
