/* Reads the images of a data set that is stored in its own file. */

#include "io/disk.h"
#include "io/hdf5/h5_dataset.h"

/* No codec's output is shorter than the second, and their filters read as much unchecked. */
enum { CHECKSUM_BYTES = 4, LEAST_PACKED_BYTES = 16 };

static size_t image_pixels(const jf_h5_dataset *dataset)
{
    return (size_t)dataset->series.width * dataset->series.height;
}

static bool locate(const jf_h5_dataset *dataset, const hsize_t *element, jf_extent *extent,
                   jf_error *error)
{
    hsize_t stored[H5S_MAX_RANK];
    jf_h5_dataset_as_stored(dataset, element, stored);
    if (!jf_h5_locate(dataset->id, stored, extent))
        return jf_fail(error, "the index of its chunks is corrupt");
    return extent->bytes > 0 || dataset->may_be_sparse || jf_fail(error, "it was never written");
}

bool jf_h5_dataset_has(const jf_h5_dataset *dataset, uint32_t image, jf_error *cause)
{
    hsize_t corner[H5S_MAX_RANK], stored[H5S_MAX_RANK];
    jf_extent extent;
    jf_h5_dataset_corner(dataset, image, corner);
    jf_h5_dataset_as_stored(dataset, corner, stored);
    return dataset->layout != H5D_CHUNKED || !jf_h5_locate(dataset->id, stored, &extent) ||
           extent.bytes > 0 || jf_fail(cause, "planned frames were never written");
}

/* As HDF5 has it: of big-endian words, modulo 65535 with 65535 in place of 0 once a sum is not 0.
 */
static uint32_t fletcher32(const uint8_t *bytes, size_t count)
{
    enum { BLOCK_BYTES = 1 << 16 };
    uint64_t sum = 0, sum_of_sums = 0;
    for (size_t block = 0; block < count; block += BLOCK_BYTES) {
        for (size_t i = block; i < JF_MIN(block + BLOCK_BYTES, count); i += 2)
            sum_of_sums += sum += (uint64_t)bytes[i] << 8 | (i + 1 < count ? bytes[i + 1] : 0);
        if (sum)
            sum = (sum - 1) % UINT16_MAX + 1, sum_of_sums = (sum_of_sums - 1) % UINT16_MAX + 1;
    }
    return (uint32_t)(sum_of_sums << 16 | sum);
}

/* Reads a chunk into `packed`, and takes any checksum off its extent. */
static bool fetch_chunk(jf_h5_dataset *dataset, jf_extent *extent, jf_error *error)
{
    if (!jf_buffer_reserve(&dataset->packed, extent->bytes, error) ||
        !jf_read_at(extent->descriptor, extent->offset, dataset->packed.data, extent->bytes, error))
        return false;
    if (!dataset->has_checksum)
        return true;
    if (extent->bytes <= CHECKSUM_BYTES)
        return jf_fail(error, "a chunk is too short for its checksum");
    extent->bytes -= CHECKSUM_BYTES;
    const uint8_t *chunk = dataset->packed.data, *end = chunk + extent->bytes;
    const uint32_t stored =
        end[0] | (uint32_t)end[1] << 8 | (uint32_t)end[2] << 16 | (uint32_t)end[3] << 24;
    return stored == fletcher32(chunk, extent->bytes) ||
           jf_fail(error, "a chunk is corrupt: its Fletcher checksum is wrong");
}

/* A filter that gains nothing may leave a chunk as it is. The library can safely read that one. */
static bool is_stored_raw(const jf_h5_dataset *dataset, const hsize_t *element, jf_extent extent)
{
    const size_t raw_bytes = dataset->chunk_pixels * jf_pixel_size(dataset->series.type);
    hsize_t stored[H5S_MAX_RANK];
    jf_h5_dataset_as_stored(dataset, element, stored);
    return raw_bytes >= LEAST_PACKED_BYTES &&
           (extent.bytes == raw_bytes ||
            (dataset->has_checksum && extent.bytes == raw_bytes + CHECKSUM_BYTES)) &&
           jf_h5_skips_codec(dataset->id, stored);
}

