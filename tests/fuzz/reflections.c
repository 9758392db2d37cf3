/* Unmerged reflections. An input is one byte for the reader, then the file. */
#include "fuzz/fuzz.h"
#include "io/stream/reader.h"
#include "io/unmerged/unmerged.h"
#include "model/gemmi.h"
#include "model/like_axes.h"

enum { STREAM, MTZ, READERS };
enum { SEED_ROWS = 40, SEED_BATCHES = 2 };

static bool is_sound(jf_estimate estimate)
{
    return isfinite(estimate.value) && isfinite(estimate.sigma) && estimate.sigma >= 0;
}

/* What a merger takes for granted. */
static bool can_be_merged(const jf_observed_crystal *crystal, const jf_observation *rows,
                          size_t count)
{
    const jf_scan *scan = &crystal->model.scan;
    const jf_basis axes = jf_axes_of_lattice(&crystal->model.lattice);
    bool holds = jf_volume(&axes) > 0 && isfinite(jf_volume(&axes) + scan->start + scan->step +
                                                  crystal->model.geometry.wavelength);
    for (const jf_observation *row = rows; row < rows + count; row++)
        holds &= is_sound(row->fitted) && is_sound(row->summed) &&
                 row->fitted.sigma + row->summed.sigma > 0 && row->z >= 0 &&
                 row->z <= (float)scan->frames &&
                 jf_largest_part(jf_vec(row->hkl[0], row->hkl[1], row->hkl[2])) <= JF_MOST_INDEX;
    return holds;
}

static fuzz_verdict examine_mtz(const char *path)
{
    jf_unmerged file;
    jf_error error = {""};
    if (!jf_unmerged_read(path, &file, &error))
        return fuzz_refused(&error);
    bool holds = file.count > 0 && file.ends[file.count - 1] == file.row_count;
    for (size_t i = 0, first = 0; i < file.count; first = file.ends[i++])
        holds &= can_be_merged(&file.crystals[i], file.rows + first, file.ends[i] - first);
    jf_unmerged_free(&file);
    return fuzz_accepted_if(holds, "an MTZ file's crystal cannot be merged");
}

static fuzz_verdict examine_stream(const char *path)
{
    jf_error error = {""};
    jf_stream_reader *reader = jf_stream_open(path, NULL, &error);
    jf_stream_crystal next;
    bool holds = true, is_damaged = !reader;
    for (jf_stream_step step;
         reader && (step = jf_stream_next(reader, &next, &error)) != JF_STREAM_END;) {
        is_damaged |= step == JF_STREAM_DAMAGED;
        holds &= step == JF_STREAM_DAMAGED || can_be_merged(&next.crystal, next.rows, next.count);
    }
    jf_stream_close(reader);
    return is_damaged && holds ? fuzz_refused(&error)
                               : fuzz_accepted_if(holds, "a stream's crystal cannot be merged");
}

static fuzz_verdict examine(fuzz_input input)
{
    const int reader = fuzz_take(&input) % READERS;
    return (reader == MTZ ? examine_mtz : examine_stream)(fuzz_file(input).text);
}

static bool to_stream(void *stream, const void *bytes, size_t count, jf_error *error)
{
    (void)error;
    return fwrite(bytes, 1, count, stream) == count;
}

/* Whole reflections, or the two parts of each. */
static bool write_mtz_seed(bool has_parts, FILE *stream)
{
    static const jf_mtz_column columns[] = {
        {"H", 'H', false},      {"K", 'H', false},     {"L", 'H', false},
        {"M/ISYM", 'Y', false}, {"BATCH", 'B', false}, {"I", 'J', false},
        {"SIGI", 'Q', false},   {"ROT", 'R', false},   {"MPART", 'I', false}};
    float values[SEED_ROWS][JF_COUNT(columns)];
    jf_mtz_batch batches[SEED_BATCHES];
    for (int i = 0; i < SEED_ROWS; i++) {
        const int whole = has_parts ? i / 2 : i, k = whole / 5;
        const int row[] = {
            k + 2 * (whole % 5),        k, 1, has_parts ? 257 : 2, 1 + i % 2, 50 * i, 9, i % 2,
            has_parts ? 201 + i % 2 : 0};
        for (size_t j = 0; j < JF_COUNT(columns); j++)
            values[i][j] = (float)row[j];
    }
    for (int i = 0; i < SEED_BATCHES; i++)
        batches[i] = (jf_mtz_batch){i + 1,
                                    {.words = 185, .integers = 29, .reals = 156},
                                    {.cell = {60, 30, 40, 90, 100, 90},
                                     .u = {{1}, {0, 1}, {0, 0, 1}},
                                     .phi_start = (float)i,
                                     .phi_end = (float)(i + 1),
                                     .scan_axis = {0, 0, 1},
                                     .source = {-1},
                                     .wavelength = 1}};
    const jf_mtz mtz = {"C 1 2 1", {60, 30, 40, 90, 100, 90},
                        {1},       1,
                        columns,   JF_COUNT(columns),
                        SEED_ROWS, values[0],
                        batches,   SEED_BATCHES,
                        0};
    return fputc(MTZ, stream) != EOF && jf_mtz_encode(&mtz, to_stream, stream, &(jf_error){""});
}

static bool write_seed(size_t index, FILE *stream)
{
    static const char chunk[] =
        "CrystFEL stream format 2.3\n----- Begin chunk -----\nphoton_energy_eV = 9500\n"
        "--- Begin crystal\nCell parameters 5 5 5 nm, 90 90 90 deg\n"
        "astar = +0.2 +0.0 +0.0 nm^-1\nbstar = +0.0 +0.2 +0.0 nm^-1\ncstar = +0.0 +0.0 +0.2 nm^-1\n"
        "lattice_type = cubic\ncentering = I\nprofile_radius = 0.002 nm^-1\n"
        "Reflections measured after indexing\n"
        "   h    k    l          I   sigma(I)       peak background  fs/px  ss/px panel\n"
        "   9    0   -1     120.50      14.10      30.00       2.00  100.0  200.0 p0\n"
        "   5    7   -2      -3.25       8.00       4.00       2.00  310.5   20.0 p0\n"
        "End of reflections\n--- End crystal\n----- End chunk -----\n";
    if (index == 0)
        return fprintf(stream, "%c%s", STREAM, chunk) > 0;
    return index < 3 && jf_has_gemmi() && write_mtz_seed(index == 2, stream);
}

const fuzz_target fuzz_reflections = {"reflections", examine, write_seed};
