/* Masks in HDF5 files. */

#include "io/hdf5/h5_images.h"
#include "io/hdf5/h5_series.h"
#include "io/mask_file.h"
#include "io/nexus/nexus.h"

#define VERSION_KEY "jfAnalysis_mask_format"
#define OPEN_ENDED_KEY "jfAnalysis_open_ended"

/* HDF5's conversions would turn a negative value or a fraction into 0, and so unmask its pixel. */
static uint32_t word_of(const uint8_t *value, jf_pixel_type type)
{
    union {
        uint64_t bits;
        float single;
        double number;
    } copy = {0};
    memcpy(&copy, value, jf_pixel_size(type));
    if (type >= JF_FLOAT32)
        return (type == JF_FLOAT32 ? copy.single : copy.number) != 0 ? JF_MASK_USER : 0;
    return copy.bits > UINT32_MAX ? JF_MASK_USER : (uint32_t)copy.bits;
}

static bool read_words(jf_images *images, jf_pixel_type type, jf_mask *mask, jf_error *error)
{
    if (type == JF_UINT32 || type == JF_INT32)
        return jf_images_read(images, 0, type, mask->words, error);
    const size_t count = (size_t)mask->width * mask->height, size = jf_pixel_size(type);
    uint8_t *values = jf_allocate(count, size, error);
    const bool read = values && jf_images_read(images, 0, type, values, error);
    for (size_t i = 0; read && i < count; i++)
        mask->words[i] = word_of(values + i * size, type);
    free(values);
    return read;
}

static bool read_dataset(hid_t location, const char *name, jf_mask *mask, jf_error *error)
{
    jf_images *images =
        jf_images_open(location, name, (jf_images_options){.may_be_sparse = true}, error);
    if (!images)
        return false;
    const jf_frame_series series = jf_images_series(images);
    const bool read = (series.frames == 1 || jf_fail(error, "it does not hold exactly one mask")) &&
                      jf_mask_create(mask, series.width, series.height, error) &&
                      read_words(images, series.type, mask, error);
    jf_images_close(images);
    if (!read)
        jf_mask_free(mask);
    return read;
}

bool jf_nexus_mask(const jf_nexus *nexus, jf_mask *mask, jf_error *error)
{
    static const char *const names[] = {"pixel_mask", "detectorSpecific/pixel_mask"};
    for (size_t i = 0; i < JF_COUNT(names); i++)
        if (jf_h5_exists(nexus->detector, names[i]))
            return read_dataset(nexus->detector, names[i], mask, error) ||
                   jf_fail_in(error, "%s", names[i]);
    return true;
}

/* A few rows at a time, so that other threads never wait long for HDF5's lock. */
static void put_mask(jf_h5_writer *writer, const jf_mask *mask)
{
    const hsize_t shape[] = {mask->height, mask->width},
                  chunk[] = {JF_MIN(mask->height, 64), mask->width};
    const hid_t space = H5Screate_simple(2, shape, NULL), creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 2, chunk);
    H5Pset_deflate(creation, 1);
    const hid_t dataset = H5Dcreate2(writer->file, JF_NX_DETECTOR "/pixel_mask", H5T_NATIVE_UINT32,
                                     space, H5P_DEFAULT, creation, H5P_DEFAULT);
    const jf_h5_series rows = {dataset, JF_UINT32, .rank = 2, .shape = {shape[0], shape[1]}};
    for (hsize_t row = 0; row < mask->height; row += chunk[0])
        jf_h5_series_rewrite(writer, &rows, (jf_h5_rows){row, JF_MIN(chunk[0], mask->height - row)},
                             mask->words + row * mask->width);
    jf_h5_check(writer, H5Dclose(dataset));
    jf_h5_close(creation);
    jf_h5_close(space);
}

void jf_nexus_put_outline(jf_h5_writer *writer, const char *version_key, const jf_mask *mask)
{
    jf_h5_put_version(writer, version_key);
    jf_h5_put_group(writer, "/entry", "NXentry");
    jf_h5_put_text(writer, "/entry/definition", "NXmx");
    jf_h5_put_group(writer, "/entry/instrument", "NXinstrument");
    jf_h5_put_group(writer, JF_NX_DETECTOR, "NXdetector");
    if (mask->width && mask->height)
        put_mask(writer, mask);
}

static void put_file(jf_h5_writer *writer, const void *subject)
{
    const jf_mask *mask = subject;
    jf_h5_put_text_attribute(writer, "/", JF_SEAL_KEY, JF_BLANK_SEAL);
    jf_nexus_put_outline(writer, VERSION_KEY, mask);
    if (mask->open_ended)
        jf_h5_put_text_attribute(writer, "/", OPEN_ENDED_KEY, "the detector may be larger");
}

bool jf_mask_write_nxmx(const char *path, const jf_mask *mask, jf_error *error)
{
    if (!mask->width || !mask->height)
        return jf_fail(error, "%s: there is no mask to save", path);
    return jf_h5_save(path, jf_h5_is_ours, VERSION_KEY, put_file, mask, error) ||
           jf_fail_in(error, "%s", path);
}

static bool read_sole_candidate(hid_t file, jf_mask *mask, jf_error *error)
{
    char *names = jf_h5_list(file, true, error);
    if (!names)
        return false;
    const char *candidate = NULL;
    size_t count = 0;
    for (const char *name = names; *name; name = jf_h5_next(name)) {
        const jf_h5_shape shape = jf_h5_shape_of(file, name);
        if (shape.rank == 2 && !shape.is_float && count++ == 0)
            candidate = name;
    }
    const bool read = count == 1 && read_dataset(file, candidate, mask, error);
    free(names);
    if (count != 1)
        return jf_fail(error, "it has no pixel_mask, and %s of 2-D integers",
                       count ? "several data sets" : "no data set");
    return read || jf_fail_in(error, "its data set of 2-D integers");
}

static bool read_mask(const jf_nexus *nexus, void *result, jf_error *error)
{
    jf_mask *mask = result;
    if (!jf_nexus_mask(nexus, mask, error))
        return false;
    mask->open_ended = H5Aexists(nexus->file, OPEN_ENDED_KEY) > 0;
    return mask->words || read_sole_candidate(nexus->file, mask, error);
}

bool jf_mask_read(const char *path, jf_mask *mask, jf_error *error)
{
    *mask = (jf_mask){0};
    if (!jf_h5_has_signature(path))
        return jf_mask_read_bad_pixels(path, mask, error);
    return jf_nexus_read(path, read_mask, mask, error) || jf_fail_in(error, "%s", path);
}
