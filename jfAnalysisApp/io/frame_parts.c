#include "io/frame_parts.h"

#include <math.h>

#include "io/disk.h"

/* A data file's image numbers are not believed if they make one before it longer than this. */
enum { MOST_IN_A_FILE = 1000000, NAME_DIGITS = 6 };

static bool add_part(jf_frame_parts *parts, const char *group, const char *name, jf_error *error)
{
    jf_buffer room = {parts->all, parts->count * sizeof *parts->all};
    if (!jf_buffer_reserve(&room, room.bytes + sizeof *parts->all, error))
        return false;
    parts->all = room.data;
    jf_frame_part *added = &parts->all[parts->count++];
    *added = (jf_frame_part){0};
    snprintf(added->name.text, sizeof added->name.text, "%s%s%s", group, group[0] ? "/" : "", name);
    return true;
}

/* The number in "data_000001", if just `ending` follows it; otherwise negative. */
static double number_in(const char *name, const char *ending)
{
    const size_t prefix = strlen("data_");
    const size_t digits = strncmp(name, "data_", prefix) ? 0 : strspn(name + prefix, "0123456789");
    return digits && strcmp(name + prefix + digits, ending) == 0
               ? (double)strtoull(name + prefix, NULL, 10)
               : -1;
}

static int by_number(const void *one, const void *other)
{
    const double a = ((const jf_frame_part *)one)->number,
                 b = ((const jf_frame_part *)other)->number;
    return (a > b) - (a < b);
}

static bool add_numbered_parts(jf_frame_parts *parts, hid_t data, jf_error *error)
{
    char *names = jf_h5_list(data, false, error);
    bool added = names != NULL;
    for (const char *name = names; added && *name; name = jf_h5_next(name))
        if (number_in(name, "") >= 0 &&
            (added = add_part(parts, jf_h5_path(data).text, name, error)))
            parts->all[parts->count - 1].number = number_in(name, "");
    free(names);
    if (parts->count)
        qsort(parts->all, parts->count, sizeof *parts->all, by_number);
    return added;
}

/* NeXus's signal, or else DECTRIS's numbered links. */
static bool add_data_group(jf_frame_parts *parts, hid_t data, jf_error *error)
{
    const jf_h5_text signal = jf_h5_text_attribute(data, "signal");
    const bool named = signal.text[0] && strncmp(signal.text, "data_", 5) != 0;
    const char *name = named && jf_h5_exists(data, signal.text) ? signal.text : "data";
    return jf_h5_exists(data, name) ? add_part(parts, jf_h5_path(data).text, name, error)
                                    : add_numbered_parts(parts, data, error);
}

/* 0 for a data set that cannot be the frames. */
static double pixels_in(hid_t file, const char *name, jf_frame_form form)
{
    const jf_h5_shape shape = jf_h5_shape_of(file, name);
    if (shape.rank < (form == JF_FORM_STRIPS ? 1 : 2) || strstr(name, "mask") ||
        strstr(name, "flatfield") || strstr(name, "detectorSpecific") ||
        strstr(name, "performance/"))
        return 0;
    return jf_h5_product(shape.sizes, shape.rank);
}

/* A layout of the user's own has its frames in the largest data set. */
static bool add_largest(jf_frame_parts *parts, hid_t file, jf_frame_form form, jf_error *error)
{
    char *names = jf_h5_list(file, true, error);
    if (!names)
        return false;
    const char *largest = NULL;
    double most = 0;
    for (const char *name = names; *name; name = jf_h5_next(name)) {
        const double pixels = pixels_in(file, name, form);
        largest = pixels > most ? name : largest;
        most = fmax(most, pixels);
    }
    parts->is_guessed = true;
    const bool added = largest ? add_part(parts, "", largest, error)
                               : jf_fail(error, "it holds no data set of frames");
    free(names);
    return added;
}

static bool search(jf_frame_parts *parts, hid_t file, jf_frame_form form, jf_error *error)
{
    hid_t entry, data = -1;
    const bool searched = jf_h5_find_group(file, "entry", "NXentry", &entry, error) &&
                          jf_h5_find_group(entry, "data", "NXdata", &data, error) &&
                          add_data_group(parts, data, error);
    jf_h5_close(data);
    jf_h5_close(entry);
    return searched && (parts->count || add_largest(parts, file, form, error));
}

/* Of a path such as x_data_000002.h5, as DECTRIS names its data files; otherwise negative. */
static double number_of_data_file(const char *path)
{
    const size_t tail = strlen("data_.h5") + NAME_DIGITS, length = strlen(path);
    return length < tail ? -1 : number_in(path + length - tail, ".h5");
}

/* The number that the detector gave a part's first image; NaN if the part does not say. */
static double image_nr_low(hid_t file, const jf_frame_part *part)
{
    const hid_t dataset = H5Dopen2(file, part->name.text, H5P_DEFAULT);
    double low;
    const bool is_said = jf_h5_number_attribute(dataset, "image_nr_low", &low, 1);
    jf_h5_close(dataset);
    return is_said ? low : NAN;
}

