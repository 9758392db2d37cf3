#include "io/frames.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/disk.h"
#include "io/hdf5/h5_images.h"

/* One data set of the series. A DECTRIS master has one for each data file. */
typedef struct part {
    jf_h5_text name;
    uint32_t first; /* the number of its first frame */
} part;

struct jf_frame_file {
    char *path;
    hid_t id;
    jf_frame_form form;
    bool is_guessed; /* which data set has the frames */
    jf_frame_series series;
    jf_buffer parts;
    size_t part_count;
    jf_images *images; /* of one part at a time */
    size_t open_part;
};

typedef struct search {
    jf_frame_file *file;
    jf_h5_text group; /* the path of the group being searched */
    jf_h5_text best;
    double best_pixels;
    bool failed;
    jf_error *error;
} search;

static jf_h5_text path_in(const search *found, const char *name)
{
    jf_h5_text path;
    snprintf(path.text, sizeof path.text, "%s/%s", found->group.text, name);
    return path;
}

static bool add_part(jf_frame_file *file, const char *name, jf_error *error)
{
    if (!jf_buffer_reserve(&file->parts, (file->part_count + 1) * sizeof(part), error))
        return false;
    part *added = (part *)file->parts.data + file->part_count++;
    snprintf(added->name.text, sizeof added->name.text, "%s", name);
    return true;
}

/* DECTRIS's links are data_000001 and so on, so their names are in the order of their numbers. */
static bool add_if_numbered(hid_t group, const char *name, void *context)
{
    (void)group;
    search *found = context;
    const size_t prefix = strlen("data_");
    if (strncmp(name, "data_", prefix) == 0 && name[prefix] &&
        name[prefix + strspn(name + prefix, "0123456789")] == '\0')
        found->failed = !add_part(found->file, path_in(found, name).text, found->error);
    return !found->failed;
}

static bool note_if_larger(hid_t group, const char *name, void *context)
{
    search *found = context;
    hsize_t dimensions[H5S_MAX_RANK];
    H5T_class_t kind;
    const int rank = jf_h5_shape(group, name, dimensions, &kind);
    if (rank < (found->file->form == JF_FORM_ROWS ? 1 : 2) || strstr(name, "mask") ||
        strstr(name, "flatfield") || strstr(name, "detectorSpecific") ||
        strstr(name, "performance/"))
        return true;
    double pixels = 1;
    for (int axis = 0; axis < rank; axis++)
        pixels *= (double)dimensions[axis];
    if (pixels > found->best_pixels) {
        found->best = path_in(found, name);
        found->best_pixels = pixels;
    }
    return true;
}

/* NeXus's signal, or else DECTRIS's numbered links. */
static void search_data_group(search *found)
{
    const hid_t entry = jf_h5_find_group(found->file->id, "entry", "NXentry");
    const hid_t data = jf_h5_find_group(entry, "data", "NXdata");
    const jf_h5_text signal = jf_h5_text_attribute(data, "signal");
    const bool named = signal.text[0] && strncmp(signal.text, "data_", 5) != 0;
    const char *name = named && jf_h5_exists(data, signal.text) ? signal.text : "data";
    found->group = jf_h5_path(data);
    if (jf_h5_exists(data, name))
        found->failed = !add_part(found->file, path_in(found, name).text, found->error);
    else
        jf_h5_visit(data, false, add_if_numbered, found);
    jf_h5_close(data);
    jf_h5_close(entry);
}

/* A layout of the user's own has its frames in the largest data set. */
static bool find_parts(jf_frame_file *file, jf_error *error)
{
    search found = {.file = file, .error = error};
    search_data_group(&found);
    if (found.failed || file->part_count)
        return !found.failed;
    found.group.text[0] = '\0';
    file->is_guessed = true;
    jf_h5_visit(file->id, true, note_if_larger, &found);
    return found.best_pixels > 0 ? add_part(file, found.best.text, error)
                                 : jf_fail(error, "it holds no data set of frames");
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
    file->images =
        jf_images_open_as(file->form, file->id, ((part *)file->parts.data)[index].name.text, error);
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
    if (!(file->path = strdup(path)))
        return jf_fail(error, "out of memory");
    file->id = jf_h5_open(path, error);
    return file->id >= 0 && jf_h5_check_versions(file->id, error) &&
           (dataset && dataset[0] ? add_part(file, dataset, error) : find_parts(file, error)) &&
           count_frames(file, error);
}

jf_frame_file *jf_frame_file_open(const char *path, const char *dataset, jf_error *error)
{
    return jf_frame_file_open_for(JF_INPUT_PHOTONS, path, dataset, error);
}

jf_frame_file *jf_frame_file_open_for(jf_input_mode mode, const char *path, const char *dataset,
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
    free(file->path);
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
        jf_error_prefix(error, "%s", file->path);
    }
    return read;
}

typedef struct attribute_search {
    const char *name;
    uint32_t frames;
    double *values;
    bool found;
} attribute_search;

/* A layout may put an attribute in any group. */
static bool read_if_attribute(hid_t file, const char *path, void *context)
{
    attribute_search *wanted = context;
    wanted->found =
        strcmp(jf_last_part(path), wanted->name) == 0 &&
        jf_h5_read_numbers(file, path, wanted->values, wanted->frames) == wanted->frames;
    return !wanted->found;
}

double *jf_frame_file_attribute(jf_frame_file *file, const char *name, jf_error *error)
{
    const uint32_t frames = file->series.frames;
    if (frames > JF_MAX_LISTED_NUMBERS) {
        jf_error_set(error, "%s: its frames are past the limit of %d for attributes", file->path,
                     JF_MAX_LISTED_NUMBERS);
        return NULL;
    }
    attribute_search wanted = {name, frames, jf_allocate(frames, sizeof(double), error), false};
    if (!wanted.values)
        return NULL;
    const jf_h5_reporting reporting = jf_h5_silence();
    jf_h5_visit(file->id, true, read_if_attribute, &wanted);
    jf_h5_restore(reporting);
    if (wanted.found)
        return wanted.values;
    free(wanted.values);
    jf_error_set(error, "%s has no data set \"%.60s\" with a number for each of its %u frames",
                 file->path, name, frames);
    return NULL;
}
