/* JUNGFRAU's calibration in HDF5 files. */
#include <strings.h>

#include "io/hdf5/h5_images.h"
#include "io/hdf5/h5_writer.h"
#include "io/jungfrau_files.h"
#include "io/nexus/nexus.h"

#define VERSION_KEY "jfAnalysis_calibration_format"
#define ENERGY_KEY "photon_energy_keV"

typedef struct name_search {
    const char *wanted;
    jf_h5_text found;
} name_search;

static bool note_match(hid_t file, const char *name, void *context)
{
    (void)file;
    name_search *search = context;
    if (strcasecmp(name, search->wanted) == 0)
        snprintf(search->found.text, sizeof search->found.text, "%s", name);
    return !search->found.text[0];
}

/* The first of two names that the root has, in any letter case; or empty text. */
static jf_h5_text find(hid_t file, const char *name, const char *other_name)
{
    name_search search = {.wanted = name};
    jf_h5_visit(file, false, note_match, &search);
    search.wanted = other_name;
    if (!search.found.text[0] && other_name)
        jf_h5_visit(file, false, note_match, &search);
    return search.found;
}

/* The data set is [stage, y, x] or [stage, module, y, x], without the stage if it is only of G0.
 * A fourth stage is the high-gain G0 of SwissFEL's files. */
static bool read_images(jf_images *images, hsize_t stored_stages, size_t stages,
                        jf_stage_maps *maps, jf_error *error)
{
    const jf_frame_series series = jf_images_series(images);
    if (stored_stages < stages || stored_stages > JF_GAIN_STAGES + 1)
        return jf_fail(error, "it does not have maps for %d gain stages", JF_GAIN_STAGES);
    const uint32_t each = (uint32_t)(series.frames / stored_stages);
    const size_t pixels = (size_t)series.width * series.height;
    const uint32_t height = (uint32_t)JF_MIN((uint64_t)series.height * each, UINT32_MAX);
    const jf_raw_size size = {series.width, height};
    if (!jf_raw_check_size(size, error))
        return jf_fail(error,
                       "its maps must be whole modules of %d x %d without gap pixels, within the "
                       "limit of %d pixels",
                       JF_MODULE_WIDTH, JF_MODULE_HEIGHT, JF_MAX_PIXELS);
    bool read = jf_stage_maps_create(maps, size, error);
    for (uint32_t i = 0; read && i < stages * each; i++)
        read = jf_images_read(images, i, JF_FLOAT32, maps->values + i * pixels, error);
    return read;
}

/* Empty text for a name leaves the maps absent. */
static bool read_maps(hid_t file, jf_h5_text name, size_t stages, jf_stage_maps *maps,
                      jf_error *error)
{
    hsize_t shape[H5S_MAX_RANK];
    H5T_class_t kind;
    if (!name.text[0])
        return true;
    const bool has_stages = stages > 1 && jf_h5_shape(file, name.text, shape, &kind) > 2;
    jf_images *images = jf_images_open(file, name.text, false, error);
    const bool read = images && read_images(images, has_stages ? shape[0] : 1, stages, maps, error);
    jf_images_close(images);
    return read || jf_fail_in(error, "%s", name.text);
}

/* SwissFEL's pedestal files call the pedestals `gains`, and the noise `gainsRMS`. */
static bool is_from_swissfel(hid_t file)
{
    return find(file, "gainsRMS", NULL).text[0];
}

static jf_h5_text find_gains(hid_t file)
{
    return find(file, "gain", is_from_swissfel(file) ? NULL : "gains");
}

static bool read_gains(const jf_nexus *nexus, void *gain, jf_error *error)
{
    const jf_h5_text name = find_gains(nexus->file);
    if (!name.text[0])
        return jf_fail(error, "it holds no gains, which would be the data set \"gain\"");
    return read_maps(nexus->file, name, JF_GAIN_STAGES, gain, error);
}

bool jf_gains_read_hdf5(const char *path, jf_stage_maps *gain, jf_error *error)
{
    *gain = (jf_stage_maps){0};
    const bool read = jf_nexus_read(path, read_gains, gain, error);
    if (!read)
        jf_stage_maps_free(gain);
    return read;
}

static bool read_noise(hid_t file, jf_stage_maps *noise, jf_error *error)
{
    const jf_h5_text of_all = find(file, "pedestal_rms", "gainsRMS");
    return of_all.text[0] ? read_maps(file, of_all, JF_GAIN_STAGES, noise, error)
                          : read_maps(file, find(file, "pedestal_g0_rms", NULL), 1, noise, error);
}

/* G1 and G2 may have pedestals whose noise is not known; only G0's noise is ever used. */
static bool is_sound(float noise, size_t stage, float pedestal)
{
    return isnan(noise) ? stage > 0 || !isfinite(pedestal) : noise >= 0 && isfinite(noise);
}