static bool decode_chunk(const jf_h5_dataset *dataset, size_t bytes, void *pixels, jf_error *error)
{
    jf_frame chunk = {dataset->packed.data, bytes, .type = dataset->series.type,
                      .width = (uint32_t)dataset->chunk_pixels, .height = 1};
    if (dataset->codec != JF_CODEC_BSLZ4)
        return jf_decode(&chunk, dataset->codec, pixels, NULL, error);
    if (bytes < JF_CHUNK_HEADER_BYTES ||
        jf_load_chunk_header(chunk.data).bytes != chunk.width * jf_pixel_size(chunk.type))
        return jf_fail(error, "the header of a bitshuffle-LZ4 chunk is corrupt");
    const size_t block_bytes = jf_load_chunk_header(chunk.data).block_bytes;
    chunk.data = (const char *)chunk.data + JF_CHUNK_HEADER_BYTES;
    chunk.bytes -= JF_CHUNK_HEADER_BYTES;
    return jf_bslz4_decode(&chunk, block_bytes ? block_bytes : JF_BSLZ4_BLOCK_BYTES, pixels, NULL,
                           error);
}

/* Returns the chunk's pixels, which live until the next call, or NULL. */
static const uint8_t *unpack_chunk(jf_h5_dataset *dataset, jf_extent extent, jf_error *error)
{
    const size_t size = jf_pixel_size(dataset->series.type), count = dataset->chunk_pixels;
    if (!fetch_chunk(dataset, &extent, error) ||
        !jf_buffer_reserve(&dataset->unpacked, count * size, error))
        return NULL;
    const bool is_raw = extent.bytes == count * size && extent.bytes < LEAST_PACKED_BYTES;
    if (!is_raw && !decode_chunk(dataset, extent.bytes, dataset->unpacked.data, error))
        return NULL;
    const uint8_t *pixels = is_raw ? dataset->packed.data : dataset->unpacked.data;
    if (!dataset->byte_shuffled)
        return pixels;
    if (!jf_buffer_reserve(&dataset->unshuffled, count * size, error))
        return NULL;
    for (size_t byte = 0; byte < size; byte++)
        for (size_t i = 0; i < count; i++)
            ((uint8_t *)dataset->unshuffled.data)[i * size + byte] = pixels[byte * count + i];
    return dataset->unshuffled.data;
}

/* Copies a chunk's part of the slab, whose first image holds the element `corner`. */
static void place_chunk(jf_h5_dataset *dataset, const uint8_t *pixels, const hsize_t *corner)
{
    const int y = dataset->rank - 2, x = dataset->rank - 1;
    const size_t size = jf_pixel_size(dataset->series.type);
    const size_t width = dataset->series.width, height = dataset->series.height;
    size_t first_image = 0;
    for (int axis = 0; axis < y; axis++)
        first_image = first_image * dataset->chunk[axis] + corner[axis] % dataset->chunk[axis];
    for (size_t image = 0; image < dataset->slab_count; image++)
        for (size_t row = 0; row < JF_MIN(dataset->chunk[y], height - corner[y]); row++) {
            const size_t from =
                ((first_image + image) * dataset->chunk[y] + row) * dataset->chunk[x];
            const size_t to = (image * height + corner[y] + row) * width + corner[x];
            memcpy((uint8_t *)dataset->slab.data + to * size, pixels + from * size,
                   JF_MIN(dataset->chunk[x], width - corner[x]) * size);
        }
}

/* The slab's part from `corner` on that is `rows` by `columns` pixels, or less at its edges. */
static bool read_tile(const jf_h5_dataset *dataset, const hsize_t *corner, hsize_t rows,
                      hsize_t columns)
{
    const int y = dataset->rank - 2;
    hsize_t shape[H5S_MAX_RANK], within[H5S_MAX_RANK] = {0};
    hsize_t start[H5S_MAX_RANK], sizes[H5S_MAX_RANK], place[H5S_MAX_RANK];
    for (int axis = 0; axis < dataset->rank; axis++)
        shape[axis] = axis >= y       ? dataset->dimensions[axis]
                      : axis == y - 1 ? dataset->slab_count
                                      : 1;
    const hid_t space = H5Dget_space(dataset->id);
    const hid_t memory =
        H5Screate_simple(jf_h5_dataset_as_stored(dataset, shape, sizes), sizes, NULL);
    for (int axis = JF_MAX(y, 0); axis < dataset->rank; axis++) {
        within[axis] = corner[axis];
        shape[axis] = JF_MIN(axis == y ? rows : columns, dataset->dimensions[axis] - corner[axis]);
    }
    jf_h5_dataset_as_stored(dataset, corner, start);
    jf_h5_dataset_as_stored(dataset, within, place);
    jf_h5_dataset_as_stored(dataset, shape, sizes);
    const bool read =
        H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, sizes, NULL) >= 0 &&
        H5Sselect_hyperslab(memory, H5S_SELECT_SET, place, NULL, sizes, NULL) >= 0 &&
        H5Dread(dataset->id, dataset->type, memory, space, H5P_DEFAULT, dataset->slab.data) >= 0;
    jf_h5_close(memory);
    jf_h5_close(space);
    return read;
}

