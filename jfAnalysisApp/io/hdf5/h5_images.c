#include "io/hdf5/h5_images.h"

#include <unistd.h>

#include "io/disk.h"
#include "model/geometry.h"
#include "stages/strips/arrangement.h"

/* A virtual data set's source may be virtual too. */
enum { MAX_NESTING = 4, MAX_RANK = 8 };

/* Along one axis: `count` runs of `block` elements, `stride` apart. */
typedef struct runs {
    hsize_t start, stride, count, block;
} runs;

typedef struct selection {
    int rank; /* 0 selects all of a source that is not open yet */
    runs axes[MAX_RANK];
} selection;

/* The nth image of `from` in the source is the nth of `to` in the virtual data set. */
typedef struct mapping {
    selection to, from;
    jf_images *source; /* NULL while closed */
    bool is_absent;    /* its file, when it was last sought */
    uint32_t last_use;
} mapping;

struct jf_images {
    jf_h5_dataset dataset;
    jf_frame_series series;
    int nesting;
    mapping *mappings;
    size_t mapping_count;
    uint32_t reads;
    jf_buffer tile; /* a source's image, where only a part of it or of ours is mapped */
};

static selection select_all(const jf_h5_dataset *dataset)
{
    selection all = {.rank = JF_MIN(dataset->rank, MAX_RANK)};
    for (int axis = 0; axis < all.rank; axis++)
        all.axes[axis] = (runs){0, 1, dataset->dimensions[axis], 1};
    return all;
}

/* Closes the space. */
static bool take_selection(hid_t space, bool flat, selection *taken)
{
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
    const bool all = H5Sget_select_type(space) == H5S_SEL_ALL;
    const int rank = all ? 0 : H5Sget_simple_extent_ndims(space);
    const bool regular = all || (rank + flat >= 2 && rank + flat <= MAX_RANK &&
                                 H5Sget_regular_hyperslab(space, start, stride, count, block) >= 0);
    jf_h5_close(space);
    taken->rank = regular ? rank : 0;
    for (int i = 0; i < taken->rank; i++)
        taken->axes[i] =
            count[i] == 1 || stride[i] == block[i]
                ? (runs){start[i], 1, JF_MIN(count[i], INT32_MAX) * JF_MIN(block[i], INT32_MAX), 1}
                : (runs){start[i], JF_MAX(stride[i], 1), JF_MIN(count[i], INT32_MAX),
                         JF_MAX(block[i], 1)};
    if (flat && taken->rank > 0) {
        taken->axes[rank] = taken->axes[rank - 1];
        taken->axes[rank - 1] = (runs){0, 1, 1, 1};
        taken->rank++;
    }
    return regular;
}

/* The rectangle that a selection takes of each image; empty if it takes anything else. */
static jf_window window_of(const selection *chosen, const jf_frame_series *series)
{
    const runs *y = &chosen->axes[chosen->rank - 2], *x = y + 1;
    if (x->stride != 1 || y->stride != 1 || x->start > series->width || y->start > series->height ||
        x->count > series->width - x->start || y->count > series->height - y->start)
        return (jf_window){0};
    return (jf_window){(uint32_t)x->start, (uint32_t)y->start, (uint32_t)x->count,
                       (uint32_t)y->count};
}

static bool is_whole(const selection *chosen, const jf_frame_series *series)
{
    const jf_window window = window_of(chosen, series);
    return window.width == series->width && window.height == series->height;
}

/* Whether the selection has the image at `corner`, and how many of its images come before. */
static bool place_in(const selection *chosen, const hsize_t *corner, hsize_t *place)
{
    *place = 0;
    for (int axis = 0; axis < chosen->rank - 2; axis++) {
        const runs *along = &chosen->axes[axis];
        const hsize_t run = (corner[axis] - along->start) / along->stride;
        const hsize_t within = (corner[axis] - along->start) % along->stride;
        if (corner[axis] < along->start || run >= along->count || within >= along->block)
            return false;
        *place = (*place * along->count + run) * along->block + within;
    }
    return true;
}

