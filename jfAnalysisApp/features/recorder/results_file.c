#include "features/recorder/results_file.h"

#include <stdlib.h>
#include <string.h>

#include "features/recorder/results_tables.h"

#define VERSION_KEY "jfAnalysis_results_format"
#define ENTRY JF_RESULTS_ENTRY
#define PEAKS ENTRY "/result_1"

enum { FRAME_CHUNK = 512, LIST_CHUNK = 16384, PEAK_CHUNK_FRAMES = 64, PEAK_CHUNK_WIDTH = 128 };
enum { SPOT_LIST };
enum { PEAK_X, PEAK_Y, PEAK_INTENSITY, PEAK_COLUMNS }; /* as the spots' first columns are */

typedef struct list {
    jf_h5_series columns[JF_MAX_LIST_COLUMNS], first_row, row_count;
} list;

typedef struct scalar {
    size_t offset; /* in jf_scalars */
    jf_h5_series series;
} scalar;

struct jf_results_file {
    char path[PATH_MAX];
    char full_path[PATH_MAX]; /* since the process may change its folder */
    jf_packing packing;
    jf_h5_journal *journal;
    jf_h5_writer h5;
    bool has_frames;
    uint64_t lost, lost_offset;
    jf_results_tables *tables;
    scalar *scalars;
    size_t scalar_count;
    jf_h5_series time_stamp, model_row, settings_row, peak_count, peaks[PEAK_COLUMNS];
    list lists[JF_MAX_LISTS];
    jf_buffer values; /* on their way to one data set */
};

static jf_h5_text path_of(const char *group, const char *name)
{
    jf_h5_text path;
    snprintf(path.text, sizeof path.text, ENTRY "/%s/%s", group, name);
    return path;
}

static jf_h5_series make_column(jf_results_file *file, const char *group, const char *name,
                                jf_pixel_type type, size_t chunk, const char *units)
{
    return jf_h5_series_create(&file->h5, path_of(group, name).text, type, chunk, 0, units);
}

static jf_h5_series make_link(jf_results_file *file, const char *name, const char *description)
{
    const jf_h5_series series = make_column(file, "frames", name, JF_INT32, FRAME_CHUNK, NULL);
    jf_label_column(&file->h5, path_of("frames", name).text, description, NULL);
    return series;
}

static void lay_out_scalars(jf_results_file *file)
{
    const jf_param *param;
    jf_h5_put_group(&file->h5, ENTRY "/frames", "NXcollection");
    file->time_stamp = make_column(file, "frames", "time_stamp", JF_FLOAT64, FRAME_CHUNK, "s");
    file->model_row = make_link(file, "model_row", "Its row of models. -1 is unknown");
    file->settings_row = make_link(file, "settings_row", "Its row of settings. -1 is unknown");
    for (size_t i = 0; (param = jf_param_at(file->packing.table, i)); i++) {
        if (param->role != JF_RESULT)
            continue;
        const jf_pixel_type type = param->kind == JF_REAL ? JF_FLOAT64 : JF_INT32;
        const jf_h5_text path = path_of("frames", param->name);
        file->scalars[file->scalar_count++] =
            (scalar){jf_row_offset(file->packing.table, param),
                     make_column(file, "frames", param->name, type, FRAME_CHUNK, param->unit)};
        jf_label_column(&file->h5, path.text, param->description,
                        param->kind == JF_CHOICE ? param->choices : NULL);
    }
}