static bool decode_tile(jf_h5_dataset *dataset, const hsize_t *corner, jf_error *error)
{
    const hsize_t *tile = dataset->chunk + dataset->rank - 2;
    jf_extent extent;
    if (!locate(dataset, corner, &extent, error))
        return false;
    if (extent.bytes == 0)
        return true;
    if (is_stored_raw(dataset, corner, extent))
        return read_tile(dataset, corner, tile[0], tile[1]) ||
               jf_fail(error, "its data are corrupt or cut short");
    const uint8_t *pixels = unpack_chunk(dataset, extent, error);
    if (pixels)
        place_chunk(dataset, pixels, corner);
    return pixels != NULL;
}

static bool decode_slab(jf_h5_dataset *dataset, hsize_t *corner, jf_error *error)
{
    const int y = dataset->rank - 2, x = dataset->rank - 1;
    if (dataset->may_be_sparse)
        jf_h5_dataset_fill(dataset, dataset->type, dataset->slab.data,
                           dataset->slab_count * image_pixels(dataset));
    for (corner[y] = 0; corner[y] < dataset->series.height; corner[y] += dataset->chunk[y])
        for (corner[x] = 0; corner[x] < dataset->series.width; corner[x] += dataset->chunk[x])
            if (!decode_tile(dataset, corner, error))
                return false;
    return true;
}

static bool read_slab_by_library(jf_h5_dataset *dataset, hsize_t *corner, jf_error *error)
{
    jf_extent extent;
    const bool in_file =
        dataset->layout != H5D_COMPACT && H5Pget_external_count(dataset->creation) == 0;
    if (in_file && !dataset->may_be_sparse && !locate(dataset, corner, &extent, error))
        return false;
    const int y = dataset->rank - 2, x = dataset->rank - 1;
    const hsize_t *chunk = dataset->layout == H5D_CHUNKED ? dataset->chunk : dataset->dimensions;
    const hsize_t across = JF_MIN((dataset->series.width - 1) / chunk[x] + 1, JF_CHUNKS_AT_ONCE);
    const hsize_t rows = JF_CHUNKS_AT_ONCE / across * chunk[y], columns = across * chunk[x];
    for (corner[y] = 0; corner[y] < dataset->series.height; corner[y] += rows)
        for (corner[x] = 0; corner[x] < dataset->series.width; corner[x] += columns)
            if (!read_tile(dataset, corner, rows, columns))
                return jf_fail(error, "its data are corrupt or cut short");
    return true;
}

/* How many images from `corner` on share its chunks, within the memory of the largest frame. */
static uint32_t slab_depth(const jf_h5_dataset *dataset, const hsize_t *corner)
{
    const int axis = dataset->rank - 3;
    if (axis < 0 || dataset->layout != H5D_CHUNKED)
        return 1;
    const hsize_t shared = JF_MIN(dataset->chunk[axis] - corner[axis] % dataset->chunk[axis],
                                  dataset->dimensions[axis] - corner[axis]);
    return (uint32_t)JF_MIN(shared, JF_MAX_PIXELS / image_pixels(dataset));
}

static bool load_slab(jf_h5_dataset *dataset, uint32_t image, jf_error *error)
{
    hsize_t corner[H5S_MAX_RANK];
    jf_h5_dataset_corner(dataset, image, corner);
    dataset->slab_first = image;
    dataset->slab_count = slab_depth(dataset, corner);
    const size_t pixels = dataset->slab_count * image_pixels(dataset);
    const bool loaded =
        jf_buffer_reserve(&dataset->slab, pixels * jf_pixel_size(dataset->series.type), error) &&
        (dataset->codec == JF_CODEC_NONE ? read_slab_by_library(dataset, corner, error)
                                         : decode_slab(dataset, corner, error));
    if (!loaded)
        dataset->slab_count = 0;
    return loaded;
}

