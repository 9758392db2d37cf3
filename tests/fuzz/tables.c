/* Text tables. An input is one byte for the reader, then the file. */
#include <stdlib.h>
#include <string.h>

#include "fuzz/fuzz.h"
#include "io/spot_list.h"
#include "io/strip_columns.h"
#include "io/strip_files.h"

enum { CALIBRATION, CHANNELS, SPOTS, READERS };

typedef struct contents {
    jf_strip_calibration calibration;
    jf_strip_table table;
    jf_spot_list spots;
} contents;

static bool load(int reader, const char *path, contents *into, jf_error *error)
{
    if (reader == CALIBRATION)
        return jf_strip_calibration_read_csv(path, &into->calibration, error);
    return reader == CHANNELS ? jf_strip_table_read(path, &into->table, error)
                              : jf_spot_list_read(path, 0, 0, &into->spots, error);
}

static void release(contents *own)
{
    jf_strip_calibration_free(&own->calibration);
    jf_strip_table_free(&own->table);
    jf_spot_list_free(&own->spots);
}

static bool same_bytes(const void *one, const void *other, size_t bytes)
{
    return !bytes || memcmp(one, other, bytes) == 0;
}

static bool same_contents(const contents *a, const contents *b)
{
    const jf_strip_layout *layout = &a->calibration.layout;
    const jf_text_table *spots = &a->spots.table;
    return layout->strips == b->calibration.layout.strips &&
           layout->module_count == b->calibration.layout.module_count &&
           a->table.count == b->table.count && a->table.length_header == b->table.length_header &&
           spots->rows == b->spots.table.rows &&
           same_bytes(layout->modules.data, b->calibration.layout.modules.data,
                      layout->module_count * sizeof(jf_strip_module)) &&
           same_bytes(a->calibration.constants.data, b->calibration.constants.data,
                      layout->strips * sizeof(jf_strip_constants)) &&
           same_bytes(a->table.channels, b->table.channels,
                      a->table.count * sizeof(jf_strip_channel)) &&
           same_bytes(spots->lines, b->spots.table.lines, spots->rows * sizeof(uint32_t)) &&
           same_bytes(spots->values, b->spots.table.values,
                      spots->rows * spots->columns * sizeof(double));
}

static bool reads_as(int reader, const char *path, const contents *expected)
{
    contents again = {0};
    jf_error error;
    const bool same = load(reader, path, &again, &error) && same_contents(expected, &again);
    release(&again);
    return same;
}

static bool survives_saving(int reader, const contents *own)
{
    const test_path path = scratch_path("saved.csv");
    jf_error error;
    remove(path.text);
    const bool saved = reader == CHANNELS
                           ? jf_strip_table_write(path.text, &own->table, &error)
                           : jf_strip_calibration_write(path.text, &own->calibration, &error);
    return saved && reads_as(reader, path.text, own);
}

static fuzz_verdict judge(int reader, fuzz_input input, contents *own)
{
    jf_error error = {""};
    if (!load(reader, fuzz_file(input).text, own, &error))
        return fuzz_refused(&error);
    if (fuzz_is_unix_text(input) && !reads_as(reader, fuzz_windows_file(input).text, own))
        return (fuzz_verdict){true, "it reads differently with a byte-order mark and CRLF"};
    return fuzz_accepted_if(reader == SPOTS || survives_saving(reader, own),
                            "it reads differently once saved");
}

static fuzz_verdict examine(fuzz_input input)
{
    const int reader = fuzz_take(&input) % READERS;
    contents own = {0};
    const fuzz_verdict verdict = judge(reader, input, &own);
    release(&own);
    return verdict;
}

static bool write_seed(size_t index, FILE *stream)
{
    static const struct {
        int reader;
        const char *text;
    } seeds[] = {
        {CALIBRATION, "module,strip,noise,gain,good\n7,0,1.5,1,1\n7,1,2.5,0.9,0\n9,0,3,1e0,yes\n"},
        {CALIBRATION, "Run 4\n\n\"Strip\";Module;Noise;Gain;Good;note\n1;2;1,5;1;true;\"a\nb\"\n"
                      "0;2;0,25;1;no;#N/A\n"},
        {CHANNELS, "# module pair offset length\n1 0 8 24\n1 1 40 24\n"},
        {CHANNELS, "module\tpair\toffset\tlength\tlength_header\n4\t2\t7\t9\t7\n"},
        {SPOTS, "frame,x,y,z,intensity\n1,10.5,20.25,1.5,300\n0,1,2,0.5,\n0,3,4,0.1,nan\n"},
        {SPOTS, "qx;qy;qz\r\n0,125;-0,25;1e-2\r\n;;\r\nqx;qy;qz\r\n1;2;3"}};
    return index < JF_COUNT(seeds) &&
           fprintf(stream, "%c%s", seeds[index].reader, seeds[index].text) > 0;
}

const fuzz_target fuzz_tables = {"tables", examine, write_seed};