static hsize_t nth_of(const runs *along, hsize_t nth)
{
    return along->start + nth / along->block * along->stride + nth % along->block;
}

/* The number in its data set of a selection's image; false if the data set is too short. */
static bool image_at(const selection *chosen, const jf_h5_dataset *dataset, hsize_t place,
                     uint32_t *image)
{
    hsize_t number = 0, weight = 1;
    for (int axis = chosen->rank - 3; axis >= 0; axis--) {
        const runs *along = &chosen->axes[axis];
        const hsize_t length = along->count * along->block;
        if (length == 0)
            return false;
        const hsize_t at = nth_of(along, place % length);
        if (at >= dataset->dimensions[axis])
            return false;
        number += at * weight;
        weight *= dataset->dimensions[axis];
        place /= length;
    }
    *image = (uint32_t)number;
    return place == 0;
}

/* A relative name starts from the virtual data set's folder, where a moved file is sought too. */
static hid_t open_source_file(hid_t dataset, const char *name, jf_error *error)
{
    if (strcmp(name, ".") == 0)
        return H5Iget_file_id(dataset);
    char path[PATH_MAX] = "";
    if (name[0] != '/' || access(name, F_OK) != 0) {
        H5Fget_name(dataset, path, sizeof path);
        name = name[0] == '/' ? jf_last_part(name) : name;
    }
    const size_t folder = (size_t)(jf_last_part(path) - path);
    snprintf(path + folder, sizeof path - folder, "%s", name);
    return jf_h5_open(path, error);
}

static bool check_source(const jf_images *images, mapping *map, jf_error *error)
{
    if (map->from.rank == 0)
        map->from = select_all(&map->source->dataset);
    if (map->from.rank != map->source->dataset.rank)
        return jf_fail(error, "it does not have the dimensions that are mapped to it");
    const jf_window to = window_of(&map->to, &images->series);
    const jf_window from = window_of(&map->from, &map->source->series);
    return (to.width && to.width == from.width && to.height == from.height) ||
           jf_fail(error, "it does not give the rectangle of pixels that is mapped to it");
}

static bool open_source(jf_images *images, mapping *map, jf_error *error)
{
    map->last_use = images->reads;
    if (map->source)
        return true;
    char file_name[PATH_MAX] = "", name[PATH_MAX] = "";
    const size_t index = (size_t)(map - images->mappings);
    H5Pget_virtual_filename(images->dataset.creation, index, file_name, sizeof file_name - 1);
    H5Pget_virtual_dsetname(images->dataset.creation, index, name, sizeof name - 1);
    const hid_t file = open_source_file(images->dataset.id, file_name, error);
    const jf_h5_dataset *own = &images->dataset;
    const jf_images_options how = {own->flat || own->form == JF_FORM_IMAGES ? own->form
                                                                            : JF_FORM_TABLES,
                                   own->may_be_sparse, images->nesting + 1};
    if (file >= 0)
        map->source = jf_images_open(file, name, how, error);
    map->is_absent = !map->source && (file < 0 || jf_h5_dangles(file, name));
    jf_h5_close(file);
    if (map->source && check_source(images, map, error))
        return true;
    jf_images_close(map->source);
    map->source = NULL;
    return jf_fail_in(error, "virtual source %s", strcmp(file_name, ".") ? file_name : name);
}

/* Keeps few files open, though sources may take turns frame by frame. */
static void close_idle_sources(jf_images *images)
{
    enum { IDLE_READS = 16 };
    images->reads++;
    for (mapping *map = images->mappings; map < images->mappings + images->mapping_count; map++)
        if (map->source && images->reads - map->last_use > IDLE_READS) {
            jf_images_close(map->source);
            map->source = NULL;
        }
}

/* A mapping without end reaches as far as its source does. HDF5 1.10.1 cannot tell how far that
 * is, since it seeks the source in the working folder. */
