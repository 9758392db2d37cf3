#include "analyser/results_file.h"

#include <stdlib.h>
#include <string.h>

#include "io/disk.h"
#include "io/h5_journal.h"
#include "io/h5_series.h"

#define VERSION_KEY "jfAnalysis_results_format"
#define ENTRY "/entry_1"
#define PEAKS ENTRY "/result_1"

enum { FRAME_CHUNK = 512, LIST_CHUNK = 8192, PEAK_CHUNK_FRAMES = 64, PEAK_CHUNK_WIDTH = 128 };
enum { SPOT_LIST = 0, PEAK_COLUMNS = 3 }; /* x, y and intensity lead the spots' columns */

typedef struct column {
    jf_h5_series series;
    jf_pixel_type type;
    jf_buffer values; /* of one batch */
} column;

typedef struct list {
    column columns[JF_MAX_LIST_COLUMNS], first_row, row_count;
    size_t rows;
} list;

typedef struct scalar {
    const jf_param *param;
    column column;
} scalar;

struct jf_results_file {
    char path[PATH_MAX];
    jf_h5_journal *journal;
    jf_h5_writer h5;
    bool has_frames;
    scalar *scalars; /* ends with one that has no param */
    column time_stamp, peak_count;
    jf_h5_series peaks[PEAK_COLUMNS];
    jf_buffer peak_values;
    list lists[JF_MAX_LISTS];
};

/* A list's column that is not named here is a float with no unit. */
static const struct column_kind {
    const char *names; /* each between spaces */
    jf_pixel_type type;
    const char *units;
} kinds[] = {{" h k l npix spots ", JF_INT32, NULL},
             {" peak_x peak_y left top right bottom ", JF_INT32, "pixel"},
             {" peak ", JF_INT32, "counts"},
             {" saturated ice matched lattice ", JF_INT8, NULL},
             {" intensity ", JF_FLOAT64, "counts"},
             {" sigma background ", JF_FLOAT32, "counts"},
             {" x y beam_x beam_y residual ", JF_FLOAT32, "pixel"},
             {" d a b c ax ay az bx by bz cx cy cz ", JF_FLOAT32, "angstrom"},
             {" alpha beta gamma mosaicity ", JF_FLOAT32, "deg"},
             {" q ", JF_FLOAT32, "1/angstrom"}};

static struct column_kind kind_of(const jf_list_use *use, const char *name)
{
    struct column_kind kind = {.type = JF_FLOAT32};
    char word[JF_TEXT_SIZE];
    snprintf(word, sizeof word, " %s ", name);
    for (size_t i = 0; i < JF_COUNT(kinds); i++)
        if (strstr(kinds[i].names, word))
            kind = kinds[i];
    if (use->precise && kind.type == JF_FLOAT32)
        kind.type = JF_FLOAT64;
    return kind;
}

static jf_h5_text path_of(const char *group, const char *name)
{
    jf_h5_text path;
    snprintf(path.text, sizeof path.text, ENTRY "/%s/%s", group, name);
    return path;
}

static column make_column(jf_results_file *file, const char *group, const char *name,
                          jf_pixel_type type, size_t chunk, const char *units)
{
    return (column){
        jf_h5_series_create(&file->h5, path_of(group, name).text, type, chunk, 0, units),
        .type = type};
}

static void put_choices(jf_results_file *file, const char *path, const jf_choice *choices)
{
    char labels[JF_TEXT_SIZE] = "";
    for (size_t i = 0, used = 0; choices[i].label && used < sizeof labels; i++)
        used += (size_t)snprintf(labels + used, sizeof labels - used, "%s%s", i ? "," : "",
                                 choices[i].label);
    jf_h5_put_text_attribute(&file->h5, path, "choices", labels);
}

static void lay_out_scalars(jf_results_file *file)
{
    const jf_param *param;
    scalar *next = file->scalars;
    jf_h5_put_group(&file->h5, ENTRY "/frames", "NXcollection");
    file->time_stamp = make_column(file, "frames", "time_stamp", JF_FLOAT64, FRAME_CHUNK, "s");
    for (size_t i = 0; (param = jf_param_at(&jf_analyser_table, i)); i++) {
        if (param->role != JF_RESULT)
            continue;
        const jf_pixel_type type = param->kind == JF_REAL ? JF_FLOAT64 : JF_INT32;
        const jf_h5_text path = path_of("frames", param->name);
        *next++ = (scalar){
            param, make_column(file, "frames", param->name, type, FRAME_CHUNK, param->unit)};
        jf_h5_put_text_attribute(&file->h5, path.text, "description", param->description);
        if (param->kind == JF_CHOICE)
            put_choices(file, path.text, param->choices);
    }
}