static bool check_noise(const jf_raw_calibration *calibration, jf_error *error)
{
    const jf_stage_maps *noise = &calibration->noise, *pedestal = &calibration->pedestal;
    if (noise->values && !jf_raw_same_size(noise->size, pedestal->size))
        return jf_fail(error, "the noise and the pedestals differ in size");
    for (size_t stage = 0, i = 0; noise->values && stage < JF_GAIN_STAGES; stage++)
        for (uint32_t y = 0; y < noise->size.height; y++)
            for (uint32_t x = 0; x < noise->size.width; x++, i++)
                if (!is_sound(noise->values[i], stage, pedestal->values[i]))
                    return jf_fail(
                        error,
                        "the noise of pixel (%u, %u) in G%zu must be finite and not negative", x, y,
                        stage);
    return true;
}

static bool read_calibration(const jf_nexus *nexus, void *result, jf_error *error)
{
    jf_raw_calibration *own = result;
    const hid_t file = nexus->file;
    const jf_h5_text name = find(file, "pedestal", is_from_swissfel(file) ? "gains" : "pedestals");
    double energy = 0;
    if (jf_h5_read_numbers(file, ENERGY_KEY, &energy, 1) == 1 && isfinite(energy) && energy > 0)
        own->energy = energy;
    if (!name.text[0])
        return jf_fail(error, "it holds no pedestals, which would be the data set \"pedestal\"");
    return read_maps(file, name, JF_GAIN_STAGES, &own->pedestal, error) &&
           read_noise(file, &own->noise, error) && check_noise(own, error) &&
           read_maps(file, find_gains(file), JF_GAIN_STAGES, &own->gain, error) &&
           (jf_stage_maps_fit(&own->gain, "", own->pedestal.size, "", error) ||
            jf_fail(error, "the gains and the pedestals differ in size"));
}

bool jf_raw_calibration_read(const char *path, jf_raw_calibration *calibration, jf_error *error)
{
    *calibration = (jf_raw_calibration){0};
    const bool read = jf_nexus_read(path, read_calibration, calibration, error);
    if (!read)
        jf_raw_calibration_free(calibration);
    return read;
}

static void put_maps(jf_h5_writer *writer, const char *name, const jf_stage_maps *maps,
                     const char *units)
{
    if (!maps->values)
        return;
    const hsize_t shape[] = {JF_GAIN_STAGES, maps->size.height, maps->size.width};
    const hid_t space = H5Screate_simple(3, shape, NULL), type = H5T_NATIVE_FLOAT;
    const hid_t dataset =
        H5Dcreate2(writer->file, name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    jf_h5_check(writer, H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, maps->values));
    jf_h5_check(writer, H5Dclose(dataset));
    jf_h5_close(space);
    jf_h5_put_text_attribute(writer, name, "units", units);
}

/* Noise that is not known for all of G0 is left out, since it would be refused. */
static void put_calibration(jf_h5_writer *writer, const void *subject)
{
    const jf_raw_calibration *calibration = subject;
    jf_error ignored;
    jf_h5_put_text_attribute(writer, "/", JF_SEAL_KEY, JF_BLANK_SEAL);
    jf_h5_put_version(writer, VERSION_KEY);
    put_maps(writer, "pedestal", &calibration->pedestal, "ADU");
    if (check_noise(calibration, &ignored))
        put_maps(writer, "pedestal_rms", &calibration->noise, "ADU");
    put_maps(writer, "gain", &calibration->gain, "ADU/keV");
    if (calibration->energy > 0)
        jf_h5_put_numbers(writer, ENERGY_KEY, &calibration->energy, 0, "keV");
}

static bool is_ours(const char *path, jf_error *error)
{
    return jf_h5_is_ours(path, VERSION_KEY, error);
}

/* Gains cannot be measured again, as pedestals can. */
static bool is_ours_without_gains(const char *path, jf_error *error)
{
    if (!is_ours(path, error))
        return false;
    const jf_h5_reporting reporting = jf_h5_silence();
    const hid_t file = jf_h5_open(path, error);
    const bool has_gains = find_gains(file).text[0];
    jf_h5_close(file);
    jf_h5_restore(reporting);
    return !has_gains || jf_fail(error, "it holds gains that would be lost, so it is kept");
}

bool jf_raw_calibration_write(const char *path, const jf_raw_calibration *calibration,
                              jf_error *error)
{
    if (!calibration->pedestal.values)
        return jf_fail(error, "%s: there are no pedestals to save", path);
    jf_ownership_test *test = calibration->gain.values ? is_ours : is_ours_without_gains;
    return jf_h5_save(path, test, put_calibration, calibration, error) ||
           jf_fail_in(error, "%s", path);
}
