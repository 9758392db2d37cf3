/* The --out folder of `run`, `process`, `merge`, `predict` and `index`, whose files replace each
 * other's; and the files of a run. */
#include <stdlib.h>
#include <string.h>

#include "cli/session.h"
#include "io/export/merged/merged.h"

#define MAP_TABLE "grid_map.csv"
#define MAP_PICTURE "grid_map.png"

enum { MOST_COLUMNS = 32, MAP_SIDE = 800 };

/* A CSV file of the lists whose names begin with `prefix`, less any one of another length. */
static const struct {
    const char *mode, *file, *prefix, *except;
} run_tables[] = {{"Grid", "crystals.csv", "Crystal", ""},
                  {"Serial", "rates.csv", "SerialTrend", ""},
                  {"Serial", "powder.csv", "Powder", "PowderImage"},
                  {"Rotation", "watch.csv", "Watch", ""}};

typedef struct list_table {
    size_t columns;
    const char *names[MOST_COLUMNS];
    jf_numbers lists[MOST_COLUMNS];
} list_table;

static void expect_run_files(const jf_session *session)
{
    for (size_t i = 0; i < JF_COUNT(run_tables); i++)
        if (jf_run_is(session, run_tables[i].mode))
            jf_out_folder_expect(session->call, run_tables[i].file, JF_OUT_WRITTEN);
    if (!jf_run_is(session, "Grid"))
        return;
    jf_out_folder_expect(session->call, MAP_TABLE, JF_OUT_WRITTEN);
    jf_out_folder_expect(session->call, MAP_PICTURE, JF_OUT_WRITTEN);
}

static bool gather(const jf_session *session, size_t which, list_table *own, jf_error *error)
{
    const char *prefix = run_tables[which].prefix;
    const jf_param *row;
    for (size_t i = 0; own->columns < MOST_COLUMNS && (row = jf_param_at(&jf_analyser_table, i));
         i++) {
        if (row->role != JF_LIST || strncmp(row->name, prefix, strlen(prefix)) != 0 ||
            strcmp(row->name, run_tables[which].except) == 0)
            continue;
        own->names[own->columns] = row->name;
        if (!jf_session_read_list(session, row->name, &own->lists[own->columns++], error))
            return false;
    }
    return true;
}

static void print_table(FILE *file, const list_table *own)
{
    for (size_t column = 0; column < own->columns; column++)
        fprintf(file, "%s%c", own->names[column], column + 1 < own->columns ? ',' : '\n');
    for (size_t row = 0; row < own->lists[0].count; row++)
        for (size_t column = 0; column < own->columns; column++)
            fprintf(file, "%.10g%c",
                    row < own->lists[column].count ? own->lists[column].values[row] : NAN,
                    column + 1 < own->columns ? ',' : '\n');
}

static bool write_table(const jf_session *session, size_t which, jf_error *error)
{
    list_table own = {0};
    jf_csv csv;
    const bool opened = gather(session, which, &own, error) &&
                        jf_csv_open(&csv, session->call, run_tables[which].file, error);
    if (opened)
        print_table(csv.file, &own);
    for (size_t column = 0; column < own.columns; column++)
        free(own.lists[column].values);
    return opened && jf_csv_close(&csv, true, error);
}

/* A grid's one or two scans. */
typedef struct heat_map {
    size_t width;
    double highest;
    jf_numbers scans[2];
} heat_map;

static bool write_cells(const jf_session *session, const heat_map *map, jf_error *error)
{
    jf_csv csv;
    if (!jf_csv_open(&csv, session->call, MAP_TABLE, error))
        return false;
    fputs("scan,x,y,score\n", csv.file);
    for (size_t scan = 0; scan < JF_COUNT(map->scans); scan++)
        for (size_t cell = 0; cell < map->scans[scan].count; cell++)
            fprintf(csv.file, "%zu,%zu,%zu,%.10g\n", scan, cell % map->width, cell / map->width,
                    map->scans[scan].values[cell]);
    return jf_csv_close(&csv, true, error);
}

/* From black through red and yellow to white; a cell without a score is blue. */
static void paint(uint8_t dot[3], double share)
{
    for (int channel = 0; channel < 3; channel++)
        dot[channel] =
            (uint8_t)(share < 0 ? 60 + 50 * channel : 255 * fmin(fmax(3 * share - channel, 0), 1));
}

/* The second scan lies under the first, after an empty row. */
static double score_at(const heat_map *map, size_t cell)
{
    const size_t second = map->scans[0].count + map->width;
    return cell < map->scans[0].count ? map->scans[0].values[cell]
           : cell < second            ? -1
                                      : map->scans[1].values[cell - second];
}