static void lay_out_list(jf_results_file *file, const jf_list_use *use, list *stored)
{
    const jf_list_format *format = use->format;
    const size_t chunk = use->rows_per_array < FRAME_CHUNK ? FRAME_CHUNK : LIST_CHUNK;
    jf_h5_put_group(&file->h5, path_of(format->name, "").text, "NXcollection");
    stored->first_row = make_column(file, format->name, "first_row", JF_INT64, FRAME_CHUNK, NULL);
    stored->row_count = make_column(file, format->name, "row_count", JF_INT32, FRAME_CHUNK, NULL);
    for (size_t i = 0; i < format->column_count; i++) {
        const struct column_kind kind = kind_of(use, format->columns[i]);
        stored->columns[i] =
            make_column(file, format->name, format->columns[i], kind.type, chunk, kind.units);
    }
}

static void lay_out_peaks(jf_results_file *file)
{
    static const char *const names[] = {"peakXPosRaw", "peakYPosRaw", "peakTotalIntensity"};
    jf_h5_put_group(&file->h5, PEAKS, "NXcollection");
    file->peak_count = make_column(file, "result_1", "nPeaks", JF_INT32, FRAME_CHUNK, NULL);
    for (size_t i = 0; i < PEAK_COLUMNS; i++)
        file->peaks[i] =
            jf_h5_series_create(&file->h5, path_of("result_1", names[i]).text, JF_FLOAT32,
                                PEAK_CHUNK_FRAMES, PEAK_CHUNK_WIDTH, i < 2 ? "pixel" : "counts");
}

static bool commit(jf_results_file *file, jf_error *error)
{
    return (!file->h5.failed || jf_fail(error, "cannot be written: HDF5 failed")) &&
           jf_h5_journal_commit(file->journal, error);
}

static bool lay_out(jf_results_file *file, jf_error *error)
{
    jf_h5_put_version(&file->h5, VERSION_KEY);
    jf_h5_put_integers(&file->h5, "/cxi_version", &(const int32_t){150}, 0);
    jf_h5_put_group(&file->h5, ENTRY, "NXentry");
    lay_out_scalars(file);
    lay_out_peaks(file);
    for (size_t i = 0; i < jf_list_count; i++)
        if (jf_lists[i].recorded)
            lay_out_list(file, &jf_lists[i], &file->lists[i]);
    return commit(file, error);
}

static bool is_ours(const char *path)
{
    return jf_h5_file_has(path, VERSION_KEY);
}

static bool begin(jf_results_file *file, const char *path, bool replace, jf_error *error)
{
    file->scalars = jf_allocate(jf_param_count(&jf_analyser_table) + 1, sizeof(scalar), error);
    const int descriptor =
        file->scalars ? jf_create_new(path, is_ours, replace, file->path, error) : -1;
    if (descriptor < 0)
        return false;
    const jf_h5_reporting reporting = jf_h5_silence();
    file->journal = jf_h5_journal_create(descriptor, &file->h5.file, error);
    const bool begun = file->journal && lay_out(file, error);
    jf_h5_restore(reporting);
    return begun;
}

jf_results_file *jf_results_file_create(const char *path, bool replace, jf_error *error)
{
    jf_results_file *file = jf_allocate(1, sizeof *file, error);
    if (file && begin(file, path, replace, error))
        return file;
    jf_error ignored;
    if (file)
        jf_results_file_close(file, &ignored);
    jf_error_prefix(error, "%s", path);
    return NULL;
}

const char *jf_results_file_path(const jf_results_file *file)
{
    return file->path;
}

typedef struct batch {
    const jf_packed *frames;
    size_t count;
    jf_error *error;
} batch;

static bool make_room(column *target, size_t rows, jf_error *error)
{
    return jf_buffer_reserve(&target->values, rows * jf_pixel_size(target->type), error);
}

#define STORE(type)                                                                                \
    for (size_t i = 0; i < count; i++)                                                             \
    ((type *)target->values.data)[at + i] = (type)from[i * stride]

static void store(column *target, size_t at, const double *from, size_t count, size_t stride)
{
    if (target->type == JF_FLOAT32)
        STORE(float);
    else if (target->type == JF_FLOAT64)
        STORE(double);
    else if (target->type == JF_INT32)
        STORE(int32_t);
    else if (target->type == JF_INT64)
        STORE(int64_t);
    else
        STORE(int8_t);
}

static void store_one(column *target, size_t at, double value)
{
    store(target, at, &value, 1, 1);
}

static void write_column(jf_results_file *file, column *source, size_t rows)
{
    jf_h5_series_append(&file->h5, &source->series, source->values.data, rows, 1);
}

/* With no param it is the time stamps. */
static bool append_scalar(jf_results_file *file, column *target, const jf_param *param, batch work)
{
    if (!make_room(target, work.count, work.error))
        return false;
    const jf_packed *frame = work.frames;
    for (size_t i = 0; i < work.count; i++, frame = jf_packed_next(frame))
        store_one(target, i, param ? jf_param_number(param, &frame->scalars) : frame->time_stamp);
    write_column(file, target, work.count);
    return true;
}

/* Returns how many rows the frames have. */
static size_t place_rows(list *stored, size_t which, batch work)
{
    const jf_packed *frame = work.frames;
    size_t rows = 0;
    for (size_t i = 0; i < work.count; i++, frame = jf_packed_next(frame)) {
        store_one(&stored->first_row, i, (double)(stored->rows + rows));
        store_one(&stored->row_count, i, (double)frame->rows[which]);
        rows += frame->rows[which];
    }
    stored->rows += rows;
    return rows;
}

