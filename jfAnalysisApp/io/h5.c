#include "io/h5.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NUMBERS = 1 << 24, MAX_STRING_BYTES = 1 << 16 };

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

void jf_h5_close(hid_t id)
{
    if (id > 0)
        H5Idec_ref(id);
}

bool jf_h5_exists(hid_t location, const char *name)
{
    return H5Lexists(location, name, H5P_DEFAULT) > 0;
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

/* In memory from malloc, or NULL. */
static char *read_string(hid_t holder, hid_t type)
{
    char *text = NULL;
    if (H5Tis_variable_str(type) > 0) {
        char *theirs = NULL;
        if (read_all(holder, type, (void *)&theirs) && theirs)
            text = strdup(theirs);
        H5free_memory(theirs);
    } else if (H5Tget_size(type) <= MAX_STRING_BYTES) {
        text = calloc(H5Tget_size(type) + 1, 1);
        if (text && !read_all(holder, type, text))
            text[0] = '\0';
    }
    return text;
}

/* Closes all three. */
static jf_h5_text take_text(hid_t holder, hid_t type, hid_t space)
{
    jf_h5_text value = {""};
    const bool single = element_count(space) == 1 && H5Tget_class(type) == H5T_STRING;
    char *text = single ? read_string(holder, type) : NULL;
    snprintf(value.text, sizeof value.text, "%s", text ? text : "");
    for (size_t end = strlen(value.text); end > 0 && value.text[end - 1] == ' '; end--)
        value.text[end - 1] = '\0';
    free(text);
    jf_h5_close(type);
    jf_h5_close(holder);
    return value;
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
    const hid_t dataset = open_small(location, name);
    return take_text(dataset, H5Dget_type(dataset), H5Dget_space(dataset));
}

jf_h5_text jf_h5_text_attribute(hid_t object, const char *name)
{
    const hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    return take_text(attribute, H5Aget_type(attribute), H5Aget_space(attribute));
}

size_t jf_h5_read_numbers(hid_t location, const char *name, double *numbers, size_t capacity)
{
    const hid_t dataset = open_small(location, name);
    const hssize_t count = element_count(H5Dget_space(dataset));
    double *all = count > 0 && count <= MAX_NUMBERS ? calloc((size_t)count, sizeof *all) : NULL;
    const bool read = all && read_all(dataset, H5T_NATIVE_DOUBLE, all);
    if (read)
        memcpy(numbers, all, JF_MIN(capacity, (size_t)count) * sizeof *all);
    free(all);
    jf_h5_close(dataset);
    return read ? (size_t)count : 0;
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
    jf_buffer text; /* one name after another, each with its zero */
    size_t length;
} name_list;

static herr_t note_name(hid_t group, const char *name, const H5L_info_t *link, void *context)
{
    (void)group, (void)link;
    name_list *names = context;
    jf_error ignored;
    const size_t bytes = strlen(name) + 1;
    if (!jf_buffer_reserve(&names->text, names->length + bytes, &ignored))
        return -1;
    memcpy((char *)names->text.data + names->length, name, bytes);
    names->length += bytes;
    return 0;
}

/* The names are gathered first, since HDF5 keeps other threads out while it iterates. */
void jf_h5_visit(hid_t group, bool deep, jf_h5_visitor *visit, void *context)
{
    name_list names = {0};
    if (deep)
        H5Lvisit(group, H5_INDEX_NAME, H5_ITER_INC, note_name, &names);
    else
        H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, note_name, &names);
    const char *text = names.text.data;
    for (size_t at = 0; at < names.length && visit(group, text + at, context);)
        at += strlen(text + at) + 1;
    free(names.text.data);
}

hid_t jf_h5_open_class(hid_t group, const char *name, const char *nexus_class)
{
    const hid_t member = H5Gopen2(group, name, H5P_DEFAULT);
    if (strcmp(jf_h5_text_attribute(member, "NX_class").text, nexus_class) == 0)
        return member;
    jf_h5_close(member);
    return -1;
}

typedef struct group_search {
    const char *nexus_class;
    hid_t found;
} group_search;

static bool try_group(hid_t group, const char *name, void *context)
{
    group_search *search = context;
    search->found = jf_h5_open_class(group, name, search->nexus_class);
    return search->found < 0;
}

hid_t jf_h5_find_group(hid_t group, const char *usual_name, const char *nexus_class)
{
    group_search search = {nexus_class, H5Gopen2(group, usual_name, H5P_DEFAULT)};
    if (search.found < 0)
        jf_h5_visit(group, false, try_group, &search);
    return search.found;
}

int jf_h5_shape(hid_t location, const char *name, hsize_t dimensions[H5S_MAX_RANK],
                H5T_class_t *type_class)
{
    const hid_t dataset = H5Dopen2(location, name, H5P_DEFAULT);
    const hid_t space = H5Dget_space(dataset), type = H5Dget_type(dataset);
    const int rank = H5Sget_simple_extent_dims(space, dimensions, NULL);
    *type_class = H5Tget_class(type);
    jf_h5_close(type);
    jf_h5_close(space);
    jf_h5_close(dataset);
    const bool numeric =
        *type_class == H5T_INTEGER || *type_class == H5T_FLOAT || *type_class == H5T_ENUM;
    return numeric ? JF_MAX(rank, 0) : 0;
}