static bool draw_cells(const jf_session *session, const heat_map *map, jf_error *error)
{
    const size_t rows =
        (map->scans[0].count + map->scans[1].count) / map->width + (map->scans[1].count > 0);
    const size_t zoom = JF_MAX(MAP_SIDE / JF_MAX(map->width, rows), 1);
    const size_t width = map->width * zoom, height = rows * zoom;
    uint8_t *dots = jf_allocate(width * height, 3, error);
    if (!dots)
        return false;
    for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++)
            paint(dots + 3 * (y * width + x),
                  score_at(map, y / zoom * map->width + x / zoom) / map->highest);
    const bool drawn =
        jf_png_write(jf_path_in(session->call->out, MAP_PICTURE).text, dots, width, height, error);
    free(dots);
    return drawn;
}

static bool write_heat_map(const jf_session *session, jf_error *error)
{
    heat_map map = {.width = (size_t)fmax(jf_session_read(session, "GridMapWidth").number, 1),
                    .highest = jf_session_read(session, "GridMapMax").number};
    const bool written = jf_session_read_list(session, "GridMap", &map.scans[0], error) &&
                         jf_session_read_list(session, "GridMap2", &map.scans[1], error) &&
                         write_cells(session, &map, error) && draw_cells(session, &map, error);
    free(map.scans[0].values);
    free(map.scans[1].values);
    return written;
}

bool jf_write_run_files(const jf_session *session, jf_error *error)
{
    for (size_t i = 0; i < JF_COUNT(run_tables); i++)
        if (jf_run_is(session, run_tables[i].mode) && !write_table(session, i, error))
            return false;
    return !jf_run_is(session, "Grid") || write_heat_map(session, error);
}

/* By the heading of frames.csv, which every command writes. */
static bool has_results(const char *folder)
{
    char start[4096];
    jf_read_start(jf_path_in(folder, "frames.csv").text, start, sizeof start);
    return strstr(start, "frame,") == start && strstr(start, ",NumSpots,") &&
           strstr(start, ",IndexStatus,");
}

static void expect_tables(const jf_call *call, const jf_tables *tables, jf_out_use use)
{
    for (size_t i = 0; i < JF_COUNT(tables->all); i++)
        if (tables->all[i].name[0])
            jf_out_folder_expect(call, tables->all[i].name, use);
}

static void expect_merged(const jf_call *call, jf_out_use use)
{
    for (size_t i = 0; jf_merged_file_name(i); i++)
        jf_out_folder_expect(call, jf_merged_file_name(i), use);
}

/* `rest` is for what only other commands or settings would have written. */
static bool claim(const jf_call *call, jf_out_use rest, jf_error *error)
{
    static const jf_out_family results = {".jfanalyse-results", has_results};
    static const char *const others[] = {"results.h5",      "converted.h5", "indexed.expt",
                                         MAP_TABLE,         MAP_PICTURE,    "integrated.expt",
                                         "integrated.refl", "unmerged.mtz", "crystals.stream"};
    const jf_tables possible = jf_tables_for_frames(~(unsigned)JF_RUN_LISTS, true);
    expect_tables(call, &possible, rest);
    expect_merged(call, rest);
    for (size_t i = 0; i < JF_COUNT(run_tables); i++)
        jf_out_folder_expect(call, run_tables[i].file, rest);
    for (size_t i = 0; i < JF_COUNT(others); i++)
        jf_out_folder_expect(call, others[i], rest);
    return jf_out_folder_claim(call, &results, error);
}

bool jf_claim_results(const jf_session *session, jf_error *error)
{
    const jf_call *call = session->call;
    if (session->has_pixels)
        jf_out_folder_expect(call, "results.h5", JF_OUT_WRITTEN);
    if (session->converted)
        jf_out_folder_expect(call, "converted.h5", JF_OUT_WRITTEN);
    if (session->indexes)
        jf_out_folder_expect(call, "indexed.expt", JF_OUT_SAVED);
    expect_run_files(session);
    expect_tables(call, &session->tables, JF_OUT_WRITTEN);
    return claim(call, JF_OUT_UNUSED, error);
}

bool jf_claim_processed(const jf_call *call, bool rotates, jf_error *error)
{
    jf_out_folder_expect(call, "integrated.expt", JF_OUT_WRITTEN);
    jf_out_folder_expect(call, "integrated.refl", JF_OUT_WRITTEN);
    jf_out_folder_expect(call, rotates ? "unmerged.mtz" : "crystals.stream", JF_OUT_WRITTEN);
    expect_merged(call, JF_OUT_SAVED);
    return claim(call, JF_OUT_UNUSED, error);
}

bool jf_claim_merged(const jf_call *call, jf_error *error)
{
    expect_merged(call, JF_OUT_WRITTEN);
    return claim(call, JF_OUT_KEPT, error);
}
