#include "io/frames.h"

#include <math.h>

#include "io/disk.h"
#include "io/hdf5/h5_images.h"

/* One data set of the series. A DECTRIS master has one for each data file. */
typedef struct part {
    jf_h5_text name;
    uint32_t first; /* the number of its first frame */
} part;

struct jf_frame_file {
    jf_path path;
    hid_t id;
    jf_frame_form form;
    bool is_guessed; /* which data set has the frames */
    jf_frame_series series;
    jf_buffer parts;
    size_t part_count;
    jf_images *images; /* of one part at a time */
    size_t open_part;
};

static bool add_part(jf_frame_file *file, const char *group, const char *name, jf_error *error)
{
    if (!jf_buffer_reserve(&file->parts, (file->part_count + 1) * sizeof(part), error))
        return false;
    part *added = (part *)file->parts.data + file->part_count++;
    snprintf(added->name.text, sizeof added->name.text, "%s%s%s", group, group[0] ? "/" : "", name);
    return true;
}

/* DECTRIS's links are data_000001 and so on, so their names are in the order of their numbers. */
static bool add_numbered_parts(jf_frame_file *file, hid_t data, jf_error *error)
{
    const size_t prefix = strlen("data_");
    char *names = jf_h5_list(data, false, error);
    bool added = names != NULL;
    for (const char *name = names; added && *name; name = jf_h5_next(name))
        if (strncmp(name, "data_", prefix) == 0 && name[prefix] &&
            name[prefix + strspn(name + prefix, "0123456789")] == '\0')
            added = add_part(file, jf_h5_path(data).text, name, error);
    free(names);
    return added;
}

/* 0 for a data set that cannot be the frames. */
static double pixels_in(const jf_frame_file *file, const char *name)
{
    const jf_h5_shape shape = jf_h5_shape_of(file->id, name);
    if (shape.rank < (file->form == JF_FORM_ROWS ? 1 : 2) || strstr(name, "mask") ||
        strstr(name, "flatfield") || strstr(name, "detectorSpecific") ||
        strstr(name, "performance/"))
        return 0;
    return jf_h5_product(shape.sizes, shape.rank);
}

/* NeXus's signal, or else DECTRIS's numbered links. */
static bool add_data_group(jf_frame_file *file, hid_t data, jf_error *error)
{
    const jf_h5_text signal = jf_h5_text_attribute(data, "signal");
    const bool named = signal.text[0] && strncmp(signal.text, "data_", 5) != 0;
    const char *name = named && jf_h5_exists(data, signal.text) ? signal.text : "data";
    return jf_h5_exists(data, name) ? add_part(file, jf_h5_path(data).text, name, error)
                                    : add_numbered_parts(file, data, error);
}

/* A layout of the user's own has its frames in the largest data set. */
static bool add_largest(jf_frame_file *file, jf_error *error)
{
    char *names = jf_h5_list(file->id, true, error);
    if (!names)
        return false;
    const char *largest = NULL;
    double most = 0;
    for (const char *name = names; *name; name = jf_h5_next(name)) {
        const double pixels = pixels_in(file, name);
        largest = pixels > most ? name : largest;
        most = fmax(most, pixels);
    }
    file->is_guessed = true;
    const bool added = largest ? add_part(file, "", largest, error)
                               : jf_fail(error, "it holds no data set of frames");
    free(names);
    return added;
}

static bool find_parts(jf_frame_file *file, jf_error *error)
{
    hid_t entry, data = -1;
    const bool searched = jf_h5_find_group(file->id, "entry", "NXentry", &entry, error) &&
                          jf_h5_find_group(entry, "data", "NXdata", &data, error) &&
                          add_data_group(file, data, error);
    jf_h5_close(data);
    jf_h5_close(entry);
    return searched && (file->part_count || add_largest(file, error));
}

/* The names in a file that is not laid out as frames are not told to clients. */
static bool fail_in_part(const jf_frame_file *file, size_t index, jf_error *error)
{
    return jf_fail_in(error, "%s",
                      file->is_guessed ? "its largest data set"
                                       : ((part *)file->parts.data)[index].name.text);
}

static bool open_part(jf_frame_file *file, size_t index, jf_error *error)
{
    if (file->images && file->open_part == index)
        return true;
    jf_images_close(file->images);
    file->open_part = index;
    file->images = jf_images_open(file->id, ((part *)file->parts.data)[index].name.text,
                                  (jf_images_options){.form = file->form}, error);
    if (!file->images)
        return fail_in_part(file, index, error);
    const jf_frame_series is = jf_images_series(file->images), *was = &file->series;
    if (!was->width || (is.width == was->width && is.height == was->height && is.type == was->type))
        return true;
    jf_images_close(file->images);
    file->images = NULL;
    jf_error_set(error, "its pixels are unlike the frames before it in size or type");
    return fail_in_part(file, index, error);
}

