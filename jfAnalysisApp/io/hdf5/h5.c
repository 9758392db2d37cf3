#include "io/hdf5/h5.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

enum { MAX_STRING_BYTES = 1 << 16 };

jf_h5_reporting jf_h5_silence(void)
{
    jf_h5_reporting reporting = {0};
    H5Eget_auto2(H5E_DEFAULT, &reporting.report, &reporting.context);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    return reporting;
}

void jf_h5_restore(jf_h5_reporting reporting)
{
    H5Eclear2(H5E_DEFAULT);
    H5Eset_auto2(H5E_DEFAULT, reporting.report, reporting.context);
}

int jf_h5_latest_version(const char *key)
{
    return strcmp(key, "jfAnalysis_results_format") == 0 ? 2 : 1;
}

bool jf_h5_check_versions(hid_t file, jf_error *error)
{
    static const char *const keys[] = {
        "jfAnalysis_mask_format",    "jfAnalysis_calibration_format",
        "jfAnalysis_strips_format",  "jfAnalysis_frames_format",
        "jfAnalysis_results_format", "jfAnalysis_reflections_format"};
    for (size_t i = 0; i < JF_COUNT(keys); i++) {
        const int latest = jf_h5_latest_version(keys[i]);
        double version = NAN;
        if (H5Aexists(file, keys[i]) > 0 && (!jf_h5_number_attribute(file, keys[i], &version, 1) ||
                                             !(version >= 1 && version <= latest)))
            return jf_fail(error, "its %s is version %g, and none after %d is known", keys[i],
                           version, latest);
    }
    return true;
}

bool jf_h5_has_signature(const char *path)
{
    struct stat status;
    const jf_h5_reporting reporting = jf_h5_silence();
    const bool has = stat(path, &status) == 0 && S_ISREG(status.st_mode) && H5Fis_hdf5(path) > 0;
    jf_h5_restore(reporting);
    return has;
}

void jf_h5_close(hid_t id)
{
    if (id > 0)
        H5Idec_ref(id);
}

bool jf_h5_exists(hid_t location, const char *name)
{
    return H5Lexists(location, name, H5P_DEFAULT) > 0;
}

bool jf_h5_dangles(hid_t location, const char *name)
{
    H5L_info_t link;
    return H5Lget_info(location, name, &link, H5P_DEFAULT) >= 0 && link.type != H5L_TYPE_HARD &&
           H5Oexists_by_name(location, name, H5P_DEFAULT) <= 0;
}

bool jf_h5_explain_link(hid_t location, const char *name, jf_error *error)
{
    H5L_info_t link;
    char value[PATH_MAX];
    const char *file, *object;
    const bool is_external = H5Lget_info(location, name, &link, H5P_DEFAULT) >= 0 &&
                             link.type == H5L_TYPE_EXTERNAL && link.u.val_size <= sizeof value &&
                             H5Lget_val(location, name, value, sizeof value, H5P_DEFAULT) >= 0 &&
                             H5Lunpack_elink_val(value, link.u.val_size, NULL, &file, &object) >= 0;
    if (is_external)
        jf_error_set(error, "the data file %s is missing, broken or without %s", file, object);
    return is_external;
}

bool jf_h5_check_link(hid_t location, const char *name, jf_error *error)
{
    if (!jf_h5_dangles(location, name))
        return true;
    if (!jf_h5_explain_link(location, name, error))
        jf_error_set(error, "it is a link to something that is missing");
    return jf_fail_in(error, "%s", name);
}

jf_h5_text jf_h5_path(hid_t object)
{
    jf_h5_text path = {""};
    H5Iget_name(object, path.text, sizeof path.text);
    return path;
}

static hssize_t element_count(hid_t space)
{
    const hssize_t count = H5Sget_simple_extent_npoints(space);
    jf_h5_close(space);
    return count;
}

static bool read_all(hid_t holder, hid_t type, void *values)
{
    return (H5Iget_type(holder) == H5I_ATTR
                ? H5Aread(holder, type, values)
                : H5Dread(holder, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values)) >= 0;
}

/* Cuts what is too long. */
static bool read_strings(hid_t holder, hid_t type, jf_h5_text *values, size_t count)
{
    if (H5Tis_variable_str(type) > 0) {
        char *theirs[JF_MAX_TEXTS] = {0};
        const bool read = read_all(holder, type, (void *)theirs);
        for (size_t i = 0; i < count; i++) {
            snprintf(values[i].text, sizeof values[i].text, "%s", theirs[i] ? theirs[i] : "");
            H5free_memory(theirs[i]);
        }
        return read;
    }
    const hid_t ours = H5Tcopy(type);
    const bool read = H5Tget_size(type) <= MAX_STRING_BYTES &&
                      H5Tset_size(ours, sizeof *values) >= 0 &&
                      H5Tset_strpad(ours, H5T_STR_NULLTERM) >= 0 && read_all(holder, ours, values);
    jf_h5_close(ours);
    return read;
}

