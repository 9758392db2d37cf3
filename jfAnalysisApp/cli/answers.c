#include "cli/answers.h"

#include <errno.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>

#include "cli/out_folder.h"
#include "cli/summary.h"

#define MAP_TABLE "grid_map.csv"
#define MAP_PICTURE "grid_map.png"

enum { MOST_COLUMNS = 32, CRYSTALS_PRINTED = 5, MAP_SIDE = 800 };

/* A CSV file of the lists whose names begin with `prefix`, less any one of another length. */
static const struct {
    const char *mode, *file, *prefix, *except;
} sheets[] = {{"Grid", "crystals.csv", "Crystal", ""},
              {"Serial", "rates.csv", "SerialTrend", ""},
              {"Serial", "powder.csv", "Powder", "PowderImage"},
              {"Rotation", "watch.csv", "Watch", ""}};

typedef struct sheet {
    size_t columns;
    const char *names[MOST_COLUMNS];
    jf_numbers lists[MOST_COLUMNS];
} sheet;

static bool is_mode(const jf_session *session, const char *label)
{
    char mode[JF_TEXT_SIZE] = "";
    jf_error unused;
    jf_analyser_get(session->analyser, "RunMode", mode, &unused);
    return strcmp(mode, label) == 0;
}

static jf_out_use use_in(const jf_session *session, const char *mode)
{
    return session && is_mode(session, mode) ? JF_OUT_WRITTEN : JF_OUT_UNUSED;
}

void jf_expect_answers(const jf_call *call, const jf_session *session)
{
    for (size_t i = 0; i < JF_COUNT(sheets); i++)
        jf_out_folder_expect(call, sheets[i].file, use_in(session, sheets[i].mode));
    jf_out_folder_expect(call, MAP_TABLE, use_in(session, "Grid"));
    jf_out_folder_expect(call, MAP_PICTURE, use_in(session, "Grid"));
}

static FILE *begin_file(const jf_session *session, const char *name, jf_error *error)
{
    FILE *file = fopen(jf_path_in(session->call->out, name).text, "w");
    if (!file)
        jf_error_set(error, "%.200s/%s cannot be written: %s", session->call->out, name,
                     strerror(errno));
    return file;
}

static bool end_file(FILE *file, const char *name, jf_error *error)
{
    const bool failed = ferror(file);
    return (fclose(file) == 0 && !failed) ||
           jf_fail(error, "%s cannot be written: %s", name, strerror(errno));
}

static bool gather(const jf_session *session, size_t which, sheet *own, jf_error *error)
{
    const char *prefix = sheets[which].prefix;
    const jf_param *row;
    for (size_t i = 0; own->columns < MOST_COLUMNS && (row = jf_param_at(&jf_analyser_table, i));
         i++) {
        if (row->role != JF_LIST || strncmp(row->name, prefix, strlen(prefix)) != 0 ||
            strcmp(row->name, sheets[which].except) == 0)
            continue;
        own->names[own->columns] = row->name;
        if (!jf_session_read_list(session, row->name, &own->lists[own->columns++], error))
            return false;
    }
    return true;
}

static void print_sheet(FILE *file, const sheet *own)
{
    for (size_t column = 0; column < own->columns; column++)
        fprintf(file, "%s%c", own->names[column], column + 1 < own->columns ? ',' : '\n');
    for (size_t row = 0; row < own->lists[0].count; row++)
        for (size_t column = 0; column < own->columns; column++)
            fprintf(file, "%.10g%c",
                    row < own->lists[column].count ? own->lists[column].values[row] : NAN,
                    column + 1 < own->columns ? ',' : '\n');
}

static bool write_sheet(const jf_session *session, size_t which, jf_error *error)
{
    sheet own = {0};
    const char *name = sheets[which].file;
    FILE *file = gather(session, which, &own, error) ? begin_file(session, name, error) : NULL;
    if (file)
        print_sheet(file, &own);
    for (size_t column = 0; column < own.columns; column++)
        free(own.lists[column].values);
    return file && end_file(file, name, error);
}

/* A grid's one or two scans. */
typedef struct heat_map {
    size_t width;
    double highest;
    jf_numbers scans[2];
} heat_map;

static bool write_cells(const jf_session *session, const heat_map *map, jf_error *error)
{
    FILE *file = begin_file(session, MAP_TABLE, error);
    if (!file)
        return false;
    fputs("scan,x,y,score\n", file);
    for (size_t scan = 0; scan < JF_COUNT(map->scans); scan++)
        for (size_t cell = 0; cell < map->scans[scan].count; cell++)
            fprintf(file, "%zu,%zu,%zu,%.10g\n", scan, cell % map->width, cell / map->width,
                    map->scans[scan].values[cell]);
    return end_file(file, MAP_TABLE, error);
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
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (uint32_t)(map->width * zoom),
                       .height = (uint32_t)(rows * zoom),
                       .format = PNG_FORMAT_RGB};
    uint8_t *dots = jf_allocate((size_t)image.width * image.height, 3, error);
    if (!dots)
        return false;
    for (size_t y = 0; y < image.height; y++)
        for (size_t x = 0; x < image.width; x++)
            paint(dots + 3 * (y * image.width + x),
                  score_at(map, y / zoom * map->width + x / zoom) / map->highest);
    const jf_path path = jf_path_in(session->call->out, MAP_PICTURE);
    const bool drawn = png_image_write_to_file(&image, path.text, 0, dots, 0, NULL) ||
                       jf_fail(error, "%.200s cannot be written: %s", path.text, image.message);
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

bool jf_write_answers(const jf_session *session, jf_error *error)
{
    for (size_t i = 0; i < JF_COUNT(sheets); i++)
        if (is_mode(session, sheets[i].mode) && !write_sheet(session, i, error))
            return false;
    return !is_mode(session, "Grid") || write_heat_map(session, error);
}

static void print_crystals(const jf_session *session)
{
    static const char *const names[] = {"CrystalX", "CrystalY", "CrystalZ", "CrystalScore"};
    double best[JF_COUNT(names)][CRYSTALS_PRINTED];
    size_t count = CRYSTALS_PRINTED;
    for (size_t i = 0; i < JF_COUNT(names); i++) {
        jf_error unused;
        const jf_param *row = jf_param_find(&jf_analyser_table, names[i], &unused);
        count = jf_analyser_read_list(session->analyser, row, best[i], count);
    }
    for (size_t i = 0; i < count; i++)
        printf("Crystal %zu:   at %.6g, %.6g, %.6g with a score of %.6g\n", i + 1, best[0][i],
               best[1][i], best[2][i], best[3][i]);
}

static void print_rate(const jf_session *session, const char *heading, const char *hits,
                       const char *frames)
{
    const double part = jf_session_read(session, hits).number;
    const double whole = jf_session_read(session, frames).number;
    if (whole > 0)
        printf("%-12s %.1f%% (%.0f of %.0f)\n", heading, 100 * part / whole, part, whole);
}

void jf_print_answers(const jf_session *session)
{
    jf_print_message(session, "Run:", "RunMessage");
    if (is_mode(session, "Grid")) {
        jf_print_message(session, "Grid:", "GridMessage");
        print_crystals(session);
    } else if (is_mode(session, "Serial")) {
        print_rate(session, "Hit rate:", "RunHits", "RunAnalysed");
        print_rate(session, "  while On:", "SerialHitsOn", "SerialFramesOn");
        print_rate(session, "  while Off:", "SerialHitsOff", "SerialFramesOff");
    } else {
        jf_print_message(session, "Watch:", "WatchMessage");
    }
}
