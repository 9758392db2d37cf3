#include "io/hdf5/h5_dataset.h"

#include "stages/strips/arrangement.h"

enum { FILTER_BLOSC = 32001, FILTER_LZ4 = 32004, FILTER_BITSHUFFLE = 32008 };

hid_t jf_h5_native_type(jf_pixel_type type)
{
    const hid_t types[] = {H5T_NATIVE_INT8,  H5T_NATIVE_UINT8,  H5T_NATIVE_INT16, H5T_NATIVE_UINT16,
                           H5T_NATIVE_INT32, H5T_NATIVE_UINT32, H5T_NATIVE_INT64, H5T_NATIVE_UINT64,
                           H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE};
    return types[type];
}

static hid_t explain_absence(hid_t location, const char *name, jf_error *error)
{
    if (jf_h5_explain_link(location, name, error))
        return -1;
    if (jf_h5_exists(location, name))
        jf_error_set(error, "it is no data set, is corrupt, or needs an HDF5 later than %d.%d",
                     H5_VERS_MAJOR, H5_VERS_MINOR);
    else
        jf_error_set(error, "there is no such data set");
    return -1;
}

static hid_t open_uncached(hid_t location, const char *name, jf_error *error)
{
    const hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, 0, 0, H5D_CHUNK_CACHE_W0_DEFAULT);
    const hid_t id = H5Dopen2(location, name, access);
    jf_h5_close(access);
    return id >= 0 ? id : explain_absence(location, name, error);
}

static bool learn_type(jf_h5_dataset *dataset, jf_error *error)
{
    dataset->type = H5Dget_type(dataset->id);
    const H5T_class_t kind = H5Tget_class(dataset->type);
    const bool is_float = kind == H5T_FLOAT;
    const bool is_unsigned = !is_float && H5Tget_sign(dataset->type) == H5T_SGN_NONE;
    for (jf_pixel_type type = 0; type < JF_PIXEL_TYPES; type++) {
        dataset->series.type = type;
        if ((is_float || kind == H5T_INTEGER || kind == H5T_ENUM) &&
            jf_pixel_size(type) == H5Tget_size(dataset->type) && is_float == (type >= JF_FLOAT32) &&
            (is_float || is_unsigned == (H5Tget_sign(jf_h5_native_type(type)) == H5T_SGN_NONE)))
            return true;
    }
    return jf_fail(error, "it holds neither integers of 8 to 64 bits nor floats of 32 or 64");
}

static void insert_y(hsize_t *sizes, int stored_rank)
{
    sizes[stored_rank] = sizes[stored_rank - 1];
    sizes[stored_rank - 1] = 1;
}

/* Strips by counters, as NDFileHDF5 writes a single frame. */
static bool is_mythen3_frame(const jf_h5_dataset *dataset)
{
    const hsize_t *sizes = dataset->dimensions;
    return dataset->form == JF_FORM_STRIPS && sizes[0] > 0 &&
           sizes[0] % JF_PSI_MODULE_STRIPS == 0 && sizes[1] <= JF_MAX_COUNTERS;
}

static int learn_rank(jf_h5_dataset *dataset)
{
    const hid_t space = H5Dget_space(dataset->id);
    dataset->rank = H5Sget_simple_extent_dims(space, dataset->dimensions, NULL);
    jf_h5_close(space);
    dataset->flat = (dataset->form == JF_FORM_ROWS || dataset->form == JF_FORM_STRIPS) &&
                    (dataset->rank == 1 || (dataset->rank == 2 && !is_mythen3_frame(dataset)));
    if (dataset->flat)
        insert_y(dataset->dimensions, dataset->rank++);
    return dataset->rank;
}

static bool learn_shape(jf_h5_dataset *dataset, jf_error *error)
{
    const int rank = learn_rank(dataset);
    const int most_side = dataset->form == JF_FORM_IMAGES ? JF_MAX_SIDE : JF_MAX_PIXELS;
    if (rank < 2)
        return jf_fail(error, "it has fewer than the 2 dimensions of an image");
    const unsigned long long width = dataset->dimensions[rank - 1];
    const unsigned long long height = dataset->dimensions[rank - 2];
    const double images = jf_h5_product(dataset->dimensions, rank - 2);
    if (!width || !height || JF_MAX(width, height) > (unsigned)most_side ||
        width * height > JF_MAX_PIXELS)
        return jf_fail(error,
                       "its images must be within the limits of 1 to %d pixels a side, %d in all",
                       most_side, JF_MAX_PIXELS);
    if (dataset->form == JF_FORM_IMAGES && rank > 2 && width == 3)
        return jf_fail(error, "its last dimension is 3, and colour images cannot be analysed");
    if (images > INT32_MAX)
        return jf_fail(error, "its images are past the limit of %d", INT32_MAX);
    dataset->series.frames = (uint32_t)images;
    dataset->series.width = (uint32_t)width, dataset->series.height = (uint32_t)height;
    return true;
}