static void lay_out_list(jf_results_file *file, size_t which)
{
    const jf_list_format *format = file->packing.lists.at[which];
    list *stored = &file->lists[which];
    const size_t chunk = format->rows_per_array < FRAME_CHUNK ? FRAME_CHUNK : LIST_CHUNK;
    jf_h5_put_group(&file->h5, path_of(format->name, "").text, "NXcollection");
    stored->first_row = make_column(file, format->name, "first_row", JF_INT64, FRAME_CHUNK, NULL);
    stored->row_count = make_column(file, format->name, "row_count", JF_INT32, FRAME_CHUNK, NULL);
    for (size_t i = 0; i < format->column_count; i++) {
        const jf_packed_column kind = file->packing.columns[which][i];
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
        file->peaks[i] = jf_h5_series_create(&file->h5, path_of("result_1", names[i]).text,
                                             JF_FLOAT32, PEAK_CHUNK_FRAMES, PEAK_CHUNK_WIDTH,
                                             file->packing.columns[SPOT_LIST][i].units);
}

static bool commit(jf_results_file *file, jf_error *error)
{
    return jf_h5_journal_commit(file->journal, file->h5.failed, error);
}

static bool lay_out(jf_results_file *file, jf_error *error)
{
    jf_h5_put_version(&file->h5, VERSION_KEY);
    jf_h5_put_integers(&file->h5, "/cxi_version", &(const int32_t){150}, 0);
    jf_h5_put_group(&file->h5, ENTRY, "NXentry");
    jf_h5_put_text(&file->h5, ENTRY "/program_name", "jfAnalysis");
    jf_h5_put_text_attribute(&file->h5, ENTRY "/program_name", "version", JF_VERSION);
    file->lost_offset = jf_h5_put_counter(&file->h5, ENTRY "/unwritten");
    jf_label_column(&file->h5, ENTRY "/unwritten", "Frames that came but have no row", NULL);
    lay_out_scalars(file);
    lay_out_peaks(file);
    for (size_t i = 0; i < file->packing.lists.count; i++)
        if (file->packing.lists.at[i]->is_recorded)
            lay_out_list(file, i);
    file->tables = jf_results_tables_create(&file->h5, file->packing.table, error);
    return file->tables && commit(file, error);
}

typedef enum earlier_file { REPLACE_RESULTS, KEEP_RESULTS, KEEP_ANY } earlier_file;

/* The file takes its name only once it is sound, or a kill would leave one that is not ours. */
static bool begin(jf_results_file *file, const char *path, earlier_file earlier, jf_error *error)
{
    jf_save save;
    file->scalars = jf_allocate(jf_param_count(file->packing.table), sizeof(scalar), error);
    if (!file->scalars ||
        !jf_save_begin(&save, path, earlier == KEEP_ANY ? NULL : jf_h5_is_ours, VERSION_KEY, error))
        return false;
    const jf_h5_reporting reporting = jf_h5_silence();
    file->journal = jf_h5_journal_create(save.descriptor, &file->h5.file, error);
    const bool sound = file->journal && lay_out(file, error);
    jf_h5_restore(reporting);
    if (!(earlier == REPLACE_RESULTS ? jf_save_end : jf_save_end_numbered)(&save, sound, error))
        return false;
    snprintf(file->path, sizeof file->path, "%s", save.path);
    if (!realpath(save.path, file->full_path))
        snprintf(file->full_path, sizeof file->full_path, "%s", save.path);
    return true;
}

static jf_results_file *create(const char *path, const jf_param_table *table, earlier_file earlier,
                               jf_error *error)
{
    jf_results_file *file = jf_allocate(1, sizeof *file, error);
    if (file)
        jf_packing_init(&file->packing, table);
    if (file && begin(file, path, earlier, error))
        return file;
    jf_error ignored;
    if (file)
        jf_results_file_close(file, &ignored);
    jf_error_prefix(error, "%s", path);
    return NULL;
}

jf_results_file *jf_results_file_create(const char *path, const jf_param_table *table, bool replace,
                                        jf_error *error)
{
    return create(path, table, replace ? REPLACE_RESULTS : KEEP_RESULTS, error);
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

static char *make_room(jf_results_file *file, const jf_h5_series *series, size_t count,
                       jf_error *error)
{
    const size_t bytes = count * jf_pixel_size(series->type);
    return jf_buffer_reserve(&file->values, bytes, error) ? file->values.data : NULL;
}

/* One field of each jf_packed, which has the series' type. */
static bool append_field(jf_results_file *file, jf_h5_series *series, size_t offset, batch work)
{
    const size_t size = jf_pixel_size(series->type);
    char *values = make_room(file, series, work.count, work.error);
    const jf_packed *frame = work.frames;
    if (!values)
        return false;
    for (size_t i = 0; i < work.count; i++, frame = jf_packed_next(frame))
        memcpy(values + i * size, (const char *)frame + offset, size);
    jf_h5_series_append(&file->h5, series, values, work.count, 1);
    return true;
}

static bool append_counts(jf_results_file *file, jf_h5_series *series, size_t which, batch work)
{
    return append_field(file, series, offsetof(jf_packed, rows) + which * sizeof(uint32_t), work);
}

static bool append_column(jf_results_file *file, size_t which, size_t column, size_t rows,
                          batch work)
{
    jf_h5_series *series = &file->lists[which].columns[column];
    const size_t size = jf_pixel_size(series->type);
    char *values = make_room(file, series, rows, work.error);
    const jf_packed *frame = work.frames;
    if (!values)
        return false;
    for (size_t at = 0; at < rows; at += frame->rows[which], frame = jf_packed_next(frame))
        memcpy(values + at * size, jf_packed_values(&file->packing, frame, which, column),
               frame->rows[which] * size);
    jf_h5_series_append(&file->h5, series, values, rows, 1);
    return true;
}

static bool append_list(jf_results_file *file, size_t which, batch work)
{
    list *stored = &file->lists[which];
    const size_t before = stored->columns[0].shape[0];
    int64_t *firsts = (void *)make_room(file, &stored->first_row, work.count, work.error);
    const jf_packed *frame = work.frames;
    size_t rows = 0;
    if (!firsts)
        return false;
    for (size_t i = 0; i < work.count; i++, frame = jf_packed_next(frame)) {
        firsts[i] = (int64_t)(before + rows);
        rows += frame->rows[which];
    }
    jf_h5_series_append(&file->h5, &stored->first_row, firsts, work.count, 1);
    bool added = append_counts(file, &stored->row_count, which, work);
    for (size_t i = 0; added && i < file->packing.lists.at[which]->column_count; i++)
        added = append_column(file, which, i, rows, work);
    return added;
}

/* CrystFEL takes a peak's position as pixel numbers, and adds half a pixel itself. */
static void fill_peaks(const jf_packing *packing, float *values, size_t width, size_t quantity,
                       batch band)
{
    const jf_packed *frame = band.frames;
    memset(values, 0, band.count * width * sizeof *values);
    for (size_t i = 0; i < band.count; i++, frame = jf_packed_next(frame)) {
        const void *spots = jf_packed_values(packing, frame, SPOT_LIST, quantity);
        for (size_t n = 0; n < frame->rows[SPOT_LIST]; n++)
            values[i * width + n] = quantity == PEAK_INTENSITY ? (float)((const double *)spots)[n]
                                                               : ((const float *)spots)[n] - 0.5F;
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
        if (!make_room(file, file->peaks, band.count * width, work.error))
            return false;
        for (size_t i = 0; i < PEAK_COLUMNS; i++) {
            fill_peaks(&file->packing, file->values.data, width, i, band);
            jf_h5_series_append(&file->h5, &file->peaks[i], file->values.data, band.count, width);
        }
    }
    return true;
}

static bool append_frames(jf_results_file *file, batch work)
{
    bool added =
        append_field(file, &file->time_stamp, offsetof(jf_packed, time_stamp), work) &&
        append_field(file, &file->model_row, offsetof(jf_packed, table_rows.model_row), work) &&
        append_field(file, &file->settings_row, offsetof(jf_packed, table_rows.settings_row),
                     work) &&
        append_peaks(file, work);
    for (scalar *next = file->scalars; added && next < file->scalars + file->scalar_count; next++)
        added =
            append_field(file, &next->series, offsetof(jf_packed, scalars) + next->offset, work);
    for (size_t i = 0; added && i < file->packing.lists.count; i++)
        added = !file->packing.lists.at[i]->is_recorded || append_list(file, i, work);
    return added;
}

static const jf_h5_series *series_at(const jf_results_file *file, size_t offset)
{
    const scalar *found = file->scalars;
    while (found->offset != offset)
        found++;
    return &found->series;
}

#define SERIES_OF(file, field) series_at(file, offsetof(jf_scalars, field))

/* Up to a chunk of rows, among which may be another collection's. */
static void void_places(jf_results_file *file, const jf_collection_row *last, jf_h5_rows rows)
{
    int32_t collections[FRAME_CHUNK] = {0}, numbers[FRAME_CHUNK];
    double angles[FRAME_CHUNK];
    jf_h5_series_read(&file->h5, SERIES_OF(file, collection), rows, collections);
    jf_h5_series_read(&file->h5, SERIES_OF(file, image_number), rows, numbers);
    jf_h5_series_read(&file->h5, SERIES_OF(file, angle), rows, angles);
    for (size_t i = 0; i < rows.count; i++)
        if (collections[i] >= last->source_collection && collections[i] <= last->collection)
            numbers[i] = JF_UNKNOWN_IMAGE, angles[i] = NAN;
    jf_h5_series_rewrite(&file->h5, SERIES_OF(file, image_number), rows, numbers);
    jf_h5_series_rewrite(&file->h5, SERIES_OF(file, angle), rows, angles);
}

static void void_collections(jf_results_file *file, const jf_collection_row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const size_t end = rows[i].voids_rows ? (size_t)rows[i].end_row : 0;
        for (size_t first = (size_t)rows[i].source_row; first < end; first += FRAME_CHUNK)
            void_places(file, &rows[i], (jf_h5_rows){first, JF_MIN(end - first, FRAME_CHUNK)});
    }
}

/* nPeaks grows in a commit of its own, so that its length is the number of whole frames. A
 * collection's counts change with it, and so a doubt shows only once its places are void. */
static bool append(jf_results_file *file, batch work, const jf_description *news)
{
    if (!append_frames(file, work) || !jf_results_tables_append(file->tables, news, work.error))
        return false;
    void_collections(file, news->closed.rows.data, news->closed.count);
    void_collections(file, news->open, JF_OPEN_COLLECTIONS);
    return commit(file, work.error) && jf_results_tables_update(file->tables, news, work.error) &&
           append_counts(file, &file->peak_count, SPOT_LIST, work) && commit(file, work.error);
}

bool jf_results_file_append(jf_results_file *file, const jf_packed *frames, size_t count,
                            const jf_description *news, jf_error *error)
{
    const jf_h5_reporting reporting = jf_h5_silence();
    const bool added = append(file, (batch){frames, count, error}, news);
    jf_h5_restore(reporting);
    file->has_frames |= added && count > 0;
    return added || jf_fail_in(error, "%s", file->path);
}

bool jf_results_file_set_lost(jf_results_file *file, uint64_t frames, jf_error *error)
{
    if (frames == file->lost)
        return true;
    file->lost = frames;
    return jf_h5_journal_set_counter(file->journal, file->lost_offset, (int64_t)frames, error) ||
           jf_fail_in(error, "%s", file->path);
}

jf_file_status jf_results_file_status(const jf_results_file *file)
{
    return jf_h5_journal_status(file->journal, file->full_path);
}

bool jf_results_file_put_back(jf_results_file *file, jf_error *error)
{
    char path[PATH_MAX];
    memcpy(path, file->full_path, sizeof path);
    if (!jf_h5_journal_put_back(file->journal, path, error))
        return false;
    if (strcmp(path, file->full_path) != 0)
        memcpy(file->path, path, sizeof path);
    memcpy(file->full_path, path, sizeof path);
    return true;
}

jf_results_file *jf_results_file_succeed(const jf_results_file *file, jf_error *error)
{
    return create(file->full_path, file->packing.table, KEEP_ANY, error);
}

bool jf_results_file_close(jf_results_file *file, jf_error *error)
{
    const jf_h5_reporting reporting = jf_h5_silence();
    const char *unwanted = file->has_frames || file->lost ? NULL : file->full_path;
    const bool closed = !file->journal || jf_h5_journal_close(file->journal, unwanted, error) ||
                        jf_fail_in(error, "%s", file->path);
    jf_h5_restore(reporting);
    jf_results_tables_free(file->tables);
    free(file->values.data);
    free(file->scalars);
    free(file);
    return closed;
}
