/* The wavelength: one for all frames, one for each, or the means of their spectra. */
#include <stdio.h>

#include "io/hdf5/h5_images.h"
#include "io/nexus/nexus.h"
#include "model/photon_energy.h"

#define WAVELENGTH "incident_wavelength"
#define ENERGY "incident_energy"

/* A data set with one spectrum for all shots, or with one in each row. */
typedef struct spectra {
    jf_images *rows;
    jf_frame_series series;
    double *row;
} spectra;

static bool open_spectra(hid_t beam, const char *name, spectra *own, jf_error *error)
{
    own->rows = jf_images_open(beam, name, (jf_images_options){.form = JF_FORM_ROWS}, error);
    if (!own->rows)
        return jf_fail_in(error, "%s", name);
    own->series = jf_images_series(own->rows);
    if (own->series.height > 1 || own->series.frames > JF_MAX_LISTED_NUMBERS)
        return jf_fail(error, "%s is no list of spectra within the limit of %d", name,
                       JF_MAX_LISTED_NUMBERS);
    return (own->row = jf_allocate(own->series.width, sizeof *own->row, error)) != NULL;
}

static bool read_spectrum(spectra *own, uint32_t shot)
{
    jf_error ignored;
    return (shot < own->series.frames || own->series.frames == 1) &&
           jf_images_read(own->rows, JF_MIN(shot, own->series.frames - 1), JF_FLOAT64, own->row,
                          &ignored);
}

static double weighted_mean(spectra *values, spectra *weights, uint32_t shot)
{
    double sum = 0, total = 0;
    if (!read_spectrum(values, shot) || !read_spectrum(weights, shot))
        return NAN;
    for (uint32_t i = 0; i < weights->series.width; i++)
        if (isfinite(weights->row[i] * values->row[i]))
            sum += weights->row[i] * values->row[i], total += weights->row[i];
    return total > 0 ? sum / total : NAN;
}

static bool read_means(hid_t beam, const char *name, const char *weights_name,
                       jf_number_list *means, jf_error *error)
{
    spectra values = {0}, weights = {0};
    if (open_spectra(beam, name, &values, error) &&
        open_spectra(beam, weights_name, &weights, error)) {
        means->count = JF_MAX(values.series.frames, weights.series.frames);
        means->values = jf_allocate(means->count, sizeof(double), error);
    }
    for (uint32_t shot = 0; means->values && shot < means->count; shot++)
        means->values[shot] = weighted_mean(&values, &weights, shot);
    jf_images_close(values.rows), jf_images_close(weights.rows);
    free(values.row), free(weights.row);
    return means->values != NULL;
}

/* The field's values, or the means of its spectra if it has weights. The first ending is that of
 * NXmx's earlier versions. */
static bool read_field(hid_t beam, const char *name, jf_number_list *list, jf_error *error)
{
    static const char *const endings[] = {"_weight", "_weights"};
    const jf_h5_shape shape = jf_h5_shape_of(beam, name);
    for (size_t i = 0; shape.rank && i < JF_COUNT(endings); i++) {
        char weights_name[JF_TEXT_SIZE];
        snprintf(weights_name, sizeof weights_name, "%s%s", name, endings[i]);
        const jf_h5_shape weights = jf_h5_shape_of(beam, weights_name);
        if (weights.rank && weights.sizes[weights.rank - 1] == shape.sizes[shape.rank - 1])
            return read_means(beam, name, weights_name, list, error);
    }
    return jf_h5_read_list(beam, name, list, error);
}

static bool is_any_set(const jf_number_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->values[i] != 0)
            return true;
    return false;
}

static bool read_wavelengths(hid_t beam, jf_number_list *list, jf_error *error)
{
    double scale = 1;
    if (!read_field(beam, WAVELENGTH, list, error) ||
        (is_any_set(list) && !jf_nexus_scale(beam, WAVELENGTH, JF_WAVELENGTH, &scale, error)))
        return false;
    for (size_t i = 0; i < list->count; i++)
        list->values[i] *= scale;
    return true;
}

/* One without known units is left alone, since eV and keV are both usual. */
static bool read_energies(hid_t beam, jf_number_list *list, jf_error *error)
{
    double scale;
    jf_error no_energy;
    if (!jf_nexus_scale(beam, ENERGY, JF_ENERGY, &scale, &no_energy))
        return true;
    if (!read_field(beam, ENERGY, list, error))
        return false;
    for (size_t i = 0; i < list->count; i++)
        list->values[i] = list->values[i] > 0 ? JF_KEV_ANGSTROMS / (scale * list->values[i]) : 0;
    return true;
}

/* The wavelengths of the instrument's beam or the sample's, or else their energies. */
static bool read_list(const jf_nexus *nexus, jf_number_list *list, jf_error *error)
{
    bool read = true;
    for (int place = 0; place < 4 && read && !is_any_set(list); place++) {
        hid_t beam;
        free(list->values);
        *list = (jf_number_list){0};
        read = jf_h5_find_group(place % 2 ? nexus->sample : nexus->instrument, "beam", "NXbeam",
                                &beam, error) &&
               (place < 2 ? read_wavelengths : read_energies)(beam, list, error);
        jf_h5_close(beam);
    }
    return read;
}

/* Returns their mean, or NaN. A shot that the spectrometer missed has 0, or no number. */
static double survey(jf_number_list *list, jf_shots *shots)
{
    double sum = 0, known = 0;
    shots->shortest = shots->longest = NAN;
    for (double *value = list->values; value < list->values + list->count; value++) {
        *value = isfinite(*value) && *value > 0 ? *value : NAN;
        shots->shortest = fmin(shots->shortest, *value);
        shots->longest = fmax(shots->longest, *value);
        if (!isnan(*value))
            sum += *value, known++;
    }
    return shots->shortest == shots->longest ? shots->shortest : sum / known;
}

bool jf_nexus_wavelength(const jf_nexus *nexus, double *mean, jf_shots *shots, jf_error *error)
{
    jf_number_list list = {0};
    const bool is_read = read_list(nexus, &list, error), is_set = is_read && is_any_set(&list);
    *mean = is_set ? survey(&list, shots) : 0;
    if (shots->longest > shots->shortest)
        shots->wavelengths = list.values, shots->wavelength_count = list.count;
    else
        free(list.values);
    return is_read && (!isnan(*mean) || jf_fail(error, "the wavelength must be above 0"));
}
