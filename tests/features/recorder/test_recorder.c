/* The results file: what it holds, and what is left of it after a kill or on a full disk. */
#include <epicsUnitTest.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <testMain.h>
#include <unistd.h>

#include "analyser/conditions.h"
#include "features/all.h"
#include "features/recorder/recorder.h"
#include "features/stages/stages.h"
#include "io/hdf5/h5.h"
#include "support/contents.h"
#include "support/files.h"
#include "support/results.h"

enum { MOST_SPOTS = 65535, CROWDED_FRAME = 70, BINS = 5, REFLECTIONS = 600 };
enum { COLLECTION_FRAMES = 7, SETTINGS_FRAMES = 50 };

static jf_error error;
static const jf_recorder_options patient = {.replaces = true, .waits = true};

/* Everything about a frame follows from its number. */
static int32_t spots_of(int32_t frame)
{
    return frame == CROWDED_FRAME ? MOST_SPOTS : frame % 5 ? frame * 37 % 300 : 0;
}

static int32_t intensities_of(int32_t frame)
{
    return frame % 3 ? 0 : REFLECTIONS / 2;
}

/* Each collection has a distance of its own. */
static void describe(jf_result *result, int32_t collection, int32_t settings)
{
    static jf_experiment experiment;
    static jf_settings_copy copy;
    static const jf_conditions conditions = {.settings = &copy};
    experiment.typed.distance = experiment.version = collection;
    copy.row.values.display_rate = copy.row.version = settings;
    result->place.collection = result->scalars.collection = collection;
    result->experiment = &experiment;
    result->conditions = &conditions;
}

static const jf_result *result_of(int32_t frame)
{
    static jf_spot spots[MOST_SPOTS];
    static jf_miller millers[MOST_SPOTS];
    static jf_reflection reflections[REFLECTIONS];
    static jf_intensity intensities[REFLECTIONS / 2];
    static float profile[BINS];
    static jf_result result;
    const int32_t lattices = intensities_of(frame) ? 2 : 0;
    for (int32_t i = 0; i < spots_of(frame); i++) {
        spots[i] = (jf_spot){.x = i + 0.75, .y = frame + 0.5, .intensity = (1LL << 33) + i};
        millers[i] = (jf_miller){i, -i, frame, i % 2};
    }
    for (int32_t i = 0; i < REFLECTIONS; i++) {
        reflections[i] = (jf_reflection){.h = i, .k = frame};
        intensities[i / 2] = (jf_intensity){frame + i / 8.0, 2, 1, (uint32_t)i};
    }
    profile[0] = NAN, profile[BINS - 1] = (float)frame;
    result = (jf_result){.frame = {.id = frame, .time_stamp = frame / 4.0},
                         .scalars = {.frame_id = frame,
                                     .spots = spots_of(frame),
                                     .angle = frame / 10.0,
                                     .predicted = REFLECTIONS,
                                     .index.lattices = lattices,
                                     .integrated = intensities_of(frame)},
                         .spots = spots,
                         .reflections = reflections,
                         .reflections_of = {REFLECTIONS - 2, 2},
                         .intensities = intensities,
                         .crystals[1].axes[2][1] = frame / 7.0,
                         .millers = lattices ? millers : NULL,
                         .profile = {profile, BINS, 0.5, 0.25}};
    describe(&result, 1 + frame / COLLECTION_FRAMES, frame / SETTINGS_FRAMES);
    return &result;
}

typedef struct values {
    double *at;
    size_t rows, width;
} values;

/* A reader as h5py's swmr=True is, if `live`; otherwise a plain one. */
static hid_t open_results(const char *path, bool live)
{
    return H5Fopen(path, H5F_ACC_RDONLY | (live ? H5F_ACC_SWMR_READ : 0), H5P_DEFAULT);
}