static bool count_frames(jf_frame_file *file, jf_error *error)
{
    for (size_t i = 0; i < file->part_count; i++) {
        if (!open_part(file, i, error))
            return false;
        const uint32_t first = ((part *)file->parts.data)[i].first = file->series.frames;
        file->series = jf_images_series(file->images);
        file->series.frames += first;
        if (file->series.frames > INT32_MAX)
            return jf_fail(error, "its frames are past the limit of %d", INT32_MAX);
    }
    return file->series.frames > 0 || jf_fail(error, "it holds no frames");
}

static bool open_file(jf_frame_file *file, const char *path, const char *dataset, jf_error *error)
{
    snprintf(file->path.text, sizeof file->path.text, "%s", path);
    file->id = jf_h5_open(path, error);
    return file->id >= 0 && jf_h5_check_versions(file->id, error) &&
           (dataset && dataset[0] ? add_part(file, "", dataset, error) : find_parts(file, error)) &&
           count_frames(file, error);
}

jf_frame_file *jf_frame_file_open(jf_input_mode mode, const char *path, const char *dataset,
                                  jf_error *error)
{
    jf_frame_file *file = jf_allocate(1, sizeof *file, error);
    if (file)
        file->form = jf_input_is_strips(mode)  ? JF_FORM_ROWS
                     : mode == JF_INPUT_EVENTS ? JF_FORM_TABLES
                                               : JF_FORM_IMAGES;
    const jf_h5_reporting reporting = jf_h5_silence();
    const bool opened = file && open_file(file, path, dataset, error);
    jf_h5_restore(reporting);
    if (opened)
        return file;
    jf_frame_file_close(file);
    jf_error_prefix(error, "%s", path);
    return NULL;
}

void jf_frame_file_close(jf_frame_file *file)
{
    if (!file)
        return;
    const jf_h5_reporting reporting = jf_h5_silence();
    jf_images_close(file->images);
    jf_h5_close(file->id);
    jf_h5_restore(reporting);
    free(file->parts.data);
    free(file);
}

jf_frame_series jf_frame_file_series(const jf_frame_file *file)
{
    return file->series;
}

size_t jf_frame_file_buffer_size(const jf_frame_file *file)
{
    return jf_bslz4_bound((size_t)file->series.width * file->series.height,
                          jf_pixel_size(file->series.type));
}

static bool read_frame(jf_frame_file *file, uint32_t index, bool keep_compressed, void *buffer,
                       jf_frame *frame, jf_error *error)
{
    if (index >= file->series.frames)
        return jf_fail(error, "there are only %u frames", file->series.frames);
    const part *parts = file->parts.data;
    size_t holder = file->part_count - 1;
    while (parts[holder].first > index)
        holder--;
    index -= parts[holder].first;
    if (!open_part(file, holder, error))
        return false;
    if (index >= jf_images_series(file->images).frames)
        return jf_fail(error, "its data file has changed");
    return (keep_compressed && jf_images_read_packed(file->images, index, buffer,
                                                     jf_frame_file_buffer_size(file), frame)) ||
           jf_images_read(file->images, index, frame->type, buffer, error);
}

bool jf_frame_file_read(jf_frame_file *file, uint32_t index, bool keep_compressed, void *buffer,
                        jf_frame *frame, jf_error *error)
{
    frame->data = buffer;
    frame->codec[0] = '\0';
    frame->type = file->series.type;
    frame->width = file->series.width, frame->height = file->series.height;
    frame->bytes = jf_pixel_size(frame->type) * frame->width * frame->height;
    const jf_h5_reporting reporting = jf_h5_silence();
    const bool read = read_frame(file, index, keep_compressed, buffer, frame, error);
    jf_h5_restore(reporting);
    if (!read) {
        jf_error_prefix(error, "frame %u", index);
        jf_error_prefix(error, "%s", file->path.text);
    }
    return read;
}

/* A layout may put an attribute in any group. */
static bool read_attribute(const jf_frame_file *file, const char *name, double *values,
                           jf_error *error)
{
    const uint32_t frames = file->series.frames;
    char *paths = jf_h5_list(file->id, true, error);
    if (!paths)
        return false;
    bool found = false;
    for (const char *path = paths; *path && !found; path = jf_h5_next(path))
        found = strcmp(jf_last_part(path), name) == 0 &&
                jf_h5_read_numbers(file->id, path, values, frames) == frames;
    free(paths);
    return found ||
           jf_fail(error, "%s has no data set \"%.60s\" with a number for each of its %u frames",
                   file->path.text, name, frames);
}

double *jf_frame_file_attribute(jf_frame_file *file, const char *name, jf_error *error)
{
    if (file->series.frames > JF_MAX_LISTED_NUMBERS) {
        jf_error_set(error, "%s: its frames are past the limit of %d for attributes",
                     file->path.text, JF_MAX_LISTED_NUMBERS);
        return NULL;
    }
    double *values = jf_allocate(file->series.frames, sizeof *values, error);
    const jf_h5_reporting reporting = jf_h5_silence();
    const bool read = values && read_attribute(file, name, values, error);
    jf_h5_restore(reporting);
    if (!read)
        free(values);
    return read ? values : NULL;
}
