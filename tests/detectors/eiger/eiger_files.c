/* The file writer. Its master file is empty, since ADEiger only waits for it. The legacy format
 * holds one threshold, as [image, y, x]; v2024.2 holds them all, as [image, threshold, y, x]. */
#include <epicsThread.h>
#include <epicsUnitTest.h>
#include <string.h>
#include <unistd.h>

#include "detectors/eiger/eiger_outlets.h"
#include "detectors/eiger/simplon.h"
#include "detectors/shelf.h"
#include "io/hdf5/h5_writer.h"

enum { BITSHUFFLE_FILTER = 32008, BITSHUFFLE_WITH_LZ4 = 2 };

static struct file_series {
    char stem[JF_TEXT_SIZE];
    int rank;
    hsize_t shape[4]; /* of the open file's data; it is open while it has images */
    hsize_t images_per_file;
    unsigned files;
    hid_t file, dataset;
} out;

static hid_t checked(hid_t status)
{
    if (status < 0)
        testAbort("the mock's file writer fails");
    return status;
}

static void create_file(void)
{
    out.file = checked(H5Fcreate(shelf_draft().text, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    H5Gclose(checked(H5Gcreate2(out.file, "/entry", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)));
    H5Gclose(checked(H5Gcreate2(out.file, "/entry/data", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)));
}

static void publish_file(const char *ending)
{
    char name[2 * JF_TEXT_SIZE];
    snprintf(name, sizeof name, "%s_%s.h5", out.stem, ending);
    checked(H5Fclose(out.file));
    shelf_publish(shelf_path(name).text);
}

/* Where HDF5 knows the filter, that puts the first three options in by itself. */
static hid_t chunked_by_image(const eiger_series *series)
{
    const unsigned options[] = {0, 0, series->detector.bits / 8, 0, BITSHUFFLE_WITH_LZ4};
    const size_t skipped = H5Zfilter_avail(BITSHUFFLE_FILTER) > 0 ? 3 : 0;
    const hsize_t chunk[] = {1, 1, series->height, series->width};
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    checked(H5Pset_chunk(creation, out.rank, chunk + 4 - out.rank));
    checked(H5Pset_filter(creation, BITSHUFFLE_FILTER, H5Z_FLAG_OPTIONAL,
                          JF_COUNT(options) - skipped, options + skipped));
    return creation;
}

static void create_data_file(const eiger_series *series)
{
    const hid_t types[] = {
        [1] = H5T_NATIVE_UINT8, [2] = H5T_NATIVE_UINT16, [4] = H5T_NATIVE_UINT32};
    const hsize_t most[] = {H5S_UNLIMITED, out.shape[1], out.shape[2], out.shape[3]};
    const hid_t space = H5Screate_simple(out.rank, out.shape, most);
    const hid_t creation = chunked_by_image(series);
    create_file();
    out.dataset = checked(H5Dcreate2(out.file, "/entry/data/data", types[series->detector.bits / 8],
                                     space, H5P_DEFAULT, creation, H5P_DEFAULT));
    H5Pclose(creation);
    H5Sclose(space);
}

static void name_series(uint32_t id)
{
    const simplon_value pattern = simplon_text("filewriter/config/name_pattern");
    const char *mark = strstr(pattern.text, "$id");
    if (mark)
        snprintf(out.stem, sizeof out.stem, "%.*s%u%s", (int)(mark - pattern.text), pattern.text,
                 id, mark + strlen("$id"));
    else
        snprintf(out.stem, sizeof out.stem, "%s", pattern.text);
}

void eiger_files_begin(const eiger_series *series)
{
    if (strstr(simplon_text("filewriter/config/format").text, "legacy"))
        out = (struct file_series){.rank = 3, .shape = {0, series->height, series->width}};
    else
        out = (struct file_series){.rank = 4,
                                   .shape = {0, series->channels, series->height, series->width}};
    out.images_per_file = (hsize_t)simplon_number("filewriter/config/nimages_per_file");
    name_series(series->id);
    shelf_clear();
    create_file();
    publish_file("master");
}

void eiger_files_add(const eiger_series *series, const eiger_image *image)
{
    if (out.shape[0] == 0)
        create_data_file(series);
    const hsize_t place = out.shape[0]++;
    checked(H5Dset_extent(out.dataset, out.shape));
    for (unsigned channel = 0; channel < (out.rank == 4 ? series->channels : 1); channel++) {
        const byte_list *chunk = image->channels[channel];
        checked(H5Dwrite_chunk(out.dataset, H5P_DEFAULT, 0, (const hsize_t[]){place, channel, 0, 0},
                               chunk->length, chunk->data));
    }
    if (out.shape[0] == out.images_per_file)
        eiger_files_end();
}

void eiger_files_end(void)
{
    if (out.shape[0] == 0)
        return;
    char ending[32];
    snprintf(ending, sizeof ending, "data_%06u", ++out.files);
    checked(H5Dclose(out.dataset));
    publish_file(ending);
    out.shape[0] = 0;
}

static http_status read_file(const char *path, byte_list *content)
{
    char piece[1 << 14];
    FILE *file = fopen(path, "re");
    if (!file)
        return HTTP_NOT_FOUND;
    while (!feof(file) && !ferror(file))
        bytes_add(content, piece, fread(piece, 1, sizeof piece, file));
    fclose(file);
    return HTTP_OK;
}

http_status eiger_files_serve(const char *method, const char *name, byte_list *answer)
{
    const test_path path = shelf_path(name);
    if (strchr(name, '/') || access(path.text, R_OK) != 0) {
        /* ADEiger asks again at once, which would take a whole core. */
        epicsThreadSleep(0.005);
        return HTTP_NOT_FOUND;
    }
    if (strcmp(method, "DELETE") == 0)
        return unlink(path.text) == 0 ? HTTP_NO_CONTENT : HTTP_NOT_FOUND;
    return strcmp(method, "GET") == 0 ? read_file(path.text, answer) : HTTP_OK;
}
