#include "io/hdf5/h5_writer.h"

#include "io/hdf5/h5_journal.h"

hid_t jf_h5_check(jf_h5_writer *writer, hid_t status)
{
    writer->failed |= status < 0;
    return status;
}

static hid_t make_space(size_t count)
{
    const hsize_t length = count;
    return count ? H5Screate_simple(1, &length, NULL) : H5Screate(H5S_SCALAR);
}

static hid_t make_text_type(const char *text)
{
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, strlen(text) + 1);
    return type;
}

void jf_h5_put_dataset(jf_h5_writer *writer, const char *path, hid_t type, const void *values,
                       hid_t space)
{
    const hid_t dataset =
        H5Dcreate2(writer->file, path, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    jf_h5_check(writer, H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    jf_h5_check(writer, H5Dclose(dataset));
    jf_h5_close(space);
}

static void put_attribute(jf_h5_writer *writer, const char *path, const char *name, hid_t type,
                          const void *values, size_t count)
{
    const hid_t space = make_space(count), object = H5Oopen(writer->file, path, H5P_DEFAULT);
    const hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    jf_h5_check(writer, H5Awrite(attribute, type, values));
    jf_h5_close(attribute);
    jf_h5_close(object);
    jf_h5_close(space);
}

void jf_h5_put_group(jf_h5_writer *writer, const char *path, const char *nexus_class)
{
    jf_h5_close(H5Gcreate2(writer->file, path, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    jf_h5_put_text_attribute(writer, path, "NX_class", nexus_class);
}

void jf_h5_put_text(jf_h5_writer *writer, const char *path, const char *text)
{
    const hid_t type = make_text_type(text);
    jf_h5_put_dataset(writer, path, type, text, make_space(0));
    jf_h5_close(type);
}

void jf_h5_put_integers(jf_h5_writer *writer, const char *path, const int32_t *values, size_t count)
{
    jf_h5_put_dataset(writer, path, H5T_NATIVE_INT32, values, make_space(count));
}

uint64_t jf_h5_put_counter(jf_h5_writer *writer, const char *path)
{
    jf_h5_put_dataset(writer, path, H5T_NATIVE_INT64, &(const int64_t){0}, make_space(0));
    const hid_t dataset = H5Dopen2(writer->file, path, H5P_DEFAULT);
    const haddr_t offset = H5Dget_offset(dataset);
    writer->failed |= offset == HADDR_UNDEF;
    jf_h5_close(dataset);
    return offset;
}

void jf_h5_put_numbers(jf_h5_writer *writer, const char *path, const double *values, size_t count,
                       const char *units)
{
    jf_h5_put_dataset(writer, path, H5T_NATIVE_DOUBLE, values, make_space(count));
    if (units)
        jf_h5_put_text_attribute(writer, path, "units", units);
}

void jf_h5_put_text_attribute(jf_h5_writer *writer, const char *path, const char *name,
                              const char *text)
{
    const hid_t type = make_text_type(text);
    put_attribute(writer, path, name, type, text, 0);
    jf_h5_close(type);
}

void jf_h5_put_vector_attribute(jf_h5_writer *writer, const char *path, const char *name, jf_vec3 v)
{
    put_attribute(writer, path, name, H5T_NATIVE_DOUBLE, (const double[]){v.x, v.y, v.z}, 3);
}

void jf_h5_put_version(jf_h5_writer *writer, const char *version_key)
{
    const int32_t version = jf_h5_latest_version(version_key);
    put_attribute(writer, "/", version_key, H5T_NATIVE_INT32, &version, 0);
    jf_h5_put_text_attribute(writer, "/", "creator", "jfAnalysis " JF_VERSION);
}

bool jf_h5_is_ours(const char *path, const char *version_key, jf_error *error)
{
    const jf_h5_reporting reporting = jf_h5_silence();
    const hid_t file = jf_h5_open(path, error);
    const bool ours = H5Aexists(file, version_key) > 0 ? jf_h5_check_versions(file, error)
                                                       : jf_refuse_foreign(error);
    jf_h5_close(file);
    jf_h5_restore(reporting);
    return ours;
}

bool jf_h5_save(const char *path, jf_ownership_test *is_ours, const char *version_key,
                void (*put)(jf_h5_writer *writer, const void *subject), const void *subject,
                jf_error *error)
{
    jf_save save;
    if (!jf_save_begin(&save, path, is_ours, version_key, error))
        return false;
    const jf_h5_reporting reporting = jf_h5_silence();
    jf_h5_writer writer = {0};
    jf_h5_journal *journal = jf_h5_journal_create(save.descriptor, &writer.file, error);
    if (journal)
        put(&writer, subject);
    const bool written = journal && jf_h5_journal_finish(journal, writer.failed, error);
    jf_h5_restore(reporting);
    return jf_save_end(&save, written, error);
}