/* No rows if it cannot be read. */
static values read_values(hid_t file, const char *name, size_t most_rows)
{
    hsize_t shape[2] = {0, 1};
    const hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT), space = H5Dget_space(dataset);
    H5Sget_simple_extent_dims(space, shape, NULL);
    shape[0] = JF_MIN(shape[0], most_rows);
    values read = {must_allocate(shape[0] * shape[1] * sizeof(double) + 1), shape[0], shape[1]};
    const hid_t memory = H5Screate_simple(H5Sget_simple_extent_ndims(space), shape, NULL);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, (const hsize_t[]){0, 0}, NULL, shape, NULL);
    if (H5Dread(dataset, H5T_NATIVE_DOUBLE, memory, space, H5P_DEFAULT, read.at) < 0)
        read.rows = 0;
    jf_h5_close(memory), jf_h5_close(space), jf_h5_close(dataset);
    return read;
}

static bool has_row(values read, double row, double expected)
{
    return row >= 0 && row < (double)read.rows && read.at[(size_t)row] == expected;
}

/* Whether each frame's rows of a column are those of the result that was added. */
static bool column_is_right(hid_t file, const jf_list_format *format, size_t column, values ids)
{
    jf_h5_text name;
    values parts[3];
    const char *const names[] = {"first_row", "row_count", format->columns[column]};
    for (size_t i = 0; i < JF_COUNT(parts); i++) {
        snprintf(name.text, sizeof name.text, "/entry_1/%s/%s", format->name, names[i]);
        parts[i] = read_values(file, name.text, SIZE_MAX);
    }
    bool right = parts[0].rows >= ids.rows;
    for (size_t i = 0; right && i < ids.rows; i++) {
        const jf_result *result = result_of((int32_t)ids.at[i]);
        right = has_row(parts[1], (double)i, (double)format->row_count(result));
        for (size_t row = 0; right && row < format->row_count(result); row++) {
            double expected[32];
            format->fill_row(result, row, expected);
            right = has_row(parts[2], parts[0].at[i] + (double)row, expected[column]);
        }
    }
    free(parts[0].at), free(parts[1].at), free(parts[2].at);
    return right;
}

/* Whether each frame's row of a table has the frame's number, divided, and raised by `base`. */
static bool link_is_right(hid_t file, const char *link, const char *column, values ids, int divisor,
                          int base)
{
    const values rows = read_values(file, link, ids.rows),
                 linked = read_values(file, column, SIZE_MAX);
    bool right = rows.rows == ids.rows;
    for (size_t i = 0; right && i < ids.rows; i++)
        right = has_row(linked, rows.at[i], base + floor(ids.at[i] / divisor));
    free(rows.at), free(linked.at);
    return right;
}

static double sum_of(hid_t file, const char *name)
{
    const values read = read_values(file, name, SIZE_MAX);
    double sum = 0;
    for (size_t i = 0; i < read.rows; i++)
        sum += read.at[i];
    free(read.at);
    return sum;
}

static bool description_is_right(hid_t file, values ids)
{
    return link_is_right(file, "/entry_1/frames/model_row", "/entry_1/models/Distance", ids,
                         COLLECTION_FRAMES, 1) &&
           link_is_right(file, "/entry_1/frames/settings_row", "/entry_1/settings/DisplayRate", ids,
                         SETTINGS_FRAMES, 0) &&
           sum_of(file, "/entry_1/collections/row_count") >= (double)ids.rows;
}

/* The number of whole frames in the file, or -1 if any of them is wrong. */
static int count_right_frames(const char *path, bool live)
{
    enum { SPOT_H = 15, INTENSITY = 5, LATTICE_CY = 14 };
    const hid_t file = open_results(path, live);
    const values peaks = read_values(file, "/entry_1/result_1/nPeaks", SIZE_MAX),
                 ids = read_values(file, "/entry_1/frames/FrameId", peaks.rows);
    bool right = file >= 0 && ids.rows == peaks.rows;
    for (size_t i = 0; right && i < ids.rows; i++)
        right = peaks.at[i] == spots_of((int32_t)ids.at[i]) && (!i || ids.at[i] > ids.at[i - 1]);
    right = right && column_is_right(file, &jf_spot_format, SPOT_H, ids) &&
            column_is_right(file, &jf_intensity_format, INTENSITY, ids) &&
            column_is_right(file, &jf_lattice_format, LATTICE_CY, ids) &&
            description_is_right(file, ids);
    free(peaks.at), free(ids.at);
    jf_h5_close(file);
    return right ? (int)ids.rows : -1;
}

