#include "support/ioc/writers.h"

#include <epicsUnitTest.h>
#include <hdf5.h>
#include <stdlib.h>

#include "support/files.h"

static pv_string pv_of(const char *writer, const char *name)
{
    pv_string full;
    snprintf(full.text, sizeof full.text, "%s:%s", writer, name);
    return full;
}

void writer_start(const char *writer)
{
    pv_set("%s:EnableCallbacks=1 FilePath=%s FileName=%s FileTemplate=%%s%%s.h5 "
           "FileWriteMode=Stream NumCapture=0 LazyOpen=1 DroppedArrays=0",
           writer, scratch_path("%s", "").text, writer);
    pv_send(pv_of(writer, "Capture").text, 1);
    if (!pv_reaches(pv_of(writer, "Capture_RBV").text, 1))
        testAbort("%s does not capture", writer);
}

/* The second write queues behind the first, so the file is closed when it returns. */
void writer_stop(const char *writer)
{
    if (!pv_reaches(pv_of(writer, "QueueFree").text, pv_get(pv_of(writer, "QueueSize").text)))
        testAbort("%s does not empty its queue", writer);
    pv_send(pv_of(writer, "Capture").text, 0);
    pv_set("%s:EnableCallbacks=0", writer);
}

static hid_t open_dataset(const char *writer, const char *group, const char *name)
{
    char path[JF_TEXT_SIZE];
    snprintf(path, sizeof path, "/entry/%s/%s", group, name);
    const hid_t file = H5Fopen(scratch_path("%s.h5", writer).text, H5F_ACC_RDONLY, H5P_DEFAULT);
    const hid_t dataset = H5Dopen2(file, path, H5P_DEFAULT);
    if (dataset < 0)
        testAbort("the file of %s has no %s", writer, path);
    H5Fclose(file);
    return dataset;
}

/* Closes the data set. */
static void *read_all(hid_t dataset, hid_t type, size_t *count)
{
    const hid_t space = H5Dget_space(dataset);
    *count = (size_t)H5Sget_simple_extent_npoints(space);
    void *values = calloc(*count + 1, H5Tget_size(type));
    if (!values || H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0)
        testAbort("a written data set cannot be read");
    H5Sclose(space);
    H5Dclose(dataset);
    return values;
}

static written read_numbers(hid_t dataset)
{
    written got;
    got.values = read_all(dataset, H5T_NATIVE_DOUBLE, &got.count);
    return got;
}

written read_written_data(const char *writer)
{
    return read_numbers(open_dataset(writer, "data", "data"));
}

written read_written_attribute(const char *writer, const char *name)
{
    return read_numbers(open_dataset(writer, "instrument/NDAttributes", name));
}

pv_string read_written_text(const char *writer, const char *name)
{
    const hid_t dataset = open_dataset(writer, "instrument/NDAttributes", name);
    const hid_t type = H5Dget_type(dataset);
    size_t count;
    char *texts = read_all(dataset, type, &count);
    pv_string first;
    snprintf(first.text, sizeof first.text, "%.*s", (int)H5Tget_size(type), texts);
    H5Tclose(type);
    free(texts);
    return first;
}