/* In pieces, since HDF5 converts in place and holds its lock meanwhile. */
static bool convert(const jf_h5_dataset *dataset, const uint8_t *stored, jf_pixel_type type,
                    uint8_t *pixels, jf_error *error)
{
    const size_t from = jf_pixel_size(dataset->series.type), to = jf_pixel_size(type);
    uint64_t piece[4096];
    for (size_t done = 0; done < image_pixels(dataset); done += JF_COUNT(piece)) {
        const size_t count = JF_MIN(JF_COUNT(piece), image_pixels(dataset) - done);
        memcpy(piece, stored + done * from, count * from);
        if (H5Tconvert(dataset->type, jf_h5_native_type(type), count, piece, NULL, H5P_DEFAULT) < 0)
            return jf_fail(error, "its values cannot be read as %s", jf_pixel_type_name(type));
        memcpy(pixels + done * to, piece, count * to);
    }
    return true;
}

bool jf_h5_dataset_read(jf_h5_dataset *dataset, uint32_t image, jf_pixel_type type, void *pixels,
                        jf_error *error)
{
    if (image - dataset->slab_first >= dataset->slab_count && !load_slab(dataset, image, error))
        return false;
    const size_t bytes = image_pixels(dataset) * jf_pixel_size(dataset->series.type);
    const uint8_t *stored = (uint8_t *)dataset->slab.data + (image - dataset->slab_first) * bytes;
    if (H5Tequal(dataset->type, jf_h5_native_type(type)) <= 0)
        return convert(dataset, stored, type, pixels, error);
    memcpy(pixels, stored, bytes);
    return true;
}

static bool chunks_are_frames(const jf_h5_dataset *dataset)
{
    return dataset->codec != JF_CODEC_NONE && !dataset->byte_shuffled &&
           dataset->chunk_pixels == image_pixels(dataset) &&
           dataset->chunk[dataset->rank - 1] == dataset->series.width &&
           dataset->chunk[dataset->rank - 2] == dataset->series.height &&
           H5Tequal(dataset->type, jf_h5_native_type(dataset->series.type)) > 0;
}

/* An NDArray's bslz4 has no header, so its blocks must be of the usual size. */
static bool skip_header(jf_extent *extent, size_t image_bytes)
{
    uint8_t bytes[JF_CHUNK_HEADER_BYTES];
    jf_error ignored;
    if (extent->bytes <= sizeof bytes ||
        !jf_read_at(extent->descriptor, extent->offset, bytes, sizeof bytes, &ignored))
        return false;
    const jf_chunk_header header = jf_load_chunk_header(bytes);
    extent->offset += sizeof bytes;
    extent->bytes -= sizeof bytes;
    return header.bytes == image_bytes && header.block_bytes == JF_BSLZ4_BLOCK_BYTES;
}

bool jf_h5_dataset_read_packed(jf_h5_dataset *dataset, uint32_t image, void *buffer,
                               size_t capacity, jf_frame *frame)
{
    const size_t image_bytes = image_pixels(dataset) * jf_pixel_size(dataset->series.type);
    hsize_t corner[H5S_MAX_RANK];
    jf_extent extent;
    jf_error ignored;
    jf_h5_dataset_corner(dataset, image, corner);
    if (!chunks_are_frames(dataset) || !locate(dataset, corner, &extent, &ignored) ||
        extent.bytes < LEAST_PACKED_BYTES || is_stored_raw(dataset, corner, extent) ||
        (dataset->has_checksum && !fetch_chunk(dataset, &extent, &ignored)) ||
        (dataset->codec == JF_CODEC_BSLZ4 && !skip_header(&extent, image_bytes)) ||
        extent.bytes > capacity ||
        !jf_read_at(extent.descriptor, extent.offset, buffer, extent.bytes, &ignored))
        return false;
    frame->bytes = extent.bytes;
    snprintf(frame->codec, sizeof frame->codec, "%s", jf_codec_name(dataset->codec));
    return true;
}