static jf_recorder *record(const char *path, jf_recorder_options options, int32_t frames)
{
    jf_recorder *recorder = jf_recorder_open(path, &jf_analyser_table, options, &error);
    if (!recorder)
        testAbort("%s", error.text);
    for (int32_t frame = 0; frame < frames; frame++)
        jf_recorder_add(recorder, result_of(frame));
    return recorder;
}

static bool value_is(hid_t file, const char *name, size_t row, size_t column, double expected)
{
    const values read = read_values(file, name, row + 1);
    const bool is = read.rows > row && read.width > column &&
                    (read.at[row * read.width + column] == expected ||
                     (isnan(expected) && isnan(read.at[row * read.width + column])));
    free(read.at);
    return is;
}

static bool attribute_starts(hid_t file, const char *path, const char *name, const char *text)
{
    const hid_t object = H5Oopen(file, path, H5P_DEFAULT);
    const bool starts = strncmp(jf_h5_text_attribute(object, name).text, text, strlen(text)) == 0;
    jf_h5_close(object);
    return starts;
}

static void check_scalars(hid_t file, int32_t frame)
{
    const jf_param *param;
    size_t results = 0, right = 0;
    for (size_t i = 0; (param = jf_param_at(&jf_analyser_table, i)); i++) {
        jf_h5_text name;
        snprintf(name.text, sizeof name.text, "/entry_1/frames/%s", param->name);
        results += param->role == JF_RESULT;
        right += param->role == JF_RESULT &&
                 value_is(file, name.text, (size_t)frame, 0,
                          jf_result_value(result_of(frame), param->name)) &&
                 attribute_starts(file, name.text, "units", param->unit ? param->unit : "");
    }
    testOk(right == results && value_is(file, "/entry_1/frames/time_stamp", 9, 0, 2.25) &&
               attribute_starts(file, "/entry_1/frames/FrameStatus", "choices", "OK,Dropped,"),
           "%zu of %zu scalars have their values and units", right, results);
}

static void test_contents(void)
{
    enum { FRAMES = 200 };
    const test_path path = scratch_path("a.h5");
    jf_recorder *recorder = record(path.text, patient, FRAMES);
    testOk(jf_recorder_flush(recorder, &error) && jf_recorder_read(recorder).written == FRAMES &&
               count_right_frames(path.text, false) == FRAMES,
           "flushed frames can be read while the file is open");
    testOk1(jf_recorder_close(recorder, &error));
    const hid_t file = open_results(path.text, false);
    double version = 0;
    testOk1(jf_h5_number_attribute(file, "jfAnalysis_results_format", &version, 1) && version == 2);
    check_scalars(file, 9);
    testOk(value_is(file, "/entry_1/result_1/peakXPosRaw", 1, 36, 36.25) &&
               value_is(file, "/entry_1/result_1/peakXPosRaw", 1, 37, 0) &&
               value_is(file, "/entry_1/result_1/peakYPosRaw", 131, 2, 131) &&
               value_is(file, "/entry_1/result_1/peakTotalIntensity", 1, 0, 0x1p33),
           "CXI's peaks are in pixel numbers, and padded with zeros");
    testOk(value_is(file, "/entry_1/result_1/peakXPosRaw", CROWDED_FRAME, MOST_SPOTS - 1,
                    MOST_SPOTS - 0.75),
           "a crowded frame keeps all its peaks");
    testOk(value_is(file, "/entry_1/spots/intensity", 1, 0, 0x1p33 + 1) &&
               value_is(file, "/entry_1/spots/lattice", 0, 0, -1) &&
               value_is(file, "/entry_1/integrated/h", 299, 0, 599) &&
               value_is(file, "/entry_1/integrated/lattice", 299, 0, 1) &&
               attribute_starts(file, "/entry_1/lattices/a", "units", "angstrom"),
           "the lists keep their digits and have units");
    testOk(value_is(file, "/entry_1/profile/q", 8 * BINS - 1, 0, 1.5) &&
               value_is(file, "/entry_1/profile/intensity", 8 * BINS - 1, 0, 7) &&
               value_is(file, "/entry_1/profile/intensity", BINS, 0, NAN),
           "each frame has its profile");
    jf_h5_close(file);
}

