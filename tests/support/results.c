#include "support/results.h"

#include <epicsUnitTest.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/contents.h"

/* The file stays open for as long as the data set does. */
static hid_t open_column(const char *path, const char *name)
{
    jf_h5_text full;
    snprintf(full.text, sizeof full.text, "/entry_1/%s", name);
    const hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    const hid_t dataset = H5Dopen2(file, full.text, H5P_DEFAULT);
    jf_h5_close(file);
    return dataset;
}

static long count_values(hid_t dataset)
{
    const hid_t space = H5Dget_space(dataset);
    const long count = (long)H5Sget_simple_extent_npoints(space);
    jf_h5_close(space);
    return dataset < 0 ? -1 : count;
}

long results_rows(const char *path, const char *name)
{
    const hid_t dataset = open_column(path, name);
    const long count = count_values(dataset);
    jf_h5_close(dataset);
    return count;
}

/* For the caller to free. `count` is 0 if they cannot be read. */
static double *read_numbers(const char *path, const char *name, size_t *count)
{
    const hid_t dataset = open_column(path, name);
    *count = (size_t)JF_MAX(count_values(dataset), 0);
    double *numbers = must_allocate((*count + 1) * sizeof *numbers);
    if (H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers) < 0)
        *count = 0;
    jf_h5_close(dataset);
    return numbers;
}

double results_number(const char *path, const char *name, size_t index)
{
    size_t count;
    double *numbers = read_numbers(path, name, &count);
    const double number = index < count ? numbers[index] : INFINITY;
    free(numbers);
    return number;
}

jf_h5_text results_text(const char *path, const char *name, size_t row)
{
    jf_h5_text value = {"(no such text)"};
    const hid_t dataset = open_column(path, name), type = H5Dget_type(dataset);
    const size_t count = (size_t)JF_MAX(count_values(dataset), 0), size = H5Tget_size(type);
    char *texts = must_allocate(count * size + 1);
    if (row < count && H5Tget_cset(type) == H5T_CSET_UTF8 &&
        H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, texts) >= 0)
        snprintf(value.text, sizeof value.text, "%.*s", (int)size, texts + row * size);
    free(texts);
    jf_h5_close(type);
    jf_h5_close(dataset);
    return value;
}

jf_h5_text results_attribute(const char *path, const char *name, const char *attribute)
{
    const hid_t dataset = open_column(path, name);
    const jf_h5_text text = jf_h5_text_attribute(dataset, attribute);
    jf_h5_close(dataset);
    return text;
}

static void spell(char *word, size_t size, double number, const char *labels)
{
    for (int i = 0; labels[0] && i < number && strchr(labels, ','); i++)
        labels = strchr(labels, ',') + 1;
    if (labels[0])
        snprintf(word, size, " %.*s", (int)strcspn(labels, ","), labels);
    else
        snprintf(word, size, " %.9g", isnan(number) ? NAN : number + 0.0);
}

bool results_are(const char *path, const char *name, const char *values)
{
    const jf_h5_text labels = results_attribute(path, name, "choices");
    char found[4096] = "";
    size_t count;
    double *numbers = read_numbers(path, name, &count);
    for (size_t i = 0; i < count; i++)
        spell(found + strlen(found), sizeof found - strlen(found), numbers[i], labels.text);
    free(numbers);
    const bool are = strcmp(found + 1, values) == 0;
    if (!are)
        testDiag("%s is%s, not %s", name, found, values);
    return are;
}
