#include "io/frames.h"

#include <math.h>

#include "io/disk.h"
#include "io/frame_parts.h"
#include "io/hdf5/h5_images.h"
#include "stages/strips/arrangement.h"

/* Of the frames that a data set lacks at its end, so many are looked for. */
enum { MOST_SOUGHT = 1 << 17 };

struct jf_frame_file {
    jf_path path;
    hid_t id;
    jf_frame_form form;
    jf_frame_series series;
    jf_frame_parts parts;
    uint32_t first_image;
    uint32_t counters; /* of MYTHEN3, if a stored row has them and does not show it */
    jf_error shortfall;
    jf_images *images; /* of one part at a time */
    const jf_frame_part *open_part;
};

/* The names in a file that is not laid out as frames are not told to clients. */
static bool fail_in_part(const jf_frame_file *file, const jf_frame_part *part, jf_error *error)
{
    return jf_fail_in(error, "%s",
                      file->parts.is_guessed ? "its largest data set" : part->name.text);
}

static bool open_part(jf_frame_file *file, const jf_frame_part *part, jf_error *error)
{
    if (file->images && file->open_part == part)
        return true;
    jf_images_close(file->images);
    file->open_part = part;
    file->images =
        jf_images_open(file->id, part->name.text, (jf_images_options){.form = file->form}, error);
    if (!file->images)
        return fail_in_part(file, part, error);
    const jf_frame_series is = jf_images_series(file->images), *was = &file->series;
    if (!was->width || (is.width == was->width && is.height == was->height && is.type == was->type))
        return true;
    jf_images_close(file->images);
    file->images = NULL;
    jf_error_set(error, "its pixels are unlike the frames before it in size or type");
    return fail_in_part(file, part, error);
}

/* A data file that is not there has no frames. The error is that of the first such. */
static bool measure_parts(jf_frame_file *file, jf_error *error)
{
    const jf_frame_parts *parts = &file->parts;
    for (jf_frame_part *part = parts->all; part < parts->all + parts->count; part++) {
        jf_error cause;
        if (open_part(file, part, &cause)) {
            file->series = jf_images_series(file->images);
            part->frames = file->series.frames / parts->channel.count;
            continue;
        }
        part->is_absent = jf_h5_dangles(file->id, part->name.text);
        if (!part->is_absent)
            return jf_fail(error, "%s", cause.text);
        if (part == parts->all || !part[-1].is_absent)
            file->shortfall = cause;
    }
    return file->series.width || jf_fail(error, "%s", file->shortfall.text);
}

/* Opens the frame's part, and gives its image there. */
static bool find_image(jf_frame_file *file, uint32_t index, uint32_t *image, jf_error *error)
{
    const jf_frame_part *part = jf_part_holding(&file->parts, index);
    if (!open_part(file, part, error))
        return false;
    *image = jf_image_in_channel(&file->parts.channel, index - part->first);
    return (!part->is_absent && index - part->first < part->frames &&
            *image < jf_images_series(file->images).frames) ||
           jf_fail(error, "its data file is missing, short or has changed");
}

static bool has_frame(jf_frame_file *file, uint32_t index, jf_error *cause)
{
    const jf_frame_part *part = jf_part_holding(&file->parts, index);
    uint32_t image;
    if (index - part->first >= part->frames)
        return jf_fail(cause, "its data file is missing or short");
    return !find_image(file, index, &image, cause) || jf_images_has(file->images, image, cause);
}

/* A master is written before its frames, and a data set may be made at its full length. So both
 * still promise all of them after an abort. */
static bool end_at_last_frame(jf_frame_file *file, jf_error *error)
{
    const uint32_t promised = file->series.frames;
    uint32_t frames = promised;
    jf_error cause;
    if (!file->parts.all[file->parts.count - 1].is_absent)
        file->shortfall.text[0] = '\0';
    while (frames > 0 && promised - frames < MOST_SOUGHT && !has_frame(file, frames - 1, &cause))
        frames--, file->shortfall = cause;
    file->series.frames = frames;
    if (frames == 0)
        return jf_fail(error, "it holds no frames%s%s", file->shortfall.text[0] ? ": " : "",
                       file->shortfall.text);
    if (file->shortfall.text[0])
        jf_error_prefix(&file->shortfall, "%s: the series ends after %u frames", file->path.text,
                        frames);
    return true;
}

