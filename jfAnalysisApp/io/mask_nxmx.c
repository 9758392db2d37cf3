/* Masks in HDF5 files. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/hdf5/h5_images.h"
#include "io/hdf5/h5_writer.h"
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
    jf_images *images = jf_images_open(location, name, true, error);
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

static bool is_ours(const char *path, jf_error *error)
{
    return jf_h5_is_ours(path, VERSION_KEY, error);
}

static void put_file(jf_h5_writer *writer, const void *subject)
{
    const jf_mask *mask = subject;
    jf_h5_put_text_attribute(writer, "/", JF_SEAL_KEY, JF_BLANK_SEAL);
    jf_h5_put_outline(writer, VERSION_KEY, mask);
    if (mask->open_ended)
        jf_h5_put_text_attribute(writer, "/", OPEN_ENDED_KEY, "the detector may be larger");
}

bool jf_mask_write_nxmx(const char *path, const jf_mask *mask, jf_error *error)
{
    if (!mask->width || !mask->height)
        return jf_fail(error, "%s: there is no mask to save", path);
    return jf_h5_save(path, is_ours, put_file, mask, error) || jf_fail_in(error, "%s", path);
}

typedef struct candidates {
    jf_h5_text name;
    size_t count;
} candidates;

static bool note_candidate(hid_t file, const char *name, void *context)
{
    candidates *found = context;
    hsize_t dimensions[H5S_MAX_RANK];
    H5T_class_t kind;
    if (jf_h5_shape(file, name, dimensions, &kind) == 2 && kind != H5T_FLOAT) {
        snprintf(found->name.text, sizeof found->name.text, "%s", name);
        found->count++;
    }
    return true;
}

static bool read_mask(const jf_nexus *nexus, void *result, jf_error *error)
{
    jf_mask *mask = result;
    if (!jf_nexus_mask(nexus, mask, error))
        return false;
    mask->open_ended = H5Aexists(nexus->file, OPEN_ENDED_KEY) > 0;
    if (mask->words)
        return true;
    candidates found = {0};
    jf_h5_visit(nexus->file, true, note_candidate, &found);
    if (found.count != 1)
        return jf_fail(error, "it has no pixel_mask, and %s of 2-D integers",
                       found.count ? "several data sets" : "no data set");
    return read_dataset(nexus->file, found.name.text, mask, error) ||
           jf_fail_in(error, "its data set of 2-D integers");
}

bool jf_mask_read(const char *path, jf_mask *mask, jf_error *error)
{
    *mask = (jf_mask){0};
    return jf_h5_has_signature(path) ? jf_nexus_read(path, read_mask, mask, error)
                                     : jf_mask_read_bad_pixels(path, mask, error);
}