static void test_paths(void)
{
    const test_path path = scratch_path("run.1.h5"), foreign = scratch_file("notes.h5", "notes");
    jf_recorder_close(record(path.text, (jf_recorder_options){0}, 3), &error);
    jf_recorder *second = record(path.text, (jf_recorder_options){0}, 4),
                *third = record(path.text, (jf_recorder_options){0}, 0);
    const jf_recorder_state state = jf_recorder_read(third);
    testOk(jf_recorder_close(second, &error) && count_right_frames(path.text, false) == 3 &&
               count_right_frames(scratch_path("run.1_0001.h5").text, false) == 4 &&
               strstr(state.path, "/run.1_0002.h5"),
           "earlier results stay, and later files are numbered");
    testOk(jf_recorder_close(third, &error) && access(state.path, F_OK) != 0,
           "a file that got no frame is removed");
    jf_recorder_close(record(path.text, patient, 2), &error);
    testOk(count_right_frames(path.text, false) == 2, "earlier results are replaced on request");
    check_refused(jf_recorder_open(foreign.text, &jf_analyser_table, patient, &error), &error,
                  "notes.h5: it exists", "another's file");
    char *notes = file_contents(foreign.text, NULL);
    testOk(strcmp(notes, "notes") == 0, "which is left as it was");
    free(notes);
    check_refused(jf_recorder_open(scratch_path(".").text, &jf_analyser_table, patient, &error),
                  &error, "it exists", "a folder");
    check_refused(
        jf_recorder_open(scratch_path("no/a.h5").text, &jf_analyser_table, patient, &error), &error,
        "No such file", "a missing folder");
}

static void test_full_queue(bool waits)
{
    enum { FRAMES = 400 };
    const test_path path = scratch_path("queue.h5");
    jf_recorder *recorder =
        record(path.text, (jf_recorder_options){true, waits, .queue_bytes = 100000}, FRAMES);
    jf_recorder_flush(recorder, &error);
    const jf_recorder_state state = jf_recorder_read(recorder);
    testOk(jf_recorder_close(recorder, &error) && state.written + state.lost == FRAMES &&
               (waits ? state.lost == 1 : state.lost > 1) &&
               count_right_frames(path.text, false) == (int)state.written,
           "a small queue that %s loses %d frames, the one too large for it among them",
           waits ? "waits" : "does not wait", (int)state.lost);
    const hid_t file = open_results(path.text, false);
    testOk(results_number(path.text, "unwritten", 0) == (double)state.lost &&
               sum_of(file, "/entry_1/collections/unwritten") == (double)state.lost &&
               sum_of(file, "/entry_1/collections/row_count") == (double)state.written &&
               results_number(path.text, "collections/unwritten",
                              CROWDED_FRAME / COLLECTION_FRAMES) >= 1,
           "the file has that loss on record, for each collection");
    jf_h5_close(file);
}