static bool extend_to_source(jf_images *images, mapping *map, jf_error *error)
{
    const runs *to = map->to.axes, *from = map->from.axes;
    if (map->to.rank != 3 || map->from.rank != 3 || to->count < INT32_MAX)
        return true;
    if (!open_source(images, map, error))
        return map->is_absent;
    const hsize_t span = JF_MAX(map->source->series.frames, from->start) - from->start;
    const hsize_t count =
        span / from->stride * from->block + JF_MIN(span % from->stride, from->block);
    if (count == 0)
        return true;
    const hsize_t end = JF_MIN(nth_of(to, count - 1) + 1, INT32_MAX);
    images->dataset.dimensions[0] = JF_MAX(images->dataset.dimensions[0], end);
    images->series.frames = (uint32_t)images->dataset.dimensions[0];
    return true;
}

/* From the first source that is there. With none, the error is the first's. */
static bool take_source_type(jf_images *images, jf_error *error)
{
    jf_error cause;
    for (mapping *map = images->mappings; map < images->mappings + images->mapping_count; map++) {
        if (open_source(images, map, &cause)) {
            if (is_whole(&map->to, &images->series))
                images->series.type = map->source->series.type;
            return true;
        }
        if (map == images->mappings || !map->is_absent)
            *error = cause;
        if (!map->is_absent)
            break;
    }
    return false;
}

/* PSI's receiver weaves the two boards of GOTTHARD2's 25 µm sensor together. They are read one
 * after the other, as its driver sends them. */
static void unweave(const jf_h5_dataset *dataset, selection *to)
{
    runs *x = &to->axes[to->rank - 1];
    if (dataset->form == JF_FORM_STRIPS && dataset->series.width == JF_GOTTHARD2_25UM_STRIPS &&
        x->start < 2 && x->stride == 2 && x->count == JF_PSI_MODULE_STRIPS && x->block == 1)
        *x = (runs){x->start * JF_PSI_MODULE_STRIPS, 1, JF_PSI_MODULE_STRIPS, 1};
}

static bool read_mappings(jf_images *images, jf_error *error)
{
    const hid_t creation = images->dataset.creation;
    size_t count = 0;
    if (H5Pget_virtual_count(creation, &count) < 0 || count == 0 || images->dataset.rank > MAX_RANK)
        return jf_fail(error, "a virtual data set needs a source and at most %d dimensions",
                       MAX_RANK);
    if (images->nesting == MAX_NESTING)
        return jf_fail(error, "virtual data sets are nested more than %d deep", MAX_NESTING);
    if (!(images->mappings = jf_allocate(count, sizeof *images->mappings, error)))
        return false;
    images->mapping_count = count;
    for (size_t i = 0; i < count; i++) {
        mapping *map = &images->mappings[i];
        if (!take_selection(H5Pget_virtual_vspace(creation, i), images->dataset.flat, &map->to) ||
            !take_selection(H5Pget_virtual_srcspace(creation, i), images->dataset.flat, &map->from))
            return jf_fail(error, "virtual mapping %zu is not a regular selection of images", i);
        if (map->to.rank != images->dataset.rank)
            map->to = select_all(&images->dataset);
        unweave(&images->dataset, &map->to);
        if (!extend_to_source(images, map, error))
            return false;
    }
    return take_source_type(images, error);
}

jf_images *jf_images_open(hid_t location, const char *name, jf_images_options how, jf_error *error)
{
    jf_images *images = jf_allocate(1, sizeof *images, error);
    if (images && jf_h5_dataset_open(&images->dataset, location, name, how.form, error)) {
        images->dataset.may_be_sparse = how.may_be_sparse;
        images->series = images->dataset.series;
        images->nesting = how.nesting;
        if (images->dataset.layout != H5D_VIRTUAL || read_mappings(images, error))
            return images;
    }
    jf_images_close(images);
    return NULL;
}

void jf_images_close(jf_images *images)
{
    if (!images)
        return;
    for (size_t i = 0; i < images->mapping_count; i++)
        jf_images_close(images->mappings[i].source);
    jf_h5_dataset_close(&images->dataset);
    free(images->mappings);
    free(images->tile.data);
    free(images);
}

jf_frame_series jf_images_series(const jf_images *images)
{
    return images->series;
}