/* Rows become columns a frame at a time, which fits the processor's cache. */
static bool append_list(jf_results_file *file, size_t which, batch work)
{
    list *stored = &file->lists[which];
    const size_t width = jf_lists[which].format->column_count;
    if (!make_room(&stored->first_row, work.count, work.error) ||
        !make_room(&stored->row_count, work.count, work.error))
        return false;
    const size_t rows = place_rows(stored, which, work);
    for (size_t i = 0; i < width; i++)
        if (!make_room(&stored->columns[i], rows, work.error))
            return false;
    const jf_packed *frame = work.frames;
    for (size_t at = 0; at < rows; at += frame->rows[which], frame = jf_packed_next(frame))
        for (size_t i = 0; i < width; i++)
            store(&stored->columns[i], at, frame->values + frame->starts[which] + i,
                  frame->rows[which], width);
    for (size_t i = 0; i < width; i++)
        write_column(file, &stored->columns[i], rows);
    write_column(file, &stored->first_row, work.count);
    write_column(file, &stored->row_count, work.count);
    return true;
}

/* CrystFEL takes a peak's position as pixel numbers, and adds half a pixel itself. */
static void fill_peaks(float *values, size_t width, size_t quantity, batch band)
{
    const double shift = quantity < 2 ? 0.5 : 0;
    const jf_packed *frame = band.frames;
    for (size_t i = 0; i < band.count; i++, frame = jf_packed_next(frame)) {
        const double *spots = frame->values + frame->starts[SPOT_LIST] + quantity;
        for (size_t n = 0; n < width; n++)
            *values++ = n < frame->rows[SPOT_LIST]
                            ? (float)(spots[n * jf_spot_format.column_count] - shift)
                            : 0;
    }
}

/* In bands, so that one crowded frame pads only its neighbours. */
static bool append_peaks(jf_results_file *file, batch work)
{
    while (work.count) {
        const size_t room = PEAK_CHUNK_FRAMES - file->peaks[0].shape[0] % PEAK_CHUNK_FRAMES;
        const batch band = {work.frames, JF_MIN(work.count, room), work.error};
        size_t width = 0;
        for (size_t i = 0; i < band.count; i++, work.count--) {
            width = JF_MAX(width, work.frames->rows[SPOT_LIST]);
            work.frames = jf_packed_next(work.frames);
        }
        if (!jf_buffer_reserve(&file->peak_values, band.count * width * sizeof(float), work.error))
            return false;
        for (size_t i = 0; i < PEAK_COLUMNS; i++) {
            fill_peaks(file->peak_values.data, width, i, band);
            jf_h5_series_append(&file->h5, &file->peaks[i], file->peak_values.data, band.count,
                                width);
        }
    }
    return true;
}

/* nPeaks grows in a commit of its own, so that its length is the number of whole frames. */
static bool append(jf_results_file *file, batch work)
{
    bool added = append_scalar(file, &file->time_stamp, NULL, work) && append_peaks(file, work);
    for (scalar *next = file->scalars; added && next->param; next++)
        added = append_scalar(file, &next->column, next->param, work);
    for (size_t i = 0; added && i < jf_list_count; i++)
        added = !jf_lists[i].recorded || append_list(file, i, work);
    const jf_param *spots = jf_param_find(&jf_analyser_table, "NumSpots", work.error);
    return added && commit(file, work.error) &&
           append_scalar(file, &file->peak_count, spots, work) && commit(file, work.error);
}

bool jf_results_file_append(jf_results_file *file, const jf_packed *frames, size_t count,
                            jf_error *error)
{
    const jf_h5_reporting reporting = jf_h5_silence();
    const bool added = append(file, (batch){frames, count, error});
    jf_h5_restore(reporting);
    file->has_frames |= added;
    return added || jf_fail_in(error, "%s", file->path);
}

static void free_columns(jf_results_file *file)
{
    for (scalar *next = file->scalars; next && next->param; next++)
        free(next->column.values.data);
    for (list *stored = file->lists; stored < file->lists + JF_MAX_LISTS; stored++) {
        for (size_t i = 0; i < JF_MAX_LIST_COLUMNS; i++)
            free(stored->columns[i].values.data);
        free(stored->first_row.values.data);
        free(stored->row_count.values.data);
    }
    free(file->time_stamp.values.data);
    free(file->peak_count.values.data);
    free(file->peak_values.data);
    free(file->scalars);
}

bool jf_results_file_close(jf_results_file *file, jf_error *error)
{
    const jf_h5_reporting reporting = jf_h5_silence();
    const char *unwanted = file->has_frames ? NULL : file->path;
    const bool closed = !file->journal || jf_h5_journal_close(file->journal, unwanted, error) ||
                        jf_fail_in(error, "%s", file->path);
    jf_h5_restore(reporting);
    free_columns(file);
    free(file);
    return closed;
}