static bool learn_filter(jf_h5_dataset *dataset, unsigned index, jf_error *error)
{
    enum { COMPRESSOR = 4, LZ4_COMPRESSOR = 2 }; /* among bitshuffle's options */
    unsigned options[8] = {0};
    size_t count = JF_COUNT(options);
    const H5Z_filter_t filter =
        H5Pget_filter2(dataset->creation, index, NULL, &count, options, 0, NULL, NULL);
    if (filter == H5Z_FILTER_FLETCHER32 && dataset->codec != JF_CODEC_NONE) {
        dataset->has_checksum = true;
        return true;
    }
    if (dataset->codec != JF_CODEC_NONE ||
        (filter >= H5Z_FILTER_RESERVED && index > dataset->byte_shuffled))
        return jf_fail(error, "HDF5 filter %d is not supported with the one before it", filter);
    if (filter == FILTER_BITSHUFFLE && options[COMPRESSOR] != LZ4_COMPRESSOR)
        return jf_fail(error, "bitshuffle is supported only with LZ4");
    dataset->byte_shuffled |= filter == H5Z_FILTER_SHUFFLE && index == 0;
    dataset->codec = filter == FILTER_BITSHUFFLE ? JF_CODEC_BSLZ4
                     : filter == FILTER_LZ4      ? JF_CODEC_LZ4HDF5
                     : filter == FILTER_BLOSC    ? JF_CODEC_BLOSC
                                                 : JF_CODEC_NONE;
    if (dataset->codec == JF_CODEC_NONE &&
        (filter >= H5Z_FILTER_RESERVED || H5Zfilter_avail(filter) <= 0))
        return jf_fail(error, "HDF5 filter %d is not one of bitshuffle-LZ4, LZ4, Blosc and gzip",
                       filter);
    return true;
}

static bool learn_storage(jf_h5_dataset *dataset, jf_error *error)
{
    dataset->creation = H5Dget_create_plist(dataset->id);
    dataset->layout = H5Pget_layout(dataset->creation);
    if (dataset->layout != H5D_CHUNKED)
        return true;
    const int stored_rank = dataset->rank - dataset->flat;
    const bool fits = H5Pget_chunk(dataset->creation, H5S_MAX_RANK, dataset->chunk) == stored_rank;
    if (dataset->flat)
        insert_y(dataset->chunk, stored_rank);
    const double pixels = jf_h5_product(dataset->chunk, dataset->rank);
    if (!fits || pixels < 1 || pixels > JF_MAX_PIXELS)
        return jf_fail(error, "its chunks are past the limit of %d pixels", JF_MAX_PIXELS);
    dataset->chunk_pixels = (size_t)pixels;
    const hsize_t *tile = dataset->chunk + dataset->rank - 2;
    const hsize_t tiles =
        ((dataset->series.height - 1) / tile[0] + 1) * ((dataset->series.width - 1) / tile[1] + 1);
    if (tiles > JF_MAX_CHUNKS)
        return jf_fail(error, "an image has more than the limit of %d chunks", JF_MAX_CHUNKS);
    for (int i = 0; i < H5Pget_nfilters(dataset->creation); i++)
        if (!learn_filter(dataset, (unsigned)i, error))
            return false;
    return true;
}

bool jf_h5_dataset_open(jf_h5_dataset *dataset, hid_t location, const char *name,
                        jf_frame_form form, jf_error *error)
{
    *dataset = (jf_h5_dataset){.id = open_uncached(location, name, error), .form = form};
    return dataset->id >= 0 && learn_type(dataset, error) && learn_shape(dataset, error) &&
           learn_storage(dataset, error);
}

void jf_h5_dataset_close(jf_h5_dataset *dataset)
{
    jf_h5_close(dataset->type);
    jf_h5_close(dataset->creation);
    jf_h5_close(dataset->id);
    free(dataset->packed.data);
    free(dataset->unpacked.data);
    free(dataset->unshuffled.data);
    free(dataset->slab.data);
    *dataset = (jf_h5_dataset){0};
}

void jf_h5_dataset_corner(const jf_h5_dataset *dataset, uint32_t image,
                          hsize_t corner[H5S_MAX_RANK])
{
    memset(corner, 0, H5S_MAX_RANK * sizeof *corner);
    for (int axis = dataset->rank - 3; axis >= 0; axis--) {
        corner[axis] = image % dataset->dimensions[axis];
        image = (uint32_t)(image / dataset->dimensions[axis]);
    }
}

int jf_h5_dataset_as_stored(const jf_h5_dataset *dataset, const hsize_t *ours,
                            hsize_t stored[H5S_MAX_RANK])
{
    const int rank = dataset->rank - dataset->flat;
    memset(stored, 0, H5S_MAX_RANK * sizeof *stored);
    memcpy(stored, ours, (size_t)rank * sizeof *stored);
    stored[rank - 1] = ours[dataset->rank - 1];
    return rank;
}

void jf_h5_dataset_fill(const jf_h5_dataset *dataset, hid_t type, void *pixels, size_t count)
{
    uint64_t value = 0;
    const size_t size = H5Tget_size(type);
    H5Pget_fill_value(dataset->creation, type, &value);
    for (size_t i = 0; i < count; i++)
        memcpy((char *)pixels + i * size, &value, size);
}