/* Negative unless the path is a data file's, and the series has a file with this ending. */
static hid_t open_beside(const char *path, const char *ending)
{
    jf_path other;
    jf_error ignored;
    if (number_of_data_file(path) < 1)
        return -1;
    snprintf(other.text, sizeof other.text, "%.*s%s",
             (int)(strlen(path) - strlen("data_.h5") - NAME_DIGITS), path, ending);
    return jf_h5_open(other.text, &ignored);
}

/* A data file of DECTRIS's leaves it to its master to say that its second axis is the channels. */
static jf_channel find_channel(const jf_frame_parts *parts, hid_t file, const char *path)
{
    const jf_frame_part *part = parts->all;
    while (part + 1 < parts->all + parts->count && jf_h5_dangles(file, part->name.text))
        part++;
    const jf_h5_shape shape = jf_h5_shape_of(file, part->name.text);
    jf_h5_text folder = part->name;
    folder.text[jf_last_part(folder.text) - folder.text] = '\0';
    const hid_t master = shape.rank == 4 ? open_beside(path, "master.h5") : -1;
    const hid_t group =
        H5Gopen2(master < 0 ? file : master, folder.text[0] ? folder.text : "/", H5P_DEFAULT);
    jf_channel channel = jf_nexus_channel(group, &shape);
    jf_h5_close(group), jf_h5_close(master);
    if (channel.count == 1 && shape.rank == 4 &&
        (number_of_data_file(path) > 0 || !isnan(image_nr_low(file, part))))
        channel.count = (uint32_t)fmin(fmax((double)shape.sizes[1], 1), INT32_MAX);
    return channel;
}

bool jf_frame_parts_find(jf_frame_parts *parts, hid_t file, const char *path, const char *dataset,
                         jf_frame_form form, jf_error *error)
{
    if (!(dataset && dataset[0] ? add_part(parts, "", dataset, error)
                                : search(parts, file, form, error)))
        return false;
    parts->channel = form == JF_FORM_IMAGES ? find_channel(parts, file, path)
                                            : (jf_channel){.count = 1, .run = 1};
    return true;
}

/* The frames that are missing between two parts, of which `before` may be NULL. Without image
 * numbers, all data files but the last are taken to be of one length. NaN if nothing tells. */
static double frames_between(const jf_frame_parts *parts, hid_t file, const jf_frame_part *before,
                             const jf_frame_part *part)
{
    const double files = part->number - (before ? before->number + 1 : parts->all->number);
    if (part == parts->all)
        return 0;
    const double told =
        image_nr_low(file, part) - (before ? image_nr_low(file, before) + before->frames : 1);
    if (told >= 0 && told <= fmax(files, 1) * MOST_IN_A_FILE)
        return told;
    if (!part[-1].is_absent) /* the links may be numbered in steps */
        return 0;
    const bool is_last = part + 1 == parts->all + parts->count;
    return before ? files * before->frames : is_last ? NAN : files * part->frames;
}

bool jf_frame_parts_number(jf_frame_parts *parts, hid_t file, uint32_t *frames, jf_error *error)
{
    const jf_frame_part *before = NULL;
    *frames = 0;
    for (jf_frame_part *part = parts->all; part < parts->all + parts->count; part++) {
        part->first = *frames;
        if (part->is_absent)
            continue;
        const double first = *frames + frames_between(parts, file, before, part);
        if (isnan(first))
            return jf_fail(error, "only its last data file is there, and that does not say where "
                                  "in the series it begins");
        if (first + part->frames > INT32_MAX)
            return jf_fail(error, "its frames are past the limit of %d", INT32_MAX);
        part->first = (uint32_t)first;
        *frames = part->first + part->frames;
        before = part;
    }
    return true;
}

const jf_frame_part *jf_part_holding(const jf_frame_parts *parts, uint32_t frame)
{
    const jf_frame_part *part = parts->all + parts->count - 1;
    while (part > parts->all && part->first > frame)
        part--;
    return part;
}

/* Images are numbered from 1, unless the first data file shows otherwise. */
uint32_t jf_first_image_of(const jf_frame_parts *parts, hid_t file, const char *path)
{
    const jf_frame_part *part = parts->all;
    if (parts->count > 1 || part->number > 0 || jf_h5_exists(file, "/entry/sample"))
        return 0;
    const hid_t first_file = open_beside(path, "data_000001.h5");
    const double start = image_nr_low(first_file, part);
    const jf_h5_shape first_shape = jf_h5_shape_of(first_file, part->name.text);
    jf_h5_close(first_file);
    double first = image_nr_low(file, part) - (isnan(start) ? 1 : start);
    if (isnan(first) && first_shape.rank > 2)
        first = (number_of_data_file(path) - 1) * (double)first_shape.sizes[0];
    return first > 0 && first + part->frames <= INT32_MAX ? (uint32_t)first : 0;
}
