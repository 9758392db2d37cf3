#include "io/header.h"

#include "io/nexus/nexus.h"

static bool read_limit(hid_t detector, const char *name, double (*inwards)(double), int32_t *limit)
{
    double value;
    if (!jf_h5_read_numbers(detector, name, &value, 1) || isnan(value))
        return false;
    *limit = (int32_t)fmin(fmax(inwards(value), -JF_MAX_COUNTS), JF_MAX_COUNTS);
    return true;
}

/* A saturation value that is not positive was never set. */
static bool read_trusted_range(hid_t detector, jf_header *header, jf_error *error)
{
    static const char *const maxima[] = {
        "saturation_value", "detectorSpecific/countrate_correction_count_cutoff",
        "detectorSpecific/detectorModule_000/countrate_correction_count_cutoff"};
    header->has_trusted_min = read_limit(detector, "underload_value", ceil, &header->trusted_min);
    for (size_t i = 0; i < JF_COUNT(maxima) && !header->has_trusted_max; i++)
        header->has_trusted_max =
            read_limit(detector, maxima[i], floor, &header->trusted_max) && header->trusted_max > 0;
    if (!header->has_trusted_max)
        header->trusted_max = 0;
    return !header->has_trusted_max || header->trusted_min <= header->trusted_max ||
           jf_fail(error, "underload_value is above the saturation value");
}

static bool read_pixel_rules(const jf_nexus *nexus, void *result, jf_error *error)
{
    jf_header *header = result;
    return read_trusted_range(nexus->detector, header, error) &&
           jf_nexus_mask(nexus, &header->mask, error);
}

typedef struct extent {
    double width, height, frames; /* 0 if not known */
} extent;

/* The frames themselves are the best witness of their size. */
static extent read_extent(const jf_nexus *nexus, const jf_mask *mask)
{
    extent found = {mask->width, mask->height, 0};
    jf_h5_shape data = jf_h5_shape_of(nexus->data, "data");
    if (data.rank == 3)
        found.frames = (double)data.sizes[0];
    if (data.rank < 2)
        data = jf_h5_shape_of(nexus->data, "data_000001");
    if (data.rank >= 2)
        return (extent){(double)data.sizes[data.rank - 1], (double)data.sizes[data.rank - 2],
                        found.frames};
    jf_h5_read_numbers(nexus->detector, "detectorSpecific/x_pixels_in_detector", &found.width, 1);
    jf_h5_read_numbers(nexus->detector, "detectorSpecific/y_pixels_in_detector", &found.height, 1);
    return found;
}

static uint32_t whole_up_to(double value, double most)
{
    return (uint32_t)fmin(fmax(value, 0), most);
}

static bool read_header(const jf_nexus *nexus, void *result, jf_error *error)
{
    jf_header *header = result;
    if (!read_pixel_rules(nexus, header, error))
        return false;
    const extent size = read_extent(nexus, &header->mask);
    if (!jf_nexus_geometry(nexus, whole_up_to(size.width, UINT32_MAX),
                           whole_up_to(size.height, UINT32_MAX), header, error) ||
        !jf_nexus_scan(nexus, &header->model, error))
        return false;
    if (header->model.has_scan && size.frames > 0)
        header->model.scan.frames = whole_up_to(size.frames, INT32_MAX);
    return true;
}

static bool read_with(jf_nexus_reader *reader, const char *path, jf_header *header, jf_error *error)
{
    *header = (jf_header){0};
    const bool read = jf_nexus_read(path, reader, header, error);
    if (!read)
        jf_header_free(header);
    return read || jf_fail_in(error, "%s", path);
}

bool jf_header_read(const char *path, jf_header *header, jf_error *error)
{
    return read_with(read_header, path, header, error);
}

bool jf_header_read_without_model(const char *path, jf_header *header, jf_error *error)
{
    return read_with(read_pixel_rules, path, header, error);
}

void jf_header_free(jf_header *header)
{
    jf_mask_free(&header->mask);
    *header = (jf_header){0};
}