/* A limit on the size of files stands for a full disk. */
static void test_full_disk(void)
{
    const test_path path = scratch_path("full.h5");
    const ssize_t open_before = H5Fget_obj_count((hid_t)H5F_OBJ_ALL, H5F_OBJ_FILE);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    struct stat before, after;
    jf_recorder_close(record(path.text, patient, 10), &error);
    stat(path.text, &before);
    jf_recorder *recorder = record(path.text, patient, 10);
    jf_recorder_flush(recorder, &error);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)before.st_size + 50000, usual.rlim_max});
    jf_recorder_add(recorder, result_of(CROWDED_FRAME));
    const bool flushed = jf_recorder_flush(recorder, &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    check_refused(flushed, &error, "full.h5: cannot be written: File too large", "a full disk");
    testOk(!jf_recorder_add(recorder, result_of(71)) && jf_recorder_read(recorder).lost == 2 &&
               !jf_recorder_close(recorder, &error),
           "later frames count as lost");
    testOk(count_right_frames(path.text, false) == 10 && stat(path.text, &after) == 0 &&
               after.st_size == before.st_size &&
               H5Fget_obj_count((hid_t)H5F_OBJ_ALL, H5F_OBJ_FILE) == open_before,
           "the file keeps what it had, and HDF5 has let go of it");
    testOk(results_are(path.text, "unwritten", "2"), "even on a full disk it counts what it lacks");
}

/* More of them than one batch holds. */
static void test_single_shots(void)
{
    enum { SHOTS = 50000 };
    const test_path path = scratch_path("shots.h5");
    jf_recorder *recorder = record(path.text, patient, 0);
    struct stat status;
    const double began = jf_now();
    for (int32_t shot = 1; shot <= SHOTS; shot++) {
        jf_result result = {.frame.first = true, .place.images = 1};
        describe(&result, shot, 0);
        jf_recorder_add(recorder, &result);
        jf_recorder_end(recorder, &(jf_collection_end){shot, .span = 1});
    }
    const bool closed = jf_recorder_close(recorder, &error) && stat(path.text, &status) == 0;
    testOk(closed && results_rows(path.text, "collections/ended") == SHOTS &&
               results_number(path.text, "collections/first_row", SHOTS - 1) == SHOTS - 1 &&
               results_number(path.text, "models/Distance", SHOTS - 1) == SHOTS &&
               results_rows(path.text, "settings/DisplayRate") == 1 &&
               status.st_size < 1500 * SHOTS,
           "single shots, each with its own geometry, take %d bytes and %.1f us each",
           closed ? (int)(status.st_size / SHOTS) : 0, 1e6 * (jf_now() - began) / SHOTS);
}

/* The child says when its first frames are in the file, without having asked for a flush. */
static void record_until_killed(const char *path, int tell, bool unasked)
{
    jf_recorder *recorder = record(path, patient, 5);
    if (!unasked)
        jf_recorder_flush(recorder, &error);
    while (jf_recorder_read(recorder).written < 5)
        usleep(1000);
    close(tell);
    for (int32_t frame = CROWDED_FRAME + 1; frame < 20000; frame++) {
        jf_recorder_add(recorder, result_of(frame));
        if (frame % 16 == 0)
            jf_recorder_flush(recorder, &error);
    }
    _exit(0);
}

static void test_kills(void)
{
    enum { KILLS = 8 };
    const test_path path = scratch_path("killed.h5");
    int sound = 0, most = 0;
    for (int i = 0, ends[2]; i < KILLS && pipe(ends) == 0; i++) {
        const pid_t child = fork();
        if (child == 0)
            record_until_killed(path.text, ends[1], i == 0);
        close(ends[1]);
        int status = 0;
        const bool told = child > 0 && read(ends[0], &status, 1) == 0;
        close(ends[0]);
        usleep((useconds_t)i * 9000);
        const int seen = count_right_frames(path.text, true);
        if (told && kill(child, SIGKILL) == 0)
            waitpid(child, &status, 0);
        const int left = count_right_frames(path.text, false);
        sound += WIFSIGNALED(status) && seen >= 5 && left >= seen;
        most = JF_MAX(most, left);
    }
    testOk(sound == KILLS,
           "%d of %d files are sound while written and after a kill; up to %d frames", sound, KILLS,
           most);
}

MAIN(test_recorder)
{
    testPlan(25);
    jf_h5_silence();
    test_contents();
    test_paths();
    test_full_queue(true);
    test_full_queue(false);
    test_full_disk();
    test_single_shots();
    test_kills();
    return testDone();
}