/* Closes the data set or attribute. Returns how many texts it has; 0 if that is over `most`. */
static size_t take_texts(hid_t holder, jf_h5_text *values, size_t most)
{
    const bool is_attribute = H5Iget_type(holder) == H5I_ATTR;
    const hid_t type = is_attribute ? H5Aget_type(holder) : H5Dget_type(holder);
    size_t count =
        (size_t)element_count(is_attribute ? H5Aget_space(holder) : H5Dget_space(holder));
    if (count > most || H5Tget_class(type) != H5T_STRING ||
        !read_strings(holder, type, values, count))
        count = 0;
    for (jf_h5_text *value = values; value < values + count; value++)
        for (size_t end = strlen(value->text); end > 0 && value->text[end - 1] == ' '; end--)
            value->text[end - 1] = '\0';
    jf_h5_close(type);
    jf_h5_close(holder);
    return count;
}

static jf_h5_text take_text(hid_t holder)
{
    jf_h5_text value;
    return take_texts(holder, &value, 1) ? value : (jf_h5_text){""};
}

/* Closes a data set that a filter other than HDF5's own would decode, since none checks bounds. */
static hid_t open_small(hid_t location, const char *name)
{
    const hid_t dataset = H5Dopen2(location, name, H5P_DEFAULT);
    const hid_t creation = H5Dget_create_plist(dataset);
    bool safe = true;
    for (int i = 0; i < H5Pget_nfilters(creation); i++)
        safe &= H5Pget_filter2(creation, (unsigned)i, NULL, NULL, NULL, 0, NULL, NULL) <
                H5Z_FILTER_RESERVED;
    jf_h5_close(creation);
    if (!safe)
        jf_h5_close(dataset);
    return safe ? dataset : -1;
}

jf_h5_text jf_h5_read_text(hid_t location, const char *name)
{
    return take_text(open_small(location, name));
}

jf_h5_text jf_h5_text_attribute(hid_t object, const char *name)
{
    return take_text(H5Aopen(object, name, H5P_DEFAULT));
}

size_t jf_h5_read_texts(hid_t location, const char *name, jf_h5_text texts[JF_MAX_TEXTS])
{
    return take_texts(open_small(location, name), texts, JF_MAX_TEXTS);
}

size_t jf_h5_texts_attribute(hid_t object, const char *name, jf_h5_text texts[JF_MAX_TEXTS])
{
    return take_texts(H5Aopen(object, name, H5P_DEFAULT), texts, JF_MAX_TEXTS);
}

double jf_h5_product(const hsize_t *factors, int count)
{
    double result = 1;
    for (int i = 0; i < count; i++)
        result *= (double)factors[i];
    return result;
}

typedef struct tiling {
    int rank;
    hsize_t shape[H5S_MAX_RANK], chunk[H5S_MAX_RANK];
    double numbers, chunks;
} tiling;

/* A data set without chunks counts as one. */
static tiling tiling_of(hid_t dataset)
{
    const hid_t space = H5Dget_space(dataset), creation = H5Dget_create_plist(dataset);
    tiling own = {.chunks = 1};
    own.rank = H5Sget_simple_extent_dims(space, own.shape, NULL);
    if (H5Pget_chunk(creation, H5S_MAX_RANK, own.chunk) != own.rank)
        memcpy(own.chunk, own.shape, sizeof own.chunk);
    own.numbers = jf_h5_product(own.shape, own.rank);
    for (int axis = 0; axis < own.rank; axis++)
        own.chunks *= ceil((double)own.shape[axis] / (double)JF_MAX(own.chunk[axis], 1));
    jf_h5_close(creation);
    jf_h5_close(space);
    return own;
}

bool jf_h5_check_numbers(hid_t location, const char *name, size_t most, jf_error *error)
{
    const hid_t dataset = H5Dopen2(location, name, H5P_DEFAULT);
    const tiling own = tiling_of(dataset);
    jf_h5_close(dataset);
    if (own.numbers > (double)most)
        return jf_fail(error, "its values are past the limit of %zu", most);
    if (jf_h5_product(own.chunk, own.rank) > JF_MAX_PIXELS)
        return jf_fail(error, "its chunks are past the limit of %d values", JF_MAX_PIXELS);
    return own.chunks <= JF_MAX_CHUNKS ||
           jf_fail(error, "it has more than the limit of %d chunks", JF_MAX_CHUNKS);
}

/* Selects the longest box of up to `most` numbers from number `first` on, within a few chunks. */
static hsize_t select_run(hid_t space, const tiling *own, hsize_t first, hsize_t most)
{
    hsize_t start[H5S_MAX_RANK], count[H5S_MAX_RANK], run = 1, chunks = JF_CHUNKS_AT_ONCE;
    bool whole = true; /* along all later axes */
    for (int axis = own->rank - 1; axis >= 0; axis--) {
        const hsize_t length = own->shape[axis], side = JF_MAX(own->chunk[axis], 1);
        start[axis] = first % length, first /= length;
        count[axis] = whole ? JF_MIN(JF_MIN(length - start[axis], most / run), chunks * side) : 1;
        chunks /= JF_MAX((count[axis] + side - 1) / side, 1);
        whole = whole && count[axis] == length;
        run *= count[axis];
    }
    return H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL) < 0 ? 0 : run;
}