/* PSI's receiver keeps each module's "detector type" beside the frames, so a row's modules can be
 * counted. Up to two of one 16-bit word to a strip may be GOTTHARD2's. */
static uint32_t count_counters(const jf_frame_file *file)
{
    const char *frames = file->parts.all->name.text;
    const jf_frame_series *series = &file->series;
    jf_h5_text name;
    snprintf(name.text, sizeof name.text, "%.*sdetector type", (int)(jf_last_part(frames) - frames),
             frames);
    const jf_h5_shape types = jf_h5_shape_of(file->id, name.text);
    const hsize_t modules = types.rank == 2 ? types.sizes[1] : types.rank == 1;
    for (uint32_t counters = 1; counters <= JF_MAX_COUNTERS; counters++)
        if (series->height == 1 && series->width == modules * JF_PSI_MODULE_STRIPS * counters)
            return counters > 1 || modules > 2 || series->type != JF_UINT16 ? counters : 0;
    return 0;
}

static bool open_file(jf_frame_file *file, const char *path, const char *dataset, jf_error *error)
{
    snprintf(file->path.text, sizeof file->path.text, "%s", path);
    file->id = jf_h5_open(path, error);
    if (file->id < 0 || !jf_h5_check_versions(file->id, error) ||
        !jf_frame_parts_find(&file->parts, file->id, path, dataset, file->form, error) ||
        !measure_parts(file, error) ||
        !jf_frame_parts_number(&file->parts, file->id, &file->series.frames, error) ||
        !end_at_last_frame(file, error))
        return false;
    file->first_image = jf_first_image_of(&file->parts, file->id, path);
    file->counters = file->form == JF_FORM_STRIPS ? count_counters(file) : 0;
    return true;
}

jf_frame_file *jf_frame_file_open(jf_input_mode mode, const char *path, const char *dataset,
                                  jf_error *error)
{
    jf_frame_file *file = jf_allocate(1, sizeof *file, error);
    if (file)
        file->form = jf_input_is_strips(mode)  ? JF_FORM_STRIPS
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
    free(file->parts.all);
    free(file);
}

jf_frame_series jf_frame_file_series(const jf_frame_file *file)
{
    jf_frame_series series = file->series;
    if (file->counters)
        series.height = series.width / file->counters, series.width = file->counters;
    return series;
}

uint32_t jf_frame_file_first_image(const jf_frame_file *file)
{
    return file->first_image;
}

bool jf_frame_file_is_whole(const jf_frame_file *file, jf_error *shortfall)
{
    *shortfall = file->shortfall;
    return !shortfall->text[0];
}

bool jf_frame_file_has(jf_frame_file *file, uint32_t index)
{
    jf_error cause;
    const jf_h5_reporting reporting = jf_h5_silence();
    const bool has = has_frame(file, index, &cause);
    jf_h5_restore(reporting);
    return has;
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
    uint32_t image;
    return find_image(file, index, &image, error) &&
           ((keep_compressed && jf_images_read_packed(file->images, image, buffer,
                                                      jf_frame_file_buffer_size(file), frame)) ||
            jf_images_read(file->images, image, frame->type, buffer, error));
}

bool jf_frame_file_read(jf_frame_file *file, uint32_t index, bool keep_compressed, void *buffer,
                        jf_frame *frame, jf_error *error)
{
    frame->data = buffer;
    frame->codec[0] = '\0';
    const jf_frame_series series = jf_frame_file_series(file);
    frame->type = series.type;
    frame->width = series.width, frame->height = series.height;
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

/* While a file is written, an attribute may be ahead of the frames or behind them. */
static bool read_values(const jf_frame_file *file, const char *path, double *values)
{
    const size_t frames = file->series.frames;
    const size_t count = jf_h5_read_numbers(file->id, path, values, frames);
    for (size_t i = count; i < frames; i++)
        values[i] = NAN;
    return count == frames || (count > 0 && jf_h5_is_live(file->id)) ||
           (count > frames && file->shortfall.text[0]);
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
        found = strcmp(jf_last_part(path), name) == 0 && read_values(file, path, values);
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