/* The first mapping from `map` on that has a part of the image, or NULL. */
static mapping *next_mapping(jf_images *images, mapping *map, uint32_t index, hsize_t *place)
{
    hsize_t corner[H5S_MAX_RANK];
    jf_h5_dataset_corner(&images->dataset, index, corner);
    for (; map < images->mappings + images->mapping_count; map++)
        if (place_in(&map->to, corner, place))
            return map;
    return NULL;
}

static bool find_in_source(jf_images *images, mapping *map, hsize_t place, uint32_t *index,
                           jf_error *error)
{
    return open_source(images, map, error) &&
           (image_at(&map->from, &map->source->dataset, place, index) ||
            jf_fail(error, "its virtual source has only %u frames", map->source->series.frames));
}

bool jf_images_has(jf_images *images, uint32_t index, jf_error *cause)
{
    if (!images->mappings)
        return jf_h5_dataset_has(&images->dataset, index, cause);
    close_idle_sources(images);
    hsize_t place;
    uint32_t in_source;
    jf_error_set(cause, "the virtual data set has no source for it");
    for (mapping *map = images->mappings; (map = next_mapping(images, map, index, &place)); map++)
        if (find_in_source(images, map, place, &in_source, cause)
                ? jf_images_has(map->source, in_source, cause)
                : !map->source && !map->is_absent)
            return true;
    return false;
}

static bool maps_whole_images(const jf_images *images, const mapping *map)
{
    return is_whole(&map->to, &images->series) && is_whole(&map->from, &map->source->series);
}

static bool read_mapped(jf_images *images, mapping *map, hsize_t place, jf_pixel_type type,
                        uint8_t *pixels, jf_error *error)
{
    uint32_t index;
    if (!find_in_source(images, map, place, &index, error))
        return false;
    if (maps_whole_images(images, map))
        return jf_images_read(map->source, index, type, pixels, error);
    const jf_frame_series *source = &map->source->series;
    const size_t size = jf_pixel_size(type);
    if (!jf_buffer_reserve(&images->tile, size * source->width * source->height, error) ||
        !jf_images_read(map->source, index, type, images->tile.data, error))
        return false;
    const jf_window to = window_of(&map->to, &images->series), from = window_of(&map->from, source);
    for (size_t row = 0; row < to.height; row++)
        memcpy(pixels + ((to.y + row) * images->series.width + to.x) * size,
               (uint8_t *)images->tile.data + ((from.y + row) * source->width + from.x) * size,
               to.width * size);
    return true;
}

bool jf_images_read(jf_images *images, uint32_t index, jf_pixel_type type, void *pixels,
                    jf_error *error)
{
    if (!images->mappings)
        return jf_h5_dataset_read(&images->dataset, index, type, pixels, error);
    close_idle_sources(images);
    hsize_t place;
    mapping *map = next_mapping(images, images->mappings, index, &place);
    if (!map)
        return jf_fail(error, "the virtual data set has no source for it");
    if (!is_whole(&map->to, &images->series)) /* the gaps between modules */
        jf_h5_dataset_fill(&images->dataset, jf_h5_native_type(type), pixels,
                           (size_t)images->series.width * images->series.height);
    for (; map; map = next_mapping(images, map + 1, index, &place))
        if (!read_mapped(images, map, place, type, pixels, error))
            return false;
    return true;
}

bool jf_images_read_packed(jf_images *images, uint32_t index, void *buffer, size_t capacity,
                           jf_frame *frame)
{
    if (!images->mappings)
        return images->series.type == frame->type &&
               jf_h5_dataset_read_packed(&images->dataset, index, buffer, capacity, frame);
    close_idle_sources(images);
    hsize_t place, other_place;
    jf_error ignored;
    mapping *map = next_mapping(images, images->mappings, index, &place);
    return map && !next_mapping(images, map + 1, index, &other_place) &&
           find_in_source(images, map, place, &index, &ignored) && maps_whole_images(images, map) &&
           jf_images_read_packed(map->source, index, buffer, capacity, frame);
}