bool jf_h5_read_doubles(hid_t dataset, double *numbers, size_t count)
{
    const tiling own = tiling_of(dataset);
    if (own.chunks <= JF_CHUNKS_AT_ONCE && own.numbers == (double)count)
        return read_all(dataset, H5T_NATIVE_DOUBLE, numbers);
    const hid_t space = H5Dget_space(dataset);
    bool read = true;
    for (hsize_t done = 0, run; read && done < count; done += run) {
        run = select_run(space, &own, done, count - done);
        const hid_t memory = H5Screate_simple(1, &run, NULL);
        read = run > 0 &&
               H5Dread(dataset, H5T_NATIVE_DOUBLE, memory, space, H5P_DEFAULT, numbers + done) >= 0;
        jf_h5_close(memory);
    }
    jf_h5_close(space);
    return read;
}

size_t jf_h5_read_numbers(hid_t location, const char *name, double *numbers, size_t capacity)
{
    jf_error ignored;
    if (!jf_h5_check_numbers(location, name, JF_MAX_LISTED_NUMBERS, &ignored))
        return 0;
    const hid_t dataset = open_small(location, name);
    const hssize_t count = element_count(H5Dget_space(dataset));
    const bool read =
        count > 0 && jf_h5_read_doubles(dataset, numbers, JF_MIN(capacity, (size_t)count));
    jf_h5_close(dataset);
    return read ? (size_t)count : 0;
}

bool jf_h5_read_list(hid_t location, const char *name, jf_number_list *list, jf_error *error)
{
    double first;
    *list = (jf_number_list){0};
    if (!jf_h5_check_numbers(location, name, JF_MAX_LISTED_NUMBERS, error))
        return jf_fail_in(error, "%s", name);
    const size_t count = jf_h5_read_numbers(location, name, &first, 1);
    if (!(list->values = jf_allocate(count, sizeof *list->values, error)))
        return false;
    list->count = JF_MIN(count, jf_h5_read_numbers(location, name, list->values, JF_MAX(count, 1)));
    return list->count == count || jf_fail(error, "%s is corrupt", name);
}

bool jf_h5_number_attribute(hid_t object, const char *name, double *numbers, size_t count)
{
    const hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    const bool read = element_count(H5Aget_space(attribute)) == (hssize_t)count &&
                      read_all(attribute, H5T_NATIVE_DOUBLE, numbers);
    jf_h5_close(attribute);
    return read;
}

typedef struct name_list {
    jf_buffer text;
    size_t length;
    jf_error *error;
} name_list;

/* Stops the iteration if there is no room. */
static herr_t note_name(hid_t group, const char *name, const H5L_info_t *link, void *context)
{
    (void)group, (void)link;
    name_list *names = context;
    const size_t bytes = name[0] ? strlen(name) + 1 : 0;
    if (!jf_buffer_reserve(&names->text, names->length + bytes + 1, names->error))
        return 1;
    memcpy((char *)names->text.data + names->length, name, bytes);
    names->length += bytes;
    return 0;
}

/* Callers work from a list, since HDF5 keeps other threads out while it iterates. */
char *jf_h5_list(hid_t group, bool deep, jf_error *error)
{
    name_list names = {.error = error};
    const herr_t status =
        deep ? H5Lvisit(group, H5_INDEX_NAME, H5_ITER_INC, note_name, &names)
             : H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, note_name, &names);
    if (status > 0 || !jf_buffer_reserve(&names.text, names.length + 1, error)) {
        free(names.text.data);
        return NULL;
    }
    ((char *)names.text.data)[names.length] = '\0';
    return names.text.data;
}

bool jf_h5_find_group(hid_t group, const char *usual_name, const char *nexus_class, hid_t *found,
                      jf_error *error)
{
    if ((*found = H5Gopen2(group, usual_name, H5P_DEFAULT)) >= 0 || group < 0)
        return true;
    char *names = jf_h5_list(group, false, error);
    if (!names)
        return false;
    for (const char *name = names; *name && *found < 0; name = jf_h5_next(name)) {
        const hid_t member = H5Gopen2(group, name, H5P_DEFAULT);
        if (strcmp(jf_h5_text_attribute(member, "NX_class").text, nexus_class) == 0)
            *found = member;
        else
            jf_h5_close(member);
    }
    free(names);
    return true;
}

jf_h5_shape jf_h5_shape_of(hid_t location, const char *name)
{
    const hid_t dataset = H5Dopen2(location, name, H5P_DEFAULT);
    const hid_t space = H5Dget_space(dataset), type = H5Dget_type(dataset);
    const H5T_class_t kind = H5Tget_class(type);
    jf_h5_shape shape = {.is_float = kind == H5T_FLOAT};
    const int rank = H5Sget_simple_extent_dims(space, shape.sizes, NULL);
    if (rank > 0 && (shape.is_float || kind == H5T_INTEGER || kind == H5T_ENUM))
        shape.rank = rank;
    jf_h5_close(type);
    jf_h5_close(space);
    jf_h5_close(dataset);
    return shape;
}
